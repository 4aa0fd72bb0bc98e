from collections import Counter
from pathlib import Path
from types import ModuleType

import pytest

import kcshell_check
from tests.checker.large import run_large
from tests.checker.trials import SHARES, FooledError, real_certificates, try_alterations


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    return [certificate for seed in range(8) for certificate in real_certificates(seed, folder)]


def test_every_kind_of_claim_is_certified_with_both_outcomes(certificates):
    found = {(claim["kind"], claim["outcome"]) for each in certificates for claim in each["claims"]}
    kinds = ("valid", "sat", "independent", "monotone", "robust", "compare")
    assert found == {(kind, outcome) for kind in kinds for outcome in ("holds", "fails")}


def test_no_alteration_gets_a_wrong_outcome_past_the_checker(certificates, tmp_path):
    tally = try_alterations(certificates, 400, 0, tmp_path)
    wrong = Counter(part for part, found, _, _ in tally.elements() if found == "wrong")
    assert wrong.keys() >= SHARES.keys() - {"types"}
    assert wrong.total() > 150
    assert {status for _, _, status, _ in tally} >= {0, 1, 2}


@pytest.mark.parametrize(
    ("part", "problems"),
    [
        ("ties", {"the scores are not those of the model's tables", "rounding decides ties"}),
        ("tables", {"a bound is not below 0"}),
        ("assumptions", {"no input is shown to meet the assumptions"}),
        ("evidence", {"the witness is not one"}),
        ("claims", {"the bounds do not decide the comparison that way"}),
    ],
)
def test_the_alterations_fool_a_checker_that_overlooks_a_problem(certificates, tmp_path, part, problems):
    lenient = ModuleType("lenient")
    exec(Path(kcshell_check.__file__).read_text("utf-8"), vars(lenient))
    require = lenient.require
    lenient.require = lambda condition, text: require(condition or text in problems, text)
    with pytest.raises(FooledError):
        try_alterations(certificates, 1000, 0, tmp_path, lenient, {part: 1})


def test_the_alterations_fool_a_checker_whose_moments_are_too_small(certificates, tmp_path):
    lenient, source = ModuleType("lenient"), Path(kcshell_check.__file__).read_text("utf-8")
    exec(source.replace(".exp().next_plus()", ".exp() / 2"), vars(lenient))
    numbers = [each for each in certificates if each["claims"][0]["kind"] == "compare"]
    try_alterations(numbers, 100, 0, tmp_path, shares={"evidence": 1})
    with pytest.raises(FooledError):
        try_alterations(numbers, 1000, 0, tmp_path, lenient, {"evidence": 1})


def test_the_checker_accepts_the_evidence_about_a_model_too_large_to_enumerate(tmp_path):
    tally = run_large(0, tmp_path, size=120)
    assert min(tally["holds", "certified"], tally["fails", "certified"]) >= 3

"""Certificates from scripts, each judged by the stand-alone checker."""

import hashlib
import json
import pickle
import re
import shutil
from base64 import b64decode
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest

import kcshell as kc
import kcshell_check
from kcshell.reasoning.queries import verdicts
from kcshell.shell.reports import certificates

EXAMPLES = Path(__file__).parents[3] / "examples"
LOANS = "d = load examples/loans.csv; "
TAN = LOANS + "m = learn tan d --class decision --drop sex"
CARD = "m = load examples/loans_scorecard.csv --as scorecard --labels refuse, approve --cutoff"


@pytest.fixture(autouse=True)
def examples(folder, monkeypatch):
    shutil.copytree(EXAMPLES, folder / "examples")
    monkeypatch.setattr(certificates, "LEAST_SECONDS", 300)


@pytest.fixture
def check(capsys):
    """The checker's exit status, and its word on each claim."""

    def run(path="c.json", *options):
        status = kcshell_check.main([str(path), *options])
        out = capsys.readouterr().out
        return status, re.findall(r"^  (CONFIRMED|REFUTED|NO EVIDENCE|WRONG EVIDENCE)", out, re.M)

    return run


@pytest.fixture
def certify(kcshell):
    def run(*statements, flags=()):
        result = kcshell("--certify", "c.json", *flags, "-e", "\n".join(statements))
        return result, json.loads(Path("c.json").read_text())

    return run


@pytest.fixture
def both_ways(certify, check):
    """Asserts each query and its negation. The checker must confirm the one and refute the other."""

    def run(setup, *queries):
        statements = (f"v = {query}; assert v; assert not v" for query in queries)
        result, certificate = certify(setup, *statements)
        assert result.status == 1, result.err
        expected = [{"holds": "CONFIRMED", "fails": "REFUTED"}[c["outcome"]] for c in certificate["claims"]]
        assert len(expected) == 2 * len(queries)
        assert check() == (1, expected), result.err
        return certificate

    return run


OF_LOANS = [
    "implies history == default, m == refuse",
    "valid income > 33.3 & history == clean & amount <= 10 & employment == permanent => m == approve",
    "sat m == approve & history == default",
    "sat m == approve & m == refuse",
    "independent m, sex",
    "independent m, history, age",
    "independent m, age < 30",
    "monotone m, income --label approve",
    "monotone m, amount --label approve --decreasing",
    "monotone m, history --label approve --order default, late, clean",
    "monotone m, history --label approve --order clean, late, default --decreasing",
    "monotone m == approve & history != default, income --given amount > 12",
    "robust m, d[3] --radius 1",
    "robust m, d[0:6] --radius 2",
    "robust m, d[3] --radius 1 --given sex == female | history == default",
    "valid forall(history: m == approve) => exists(income: m == approve)",
]


@pytest.mark.parametrize(
    "setup",
    [
        TAN,
        TAN + "; m = classifier m --label approve --threshold 0.8",
        TAN + "; m = classifier m --features age, history, income, amount, employment",
        TAN + " --fit conditional --label approve --increasing income",
        LOANS + CARD + " 579.5",
        LOANS + "n = load examples/loans_released.bif; m = classifier n --class decision",
    ],
    ids=["learnt", "threshold", "hidden", "conditional", "scorecard", "loaded"],
)
def test_each_verdict_on_each_model(both_ways, setup):
    both_ways(setup, *OF_LOANS)


def test_many_labels(both_ways):
    setup = (
        "n = load examples/garden.bif; a = classifier n --class soil; "
        "b = classifier n --class soil --features season, mould, growth, watering, drainage, harvest"
    )
    both_ways(
        setup,
        "equiv a, b",
        "equiv a, b --given mould == yes & growth == weak & season == wet & drainage == poor",
        "independent a, slugs",
        "independent b, mould",
        "monotone a, mould --label sodden --order no, yes",
    )


def test_models_with_different_bins_and_numbers(both_ways):
    setup = (
        "d = load loans.csv; a = learn nb d --class repaid --bins 3; "
        "b = learn tan (d where children != 1) --class repaid --cuts {age=[30, 50]}"
    )
    both_ways(
        setup,
        "equiv a, b",
        "implies children >= 0.7 & age <= 22 & housing == rent, a == no & b == no",
        "valid children == 0 & age > 60 => b == yes",
        "monotone b, children --label yes --decreasing",
        "monotone b, children --label yes --order 2, 0",
        "independent a, children",
    )


def test_diagrams_thresholds_and_files(both_ways):
    Path("rules.cnf").write_text("p cnf 3 2\n1 2 0\n-1 3 0\n")
    setup = f"""{TAN}; c = compile m == approve --eps 0.3; low = lower c; high = upper c
        reason = why m, d[3] --complete; rules = load rules.cnf; t = threshold(3*p + 2*p*q - r >= 2.5)"""
    both_ways(
        setup,
        "equiv c, m == approve",
        "implies low, m == approve",
        "implies high & income > 33.3, m == approve",
        "implies reason, m == refuse",
        "sat rules",
        "valid rules | ~rules",
        "implies t, p == 1",
        "equiv t, p == 1",
    )


def test_a_partial_instance(both_ways):
    instance = "{history=default, income=10, amount=40, employment=permanent}"
    certificate = both_ways(TAN, f"robust m, {instance} --radius 1", f"robust m, {instance} --radius 3")
    assert next(iter(certificate["models"])) == "m without age, career_break, housing"


def test_the_reason_of_a_partial_instance(certify, check):
    instance = "{history=default, income=10, amount=40, employment=permanent}"
    certify(
        TAN,
        f"r = why m, {instance} --complete",
        "n = classifier m --features history, income, amount, employment",
        "assert implies r, n == refuse",
        "assert implies r, m == approve",
    )
    assert check() == (1, ["CONFIRMED", "REFUTED"])


def test_a_threshold_over_a_scorecards_texts(both_ways):
    Path("bits.csv").write_text("feature,bin,points\na,0,0\na,1,2\nb,1,1\nb,0,0\n")
    setup = "m = load bits.csv --as scorecard --cutoff 2 --labels no, yes"
    both_ways(setup, "equiv m == yes, threshold(2*a + b >= 2)", "equiv m == yes, threshold(a + 2*b >= 2)")


def test_a_division_by_zero_is_named(certify):
    _, certificate = certify(
        TAN, "p = prob m == approve; q = prob m == approve & m == refuse; assert p / q > 1"
    )
    assert "divides by zero" in certificate["claims"][0]["reason"]


def test_the_largest_claims_give_way_to_the_checkers_limit(certify, check, monkeypatch):
    assert certificates.claims.MOST_BYTES == kcshell_check.MOST_BYTES
    script = TAN, "assert sat m == refuse", "assert prob m == approve > 0.3", "assert sat true"
    certify(*script)
    for module in (certificates.claims, kcshell_check):
        monkeypatch.setattr(module, "MOST_BYTES", Path("c.json").stat().st_size - 1)
    result, _ = certify(*script, flags=["--report", "r.html"])
    assert check() == (3, ["CONFIRMED", "NO EVIDENCE", "CONFIRMED"])
    assert "256 MiB" in result.err
    assert "Certified: 2 of 3." in Path("r.html").read_text()
    monkeypatch.setattr(certificates.claims, "MOST_BYTES", 1000)
    assert certify(*script)[1]["models"] == {}
    assert check() == (3, ["NO EVIDENCE", "NO EVIDENCE", "CONFIRMED"])


def test_an_accuracy_is_a_share_of_rows(certify, check):
    claims = "assert e.accuracy > 0.6", "assert e > 0.999", "assert e.accuracy - e.accuracy == 0"
    script = TAN, "e = evaluate m, d[:150]", *claims, "f = evaluate m, d --folds 2; assert f.accuracy > 0.6"
    assert "--certify-rows" in certify(*script)[1]["claims"][0]["reason"]
    _, certificate = certify(*script, flags=["--certify-rows"])
    assert check() == (1, ["CONFIRMED", "REFUTED", "CONFIRMED", "NO EVIDENCE"])
    assert sum(count for _, count in certificate["claims"][0]["numbers"][0]["rows"]) == 150


def test_an_accuracy_allows_for_unknown_values_and_labels(certify, check):
    Path("old.csv").write_text("a,n,c\n" + "x,1,0\ny,3,1\n" * 5)
    Path("new.csv").write_text("a,n,c\n" + "x,1.2,0.0\ny,3,1\n" * 4 + "z,1,0\nx,1,7\nx,1,\n")
    setup = "d = load old.csv; m = learn nb d --class c; new = load new.csv; e = evaluate m, new"
    claims = "assert e.accuracy >= 0.8", "assert e.accuracy == 0.9"
    result, _ = certify(setup, *claims, flags=["--certify-rows"])
    assert check() == (3, ["CONFIRMED", "NO EVIDENCE"])
    assert "count either way" in result.err


@pytest.mark.parametrize("ties", ["first", "last"])
def test_tie_rules_and_imported_scores(check, ties):
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    rows = [*product([0, 1], repeat=2)]
    tied = replace(kc.learn({"a": [*"xxyy"], "c": [*"pqpq"]}, "c"), ties=ties)
    frame = kc.table({"u": ["ab"[x] for x, _ in rows], "w": ["ab"[y] for _, y in rows]}).to_pandas()
    source = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    score = kc.convert(source.fit(frame, ["n", "n", "y", "y"]), "c")
    claims = [
        kc.valid(kc.decides(tied, "p" if ties == "first" else "q")),
        kc.implies(kc.feature(score, "u") == "b", kc.decides(score, "y")),
        kc.sat((kc.feature(score, "w") == "unseen") & kc.decides(score, "y")),
    ]
    assert kc.certify("c.json", *claims) == 3
    assert check() == (0, ["CONFIRMED"] * 3)


def test_a_claim_keeps_its_own_terms_assumptions_and_model(certify, check):
    _, certificate = certify(
        "d = load walks.csv; m = learn nb d --class go; assume sky == sun",
        "early = valid m == yes; retract",
        "m = learn nb d --class wind",
        'assert early --name "Sunny"',
        "assert (m == low | sky == sun) <=> (m == high => sky == sun)",
    )
    first, second = certificate["claims"]
    assert (first["text"], first["name"], first["outcome"]) == ("early", "Sunny", "holds")
    assert [first["formulas"][i] for i in first["assumptions"]] == [
        {"is": "in", "feature": "sky", "values": ["sun"]}
    ]
    assert second["assumptions"] == []
    assert {"iff", "or", "implies"} <= {part["is"] for part in second["formulas"]}
    assert {name: model["class"] for name, model in certificate["models"].items()} == {
        "m": "go",
        "m (2)": "wind",
    }
    assert check() == (0, ["CONFIRMED"] * 2)


def test_numbers_need_rows_only_under_a_table(certify, check):
    script = TAN, "assert prob m == approve >= 0.3", "assert prob m == approve --under d >= 0.3"
    result, certificate = certify(*script)
    assert "evidence for 1 of 2 claims" in result.err
    assert "--certify-rows" in certificate["claims"][1]["reason"]
    assert check() == (3, ["CONFIRMED", "NO EVIDENCE"])
    certify(*script, flags=["--certify-rows"])
    assert check() == (0, ["CONFIRMED"] * 2)


def test_tables_and_files_are_the_models_own(kcshell, certify, check):
    load = "n = load examples/spam.bif"
    shown = kcshell("--json", "-e", f"{load}; show n").last["variables"]
    target = shown[0]
    claim = f"assert sat s == {target['values'][0]}"
    _, certificate = certify(
        load, f"s = classifier n --class {target['name']}", claim, f"{CARD} 580; assert sat m == refuse"
    )
    assert certificate["models"]["s"]["variables"] == shown
    for name, file in (("s", "spam.bif"), ("m", "loans_scorecard.csv")):
        data = (EXAMPLES / file).read_bytes()
        assert b64decode(certificate["models"][name]["source"]) == data
        assert check("c.json", "--hash", hashlib.sha256(data).hexdigest()) == (0, ["CONFIRMED"] * 2)


def test_no_row_identifier_or_path_leaks(kcshell, certify, folder):
    bits = [f"{i * 2654435761 % 2**30:030b}" for i in range(1, 61)]
    header = ",".join(["person", *(f"f{j}" for j in range(30)), "c"])
    lines = [
        ",".join([f"SECRET{i}x", *("ab"[int(b)] for b in row), "ny"[int(row[3])]])
        for i, row in enumerate(bits)
    ]
    (folder / "people.csv").write_text("\n".join([header, *lines]))
    result, certificate = certify(
        f'd = load "{folder}/people.csv"; m = learn nb d --class c --drop person',
        "assert sat m == y; assert m == y; assert independent m, f3",
        "assert sat m == y --given person != SECRET7x",
        "assert prob m == y --under d > 0.1",
        f'load "{folder}/absent.csv"',
    )
    assert "evidence for 4 of 6 claims" in result.err
    text = json.dumps(certificate)
    assert set(re.findall(r"SECRET\w+", text)) == {"SECRET7x"}
    assert folder.name not in text
    assert ".csv" not in text
    for claim in certificate["claims"][:4]:
        witness = {name: at for name, at in claim["evidence"]["witness"] if isinstance(name, str)}
        assert "".join(str(witness[f"f{j}"]) for j in range(30)) not in bits


@pytest.mark.parametrize("ending", ["nonsense", "assert sat nonsense == 1", "source absent.kc", '"open'])
@pytest.mark.parametrize("flags", [(), ("--keep-going",)])
def test_a_broken_run_is_no_pass(certify, check, ending, flags):
    result, _ = certify("assert sat true", ending, flags=flags)
    assert result.status == 2
    status, words = check()
    assert status == 3
    assert words[-1] == "NO EVIDENCE"


def test_an_earlier_certificate_is_gone_before_the_first_statement(kcshell, certify, check, monkeypatch):
    certify("assert sat true")
    assert check()[0] == 0
    monkeypatch.setattr("kcshell.shell.cli._run", lambda *_: exit(9))
    with pytest.raises(SystemExit):
        certify("assert sat true")
    assert check() == (3, ["NO EVIDENCE"])


def test_another_file_is_left_alone(kcshell):
    Path("data.json").write_text("[1]")
    result = kcshell("--certify", "data.json", "checks.kc")
    assert result.status == 2
    assert "is no certificate" in result.err
    assert Path("data.json").read_text() == "[1]"


def test_a_false_holds_is_a_loud_error(check, monkeypatch, capsys):
    from kcshell.shell.cli import main

    real = verdicts.solve
    monkeypatch.setattr(verdicts, "solve", lambda *asked: replace(real(*asked), witness=None))
    assert main(["--certify", "c.json", "-e", f"{TAN}; assert m == approve"]) == 2
    assert "`m == approve` was answered wrongly" in capsys.readouterr().err
    assert check()[0] == 3


def test_a_false_comparison_is_a_loud_error(check, monkeypatch):
    from kcshell.shell.commands import claims

    def decide(relation, *_):
        return kc.Verdict(outcome=kc.Outcome.HOLDS), relation

    monkeypatch.setattr(claims, "decide", decide)
    with pytest.raises(AssertionError, match="answered wrongly"):
        kc.Shell().run(f"{TAN}; assert prob m == approve >= 0.99", certify="c.json")
    assert check()[0] == 3


def test_the_budget_and_the_report(certify, monkeypatch):
    script = (
        TAN,
        "assert independent m, sex",
        "e = evaluate m, d; assert e.accuracy > 0.5",
        "report early.html",
    )
    certify(*script, flags=["--report", "late.html"])
    for page in (Path("early.html").read_text(), Path("late.html").read_text()):
        assert "Certified: 1 of 2." in page
        assert ">not certified<" in page
        assert "Not certified" in page
    monkeypatch.setattr(certificates, "Budget", lambda _, memory: kc.Budget(-1, memory))
    result, _ = certify(*script)
    assert result.status == 0
    assert "`set timeout`" in result.err
    assert "evidence for 0 of 2" in result.err


def test_claims_that_no_rule_covers(certify, check, monkeypatch):
    Path("new.csv").write_text("sky,wind,hours\nsun,low,1\nfog,low,1\n")
    setup = "d = load walks.csv; m = learn nb d --class go; new = load new.csv"
    _, certificate = certify(setup, "assert robust m, new --radius 1", "assert m == yes => sky == sun")
    assert [claim["reason"][:20] for claim in certificate["claims"]] == [
        "its rows differ in w",
        "it rests on a value ",
    ]
    monkeypatch.setattr("kcshell.reasoning.certifying.models._MOST_ENTRIES", 5)
    _, certificate = certify(setup, "assert sat m == yes", "assert prob m == yes > 0.1")
    assert certificate["models"] == {}
    assert check() == (3, ["NO EVIDENCE"] * 2)


def test_from_a_shell(check):
    shell = kc.Shell()
    shell.run(f"{TAN}; v = independent m, sex; assert not v", check=False)
    shell.run("assert v", certify="c.json")
    assert check() == (0, ["CONFIRMED"])
    with pytest.raises(kc.KcshellError):
        shell.run("assert v; nonsense", certify="c.json")
    assert check() == (3, ["CONFIRMED", "NO EVIDENCE"])
    shell.run("save v, v.kcw; w = load v.kcw; assert w", certify="c.json")
    assert check() == (3, ["NO EVIDENCE"])


@pytest.mark.parametrize(
    ("example", "confirmed", "others"),
    [("by_hand", 2, 0), ("scorecard_audit", 4, 0), ("release_gate", 9, 0), ("loan_audit", 5, 0)],
)
def test_the_examples(kcshell, check, example, confirmed, others):
    assert kcshell("--certify", "c.json", "--certify-rows", f"examples/{example}.kc").status == 0
    assert sorted(check()[1]) == ["CONFIRMED"] * confirmed + ["NO EVIDENCE"] * others


def test_a_verdict_on_diagrams_pickles_without_its_question():
    verdict = kc.Shell().run(f"{TAN}; c = compile m == approve; equiv c, m == approve")
    copy = pickle.loads(pickle.dumps(verdict))
    assert copy
    assert (kc.certify("c.json", verdict), kc.certify("c.json", copy)) == (1, 0)


def test_version_1_is_still_confirmed(check):
    status, words = check(Path(__file__).parents[1] / "saved" / "certificate-1.json")
    assert (status, words) == (0, ["CONFIRMED"] * 7)


def test_a_comparison_from_python_is_certified_until_it_is_saved():
    model = kc.learn(kc.load("walks.csv"), "go", "nb")
    chance = kc.prob(kc.decides(model, "yes"))
    verdicts = [kc.check(chance, ">=", 0.1), kc.check(chance, ">=", 0.9)]
    assert [*map(bool, verdicts)] == [True, False]
    assert kc.certify("c.json", *verdicts) == 2
    kc.save(verdicts[0], "v.kcw")
    assert str(kc.load("v.kcw")) == str(verdicts[0])
    assert kc.certify("saved.json", kc.load("v.kcw")) == 0

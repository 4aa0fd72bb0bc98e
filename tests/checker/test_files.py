"""Confirming that a certificate's model is the one in a BIF or scorecard file."""

import base64
import hashlib
import json
from pathlib import Path

import pytest

import kcshell as kc
import kcshell_check
from kcshell.reasoning.certifying.models import model_json

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
RAIN = """network rain { }
variable rain { type discrete [ 2 ] { no, yes }; }  // probability ( a comment )
variable "wet grass" { type discrete[3] { "0" "1" "2" }; property "position = (1, 2)"; }
variable age { type discrete [ 2 ] { (30, 60], (0, 30] }; }
probability ( rain ) { table 0.33, 0.66; }
probability ( "wet grass" | rain ) { (yes) 0.1, 0.2, 0.7; default 1, 0, 0; }
probability ( age rain ) { table 0.6 0.05 0.4 0.95; }
"""


@pytest.fixture
def matches(tmp_path, capsys):
    def matched(spec, *options):
        """Whether the options confirm the model, or None if the checker refuses them."""
        content = {"format": "kcshell certificate", "version": 1, "models": {"m": spec}, "claims": []}
        (path := tmp_path / "certificate.json").write_text(json.dumps(content))
        status = kcshell_check.main([str(path), *map(str, options)])
        assert ("its tables match the file" in capsys.readouterr().out) == (status == 3)
        return {3: True, 1: False, 2: None}[status]

    return matched


def card(path, cutoff=580):
    return model_json(kc.load(path, format="scorecard", cutoff=cutoff, labels=["refuse", "approve"]))


def test_public_networks_match_their_files(matches, shared):
    for path in sorted((shared / "nets").glob("*.bif")):
        assert matches(model_json(kc.load(path)), "--model", f"m={path}"), path.name


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.1, 0.2", "0.2, 0.1"),
        ("0.1, 0.2", "0.10000000001, 0.19999999999"),
        ("1, 0, 0", "1, 1e-300, 0"),
        ("{ no, yes }", "{ yes, no }"),
        ('"2"', '"3"'),
        ("(30, 60], (0, 30]", "(31, 60], (0, 31]"),
        ("(30, 60], (0, 30]", "[30, 60], (0, 30)"),
        ("( age rain ) { table 0.6 0.05 0.4 0.95", "( age ) { table 0.6 0.4"),
        ("age", "years"),
    ],
)
def test_another_network_does_not_match(matches, tmp_path, old, new):
    (path := tmp_path / "rain.bif").write_text(RAIN)
    spec = model_json(kc.load(path))
    assert matches(spec, "--model", path)
    path.write_text(RAIN.replace(old, new))
    assert matches(spec, "--model", path) is False


def test_a_saved_classifier_matches(matches, tmp_path):
    rows = {"net pay": [*range(40), None], "é": ["a b", "<5"] * 20 + ["table"], "y": [0] * 20 + [1] * 21}
    model = kc.learn(rows, "y")
    kc.save(model, path := tmp_path / "m.bif")
    spec = model_json(model)
    assert matches(spec, "--model", path)
    assert (
        matches(spec | {"cuts": {"net pay": [c + 1 for c in spec["cuts"]["net pay"]]}}, "--model", path)
        is False
    )
    assert matches(spec | {"scores": []}, "--model", path) is False
    assert matches(spec | {"points": {}, "cutoff": 0, "ties": "last"}, "--model", path) is False
    swapped = json.loads(json.dumps(spec).replace('["0", "1"]', '["1", "0"]'))
    assert matches(swapped | {"numbers": {"y": [0, 1]}}, "--model", path) is False


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("32.5", "32.6"),
        (",,400", ",,401"),
        ('25)",5\nage,"[25', '25]",5\nage,"(25'),
        ("housing,own,20\n", "housing,own,20\nhousing,rent,6\n"),
        ("housing,own,20\n", "housing,own,20\npets,no,6\n"),
        ("age,Missing,5\n", ""),
        ("age,Missing,5\n", "age,Missing,5\nage,33,0\n"),
    ],
)
def test_another_scorecard_does_not_match(matches, tmp_path, old, new):
    path = EXAMPLES / "loans_scorecard.csv"
    assert matches(card(path), "--model", path)
    (other := tmp_path / "card.csv").write_text(path.read_text().replace(old, new))
    assert matches(card(path), "--model", other) is False


@pytest.mark.parametrize(
    ("old", "new"),
    [('"[35, inf)",0', '"[35, 50)",0\namount,"[50, inf)",0'), ("own,20", "own,20\nhousing,rent,5")],
)
def test_a_split_bin_does_not_match_since_it_alters_counts(matches, tmp_path, old, new):
    path = EXAMPLES / "loans_scorecard.csv"
    (split := tmp_path / "card.csv").write_text(path.read_text().replace(old, new))
    assert matches(card(split), "--model", split)
    assert matches(card(split), "--model", path) is False


def test_a_saved_scorecard_matches(matches, tmp_path):
    bins = [
        'n,"(-inf, 0]",1',
        'n,"(0, inf)",2.5',
        "n,-9,7",
        "k,1,3",
        "k,(any other),4",
        "j,1,1",
        "j,2,0",
        "t,<5,1",
    ]
    (path := tmp_path / "card.csv").write_text("\n".join(["feature,bin,points", *bins]))
    assert matches(card(path), "--model", path)
    for model in (
        kc.load(path, format="scorecard", cutoff=1, labels=["a", "b"]),
        kc.learn(kc.load(EXAMPLES / "loans.csv"), "decision", "nb"),
    ):
        kc.save(model, saved := tmp_path / "saved.csv")
        assert matches(card(saved), "--model", saved)


def test_a_hash_confirms_the_file_that_the_certificate_carries(matches):
    spec, data = card(path := EXAMPLES / "loans_scorecard.csv"), path.read_bytes()
    digest, source = hashlib.sha256(data).hexdigest(), {"source": base64.b64encode(data).decode()}
    assert matches(spec | source, "--hash", digest) and matches(
        spec | source, "--hash", f"m={digest.upper()}"
    )
    assert matches(spec | source, "--hash", digest[::-1]) is False
    assert matches(spec | source, "--hash", f"other={digest}") is False
    assert matches(spec | source | {"base": "399"}, "--hash", digest) is False
    assert matches(spec, "--hash", digest) is False


@pytest.mark.parametrize("name", ["loans.csv", "absent.bif"])
def test_a_file_that_cannot_be_read_is_refused(matches, name):
    assert matches(card(EXAMPLES / "loans_scorecard.csv"), "--model", EXAMPLES / name) is None

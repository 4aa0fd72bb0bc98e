"""Assertions that compute with results, and statements that show a value."""

import re
from dataclasses import replace

import pytest

import kcshell as kc

RESULTS = (
    "p = prob sky == sun --under d; q = prob go == yes --under d; e = evaluate m, d; w = why m, d[0]; "
    "f = fairness m, wind --label yes --under d; c = count m == yes"
)


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("p < q", "holds"),
        ("p/q == 4/5", "holds"),
        ("p / q > 0.8", "fails"),
        ("1 - p - p == 0", "holds"),
        ("1 + 2 * -p == (p - p) / 3", "holds"),
        ("not (q - p >= 1/8)", "fails"),
        ("0.6 <= q", "holds"),
        ("e.accuracy * 8 == 7", "holds"),
        ("e.confusion.yes.no + 3 == 4", "holds"),
        ('f.groups."high".rate / f.groups["low"].rate >= 0.8', "holds"),
        ("f.ratio >= 0.8", "holds"),
        ("f.difference.upper <= 0", "holds"),
        ("c * 2 == c.total", "holds"),
        ("w.decision == yes", "holds"),
        ("w.decision != yes", "fails"),
        ('not w.reasons[0].sky == "rain"', "holds"),
        ("w.decision == f.label", "holds"),
        ("w.met", "holds"),
        ("not w.met", "fails"),
        ("w.met == false", "fails"),
        ("p / (q - q) > 0", "fails"),
        ("not p / (q - q) > 0", "fails"),
    ],
)
def test_verdicts(walks, claim, verdict):
    run = walks(RESULTS, f"assert {claim}")
    assert (run.last["verdict"], run.status) == (verdict, int(verdict == "fails"))


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("p-q < 0", "subtraction with spaces"),
        ("p < r", 'nothing is bound to "r"'),
        ("p < 1 & q < 1", "one comparison"),
        ("(p < 1) + 1 < 3", "one comparison"),
        ("p q < 1", "an operator is missing"),
        ("p + q", "compare it"),
        ("w.decision != yse", "no known value"),
        ("w.decision != v.decision", "no known value"),
        ("w.decision < 1", "not a number"),
        ("w.met != 0", "cannot be compared"),
        ('p != "half"', "cannot be compared"),
        ("w.reasons[5].sky == sun", "no position"),
        ("f.groups > 0", "its fields are"),
        ("m.threshold != 0", "no value"),
    ],
)
def test_errors(walks, claim, message):
    run = walks(RESULTS, f"assert {claim}")
    assert (run.status, message in run.last["error"]) == (2, True), run.last


def test_a_failure_gives_both_sides_and_its_name_survives_saving(walks):
    first = walks(RESULTS, 'a = assert p / q >= q + 1 --name "the rule"', "save all.kcw")
    assert (first.records[-2]["left"]["value"], first.records[-2]["right"]["value"]) == (0.8, 1.625)
    text = walks("load all.kcw", "a", text=True).out
    assert "assertion FAILS: the rule" in text
    assert "p / q is 0.8, and q + 1 is 1.625" in text


@pytest.mark.parametrize("claim", ["sat m == yes", "prob m == yes --under d <= 1", "sky == sun => m == yes"])
def test_any_claim_takes_a_name(walks, claim):
    last = walks(f'assert {claim} --name "a gate"').last
    assert (last["name"], last["verdict"], last["claim"]) == ("a gate", "holds", claim)


def test_a_ratio_of_rows_is_not_its_float():
    shell = kc.Shell()
    shell.run("d = load walks.csv; m = learn nb d --class go; e = evaluate m, d[5:8]")
    assert not shell.run("assert e.accuracy < 2/3")
    assert shell.run("assert e.accuracy == 2/3")


def test_a_result_that_was_cut_short_passes_only_by_its_bounds():
    shell = kc.Shell()
    shell.run("d = load walks.csv; m = learn nb d --class go; w = flip m, d[0]; p = prob m == yes")
    shell["w"] = replace(shell["w"], met=False)
    shell["p"] = replace(shell["p"], lower=0.2, upper=0.8, exact=False, met=False, fraction=None, refine=None)
    shell.run("x = w.distance")
    for claim in ("w >= 1", "w.distance + 0 >= 1", "x >= 1", "w.decision == yes", "p.lower <= 0.3"):
        assert shell.run(f"assert {claim}").outcome == "unknown", claim
    assert shell.run("assert p.upper <= 0.9")
    assert shell.run("assert not w.met")


def test_python_compares_two_numbers():
    shell = kc.Shell()
    shell.run("d = load walks.csv; p = prob sky == sun --under d; q = prob go == yes --under d")
    assert kc.check(shell["p"], "<", shell["q"])
    assert not kc.check(shell["q"], "<", shell["p"])


@pytest.mark.parametrize(
    ("statement", "line"),
    [
        ("d[3]", "{sky=sun, wind=high, hours=1, go=yes}"),
        ("d[3] with {sky=rain}", "{sky=rain, wind=high, hours=1, go=yes}"),
        ("p", "the probability of sky == sun is 0.5"),
        ("e.accuracy", "e.accuracy is 0.875"),
        ("show w.decision", "w.decision is yes"),
        ("p/q", "p/q is 0.8"),
        ("f.groups", "f.groups.high.rate is 0.5"),
    ],
)
def test_a_value_alone_is_shown(walks, statement, line):
    before, run = walks(RESULTS, text=True).out, walks(RESULTS, statement, text=True)
    assert (run.status, line in run.out.removeprefix(before)) == (0, True)


@pytest.mark.parametrize("given", ["true", "age > 41.25 & age < 41.5", "age < 20 | age > 66.5"])
def test_a_witness_can_be_typed_back(given):
    shell = kc.Shell()
    shell.run("d = load loans.csv; m = learn nb d --class repaid --cuts {age=[30.5, 41.3, 60]}")
    text = str(shell.run(f"independent m, age --given {given}"))
    assert text.startswith("fails")
    shared, ages = re.search(r"both have (.*)", text)[1], re.search(r"\n  age +(\S+) +(\S+)\n", text).groups()
    for age, label in zip(ages, re.search(r"decides +(\w+) +(\w+)", text).groups(), strict=True):
        assert len(age) <= 5
        assert shell.run(f"r = predict m, {shared} with {{age={age}}}; assert r.decisions[0] == {label}")
        assert shell.run(f"assert age == {age} => ({given})")


def test_a_condition_names_the_results_that_it_restricts(walks):
    shares = "a = prob m == yes --given wind == low; b = prob m == yes --given wind == high"
    last = walks("assume hours < 3", shares, "assert a / b > 0").last
    assert last["assumptions"] == ["hours < 3", "wind == low (for a)", "wind == high (for b)"]

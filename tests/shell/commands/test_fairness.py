"""Ratios, recorded decisions and `proxies`, as a user meets them."""

from pathlib import Path

import pytest

COUNTS = {"a,yes": 90, "a,no": 30, "b,yes": 60, "b,no": 40, "b,?": 7, "c,no": 3}


@pytest.fixture
def decided(kcshell):
    Path("r.csv").write_text("race,given\n" + "".join(f"{row}\n" * n for row, n in COUNTS.items()))
    return lambda script, *flags: kcshell(*flags, "-e", f"r = load r.csv; {script}")


def test_the_headline_is_of_large_groups_and_the_gate_of_all(decided):
    run = decided("f = fairness given, race --label yes; assert f.ratio >= 0.8")
    assert "in the 2 groups of 100 rows or more differ by 0.15, and the least is 0.8 of" in run.out
    assert "with the smaller groups (c) they differ by 0.75, and the least is 0 of" in run.out
    assert (run.status, 'no value of "given": 7' in run.err) == (1, True)


def test_ratios_are_asserted_exactly_and_intervals_apart(decided):
    claims = ["f.ratio >= 0.8", "f.groups.a.ratio == 5/4", "f.ratio > 0.8", "f.intervals.ratio.lower >= 0.8"]
    claims += ["f.groups.a.interval.lower > 0.66", "f.groups.a.interval.lower > 0.67"]
    script = "f = fairness given, race --label yes --min-rows 10 --reference b; assert "
    _, found, *verdicts = decided(script + "; assert ".join(claims), "--json").records
    assert [each["verdict"] for each in verdicts] == ["holds", "holds", "fails", "fails", "holds", "fails"]
    assert (found["set_aside"], found["groups"]["b"]["rows"], found["altered"]) == (["c"], 100, None)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("fairness m, sky --label yes --min-rows 5", "at most 4"),
        ("fairness m, sky --label yes --min-rows 2 --under m", "rows of a table"),
        ("fairness m, sky --label yes --reference sunn", 'did you mean "sun"'),
        ("fairness m, sky, wind --label yes --reference sun", "2 here"),
        ("fairness m, hours --label yes --reference 3 --min-rows 3", "fewer rows"),
        ("fairness m, hours --label yes --reference 3 --given hours < 3", "does not occur"),
        ("fairness go, sky", "needs --label"),
        ("fairness go, sky --label yes --under m", "name its table"),
        ("e = d[:4]; fairness go, sky --label yes", "name its table"),
        ("f = fairness go, sky --label yes; assert f.altered == 0", "no value"),
        ("f = fairness m, wind --label yes --given sky == rain; assert f.ratio >= 0", "no value"),
        ("f = fairness m, wind --label yes --given sky == rain --under m; assert f.ratio <= 1", "no value"),
        ("f = fairness m, sky --label yes --reference rain; assert f.groups.sun.ratio >= 0", "no value"),
        ("f = fairness m, sky --label yes; assert f.gaps.equalized_odds <= 1", "no value"),
        ("proxies m, sky --given sky == sun", "only the group"),
        ("proxies m, skyy", 'did you mean "sky"'),
    ],
)
def test_errors(walks, statement, message):
    run = walks(statement)
    assert (run.status, message in run.last["error"]) == (2, True), run.last


def test_a_model_may_have_the_name_of_a_column(walks):
    assert walks("go = m", "fairness go, sky --label yes").last["altered"] == 1


def test_a_dropped_feature_is_found_in_the_training_table(walks):
    run = walks("n = learn nb d --class go --drop sky", "d = d[0]", "m = n", "proxies n, sky")
    assert ({each["feature"] for each in run.last["features"]}, run.last["rows"]) == ({"wind", "hours"}, 8)


@pytest.mark.parametrize(
    "statement",
    [
        "fairness m, wind, hours --label yes --reference low, 1",
        "fairness m, wind --label yes --reference low --under m",
        "proxies m, sky",
    ],
)
def test_answers_are_saved_whole(walks, statement):
    run = walks(f"x = {statement}", "show x", "save x, x.kcw", "save x, x.csv", "x = load x.kcw", "show x")
    assert run.records[3] | {"seconds": 0} == run.last | {"seconds": 0}


def test_a_probability_under_a_table_gives_its_rows(walks):
    statement = "prob wind == low --given go == yes --under d"
    found = walks(statement).last
    assert (found["matching_rows"], found["rows"]) == (3, 5)
    assert "3 of 5 rows" in walks(statement, text=True).out
    assert "rows" not in walks("prob m == yes").last

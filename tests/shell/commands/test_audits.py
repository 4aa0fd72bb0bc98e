"""`shap` and `fairness` as a user meets them."""

import math
from pathlib import Path

import pytest


def test_shap_adds_up_to_the_log_odds(walks):
    *_, prediction, found = walks("predict m, d[0]", "shap m, d[0]").records
    [posteriors] = prediction["posteriors"]
    assert (found["label"], found["against"], found["under"]) == ("yes", "no", "the training table of m")
    odds = math.log(posteriors["yes"] / posteriors["no"])
    assert found["base"] + sum(found["values"].values()) == pytest.approx(odds)


@pytest.mark.parametrize("option", ["--label no", "--against yes"])
def test_shap_of_the_other_label(walks, option):
    *_, first, second = walks("shap m, d[0]", f"shap m, d[0] {option} --under d").records
    assert (second["values"]["sky"], second["under"]) == (pytest.approx(-first["values"]["sky"]), "d")


def test_shap_of_a_table_is_a_table(walks):
    *_, one, whole, part = walks("shap m, d[5]", "s = shap m, d", "t = (s where sky < 0)").records
    assert (whole["values"][5], whole["base"][5], part["rows"]) == (one["values"], one["base"], 4)


def test_shap_averages_over_background_values_that_the_model_lacks(walks):
    Path("more.csv").write_text("sky,wind,hours\nsun,low,1\nsnow,low,1\n")
    found = walks("e = load more.csv", "shap m, d[0] --under e").last
    assert (found["background"], set(found["values"].values())) == (2, {0})
    assert "in 1 background rows, an unknown value" in found["notes"][0]
    assert walks("e = load more.csv", "shap m, e").last["unknown"] == [[], ["sky"]]


def test_shap_marks_rows_without_finite_values(walks):
    statements = ["z = learn nb d --class go --alpha 0", "shap z, d --under d[4:]"]
    assert [base is None for base in walks(*statements).last["base"]] == [True] * 4 + [False] * 4
    assert "zero probability" in walks(*statements, text=True).err


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("shap m, {sky=sun, wnd=low}", 'did you mean "wind"'),
        ("shap m, d[0] --label yes --against yes", "two different labels"),
        ("shap m, d[0] --under d[0:0]", "no rows"),
        ("shap m, d[0] --given sky == rain", "breaks"),
        ("fairness m, skyy --label yes", 'did you mean "sky"'),
        ("fairness m, sky --label yes --given sky == sun", 'only the group "sun"'),
        ("fairness m, sky --label yes --given sky == sun --under m", 'only the group "sun"'),
        ("fairness m, go --label yes --under m", 'no feature "go"'),
        (
            "f = fairness m, sky --label yes --given sky == sun <=> wind == low; assert f.altered == 0",
            "no value",
        ),
    ],
)
def test_errors(walks, statement, message):
    run = walks(statement)
    assert (run.status, message in run.last["error"]) == (2, True), run.last


def test_fairness_gives_error_rates(walks):
    found = walks("fairness m, sky --label yes").last
    assert (found["difference"], found["altered"]) == (1, 1)
    assert list(found["groups"]["rain"].values())[:5] == [4, 0, 0.25, 0, 1]
    assert found["groups"]["sun"]["false_positive_rate"] is None


def test_fairness_groups_a_dropped_number_by_quartiles(kcshell):
    script = "d = load loans.csv; m = learn nb d --class repaid --drop age; fairness m, age --label yes"
    found = kcshell("--json", "-e", script).last
    assert (len(found["groups"]), found["altered"]) == (4, 0)
    assert sum(group["rows"] for group in found["groups"].values()) == 204


def test_fairness_is_asserted_without_rounding(walks):
    claims = ["f.difference == 1/6", "f >= 1/6", "f.groups.high.rate == 1/2", "f.altered == 0", "f < 1/6"]
    run = walks("f = fairness m, wind --label yes --under d[:7]", *(f"assert {claim}" for claim in claims))
    assert [record["verdict"] for record in run.records[3:]] == ["holds"] * 4 + ["fails"]


def test_an_interval_is_never_asserted_as_a_number(walks):
    run = walks("set memory 1", "f = fairness m, sky --label yes --under m", "assert f.difference <= 0.5")
    assert run.last.get("verdict") != "holds"

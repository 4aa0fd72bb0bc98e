"""Tables of answers, where some rows have none."""

import csv

import kcshell as kc
from kcshell.reasoning.explaining.recourse_results import Recourse
from kcshell.shell.views.changes import recourses


def saved(path):
    return [*csv.DictReader(path.read_text().splitlines())]


def test_a_row_with_no_recourse_has_advice_and_no_cost(walks, folder):
    run = walks("r = recourse m, d --to yes --free wind", "save r, r.csv", "load r.csv", text=True)
    lines = {(row["status"], row["cost"], row["advice"]) for row in saved(folder / "r.csv")}
    assert lines == {
        ("already", "0", "nothing need change"),
        ("impossible", "", "no allowed change gives yes"),
    }
    assert "?" not in run.out
    assert kc.load("r.csv").column("cost").numbers is not None


def test_an_unanswered_row_has_only_its_status(walks, folder):
    for question in ("why m, d", "flip m, d", "adverse m, d --label no"):
        run = walks(f"t = {question} --given sky == sun", "save t, t.csv", text=True)
        assert "?" not in run.out + (folder / "t.csv").read_text()
        assert ["4", "excluded"] in [line.split()[:2] for line in run.out.splitlines()]


def test_an_unsettled_row_is_not_worded_as_an_impossible_one():
    answers = [Recourse(decision="no", to="yes", cost=None, met=met) for met in (True, False)]
    table = recourses(kc.table({"x": [0, 1]}), answers, (), "yes")
    assert [table.row(i)["status"] for i in range(2)] == ["impossible", "unsettled"]


def test_a_complete_reason_lists_its_unknown_features(walks):
    statements = "r = why m, {sky=sun, hours=1} --complete", "save r, r.kcw", "load r.kcw"
    assert walks(*statements).last["unknown"] == ["wind"]
    assert "unknown, and summed out: wind" in walks(statements[0], text=True).out
    assert walks("why m, d[0] --complete").last["unknown"] == []

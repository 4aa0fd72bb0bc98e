"""`adverse`, short rules and long reasons, as the shell shows and saves them."""

import csv
from pathlib import Path

import pytest

import kcshell as kc

SETUP = "d = load loans.csv; m = learn tan d --class decision"


@pytest.fixture
def loans(kcshell):
    kc.save(kc.demo(), "loans.csv")
    return lambda *statements, text=False: kcshell(
        *["--json"] * (not text), "-e", SETUP, "-e", "\n".join(statements)
    )


def test_saved_factors_belong_to_the_right_applicants(loans):
    every = loans("adverse m, d[0:40] --label approve").last["answers"]
    assert loans("a = adverse m, d[20:40] --label approve", 'save a, "a.csv"').status == 0
    lines = csv.DictReader(Path("a.csv").read_text(encoding="utf-8-sig").splitlines())
    expected = [(i, f["feature"], f["value"]) for i in range(20, 40) for f in every[i]["factors"]]
    assert [(int(line["source_row"]), line["feature"], line["value"]) for line in lines] == expected != []


@pytest.mark.parametrize(
    "question",
    [
        "adverse m, (d where m == refuse)[0] --label approve",
        "adverse m, d[0:20] --label approve",
        "adverse m, (d where m == approve)[0:3] --label approve",
        "rules m == refuse --under d --limit 2",
    ],
)
def test_an_answer_reads_the_same_after_saving(loans, question):
    records = loans(f"a = {question}", "show a", 'save a, "a.kcw"', 'a = load "a.kcw"', "show a").records
    assert records[-1] | {"seconds": 0} == records[-4] | {"seconds": 0}


def test_a_long_reason_has_a_line_for_each_condition_in_the_order_of_its_ranking(loans, monkeypatch):
    monkeypatch.setattr("kcshell.shell.views.conditions._LINE", 20)
    answers = loans("why m, d[0:30]").last["answers"]
    row = max(range(30), key=lambda i: len(answers[i]["widened"][0]["formula"]))
    lines = loans(f"why m, d[{row}]", text=True).out.splitlines()[3:]
    named = [line.lstrip(" &(").removeprefix("not ").split()[0] for line in lines]
    assert named[: len(answers[row]["reasons"][0])] == answers[row]["ranking"] != []


def test_a_precision_is_a_share(loans):
    assert "at most 1, such as 0.95, not 95" in loans("rules m == refuse --precision 95", text=True).err

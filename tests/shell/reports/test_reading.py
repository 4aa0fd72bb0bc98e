"""What a reviewer reads: few digits, no hints on what to type, and rows that can be found."""

import json
import re
from pathlib import Path

import pytest

LOANS = Path(__file__).resolve().parents[3] / "examples" / "loans.csv"
START = f"d = load '{LOANS}'; m = learn tan d[0:1500] --class decision --drop sex\n"


@pytest.fixture
def run(kcshell):
    def printed(script, *options):
        result = kcshell(*options, "-e", START + script)
        assert result.status == 0, result.err
        return result.out

    return printed


def test_hints_reach_the_operator_and_not_the_reviewer(run):
    printed = run("monotone m, amount --label approve; proxies m, sex", "--report", "audit.html")
    page = Path("audit.html").read_text(encoding="utf-8")
    for hint in ("`repair` with", "as in `shap`"):
        assert hint in printed and hint not in page
    assert "use is the mean size" in page


def test_costs_scores_and_titles_have_four_digits(run):
    printed = run(
        "e = evaluate m, d[1500:1801]; x = (d where m == refuse & history == clean)[0]\n"
        "adverse m, x --label approve; recourse m, x --to approve --up income --down amount; plot e"
    )
    tail = printed[printed.index("worst first") :]
    assert all(word in tail for word in ("log-odds", "costs", "accuracy"))
    assert not re.search(r"\.0*[1-9]\d{4}", tail)


def test_a_plot_of_a_long_reason_gives_each_condition_once(run, monkeypatch):
    monkeypatch.setattr("kcshell.shell.views.conditions._LINE", 10)
    text, plot = run("r = why m, d[3]; plot r").split("whatever else is so")[1:]
    conditions = [line[4:] for line in text.splitlines()[1:-1]]
    assert len(conditions) > 1 and [plot.count(each) for each in conditions] == [1] * len(conditions)
    assert sorted(conditions, key=plot.index) == conditions


def test_long_rules_of_a_difference_wait_for_show(run, monkeypatch):
    monkeypatch.setattr("kcshell.shell.views.conditions._LINE", 10)
    script = "n = learn nb d --class decision --drop sex --like m; c = diff m, n"
    assert "conditions; `show` lists them" in run(script) and "\n    & " not in run(script)
    assert "\n    & " in run(f"{script}; show c")


def test_robust_names_the_row_of_its_witness(run):
    script = "robust m, d[102:120] --radius 1"
    answer = json.loads(run(script, "--json").splitlines()[-1])
    row, source = map(int, re.search(r"the first is row (\d+) \(source row (\d+)\)", run(script)).groups())
    assert (answer["distances"][row], source) == (1, 102 + row)
    lines = LOANS.read_text(encoding="utf-8").splitlines()
    own = dict(zip(lines[0].split(","), lines[source + 1].split(","), strict=True))
    assert all(answer["witness"][0][name] == own[name] for name in ("employment", "housing", "history"))

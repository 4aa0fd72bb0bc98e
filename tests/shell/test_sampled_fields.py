"""Assertions on estimates that have no quantity behind them, and on a query whose bound is a result."""

import pytest

import kcshell as kc
from kcshell.shell.evaluation import fields


@pytest.fixture(scope="module")
def shell():
    shell = kc.Shell()
    shell.run("d = demo; m = learn tan d --class decision; p = prob m == approve")
    shell.run("s = structures d --k 1; t = count s --eps 0.5; e = edges s --eps 0.3; x = count s --exact")
    return shell


@pytest.mark.parametrize(
    ("claim", "outcome"),
    [
        ("prob m == refuse <= p", "holds"),
        ("prob m == refuse >= p", "fails"),
        ("not prob m == refuse >= p", "holds"),
        ('prob m == refuse <= p/2 --name "half"', "fails"),
        ("prob m == approve --given sex == female >= 0.5 * p", "holds"),
        ("prob m == approve --given age >= 30 < (p - 0.5) * 2", "fails"),
        ("t.log_lower < 0 --confidence 0.99", "holds"),
        ("t.log_lower < 0 --confidence 0.999", "unknown"),
        ("t.log_lower < e.probabilities[0].lower --confidence 0.99", "unknown"),
        ("x.log_lower < 0 --confidence 0.999", "holds"),
    ],
)
def test_verdicts(shell, claim, outcome):
    assert shell.run(f"assert {claim}").outcome == outcome


@pytest.mark.parametrize("end", ["t.log_upper", "e.probabilities[0].upper"])
def test_a_sampled_end_is_not_proved(shell, end):
    verdict = shell.run(f"assert {end} <= 1")
    assert (verdict.outcome, verdict.method) == ("holds", "sampling")
    assert "confidence 0.99, and not proved" in verdict.notes[-1]


@pytest.mark.parametrize(("exact", "outcome"), [(True, "holds"), (False, "unknown")])
def test_only_an_exact_swap_decides(shell, monkeypatch, exact, outcome):
    shell.run("n = learn nb d --class decision; w = diff m, n")
    swaps = {"swaps": [{"share": 0.05, "exact": exact}]}
    with monkeypatch.context() as patch:
        patch.setattr(fields.views, "fields", lambda *_: swaps)
        assert shell.run("assert w.swaps[0].share <= 0.06").outcome == outcome


def test_rows_drawn_from_a_table_keep_their_identity(shell):
    drawn, table = shell.run("sample m == approve --under d --n 5"), shell.run("d = demo")
    assert [dict(table.row(i)) for i in drawn.source_row] == [dict(drawn.row(i)) for i in range(5)]


def test_unsettled_rows_can_be_counted(shell):
    shell.run("few = (d where housing != rent); k = learn nb few --class decision")
    shell.run("r = recourse k, d[0:30] --to approve --up income --within housing == own")
    assert shell.run("assert r.unsettled == 0").outcome == "fails"
    verdict = shell.run("assert r.impossible <= 30")
    assert verdict.outcome == "unknown"
    assert "left rows unsettled" in verdict.notes[-1]


@pytest.mark.parametrize(("rows", "noted"), [("d[500:1500]", True), ("d[1000:1100]", False)])
def test_error_rates_on_training_rows_are_noted(shell, rows, noted):
    shell.run("half = learn nb d[0:1000] --class decision")
    notes = shell.run(f"fairness half, sex --label approve --under {rows}").notes
    assert any("optimistic" in note for note in notes) == noted

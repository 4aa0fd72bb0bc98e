"""Values that a bound table has, and a model does not."""

import pytest

LEARNT = ["d = load walks.csv", "m = learn nb (d where hours != 2) --class go"]


def run(kcshell, folder, *lines):
    (folder / "script.kc").write_text("\n".join(lines) + "\n")
    return kcshell("script.kc")


@pytest.mark.parametrize("claim", ["implies hours == 1, m == yes", "independent m, wind"])
def test_a_condition_that_only_a_number_of_a_table_satisfies(kcshell, folder, claim):
    other = "not hours in {1, 3}"
    assert run(kcshell, folder, *LEARNT, f"assert {claim} --given {other}").status == 0
    assert run(kcshell, folder, *LEARNT, f"assume {other}", f"assert {claim}").status == 0
    assert "contradictory" in run(kcshell, folder, *LEARNT, "assume not hours in {1, 2, 3}").err


def test_picked_rows_may_be_unreadable_though_they_have_every_value(kcshell, folder):
    rows = ["sun,yes", "rain,no", *["fog,no"] * 10, "sun,yes", "rain,no"]
    (folder / "fog.csv").write_text("\n".join(["sky,go", *rows]) + "\n")
    learnt = ["d = load fog.csv", "m = learn nb (d where sky != fog) --class go"]
    assert run(kcshell, folder, *learnt, "predict m, d[0:12]").status == 0
    assert 'cannot read "sky"' in run(kcshell, folder, *learnt, "predict m, d").err


def test_a_row_with_a_new_number_and_a_missing_value_can_break_monotonicity(kcshell, folder):
    """With `a` summed out, 0 is decided yes and 1 no. At each known `a`, the two are decided alike."""
    rows = {"p,0,yes": 30, "q,0,no": 5, "p,1,yes": 5, "q,1,no": 30}
    (folder / "known.csv").write_text("a,x,go\n" + "".join(f"{row}\n" * n for row, n in rows.items()))
    (folder / "live.csv").write_text("a,x\n?,0.25\n")
    learnt, claim = ["d = load known.csv", "m = learn nb d --class go"], "assert monotone m, x --label yes"
    assert run(kcshell, folder, *learnt, claim).status == 0
    assert run(kcshell, folder, *learnt, "live = load live.csv", claim).status == 1


def test_proxies_under_uniform_take_the_bins_of_their_model(kcshell, folder):
    learnt = [f"{m} = learn nb d --class repaid --cuts {{age=[{cut}]}}" for m, cut in (("m", 30), ("n", 50))]
    assert (
        run(kcshell, folder, "d = load loans.csv", *learnt, "proxies m, age <= 30 --under uniform").status
        == 0
    )

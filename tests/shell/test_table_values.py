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

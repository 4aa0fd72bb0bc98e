import pytest
from hypothesis import given
from hypothesis import strategies as st

from kcshell.models.columns import Column
from kcshell.models.features import Feature


@given(
    st.sets(st.integers(0, 5)), st.lists(st.sampled_from(["?", "0", "1.0", "2.5", "3", "9"])), st.booleans()
)
def test_encoding_a_column_agrees_with_finding_each_cell(cuts, cells, missing):
    feature = Feature.binned("x", cuts, missing=missing)
    expected = [-1 if (position := feature.find(cell)) is None else position for cell in cells]
    assert Column.of("x", cells).encode(feature).tolist() == expected


@pytest.mark.parametrize(
    ("states", "numbers", "cuts"),
    [
        (["2", "0.50", "?"], (2, 0.5), None),
        (["(-Inf,1]", "(1,4]", "(4,Inf]"], None, (1, 4)),
        (["(-inf, 1]", "(2, inf)"], None, None),
        (["(1, inf)", "(-inf, 1]"], None, None),
        (["7", "007"], None, None),
        (["?", "1"], None, None),
        (["?"], None, None),
    ],
)
def test_states_keep_their_order_and_are_numeric_where_that_is_safe(states, numbers, cuts):
    assert Feature.of_states("x", states) == Feature("x", tuple(states), numbers, cuts)

from itertools import product

import numpy as np
import pycard
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kcshell.budget import Budget
from kcshell.compiler.diagram import one_of
from kcshell.compiler.searching.max_sum import ALIVE, propagate
from kcshell.errors import BudgetError
from kcshell.reasoning.encoding.clauses import Clauses, is_propositional
from kcshell.reasoning.encoding.grounding import GroundDiagram
from kcshell.reasoning.explaining.marco import minimal_sets
from kcshell.reasoning.formulas import Exists, all_of, any_of, bit

NAMES = "abcde"
LITERALS = st.tuples(st.integers(0, len(NAMES) - 1), st.integers(0, 1))


SLOTS = {name: slice(2 * i, 2 * i + 2) for i, name in enumerate(NAMES)}


def ground(clause):
    return any_of(GroundDiagram((NAMES[i],), one_of(0, np.arange(2) == value)) for i, value in clause)


def clauses_of(clauses):
    return Clauses(map(ground, clauses), SLOTS)


@given(st.lists(st.sets(LITERALS, max_size=3), max_size=6), st.booleans())
def test_a_quantifier_over_few_values_becomes_clauses(clauses, truth):
    some = Exists(all_of(map(ground, clauses)), (bit("a"), bit("b")))
    assert is_propositional(some) and not is_propositional(Exists(some, (bit("c"),)))
    encoded = Clauses([some if truth else ~some], SLOTS)
    for values in product((0, 1), repeat=3):
        inputs = [set(enumerate((*bound, *values))) for bound in product((0, 1), repeat=2)]
        expected = any(all(clause & one for clause in clauses) for one in inputs)
        box = np.eye(2, dtype=np.bool_)[[0, 0, *values]].ravel()
        assert (encoded.solutions(box, Budget()) is not None) == (expected == truth)


@given(st.lists(st.sets(LITERALS, min_size=1, max_size=3), max_size=9), st.sets(LITERALS, max_size=3))
def test_narrowing_is_unit_propagation(clauses, barred):
    box, encoded = np.ones(2 * len(NAMES), np.bool_), clauses_of(clauses)
    box[[2 * i + value for i, value in barred]] = False
    allowed = {(i, value) for i in range(len(NAMES)) for value in (0, 1)} - barred
    groups = [*clauses, *({(i, 0), (i, 1)} for i in range(len(NAMES)))]
    for _ in NAMES:
        units = [literal for group in groups if len(group & allowed) == 1 for literal in group & allowed]
        allowed -= {(i, 1 - value) for i, value in units}
    removed = np.where(box, ALIVE, 0)
    possible = propagate(encoded.index(Budget()), removed, 0)
    assert possible == all(group & allowed for group in groups)
    if possible:
        assert {divmod(slot, 2) for slot in np.flatnonzero(removed)} == allowed


def test_an_encoding_that_ran_out_of_budget_goes_on():
    chain = [[(0, 1)], *([(i, 0), (i + 1, 1)] for i in range(len(NAMES) - 1))]
    encoded, box = clauses_of(chain), np.ones(2 * len(NAMES), np.bool_)
    with pytest.raises(BudgetError):
        encoded.solutions(box, Budget(memory=3000))
    assert encoded.solutions(box, Budget()).tolist() == [False, True] * len(NAMES)


def test_pysat_is_never_asked_to_handle_ctrl_c(monkeypatch):
    build, on_main_thread = pycard.itot_new, []
    monkeypatch.setattr(pycard, "itot_new", lambda *args: on_main_thread.append(args[-1]) or build(*args))
    assert list(minimal_sets(NAMES, lambda held: "c" in held, [], True, Budget())) == [{"c"}]
    assert on_main_thread == [0]

"""The methods of search one by one."""

import itertools

import pytest
from hypothesis import assume, given

import kcshell as kc
from kcshell.budget import Budget, without_methods
from kcshell.models.learning.fitting import learn
from kcshell.models.recipe import Recipe
from kcshell.models.table import Table
from kcshell.reasoning.auditing.properties import monotone
from kcshell.reasoning.explaining.explanations import why
from kcshell.reasoning.explaining.flips import flip
from kcshell.reasoning.formulas import TRUE, all_of, bit, member
from kcshell.reasoning.queries.verdicts import sat
from kcshell.reasoning.results import Outcome
from tests.worlds import worlds


@given(worlds(most_inputs=60))
def test_every_absence_names_its_method(route, world):
    formula = ("and", ("and", world.decision(), world.decision()), world.formula(2))
    assume(not world.satisfying(formula))
    verdict = sat(world.build(formula), TRUE, Budget())
    assert verdict.method
    assert verdict.outcome is Outcome.FAILS


def at_least(bound, *weights):
    return kc.threshold({(f"x{i}",): weight for i, weight in enumerate(weights)}, bound)


def is_set(name):
    return member(bit(name), ["1"])


OPPOSED = at_least(3, 1, 1, 1, 1) & at_least(-2, -1, -1, -1, -2)
CLASHING = at_least(3, 1, 1, 1) & (is_set("x0") ^ is_set("x1"))
ODD = at_least(3, 2, 2, 2, 2) & at_least(-3, -2, -2, -2, -2)


@pytest.mark.parametrize(
    ("formula", "without", "method"),
    [
        (at_least(3, 1, 1, 1) & ~is_set("x0"), (), "max-plus"),
        (OPPOSED, (), "weighted-totals"),
        (OPPOSED, ("weighted-totals",), "beam-search"),
        (ODD, (), "beam-search"),
        (ODD, ("beam-search",), "small-diagram"),
        (ODD, ("cells", "small-diagram"), "bounding-diagrams"),
        (ODD, ("cells", "small-diagram", "bounding-diagrams"), "exact-diagram"),
        (CLASHING, ("guards",), "max-sum"),
        (CLASHING, ("guards", "max-sum"), "cp-sat"),
        (is_set("x0") & ~is_set("x0"), ("guards",), "sat-solver"),
    ],
)
def test_each_method_is_named(formula, without, method):
    with without_methods(*without):
        verdict = sat(formula, TRUE, Budget())
    assert (verdict.outcome, verdict.method) == (Outcome.FAILS, method)


def test_a_property_names_its_method():
    rows = [{"n": n, "y": y} for n, y in ("0a", "0a", "0a", "0b", "1a", "1b", "1b", "1b")]
    model = learn(Table.of(rows, ["n", "y"]), Recipe("nb", "y"))
    rising, falling = (monotone(model, model.features[0], label, TRUE, Budget()) for label in "ba")
    assert (rising.method, falling.method) == ("own-tables", "changed-rows")
    with without_methods("own-tables"):
        assert monotone(model, model.features[0], "b", TRUE, Budget()).outcome is Outcome.HOLDS


def test_answers_need_no_trellis():
    names = [f"x{i}" for i in range(40)]
    formula = kc.threshold(dict.fromkeys(itertools.combinations(names, 2), -1), 0)
    instance = dict.fromkeys(names, "0") | {"x11": "1", "x12": "1"}
    assert sat(formula, TRUE, Budget()).method == "max-sum"
    assert why(formula, instance, TRUE, Budget()).reasons == ({"x11": "1", "x12": "1"},)
    assert flip(formula, instance, TRUE, Budget()).distance == 1


def test_a_spent_budget_stops_the_reading_of_many_assumptions():
    verdict = sat(TRUE, all_of(is_set(f"x{i}") for i in range(5000)), Budget(stopped=[True]))
    assert (verdict.outcome, verdict.domain) == (Outcome.UNKNOWN, {})

import numpy as np
import pytest

import kcshell as kc
from kcshell.budget import Budget
from kcshell.reasoning.explaining.differences import diff
from kcshell.reasoning.precision import Precision
from tests import oracle
from tests.routes import given_on_routes
from tests.worlds import worlds


@given_on_routes(worlds(most_inputs=150), examples=30)
def test_diff_bounds_the_disagreement_and_its_rules_are_prime(world):
    (a, b), condition = world.models, world.constraint()
    allowed = world.satisfying(condition)
    if not (total := sum(map(a.weight, allowed))):
        return

    def differs(x):
        return a.decide(x) != b.decide(x)

    answer = diff(*world.classifiers.values(), world.build(condition), Precision(0.05), Budget())
    truth = sum(a.weight(x) for x in allowed if differs(x)) / total
    assert answer.lower - 1e-11 <= truth <= answer.upper + 1e-11 <= answer.lower + 0.051
    assert [differs(witness.instance) for witness in answer.witnesses] == [True] * any(map(differs, allowed))
    assert answer.rules or truth < 0.001
    for rule in answer.rules:
        x = next(x for x in allowed if rule.fixed.items() <= x.items())
        assert frozenset(rule.fixed) in oracle.reasons(differs, x, allowed)
        assert all(differs(y) for y in allowed if all(y[c.feature.name] in c.values for c in rule.conditions))
    for region in answer.regions:
        inside = [x for x in allowed if all(x[c.feature.name] in c.values for c in region.conditions)]
        share = sum(a.weight(x) for x in inside if differs(x)) / total / truth
        assert region.share == pytest.approx(share, abs=0.03 / truth**0.5)


def test_regions_under_a_table_are_counted():
    cells = np.random.default_rng(0).integers(3, size=(3, 301))
    x, y, z = cells
    table = kc.table(dict(zip("xyz", cells, strict=True)))
    a, b, c = (kc.feature(table, name) for name in "xyz")
    found = kc.diff((a == 0) & ((b != 0) | (c == 1)), a == 1, given=c != 2).regions
    differs = (((x == 0) & ((y != 0) | (z == 1))) != (x == 1)) & (z != 2)
    assert found
    for region in found:
        inside = z != 2
        for condition in region.conditions:
            inside &= np.isin(cells["xyz".index(condition.feature.name)], [*map(int, condition.values)])
        assert region.exact
        assert (region.share, region.rate) == (inside[differs].mean(), differs[inside].mean())

"""Rates, their difference and the altered share, against enumeration."""

from fractions import Fraction
from random import Random

import pytest
from hypothesis import given, settings

from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.learning.fitting import learn
from kcshell.models.recipe import Recipe
from kcshell.models.table import Table
from kcshell.reasoning.auditing import groups
from kcshell.reasoning.auditing.fairness import fairness
from kcshell.reasoning.formulas import TRUE
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.assertions import check
from kcshell.reasoning.results import Outcome
from tests.worlds import World, worlds


class Audit:
    """A random question about a world, and its answers on weighted inputs."""

    def __init__(self, world):
        self.world, self.model, self.constraint = world, world.models[0], world.constraint()
        self.label, self.by = world.random.choice(world.labels), world.random.choice(list(world.values))
        self.names = {self.by}
        if world.random.random() < 0.5:
            self.by = ("or", world.atom(), world.atom())
            self.names = {atom[1] for atom in self.by[1:]}

    def group(self, x):
        return x[self.by] if isinstance(self.by, str) else str(self.world.holds(self.by, x)).lower()

    def moves(self, x):
        near = (y for y in self.world.inputs if all(x[name] == y[name] for name in x.keys() - self.names))
        return [y for y in near if self.group(y) != self.group(x) and self.world.holds(self.constraint, y)]

    def expected(self, weighted):
        kept = [(x, weight) for x, weight in weighted if weight and self.world.holds(self.constraint, x)]
        decide = self.model.decide

        def share(event, among):
            return Fraction(sum(w for x, w in among if event(x))) / sum(w for _, w in among)

        members = {
            self.group(x): [(y, w) for y, w in kept if self.group(y) == self.group(x)] for x, _ in kept
        }
        rates = {name: share(lambda x: decide(x) == self.label, among) for name, among in members.items()}
        if len(rates) < 2:
            return None
        altered = share(lambda x: any(decide(y) != decide(x) for y in self.moves(x)), kept)
        return rates, max(rates.values()) - min(rates.values()), altered

    def ask(self, under, precision):
        by = self.by if isinstance(self.by, str) else self.world.build(self.by)
        classifier, constraint = self.world.classifiers[self.model], self.world.build(self.constraint)
        return fairness(classifier, [by], self.label, under, constraint, precision, Budget())


def check_rows(world):
    audit, rows = Audit(world), world.random.choices(world.inputs, k=12)
    table = Table.of(rows, world.values)
    if (expected := audit.expected([(x, 1) for x in rows])) is None:
        with pytest.raises(KcshellError, match=r"two to compare|no row"):
            audit.ask(table, Precision())
        return
    found, (rates, difference, altered) = audit.ask(table, Precision()), expected
    assert {name: group.rates["rate"].fraction for name, group in found.groups.items()} == rates
    assert found.difference.fraction == difference
    movable = any(audit.moves(x) for x in rows if world.holds(audit.constraint, x))
    assert (found.altered and found.altered.fraction) == (altered if movable else None)


@settings(max_examples=150)
@given(worlds(most_inputs=60))
def test_under_a_table(world):
    check_rows(world)


def test_many_combinations_are_searched_row_by_row(monkeypatch):
    monkeypatch.setattr(groups, "_MOST_CASES", 0)
    for seed in range(30):
        if (world := World(seed, most_inputs=60)).values:
            check_rows(world)


@settings(max_examples=80)
@given(worlds(most_inputs=60))
def test_under_a_distribution(world):
    audit, source = Audit(world), world.random.choice([None, *world.models])
    under = world.classifiers[source] if source else "uniform"
    precision = world.random.choice([Precision(), Precision(0.5, prefer_exact=False)])
    if (expected := audit.expected([(x, source.weight(x) if source else 1) for x in world.inputs])) is None:
        with pytest.raises(KcshellError, match=r"two to compare|contradictory"):
            audit.ask(under, precision)
        return
    found, (rates, difference, altered) = audit.ask(under, precision), expected
    assert found.groups.keys() == rates.keys()
    assert found.difference.lower <= difference <= found.difference.upper
    assert (found.altered is None) == (not any(map(audit.moves, world.satisfying(audit.constraint))))
    pairs = [(found.altered, altered), *((found.groups[name].rates["rate"], rates[name]) for name in rates)]
    assert all(number.lower - 1e-11 <= truth <= number.upper + 1e-11 for number, truth in pairs if number)
    for margin, outcome in ((Fraction(1, 10**6), Outcome.HOLDS), (Fraction(-1, 10**6), Outcome.FAILS)):
        assert check(found.difference, "<=", difference + margin, Budget())[0].outcome is outcome


def test_a_wide_difference_is_refined():
    random = Random(1)
    rows = [{f"x{i}": random.choice("ab") for i in range(27)} for _ in range(80)]
    model = learn(Table.of(rows, rows[0]), Recipe("nb", "x0"))
    question = (model, ["x3"], "a", model, TRUE)
    truth = Fraction(fairness(*question, Precision(exact=True), Budget()).difference.upper)
    wide = fairness(*question, Precision(0.5, prefer_exact=False), Budget()).difference
    assert wide.upper - wide.lower > 1e-3
    for margin, outcome in ((Fraction(1, 10**8), Outcome.HOLDS), (Fraction(-1, 10**8), Outcome.FAILS)):
        assert check(wide, "<=", truth + margin, Budget())[0].outcome is outcome

"""Short rules' precision and coverage, and the swaps of a difference, against enumeration."""

from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given, settings

import kcshell as kc
from kcshell.budget import Budget
from kcshell.models.table import Table
from kcshell.reasoning.explaining.short_rules import short_rules
from tests.worlds import worlds


def inside(rule, x):
    return all(x[condition.feature.name] in condition.values for condition in rule.conditions)


@settings(max_examples=60)
@given(worlds(most_inputs=100))
def test_precision_and_coverage_are_true_bounds(world):
    model, constraint = world.models[0], world.constraint()
    claim, counted = world.decision(model), world.random.random() < 0.5
    rows = world.random.choices(world.inputs, k=80) if counted else world.inputs
    weighted = [(x, 1 if counted else model.weight(x)) for x in rows if world.holds(constraint, x)]
    hits = [(x, weight) for x, weight in weighted if world.holds(claim, x)]
    if not (total := sum(weight for _, weight in hits)):
        return
    formula, assumed = world.build(claim), world.build(constraint)
    under = Table.of(rows, world.values) if counted else world.classifiers[model]
    level, longest = Fraction(world.random.choice([70, 95, 100]), 100), world.random.randint(1, 3)
    whole = kc.prob(formula, given=assumed, under=under)
    found = short_rules(formula, assumed, whole, level, longest, 3, Budget())
    slack = 1e-9 if counted else 0.05
    assert len(found.rules) <= 3
    for rule in found.rules:
        right, everyone = (sum(w for x, w in each if inside(rule, x)) for each in (hits, weighted))
        assert len(rule.conditions) <= longest
        assert Fraction(right) / everyone >= level
        assert -1e-9 <= right / everyone - rule.precision <= slack
        assert -1e-9 <= right / total - rule.coverage <= slack
    covered = sum(weight for x, weight in hits if any(inside(rule, x) for rule in found.rules))
    assert -1e-9 <= covered / total - found.coverage <= slack


def test_a_planted_conjunction_is_found_whole():
    d = kc.demo()
    planted = (kc.feature(d, "history") != "clean") & (kc.feature(d, "housing") == "rent")
    short = kc.rules(planted, under=d, precision=1, max_conditions=2).short
    assert (len(short.rules), short.coverage, short.rules[0].rows) == (1, 1, kc.holds(planted, d).sum())


@settings(max_examples=15)
@given(worlds(most_inputs=60))
def test_swaps_are_the_shares_between_labels(world):
    (old, new), rows = world.models, world.random.choices(world.inputs, k=20)
    pair = [world.classifiers[model] for model in world.models]
    moves = Counter((old.decide(x), new.decide(x)) for x in rows if old.decide(x) != new.decide(x))
    swaps = kc.diff(*pair, under=Table.of(rows, world.values)).swaps
    assert {(s.before, s.after): (s.rows, s.share) for s in swaps} == {
        k: (n, n / 20) for k, n in moves.items()
    }
    for swap in kc.diff(*pair).swaps:
        moved = (x for x in world.inputs if (old.decide(x), new.decide(x)) == (swap.before, swap.after))
        assert swap.share == pytest.approx(sum(map(old.weight, moved)), abs=1e-9 if swap.exact else 0.02)

import gc
import tracemalloc
import weakref
from dataclasses import replace
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.derivation import classifier_from
from kcshell.models.features import Feature
from kcshell.models.network import Network, Variable
from kcshell.models.table import Table
from kcshell.reasoning.explaining import explainer, relevance, rivals
from kcshell.reasoning.explaining.explainer import explainer_for
from kcshell.reasoning.explaining.explanations import why
from kcshell.reasoning.explaining.flips import flip, robust
from kcshell.reasoning.explaining.probabilistic_reasons import likely_reason
from kcshell.reasoning.explaining.rule_covers import cover_rules
from kcshell.reasoning.formulas import TRUE, decides
from kcshell.reasoning.results import Outcome
from tests import oracle
from tests.routes import given_on_routes
from tests.worlds import World, worlds


class Scene:
    """A subject, an instance and assumptions that it satisfies, as both sides know them."""

    def __init__(self, world, of_model):
        self.model, self.condition = world.models[0], world.condition()
        self.condition = self.condition if world.satisfying(self.condition) else ("true",)
        self.allowed = world.satisfying(self.condition)
        self.x, formula = world.random.choice(self.allowed), ("xor", world.decision(), world.formula(1))
        self.subject = world.classifiers[self.model] if of_model else world.build(formula)
        decided = {
            tuple(y.values()): self.model.decide(y) if of_model else world.holds(formula, y)
            for y in world.inputs
        }
        self.decide = lambda y: decided[tuple(y.values())]
        self.query = self.subject, self.x, world.build(self.condition), Budget()
        self.reasons = oracle.reasons(self.decide, self.x, self.allowed)


def scenes():
    return st.builds(
        lambda world, kind: (world, Scene(world, kind)), worlds(most_inputs=150), st.sampled_from([1, 1, 0])
    )


def satisfies(y, rule):
    return all(y[condition.feature.name] in condition.values for condition in rule.conditions)


@given_on_routes(scenes())
def test_reasons_are_the_minimal_sufficient_sets(pair):
    _, scene = pair
    one, smallest, every = why(*scene.query), why(*scene.query, True), why(*scene.query, limit=None)
    assert one.met and smallest.met and every.met and every.complete
    assert one.decision == scene.decide(scene.x)
    assert frozenset(one.reasons[0]) in scene.reasons
    assert frozenset(smallest.reasons[0]) in scene.reasons
    assert len(smallest.reasons[0]) == min(map(len, scene.reasons))
    assert set(map(frozenset, every.reasons)) == scene.reasons
    assert list(map(len, every.reasons)) == sorted(map(len, scene.reasons))
    assert why(*scene.query, limit=2).complete == (len(scene.reasons) <= 2)
    for rule in every.rules:
        assert rule.fixed.items() <= scene.x.items()
        assert satisfies(scene.x, rule)
        assert {scene.decide(y) for y in scene.allowed if satisfies(y, rule)} == {one.decision}
        for condition in rule.conditions:
            name, numbers = condition.feature.name, sorted(map(int, condition.values))
            others = replace(rule, conditions=[c for c in rule.conditions if c is not condition])
            barred = {
                y[name] for y in scene.allowed if satisfies(y, others) and scene.decide(y) != one.decision
            }
            assert numbers == list(range(numbers[0], numbers[-1] + 1))
            assert {str(numbers[0] - 1), str(numbers[-1] + 1)} & set(condition.feature.values) <= barred


@settings(max_examples=30)
@given(worlds(most_inputs=100, labels=4), st.sampled_from([1, 2]))
def test_rivals_in_groups_give_the_same_answers(monkeypatch, world, size):
    monkeypatch.setattr(rivals.Rivals, "_group_size", lambda *_: size)
    scene = Scene(world, True)
    assert frozenset((one := why(*scene.query)).reasons[0]) in scene.reasons
    assert {scene.decide(y) for y in scene.allowed if satisfies(y, one.rules[0])} == {one.decision}
    assert set(map(frozenset, why(*scene.query, limit=None).reasons)) == scene.reasons
    assert set(relevance.necessary(*scene.query).features) == frozenset.intersection(*scene.reasons)
    assert set(relevance.relevant(*scene.query).features) == frozenset.union(*scene.reasons)
    contrasts = oracle.minimal(oracle.contrasts(scene.decide, scene.x, scene.allowed))
    every = flip(*scene.query, everything=True)
    assert set(map(frozenset, every.changes)) == set(contrasts)
    assert every.distance == min(map(len, contrasts), default=None)


@settings(max_examples=30)
@given(worlds(most_inputs=100, labels=4), st.booleans())
def test_one_label_among_many_is_explained_as_a_formula(world, negated):
    scene, formula = Scene(world, True), world.decision()
    formula = ("not", formula) if negated else formula
    answer = why(world.build(formula), *scene.query[1:], limit=None)
    assert answer.decision == world.holds(formula, scene.x)
    expected = oracle.reasons(lambda y: world.holds(formula, y), scene.x, scene.allowed)
    assert set(map(frozenset, answer.reasons)) == expected


def test_many_labels_are_explained_within_the_memory():
    random, names = np.random.default_rng(0), ("a", "b", "c")
    variables = [Variable(Feature.ordered(name, range(20)), (), np.full(20, 1 / 20)) for name in names]
    label = Variable(Feature.ordered("y", range(60)), names, random.dirichlet(np.ones(60), (20, 20, 20)))
    model = classifier_from(Network((*variables, label)), "y", None, Budget())
    rows, budget = [dict.fromkeys(names, str(value)) for value in range(4)], Budget(memory=8 * 2**20)
    expected = [why(model, row, TRUE, Budget()).reasons for row in rows]
    del explainer._latest[model]
    tracemalloc.start()
    answers = [why(model, row, TRUE, budget) for row in rows]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all(answer.met for answer in answers) and [answer.reasons for answer in answers] == expected
    assert peak < budget.memory


def test_a_huge_limit_or_radius_is_no_limit():
    scene = Scene(World(3), True)
    assert flip(*scene.query, everything=True, limit=2**63 - 1).complete
    assert why(*scene.query, limit=2**63 - 1).complete
    rows = Table.of_one(scene.x)
    answers = [robust(scene.subject, rows, radius, *scene.query[2:]) for radius in (2**63 - 1, 99)]
    assert answers[0].outcome is answers[1].outcome


@settings(max_examples=20)
@given(worlds())
def test_an_instance_that_breaks_an_assumption_is_an_error(world):
    atom = world.atom()
    for x in world.satisfying(("not", atom))[:1]:
        with pytest.raises(KcshellError, match="breaks"):
            why(world.classifiers[world.models[0]], x, world.build(atom), Budget())


def test_an_explained_model_is_freed_with_its_last_reference():
    world = World(1)
    model, x = world.classifiers.pop(world.models[0]), world.inputs[0]
    explainer = explainer_for(model, TRUE, Budget())
    assert explainer_for(model, TRUE, Budget()) is explainer
    decided = decides(model, why(model, x, TRUE, Budget()).decision)
    assert why(model, x, decided, Budget()).reasons == ({},)
    assert why(decided, x, TRUE, Budget()).decision is True
    alive = weakref.ref(model)
    del model, decided
    gc.collect()
    assert alive() is None


@given_on_routes(scenes(), st.sampled_from([0, 2]))
def test_necessary_and_relevant_features(pair, tries):
    _, scene = pair
    with mock.patch.object(relevance, "_FRUITLESS_TRIES", tries):
        assert set(relevance.necessary(*scene.query).features) == frozenset.intersection(*scene.reasons)
        assert set(relevance.relevant(*scene.query).features) == frozenset.union(*scene.reasons)


@given_on_routes(scenes(), st.booleans(), st.integers(0, 2))
def test_flips_are_the_minimal_contrasts(pair, aimed, kept):
    world, scene = pair
    x, keep = scene.x, list(world.values)[:kept]
    others = [label for label in world.labels if label != scene.decide(x)]
    to = world.random.choice(others) if aimed and scene.decide(x) in world.labels else None
    reachable = [
        y for y in scene.allowed if all(y[name] == x[name] for name in keep) and to in (None, scene.decide(y))
    ]
    expected = oracle.minimal(oracle.contrasts(scene.decide, x, reachable))
    nearest, every = flip(*scene.query, to, keep), flip(*scene.query, to, keep, True)
    assert nearest.distance == every.distance == min(map(len, expected), default=None)
    assert every.complete
    assert sorted(map(sorted, every.changes)) == sorted(map(sorted, expected))
    for change, decision in zip(every.changes, every.decisions, strict=True):
        assert x | change in reachable
        assert scene.decide(x | change) == decision != scene.decide(x)
        alike = [
            y for y in reachable if y == x | {n: y[n] for n in change} and scene.decide(y) != scene.decide(x)
        ]
        moves = [[abs(int(y[name]) - int(x[name])) for name in change] for y in (x | change, *alike)]
        assert moves[0] == min(moves)
    assert flip(*scene.query, to, keep, True, 2).complete == (len(expected) <= 2)


@given_on_routes(worlds(most_inputs=150), st.integers(1, 2), examples=40)
def test_robustness_is_the_distance_to_another_decision(world, radius):
    scene = Scene(world, True)
    rows = world.random.choices(scene.allowed, k=2)
    query = scene.subject, Table.of(rows, world.values), radius, *scene.query[2:]
    if not any(0 < sum(x[name] != y[name] for name in x) <= radius for x in rows for y in scene.allowed):
        with pytest.raises(KcshellError, match="no pair"):
            robust(*query)
        return
    answer = robust(*query)
    distances = [min(map(len, oracle.contrasts(scene.decide, x, scene.allowed)), default=None) for x in rows]
    assert list(answer.distances) == distances
    fragile = any(distance is not None and distance <= radius for distance in distances)
    assert answer.outcome is (Outcome.FAILS if fragile else Outcome.HOLDS)
    if fragile:
        x, y = (world.inputs[0] | dict(witness.instance) for witness in answer.witnesses)
        assert x in rows and y in scene.allowed and scene.decide(x) != scene.decide(y)
        assert sum(x[name] != y[name] for name in x) <= radius
        assert all([model for model, _ in w.decisions] == [scene.subject] for w in answer.witnesses)


@settings(max_examples=40)
@given(worlds(most_inputs=100), st.sampled_from([Fraction(61, 101), Fraction(91, 101), Fraction(1)]))
def test_a_likely_reason_has_no_likely_subset(world, level):
    scene = Scene(world, True)
    if not scene.model.weight(scene.x):
        return
    answer = likely_reason(scene.subject, scene.x, level, *scene.query[2:])

    def chance(names):
        agreeing = [y for y in scene.allowed if all(y[name] == scene.x[name] for name in names)]
        same = [y for y in agreeing if scene.decide(y) == answer.decision]
        return sum(map(scene.model.weight, same)) / sum(map(scene.model.weight, agreeing))

    reason = frozenset(answer.reasons[0])
    assert [names for names in oracle.subsets(reason) if chance(names) >= level] == [reason]
    assert answer.probability.lower == pytest.approx(chance(reason))


@settings(max_examples=40)
@given(worlds(most_inputs=100), st.sampled_from([2, 100]))
def test_rules_are_prime_implicants_with_their_probability(world, limit):
    formula, model, condition = world.decision(world.models[0]), world.models[0], world.constraint()
    allowed = world.satisfying(condition)
    if not (total := sum(map(model.weight, allowed))):
        return
    cover = cover_rules(world.build(formula), limit, world.build(condition), Budget())
    true = [y for y in allowed if world.holds(formula, y)]
    for rule in cover.rules:
        x = next(x for x in true if rule.fixed.items() <= x.items())
        assert frozenset(rule.fixed) in oracle.reasons(lambda y: y in true, x, allowed)
    fixed = [y for y in allowed if any(rule.fixed.items() <= y.items() for rule in cover.rules)]
    covered = [y for y in allowed if any(satisfies(y, rule) for rule in cover.rules)]
    assert all(y in true for y in covered)
    assert cover.complete == (covered == true)
    assert cover.complete or len(cover.rules) == limit
    masses = [sum(map(model.weight, inputs)) / total for inputs in (fixed, covered, true)]
    assert [cover.lower, cover.covered, cover.upper] == pytest.approx(masses)

"""What enumeration says holds gets evidence that the checker confirms, and what fails gets none."""

import itertools
import json
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given, settings, strategies

import kcshell_check as checker
from kcshell.budget import Budget
from kcshell.models.classifier import Classifier
from kcshell.models.factors import Factor
from kcshell.models.features import Feature
from kcshell.reasoning.certifying import bounds, refutations
from kcshell.reasoning.certifying.models import Names, NoEvidenceError, model_json
from kcshell.reasoning.certifying.questions import Posed, pose_formula
from kcshell.reasoning.encoding.space import Space
from kcshell.reasoning.formulas import TRUE, all_of, decides, member
from tests.worlds import worlds

LIMITS = {
    "as shipped": [],
    "wide": [(bounds, "_LARGEST_BUCKET", 2)],
    "diagrams": [(refutations, "_TURNS", [(0, 2**30)])],
    "splits": [(refutations, "_TURNS", []), (refutations, "_LARGEST_CONSTRAINT", 0)],
}
on_worlds = given(worlds(most_inputs=100), strategies.sampled_from(list(LIMITS)))
quick = settings(max_examples=30, deadline=None, derandomize=True)


@contextmanager
def limited(route):
    with pytest.MonkeyPatch.context() as patch:
        for limit in LIMITS[route]:
            patch.setattr(*limit)
        yield


def pose(world, formula, assumed, **terms):
    """A `valid` question, or with `terms` a property whose outcome is the formula."""
    posed = pose_formula(world.build(formula), world.build(assumed), Space(world.features, {}, {}), Names())
    return Posed(posed.spec | {"outcomes": [posed.spec["formula"]]} | terms, posed.models, posed.space)


def confirmed(posed):
    evidence = refutations.refute(posed, Budget())
    claim = posed.spec | {"text": "", "outcome": "holds", "evidence": evidence}
    claim, specs = json.loads(json.dumps([claim, {name: model_json(m) for name, m in posed.models.items()}]))
    checker.Work.left, said = 10**8, []
    assert (
        checker.check(claim, {n: checker.Model(spec) for n, spec in specs.items()}, said.append)
        == "confirmed"
    ), said
    return evidence


def agrees(posed, route, *, possible, broken):
    with limited(route):
        if possible and not broken:
            confirmed(posed)
            return
        with pytest.raises(refutations.CounterexampleError if possible else NoEvidenceError):
            refutations.refute(posed, Budget())


def excluding(world, assumed, inputs):
    """The assumptions, and that the input is none of these."""
    parts = [assumed]
    for x in inputs:
        clause = ("true",)
        for name, value in x.items():
            clause = "and", clause, ("in", name, [value])
        parts.append(("not", clause))
    while len(parts) > 1:
        parts = [*parts[2:], ("and", *parts[:2])]
    return parts[0]


@quick
@on_worlds
def test_a_formula_is_refuted_just_if_no_input_breaks_it(world, route):
    formula, assumed = world.formula(), world.condition()
    allowed = world.satisfying(assumed)
    breaking = [x for x in allowed if not world.holds(formula, x)]
    agrees(pose(world, formula, assumed), route, possible=allowed, broken=breaking)
    if 0 < len(breaking) < 40:
        for left in (0, 1):
            posed = pose(world, formula, excluding(world, assumed, breaking[left:]))
            agrees(posed, route, possible=len(allowed) + left > len(breaking), broken=left)


@quick
@on_worlds
def test_pairs_are_refuted_just_if_none_loses_the_outcome(world, route):
    outcome, assumed = world.random.choice([world.decision(), world.formula(1)]), world.condition()
    allowed = [(x, world.holds(outcome, x)) for x in world.satisfying(assumed)]
    for name in world.random.sample(list(world.values), min(2, len(world.values))):
        lines = {}
        for x, truth in allowed:
            lines.setdefault(tuple(v for other, v in x.items() if other != name), []).append(truth)
        pairs = [pair for line in lines.values() for pair in itertools.combinations(line, 2)]
        for terms, losses in (
            ({"kind": "independent", "features": [name]}, {(True, False), (False, True)}),
            ({"kind": "monotone", "feature": name}, {(True, False)}),
            ({"kind": "monotone", "feature": name, "decreasing": True}, {(False, True)}),
        ):
            agrees(pose(world, outcome, assumed, **terms), route, possible=pairs, broken=losses & set(pairs))


@quick
@on_worlds
def test_robustness_is_refuted_just_below_the_nearest_flip(world, route):
    x, assumed = world.random.choice(world.inputs), world.constraint()
    outcome = next(f for label in world.labels if world.holds(f := ("decides", world.models[0], label), x))
    allowed = world.satisfying(assumed)
    distances = (sum(x[name] != y[name] for name in x) for y in allowed if not world.holds(outcome, y))
    nearest = min(distances, default=len(x) + 1)
    for radius in (nearest - 1, nearest):
        instances = [{name: int(value) for name, value in x.items()}]
        posed = pose(world, outcome, assumed, kind="robust", radius=radius, instances=instances)
        agrees(posed, route, possible=allowed, broken=nearest <= min(radius, len(x)))


def monotone_question(points, skipped=()):
    """That a score with these points for the values of n never loses its second label."""
    feature, points = Feature.ordered("n", range(len(points))), np.array(points, float)
    factor = Factor(("n",), np.column_stack([0 * points, points]))
    outcome = decides(Classifier(Feature("y", ("a", "b")), (feature,), (factor,)), "b")
    assumed = ~member(feature, skipped) if skipped else TRUE
    posed = pose_formula(outcome, assumed, Space({"n": feature}, {}, {}), Names(), "monotone")
    return Posed(
        posed.spec | {"feature": "n", "outcomes": [posed.spec["formula"]]}, posed.models, posed.space
    )


def test_single_steps_suffice_only_if_no_assumption_reads_the_feature():
    assert confirmed(monotone_question(np.arange(60) - 30.5))["adjacent"]
    assert "adjacent" not in confirmed(monotone_question([-1, 1, -1, 2], ["1"]))
    with pytest.raises(refutations.CounterexampleError):
        refutations.refute(monotone_question([1, 1, -1, -1], ["1"]), Budget())


def test_the_checker_refuses_single_steps_across_a_forbidden_value():
    posed = monotone_question([1, 1, -1, -1], ["1"])
    bound = [[{"model": "model", "beats": ["b", "a"], "at": at}, 1] for at in ({}, {"n": None})]
    split = {"case": {"variable": "n", "positions": [2]}, "true": 1, "false": 1}
    evidence = {
        "adjacent": True,
        "example": [["n", 2], [["n", None], 3]],
        "proofs": [[split, {"bound": bound}]],
    }
    claim, said = posed.spec | {"text": "", "outcome": "holds", "evidence": evidence}, []
    models = {name: checker.Model(model_json(model)) for name, model in posed.models.items()}
    assert checker.check(claim, models, said.append) == "wrong evidence"
    assert said[-1] == "an assumption reads the feature that moves"


def refuted_score(features, tables, bias, assumed=TRUE):
    """The one step which shows that a score of these tables never reaches `bias`."""
    factors = [Factor(scope, np.stack([0 * table, table], -1)) for scope, table in tables]
    model = Classifier(Feature("y", ("a", "b")), features, (Factor((), np.array([bias, 0])), *factors))
    space = Space({feature.name: feature for feature in features}, {}, {})
    ((step,),) = confirmed(pose_formula(decides(model, "a"), assumed, space, Names()))["proofs"]
    return step


def test_potentials_bound_a_graph_that_is_too_wide_to_eliminate():
    features = tuple(Feature.ordered(f"x{i}", range(2)) for i in range(20))
    pairs = [((a.name, b.name), np.array([[0.0, 0], [0, 1]])) for a, b in itertools.combinations(features, 2)]
    costs = [((feature.name,), np.array([0.0, -10])) for feature in features]
    assert refuted_score(features, pairs + costs, 1.0)["potentials"]


def test_constraints_join_a_bound_instead_of_doubling_its_cases():
    features = tuple(Feature.ordered(f"x{i}", range(2)) for i in range(60))
    gains = [((feature.name,), np.array([0.0, 1])) for feature in features]
    assumed = all_of(member(a, ["0"]) | member(b, ["0"]) for a, b in itertools.pairwise(features))
    assert len(refuted_score(features, gains, 30.5, assumed)["bound"]) > 30

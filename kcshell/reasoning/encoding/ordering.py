"""Ground formulas and choose one order of their features."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kcshell.budget import Budget
from kcshell.collector import collector_paused
from kcshell.compiler.generator import rows_generator
from kcshell.compiler.ordering.orders import PrimalGraph, greedy_order, narrow_layout, tuned_layout
from kcshell.compiler.trellis import Measure, build_trellis, frontiers
from kcshell.compiler.variable_order import VariableOrder
from kcshell.errors import BudgetError, KcshellError, suggestion
from kcshell.models.sums import Comparison, Term
from kcshell.reasoning.encoding.clauses import is_propositional
from kcshell.reasoning.encoding.distributions import WeightedSpace
from kcshell.reasoning.encoding.grounding import (
    GroundComparison,
    GroundDiagram,
    Grounder,
    comparisons_in,
    conjuncts,
    names_in,
)
from kcshell.reasoning.encoding.problem import FEW_CONSTRAINTS, Problem, is_wide, scopes_in
from kcshell.reasoning.encoding.space import Space
from kcshell.reasoning.formulas import Decision, Formula, subformulas

_SMALL_CONSTRAINT = 4
"""A constraint on at most this many features keeps them near each other in the order."""

_GUARD_BYTES = 2**27
"""What constraints may add to a trellis before a search or a sampler does without their diagram."""

_TANGLED = 30
_HOPELESS_EDGES = 2**26
"""With that many more tables and small constraints than features, and so many edges under a greedy order, a
search spends nothing on a better order or on the constraints' diagram."""

_EDGE_BYTES = 64
_PART_BYTES = 1000
"""What a subformula takes once it is ground, with its diagram or its clauses."""


@collector_paused()
def encode(
    formulas: Sequence[Formula],
    weighted: WeightedSpace,
    budget: Budget,
    eps: float | None = None,
    order: Sequence[str] = (),
    diagrams: bool = True,
) -> Problem:
    """Ground the formulas and order the features: for diagrams at a gap of `eps`, or for few blocks if None.

    The features of `order` come first. Otherwise those of a generator do, or of the largest snapshot.
    Without `diagrams`, only bounds on a number are wanted, by any method.
    """
    return _ordered(_grounded(formulas, weighted.space, budget), weighted, budget, eps, order, diagrams)


def _ordered(
    ground: Sequence[Formula],
    weighted: WeightedSpace,
    budget: Budget,
    eps: float | None,
    order: Sequence[str],
    diagrams: bool = True,
) -> Problem:
    space, measure = weighted.space, weighted.measure
    for name in order:
        if name not in space.features:
            raise KcshellError(
                f'the order names "{name}", which the query lacks{suggestion(name, space.features)}'
            )
    snapshots = [
        part
        for part in subformulas(*ground)
        if isinstance(part, GroundDiagram) and len(part.diagram.layers) > 1
    ]
    if measure.automaton:
        order = list(measure.automaton.targets)
    elif snapshots and not order:
        order = max(snapshots, key=lambda snapshot: snapshot.diagram.size).names

    comparisons = comparisons_in(*ground)
    scopes = scopes_in(ground, measure)
    for part in (part for formula in ground for part in conjuncts(formula)):
        budget.check()
        if not isinstance(part, GroundComparison) and len(names := names_in(part)) <= _SMALL_CONSTRAINT:
            scopes.add(tuple(names))
    graph = PrimalGraph(space.arities, scopes)
    layout = narrow_layout(graph, budget)
    if order:
        ordered = tuple(dict.fromkeys([*order, *layout.names]))
        layout = VariableOrder(ordered, tuple(space.features[name].arity for name in ordered))
    elif eps is not None:
        layout = tuned_layout(graph, layout, comparisons, measure, eps, budget, diagrams)
    if weighted.rows is not None:
        features = [space.features[name] for name in layout.names]
        measure = Measure(automaton=rows_generator(weighted.rows, features, budget))
    return Problem(space, layout, measure, ground)


def _grounded(formulas: Sequence[Formula], space: Space, budget: Budget) -> list[Formula]:
    """One conjunct at a time, which the grounder remembers, so that the time is checked between them."""
    parts = budget.metered(subformulas(*formulas), lambda _: _PART_BYTES, "the formula")
    _compare_labels([part for part in parts if isinstance(part, Decision)], budget)
    grounder = Grounder(space, budget)
    for part in (part for formula in formulas for part in conjuncts(formula)):
        budget.check()
        grounder.prepare(part)
    return [grounder.ground(formula) for formula in formulas]


def _compare_labels(decisions: Sequence[Decision], budget: Budget) -> None:
    """Make the comparisons of each decided label with its rivals, and their negations, while they fit."""
    rivalries = ((d.model, d.label, rival) for d in decisions for rival in range(len(d.model.labels)))
    size = 0
    for model, *pair in dict.fromkeys((m, min(a, b), max(a, b)) for m, a, b in rivalries if a != b):
        if len(model.labels) > 2:
            size += 2 * sum(term.values.nbytes for term in model.beats(*pair).terms)
            budget.reserve(size, f"comparing {len(model.labels)} labels")


@collector_paused()
def encode_for_search(formulas: Sequence[Formula], space: Space, budget: Budget) -> Problem:
    """Encode formulas for a `WitnessSearch`. Constraints that would make too many blocks are left loose."""
    ground, weighted = _grounded(formulas, space, budget), WeightedSpace(space, Measure())
    parts = budget.metered(
        (part for f in ground for part in conjuncts(f)), lambda _: _PART_BYTES, "the formula"
    )
    loose = frozenset(filter(is_propositional, parts))
    scopes = scopes_in(ground, weighted.measure)
    small = (sorted(names) for part in loose if len(names := names_in(part)) <= _SMALL_CONSTRAINT)
    links = {tuple(sorted(scope)) for scope in (*scopes, *small) if len(scope) > 1}
    if len(links) > len(space.features) + _TANGLED:
        graph = PrimalGraph(space.arities, links)
        if is_wide(layout := graph.layout(greedy_order(graph, budget)), links, _HOPELESS_EDGES):
            return Problem(space, layout, weighted.measure, ground, loose)
    # With no sum to maximise, a SAT solver is the better tool for all but a few small constraints.
    if scopes or len(loose) <= FEW_CONSTRAINTS:
        problem = _ordered(ground, weighted, budget, None, ())
        trial = budget if scopes else replace(budget, memory=min(budget.memory, _GUARD_BYTES // 32))
        if problem.wide:
            return replace(problem, loose=loose)
        if (scopes and not loose) or has_small_guards(problem, trial):
            return problem
    return Problem(
        space, narrow_layout(PrimalGraph(space.arities, scopes), budget), weighted.measure, ground, loose
    )


def has_small_guards(problem: Problem, budget: Budget) -> bool:
    """Whether each formula's guard, times the tables' frontier, is small."""
    if "guards" in budget.without:
        return False
    try:
        _try_guards(problem, budget)
    except BudgetError:
        budget.check()
        return False
    return True


def _try_guards(problem: Problem, budget: Budget) -> None:
    layout, arities = problem.layout, problem.space.arities
    shapes = {
        scope: [arities[name] for name in scope] for scope in scopes_in(problem.formulas, problem.measure)
    }
    room = _GUARD_BYTES + 4 * _EDGE_BYTES * sum(map(math.prod, shapes.values()))
    trial = replace(budget, memory=min(budget.memory, room))
    blocks = (math.prod(layout.arities[i] for i in front) for front in frontiers(layout, shapes))
    unguarded = _EDGE_BYTES * sum(count * arity for count, arity in zip(blocks, layout.arities, strict=False))
    trial.reserve(unguarded, "the frontier")
    for formula in problem.formulas:
        guard = problem.guard(formula, trial)
        if unguarded * max(map(guard.width, guard.layers), default=0) > trial.memory:
            terms = (Term(scope, np.zeros(shape, np.int64)) for scope, shape in shapes.items())
            build_trellis(layout, [Comparison(0, tuple(terms))], trial, guard=guard)

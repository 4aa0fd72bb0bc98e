"""`compile`: a formula's lower and upper diagrams, with their measured gap, as OBDDs in dd."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any

from kcshell.budget import Budget
from kcshell.compiler import diagram as logic
from kcshell.compiler.trellis import Measure
from kcshell.compiler.variable_order import VariableOrder
from kcshell.diagrams import obdd
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.classifier import Classifier
from kcshell.reasoning.compiled import (
    Compilation,
    Compiled,
    CompiledModel,
    DiagramFormula,
    Placement,
    compiled_operands,
)
from kcshell.reasoning.encoding.defaults import default_distribution
from kcshell.reasoning.encoding.distributions import UNIFORM, resolve_distribution
from kcshell.reasoning.encoding.ordering import encode
from kcshell.reasoning.encoding.problem import Pair, Problem
from kcshell.reasoning.encoding.space import build_space
from kcshell.reasoning.formulas import TRUE, Formula, outcome_formulas
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.algebra import combined
from kcshell.reasoning.solving.bounds import Bound, Bounder
from kcshell.reasoning.solving.counting.task import Task, method_names
from kcshell.reasoning.solving.refinement import refine


@dataclass(frozen=True)
class _Sides:
    pair: Pair = (logic.FALSE, logic.TRUE)
    gap: float = 1.0
    exact: bool = False
    met: bool = False
    notes: tuple[str, ...] = ()
    method: str = ""
    probability: tuple[float, float] = (0.0, 1.0)


def compile_formula(
    formula: Formula,
    precision: Precision,
    budget: Budget,
    under: object = None,
    order: Sequence[str] = (),
    placement: Placement | None = None,
) -> Compiled:
    """Unless a tolerance is given, a combination of compiled values comes from their diagrams."""
    placement = replace(placement or Placement(), order=order) if order else placement
    if _operands_serve(formula, precision):
        if isinstance(formula, Compiled) and under is None and placement is None:
            return formula
        with suppress(BudgetError):  # a new approximation may still fit
            if (found := combined(formula, budget.share(1 / 2), under, placement)) is not None:
                return found
    body = formula.body if isinstance(formula, Compiled) else formula
    return _compile_all([body], precision, budget, under, placement or Placement())[0]


def _operands_serve(formula: Formula, precision: Precision) -> bool:
    """Those with a gap do only in a combination, and only if each met the tolerance that it was given."""
    coarse = [each for each in compiled_operands(formula) if isinstance(each, Compiled) and not each.exact]
    if coarse and (precision.exact or precision.method == "relative"):
        return False
    return precision.prefer_exact and all(
        each.met and (each is not formula or each.method == "dd") for each in coarse
    )


def compile_model(
    model: Classifier,
    precision: Precision,
    budget: Budget,
    under: object = None,
    order: Sequence[str] = (),
    placement: Placement | None = None,
) -> CompiledModel:
    """The diagrams of all labels share one order and one dd manager."""
    decisions = outcome_formulas(model)
    placement = replace(placement or Placement(), order=order)
    return of_labels(model, _compile_all(decisions, precision, budget, under, placement, len(decisions) == 2))


def of_labels(model: Classifier, parts: Sequence[Compiled]) -> CompiledModel:
    summary: dict[str, Any] = {field.name: getattr(parts[0], field.name) for field in fields(Compilation)} | {
        "gap": max(part.gap for part in parts),
        "exact": all(part.exact for part in parts),
        "met": all(part.met for part in parts),
        "nodes": tuple(map(sum, zip(*(part.nodes for part in parts), strict=True))),
        "layers": tuple(map(sum, zip(*(part.layers for part in parts), strict=True))),
        "notes": tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        "method": method_names(part.method for part in parts),
    }
    return CompiledModel(model=model, by_label=dict(zip(model.labels, parts, strict=True)), **summary)


def _compile_all(
    formulas: Sequence[Formula],
    precision: Precision,
    budget: Budget,
    under: object,
    placement: Placement,
    complementary: bool = False,
) -> list[Compiled]:
    if under is None:  # the diagrams are sound under any distribution, which only measures their gap
        try:
            under = default_distribution(*formulas)
        except KcshellError:
            under = UNIFORM
    mirrored = complementary and precision.method == "additive"
    count = 1 if mirrored else len(formulas)
    weighted = None
    try:
        weighted = resolve_distribution(formulas, under, budget)
        order = placement.first(weighted.space.features)
        problem = encode(formulas, weighted, budget, 0.0 if precision.exact else precision.eps, order)
        unit = problem.log_mass(logic.TRUE, budget)
        if unit == -math.inf:
            raise KcshellError("the distribution gives no weight to the inputs that the models know")
        bounders = (
            Bounder(problem, ground, TRUE, unit, obdd.EDGE_BYTES) for ground in problem.formulas[:count]
        )
        share = replace(budget, memory=budget.memory // math.ceil(math.sqrt(count)))
        sides = [_sides(each, precision, share.share(1 / (count - i))) for i, each in enumerate(bounders)]
    except BudgetError as error:
        space = weighted.space if weighted else build_space(formulas)
        sides = [_Sides(notes=(str(error),))] * count
        problem = Problem(
            space, VariableOrder(tuple(space.arities), tuple(space.arities.values())), Measure(), ()
        )
    diagrams = [diagram for side in sides for diagram in side.pair]
    features = tuple(problem.space.features[name] for name in problem.layout.names)
    home = placement.home(features, budget.untimed)
    # The search has bounded the time of loading, but only in the diagrams' own order.
    loaded = obdd.load(diagrams, features, budget.untimed if home.fits(features) else budget, home)
    if mirrored:
        diagrams += [diagram.negation for diagram in reversed(diagrams)]
        loaded += [replace(one, function=~one.function) for one in reversed(loaded)]
        low, high = sides[0].probability
        sides.append(replace(sides[0], probability=(math.nextafter(1 - high, 0), math.nextafter(1 - low, 1))))
    snapshots = [DiagramFormula(features, *both) for both in zip(diagrams, loaded, strict=True)]
    frontier = problem.frontier
    return [
        Compiled(
            formula,
            **Compiled.shape(lower, upper),
            gap=side.gap,
            exact=side.exact,
            met=side.met,
            probability=side.probability,
            frontier=frontier,
            under=under,
            ignored=problem.space.ignored,
            notes=side.notes,
            method=side.method,
        )
        for formula, side, lower, upper in zip(formulas, sides, snapshots[::2], snapshots[1::2], strict=True)
    ]


def _sides(bounder: Bounder, precision: Precision, budget: Budget) -> _Sides:
    """The smallest pair of diagrams that meets the precision, or the best within the budget."""

    def shortfall(lower: float, upper: float) -> float:
        return (upper - lower) / (
            precision.eps * (max(lower, 1e-290) if precision.method == "relative" else 1)
        )

    search = budget.share(1 / 2)  # the other half is for dd
    most_states = max(obdd.loadable_nodes(search.remaining, bounder.problem.layout), 1.0)
    task = refine(Task(shortfall, precision, search, lambda: [bounder], most_states=most_states))
    bound = task.bounds[0] if task.bounds else Bound()
    proved = bound.lower, bound.upper
    try:
        pair = bound.diagrams(budget)
        if logic.same(*pair):
            return _Sides(
                (pair[0], pair[0]), 0.0, exact=True, met=True, method=task.method, probability=proved
            )
        gap = bounder.gap(bound, pair, budget)
    except BudgetError as error:  # joining the cells' diagrams took too much, so try coarser ones
        coarser = min(3 * max(precision.eps, bound.width), 0.8)
        if coarser <= precision.eps or budget.remaining < 0:
            return _Sides(notes=(str(error),))
        sides = _sides(bounder, Precision(coarser, prefer_exact=False), budget)
        return sides if sides.exact else replace(sides, met=False, notes=(str(error),))
    enough = task.shortfall <= 1 or (precision.method == "additive" and gap <= precision.eps)
    return _Sides(
        pair,
        gap,
        met=enough and not precision.exact,
        notes=task.notes,
        method=task.method,
        probability=proved,
    )

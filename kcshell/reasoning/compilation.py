"""`compile`: a formula's lower and upper diagrams, with their measured gap, as OBDDs in dd."""

import math
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from kcshell.budget import Budget
from kcshell.compiler import diagram as logic
from kcshell.diagrams import obdd
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.classifier import Classifier
from kcshell.reasoning.brackets import Bracket, Bracketer
from kcshell.reasoning.compiled import Compilation, Compiled, CompiledModel, Snapshot
from kcshell.reasoning.distributions import default_distribution, weigh
from kcshell.reasoning.formulas import TRUE, Decision, Formula
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.problem import Pair, Problem, pose
from kcshell.reasoning.refinement import Goal, Refinement


def compile_formula(
    formula: Formula, precision: Precision, budget: Budget, under: object = None, order: Sequence[str] = ()
) -> Compiled:
    body = formula.body if isinstance(formula, Compiled) else formula
    return _compile_all([body], precision, budget, under, order)[0]


def compile_model(
    model: Classifier, precision: Precision, budget: Budget, under: object = None, order: Sequence[str] = ()
) -> CompiledModel:
    """The diagrams of all labels share one order and one dd manager."""
    decisions = [Decision(model, label) for label in range(len(model.labels))]
    parts = _compile_all(decisions, precision, budget, under, order, len(decisions) == 2)
    summary: dict[str, Any] = {field.name: getattr(parts[0], field.name) for field in fields(Compilation)} | {
        "gap": max(part.gap for part in parts),
        "exact": all(part.exact for part in parts),
        "met": all(part.met for part in parts),
        "nodes": tuple(map(sum, zip(*(part.nodes for part in parts), strict=True))),
        "layers": tuple(map(sum, zip(*(part.layers for part in parts), strict=True))),
        "notes": tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    }
    return CompiledModel(model=model, by_label=dict(zip(model.labels, parts, strict=True)), **summary)


def _compile_all(
    formulas: Sequence[Formula],
    precision: Precision,
    budget: Budget,
    under: object,
    order: Sequence[str],
    complementary: bool = False,
) -> list[Compiled]:
    under = default_distribution(*formulas) if under is None else under
    weighted = weigh(formulas, under, budget)
    problem = pose(formulas, weighted, budget, 0.0 if precision.exact else precision.eps, order)
    unit = problem.log_mass(logic.TRUE, budget)
    if unit == -math.inf:
        raise KcshellError("the distribution gives no weight to the inputs that the models know")
    mirrored = complementary and precision.method == "additive"
    ground = problem.formulas[:1] if mirrored else problem.formulas
    sides = [
        _Sides(problem, formula, unit, precision, _part(budget, len(ground) - i, len(ground)))
        for i, formula in enumerate(ground)
    ]
    diagrams = [diagram for side in sides for diagram in side.pair]
    loaded = obdd.load(diagrams, problem.layout, replace(budget, seconds=math.inf))
    if mirrored:
        diagrams += [diagram.negation for diagram in reversed(diagrams)]
        loaded += [replace(one, function=~one.function) for one in reversed(loaded)]
        sides *= 2
    features = tuple(problem.space.features[name] for name in problem.layout.names)
    snapshots = [Snapshot(features, *both) for both in zip(diagrams, loaded, strict=True)]
    frontier = problem.frontier
    return [
        Compiled(
            formula,
            lower=lower,
            upper=upper,
            gap=side.gap,
            exact=side.exact,
            met=side.met,
            nodes=(lower.nodes, upper.nodes),
            order=problem.layout.names,
            frontier=frontier,
            layers=tuple(len(upper.diagram.layers.get(level, "01")) - 2 for level in range(len(features))),
            under=under,
            backend=obdd.backend(),
            ignored=problem.space.ignored,
            notes=side.notes,
        )
        for formula, side, lower, upper in zip(formulas, sides, snapshots[::2], snapshots[1::2], strict=True)
    ]


def _part(budget: Budget, waiting: int, count: int) -> Budget:
    """One formula's share of the budget. Half of the time is held back for dd."""
    if count == 1:
        return replace(budget, reserved=budget.remaining / 2)
    return replace(
        budget, reserved=budget.remaining * (1 - 1 / (1 + waiting**0.5)), memory=budget.memory // 2
    )


class _Sides:
    """The smallest pair of diagrams that meets the precision, or the best within the budget."""

    def __init__(
        self, problem: Problem, formula: Formula, unit: float, precision: Precision, budget: Budget
    ) -> None:
        def shortfall(brackets: Sequence[Bracket]) -> float:
            lower, upper = brackets[0].lower, brackets[0].upper
            scale = max(lower, 1e-290) if precision.method == "relative" else 1.0
            return (upper - lower) / (precision.eps * scale)

        goal = Goal(shortfall, max(obdd.loadable_nodes(budget.remaining), 1.0))
        found = Refinement([Bracketer(problem, formula, TRUE, unit, obdd.EDGE_BYTES)], goal, budget).run(
            precision
        )
        self.exact, self.notes = found.exact, tuple(found.notes)
        self.met = found.exact or (found.shortfall <= 1 and not precision.exact)
        self.gap = found.brackets[0].upper - found.brackets[0].lower
        try:
            self.pair: Pair = found.brackets[0].diagrams(replace(budget, reserved=0.0))
        except BudgetError as error:
            self.pair, self.gap, self.met, self.notes = (logic.FALSE, logic.TRUE), 1.0, False, (str(error),)
        if logic.same(*self.pair):
            self.pair, self.gap, self.exact, self.met, self.notes = (self.pair[0],) * 2, 0.0, True, True, ()

"""What `prob` and `count` share: a formula under a condition, and how wide an answer may be."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.reasoning.compiled import Compiled
from kcshell.reasoning.encoding.distributions import WeightedSpace
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.encoding.ordering import encode
from kcshell.reasoning.encoding.problem import Problem
from kcshell.reasoning.encoding.space import Space
from kcshell.reasoning.formulas import And, Formula, Not, all_of
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.consistency import UNKNOWN_ONLY
from kcshell.reasoning.solving.bounds import Bounder
from kcshell.reasoning.solving.sampling import NO_WEIGHT

Number = float | Fraction
Allowance = Callable[[Number, Number], Number]
"""How wide an interval with these ends may be."""


def relative(eps: float) -> Allowance:
    return lambda lower, _: Fraction(eps) * Fraction(lower)


def clear_of(bound: Fraction) -> Allowance:
    """Any width that leaves the bound outside; otherwise, the likely distance to it."""

    def allowance(lower: Number, upper: Number) -> Number:
        width, middle = Fraction(upper) - Fraction(lower), (Fraction(lower) + Fraction(upper)) / 2
        return max(abs(middle - bound), width / 5) if lower <= bound <= upper else width

    return allowance


def shortfall(lower: Number, upper: Number, allowance: Allowance) -> float:
    width, allowed = Fraction(upper) - Fraction(lower), Fraction(allowance(lower, upper))
    return 0.0 if width <= 0 else float(min(width / allowed, Fraction(10**9))) if allowed else math.inf


@dataclass(frozen=True)
class Conditional:
    """A formula and its condition. `region` is the condition's constraints, and `rest` its other part."""

    problem: Problem
    formula: Formula
    region: Formula
    rest: Formula | None
    unit: float

    @classmethod
    def of(
        cls, formula: Formula, given: Formula, weighted: WeightedSpace, precision: Precision, budget: Budget
    ) -> "Conditional":
        eps = 0.0 if precision.exact else precision.eps
        diagrams = eps < 0.001 or precision.method == "relative"
        problem = encode([formula, given], weighted, budget, eps, diagrams=diagrams)
        formula, given = problem.formulas
        region = all_of(filter(problem.is_constraint, conjuncts(given)))
        others = [part for part in conjuncts(given) if not problem.is_constraint(part)]
        if not problem.guard(region, budget).root:
            raise KcshellError(UNKNOWN_ONLY)
        unit = problem.log_mass(problem.guard(region, budget), budget)
        if unit == -math.inf:
            raise KcshellError(NO_WEIGHT)
        return cls(problem, formula, region, all_of(others) if others else None, unit)

    def bounder(self, formula: Formula) -> Bounder:
        joined = formula if self.rest is None else formula & self.rest
        return Bounder(self.problem, joined, self.region, self.unit, 0)


def exact_form(formula: Formula, space: Space) -> Formula:
    """The formula with its own diagram for each conjunct that was compiled exactly over these very values."""
    match formula:
        case And():
            return all_of(exact_form(part, space) for part in formula.parts)
        case Not(body=Compiled()):
            return ~exact_form(formula.body, space)
        case Compiled(exact=True):
            if all(space.features.get(feature.name) == feature for feature in formula.lower.features):
                return formula.lower
    return formula

"""`prob` and `count`: a formula's weight, exactly or as an interval that holds it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np

from kcshell.budget import Budget
from kcshell.compiler import diagram as logic
from kcshell.compiler.skeleton import Measure
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.table import Table
from kcshell.reasoning.brackets import Bracket, Bracketer
from kcshell.reasoning.compiled import Compiled
from kcshell.reasoning.distributions import UNIFORM, Weighted, default_distribution, weigh
from kcshell.reasoning.formulas import Formula, all_of
from kcshell.reasoning.grounding import conjuncts
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.problem import Problem, pose
from kcshell.reasoning.refinement import Goal, Refinement
from kcshell.reasoning.results import Count, Probability
from kcshell.reasoning.rows import share_of_rows
from kcshell.reasoning.space import build_space
from kcshell.reasoning.verdicts import CONTRADICTION, require_consistent

Number = float | Fraction
Allowance = Callable[[Number, Number], Number]
"""How wide an interval with these ends may be."""

_DIGITS = 13
"""An exact probability is rounded to this many digits, which floating point has not disturbed."""


def _relative(eps: float) -> Allowance:
    return lambda lower, _: Fraction(eps) * Fraction(lower)


def _clear_of(bound: Fraction) -> Allowance:
    """Any width that leaves the bound outside; otherwise, the likely distance to it."""

    def allowance(lower: Number, upper: Number) -> Number:
        width, middle = Fraction(upper) - Fraction(lower), (Fraction(lower) + Fraction(upper)) / 2
        return max(abs(middle - bound), width / 5) if lower <= bound <= upper else width

    return allowance


def _shortfall(lower: Number, upper: Number, allowance: Allowance) -> float:
    width, allowed = Fraction(upper) - Fraction(lower), Fraction(allowance(lower, upper))
    return 0.0 if width <= 0 else float(min(width / allowed, Fraction(10**9))) if allowed else math.inf


@dataclass(frozen=True)
class _Conditional:
    """A formula and its condition. `region` is the condition's constraints, and `rest` its other part."""

    problem: Problem
    formula: Formula
    region: Formula
    rest: Formula | None
    unit: float

    @classmethod
    def of(
        cls, formula: Formula, given: Formula, weighted: Weighted, precision: Precision, budget: Budget
    ) -> "_Conditional":
        problem = pose([formula, given], weighted, budget, 0.0 if precision.exact else precision.eps)
        formula, given = problem.formulas
        region = all_of(filter(problem.is_constraint, conjuncts(given)))
        others = [part for part in conjuncts(given) if not problem.is_constraint(part)]
        if not problem.guard(region, budget).root:
            raise KcshellError(CONTRADICTION)
        unit = problem.log_mass(problem.guard(region, budget), budget)
        if unit == -math.inf:
            raise _impossible()
        return cls(problem, formula, region, all_of(others) if others else None, unit)

    def bracketer(self, formula: Formula) -> Bracketer:
        joined = formula if self.rest is None else formula & self.rest
        return Bracketer(self.problem, joined, self.region, self.unit, 0)


def _impossible() -> KcshellError:
    return KcshellError("what is assumed or given has probability 0 under this distribution")


def _exact_form(formula: Formula, weighted: Weighted) -> Formula:
    """The formula's own diagram, if it was compiled exactly over the very same values."""
    if isinstance(formula, Compiled) and formula.exact:
        features = weighted.space.features
        if all(features.get(feature.name) == feature for feature in formula.lower.features):
            return formula.lower
    return formula


def probability(
    formula: Formula, given: Formula, precision: Precision, budget: Budget, under: object = None
) -> Probability:
    """P(formula | given)."""
    under = default_distribution(formula, given) if under is None else under
    if isinstance(under, Table):
        return share_of_rows(formula, given, under, budget)
    allowance = _relative(precision.eps) if precision.method == "relative" else lambda *_: precision.eps
    return _probability(formula, given, under, precision, allowance, budget)


def _probability(
    formula: Formula,
    given: Formula,
    under: object,
    precision: Precision,
    allowance: Allowance,
    budget: Budget,
) -> Probability:
    def refine(bound: Fraction, budget: Budget) -> Probability:
        return _probability(formula, given, under, Precision(), _clear_of(bound), budget)

    answer = partial(Probability, under=under, refine=refine)
    try:
        require_consistent(given, budget)
        weighted = weigh([formula, given], under, budget)
        same_order = isinstance(formula, Compiled) and under in (formula.under, UNIFORM)
        reused = _exact_form(formula, weighted) if same_order else formula
        answer = partial(answer, ignored=weighted.space.ignored)
        case = _Conditional.of(reused, given, weighted, precision, budget)
        sides = [case.formula] if case.rest is None else [case.formula, ~case.formula]
        goal = Goal(lambda brackets: _shortfall(*_ratio(brackets), allowance))
        found = Refinement([case.bracketer(side) for side in sides], goal, budget).run(precision)
        if found.exact:
            value = _exact_probability(case, found.brackets, budget)
            return answer(lower=value, upper=value, exact=True, met=True)
    except BudgetError as error:
        return answer(lower=0.0, upper=1.0, exact=False, met=False, notes=(str(error),))
    lower, upper = _ratio(found.brackets)
    met = found.shortfall <= 1 and not precision.exact
    return answer(lower=lower, upper=upper, exact=False, met=met, notes=tuple(found.notes))


def _ratio(brackets: Sequence[Bracket]) -> tuple[float, float]:
    """Bounds on the first bracket's share of the two; a single bracket is a share already."""
    if len(brackets) == 1:
        return brackets[0].lower, brackets[0].upper
    yes, no = brackets
    if not yes.lower + no.lower:  # the condition may yet prove impossible
        return 0.0, 1.0
    lower = yes.lower / (yes.lower + no.upper) if yes.lower else 0.0
    return lower * (1 - 1e-15), min(yes.upper / (yes.upper + no.lower) * (1 + 1e-15), 1.0)


def _exact_probability(case: _Conditional, brackets: Sequence[Bracket], budget: Budget) -> float:
    """It is 0 or 1 only if it truly is, however rare the exceptions."""
    diagrams = [bracket.exact for bracket in brackets if bracket.exact]
    logs = [case.problem.log_mass(diagram, budget) for diagram in diagrams]
    if len(logs) == 1 and logs[0] - case.unit > -1e-6:
        rest = logic.conjunction([diagrams[0].negation, case.problem.guard(case.region, budget)], budget)
        logs.append(case.problem.log_mass(rest, budget))
    whole = case.unit if len(logs) == 1 else float(np.logaddexp.reduce(logs))
    if whole == -math.inf:
        raise _impossible()
    if min(logs) == -math.inf:
        return float(logs[0] > -math.inf)
    value = float(f"{math.exp(logs[0] - whole):.{_DIGITS}g}")
    return min(max(value, math.ulp(0.0)), math.nextafter(1.0, 0.0))


def count(
    formula: Formula,
    given: Formula,
    precision: Precision,
    budget: Budget,
    over: Classifier | Sequence[Feature] | None = None,
) -> Count:
    """How many inputs satisfy both the formula and `given`."""
    features = over.features if isinstance(over, Classifier) else over or ()
    readers, named = (features, ()) if isinstance(over, Classifier) else ((), features)
    space = build_space([formula, given], readers, named)
    space.require_unsplit("count")
    for name in sorted(space.features.keys() - {feature.name for feature in features}) if over else ():
        raise KcshellError(f'--over lacks "{name}", which the query or an assumption reads')
    for feature in readers:
        if len(space.features[feature.name].cuts or ()) > len(feature.cuts or ()):
            raise KcshellError(
                f'count takes whole bins, and the query cuts "{feature.name}" inside those of --over'
            )
    return _count(formula, given, Weighted(space, Measure()), precision, _relative(precision.eps), budget)


def _count(
    formula: Formula,
    given: Formula,
    weighted: Weighted,
    precision: Precision,
    allowance: Allowance,
    budget: Budget,
) -> Count:
    def refine(bound: Fraction, budget: Budget) -> Count:
        return _count(formula, given, weighted, Precision(), _clear_of(bound), budget)

    answer = partial(Count, refine=refine, ignored=weighted.space.ignored)
    try:
        require_consistent(given, budget)
        case = _Conditional.of(_exact_form(formula, weighted), given, weighted, precision, budget)
        arities = case.problem.layout.arities
        region = case.problem.guard(case.region, budget).count(arities, budget)

        def ends(bracket: Bracket) -> tuple[int, int]:
            if bracket.exact:
                return (bracket.exact.count(arities, budget),) * 2
            return math.ceil(Fraction(bracket.lower) * region), math.floor(Fraction(bracket.upper) * region)

        def measured(part: Formula, allowance: Allowance) -> Refinement:
            goal = Goal(lambda brackets: _shortfall(*ends(brackets[0]), allowance))
            return Refinement([case.bracketer(part)], goal, budget).run(precision)

        found = measured(case.formula, allowance)
        lower, upper = ends(found.brackets[0])
        least = total = region
        if case.rest is not None:
            least, total = ends(measured(case.rest, _relative(precision.eps)).brackets[0])
    except BudgetError as error:
        total = math.prod(weighted.space.arities.values())
        return answer(
            lower=0, upper=total, total=total, total_exact=False, exact=False, met=False, notes=(str(error),)
        )
    if not total:
        raise KcshellError(CONTRADICTION)
    met = lower == upper or (found.shortfall <= 1 and not precision.exact)
    notes = () if met else tuple(found.notes)
    return answer(
        lower=lower,
        upper=min(upper, total),
        total=total,
        total_exact=least == total,
        exact=lower == upper,
        met=met,
        notes=notes,
    )

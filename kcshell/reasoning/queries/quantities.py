"""`prob` and `count`: weighted and plain model counts, exactly or as an interval that holds it."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, partial

import numpy as np

from kcshell.budget import Budget
from kcshell.compiler import diagram as logic
from kcshell.compiler.trellis import Measure
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.table import Table
from kcshell.reasoning.compiled import Compiled
from kcshell.reasoning.encoding.defaults import default_distribution
from kcshell.reasoning.encoding.distributions import (
    UNIFORM,
    WeightedSpace,
    resolve_distribution,
)
from kcshell.reasoning.encoding.space import Space, build_space
from kcshell.reasoning.formulas import Formula
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.conditional import (
    Allowance,
    Conditional,
    clear_of,
    exact_form,
    relative,
    shortfall,
)
from kcshell.reasoning.queries.consistency import UNKNOWN_ONLY, require_consistent
from kcshell.reasoning.results import Count, Probability, rounded, strictly_between
from kcshell.reasoning.solving.bounds import Bound, Bounder
from kcshell.reasoning.solving.compiled_cases import DD, QUICK_JOIN_NODES, CompiledCases, holds_compiled
from kcshell.reasoning.solving.counting.evaluation import Sampling
from kcshell.reasoning.solving.counting.task import AMPLE, Query, Task
from kcshell.reasoning.solving.refinement import estimate, refine
from kcshell.reasoning.solving.rows import rows_for
from kcshell.reasoning.solving.sampling import NO_WEIGHT

_TOTAL_SECONDS = 0.5
"""For the total of a count that was sampled, under a condition on classifiers."""


@dataclass(frozen=True, eq=False)
class ProbabilityQuery:
    """What was asked, so that the answer can be refined, also after it has been saved."""

    formula: Formula
    given: Formula
    under: object
    seed: int | None

    def __call__(self, bound: Fraction, budget: Budget, confidence: float | None = None) -> Probability:
        return _probability(
            self.formula,
            self.given,
            self.under,
            Precision(confidence=confidence),
            clear_of(bound),
            self.seed,
            budget,
        )


@dataclass(frozen=True, eq=False)
class CountQuery:
    formula: Formula
    given: Formula
    over: Classifier | Sequence[Feature] | None
    seed: int | None = None

    def __call__(self, bound: Fraction, budget: Budget, confidence: float | None = None) -> Count:
        return _count(self, Precision(confidence=confidence), clear_of(bound), budget)


def probability(
    formula: Formula,
    given: Formula,
    precision: Precision,
    budget: Budget,
    under: object = None,
    seed: int | None = None,
) -> Probability:
    """P(formula | given). If the budget is too small to meet the precision, draws add an estimate."""
    under = default_distribution(formula, given) if under is None else under
    if isinstance(under, Table):
        query = Query(formula, given, under, seed, budget)
        task = refine(Task(lambda *_: math.inf, precision, budget, query=query))
        if task.fraction is None:
            raise BudgetError(task.failure or 'the method "table" is switched off')
        rows = int(rows_for(under, budget, formula, given).holds(given).sum())
        share = Probability.of(task.fraction, under=under, rows=rows, notes=task.notes, method=task.method)
        return replace(share, about=ProbabilityQuery(formula, given, under, seed))
    allowance = relative(precision.eps) if precision.method == "relative" else lambda *_: precision.eps
    return _probability(formula, given, under, precision, allowance, seed, budget)


def _proving(budget: Budget) -> Budget:
    """The rest is for sampling."""
    return budget.within(max(budget.remaining * 0.9, budget.remaining - 3))


def _probability(
    formula: Formula,
    given: Formula,
    under: object,
    precision: Precision,
    allowance: Allowance,
    seed: int | None,
    budget: Budget,
) -> Probability:
    again = ProbabilityQuery(formula, given, under, seed)
    answer = Probability(lower=0.0, upper=1.0, exact=False, met=False, under=under, refine=again)
    proving = _proving(budget)

    @cache
    def conditional() -> Conditional:
        require_consistent(given, task.budget)
        same_order = isinstance(formula, Compiled) and under in (formula.under, UNIFORM)
        reused = exact_form(formula, weighted.space) if same_order else formula
        return Conditional.of(reused, given, weighted, precision, task.budget)

    def bounders() -> list[Bounder]:
        case = conditional()
        return [*map(case.bounder, [case.formula] if case.rest is None else [case.formula, ~case.formula])]

    try:
        weighted = resolve_distribution([formula, given], under, proving, given)
    except BudgetError as error:
        return replace(answer, notes=(str(error),))
    query = Query(formula, given, weighted, seed, budget, under)
    task = Task(partial(shortfall, allowance=allowance), precision, proving, bounders, query)
    refine(task)
    try:
        if task.exact:
            value: float | Fraction | None = task.known[0] if task.settled else task.fraction
            if value is None:
                value = _exact_probability(conditional(), task.bounds, budget)
            task.known = (float(value) if value in (0, 1) else strictly_between(float(value)),) * 2
            task.fraction = value if isinstance(value, Fraction) else None
    except BudgetError as error:  # the exact diagram was built, but is too large to weigh
        task.bounds, task.method, task.failure = (), "", str(error)
        if (sampling := Sampling(task)).applies():
            estimate(task, sampling, budget)
    return replace(
        answer,
        lower=task.interval[0],
        upper=task.interval[1],
        exact=task.exact,
        met=task.answered,
        fraction=task.fraction,
        estimate=task.estimate,
        ignored=weighted.space.ignored,
        domain=weighted.space.domain(nearest=False),
        notes=task.notes if task.answered else task.notes or tuple(filter(None, [task.failure])),
        method=task.method,
    )


def _exact_probability(case: Conditional, bounds: Sequence[Bound], budget: Budget) -> float | Fraction:
    """It is 0 or 1 only if it truly is, however rare the exceptions."""
    diagrams = [bound.exact for bound in bounds if bound.exact]
    if not (case.problem.measure.factors or case.problem.measure.automaton):
        if case.rest is None:
            diagrams.append(case.problem.guard(case.region, budget))
        yes, other = (diagram.count(case.problem.layout.arities, budget) for diagram in diagrams)
        total = other if case.rest is None else yes + other
        return Fraction(yes, total)
    logs = [case.problem.log_mass(diagram, budget) for diagram in diagrams]
    if len(logs) == 1 and logs[0] - case.unit > -1e-6:
        rest = logic.conjunction([diagrams[0].negation, case.problem.guard(case.region, budget)], budget)
        logs.append(case.problem.log_mass(rest, budget))
    whole = case.unit if len(logs) == 1 else float(np.logaddexp.reduce(logs))
    if whole == -math.inf:
        raise KcshellError(NO_WEIGHT)
    if min(logs) == -math.inf:
        return float(logs[0] > -math.inf)
    return strictly_between(rounded(math.exp(logs[0] - whole)))


def count(
    formula: Formula,
    given: Formula,
    precision: Precision,
    budget: Budget,
    over: Classifier | Sequence[Feature] | None = None,
    seed: int | None = None,
) -> Count:
    """How many inputs satisfy both the formula and `given`."""
    return _count(CountQuery(formula, given, over, seed), precision, relative(precision.eps), budget)


def counted_space(formula: Formula, given: Formula, over: Classifier | Sequence[Feature] | None) -> Space:
    features = over.features if isinstance(over, Classifier) else over or ()
    readers, named = (features, ()) if isinstance(over, Classifier) else ((), features)
    space = build_space([formula, given], readers, named)
    space.require_unsplit("count")
    if over and (lacking := space.features.keys() - {feature.name for feature in features}):
        raise KcshellError(f'--over lacks "{min(lacking)}", which the query or an assumption reads')
    for feature in readers:
        if len(space.features[feature.name].cuts or ()) > len(feature.cuts or ()):
            raise KcshellError(
                f'count takes whole bins, and the query cuts "{feature.name}" inside those of --over'
            )
    return space


def _compiled_counts(
    formula: Formula, given: Formula, space: Space, precision: Precision, budget: Budget
) -> tuple[tuple[int, int], tuple[int, int]]:
    """The bounds that compiled diagrams give on the count, and on its total."""
    unknown = 0, math.prod(space.layout.arities)
    if holds_compiled(budget, formula, given):
        with suppress(BudgetError):
            most = math.inf if precision.exact else QUICK_JOIN_NODES
            part, whole = (CompiledCases.of(f, space, budget, None, most) for f in (formula & given, given))
            if part and whole:
                (lower, upper), (least, total) = part.count(budget), whole.count(budget)
                total = min(total, unknown[1])  # the bounds of cases that share a box add up past it
                return (lower, min(upper, total)), (least, total)
    return unknown, unknown


def _count(query: CountQuery, precision: Precision, allowance: Allowance, budget: Budget) -> Count:
    formula, given = query.formula, query.given
    weighted = WeightedSpace(counted_space(formula, given, query.over), Measure())
    domain = weighted.space.domain(nearest=False)
    answer = partial(Count, refine=query, ignored=weighted.space.ignored, domain=domain)
    known, (least, total) = _compiled_counts(formula, given, weighted.space, precision, budget)
    ample = not precision.prefer_exact and not precision.exact and shortfall(*known, allowance) <= AMPLE
    if least and (known[0] == known[1] or ample) and least == total:
        return answer(
            lower=known[0], upper=known[1], total=total, exact=known[0] == known[1], met=True, method=DD
        )

    @cache
    def conditional() -> tuple[Conditional, int]:
        """With the number of inputs that the constraints allow."""
        require_consistent(given, task.budget)
        reused = exact_form(formula, weighted.space) if isinstance(formula, Compiled) else formula
        case = Conditional.of(reused, given, weighted, precision, task.budget)
        region = case.problem.guard(case.region, task.budget).count(case.problem.layout.arities, task.budget)
        if known[1] - known[0] < region:
            most = min(known[1], region) / region * (1 + 1e-15) + 1e-300
            task.head_start = DD, known[0] / region * (1 - 1e-15), most
        return case, region

    def whole(lower: float, upper: float) -> tuple[int, int]:
        if not conditional.cache_info().currsize:
            return known
        region = conditional()[1]
        return math.ceil(Fraction(lower) * region), math.floor(Fraction(upper) * region)

    def counting(part: Callable[[Conditional], Formula], allowed: Allowance, wanted: Precision) -> Task:
        def goal(lower: float, upper: float) -> float:
            return shortfall(*whole(lower, upper), allowed)

        return Task(goal, wanted, _proving(budget), lambda: [(case := conditional()[0]).bounder(part(case))])

    def ends(done: Task) -> tuple[int, int]:
        if diagram := done.bounds[0].exact if done.bounds else None:
            return (diagram.count(conditional()[0].problem.layout.arities, budget),) * 2
        return whole(*done.interval)

    task = counting(lambda case: case.formula, allowance, precision)
    task.counted = Query(formula, given, weighted, query.seed, budget)
    task.sampled_goal = partial(shortfall, allowance=allowance)
    lower, upper, least = *known, 0
    try:
        lower, upper = ends(refine(task))
        if task.estimate and not task.estimate.hits:  # no draw shows that some input is allowed
            require_consistent(given, budget)
        if task.bounds:
            case, total = conditional()
            if (rest := case.rest) is None:
                least = total
            else:
                brief = min(precision.patience / 8, _TOTAL_SECONDS if task.sampled else math.inf)
                wanted = replace(precision, patience=brief)
                least, total = ends(refine(counting(lambda _: rest, relative(wanted.eps), wanted)))
    except BudgetError as error:
        task.bounds, task.failure = (), str(error)
        task.estimate = task.estimate if task.estimate and task.estimate.hits else None
    if not total:
        raise KcshellError(UNKNOWN_ONLY)
    lower, upper = max(lower, known[0]), min(upper, total, known[1])
    exact = bool(task.bounds) and lower == upper
    met = exact or task.sampled or (bool(task.bounds) and task.met)
    if not (upper or met):  # the assumptions may be contradictory, and a count of 0 would then pass vacuously
        upper = total
    found = answer(lower=lower, upper=upper, total=total, exact=exact, met=met, method=task.method)
    notes, sampled = () if met else task.notes or (task.failure,), None if exact else task.estimate
    return replace(found, total_exact=least == total, estimate=sampled, notes=tuple(filter(None, notes)))

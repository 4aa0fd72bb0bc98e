"""`diff`: how often two models or two formulas disagree, and where."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np

from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.table import Table
from kcshell.reasoning.compiled import CompiledModel
from kcshell.reasoning.encoding.distributions import resolve_distribution
from kcshell.reasoning.explaining.explainer import Explainer
from kcshell.reasoning.explaining.regions import counted, regions
from kcshell.reasoning.explaining.rules import covering_rules
from kcshell.reasoning.formulas import Formula, decides
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.quantities import probability
from kcshell.reasoning.queries.verdicts import Comparable, disagreement, search
from kcshell.reasoning.results import Difference, Swap, fields_of
from kcshell.reasoning.solving.rows import RowEvaluator, rows_for
from kcshell.reasoning.solving.sampling import batch_size, batches, plain_source

_RULES = 3
_SAMPLES = 20_000
_DESCRIBING_SECONDS = 2.0
_HURRIED_SECONDS = 0.5


def diff(
    a: Comparable,
    b: Comparable,
    given: Formula,
    precision: Precision,
    budget: Budget,
    under: object = None,
    seed: int | None = None,
) -> Difference:
    """The probability comes first. The rules have a short time, and so has a witness that may not exist."""
    formula = disagreement(a, b)
    weight = probability(formula, given, precision, budget.share(0.9), under, seed)
    answer = Difference(**fields_of(weight))
    if isinstance(weight.under, Table):
        with suppress(BudgetError):
            rows = rows_for(weight.under, budget, formula, given)
            answer = replace(answer, swaps=_swaps(a, b, rows, formula, given, exact=True))
    searching = budget if weight.lower else budget.within(_DESCRIBING_SECONDS)
    with suppress(KcshellError):  # a table's rows may meet a condition that no known value does
        found = search(disagreement(a, b, by_label=True), given, searching)
        answer = replace(answer, witnesses=found.witnesses)
    hurried = precision.confidence is not None or not weight.met
    whole, budget = budget, budget.within(_HURRIED_SECONDS if hurried else _DESCRIBING_SECONDS)
    if not answer.witnesses or not answer.witnesses[0].instance:
        return answer
    with suppress(BudgetError):
        weighted = resolve_distribution([formula, given], weight.under, budget)
        source = plain_source(weighted, given, np.random.default_rng(0), budget)
        size = min(_SAMPLES, batch_size(weighted.space, budget))
        samples, differs = next(batches(source, size, formula, given, weighted.space, budget))
        if weighted.rows is None:
            rows = RowEvaluator(samples, budget, weighted.space)
            answer = replace(answer, swaps=_swaps(a, b, rows, formula, given, exact=False))
        features = list(weighted.space.features.values())
        places = regions(features, samples, differs, budget)
        if weighted.rows is not None:
            rows = rows_for(weighted.rows, whole, formula, given)
            allowed = rows.holds(given)
            places = counted(places, weighted.rows.select(allowed), rows.holds(formula)[allowed])
        answer = replace(answer, regions=tuple(places))
        if differs.any():
            explainer = Explainer(formula, given, budget)
            answer = replace(
                answer, rules=tuple(covering_rules(explainer, samples.select(differs), _RULES, budget))
            )
    if weight.exact and not isinstance(weight.under, Table):
        with suppress(BudgetError):
            answer = replace(answer, swaps=_proved(a, b, answer, given, budget.within(_HURRIED_SECONDS)))
    return answer


def _outcomes(side: Comparable) -> dict[str, Formula]:
    if isinstance(side, Formula):
        return {"false": ~side, "true": side}
    if isinstance(side, CompiledModel):
        return dict(side.by_label)
    return {label: decides(side, label) for label in side.labels}


def _swaps(
    a: Comparable, b: Comparable, rows: RowEvaluator, differ: Formula, given: Formula, exact: bool
) -> tuple[Swap, ...]:
    """Among the rows that satisfy `given`, commonest first. They are `exact` if those are no samples."""
    allowed = rows.holds(given)
    changed, total = rows.holds(differ) & allowed, int(allowed.sum())
    sides = (
        np.array([*each])[np.argmax([rows.holds(f)[changed] for f in each.values()], axis=0)].tolist()
        for each in map(_outcomes, (a, b))
    )
    return tuple(
        Swap(before=before, after=after, share=count / total, exact=exact, rows=count if exact else None)
        for (before, after), count in Counter(zip(*sides, strict=True)).most_common()
    )


def _proved(
    a: Comparable, b: Comparable, found: Difference, given: Formula, budget: Budget
) -> tuple[Swap, ...]:
    """The same swaps with exact shares, if all of those are cheap."""
    ours, theirs, swaps = _outcomes(a), _outcomes(b), []
    for swap in found.swaps:
        both = ours[swap.before] & theirs[swap.after]
        if not (share := probability(both, given, Precision(exact=True), budget, found.under, 0)).exact:
            return found.swaps
        swaps.append(replace(swap, share=share.lower, exact=True))
    return tuple(sorted(swaps, key=lambda swap: -swap.share))

"""Subgroup discovery by sequential covering: short conjunctions in which an event is common among samples."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from kcshell.arrays import Bools, Ints
from kcshell.budget import Budget
from kcshell.models.features import Feature
from kcshell.models.table import Table
from kcshell.reasoning.explaining.samples import Samples
from kcshell.reasoning.results import Condition, Region

_LONGEST_REGION = 3
_MOST_REGIONS = 5


def _splits(feature: Feature, hits: Ints, sizes: Ints) -> Iterator[Bools]:
    """Sets of values worth trying: the two ends of an order, or the values of highest rate."""
    line = feature.ascending
    orders = (
        [line, line[::-1]] if line else [np.argsort(-hits / np.maximum(sizes, 1), kind="stable").tolist()]
    )
    for order in orders:
        marks = np.zeros(feature.arity, np.bool_)
        for value in order[:-1]:
            marks[value] = True
            yield marks.copy()


def regions(features: Sequence[Feature], table: Table, event: Bools, budget: Budget) -> list[Region]:
    """A few conjunctions of at most three conditions, each grown on the samples that earlier ones left."""
    samples, found = Samples(table, features), list[Region]()
    left = samples.known
    while len(found) < _MOST_REGIONS and (event & left).sum() > max(event.sum() / 5, 9):
        if not (conditions := _grown(features, samples, event, left, budget)):
            break
        inside = samples.inside(conditions)
        found.append(_measured(conditions, inside, event, exact=False))
        left = left & ~inside
    return found


def counted(found: Sequence[Region], table: Table, event: Bools) -> list[Region]:
    """The same regions, with their shares and rates among all the rows that the samples were drawn from."""
    rows = Samples(table, {condition.feature for region in found for condition in region.conditions})
    return [_measured(each.conditions, rows.inside(each.conditions), event, exact=True) for each in found]


def _measured(conditions: Sequence[Condition], inside: Bools, event: Bools, exact: bool) -> Region:
    share, rate = float(inside[event].mean()), float(event[inside].mean())
    return Region(conditions=tuple(conditions), share=share, rate=rate, exact=exact)


def _grown(
    features: Sequence[Feature], samples: Samples, event: Bools, left: Bools, budget: Budget
) -> list[Condition]:
    """Add, while there is one, the condition that most improves the F-measure on the samples `left`."""
    conditions: list[Condition] = []
    remaining = (event & left).sum()
    inside, best = left, 2 * remaining / (remaining + left.sum())
    while len(conditions) < _LONGEST_REGION:
        budget.check()
        choice, rows, positives = None, np.flatnonzero(inside), np.flatnonzero(inside & event)
        for feature in (f for f in features if all(f is not c.feature for c in conditions)):
            column = samples.codes[feature.name]
            hits, sizes = (np.bincount(column[r], minlength=feature.arity) for r in (positives, rows))
            for marks in _splits(feature, hits, sizes):
                if (score := 2 * hits[marks].sum() / (remaining + sizes[marks].sum())) > best * 1.02:
                    best, choice = score, Condition(feature, tuple(compress(feature.values, marks)))
        if choice is None:
            break
        conditions.append(choice)
        inside = left & samples.inside(conditions)
    return conditions

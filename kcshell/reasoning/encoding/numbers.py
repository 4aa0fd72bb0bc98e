"""Spaces that hold the numbers which training lacked, so that a proof covers what `predict` decides.

A model reads such a number as its nearest known one. The midpoints of known numbers, and the numbers
that a query compares with, cut the line into intervals within which every formula is constant. One
number stands for each interval: a known one if it has any.
"""

import math
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from kcshell.budget import Budget
from kcshell.models.features import Feature
from kcshell.models.spelling import MISSING, format_number, just_below, parse_number, roundest
from kcshell.models.table import Table
from kcshell.reasoning.encoding.space import (
    OTHER_NUMBERS,
    Space,
    by_name,
    exact_readers,
    readers_in,
    reading_parts,
    space_of,
    timed,
)
from kcshell.reasoning.formulas import Formula, Member, subformulas


def search_space(
    formulas: Sequence[Formula],
    tables: Sequence[Table] = (),
    varied: Collection[str] = (),
    named: Iterable[Feature] = (),
    budget: Budget | None = None,
) -> Space:
    """The space of a verdict or an explanation.

    A feature takes every number if it is `varied` or compared by order, or if its readers know different
    numbers. If it is only tested for equality, it takes the numbers that the formulas and `tables` have.
    """
    parts = list(timed(subformulas(*formulas), budget))
    space, reading = space_of(parts, (), named, budget), reading_parts(parts)
    atoms = [part for part in parts if isinstance(part, Member)]
    names: Iterable[str] = space.features
    readers = readers_in(*reading)
    if len(reading) == 1:  # only those that are named can change
        names = {*varied, *(atom.feature.name for atom in atoms)}
        readers = [feature for feature in readers if feature.name in names]
        names = [name for name in space.features if name in names]
    return with_numbers(space, [*atoms, *reading], readers, names, tables, varied, budget)


def with_numbers(
    space: Space,
    formulas: Sequence[Formula],
    readers: Sequence[Feature],
    names: Iterable[str],
    tables: Sequence[Table] = (),
    varied: Collection[str] = (),
    budget: Budget | None = None,
) -> Space:
    """`search_space`, for these features alone."""
    atoms: dict[str, list[Member]] = {}
    for part in (parts := list(timed(subformulas(*formulas), budget))):
        if isinstance(part, Member):
            atoms.setdefault(part.feature.name, []).append(part)
    versions, exact = by_name(readers), {feature.name for feature in exact_readers(*reading_parts(parts))}
    features, known, ignored = dict(space.features), {}, dict(space.ignored)
    for name in timed(names, budget):
        reading = versions.get(name, [])
        if not (name in atoms or name in varied or len(reading) > 1):
            continue
        if (own := space.features[name]).numbers is None or name in exact:
            continue
        spans = [span for atom in atoms.get(name, ()) for span in atom.intervals]
        by_order = any(low != just_below(high) for low, high in spans)
        if by_order or name in varied or len({version.boundaries for version in reading}) > 1:
            cuts = {cut for version in (own, *reading) for cut in version.boundaries}
            wide = _every_number(own, cuts.union(filter(math.isfinite, np.ravel(spans).tolist())))
        else:
            mentioned = {high for _, high in spans}
            mentioned.update(number for atom in atoms.get(name, ()) for number in atom.feature.numbers or ())
            wide = _with_seen(own, mentioned, tables if name in atoms else ())
        if wide.arity > own.arity:
            features[name], known[name] = wide, own
        if rest := [v for v in ignored.pop(name, ()) if parse_number(v) is None and v != OTHER_NUMBERS]:
            ignored[name] = tuple(rest)
    return Space(features, ignored, space.split, space.tested, known)


def _every_number(own: Feature, cuts: Iterable[float]) -> Feature:
    bins = Feature.binned(own.name, cuts)
    known = {bins.index(value): value for value in own.values if value != MISSING}
    values = [known.get(i) or format_number(roundest(*interval)) for i, interval in enumerate(bins.intervals)]
    return Feature(own.name, (*values, *own.values[len(own.intervals) :]), cuts=bins.cuts)


def _with_seen(own: Feature, mentioned: set[float], tables: Sequence[Table]) -> Feature:
    """Of a table's other numbers, one stands for all those that are read alike."""
    numbers = mentioned.union(own.numbers or ())
    if not tables and len(numbers) == len(own.numbers or ()):
        return own
    for column in (table.by_name[own.name] for table in tables if own.name in table.by_name):
        if column.numbers is not None:
            others = np.setdiff1d(column.numbers[~np.isnan(column.numbers)], list(numbers))
            firsts = np.unique(np.searchsorted(own.boundaries, others), return_index=True)[1]
            numbers.update((others if column.feature.numbers else others[firsts]).tolist())
    return Feature.ordered(own.name, numbers, missing=MISSING in own.values)

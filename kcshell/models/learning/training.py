"""From a table and a recipe to what a learner counts: the class and the features, as codes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from kcshell.arrays import Bools, Floats, Indices
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.columns import FEW_NUMBERS, Column, Numerals
from kcshell.models.features import Feature, Histogram
from kcshell.models.identifiers import holds_row_labels, is_identifier
from kcshell.models.learning.binning import LEAST_BINS, LEAST_SMOOTHED_BINS, default_cuts, quantile_cuts
from kcshell.models.learning.orders import with_order
from kcshell.models.recipe import Recipe
from kcshell.models.spelling import MISSING, just_below, parse_number
from kcshell.models.table import Table

_BINS_WITHOUT_CLASS = 4

MANY_VALUES = 20
"""A nominal column with more values needs several rows for each."""

_ROWS_PER_VALUE = 5
_HEAVIEST = 1e12


@dataclass(frozen=True, eq=False)
class Encoded:
    """Row i has the value `feature.values[codes[i]]`."""

    feature: Feature
    codes: Indices


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows of `table` that count, encoded. `notes` say what was left out. `weights` are positive."""

    table: Table
    target: Encoded | None
    features: tuple[Encoded, ...]
    notes: tuple[str, ...]
    weights: Floats | None = None


def training_set(table: Table, recipe: Recipe, budget: Budget) -> TrainingSet:
    """Choose the rows and columns, and give each column the values that it declares or those rows have."""
    table = _typed(table, recipe)
    names, notes = _feature_names(table, recipe)
    table, dropped = _usable_rows(table, recipe, names)
    target = None if recipe.target is None else _target(table.column(recipe.target))
    models = {feature.name: feature for feature in recipe.like.features} if recipe.like else {}
    features, weights = [], _weights(table, recipe)
    for column in map(table.column, names):
        budget.check()
        learn = _with_special if recipe.special.get(column.name) else _feature
        feature = learn(column, target, weights, recipe, models.get(column.name), budget)
        if column.name in recipe.orders:
            feature = _ordered(feature, recipe.orders[column.name], column.feature)
        features.append(Encoded(feature, column.encode(feature)))
    return TrainingSet(table, target, tuple(features), (*notes, *dropped), weights)


def _weights(table: Table, recipe: Recipe) -> Floats | None:
    if recipe.weights is None:
        return None
    column = table.column(recipe.weights)
    numbers = column.numbers
    if numbers is None:
        numbers = np.array([parse_number(text) for text in column.texts], float)
    weights: Floats = numbers[column.codes]
    if len(wrong := np.flatnonzero(~((weights >= 0) & (weights <= _HEAVIEST)))):
        text, row = column.texts[column.codes[wrong[0]]], table.identities.at(wrong[0])
        raise KcshellError(f'weights go from 0 to {_HEAVIEST:g}, but "{column.name}" has "{text}" in {row}')
    return weights


def _ordered(feature: Feature, values: Sequence[str], whole: Feature) -> Feature:
    """An order may list values that only rows outside the training set have, as in cross-validation."""
    if feature.cuts is not None:
        raise KcshellError(f'"{feature.name}" has bins, which are in order; leave it out of --orders')
    order = [value for value in with_order(whole, values).order if feature.find(value) is not None]
    return replace(feature, order=tuple(feature.values[feature.index(value)] for value in order))


def _typed(table: Table, recipe: Recipe) -> Table:
    """The table with the columns marked that must be nominal. Every column named must exist."""
    named = (*(recipe.features or ()), *recipe.drop, *recipe.cuts, *recipe.nominal, *recipe.shaped)
    for name in (recipe.target, *named):
        if name is not None:
            table.column(name)
    nominal = set(recipe.nominal)
    if recipe.like:
        nominal |= {f.name for f in (recipe.like.target, *recipe.like.features) if not f.numeric}
    nominal -= recipe.cuts.keys()
    columns = tuple(replace(c, nominal=True) if c.name in nominal else c for c in table.columns)
    return Table(columns, identity=table.identity)


def candidates(table: Table, recipe: Recipe) -> tuple[str, ...]:
    """The columns that the recipe may use as features."""
    return tuple(_feature_names(table, recipe)[0])


def _feature_names(table: Table, recipe: Recipe) -> tuple[list[str], list[str]]:
    """The columns to learn from, and a note on each that is left out."""
    names, notes = [], []
    unwanted = {recipe.target, recipe.weights, *recipe.drop}
    for name in table.by_name if recipe.features is None else dict.fromkeys(recipe.features):
        if name in unwanted:
            continue
        if (
            recipe.features is None
            and name not in recipe.cuts
            and (flaw := flaw_of(table.column(name), table))
        ):
            notes.append(f'"{name}" {flaw} and is left out; list it in --features to use it')
        else:
            names.append(name)
    return names, notes


def flaw_of(column: Column, table: Table) -> str | None:
    """Why a model would only memorise this column, if it would."""
    rows, values = int(np.count_nonzero(~column.missing)), int(np.count_nonzero(column.counts))
    ids = None if table.identities.indexed else table.identities.ids
    if holds_row_labels(column):
        return "looks like row labels"
    if is_identifier(column) or (ids is not None and ids.name == column.name):
        return "looks like an identifier"
    if column.numbers is None and values > MANY_VALUES and rows < _ROWS_PER_VALUE * values:
        return f"has {values:,} values in {rows:,} rows"
    return None


def _usable_rows(table: Table, recipe: Recipe, names: list[str]) -> tuple[Table, list[str]]:
    unusable: Bools = (
        np.zeros(len(table), np.bool_) if recipe.target is None else table.column(recipe.target).missing
    )
    lack = f'no "{recipe.target}"'
    if recipe.missing == "drop":
        lack = "a missing value"
        for name in names:
            unusable |= table.column(name).missing
    if (weights := _weights(table, recipe)) is not None and not weights.all():
        lack = f"{lack} or a weight of zero" if unusable.any() else "a weight of zero"
        unusable |= weights == 0
    if unusable.all():
        cause = f"every row has {lack}" if len(table) else "the table has no rows"
        raise KcshellError(f"there is nothing to learn from: {cause}")
    if not unusable.any():
        return table, []
    return table.select(~unusable), [f"left out {unusable.sum():,} of {len(table):,} rows with {lack}"]


def _target(column: Column) -> Encoded:
    """Labels are sorted even if they were declared, since their order settles ties and defaults."""
    seen = _unbinned(replace(column, declared=False))
    if seen.arity < 2:
        raise KcshellError(
            f'every training row has "{column.name}" = "{seen.values[0]}"; a classifier needs two labels'
        )
    feature = _unbinned(column)
    if not feature.numeric:
        feature = replace(feature, values=tuple(sorted(feature.values)))
    return Encoded(feature, column.encode(feature))


def _unbinned(column: Column) -> Feature:
    """One value for each text, or each number, that occurs or is declared."""
    used = column.counts > 0
    if column.declared:
        used |= [text != MISSING for text in column.texts]
    if column.numbers is None:
        texts = compress(column.texts, used)
        return Feature(column.name, tuple(texts if column.declared else sorted(texts)))
    numbers = column.numbers[used]
    missing = np.isnan(numbers)
    return Feature.ordered(column.name, numbers[~missing].tolist(), missing=bool(missing.any()))


def _with_special(
    column: Column,
    target: Encoded | None,
    weights: Floats | None,
    recipe: Recipe,
    like: Feature | None,
    budget: Budget,
) -> Feature:
    """The other rows choose the bins. Each code then gets a value of its own, which the order leaves out."""
    if column.numbers is None:
        raise KcshellError(f'"{column.name}" is nominal, so it has no special codes; use --orders')
    codes = recipe.special[column.name]
    rows = ~np.isin(column.numbers, codes)[column.codes]
    if not (rows & ~column.missing).any():
        raise KcshellError(f'"{column.name}" has only special codes; list it in --nominal instead')
    labels = target and Encoded(target.feature, target.codes[rows])
    rest = replace(column, codes=column.codes[rows])
    plain = _feature(rest, labels, None if weights is None else weights[rows], recipe, like, budget)
    missing = MISSING in plain.values
    if plain.cuts is None:
        feature = Feature.ordered(column.name, (*(plain.numbers or ()), *codes), missing=missing)
    else:
        histogram = _histogram(column, weights)[0]
        known = np.union1d(histogram.numbers, codes)
        whole = not (known % 1).any()
        cuts = [code for code in codes if code < known[-1]]
        cuts += [code - 1 if whole else just_below(code) for code in codes if code > known[0]]
        feature = Feature.binned(column.name, (*plain.cuts, *cuts), missing=missing, training=histogram)
    apart = {feature.read(repr(float(code))) for code in codes}
    return replace(feature, order=tuple(feature.values[i] for i in feature.ascending if i not in apart))


def _feature(
    column: Column,
    target: Encoded | None,
    weights: Floats | None,
    recipe: Recipe,
    like: Feature | None,
    budget: Budget,
) -> Feature:
    given = recipe.cuts.get(column.name, like.cuts if like else None)
    if column.bins is not None and (given is None or tuple(given) == column.bins.cuts):
        return column.bins
    if column.numbers is None:
        if given is not None:
            text = next((t for t in column.texts if t != MISSING and parse_number(t) is None), MISSING)
            raise KcshellError(f'"{column.name}" cannot have bins, since its value "{text}" is no number')
        return _unbinned(column)
    if given is None and (like or len(column.texts) <= FEW_NUMBERS):
        return _unbinned(column)
    histogram, ranks = _histogram(column, weights)
    if given is None and len(histogram.numbers) <= FEW_NUMBERS:
        return _unbinned(column)
    if given is not None:
        cuts = list(given)
    elif recipe.bins is not None or target is None:
        cuts = quantile_cuts(histogram, recipe.bins or _BINS_WITHOUT_CLASS)
    else:
        shape = (len(histogram.numbers) + 1, target.feature.arity)
        budget.reserve(48 * shape[0] * shape[1], f'binning "{column.name}" for {shape[1]:,} labels')
        counts = np.bincount(ranks * shape[1] + target.codes, weights, shape[0] * shape[1])
        least = LEAST_SMOOTHED_BINS if recipe.is_conditional else LEAST_BINS
        cuts = default_cuts(histogram.numbers, counts.reshape(shape)[:-1], least)
    return Feature.binned(column.name, cuts, missing=bool(column.missing.any()), training=histogram)


def _histogram(column: Column, weights: Floats | None) -> tuple[Histogram, Indices]:
    """The numbers that occur, and each row's rank among them; a missing value ranks after them all."""
    assert column.numbers is not None
    known = (column.counts > 0) & ~np.isnan(column.numbers)
    count = int(np.count_nonzero(known))
    sizes = column.counts
    if weights is not None:  # only their ratios matter, so they are scaled by a power of 2 to fit in 30 bits
        sums = np.bincount(column.codes, weights, len(known))
        sizes = np.ceil(np.ldexp(sums, 30 - np.frexp(sums.sum())[1])).astype(np.int32)
    if isinstance(column.texts, Numerals) and known[:count].all():  # already distinct and ascending
        return Histogram(column.numbers[:count], sizes[:count]), np.minimum(column.codes, count)
    numbers, inverse = np.unique(column.numbers[known], return_inverse=True)
    ranks = np.full(len(known), len(numbers), np.int32)
    ranks[known] = inverse
    counts = np.bincount(inverse, sizes[known]).astype(np.int32)
    return Histogram(numbers, counts), ranks[column.codes]

"""Dividing rows into those for training and those for testing, and telling when they were not divided."""

import math

import numpy as np

from kcshell.arrays import Indices, Ints
from kcshell.errors import KcshellError
from kcshell.models.columns import Column
from kcshell.models.table import Table


def stratified_folds(labels: Ints | Indices, folds: int, seed: int) -> Ints:
    """Each row's fold. The folds' sizes, and their counts of each label, differ by at most one."""
    if not 2 <= folds <= len(labels):
        raise KcshellError(f"--folds must be from 2 to the number of rows, {len(labels):,}, not {folds}")
    shuffled = np.random.default_rng(abs(seed)).permutation(len(labels))
    parts = np.empty(len(labels), np.int64)
    parts[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % folds
    return parts


def shuffled(table: Table, stratify: str | None, seed: int) -> Table:
    """The rows in a random order. Each value of `stratify` is evenly spaced, from a random start."""
    random = np.random.default_rng(abs(seed))
    order = random.permutation(len(table))
    if stratify is not None:
        codes = table.column(stratify).codes[order]
        _, firsts, strata, sizes = np.unique(
            codes, return_index=True, return_inverse=True, return_counts=True
        )
        ranks = np.empty(len(table))
        ranks[np.argsort(strata, kind="stable")] = np.arange(len(table))
        ranks -= (sizes.cumsum() - sizes)[strata]
        order = order[np.argsort((ranks + random.random(len(table))[firsts][strata]) / sizes[strata])]
    return table.select(order)


def overlap(table: Table, training: Table) -> tuple[int, str]:
    """How many rows repeat a training row in all shared columns, and a note; or 0, if chance explains them.

    A fresh row repeats one about as often as a training row repeats another (Good, 1953).
    """
    random = np.random.default_rng(0)
    ours, theirs = np.zeros(len(table), np.uint64), np.zeros(len(training), np.uint64)
    for name in sorted(table.by_name.keys() & training.by_name.keys()):
        first, second = table.column(name), training.column(name)
        cells = _shared_codes(first, second)
        hashes = random.integers(2**64, size=len(cells), dtype=np.uint64)[cells]
        ours += hashes[first.codes]
        theirs += hashes[len(first.texts) :][second.codes]
    if np.array_equal(np.sort(ours), np.sort(theirs)):
        return len(table), "these are the training rows"
    counts = np.unique(theirs, return_counts=True)[1]
    seen, chance = int(np.isin(ours, theirs).sum()), 1 - np.count_nonzero(counts == 1) / len(training)
    variance = len(table) * chance * (1 - chance) * (1 + 2 * len(table) / len(training))
    if seen <= len(table) * chance + 3 * math.sqrt(variance):
        return 0, ""
    expected = round(len(table) * chance)
    note = f"{seen:,} of these {len(table):,} rows are also training rows"
    return seen, note + f" (chance would explain about {expected:,})" * bool(expected)


def _shared_codes(first: Column, second: Column) -> Ints:
    """A code for each text of one column and then of the other, which equal cells share."""
    if first.numbers is not None and second.numbers is not None:
        return np.unique(np.concatenate([first.numbers, second.numbers]), return_inverse=True)[1]
    return Column.of("", (*first.texts, *second.texts)).codes.astype(np.int64)

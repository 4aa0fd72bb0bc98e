"""A classifier's decisions on the rows of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from kcshell.arrays import Bools, Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.classifier import TIE_TOLERANCE, Classifier
from kcshell.models.derivation import by_pattern
from kcshell.models.identities import Identified
from kcshell.models.inference.missing_values import partial_scores
from kcshell.models.spelling import MISSING
from kcshell.models.table import Table

_FEW_ROWS = 10

NO_VALUE = "\0"
"""Stands for a feature that an instance leaves out. No model knows it, so it is summed out."""


@dataclass(frozen=True, eq=False)
class Prediction(Identified):
    """Row i is decided `labels[decisions[i]]`, and `posteriors[i]` has one probability per label.

    An `impossible` row has probability zero, and all its posteriors are given as 0. `unknown`
    counts, by feature, the cells that were summed out because the model does not know their value.
    Their rows lie `outside` what a proof ranges over. `nearest` counts the numbers that were read as another.
    A scorecard gives each row's total `points`, and its posteriors are NaN.
    """

    labels: tuple[str, ...]
    decisions: Ints
    posteriors: Floats
    impossible: Bools
    unknown: Mapping[str, int]
    _: KW_ONLY
    outside: Bools | None = None
    nearest: Mapping[str, int] = field(default_factory=dict)
    points: Floats | None = None


def require_readable(model: Classifier, table: Table) -> None:
    """Raise if the model cannot read a feature in most rows, which suggests that it is spelt differently.

    This does not apply to ten rows or fewer, or to a selection from a table that has the model's spellings.
    """
    if len(table) <= _FEW_ROWS:
        return
    for feature in model.features:
        column = table.column(feature.name)
        counts = column.count_unread(feature)
        if MISSING in column.texts:
            counts[column.texts.index(MISSING)] = 0
        if 2 * counts.sum() <= len(table):
            continue
        readable = (feature.read(text) is not None for text in column.texts if text != MISSING)
        if table.is_selection and any(readable):
            continue
        commonest = np.argsort(-counts, kind="stable")[:4]
        theirs = [column.texts[code] for code in commonest if counts[code]]
        ours = "numbers" if feature.numeric else _quoted(feature.values)
        raise KcshellError(
            f'the model cannot read "{feature.name}" in {counts.sum():,} of {len(table):,} rows: the table '
            f"has {_quoted(theirs)}, and the model knows {ours}; spell them alike, or write ? to sum them out"
        )


def _quoted(values: Sequence[str]) -> str:
    return ", ".join(f'"{value}"' for value in values[:8]) + (", ..." if len(values) > 8 else "")


def predict(model: Classifier, table: Table, budget: Budget | None = None) -> Prediction:
    """Decide every row. The table needs a column for each feature, and may have others."""
    return Predictor(model, table, budget or Budget()).predict(model)


def decide_rows(model: Classifier, codes: Mapping[str, Indices], count: int, budget: Budget) -> Ints:
    """The decisions of `predict`, where a code of -1 is unknown; -1 if the model cannot sum that out."""
    decisions = model.decide(codes, count)
    if len(rows := np.flatnonzero(np.logical_or.reduce([column < 0 for column in codes.values()]))):
        if model.distribution is None:
            decisions[rows] = -1
        else:
            logs = partial_scores(model, codes, rows, budget)
            decisions[rows] = decide_partial(model, codes, rows, logs, budget)
    return decisions


def close_calls(model: Classifier, logs: Floats) -> Bools:
    """The rows in which a second label scores so near the best that floating point cannot decide."""
    scores = logs + model.scores.bias / model.scores.scale
    close: Bools = (scores > scores.max(axis=1, keepdims=True) - 2 * TIE_TOLERANCE).sum(axis=1) > 1
    return close


def decide_partial(
    model: Classifier, codes: Mapping[str, Indices], rows: Ints, logs: Floats, budget: Budget
) -> Ints:
    """A close call is left to the integer scores of the summed-out classifier, which explanations are about.

    Only if that does not fit in memory, so that nothing explains the row, does floating point decide it.
    """
    decisions, close = model.decide_logs(logs), close_calls(model, logs)
    for smaller, own in by_pattern(model, codes, rows[close], budget) if close.any() else ():
        if isinstance(smaller, Classifier):
            known = {feature.name: codes[feature.name][own] for feature in smaller.features}
            decisions[np.searchsorted(rows, own)] = smaller.decide(known, len(own))
    return decisions


class Predictor:
    """Applies classifiers with the features and labels of `first` to one table.

    Only the tables in which a classifier differs from the previous one are read.
    """

    def __init__(self, first: Classifier, table: Table, budget: Budget) -> None:
        labels = len(first.labels)
        budget.reserve(48 * len(table) * labels, f"the posteriors of {labels:,} labels")
        self._codes = {f.name: table.column(f.name).read(f) for f in first.features}
        gaps = {name: gap for name, column in self._codes.items() if (gap := column < 0).any()}
        self._unknown = {name: int(gap.sum()) for name, gap in gaps.items()}
        self._outside: Bools = np.logical_or.reduce([np.zeros(len(table), np.bool_), *gaps.values()])
        self._incomplete = np.flatnonzero(self._outside)
        self._nearest = {
            f.name: count
            for f in first.features
            if f.numbers and (count := table.column(f.name).count_other_numbers(f))
        }
        self._last, self._totals, self._budget = first, first.totals(self._codes, len(table)), budget

    def predict(self, model: Classifier) -> Prediction:
        if model is not self._last:
            self._last, self._totals = model, model.totals_after(self._last, self._totals, self._codes)
        decisions = model.best(self._totals)
        logs = model.scores.in_nats(np.asfortranarray(self._totals))  # numpy is slow along a short last axis
        if len(rows := self._incomplete):  # their totals mean nothing
            logs[rows] = partial_scores(model, self._codes, rows, self._budget)
            decisions[rows] = decide_partial(model, self._codes, rows, logs[rows], self._budget)
        highest = logs.max(axis=1)
        impossible = highest == -np.inf
        if model.points is None:
            points, posteriors = None, np.exp(logs - np.where(impossible, 0, highest)[:, None], out=logs)
            posteriors /= np.maximum(posteriors.sum(axis=1, keepdims=True), 1)
        else:
            points, posteriors = logs[:, 1], np.full(logs.shape, np.nan)
        found = model.labels, decisions, np.ascontiguousarray(posteriors), impossible, self._unknown
        return Prediction(*found, outside=self._outside, nearest=self._nearest, points=points)

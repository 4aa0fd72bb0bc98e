"""A classifier's decisions on the rows of a table, and how often they are right."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from kcshell.arrays import Bools, Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.errors import KcshellError, suggestion
from kcshell.models.classifier import IMPOSSIBLE, TIE_TOLERANCE, Classifier, best_labels
from kcshell.models.elimination import with_threshold
from kcshell.models.features import Feature
from kcshell.models.learning import learn
from kcshell.models.partial import log_joints
from kcshell.models.table import Column, Table


@dataclass(frozen=True, eq=False)
class Prediction:
    """Row i is decided `labels[decisions[i]]`, and `posteriors[i]` has one probability per label.

    An `impossible` row has probability zero, and all its posteriors are given as 0. `unknown`
    counts, by feature, the cells that were summed out because the model does not know their value.
    """

    labels: tuple[str, ...]
    decisions: Ints
    posteriors: Floats
    impossible: Bools
    unknown: Mapping[str, int]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`confusion[actual, decided]` counts rows. Labels that the model lacks follow its own."""

    accuracy: float
    labels: tuple[str, ...]
    confusion: Ints
    unknown: Mapping[str, int]
    notes: tuple[str, ...] = ()


def predict(model: Classifier, table: Table, budget: Budget | None = None) -> Prediction:
    """Decide every row. The table needs a column for each feature, and may have others."""
    budget = budget or Budget()
    budget.reserve(40 * len(table) * len(model.labels), f"the posteriors of {len(model.labels):,} labels")
    codes = {feature.name: table.column(feature.name).encode(feature) for feature in model.features}
    gaps = {name: gap for name, column in codes.items() if (gap := column < 0).any()}
    totals = model.totals(codes, len(table))  # a row with a gap gets a wrong total here, replaced below
    decisions = best_labels(totals)
    logs = np.where(totals == IMPOSSIBLE, -np.inf, (totals - model.scores.bias) / model.scores.scale)
    if gaps:
        rows = np.flatnonzero(np.any(list(gaps.values()), axis=0))
        logs[rows] = log_joints(model, codes, rows, budget)
        decisions[rows] = _decide(model, logs[rows])
    impossible = np.isneginf(logs.max(axis=1))
    weights = np.exp(logs - np.where(impossible, 0, logs.max(axis=1))[:, None])
    posteriors = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)
    unknown = {name: int(gap.sum()) for name, gap in gaps.items()}
    return Prediction(model.labels, decisions, posteriors, impossible, unknown)


def _decide(model: Classifier, logs: Floats) -> Ints:
    """The classifier's rule on log probabilities in floating point, where ties need a wider tolerance."""
    scores = logs + model.scores.bias / model.scores.scale
    tied = scores >= scores.max(axis=1, keepdims=True) - TIE_TOLERANCE / 10
    decisions = best_labels(tied.astype(np.int64))
    if model.threshold is not None:
        label = model.threshold[0]
        decisions[tied[:, label] & np.isfinite(logs[:, label])] = label
    return decisions


def evaluate(
    model: Classifier, table: Table, folds: int | None = None, seed: int = 0, budget: Budget | None = None
) -> Evaluation:
    """Accuracy on the rows that have a label. With `folds`, the model is relearnt without each fold."""
    unlabelled = table.column(model.target.name).missing
    if unlabelled.all():
        raise KcshellError(f'no row has a value for "{model.target.name}", so there is nothing to evaluate')
    table = table.select(~unlabelled) if unlabelled.any() else table
    labels, actual = _labels(model.target, table.column(model.target.name))
    budget = budget or Budget()
    budget.reserve(8 * len(labels) ** 2, f"the confusion of {len(labels):,} labels")
    if folds is None:
        prediction = predict(model, table, budget)
        decided, unknown = prediction.decisions, prediction.unknown
    else:
        parts = stratified_folds(actual, folds, seed)
        decided, unknown = _cross_validate(model, table, parts, actual, budget)
    confusion = np.bincount(actual * len(labels) + decided, minlength=len(labels) ** 2).reshape(
        len(labels), -1
    )
    notes = []
    if unlabelled.any():
        notes.append(
            f'left out {unlabelled.sum():,} of {len(unlabelled):,} rows with no "{model.target.name}"'
        )
    if folds is None and (strange := labels[len(model.labels) :]):
        notes.append(f'the model has no label "{strange[0]}", so it is wrong on every row that has it')
    return Evaluation(float(confusion.trace() / len(table)), labels, confusion, unknown, tuple(notes))


def _labels(target: Feature, column: Column) -> tuple[tuple[str, ...], Ints]:
    """The model's labels, then the column's others; and each row's position among them."""
    actual = column.encode(target).astype(np.int64)
    others, positions = np.unique(column.codes[actual < 0], return_inverse=True)
    texts = [column.texts[code] for code in others]
    if (actual < 0).all():
        raise KcshellError(
            f'no row has one of the model\'s labels: "{column.name}" holds "{texts[0]}"'
            + suggestion(texts[0], target.values)
        )
    actual[actual < 0] = target.arity + positions
    return (*target.values, *texts), actual


def stratified_folds(labels: Ints | Indices, folds: int, seed: int) -> Ints:
    """Each row's fold. The folds' sizes, and their counts of each label, differ by at most one."""
    if not 2 <= folds <= len(labels):
        raise KcshellError(f"--folds must be from 2 to the number of rows, {len(labels):,}, not {folds}")
    shuffled = np.random.default_rng(abs(seed)).permutation(len(labels))
    parts = np.empty(len(labels), np.int64)
    parts[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % folds
    return parts


def _cross_validate(
    model: Classifier, table: Table, parts: Ints, actual: Ints, budget: Budget
) -> tuple[Ints, dict[str, int]]:
    """Each row's decision, numbered as `actual` is, by a model that has not seen its fold."""
    if model.recipe is None:
        raise KcshellError("--folds relearns the model, and this one came from a network; leave --folds out")
    recipe = replace(model.recipe, features=tuple(feature.name for feature in model.features))
    decided = np.empty(len(table), np.int64)
    unknown: Counter[str] = Counter()
    for fold in range(parts.max() + 1):
        held = parts == fold
        relearnt = learn(table.select(~held), recipe, budget)
        if model.threshold is not None:
            relearnt = with_threshold(relearnt, model.labels[model.threshold[0]], model.threshold[1])
        prediction = predict(relearnt, table.select(held), budget)
        theirs = table.column(model.target.name).encode(relearnt.target)
        renumbered = np.empty(relearnt.target.arity, np.int64)
        renumbered[theirs[theirs >= 0]] = actual[theirs >= 0]
        decided[held] = renumbered[prediction.decisions]
        unknown.update(prediction.unknown)
    return decided, dict(unknown)

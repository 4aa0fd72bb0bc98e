"""`shap`: exact interventional Shapley values of a classifier's log-odds.

A coalition is worth the mean log-odds of the background rows, once its features are given the instance's
values. The log-odds is a sum of small tables and Shapley values are linear, so each table is a game of
its own, among the few features that it reads.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kcshell.arrays import Bools, Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier, best_labels
from kcshell.models.factors import Factor
from kcshell.models.features import Instance
from kcshell.models.spelling import MISSING, format_number
from kcshell.models.table import Column, Table
from kcshell.reasoning.auditing.attributions import Attribution, Attributions
from kcshell.reasoning.formulas import And, Formula

Codes = Mapping[str, Indices]

_METHOD = "per-table"
_INFINITE = (
    "mixed with the background rows, {} a zero probability, where the log-odds is not finite; "
    "learn with --alpha above 0, or narrow the background with --given"
)


@dataclass(frozen=True)
class Odds:
    """The labels that the user chose to compare, if any."""

    label: str | None = None
    against: str | None = None

    def pairs(self, model: Classifier, codes: Codes, rows: int) -> tuple[Ints, Ints]:
        """Each row's label and rival. Of two, the label is the later; of more, the best, then the next."""
        totals = model.totals(codes, rows)
        if len(model.labels) == 2:
            totals = np.zeros_like(totals)
        labels, rivals = (
            None if name is None else np.full(rows, model.target.index(name))
            for name in (self.label, self.against)
        )
        labels = _best_except(totals, rivals) if labels is None else labels
        rivals = _best_except(totals, labels) if rivals is None else rivals
        if (labels == rivals).any():
            raise KcshellError("the odds compare two different labels; change --label or --against")
        return labels, rivals


@dataclass(frozen=True, eq=False)
class Background:
    codes: Codes
    rows: int
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Solution:
    """`values[row, feature]`. `zeros[row, factor]` marks a zero probability, which voids the row."""

    labels: Ints
    rivals: Ints
    bases: Floats
    values: Floats
    zeros: Bools


def shap(
    model: Classifier, instance: Instance, under: Table, odds: Odds, given: Formula, budget: Budget
) -> Attribution:
    """The values of one instance, against the rows of `under` that satisfy `given`."""
    names = [feature.name for feature in model.features]
    for name in (name for name in names if name not in instance):
        raise KcshellError(f'the instance has no value for "{name}"')
    codes = {f.name: np.array([f.index(instance[f.name], nearest=True)], np.int32) for f in model.features}
    if restricts(given):
        from kcshell.reasoning.explaining.explainer import Explainer

        Explainer(model, given, budget).case(instance, budget)
    background = background_of(model, under, given, budget)
    found = _solve(model, codes, 1, background, odds, budget)
    for factor in np.flatnonzero(found.zeros[0]):
        scope = ", ".join(f'"{name}"' for name in model.factors[factor].scope) or "the prior"
        raise KcshellError(_INFINITE.format(f"the instance meets in the table of {scope}"))
    return Attribution(
        instance={name: instance[name] for name in names},
        label=model.labels[found.labels[0]],
        against=model.labels[found.rivals[0]],
        values=dict(zip(names, found.values[0].tolist(), strict=True)),
        base=float(found.bases[0]),
        background=background.rows,
        under=under,
        notes=background.notes,
        method=_METHOD,
        unit=unit_of(model),
        threshold=threshold_of(model, found.labels[0], found.rivals[0]),
    )


def shap_table(
    model: Classifier, table: Table, under: Table, odds: Odds, given: Formula, budget: Budget
) -> Attributions:
    """The values of each row that satisfies `given`."""
    rows = np.flatnonzero(_satisfying(table, given, "table", budget))
    codes = {feature.name: table.column(feature.name).read(feature)[rows] for feature in model.features}
    for name, column in codes.items():
        for row in rows[column < 0][:1].tolist():
            cells = table.row(row)
            raise KcshellError(f'{cells.identity}: the model has no value "{cells[name]}" of "{name}"')
    background = background_of(model, under, given, budget)
    found = _solve(model, codes, len(rows), background, odds, budget)
    notes = list(background.notes)
    if len(rows) < len(table):
        notes.append(f"left out {len(table) - len(rows):,} rows that break what is assumed or given")
    if voided := found.zeros.any(axis=1).sum():
        notes.append(_INFINITE.format(f"{voided:,} of the rows, shown as {MISSING}, meet"))
    columns = tuple(_columns(model, rows, found, budget))
    return Attributions(
        columns,
        tuple(notes),
        background=background.rows,
        under=under,
        method=_METHOD,
        unit=unit_of(model),
        threshold=threshold_of(model, found.labels[0], found.rivals[0]),
    )


def threshold_of(model: Classifier, label: int, rival: int) -> float:
    """Where the model starts to prefer a label to its rival, on the scale that the values add up to."""
    if model.points is not None:
        return float(model.points.bias[rival] - model.points.bias[label]) / model.points.scale
    if model.threshold is None:
        return 0.0
    chosen, level = model.threshold
    return math.log(level / (1 - level) if label == chosen else (1 - level) / level)


def unit_of(model: Classifier) -> str:
    return "log-odds" if model.points is None else "score"


def restricts(given: Formula) -> bool:
    """Without assumptions, the compiler need not be imported, which takes longer than the answer."""
    return not isinstance(given, And) or bool(given.parts)


def _satisfying(table: Table, given: Formula, noun: str, budget: Budget) -> Bools:
    if not len(table):
        raise KcshellError(f"the {noun} has no rows")
    if not restricts(given):
        return np.ones(len(table), np.bool_)
    from kcshell.reasoning.solving.rows import holds_in

    if not (kept := holds_in(given, table, budget)).any():
        raise KcshellError(f"no row of the {noun} satisfies what is assumed or given")
    return kept


def background_of(model: Classifier, table: Table, given: Formula, budget: Budget) -> Background:
    allowed = _satisfying(table, given, "background", budget)
    codes = {feature.name: table.column(feature.name).read(feature) for feature in model.features}
    lacking = [name for name, column in codes.items() if column[allowed].min() < 0]
    kept = np.logical_and.reduce([allowed, *(codes[name] >= 0 for name in lacking)])
    cause = f"a value that the model lacks, in {', '.join(lacking)}"
    if not kept.any():
        raise KcshellError(f"every background row has {cause}")
    notes = (f"left out {(allowed & ~kept).sum():,} background rows with {cause}",) if lacking else ()
    return Background({name: column[kept] for name, column in codes.items()}, int(kept.sum()), notes)


def _best_except(totals: Ints, excluded: Ints | None) -> Ints:
    if excluded is not None:
        totals = np.where(np.arange(totals.shape[1]) == excluded[:, None], np.iinfo(np.int64).min, totals)
    return best_labels(totals)


def _solve(
    model: Classifier, codes: Codes, rows: int, background: Background, odds: Odds, budget: Budget
) -> _Solution:
    budget.reserve(24 * rows * (len(model.features) + 4 * len(model.labels)), "the Shapley values")
    labels, rivals = odds.pairs(model, codes, rows)
    places = {feature.name: place for place, feature in enumerate(model.features)}
    bases, values = np.zeros(rows), np.zeros((rows, len(places)))
    zeros, each = np.zeros((rows, len(model.factors)), np.bool_), np.arange(rows)
    for number, factor in enumerate(model.factors):
        budget.reserve(48 * factor.logs.size, "the Shapley values")
        # A factor that is the same for every label has one column, which serves as both.
        ours, theirs = labels % factor.logs.shape[-1], rivals % factor.logs.shape[-1]
        zero = np.isneginf(factor.logs)
        stacked = np.stack([np.where(zero, 0.0, factor.logs), zero], axis=-1)
        weights = _frequencies(background, factor.scope, factor.logs.shape[:-1])
        for coalition, means in _coalitions(stacked, weights, budget):
            cells = tuple(codes[factor.scope[axis]] for axis in coalition)
            at_rows = np.broadcast_to(means[cells], (rows, *stacked.shape[-2:]))
            (log, missed), (rival_log, rival_missed) = at_rows[each, ours].T, at_rows[each, theirs].T
            zeros[:, number] |= missed + rival_missed > 0
            if not coalition:
                bases += log - rival_log
            for axis, name in enumerate(factor.scope):
                share = _share(len(factor.scope), len(coalition), axis in coalition)
                values[:, places[name]] += share * (log - rival_log)
    return _Solution(labels, rivals, bases, values, zeros)


def values_of(
    tables: Sequence[Factor], codes: Codes, rows: int, background: Background, budget: Budget
) -> Floats:
    """The values of a sum of finite tables that have no axis of labels, in the order of `codes`."""
    places, values = {name: place for place, name in enumerate(codes)}, np.zeros((rows, len(codes)))
    for table in tables:
        weights = _frequencies(background, table.scope, table.logs.shape)
        for coalition, means in _coalitions(table.logs, weights, budget):
            worth = means[tuple(codes[table.scope[axis]] for axis in coalition)]
            for axis, name in enumerate(table.scope):
                values[:, places[name]] += _share(len(table.scope), len(coalition), axis in coalition) * worth
    return values


def _frequencies(background: Background, scope: Sequence[str], shape: tuple[int, ...]) -> Floats:
    """The share of the background rows in each cell of a table."""
    if not scope:
        return np.ones(())
    cells = np.ravel_multi_index([background.codes[name] for name in scope], shape)
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape) / background.rows


def _coalitions(table: Floats, weights: Floats, budget: Budget) -> Iterator[tuple[tuple[int, ...], Floats]]:
    """Each set of the axes of `weights`, with the table's mean over the others."""
    axes = range(weights.ndim)
    for size in range(weights.ndim + 1):
        for coalition in combinations(axes, size):
            budget.check()
            others = [axis for axis in axes if axis not in coalition]
            yield coalition, np.tensordot(weights.sum(axis=coalition), table, (range(len(others)), others))


def _share(players: int, size: int, member: bool) -> float:
    """The coefficient of a coalition's worth in one player's Shapley value."""
    return (1 if member else -1) / (players * math.comb(players - 1, size - member))


def _columns(model: Classifier, rows: Ints, found: _Solution, budget: Budget) -> Iterator[Column]:
    names = [feature.name for feature in model.features]

    def unused(name: str) -> str:
        return unused(f"{name}_") if name in names else name

    yield Column.of(unused("row"), map(str, rows.tolist()))
    yield Column(unused("label"), model.labels, found.labels.astype(np.int32))
    yield Column(unused("against"), model.labels, found.rivals.astype(np.int32))
    voided = found.zeros.any(axis=1)
    for name, numbers in zip([unused("base"), *names], [found.bases, *found.values.T], strict=True):
        budget.check()
        distinct, codes = np.unique(np.where(voided, np.nan, numbers), return_inverse=True)
        texts = tuple(MISSING if math.isnan(x) else format_number(x) for x in distinct.tolist())
        yield Column(name, texts, codes.astype(np.int32))

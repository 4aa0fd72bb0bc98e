"""`shap`: exact interventional Shapley values of a classifier's log-odds.

A coalition is worth the mean log-odds of the background rows, once its features are given the instance's
values. The log-odds is a sum of small tables and Shapley values are linear, so each table is a game of
its own, among the few features that it reads. An unknown feature is summed out first, so it adds 0.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kcshell.arrays import Bools, Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.classifier import Classifier, best_labels
from kcshell.models.columns import Column
from kcshell.models.derivation import by_pattern, rows_by_factor, unknown_by_row
from kcshell.models.factors import Factor
from kcshell.models.features import Instance
from kcshell.models.prediction import require_readable
from kcshell.models.spelling import MISSING, format_number
from kcshell.models.table import Table
from kcshell.reasoning.auditing.attributions import Attribution, Attributions
from kcshell.reasoning.explaining.partial_instances import Reducer
from kcshell.reasoning.formulas import And, Formula

Codes = Mapping[str, Indices]

_METHOD = "per-table"
_CELLS_PER_SECOND = 2**30
"""A hopeful figure for averaging a table, which is done once for each coalition."""
_TOO_MANY = (
    "summing out the unknown features joins {} others in one table, too many for Shapley values in time"
)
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
    """Where a row's code is -1, the feature takes each value with its share of `shares`, independently."""

    codes: Codes
    rows: int
    shares: Mapping[str, Floats]
    notes: tuple[str, ...]

    def frequencies(self, scope: Sequence[str], shape: tuple[int, ...], budget: Budget) -> Floats:
        """The share of the rows in each cell of a table."""
        holed = {name: self.codes[name] for name in scope if name in self.shares}
        patterns = sum(
            ((codes < 0) << bit for bit, codes in enumerate(holed.values())), np.zeros(self.rows, int)
        )
        total = np.zeros(shape)
        for pattern in np.unique(patterns) if holed else [0]:
            budget.check()
            rows, unknown = (
                patterns == pattern,
                [name for bit, name in enumerate(holed) if pattern >> bit & 1],
            )
            sizes = [1 if name in unknown else size for name, size in zip(scope, shape, strict=True)]
            cells = np.zeros(np.count_nonzero(rows), np.int64)
            for name, size in zip(scope, sizes, strict=True):
                cells = cells * size + self.codes[name][rows].clip(0)
            counts: Floats = np.bincount(cells, minlength=math.prod(sizes)).reshape(sizes) / self.rows
            for name in unknown:
                counts = counts * self.shares[name].reshape([-1 if n == name else 1 for n in scope])
            total += counts
        return total


@dataclass(frozen=True, eq=False)
class _Solution:
    """`values[row, feature]`. Two mappings have the void rows.

    `zeros` gives a table in which the row meets a zero probability, and `unsettled` why it cannot be summed.
    """

    labels: Ints
    rivals: Ints
    bases: Floats
    values: Floats
    zeros: Mapping[int, Factor]
    unsettled: Mapping[int, str]


def shap(
    model: Classifier, instance: Instance, under: Table, odds: Odds, given: Formula, budget: Budget
) -> Attribution:
    """The values of one instance, against the rows of `under` that satisfy `given`."""
    names = [feature.name for feature in model.features]
    reduced = Reducer(model, given, instance, budget).reduced(instance)
    codes = {
        f.name: np.array([-1 if f.name in reduced.unknown else f.read(instance[f.name])], np.int32)
        for f in model.features
    }
    if restricts(given):
        from kcshell.reasoning.explaining.explainer import Explainer

        Explainer(reduced.subject, reduced.given, budget).case(reduced.known(instance), budget)
    background = background_of(model, under, given, budget)
    found = _solve(model, codes, 1, background, odds, budget)
    if found.unsettled:
        raise BudgetError(found.unsettled[0])
    if found.zeros:
        scope = ", ".join(f'"{name}"' for name in found.zeros[0].scope) or "the prior"
        raise KcshellError(_INFINITE.format(f"the instance meets in the table of {scope}"))
    return Attribution(
        instance={name: instance.get(name, MISSING) for name in names},
        unknown=reduced.unknown,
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
    require_readable(model, table)
    background = background_of(model, under, given, budget)
    found = _solve(model, codes, len(rows), background, odds, budget)
    notes = list(background.notes)
    if len(rows) < len(table):
        notes.append(f"left out {len(table) - len(rows):,} rows that break what is assumed or given")
    if found.zeros:
        notes.append(_INFINITE.format(f"{len(found.zeros):,} of the rows, shown as {MISSING}, meet"))
    for cause, count in Counter(found.unsettled.values()).items():
        notes.append(f"for {count:,} of the rows, shown as {MISSING}: {cause}")
    unknown = tuple(unknown_by_row(codes, np.arange(len(rows))))
    unknown = unknown if any(unknown) else ()
    columns = tuple(_columns(model, rows, found, unknown, budget))
    return Attributions(
        columns,
        tuple(notes),
        unknown=unknown,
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
    codes = {feature.name: table.column(feature.name).read(feature)[allowed] for feature in model.features}
    shares = {}
    for feature in model.features:
        if not (known := codes[feature.name] >= 0).any():
            raise KcshellError(
                f'no background row has a value of "{feature.name}" that the model knows; '
                "give other rows with --under"
            )
        if not known.all():
            shares[feature.name] = (
                np.bincount(codes[feature.name][known], minlength=feature.arity) / known.sum()
            )
    notes: tuple[str, ...] = ()
    if shares:
        holed = np.logical_or.reduce([codes[name] < 0 for name in shares]).sum()
        names = ", ".join(list(shares)[:8]) + (", ..." if len(shares) > 8 else "")
        notes = (
            f"in {holed:,} background rows, an unknown value is averaged over those of its column: {names}",
        )
    return Background(codes, int(allowed.sum()), shares, notes)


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
    zeros: dict[int, Factor] = {}
    groups, unsettled = models_for(model, codes, rows, budget)
    for smaller, own in groups:
        if smaller is not model and len(model.labels) > 2:
            known = {feature.name: codes[feature.name][own] for feature in smaller.features}
            labels[own], rivals[own] = odds.pairs(smaller, known, len(own))
    for factor, own in rows_by_factor(groups).items():
        budget.reserve(48 * factor.logs.size, "the Shapley values")
        # A factor that is the same for every label has one column, which serves as both.
        ours, theirs = labels[own] % factor.logs.shape[-1], rivals[own] % factor.logs.shape[-1]
        each, met = np.arange(len(own)), np.zeros(len(own), np.bool_)
        zero, added = np.isneginf(factor.logs), np.zeros((len(factor.scope), len(own)))
        stacked = np.stack([np.where(zero, 0.0, factor.logs), zero], axis=-1)
        for size, shares, worths in _coalitions(stacked, factor.scope, codes, own, background, budget):
            worths = np.broadcast_to(worths, (len(own), *stacked.shape[-2:]))
            (log, missed), (rival_log, rival_missed) = worths[each, ours].T, worths[each, theirs].T
            met |= missed + rival_missed > 0
            added += shares * (log - rival_log)
            if not size:
                bases[own] += log - rival_log
        for name, column in zip(factor.scope, added, strict=True):
            values[own, places[name]] += column
        for row in own[met].tolist():
            zeros.setdefault(row, factor)
    return _Solution(labels, rivals, bases, values, zeros, unsettled)


def models_for(
    model: Classifier, codes: Codes, rows: int, budget: Budget, coalitions: bool = True
) -> tuple[list[tuple[Classifier, Ints]], dict[int, str]]:
    """The classifier of each pattern of unknowns, with its rows; and why each other row has none.

    With `coalitions`, those of each new table must be few enough for the time that is left.
    """
    groups, unsettled, size = [], dict[int, str](), 0
    shared = set(model.factors)
    for smaller, own in by_pattern(model, codes, np.arange(rows), budget):
        if not isinstance(smaller, Classifier):
            unsettled |= dict.fromkeys(own.tolist(), str(smaller))
            continue
        new = [factor for factor in smaller.factors if factor not in shared]
        slow = [f for f in new if f.logs.size * 2 ** len(f.scope) > _CELLS_PER_SECOND * budget.remaining]
        if coalitions and slow:
            unsettled |= dict.fromkeys(own.tolist(), _TOO_MANY.format(len(slow[0].scope)))
            continue
        groups.append((smaller, own))
        shared.update(new)
        size += sum(2 * factor.logs.nbytes for factor in new)
        budget.reserve(size, "the tables with unknown features summed out")
    return groups, unsettled


def values_of(
    tables: Mapping[Factor, Ints], codes: Codes, rows: int, background: Background, budget: Budget
) -> Floats:
    """In the order of `codes`, the values of finite tables with no axis of labels, each for its own rows."""
    places, values = {name: place for place, name in enumerate(codes)}, np.zeros((rows, len(codes)))
    for table, own in tables.items():
        added = np.zeros((len(table.scope), len(own)))
        for _, shares, worths in _coalitions(table.logs, table.scope, codes, own, background, budget):
            added += shares * worths
        for name, column in zip(table.scope, added, strict=True):
            values[own, places[name]] += column
    return values


def _coalitions(
    table: Floats, scope: Sequence[str], codes: Codes, rows: Ints, background: Background, budget: Budget
) -> Iterator[tuple[int, Floats, Floats]]:
    """For each set of the table's features: its size, its coefficients [feature, 1], and its worth by row.

    The worth is the table's mean over the background, with the set's features at a row's own values.
    """
    axes, columns = range(len(scope)), [codes[name][rows] for name in scope]
    weights = background.frequencies(scope, table.shape[: len(scope)], budget)
    for size in range(len(scope) + 1):
        for coalition in combinations(axes, size):
            budget.check()
            others = [axis for axis in axes if axis not in coalition]
            means = np.tensordot(weights.sum(axis=coalition), table, (range(len(others)), others))
            shares = np.array([_share(len(scope), size, axis in coalition) for axis in axes])
            yield size, shares[:, None], means[tuple(columns[axis] for axis in coalition)]


def _share(players: int, size: int, member: bool) -> float:
    """The coefficient of a coalition's worth in one player's Shapley value."""
    return (1 if member else -1) / (players * math.comb(players - 1, size - member))


def _columns(
    model: Classifier, rows: Ints, found: _Solution, unknown: Sequence[tuple[str, ...]], budget: Budget
) -> Iterator[Column]:
    names = [feature.name for feature in model.features]

    def unused(name: str) -> str:
        return unused(f"{name}_") if name in names else name

    yield Column.of(unused("row"), map(str, rows.tolist()))
    # Of more than two labels, those that are compared depend on the row's scores.
    unscored = np.isin(np.arange(len(rows)), [*found.unsettled]) & (len(model.labels) > 2)
    labels = (*model.labels, MISSING) if unscored.any() else model.labels
    for name, chosen in (("label", found.labels), ("against", found.rivals)):
        yield Column(unused(name), labels, np.where(unscored, len(model.labels), chosen).astype(np.int32))
    voided = np.isin(np.arange(len(rows)), [*found.zeros, *found.unsettled])
    for name, numbers in zip([unused("base"), *names], [found.bases, *found.values.T], strict=True):
        budget.check()
        distinct, codes = np.unique(np.where(voided, np.nan, numbers), return_inverse=True)
        texts = tuple(MISSING if math.isnan(x) else format_number(x) for x in distinct.tolist())
        yield Column(name, texts, codes.astype(np.int32))
    if unknown:
        yield Column.of(unused("unknown"), map(", ".join, unknown))

"""How well a classifier predicts, on a table or by stratified cross-validation."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import NamedTuple

import numpy as np

from kcshell.arrays import Bools, Floats, Ints
from kcshell.budget import Budget
from kcshell.display import Displayed
from kcshell.errors import KcshellError, suggestion
from kcshell.models import measures
from kcshell.models.classifier import Classifier
from kcshell.models.columns import Column
from kcshell.models.derivation import with_threshold
from kcshell.models.features import Feature
from kcshell.models.learning.fitting import learn
from kcshell.models.measures import Interval
from kcshell.models.prediction import predict, require_readable
from kcshell.models.splits import overlap, stratified_folds
from kcshell.models.table import Table

CONFIDENCE = 0.95

_DIGITS = 9
"""Log-odds that agree to this many decimals are tied, as labels are."""

_THRESHOLDS = (-30.0, 30.0)
"""The log-odds that a threshold can tell from those of 0 and 1."""


@dataclass(frozen=True, eq=False)
class Evaluation(Displayed):
    """`confusion[actual, decided]` counts rows. Labels that the model lacks follow its own.

    A measure that does not apply is None, and a note says why. `intervals` are by the measure's name.
    `curves` has ROC curves by label, and `reliability` has rows of (predicted, observed, rows).
    `best_threshold` is a posterior of `label` or, for a scorecard, a cutoff.
    `about` has the model and the rows that a certificate of the accuracy states. It is not saved.
    """

    accuracy: float
    labels: tuple[str, ...]
    confusion: Ints
    unknown: Mapping[str, int]
    notes: tuple[str, ...] = ()
    _: KW_ONLY
    unknown_rows: int | None = None
    seen_rows: int | None = None
    label: str | None = None
    auc: float | None = None
    log_loss: float | None = None
    brier: float | None = None
    calibration: float | None = None
    intervals: Mapping[str, Interval] = field(default_factory=dict)
    confidence: float = CONFIDENCE
    curves: Mapping[str, Floats] = field(default_factory=dict)
    reliability: Floats | None = None
    cost: float | None = None
    best_cost: float | None = None
    best_threshold: float | None = None
    about: tuple[Classifier, Table] | None = field(default=None, repr=False, compare=False)

    @property
    def baseline(self) -> float:
        """The accuracy of always deciding the commonest label of these rows."""
        return float(self.confusion.sum(axis=1).max() / self.confusion.sum())


class Criteria(NamedTuple):
    """`costs` has the price of getting a label wrong, by default 1. A threshold is about `label`."""

    label: str | None = None
    costs: Mapping[str, float] | None = None
    confidence: float = CONFIDENCE


class Decided(NamedTuple):
    """Each row's decision, and whether a value of it was summed out. `unknown` counts those by feature.

    `logs[row, label]` is a log posterior, up to a constant for the row; a scorecard has `points` instead.
    """

    decisions: Ints
    unknown: Mapping[str, int]
    outside: Bools
    logs: Floats | None = None
    points: Floats | None = None


def evaluate(
    model: Classifier,
    table: Table,
    folds: int | None = None,
    seed: int = 0,
    budget: Budget | None = None,
    criteria: Criteria | None = None,
) -> Evaluation:
    """The measures on the rows that have a label. With `folds`, the model is relearnt without each fold."""
    budget, criteria = budget or Budget(), criteria or Criteria()
    if folds is None:
        require_readable(model, table)
    table, notes = _labelled(table, model.target.name)
    labels, actual = _labels(model.target, table.column(model.target.name))
    budget.reserve(8 * len(labels) * (len(labels) + 6 * len(table)), f"judging {len(labels):,} labels")
    if folds is not None:
        parts = stratified_folds(actual, folds, seed)
        decided = _cross_validate(model, table, parts, actual, len(labels), budget)
        return _judge(model.target, labels, actual, decided, criteria, notes)
    if strange := labels[len(model.labels) :]:
        notes.append(f'the model has no label "{strange[0]}", so it is wrong on every row that has it')
    found = _judge(model.target, labels, actual, _decide(model, table, budget), criteria, notes)
    found = replace(found, about=(model, table))
    return _with_overlap(found, table, model.training, ", or use --folds" * bool(model.recipe))


def evaluate_policy(
    decide: Callable[[Table], Decided],
    target: Feature,
    table: Table,
    training: Table | None,
    criteria: Criteria,
) -> Evaluation:
    """The same for decisions of 1 and 0, which stand for the criteria's label and for any other."""
    assert criteria.label is not None
    table, notes = _labelled(table, target.name)
    labels, actual = _labels(target, table.column(target.name))
    position, decided = target.index(criteria.label), decide(table)
    if len(labels) != 2:
        target = Feature(target.name, labels := (f"not {labels[position]}", labels[position]))
        actual = (actual == position).astype(np.int64)
    elif position == 0:
        decided = decided._replace(decisions=1 - decided.decisions)
    return _with_overlap(_judge(target, labels, actual, decided, criteria, notes), table, training, "")


def _labelled(table: Table, target: str) -> tuple[Table, list[str]]:
    if (unlabelled := table.column(target).missing).all():
        raise KcshellError(f'no row has a value for "{target}", so there is nothing to evaluate')
    if not unlabelled.any():
        return table, []
    note = f'left out {unlabelled.sum():,} of {len(unlabelled):,} rows with no "{target}"'
    return table.select(~unlabelled), [note]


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


def _with_overlap(found: Evaluation, table: Table, training: Table | None, advice: str) -> Evaluation:
    if not training:
        return found
    seen, what = overlap(table, training)
    notes = [f"{what}, so the measures are optimistic; hold rows out{advice}"] if seen else []
    return replace(found, seen_rows=seen, notes=(*found.notes, *notes))


def _decide(model: Classifier, table: Table, budget: Budget) -> Decided:
    found = predict(model, table, budget)
    assert found.outside is not None
    decided = Decided(found.decisions, found.unknown, found.outside)
    if found.points is not None:
        return decided._replace(points=found.points)
    with np.errstate(divide="ignore"):
        logs = np.log(found.posteriors)
    if (rows := (found.posteriors.min(axis=1) < 1e-300) & ~found.outside).any():  # they may have underflowed
        codes = {f.name: table.column(f.name).read(f)[rows] for f in model.features}
        logs[rows] = model.scores.in_nats(model.totals(codes, rows.sum()))
    return decided._replace(logs=logs)


def _cross_validate(
    model: Classifier, table: Table, parts: Ints, actual: Ints, labels: int, budget: Budget
) -> Decided:
    """Each row by a model that has not seen its fold, with the labels numbered as `actual` is."""
    if (recipe := model.recipe) is None:
        raise KcshellError(
            "--folds relearns the model, and this one was not learnt from a table here; leave --folds out"
        )
    if not recipe.max_features:  # a choice of features is repeated too, for it has seen the labels
        recipe = replace(recipe, features=tuple(feature.name for feature in model.features))
    decisions, outside = np.empty(len(table), np.int64), np.empty(len(table), np.bool_)
    logs, unknown = np.full((len(table), labels), -np.inf), Counter[str]()
    for fold in range(parts.max() + 1):
        held = parts == fold
        relearnt = learn(table.select(~held), recipe, budget)
        if model.threshold is not None:
            relearnt = with_threshold(relearnt, model.labels[model.threshold[0]], model.threshold[1])
        found = _decide(relearnt, table.select(held), budget)
        theirs = table.column(model.target.name).encode(relearnt.target)
        renumbered = np.empty(relearnt.target.arity, np.int64)
        renumbered[theirs[theirs >= 0]] = actual[theirs >= 0]
        decisions[held], outside[held] = renumbered[found.decisions], found.outside
        logs[np.ix_(held, renumbered)] = found.logs
        unknown.update(found.unknown)
    return Decided(decisions, dict(unknown), outside, logs)


def _judge(
    target: Feature,
    labels: tuple[str, ...],
    actual: Ints,
    decided: Decided,
    criteria: Criteria,
    notes: list[str],
) -> Evaluation:
    count, right = len(labels), decided.decisions == actual
    prices = _prices(target, labels, criteria.costs or {})
    dearest = target.arity - 1 - int(prices[: target.arity][::-1].argmax())
    label = dearest if criteria.label is None else _position(target, labels, criteria.label)
    found = Evaluation(
        float(right.mean()),
        labels,
        np.bincount(actual * count + decided.decisions, minlength=count**2).reshape(count, -1),
        decided.unknown,
        tuple(notes),
        unknown_rows=int(decided.outside.sum()),
        label=labels[label],
        intervals={"accuracy": measures.share_interval(float(right.mean()), len(right), criteria.confidence)},
        confidence=criteria.confidence,
        cost=None if criteria.costs is None else float(np.mean(prices[actual] * ~right)),
    )
    if decided.points is not None:
        if criteria.label is not None and label != 1:
            raise KcshellError(f'a scorecard\'s cutoff is about "{labels[1]}"; leave --label out')
        found = _noting(
            found,
            "a scorecard has points and no posteriors, so it has no log loss, Brier score or calibration",
        )
        found = _with_ranking(replace(found, label=labels[1]), actual, {1: decided.points})
        if found.cost is None:
            return found
        flagged, passed = (prices[actual] * (actual != decision) for decision in (1, 0))
        cost, (low, high) = measures.cheapest_cut(decided.points, flagged, passed, (-math.inf, math.inf))
        return replace(found, best_cost=cost, best_threshold=high if high < math.inf else math.floor(low) + 1)
    if decided.logs is None:
        return _noting(
            found,
            "a formula is only true or false, so it has no AUC, log loss, Brier score, "
            "calibration or threshold; evaluate its model for those",
        )
    if label >= decided.logs.shape[1]:
        raise KcshellError(
            f'the model has no label "{labels[label]}"{suggestion(labels[label], target.values)}'
        )
    return _with_posteriors(found, actual, decided.logs, label, prices)


def _position(target: Feature, labels: tuple[str, ...], label: str) -> int:
    return labels.index(label) if label in labels else target.index(label)


def _prices(target: Feature, labels: tuple[str, ...], costs: Mapping[str, float]) -> Floats:
    prices = np.ones(len(labels))
    for label, price in costs.items():
        if not 0 <= price <= 1e100:
            raise KcshellError(f'the cost of "{label}" must be from 0 to 1e100, not {price:g}')
        prices[_position(target, labels, label)] = price
    return prices


def _noting(found: Evaluation, note: str) -> Evaluation:
    return replace(found, notes=(*found.notes, note))


def _with_ranking(found: Evaluation, actual: Ints, scores: Mapping[int, Floats]) -> Evaluation:
    """Each label that has scores is ranked against the rest, if the rows hold both."""
    rankings = {
        found.labels[label]: (own, positive)
        for label, own in scores.items()
        if (positive := actual == label).any() and not positive.all()
    }
    if not rankings:
        return _noting(found, "an AUC needs rows with a label and rows without it, so these have none")
    area, interval = measures.auc(list(rankings.values()), found.confidence)
    curves = {label: measures.roc_curve(*ranking) for label, ranking in rankings.items()}
    return replace(found, auc=area, curves=curves, intervals={**found.intervals, "auc": interval})


def _with_posteriors(found: Evaluation, actual: Ints, logs: Floats, label: int, prices: Floats) -> Evaluation:
    rows, known = np.arange(len(actual)), logs.shape[1]
    impossible = logs.max(axis=1) == -np.inf
    logs = np.where(impossible[:, None], 0, logs)  # they rank as if all labels were equally likely
    logs = logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)
    logs = np.pad(logs, ((0, 0), (0, len(found.labels) - known)), constant_values=-np.inf)
    chances, odds, top = np.exp(logs), _log_odds(logs), logs.argmax(axis=1)
    found = _with_ranking(found, actual, {i: odds[:, i] for i in ([label] if known == 2 else range(known))})
    surprise = np.where(impossible, np.inf, 0 - logs[rows, actual])
    if never := int(np.isinf(surprise).sum()):
        found = _noting(
            found,
            f"the log loss is infinite: the true label has probability 0 in {never:,} of {len(rows):,} rows",
        )
    watched = label if known == 2 else top
    bins = measures.reliability(chances[rows, watched], actual == watched)
    chances[rows, actual] -= 1
    squares = (chances**2).sum(axis=1) / (2 if known == 2 else 1)
    losses = {"log_loss": surprise, "brier": squares}
    spans = {
        name: span for name in losses if (span := measures.mean_interval(losses[name], found.confidence))
    }
    found = replace(
        found,
        log_loss=float(surprise.mean()),
        brier=float(squares.mean()),
        calibration=measures.calibration_error(bins),
        reliability=bins,
        intervals={**found.intervals, **spans},
    )
    if found.cost is None or known < 2:
        return found
    others = np.delete(np.arange(known), label)[::-1]  # a tie goes to the later label
    otherwise = others[logs[:, others].round(_DIGITS).argmax(axis=1)]
    flagged, passed = (prices[actual] * (actual != decision) for decision in (label, otherwise))
    cost, span = measures.cheapest_cut(odds[:, label], flagged, passed, _THRESHOLDS)
    return replace(found, best_cost=cost, best_threshold=_shortest_threshold(*span))


def _log_odds(logs: Floats) -> Floats:
    """Each label's against all the others. Unlike posteriors, they stay apart near certainty."""
    top = np.arange(len(logs)), logs.argmax(axis=1)
    others = logs.copy()
    others[top] = -np.inf
    rest = np.log1p(-np.exp(others))
    rest[top] = np.logaddexp.reduce(others, axis=1)
    odds: Floats = (logs - rest).round(_DIGITS)
    return odds


def _shortest_threshold(low: float, high: float) -> float:
    """A posterior of few digits, well inside this range of log-odds."""
    margin = min((high - low) / 4, 1e-3)
    least, most = (1 / (1 + math.exp(-odds)) for odds in (low + margin, high - margin))
    candidates = (float(f"{(least + most) / 2:.{digits}g}") for digits in range(1, 18))
    return next(each for each in candidates if least <= each <= most)

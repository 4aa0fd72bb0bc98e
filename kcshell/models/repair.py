"""The classifier nearest to a given one that is monotone in some features and ignores others.

Nearest means of least Kullback-Leibler divergence between the posteriors on some rows. That is the
conditional fit with the model's posteriors as the labels. A light penalty keeps the cells that no row reads.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kcshell.arrays import Floats, Ints
from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError, suggestion
from kcshell.models.classifier import Classifier, Distribution, Scores
from kcshell.models.factors import Factor
from kcshell.models.features import Feature
from kcshell.models.inference.marginals import marginal
from kcshell.models.inference.missing_values import averaged
from kcshell.models.learning.orders import monotone_orders, rival_gains, with_order
from kcshell.models.learning.training import Encoded
from kcshell.models.prediction import predict, require_readable
from kcshell.models.recipe import check_directions
from kcshell.models.sums import RANGE
from kcshell.models.table import Table

_LOG_OF_ZERO = -50.0
_PENALTY = 0.1
_LARGE = 200
"""A larger table keeps its equal slices equal. An EBM's pair tables are coarse, on fine bins."""


@dataclass(frozen=True, eq=False, repr=False)
class Repaired(Classifier):
    """A classifier whose repair `changed` the decision on this share of the rows."""

    changed: float = 0.0


def repair(
    model: Classifier,
    table: Table,
    label: str | None,
    increasing: Sequence[str],
    decreasing: Sequence[str],
    ignore: Sequence[str],
    orders: Mapping[str, Sequence[str]],
    budget: Budget,
) -> Repaired:
    """The model keeps its bins, its threshold and its distribution. The table needs no labels."""
    if not (increasing or decreasing or ignore):
        raise KcshellError("say what to repair, with --increasing, --decreasing or --ignore")
    check_directions(label if increasing or decreasing else None, increasing, decreasing)
    features = {feature.name: feature for feature in model.features}
    for name in (*increasing, *decreasing, *ignore, *orders):
        if name not in features:
            raise KcshellError(f'the model has no feature "{name}"{suggestion(name, features)}')
    features |= {name: with_order(features[name], values) for name, values in orders.items()}
    features = {name: feature for name, feature in features.items() if name not in ignore}
    rising = monotone_orders(model.target, features, label, increasing, decreasing)
    require_readable(model, table)
    before = predict(model, table, budget)
    assert before.outside is not None
    if not (usable := ~before.outside & ~before.impossible).any():
        raise KcshellError("a repair needs rows whose values the model knows, and the table has none")
    factors, points, distribution, notes = model.factors, model.points, model.distribution, []
    has_zeros = any(np.isinf(factor.logs).any() for factor in factors)
    if ignore or (rising and (has_zeros or _may_fall(model, *rising))):
        rows = table.select(usable)
        if before.points is None:
            factors = _refitted(model, rows, before.posteriors[usable].T, features, rising, budget)
        else:
            points = _refitted_points(model, rows, before.points[usable], features, rising, budget)
            factors = tuple(Factor(scope, entries / points.scale) for scope, entries in points.tables)
        if not usable.all():
            notes.append(f"left out {(~usable).sum():,} of {len(table):,} rows that the model cannot score")
        if has_zeros:
            notes.append("the model's zero probabilities are now only very small")
    if ignore and distribution:
        network = distribution.network
        try:
            distribution = Distribution(network, marginal(network, list(features), model.target.name, budget))
        except BudgetError:  # as when the hub of a star goes
            budget.check()
            features = {feature.name: features.get(feature.name, feature) for feature in model.features}
            notes.append(
                "what is ignored stays as an input that no table reads, for the distribution needs it"
            )
    kept = model.threshold, model.ties, model.training, None, tuple(notes), points
    found = Repaired(model.target, tuple(features.values()), factors, distribution, *kept)
    return replace(found, changed=float((predict(found, table, budget).decisions != before.decisions).mean()))


def _may_fall(model: Classifier, label: int, orders: Mapping[str, Sequence[int]]) -> bool:
    return any(rival_gains(model.scores.tables, *each, label).max() > 0 for each in orders.items())


def _equal_slices(logs: Floats) -> list[Ints]:
    """For each feature of a table, a number for each value, which is the same where their slices are."""
    logs = logs + 0.0  # so that both zeros have the same bytes
    slices = ([each.tobytes() for each in np.moveaxis(logs, axis, 0)] for axis in range(logs.ndim - 1))
    return [np.unique(np.array(each, object), return_inverse=True)[1] for each in slices]


def _refitted_points(
    model: Classifier,
    table: Table,
    totals: Floats,
    features: Mapping[str, Feature],
    rising: tuple[int, Mapping[str, Sequence[int]]] | None,
    budget: Budget,
) -> Scores:
    """A scorecard is read as log odds, with the median row 2 nats from the cutoff.

    The new points have as many decimals as the old. Rounding keeps each feature's points in order.
    """
    card = model.scores
    cutoff = card.bias[0] / card.scale
    nat = max(float(np.median(abs(totals - cutoff))) / 2, 1 / card.scale)
    factors = (*model.factors, Factor((), np.array([0, -cutoff])))
    logistic = Classifier(model.target, model.features, tuple(Factor(f.scope, f.logs / nat) for f in factors))
    leaning = np.tanh((totals - cutoff) / nat / 2) / 2
    tables = []
    for factor in _refitted(logistic, table, 0.5 + np.array([-leaning, leaning]), features, rising, budget):
        points = (factor.logs - factor.logs[..., :1]) * nat + (0 if factor.scope else np.array([0, cutoff]))
        tables.append((factor.scope, np.rint(points * card.scale)))
    if sum(abs(entries).max() for _, entries in tables) + abs(card.bias[0]) >= RANGE:
        raise KcshellError("the repaired points would span over 18 digits; round the scorecard's points")
    return replace(card, tables=tuple((scope, entries.astype(np.int64)) for scope, entries in tables))


def _refitted(
    model: Classifier,
    table: Table,
    posteriors: Floats,
    features: Mapping[str, Feature],
    rising: tuple[int, Mapping[str, Sequence[int]]] | None,
    budget: Budget,
) -> tuple[Factor, ...]:
    """It starts from the model's own tables, averaged over the features that are to go."""
    from kcshell.models.learning.conditional import exact_factors
    from kcshell.models.learning.logistic import Design, Penalty

    shares = {
        f.name: np.bincount(table.column(f.name).read(f), minlength=f.arity) / len(table)
        for f in model.features
        if f.name not in features
    }
    finite = (Factor(f.scope, np.where(np.isinf(f.logs), _LOG_OF_ZERO, f.logs)) for f in model.factors)
    own: dict[tuple[str, ...], Floats] = {}
    for factor in (averaged(factor, shares) for factor in finite):
        own[factor.scope] = own.get(factor.scope, 0) + factor.logs
    tied = {
        scope: _equal_slices(logs) for scope, logs in own.items() if logs.size > _LARGE and len(scope) > 1
    }
    columns = [Encoded(feature, table.column(name).read(feature)) for name, feature in features.items()]
    design = Design(columns, own, len(table), len(model.labels), budget, tied)
    centre = np.zeros((design.size, len(model.labels)))
    for scope, logs in own.items():
        centre[design.cells[scope]] = logs
    entries = design.fit(design.merged(posteriors), Penalty(_PENALTY, _PENALTY), centre=centre, rising=rising)
    return exact_factors(design, entries, rising)

"""Models as a certificate holds them: their own tables, and the integer scores that stand for those."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcshell.errors import KcshellError
from kcshell.models.classifier import IMPOSSIBLE, Classifier, Scores
from kcshell.models.features import Feature
from kcshell.models.inference.elimination import EliminationOrder, elimination_order
from kcshell.models.inference.marginals import ancestral
from kcshell.models.network import Network

Json = Any
"""Plain dicts and lists."""

Model = Classifier | Network

_MOST_ENTRIES = 2**20


class NoEvidenceError(KcshellError):
    """The certificate's rules cannot carry this claim. The message is handed to strangers as the reason."""


class Names:
    """Gives each model one name of its own. `models` has all that were named."""

    def __init__(self, title: Callable[[Model], str] = lambda _: "model") -> None:
        self.models: dict[str, Model] = {}
        self._title = title
        self._given: dict[Model, str] = {}

    def __call__(self, model: Model) -> str:
        if model not in self._given:
            name = title = self._title(model)
            count = 1
            while name in self.models:
                count += 1
                name = f"{title} ({count})"
            self.models[name], self._given[model] = model, name
        return self._given[model]


def model_json(model: Model) -> Json:
    """It holds nothing of the training rows but the tables."""
    if isinstance(model, Network):
        variables = [
            {
                "name": variable.name,
                "values": list(variable.feature.values),
                "parents": list(variable.parents),
                "table": variable.table.tolist(),
            }
            for variable in model.variables
        ]
        return {"variables": variables} | _numeric(model.features)
    spec: Json = {
        "class": model.target.name,
        "labels": list(model.labels),
        "features": [feature.name for feature in model.features],
        "ties": model.ties,
    }
    if model.threshold is not None:
        spec["threshold"] = {"label": model.labels[model.threshold[0]], "level": model.threshold[1]}
    if model.distribution is None:
        spec |= {"values": {f.name: list(f.values) for f in model.features}} | _numeric(model.features)
    else:
        spec |= model_json(model.network)
    if model.points is not None:
        return spec | _scorecard(model, model.points)
    scores, labels = model.scores, len(model.labels)
    spec["rounded"] = {
        "scale": int(scores.scale),
        "bias": scores.bias.tolist(),
        "tables": [_table(scope, table, IMPOSSIBLE, labels) for scope, table in scores.tables],
    }
    if model.is_generative:
        spec["rounded"]["hidden"] = list(_elimination(model).order)
    else:
        spec["scores"] = [_table(factor.scope, factor.logs, -np.inf, labels) for factor in model.factors]
    return spec


def is_checkable(model: Model) -> bool:
    """Whether its tables, and those that summing out makes, are small enough for the checker."""
    if isinstance(model, Network):
        return sum(variable.table.size for variable in model.variables) <= _MOST_ENTRIES
    entries = sum(table.size for _, table in model.scores.tables)
    if model.is_generative:
        entries += _elimination(model).cells
    return entries <= _MOST_ENTRIES and (model.distribution is None or is_checkable(model.network))


def _numeric(features: tuple[Feature, ...]) -> Json:
    return {
        "cuts": {f.name: list(f.cuts) for f in features if f.cuts is not None},
        "numbers": {f.name: list(f.numbers) for f in features if f.numbers},
    }


def _table(scope: tuple[str, ...], table: NDArray[Any], impossible: float, labels: int) -> Json:
    entries = np.broadcast_to(table, (*table.shape[:-1], labels))
    if (zeros := entries == impossible).any():
        entries = entries.astype(object)
        entries[zeros] = None
    return {"features": list(scope), "table": entries.tolist()}


def _elimination(model: Classifier) -> EliminationOrder:
    """The variables that the model sums out, in a good order."""
    kept = [model.target.name, *(feature.name for feature in model.features)]
    variables = ancestral(model.network, kept)
    arities = {variable.name: variable.feature.arity for variable in variables}
    if not (hidden := sorted(arities.keys() - kept)):
        return EliminationOrder((), frozenset(), 0)
    return elimination_order([variable.family for variable in variables], hidden, arities)


def _scorecard(model: Classifier, points: Scores) -> Json:
    places = round(np.log10(points.scale))

    def decimal(score: int) -> str:
        return f"{Decimal(f'{score}e-{places}'):f}"

    totals: dict[tuple[str, ...], Any] = {(f.name,): np.zeros(f.arity, np.int64) for f in model.features}
    for scope, table in points.tables:
        totals[scope] = totals.get(scope, 0) + table[..., 1] - table[..., 0]
    return {
        "points": {f.name: [*map(decimal, totals[f.name,].tolist())] for f in model.features},
        "base": decimal(int(totals.get((), 0) + points.bias[1])),
        "cutoff": decimal(int(points.bias[0])),
        "rounded": {"scale": 10**places},
    }

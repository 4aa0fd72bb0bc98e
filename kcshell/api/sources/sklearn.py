"""scikit-learn's conventions, and its `CategoricalNB` and `BernoulliNB` as networks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kcshell.api.sources.common import feature_of, network_of, shortest
from kcshell.arrays import Floats
from kcshell.errors import KcshellError
from kcshell.models.features import Feature
from kcshell.models.network import Network, Variable


def column_names(estimator: Any) -> list[str]:
    """Those of the frame that it was fitted on, or else x0, x1 and so on."""
    return list(getattr(estimator, "feature_names_in_", [f"x{i}" for i in range(estimator.n_features_in_)]))


def checked_names(source: Any, names: Sequence[str] | None) -> Sequence[str]:
    if names is not None and len(names) != source.n_features_in_:
        raise KcshellError(f"this model has {source.n_features_in_} columns, and `names` has {len(names)}")
    return column_names(source) if names is None else names


def log_odds_per_score(linear: Any) -> int:
    """Older scikit-learn gives a multinomial fit of two labels the probabilities softmax(-score, score)."""
    return 2 if len(linear.classes_) == 2 and getattr(linear, "multi_class", "") == "multinomial" else 1


def network(source: Any, target: str, names: Sequence[str] | None) -> Network:
    """The naive Bayes network. A prior given to scikit-learn need not sum to 1."""
    names = checked_names(source, names)
    prior = np.exp(source.class_log_prior_)
    variables = [Variable(feature_of(target, source.classes_), (), prior / prior.sum())]
    for column, name in enumerate(names):
        feature, table = (_bernoulli if hasattr(source, "binarize") else _categorical)(source, column, name)
        variables.append(Variable(feature, (target,), table))
    return network_of(variables)


def _categorical(source: Any, column: int, name: str) -> tuple[Feature, Floats]:
    table = np.exp(source.feature_log_prob_[column])
    return Feature.ordered(name, range(table.shape[1])), table


def _bernoulli(source: Any, column: int, name: str) -> tuple[Feature, Floats]:
    """A number counts as 1 if it is above `binarize`, which is just what a cut says."""
    logs = source.feature_log_prob_[:, column].astype(np.float64)
    if np.isinf(logs).any() or not logs.all():
        raise KcshellError(
            f'"{name}" has a probability of zero, from which BernoulliNB computes NaN and decides '
            "arbitrarily; fit it with alpha above 0"
        )
    cut = source.binarize
    feature = Feature.ordered(name, (0, 1)) if cut is None else Feature.binned(name, [binarizer_cut(cut)])
    return feature, np.column_stack([-np.expm1(logs), np.exp(logs)])


def binarizer_cut(binarize: Any) -> float:
    """A float32 cell that equals the threshold is not above it, though its shortest decimal may be."""
    number = float(binarize)
    return max(
        number, float(str(binarize)) if isinstance(binarize, np.floating) else number, shortest(number)
    )

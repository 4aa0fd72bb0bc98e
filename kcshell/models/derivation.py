"""From a network to a classifier: choose a class, features and a threshold, and sum the rest out."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace

import numpy as np

from kcshell.arrays import Indices, Ints
from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError, UnsettledError, WideSumError
from kcshell.models.classifier import Classifier, Distribution
from kcshell.models.factors import Factor
from kcshell.models.inference.marginals import marginal
from kcshell.models.inference.missing_values import averaged, network_for, value_shares
from kcshell.models.network import Network


def classifier_from(
    network: Network, target: str, features: Sequence[str] | None, budget: Budget
) -> Classifier:
    """The classifier of `target` that observes `features`, by default all other variables but the latent."""
    label = network.variable(target).feature
    if label.arity < 2:
        raise KcshellError(f'"{target}" has the one value "{label.values[0]}"; a classifier needs two labels')
    if features is None:
        features = [name for name in network.by_name if name != target and name not in network.latent]
    if target in features:
        raise KcshellError(f'"{target}" is the class; leave it out of --features')
    names = list(dict.fromkeys(features))
    observed = tuple(network.variable(name).feature for name in names)
    factors = marginal(network, names, target, budget)
    return Classifier(label, observed, factors, Distribution(network, factors), ties=network.ties)


def with_threshold(model: Classifier, label: str, level: float) -> Classifier:
    """The classifier that decides `label`, of two, where its posterior is at least `level`."""
    if len(model.labels) != 2:
        raise KcshellError(f'a threshold needs two labels, and "{model.target.name}" has {len(model.labels)}')
    if not 0 < level < 1:
        raise KcshellError(f"a threshold must be above 0 and below 1, not {level:g}")
    kept = {field.name: getattr(model, field.name) for field in fields(Classifier)}  # not a repair's figures
    return replace(Classifier(**kept), threshold=(model.target.index(label), level), notes=())


def summed_out(model: Classifier, unknown: Collection[str], budget: Budget) -> Classifier:
    """The classifier of the other features, which decides a row that lacks these.

    Unchanged tables are shared. A score that is no joint probability is averaged, and loses its distribution.
    """
    if not (names := [feature.name for feature in model.features if feature.name in unknown]):
        return model
    network, known = network_for(model, names[0]), tuple(f for f in model.features if f.name not in unknown)
    try:
        if model.is_generative:
            factors = marginal(network, [feature.name for feature in known], model.target.name, budget)
        else:
            shares = {name: value_shares(model, name, budget) for name in names}
            factors = tuple(averaged(f, shares) if shares.keys() & f.scope else f for f in model.factors)
    except BudgetError as error:
        budget.check()
        listed = ", ".join(names[:8]) + ", ..." * (len(names) > 8)
        raise WideSumError(
            f"summing out the unknown features ({listed}) joins too many of the others in one table; "
            "give more values, or `set memory` higher"
        ) from error
    distribution = Distribution(network, factors) if model.is_generative else None
    return Classifier(model.target, known, factors, distribution, model.threshold, model.ties)


def by_pattern(
    model: Classifier, codes: Mapping[str, Indices], rows: Ints, budget: Budget
) -> Iterator[tuple[Classifier | UnsettledError, Ints]]:
    """These rows, grouped by which codes are -1. Each group has its classifier, or why there is none."""
    groups: dict[tuple[str, ...], list[int]] = {}
    for row, unknown in zip(rows.tolist(), unknown_by_row(codes, rows), strict=True):
        groups.setdefault(unknown, []).append(row)
    for unknown, members in groups.items():
        budget.check()
        try:
            yield summed_out(model, frozenset(unknown), budget), np.array(members)
        except UnsettledError as error:
            yield error, np.array(members)


def unknown_by_row(codes: Mapping[str, Indices], rows: Ints) -> list[tuple[str, ...]]:
    """The features whose code is -1 in each of these rows."""
    found: list[tuple[str, ...]] = [()] * len(rows)
    for name, column in codes.items():
        for place in np.flatnonzero(column[rows] < 0).tolist():
            found[place] += (name,)
    return found


def rows_by_factor(groups: Iterable[tuple[Classifier, Ints]]) -> dict[Factor, Ints]:
    """The rows whose classifier has each table, so that a shared table is worked on once."""
    parts: dict[Factor, list[Ints]] = {}
    for model, rows in groups:
        for factor in model.factors:
            parts.setdefault(factor, []).append(rows)
    return {factor: each[0] if len(each) == 1 else np.concatenate(each) for factor, each in parts.items()}

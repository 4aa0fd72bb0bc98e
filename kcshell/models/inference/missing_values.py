"""The probability of rows with missing values, by variable elimination with evidence indicators.

Rows are summed in batches. The row number is one more variable of every factor, and a feature that is
unknown anywhere in the batch is summed out everywhere, against an indicator of what each row knows.

A score that is no joint probability cannot be summed out. It is averaged instead, with each unknown feature
drawn from its own marginal. That does not depend on the known values, so a monotone score stays monotone.
"""

from collections.abc import Mapping

import numpy as np

from kcshell.arrays import Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.errors import UnsettledError
from kcshell.models.classifier import Classifier
from kcshell.models.factors import ROUNDOFF, Factor
from kcshell.models.inference.elimination import elimination_order, sum_out
from kcshell.models.inference.marginals import marginal
from kcshell.models.network import Network

_ROW = "\0row"
_BATCH_CELLS = 2**22


def partial_scores(model: Classifier, codes: Mapping[str, Indices], rows: Ints, budget: Budget) -> Floats:
    """The scores of these rows, in nats, shape (rows, labels). A code of -1 is unknown."""
    if model.is_generative:
        return log_joints(model, codes, rows, budget)
    known = {name: column[rows] for name, column in codes.items()}
    shares = {name: value_shares(model, name, budget) for name, column in known.items() if column.min() < 0}
    total = np.zeros((len(rows), len(model.labels)))
    for factor in model.factors:
        logs = factor.logs
        for axis, name in enumerate(factor.scope):
            if name in shares:  # the mean goes last, where the code -1 finds it
                logs = np.concatenate([logs, np.expand_dims(_mean(logs, axis, shares[name]), axis)], axis)
        total += logs[tuple(known[name] for name in factor.scope)]
    return total


def averaged(factor: Factor, shares: Mapping[str, Floats]) -> Factor:
    """The factor's mean over those of its features whose values have `shares`."""
    logs, error = factor.logs, factor.error
    for axis, name in reversed([*enumerate(factor.scope)]):
        if name in shares:
            logs = _mean(logs, axis, shares[name])
            error += 4 * (len(shares[name]) + 1) * factor.extent * ROUNDOFF
    return Factor(tuple(name for name in factor.scope if name not in shares), logs, error)


def _mean(logs: Floats, axis: int, shares: Floats) -> Floats:
    mean: Floats = np.average(logs.compress(shares > 0, axis), axis, shares[shares > 0])
    return mean


def network_for(model: Classifier, unknown: str) -> Network:
    """The network by which the model sums out this feature."""
    if model.distribution is None:
        raise UnsettledError(
            "this model is a score with no distribution over its inputs; "
            f'it cannot sum out "{unknown}", so give that a value which it knows'
        )
    return model.distribution.network


def value_shares(model: Classifier, name: str, budget: Budget) -> Floats:
    """The probability of each value of a feature."""
    factors = marginal(network_for(model, name), [name], model.target.name, budget)
    shares: Floats = np.exp(sum(factor.logs for factor in factors)).sum(axis=-1)
    return shares


def log_joints(model: Classifier, codes: Mapping[str, Indices], rows: Ints, budget: Budget) -> Floats:
    """log P(known features, label) of these rows, shape (rows, labels). A code of -1 is unknown."""
    known = {name: column[rows] for name, column in codes.items()}
    hidden = {f.name: f.arity for f in model.features if known[f.name].min() < 0}
    factors = model.factors
    scopes = [[name for name in factor.scope if name in hidden] for factor in factors]
    steps = elimination_order(scopes, list(hidden), hidden)
    sliced = sum(np.prod([hidden[name] for name in scope], dtype=float) for scope in scopes if scope)
    cells = len(rows) * len(model.labels) * (steps.cells + int(sliced))
    if cells > _BATCH_CELLS and len(rows) > 1:
        return np.concatenate([log_joints(model, codes, half, budget) for half in np.array_split(rows, 2)])
    budget.reserve(16 * cells, "summing out the unknown values of a row")
    total = np.zeros((len(rows), len(model.labels)))
    open_factors = [_indicator(name, arity, known[name]) for name, arity in hidden.items()]
    for factor, scope in zip(factors, scopes, strict=True):
        if scope:
            open_factors.append(_observed(factor, scope, known))
        else:
            total += _observed(factor, scope, known).logs
    return sum((factor.logs for factor in sum_out(open_factors, steps.order, budget)), total)


def _indicator(name: str, arity: int, codes: Indices) -> Factor:
    allowed = (codes[:, None] < 0) | (codes[:, None] == np.arange(arity))
    return Factor((_ROW, name), np.where(allowed, 0.0, -np.inf)[..., None])


def _observed(factor: Factor, hidden: list[str], codes: Mapping[str, Indices]) -> Factor:
    """The factor over its `hidden` features, with the others fixed to each row's values."""
    axes = [axis for axis, name in enumerate(factor.scope) if name not in hidden]
    if not axes:
        return factor
    logs = np.moveaxis(factor.logs, axes, range(len(axes)))
    return Factor((_ROW, *hidden), logs[tuple(codes[factor.scope[axis]] for axis in axes)])

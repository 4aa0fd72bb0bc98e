"""Generator OBDDs for distributions that have no small frontier of their own."""

import math
from collections.abc import Sequence

import numpy as np

from kcshell.budget import Budget
from kcshell.compiler.primitives import distinct_rows
from kcshell.compiler.skeleton import Automaton, Skeleton
from kcshell.errors import KcshellError
from kcshell.models.features import Feature
from kcshell.models.table import Table

_IMPOSSIBLE = np.iinfo(np.int32).min
_UNDERFLOW = -400
"""Log odds from which the next product might not fit a float."""


def mixture_generator(skeleton: Skeleton, names: Sequence[str], eps: float, budget: Budget) -> Automaton:
    """A generator within 1 ± eps of the skeleton's mixture of classes, at every input.

    A node is a block and the classes' log posteriors, less the greatest, in whole steps. Rounding them
    scales each class's share of all that follows by at most e^step (e^(step/2) if there are two
    classes), and those factors only multiply along a path: so n steps must total log(1 + eps).
    """
    classes = len(skeleton.prior)
    step = math.log1p(eps) / max(len(skeleton), 1) * (2 if classes == 2 else 1)
    blocks, posteriors = np.zeros(1, np.int32), skeleton.prior[None]
    targets, logs, edges = {}, {}, 0
    for name, arrows, chances in zip(names, skeleton.targets, skeleton.chances, strict=True):
        fresh = len(blocks) * arrows.shape[1]
        edges += fresh
        budget.reserve(12 * edges + (32 + 48 * classes) * fresh, "at this --eps, the generator")
        joint = posteriors[:, None] * chances[blocks]
        with np.errstate(divide="ignore", invalid="ignore"):
            logs[name] = np.log(joint.sum(axis=2))
            steps = np.rint(np.log(joint / joint.max(axis=2, keepdims=True)) / step)
        possible = np.isfinite(steps)
        if steps[possible].min(initial=0) <= max(_IMPOSSIBLE, _UNDERFLOW / step):
            raise KcshellError("the classes' odds spread too far for a generator of this --eps")
        states = np.dstack([arrows[blocks], np.where(possible, steps, _IMPOSSIBLE).astype(np.int32)])
        nodes, numbers = distinct_rows(states.reshape(fresh, -1))
        targets[name], blocks = numbers.reshape(len(blocks), -1), nodes[:, 0]
        posteriors = np.where(nodes[:, 1:] == _IMPOSSIBLE, 0.0, np.exp(nodes[:, 1:] * step))
        posteriors /= np.maximum(posteriors.sum(axis=1, keepdims=True), 1.0)
    return Automaton(targets, logs)


def rows_generator(table: Table, features: Sequence[Feature], budget: Budget) -> Automaton:
    """A generator whose paths are the rows. Rows with a value that the features lack are left out."""
    budget.reserve(24 * len(table) * sum(feature.arity for feature in features), "the table's rows")
    codes = np.array([table.column(f.name).encode(f) for f in features], np.int32).reshape(-1, len(table))
    codes = codes[:, (codes >= 0).all(axis=0)]
    targets, logs = {}, {}
    nodes, width = np.zeros(codes.shape[1], np.int32), 1
    for feature, values in zip(features, codes, strict=True):
        edges, children = distinct_rows(np.column_stack([nodes, values]))
        targets[feature.name] = np.full((width + 1, feature.arity), len(edges), np.int32)  # the last weighs 0
        targets[feature.name][tuple(edges.T)] = np.arange(len(edges))
        logs[feature.name] = np.full((width + 1, feature.arity), -np.inf)
        logs[feature.name][tuple(edges.T)] = np.log(np.bincount(children) / np.bincount(nodes)[edges[:, 0]])
        nodes, width = children, len(edges)
    return Automaton(targets, logs)

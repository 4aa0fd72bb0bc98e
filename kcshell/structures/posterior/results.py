"""What sampling and counting return."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kcshell.arrays import Floats, Ints
from kcshell.models.estimates import Estimate, shared_among

Dag = tuple[tuple[int, ...], ...]
"""Each node's parents, in ascending order."""


@dataclass(frozen=True)
class Draws:
    """`acceptance` is the share of proposals that passed their last test, or 0 if there were none."""

    dags: list[Dag]
    acceptance: float
    met: bool


@dataclass(frozen=True)
class Weight:
    """Bounds on the log of the total weight. They are certain if `confidence` is None."""

    log_lower: float
    log_upper: float
    exact: bool
    confidence: float | None
    met: bool


@dataclass(frozen=True, eq=False)
class EdgeProbabilities:
    """Bounds by [parent, child], which hold all at once. They are certain if `confidence` is None."""

    lower: Floats
    upper: Floats
    exact: bool
    confidence: float | None
    met: bool


def edge_intervals(dags: Sequence[Dag], n: int, confidence: float) -> EdgeProbabilities:
    """The intervals that independent draws on `n` nodes support."""
    hits = np.zeros((n, n), np.int64)
    for dag in dags:
        for child, parents in enumerate(dag):
            for parent in parents:
                hits[parent, child] += 1
    return EdgeProbabilities(*edge_bounds(hits, len(dags), confidence), False, confidence, True)


def edge_bounds(hits: Ints, draws: int, confidence: float) -> tuple[Floats, Floats]:
    """Lower and upper bounds from the draws that have each edge."""
    counts = np.unique(hits)
    ends = np.tile([[0.0], [1.0]], len(counts))
    if draws:
        estimates = (_estimate(count, draws, confidence, len(hits)) for count in counts.tolist())
        ends = np.array([(estimate.lower, estimate.upper) for estimate in estimates]).T
    lower, upper = ends.take(np.searchsorted(counts, hits), axis=1)
    np.fill_diagonal(upper, 0)
    return lower, upper


def even_width(hits: Ints, draws: int, confidence: float) -> float:
    """The width of the interval of the edge nearest to even odds, which is about the widest."""
    if len(hits) == 1 or not draws:
        return float(len(hits) > 1)
    counts = hits[~np.eye(len(hits), dtype=np.bool_)]
    estimate = _estimate(int(counts[np.abs(2 * counts - draws).argmin()]), draws, confidence, len(hits))
    return estimate.upper - estimate.lower


def _estimate(hits: int, draws: int, confidence: float, n: int) -> Estimate:
    """The edges among `n` nodes share the risk equally."""
    return Estimate(hits=hits, samples=draws, confidence=shared_among(confidence, n * (n - 1)))

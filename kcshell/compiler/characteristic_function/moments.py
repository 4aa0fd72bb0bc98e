"""The characteristic function and the moment generating function of a sum along a trellis's paths.

Each is the mean of a product of one factor per edge, e^(itw) or e^(θw) for an edge of weight w. One
backward dynamic programme computes either, with no error but that of floating point.
"""

import math

import numpy as np

from kcshell.arrays import Complexes, Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.compiler.max_plus import Paths
from kcshell.compiler.primitives import distinct_rows
from kcshell.compiler.trellis import Trellis
from kcshell.jit import kernel
from kcshell.models.sums import FAR

LANES = 64
"""This many means are taken side by side, in vector registers."""


@kernel
def _means(
    levels: Ints,
    targets: Indices,
    kinds: Indices,
    chances: Floats,
    lanes: Floats,
    runs: Complexes,
    rows: Complexes,
    below: Floats,
    above: Floats,
    means: Complexes,
) -> None:
    """Fill `means[class, row, run, lane]`. An edge of kind k has the factor rows[row, k] · runs[run, k] ·
    lanes[k, :, lane], where the middle axis holds a real and an imaginary part.

    `below[block, class]` is the mean over the paths from a block of the level just done.
    """
    for tile in range(len(runs) * len(rows)):
        run, row = tile // len(rows), tile % len(rows)
        for c in range(chances.shape[1]):
            for lane in range(LANES):
                below[0, c, 0, lane], below[0, c, 1, lane] = 1.0, 0.0
        for level in range(len(levels) - 3, -1, -1):
            first, arity = levels[level, 1], levels[level, 2]
            for block in range(levels[level + 1, 0] - levels[level, 0]):
                for c in range(chances.shape[1]):
                    for value in range(arity):
                        edge, earlier = first + block * arity + value, 1.0 if value else 0.0
                        kind, target = kinds[edge], max(targets[edge], 0)  # a barred edge has no chance
                        factor = rows[row, kind] * runs[run, kind]
                        a, b = chances[edge, c] * factor.real, chances[edge, c] * factor.imag
                        if value and not chances[edge, c]:
                            continue
                        for lane in range(LANES):
                            p, q = lanes[kind, 0, lane], lanes[kind, 1, lane]
                            r, s = below[target, c, 0, lane], below[target, c, 1, lane]
                            x, y = p * r - q * s, p * s + q * r
                            above[block, c, 0, lane] = earlier * above[block, c, 0, lane] + (a * x - b * y)
                            above[block, c, 1, lane] = earlier * above[block, c, 1, lane] + (a * y + b * x)
            below, above = above, below
        for c in range(chances.shape[1]):
            for lane in range(LANES):
                means[c, row, run, lane] = complex(below[0, c, 0, lane], below[0, c, 1, lane])


def zero_lanes(*shape: int) -> Floats:
    """Zeros of shape (*shape, 2, `LANES`) that begin on a cache line, which nearly doubles the speed."""
    size = math.prod(shape) * 2 * LANES
    spare = np.zeros(size + 8)
    return spare[-spare.ctypes.data % 64 // 8 :][:size].reshape(*shape, 2, LANES)


class Moments:
    """Edges with equal weights are of one kind, and `weights[kind, j]` is what it adds to sum j.

    `work` is the number of products in one mean, and `error` bounds that mean's rounding error
    if no factor exceeds 1 in magnitude.
    """

    def __init__(self, trellis: Trellis, budget: Budget) -> None:
        self.trellis, paths = trellis, Paths(trellis)
        classes = len(trellis.prior)
        self._levels, self._targets = paths.levels, paths.targets
        self._chances = paths.chances_by_edge
        weights = np.where(self._chances.any(axis=1, keepdims=True), paths.weights_by_edge, 0)
        halves, self._kinds = distinct_rows(weights.view(np.int32))
        self.weights: Ints = halves.view(np.int64)
        self.reach = np.maximum.reduceat(np.abs(weights), self._levels[:-2, 1]).sum(axis=0, dtype=np.float64)
        self.work = int(np.count_nonzero(self._chances))
        self.error = 2.0**-50 * (self._levels[:, 2].sum() + 20 * len(trellis))
        budget.reserve(
            LANES * 64 * (2 * len(self.weights) + max(trellis.widths) * classes),
            "the characteristic function",
        )

    @property
    def finite(self) -> bool:
        """Whether no input of positive probability meets an infinity."""
        return bool(max(np.abs(self.weights).max(), np.abs(self.trellis.start).max()) < FAR)

    def means(self, lanes: Floats, runs: Complexes, rows: Complexes) -> Complexes:
        """Shape (classes, rows, runs · `LANES`); the arguments are as in `_means`."""
        means = np.empty((self._chances.shape[1], len(rows), len(runs), LANES), np.complex128)
        edges = self._levels, self._targets, self._kinds, self._chances
        below, above = zero_lanes(2, max(self.trellis.widths), len(means))
        _means(*edges, lanes, runs, rows, below, above, means)
        return means.reshape(len(means), len(rows), -1)

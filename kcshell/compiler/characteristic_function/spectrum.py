"""The joint characteristic function of a trellis's sums, on a grid of frequencies that grows on demand."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from kcshell.arrays import Complexes, Floats, Ints
from kcshell.budget import Budget
from kcshell.compiler.characteristic_function.moments import LANES, Moments, zero_lanes
from kcshell.compiler.characteristic_function.vaaler import Circle
from kcshell.machine import cores

_KINDS_PER_CHECK = 2**12
_JOB_WORK = 50_000_000
"""About a hundredth of a second."""


class Spectrum:
    """`values[class, m + across, n]` is the mean of e^(2πi (n · x + m · y)), for n ≥ 0 and |m| ≤ `across`.

    x is the place of sum j on its circle, and y that of the other sum. With one sum, `across` stays 0.
    `tilts` multiplies the chance of each kind of edge.
    """

    def __init__(
        self, moments: Moments, circles: Sequence[Circle], j: int, budget: Budget, tilts: Floats | None = None
    ) -> None:
        self.moments, self.circles, self.j = moments, circles, j
        self.values = np.empty((len(moments.trellis.prior), 1, 0), np.complex128)
        self._lanes = zero_lanes(len(moments.weights))
        for first in range(0, len(self._lanes), _KINDS_PER_CHECK):
            budget.check()
            kinds = slice(first, first + _KINDS_PER_CHECK)
            waves = circles[j].waves(moments.weights[kinds, j], np.arange(LANES)).T
            self._lanes[kinds, 0], self._lanes[kinds, 1] = waves.real, waves.imag
        if tilts is not None:
            self._lanes *= tilts[:, None, None]

    @property
    def degree(self) -> int:
        return self.values.shape[2] - 1

    @property
    def across(self) -> int:
        return self.values.shape[1] // 2

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self._lanes.nbytes

    def grow(self, degree: int, across: int, budget: Budget) -> None:
        """Reach at least these frequencies. Those that it has are not computed again."""
        classes, _, length = self.values.shape
        longer, wider = max(length, LANES * math.ceil((degree + 1) / LANES)), max(across, self.across)
        budget.reserve(
            16 * (2 * wider + 1) * (6 * classes * longer + len(self._lanes)), "the characteristic function"
        )
        values = np.empty((classes, 2 * wider + 1, longer), np.complex128)
        old = np.abs(rows := np.arange(-wider, wider + 1)) <= self.across
        values[:, old, :length] = self.values
        values[:, ~old, :length] = self._computed(rows[~old], np.arange(0, length, LANES), budget)
        values[:, :, length:] = self._computed(rows, np.arange(length, longer, LANES), budget)
        self.values = values

    def _computed(self, rows: Ints, runs: Ints, budget: Budget) -> Complexes:
        """The values in these rows, at the `LANES` frequencies from each of `runs`."""
        values = np.empty((len(self.values), len(rows), len(runs) * LANES), np.complex128)
        if not values.size:
            return values
        weights, start, j = self.moments.weights, self.moments.trellis.start, self.j
        along, other = self.circles[j], self.circles[j - 1]
        crossing = other.waves(weights[:, j - 1], rows)
        tiles = max(_JOB_WORK // (LANES * self.moments.work + 1), 1)
        height, length = min(tiles, len(rows)), max(tiles // len(rows), 1)

        def job(corner: tuple[int, int], budget: Budget) -> None:
            budget.check()
            row, run = corner
            values[:, row : row + height, run * LANES : (run + length) * LANES] = self.moments.means(
                self._lanes,
                along.waves(weights[:, j], runs[run : run + length]),
                crossing[row : row + height],
            )

        corners = list(product(range(0, len(rows), height), range(0, len(runs), length)))
        budget.in_threads(job, corners, min(cores(), len(corners)))
        values *= other.waves(start[[j - 1]], rows, whole=True)
        values *= along.waves(start[[j]], np.arange(runs[0], runs[-1] + LANES), whole=True).T
        return values

    def mean(self, along: Complexes, across: Complexes) -> Floats:
        """Per class, the mean of a real polynomial in x times one in y, from their coefficients 0 and up."""
        both_signs = np.concatenate([across[:0:-1].conj(), across])
        doubled = np.concatenate([along[:1], 2 * along[1:]])
        rows = slice(self.across + 1 - len(across), self.across + len(across))
        means: Complexes = np.einsum("cmn,n->cm", self.values[:, rows, : len(along)], doubled) @ both_signs
        return means.real

"""Bounds on the probability of an outcome of one or two comparisons, by Vaaler's polynomials.

For one, with its arc A, it is the mean of v ± k (see `vaaler`). For two, let U and K be v and k of a
low degree. Then AB = A·U_b + U_a·B - U_a·U_b + (A - U_a)(B - U_b), where the last product is at
most K_a·K_b in magnitude. So a high degree is needed along one sum at a time, not along both.
"""

from collections.abc import Sequence

import numpy as np

from kcshell.arrays import Floats
from kcshell.budget import Budget
from kcshell.compiler.characteristic_function.moments import Moments
from kcshell.compiler.characteristic_function.spectrum import Spectrum
from kcshell.compiler.characteristic_function.vaaler import circle_for

_FIRST_DEGREE = 127
_FIRST_ACROSS = 12
_TAIL = 1 / 50
"""The share of a gap that is left for each end of each sum's range."""


class Quadrants:
    """One spectrum along each sum of a trellis, which must be `finite`. They serve every outcome."""

    def __init__(self, moments: Moments) -> None:
        self.moments, self._prior = moments, moments.trellis.prior
        self._tail = np.inf
        self._spectra: list[Spectrum] = []

    @property
    def work(self) -> int:
        """The number of products that the spectra took."""
        return sum(spectrum.values[0].size for spectrum in self._spectra) * self.moments.work

    @property
    def nbytes(self) -> int:
        """About what it keeps between steps. `Moments` holds a second copy of the trellis."""
        return 2 * self.moments.trellis.nbytes + sum(spectrum.nbytes for spectrum in self._spectra)

    def step(self, outcomes: Sequence[bool], gap: float, budget: Budget) -> Floats:
        """Lower and upper bounds on the outcomes jointly with each class, shape (2, classes).

        If they are more than `gap` apart in total, the spectra first grow, to at most about double the work.
        """
        if (tail := _TAIL * gap / len(self._prior)) < self._tail / 3:
            self._restart(tail, budget)
        centre, errors = self._estimate(outcomes)
        allowed = gap / 2 - len(outcomes) * self._tail * len(self._prior)
        if errors.sum() > allowed:
            self._grow(errors.sum(axis=1) / allowed * 1.03, budget)
            centre, errors = self._estimate(outcomes)
        radius = errors.sum(axis=0) + len(outcomes) * self._tail + self._rounding
        return np.array([centre - radius, centre + radius])

    def narrowed(self, outcomes: Sequence[bool], gap: float, work: float, budget: Budget) -> Floats:
        """`step` until the bounds are within `gap`, or have taken `work` products, or stop growing."""
        while True:
            before, bounds = self.work, self.step(outcomes, gap, budget)
            if (bounds[1] - bounds[0]).sum() <= gap or not before < self.work < work:
                return bounds

    def _restart(self, tail: float, budget: Budget) -> None:
        """Begin again with wider ranges, which each sum leaves with a probability of at most `tail`."""
        sums = range(len(self.moments.trellis.start))
        circles = [circle_for(self.moments, j, tail) for j in sums]
        spectra = [Spectrum(self.moments, circles, j, budget) for j in sums]
        for new, old in zip(spectra, self._spectra, strict=False):
            new.grow(old.degree, old.across, budget)
        for new in spectra:
            new.grow(_FIRST_DEGREE, _FIRST_ACROSS * (len(sums) - 1), budget)
        self._spectra, self._tail = spectra, tail

    def _grow(self, excesses: Floats, budget: Budget) -> None:
        """An error along a sum falls as 1 / degree, and the corner's as 1 / across². Each gets a third."""
        if len(self._spectra) == 1:
            self._spectra[0].grow(int(self._spectra[0].degree * min(excesses[0], 4)) + 1, 0, budget)
            return
        across = int(np.ceil(self._across * np.clip(3 * excesses[-1], 1, 2) ** 0.5))
        for spectrum, excess in zip(self._spectra, excesses, strict=False):
            spectrum.grow(max(int(spectrum.degree * min(3 * excess, 1.45)), across), across, budget)

    @property
    def _across(self) -> int:
        return min(spectrum.across for spectrum in self._spectra)

    def _estimate(self, outcomes: Sequence[bool]) -> tuple[Floats, Floats]:
        """Per class, the centre and its errors: one along each sum and, for two, one at the corner."""
        spectra = self._spectra
        fine = [s.circles[s.j].polynomials(s.degree, outcomes[s.j]) for s in spectra]
        if len(spectra) == 1:
            centre, error = (self._prior * spectra[0].mean(part, np.ones(1, complex)) for part in fine[0])
            return centre, error[None]
        coarse = [s.circles[s.j].polynomials(self._across, outcomes[s.j]) for s in spectra]
        halves, errors = [], []
        for spectrum, (v, k), (own, _), (u, other_k) in zip(spectra, fine, coarse, coarse[::-1], strict=True):
            halves.append(spectrum.mean(v, u) - spectrum.mean(own, u) / 2)
            errors.append(spectrum.mean(k, u + 2 * other_k))  # |U| ≤ B + K ≤ U + 2K
        errors.append(spectra[0].mean(coarse[0][1], coarse[1][1]))
        return self._prior * np.sum(halves, axis=0), self._prior * np.array(errors)

    @property
    def _rounding(self) -> float:
        """A value's error, and that of adding them up, times a bound on the coefficients' total magnitude."""
        degree = max(spectrum.degree for spectrum in self._spectra)
        return float(4 * (5 + np.log(degree)) ** 2 * (self.moments.error + 2.0**-50 * degree))

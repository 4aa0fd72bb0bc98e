"""An upper bound on an outcome of two comparisons, whose excess is in proportion to it however rare it is.

For a rate θ > 0, "s > 0" is e^(θs) times the one-sided exponential, which is e^(-θs) for s > 0 and else 0.
Graham and Vaaler (1981) give that a least majorant of bounded frequency. It is nowhere negative, so adding
up its shifts by whole turns gives a trigonometric polynomial above it, and two such polynomials can be
multiplied. The mean of the product is a sum over values of the characteristic function, tilted by e^(θs).
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from kcshell.arrays import Complexes, Floats
from kcshell.budget import Budget
from kcshell.compiler.characteristic_function.moments import LANES, Moments, zero_lanes
from kcshell.compiler.characteristic_function.spectrum import Spectrum
from kcshell.compiler.characteristic_function.vaaler import GREATEST_EXPONENT, TURN, Circle

_RATES = np.array(list(product(np.geomspace(0.9, 5, 8), repeat=2)))
"""The pairs of rates that are tried, over the sums' standard deviations."""

_UNDERFLOW = 1e-150
"""More than can underflow, times the greatest tilt."""

_DEVIATIONS = 6
"""A turn spans this many."""


def majorant(decay: float, degree: int) -> Complexes:
    """Coefficients 0 to `degree` of a polynomial that is at least 0, and e^(-decay · x) at x ≥ 0 turns."""
    t, rate = np.arange(degree + 1) / (degree + 1), decay / (degree + 1)
    series = -1 / np.expm1(-rate - 2j * np.pi * t)
    return np.asarray(((1 - t) * series - rate / (2j * np.pi) * (series - series[0])) / (degree + 1))


def _tilted_means(moments: Moments, rates: Floats) -> Floats:
    """The mean of e^(θ · s) for each row θ of `rates`, where s is the two sums without their starts."""
    lanes = zero_lanes(len(moments.weights))
    lanes[:, 0, : len(rates)] = np.exp(moments.weights @ rates.T)
    ones = np.ones((1, len(lanes)), np.complex128)
    return moments.means(lanes, ones, ones)[0, 0, : len(rates)].real


def tilted_bound(moments: Moments, outcomes: Sequence[bool], runs: int, budget: Budget) -> float:
    """The trellis must have one class, and be `finite`. The polynomials' degree is `runs` · `LANES` - 1."""
    signs, reach, degree = np.where(outcomes, 1, -1), np.maximum(moments.reach, 1), runs * LANES - 1
    starts = moments.trellis.start + 0.5
    logs = np.log(_tilted_means(moments, np.concatenate([np.diag(1 / reach), np.diag(-1 / reach)])))
    deviations = np.maximum(reach * np.sqrt(np.abs(logs[:2] + logs[2:])), 1 + reach / 1e4)
    choices = np.minimum(_RATES / deviations, GREATEST_EXPONENT / 2 / (reach + np.abs(starts))) * signs
    chernoff = _tilted_means(moments, choices) * np.exp(choices @ starts)
    rates = choices[chernoff.argmin()]
    circles = [Circle(max(int(TURN / (_DEVIATIONS * deviation)), 1), 0) for deviation in deviations]
    spectrum = Spectrum(moments, circles, 0, budget, np.exp(moments.weights @ rates))
    spectrum.grow(degree, degree, budget)
    sides = [
        majorant(abs(rate) * (TURN / circle.step), degree)
        for rate, circle in zip(rates, circles, strict=True)
    ]
    mean = spectrum.mean(
        *(side if holds else side.conj() for side, holds in zip(sides, outcomes, strict=True))
    )
    # No value exceeds Chernoff's bound, and each has that times the relative error of one mean.
    rounding = 4 * np.abs(sides).sum(axis=1).prod() * (moments.error + 1e-11) * chernoff.min()
    return float(mean[0] * np.exp(rates @ starts) + rounding + _UNDERFLOW)

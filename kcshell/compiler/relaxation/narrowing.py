"""Replace each comparison by one with a narrow frontier, and bound the chance that this matters.

Within a class, a comparison's sum is K + R. K has the tables that fit the distribution's graph, and the
main effects of the others. R has what is left of those, and is small if the graphs differ in weak edges.
For any t, and any a > 0 and b ≥ 0,

    [K + R ≥ 0]  ≤  max(0, 1 - e^(-a(K + t)))  +  e^(b(K + R) - a(K + t)).

The first term is at most a staircase in K, and the characteristic function bounds the chance of each stair.
The second is as in Chernoff's bound, and mini-buckets bound its mean. The negation gives a lower bound.
Draws choose t, a and b, so they affect only how tight the bounds are.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kcshell.arrays import Floats, Indices
from kcshell.budget import Budget
from kcshell.compiler.characteristic_function.moments import Moments
from kcshell.compiler.characteristic_function.quadrants import Quadrants
from kcshell.compiler.ordering.orders import PrimalGraph, narrow_layout
from kcshell.compiler.relaxation.mini_buckets import effect, log_sum_bound
from kcshell.compiler.trellis import Measure, build_trellis, frontiers
from kcshell.models.factors import Factor
from kcshell.models.sums import FAR, Comparison, Term

_DRAWS = 2000
_CELLS = 2**10
_MOST_BLOCKS = 2**20
_PRODUCTS, _FREQUENCIES = 1e9, 20_000
"""Spectra stop growing at either of these."""

_MAGNITUDE = 2.0**48
"""K's tables are rescaled to this total, which floats hold exactly and which leaves room for main effects."""

_RATES = np.array([0.7, 0.9, 1.1, 1.3, 1.6, 2.1, 3.2, 30])
"""The values of b, over the standard deviation of R."""

_STAIRS = np.array([0, 0.45, 0.8])
"""The heights at which the staircase leaves the curve. It rises by `_RISES` there."""

_RISES = np.diff(_STAIRS, append=1)
_TAILS = np.geomspace(0.3, 1e-9, 80)
"""The means of the second term that are tried."""

_LEAST_LOG = -200.0
"""Lesser logs of the measure are raised to this, which keeps them finite."""


@dataclass(frozen=True, eq=False)
class _Split:
    """`kept` is K, and `drawn` its sum in each draw.

    With a second term of mean `tails[i]`, stair j is where K + `shifts[i, j]` ≥ 0.
    """

    kept: Comparison
    drawn: Floats
    shifts: Floats
    tails: Floats


class Narrowing:
    """The tables that are kept fit those of the measure or, if it ties no features, those of `guide`.

    If the guide is itself too wide, only main effects are kept.
    """

    def __init__(
        self, arities: Mapping[str, int], measure: Measure, guide: Comparison | None, budget: Budget
    ) -> None:
        self.measure, self.budget = measure, budget
        scopes = [factor.scope for factor in measure.factors if len(factor.scope) > 1]
        guided = [] if scopes or not guide else [term.scope for term in guide.terms]
        self.layout = narrow_layout(PrimalGraph(arities, scopes or guided), budget)
        self._fronts = frontiers(self.layout, scopes or guided)
        blocks = sum(math.prod(self.layout.arities[i] for i in front) for front in self._fronts)
        if guided and blocks > _MOST_BLOCKS:
            self._fronts = frontiers(self.layout, ())
        self.trellis = build_trellis(self.layout, (), budget, measure)

    def fits(self, term: Term) -> bool:
        """Whether it leaves every frontier as it is."""
        levels = sorted(self.layout.levels[name] for name in term.scope)
        return len(levels) < 2 or set(levels[:-1]) <= set(self._fronts[levels[-1]])

    def bounds(self, comparisons: Sequence[Comparison], gap: float) -> Floats:
        """Lower and upper bounds on one or two comparisons jointly with each class, shape (2, classes)."""
        prior = self.trellis.prior
        bounds = np.outer([0.0, 1.0], np.ones(len(prior)))
        if all(
            abs(c.constant) < FAR and all(np.abs(t.values).max() < FAR for t in c.terms) for c in comparisons
        ):
            for c in np.flatnonzero(prior).tolist():
                bounds[:, c] = _Class(self, c).bounds(comparisons, gap)
        return np.asarray(bounds * prior)


@dataclass(frozen=True, eq=False)
class _Class:
    """Every probability here is given class c."""

    whole: Narrowing
    c: int

    @cached_property
    def draws(self) -> dict[str, Indices]:
        self.whole.budget.reserve(4 * _DRAWS * len(self.whole.layout), "relaxing tables")
        draws = self.whole.trellis.within(self.c, []).sample(_DRAWS, np.random.default_rng(0))
        return dict(zip(self.whole.layout.names, draws, strict=True))

    @cached_property
    def marginals(self) -> dict[str, Floats]:
        flows = self.whole.trellis.within(self.c, []).flows()
        return {
            name: flow.sum(axis=(0, 2)) for name, flow in zip(self.whole.layout.names, flows, strict=True)
        }

    def bounds(self, comparisons: Sequence[Comparison], gap: float) -> tuple[float, float]:
        upper = self._bound([self._split(one) for one in comparisons], True, gap)
        if np.logical_and.reduce([one.holds(self.draws, _DRAWS) for one in comparisons]).mean() < upper / 3:
            return 0.0, min(upper, 1.0)  # a lower bound would be as far off, and so below zero
        return max(self._bound([self._split(one.negation) for one in comparisons], False, gap), 0.0), min(
            upper, 1.0
        )

    def _bound(self, splits: Sequence[_Split], holds: bool, gap: float) -> float:
        """An upper bound on all of them holding, or a lower bound on none holding."""
        sign, whole = 1 if holds else -1, self.whole
        drawn = np.logical_and.reduce([(s.drawn + s.shifts[..., None] >= 0) == holds for s in splits])
        tails, chances = np.sum([split.tails for split in splits], axis=0), drawn.mean(axis=2)
        best = int(np.argmin(sign * chances @ _RISES + tails))
        gap, stairs = max(gap, tails[best] / 4, 1e-8), np.zeros(len(_STAIRS))
        trellis = build_trellis(whole.layout, [split.kept for split in splits], whole.budget, whole.measure)
        trellis = trellis.within(self.c, range(len(splits)))
        for j, shifts in enumerate(np.array([split.shifts[best] for split in splits], np.int64).T):
            if not j or abs(chances[best, j] - chances[best, j - 1]) > gap:  # else the last bound serves
                quadrants = Quadrants(Moments(replace(trellis, start=trellis.start + shifts), whole.budget))
                work = min(_PRODUCTS, _FREQUENCIES * quadrants.moments.work)
                bounds = quadrants.narrowed([holds] * len(splits), gap, work, whole.budget)
                stairs[j:] = bounds[int(holds), 0]
        return float(stairs @ _RISES + sign * tails[best])

    def _sum(self, terms: Sequence[Term]) -> Floats:
        total = np.zeros(_DRAWS)
        for term in terms:
            total += term.values[tuple(self.draws[name] for name in term.scope)]
        return total

    def _split(self, comparison: Comparison) -> _Split:
        if all(map(self.whole.fits, comparison.terms)):
            drawn = comparison.constant + self._sum(comparison.terms)
            return _Split(comparison, drawn, np.zeros((len(_TAILS), len(_STAIRS))), np.zeros(len(_TAILS)))
        terms = (Term((), np.array(comparison.constant)), *comparison.terms)
        scale = _MAGNITUDE / max(sum(float(np.abs(term.values).max()) for term in terms), 1)
        kept, rest = [], []
        for term in terms:  # rounding up keeps every input that holds
            values = np.ceil(term.values * scale + 0.5).astype(np.int64)
            if self.whole.fits(term):
                kept.append(Term(term.scope, np.asarray(values)))
                continue
            marginals = [self.marginals[name] for name in term.scope]
            for axis, name in enumerate(term.scope):
                main = effect(values.astype(np.float64), marginals, axis).astype(np.int64)
                kept.append(Term((name,), main))
                values = values - main.reshape(-1, *[1] * (values.ndim - 1 - axis))
            rest.append(Term(term.scope, values))
        drawn = self._sum(kept)
        spread = max(self._sum(rest).std(), sum(float(np.abs(term.values).max()) for term in rest) / 1000, 1)
        tilt = np.clip(
            -drawn.mean() / (drawn.var() + 1), -0.5 / spread, 0.5 / spread
        )  # it brings K's mean to 0
        tilt = np.clip(tilt, -1e6 / _MAGNITUDE, 1e6 / _MAGNITUDE)
        tilts, rates = (grid.ravel() for grid in np.meshgrid([0.4 * tilt, 0.7 * tilt, tilt], _RATES / spread))
        logs = self._log_means([(kept, tilts), (rest, rates)])  # b is a rate, and b - a is a tilt
        options = (logs[:, None] - np.log(_TAILS)[:, None, None] + np.log1p(-_STAIRS)) / (rates - tilts)[
            :, None
        ]
        shifts = np.ceil(options[np.arange(len(_TAILS)), (options @ _RISES).argmin(axis=1)]) + 1
        return _Split(Comparison(0, tuple(kept)), drawn, np.clip(shifts, -(2.0**58), 2.0**58), _TAILS)

    def _log_means(self, sums: Sequence[tuple[Sequence[Term], Floats]]) -> Floats:
        """For each i, at least the log of the mean of e^(Σ rates[i] · terms)."""
        whole, c = self.whole, self.c
        factors = [Factor(t.scope, t.values[..., None] * rates) for terms, rates in sums for t in terms]
        for factor in whole.measure.factors:
            logs = factor.logs[..., [min(c, factor.logs.shape[-1] - 1)]]
            factors.append(Factor(factor.scope, np.maximum(logs, _LEAST_LOG)))
        lanes = len(sums[0][1])
        cells = int(min(_CELLS, whole.budget.memory / (8 * lanes * (len(whole.layout) + 4))))
        total = whole.trellis.log_mass + np.log(whole.trellis.prior[c])
        return np.asarray(log_sum_bound(factors, self.marginals, cells, whole.budget) - total + 1e-6)

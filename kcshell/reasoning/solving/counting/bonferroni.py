"""Weighted model counts of three or more comparisons, from those of each one and of some pairs.

Within a class, sort the comparisons A_0, A_1, ... by their probability, the least first. Then

    P(A_0) - Σ_j min_{i < j} P(A_i and not A_j)  ≤  P(all)  ≤  min_{i, j} P(A_i and A_j).

The left side is Hunter's (1976) and Worsley's (1982) bound. Before any pair is known, the two are Fréchet's.
They are close where few labels compete within each class. The characteristic function gives every term.
"""

import math

import numpy as np

from kcshell.arrays import Floats
from kcshell.compiler.characteristic_function.moments import Moments
from kcshell.compiler.characteristic_function.quadrants import Quadrants
from kcshell.compiler.characteristic_function.tilting import tilted_bound
from kcshell.compiler.trellis import Trellis
from kcshell.reasoning.encoding.cells import Cell
from kcshell.reasoning.solving.bounds import Bounder
from kcshell.reasoning.solving.counting.characteristic_function import (
    PRODUCTS_PER_SECOND,
    CharacteristicFunction,
)
from kcshell.reasoning.solving.counting.task import LONGEST_FORECAST, Task

_FREQUENCIES = 20_000
"""A pair takes about this many."""

_SECONDS_PER_LEVEL = 1e-4
"""What a pair takes beside its products."""

_NEGLIGIBLE = 1e-3
"""No pair is tried that promises less than this share of the gap."""

_FIRST_PAIRS = 8
_LONGEST_STEP = 0.5


class _CellTerms:
    """What is known of one cell, jointly with each class. Each array but `upper` is [class, comparison].

    `least` bounds P(A_j), and `losses` its term in the sum. `tried` counts the A_i that it was paired with.
    """

    def __init__(self, alone: Floats, prior: Floats, margin: float) -> None:
        """`alone[j]` bounds comparison j."""
        self.order = np.argsort(alone[:, 1].T, axis=1, kind="stable")
        self.prior, self.margin, self.upper = prior, margin, prior.copy()
        self.least, self.losses = np.zeros(self.order.shape), np.ones(self.order.shape)
        self.losses[:, 0], self.tried = 0, np.zeros_like(self.order)
        self.include(alone)

    def include(self, alone: Floats) -> None:
        self.least = np.maximum(self.least, np.take_along_axis(alone[:, 0].T, self.order, axis=1))
        self.losses = np.minimum(self.losses, self.prior[:, None] * (1 + self.margin) - self.least)
        self.upper = np.minimum(self.upper, alone[:, 1].min(axis=0))

    @property
    def bounds(self) -> Floats:
        lower = self.least[:, 0] - self.losses.sum(axis=1) - self.margin * self.prior
        return np.array([np.maximum(lower, 0), self.upper])

    @property
    def promises(self) -> Floats:
        """A guess at what each comparison's next pair would gain."""
        ranks = np.arange(self.order.shape[1])
        gaps = np.minimum(np.diff(self.bounds, axis=0).T, self.losses)
        return np.where(self.tried < ranks, gaps / (1 + self.tried) ** 3 * (1 + 3 * (ranks == 1)), 0.0)


class Bonferroni(CharacteristicFunction):
    """The first step bounds each comparison alone. Each later one adds the pairs that promise most."""

    name = "bonferroni"

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._terms: dict[tuple[Bounder, Cell], _CellTerms] = {}
        self._pairs = _FIRST_PAIRS

    def applies(self) -> bool:
        return self._dimensions() > 2

    def step(self) -> bool:
        paired = self._add_pairs()
        narrowing = super().step()
        singles = (quadrants.moments for quadrants in self._quadrants.values())
        each = max(map(_pair_seconds, singles), default=_LONGEST_STEP)
        self._pairs = min(2 * self._pairs, math.ceil(_LONGEST_STEP / each))
        # The most promising pairs come first, so the gains soon shrink.
        self.seconds = self._pairs * each * min(self.task.shortfall, LONGEST_FORECAST) ** 2
        return narrowing or (paired and self._narrowed_to(0.99))

    def _cell(self, bounder: Bounder, cell: Cell, gap: float) -> Floats:
        single = super()._cell
        if len(cell.comparisons) <= 2:
            return single(bounder, cell, gap)
        widths = self._widths  # past the first steps, finer singles pay only while they halve the width
        if (bounder, cell) in self._terms and widths[-1] > widths[-3] / 2:
            return self._terms[bounder, cell].bounds
        share = gap / math.sqrt(len(cell.comparisons))
        alone = np.array([single(bounder, Cell((c,), cell.guard), share) for c in cell.comparisons])
        if (bounder, cell) not in self._terms:
            prior = bounder.problem.prior(cell.guard, self.task.budget)
            self._terms[bounder, cell] = _CellTerms(alone, prior, bounder.problem.margin)
        self._terms[bounder, cell].include(alone)
        return self._terms[bounder, cell].bounds

    def _add_pairs(self) -> bool:
        """Whether more are left."""
        budget, trellises = self.task.budget, {}
        for _ in range(self._pairs if self._terms else 0):
            promises = {
                key: t.promises * key[0].share(key[1].guard, budget) for key, t in self._terms.items()
            }
            bounder, cell = key = max(promises, key=lambda key: promises[key].max())
            if promises[key].max() <= _NEGLIGIBLE * min(self._gaps):
                return False
            if key not in trellises:
                trellises = {key: bounder.problem.trellis(cell.comparisons, cell.guard, budget)}
            c, j = divmod(int(promises[key].argmax()), len(cell.comparisons))
            self._pair(trellises[key], self._terms[key], c, j)
        return True

    def _pair(self, trellis: Trellis, terms: _CellTerms, c: int, j: int) -> None:
        budget, prior, i = self.task.budget, terms.prior[c] * (1 + terms.margin), terms.tried[c, j]
        terms.tried[c, j] += 1
        moments = Moments(trellis.within(c, terms.order[c, [i, j]].tolist()), budget)
        if not moments.finite:
            return
        wanted = min(self._gaps)
        runs = 2 if min(terms.losses[c, j], terms.upper[c]) > wanted / 4 else 1
        loss = prior * tilted_bound(moments, [True, False], runs, budget)
        terms.losses[c, j] = min(terms.losses[c, j], loss)
        if j == 1:  # the two hardest comparisons give nearly all that pairs can take off the upper bound
            gap = np.clip(terms.upper[c] / 8, wanted / 300, wanted / 30) / prior
            both = Quadrants(moments).narrowed([True, True], gap, moments.work * _FREQUENCIES, budget)
            terms.upper[c] = min(terms.upper[c], prior * both[1, 0])


def _pair_seconds(single: Moments) -> float:
    products = single.work / len(single.trellis.prior) * _FREQUENCIES
    return products / PRODUCTS_PER_SECOND + _SECONDS_PER_LEVEL * len(single.trellis)

"""Weighted model counts from the characteristic function of the sums (`compiler.characteristic_function`).

It bounds one or two comparisons jointly. `bonferroni` joins three or more.
"""

import math
from collections.abc import Sequence

import numpy as np

from kcshell.arrays import Floats
from kcshell.compiler.characteristic_function.moments import Moments
from kcshell.compiler.characteristic_function.quadrants import Quadrants
from kcshell.reasoning.encoding.cells import Cell
from kcshell.reasoning.solving.bounds import CACHE_SHARE, FINEST_BAND, Bound, Bounder
from kcshell.reasoning.solving.counting.task import LONGEST_FORECAST, CountingMethod, Task

PRODUCTS_PER_SECOND = 3e9
_FINEST_GAP = 1e-9
"""The method's own rounding error is about this large."""


class CharacteristicFunction(CountingMethod):
    """Each step computes more frequencies. It gives up when two steps have hardly narrowed the bounds."""

    name, quiet = "characteristic-function", True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._gaps: Sequence[float] = ()
        self._widths = [math.inf] * 2
        self._quadrants: dict[object, Quadrants] = {}

    def applies(self) -> bool:
        return 0 < self._dimensions() <= 2

    def _dimensions(self) -> int:
        """The most comparisons in one cell, or 0 if there are no cells to add up."""
        task = self.task
        if task.approximable() and all(one.sums_cells(task.budget) for one in task.bounders):
            return max(one.dimensions(task.budget) for one in task.bounders)
        return 0

    def step(self) -> bool:
        task = self.task
        gaps = self._gaps or [task.precision.eps] * len(task.bounders)
        bounds = list(map(self._bound, task.bounders, gaps))
        shortfall = task.offer(self.name, bounds)
        self._gaps = [max(bound.width / min(max(1.02 * shortfall, 1), 30), _FINEST_GAP) for bound in bounds]
        products = sum(quadrants.work for quadrants in self._quadrants.values())
        self.seconds = products / PRODUCTS_PER_SECOND * min(shortfall, LONGEST_FORECAST) ** 1.5
        self._widths.append(sum(bound.width for bound in bounds))
        return self._narrowed_to(0.85)

    def _narrowed_to(self, share: float) -> bool:
        """Whether to go on. At the finest gap it never does: a probability of 0 could be neared forever."""
        return self._widths[-1] <= share * self._widths[-3] and max(self._gaps) > _FINEST_GAP

    def _bound(self, bounder: Bounder, gap: float) -> Bound:
        budget = self.task.budget
        each = gap / max(len(bounder.open_cells(budget)), 1)

        def measure(cell: Cell) -> Floats:
            return self._cell(bounder, cell, each / max(bounder.share(cell.guard, budget), each))

        return bounder.total(measure, gap >= FINEST_BAND, budget)

    def _cell(self, bounder: Bounder, cell: Cell, gap: float) -> Floats:
        problem, budget = bounder.problem, self.task.budget
        # Of a comparison and its negation, the one whose constant is not negative stands for both.
        outcomes = [comparison.constant >= 0 for comparison in cell.comparisons]
        unsigned = tuple(c if c.constant >= 0 else c.negation for c in cell.comparisons)
        if (quadrants := self._quadrants.get((unsigned, cell.guard))) is None:
            moments = Moments(problem.trellis(unsigned, cell.guard, budget), budget)
            if not moments.finite:
                return np.outer([0, 1], problem.prior(cell.guard, budget))
            quadrants = Quadrants(moments)
            if sum(kept.nbytes for kept in self._quadrants.values()) < budget.memory * CACHE_SHARE:
                self._quadrants[unsigned, cell.guard] = quadrants
        return quadrants.step(outcomes, gap, budget)

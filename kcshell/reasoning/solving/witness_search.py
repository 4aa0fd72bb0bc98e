"""Find an input that satisfies a ground formula, among all inputs or within a box of allowed values."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from kcshell.arrays import Bools, Ints
from kcshell.budget import Budget
from kcshell.compiler.max_plus import Paths
from kcshell.errors import BudgetError
from kcshell.reasoning.encoding.problem import Problem
from kcshell.reasoning.solving.searches import cells, diagrams, solvers
from kcshell.reasoning.solving.searches.protocol import Method, settle
from kcshell.reasoning.solving.searches.questions import Goal, PathResult, Question

METHODS: list[Method[Question, Ints]] = [
    diagrams.CompiledSides(),
    cells.MaxPlus(),
    cells.WeightedTotals(),
    cells.BeamSearch(),
    diagrams.SmallDiagramSearch(),
    diagrams.BoundingDiagrams(),
    diagrams.ExactDiagramSearch(),
    solvers.SatSolver(),
    solvers.MaxSum(),
    solvers.CpSat(),
]
"""These answer for verdicts, reasons and flips alike. A method may keep an encoding for each `Goal`."""


class Boxes:
    """A box marks the allowed values of every feature, level after level."""

    def __init__(self, problem: Problem) -> None:
        self.names = problem.layout.names
        self.slices = problem.layout.slots
        self.starts = problem.layout.starts
        self._size = sum(problem.layout.arities)

    def fixing(self, positions: Mapping[str, int]) -> Bools:
        box = np.ones(self._size, np.bool_)
        for name, position in positions.items():
            self.fix(box, name, position)
        return box

    def fix(self, box: Bools, name: str, position: int) -> None:
        box[self.slices[name]] = False
        box[self.slices[name].start + position] = True

    def positions(self, path: Ints) -> dict[str, int]:
        return dict(zip(self.names, path.tolist(), strict=True))


class WitnessSearch(Goal):
    """An exact oracle for one formula, which may be asked about many boxes."""

    def solve(self, box: Bools, budget: Budget) -> PathResult:
        """A satisfying input in the box, if there is one, and the method that decided."""
        return settle(METHODS, Question(self, box), budget)

    def find(self, box: Bools, budget: Budget) -> Ints | None:
        """The same, without the method."""
        return self.solve(box, budget).witness

    def only_paths(self, budget: Budget) -> Paths | None:
        """One trellis, if the formula is just that some comparison of it holds, and it is narrow."""
        if self.wide or self.joint or len(self.singles) != 1 or cells.MaxPlus.name in budget.without:
            return None
        ((guard, comparisons),) = self.singles.items()
        with suppress(BudgetError):
            return self.paths(comparisons, guard, budget)
        budget.check()
        return None

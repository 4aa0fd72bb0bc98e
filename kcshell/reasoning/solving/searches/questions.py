"""A ground formula as the methods see it, and the question whether it has a solution in one box."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from kcshell.arrays import Bools, Ints
from kcshell.budget import Budget
from kcshell.compiler.diagram import Diagram
from kcshell.compiler.max_plus import Paths
from kcshell.compiler.searching.beam_search import FIRST_WIDTH, Conjunction
from kcshell.compiler.trellis import build_trellis
from kcshell.errors import BudgetError
from kcshell.models.sums import Comparison
from kcshell.reasoning.encoding.cells import Cell, NoCellsError, cover
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.encoding.problem import Problem
from kcshell.reasoning.formulas import Formula, all_of
from kcshell.reasoning.solving.compiled_cases import CompiledCases
from kcshell.reasoning.solving.searches.protocol import Result

PathResult = Result[Ints]
"""Its witness is the position of the value at each level."""

_MOST_CELLS = 1000
ALWAYS = (Comparison(0, ()),)


class Goal:
    """What lasts between the questions on one formula. `loose` are its conjuncts that are left as clauses.

    The rest is usually a union of `cells`, and `has_cells` says that the whole is. The comparisons that are a
    cell alone are then in `singles`, by guard, so that they share a trellis. The other cells are `joint`.
    `compiled` is the formula as its compiled values give it.
    """

    def __init__(
        self, problem: Problem, formula: Formula, budget: Budget, compiled: CompiledCases | None = None
    ) -> None:
        self.problem, self.formula, self.compiled = problem, formula, compiled
        self.loose = tuple(part for part in conjuncts(formula) if part in problem.loose)
        self.has_cells, self.cells_suffice = False, budget.without.isdisjoint(("max-plus", "beam-search"))
        self.singles: dict[Diagram, tuple[Comparison, ...]] = {}
        self.joint: list[Cell] = []
        self._paths: dict[tuple[tuple[Comparison, ...], Diagram], Paths] = {}
        self._held = 0
        self._refusals: dict[tuple[object, ...], str] = {}
        self.cells: Sequence[Cell] | None = None
        rest = all_of(part for part in conjuncts(formula) if part not in problem.loose)
        self.wide = problem.wide and not problem.is_constraint(rest)
        self.only_loose = not conjuncts(rest)
        if "cells" not in budget.without:
            with suppress(NoCellsError):
                self.cells = cover(problem, rest, _MOST_CELLS, budget)
        if self.cells is not None and not self.loose:
            self.use(self.cells)

    def use(self, cells: Sequence[Cell]) -> None:
        """Take the formula to be the union of these cells."""
        self.has_cells, self.joint = True, [cell for cell in cells if len(cell.comparisons) > 1]
        self.singles = {}
        for cell in cells:
            if len(cell.comparisons) <= 1 and cell.guard.root:
                self.singles[cell.guard] = self.singles.get(cell.guard, ()) + (cell.comparisons or ALWAYS)

    def paths(self, comparisons: tuple[Comparison, ...], guard: Diagram, budget: Budget) -> Paths:
        """The trellis, which is kept while a quarter of the memory holds them all. So is a lack of memory."""
        if (comparisons, guard) in self._paths:
            return self._paths[comparisons, guard]
        if refusal := self._refusals.get((comparisons, guard, budget.memory)):
            raise BudgetError(refusal)
        try:
            paths = Paths(build_trellis(self.problem.layout, comparisons, budget, guard=guard))
        except BudgetError as error:
            budget.check()
            self._refusals[comparisons, guard, budget.memory] = str(error)
            raise
        self._held += 4 * sum(weights.nbytes for weights in paths.trellis.weights)
        if len(self._paths) < 2 or self._held < budget.memory / 4:
            self._paths[comparisons, guard] = paths
        return paths


@dataclass(eq=False)
class OpenCell:
    """A cell of several comparisons that is not settled yet, with what has been tried on it."""

    cell: Cell
    conjunction: Conjunction
    bounded: bool = False
    width: int = FIRST_WIDTH
    paths: Paths | None = None


class Question:
    """Is there a solution in the box? The methods on cells work on the first that is still `open`.

    Those that need no trellis note the cells that are `empty`, and a box that the clauses have `allowed`.
    """

    def __init__(self, goal: Goal, box: Bools) -> None:
        self.goal, self.box, self.singles_open = goal, box, goal.has_cells
        self.open = deque([OpenCell(cell, Conjunction(box)) for cell in goal.joint])
        self.empty: set[Cell] = set()
        self.allowed: Bools | None = None

    def first(self, budget: Budget) -> tuple[OpenCell, Paths]:
        first = self.open[0]
        first.paths = first.paths or self.goal.paths(first.cell.comparisons, first.cell.guard, budget)
        return first, first.paths

    def close(self) -> PathResult | None:
        """The first open cell has no solution."""
        self.open.popleft()
        return self.absence()

    def absence(self) -> PathResult | None:
        """The answer, once every cell is refuted."""
        if self.open or (self.singles_open and self.goal.singles):
            return None
        return Result()

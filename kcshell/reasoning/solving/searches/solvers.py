"""The methods that need no trellis, for tables over any graph and for constraints of any width."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from kcshell.arrays import Bools, Ints
from kcshell.budget import Budget
from kcshell.compiler.searching import max_sum
from kcshell.reasoning.encoding.cells import Cell
from kcshell.reasoning.encoding.clauses import Clauses
from kcshell.reasoning.encoding.cost_networks import CostNetwork
from kcshell.reasoning.encoding.grounding import GroundDiagram
from kcshell.reasoning.encoding.programme import Programme
from kcshell.reasoning.solving.searches.protocol import NEVER, Result
from kcshell.reasoning.solving.searches.questions import Goal, PathResult, Question

_SLICE = 500_000
"""The kernel returns after reading about this many cells, so that the budget and Ctrl-C are heard."""

_SLICES = (2, 20, 200)
"""What one cell may take at each turn. The last is about as long as CP-SAT takes to start."""

_TUNINGS = 10
_LEAST_MULTIPLIER = 2.0**-12


class SatSolver:
    """Clause learning on the loose constraints alone. That settles a formula that has nothing else."""

    name = "sat-solver"

    def cost(self, question: Question, done: int) -> float:
        if done or not question.goal.loose:
            return NEVER
        return 0.9 if question.goal.only_loose else 15

    def step(self, question: Question, done: int, budget: Budget) -> PathResult | None:
        problem = question.goal.problem
        if (allowed := problem.clauses(question.goal.loose).solutions(question.box, budget)) is None:
            return Result()
        if question.goal.only_loose:
            return Result(np.array([allowed[part].argmax() for part in problem.layout.slots.values()], int))
        question.allowed = allowed
        return None


class _CellSearch:
    """One cell's rows, with the messages, multipliers and weights that its searches have left so far.

    Several comparisons get one more row, a weighted total: their Lagrangian relaxation.
    """

    def __init__(self, goal: Goal, cell: Cell, budget: Budget) -> None:
        layout = goal.problem.layout
        clauses = goal.problem.clauses(goal.loose)
        if cell.guard.layers:
            clauses = Clauses([*goal.loose, GroundDiagram(layout.names, cell.guard)], layout.slots)
        self._clauses = clauses.index(budget)
        self._network = network = CostNetwork(layout, cell.comparisons, budget)
        graph, exact = network.graph, network.rows or [np.zeros(network.graph.cells[-1] + 1, np.int64)]
        rows = [network.rounded(row) for row in exact]
        self._multipliers = 1 / np.array([network.spreads(row).sum() + 1 for row in rows])
        self._lagrangian = False
        if len(rows) == 2 and 0.5 < (network.extent(exact[0]) + 1) / (network.extent(exact[1]) + 1) < 2:
            rows.append(network.rounded(exact[0] + exact[1]))  # what two alike sums share cancels exactly
        elif len(rows) > 1:
            self._lagrangian = True
            rows.append(self._total(np.array(rows)))
        self._rows, self._messages = np.array(rows), np.zeros((len(rows), network.messages), np.int64)
        self._norms = np.array([network.spreads(row).sum() + 1 for row in rows])
        spreads = network.spreads(rows[-1]) + network.spreads(rows[0])
        joint = np.repeat(spreads[len(layout) :], np.diff(graph.tables))
        stakes = spreads[: len(layout)] + np.bincount(graph.axes, joint, len(layout))
        denied = self._clauses.size - 1 - np.arange(graph.slots[-1])
        self._free = self._clauses.places[denied] == self._clauses.places[denied + 1]
        self._weights = stakes / (stakes.max(initial=0) + 1) + ~self._free[graph.slots[:-1]]

    def _total(self, rows: Ints) -> Ints:
        factors = np.ceil(self._multipliers / self._multipliers.sum() * 4096).astype(np.int64)
        return self._network.rounded(factors @ rows)

    def tune(self, box: Bools, budget: Budget) -> None:
        """Multiplicative weights: the comparisons that fail at the total's best input get more weight."""
        graph, own = self._network.graph, self._rows[:-1]
        for turn in range(_TUNINGS if self._lagrangian else 0):
            budget.check()
            total, messages = self._total(own), np.zeros_like(self._messages[-1])
            bound, path = max_sum.relaxed_best(graph, total, messages, np.where(box, max_sum.ALIVE, 0))
            if turn == _TUNINGS - 1 or bound < 0:
                self._rows[-1], self._messages[-1] = total, messages
                self._norms[-1] = self._network.spreads(total).sum() + 1
                return
            sums = own[:, max_sum.entries(graph, path)].sum(axis=1) / self._norms[:-1]
            self._multipliers *= np.exp(0.7**turn * (sums.max() - sums) / (np.ptp(sums) or 1))
            self._multipliers = np.maximum(self._multipliers / self._multipliers.max(), _LEAST_MULTIPLIER)

    def run(self, box: Bools, slices: int, budget: Budget) -> Ints | bool:
        """A solution, or else whether there is surely none."""
        state = self._network.graph, self._rows, self._norms, self._clauses, self._messages, self._weights
        removed, choices = np.where(box, max_sum.ALIVE, 0), np.zeros(len(box) + 2, np.int64)
        path = np.zeros(len(self._weights), np.int64)
        for _ in range(slices):
            budget.check()
            status = max_sum.search(*state, self._free, removed, choices, path, _SLICE)
            if status == max_sum.FOUND:
                return path if min(self._network.sums(path), default=0) >= 0 else False
            if status == max_sum.OVERFLOW:
                self._messages[:] = 0
            if status == max_sum.EMPTY:
                return True
        return False


class MaxSum:
    """A bounded search of each cell, ten times as long at each turn. It leaves near ties to the solver."""

    name = "max-sum"

    def __init__(self) -> None:
        self._searches: WeakKeyDictionary[Goal, dict[Cell, _CellSearch]] = WeakKeyDictionary()

    def cost(self, question: Question, done: int) -> float:
        if question.goal.cells is None or done >= len(_SLICES):
            return NEVER
        return (10 if question.goal.loose or question.goal.wide else 1000) * 4.0**done

    def step(self, question: Question, done: int, budget: Budget) -> PathResult | None:
        goal, searches = question.goal, self._searches.setdefault(question.goal, {})
        assert goal.cells is not None
        share = replace(budget, memory=budget.memory // max(len(goal.cells), 1))
        for cell in goal.cells:
            if cell in question.empty:
                continue
            if cell not in searches:
                searches[cell] = _CellSearch(goal, cell, share)
            if question.allowed is not None and not isinstance(
                found := searches[cell].run(question.allowed & question.box, 1, budget), bool
            ):
                return Result(found)
            if done == 1:
                searches[cell].tune(question.box, budget)
            if not isinstance(found := searches[cell].run(question.box, _SLICES[done], budget), bool):
                return Result(found)
            if found:
                question.empty.add(cell)
        return Result() if len(question.empty) == len(goal.cells) else None


class CpSat:
    """The whole formula as one integer programme. It is complete, so it comes after what may be quicker."""

    name = "cp-sat"

    def __init__(self) -> None:
        self._programmes: WeakKeyDictionary[Goal, Programme] = WeakKeyDictionary()

    def cost(self, question: Question, done: int) -> float:
        goal = question.goal
        return 5e3 if goal.loose or goal.wide else 2e7 if goal.cells is None else 1e5

    def step(self, question: Question, done: int, budget: Budget) -> PathResult:
        if (goal := question.goal) not in self._programmes:
            self._programmes[goal] = Programme(goal.problem, goal.formula, budget)
        path = self._programmes[goal].solve(question.box, budget)
        return Result(path)

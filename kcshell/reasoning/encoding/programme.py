"""A ground formula as a 0-1 linear programme for CP-SAT (Perron and Didier), which is exact on integers.

There is a variable for each value and for each cell of a table, tied by the marginal equalities of the local
polytope (Wainwright and Jordan, 2008). The connectives are clauses. Our sums are too long for the solver, so
each is written in digits with carries. The leading digit alone is a relaxation; the others are added only if
a solution turns out to lie within its rounding.
"""

import threading
import time
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from kcshell.arrays import Bools, Ints
from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.reasoning.encoding.clauses import Clauses
from kcshell.reasoning.encoding.cost_networks import CostNetwork
from kcshell.reasoning.encoding.grounding import GroundDiagram, conjuncts
from kcshell.reasoning.encoding.problem import Problem
from kcshell.reasoning.formulas import Formula

_LEADING_BITS = 26
_DIGIT_BITS = 16
_VARIABLE_BYTES = 3000
_COEFFICIENT_BYTES = 300


def run_solver(model: Any, budget: Budget) -> Any:
    """The `CpSolver` once it has an optimal solution of a `CpModel`, or None if there is no solution.

    One worker makes the answer the same on every run. CP-SAT calls any solution optimal if there is no
    objective. Its own handler of Ctrl-C is off, since it would replace Python's.
    """
    from ortools.sat.python import cp_model

    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.linearization_level = 1, 2
    solver.parameters.catch_sigint_signal = False
    solver.parameters.cp_model_presolve = False
    solver.parameters.cp_model_probing_level = solver.parameters.symmetry_level = 0
    running, ended = threading.Lock(), threading.Event()

    def solve() -> Any:
        with running:
            return None if ended.is_set() else solver.solve(model)

    budget.check()
    try:
        status = budget.interruptibly(solve)
    finally:
        ended.set()
        while running.locked():  # a solver that has not yet started does not hear this
            solver.stop_search()
            time.sleep(0.001)
    if status == cp_model.MODEL_INVALID:  # a fault of ours, which no larger budget would mend
        raise AssertionError(f"CP-SAT rejects the programme: {model.validate()}")
    if status not in (cp_model.OPTIMAL, cp_model.INFEASIBLE):
        raise BudgetError(f"CP-SAT stopped with the status {solver.status_name(status)}")
    return solver if status == cp_model.OPTIMAL else None


class Programme:
    """`model` is the `CpModel`, and `values` are its variables for the slots of a box."""

    def __init__(self, problem: Problem, formula: Formula, budget: Budget) -> None:
        def compiled(part: Formula) -> Formula:
            return GroundDiagram(problem.layout.names, problem.exact(part, budget.memory / 100, budget))

        clauses = Clauses(conjuncts(formula), problem.layout.slots, compiled)
        index = clauses.index(budget)
        self._network = network = CostNetwork(problem.layout, list(clauses.comparisons), budget)
        size = _VARIABLE_BYTES * (index.size + int(network.graph.cells[-1]))
        budget.reserve(size + _COEFFICIENT_BYTES * sum(map(np.count_nonzero, network.rows)), "the programme")

        from ortools.sat.python import cp_model

        self.model: Any = cp_model.CpModel()
        self._proto = self.model.proto
        self._variables(index.size - 1, 1)
        literals = np.where(index.literals > 0, index.literals - 1, index.literals).tolist()
        for start, end in budget.metered(pairwise(index.starts.tolist()), lambda _: 200, "the programme"):
            self._proto.constraints.add().bool_or.literals.extend(literals[start:end])
        self.values = [self.model.get_bool_var_from_proto_index(i) for i in range(network.graph.slots[-1])]
        self._columns = self._polytope(budget)
        self._truths = [variable - 1 for variable in clauses.comparisons.values()]
        self._digits: dict[tuple[int, bool], tuple[Ints, int, int]] = {}
        units = set(index.literals[index.starts[:-1][np.diff(index.starts) == 1]].tolist())
        for j, row in enumerate(network.rows):
            budget.check()
            if -self._truths[j] - 1 not in units:
                self._lead(j, True, row)
            if self._truths[j] + 1 not in units:
                self._lead(j, False, np.append(-row[:-1], -row[-1] - 1))

    def _variables(self, count: int, most: int) -> Ints:
        first = len(self._proto.variables)
        for _ in range(count):
            self._proto.variables.add().domain.extend((0, most))
        return np.arange(first, first + count)

    def _linear(self, variables: Sequence[int], factors: Sequence[int], least: int, most: int) -> Any:
        constraint = self._proto.constraints.add()
        constraint.linear.vars.extend(variables)
        constraint.linear.coeffs.extend(factors)
        constraint.linear.domain.extend((least, most))
        return constraint

    def _polytope(self, budget: Budget) -> Ints:
        """The variable of each entry of a row."""
        graph = self._network.graph
        for start, end in pairwise(graph.slots.tolist()):
            self._proto.constraints.add().exactly_one.literals.extend(range(start, end))
        slots = graph.slots[-1]
        columns = np.concatenate([np.arange(slots), self._variables(graph.cells[-1] - slots, 1)])
        for cells, own in self._network.marginals():
            budget.check()
            self._linear([*columns[cells].tolist(), *own], [1] * len(cells) + [-1] * len(own), 0, 0)
        return columns

    def _lead(self, j: int, truth: bool, row: Ints) -> None:
        shift = max(self._network.extent(row).bit_length() - _LEADING_BITS, 0)
        self._digit(j, truth, row, shift, -1, 0)

    def _digit(self, j: int, truth: bool, row: Ints, shift: int, owed: int, base: int) -> None:
        """Where comparison j has this truth, the row's digits above `shift` and a carry pay `base` × `owed`.

        What is left of the row is not negative, and must in turn pay for the carry.
        """
        graph, high = self._network.graph, (row >> shift).astype(np.int64)
        used = np.flatnonzero(high[:-1])
        variables, factors = self._columns[used].tolist(), high[used].tolist()
        if base:
            variables, factors = [*variables, owed], [*factors, -base]
        if shift:
            carry = int(self._variables(1, len(graph.slots) + len(graph.cells))[0])
            variables, factors = [*variables, carry], [*factors, 1]
            self._digits[j, truth] = row & ((1 << shift) - 1), shift, carry
        constraint = self._linear(variables, factors, -int(high[-1]), 2**40)
        constraint.enforcement_literal.append(self._truths[j] if truth else -self._truths[j] - 1)

    def solve(self, box: Bools, budget: Budget) -> Ints | None:
        """A solution in the box, if there is one. The digits that it has to add stay for later calls."""
        while True:
            model = self.model.clone()
            model.proto.constraints.add().bool_and.literals.extend((-1 - np.flatnonzero(~box)).tolist())
            if (solver := run_solver(model, budget)) is None:
                return None
            solution = np.array(list(solver.response_proto.solution), np.int64)
            path = np.flatnonzero(solution[: len(box)]) - self._network.graph.slots[:-1]
            claims = enumerate(zip(solution[self._truths].tolist(), self._network.sums(path), strict=True))
            wrong = [(j, bool(truth)) for j, (truth, total) in claims if truth != (total >= 0)]
            if not wrong:
                return path
            for j, truth in wrong:
                row, shift, carry = self._digits.pop((j, truth))
                lower = max(shift - _DIGIT_BITS, 0)
                self._digit(j, truth, row, lower, carry, 1 << (shift - lower))

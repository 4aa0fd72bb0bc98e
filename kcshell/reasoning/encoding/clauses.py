"""Ground formulas as clauses, where their diagram would be too wide.

Variable i + 1 says that a box's slot i is its feature's value. A feature has at least one, and all
that it has agree on every atom, so any one of them will do.
"""

from array import array
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from kcshell.arrays import Bools
from kcshell.budget import Budget
from kcshell.compiler.searching.max_sum import ClauseIndex
from kcshell.models.sums import Comparison
from kcshell.reasoning.encoding.grounding import (
    GroundComparison,
    GroundDiagram,
    constraint_cases,
    has_few_cases,
)
from kcshell.reasoning.formulas import And, Exists, Formula, Not, Xor, any_of, subformulas

_LITERAL_BYTES = 100

_CONFLICTS = 2000
"""The solver returns after this many, so that the budget and Ctrl-C are heard."""


def is_propositional(formula: Formula, quantifiers: bool = True) -> bool:
    """Whether a ground formula only joins tests of single features.

    It may have `quantifiers` over few values, but none inside another, whose cases would multiply.
    """
    for part in subformulas(formula):
        if isinstance(part, GroundDiagram):
            if len(part.diagram.layers) > 1:
                return False
        elif isinstance(part, Exists):
            if not (quantifiers and has_few_cases(part) and is_propositional(part.body, False)):
                return False
        elif not isinstance(part, (And, Not, Xor)):
            return False
    return True


def satisfiable(solver: Any, assumptions: list[int], budget: Budget) -> bool:
    """Without `expect_interrupt`, PySAT would put a handler of its own in place of Python's for Ctrl-C."""
    while True:
        budget.check()
        solver.conf_budget(_CONFLICTS)
        if (found := solver.solve_limited(assumptions, expect_interrupt=True)) is not None:
            return bool(found)


def off_main_thread(call: Callable[..., Any], *arguments: Any) -> Any:
    """For PySAT's totalizers. On the main thread they replace Python's handler of Ctrl-C, and if it comes
    they raise an error of their own and never put the handler back.
    """
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(call, *arguments).result()


class Clauses:
    """Formulas over the features that have these `slots` in a box. `compiled` gives a quantifier's diagram.

    They are encoded under the budget of the first question, and a later one goes on where that stopped.
    Each of the `comparisons` gets a variable that no clause defines.
    """

    def __init__(
        self,
        constraints: Iterable[Formula],
        slots: Mapping[str, slice],
        compiled: Callable[[Formula], Formula] | None = None,
    ) -> None:
        self._slots = {name: range(part.start + 1, part.stop + 1) for name, part in slots.items()}
        self._size = self._variables = sum(map(len, self._slots.values()))
        self._waiting, self._compiled = deque(constraints), compiled
        self._clauses: list[list[int]] = [list(values) for values in self._slots.values()]
        self._known: dict[object, int] = {}
        self.comparisons: dict[Comparison, int] = {}
        self._literals, self._starts = array("q"), array("q", [0])
        self._index: ClauseIndex | None = None
        self._loaded = 0

    def index(self, budget: Budget) -> ClauseIndex:
        while self._waiting or self._clauses:
            budget.reserve(_LITERAL_BYTES * len(self._literals), "the clauses")
            for clause in self._clauses:
                self._literals.extend(clause)
                self._starts.append(len(self._literals))
            self._clauses.clear()
            if self._waiting:
                match constraint := self._waiting[0]:
                    case Not(body=And(parts=parts)):
                        clause = [-self._literal(part, budget) for part in parts]
                    case _:
                        clause = [self._literal(constraint, budget)]
                self._clauses.append(clause)
                self._waiting.popleft()
        if self._index is None:
            starts, literals = np.array(self._starts), np.array(self._literals)
            order, size = np.argsort(literals), self._variables + 1
            places = np.searchsorted(literals[order], np.arange(-size, size + 1))
            holders = np.searchsorted(starts, order, "right") - 1
            self._index = ClauseIndex(starts, literals, places, holders, size)
        return self._index

    def _literal(self, formula: Formula, budget: Budget) -> int:
        """A literal that is true just where the formula is (Tseitin's encoding)."""
        if isinstance(formula, Not):
            return -self._literal(formula.body, budget)
        if formula not in self._known:
            self._known[formula] = self._defined(formula, budget)
        return self._known[formula]

    def _fresh(self) -> int:
        self._variables += 1
        return self._variables

    def _defined(self, formula: Formula, budget: Budget) -> int:
        match formula:
            case GroundComparison(comparison=comparison):
                if comparison not in self.comparisons:
                    self.comparisons[comparison] = self._fresh()
                return self.comparisons[comparison]
            case GroundDiagram():
                return self._diagram(formula, budget)
            case Exists() if is_propositional(formula):
                return self._literal(any_of(constraint_cases(formula, budget)), budget)
            case Exists():
                assert self._compiled
                return self._literal(self._compiled(formula), budget)
        parts, new = [self._literal(part, budget) for part in formula.operands], self._fresh()
        if isinstance(formula, Xor):
            a, b = parts
            self._clauses += [[-new, a, b], [-new, -a, -b], [new, -a, b], [new, a, -b]]
        else:
            self._clauses += [[new, *(-part for part in parts)], *([-new, part] for part in parts)]
        return new

    def _diagram(self, formula: GroundDiagram, budget: Budget) -> int:
        """Under each value of its feature, a node is as true as the child."""
        diagram = formula.diagram
        if len(diagram.layers) == 1:
            ((level, layer),) = diagram.layers.items()
            return self._test(formula.names[level], tuple(layer[diagram.root].tolist()))
        self._clauses.append([true := self._fresh()])
        nodes = [-true, true]
        for _, level, edges in budget.metered(diagram.tests(), lambda _: 20 * _LITERAL_BYTES, "the clauses"):
            nodes.append(new := self._fresh())
            name = formula.names[level]
            for child, values in edges.items():
                test = self._test(name, tuple(value in values for value in range(len(self._slots[name]))))
                self._clauses += [[-test, -new, nodes[child]], [-test, new, -nodes[child]]]
        return nodes[-1 if diagram.layers else diagram.root]

    def _test(self, name: str, marks: tuple[int, ...]) -> int:
        """That the feature has one of the marked values."""
        if (name, marks) not in self._known:
            new = self._known[name, marks] = self._fresh()
            self._known[name, tuple(not mark for mark in marks)] = -new
            for side, wanted in ((new, True), (-new, False)):
                slots = [slot for slot, mark in zip(self._slots[name], marks, strict=True) if mark == wanted]
                self._clauses += [[-side, *slots], *([-slot, side] for slot in slots)]
        return self._known[name, marks]

    @cached_property
    def _solver(self) -> Any:
        from pysat.solvers import Solver

        return Solver("glucose4")

    def solutions(self, box: Bools, budget: Budget) -> Bools | None:
        """A box inside this one whose every input satisfies the clauses, if any input does."""
        self.index(budget)
        for clause in budget.metered(
            range(self._loaded, len(self._starts) - 1), lambda _: 100, "the clauses"
        ):
            self._solver.add_clause(self._literals[self._starts[clause] : self._starts[clause + 1]].tolist())
            self._loaded += 1
        if not satisfiable(self._solver, (-1 - np.flatnonzero(~box)).tolist(), budget):
            return None
        return np.array(self._solver.get_model()[: self._size], np.int64) > 0

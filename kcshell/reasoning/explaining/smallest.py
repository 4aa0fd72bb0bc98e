"""`why --smallest`: a sufficient reason with the fewest features, or cardinality-minimal AXp.

No one method is best on all models, so they take turns. They share a lower bound on the size and the best
reason so far, and the search ends when those meet. A set counts only once a search finds no counterexample.
"""

from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import filterfalse

import numpy as np

from kcshell.arrays import Ints
from kcshell.budget import Budget, clock
from kcshell.compiler.searching.buckets import Scope, Step, extent, plan, require_small
from kcshell.compiler.searching.pareto_elimination import BITS, Progress, fewest_fixed
from kcshell.errors import BudgetError
from kcshell.reasoning.encoding.cells import NoCellsError, cover
from kcshell.reasoning.encoding.clauses import off_main_thread, satisfiable
from kcshell.reasoning.encoding.cost_networks import CostNetwork
from kcshell.reasoning.encoding.grounding import conjuncts, names_in
from kcshell.reasoning.encoding.problem import Problem
from kcshell.reasoning.explaining.message_programme import solve_messages
from kcshell.reasoning.explaining.neighbourhood import Neighbourhood
from kcshell.reasoning.formulas import Formula, all_of

Turns = Generator[Progress, None, None]

_SCHEDULE = {
    "branch-and-bound": (0.0, 1.0),
    "pareto-elimination": (0.05, 8.0),
    "cp-sat": (0.3, 8.0),
    "hitting-sets": (0.15, 1.0),
}
"""How many seconds branch and bound has before a method starts, and its share of the time from then on."""

_TURN = 0.02
_MOST_RIVALS = 100
_CLAUSE_BYTES = 300


class SmallestReason:
    """`best` is always sufficient, and no reason has fewer than `bound` features.

    The methods name features by their levels.
    """

    def __init__(self, nearby: Neighbourhood, reason: Collection[str]) -> None:
        self.nearby, self.best, self.bound = nearby, frozenset(reason), 0
        self._budget, self._problem = nearby.budget, nearby.explainer.problem
        self._layout = self._problem.layout

    def prove(self) -> frozenset[str]:
        """The method whose next turn is due soonest takes it. One that does not fit gives way."""
        methods = {
            "branch-and-bound": self._branch_and_bound(),
            "pareto-elimination": self._eliminating(fewest_fixed),
            "cp-sat": self._eliminating(solve_messages),
            "hitting-sets": self._hitting_sets(),
        }
        due = {name: wait for name, (wait, _) in _SCHEDULE.items() if name not in self._budget.without}
        refusal = "every method that could answer this is switched off"
        with ExitStack() as stack:
            for method in methods.values():
                stack.callback(method.close)
            while self.bound < len(self.best):
                if not due:
                    raise BudgetError(refusal)
                name, start = min(due, key=due.__getitem__), clock()
                self.nearby.method = name
                try:
                    while self.bound < len(self.best) and clock() <= start + _TURN:
                        self._budget.check()
                        self._hear(*next(methods[name]))
                    due[name] += (clock() - start) / _SCHEDULE[name][1]
                except (StopIteration, BudgetError) as error:
                    self._budget.check()
                    refusal = str(error) or refusal
                    del due[name]
        return self.best

    def _hear(self, bound: int, levels: Sequence[int] | None) -> None:
        self.bound = max(self.bound, bound)
        if levels is not None and len(levels) < len(self.best):
            names = frozenset(self._layout.names[level] for level in levels)
            if self.nearby.counterexample(names) is None:
                self.best = names

    def _branch_and_bound(self) -> Turns:
        if (paths := self.nearby.inputs.only_paths(self._budget)) is not None:
            for names in self.nearby.searched(paths, True):
                yield (0, None) if names is None else (len(names), [self._layout.levels[n] for n in names])

    def _eliminating(
        self, method: Callable[[list[Step], dict[int, int], Budget], Iterator[Progress]]
    ) -> Turns:
        if self._steps:
            own = {self._layout.levels[name]: self.nearby.case.positions[name] for name in self.nearby.names}
            yield from method(self._steps, own, self._budget)

    @cached_property
    def _steps(self) -> list[Step]:
        """There are none unless a counterexample need meet only one comparison, and elimination fits."""
        if len(self.nearby.inputs.parts) == 1:
            (finder,) = self.nearby.inputs.finders(self._budget)
            with suppress(NoCellsError, BudgetError):
                tables = _tables(self._problem, finder.formula, self._budget)
                return plan(self._layout.arities, tables, self._budget)
        return []

    def _hitting_sets(self) -> Turns:
        """Every reason meets every CXp (Ignatiev, Narodytska, Asher and Marques-Silva, 2020).

        A least hitting set of the CXps so far is extended greedily, by new CXps, until it is sufficient.
        """
        from pysat.card import ITotalizer
        from pysat.solvers import Solver

        nearby, levels, uses = self.nearby, self._layout.levels, Counter[str]()
        with (
            Solver("glucose4") as solver,
            off_main_thread(ITotalizer, [levels[n] + 1 for n in nearby.names], 1, len(levels)) as counter,
        ):
            solver.append_formula(counter.cnf.clauses)
            while True:
                found, bound = None, self.bound
                if counter.ubound < bound:
                    self._budget.reserve(_CLAUSE_BYTES * len(counter.cnf.clauses), "the smallest reason")
                    off_main_thread(counter.increase, counter.ubound + 1)
                    solver.append_formula(counter.cnf.clauses[len(counter.cnf.clauses) - counter.nof_new :])
                else:
                    with suppress(BudgetError):
                        found = satisfiable(solver, [-counter.rhs[bound]], self._budget.within(_TURN))
                if not found:
                    yield 0 if found is None else bound + 1, None
                    continue
                model = set(solver.get_model())
                held = [name for name in nearby.names if levels[name] + 1 in model]
                while len(held) < len(self.best) and (path := nearby.counterexample(held)) is not None:
                    changed = nearby.changed(path)
                    for name in sorted(changed, key=uses.__getitem__):
                        if name in changed and (path := nearby.overturned(set(changed) - {name})) is not None:
                            changed = nearby.changed(path)
                        yield 0, None
                    solver.add_clause([levels[name] + 1 for name in changed])
                    uses.update(changed)
                    held.append(max(changed, key=uses.__getitem__))
                yield 0, [levels[name] for name in held]


def _tables(problem: Problem, formula: Formula, budget: Budget) -> list[tuple[Scope, Ints]]:
    """A sum for each comparison, which is negative wherever it or a constraint fails.

    A constraint is a table of penalties. Entries are rounded down, which can only make more sets look
    sufficient, so a lower bound on their size holds.
    """
    layout, parts = problem.layout, conjuncts(formula)
    cells = cover(problem, all_of(filterfalse(problem.is_constraint, parts)), _MOST_RIVALS, budget)
    if not cells or any(len(cell.comparisons) != 1 or cell.guard.layers for cell in cells):
        raise NoCellsError
    network = CostNetwork(layout, [cell.comparisons[0] for cell in cells], budget)
    graph, entries, slots = network.graph, np.array(network.rows).T, list(layout.slots.values())
    tables: list[tuple[Scope, Ints]] = [((), entries[-1])]
    tables += [((level,), entries[part]) for level, part in enumerate(slots) if entries[part].any()]
    for table in range(len(graph.tables) - 1):
        levels = graph.axes[graph.tables[table] : graph.tables[table + 1]].tolist()
        groups = [graph.groups[slots[level]] - graph.firsts[level] for level in levels]
        require_small(map(len, groups))
        places = np.ravel_multi_index(np.ix_(*groups), [group[-1] + 1 for group in groups])
        tables.append((tuple(levels), entries[graph.cells[table] + places]))
    penalties = np.array([[-extent(tables) - 1] * len(cells), [0] * len(cells)], object)
    for constraint in filter(problem.is_constraint, parts):
        levels = sorted(layout.levels[name] for name in names_in(constraint))
        size = require_small(shape := [layout.arities[level] for level in levels])
        budget.reserve(16 * size * len(cells) * len(parts), "the smallest reason")
        codes = dict(zip(levels, np.indices(shape, np.int32).reshape(len(shape), size), strict=True))
        holds = problem.constraint(constraint, budget).holds(codes, size)
        tables.append((tuple(levels), penalties[holds.astype(int)].reshape(*shape, -1)))
    shift = max((extent(tables) * (len(layout) + 1)).bit_length() - BITS, 0)
    return [(scope, np.array(table >> shift, np.int64)) for scope, table in tables]

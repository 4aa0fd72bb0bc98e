"""The cheapest input of a box that satisfies a ground formula, where each value has a cost."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from kcshell.arrays import Bools, Indices, Ints
from kcshell.budget import Budget
from kcshell.compiler import diagram as logic
from kcshell.compiler.max_plus import Paths
from kcshell.compiler.searching.cheapest_path import always_holds, cheapest_path
from kcshell.compiler.trellis import build_trellis
from kcshell.errors import BudgetError
from kcshell.models.sums import RANGE, Comparison, Term
from kcshell.reasoning.encoding.cells import Cell
from kcshell.reasoning.encoding.grounding import GroundComparison
from kcshell.reasoning.encoding.problem import is_wide
from kcshell.reasoning.formulas import Formula, all_of
from kcshell.reasoning.solving.searches.questions import ALWAYS
from kcshell.reasoning.solving.witness_search import WitnessSearch

BRANCH_AND_BOUND, REPEATED_SEARCH = "branch-and-bound", "repeated-search"
BRIEF, _LONG = 10**5, 4 * 10**8
"""Steps of branch and bound. A long search takes about a second, after which the solvers take over."""

_FEW_CONSTRAINTS = 16


@dataclass
class Cheapest:
    """The best input so far. It stands if the budget runs out."""

    path: Ints | None = None
    cost: int = RANGE
    method: str = BRANCH_AND_BOUND


class CostSearch:
    """Costs are whole numbers by slot, and not negative. An array of objects may hold larger ones."""

    def __init__(self, finder: WitnessSearch, budget: Budget) -> None:
        self.finder, self.problem, self.budget = finder, finder.problem, budget
        self._latest: tuple[Cell, dict[str, int], Paths] | None = None

    @cached_property
    def _cells(self) -> Sequence[Cell] | None:
        """The formula as a union of cells, if branch and bound may try them."""
        finder, budget = self.finder, self.budget
        if finder.cells is None or len(finder.loose) > _FEW_CONSTRAINTS or not self.problem.layout.names:
            return None
        if not budget.without.isdisjoint((BRANCH_AND_BOUND, "max-plus")):
            return None
        guard = self.problem.guard(all_of(finder.loose), budget)
        guards = (
            logic.conjunction([c.guard, guard], budget) if finder.loose else c.guard for c in finder.cells
        )
        return [Cell(c.comparisons or ALWAYS, g) for c, g in zip(finder.cells, guards, strict=True) if g.root]

    def _trellises(self, box: Bools) -> Iterator[Paths]:
        """One for each cell. Where they would be wide, the features that the box fixes are left out."""
        for cell in self._cells or ():
            if not self.finder.wide:
                yield self.finder.paths(cell.comparisons, cell.guard, self.budget)
                continue
            layout = self.problem.layout
            fixed = {n: int(box[s].argmax()) for n, s in layout.slots.items() if box[s].sum() == 1}
            if self._latest and self._latest[0] is cell and self._latest[1].items() <= fixed.items():
                yield self._latest[2]  # it serves every box within its own
                continue
            parts = [
                Comparison(each.constant, tuple(_restricted(term, fixed) for term in each.terms))
                for each in cell.comparisons
            ]
            if is_wide(layout, {term.scope for part in parts for term in part.terms}):
                raise BudgetError("the trellis is too wide")
            self._latest = None  # so that two are never held at once
            self._latest = cell, fixed, Paths(build_trellis(layout, parts, self.budget, guard=cell.guard))
            yield self._latest[2]

    def improve(self, best: Cheapest, box: Bools, costs: Ints, effort: int) -> bool:
        """By branch and bound alone. Says whether nothing cheaper is left."""
        with suppress(BudgetError):
            proved = self._cells is not None and costs.dtype != object
            for paths in self._trellises(box) if proved else ():
                path, cost, ended = cheapest_path(*_arrays(paths), box, costs, best.cost, effort)
                if cost < best.cost:
                    best.path, best.cost = path, cost
                proved &= ended
            return proved
        self.budget.check()
        return False

    def minimise(self, best: Cheapest, box: Bools, costs: Ints) -> None:
        """If branch and bound does not settle it, bisect on the cost, with a search for each bound."""
        if self.improve(best, box, costs, BRIEF) or self.improve(best, box, costs, _LONG):
            return
        best.method, starts = REPEATED_SEARCH, self.problem.layout.starts
        shift = max((len(starts) * int(costs.max(initial=0))).bit_length() - 58, 0)
        leading = (costs >> shift).astype(np.int64)

        def found(formula: Formula) -> Ints | None:
            search = WitnessSearch(self.problem, self.finder.formula & formula, self.budget)
            path = search.find(box, self.budget)
            if path is not None and (cost := int(costs[starts + path].sum())) < best.cost:
                best.path, best.cost = path, cost
            return path

        if best.path is None:
            if (path := self.finder.find(box, self.budget)) is None:
                return
            best.path, best.cost = path, int(costs[starts + path].sum())
        least, most, halve = 0, int(leading[starts + best.path].sum()), False
        while least < most:  # every other bound is just below the best, which ends it if that is the least
            bound = (least + most) // 2 if (halve := not halve) else most - 1
            if (path := found(self._at_most(leading, bound))) is None:
                least = bound + 1
            else:
                most = int(leading[starts + path].sum())
        tried: list[Formula] = []
        while (
            shift
            and (path := found(all_of([self._at_most(leading, best.cost >> shift), *tried]))) is not None
        ):
            same = costs == np.repeat(costs[starts + path], self.problem.layout.arities)
            tried.append(self._at_most(same.astype(np.int64), len(starts) - 1))

    def _at_most(self, costs: Ints, bound: int) -> Formula:
        slots = self.problem.layout.slots.items()
        terms = (Term((name,), -costs[own]) for name, own in slots if costs[own].any())
        return GroundComparison(Comparison(bound, tuple(terms)))

    @cached_property
    def _others(self) -> WitnessSearch:
        return WitnessSearch(self.problem, ~self.finder.formula, self.budget)

    def holds_throughout(self, box: Bools) -> bool:
        """Whether every input of the box satisfies the formula."""
        with suppress(BudgetError):
            if self._cells is not None and len(self._cells) == 1:
                return always_holds(*_arrays(next(self._trellises(box))), box)
        return self._others.find(box, self.budget) is None


def _arrays(paths: Paths) -> tuple[Ints, Indices, Ints, Ints]:
    return paths.levels, paths.targets, paths.weights_by_edge, paths.trellis.start


def _restricted(term: Term, fixed: dict[str, int]) -> Term:
    return reduce(lambda t, name: t.fixed(name, fixed[name]) if name in fixed else t, term.scope, term)

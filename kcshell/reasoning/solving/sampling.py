"""Monte Carlo: independent draws by ancestral sampling and rejection, and how many of them are hits."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from kcshell.arrays import Bools
from kcshell.budget import Budget
from kcshell.compiler.diagram import Diagram
from kcshell.errors import BudgetError, KcshellError
from kcshell.machine import cores
from kcshell.models.table import Table
from kcshell.reasoning.encoding.distributions import WeightedSpace
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.encoding.ordering import encode, has_small_guards
from kcshell.reasoning.encoding.problem import Problem
from kcshell.reasoning.encoding.space import Space
from kcshell.reasoning.formulas import (
    Decision,
    Exists,
    Formula,
    Threshold,
    all_of,
    models_in,
    subformulas,
)
from kcshell.reasoning.solving.draws import AncestralSampler, DrawEvaluator, as_table
from kcshell.reasoning.solving.rows import RowEvaluator, free_names

NO_WEIGHT = "what is assumed or given has probability 0 under this distribution"

_BATCH_CELLS = 2_000_000
_GUARD_BYTES = 2**30
_CHECKS_AT_ONCE = 16

_DRAW_SECONDS, _ENTRY_SECONDS, _ATOM_SECONDS = 3e-9, 3e-10, 5e-10
"""What one draw costs on two cores: for each feature, each entry of a model, and each subformula."""

Source = Callable[[int], Table]
"""Draws this many inputs, with a column for each feature of a space."""


def source_within(
    problem: Problem, diagram: Diagram, random: np.random.Generator, budget: Budget
) -> Source | None:
    """Draws from the problem's measure given the diagram, unless that has no weight."""
    if not diagram.root or (trellis := problem.trellis((), diagram, budget)).log_mass == -math.inf:
        return None
    draw = AncestralSampler(trellis)
    return lambda count: as_table(problem.space, problem.layout.names, draw(count, random))


def _constraints_in(given: Formula) -> Formula:
    return all_of(
        part
        for part in conjuncts(given)
        if not any(isinstance(atom, Decision | Threshold) for atom in subformulas(part))
    )


def _within_small_guard(plain: Formula, weighted: WeightedSpace, budget: Budget) -> tuple[Problem, Formula]:
    """The constraints' encoding and themselves or, if their diagram is too wide, those on one feature."""
    problem = encode([plain], weighted, budget)
    if conjuncts(plain) and not has_small_guards(problem, budget):
        kept = () if "guards" in budget.without else conjuncts(plain)
        plain = all_of(part for part in kept if len(free_names(part)) == 1)
        problem = encode([plain], weighted, budget)
    return problem, plain


def plain_source(
    weighted: WeightedSpace, given: Formula, random: np.random.Generator, budget: Budget
) -> Source:
    """Draws that satisfy the constraints of `given`, unless those are too wide and are left to rejection.

    No classifier is compiled, so any width of those will do.
    """
    plain = _constraints_in(given)
    if (rows := weighted.rows) is not None:
        if not len(kept := np.flatnonzero(RowEvaluator(rows, budget, weighted.space).holds(plain))):
            raise KcshellError(NO_WEIGHT)
        return lambda count: rows.select(random.choice(kept, count))
    problem, _ = _within_small_guard(plain, weighted, budget)
    if (source := source_within(problem, problem.guard(problem.formulas[0], budget), random, budget)) is None:
        raise KcshellError(NO_WEIGHT)
    return source


def batch_size(space: Space, budget: Budget) -> int:
    return max(min(_BATCH_CELLS, budget.memory // 64) // (len(space.features) + 50), 1)


def batches(
    source: Source, size: int, formula: Formula, given: Formula, space: Space, budget: Budget
) -> Iterator[tuple[Table, Bools]]:
    """Without end: the draws that satisfy `given`, and which of them satisfy the formula."""
    while True:
        rows = RowEvaluator(source(size), budget, space)
        allowed = rows.holds(given)
        yield rows.table.select(allowed), rows.holds(formula)[allowed]


class Trials:
    """Draws that satisfy `given`, decided by the true classifiers, in numbered batches on all cores.

    A batch's draws depend only on the seed and its number. Of all `draws`, `kept` satisfy `given`, and
    `hits` the formula too. `seconds` is what one draw is forecast to cost.
    """

    def __init__(
        self, formula: Formula, given: Formula, weighted: WeightedSpace, seed: int | None, budget: Budget
    ) -> None:
        self._formula, self._given, self._weighted = formula, given, weighted
        self._seeds, self.size = np.random.SeedSequence(seed), batch_size(weighted.space, budget)
        self._draw_within(*_within_small_guard(_constraints_in(given), weighted, budget), budget)

    def _draw_within(self, problem: Problem, plain: Formula, budget: Budget) -> None:
        guard = problem.guard(problem.formulas[0], budget)
        if not guard.root or (trellis := problem.trellis((), guard, budget)).log_mass == -math.inf:
            raise KcshellError(NO_WEIGHT)
        self._problem, self._guard, self._draw = problem, guard, AncestralSampler(trellis)
        self._evaluator = DrawEvaluator(problem.space, problem.layout.names)
        self._ensured = set(conjuncts(plain))
        rest = [part for part in conjuncts(self._given) if part not in self._ensured]
        self._checks = [all_of(rest[i : i + _CHECKS_AT_ONCE]) for i in range(0, len(rest), _CHECKS_AT_ONCE)]
        self.draws = self.kept = self.hits = 0
        parts = list(subformulas(self._formula, *rest))
        cases = max((self._evaluator.cases(part) for part in parts if isinstance(part, Exists)), default=0)
        entries = sum(len(m.factors) * len(m.labels) for m in models_in(self._formula, *rest))
        deciding = (1 + min(cases, 10**4)) * (entries * _ENTRY_SECONDS + len(parts) * _ATOM_SECONDS)
        self.seconds = (len(problem.layout) + 5) * _DRAW_SECONDS + deciding

    def avoid_rejection(self, budget: Budget) -> None:
        """Begin again within the diagram of constraints that seemed too wide, if it fits after all."""
        plain = _constraints_in(self._given)
        if self._ensured.issuperset(conjuncts(plain)) or "guards" in budget.without:
            return
        with suppress(BudgetError):
            trial = replace(budget, memory=min(budget.memory, _GUARD_BYTES))
            self._draw_within(encode([plain], self._weighted, trial), plain, trial)

    def population(self, budget: Budget) -> int:
        """How many inputs can be drawn."""
        return self._guard.count(self._problem.layout.arities, budget)

    def run(self, batches: int, budget: Budget) -> None:
        """Those that ended within the budget count, up to the first that did not."""
        threads = max(min(cores(), batches, budget.memory // (32 * _BATCH_CELLS)), 1)
        for found in budget.in_threads(self._batch, self._seeds.spawn(batches), threads):
            if isinstance(found, BudgetError):
                raise found
            self.draws, self.kept, self.hits = (
                self.draws + self.size,
                self.kept + found[0],
                self.hits + found[1],
            )

    def _batch(self, seed: np.random.SeedSequence, budget: Budget) -> tuple[int, int] | BudgetError:
        try:
            budget.check()
            codes = self._draw(self.size, np.random.Generator(np.random.SFC64(seed)))
            allowed = np.ones(self.size, np.bool_)
            for check in self._checks:
                allowed &= self._evaluator.holds(check, codes, budget)
                if 2 * np.count_nonzero(allowed) < len(allowed):
                    codes, allowed = codes.compress(allowed, axis=1), allowed[allowed]
                if not len(allowed):
                    return 0, 0
            hits = allowed & self._evaluator.holds(self._formula, codes, budget)
        except BudgetError as error:
            return error
        return int(np.count_nonzero(allowed)), int(np.count_nonzero(hits))

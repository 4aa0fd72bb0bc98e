"""Ground formulas under one variable order, and their lower and upper MDDs by interval logic."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakKeyDictionary

from kcshell.arrays import Floats
from kcshell.budget import Budget
from kcshell.compiler import diagram as logic
from kcshell.compiler.building.exact import exact_diagram
from kcshell.compiler.diagram import Diagram
from kcshell.compiler.max_plus import Paths
from kcshell.compiler.ordering.orders import PrimalGraph, narrow_layout
from kcshell.compiler.trellis import Measure, Trellis, build_trellis, frontiers
from kcshell.compiler.variable_order import VariableOrder
from kcshell.models.sums import Comparison
from kcshell.reasoning.encoding.clauses import Clauses
from kcshell.reasoning.encoding.grounding import GroundComparison, GroundDiagram, comparisons_in, conjuncts
from kcshell.reasoning.encoding.space import Space
from kcshell.reasoning.formulas import And, Exists, Formula, Not, Xor

_WIDE_EDGES = 2**20
FEW_CONSTRAINTS = 100
"""The diagram of more may take long to build."""

Pair = tuple[Diagram, Diagram]
"""A subset and a superset of a formula; the same object twice if it is exact."""

Leaf = Callable[[Comparison, Diagram], Pair]
"""Bounds for a comparison, which need be right only where the guard holds."""


@dataclass(frozen=True, eq=False)
class Problem:
    """`loose` constraints are met as clauses and not by a guard, which only a search can do."""

    space: Space
    layout: VariableOrder
    measure: Measure
    formulas: Sequence[Formula]
    loose: frozenset[Formula] = frozenset()
    _plain: dict[Formula, bool] = field(default_factory=dict)
    _constraints: dict[Formula, Pair] = field(default_factory=dict)
    _guards: dict[tuple[Formula, ...], Diagram] = field(default_factory=dict)
    _clauses: dict[tuple[Formula, ...], Clauses] = field(default_factory=dict)
    _weights: WeakKeyDictionary[Diagram, tuple[float, Floats]] = field(default_factory=WeakKeyDictionary)

    @property
    def frontier(self) -> int:
        return max(map(len, frontiers(self.layout, scopes_in(self.formulas, self.measure))))

    @cached_property
    def wide(self) -> bool:
        """Whether a search should do without a trellis for as long as it can."""
        return is_wide(self.layout, scopes_in(self.formulas, self.measure))

    @property
    def margin(self) -> float:
        """More than the relative error that floating point can give a probability."""
        return 1e-12 * (len(self.layout) + 10)

    def is_constraint(self, formula: Formula) -> bool:
        """Whether it is free of comparisons, and so has an exact diagram by logic alone."""
        if formula not in self._plain:
            self._plain[formula] = not isinstance(formula, GroundComparison) and all(
                map(self.is_constraint, formula.operands)
            )
        return self._plain[formula]

    def constraint(self, formula: Formula, budget: Budget) -> Diagram:
        return self._bounds(formula, _no_leaf, logic.TRUE, self._constraints, budget)[0]

    def guard(self, formula: Formula, budget: Budget) -> Diagram:
        """The conjunction of those of the formula's conjuncts that are constraints."""
        parts = tuple(filter(self.is_constraint, conjuncts(formula)))
        if parts not in self._guards:
            if len(parts) > FEW_CONSTRAINTS and self.measure.factors and self.wide:
                self.trellis((), logic.TRUE, budget)  # fails at once if no diagram could be weighed
            self._guards[parts] = logic.conjunction((self.constraint(part, budget) for part in parts), budget)
        return self._guards[parts]

    def clauses(self, constraints: tuple[Formula, ...]) -> Clauses:
        if constraints not in self._clauses:
            self._clauses[constraints] = Clauses(constraints, self.layout.slots)
        return self._clauses[constraints]

    def trellis(self, comparisons: Sequence[Comparison], guard: Diagram, budget: Budget) -> Trellis:
        return build_trellis(self.layout, comparisons, budget, self.measure, guard)

    def _weighed(self, diagram: Diagram, budget: Budget) -> tuple[float, Floats]:
        if diagram not in self._weights:
            layout = self.layout
            if not diagram.layers and not self.measure.automaton and self.wide:  # its own order is narrower
                scopes = scopes_in((), self.measure)
                layout = narrow_layout(PrimalGraph(self.space.arities, scopes), budget)
            trellis = build_trellis(layout, (), budget, self.measure, diagram)
            self._weights[diagram] = trellis.log_mass, trellis.prior
        return self._weights[diagram]

    def log_mass(self, diagram: Diagram, budget: Budget) -> float:
        return self._weighed(diagram, budget)[0] if diagram.root else -float("inf")

    def prior(self, guard: Diagram, budget: Budget) -> Floats:
        """The probability of each class, given a satisfiable guard."""
        return self._weighed(guard, budget)[1]

    def exact(self, formula: Formula, limit: float, budget: Budget, edge_bytes: int = 16) -> Diagram:
        """The formula's diagram, unless it takes more than about `limit` nodes."""
        guard = self.guard(formula, budget)
        products = replace(budget, memory=int(min(budget.memory, 100 * (limit + guard.size) + 2**20)))

        def leaf(comparison: Comparison, within: Diagram) -> Pair:
            trellis = build_trellis(self.layout, [comparison], budget, guard=within)
            diagram = exact_diagram(Paths(trellis), limit + 2 * sum(trellis.widths), edge_bytes, budget)
            return diagram, diagram

        return self.bounds(formula, leaf, products)[0]

    def bounds(self, formula: Formula, leaf: Leaf, budget: Budget) -> Pair:
        guard = self.guard(formula, budget)
        if not guard.root:
            return guard, guard
        done: dict[Formula, Pair] = {}
        rest = [part for part in conjuncts(formula) if not self.is_constraint(part)]
        return _conjoined(
            [(guard, guard), *(self._bounds(part, leaf, guard, done, budget) for part in rest)], budget
        )

    def _bounds(
        self, formula: Formula, leaf: Leaf, guard: Diagram, done: dict[Formula, Pair], budget: Budget
    ) -> Pair:
        if self.is_constraint(formula):
            done = self._constraints
        if formula in done:
            return done[formula]
        if isinstance(formula, Exists):
            levels = [self.layout.levels[feature.name] for feature in formula.features]
            body = self._bounds(formula.body, leaf, logic.TRUE, {}, budget)
            done[formula] = _each(lambda side: logic.quantified(side[0], levels, budget), [body])
            return done[formula]
        parts = [self._bounds(part, leaf, guard, done, budget) for part in formula.operands]
        match formula:
            case GroundComparison():
                pair = leaf(formula.comparison, guard)
            case GroundDiagram(names=names):
                levels_of = {level: self.layout.levels[names[level]] for level in formula.diagram.layers}
                pair = (logic.moved(formula.diagram, levels_of, budget),) * 2
            case Not():
                pair = _negated(parts[0])
            case Xor() if all(lower is upper for lower, upper in parts):
                pair = (logic.exclusive_or(parts[0][0], parts[1][0], budget),) * 2
            case Xor():
                cases = [_conjoined([one, _negated(other)], budget) for one, other in (parts, parts[::-1])]
                pair = _each(lambda side: logic.disjunction(side, budget), cases)
            case _:
                assert isinstance(formula, And)
                pair = _conjoined(parts, budget)
        done[formula] = pair
        return pair


def _no_leaf(comparison: Comparison, guard: Diagram) -> Pair:
    raise AssertionError("a constraint holds no comparison")


def _each(operation: Callable[[list[Diagram]], Diagram], pairs: Sequence[Pair]) -> Pair:
    """Apply a monotone operation to the lower sides and to the upper sides."""
    lower = operation([pair[0] for pair in pairs])
    return lower, lower if all(a is b for a, b in pairs) else operation([pair[1] for pair in pairs])


def _conjoined(pairs: Sequence[Pair], budget: Budget) -> Pair:
    return _each(lambda side: logic.conjunction(side, budget), pairs)


def _negated(pair: Pair) -> Pair:
    return pair[1].negation, pair[0].negation


def is_wide(layout: VariableOrder, scopes: set[tuple[str, ...]], most: int = _WIDE_EDGES) -> bool:
    """Whether the trellis of these tables is large, and far larger than they are."""
    arities, fronts = layout.arities, frontiers(layout, scopes)
    edges = sum(math.prod(arities[i] for i in (*front, level)) for level, front in enumerate(fronts[:-1]))
    return edges > most and edges > 32 * table_cells(layout, scopes)


def table_cells(layout: VariableOrder, scopes: set[tuple[str, ...]]) -> int:
    return sum(math.prod(layout.arities[layout.levels[name]] for name in scope) for scope in scopes)


def scopes_in(formulas: Sequence[Formula], measure: Measure) -> set[tuple[str, ...]]:
    """Those of the comparisons' tables and the measure's."""
    terms = (term for comparison in comparisons_in(*formulas) for term in comparison.terms)
    return {term.scope for term in terms} | {factor.scope for factor in measure.factors}

"""Variable ordering for small decision diagrams, by path decomposition and simulated annealing.

A forest starts from an order of optimal path-width and any other graph from a greedy one. Annealing
then lowers an estimate of the diagram's size, without widening a forest's frontier.

A level is no wider than its prefixes are many, nor than its blocks times its suffixes. The additive
rule gives it a width in proportion to Σ over blocks of √probability, times the square root of the
spread of the partial sums that can still end near zero: so it pays to keep features of even odds out
of the frontier, and weak ones at the ends.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations

import numpy as np

from kcshell.arrays import Floats, Ints
from kcshell.budget import Budget
from kcshell.compiler.ordering.pathwidth import forest_order
from kcshell.compiler.trellis import Measure, build_trellis, frontiers
from kcshell.compiler.variable_order import VariableOrder
from kcshell.jit import kernel
from kcshell.models.sums import FAR, Comparison

_LONG_SUM = 300
"""A sum over this many features is nearly always smooth."""

_MOST_MOVES = 200_000
"""About a fifth of a second of annealing, past which diagrams hardly shrink."""

_LARGEST_TABLE = 2**18
"""With a larger table the blocks outweigh the nodes, so the narrowest order is the best."""

_MOST_BLOCKS = 2**26
"""With more at one level, no order near the narrowest gives a trellis that fits in memory."""

_WIDTH = 0.2
"""A level of one block has about this many nodes, times √features / eps, times its spread's root."""

_BLOCK_COST = 2.0
"""What a block of the trellis costs, in nodes."""

_ONE, _LOG_ARITY, _LOG_ROOTS, _PREFIX, _STRENGTH, _COST = range(6)
"""A feature's traits. 1, its log arity and log Σ √P(value) add up over a frontier; its log arity again
and its share of the variance add up over a prefix."""


@dataclass(frozen=True, eq=False)
class PrimalGraph:
    """Features, with an edge between any two of one table."""

    arities: Mapping[str, int]
    scopes: Collection[Sequence[str]]

    @cached_property
    def neighbours(self) -> list[list[int]]:
        numbers = {name: i for i, (name, arity) in enumerate(self.arities.items()) if arity > 1}
        found: list[set[int]] = [set() for _ in self.arities]
        for scope in self.scopes:
            for a, b in combinations([numbers[name] for name in scope if name in numbers], 2):
                found[a].add(b)
                found[b].add(a)
        return [sorted(others) for others in found]

    @cached_property
    def adjacency(self) -> tuple[Ints, Ints]:
        """Vertex v and its neighbours are `others[starts[v]:starts[v + 1]]`."""
        starts = np.cumsum([0, *(len(others) + 1 for others in self.neighbours)])
        return starts, np.array(
            [u for v, others in enumerate(self.neighbours) for u in (v, *others)], np.int64
        )

    @cached_property
    def is_forest(self) -> bool:
        degrees = [len(others) for others in self.neighbours]
        peeled = [vertex for vertex, degree in enumerate(degrees) if degree <= 1]
        for vertex in peeled:
            for other in self.neighbours[vertex]:
                degrees[other] -= 1
                if degrees[other] == 1:
                    peeled.append(other)
        return len(peeled) == len(degrees)

    def layout(self, order: Iterable[int]) -> VariableOrder:
        known = list(self.arities)
        names = tuple(known[vertex] for vertex in order)
        return VariableOrder(names, tuple(self.arities[name] for name in names))


@kernel
def _walk(
    order: Ints,
    first: int,
    end: int,
    starts: Ints,
    others: Ints,
    traits: Floats,
    shape: Floats,
    lasts: Ints,
    rows: Floats,
) -> float:
    """Recompute positions [first, end) of an order, and give their cost.

    `lasts[v]` is the last position among v and its neighbours. `rows[p]` holds, before position p, the
    traits' totals over the frontier or the prefix, and the cost of the level above. `shape` holds the
    total log size, the width per unit of spread, the cost of a block, and the largest frontier allowed.
    """
    for p in range(first, end):
        for i in range(starts[order[p]], starts[order[p] + 1]):
            if lasts[others[i]] < end:
                lasts[others[i]] = p
    cost = 0.0
    for p in range(first, end):
        vertex, row = order[p], rows[p + 1]
        for trait in range(_COST):
            row[trait] = rows[p, trait] + traits[vertex, trait]
        for i in range(starts[vertex], starts[vertex + 1]):
            if lasts[others[i]] == p:
                for trait in range(_PREFIX):
                    row[trait] -= traits[others[i], trait]
        spread = math.sqrt(abs(row[_STRENGTH] * (1 - row[_STRENGTH])) + 1e-9)
        additive = shape[1] * math.exp(min(row[_LOG_ROOTS], 600.0)) * math.sqrt(spread)
        exact = min(row[_PREFIX], row[_LOG_ARITY] + shape[0] - row[_PREFIX])
        width = additive if exact > 300 else 1 / (1 / additive + math.exp(-exact))
        row[_COST] = width + shape[2] * math.exp(min(row[_LOG_ARITY], 600.0))
        cost += row[_COST] if row[_ONE] <= shape[3] else math.inf
    return cost


@kernel
def _anneal(
    order: Ints,
    starts: Ints,
    others: Ints,
    traits: Floats,
    shape: Floats,
    lasts: Ints,
    rows: Floats,
    draws: Floats,
    heats: Floats,
) -> None:
    """Per row of `draws`, swap two adjacent stretches of the order, perhaps reversing one, or undo that."""
    size, saved = len(order), np.empty(len(order), np.int64)
    total = 0.0
    for p in range(size):
        total += rows[p + 1, _COST]
    for move in range(len(draws)):
        length = min(size, 1 + int(1 / (draws[move, 0] + 1 / size) + 6 * draws[move, 1]))
        first = int(draws[move, 2] * (size - length + 1))
        end, kind = first + length, int(draws[move, 3] * 6)
        turn = 1 if kind == 0 else length - 1 if kind == 1 else int(draws[move, 4] * length)
        before = 0.0
        for i in range(length):
            saved[i] = order[first + i]
            before += rows[first + i + 1, _COST]
        for i in range(length):
            source = (i + turn) % length
            if kind == 4 and source < turn:
                source = turn - 1 - source
            elif kind == 5 and source >= turn:
                source = length - 1 + turn - source
            order[first + i] = saved[source]
        change = _walk(order, first, end, starts, others, traits, shape, lasts, rows) - before
        if change <= -heats[move] * total / size * math.log(1 - draws[move, 5]):
            total = max(total + change, before + change)
        else:
            for i in range(length):
                order[first + i] = saved[i]
            _walk(order, first, end, starts, others, traits, shape, lasts, rows)


def _improved(
    graph: PrimalGraph, order: Sequence[int], traits: Floats, shape: Floats, effort: float, budget: Budget
) -> list[int]:
    """Anneal for `effort` moves per unit of the cost, and keep the result if it is better."""
    size, result = len(order), np.array(order, np.int64)
    state = (*graph.adjacency, traits, shape, np.zeros(size, np.int64), np.zeros((size + 1, _COST + 1)))
    random = np.random.default_rng(0)
    best, lowest = list(order), _walk(result, 0, size, *state)
    moves = int(
        min(effort * lowest, 1500 * size, _MOST_MOVES * min(6 * size / len(state[1]), 1) if size else 0)
    )
    heats = np.geomspace(0.3 if moves > 300 * size else 0.05, 0.002, moves)
    budget.check()
    _anneal(result, *state, random.random((moves, 6)), heats)
    return result.tolist() if _walk(result, 0, size, *state) < lowest else best


@kernel
def _place(starts: Ints, others: Ints, sizes: Floats, waiting: Ints, relief: Floats, growth: Floats) -> int:
    """Place the vertex of least `growth`, which is infinite once placed, and update those near it."""
    vertex = int(np.argmin(growth))
    growth[vertex] = np.inf
    for v in others[starts[vertex] : starts[vertex + 1]]:
        waiting[v] -= v != vertex
        if growth[v] == np.inf:
            relief[v] = sizes[v] / max(waiting[v], 1) ** 1.5
    for v in others[starts[vertex] : starts[vertex + 1]]:
        if growth[v] < np.inf:
            continue
        for u in others[starts[v] : starts[v + 1]]:
            if growth[u] < np.inf:
                total = 0.0
                for i in range(starts[u], starts[u + 1]):
                    total += relief[others[i]]
                growth[u] = sizes[u] * (1 - 1 / (1 + waiting[u]) ** 2) - total
    return vertex


def greedy_order(graph: PrimalGraph, budget: Budget) -> list[int]:
    """Place next the vertex that leaves the smallest frontier, or else comes nearest to shrinking it."""
    sizes, waiting = np.log(list(graph.arities.values())), np.diff(graph.adjacency[0]) - 1
    relief, growth, order = np.zeros(len(sizes)), sizes * (1 - 1 / (1 + waiting) ** 2), []
    for _ in sizes:
        budget.check()
        order.append(_place(*graph.adjacency, sizes, waiting, relief, growth))
    return order


def narrow_layout(graph: PrimalGraph, budget: Budget) -> VariableOrder:
    """An order with a small frontier: the smallest possible, in features, for a forest."""
    count = len(graph.arities)
    budget.check()
    if graph.is_forest:
        budget.check()
        return graph.layout(forest_order(graph.neighbours, [0.0] * count))
    traits = np.zeros((count, _COST))
    traits[:, _LOG_ARITY] = np.log(list(graph.arities.values()))
    order = greedy_order(graph, budget)
    return graph.layout(_improved(graph, order, traits, np.array([0.0, 1e-9, 1.0, math.inf]), 0.5, budget))


def _means(table: Floats, marginals: Sequence[Floats]) -> list[Floats]:
    """For each axis, the table's mean over the others. Halving the axes reads a wide table only twice."""
    if len(marginals) < 2:
        return [table] * len(marginals)
    halves = marginals[: len(marginals) // 2], marginals[len(marginals) // 2 :]
    rows, columns = (reduce(np.multiply.outer, half).ravel() for half in halves)
    matrix = table.reshape(len(rows), len(columns))
    return _means(matrix @ columns, halves[0]) + _means(rows @ matrix, halves[1])


def _traits(
    layout: VariableOrder, comparisons: Sequence[Comparison], measure: Measure, budget: Budget
) -> dict[str, Floats]:
    """Each feature's traits, with the classes equally likely and the features taken as independent."""
    trellis = build_trellis(layout, (), budget, measure)
    marginals = {}
    for name, flow in zip(layout.names, trellis.flows(), strict=True):
        weights = flow.sum(axis=(0, 2)) + 1e-12
        marginals[name] = weights / weights.sum()
    variances = dict.fromkeys(layout.names, 1e-9)
    for comparison in comparisons[:4]:
        effects = {name: np.zeros(len(marginal)) for name, marginal in marginals.items()}
        for term in comparison.terms:
            values = np.where(np.abs(term.values) < FAR, term.values, 0).astype(np.float64)
            means = _means(values, [marginals[name] for name in term.scope])
            for name, effect in zip(term.scope, means, strict=True):
                effects[name] += effect
        for name, effect in effects.items():
            variances[name] += float(marginals[name] @ (effect - marginals[name] @ effect) ** 2)
    total = sum(variances.values())
    sizes = {name: math.log(len(marginal)) for name, marginal in marginals.items()}
    return {
        name: np.array(
            [1, sizes[name], math.log(np.sqrt(marginal).sum()), sizes[name], variances[name] / total]
        )
        for name, marginal in marginals.items()
    }


def tuned_layout(
    graph: PrimalGraph,
    narrow: VariableOrder,
    comparisons: Sequence[Comparison],
    measure: Measure,
    eps: float,
    budget: Budget,
    diagrams: bool = True,
) -> VariableOrder:
    """An order for compiling the comparisons to a gap of `eps`, which is 0 for an exact diagram.

    Unless `diagrams` are needed, long and finite sums get no annealing: the characteristic function is
    likely to bound them, and that gains nothing from it.
    """
    largest = max((term.values.size for comparison in comparisons for term in comparison.terms), default=0)
    fronts = frontiers(narrow, graph.scopes)
    blocks = max(math.prod(narrow.arities[i] for i in front) for front in fronts)
    if len(narrow) < 3 or not 0 < largest <= _LARGEST_TABLE or blocks > _MOST_BLOCKS:
        return narrow
    by_name = _traits(narrow, comparisons, measure, budget)
    traits = np.array([by_name[name] for name in graph.arities])
    if graph.is_forest:
        order = forest_order(graph.neighbours, traits[:, _STRENGTH].tolist())
        limit = max(map(len, fronts))
    else:
        numbers = {name: i for i, name in enumerate(graph.arities)}
        order, limit = [numbers[name] for name in narrow.names], len(narrow)
    if not diagrams and len(order) >= _LONG_SUM and len(comparisons) <= 2:
        terms = (term for comparison in comparisons for term in comparison.terms)
        if all(np.abs(term.values).max() < FAR for term in terms):
            return graph.layout(order)
    width = _WIDTH * math.sqrt(len(order)) / max(eps, 1e-9)
    shape = np.array([traits[:, _LOG_ARITY].sum(), width, _BLOCK_COST, limit])
    return graph.layout(_improved(graph, order, traits, shape, 2.0, budget))

"""The checker's `bound` rule: a weighted total of comparisons that stays below zero throughout a box.

The total is maximised by bucket elimination (Dechter, 1999). Where the graph is too wide for that, MPLP's
messages (Globerson and Jaakkola, 2007) first move weight between the tables. The arithmetic is the checker's,
in Python's integers, so a bound found here is never rejected there.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcshell.arrays import Floats
from kcshell.compiler.variable_order import VariableOrder
from kcshell.models.inference.elimination import elimination_order
from kcshell.models.sums import FAR, Comparison, Term
from kcshell.reasoning.certifying.circuits import EXACT, Box, Circuit, Json, gate_of, positions_in

Scope = tuple[str, ...]
Tables = dict[Scope, NDArray[Any]]
"""Arrays of Python's integers, by their sorted scopes. An axis has only the positions that the box allows."""

INFINITE = EXACT[FAR] // 2
"""A total this large in magnitude has an infinity in it."""

_LARGEST_BUCKET = 2**13
_MESSAGE_ROUNDS = 6


class Maximum(NamedTuple):
    """`bound` is at least the total, and is its value at `point` unless some variables are `entangled`.

    Those were not eliminated, and count the tables that hold them. `work` counts the checker's steps.
    """

    bound: int
    point: dict[str, int]
    order: Scope
    potentials: Json
    entangled: Counter[str]
    work: int


@lru_cache(maxsize=16)
def _order(scopes: tuple[Scope, ...], arities: tuple[tuple[str, int], ...]) -> tuple[Scope, int]:
    """An order for all the variables, and the size of its largest bucket or more."""
    sizes = dict(arities)
    found = elimination_order(scopes, list(sizes), sizes, _LARGEST_BUCKET)
    return found.order, found.cells


def _include(tables: Tables, scope: Scope, values: NDArray[Any]) -> None:
    tables[scope] = tables[scope] + values if scope in tables else values


def _joined(bucket: Sequence[tuple[Scope, NDArray[Any]]], scope: Scope) -> NDArray[Any]:
    first, *rest = (
        values if own == scope else values[tuple([slice(None) if v in own else None for v in scope])]
        for own, values in bucket
    )
    return sum(rest, first)


class Totals:
    """Weighted totals, within one box, of the comparisons that some literals say are at least zero."""

    def __init__(self, circuit: Circuit, box: Box) -> None:
        self.circuit = circuit
        allowed = {mask: positions_in(mask) for mask in set(box.values())}
        self.allowed = {variable: allowed[mask] for variable, mask in box.items()}
        self._restricted: dict[Term, tuple[Scope, Any]] = {}

    def restricted(self, term: Term) -> tuple[Scope, Any]:
        """A table without the variables that have one position. If that is all of them, it is an integer."""
        if term in self._restricted:
            return self._restricted[term]
        allowed = self.allowed
        free = [v for v in term.scope if len(allowed[v]) > 1]
        if not free:
            entry = term.values.item(*[allowed[v][0] for v in term.scope])
            return (), EXACT.get(entry, entry)
        values = term.values[tuple([slice(None) if v in free else allowed[v][0] for v in term.scope])]
        for axis, variable in enumerate(free):
            if len(allowed[variable]) < values.shape[axis]:
                values = values.take(allowed[variable], axis)
        if free != (scope := sorted(free)):
            values = values.transpose([free.index(v) for v in scope])
        entries = values.ravel().tolist()
        exact = np.array([*map(EXACT.get, entries, entries)], object).reshape(values.shape)
        return self._restricted.setdefault(term, (tuple(scope), exact))

    def spreads(self, literal: int) -> Counter[str]:
        """For each variable, the ranges of a literal's tables that hold it, added up."""
        spreads: Counter[str] = Counter()
        for scope, values in map(self.restricted, self.circuit.comparison(gate_of(literal)).terms):
            if scope:
                spreads.update(dict.fromkeys(scope, max(values.flat) - min(values.flat)))
        return spreads

    def maximum(self, multipliers: Mapping[int, int]) -> Maximum:
        """The greatest total of the literals' sums, times their multipliers."""
        constant, merged, net = 0, Tables(), defaultdict[Term, int](int)
        for literal, multiplier in multipliers.items():
            comparison = self.circuit.comparison(gate_of(literal))
            constant += multiplier * (comparison.constant if literal >= 0 else -comparison.constant - 1)
            for term in comparison.terms:
                net[term] += multiplier if literal >= 0 else -multiplier
        self.circuit.budget.reserve(200 * sum(term.values.size for term in net), "a certificate's tables")
        for term, multiplier in (item for item in net.items() if item[1]):
            scope, values = self.restricted(term)
            if scope:
                _include(merged, scope, values if multiplier == 1 else values * multiplier)
            else:
                constant += values * multiplier
        work = 3 * len(net) + 2 * sum(values.size for values in merged.values())
        merged = {scope: values for scope, values in merged.items() if any(values.flat)}
        largest = max([_LARGEST_BUCKET, *(values.size for values in merged.values())])
        order = self._order(multipliers, merged, largest)
        found = self._eliminated(constant, merged, order, largest, {})
        if found.bound >= 0 and found.entangled:
            potentials, start = self._reparametrise(constant, merged)
            found = self._eliminated(constant, merged, order, largest, start)._replace(potentials=potentials)
            work += sum(merged[scope].size * 2 * len(scope) for scope in merged)
        return found._replace(work=found.work + work)

    def _order(self, literals: Iterable[int], merged: Tables, largest: int) -> Scope:
        """The order of the whole comparisons if it is narrow, since that serves every box, or this box's."""
        circuit = self.circuit
        whole = tuple(
            dict.fromkeys(
                [t.scope for literal in literals for t in circuit.comparison(gate_of(literal)).terms]
            )
        )
        if len(merged) * 8 > len(whole):
            names = dict.fromkeys([v for scope in whole for v in scope])
            order, cells = _order(whole, tuple([(v, circuit.masks[v].bit_count()) for v in names]))
            if cells * cells <= largest:
                return order
        names = dict.fromkeys([v for scope in merged for v in scope])
        return _order(tuple(merged), tuple([(v, len(self.allowed[v])) for v in names]))[0]

    def _eliminated(
        self, constant: int, tables: Tables, order: Scope, largest: int, start: Mapping[str, int]
    ) -> Maximum:
        """Eliminate each variable whose bucket is small, and maximise the tables that remain one by one."""
        live = dict(enumerate(item for item in tables.items() if any(item[1].flat)))
        holders: dict[str, list[int]] = {variable: [] for variable in order}
        for key, (scope, _) in live.items():
            for variable in scope:
                holders[variable].append(key)
        done, work = [], 0
        for key, variable in enumerate(order, len(live)):
            keys = [k for k in holders[variable] if k in live]
            scope = tuple(sorted({v for k in keys for v in live[k][0]}))
            if not keys or (size := math.prod([len(self.allowed[v]) for v in scope])) > largest:
                continue
            joined, work = _joined([live.pop(k) for k in keys], scope), work + size * len(keys)
            done.append((variable, scope, joined))
            if len(scope) == 1:
                constant += max(joined.flat)
                continue
            live[key] = tuple([v for v in scope if v != variable]), joined.max(scope.index(variable))
            for other in live[key][0]:
                holders[other].append(key)
        chosen = dict(start)
        for variable, scope, joined in reversed(done):
            row = joined[tuple([slice(None) if v == variable else chosen.get(v, 0) for v in scope])]
            chosen[variable] = int(row.argmax())
        return Maximum(
            constant + sum(max(values.flat) for _, values in live.values()),
            {variable: positions[chosen.get(variable, 0)] for variable, positions in self.allowed.items()},
            tuple([variable for variable, _, _ in done]) if live else order,
            [],
            Counter(variable for scope, _ in live.values() for variable in scope),
            work,
        )

    def _reparametrise(self, constant: int, tables: Tables) -> tuple[Json, dict[str, int]]:
        """Move messages from the tables to their variables. Returns them, and the values that they favour."""
        from kcshell.compiler.searching.max_sum import ALIVE, relaxed_best  # numba is slow to import
        from kcshell.reasoning.encoding.cost_networks import CostNetwork

        finite = sum(np.abs(t).max(where=np.abs(t) < INFINITE, initial=1) for t in tables.values())
        shift = max((finite * (len(tables) + 1) ** 2).bit_length() - 44, 0)

        def rounded(values: Any) -> Any:
            return np.clip(np.array(values, object), -2 * finite, 2 * finite) >> shift

        names = tuple(dict.fromkeys(v for scope in tables for v in scope))
        layout = VariableOrder(names, tuple(len(self.allowed[v]) for v in names))
        terms = tuple(Term(scope, rounded(values).astype(np.int64)) for scope, values in tables.items())
        network = CostNetwork(
            layout, [Comparison(rounded([constant])[0] + 2 * len(terms), terms)], self.circuit.budget
        )
        graph, messages = network.graph, np.zeros(network.messages, np.int64)
        for _ in range(_MESSAGE_ROUNDS):
            bound, path = relaxed_best(graph, network.rows[0], messages, np.full(graph.slots[-1], ALIVE))
            if bound < 0:
                break
        potentials = []
        for first, end in zip(graph.tables[:-1], graph.tables[1:], strict=True):
            scope = tuple(sorted(names[level] for level in graph.axes[first:end]))
            for level, place in zip(graph.axes[first:end], graph.places[first:end], strict=True):
                variable = names[level]
                moved = messages[place + graph.groups[layout.slots[variable]]].astype(object) << shift
                _include(tables, (variable,), moved)
                tables[scope] = _joined([(scope, tables[scope]), ((variable,), -moved)], scope)
                values = np.zeros(self.circuit.features[variable].arity, object)
                values[self.allowed[variable]] = moved
                potentials.append(
                    [[*map(self.circuit.spell, scope)], self.circuit.spell(variable), values.tolist()]
                )
        return potentials, dict(zip(names, path.tolist(), strict=True))


def best_multipliers(values: Sequence[Sequence[int]]) -> tuple[list[int], list[int]]:
    """Multipliers that make the greatest total of these rows least, and the rows that attain it.

    This is the master problem of Kelley's cutting-plane method (1960). A row has each comparison's sum at an
    input. There are no multipliers if that total is not below zero.
    """
    rows = np.array(values, np.float64)
    norms = np.abs(rows).max(axis=0, where=np.abs(rows) < INFINITE, initial=1)
    rows, useful = np.clip(rows / norms, -64, 64), (rows < 0).any(axis=0)
    shares = np.zeros(len(norms))
    shares[useful] = _minimax(rows[:, useful])
    totals = rows @ shares
    weights = [*map(round, shares / norms * norms.max() * 2**24)]
    return weights if totals.max() < 0 else [], np.flatnonzero(totals >= totals.max() - 1e-9).tolist()


def _minimax(rows: Floats) -> Floats:
    """Shares of the columns, adding up to 1, under which the greatest row is least."""
    if (count := rows.shape[1]) < 2:
        return np.ones(count)
    if count == 2:  # each row is a line, and the optimum is at an end or where two cross
        heights, slopes = rows[:, 1], rows[:, 0] - rows[:, 1]
        steeper, flatter = np.nonzero(slopes[:, None] > slopes)
        crossings = (heights[flatter] - heights[steeper]) / (slopes[steeper] - slopes[flatter])
        shares = np.append(crossings.clip(0, 1), [0, 1])
        best = shares[(heights + slopes * shares[:, None]).max(axis=1).argmin()]
        return np.array([best, 1 - best])
    from scipy.optimize import linprog  # slow to import

    below = np.column_stack([rows, -np.ones(len(rows))]), np.zeros(len(rows))
    solved = linprog([0] * count + [1], *below, [[1] * count + [0]], [1], [(0, 1)] * count + [(None, None)])
    return np.maximum(solved.x[:-1], 0) if solved.success else np.zeros(count)

"""Comparisons as rows of finite integers over one graph of tables: a cost function network."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from weakref import WeakKeyDictionary

import numpy as np

from kcshell.arrays import Bools, Floats, Ints
from kcshell.budget import Budget
from kcshell.compiler.searching.max_sum import TableGraph, entries
from kcshell.compiler.variable_order import VariableOrder
from kcshell.models.sums import FAR, SURE, Comparison, Term

_FEW_VALUES = 8
_ENTRY_BYTES = 64

_edges: WeakKeyDictionary[Term, list[Bools]] = WeakKeyDictionary()


def _differences(term: Term) -> list[Bools]:
    """Per axis, whether the table tells each value from the next."""
    if term not in _edges:
        views = (np.moveaxis(term.values, axis, 0) for axis in range(len(term.scope)))
        _edges[term] = [(view[1:] != view[:-1]).any(axis=tuple(range(1, view.ndim))) for view in views]
    return _edges[term]


def _starts(sizes: Sequence[int], first: int = 0) -> Ints:
    return np.array([*accumulate(sizes, initial=first)], np.int64)


def _finite(values: Ints, starts: Ints) -> Ints:
    """Tables, which begin at `starts`, with each infinity replaced by a number that outweighs all it absorbs.

    The result then holds Python's integers.
    """
    sizes = np.abs(values)
    if sizes.max() < FAR:
        return values
    finite, signs = np.where(sizes < FAR, values, 0).astype(object), np.sign(values).astype(object)
    for infinite in ((sizes >= FAR) & (sizes < SURE), sizes >= SURE):
        finite[infinite] = signs[infinite] * (np.maximum.reduceat(np.abs(finite), starts).sum() + 1)
    return finite


class CostNetwork:
    """`rows[j]`, laid out as `TableGraph` says, is at least zero just where comparison j holds."""

    def __init__(self, layout: VariableOrder, comparisons: Sequence[Comparison], budget: Budget) -> None:
        self._levels, slots = layout.levels, _starts(layout.arities)
        joint = [term for comparison in comparisons for term in comparison.terms if len(term.scope) > 1]
        fresh = np.repeat(np.diff(slots) <= _FEW_VALUES, layout.arities)
        fresh[slots[:-1]] = True
        for term in joint:
            if max(term.values.shape) > _FEW_VALUES:
                budget.check()
                for name, differs in zip(term.scope, _differences(term), strict=True):
                    fresh[layout.slots[name]][1:] |= differs
        self._kept = {name: np.flatnonzero(fresh[part]) for name, part in layout.slots.items()}
        counts = [len(self._kept[name]) for name in layout.names]
        scopes = [*dict.fromkeys(tuple(sorted(map(self._levels.__getitem__, t.scope))) for t in joint)]
        firsts, axes = _starts(counts), np.array([level for scope in scopes for level in scope], np.int64)
        cells = _starts([math.prod(counts[level] for level in scope) for scope in scopes], len(fresh))
        budget.reserve(_ENTRY_BYTES * (len(comparisons) + 1) * int(cells[-1]), "the tables of the search")
        strides = [
            math.prod(counts[j] for j in scope[i + 1 :]) for scope in scopes for i in range(len(scope))
        ]
        places = _starts(np.diff(firsts)[axes].tolist())
        self.messages = int(places[-1])
        self.graph = TableGraph(
            slots,
            fresh.cumsum() - 1,
            firsts,
            cells,
            _starts([len(scope) for scope in scopes]),
            axes,
            np.array(strides, np.int64),
            places[:-1] - firsts[axes],
            min(2**60 // (len(axes) + len(slots)), 2**56),
        )
        self._parts = np.concatenate([slots[:-1], cells])
        self._origins = dict(
            zip([*((i,) for i in range(len(layout))), *scopes, ()], self._parts, strict=True)
        )
        self.rows = [self._row(comparison) for comparison in budget.metered(comparisons, _size, "the tables")]

    def _row(self, comparison: Comparison) -> Ints:
        tables, origins = [np.array([comparison.constant], np.int64)], [self._origins[()]]
        for term in comparison.terms:
            values, levels = term.values, [self._levels[name] for name in term.scope]
            if len(levels) > 1:
                if max(values.shape) > _FEW_VALUES:
                    values = values[np.ix_(*(self._kept[name] for name in term.scope))]
                values = values.transpose(sorted(range(len(levels)), key=levels.__getitem__))
            tables.append(values.ravel())
            origins.append(self._origins[tuple(sorted(levels))])
        starts = _starts([len(table) for table in tables])
        values = _finite(np.concatenate(tables), starts[:-1])
        row = np.zeros(self._parts[-1] + 1, values.dtype)
        np.add.at(row, np.arange(len(values)) + np.repeat(origins - starts[:-1], np.diff(starts)), values)
        return row

    def sums(self, path: Ints) -> list[int]:
        """Each row's exact value at an input."""
        taken = entries(self.graph, path)
        return [int(row[taken].sum()) for row in self.rows]

    def marginals(self) -> Iterator[tuple[list[int], range]]:
        """The equalities of the local polytope: as many of these cells are taken as of these slots."""
        graph = self.graph
        members = np.searchsorted(graph.groups, np.arange(graph.firsts[-1] + 1)).tolist()
        for table, (start, end) in enumerate(pairwise(graph.tables.tolist())):
            levels = graph.axes[start:end]
            cells = np.arange(graph.cells[table], graph.cells[table + 1])
            cells = cells.reshape(graph.firsts[levels + 1] - graph.firsts[levels])
            for axis, first in enumerate(graph.firsts[levels].tolist()):
                for group, part in enumerate(cells.swapaxes(0, axis), first):
                    yield part.ravel().tolist(), range(members[group], members[group + 1])

    def limits(self, row: Ints) -> tuple[int, int]:
        """Bounds on the row's value at any input."""
        least, most = (sum(f.reduceat(row, self._parts).tolist()) for f in (np.minimum, np.maximum))
        return least, most

    def extent(self, row: Ints) -> int:
        """No sum of the row, or of a part of it, is greater in magnitude."""
        return sum(np.maximum.reduceat(np.abs(row), self._parts).tolist())

    def spreads(self, row: Ints) -> Floats:
        """The greatest less the least entry of each feature's own table, and then of each other table."""
        ranges = np.maximum.reduceat(row, self._parts) - np.minimum.reduceat(row, self._parts)
        return np.array(ranges[:-1], np.float64)

    def rounded(self, row: Ints) -> Ints:
        """A row of the size that the kernels take, which is at least zero wherever this one is."""
        shift = self.extent(row).bit_length() - (self.graph.limit.bit_length() - 9)
        scaled = row << -shift if shift <= 0 else np.append(-(-row[:-1] >> shift), row[-1] >> shift)
        return scaled.astype(np.int64)


def _size(comparison: Comparison) -> int:
    return _ENTRY_BYTES * len(comparison.terms)

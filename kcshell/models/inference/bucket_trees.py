"""The tree of buckets of a variable elimination, and the passes over it (Dechter, 1999).

The upward pass sums or maximises each variable out, in logarithms. It can keep each variable's distribution
given its separator: the later variables that share its bucket. These make a Bayesian network that has the
evidence built in, so a downward pass gives every marginal, and ancestral sampling gives exact draws.
"""

import math
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from kcshell.arrays import Bools, Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.jit import kernel

LogTable = tuple[tuple[str, ...], Floats]
"""A scope, and logarithms with an axis for each of its names."""

_SUM, _MAX, _DOWN = range(3)
_TIE = 1e-13
"""Logarithms that differ by less than this part of their size, or of 10, are equal maxima."""
_LEAST = math.ulp(0)
_BRIEF_CELLS = 2**22


class _BucketArrays(NamedTuple):
    """Variable v has the slots `slots[v]` to `slots[v + 1]`, one per value. Bucket v eliminates it.

    Row v of `starts` says where its part of `axes`, `offsets`, `strides` and the conditionals begins.
    Its axes are its separator and then v. Its tables begin at `offsets`: first the message that it sends,
    then the `received[v]` messages, then the factors. Its strides are by axis and then by table.
    """

    slots: Ints
    starts: Ints
    received: Ints
    axes: Ints
    offsets: Ints
    strides: Ints


class Elimination(NamedTuple):
    """An upward pass over the `allowed` slots. `logs` has every table, and `log_total` is their product's."""

    allowed: Bools
    logs: Floats
    conditionals: Floats
    log_total: float


class BucketTree:
    """The plan for eliminating `order` from a product of tables. It serves any evidence on single values."""

    def __init__(self, tables: Sequence[LogTable], order: Sequence[str]) -> None:
        arities = {
            name: arity for scope, logs in tables for name, arity in zip(scope, logs.shape, strict=True)
        }
        self.order, self.arities, self._tables = tuple(order), arities, [logs for _, logs in tables]
        names = dict.fromkeys([*order, *(name for scope, _ in tables for name in scope)])
        self._ranks = {name: rank for rank, name in enumerate(names)}
        self._slots = [0, *accumulate(arities[name] for name in names)]
        self.slices = {name: slice(*self._slots[rank : rank + 2]) for name, rank in self._ranks.items()}
        self._scopes, self._offsets = [scope for scope, _ in tables], [0]
        self._buckets: list[list[int]] = [[] for _ in range(len(order) + 1)]  # the last holds what remains
        for table in range(len(tables)):
            self._place(table)
        self.separators: list[tuple[str, ...]] = []
        for name, bucket in zip(order, self._buckets, strict=False):
            others = {other for table in bucket for other in self._scopes[table]} - {name}
            self.separators.append(tuple(sorted(others, key=self._ranks.__getitem__, reverse=True)))
            self._scopes.append(self.separators[-1])
            self._place(len(self._scopes) - 1)
        sizes = (self._size((*others, name)) for name, others in zip(order, self.separators, strict=True))
        self._cells = [0, *accumulate(sizes)]
        self.cells = self._cells[-1]
        self._arrays: _BucketArrays | None = None

    def _size(self, scope: Sequence[str]) -> int:
        return math.prod(self.arities[name] for name in scope)

    def _place(self, table: int) -> None:
        first = min(map(self._ranks.__getitem__, self._scopes[table]), default=len(self.order))
        self._buckets[min(first, len(self.order))].append(table)
        self._offsets.append(self._offsets[-1] + self._size(self._scopes[table]))

    def _prepare(self) -> _BucketArrays:
        """Only once the tree is known to fit, since its sizes may pass 64 bits."""
        axes: list[int] = []
        offsets: list[int] = []
        strides: list[int] = []
        starts, received, given = [], [], len(self._tables)
        for rank, name in enumerate(self.order):
            starts.append((len(axes), len(offsets), len(strides), self._cells[rank]))
            tables, scope = [given + rank, *reversed(self._buckets[rank])], (*self.separators[rank], name)
            steps = [
                {other: self._size(own[i + 1 :]) for i, other in enumerate(own)}
                for own in map(self._scopes.__getitem__, tables)
            ]
            received.append(sum(table >= given for table in tables[1:]))
            axes += [self._ranks[other] for other in scope]
            offsets += [self._offsets[table] for table in tables]
            strides += [step.get(other, 0) for other in scope for step in steps]
        starts.append((len(axes), len(offsets), len(strides), self.cells))
        self._given = np.concatenate([np.empty(0), *(logs.ravel() for logs in self._tables)])
        self._roots = np.array([self._offsets[table] for table in self._buckets[-1]], np.int64)
        parts = self._slots, starts, received, axes, offsets, strides
        return _BucketArrays(*(np.array(part, np.int64) for part in parts))

    def allowing(self, values: Mapping[str, Bools]) -> Bools:
        """The slots of these values, and of all values of the other variables."""
        allowed = np.ones(self._slots[-1], np.bool_)
        for name, marks in values.items():
            allowed[self.slices[name]] = marks
        return allowed

    def eliminate(
        self,
        allowed: Bools,
        budget: Budget,
        *,
        maximise: bool = False,
        conditionals: bool = True,
        without: Iterable[int] = (),
    ) -> Elimination:
        """Each variable needs an allowed value. With `maximise`, a conditional is 1 at each best value.

        The tables at the positions `without` count as 1.
        """
        size = 16 * self._offsets[-1] + 8 * self.cells if conditionals else 8 * self._offsets[-1]
        budget.reserve(size, "the tables of variable elimination")
        self._arrays = self._arrays or self._prepare()
        logs, kept = np.empty(self._offsets[-1]), np.empty(self.cells if conditionals else 0)
        logs[: len(self._given)] = self._given
        for table in without:
            logs[self._offsets[table] : self._offsets[table + 1]] = 0
        self._run(_MAX if maximise else _SUM, allowed, logs, kept, np.empty(0), budget)
        return Elimination(allowed, logs, kept, float(logs[self._roots].sum()))

    def message(self, done: Elimination, rank: int) -> LogTable:
        """What a bucket sent."""
        start, stop = self._offsets[len(self._tables) + rank :][:2]
        scope = self.separators[rank]
        return scope, done.logs[start:stop].reshape([self.arities[name] for name in scope])

    def marginals(self, done: Elimination, budget: Budget) -> Floats:
        """The probability of each slot. After maximising, it is positive just where a maximum has it."""
        beliefs, found = np.zeros(len(done.logs)), np.zeros(len(done.allowed))
        beliefs[self._roots] = 1
        self._run(_DOWN, done.allowed.copy(), beliefs, done.conditionals, found, budget)
        return found

    def draw(
        self, done: Elimination, count: int, random: np.random.Generator, fixed: Container[str] = ()
    ) -> dict[str, Indices]:
        """Independent draws of every variable, the last eliminated first, but those `fixed` at value 0."""
        codes: dict[str, Indices] = {}
        for rank, name in reversed([*enumerate(self.order)]):
            if name in fixed:
                continue
            scope = self.separators[rank]
            table = done.conditionals[self._cells[rank] : self._cells[rank + 1]]
            shaped = table.reshape([self.arities[other] for other in (*scope, name)])
            shaped = shaped[tuple(0 if other in fixed else slice(None) for other in scope)]
            codes[name] = draw_given(shaped, [codes[o] for o in scope if o not in fixed], count, random)
        return codes

    def _run(
        self, mode: int, allowed: Bools, tables: Floats, conditionals: Floats, found: Floats, budget: Budget
    ) -> None:
        arrays, stop = self._arrays, np.zeros(1, np.bool_)
        assert arrays is not None

        def work() -> None:
            _sweep(mode, *arrays, allowed, tables, conditionals, found, stop)

        try:
            work() if self.cells <= _BRIEF_CELLS else budget.interruptibly(work)
        finally:
            stop[0] = True


@kernel
def _sweep(
    mode: int, slots: Ints, starts: Ints, received: Ints, axes: Ints, offsets: Ints, strides: Ints,
    allowed: Bools, tables: Floats, conditionals: Floats, marginals: Floats, stop: Bools,
) -> None:  # fmt: skip
    """One pass. `tables` holds logarithms on the way up, and the separators' probabilities on the way down.

    In each bucket, `digits` runs through the allowed values of the separator, and `at` follows it in each
    table. No other entry of a message is written or read.
    Unsigned indices spare numba a test for negative ones.
    """
    digits, at, terms = np.empty(len(slots), np.int64), np.empty_like(offsets), np.empty(len(allowed))
    least = np.zeros_like(slots)
    for variable in range(len(slots) - 1):
        while not allowed[slots[variable] + least[variable]]:
            least[variable] += 1
    for step in range(len(received)):
        bucket = len(received) - 1 - step if mode == _DOWN else step
        first_axis, first_table, first_stride, first_cell = starts[bucket]
        width, count = starts[bucket + 1, 0] - first_axis - 1, starts[bucket + 1, 1] - first_table
        slot, arity, own = slots[bucket], slots[bucket + 1] - slots[bucket], first_stride + width * count
        used = 1 + received[bucket] if mode == _DOWN else count
        for table in range(used):
            at[table] = offsets[first_table + table]
        for axis in range(width):
            digits[axis] = least[axes[first_axis + axis]]
            for table in range(used):
                at[table] += digits[axis] * strides[first_stride + axis * count + table]
        moves, is_allowed = strides[own : own + count], allowed[slot : slot + arity]
        while not stop[0]:
            cell = first_cell + (at[0] - offsets[first_table]) * arity
            if mode != _DOWN:
                top = -np.inf
                for value in range(arity):
                    term = -np.inf
                    if is_allowed[value]:
                        term = 0.0
                        for table in range(1, count):
                            term += tables[np.uint64(at[table] + value * moves[table])]
                    terms[value], top = term, max(top, term)
                total = 0.0
                for value in range(arity):
                    if terms[value] == -np.inf:
                        terms[value] = 0.0
                    elif terms[value] == top:
                        terms[value] = 1.0
                    elif mode == _MAX:
                        terms[value] = 1.0 if top - terms[value] < _TIE * max(abs(top), 10.0) else 0.0
                    else:
                        terms[value] = max(math.exp(terms[value] - top), _LEAST)
                    total += terms[value]
                tables[at[0]] = top + math.log(total) if mode == _SUM and total > 1 else top
                if len(conditionals):
                    scale = 1 / total if total > 1 else 1.0
                    for value in range(arity):
                        chance = max(terms[value] * scale, _LEAST) if terms[value] else 0.0
                        conditionals[np.uint64(cell + value)] = chance
            elif tables[at[0]] > 0:
                for value in range(arity):
                    if conditionals[np.uint64(cell + value)] > 0:
                        weight = max(tables[at[0]] * conditionals[np.uint64(cell + value)], _LEAST)
                        marginals[slot + value] += weight
                        for table in range(1, used):
                            tables[np.uint64(at[table] + value * moves[table])] += weight
            axis = width - 1
            while axis >= 0:
                variable, digit = axes[first_axis + axis], digits[axis] + 1
                while slots[variable] + digit < slots[variable + 1] and not allowed[slots[variable] + digit]:
                    digit += 1
                carried = slots[variable] + digit == slots[variable + 1]
                digit = least[variable] if carried else digit
                change, row = digit - digits[axis], first_stride + axis * count
                for table in range(used):
                    at[table] += change * strides[np.uint64(row + table)]
                digits[axis] = digit
                if not carried:
                    break
                axis -= 1
            if axis < 0:
                break
        for value in range(arity - 1, -1, -1):  # the buckets below need not visit values of probability 0
            if mode == _DOWN and marginals[slot + value] > 0:
                least[bucket] = value
            elif mode == _DOWN:
                is_allowed[value] = False


def draw_given(table: Floats, parents: Sequence[Indices], count: int, random: np.random.Generator) -> Indices:
    """A value for each of `count` rows, by `table[values of the parents..., value]`."""
    rows = np.zeros(count, np.int64)
    for arity, codes in zip(table.shape, parents, strict=False):
        rows *= arity
        rows += codes
    return _inverted(
        np.ascontiguousarray(table, float).reshape(-1, table.shape[-1]), rows, random.random(count)
    )


@kernel
def _inverted(table: Floats, rows: Ints, points: Floats) -> Indices:
    """Where each point of [0, 1) falls in its row. What rounding leaves over goes to a possible value."""
    codes = np.empty(len(rows), np.int32)
    for i, row in enumerate(rows):
        below, code = 0.0, 0
        for value in range(table.shape[1]):
            code = value if (below <= points[i]) & (table[row, value] > 0) else code
            below += table[row, value]
        codes[i] = code
    return codes

"""The inner loops of Monte Carlo: ancestral sampling along a trellis, and deciding formulas on the draws.

Draws are `codes[level, row]`, the positions of values in a query's space. The kernels free the GIL.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from kcshell.arrays import Bools, Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.compiler.trellis import Trellis
from kcshell.jit import kernel
from kcshell.models.classifier import IMPOSSIBLE, Classifier
from kcshell.models.columns import Column
from kcshell.models.sums import RANGE
from kcshell.models.table import Table
from kcshell.reasoning.encoding.space import Space, members
from kcshell.reasoning.formulas import And, Decision, Exists, Formula, Member, Not, Xor
from kcshell.reasoning.solving.rows import RowEvaluator

_MOST_CASES = 256
"""A quantifier with more joint values than this is decided by a search for each draw."""

_CACHED_ROWS = 512


def as_table(space: Space, names: Sequence[str], codes: Sequence[Indices] | Indices) -> Table:
    """The inputs whose named features have the values at these positions."""
    by_name = dict(zip(names, codes, strict=True))
    return Table(
        tuple(Column(f.name, f.values, by_name[f.name], not f.numeric) for f in space.features.values())
    )


class AncestralSampler:
    """A trellis in flat arrays. A level's edges begin at `_starts[level]`, by block and then by value."""

    def __init__(self, trellis: Trellis) -> None:
        self._prior = trellis.prior
        self._arities = np.array([targets.shape[1] for targets in trellis.targets])
        self._starts = np.cumsum([0, *(targets.size for targets in trellis.targets)])
        self._targets = np.concatenate([targets.ravel() for targets in trellis.targets])
        totals = (chances.cumsum(axis=1) for chances in trellis.chances)
        shares = (total / np.maximum(total[:, -1:], 1e-300) for total in totals)
        self._cumulative = np.concatenate([share.reshape(-1, len(self._prior)).T for share in shares], axis=1)
        self._cumulative = np.ascontiguousarray(self._cumulative)

    def __call__(self, count: int, random: np.random.Generator) -> Indices:
        """Independent draws from the trellis's measure given its guard."""
        classes = random.choice(len(self._prior), count, p=self._prior)
        return _walk(self._cumulative, self._targets, self._starts, self._arities, classes, random)


@kernel
def _walk(
    cumulative: Floats,
    targets: Indices,
    starts: Ints,
    arities: Ints,
    classes: Ints,
    random: np.random.Generator,
) -> Indices:
    """Inverts `cumulative[class, edge]` at a point of (0, 1], so that no edge without weight is taken."""
    rows, size = len(classes), cumulative.shape[1]
    codes, blocks = np.zeros((len(arities), rows), np.int32), np.zeros(rows, np.int32)
    points, firsts, flat = np.empty(rows), np.empty(rows, np.int64), cumulative.reshape(-1)
    for level in range(len(arities)):
        arity, start, values = arities[level], starts[level], codes[level]
        for row in range(rows):
            points[row] = 1 - random.random()
            firsts[row] = classes[row] * size + start + blocks[row] * arity
        left = arity
        while left > 1:  # all rows take each step of a binary search together, so nothing branches on data
            half = left >> 1
            for row in range(rows):
                values[row] += half * (flat[np.uint64(firsts[row] + values[row] + half - 1)] < points[row])
            left -= half
        for row in range(rows):
            blocks[row] = targets[np.uint64(start + blocks[row] * arity + values[row])]
    return codes


class FlatScores:
    """A model's tables over a space. Table t begins at `_starts[t]`; its axes are the levels `_scopes[t]`."""

    def __init__(self, model: Classifier, space: Space, levels: Mapping[str, int]) -> None:
        own, labels = {feature.name: feature for feature in model.features}, len(model.labels)
        tables = [(s, space.regridded(t, [own[name] for name in s])) for s, t in model.scores.tables]
        flat = [table.reshape(-1, labels) for _, table in tables]
        self._model, self._entries = model, np.concatenate([np.empty((0, labels), np.int64), *flat])
        self._starts = np.cumsum([0, *map(len, flat)])[:-1]
        self._scopes = np.zeros((len(tables), max((len(scope) for scope, _ in tables), default=0)), np.int64)
        self._strides = np.zeros_like(self._scopes)
        for t, (scope, table) in enumerate(tables):
            self._scopes[t, : len(scope)] = [levels[name] for name in scope]
            self._strides[t, : len(scope)] = len(flat[t]) // np.cumprod(table.shape[:-1], dtype=np.int64)

    def decide(self, codes: Indices, fixed: Mapping[int, int]) -> Ints:
        """Each draw's label, with some levels set to other values."""
        starts, strides = self._starts, self._strides
        for level, value in fixed.items():
            here = strides * (self._scopes == level)
            starts, strides = starts + value * here.sum(axis=1), strides - here
        bias, ranks = self._model.scores.bias, np.ascontiguousarray(self._model.ranks)
        return _decide(codes, self._entries, starts, self._scopes, strides, bias, ranks)


@kernel
def _decide(
    codes: Indices, entries: Ints, starts: Ints, scopes: Ints, strides: Ints, bias: Ints, ranks: Ints
) -> Ints:
    """`Classifier.decide`, on as many rows at a time as stay in the processor's cache."""
    labels, decisions = len(bias), np.zeros(codes.shape[1], np.int64)
    totals, index = np.empty((_CACHED_ROWS, labels), np.int64), np.empty(_CACHED_ROWS, np.uint32)
    for first in range(0, len(decisions), _CACHED_ROWS):
        rows = min(_CACHED_ROWS, len(decisions) - first)
        for row in range(rows):
            for label in range(labels):
                totals[row, label] = bias[label]
        for table in range(len(starts)):
            index[:] = starts[table]
            for axis in range(scopes.shape[1]):
                values, stride = codes[scopes[table, axis], first:], np.int32(strides[table, axis])
                for row in range(rows):
                    index[row] += stride * values[row]
            if labels < 8:  # too few to fill a vector
                for label in range(labels):
                    for row in range(rows):
                        totals[row, label] = max(totals[row, label] + entries[index[row], label], IMPOSSIBLE)
            else:
                for row in range(rows):
                    entry = index[row]
                    for label in range(labels):
                        totals[row, label] = max(totals[row, label] + entries[entry, label], IMPOSSIBLE)
        for row in range(rows):
            best, top = 0, IMPOSSIBLE - 1
            for label in range(labels):
                score = totals[row, label] if totals[row, label] >= -RANGE else IMPOSSIBLE
                if score > top or (score == top and ranks[label] > ranks[best]):
                    best, top = label, score
            decisions[first + row] = best
    return decisions


class DrawEvaluator:
    """Decides formulas on draws whose levels have these `names`. Threads may share it."""

    def __init__(self, space: Space, names: Sequence[str]) -> None:
        self.space, self.names = space, names
        self.levels = {name: level for level, name in enumerate(names)}
        self._scores = cache(partial(FlatScores, space=space, levels=self.levels))
        self._members = cache(lambda atom: members(atom, space.features[atom.feature.name].values))

    def cases(self, formula: Exists) -> int:
        """How many joint values of a quantifier are tried."""
        return math.prod(self.space.features[feature.name].arity for feature in formula.features)

    def holds(self, formula: Formula, codes: Indices, budget: Budget) -> Bools:
        rows = codes.shape[1]

        @cache
        def decisions(model: Classifier, fixed: tuple[tuple[int, int], ...]) -> Ints:
            budget.check()
            return self._scores(model).decide(codes, dict(fixed))

        @cache
        def truth(part: Formula, fixed: tuple[tuple[int, int], ...]) -> Bools:
            def column(level: int) -> Indices:
                return (
                    np.full(rows, value, np.int32)
                    if (value := dict(fixed).get(level, -1)) >= 0
                    else codes[level]
                )

            found: Bools
            match part:
                case Member():
                    found = self._members(part).take(column(self.levels[part.feature.name]))
                case Decision():
                    found = decisions(part.model, fixed) == part.label
                case Not():
                    found = ~truth(part.body, fixed)
                case Xor():
                    found = truth(part.left, fixed) ^ truth(part.right, fixed)
                case And():
                    found = np.ones(rows, np.bool_)
                    for operand in part.parts:
                        found &= truth(operand, fixed)
                case Exists() if self.cases(part) <= _MOST_CASES:
                    found, bound = np.zeros(rows, np.bool_), [self.levels[f.name] for f in part.features]
                    for values in product(*(range(self.space.features[f.name].arity) for f in part.features)):
                        case = dict(fixed) | dict(zip(bound, values, strict=True))
                        found |= truth(part.body, tuple(case.items()))
                case _:
                    table = as_table(self.space, self.names, list(map(column, range(len(codes)))))
                    found = RowEvaluator(table, budget, self.space).holds(part)
            return found

        try:
            return truth(formula, ())
        finally:  # the closures are cycles, which would keep the arrays until the next collection
            truth.cache_clear()
            decisions.cache_clear()
            codes = np.empty((0, 0), np.int32)

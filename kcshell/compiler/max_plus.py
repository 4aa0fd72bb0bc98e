"""The greatest sum over the paths of a trellis: the max-plus (Viterbi) dynamic programme.

`pull` and `push` are its backward and forward recurrences over one level, and every search is built from
them. They read `levels` and `targets` of `Paths`, `weights[edge, j]`, and a *box*, which marks the values
that may be taken, level after level. They fill `sums[block, j]`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kcshell.arrays import Bools, Floats, Indices, Ints
from kcshell.compiler.primitives import plus
from kcshell.compiler.trellis import Trellis
from kcshell.compiler.variable_order import slices
from kcshell.jit import kernel
from kcshell.models.sums import SURE

NOTHING = -SURE - 1
"""The greatest sum of a block from which no allowed path leads to the bottom."""


@kernel
def then(a: int, b: int) -> int:
    """The sum of two stretches of a path, unless one of them does not exist."""
    return NOTHING if min(a, b) == NOTHING else plus(a, b)


@kernel
def pull(
    level: int, levels: Ints, targets: Indices, weights: Ints, box: Bools, below: Ints, sums: Ints
) -> None:
    """Set the greatest future sums of a level's blocks, from those of the next level in `below`."""
    first, edge, arity, slot = levels[level, 0], levels[level, 1], levels[level, 2], levels[level, 3]
    end = levels[level + 1, 0]
    for block in range(first, end):
        for j in range(sums.shape[1]):
            sums[block, j] = NOTHING
    for value in range(arity):
        if box[slot + value]:
            for block in range(first, end):
                e = edge + (block - first) * arity + value
                if targets[e] >= 0:
                    for j in range(sums.shape[1]):
                        sums[block, j] = max(sums[block, j], then(weights[e, j], below[end + targets[e], j]))


@kernel
def push(level: int, levels: Ints, targets: Indices, weights: Ints, box: Bools, sums: Ints) -> None:
    """Set the greatest partial sums of the next level's blocks, from those of this level."""
    first, edge, arity, slot = levels[level, 0], levels[level, 1], levels[level, 2], levels[level, 3]
    end = levels[level + 1, 0]
    for block in range(end, levels[level + 2, 0]):
        for j in range(sums.shape[1]):
            sums[block, j] = NOTHING
    for value in range(arity):
        if box[slot + value]:
            for block in range(first, end):
                e = edge + (block - first) * arity + value
                if targets[e] >= 0:
                    head = end + targets[e]
                    for j in range(sums.shape[1]):
                        sums[head, j] = max(sums[head, j], then(sums[block, j], weights[e, j]))


@kernel
def future_sums(levels: Ints, targets: Indices, weights: Ints, box: Bools) -> Ints:
    """[block, j]: the greatest sum from the block to the bottom."""
    sums = np.zeros((levels[-1, 0], weights.shape[1]), np.int64)
    for level in range(len(levels) - 3, -1, -1):
        pull(level, levels, targets, weights, box, sums, sums)
    return sums


@kernel
def partial_sums(levels: Ints, targets: Indices, weights: Ints, box: Bools) -> Ints:
    """[block, j]: the greatest sum from the top to the block."""
    sums = np.zeros((levels[-1, 0], weights.shape[1]), np.int64)
    for level in range(len(levels) - 2):
        push(level, levels, targets, weights, box, sums)
    return sums


@kernel
def _greatest(levels: Ints, targets: Indices, weights: Ints, box: Bools, path: Ints) -> int:
    """The greatest sum of one row of weights. Unless that is `NOTHING`, `path` is set to attain it."""
    best, block = future_sums(levels, targets, weights.reshape(-1, 1), box)[:, 0], 0
    if best[0] == NOTHING:
        return NOTHING
    for level in range(len(path)):
        arity, end = levels[level, 2], levels[level + 1, 0]
        for value in range(arity):
            e = levels[level, 1] + block * arity + value
            allowed = box[levels[level, 3] + value] and targets[e] >= 0
            if allowed and then(weights[e], best[end + targets[e]]) == best[levels[level, 0] + block]:
                path[level], block = value, targets[e]
                break
    return int(best[0])


@dataclass(frozen=True, eq=False)
class Paths:
    """A trellis in flat arrays. Its blocks, edges and values are each numbered level after level."""

    trellis: Trellis

    @cached_property
    def targets(self) -> Indices:
        """For each edge, its block within the next level, or -1 where the guard fails."""
        return np.concatenate([np.empty(0, np.int32), *(layer.ravel() for layer in self.trellis.targets)])

    @cached_property
    def levels(self) -> Ints:
        """Per level, the bottom and the end: the first block, the first edge, the arity, the first value."""
        arities = np.array([*(layer.shape[1] for layer in self.trellis.targets), 0, 0], np.int64)
        widths = np.array([*self.trellis.widths, 0], np.int64)
        blocks, edges, values = (sizes.cumsum() - sizes for sizes in (widths, widths * arities, arities))
        return np.column_stack([blocks, edges, arities, values])

    @cached_property
    def weights(self) -> Ints:
        """Shape (comparisons, edges)."""
        count = len(self.trellis.start)
        layers = [layer.reshape(-1, count).T for layer in self.trellis.weights]
        flat = np.empty((count, len(self.targets)), np.int64)
        return np.concatenate([flat[:, :0], *layers], axis=1, out=flat)

    @cached_property
    def weights_by_edge(self) -> Ints:
        return self.weights.T.copy() if len(self.weights) > 1 else self.weights.reshape(-1, 1)

    @property
    def chances_by_edge(self) -> Floats:
        """Shape (edges, classes). The trellis must have a level."""
        return np.concatenate([layer.reshape(-1, layer.shape[2]) for layer in self.trellis.chances])

    @cached_property
    def most_by_block(self) -> Ints:
        return np.concatenate(self.most)

    @cached_property
    def everything(self) -> Bools:
        return np.ones(self.levels[-1, 3], np.bool_)

    def greatest(self, weights: Ints, box: Bools) -> tuple[int, Ints | None]:
        """The greatest sum of these edge weights within the box, and a path that attains it."""
        path = np.empty(len(self.levels) - 2, np.int64)
        best = _greatest(self.levels, self.targets, weights, box, path)
        return best, None if best == NOTHING else path

    def edges(self, path: Ints) -> list[int]:
        """The positions, in `weights`, of the edges along a path."""
        edges, first, block = [], 0, 0
        for targets, value in zip(self.trellis.targets, path.tolist(), strict=True):
            edges.append(first + block * targets.shape[1] + value)
            first, block = first + targets.size, targets.item(block, value)
        return edges

    def bounds(self, weights: Ints, box: Bools) -> list[Ints]:
        """Per level, the greatest future sums [block, j] of `weights[edge, j]`."""
        best = future_sums(self.levels, self.targets, weights, box)
        return [best[blocks] for blocks in slices(self.trellis.widths)]

    @cached_property
    def most(self) -> list[Ints]:
        return self.bounds(self.weights_by_edge, self.everything)

    @cached_property
    def least(self) -> list[Ints]:
        return [-best for best in self.bounds(-self.weights_by_edge, self.everything)]

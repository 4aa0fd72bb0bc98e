"""Find a path on which several comparisons hold at once: a resource-constrained path problem.

`Conjunction` has three means, in order of cost. Each comparison's greatest sum must be at least zero. So must
that of any weighted total of the comparisons (a surrogate relaxation, whose multipliers are tuned by
multiplicative weights). What remains is a beam search over the Pareto-optimal partial sums of each block,
which proves absence once it has run without dropping any.
"""

from dataclasses import dataclass, field

import numpy as np

from kcshell.arrays import Bools, Floats, Ints
from kcshell.budget import Budget
from kcshell.compiler.max_plus import NOTHING, Paths
from kcshell.compiler.primitives import plus
from kcshell.models.sums import FAR, RANGE, SURE, add

FIRST_WIDTH = 64
_WEIGHTINGS = 24


class UndecidedError(Exception):
    """The search was not given the effort that it needs."""


@dataclass(eq=False)
class Conjunction:
    """The paths in a box on which every comparison holds. `multipliers` are the best found so far."""

    box: Bools
    multipliers: list[Floats] = field(default_factory=list)

    def bound(self, paths: Paths) -> Ints | bool | None:
        """A satisfying path among the comparisons' own best, or False if one never holds."""
        for j, weights in enumerate(paths.weights):
            best, path = paths.greatest(weights, self.box)
            if path is None or plus(paths.trellis.start[j], best) < 0:
                return False
            if (_sums(paths, path) >= 0).all():
                return path
        return None

    def weigh(self, paths: Paths, budget: Budget) -> Ints | bool | None:
        """A satisfying path among the best of some weighted totals, or False if a total refutes all."""
        rows, finite, norms, opposed = _rows(paths, budget)
        # The two most opposed comparisons, at a ratio of a power of two, can cancel exactly.
        factors = np.zeros(len(rows))
        factors[opposed] = np.exp2(np.round(np.log2(norms[opposed].min() / norms[opposed])))
        self.multipliers, shares, tightest = [factors], np.ones(len(rows)), np.inf
        for attempt in range(_WEIGHTINGS):
            budget.check()
            factors = shares / norms if attempt else factors
            total = _total(rows, finite, factors)
            best, path = paths.greatest(total[:-1], self.box)
            if path is None or plus(total[-1], best) < 0:
                return False
            if ((sums := _sums(paths, path)) >= 0).all():
                return path
            if attempt:
                margins = np.clip(sums, -RANGE, RANGE) / norms
                if (margin := shares @ margins / shares.sum()) < tightest:
                    self.multipliers[1:], tightest = [factors], margin
                shares *= np.exp(-margins / np.abs(margins).max() * 0.85**attempt)
        return None

    def search(self, paths: Paths, width: int, budget: Budget) -> tuple[Ints | None, bool]:
        """A satisfying path if one survives in a beam of this width, and whether no state was dropped."""
        rows, finite, norms, opposed = _rows(paths, budget)
        rows = np.vstack([rows, *(_total(rows, finite, factors) for factors in self.multipliers)])
        return _BeamPass(paths, rows, norms, opposed, self.box).run(width, budget)


def satisfying_path(paths: Paths, box: Bools, effort: int, budget: Budget) -> Ints | None:
    """All three means in turn, with a beam that each step of `effort` makes 8 times as wide."""
    sought = Conjunction(box)
    bounded = sought.bound(paths)
    if (found := sought.weigh(paths, budget) if bounded is None else bounded) is not None:
        return found if isinstance(found, np.ndarray) else None
    path, complete = sought.search(paths, FIRST_WIDTH * 8**effort, budget)
    if path is None and not complete:
        raise UndecidedError
    return path


def _rows(paths: Paths, budget: Budget) -> tuple[Ints, Ints, Floats, list[np.intp]]:
    """Each comparison's weights and start; the finite ones; their norms; and the two most opposed."""
    budget.reserve(12 * paths.weights.nbytes, "the search for a witness")
    rows = np.column_stack([paths.weights, paths.trellis.start])
    finite = np.where(np.abs(rows) < FAR, rows, 0)
    norms = np.maximum(np.linalg.norm(finite[:, :-1], axis=1), 1.0)
    directions = finite[:, :-1] / norms[:, None]
    overlaps = np.where(np.eye(len(rows)), np.inf, directions @ directions.T)
    return rows, finite, norms, list(np.unravel_index(np.argmin(overlaps), overlaps.shape))


def _normalised(factors: Floats) -> Floats:
    """They total at most 2, so that finite sums stay below `FAR`."""
    return factors / float(factors.max() if np.count_nonzero(factors) <= 2 else factors.sum())


def _sums(paths: Paths, path: Ints) -> Ints:
    steps = np.column_stack([paths.trellis.start, paths.weights[:, paths.edges(path)]])
    largest = np.take_along_axis(steps, np.abs(steps).argmax(axis=1)[:, None], axis=1)[:, 0]
    return np.where(np.abs(largest) < FAR, steps.sum(axis=1), largest)


def _total(rows: Ints, finite: Ints, factors: Floats) -> Ints:
    """Weights whose sum is at least zero wherever all the comparisons hold. Rounding is upward."""
    factors, total = _normalised(factors), np.zeros(rows.shape[1], np.int64)
    for row, factor in zip(finite, factors, strict=True):
        if factor == 1:
            total += row
        elif factor:
            total += np.ceil(row * factor + np.abs(row) * factor * 2.0**-50).astype(np.int64)
    return np.where((rows[factors > 0] >= FAR).any(axis=0), FAR, total)


class _BeamPass:
    """`rows` holds the edge weights, then the start, of each comparison and of each weighted total."""

    def __init__(
        self, paths: Paths, rows: Ints, norms: Floats, opposed: list[np.intp], allowed: Bools
    ) -> None:
        self.paths, self.norms, self.allowed, self.start = paths, norms, allowed, rows[:, -1]
        self.weights = np.ascontiguousarray(rows[:, :-1].T)
        self.most = paths.bounds(self.weights, allowed)
        self.least = [-best for best in paths.bounds(-paths.weights_by_edge, allowed)]
        self.opposed, self.others = opposed, [j for j in range(len(norms)) if j not in opposed]

    def run(self, width: int, budget: Budget) -> tuple[Ints | None, bool]:
        """A satisfying path if one survives, and whether every unbeaten state was kept."""
        blocks, sums, count = np.zeros(1, np.int64), self.start[None], len(self.norms)
        trail, complete, edge, value = [], True, 0, 0
        for level, targets in enumerate(self.paths.trellis.targets):
            arity = targets.shape[1]
            budget.reserve(
                len(blocks) * (8 * level + 80 * arity * len(self.start)), "the search for a witness"
            )
            parents, values = np.nonzero((targets[blocks] >= 0) & self.allowed[value : value + arity])
            chosen = blocks[parents] * arity + values
            blocks, sums = targets.ravel()[chosen], add(sums[parents], self.weights[edge + chosen])
            most = self.most[level + 1][blocks]
            slack = add(sums, most)
            kept = np.flatnonzero((slack >= 0).all(axis=1) & (most[:, 0] != NOTHING))
            if not len(kept):
                return None, complete
            own = sums[:, :count]
            own[add(own, self.least[level + 1][blocks]) >= 0] = SURE
            kept = kept[self._unbeaten(blocks[kept], own[kept])]
            if len(kept) > width:
                safest = np.argpartition(-(slack[kept, :count] / self.norms).min(axis=1), width // 4)
                spread = np.linspace(0, len(kept) - 1, width).astype(np.int64)
                kept, complete = kept[np.union1d(safest[: width // 4], spread)], False
            trail.append((parents[kept].astype(np.int32), values[kept].astype(np.int32)))
            blocks, sums, edge, value = blocks[kept], sums[kept], edge + targets.size, value + arity
        path, state = np.empty(len(trail), np.int64), 0
        for level, (sources, taken) in reversed(list(enumerate(trail))):
            path[level], state = taken[state], sources[state]
        return path, complete

    def _unbeaten(self, blocks: Ints, sums: Ints) -> Ints:
        """The states that no other of their block dominates in the two opposed sums, the rest being equal."""
        first, second = sums[:, self.opposed].T
        groups = np.column_stack([sums[:, self.others], blocks])
        order = np.lexsort((-second, -first, *groups.T))
        fresh = np.diff(groups[order], axis=0, prepend=groups[order[:1]]).any(axis=1)
        keys = np.unique(second[order], return_inverse=True)[1] + fresh.cumsum() * len(order)
        return order[np.diff(np.maximum.accumulate(keys), prepend=-1) > 0]

"""Rejection sampling from all DAGs, keeping those with a small cover. It suits k near the number of nodes.

A DAG has one sequence of layers: its roots, then the roots of what is left, and so on. So a node's parents
lie in the layers before its own, and one in the last of them (Talvitie, Vuoksenmaa and Koivisto, UAI 2019).
Sets of nodes are masks.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from kcshell.arrays import Bools, Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.jit import inlined, kernel
from kcshell.structures.automata.weights import VANISHING, add
from kcshell.structures.posterior.rejection import Accepted
from kcshell.structures.scores.local import LocalScores
from kcshell.structures.workers import in_threads

_STEPS_PER_CALL = 2**22


class _Tables(NamedTuple):
    """Node v may have the parents `masks[f]`, of log weight `logs[f]`, for f from `starts[v]`.

    `roots[v]` weighs no parents, and `holding[r, U, v]` all sets within U that hold r. When the nodes U are
    placed and R is their last layer, `rests[ternary[U] + ternary[R]]` weighs all ways to place the others.
    """

    starts: Ints
    masks: Ints
    logs: Floats
    roots: Floats
    holding: Floats
    ternary: Ints
    rests: Floats


class AllDagsSampler:
    """All DAGs, whatever their cover. They weigh `log_total`, which takes 4^n steps to find."""

    def __init__(self, scores: LocalScores, k: int, budget: Budget) -> None:
        self._k, self._tables = k, _tables(scores)
        width = max(rows.shape[1] for rows in scores.parents)
        padded = [np.pad(p, ((0, 0), (0, width - p.shape[1])), constant_values=-1) for p in scores.parents]
        self._parents = np.concatenate(padded)
        sets = len(self._tables.ternary)
        self._step = max(_STEPS_PER_CALL // sets, 1)
        for end in range(sets - 1, 0, -self._step):
            budget.progress(f"weighing all DAGs: {sets - end:,} of {sets:,} sets of nodes")
            budget.check()
            _weigh_rests(self._tables, max(end - self._step, 0), end)
        self.log_total = float(self._tables.rests[0])

    def attempt(self, trials: int, random: np.random.Generator, budget: Budget) -> Accepted:
        """A trial gives a DAG of a small cover with probability its weight / the total."""
        chances = random.random((trials, 2, len(self._tables.roots)))
        parts = np.array_split(chances, 1 + 8 * trials // self._step)
        drawn = in_threads(partial(_trials, self._tables, self._k), parts, budget)
        return Accepted(self._parents[np.concatenate([chosen[kept] for chosen, kept in drawn])], trials)


def _tables(scores: LocalScores) -> _Tables:
    n = len(scores.names)
    masks = [np.where(p >= 0, 2 ** p.clip(0).astype(np.int64), 0).sum(axis=1) for p in scores.parents]
    dense = np.full((2**n, n), -np.inf)
    for v in range(n):
        dense[masks[v], v] = scores.logs[v]
    members = np.arange(2**n) >> np.arange(n)[:, None] & 1
    holding = np.where(members[..., None], dense, -np.inf)
    for bit in range(n):
        halves = holding.reshape(-1, 2, n << bit)
        np.logaddexp(halves[:, 0], halves[:, 1], out=halves[:, 1])
    starts, logs = np.cumsum([0, *map(len, masks)]), np.concatenate(scores.logs)
    ternary = 3 ** np.arange(n) @ members
    return _Tables(starts, np.concatenate(masks), logs, dense[0].copy(), holding, ternary, np.zeros(3**n))


@inlined
def _next_layers(tables: _Tables, placed: int, last: int, layers: Ints, logs: Floats) -> int:
    """List every next layer, with the log weight of all that can then follow. Returns how many there are."""
    n, count = len(tables.roots), 1
    layers[0], logs[0] = 0, 0.0
    for v in range(n):
        if not placed >> v & 1:
            own, within = tables.roots[v] if placed == 0 else -np.inf, placed
            for r in range(n):
                if last >> r & 1:
                    own, within = add(own, tables.holding[r, within, v]), within ^ 1 << r
            for i in range(count):
                layers[count + i], logs[count + i] = layers[i] | 1 << v, logs[i] + own
            count *= 2
    logs[0] = -np.inf
    for i in range(1, count):
        logs[i] += tables.rests[tables.ternary[placed] + 2 * tables.ternary[layers[i]]]
    return count


@inlined
def _scale(logs: Floats) -> tuple[float, float]:
    """Replace the logs by their weights relative to the highest. Returns that log, and their sum."""
    high, total = -np.inf, 0.0
    for log in logs:
        high = max(high, log)
    for i in range(len(logs)):
        logs[i] = np.exp(logs[i] - high) if logs[i] - high > VANISHING else 0.0
        total += logs[i]
    return high, total


@kernel
def _weigh_rests(tables: _Tables, first: int, end: int) -> None:
    """For the sets placed from `first` to before `end`. Those of all later sets are known."""
    layers, logs = np.empty(len(tables.ternary), np.int64), np.empty(len(tables.ternary))
    for placed in range(end - 1, first - 1, -1):
        last = placed
        while True:
            high, total = _scale(logs[: _next_layers(tables, placed, last, layers, logs)])
            tables.rests[tables.ternary[placed] + tables.ternary[last]] = high + np.log(total)
            last = (last - 1) & placed
            if last == 0:
                break


@kernel
def _pick(logs: Floats, chance: float) -> int:
    """A position, in proportion to its weight. The logs are overwritten."""
    left, chosen = chance * _scale(logs)[1], 0
    for i in range(len(logs)):
        if logs[i] > 0 and left >= 0:
            left, chosen = left - logs[i], i
    return chosen


@kernel
def _trials(tables: _Tables, k: int, chances: Floats) -> tuple[Indices, Bools]:
    """Each trial's families, and whether k nodes cover them. It has a chance for each layer and each node."""
    n, sets = len(tables.roots), len(tables.ternary)
    chosen, kept = np.zeros((len(chances), n), np.int32), np.zeros(len(chances), np.bool_)
    options, logs = np.empty(sets + len(tables.masks), np.int64), np.empty(sets + len(tables.masks))
    for trial in range(len(chances)):
        placed = last = depth = 0
        while placed < sets - 1:
            count = _next_layers(tables, placed, last, options, logs)
            layer = options[_pick(logs[:count], chances[trial, 0, depth])]
            for v in range(n):
                if layer >> v & 1:
                    count = 0
                    for f in range(tables.starts[v], tables.starts[v + 1]):
                        if tables.masks[f] & ~placed == 0 and (placed == 0 or tables.masks[f] & last):
                            options[count], logs[count] = f, tables.logs[f]
                            count += 1
                    chosen[trial, v] = options[_pick(logs[:count], chances[trial, 1, v])]
            placed, last, depth = placed | layer, layer, depth + 1
        kept[trial] = _smallest_cover(tables.masks[chosen[trial]], options) <= k
    return chosen, kept


@kernel
def _smallest_cover(parents: Ints, apart: Ints) -> int:
    """The moral graph's vertex cover number. `apart[S]` becomes the largest independent set's size in S."""
    n = len(parents)
    apart[0] = 0
    for v in range(n):
        neighbours = 0
        for child in range(n):
            family = parents[child] | 1 << child
            if family >> v & 1:
                neighbours |= family
        for others in range(1 << v):
            apart[others | 1 << v] = max(apart[others], 1 + apart[others & ~neighbours])
    return int(n - apart[(1 << n) - 1])

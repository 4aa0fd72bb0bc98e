"""Which layerings of which covers carry the weight, with an upper bound on each."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from typing import TypeVar

import numpy as np

from kcshell.arrays import Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.structures import effort
from kcshell.structures.automata import Automaton, Rules, build
from kcshell.structures.layerings import Layered, Layers, layerings
from kcshell.structures.local import LocalScores
from kcshell.structures.paths import totals
from kcshell.structures.weights import Weights, cyclic_bounds, index
from kcshell.structures.workers import threads

NEGLIGIBLE = 60 * math.log(2)
"""What is left out weighs this many nats less than the total: less than a rounding error."""

STEP_SECONDS = 0.05
Item = TypeVar("Item")
Result = TypeVar("Result")


def log_sum(logs: Floats) -> float:
    return float(np.logaddexp.reduce(logs, initial=-np.inf))


def in_threads(work: Callable[[Item], Result], items: Sequence[Item], budget: Budget) -> Iterator[Result]:
    """The results in order. The budget is checked before each item."""

    def checked(item: Item) -> Result:
        budget.check()
        return work(item)

    if len(items) < 2:
        yield from map(checked, items)
        return
    with threads() as workers:
        yield from workers.executor.map(checked, items)


def in_steps(work: Callable[[Indices], Floats], rows: Indices, seconds: float, budget: Budget) -> Floats:
    """`work` on the rows, each of which takes about `seconds`, in short calls."""
    step = math.ceil(STEP_SECONDS / 10 / seconds)
    parts = [rows[first : first + step] for first in range(0, len(rows), step)]
    return np.concatenate([np.zeros(0), *in_threads(work, parts, budget)])


@dataclass(frozen=True, eq=False)
class Proposal:
    """Row i is `covers[i]`, padded with -1s, in the layers `kinds[kind[i]]`. It weighs at most `logs[i]`."""

    kinds: list[Layers]
    kind: Ints
    covers: Indices
    logs: Floats


class Survey:
    """The search for a proposal. If a budget ends it, the next call carries on.

    The total weight of the DAGs always lies between `log_lower` and `log_upper`.
    """

    def __init__(self, scores: LocalScores, k: int) -> None:
        self.n = len(scores.names)
        self.k = min(k, self.n - 1)
        self.log_lower = -math.inf
        self.log_upper = sum(map(log_sum, scores.logs))
        self._scores = scores
        self._weights: Weights | None = None
        self._automata: dict[Rules, Automaton] = {}
        self._waiting: dict[int, tuple[Indices, Floats]] = {}
        self._found: list[tuple[Layers, Indices, Floats]] = []
        self._proposal: Proposal | None = None

    def weights(self, budget: Budget) -> Weights:
        self._weights = self._weights or index(self._scores, self.k, budget)
        return self._weights

    def automaton(self, rules: Rules, budget: Budget) -> Automaton:
        if rules not in self._automata:
            self._automata[rules] = build(rules, self.n - rules.size, budget)
        return self._automata[rules]

    def layered(self, layers: Layers, strict: bool = True) -> Layered:
        return Layered(layers, 0 < len(layers) == self.k, strict)

    def totals(self, rules: Rules, covers: Indices, budget: Budget) -> Floats:
        automaton, weights = self.automaton(rules, budget), self.weights(budget)
        seconds = 4 * int(automaton.stages[-1, 4]) * effort.ARC_NANOSECONDS / 1e9
        return in_steps(lambda part: totals(automaton, weights, part), covers, seconds, budget)

    def proposal(self, budget: Budget) -> Proposal:
        if self._proposal is None:
            effort.require(effort.ranking, self.n, self.k, math.comb(self.n, self.k), budget)
            effort.require(effort.layering, self.n, self.k, 1, budget)
            for size in range(self.k, -1, -1):
                if size not in self._waiting:
                    self._waiting[size] = self._rank(size, budget)
            for size in self._waiting:
                self._open(size, budget)
            if self.log_lower == -math.inf:
                raise KcshellError(
                    f"no DAG with a vertex cover of at most {self.k} has any weight;"
                    " raise k, or allow more edges or parent sets"
                )
            self._proposal = self._tighten(budget)
            self._found.clear()
        return self._proposal

    @property
    def _floor(self) -> float:
        """There are fewer than (n + 1)^k 2^k layerings of covers, so those below this are negligible."""
        return self.log_lower - NEGLIGIBLE - self.k * math.log(2 * (self.n + 1))

    def _rank(self, size: int, budget: Budget) -> tuple[Indices, Floats]:
        """The covers of this size and their bounds with cycles, heaviest first."""
        count, weights = math.comb(self.n, size), self.weights(budget)
        budget.progress(f"ranking {count:,} covers of {size}")
        nodes = chain.from_iterable(combinations(range(self.n), size))
        covers = np.fromiter(nodes, np.int32, count * size).reshape(count, size)
        seconds = effort.ranking(self.n, size, 1).seconds
        bounds = in_steps(lambda part: cyclic_bounds(weights, part, size == self.k), covers, seconds, budget)
        order = np.argsort(-bounds, kind="stable")
        return covers[order], bounds[order]

    def _open(self, size: int, budget: Budget) -> None:
        """Bound the layerings of the covers that are not negligible, while the floor rises."""
        seconds = effort.layering(self.n, size, 1).seconds
        step, opened = math.ceil(4 * STEP_SECONDS / seconds), 0
        while True:
            covers, bounds = self._waiting[size]
            left = int(np.count_nonzero(bounds > self._floor))
            if not left:
                return
            if opened * seconds > 10:  # by now the floor says how many covers matter
                effort.require(effort.layering, self.n, size, left, budget)
            kept = sum(len(logs) for _, _, logs in self._found)
            budget.reserve(kept * (12 * self.k + 64), f"the {kept:,} layerings of covers that carry weight")
            budget.progress(f"weighing covers of {size}: at most {left:,} to go")
            taken = min(step, left, opened + 8)
            self._found += [self._bound(layers, covers[:taken], budget) for layers in layerings(size)]
            self._waiting[size], opened = (covers[taken:], bounds[taken:]), opened + taken

    def _bound(self, layers: Layers, covers: Indices, budget: Budget) -> tuple[Layers, Indices, Floats]:
        """Bound the covers in these layers. Those that may raise `log_lower` by much are weighed."""
        orders = layerings(len(layers))[layers]
        ordered = np.ascontiguousarray(covers[:, orders].reshape(len(covers) * len(orders), len(layers)))
        logs = self.totals(self.layered(layers, strict=False), ordered, budget)
        duplicates = self.k * math.log(2)
        while logs.max() > self.log_lower + duplicates + 1:
            row = int(logs.argmax())
            logs[row] = self.totals(self.layered(layers), ordered[row : row + 1], budget)[0]
            self.log_lower = max(self.log_lower, float(logs[row]) - duplicates)
        kept = logs > self._floor
        return layers, ordered[kept], logs[kept]

    def _tighten(self, budget: Budget) -> Proposal:
        """Replace bounds by weights, heaviest first, until the bounds left are a small part of all."""
        kinds = sorted({layers for layers, _, _ in self._found})
        kind = np.concatenate([np.full(len(logs), kinds.index(layers)) for layers, _, logs in self._found])
        covers = np.concatenate(
            [
                np.pad(part, ((0, 0), (0, self.k - part.shape[1])), constant_values=-1)
                for _, part, _ in self._found
            ]
        )
        logs = np.concatenate([logs for _, _, logs in self._found])
        self.log_upper = min(self.log_upper, log_sum(logs))
        order = np.argsort(-logs, kind="stable")[: np.count_nonzero(logs > self._floor)]
        kind, covers, logs = kind[order], covers[order], logs[order]
        done = 0
        while log_sum(logs[done:]) > log_sum(logs[:done]) - 2:
            budget.progress(f"weighing layerings: {done:,} of at most {len(logs):,}")
            rows = np.arange(done, min(2 * done + 16, len(logs)))
            for number in np.unique(kind[rows]):
                alike, layers = rows[kind[rows] == number], kinds[number]
                logs[alike] = self.totals(self.layered(layers), covers[alike, : len(layers)].copy(), budget)
            done += len(rows)
        self.log_lower = max(self.log_lower, log_sum(logs[:done]) - self.k * math.log(2))
        self.log_upper = log_sum(logs)
        return Proposal(kinds, kind, covers, logs)

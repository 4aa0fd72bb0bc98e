"""Required, forbidden and likely edges, and small vertex covers by a bounded search tree."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain, combinations

import numpy as np

from kcshell.arrays import Floats, Indices
from kcshell.budget import Budget
from kcshell.errors import KcshellError, suggestion

Edge = tuple[str, str]

EVEN = 0.5
"""The prior probability of an edge under which all DAGs are alike."""


@dataclass(frozen=True)
class Constraints:
    """The parents that each variable must have, the log prior odds of some, and those of the `others`."""

    required: tuple[frozenset[int], ...]
    odds: tuple[dict[int, float], ...]
    others: float

    def log_priors(self, child: int, parents: Indices) -> Floats:
        """The summed log odds of each row of parents; -inf where the child may not have them."""
        logs = np.zeros(len(parents))
        if self.others or self.odds[child]:
            odds = np.append(np.full(len(self.odds), self.others), 0.0)  # the last is for the padding, -1
            odds[list(self.odds[child])] = list(self.odds[child].values())
            for column in parents.T:
                logs += odds[column]
        for parent in self.required[child]:
            logs[(parents != parent).all(axis=1)] = -np.inf
        return logs


@dataclass(frozen=True)
class Limits:
    """The DAGs wanted, in the user's terms: `k` counts the class, if there is one.

    Each edge is there independently, with its probability in `prior` or else `edge_prior`, given that the
    graph is one of these DAGs. So an edge that may be there or not multiplies a DAG's weight by its odds.
    """

    k: int
    require: tuple[Edge, ...] = ()
    forbid: tuple[Edge, ...] = ()
    prior: Mapping[Edge, float] = field(default_factory=dict)
    edge_prior: float = EVEN

    def __post_init__(self) -> None:
        if not 0 <= self.edge_prior < 1:
            raise KcshellError(f"--edge-prior must be at least 0 and below 1, not {self.edge_prior:g}")
        for edge, p in self.prior.items():
            if not 0 <= p <= 1:
                raise KcshellError(f"the prior of {'->'.join(edge)} must be from 0 to 1, not {p:g}")
            if (p < 1 and edge in self.require) or (p > 0 and edge in self.forbid):
                fixed = "required" if edge in self.require else "forbidden"
                raise KcshellError(f"{'->'.join(edge)} is {fixed} and has the prior {p:g}; leave one out")

    def without(self, names: Collection[str]) -> "Limits":
        """With no prior on the edges of these variables, unless it requires them."""
        kept = {edge: p for edge, p in self.prior.items() if p == 1 or set(edge).isdisjoint(names)}
        return replace(self, prior=kept)

    def constraints(self, names: Sequence[str], target: str | None, most: int, budget: Budget) -> Constraints:
        """Over `names`, which lack the class, and may each have `most` parents besides it."""
        for edge in set(self.require).intersection(self.forbid):
            raise KcshellError(f"{'->'.join(edge)} is both required and forbidden; leave one out")
        chances = {**dict.fromkeys(self.require, 1.0), **dict.fromkeys(self.forbid, 0.0), **self.prior}
        _check_edges(chances, [*names, *([] if target is None else [target])], target)
        index = {name: v for v, name in enumerate(names)}
        by_child: list[dict[int, float]] = [{} for _ in names]
        for (parent, child), p in chances.items():
            if target not in (parent, child):
                by_child[index[child]][index[parent]] = p
        required = tuple(frozenset(u for u, p in own.items() if p == 1) for own in by_child)
        try:
            TopologicalSorter(dict(enumerate(required))).prepare()
        except CycleError as error:
            cycle = "->".join(names[v] for v in error.args[1])
            raise KcshellError(f"the required edges form the cycle {cycle}; leave one out") from None
        if vertex_cover(moral_edges(required), self.k - (target is not None), budget) is None:
            size = f"{self.k}" if target is None else f"{self.k}, the class included"
            edges = ", ".join("->".join(edge) for edge, p in chances.items() if p == 1)
            raise KcshellError(
                f"the required edges {edges} need a vertex cover of more than {size}; "
                "raise --k or require fewer"
            )
        for name, parents in zip(names, required, strict=True):
            if len(parents) > most:
                raise KcshellError(f'"{name}" is required to have more parents than --max-parents allows')
        odds = tuple({u: _log_odds(p) for u, p in own.items()} for own in by_child)
        return Constraints(required, odds, _log_odds(self.edge_prior))


def _log_odds(p: float) -> float:
    """A required edge is in every DAG, so it weighs nothing extra."""
    return -math.inf if p == 0 else 0.0 if p == 1 else math.log(p / (1 - p))


def _check_edges(chances: Mapping[Edge, float], names: Sequence[str], target: str | None) -> None:
    for (parent, child), p in chances.items():
        for name in (parent, child):
            if name not in names:
                hint = suggestion(name, names)
                raise KcshellError(f'there is no variable "{name}" for {parent}->{child}{hint}')
        asked = {0.0: "be forbidden", 1.0: "be required"}.get(p, f"have the prior {p:g}")
        if child == target and p > 0:
            raise KcshellError(f"{parent}->{child} cannot {asked}: the class has no parents")
        if parent == target != child and p < 1:
            raise KcshellError(f"{parent}->{child} cannot {asked}: the class is a parent of every feature")
        if parent == child and 0 < p < 1:
            raise KcshellError(f"{parent}->{child} cannot {asked}: no variable is its own parent")


def moral_edges(parents: Sequence[Collection[int]]) -> list[tuple[int, int]]:
    """The pairs within each family."""
    return sorted({pair for v, own in enumerate(parents) for pair in combinations(sorted([v, *own]), 2)})


def smallest_cover(edges: Sequence[tuple[int, int]], most: int, budget: Budget) -> set[int] | None:
    """A minimum vertex cover, or None if it has more than `most` vertices."""
    covers = (vertex_cover(edges, size, budget) for size in range(most + 1))
    return next((cover for cover in covers if cover is not None), None)


def vertex_cover(edges: Sequence[tuple[int, int]], k: int, budget: Budget) -> set[int] | None:
    """At most k vertices that touch every edge, or None. It branches on a vertex or its neighbours."""
    budget.check()
    if not edges:
        return set()
    ((busiest, _),) = Counter(chain.from_iterable(edges)).most_common(1)
    for taken in ({busiest}, {v for edge in edges if busiest in edge for v in edge} - {busiest}):
        if len(taken) <= k:
            rest = vertex_cover([edge for edge in edges if taken.isdisjoint(edge)], k - len(taken), budget)
            if rest is not None:
                return taken | rest
    return None

"""Variable elimination by buckets (Dechter, 1999), in a greedy min-size or weighted min-fill order.

Factors are in logarithms, so nothing underflows and zeros stay zeros.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np

from kcshell.arrays import Floats
from kcshell.budget import Budget
from kcshell.models.factors import ROUNDOFF, Factor

_Graph = dict[str, set[str]]
_SMALL = 2**16
_UNMAKEABLE = 2**256
_LABEL = "\0label"


@dataclass(frozen=True)
class EliminationOrder:
    """Summing out in `order` makes no table larger than that over `widest`, of `cells` cells per label."""

    order: tuple[str, ...]
    widest: frozenset[str]
    cells: int


def cells(names: Iterable[str], arities: Mapping[str, int]) -> int:
    """The size of a table, with at least two values per variable, which bounds the number of axes too."""
    return math.prod(max(arities[name], 2) for name in names)


def elimination_order(
    scopes: Sequence[Sequence[str]], hidden: Sequence[str], arities: Mapping[str, int], enough: int = _SMALL
) -> EliminationOrder:
    """The better of two greedy orders: smallest table first, and least weighted fill-in first.

    The second is not tried if no table of the first has more than `enough` cells.
    """

    def size(graph: _Graph, name: str) -> int:
        if len(graph[name]) > 64:  # no such table can be made, and a hub's is sized anew for each neighbour
            return _UNMAKEABLE + len(graph[name])
        return cells(graph[name], arities)

    def fill(graph: _Graph, name: str) -> int:
        if len(graph[name]) > 64:  # no such table can be made, and its pairs are slow to count
            return size(graph, name)
        return sum(arities[a] * arities[b] for a, b in combinations(graph[name], 2) if b not in graph[a])

    plans = []
    for cost in (size, fill):
        made = _greedy(scopes, hidden, cost, second_neighbours=cost is fill)
        widest = max(made.values(), key=lambda scope: cells(scope, arities), default=frozenset())
        plans.append(EliminationOrder(tuple(made), widest, cells(widest, arities)))
        if plans[-1].cells <= enough or len(widest) > 64:
            break
    return min(plans, key=lambda candidate: candidate.cells)


def _greedy(
    scopes: Sequence[Sequence[str]],
    hidden: Sequence[str],
    cost: Callable[[_Graph, str], int],
    *,
    second_neighbours: bool,
) -> dict[str, frozenset[str]]:
    """The hidden variables, cheapest first, each with the scope of the table that summing it out makes.

    With `second_neighbours`, a new edge also changes the cost of the variables next to both of its ends.
    """
    graph: _Graph = defaultdict(set)
    for scope in scopes:
        for name in scope:
            graph[name].update(other for other in scope if other != name)
    costs = {name: cost(graph, name) for name in hidden}
    heap = sorted((value, name) for name, value in costs.items())
    made = {}
    while heap:
        value, name = heapq.heappop(heap)
        if costs.get(name) != value:
            continue
        del costs[name]
        made[name] = neighbours = frozenset(graph.pop(name))
        joined = [other for other in neighbours if len(neighbours - graph[other]) > 1]
        for other in neighbours:
            graph[other] |= neighbours
            graph[other] -= {name, other}
        near = Counter(chain.from_iterable(graph[other] for other in joined if second_neighbours))
        for other in neighbours.union(other for other in near if near[other] > 1) & costs.keys():
            costs[other] = cost(graph, other)
            heapq.heappush(heap, (costs[other], other))
    return made


def sum_out(factors: Iterable[Factor], order: Sequence[str], budget: Budget) -> list[Factor]:
    """Factors whose product is that of the probabilities `factors`, summed over the variables in `order`."""
    ranks = {name: rank for rank, name in enumerate(order)}
    buckets: list[list[Factor]] = [[] for _ in range(len(order) + 1)]

    def place(factor: Factor) -> None:
        buckets[min((ranks[name] for name in factor.scope if name in ranks), default=-1)].append(factor)

    for factor in factors:
        place(factor)
    for name, bucket in zip(order, buckets, strict=False):
        place(_sum_bucket(bucket, name, budget))
        bucket.clear()
    return buckets[-1]


def _sum_bucket(bucket: list[Factor], name: str, budget: Budget) -> Factor:
    """Sum one variable out of the factors that hold it. Each bucket is run alone, to free its tables."""
    from kcshell.models.inference.bucket_trees import BucketTree  # numba is slow to import

    tables = [
        ((*f.scope, _LABEL), f.logs) if f.logs.shape[-1] > 1 else (f.scope, f.logs[..., 0]) for f in bucket
    ]
    tree = BucketTree(tables, [name])
    scope, total = tree.message(tree.eliminate(tree.allowing({}), budget, conditionals=False), 0)
    return Factor.of(scope, total.copy(), _LABEL, _error(bucket, tree.arities[name], total))


def _error(bucket: list[Factor], arity: int, total: Floats) -> float:
    """The errors of the factors, and the roundings of `_sum_bucket`.

    A product's error counts by its share of the sum, and so weighted the products' logarithms are at most
    `extent` in size. No factor exceeds 1, so nor is any part of them. Roundings relative to that size are
    one per factor, and 6 for logarithms and the shift. The others are those of `exp` and of the plain sum.
    """
    extent = math.log(arity) - float(total.min(where=total > -np.inf, initial=0))
    return sum(factor.error for factor in bucket) + ((len(bucket) + 6) * extent + arity + 2) * ROUNDOFF

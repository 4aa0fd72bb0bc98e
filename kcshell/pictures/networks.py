"""A network as a graph with its cover marked."""

import heapq
from collections.abc import Collection, Mapping, Sequence
from graphlib import TopologicalSorter

from kcshell.budget import Budget
from kcshell.pictures.charts import MAX_NODES, Graph, Link, Picture
from kcshell.pictures.covers import moral_cover

Parents = Mapping[str, Sequence[str]]


def network_picture(
    title: str, parents: Parents, target: str | None, cover: Collection[str] | None, budget: Budget
) -> Picture:
    """`target` is the class, and `cover` a smallest one if known. A large network is shown in part."""
    proved = True
    if cover is None:
        cover, proved = moral_cover(parents, budget)
    kind = "a smallest vertex cover" if proved else "a vertex cover, not proved smallest,"
    captions = [f"marked: {kind} of the moral graph, with {len(cover):,} of {len(parents):,} variables"]
    others = [family for name, family in parents.items() if name != target]
    if len(others) > 4 and all(target in family for family in others) and max(map(len, others)) > 1:
        captions.append(f"{target} is a parent of every other variable; those edges are not drawn")
        parents = {name: [p for p in family if p != target] for name, family in parents.items()}
    shown = _core(parents, target)
    if len(shown) < len(parents):
        captions.append(f"only {len(shown)} variables are drawn, around those with the most edges")
    within = {name: [p for p in parents[name] if p in shown] for name in parents if name in shown}
    ranks: dict[str, int] = {}
    for name in TopologicalSorter(within).static_order():
        ranks[name] = max((ranks[parent] + 1 for parent in within[name]), default=0)
    position = {name: i for i, name in enumerate(within)}
    graph = Graph(
        tuple(f"{name} (class)" if name == target else name for name in within),
        tuple(ranks[name] for name in within),
        tuple(Link(position[p], position[name]) for name, family in within.items() for p in family),
        frozenset(position[name] for name in cover if name in position),
        "cover",
    )
    return Picture(title, graph, tuple(captions))


def _core(parents: Parents, target: str | None) -> set[str]:
    """Grows from the class, by the neighbour with the most edges, or failing one by any variable."""
    joined = {name: list(family) for name, family in parents.items()}
    for name, family in parents.items():
        for parent in family:
            joined[parent].append(name)
    waiting = [(name != target, -len(others), name) for name, others in joined.items()]
    heapq.heapify(waiting)
    shown: set[str] = set()
    while waiting and len(shown) < MAX_NODES:
        if (name := heapq.heappop(waiting)[2]) not in shown:
            shown.add(name)
            for other in joined[name]:
                heapq.heappush(waiting, (False, -len(joined[other]), other))
    return shown

"""A network as a graph, with a small vertex cover of its moral graph marked."""

import heapq
from collections.abc import Collection, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import combinations

from kcshell.budget import Budget
from kcshell.pictures.charts import MAX_NODES, Graph, Link, Picture
from kcshell.structures.constraints import smallest_cover

Parents = Mapping[str, Sequence[str]]
_SEARCHED_EDGES = 150
_SEARCHED_SIZE = 14


def network_picture(
    title: str,
    parents: Parents,
    target: str | None,
    cover: Collection[str] | None,
    budget: Budget,
    *,
    marked: bool = True,
) -> Picture:
    """`target` is the class, and `cover` a smallest one if known. A large network is shown in part."""
    captions = []
    if marked:
        cover, proved = moral_cover(parents, budget) if cover is None else (cover, True)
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
        frozenset(position[name] for name in cover or () if marked and name in position),
        "cover" if marked else "",
    )
    return Picture(title, graph, tuple(captions))


def _core(parents: Parents, target: str | None) -> set[str]:
    """The variables to draw: the class, and then repeatedly the neighbour with the most edges."""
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


def moral_cover(parents: Mapping[str, Sequence[str]], budget: Budget) -> tuple[set[str], bool]:
    """A cover, and whether it is proved smallest.

    Two reduction rules take the neighbour of a leaf, and a vertex adjacent to all others. The rest is
    solved exactly if it is small, and otherwise greedily, by taking a vertex of the highest degree.
    """
    names = list(parents)
    position = {name: i for i, name in enumerate(names)}
    joined: dict[int, set[int]] = {}
    for child, family in parents.items():
        for a, b in combinations([position[name] for name in (child, *family)], 2):
            joined.setdefault(a, set()).add(b)
            joined.setdefault(b, set()).add(a)
    leaves = [vertex for vertex, others in joined.items() if len(others) == 1]
    cover: set[int] = set()
    proved = True
    while joined:
        budget.check()
        if leaves:
            if (leaf := leaves.pop()) not in joined:
                continue
            (taken,) = joined[leaf]
        else:
            taken = max(joined, key=lambda vertex: len(joined[vertex]))
            if len(joined[taken]) < len(joined) - 1:
                if proved and (rest := _searched(joined, budget)):
                    cover |= rest
                    break
                proved = False
        cover.add(taken)
        for other in joined.pop(taken):
            joined[other].remove(taken)
            if len(joined[other]) == 1:
                leaves.append(other)
            elif not joined[other]:
                del joined[other]
    return {names[vertex] for vertex in cover}, proved


def _searched(joined: Mapping[int, set[int]], budget: Budget) -> set[int] | None:
    edges = [(a, b) for a, others in joined.items() for b in others if a < b]
    return smallest_cover(edges, _SEARCHED_SIZE, budget) if len(edges) <= _SEARCHED_EDGES else None

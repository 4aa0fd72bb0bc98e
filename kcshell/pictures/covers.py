"""A small vertex cover of a network's moral graph."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from kcshell.budget import Budget
from kcshell.structures.constraints import vertex_cover

_SEARCHED_EDGES = 150
_SEARCHED_SIZE = 14


def moral_cover(parents: Mapping[str, Sequence[str]], budget: Budget) -> tuple[set[str], bool]:
    """A cover, and whether it is proved smallest.

    Some smallest cover holds the neighbour of a leaf, and a vertex that is joined to all others.
    What those two rules leave is searched if it is small, and otherwise loses its busiest vertex.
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
    sizes = range(1, _SEARCHED_SIZE + 1) if len(edges) <= _SEARCHED_EDGES else ()
    return next(filter(None, (vertex_cover(edges, size, budget) for size in sizes)), None)

"""Markov equivalence classes of DAGs, and the structural Hamming distance between two.

A class is drawn as a CPDAG, in which an edge is directed if all its DAGs direct it alike. Chickering (1995)
finds those compelled edges. The distance counts the pairs of variables that two CPDAGs join differently
(Tsamardinos, Brown and Aliferis, 2006).
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter

from kcshell.budget import Budget
from kcshell.display import Displayed
from kcshell.errors import KcshellError
from kcshell.structures.constraints import Edge

Parents = Mapping[str, Collection[str]]


@dataclass(frozen=True)
class StructureDifference(Displayed):
    """The edges that the second CPDAG has `added` to the first, `removed` from it, and `reversed`.

    An edge is also reversed if only one of the two directs it. Each change is (from, to, before, after),
    where the last two are "->", "<-", "--" for an undirected edge, or "" for none.
    """

    changes: tuple[tuple[str, str, str, str], ...]
    notes: tuple[str, ...] = ()

    @property
    def shd(self) -> int:
        return len(self.changes)

    @property
    def added(self) -> list[Edge]:
        return [(a, b) for a, b, before, _ in self.changes if not before]

    @property
    def removed(self) -> list[Edge]:
        return [(a, b) for a, b, _, after in self.changes if not after]

    @property
    def reversed(self) -> list[Edge]:
        return [(a, b) for a, b, before, after in self.changes if before and after]


def cpdag(parents: Parents, budget: Budget) -> dict[Edge, str]:
    """The mark of each adjacent pair, under both of its orders.

    >>> cpdag({"a": [], "b": ["a"]}, Budget())
    {('a', 'b'): '--', ('b', 'a'): '--'}
    """
    rank = {name: i for i, name in enumerate(TopologicalSorter(parents).static_order())}
    compelled: dict[str, set[str]] = {}
    marks: dict[Edge, str] = {}
    for child in rank:
        budget.check()
        own = compelled[child] = set(parents[child])
        if own:
            last = max(own, key=rank.__getitem__)
            if compelled[last] <= own <= {last, *parents[last]}:  # `last -> child` can be turned round
                compelled[child] = compelled[last]
        for parent in own:
            directed = parent in compelled[child]
            marks[parent, child], marks[child, parent] = ("->", "<-") if directed else ("--", "--")
    return marks


def structure_difference(first: Parents, second: Parents, budget: Budget) -> StructureDifference:
    """An edge is written in the direction that the second CPDAG gives it, or else the first."""
    sides = {"first": sorted(first.keys() - second.keys()), "second": sorted(second.keys() - first.keys())}
    if extra := [
        f'only the {side} has "{names[0]}"' + f" and {len(names) - 1:,} more" * (len(names) > 1)
        for side, names in sides.items()
        if names
    ]:
        raise KcshellError(
            f"the structures must have the same variables, but {', and '.join(extra)}; "
            "learn with --features that name the same ones"
        )
    old, new = cpdag(first, budget), cpdag(second, budget)
    changes = []
    for a, b in sorted(old.keys() | new.keys()):
        before, after = old.get((a, b), ""), new.get((a, b), "")
        direction = next((mark for mark in (after, before) if mark in ("->", "<-")), None)
        if before != after and (direction == "->" if direction else a < b):
            changes.append((a, b, before, after))
    return StructureDifference(tuple(changes))

"""A better variable order by sifting (Rudell, 1993): each feature in turn moves to where it costs least.

It works on layers. CUDD's own sifting cannot be interrupted, would part a feature's bits, and would reorder
every other function of a shared manager.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from kcshell.arrays import Indices
from kcshell.budget import Budget
from kcshell.compiler.diagram import Diagram, swapped
from kcshell.errors import BudgetError

_MOST_GROWTH = 1.2
"""A feature moves no further once the diagrams have grown by this factor, as in CUDD."""


@dataclass(frozen=True, eq=False)
class Arrangement:
    """Diagrams whose layers are keyed by their first levels, and now lie in `order`."""

    order: list[int]
    layers: list[dict[int, Indices]]
    size: int

    def swapped(self, place: int, budget: Budget) -> "Arrangement":
        """With the levels at this place and the next exchanged."""
        budget.check()
        order, layers, size = self.order.copy(), [*map(dict, self.layers)], self.size
        above, below = order[place : place + 2]
        order[place : place + 2] = below, above
        for own in layers:
            if above in own and below in own:
                size -= _branches(own[above]) + _branches(own[below])
                own[below], own[above] = swapped(own[above], own[below], budget)
                size += _branches(own[above]) + _branches(own[below])
        return Arrangement(order, layers, size)

    def diagrams(self, originals: Sequence[Diagram]) -> list[Diagram]:
        return [
            Diagram({i: own[level] for i, level in enumerate(self.order) if level in own}, original.root)
            for own, original in zip(self.layers, originals, strict=True)
        ]


def _branches(layer: Indices) -> int:
    """About as many as the layer has binary nodes."""
    return int(np.count_nonzero(layer[:, 1:] != layer[:, :-1]))


def sifted(diagrams: Sequence[Diagram], levels: int, budget: Budget) -> tuple[Arrangement, bool]:
    """The best arrangement found, and whether a whole round found no better one within the budget."""
    layers = [dict(diagram.layers) for diagram in diagrams]
    best = Arrangement([*range(levels)], layers, sum(_branches(x) for own in layers for x in own.values()))
    with suppress(BudgetError):
        while True:
            before = best
            sizes = {level: sum(len(own.get(level, ())) for own in best.layers) for level in best.order}
            for level in sorted(filter(sizes.get, sizes), key=sizes.__getitem__, reverse=True):
                for moved in _moves(best, best.order.index(level), budget):
                    best = moved if moved.size < best.size else best
            if best is before:
                return best, True
    return best, False


def _moves(start: Arrangement, place: int, budget: Budget) -> Iterator[Arrangement]:
    """With the level at this place moved down step by step, and then up."""
    for places in (range(place, len(start.order) - 1), range(place - 1, -1, -1)):
        moved = start
        for each in places:
            moved = moved.swapped(each, budget)
            if moved.size > _MOST_GROWTH * start.size + 8:
                break
            yield moved

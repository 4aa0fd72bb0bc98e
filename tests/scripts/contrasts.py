"""Instances to explain, and every set of features whose change can alter their decisions."""

from functools import cached_property

import numpy as np

from tests.scripts.grid import spelt


def random_instances(query, tables=True, unknown=()):
    """An argument, and the position in the grid of each of its rows. Most satisfy the assumptions."""
    script, grid, table = query.script, query.grid, query.script.bindings["d"]
    row = script.random.randrange(len(table) - 3)
    if tables and not unknown and script.chance(0.1):
        return f"d[{row}:{row + 3}]", list(map(tuple, table.points[row : row + 3]))
    if query.contradictory or (not unknown and script.chance(0.05)):
        return f"d[{row}]", [tuple(table.points[row])]
    point = np.unravel_index(script.random.choice(np.flatnonzero(grid.full(query.allowed))), grid.shape)
    instance, own = grid.instance(point), grid.instance(table.points[row])
    if unknown:  # any other name would count as misspelt
        return spelt({name: instance[name] for name in sorted(query.names.difference(unknown))}), [point]
    changes = {name: value for name, value in instance.items() if own[name] != value}
    return f"d[{row}] with {spelt(changes)}" if changes and script.chance(0.3) else spelt(instance), [point]


class Contrasts:
    """The ways from a point to a target, by the features in `names`. Other features change for free.

    A set of features is a number, with one bit for each.
    """

    def __init__(self, grid, names, point, targets):
        self.names = [name for name in reversed(grid.names) if name in names]
        reached = grid.full(targets).reshape(1, -1)
        for name, size, own in zip(grid.names, grid.shape, point, strict=True):
            values = reached.reshape(len(reached), size, -1)
            either = values.any(1)
            reached = (
                np.stack([values[:, own], either], 1).reshape(2 * len(values), -1)
                if name in names
                else either
            )
        self._reaches = reached.ravel()

    def _minimal(self, marks):
        minimal = marks.copy()
        for i in range(len(self.names)):
            minimal.reshape(-1, 2, 1 << i)[:, 1] &= ~marks.reshape(-1, 2, 1 << i)[:, 0]
        numbers = np.flatnonzero(minimal).tolist()
        return {frozenset(name for i, name in enumerate(self.names) if number >> i & 1) for number in numbers}

    @cached_property
    def changes(self):
        """The minimal sets that reach a target."""
        return self._minimal(self._reaches)

    @cached_property
    def reasons(self):
        """The minimal sets that, held fixed, keep every target out of reach."""
        return self._minimal(~self._reaches[::-1])

    def forcing(self, agreements):
        """Where the features that agree with the point, as an array for each says, keep every target away."""
        return ~self._reaches[sum((~agreements[name].astype(bool)) << i for i, name in enumerate(self.names))]

    @property
    def distance(self):
        sizes = np.bitwise_count(np.flatnonzero(self._reaches))
        return int(sizes.min()) if len(sizes) else None

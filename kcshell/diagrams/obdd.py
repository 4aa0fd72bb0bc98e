"""Load layered diagrams into a dd manager, where each feature becomes a few bits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcshell.budget import Budget
from kcshell.collector import collector_paused
from kcshell.compiler.diagram import Diagram
from kcshell.compiler.variable_order import VariableOrder
from kcshell.diagrams.binary import Numbering, Step, steps
from kcshell.diagrams.deferred_freeing import HeldNodes
from kcshell.diagrams.managers import Manager, backend
from kcshell.models.features import Feature

EDGE_BYTES = 48
"""What an edge of a layered diagram costs, in its arrays and in CUDD together."""

_NODES_PER_SECOND = {"cudd": 1_500_000, "autoref": 40_000}
_CHUNK = 2**12
_LARGE_EDGES = 2**22


def loadable_nodes(seconds: float, layout: VariableOrder) -> float:
    """A cautious figure for how many many-valued nodes enter dd in this time."""
    branches = max(sum(layout.arities) / max(len(layout), 1) - 1, 1)
    return seconds * _NODES_PER_SECOND[backend()] / branches


@dataclass(frozen=True, eq=False)
class Obdd:
    """A dd function. `bits[feature]` names its variables, most significant first.

    The bits spell a value's position. A code past the last value stands for one of the values, so
    conjoin `domain` before counting in dd.
    """

    function: Any
    bits: Mapping[str, tuple[str, ...]]
    layout: VariableOrder
    nodes: int
    home: Manager
    held: HeldNodes | None = None

    def __post_init__(self) -> None:
        # In a reference cycle, Python may free the manager before the function, and dd then prints an error.
        # The cycle collector cannot see into an array, so a function in one is always freed first.
        object.__setattr__(self, "_pin", np.array([self.function], object))

    @property
    def manager(self) -> Any:
        return self.function.bdd

    def assignment(self, positions: Mapping[str, int]) -> dict[str, bool]:
        """The bits of these features' values, for `manager.let`."""
        return {
            bit: bool(position >> place & 1)
            for name, position in positions.items()
            for place, bit in enumerate(reversed(self.bits[name]))
        }

    @property
    def domain(self) -> Any:
        """The dd function that is true where every code spells a value."""
        manager = self.manager
        below = manager.true
        for name, arity in reversed(list(zip(self.layout.names, self.layout.arities, strict=True))):
            valid = below
            for place, bit in enumerate(reversed(self.bits[name])):
                high, low = (valid, below) if arity - 1 >> place & 1 else (manager.false, valid)
                valid = manager.ite(manager.var(bit), high, low)
            below = valid
        return below


def layout_of(features: Sequence[Feature]) -> VariableOrder:
    return VariableOrder(tuple(f.name for f in features), tuple(f.arity for f in features))


@collector_paused()
def load(
    diagrams: Sequence[Diagram], features: Sequence[Feature], budget: Budget, home: Manager | None = None
) -> list[Obdd]:
    """The diagrams, whose level i holds `features[i]`, in one manager: `home`, or a shared one."""
    home = home or Manager.shared(features)
    bits, layout, manager = home.declare(features), layout_of(features), home.bdd
    chunk = _CHUNK if home.fits(features) else 1  # in another order, one node can take long
    distinct = dict.fromkeys(diagrams)
    large = sum(layer.size for diagram in distinct for layer in diagram.layers.values()) > _LARGE_EDGES
    loaded = {}
    for diagram in distinct:
        held = HeldNodes() if large and home.backend == "cudd" else None
        pool, numbering = np.array([manager.false, manager.true], object), Numbering()
        with home.working(budget):
            for step in steps(diagram.layers, [*bits.values()]):
                made = _branches(manager, step, pool, chunk, budget)  # first, to check a file's indices
                numbering.take(step)  # dd's own count of the nodes is slower, and cannot be interrupted
                if held:
                    held.extend(made)
                pool = step.next_pool(pool, made)
        loaded[diagram] = Obdd(pool[diagram.root], bits, layout, numbering.count, home, held)
    return [loaded[diagram] for diagram in diagrams]


def _branches(
    manager: Any, step: Step, pool: NDArray[np.object_], chunk: int, budget: Budget
) -> NDArray[np.object_]:
    made, variable = np.empty(len(step.pairs), object), manager.var(step.bit)
    for first in range(0, len(made), chunk):
        budget.check()
        low, high = pool[step.pairs[first : first + chunk].T].tolist()
        made[first : first + chunk] = np.fromiter(map(manager.ite, repeat(variable), high, low), object)
    return made

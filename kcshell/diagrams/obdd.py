"""Load layered diagrams into a dd manager, where each feature becomes a few bits."""

import gc
import importlib.util
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcshell.arrays import Indices
from kcshell.budget import Budget
from kcshell.compiler.diagram import Diagram
from kcshell.compiler.layout import Layout
from kcshell.compiler.primitives import distinct_rows
from kcshell.errors import BudgetError, KcshellError

EDGE_BYTES = 48
"""What an edge of a layered diagram costs, in its arrays and in CUDD together."""

_NODES_PER_SECOND = {"cudd": 1_500_000, "autoref": 40_000}
_CHUNK = 2**15


def backend() -> str:
    """CUDD where it is installed and otherwise pure Python, unless KCSHELL_DD names one."""
    available = ["cudd", "autoref"] if importlib.util.find_spec("dd.cudd") else ["autoref"]
    name = os.environ.get("KCSHELL_DD", available[0])
    if name not in available:
        raise KcshellError(f'KCSHELL_DD is "{name}", but this dd has only {" and ".join(available)}')
    return name


def loadable_nodes(seconds: float, layout: Layout) -> float:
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
    layout: Layout
    nodes: int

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


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Python's cycle collector would walk dd's short-lived functions, which triples the time to load."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_collector_paused()
def load(
    diagrams: Sequence[Diagram], layout: Layout, budget: Budget, beside: Obdd | None = None
) -> list[Obdd]:
    """The diagrams in one manager with the layout's order: a new one, or that of `beside`."""
    bits = {
        name: tuple(f"x{level}_{place}" for place in range((arity - 1).bit_length()))
        for level, (name, arity) in enumerate(zip(layout.names, layout.arities, strict=True))
    }
    manager = (
        beside.manager if beside else _manager([bit for names in bits.values() for bit in names], budget)
    )
    loaded = {}
    for diagram in dict.fromkeys(diagrams):
        nodes = np.array([manager.false, manager.true], object)
        for level, layer in reversed(list(diagram.layers.items())):
            nodes = _load_layer(manager, bits[layout.names[level]], layer, nodes, budget)
        loaded[diagram] = Obdd(nodes[diagram.root], bits, layout, nodes[diagram.root].dag_size)
    return [loaded[diagram] for diagram in diagrams]


def _manager(variables: Sequence[str], budget: Budget) -> Any:
    import dd.autoref  # late, since only `compile` needs it; `dd.BDD` is CUDD's where there is one

    manager = dd.BDD() if backend() == "cudd" else dd.autoref.BDD()
    manager.configure(reordering=False)
    if backend() == "cudd":
        manager.configure(max_memory=max(budget.memory, 2**26))
    else:  # it recurses once per variable
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 2 * len(variables) + 1000))
    manager.declare(*variables)
    return manager


def _load_layer(
    manager: Any, bits: Sequence[str], layer: Indices, below: NDArray[np.object_], budget: Budget
) -> NDArray[np.object_]:
    """Join neighbouring columns under each bit, least significant first, until one is left."""
    for bit in reversed(bits):
        paired = layer.shape[1] // 2 * 2
        pairs = layer[:, :paired].reshape(-1, 2)
        if bit == bits[0]:
            return _branches(manager, bit, below, pairs, budget)
        differing = pairs[:, 0] != pairs[:, 1]
        distinct, numbers = distinct_rows(pairs[differing])
        joined = pairs[:, 0].copy()
        joined[differing] = numbers + len(below)
        below = np.concatenate([below, _branches(manager, bit, below, distinct, budget)])
        layer = np.column_stack([joined.reshape(len(layer), -1), layer[:, paired:]])
    raise AssertionError("a diagram has no layer for a feature with one value")


def _branches(
    manager: Any, bit: str, below: NDArray[np.object_], pairs: Indices, budget: Budget
) -> NDArray[np.object_]:
    made, variable = np.empty(len(pairs), object), manager.var(bit)
    for first in range(0, len(pairs), _CHUNK):
        budget.check()
        low, high = below[pairs[first : first + _CHUNK].T].tolist()
        try:
            made[first : first + _CHUNK] = np.fromiter(map(manager.ite, repeat(variable), high, low), object)
        except (ValueError, RuntimeError) as error:  # how CUDD reports `max_memory`
            raise BudgetError("dd reached the memory budget; `set memory` raises it") from error
    return made


Node = tuple[str, int, int]
"""A variable, and the numbers of its high and low children. 1 is true, and a sign complements."""


def numbered(function: Any) -> tuple[list[Node], int]:
    """A dd function's nodes, children first and numbered from 2, and the number of its root."""
    numbers = {int(function.bdd.true): 1}
    nodes: list[Node] = []

    def regular(edge: Any) -> Any:
        return ~edge if edge.negated else edge

    def number(edge: Any) -> int:
        return numbers[int(regular(edge))] * (-1 if edge.negated else 1)

    pending = [regular(function)]
    while pending:
        if int(node := pending[-1]) in numbers:
            pending.pop()
        elif waiting := [
            child for child in (regular(node.high), regular(node.low)) if int(child) not in numbers
        ]:
            pending += waiting
        else:
            nodes.append((node.var, number(node.high), number(node.low)))
            numbers[int(node)] = len(nodes) + 1
    return nodes, number(function)

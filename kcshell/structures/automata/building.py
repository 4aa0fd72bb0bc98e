"""Building and minimising the acyclic automaton whose paths are the DAGs with a given vertex cover.

Each outside node chooses its parents in the cover, and is then offered to each cover node as a parent.
At the end, the cover nodes that took none choose parents in the cover alone. Sets of cover nodes are
masks over their positions, so one automaton serves every cover of its size.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from kcshell.arrays import Bools, Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.models.row_keys import row_keys

States = NDArray[np.int16]
"""One state a row, of numbers that are not negative."""

Transitions = Iterator[tuple[int, Bools, States]]
"""A mask of parents or PASS, the states that allow it, and the states to which it takes those."""

PASS = -1
ARC_BYTES = 100
"""What an arc takes while its stage is built."""


class TransitionRules(Protocol):
    """`size` counts the cover. Its nodes may have outside parents only if it is `full`."""

    @property
    def size(self) -> int: ...
    @property
    def full(self) -> bool: ...
    def start(self) -> States: ...
    def choose(self, states: States) -> Transitions: ...
    def offer(self, node: int, states: States) -> Transitions: ...
    def finish(self, node: int, states: States) -> Transitions: ...
    def ends(self, states: States) -> Floats: ...


class DagAutomaton(NamedTuple):
    """Row t of `stages` is (role, turn, first, begin, end).

    The stage gives a family to the cover node at position `role`, or to the outside node if `role` is the
    cover's size. `turn` counts the outside nodes, and is -1 without one. Its states have the places
    `begin` to `end` among all states, after the start at place 0. The arcs into its state i are
    `starts[first + i]` to `starts[first + i + 1]`; they have `masks`, and `sources` in the stage before.
    `ends` has the log weights of the states of the last stage.
    """

    stages: Ints
    starts: Ints
    sources: Indices
    masks: NDArray[np.int16]
    ends: Floats


class _Stage(NamedTuple):
    """Move m takes state s to `targets[s, m]`, or nowhere if that is -1, and gives the family `masks[m]`."""

    role: int
    masks: NDArray[np.int16]
    targets: Indices


def build(rules: TransitionRules, outside: int, budget: Budget) -> DagAutomaton:
    """Explore the states, and then, from the last stage back, merge those that are equivalent.

    Stages that come out alike share their arcs.
    """
    stages, turns, ends = _explore(rules, outside, budget)
    classes, kept = _classes(np.unique(ends, return_inverse=True)[1][:, None], ends > -np.inf)
    degrees, sources, masks = [np.zeros(1, np.int64)], [], []
    merged: dict[tuple[int, bytes], tuple[int, int, Indices]] = {}
    rows = []
    for turn, number in reversed(turns):
        stage, key = stages[number], (number, classes.tobytes())
        if key not in merged:
            budget.check()
            width, targets = int(classes.max(initial=-1)) + 1, np.append(classes, -1)[stage.targets]
            before, firsts = _classes(targets + 1, targets.max(axis=1) >= 0)
            source, move = np.nonzero(targets[firsts] >= 0)
            target = targets[firsts[source], move]
            order = np.argsort(target, kind="stable")
            merged[key] = sum(map(len, degrees)) - 1, width, before
            degrees.append(np.bincount(target, minlength=width))
            sources.append(source[order].astype(np.int32))
            masks.append(stage.masks[move[order]])
        first, width, classes = merged[key]
        rows.append((stage.role, turn, first, width))
    table = np.array(rows[::-1], np.int64)
    lasts = 1 + np.cumsum(table[:, 3])
    return DagAutomaton(
        np.column_stack([table[:, :3], lasts - table[:, 3], lasts]),
        np.cumsum(np.concatenate(degrees)),
        np.concatenate(sources),
        np.concatenate(masks),
        ends[kept],
    )


def submasks(mask: int) -> Iterable[int]:
    return (subset for subset in range(mask + 1) if subset & mask == subset)


def _explore(
    rules: TransitionRules, outside: int, budget: Budget
) -> tuple[list[_Stage], list[tuple[int, int]], Floats]:
    """The distinct stages, the turn and number of each as it is taken, and the log weights of the ends.

    Once an outside node reaches no new states, the rest take the same stages.
    """
    size, states = rules.size, rules.start()
    stages: list[_Stage] = []

    def stage(role: int, step: Callable[[States], Transitions]) -> int:
        nonlocal states
        masks, targets, states = _follow(step(states), budget)
        stages.append(_Stage(role, masks, targets))
        return len(stages) - 1

    turns, settled = [], False
    for turn in range(outside):
        if not settled:
            before = states
            block = [stage(size, rules.choose)]
            if rules.full:
                block += [stage(node, partial(rules.offer, node)) for node in range(size)]
            settled = np.array_equal(before, states)
        turns += [(turn, number) for number in block]
    turns += [(-1, stage(node, partial(rules.finish, node))) for node in range(size)]
    return stages, turns, rules.ends(states)


def _follow(moves: Transitions, budget: Budget) -> tuple[NDArray[np.int16], Indices, States]:
    """The masks and targets of a stage, and the distinct states that it reaches, in ascending order."""
    masks, allowed, reached = [], [], []
    for mask, able, states in moves:
        masks.append(mask)
        allowed.append(able)
        reached.append(states)
        size = ARC_BYTES * sum(map(len, reached)) + 16 * len(masks) * len(able)
        budget.reserve(size, "the states of a cover")
    states = np.concatenate(reached)
    _, firsts, numbers = np.unique(row_keys(states.T, len(states)), return_index=True, return_inverse=True)
    targets = np.full((len(masks), len(allowed[0])), -1, np.int32)
    targets[np.array(allowed)] = numbers
    return np.array(masks, np.int16), targets.T, states[firsts]


def _classes(futures: NDArray[np.integer[Any]], alive: Bools) -> tuple[Indices, Ints]:
    """Each state's class, or -1 if it is not alive; and the first state of each class, in ascending order."""
    living = np.flatnonzero(alive)
    _, firsts, numbers = np.unique(row_keys(futures[living].T, len(living)), True, return_inverse=True)
    classes = np.full(len(alive), -1, np.int32)
    classes[living] = np.argsort(np.argsort(firsts))[numbers]
    return classes, living[np.sort(firsts)]

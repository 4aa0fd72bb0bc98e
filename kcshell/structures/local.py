"""Local scores: the log weight of each parent set of each variable."""

from dataclasses import dataclass

from kcshell.arrays import Floats, Indices


@dataclass(frozen=True, eq=False, repr=False)
class LocalScores:
    """Row i of `parents[v]` lists variables in ascending order, then -1s, and weighs exp(`logs[v][i]`).

    A parent set that is not listed weighs nothing.
    """

    names: tuple[str, ...]
    parents: tuple[Indices, ...]
    logs: tuple[Floats, ...]
    notes: tuple[str, ...] = ()

"""A view says how one type of value reads, as text and as JSON."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import singledispatch
from typing import Any, NamedTuple

from kcshell.models.table import Table
from kcshell.shell.output.blocks import Block, Grid
from kcshell.shell.session import Reply, Session

MAX_ROWS = 40


Fields = dict[str, object]


class View(NamedTuple):
    """Both functions take (value, reply, session). The text starts with a line that gives the answer.

    `noun` names the type in errors and in `ls`, and `measure` is the field that `assert NAME <= 1` reads.
    `table` gives an answer that is no table as one, for saving.
    """

    noun: str
    text: Callable[[Any, Reply, Session], Iterable[Block]]
    fields: Callable[[Any, Reply, Session], Fields]
    measure: str | None = None
    table: Callable[[Any], Table] | None = None


@singledispatch
def view_of(value: object) -> View:
    raise TypeError(f"{type(value).__name__} has no view")


def register(type_: type, view: View) -> None:
    """Subclasses without a view of their own share it."""
    view_of.register(type_, lambda _: view)


def excerpt(header: Sequence[str], count: int, row: Callable[[int], Sequence[str]]) -> list[Block]:
    """The first of `count` rows."""
    grid = Grid(header, [row(i) for i in range(min(count, MAX_ROWS))])
    return [grid, f"  ... and {count - MAX_ROWS:,} more"] if count > MAX_ROWS else [grid]


def first_rows(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Block]:
    return excerpt(header, len(rows), rows.__getitem__)


def count_listing(counts: Mapping[str, int]) -> str:
    return listing([f"{name} ({count:,})" for name, count in counts.items()])


def interval_fields(intervals: Mapping[str, tuple[float, float]]) -> Fields:
    return {name: {"lower": lower, "upper": upper} for name, (lower, upper) in intervals.items()}


def listing(words: Sequence[str], limit: int = 8) -> str:
    return ", ".join(words[:limit]) + (f", ... ({len(words):,} in all)" if len(words) > limit else "")

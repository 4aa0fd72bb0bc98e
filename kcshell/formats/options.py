"""What the user says about a file, for the reader of its format."""

from dataclasses import dataclass, field
from typing import Literal

from kcshell.budget import Budget

Parents = Literal["first-fastest", "last-fastest"]


@dataclass(frozen=True)
class Options:
    """The options of `load`, under their own names, and the statement's budget. None means detect it.

    `columns` replace a table's own names, and `na` lists the cells that are missing. `parents` says which
    parent changes from one row of a conditional probability table to the next. A scorecard decides the
    second of the `labels` of `target` from the `cutoff` up, and `special` has the codes of its Special bins.
    """

    no_header: bool = False
    columns: tuple[str, ...] = ()
    nominal: tuple[str, ...] = ()
    na: tuple[str, ...] | None = None
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    parents: Parents | None = None
    cutoff: float | None = None
    labels: tuple[str, ...] = ()
    target: str | None = None
    special: tuple[str, ...] = ()
    id: str | None = None
    skip_unnamed: bool = False
    budget: Budget = field(default_factory=Budget)

    @property
    def given(self) -> list[str]:
        """The names of the options that differ from their defaults."""
        return [key for key, value in vars(DEFAULTS).items() if key != "budget" and vars(self)[key] != value]


DEFAULTS = Options()

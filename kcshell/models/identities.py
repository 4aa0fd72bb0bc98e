"""Which rows of a file or frame a table, an instance or an answer is about."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kcshell.arrays import Bools, Indices, Ints
from kcshell.display import Displayed
from kcshell.models.columns import Column
from kcshell.models.features import Instance
from kcshell.models.spelling import MISSING


@dataclass(frozen=True)
class RowIdentity:
    """Row `row` of a table was row `source_row` of the file or frame, and has the identifier `id`."""

    row: int
    source_row: int
    id: str | None = None

    @property
    def details(self) -> str:
        """What the row's position does not tell."""
        moved = [f"source row {self.source_row}"] * (self.source_row != self.row)
        return ", ".join(moved if self.id is None else [*moved, f"id {self.id}"])

    def __str__(self) -> str:
        return f"row {self.row} ({self.details})" if self.details else f"row {self.row}"


@dataclass(frozen=True, eq=False)
class Identities:
    """Which rows these are: their `numbers` in the file or frame, from 0, and their `ids` as written.

    If `indexed`, the ids are a frame's index. If `answered`, the rows are answers about those rows.
    If `picked`, they are only some of the rows of another table.
    """

    numbers: Indices
    ids: Column | None = None
    indexed: bool = False
    answered: bool = False
    picked: bool = False

    @classmethod
    def of_one(cls, row: RowIdentity) -> "Identities":
        return cls(
            np.array([row.source_row], np.int32), None if row.id is None else Column.of("id", [row.id])
        )

    def select(self, rows: slice | Bools | Ints) -> "Identities":
        ids = self.ids and replace(self.ids, codes=self.ids.codes[rows])
        numbers = self.numbers[rows]
        return replace(self, numbers=numbers, ids=ids, picked=self.picked or len(numbers) < len(self.numbers))

    def at(self, row: int) -> RowIdentity:
        text = self.ids.texts[self.ids.codes[row]] if self.ids else MISSING
        return RowIdentity(int(row), int(self.numbers[row]), None if text == MISSING else text)

    @property
    def source_row(self) -> list[int]:
        return [*self.numbers.tolist()]

    @property
    def id(self) -> list[str | None] | None:
        if self.ids is None:
            return None
        texts = map(self.ids.texts.__getitem__, self.ids.codes.tolist())
        return [None if text == MISSING else text for text in texts]


@dataclass(frozen=True, eq=False)
class Identified(Displayed):
    """A value that may be about rows of a table, and then knows which."""

    identity: Identities | RowIdentity | None = field(default=None, kw_only=True, compare=False, repr=False)

    @property
    def source_row(self) -> Any:
        """The row's number in the loaded file, from 0, or a list of them."""
        return self.identity and self.identity.source_row

    @property
    def id(self) -> Any:
        """The row's identifier as written, or a list of them, or None if there is none."""
        return self.identity and self.identity.id


class Row(dict[str, str]):
    """An instance that was taken from a table. `row | changes` is still about that row.

    `typed` names the changed cells, in which a word that a model does not know is a mistake.
    """

    def __init__(self, cells: Instance, identity: RowIdentity, typed: tuple[str, ...] = ()) -> None:
        super().__init__(cells)
        self.identity, self.typed = identity, typed

    def __or__(self, changes: Instance) -> "Row":  # type: ignore[override]
        return Row({**self, **changes}, self.identity, (*self.typed, *changes))

    @property
    def cells(self) -> dict[str, str]:
        return dict(self)

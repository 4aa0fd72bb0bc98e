"""A table of named columns, whose rows keep their identity."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kcshell.arrays import Bools, Ints
from kcshell.errors import KcshellError, suggestion
from kcshell.models.columns import Column
from kcshell.models.features import Instance
from kcshell.models.identities import Identified, Identities, Row


@dataclass(frozen=True, eq=False)
class Table(Identified):
    """Columns of equal length, with distinct names. `notes` say what reading skipped or changed."""

    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, instances: Sequence[Instance], names: Iterable[str]) -> "Table":
        return cls(tuple(Column.of(name, (row[name] for row in instances)) for name in names))

    @classmethod
    def of_one(cls, instance: Instance) -> "Table":
        """One row. An empty instance gets a nameless column, since a row needs one."""
        row = instance or {"": ""}
        identity = Identities.of_one(row.identity) if isinstance(row, Row) else None
        return replace(cls.of([row], row), identity=identity)

    def __repr__(self) -> str:
        return f"<Table: {len(self)} rows, {len(self.columns)} columns>"

    def __len__(self) -> int:
        return len(self.columns[0].codes) if self.columns else 0

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def identities(self) -> Identities:
        """Rows that come from no file or frame have their positions."""
        known = self.identity
        return known if isinstance(known, Identities) else Identities(np.arange(len(self), dtype=np.int32))

    def identified_by(self, name: str) -> "Table":
        """The table whose rows take their ids from this column."""
        if (ids := self.column(name)).joined:
            first, second, *_ = ids.joined[0]
            raise KcshellError(
                f'"{first}" and "{second}" in "{name}" were joined on reading; give --id when loading'
            )
        return replace(self, identity=replace(self.identities, ids=ids, indexed=False))

    def column(self, name: str) -> Column:
        if name not in self.by_name:
            raise KcshellError(f'the table has no column "{name}"{suggestion(name, self.by_name)}')
        return self.by_name[name]

    def row(self, index: int) -> Row:
        if not 0 <= index < len(self):
            raise KcshellError(f"there is no row {index}: the table has {len(self)} rows, counted from 0")
        cells = {column.name: column.texts[column.codes[index]] for column in self.columns}
        return Row(cells, self.identities.at(index))

    def select(self, rows: slice | Bools | Ints) -> "Table":
        columns = tuple(replace(c, codes=c.codes[rows]) for c in self.columns)
        return Table(columns, identity=self.identities.select(rows) if columns else None)

    @property
    def is_selection(self) -> bool:
        """Whether the rows were picked from another table, or a column has texts that no row uses."""
        return self.identities.picked or not all(column.counts.all() for column in self.columns)

    def with_values(self, values: Instance) -> "Table":
        """The table in which every row has these values."""
        fixed = {
            name: Column(name, (value,), np.zeros(len(self), np.int32)) for name, value in values.items()
        }
        return Table(tuple((self.by_name | fixed).values()), identity=self.identity)

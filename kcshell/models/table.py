"""A table of named columns, each stored as codes into its distinct cells."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, overload

import numpy as np

from kcshell.arrays import Bools, Floats, Indices, Ints
from kcshell.display import Displayed
from kcshell.errors import KcshellError, suggestion
from kcshell.models.features import Feature, Instance
from kcshell.models.spelling import MISSING, format_number, parse_interval, parse_numbers, without_case

FEW_NUMBERS = 10
"""A numeric column with at most this many distinct numbers keeps them as ordered values."""


@dataclass(frozen=True, eq=False)
class Numerals(Sequence[str]):
    """The texts of very many distinct `numbers`, spelt on demand. They ascend, and a last NaN is missing."""

    numbers: Floats

    def __len__(self) -> int:
        return len(self.numbers)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> "Numerals": ...
    def __getitem__(self, index: int | slice) -> "str | Numerals":
        if isinstance(index, slice):
            return Numerals(self.numbers[index])
        return MISSING if math.isnan(number := self.numbers[index]) else format_number(number)

    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and self._position(text) is not None

    def index(self, value: str, start: int = 0, stop: int | None = None) -> int:
        if (position := self._position(value)) is None or position not in range(len(self))[start:stop]:
            raise ValueError(value)
        return position

    def _position(self, text: str) -> int | None:
        number = parse_numbers([text])
        position = len(self) if number is None else int(np.searchsorted(self.numbers, number[0]))
        return position if position < len(self) and self[position] == text else None


@dataclass(frozen=True, eq=False)
class Column:
    """Row i holds `texts[codes[i]]`.

    A selection of rows keeps all `texts`, used or not, and so the same `feature`. Among the men,
    `sex == female` is then false rather than misspelt, and binding them does not make `sex == male` valid.
    `joined` has the spellings of each word that was written in several cases, and is now one text.
    If the texts were `declared`, as an ARFF does, they keep their order, and learning keeps them all.
    """

    name: str
    texts: tuple[str, ...] | Numerals
    codes: Indices
    nominal: bool = False
    joined: tuple[tuple[str, ...], ...] = ()
    declared: bool = False

    def __repr__(self) -> str:
        return f"<Column {self.name!r}: {len(self.codes)} rows>"

    @classmethod
    def of(cls, name: str, cells: Iterable[str]) -> "Column":
        seen: dict[str, int] = {}
        codes = np.fromiter((seen.setdefault(cell, len(seen)) for cell in cells), np.int32)
        return cls(name, tuple(seen), codes)

    def joining(self, written: Iterable[str]) -> "Column":
        """The column, mindful that it was made from these texts by ignoring case."""
        words: dict[str, list[str]] = {}
        for text in written:
            words.setdefault(without_case(text), []).append(text)
        return replace(self, joined=tuple(tuple(word) for word in words.values() if len(word) > 1))

    @cached_property
    def numbers(self) -> Floats | None:
        """The number of each text (NaN where missing), or None if the column is nominal."""
        if self.nominal or self.texts == (MISSING,):
            return None
        return self.texts.numbers if isinstance(self.texts, Numerals) else parse_numbers(self.texts)

    @cached_property
    def bins(self) -> Feature | None:
        """The binned feature whose labels the cells are, if they are spelt as ours and one is unbounded."""
        if self.nominal or self.numbers is not None or not any("inf" in text for text in self.texts):
            return None
        ends = {end for text in self.texts for end in parse_interval(text) or ()}
        feature = Feature.binned(self.name, filter(math.isfinite, ends), missing=MISSING in self.texts)
        return feature if set(self.texts) <= set(feature.values) else None

    @cached_property
    def feature(self) -> Feature:
        """The column as a feature, before any learning: many numbers make a single bin."""
        if self.numbers is None:
            return self.bins or Feature(self.name, tuple(self.texts if self.declared else sorted(self.texts)))
        distinct = np.unique(self.numbers[~np.isnan(self.numbers)])
        if len(distinct) <= FEW_NUMBERS:
            return Feature.ordered(self.name, distinct, missing=MISSING in self.texts)
        return Feature.binned(self.name, (), missing=MISSING in self.texts)

    def encode(self, feature: Feature) -> Indices:
        """Each row's position among the values of `feature`, or -1 where it has none."""
        return self._positions(feature, nearest=False)[self.codes]

    def read(self, feature: Feature) -> Indices:
        """As `encode`, but as a model reads it: another value is the nearest number, or the catch-all."""
        return self._positions(feature, nearest=True)[self.codes]

    def count_other_numbers(self, feature: Feature) -> int:
        """How many rows `read` gives a value that is not their own."""
        if len(self.texts) <= feature.arity and set(self.texts) <= set(feature.values):
            return 0
        other = self._positions(feature, nearest=True) != self._positions(feature, nearest=False)
        return int(self.counts[other].sum())

    def count_unread(self, feature: Feature) -> Indices:
        """How many rows hold each text, or 0 for a text that `read` gives a value."""
        return np.where(self._positions(feature, nearest=True) < 0, self.counts, 0)

    @cached_property
    def _latest(self) -> dict[bool, tuple[Feature, Indices]]:
        return {}

    def _positions(self, feature: Feature, *, nearest: bool) -> Indices:
        """The position of each of the `texts` among the feature's values. Those of the last one are kept."""
        latest = self._latest.get(nearest)
        if latest is None or latest[0] is not feature:
            latest = self._latest[nearest] = feature, self._find(feature, nearest=nearest)
        return latest[1]

    def _find(self, feature: Feature, *, nearest: bool) -> Indices:
        for word in self.joined if feature.catch_all is not None else ():
            if len(set(map(feature.read, word))) > 1:
                raise KcshellError(
                    f'the table has joined "{word[0]}" and "{word[1]}" in "{self.name}", but the model reads '
                    "case; spell them alike, or keep them apart with --nominal or a categorical column"
                )
        few = len(self.texts) <= FEW_NUMBERS
        if few or not feature.intervals or (numbers := self.numbers) is None:
            found = map(feature.read if nearest else feature.find, self.texts)
            return np.fromiter((-1 if i is None else i for i in found), np.int32)
        positions = np.array(feature.ascending, np.int32)[np.searchsorted(feature.boundaries, numbers)]
        if feature.numbers and not nearest:
            positions[np.array(feature.numbers)[positions] != numbers] = -1
        positions[np.isnan(numbers)] = feature.arity - 1 if feature.values[-1] == MISSING else -1
        return positions

    @cached_property
    def counts(self) -> Indices:
        """How many rows hold each text."""
        return np.bincount(self.codes, minlength=len(self.texts)).astype(np.int32)

    @property
    def missing(self) -> Bools:
        """The rows without a value."""
        found: Bools = self.codes == (self.texts.index(MISSING) if MISSING in self.texts else -1)
        return found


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
    """

    numbers: Indices
    ids: Column | None = None
    indexed: bool = False
    answered: bool = False

    @classmethod
    def of_one(cls, row: RowIdentity) -> "Identities":
        return cls(
            np.array([row.source_row], np.int32), None if row.id is None else Column.of("id", [row.id])
        )

    def select(self, rows: slice | Bools | Ints) -> "Identities":
        ids = self.ids and replace(self.ids, codes=self.ids.codes[rows])
        return replace(self, numbers=self.numbers[rows], ids=ids)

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
        """Whether a column has texts that no row uses: it was declared, or picked from another table."""
        return not all(column.counts.all() for column in self.columns)

    def with_values(self, values: Instance) -> "Table":
        """The table in which every row has these values."""
        fixed = {
            name: Column(name, (value,), np.zeros(len(self), np.int32)) for name, value in values.items()
        }
        return Table(tuple((self.by_name | fixed).values()), identity=self.identity)

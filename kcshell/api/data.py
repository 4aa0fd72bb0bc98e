"""From Python's values to cells, tables and instances."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from kcshell.api.checks import ValueCheck, checked, is_single
from kcshell.errors import KcshellError
from kcshell.formats.tables.cells import text as text
from kcshell.formats.tables.letter_case import one_case
from kcshell.models.columns import Column
from kcshell.models.features import Instance
from kcshell.models.identifiers import identifier, with_identifier
from kcshell.models.identities import Identities, Row
from kcshell.models.table import Table

FRAME = ValueCheck(
    "a table, a data frame or a dict of columns",
    lambda value: isinstance(value, Mapping) or hasattr(value, "columns"),
    lambda value: _table(value),
)
ROWS = ValueCheck(
    "a table, a data frame, or one row as a dict or series",
    lambda value: hasattr(value, "keys") or hasattr(value, "columns"),
    lambda value: rows(value),
)
Frame = Annotated[Any, FRAME]
"""A `Table`, a pandas or polars data frame, or a mapping from each column's name to its cells."""


@checked
def table(frame: Frame, id: str | None = None) -> Table:
    """A frame as a table. None and NaN are missing, and a categorical column is nominal.

    id: the column that identifies the rows; by default a pandas index of labels, or one that is recognised

    >>> kc.table({"age": [20, None]}).row(1)
    {'age': '?'}
    """
    return _table(frame, id)


def _table(frame: Frame, id: str | None = None) -> Table:
    if isinstance(frame, Table):
        return frame if id is None else frame.identified_by(id)
    names = list(frame if isinstance(frame, Mapping) else frame.columns)
    if len(set(map(str, names))) < len(names):
        raise KcshellError("two columns have the same name")
    for name in names:
        if is_single(frame[name]):
            raise KcshellError(f'the column "{name}" is a single value; a table needs a list of them')
    columns = [column(str(name), frame[name]) for name in names]
    if len({len(each.codes) for each in columns}) > 1:
        raise KcshellError("the columns differ in length")
    known = _index(frame.index) if hasattr(frame, "iloc") else None
    id = id or (None if known and known.ids else identifier(columns))
    return with_identifier(
        Table(tuple(c if c.name == id else _in_one_case(c) for c in columns), identity=known), id
    )


def _index(index: Any) -> Identities:
    """Unnamed whole numbers are the rows' numbers, which pandas keeps through filters. Others are ids."""
    labels = np.asarray(index)
    if index.name is None and labels.dtype.kind in "iu" and ((labels >= 0) & (labels < 2**31)).all():
        return Identities(labels.astype(np.int32))
    ids = column("" if index.name is None else str(index.name), index)
    return Identities(
        np.arange(len(labels), dtype=np.int32), replace(ids, nominal=labels.dtype.kind not in "iu"), True
    )


def _in_one_case(written: Column) -> Column:
    """A categorical column keeps its categories apart, as a nominal one of a file does."""
    joined = one_case(written)
    return written if written.nominal and len(joined.texts) < len(written.texts) else joined


def column(name: str, cells: Any) -> Column:
    """The cells of a series, an array or a list, each as it is spelt alone."""
    seen: dict[tuple[type, object], int] = {}
    codes = np.fromiter(
        (seen.setdefault((type(value), value), len(seen)) for value in _values(cells)), np.int32
    )
    distinct = Column.of(name, (text(value) for _, value in seen))
    nominal = str(getattr(cells, "dtype", "")).lower().startswith(("categor", "enum"))
    return Column(name, distinct.texts, distinct.codes[codes], nominal)


def _values(cells: Any) -> Iterable[object]:
    """A series' own list is quick to read, but it widens a float32, which changes its shortest decimal."""
    if hasattr(cells, "to_list"):
        array = np.asarray(cells)
        cells = array if array.dtype in (np.float16, np.float32) else cells.to_list()
    yield from cells


def instance(values: Mapping[str, object]) -> Instance:
    """A row, from a mapping or a pandas series."""
    cells = values.values() if isinstance(values, Mapping) else _values(values)
    row = {str(name): text(value) for name, value in zip(values.keys(), cells, strict=True)}
    if hasattr(values, "to_frame") and getattr(values, "name", None) is not None:  # a row of a frame
        known = _table(values.to_frame().T).identities.at(0)
        return Row(row, replace(known, row=known.source_row))
    return Row(row, values.identity, values.typed) if isinstance(values, Row) else row


def rows(data: Frame) -> Table | Instance:
    """A table or, for a pandas series or a mapping of single values, an instance."""
    if isinstance(data, Table) or hasattr(data, "columns"):
        return table(data)
    listed = not all(is_single(value) for _, value in data.items())
    return table(data) if listed else instance(data)

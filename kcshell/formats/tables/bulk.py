"""A fast reader for large delimited files of the plainest kind. It declines all others."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa
from pyarrow import csv

from kcshell.budget import Budget
from kcshell.formats.tables import arrow
from kcshell.formats.tables.cells import reserve
from kcshell.models.columns import Column
from kcshell.models.spelling import MISSING

_BLOCK_BYTES = 2**22


def read(data: bytes, start: int, names: list[str], separator: str, budget: Budget) -> list[Column] | None:
    """The columns of the rows from byte `start`, if they are UTF-8 without quotes or empty rows."""
    if data.find(b'"', start) >= 0 or b"\0" in data:
        return None
    reserve(budget, len(names) * data.count(b"\n"))
    rows = pa.py_buffer(data)[start:]
    parse = partial(_parse, names=names, separator=separator, budget=budget)
    texts = dict.fromkeys(range(len(names)), pa.string())
    guesses = dict(texts)
    head = data[start : start + _BLOCK_BYTES].rpartition(b"\n")[0]
    if head.count(b"\n") * len(rows) > arrow.MANY_NUMBERS * len(head):
        # Parsing measurements straight to floats saves most of the memory. A wrong guess is read again.
        sample = parse(pa.py_buffer(head), texts)
        guesses |= {i: pa.float64() for i, cells in sample.items() if arrow.seem_measured(cells)}
    columns = _columns(parse(rows, guesses), names, budget)
    if guesses != texts and (others := {i: pa.string() for i in texts if i not in columns}):
        columns |= _columns(parse(rows, others), names, budget)
    if len(columns) < len(names) or np.all([column.missing for column in columns.values()], axis=0).any():
        return None
    return [columns[i] for i in texts]


def _parse(
    rows: pa.Buffer, types: Mapping[int, pa.DataType], names: list[str], separator: str, budget: Budget
) -> dict[int, pa.ChunkedArray]:
    """The cells at these positions, or nothing if a row or a cell does not fit."""
    keyed = {str(position): kind for position, kind in types.items()}
    parse = partial(
        csv.read_csv,
        pa.BufferReader(rows),
        csv.ReadOptions(
            column_names=[*map(str, range(len(names)))], use_threads=False, block_size=_BLOCK_BYTES
        ),
        csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=keyed, include_columns=[*keyed], null_values=["", MISSING]),
    )
    try:
        return dict(zip(types, budget.interruptibly(parse).columns, strict=True))
    except pa.ArrowInvalid:
        return {}


def _columns(parsed: dict[int, pa.ChunkedArray], names: list[str], budget: Budget) -> dict[int, Column]:
    """Empty `parsed` into columns, but for floats that turn out to need their spelling."""
    columns = {}
    for position in [*parsed]:
        convert = arrow.column if parsed[position].type == pa.string() else arrow.measured
        if column := budget.interruptibly(partial(convert, names[position], parsed.pop(position))):
            columns[position] = column
        arrow.release()
    return columns

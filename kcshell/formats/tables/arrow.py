"""Columns that Arrow has read, without a Python object for each cell."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kcshell.formats.tables.cells import text
from kcshell.models.columns import Column, Numerals
from kcshell.models.spelling import MISSING

MANY_NUMBERS = 2**16
"""A column with more distinct numbers than this, not all whole, keeps their values and not their spelling."""

_SAMPLE_ROWS = 2**12


def column(name: str, cells: pa.ChunkedArray, *, nominal: bool = False) -> Column:
    """The column of these cells. A null is missing."""
    if not nominal and (numeric := measured(name, cells)):
        return numeric
    encoded = cells.dictionary_encode(null_encoding="encode").combine_chunks()
    distinct = Column.of(name, map(text, encoded.dictionary.to_pylist()))
    return replace(distinct, codes=distinct.codes[encoded.indices.to_numpy()], nominal=nominal)


def typed_column(name: str, cells: pa.ChunkedArray) -> Column:
    """The column of cells of any flat type. It is nominal unless that is a type of number."""
    kind = cells.type
    if kind == pa.float16():
        cells = pa.chunked_array([cells.to_numpy().astype(str).astype(float)])
    elif kind == pa.float32():
        cells = cells.cast(pa.string()).cast(pa.float64())  # the number that its shortest decimal spells
    if pa.types.is_floating(kind):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    elif pa.types.is_timestamp(kind):
        cells = cells.cast(pa.timestamp("us", kind.tz), safe=False)
    elif not pa.types.is_boolean(kind):
        try:
            cells = cells.cast(pa.string())
        except pa.ArrowInvalid:  # UUIDs, or other bytes that are no text
            cells = pa.chunked_array([[(cell or b"").hex() for cell in cells.cast(pa.binary()).to_pylist()]])
    numeric = pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)
    return column(name, cells, nominal=not numeric)


def release() -> None:
    """Hand the memory of dropped arrays back to the system."""
    pa.default_memory_pool().release_unused()


def measured(name: str, cells: pa.ChunkedArray) -> Column | None:
    """The column as numbers alone, if it has `MANY_NUMBERS`."""
    if len(cells) <= MANY_NUMBERS or len(cells[:_SAMPLE_ROWS].unique()) < _SAMPLE_ROWS // 8:
        return None
    if (floats := _fractional(cells)) is None:
        return None
    numbers, codes = np.unique(floats.to_numpy(), return_inverse=True)
    return Column(name, Numerals(numbers), codes.astype(np.int32)) if len(numbers) > MANY_NUMBERS else None


def seem_measured(sample: pa.ChunkedArray) -> bool:
    """Whether the first cells of a long column repeat so rarely that it is likely to be `measured`."""
    floats = _fractional(sample[:_SAMPLE_ROWS])
    return floats is not None and len(floats.unique()) > 0.98 * (len(floats) - floats.null_count)


def _fractional(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The cells as floats, if those that are not missing are finite numbers, and not all whole."""
    try:
        floats = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        try:
            cells = pc.ascii_trim_whitespace(cells)
            floats = pc.if_else(pc.is_in(cells, pa.array(["", MISSING])), None, cells).cast(pa.float64())
        except pa.ArrowInvalid:
            return None
    if not pc.all(pc.is_finite(floats)).as_py() or pc.all(pc.equal(floats, pc.floor(floats))).as_py():
        return None
    return floats

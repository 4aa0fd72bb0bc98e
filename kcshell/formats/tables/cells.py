"""Normalising the cells of a table, from any file or frame, and the limits on their number."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, time
from unicodedata import normalize

import numpy as np

from kcshell.arrays import Bools
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.columns import Column, Numerals
from kcshell.models.spelling import MISSING, format_number

MAX_CELLS = 2**28
"""The most cells in a sparse or compressed format, where the file's size does not bound them."""

_CELL_BYTES, _TEXT_BYTES = 12, 200


def tidy(text: str) -> str:
    """Cells lose their outer spaces and get composed accents."""
    return normalize("NFC", text.strip())


def text(value: object) -> str:
    """A typed value as a cell. None, NaN, pandas' NA and NaT, and the empty text are missing.

    A float of any width is the number that its shortest decimal spells, and midnight is its date.

    >>> text(np.float32(0.1)), text(2.0), text(np.True_), text(datetime(2024, 2, 1))
    ('0.1', '2', 'True', '2024-02-01')
    """
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return MISSING
    if isinstance(value, float | np.floating):
        return MISSING if np.isnan(value) else format_number(float(str(value)))
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return tidy(str(value)) or MISSING


def respelt(column: Column, texts: Iterable[str]) -> Column:
    """The column with a new spelling for each of its texts. Those that now coincide become one."""
    distinct = Column.of(column.name, texts)
    if distinct.texts == column.texts:
        return column
    return replace(column, texts=distinct.texts, codes=distinct.codes[column.codes])


def only_rows(column: Column, rows: Bools) -> Column:
    """The column as if it had never had other rows. A selection would keep their texts."""
    used, codes = np.unique(column.codes[rows], return_inverse=True)
    own = column.texts
    texts = Numerals(own.numbers[used]) if isinstance(own, Numerals) else tuple(own[i] for i in used)
    return replace(column, texts=texts, codes=codes.astype(np.int32))


def reserve(budget: Budget, cells: int, texts: int = 0) -> None:
    """Check the time, and the memory for reading so many cells, with so many distinct texts."""
    budget.reserve(_CELL_BYTES * cells + _TEXT_BYTES * texts, "reading the table")


def check_cells(cells: int) -> None:
    if cells > MAX_CELLS:
        raise KcshellError(f"it holds more than {MAX_CELLS:,} cells")

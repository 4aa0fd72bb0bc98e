"""Columns that name the rows rather than describe them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kcshell.models.columns import FEW_NUMBERS, Column
from kcshell.models.table import Table

_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])id$)|[a-z]I[dD]$")
_ROW_LABELS_NAME = re.compile(r"(index|Unnamed: 0)(\.[0-9]+)?|level_0|row\.?names|\.\.\.1")
"""What kcshell, pandas and R call a column of row labels."""


def holds_row_labels(column: Column) -> bool:
    """Texts or whole numbers. They repeat where frames were joined or sampled with replacement."""
    if not _ROW_LABELS_NAME.fullmatch(column.name):
        return False
    if column.numbers is not None and (column.numbers % 1 > 0).any():
        return False
    rows, values = np.count_nonzero(~column.missing), np.count_nonzero(column.counts)
    return bool(values >= rows or (values > FEW_NUMBERS and rows <= FEW_NUMBERS * values))


def is_identifier(column: Column) -> bool:
    """Nine in ten rows have a text of their own; or all have, and it is a serial number or called id."""
    if min(len(column.texts), len(column.codes)) <= FEW_NUMBERS:
        return False
    rows, single = np.count_nonzero(~column.missing), np.count_nonzero(column.counts == 1)
    if rows <= FEW_NUMBERS or single < 0.9 * rows:
        return False
    if column.numbers is None or _IDENTIFIER_NAME.search(column.name):
        return True
    ascending = np.sort(column.numbers)
    return bool(single == rows and (ascending[1:] == ascending[:-1] + 1).all())


def named_identifier(columns: Sequence[Column]) -> str | None:
    """The first column with a name such as id, whose cells seldom repeat. Numbers need not have been read."""
    named = (column for column in columns if _IDENTIFIER_NAME.search(column.name))
    return next((column.name for column in named if _all_differ(column) or is_identifier(column)), None)


def identifier(columns: Sequence[Column]) -> str | None:
    """The column that tells the rows apart: by its name, or else the first in which no cell repeats."""
    distinct = [column for column in columns if _all_differ(column)]
    labels = [column.name for column in distinct if holds_row_labels(column)]
    others = (column.name for column in distinct if column.name not in labels and is_identifier(column))
    return named_identifier(columns) or next(others, None) or next(iter(labels), None)


def _all_differ(column: Column) -> bool:
    return len(column.texts) == len(column.codes) > 0 and not column.missing.any()


def with_identifier(table: Table, name: str | None) -> Table:
    """A table as it was read. Ids that would coincide as numbers, such as 007 and 7, become nominal."""
    if name is None:
        return table
    numbers = table.column(name).numbers
    if numbers is not None and (len(np.unique(numbers)) < len(numbers) or (abs(numbers) >= 2**53).any()):
        columns = (replace(c, nominal=True) if c.name == name else c for c in table.columns)
        table = replace(table, columns=tuple(columns))
    return table.identified_by(name)

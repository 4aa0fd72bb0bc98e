"""Answers as tables to save, with every number in full."""

from collections.abc import Iterable, Sequence

import numpy as np

from kcshell.models.columns import Column
from kcshell.models.spelling import MISSING, format_number
from kcshell.models.table import Table

Cell = str | float | bool | np.generic | None


def sheet(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Table:
    cells = list(zip(*rows, strict=True)) or [()] * len(header)
    return Table(tuple(Column.of(name, map(_text, c)) for name, c in zip(header, cells, strict=True)))


def _text(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return cell or MISSING
    return str(cell).lower() if isinstance(cell, bool | np.bool_) else format_number(float(cell))

"""From rows of cells to a table: find the header, skip what is empty, and refuse what does not fit."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np

from kcshell.arrays import Indices, Ints
from kcshell.errors import KcshellError
from kcshell.formats.doubts import doubts, grouped_by_points, looks_like_data
from kcshell.formats.text import at_line
from kcshell.models.features import MISSING
from kcshell.models.table import Column, Table

INDEX_NAME = "index"
"""The name of a first column that has none, as pandas and R write their row labels."""

_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+(,[0-9]+)?([eE][+-]?[0-9]+)?|\?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


@dataclass(frozen=True, eq=False)
class Grid:
    """`cells` index `texts`, row after row. Row i has `widths[i]` cells and starts on line `lines[i]`."""

    texts: list[str]
    cells: Indices
    widths: Indices
    lines: Indices


def assemble(grid: Grid, *, decimal_commas: bool) -> Table:
    """The table in a grid. Cells lose their outer spaces and get composed accents, and no more."""
    texts = [normalize("NFC", text.strip()) for text in grid.texts]
    starts = np.concatenate([[0], np.cumsum(grid.widths, dtype=np.int64)])
    filled, reach = _extents(grid, texts, starts)
    header, rows, notes = _split(grid, filled)
    names = [texts[cell] for cell in grid.cells[starts[header] :][: reach[header]]]
    _check_widths(grid, header, rows, reach)
    columns = []
    for position, name in enumerate(names):
        column = _column(name, grid.cells[starts[rows] + position], texts)
        if name or column.texts not in ((), (MISSING,)):
            columns.append(column if name else _named(column, position, names, grid.lines[header]))
    _check_header(columns, grid.lines[header], grid.lines[rows])
    if decimal_commas:
        written, columns = columns, [_with_points(column) for column in columns]
        if changed := [new.name for old, new in zip(written, columns, strict=True) if old is not new]:
            notes += [f"read commas as decimal points in {', '.join(changed)}", *grouped_by_points(written)]
    return Table(tuple(columns), (*notes, *doubts(columns, grid.lines[rows])))


def _extents(grid: Grid, texts: list[str], starts: Ints) -> tuple[Indices, Indices]:
    """For each row, how many cells are not empty, and how many there are up to the last of those."""
    empty = np.flatnonzero(np.array([not text for text in texts], bool)[grid.cells])
    owners = np.searchsorted(starts, empty, side="right") - 1
    counts = np.bincount(owners, minlength=len(grid.widths))
    trailing = starts[owners + 1] - empty == np.cumsum(counts)[owners] - np.arange(len(empty))
    reach = grid.widths - np.bincount(owners[trailing], minlength=len(grid.widths))
    return (grid.widths - counts).astype(np.int32), reach.astype(np.int32)


def _split(grid: Grid, filled: Indices) -> tuple[int, Ints, list[str]]:
    """The header's row and the rows of data. A title is a lone cell above a wider table."""
    rows = np.flatnonzero(filled)
    if not len(rows):
        raise KcshellError("it is empty")
    width = np.bincount(grid.widths[rows]).argmax()
    titles = (filled[rows] == 1) & ((grid.widths[rows] < width) | (width > 2))
    first = int(titles.argmin())
    notes = [f"skipped the title above the header, which is on line {grid.lines[rows[first]]}"]
    return int(rows[first]), rows[first + 1 :], notes if first else []


def _check_widths(grid: Grid, header: int, rows: Ints, reach: Indices) -> None:
    """Every row has a cell for each name, and nothing beyond them."""
    misfits = rows[(grid.widths[rows] < reach[header]) | (reach[rows] > reach[header])]
    if len(misfits):
        row = misfits[0]
        raise at_line(
            grid.lines[row],
            f"the header on line {grid.lines[header]} ends at column {reach[header]}, and this row at "
            f"{grid.widths[row]}; remove lines outside the table, and quote cells that hold the separator",
        )


def _column(name: str, cells: Indices, texts: list[str]) -> Column:
    low = cells.min(initial=len(texts))
    used = np.flatnonzero(np.bincount(cells - low))
    distinct = Column.of(name, (texts[cell] or MISSING for cell in (used + low).tolist()))
    codes = np.zeros(used.max(initial=0) + 1, np.int32)
    codes[used] = distinct.codes
    return replace(distinct, codes=codes[cells - low])


def _named(column: Column, position: int, names: list[str], line: int) -> Column:
    if position or INDEX_NAME in names:
        raise at_line(
            line, f"column {position + 1} has no name; the header is one row that names every column"
        )
    return replace(column, name=INDEX_NAME)


def _check_header(columns: list[Column], line: int, lines: Indices) -> None:
    advice = "if the file has no header, add a first line that names the columns"
    name, uses = Counter(column.name for column in columns).most_common(1)[0]
    if uses > 1:
        raise at_line(line, f'{uses} columns are named "{name}"; rename them, or {advice}')
    if len(columns) <= 2 or not all(map(looks_like_data, columns)):
        return
    if all(column.name in column.texts for column in columns):
        repeats = np.all([column.codes == column.texts.index(column.name) for column in columns], axis=0)
        if repeats.any():
            raise at_line(
                lines[repeats][0], f"this row repeats the header on line {line}; remove it, or {advice}"
            )
    if not all(column.name.isdecimal() for column in columns):
        raise at_line(line, f"the header looks like a row of data; {advice}")


def _with_points(column: Column) -> Column:
    """A column of numbers with decimal commas, unless every comma might separate thousands."""
    if not all(map(_DECIMAL_COMMA.fullmatch, column.texts)):
        return column
    if all(_MAYBE_THOUSANDS.fullmatch(text) for text in column.texts if "," in text):
        return column
    return replace(column, texts=tuple(text.replace(",", ".") for text in column.texts))

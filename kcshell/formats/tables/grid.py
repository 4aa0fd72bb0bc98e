"""From rows of cells to a table: find the header, skip what is empty, and refuse what does not fit."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from kcshell.arrays import Indices, Ints
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.formats.options import Options
from kcshell.formats.tables.cells import reserve, tidy
from kcshell.formats.tables.missing import AMONG_NUMBERS
from kcshell.formats.tables.postprocess import finish
from kcshell.formats.tables.values import ROW_LABELS
from kcshell.formats.text import at_line
from kcshell.models.columns import FEW_NUMBERS, Column
from kcshell.models.spelling import MISSING
from kcshell.models.table import Table

_CELLS_PER_CHECK = 2**14


@dataclass(frozen=True, eq=False)
class CellGrid:
    """`cells` index `texts`, row after row. Row i has `widths[i]` cells and starts on line `lines[i]`."""

    texts: list[str]
    cells: Indices
    widths: Indices
    lines: Indices

    @classmethod
    def of(cls, rows: Iterable[tuple[int, list[str]]], budget: Budget) -> "CellGrid":
        """The grid of these rows, each after its line."""
        numbering: dict[str, int] = defaultdict(count().__next__)
        cells, widths, lines = array("i"), array("i"), array("i")
        checked = 0
        for line, row in rows:
            if len(cells) + len(lines) >= checked:
                reserve(budget, len(cells), len(numbering))
                checked += _CELLS_PER_CHECK
            cells.fromlist([*map(numbering.__getitem__, row)])
            widths.append(len(row))
            lines.append(line)
        reserve(budget, len(cells), len(numbering))
        return cls(list(numbering), np.asarray(cells), np.asarray(widths), np.asarray(lines))


def numbered(width: int) -> list[str]:
    """The names of columns that have none."""
    return [f"c{position + 1}" for position in range(width)]


def assemble(grid: CellGrid, options: Options, separator: str = "") -> Table:
    """The table in a grid. Where spaces are the `separator`, a second row may count each column's values."""
    texts = [*map(tidy, grid.texts)]
    starts = np.concatenate([[0], np.cumsum(grid.widths, dtype=np.int64)])
    filled, reach = _extents(grid, texts, starts)
    if not len(rows := np.flatnonzero(filled)):
        raise KcshellError("it is empty")
    notes: list[str] = []
    if options.no_header:  # no row is a title, since a row of data may have a lone cell too
        first = rows[0]
        names = numbered(min(grid.widths[first], reach.max()))
    else:
        rows, notes = _without_margins(grid, rows, filled)
        first, rows = rows[0], rows[1:]
        names = [texts[cell] for cell in grid.cells[starts[first] :][: min(grid.widths[first], reach.max())]]
        if separator and _has_row_labels(grid, first, rows, starts, reach):
            names.insert(0, "")
            notes.append(
                f'the header is one name short, so read the first column as row labels, "{ROW_LABELS}"'
            )
    _check_widths(grid, first, rows, reach, len(names))
    counted = separator == " " and not options.no_header
    if counted and _has_arities(grid.cells[starts[rows, None] + np.arange(len(names))], texts, options):
        notes.append(f"skipped line {grid.lines[rows[0]]}, which gives the number of values of each column")
        rows = rows[1:]
    columns: list[Column] = []
    for position, name in enumerate(names):
        options.budget.check()
        column = _column(name, grid.cells[starts[rows] + position], texts)
        if name:
            columns.append(column)
        elif column.texts not in ((), (MISSING,)) and not (options.skip_unnamed and columns):
            if columns:
                advice = "the header is one row that names every column"
                raise at_line(grid.lines[first], f"column {position + 1} has no name; {advice}")
            columns.append(replace(column, name=f"{ROW_LABELS}.0" if ROW_LABELS in names else ROW_LABELS))
    table = finish(columns, options, grid.lines[first], grid.lines[rows], separator)
    return replace(table, notes=(*notes, *table.notes))


def _extents(grid: CellGrid, texts: list[str], starts: Ints) -> tuple[Indices, Indices]:
    """For each row, how many cells are not empty, and how many there are up to the last of those."""
    empty = np.flatnonzero(np.array([not text for text in texts], bool)[grid.cells])
    owners = np.searchsorted(starts, empty, side="right") - 1
    counts = np.bincount(owners, minlength=len(grid.widths))
    trailing = starts[owners + 1] - empty == np.cumsum(counts)[owners] - np.arange(len(empty))
    reach = grid.widths - np.bincount(owners[trailing], minlength=len(grid.widths))
    return (grid.widths - counts).astype(np.int32), reach.astype(np.int32)


def _without_margins(grid: CellGrid, rows: Ints, filled: Indices) -> tuple[Ints, list[str]]:
    """The header and the rows of data, among the `rows` that hold anything.

    A title is a lone cell above a wider table. Details of an export, such as a label and a date, are
    one or two cells above an empty row. Footnotes are lone cells below an empty row.
    """
    width = np.bincount(grid.widths[rows]).argmax()
    lone = (filled[rows] == 1) & ((grid.widths[rows] < width) | (width > 2))
    after_gaps = np.flatnonzero(np.diff(rows) > 1) + 1
    first_wide = np.argmax(filled[rows] > 2) if width > 3 else 0
    start = after_gaps[after_gaps <= first_wide].max(initial=0)
    start += lone[start:].argmin()
    last_wide = len(rows) - 1 - lone[::-1].argmin()
    gaps_below = after_gaps[after_gaps > start]
    end = gaps_below[0] if len(gaps_below) and gaps_below[0] > last_wide else len(rows)
    notes = []
    if start:
        notes.append(f"skipped the title above the header, which is on line {grid.lines[rows[start]]}")
    if end < len(rows):
        notes.append(f"skipped the footnote from line {grid.lines[rows[end]]}")
    return rows[start:end], notes


def _has_row_labels(grid: CellGrid, first: int, rows: Ints, starts: Ints, reach: Indices) -> bool:
    """Whether, as R's write.table has it, every row starts with a label of its own that the header lacks."""
    width = grid.widths[first] + 1
    if len(rows) < 2 or width < 3 or (grid.widths[rows] != width).any() or reach[rows].max() < width:
        return False
    return len(np.unique(grid.cells[starts[rows]])) == len(rows)


def _check_widths(grid: CellGrid, first: int, rows: Ints, reach: Indices, width: int) -> None:
    """Every row has a cell for each name, and nothing beyond them."""
    misfits = rows[(grid.widths[rows] < width) | (reach[rows] > width)]
    if len(misfits):
        row = misfits[0]
        raise at_line(
            grid.lines[row],
            f"the first row, on line {grid.lines[first]}, ends at column {width}, and this row at "
            f"{grid.widths[row]}; remove lines outside the table, quote cells that hold the separator, "
            "or name the --separator",
        )


def _has_arities(cells: Indices, texts: list[str], options: Options) -> bool:
    """Whether, as in GOBNILP's files, the cells are missing or whole numbers below the first of their column.

    Few rows may be so by chance, so they must also hold every such number.
    """
    absent = {"", MISSING, *(AMONG_NUMBERS if options.na is None else options.na)}
    numbers = [-1 if t in absent else int(t) if re.fullmatch("[0-9]{1,9}", t) else 10**9 for t in texts]
    wholes = np.array(numbers, np.int32)[cells]
    if len(cells) < 2 or not ((wholes[0] > 0) & (wholes[0] < 10**9)).all() or (wholes[1:] >= wholes[0]).any():
        return False
    return len(cells) > FEW_NUMBERS or all(len({*column[1:]} - {-1}) == column[0] > 1 for column in wholes.T)


def _column(name: str, cells: Indices, texts: list[str]) -> Column:
    low = cells.min(initial=len(texts))
    used = np.flatnonzero(np.bincount(cells - low))
    distinct = Column.of(name, (texts[cell] or MISSING for cell in (used + low).tolist()))
    codes = np.zeros(used.max(initial=0) + 1, np.int32)
    codes[used] = distinct.codes
    return replace(distinct, codes=codes[cells - low])

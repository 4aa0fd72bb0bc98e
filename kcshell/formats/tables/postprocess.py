"""From columns of text to a table: check the header, read the values, and note what is doubtful."""

from dataclasses import replace

from kcshell.arrays import Indices
from kcshell.formats.options import Options
from kcshell.formats.tables.cells import respelt
from kcshell.formats.tables.data_warnings import data_warnings, looks_like_data
from kcshell.formats.tables.extra_rows import data_rows
from kcshell.formats.tables.guard import unguarded
from kcshell.formats.tables.values import text_table
from kcshell.formats.text import at_line
from kcshell.models.columns import FEW_NUMBERS, Column
from kcshell.models.identifiers import named_identifier
from kcshell.models.table import Table


def finish(columns: list[Column], options: Options, line: int, lines: Indices, separator: str) -> Table:
    """The table of columns named as on `line`, whose rows start on `lines`."""
    notes: list[str] = []
    if separator:
        written, columns = columns, [*map(_unguarded, columns)]
        if changed := [new.name for old, new in zip(written, columns, strict=True) if old is not new]:
            notes.append(
                f"removed the ' that keeps text from being a spreadsheet's formula in {', '.join(changed)}"
            )
    if not options.no_header:
        _check_one_row(columns, options, line)
        columns, lines, skipped = data_rows(columns, lines)
        notes += skipped
        if options.columns:
            notes.append(f"replaced the header on line {line}; if that line is data, add --no-header")
    table = text_table(columns, options, separator)
    if not options.no_header:
        _check_header(columns, table, options, line)
    options = replace(options, id=options.id or named_identifier(table.columns))
    return replace(table, notes=(*notes, *table.notes, *data_warnings(table.columns, lines, options)))


def _unguarded(column: Column) -> Column:
    if column.numbers is None and any("'" in text for text in column.texts):
        column = respelt(column, map(unguarded, column.texts))
    name = unguarded(column.name)
    return column if name == column.name else replace(column, name=name)


def _check_one_row(columns: list[Column], options: Options, line: int) -> None:
    """Refuse a header of two rows: repeated names, above a row of words that occur nowhere else."""
    if options.columns or len({c.name for c in columns}) == len(columns):
        return
    unique_words = (c.numbers is None and c.counts[c.codes[0]] == 1 for c in columns)
    if len(columns[0].codes) > FEW_NUMBERS and all(unique_words):
        raise at_line(line, "the header seems to have two rows; make it one row that names every column")


def _check_header(written: list[Column], table: Table, options: Options, line: int) -> None:
    """Refuse a header that looks like data in three columns and like a header in none, or repeats a cell."""
    data_like, like_a_header = [], False
    for old, new in zip(written, table.columns, strict=True):
        if looks_like_data(old) or (new is not old and looks_like_data(replace(new, name=old.name))):
            data_like.append(old.name)
        elif not _holds_labels(new):
            like_a_header = True
    repeats = len(set(data_like)) < len(data_like) and not options.columns
    if repeats or (len(data_like) > 2 and not like_a_header and not all(map(str.isdecimal, data_like))):
        advice = "if the file has no header, use --no-header, and name the columns with --columns"
        raise at_line(line, f"the header looks like a row of data; {advice}")


def _holds_labels(column: Column) -> bool:
    """Whether nearly every row has a text of its own, so that its first tells nothing about a header."""
    return column.numbers is None and len(column.texts) > max(FEW_NUMBERS, 0.9 * len(column.codes))

"""Delimited text: CSV, TSV and their dialects."""

import csv
import io
from array import array
from collections import defaultdict
from dataclasses import replace
from itertools import count

import numpy as np

from kcshell.errors import KcshellError
from kcshell.formats.guard import guarded
from kcshell.formats.header import FIRST_ROW, Header
from kcshell.formats.tables import Grid, assemble
from kcshell.formats.text import at_line, open_text
from kcshell.models.table import Table

SEPARATORS = ",;\t|"
_SAMPLE_CHARACTERS = 2**13


def read(data: bytes, header: Header = FIRST_ROW) -> Table:
    """The table in a file whose first row, titles aside, names the columns."""
    text, notes = open_text(data)
    separator, quote = _dialect("".join(text.readlines(_SAMPLE_CHARACTERS))[: 2 * _SAMPLE_CHARACTERS])
    if quote == "'":
        notes += ("read ' as the quotation mark around cells",)
    text.seek(0)
    table = assemble(_grid(text, separator, quote), decimal_commas=separator != ",")
    return replace(table, notes=(*notes, *table.notes))


def write(value: object, separator: str = ",") -> bytes:
    """UTF-8 text, whose quoted header shows the separator and the quotation mark beyond doubt."""
    if not isinstance(value, Table) or not value.columns:
        raise KcshellError("this format holds a table of one or more columns")
    text = io.StringIO()
    quoting = csv.writer(text, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    plain = csv.writer(text, delimiter=separator, lineterminator="\n")
    quoting.writerow(map(guarded, value.by_name))
    cells = (np.array([*map(guarded, column.texts)], object)[column.codes] for column in value.columns)
    (plain if len(value.columns) > 1 else quoting).writerows(zip(*cells, strict=True))
    return text.getvalue().encode()


def _dialect(sample: str) -> tuple[str, str]:
    """The separator and the quotation mark; a comma and `"` unless the sample shows others."""
    from clevercsv import Detector, Error

    try:
        dialect = Detector().detect(sample, delimiters=list(SEPARATORS))
    except Error as error:
        raise KcshellError(f"it is not text ({error}); save it as CSV in UTF-8") from None
    return (dialect and dialect.delimiter) or ",", "'" if dialect and dialect.quotechar == "'" else '"'


def _grid(text: io.TextIOWrapper, separator: str, quote: str) -> Grid:
    reader = csv.reader(text, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True)
    numbering: dict[str, int] = defaultdict(count().__next__)
    cells, widths, lines = array("i"), array("i"), array("i", [1])
    try:
        for row in reader:
            cells.fromlist([*map(numbering.__getitem__, row)])
            widths.append(len(row))
            lines.append(reader.line_num + 1)
    except csv.Error as error:
        advice = f"close every quoted cell, and write {quote} inside one as {quote * 2}"
        raise at_line(lines[-1], f"{error}; {advice}") from None
    return Grid(list(numbering), np.asarray(cells), np.asarray(widths), np.asarray(lines)[:-1])

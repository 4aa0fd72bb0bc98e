"""Delimited text: CSV, TSV and their dialects."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.formats.options import DEFAULTS, Options
from kcshell.formats.tables.cells import tidy
from kcshell.formats.tables.grid import CellGrid, assemble, numbered
from kcshell.formats.tables.guard import guarded
from kcshell.formats.tables.postprocess import finish
from kcshell.formats.text import at_line, open_text
from kcshell.models.table import Table

BULK_BYTES = 2**22
"""From this size, Arrow's speed repays the time of importing it."""

_WRITTEN_CELLS = 2**16
SEPARATORS = ",;\t|"
SAMPLE_CHARACTERS = 2**14

_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_QUOTED = re.compile(rf'(?<![^{SEPARATORS} \n])"(?:[^"]|"")*+(?:"|\Z)')


def read(data: bytes, options: Options = DEFAULTS) -> Table:
    """The table in a file whose first row, titles aside, names the columns, unless `options` says not."""
    text, notes = open_text(data, options.encoding, newline="")
    sample = re.sub("\r\n?", "\n", "".join(text.readlines(SAMPLE_CHARACTERS // 2)))
    separator, quote = _dialect(sample, options.separator)
    if quote == "'":
        notes += ("read ' as the quotation mark around cells",)
    if separator == " " and not options.separator:
        notes += ("read spaces as the separator; --separator names another",)
    table = None
    plain = text.encoding in ("ascii", "utf-8-sig") and separator in SEPARATORS and quote == '"'
    if plain and len(data) >= BULK_BYTES:
        table = _read_bulk(data, sample.partition("\n")[0], separator, options)
    if table is None:
        text.seek(0)
        table = assemble(CellGrid.of(_rows(text, separator, quote), options.budget), options, separator)
    return replace(table, notes=(*notes, *table.notes))


def write(value: object, budget: Budget, separator: str = ",") -> bytes:
    """UTF-8 text. Every cell is quoted if one holds what a reader might take for a separator or a quote."""
    if not isinstance(value, Table) or not value.columns:
        raise KcshellError("this format holds a table of one or more columns")
    unclear = re.compile(f"['\r{SEPARATORS.replace(separator, '')}]")  # not every Python quotes \r by itself
    texts: list[Sequence[str]] = []
    for column in value.columns:
        budget.check()
        texts.append(column.texts if column.numbers is not None else [*map(guarded, column.texts)])
    quoted = len(texts) == 1 or any(unclear.search("".join(own)) for own in texts if isinstance(own, list))
    text = io.TextIOWrapper(data := io.BytesIO(), "utf-8", newline="")
    writer = partial(csv.writer, text, delimiter=separator, lineterminator="\n")
    writer(quoting=csv.QUOTE_ALL).writerow(map(guarded, value.by_name))
    step = _WRITTEN_CELLS // len(texts) + 1
    for start in range(0, len(value), step):
        budget.reserve(2 * data.tell(), "writing the table")
        codes = (column.codes[start : start + step].tolist() for column in value.columns)
        cells = (map(own.__getitem__, some) for own, some in zip(texts, codes, strict=True))
        writer(quoting=csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL).writerows(zip(*cells, strict=True))
    text.flush()
    return data.getvalue()


def _read_bulk(data: bytes, first: str, separator: str, options: Options) -> Table | None:
    """What `assemble` gives, or None unless the file has a full `first` line and plain cells."""
    from kcshell.formats.tables import bulk

    try:
        names = [*map(tidy, next(_rows([first], separator, '"'))[1])]
    except KcshellError:
        return None
    start = data.find(b"\n") + 1
    if len(names) < 2 or not all(names) or b"\r" in data[: start - 2]:
        return None
    names, start = (numbered(len(names)), 0) if options.no_header else (names, start)
    if (columns := bulk.read(data, start, names, separator, options.budget)) is None:
        return None
    lines = np.arange(len(columns[0].codes), dtype=np.int32) + (1 if options.no_header else 2)
    return finish(columns, options, 1, lines, separator)


def _rows(text: Iterable[str], separator: str, quote: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, after the line that it starts on."""
    reader = csv.reader(text, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        advice = f"close every quoted cell, and write {quote} inside one as {quote * 2}"
        raise at_line(line, f"{error}; {advice}") from None


def _dialect(sample: str, separator: str | None = None) -> tuple[str, str]:
    """The separator and quotation mark that CleverCSV finds. A space stands for any run of spaces.

    It is shown quoted cells as "x", since it would split them too. The candidates are the usual
    separators in the sample or, if it has none, a space if every line has one.
    """
    from clevercsv import Detector, Error

    separator = _NAMED.get(separator, separator) if separator is not None else None
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise KcshellError(
            f'--separator takes one character, such as ";", or tab or space, not {separator!r}'
        )
    lines = [re.sub(" +", " ", line.strip(" ")) for line in _QUOTED.sub('"x"', sample).strip().split("\n")]
    sample = "\n".join(lines)[:SAMPLE_CHARACTERS]
    usual = [mark for mark in SEPARATORS if mark in sample]
    candidates = separator or usual or {" "}.intersection(*filter(None, lines))
    try:
        found = Detector().detect(sample, delimiters=candidates)
    except Error as error:
        raise KcshellError(f"it is not text ({error}); save it as CSV in UTF-8") from None
    return separator or (found and found.delimiter) or ",", "'" if found and found.quotechar == "'" else '"'

"""Notes on cells that were read as written, and may not mean what their author meant."""

import re
from collections.abc import Iterator, Sequence
from unicodedata import normalize

import numpy as np

from kcshell.arrays import Indices
from kcshell.formats.options import Options
from kcshell.formats.tables.extra_rows import TOTAL
from kcshell.models.columns import FEW_NUMBERS, Column
from kcshell.models.spelling import MISSING, parse_number

MAX_NOTES = 5

_DRESSED_NUMBER = re.compile(r"[-+$€£¥ ]*\d[\d.,'\s]*\D{0,8}")
_GROUPED_NUMBER = re.compile(r"[+-]?\d+,\d{3}")


def data_warnings(columns: Sequence[Column], lines: Indices, options: Options) -> list[str]:
    """The first few warnings about a table whose rows start on these lines."""
    notes = list(_about_rows(columns, lines))
    for column in columns:
        options.budget.check()
        if column.numbers is None and column.name not in (options.id, *options.nominal):
            notes += filter(None, (_stray_text(column, lines), _near_duplicates(column, lines)))
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES:] = [f"notes like these that are not shown: {len(notes) - MAX_NOTES:,}"]
    return notes


def looks_like_data(column: Column) -> bool:
    """Whether the column's name could be one of its cells."""
    numeric = parse_number(column.name) is not None and column.numbers is not None
    return numeric or column.name in column.texts


def _about_rows(columns: Sequence[Column], lines: Indices) -> Iterator[str]:
    if not len(lines):
        yield "the file has a header and no rows"
        return
    if len(columns) == 1:
        yield "the file has one column; --separator names what separates its cells"
    if 2 * sum(map(looks_like_data, columns)) >= len(columns):
        name = columns[0].name
        yield f'the first row ("{name}", ...) was read as the header, but looks like data; see --no-header'
    first = columns[0]
    if TOTAL.fullmatch(first.texts[first.codes[-1]]) and first.counts[first.codes[-1]] == 1:
        yield f"line {lines[-1]} looks like a row of totals, and was read as data; remove it if so"


def _stray_text(column: Column, lines: Indices) -> str | None:
    """Why a column that seems to hold numbers is nominal."""
    known = [code for code, text in enumerate(column.texts) if text != MISSING]
    strays = [code for code in known if parse_number(column.texts[code]) is None]
    if not strays:
        return None
    dressed = sum(_DRESSED_NUMBER.fullmatch(column.texts[code]) is not None for code in strays)
    mostly_numbers = len(known) > FEW_NUMBERS and 2 * (len(strays) - dressed) < len(known)
    rarely_text = 10 * column.counts[strays].sum() <= column.counts[known].sum()
    if not (mostly_numbers or rarely_text or _GROUPED_NUMBER.fullmatch(column.texts[strays[0]])):
        return None
    return (
        f'"{column.name}" is nominal, since {_cell(column, strays[0], lines)} is not a plain number; '
        "write numbers as 1234.5, and name what marks a missing one with --na"
    )


def _near_duplicates(column: Column, lines: Indices) -> str | None:
    """Two values that differ only in case, in the width of letters or spaces, or by a final period."""
    seen: dict[str, int] = {}
    for code, text in enumerate(column.texts):
        twin = seen.setdefault(normalize("NFKC", text).casefold().removesuffix("."), code)
        if twin != code:
            both = f"{_cell(column, twin, lines)} and {_cell(column, code, lines)}"
            return f'"{column.name}" has both {both}, which count as different values'
    return None


def _cell(column: Column, code: int, lines: Indices) -> str:
    return f"{column.texts[code]!r} (line {lines[np.argmax(column.codes == code)]})"

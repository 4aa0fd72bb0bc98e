"""Rows under a header that are not data: the header again, units, and totals."""

import math
import re
from collections.abc import Sequence

import numpy as np

from kcshell.arrays import Bools, Indices
from kcshell.formats.tables import amounts
from kcshell.formats.tables.cells import only_rows
from kcshell.formats.tables.missing import AMONG_NUMBERS
from kcshell.models.columns import FEW_NUMBERS, Column
from kcshell.models.spelling import MISSING, parse_number

TOTAL = re.compile(r"(grand )?(totals?|sum)\W*", re.IGNORECASE)


def data_rows(columns: list[Column], lines: Indices) -> tuple[list[Column], Indices, list[str]]:
    """The columns and their lines without such rows, and a note on each kind that was skipped."""
    notes = []
    for find, what in ((_headers, "the header again"), (_units, "units"), (_totals, "totals")):
        if len(lines) > 1 and (extra := find(columns)) is not None:
            more = f" and {extra.sum() - 1:,} more" if extra.sum() > 1 else ""
            notes.append(f"skipped line {lines[extra][0]}{more}, holding {what}")
            columns, lines = [only_rows(column, ~extra) for column in columns], lines[~extra]
    return columns, lines, notes


def _headers(columns: Sequence[Column]) -> Bools | None:
    """Repeats of the header, as in joined files. A name that is a number or in other rows may be data."""
    if len(columns) < 2 or any(c.name not in c.texts or parse_number(c.name) is not None for c in columns):
        return None
    first, *others = (column.codes == column.texts.index(column.name) for column in columns)
    return first if all(np.array_equal(first, other) for other in others) else None


def _units(columns: Sequence[Column]) -> Bools | None:
    """A first row of words or dashes found nowhere else, where two, or the only one, stand above numbers."""
    rows = len(columns[0].codes)
    filled = [c for c in columns if (text := c.texts[c.codes[0]]) == "-" or not _is_blank(text)]
    if rows <= FEW_NUMBERS or not filled:
        return None
    if any(c.counts[c.codes[0]] > 1 or _numbers([c.texts[c.codes[0]]]) is not None for c in filled):
        return None
    numeric = sum(_numbers(_other_texts(column, 0)) is not None for column in filled)
    return np.arange(rows) == 0 if len(columns) > 1 and numeric >= min(2, len(filled)) else None


def _totals(columns: Sequence[Column]) -> Bools | None:
    """A last row that starts with the only Total of its column, and holds the sum of another."""
    filled = [column for column in columns if column.texts[column.codes[-1]] != MISSING]
    label, rows = filled[0] if filled else columns[0], len(columns[0].codes)
    if not TOTAL.fullmatch(label.texts[label.codes[-1]]) or label.counts[label.codes[-1]] > 1:
        return None
    for column in filled[1:]:
        if (numbers := _numbers(column.texts)) is not None:
            cells = np.array(numbers)[column.codes]
            if cells[-1] and math.isclose(np.nansum(cells[:-1]), cells[-1], rel_tol=1e-3):
                last: Bools = np.arange(rows) == rows - 1
                return last
    return None


def _other_texts(column: Column, row: int) -> list[str]:
    return [text for code, text in enumerate(column.texts) if code != column.codes[row]]


def _is_blank(text: str) -> bool:
    return text == MISSING or text in AMONG_NUMBERS


def _numbers(texts: Sequence[str]) -> list[float] | None:
    """The amounts that the texts spell, with NaN for the missing, if they spell any and nothing else."""
    texts = [MISSING if _is_blank(text) else text for text in texts]
    plain = amounts.plain(texts, ".") or amounts.plain(texts, ",")
    if not plain or set(plain) == {MISSING}:
        return None
    return [math.nan if text == MISSING else float(text) for text in plain]

"""The cells that programs and people write for a missing value."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from kcshell.formats.tables.cells import respelt
from kcshell.models.columns import Column, Numerals
from kcshell.models.spelling import MISSING, parse_number

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")

ANYWHERE = frozenset(("NA", "<NA>", "NaN", "nan", "NULL", "\\N", *_SPREADSHEET_ERRORS))
"""Written by R, pandas, databases and spreadsheets, in a column of any kind."""

AMONG_NUMBERS = (
    ANYWHERE | {"n/a", "N/A", "n.a.", "N.A.", "na", "NAN", "null", "Null", "None"} | {*".-–—", "--"}
)
"""Among words, these may be values of their own, such as "not applicable"."""

_REGION = re.compile("[A-Z]{2}|EMEA|APAC|LATAM")


def markers_among_words(column: Column) -> frozenset[str]:
    """NA is Namibia or North America where most other values are such codes."""
    if "NA" not in column.texts:
        return ANYWHERE
    others = [text for text in column.texts if text != MISSING and text not in ANYWHERE]
    regions = sum(_REGION.fullmatch(text) is not None for text in others)
    return ANYWHERE - {"NA"} if 2 * regions > len(others) else ANYWHERE


def blanked(column: Column, markers: Collection[str]) -> Column:
    """The column with these cells missing. A number matches however it is spelt."""
    numbers = {number for number in map(parse_number, markers) if number is not None}
    if not isinstance(column.texts, Numerals):
        texts = (MISSING if t in markers or parse_number(t) in numbers else t for t in column.texts)
        return respelt(column, texts)
    known = column.texts.numbers
    if not (absent := np.isin(known, [*numbers])).any():
        return column
    distinct, codes = np.unique(np.where(absent, np.nan, known), return_inverse=True)
    return replace(column, texts=Numerals(distinct), codes=codes.astype(np.int32)[column.codes])

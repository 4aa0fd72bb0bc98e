"""Reading and spelling numbers, intervals (a, b] and the missing value."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from kcshell.arrays import Floats

MISSING = "?"
OTHER = "(any other)"
"""The catch-all value: it stands for every value that its feature does not list, except `MISSING`."""
WITHHELD = "(withheld {})"
"""Stands for a value that a saved formula ranges over but does not name. They are numbered from 1."""

_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_PLAIN_NUMBER = re.compile(_NUMBER)
_NUMBER_CHARACTERS = re.compile(r"[0-9eE.+?-]*")
_END = rf"\s*({_NUMBER}|[+-]?inf(?:inity)?)\s*"
_INTERVAL = re.compile(rf"(?!_.*_$)['\\]*([(\[\]_]){_END}[,;_-]{_END}([)\]\[_])['\\]*", re.I | re.A)

_TRUTHS = {"false": "0", "true": "1"}
_WHOLE = re.compile(r"(-?[0-9]+)\.0+")
_WORD = re.compile(r"[^\W\d_]{3}|^(no|ok)$")
_ALLELES = re.compile(r"(.)\1*|((.)\3)+")


def without_case(text: str) -> str:
    """A word in lower case. Case carries meaning in short codes, in genotypes, and inside a word.

    >>> [without_case(text) for text in ["OWN", "No", "Aa", "AABB", "mRNA"]]
    ['own', 'no', 'Aa', 'AABB', 'mRNA']
    """
    folded = text.casefold()
    plain = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return folded if plain and _WORD.search(folded) and not _ALLELES.fullmatch(folded) else text


def normal_spelling(text: str) -> str:
    """A canonical form, which is equal for all spellings of one value.

    >>> [normal_spelling(text) for text in ["OWN", "TRUE", "1.0"]]
    ['own', '1', '1']
    """
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else _TRUTHS.get(text.lower()) or without_case(text)


def parse_number(text: str) -> float | None:
    """The finite number that `text` spells in decimal, if it spells one."""
    if _PLAIN_NUMBER.fullmatch(text) and math.isfinite(number := float(text)):
        return number
    return None


def parse_numbers(texts: Sequence[str]) -> Floats | None:
    """`parse_number` of many texts at once, with NaN for `MISSING`; None if any other is no number."""
    if not _NUMBER_CHARACTERS.fullmatch("".join(texts)):
        return None
    try:  # over these characters, `float` accepts just what `parse_number` does
        numbers = np.array([math.nan if text == MISSING else float(text) for text in texts])
    except ValueError:
        return None
    return None if np.isinf(numbers).any() else numbers


def format_number(number: float) -> str:
    """The shortest text that reads back as `number`."""
    return repr(float(number) + 0.0).removesuffix(".0")


def just_below(number: float) -> float:
    """The cut that says `< number`, given that a cut c says `<= c`."""
    return math.nextafter(number, -math.inf)


def roundest(low: float, high: float) -> float:
    """The least of the numbers in (low, high] that have the fewest decimals.

    >>> roundest(4, math.inf), roundest(3.5, just_below(4)), roundest(-math.inf, just_below(0))
    (5.0, 3.6, -1.0)
    """
    if low == -math.inf:
        return float(math.floor(high)) if high < math.inf else 0.0
    for places in range(18):
        number = float(Decimal(math.floor(Decimal(repr(low)).scaleb(places)) + 1).scaleb(-places))
        if low < number <= high:
            return number
    return math.nextafter(low, math.inf)


def spell_cut(cut: float) -> tuple[str, bool]:
    """A cut as a number's text, and whether that number itself falls below the cut."""
    closed, opened = format_number(cut), format_number(math.nextafter(cut, math.inf))
    strict = cut == just_below(0.0) or len(opened) + 4 < len(closed)
    return (opened, False) if strict else (closed, True)


def interval_label(low: float, high: float) -> str:
    """The label of the numbers above `low` and at most `high`.

    >>> interval_label(20, just_below(25)), interval_label(just_below(25), 25)
    ('(20, 25)', '25')
    """
    if low == just_below(high) and math.isfinite(high):
        return format_number(high)
    start, excluded = ("-inf", True) if low == -math.inf else spell_cut(low)
    end, included = ("inf", False) if high == math.inf else spell_cut(high)
    return f"{'(' if excluded else '['}{start}, {end}{']' if included else ')'}"


def parse_interval(text: str) -> tuple[float, float] | None:
    """The (low, high] that a number or an interval stands for.

    It reads an `interval_label`, and the labels of pandas, R, pyAgrum, bnlearn and Weka:

    >>> [parse_interval(text) for text in ("(1.0,2.0]", "]1;2]", "_1_2]", "'(1-2]'")] == [(1, 2)] * 4
    True
    """
    if (number := parse_number(text)) is not None:
        return just_below(number), number
    if not (match := _INTERVAL.fullmatch(text)):
        return None
    low, high = float(match[2]), float(match[3])
    low = just_below(low) if match[1] == "[" else low
    high = just_below(high) if match[4] != "]" and high < math.inf else high
    return (low, high) if low < high else None

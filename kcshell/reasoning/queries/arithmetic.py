"""Arithmetic on results, in intervals whose ends are exact fractions (Moore, 1966)."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from kcshell.display import Displayed
from kcshell.reasoning.results import ROUNDING, Count, Quantity

Ends = tuple[Fraction, Fraction]


@dataclass(frozen=True, eq=False)
class Figure(Displayed):
    """A number or a text, as typed or as read from a result. One with a `doubt` decides nothing.

    An accuracy has the `about` of its evaluation, for a certificate. That is not saved.
    """

    text: str
    value: Quantity | Fraction | str
    doubt: str = ""
    about: object = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, eq=False)
class Operation(Displayed):
    """The operands, combined from left to right by the `symbols` between them: + - * or /."""

    text: str
    symbols: tuple[str, ...]
    operands: tuple["Figure | Operation", ...]


Expression = Figure | Operation


@dataclass(frozen=True, eq=False)
class Relation:
    """The claim `left SYMBOL right`. Once it is judged, `sides` bounds each side, or is None for one without
    bounds.
    """

    left: Expression
    symbol: str
    right: Expression
    sides: tuple[Ends | None, Ends | None] = (None, None)


def figures(*expressions: Expression) -> Iterator[Figure]:
    for expression in expressions:
        yield from [expression] if isinstance(expression, Figure) else figures(*expression.operands)


def meant_by(number: float) -> Fraction:
    """The short decimal, or else the ratio of two counts, that a float was rounded from.

    >>> meant_by(0.1), meant_by(2 / 3)
    (Fraction(1, 10), Fraction(2, 3))
    """
    if isinstance(number, int):
        return Fraction(number)
    decimal, ratio = Fraction(repr(float(number))), Fraction(number).limit_denominator(10**7)
    return ratio if float(ratio) == number != float(f"{number:.12g}") else decimal


def ends_of(quantity: Quantity, confidence: float | None = None) -> Ends:
    """Bounds on the true value that allow for rounding. With a confidence, the estimate narrows them."""
    if quantity.fraction is not None:
        return quantity.fraction, quantity.fraction
    lower, upper = quantity.lower, quantity.upper
    if confidence and quantity.estimate:
        estimate = quantity.estimate.at(confidence)
        if estimate.lower <= upper and lower <= estimate.upper:
            lower, upper = max(lower, estimate.lower), min(upper, estimate.upper)
    if isinstance(quantity, Count) or {lower, upper} <= {0, 1}:
        return Fraction(lower), Fraction(upper)
    slack = Fraction(str(ROUNDING)) if lower == upper else 0
    low, high = Fraction(math.nextafter(lower, -math.inf)), Fraction(math.nextafter(upper, math.inf))
    low, high = low - abs(low) * slack, high + abs(high) * slack
    return max(low, Fraction(0)) if lower >= 0 else low, min(high, Fraction(1)) if upper <= 1 else high


def enclose(expression: Expression, known: Mapping[int, Ends]) -> Ends | None:
    """Bounds on the value, given those of each quantity by its `id`; None if a divisor may be zero.

    It raises `ZeroDivisionError` if one surely is.
    """
    if isinstance(expression, Figure):
        value = expression.value
        return (value, value) if isinstance(value, Fraction) else known[id(value)]
    result, *rest = (enclose(operand, known) for operand in expression.operands)
    for symbol, ends in zip(expression.symbols, rest, strict=True):
        if symbol == "/" and ends and not any(ends):
            raise ZeroDivisionError
        result = result and ends and _apply(result, symbol, ends)
    return result


def _apply(left: Ends, symbol: str, right: Ends) -> Ends | None:
    if symbol == "+":
        return left[0] + right[0], left[1] + right[1]
    if symbol == "-":
        return left[0] - right[1], left[1] - right[0]
    if symbol == "/" and right[0] <= 0 <= right[1]:
        return None
    corners = [a * b if symbol == "*" else a / b for a in left for b in right]
    return min(corners), max(corners)

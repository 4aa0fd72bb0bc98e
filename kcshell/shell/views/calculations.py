"""Fields of results, arithmetic on them, and the two sides of a comparison."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction

from kcshell.reasoning.queries.arithmetic import (
    Ends,
    Expression,
    Figure,
    Operation,
    Relation,
    enclose,
    figures,
)
from kcshell.reasoning.queries.assertions import outcome_of, proved_ends
from kcshell.reasoning.results import Outcome, Quantity
from kcshell.shell.language.numbers import parse_exact
from kcshell.shell.language.tokens import quote
from kcshell.shell.output.numbers import SIGNIFICANT, digits
from kcshell.shell.views.base import Fields, View, register
from kcshell.shell.views.messages import Message


def spell_key(key: str) -> str:
    """A key as it is typed after a dot."""
    return f'"{key}"' if "." in key and quote(key) == key else quote(key)


def outline(name: str, value: object) -> Message:
    """A line for each field within a piece of JSON, under the name that reaches it."""

    def lines(path: str, part: object) -> Iterator[str]:
        if isinstance(part, Mapping) and part:
            for key, inner in part.items():
                yield from lines(f"{path}.{spell_key(key)}", inner)
        elif isinstance(part, list | tuple) and part:
            for position, inner in enumerate(part):
                yield from lines(f"{path}[{position}]", inner)
        else:
            yield f"{path} is {quote(part) if isinstance(part, str) else json.dumps(part)}"

    return Message([*lines(name, value)], {"value": value})


def _rounded(number: Fraction, precision: int, rounding: str | None = None) -> str:
    if number.denominator == 1 and abs(number) < 10**15:
        return str(number)
    context = Context(precision, rounding)
    decimal = context.divide(number.numerator, number.denominator).normalize(context)
    return f"{decimal:f}" if -7 < decimal.adjusted() < 15 else f"{decimal:g}"


def _spell(expression: Expression, ends: Ends | None, precision: int = 0) -> str:
    precision = precision or SIGNIFICANT.get()
    if isinstance(expression, Figure) and isinstance(expression.value, str):
        return quote(expression.value)
    if ends is None:
        return "undefined"
    if (nearest := _rounded(ends[0], precision)) == _rounded(ends[1], precision):
        return nearest
    lower, upper = _rounded(ends[0], precision, ROUND_FLOOR), _rounded(ends[1], precision, ROUND_CEILING)
    return f"between {lower} and {upper}"


def _proved(expression: Expression) -> Ends | None:
    with suppress(ZeroDivisionError, KeyError):
        return enclose(expression, proved_ends(expression))
    return None


def _parts_text(*expressions: Expression) -> Iterator[str]:
    inner = figures(*(expression for expression in expressions if isinstance(expression, Operation)))
    named = {part.text: part for part in inner if parse_exact(part.text) is None}
    yield from (f"  where {text} is {_spell(part, _proved(part))}" for text, part in named.items())


def sides_text(claim: Relation) -> Iterator[str]:
    """Each side's value, to enough digits that the two differ if they do."""
    (left, right), precision = claim.sides, SIGNIFICANT.get()
    if left and right and outcome_of(left, "!=", right) is Outcome.HOLDS:
        gap, size = max(left[0] - right[1], right[0] - left[1]), max(map(abs, (*left, *right)))
        precision = next((n for n in range(precision, 30) if gap * 10 ** (n - 1) > size), 30)
    sides = [
        (side.text, _spell(side, ends or _proved(side), precision))
        for side, ends in zip((claim.left, claim.right), claim.sides, strict=True)
    ]
    typed = (text.strip("\"'") == value.strip('"') or parse_exact(text) is not None for text, value in sides)
    spelt = [f"{text} is {value}" for (text, value), plain in zip(sides, typed, strict=True) if not plain]
    yield ", and ".join(spelt) or f"the sides are {sides[0][1]} and {sides[1][1]}"
    yield from _parts_text(claim.left, claim.right)


def _json(ends: Ends, upward: bool) -> float | str:
    """An end, rounded outward. A whole number that no float holds is a string, as counts are."""
    end = ends[upward]
    if abs(end) >= 2**53:
        return digits(math.ceil(end) if upward else math.floor(end))
    inward = ends[0] != ends[1] and (float(end) < end if upward else float(end) > end)
    return math.nextafter(end, math.inf if upward else -math.inf) if inward else float(end)


def side_fields(expression: Expression, ends: Ends | None) -> Fields:
    if isinstance(expression, Figure) and isinstance(expression.value, str):
        return {"value": {"true": True, "false": False}.get(expression.value, expression.value)}
    if ends is None:
        return {"value": None, "lower": None, "upper": None}
    lower, upper = _json(ends, False), _json(ends, True)
    return {"value": lower if ends[0] == ends[1] else None, "lower": lower, "upper": upper}


def _text(expression: Expression, *_: object) -> Iterator[str]:
    yield f"{expression.text} is {_spell(expression, _proved(expression))}"
    yield from _parts_text(expression)
    for part in figures(expression):
        if part.doubt:
            yield f"  {part.text} {part.doubt}"
        elif isinstance(part.value, Quantity) and part.value.left_out:
            yield f"  {part.text} leaves out the inputs with values that a model lacks"


_VIEW = View("a value", _text, lambda expression, *_: side_fields(expression, _proved(expression)))
register(Figure, _VIEW)
register(Operation, _VIEW)

"""How far a numeric feature moves to reach another of its values, and a number to type for a bin."""

import math
from decimal import Decimal
from fractions import Fraction
from itertools import count

import numpy as np

from kcshell.arrays import Ints
from kcshell.models.features import Feature
from kcshell.models.spelling import MISSING, OTHER, format_number, parse_interval, parse_number, spell_cut

_DIGITS = 6
"""A number to type has more significant digits only if its bin needs them."""


def is_real(feature: Feature, value: str) -> bool:
    """Whether one could aim for a value: it is not missing, a catch-all, or outside the feature's order."""
    if value in (MISSING, OTHER):
        return False
    return not feature.order or (
        (at := feature.read(value)) is not None and feature.values[at] in feature.order
    )


def distances(own: Feature, shared: Feature, start: int, scale: int) -> Ints:
    """From `start` to each value of `shared`, the share of the order that lies between, out of `scale`.

    A model has the feature as `own`. A value outside the order is as far as can be.
    """
    line = list(shared.ascending) or [at for value in own.order if (at := shared.find(value)) is not None]
    found = np.full(shared.arity, scale, np.int64)
    if start in line:
        found[line] = np.abs(np.arange(len(line)) - line.index(start)) * scale // len(line)
    return found


def column_places(feature: Feature) -> int | None:
    """How many decimals the training numbers of a binned feature have, if it keeps them."""
    if feature.training is None:
        return None
    numbers = feature.training.numbers
    return next((places for places in range(15) if (np.round(numbers, places) == numbers).all()), 15)


def origin(feature: Feature, own: str, rising: bool) -> Fraction:
    """The number that a move starts from: the value itself, or the nearer end of a bin."""
    if (number := parse_number(own)) is not None:
        return Fraction(repr(number))
    span = _span(feature, own)
    assert span is not None
    return Fraction(_decimal(span[rising]))


def nearest_first(feature: Feature, own: str) -> list[int]:
    """The ordered values by their distance from `own`, the lower on a tie, and then the missing one."""
    start = _span(feature, own) or (-math.inf, math.inf)

    def distance(position: int) -> Decimal:
        low, high = feature.intervals[position]
        return max(_decimal(low) - _decimal(start[1]), _decimal(start[0]) - _decimal(high))

    return [*sorted(feature.ascending, key=distance), *range(len(feature.ascending), feature.arity)]


def typed_value(feature: Feature, position: int, own: str, decimals: int | None = None) -> str:
    """The value at a position. For a bin, its number nearest to `own` with these `decimals`, or its own.

    It has more if the bin is too narrow or, with no `decimals`, if rounding would more than double the move.

    >>> rate = Feature.binned("rate", [0.3, 27.5, 40])
    >>> [typed_value(rate, position, own) for position, own in [(3, "35"), (1, "35"), (1, "0"), (1, "0.25")]]
    ['41', '27', '0.4', '0.31']
    """
    if position >= len(feature.intervals) or parse_number(feature.values[position]) is not None:
        return feature.values[position]
    low, high = feature.intervals[position]
    start = _span(feature, own)
    rising = start[1] <= low if start else high == math.inf
    if math.isinf(cut := low if rising else high):
        return "0"
    edge = _decimal(cut)
    begun = _decimal(start[rising]) if start else edge
    fewest = _places(begun) if decimals is None else decimals
    for places in count(min(fewest, max(_DIGITS - 1 - edge.adjusted(), 0))):
        step = Fraction(1, 10**places)
        below = Fraction(edge) // step * step
        for number in (below, below + step) if rising else (below, below - step):
            modest = places >= _places(edge) or abs(number - Fraction(edge)) <= abs(edge - begun)
            if (modest or decimals is not None) and low < float(number) <= high:
                return format_number(float(number))
        if places >= _places(edge) and step < math.ulp(cut):
            break
    return format_number(math.nextafter(low, math.inf) if rising else high)


def _span(feature: Feature, text: str) -> tuple[float, float] | None:
    """The numbers that a value stands for, however its bin is spelt."""
    return parse_interval(text) or dict(enumerate(feature.intervals)).get(feature.index(text, nearest=True))


def _decimal(cut: float) -> Decimal:
    """A cut as it is shown, so that distances are those of the numbers that were typed."""
    return Decimal(spell_cut(cut)[0] if math.isfinite(cut) else cut)


def _places(number: Decimal) -> int:
    return max(-int(number.as_tuple().exponent), 0)

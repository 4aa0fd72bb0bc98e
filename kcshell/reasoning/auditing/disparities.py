"""How far apart the rates of groups are, where each rate is known to lie in an interval.

The demographic parity difference is the greatest rate less the least. The disparate impact ratio is the least
over the greatest (Feldman et al., 2015), which the four-fifths rule compares with 0.8.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from kcshell.models.estimates import SpreadEstimate
from kcshell.models.measures import Interval

Disparity = Literal["difference", "ratio", "quotient"]
"""A quotient is the first of two rates over the second."""


def _difference(lows: Sequence[float], highs: Sequence[float]) -> Interval:
    return max(max(lows) - min(highs), 0.0), max(highs) - min(lows)


def _ratio(lows: Sequence[float], highs: Sequence[float]) -> Interval:
    return min(lows) / max(highs), min(min(highs) / max(lows), 1.0) if max(lows) else 1.0


def _quotient(lows: Sequence[float], highs: Sequence[float]) -> Interval:
    return lows[0] / highs[1], highs[0] / lows[1] if lows[1] else math.inf


_BOUNDS: dict[Disparity, Callable[[Sequence[float], Sequence[float]], Interval]] = {
    "difference": _difference,
    "ratio": _ratio,
    "quotient": _quotient,
}


def bounds(disparity: Disparity, rates: Sequence[Interval]) -> Interval:
    """The interval of the disparity, if each rate is in its own. A denominator may not be surely 0.

    >>> bounds("ratio", [(0.25, 0.25), (0.5, 1.0)])
    (0.25, 0.5)
    """
    lows, highs = zip(*rates, strict=True)
    return _BOUNDS[disparity](lows, highs)


@dataclass(frozen=True, kw_only=True)
class RatioEstimate(SpreadEstimate):
    """The least of some rates over the greatest, which is known to be above 0."""

    @property
    def value(self) -> float:
        values = [*(rate.value for rate in self.rates), *(sum(ends) / 2 for ends in self.proved)]
        return min(values) / max(values) if max(values) else 1.0

    @property
    def lower(self) -> float:
        return _ratio(*self._ends())[0]

    @property
    def upper(self) -> float:
        return _ratio(*self._ends())[1]

"""Numbers as they are printed. A bound is rounded outward, so that it still holds."""

from contextvars import ContextVar
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

SIGNIFICANT = ContextVar("SIGNIFICANT", default=6)
"""The digits of a computed figure. A report has fewer."""


def digits(count: int) -> str:
    """All of a count's digits. `str` refuses more than 4,300."""
    return str(Decimal(count))


def spell_count(count: int) -> str:
    """In full, and as a power of ten too if it is huge."""
    return f"{count:,}" if count < 10**15 else f"{digits(count)} (about {Decimal(count):.2e})"


def round_down(number: float, precision: int = 4) -> str:
    return _spell(Context(precision, ROUND_FLOOR).create_decimal(repr(float(number))))


def round_up(number: float, precision: int = 4) -> str:
    return _spell(Context(precision, ROUND_CEILING).create_decimal(repr(float(number))))


def spell_interval(lower: float, upper: float, precision: int = 4) -> str:
    return f"{round_down(lower, precision)} to {round_up(upper, precision)}"


def spell_probability(probability: float) -> str:
    """To `SIGNIFICANT` digits, but never 1 unless it is."""
    text = f"{probability:.{SIGNIFICANT.get()}g}"
    return repr(float(probability)) if text == "1" and probability != 1 else text


def spell_figure(number: float, precision: int = 4) -> str:
    """To this many digits, or to all of those before the point.

    >>> spell_figure(0.929286), spell_figure(12345.6)
    ('0.9293', '12346')
    """
    return f"{number:.{max(precision, len(f'{abs(number):.0f}'))}g}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _spell(number: Decimal) -> str:
    return f"{number.normalize():g}"

"""`assert` on a number: refine its interval until a comparison is decided."""

import operator
from dataclasses import replace
from fractions import Fraction

from kcshell.budget import Budget
from kcshell.reasoning.results import Outcome, Quantity, Verdict

OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def outcome_between(lower: float, upper: float, symbol: str, bound: Fraction) -> Outcome:
    """Whether every number of the interval compares so with the bound, or none does.

    A float stands for its shortest decimal, so that a probability of 0.1 equals the bound 0.1.
    """
    low, high = (Fraction(end if isinstance(end, int) else repr(float(end))) for end in (lower, upper))
    truths = {OPERATORS[symbol](number, bound) for number in (low, min(max(bound, low), high), high)}
    return Outcome.UNKNOWN if len(truths) > 1 else Outcome.HOLDS if True in truths else Outcome.FAILS


def check(quantity: Quantity, symbol: str, bound: Fraction, budget: Budget) -> tuple[Verdict, Quantity]:
    """The verdict on `quantity SYMBOL bound`, and the interval that gave it."""
    outcome = outcome_between(quantity.lower, quantity.upper, symbol, bound)
    if outcome is Outcome.UNKNOWN and quantity.refine:
        finer = quantity.refine(bound, budget)
        quantity = replace(
            finer, lower=max(quantity.lower, finer.lower), upper=min(quantity.upper, finer.upper)
        )
        outcome = outcome_between(quantity.lower, quantity.upper, symbol, bound)
    notes = quantity.notes if outcome is Outcome.UNKNOWN else ()
    return Verdict(outcome=outcome, ignored=quantity.ignored, notes=notes), quantity

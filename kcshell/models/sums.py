"""The one form of every decision: a sum of small integer tables is at least zero.

Sums are exact in int64: the finite entries of a comparison total less than `RANGE` in magnitude.
A zero probability is one of four infinities, ±`FAR` and ±`SURE`. An infinity absorbs every finite
number, and `SURE` absorbs `FAR`, which is how a tie between two impossible labels is broken. One
comparison never holds two opposite infinities of the same magnitude, so this addition is
associative, and monotone in each argument.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kcshell.arrays import Bools, Indices, Ints

RANGE = 2**60
FAR = 2**61
SURE = 2**62


def add(a: Ints, b: Ints) -> Ints:
    """Elementwise sums, infinities included."""
    size_a, size_b = np.abs(a), np.abs(b)
    return np.where(np.maximum(size_a, size_b) < FAR, a + b, np.where(size_a >= size_b, a, b))


@dataclass(frozen=True, eq=False)
class Term:
    """`values[values of scope...]` is one summand."""

    scope: tuple[str, ...]
    values: Ints

    def fixed(self, name: str, value: int) -> "Term":
        if name not in self.scope:
            return self
        rest = tuple(other for other in self.scope if other != name)
        return Term(rest, np.array(self.values.take(value, self.scope.index(name))))


@dataclass(frozen=True, eq=False)
class Comparison:
    """True of the inputs where `constant` and the terms add up to zero or more."""

    constant: int
    terms: tuple[Term, ...]

    @cached_property
    def negation(self) -> "Comparison":
        """The complement, whose own negation is this very object."""
        negated = Comparison(-self.constant - 1, tuple(Term(term.scope, -term.values) for term in self.terms))
        negated.__dict__["negation"] = self
        return negated

    def holds(self, codes: Mapping[str, Indices], rows: int) -> Bools:
        """Its truth in each row, given the position of every feature's value."""
        total = np.full(rows, self.constant, np.int64)
        for term in self.terms:
            total = add(total, term.values[tuple(codes[name] for name in term.scope)])
        return total >= 0

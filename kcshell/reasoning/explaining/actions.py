"""The moves that one feature may make for recourse, and what each costs.

The default cost is a shift in percentile (Ustun, Spangher and Liu, 2019). Rows that tie with either end count
as half, so that a move costs the same in both directions and leaving a common value is not free.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, cached_property
from typing import Literal, NamedTuple

import numpy as np

from kcshell.arrays import Floats, Ints
from kcshell.errors import KcshellError, suggestion
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.learning.orders import ranked, with_order
from kcshell.models.spelling import MISSING, parse_number
from kcshell.reasoning.explaining.moves import column_places, is_real, origin, typed_value

Direction = Literal["up", "down", "free"]


@dataclass(frozen=True)
class Actions:
    """The features that may change. `cost` is per unit of a number, per step of an order, or per change."""

    up: Sequence[str] = ()
    down: Sequence[str] = ()
    free: Sequence[str] = ()
    cost: Mapping[str, Fraction] = field(default_factory=dict)
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def directions(self, model: Classifier) -> dict[str, Direction]:
        """Those of the features that may change, once all the options are found to suit the model."""
        listed: dict[Direction, Sequence[str]] = {"up": self.up, "down": self.down, "free": self.free}
        if not any(listed.values()):
            raise KcshellError("no feature may change; name those that may with --up, --down or --free")
        known, found = [feature.name for feature in model.features], dict[str, Direction]()
        for name in (*self.up, *self.down, *self.free, *self.cost, *self.orders):
            if name not in known:
                raise KcshellError(f'the model has no feature "{name}"{suggestion(name, known)}')
        for direction, names in listed.items():
            for name in names:
                if found.setdefault(name, direction) != direction:
                    raise KcshellError(f'"{name}" is in both --{found[name]} and --{direction}; keep one')
        for name, cost in self.cost.items():
            if name not in found:
                raise KcshellError(
                    f'"{name}" has a cost but may not change; add it to --up, --down or --free'
                )
            if cost < 0:
                raise KcshellError(f'the cost of "{name}" is {float(cost):g}; it must be zero or more')
        return found


class Offer(NamedTuple):
    """A value to type, and its cost. `idle` counts the steps to it that cost nothing, to break ties."""

    value: str
    cost: Fraction
    idle: int = 0
    rising: bool | None = None


class Mover:
    """One feature of the model, whose values a query may have split into those of `shared`.

    `line` has the positions in `shared` that are real and have an order, least first.
    """

    def __init__(
        self, model: Classifier, own: Feature, shared: Feature, direction: Direction, actions: Actions
    ) -> None:
        if own.name in actions.orders:
            if own.cuts is not None:
                raise KcshellError(f'"{own.name}" has bins, which are in order; leave it out of --orders')
            own = with_order(own, actions.orders[own.name])
        self.binned = own.cuts is not None and shared.cuts is not None
        if self.binned and shared is not own:  # its bins may go by a number that another model knows
            shared = Feature.binned(own.name, shared.boundaries, missing=MISSING in shared.values)
        self.own, self.shared, self.direction, self.price = own, shared, direction, actions.cost.get(own.name)
        self.model, order = model, ranked(own)
        if not order and direction != "free":
            example = ", ".join([value for value in own.values if value != MISSING][:3])
            raise KcshellError(
                f'"{own.name}" is nominal, so it cannot go {direction}; use --free, or list its values '
                f"from low to high, as in --orders {{{own.name}=[{example}]}}"
            )
        self.numeric = (
            own.numeric and shared.numeric and order == [at for at in own.ascending if at in set(order)]
        )
        self._rank, self._measure, self._number = (
            cache(self._ranked),
            cache(self._measured),
            cache(parse_number),
        )
        self._entry, self._place = cache(self._entered), cache(self._placed)
        self.real = [at for at, v in enumerate(shared.values) if is_real(own, v) and own.find(v) is not None]
        self._ranks = {at: rank for rank, at in enumerate(order)}
        ranks = {at: self._rank(shared.values[at]) for at in (*shared.ascending, *range(shared.arity))}
        self.line = sorted((at for at in ranks if ranks[at] >= 0 and at in self.real), key=ranks.__getitem__)
        self.places = column_places(own)

    def _ranked(self, text: str) -> int:
        at = self.own.read(text)
        return -1 if at is None else self._ranks.get(at, -1)

    def _placed(self, at: int) -> tuple[int, float]:
        """What `line` is sorted by."""
        return self._rank(self.shared.values[at]), self.shared.intervals[at][1] if self.numeric else 0

    @cached_property
    def _spread(self) -> tuple[Floats, Ints, int, bool]:
        """Ascending points, the rows below each and below none, all rows, and whether the points are numbers.

        Other points are ranks. Without training rows, each value or bin counts as one row.
        """
        own, table, order = self.own, self.model.training, list(self._ranks)
        points, counts, total = np.arange(len(order), dtype=float), np.ones(len(order), np.int64), len(order)
        by_number = own.cuts is not None
        if table is not None and own.name in table.by_name:
            codes, total = (column := table.column(own.name)).read(own), len(table)
            if by_number := by_number and column.numbers is not None:
                numbers = np.asarray(column.numbers)[column.codes[np.isin(codes, order)]]
                points, counts = np.unique(numbers, return_counts=True)
            else:
                counts = np.bincount(codes[codes >= 0], minlength=own.arity)[order]
        elif by_number := by_number and own.training is not None:
            assert own.training is not None
            kept = np.isin(np.searchsorted(own.boundaries, own.training.numbers), order)
            points, counts = own.training.numbers[kept], own.training.counts[kept].astype(np.int64)
            total = max(int(f.training.counts.sum()) for f in self.model.features if f.training)
        return points, np.cumsum([0, *counts]), total, by_number

    def _measured(self, text: str, rising: bool) -> Fraction:
        """Where a value stands, such that a move costs the difference."""
        number = origin(self.own, text, rising) if self.numeric else None
        if self.price is not None:
            return self.price * (self._rank(text) if number is None else number)
        points, below, total, by_number = self._spread
        point = float(number) if by_number and number is not None else self._rank(text)
        twice = below[points.searchsorted(point)] + below[points.searchsorted(point, "right")]
        return Fraction(int(twice), 2 * total)

    def _entered(self, at: int, rising: bool, places: int) -> str:
        """The first number of a bin, when moving so."""
        return typed_value(self.shared, at, self.shared.values[at + (-1 if rising else 1)], places)

    def _target(self, at: int, start: str, rising: bool | None = None) -> str | None:
        """None for a bin that holds no whole number, where the column has only those."""
        if not self.binned:
            return self.shared.values[at]
        number = None if rising is None else self._number(start)
        if rising is None or number is None or abs(self.shared.intervals[at][not rising] - number) <= 1:
            value = typed_value(self.shared, at, start, self.places)
        else:  # the same for many starts
            value = self._entry(at, rising, self._decimals(start))
        return None if self.places == 0 and (self._number(value) or 0) % 1 else value

    def _decimals(self, text: str) -> int:
        return len(text.partition(".")[2]) if self.places is None else self.places

    def steps(self, start: str, own: int) -> dict[int, Offer]:
        """By position, the moves from a value at the position `own`."""
        found: dict[int, Offer] = {}
        if (rank := self._rank(start)) < 0:
            price = Fraction(1) if self.price is None else self.price
            for at in self.real if self.direction == "free" else ():
                if at != own and (value := self._target(at, start)) is not None:
                    found[at] = Offer(value, price, int(not price))
            return found

        here = self._place(own) if self.numeric else (rank, 0)
        lower, higher = (search(self.line, here, key=self._place) for search in (bisect_left, bisect_right))
        above = self.line[higher:] if self.direction != "down" else []
        below = self.line[:lower][::-1] if self.direction != "up" else []
        for rising, run in ((True, above), (False, below)):
            last, begun = Offer(start, Fraction(0)), self._measure(start, rising) if run else Fraction(0)
            for at in run:
                if (value := self._target(at, start, rising)) is not None:
                    cost = abs(self._measure(value, rising) - begun)
                    found[at] = last = Offer(value, cost, last.idle + (cost == last.cost), rising)
        return found

    def beyond(self, at: int, rising: bool) -> list[int]:
        """The ordered positions past this one, the nearest first."""
        line = self.line
        if self.numeric:
            line = [p for p in self.shared.ascending if self._rank(self.shared.values[p]) >= 0]
        return line[line.index(at) + 1 :] if rising else line[: line.index(at)][::-1]

    def far_end(self, at: int, offer: Offer) -> str:
        """The last value to type at this position, going on past the offer. It is not the last position."""
        if not self.binned:
            return self.shared.values[at]
        end = self._entry(at, not offer.rising, self._decimals(offer.value))
        return end if (float(end) > float(offer.value)) == offer.rising else offer.value

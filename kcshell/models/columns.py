"""A column of a table, stored as codes into its distinct cells."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import overload

import numpy as np

from kcshell.arrays import Bools, Floats, Indices
from kcshell.errors import KcshellError
from kcshell.models.features import Feature
from kcshell.models.spelling import MISSING, format_number, parse_interval, parse_numbers, without_case

FEW_NUMBERS = 10
"""A numeric column with at most this many distinct numbers keeps them as ordered values."""


@dataclass(frozen=True, eq=False)
class Numerals(Sequence[str]):
    """The texts of very many distinct `numbers`, spelt on demand. They ascend, and a last NaN is missing."""

    numbers: Floats

    def __len__(self) -> int:
        return len(self.numbers)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> "Numerals": ...
    def __getitem__(self, index: int | slice) -> "str | Numerals":
        if isinstance(index, slice):
            return Numerals(self.numbers[index])
        return MISSING if math.isnan(number := self.numbers[index]) else format_number(number)

    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and self._position(text) is not None

    def index(self, value: str, start: int = 0, stop: int | None = None) -> int:
        if (position := self._position(value)) is None or position not in range(len(self))[start:stop]:
            raise ValueError(value)
        return position

    def _position(self, text: str) -> int | None:
        number = parse_numbers([text])
        position = len(self) if number is None else int(np.searchsorted(self.numbers, number[0]))
        return position if position < len(self) and self[position] == text else None


@dataclass(frozen=True, eq=False)
class Column:
    """Row i holds `texts[codes[i]]`.

    A selection of rows keeps all `texts`, used or not, and so the same `feature`. Among the men,
    `sex == female` is then false rather than misspelt, and binding them does not make `sex == male` valid.
    `joined` has the spellings of each word that was written in several cases, and is now one text.
    If the texts were `declared`, as an ARFF does, they keep their order, and learning keeps them all.
    """

    name: str
    texts: tuple[str, ...] | Numerals
    codes: Indices
    nominal: bool = False
    joined: tuple[tuple[str, ...], ...] = ()
    declared: bool = False

    def __repr__(self) -> str:
        return f"<Column {self.name!r}: {len(self.codes)} rows>"

    @classmethod
    def of(cls, name: str, cells: Iterable[str]) -> "Column":
        seen: dict[str, int] = {}
        codes = np.fromiter((seen.setdefault(cell, len(seen)) for cell in cells), np.int32)
        return cls(name, tuple(seen), codes)

    def joining(self, written: Iterable[str]) -> "Column":
        """The column, mindful that it was made from these texts by ignoring case."""
        words: dict[str, list[str]] = {}
        for text in written:
            words.setdefault(without_case(text), []).append(text)
        return replace(self, joined=tuple(tuple(word) for word in words.values() if len(word) > 1))

    @cached_property
    def numbers(self) -> Floats | None:
        """The number of each text (NaN where missing), or None if the column is nominal."""
        if self.nominal or self.texts == (MISSING,):
            return None
        return self.texts.numbers if isinstance(self.texts, Numerals) else parse_numbers(self.texts)

    @cached_property
    def bins(self) -> Feature | None:
        """The binned feature whose labels the cells are, if they are spelt as ours and one is unbounded."""
        if self.nominal or self.numbers is not None or not any("inf" in text for text in self.texts):
            return None
        ends = {end for text in self.texts for end in parse_interval(text) or ()}
        feature = Feature.binned(self.name, filter(math.isfinite, ends), missing=MISSING in self.texts)
        return feature if set(self.texts) <= set(feature.values) else None

    @cached_property
    def feature(self) -> Feature:
        """The column as a feature, before any learning: many numbers make a single bin."""
        if self.numbers is None:
            return self.bins or Feature(self.name, tuple(self.texts if self.declared else sorted(self.texts)))
        distinct = np.unique(self.numbers[~np.isnan(self.numbers)])
        if len(distinct) <= FEW_NUMBERS:
            return Feature.ordered(self.name, distinct, missing=MISSING in self.texts)
        return Feature.binned(self.name, (), missing=MISSING in self.texts)

    def encode(self, feature: Feature) -> Indices:
        """Each row's position among the values of `feature`, or -1 where it has none."""
        return self._positions(feature, nearest=False)[self.codes]

    def read(self, feature: Feature) -> Indices:
        """As `encode`, but as a model reads it: another value is the nearest number, or the catch-all."""
        return self._positions(feature, nearest=True)[self.codes]

    def count_other_numbers(self, feature: Feature) -> int:
        """How many rows `read` gives a value that is not their own."""
        if len(self.texts) <= feature.arity and set(self.texts) <= set(feature.values):
            return 0
        other = self._positions(feature, nearest=True) != self._positions(feature, nearest=False)
        return int(self.counts[other].sum())

    def count_unread(self, feature: Feature) -> Indices:
        """How many rows hold each text, or 0 for a text that `read` gives a value."""
        return np.where(self._positions(feature, nearest=True) < 0, self.counts, 0)

    @cached_property
    def _latest(self) -> dict[bool, tuple[Feature, Indices]]:
        return {}

    def _positions(self, feature: Feature, *, nearest: bool) -> Indices:
        """The position of each of the `texts` among the feature's values. Those of the last one are kept."""
        latest = self._latest.get(nearest)
        if latest is None or latest[0] is not feature:
            latest = self._latest[nearest] = feature, self._find(feature, nearest=nearest)
        return latest[1]

    def _find(self, feature: Feature, *, nearest: bool) -> Indices:
        for word in self.joined if feature.catch_all is not None else ():
            if len(set(map(feature.read, word))) > 1:
                raise KcshellError(
                    f'the table has joined "{word[0]}" and "{word[1]}" in "{self.name}", but the model reads '
                    "case; spell them alike, or keep them apart with --nominal or a categorical column"
                )
        few = len(self.texts) <= FEW_NUMBERS
        if few or not feature.intervals or (numbers := self.numbers) is None:
            found = map(feature.read if nearest else feature.find, self.texts)
            return np.fromiter((-1 if i is None else i for i in found), np.int32)
        positions = np.array(feature.ascending, np.int32)[np.searchsorted(feature.boundaries, numbers)]
        if feature.numbers and not nearest:
            positions[np.array(feature.numbers)[positions] != numbers] = -1
        positions[np.isnan(numbers)] = feature.arity - 1 if feature.values[-1] == MISSING else -1
        return positions

    @cached_property
    def counts(self) -> Indices:
        """How many rows hold each text."""
        return np.bincount(self.codes, minlength=len(self.texts)).astype(np.int32)

    @property
    def missing(self) -> Bools:
        """The rows without a value."""
        found: Bools = self.codes == (self.texts.index(MISSING) if MISSING in self.texts else -1)
        return found

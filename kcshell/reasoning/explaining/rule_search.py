"""Short conjunctions within which an event is nearly sure among some rows, by sequential covering.

Each is found by a beam search, as in CN2 (Clark and Niblett, 1989), and improved by exchanging one condition
at a time. A condition is an end of a feature's order, or the values with the best rates.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, compress
from typing import NamedTuple, TypeVar

import numpy as np

from kcshell.arrays import Bools, Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.jit import kernel
from kcshell.models.features import Feature
from kcshell.reasoning.results import Condition

_PRICES = np.array([0.01, 0.03, 0.1, 0.3, 1.0])
"""Of a miss against a new hit, as shares of the price at which the wanted precision breaks even."""

_PRIOR_SHARES = (0.002, 0.02)
"""Of the rows, for the m-estimates of precision that also rank the beam, in favour of narrow rules."""

_KEPT_PER_RANKING = 4
_LEAST_GAIN = 0.001
_MOST_REJECTED = 36
"""The best of many narrow rules is often so by chance, and most of those fail their proof."""

R = TypeVar("R")

_Tests = frozenset[tuple[int, tuple[int, ...]]]
"""Each is a feature's place, and the positions of the values that pass."""


class _Candidate(NamedTuple):
    worth: float
    tests: _Tests


@kernel
def _tally(codes: Indices, kinds: Indices, inside: Bools, width: int) -> Ints:
    """The rows `inside`, counted by [place, value, kind]. A kind is 2 if covered already, plus 1 if a hit."""
    counts = np.zeros((codes.shape[1], width, 4), np.int64)
    for row in range(len(codes)):
        if inside[row]:
            for place in range(codes.shape[1]):
                counts[place, codes[row, place], kinds[row]] += 1
    return counts


class RuleSearch:
    """`codes[row, place]` is a value's position, or -1, which passes no test.

    A rule's rate must exceed `precision` by `caution` standard errors, and that of all rules together must
    reach it, so that no rule hides its misses behind the hits of others.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        codes: Indices,
        event: Bools,
        precision: float,
        caution: float,
        budget: Budget,
    ) -> None:
        self._features, self._event, self._budget = features, event, budget
        self._precision, self._caution = precision, caution
        self._width = width = 1 + max(feature.arity for feature in features)
        budget.reserve(12 * codes.size + 400 * width * len(features), "the search for short rules")
        self._codes = np.ascontiguousarray(codes % width, np.int32)
        self._columns = np.asfortranarray(self._codes)
        self._covered = np.zeros(len(event), np.bool_)
        self._rejected: list[tuple[int, int]] = []  # by their hits and misses, which other spellings share
        self._prices = _PRICES * min(precision / max(1 - precision, 1e-9), 100)
        # A line is an order in which a feature's values join a condition. Those of a nominal one go by rate.
        lines = [
            (place, line)
            for place, f in enumerate(features)
            for line in ([f.ascending, f.ascending[::-1]] if f.ascending else [range(f.arity)])
        ]
        self._places = np.array([place for place, _ in lines])
        self._nominal = np.array([not features[place].ascending for place, _ in lines])
        self._lines = np.array([[*line, *[width - 1] * (width - len(line))] for _, line in lines])

    def rules(self, longest: int, prove: Callable[[tuple[Condition, ...]], R | None]) -> Iterator[R]:
        """Each has the most hits that the earlier ones lack, as far as the search finds.

        A rule that `prove` rejects is barred, and the search is more cautious until its next success.
        """
        usual = self._caution
        while self._event.any() and len(self._rejected) < _MOST_REJECTED:
            if (best := self._best(longest)).worth < max(_LEAST_GAIN * self._event.sum(), 1):
                if self._caution == usual:
                    return
                self._caution = usual
            elif (rule := prove(self._conditions(best.tests))) is None:
                inside = self._event[self._inside(best.tests)]
                self._rejected.append((int(inside.sum()), int((~inside).sum())))
                self._caution += 1
            else:
                yield rule
                self._caution = usual
                self._covered |= self._inside(best.tests)

    def _conditions(self, tests: _Tests) -> tuple[Condition, ...]:
        """One for each feature that the tests restrict."""
        passing: dict[int, set[int]] = {}
        for place, values in sorted(tests):
            passing[place] = passing.get(place, set(values)) & set(values)
        chosen = ((self._features[place], sorted(kept)) for place, kept in passing.items())
        return tuple(
            Condition(f, tuple(f.values[v] for v in kept)) for f, kept in chosen if len(kept) < f.arity
        )

    def _best(self, longest: int) -> _Candidate:
        kinds = (2 * self._covered + self._event).astype(np.int32)
        before = np.bincount(kinds, minlength=4)
        spare = (1 - self._precision) * before[3] - self._precision * before[2]
        best, beam = _Candidate(0, frozenset()), [_Tests()]
        for _ in range(min(longest, 2 * len(self._features))):
            grown = [self._grown(tests, kinds, spare, best.worth) for tests in beam]
            best = max([best, *(c for each in grown for c in each[0])], key=lambda c: c.worth)
            beam = []
            for ranking in range(1, 1 + len(_PRICES) + len(_PRIOR_SHARES)):
                distinct = {c.worth: c.tests for each in grown for c in each[ranking] if c.tests not in beam}
                beam += [distinct[worth] for worth in sorted(distinct)[-_KEPT_PER_RANKING:]]
        while best.tests:
            fewer = map(frozenset, combinations(sorted(best.tests), len(best.tests) - 1))
            found = [c for tests in fewer for c in self._grown(tests, kinds, spare, best.worth)[0]]
            if not found:
                break
            best = max(found, key=lambda c: c.worth)
        return best

    def _inside(self, tests: _Tests) -> Bools:
        inside = np.ones(len(self._event), np.bool_)
        for place, values in tests:
            marks = np.zeros(self._width, np.bool_)
            marks[list(values)] = True
            inside &= marks.take(self._columns[:, place])
        return inside

    def _grown(self, tests: _Tests, kinds: Indices, spare: float, record: float) -> list[list[_Candidate]]:
        """With one more test, and new hits above the `record`: the best rule, then those by each ranking."""
        self._budget.check()
        level = self._precision
        counts = _tally(self._codes, kinds, self._inside(tests), self._width)[self._places]
        counts[:, -1] = 0
        totals = counts.sum(axis=2)
        rates = np.where(
            totals, (counts[..., 1] + counts[..., 3] / 2) / (totals - counts[..., 3] / 2 + 1e-9), -1
        )
        lines = np.where(self._nominal[:, None], np.argsort(-rates, axis=1, kind="stable"), self._lines)
        steps = counts[np.arange(len(lines))[:, None], lines]
        new_misses, gains, old_misses, old_hits = np.moveaxis(steps.cumsum(axis=1), 2, 0)
        hits, misses = gains + old_hits, new_misses + old_misses
        error = self._caution * np.sqrt(level * (1 - level) * (hits + misses))
        precise = hits - level * (hits + misses) >= error - 1e-9
        precise &= spare + gains - level * (gains + new_misses) >= -1e-9
        for their_hits, their_misses in self._rejected:
            precise &= (hits != their_hits) | (misses != their_misses)
        useful = (gains > record) & steps.any(axis=2)

        def best(worths: Floats, allowed: Bools, count: int) -> list[_Candidate]:
            worths = np.where(allowed, worths, -np.inf)
            ends, tops = worths.argmax(axis=1), worths.max(axis=1)
            chosen = np.argsort(-tops, kind="stable")[:count]
            return [
                _Candidate(tops[i], tests | {(self._places[i], tuple(sorted(lines[i, : ends[i] + 1])))})
                for i in compress(chosen, tops[chosen] > -np.inf)
            ]

        narrower = useful & (hits + misses < totals.sum(axis=1, keepdims=True))
        rankings = [gains - price * misses for price in self._prices]
        rankings += [gains / (gains + misses + share * len(kinds)) for share in _PRIOR_SHARES]
        return [
            best(gains, useful & precise, 1),
            *(best(each, narrower, _KEPT_PER_RANKING) for each in rankings),
        ]

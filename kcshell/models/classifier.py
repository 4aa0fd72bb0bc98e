"""A classifier as a sum of small tables per label, and the integer scores that define its decisions.

Such a model is a polynomial threshold function (Chubarian and Turán, Proposition 4.1).
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

import numpy as np

from kcshell.arrays import Floats, Indices, Ints
from kcshell.display import Displayed
from kcshell.errors import KcshellError
from kcshell.models.factors import ROUNDOFF, Factor
from kcshell.models.features import Feature
from kcshell.models.network import Network
from kcshell.models.sums import FAR, RANGE, SURE, Comparison, Term
from kcshell.models.table import Table

if TYPE_CHECKING:
    from kcshell.models.recipe import Recipe

TIE_TOLERANCE = 1e-9
"""Labels whose log probabilities differ by this much or more are never treated as tied."""

IMPOSSIBLE = -FAR
"""The score of a zero probability."""


@dataclass(frozen=True, eq=False)
class Scores:
    """Label c scores `bias[c]` plus `table[values of scope..., c]` of every table, in 1/`scale` nats.

    `bias` grows with a label's rank by more than rounding can move a sum, so that ties go to the higher
    rank. One `IMPOSSIBLE` entry makes a label lose to all others but the impossible ones of lower rank.
    """

    scale: float
    bias: Ints
    tables: tuple[tuple[tuple[str, ...], Ints], ...]

    def in_nats(self, totals: Ints) -> Floats:
        """Rows of total scores, without the bias."""
        return np.where(totals == IMPOSSIBLE, -np.inf, (totals - self.bias) / self.scale)


@dataclass(frozen=True, eq=False)
class Distribution:
    """`factors` multiply to a model's P(features, label): the `network` with the rest summed out."""

    network: Network
    factors: tuple[Factor, ...]


@dataclass(frozen=True, eq=False)
class Classifier(Displayed):
    """Decides the label of `target` with the highest score, which is the sum of the `factors`' tables.

    The softmax of the scores is the posterior. With `threshold` = (label, t) the model decides that label, of
    two, where its posterior is at least t. Otherwise `ties` says which of equal labels wins.

    A model may have a `distribution` over its inputs. A Bayesian network classifier has one, and the same
    factors in both. A learnt model keeps its `recipe`, its `training` rows, and `notes` on what was left out.

    A scorecard has no posteriors. Its `points` are its exact scores, which the factors repeat as floats.
    The second label scores the total, the first has the cutoff as its bias, and the scale is a power of 10.
    """

    target: Feature
    features: tuple[Feature, ...]
    factors: tuple[Factor, ...]
    distribution: Distribution | None = None
    threshold: tuple[int, float] | None = None
    ties: Literal["first", "last"] = "last"
    training: Table | None = None
    recipe: "Recipe | None" = None
    notes: tuple[str, ...] = ()
    points: Scores | None = None

    def __post_init__(self) -> None:
        if self.points is not None and self.threshold is not None:
            raise KcshellError("a scorecard has points and no posteriors; load it with another --cutoff")

    def __repr__(self) -> str:
        return (
            f"<Classifier of {self.target.name!r}: {len(self.labels)} labels, {len(self.features)} features>"
        )

    @property
    def labels(self) -> tuple[str, ...]:
        return self.target.values

    @property
    def is_generative(self) -> bool:
        """Whether the score is the log of the distribution's joint probability."""
        return self.distribution is not None and self.distribution.factors is self.factors

    def require_distribution(self, advice: str = "name one with --under") -> Distribution:
        if self.distribution is None:
            raise KcshellError(f"this model is a score with no distribution over its inputs; {advice}")
        return self.distribution

    @property
    def network(self) -> Network:
        """The network of the model's distribution."""
        return self.require_distribution("only a model that came from a network or a table has one").network

    @cached_property
    def ranks(self) -> Ints:
        """Each label's place in the order of preference: of tied labels, the highest rank is decided."""
        ranks = np.arange(len(self.labels))
        return ranks[::-1] if self.ties == "first" else ranks

    @cached_property
    def scores(self) -> Scores:
        """The log tables, rounded once. Every decision anywhere is made from these integers."""
        if self.points is not None:
            return self.points
        count = len(self.labels)
        offsets, ranks = np.zeros(count), self.ranks
        if self.threshold is not None:
            label, level = self.threshold
            offsets[label] = math.log1p(-level) - math.log(level)
            ranks = (np.arange(count) == label).astype(np.int64)
        extent = sum([*(factor.extent + 1 for factor in self.factors), float(np.abs(offsets).max()) + 1])
        scale = 2.0 ** min(52, math.floor(math.log2(RANGE / 2 / extent)))
        # One label's sum errs by half a unit per table, and by `error` nats before that. 4 roundings are
        # allowed for each logarithm, relative to its size, and for each probability that a factor stands for.
        merged = len(self.network.variables) - len(self.factors) if self.is_generative else 0
        error = 4 * ROUNDOFF * (extent + merged) + sum(factor.error for factor in self.factors)
        slack = len(self.factors) + 2 + math.ceil(2 * error * scale)
        if count * slack / scale >= TIE_TOLERANCE:
            raise KcshellError(
                f"{count} labels over {len(self.features)} features are too many to tell ties from "
                f"differences of {TIE_TOLERANCE:g}; merge labels or drop features"
            )
        tables = tuple((factor.scope, _rounded(factor, scale, count)) for factor in self.factors)
        return Scores(scale, np.rint(offsets * scale).astype(np.int64) + ranks * slack, tables)

    @cached_property
    def _comparisons(self) -> dict[tuple[int, int], Comparison]:
        return {}

    def beats(self, winner: int, loser: int) -> Comparison:
        """`compare`, made once for each pair of labels."""
        if (winner, loser) not in self._comparisons:
            higher = self.ranks[winner] > self.ranks[loser]
            self._comparisons[winner, loser] = (
                self.compare(winner, loser) if higher else self.beats(loser, winner).negation
            )
        return self._comparisons[winner, loser]

    def compare(self, winner: int, loser: int) -> Comparison:
        """The inputs where one label is preferred to another. The model does not keep the result."""
        higher, lower = (winner, loser) if self.ranks[winner] > self.ranks[loser] else (loser, winner)
        terms, margin = [], int(self.scores.bias[higher] - self.scores.bias[lower])
        for scope, table in self.scores.tables:
            ours, theirs = table[..., higher], table[..., lower]
            values = np.where(theirs == IMPOSSIBLE, SURE, np.where(ours == IMPOSSIBLE, -FAR, ours - theirs))
            if values.any():
                terms.append(Term(scope, values if winner == higher else -values))
        return Comparison(margin if winner == higher else -margin - 1, tuple(terms))

    def totals(self, codes: Mapping[str, Indices | int], rows: int) -> Ints:
        """Each row's score for each label, shape (rows, labels), from known values of all features."""
        return _added(np.tile(self.scores.bias, (rows, 1)), self.scores.tables, codes)

    def totals_after(self, other: "Classifier", totals: Ints, codes: Mapping[str, Indices]) -> Ints:
        """The same, from another classifier's totals of these rows. Tables that both have are not read."""
        ours, theirs = ({id(entry[1]): entry for entry in model.scores.tables} for model in (self, other))
        gone = theirs.keys() - ours.keys()
        if 2 * len(gone) >= len(theirs) or (totals == IMPOSSIBLE).any():
            return self.totals(codes, len(totals))
        totals = totals + (self.scores.bias - other.scores.bias)
        for key in gone:
            totals -= _entries(*theirs[key], codes)
        return _added(totals, (ours[key] for key in ours.keys() - theirs.keys()), codes)

    def decide(self, codes: Mapping[str, Indices | int], rows: int) -> Ints:
        """The position of each row's label."""
        return self.best(self.totals(codes, rows))

    def best(self, totals: Ints) -> Ints:
        """The position of the highest score in each row, and among equals that of the highest rank."""
        return np.argmax(totals, axis=1) if self.ties == "first" else best_labels(totals)

    def decide_logs(self, logs: Floats) -> Ints:
        """The same rule on log probabilities in floating point, where ties need a wider tolerance.

        `prediction.decide_partial` hands the close calls to integer scores.
        """
        scores = logs + self.scores.bias / self.scores.scale
        tied = scores >= scores.max(axis=1, keepdims=True) - TIE_TOLERANCE / 10
        decisions = self.best(tied.astype(np.int64))
        if self.threshold is not None:
            label = self.threshold[0]
            decisions[tied[:, label] & np.isfinite(logs[:, label])] = label
        return decisions


_tables: WeakKeyDictionary[Factor, dict[tuple[float, int], Ints]] = WeakKeyDictionary()


def _rounded(factor: Factor, scale: float, labels: int) -> Ints:
    """Its entries in whole 1/`scale` nats. Classifiers that share the factor share this table too."""
    if (scale, labels) not in (known := _tables.setdefault(factor, {})):
        scaled = factor.logs * scale
        table = np.rint(np.maximum(scaled, IMPOSSIBLE, out=scaled), out=scaled).astype(np.int64)
        known[scale, labels] = np.broadcast_to(table, (*table.shape[:-1], labels))
    return known[scale, labels]


def _entries(scope: tuple[str, ...], table: Ints, codes: Mapping[str, Indices | int]) -> Ints:
    """Each row's entry for each label."""
    entries: Ints = table[tuple(codes[name] for name in scope)]
    return entries


def _added(
    totals: Ints, tables: Iterable[tuple[tuple[str, ...], Ints]], codes: Mapping[str, Indices | int]
) -> Ints:
    for scope, table in tables:
        totals += _entries(scope, table, codes)
        np.maximum(totals, IMPOSSIBLE, out=totals)
    return np.where(totals < -RANGE, IMPOSSIBLE, totals)


def best_labels(totals: Ints) -> Ints:
    """The last of the highest scores in each row."""
    best: Ints = totals.shape[1] - 1 - np.argmax(totals[:, ::-1], axis=1)
    return best

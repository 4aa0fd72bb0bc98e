"""The joint values of a property's varied features, and what the tables that hold them prove."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kcshell.arrays import Bools, Indices, Ints
from kcshell.budget import Budget
from kcshell.models.classifier import IMPOSSIBLE
from kcshell.models.columns import Column
from kcshell.models.table import Table
from kcshell.reasoning.auditing.changes import Property
from kcshell.reasoning.solving.rows import RowEvaluator

MOST_CASES = 256


@dataclass(frozen=True, eq=False)
class Cases:
    """Case i gives varied feature k the value `codes[i, k]`. `allowed[i, j]` if a change takes i to j."""

    claim: Property
    codes: Indices
    allowed: Bools

    @classmethod
    def of(cls, claim: Property, codes: Indices, budget: Budget) -> "Cases":
        columns = (Column(f.name, f.values, codes[:, k]) for k, f in enumerate(claim.varied))
        rows, differs = RowEvaluator(Table(tuple(columns)), budget), codes[:, None] != codes
        allowed = np.zeros((len(codes), len(codes)), np.bool_)
        for change in claim.changes:
            kept = [k for k, feature in enumerate(claim.varied) if feature.name not in change.names]
            pairs = np.ix_(rows.holds(change.before), rows.holds(change.after))
            allowed[pairs] |= ~differs[pairs][..., kept].any(axis=2)
        return cls(claim, codes, allowed & differs.any(axis=2))

    @classmethod
    def every(cls, claim: Property, budget: Budget) -> "Cases | None":
        """All the cases, unless they are too many."""
        arities = [feature.arity for feature in claim.varied]
        if math.prod(arities) > MOST_CASES:
            return None
        return cls.of(claim, np.array(list(np.ndindex(*arities)), np.int32), budget)

    @classmethod
    def adjacent(cls, claim: Property) -> "Cases":
        """Every value, with only the changes from one step to the next."""
        allowed = np.zeros((arity := claim.varied[0].arity, arity), np.bool_)
        for (_, before), (_, after) in pairwise(claim.steps):
            allowed[before[:, None], after] = True
        return cls(claim, np.arange(arity, dtype=np.int32)[:, None], allowed)

    def read(self) -> dict[str, Indices]:
        """For each varied feature that the model has, every case's position among the model's own values."""
        own = {feature.name: feature for feature in self.claim.model.features}
        return {
            feature.name: np.array(
                [own[feature.name].index(v, nearest=True) for v in feature.values], np.int32
            )[self.codes[:, k]]
            for k, feature in enumerate(self.claim.varied)
            if feature.name in own
        }

    def never_lose(self, labels: Sequence[int], budget: Budget) -> bool:
        """A proof: whatever the other features are, no change lets a rival gain on one of these labels."""
        cases = Cases.adjacent(self.claim) if self.claim.steps else self  # gains add up along a chain
        return next(cases.doubtful(labels, budget), None) is None

    def doubtful(self, labels: Sequence[int], budget: Budget) -> Iterator[int]:
        """The cases from which a change may let a rival gain on one of these labels."""
        tables = self._tables()

        def may_gain(first: int, second: int) -> bool:
            budget.check()
            pairs = [(a, b) for table in tables if not np.array_equal(a := table[first], b := table[second])]
            if any(((a == IMPOSSIBLE) != (b == IMPOSSIBLE)).any() for a, b in pairs):
                return True
            steps = [b - a for a, b in pairs]
            return any(np.any(sum((s - s[:, [label]]).max(axis=0) for s in steps) > 0) for label in labels)

        for first, seconds in enumerate(self.allowed):
            if any(may_gain(first, second) for second in np.flatnonzero(seconds).tolist()):
                yield first

    def _tables(self) -> list[list[Ints]]:
        """Of each score table that holds a varied feature, each case's part, shaped (contexts, labels)."""
        read, model = self.read(), self.claim.model
        return [
            [
                table[tuple(read[name][case] if name in read else slice(None) for name in scope)].reshape(
                    -1, len(model.labels)
                )
                for case in range(len(self.codes))
            ]
            for scope, table in model.scores.tables
            if not read.keys().isdisjoint(scope)
        ]

"""Find a violation of a property at a training row, or near one by greedy local search.

It gives realistic witnesses quickly, and never proves absence.
"""

from collections.abc import Iterator

import numpy as np

from kcshell.arrays import Bools, Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.models.classifier import Classifier
from kcshell.models.columns import Column
from kcshell.models.sums import FAR
from kcshell.models.table import Table
from kcshell.reasoning.auditing.cases import MOST_CASES, Cases
from kcshell.reasoning.auditing.changes import Property
from kcshell.reasoning.auditing.pairs import Pair
from kcshell.reasoning.auditing.results import NearestRow
from kcshell.reasoning.auditing.tallies import Tallies, scores_of
from kcshell.reasoning.solving.witnesses import satisfying_rows

_STARTS = 12
_STEPS = 200
_CONTEXT_WEIGHT = 1e6
_FIRST_EDITS = 24
"""Where no single edit helps, each of this many is tried with every other."""


class LocalSearch:
    """The rows, with the varied features set to each case in turn.

    `own[row]` is the row's case, and `valid[case, row]` says that the assumptions allow the input.
    Without `cases`, those of some rows stand in for them.
    """

    def __init__(self, claim: Property, tallies: Tallies, cases: Cases | None, budget: Budget) -> None:
        self.claim, self.tallies = claim, tallies
        rows, features = tallies.rows, claim.space.features
        codes = {name: rows.column(name).encode(features[name]) for name in claim.constrained}
        known = tallies.known & np.all([column >= 0 for column in codes.values()], axis=0)
        self._exhaustive = cases is not None and known.all()  # a row in a split bin is not known
        varied = np.column_stack([codes[feature.name] for feature in claim.varied])
        self.cases = cases or Cases.of(claim, np.unique(varied[known][:MOST_CASES], axis=0), budget)
        count = len(self.cases.codes)
        budget.reserve(5 * count * tallies.totals.nbytes, "changing the rows")
        self.own, self.valid = np.full(len(rows), -1), np.zeros((count, len(rows)), np.bool_)
        table = Table(tuple(map(rows.column, claim.constrained))).select(known)
        for case, values in enumerate(self.cases.codes):
            self.own[known & (varied == values).all(axis=1)] = case
            self.valid[case, known] = satisfying_rows(self._with_case(table, case), claim.given, budget)
        read = self.cases.read()
        self._varied = [tallies.positions[name] for name in read]
        self._codes = np.array(list(read.values()), np.int32).reshape(len(read), count).T
        self._totals = tallies.fixing(self._varied, self._codes).reshape(count, *tallies.totals.shape)
        frozen = [tallies.positions[name] for name in claim.constrained if name in tallies.positions]
        self._free = ~np.isin(tallies.edited, frozen)

    def _with_case(self, table: Table, case: int) -> Table:
        columns = {
            feature.name: Column(feature.name, feature.values, np.full(len(table), code, np.int32))
            for feature, code in zip(self.claim.varied, self.cases.codes[case], strict=True)
        }
        return Table(tuple((table.by_name | columns).values()))

    def sweep(self) -> tuple[Pair | None, Bools | None]:
        """A violation whose first input is a row, and which allowed rows are such, if all were tried."""
        rows = np.flatnonzero(self.own >= 0)
        rows = rows[self.valid[self.own[rows], rows]]
        if not len(rows):
            return None, None
        decisions = np.array([self.claim.model.best(scores_of(totals[rows])) for totals in self._totals])
        decided = decisions[self.own[rows], np.arange(len(rows))]
        lost = self.cases.allowed[self.own[rows]].T & self.valid[:, rows] & (decisions != decided)
        lost &= np.isin(decided, self.claim.labels)
        pair = None
        if lost.any():
            position, second = np.argwhere(lost.T)[0]
            row = int(rows[position])
            pair = self._pair(row, self.tallies.codes[row], [self.own[row], second])
        return pair, lost.any(axis=0) if self._exhaustive else None

    def approach(self, budget: Budget) -> Pair | None:
        """A violation a few edits away from a row."""
        for _, row, label, ends in sorted(self._starts(budget))[:_STARTS]:
            if (codes := self._walk(self.tallies.codes[row].copy(), ends, label, budget)) is not None:
                return self._pair(row, codes, ends)
        return None

    def _starts(self, budget: Budget) -> Iterator[tuple[float, int, int, list[int]]]:
        """For each label and change, the rows that come closest to losing it."""
        for label in self.claim.labels:
            leads = _lead(self._totals, label)
            for ends in np.argwhere(self.cases.allowed).tolist():
                budget.check()
                rows = np.flatnonzero(self.valid[ends].all(axis=0))
                distances = _distance(leads[ends][:, rows])
                for k in np.argsort(distances)[: _STARTS // 2]:
                    yield float(distances[k]), int(rows[k]), label, ends

    def _around(self, codes: Indices, ends: list[int]) -> tuple[Ints, Ints]:
        """The tallies [end, 1] of a pair, and what each edit adds to them [end, edit]."""
        inputs = np.tile(codes, (2, 1))
        inputs[:, self._varied] = self._codes[ends]
        totals, steps = zip(*map(self.tallies.around, inputs), strict=True)
        return np.array(totals)[:, None], np.array(steps)

    def _walk(self, codes: Indices, ends: list[int], label: int, budget: Budget) -> Indices | None:
        """Edit the features that no assumption reads, greedily, until the change loses the label."""
        reached = np.inf
        for _ in range(_STEPS):
            budget.check()
            totals, steps = self._around(codes, ends)
            if _loses(self.claim.model, totals, label)[0]:
                return codes
            edits = np.flatnonzero(self._free & (self.tallies.values != codes[self.tallies.edited]))
            distance = _distance(_lead(totals, label))[0]
            if distance >= reached or not len(edits):
                break
            reached, chosen = distance, edits[_best_edits(totals, steps[:, edits], label, distance)]
            codes[self.tallies.edited[chosen]] = self.tallies.values[chosen]
        return None

    def _pair(self, row: int, codes: Indices, ends: list[int]) -> Pair:
        """The row's own cells stand wherever they are unchanged."""
        cells, features = self.tallies.rows.row(row), self.claim.model.features
        shared = {name: cells[name] for name in self.claim.space.features}
        for k in np.flatnonzero(codes != self.tallies.codes[row]):
            shared[features[k].name] = features[k].values[codes[k]]
        first, second = (
            shared
            | {
                feature.name: feature.values[code]
                for feature, code in zip(self.claim.varied, self.cases.codes[case], strict=True)
                if feature.find(shared[feature.name]) != code
            }
            for case in ends
        )
        return first, second

    def pulled(self, pair: Pair, budget: Budget) -> Pair:
        """The violation, with as many of the nearest row's values as single edits can restore."""
        features, tallies = self.claim.model.features, self.tallies
        inputs = np.array(
            [[f.index(instance[f.name], nearest=True) for f in features] for instance in pair], np.int32
        )
        row = self.origin(pair).row
        cells = tallies.rows.row(row)
        restored: dict[str, str] = {}
        while True:
            budget.check()
            tallied = np.array([total + steps for total, steps in map(tallies.around, inputs)])
            wanted = (tallies.values == tallies.codes[row, tallies.edited]) & self._free
            wanted &= tallies.values != inputs[0, tallies.edited]
            wanted &= np.any(
                [_loses(self.claim.model, tallied, label) for label in self.claim.labels], axis=0
            )
            if not wanted.any():
                return {**pair[0], **restored}, {**pair[1], **restored}
            k = tallies.edited[wanted.argmax()]
            inputs[:, k], restored[features[k].name] = tallies.codes[row, k], cells[features[k].name]

    def origin(self, pair: Pair) -> NearestRow:
        """The row nearest to the first input, as the model sees them."""
        codes = np.array(
            [f.index(pair[0][f.name], nearest=True) for f in self.claim.model.features], np.int32
        )
        distances = np.count_nonzero(self.tallies.codes != codes, axis=1)
        row = int(distances.argmin())
        return NearestRow(row, int(distances[row]), self.tallies.rows.identities.at(row))


def _lead(tallies: Ints, label: int) -> Floats:
    """How far a label is ahead of its best rival."""
    scores = np.moveaxis(scores_of(tallies), -1, 0)
    lead: Ints = scores[label] - np.delete(scores, label, axis=0).max(axis=0)
    return lead.astype(np.float64)


def _distance(leads: Floats) -> Floats:
    """How far a pair is from having the label lead first and trail second.

    A change that does the label no harm is farther than any that does, so a walk first seeks a context.
    """
    gain = leads[1] - leads[0]
    gap = np.maximum(-leads[0], leads[1])
    distance: Floats = np.where(gain < 0, gap, FAR + _CONTEXT_WEIGHT * gain + gap)
    return distance


def _loses(model: Classifier, tallies: Ints, label: int) -> Bools:
    before, after = (model.best(scores_of(end)) for end in tallies)
    lost: Bools = (before == label) & (after != label)
    return lost


def _best_edits(totals: Ints, steps: Ints, label: int, distance: float) -> list[int]:
    """The edit that comes closest or, if none helps, the best two, taking their effects to add up."""
    singles = _distance(_lead(totals + steps, label))
    if singles.min() < distance:
        return [int(singles.argmin())]
    firsts = np.argsort(singles)[:: len(singles) // _FIRST_EDITS + 1]
    doubles = _distance(_lead((totals + steps[:, firsts])[:, :, None] + steps[:, None], label))
    doubles[np.arange(len(firsts)), firsts] = np.inf
    first, second = np.unravel_index(doubles.argmin(), doubles.shape)
    return [int(firsts[first]), int(second)]

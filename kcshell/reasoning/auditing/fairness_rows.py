"""`fairness` under a table, where every number is an exact fraction of its rows.

The rows are also a sample of some population, so each number has a confidence interval too. A rate's is that
of Wilson (1927). A disparity's is the range that its rates' intervals allow, when those share the risk
(Bonferroni), so it holds although the extreme groups were picked by looking at the rates.
Equalized odds is from Hardt, Price and Srebro (2016), and predictive parity from Chouldechova (2017).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from kcshell.arrays import Bools, Indices
from kcshell.errors import KcshellError
from kcshell.models.estimates import shared_among
from kcshell.models.features import Feature
from kcshell.models.measures import Interval, share_interval
from kcshell.models.table import Table
from kcshell.reasoning.auditing.disparities import Disparity, bounds
from kcshell.reasoning.auditing.groups import NO_RATIO, listed
from kcshell.reasoning.auditing.policies import outcomes_on
from kcshell.reasoning.auditing.results import LARGE, Fairness, Group
from kcshell.reasoning.formulas import Formula, Subject
from kcshell.reasoning.results import Quantity
from kcshell.reasoning.solving.rows import RowEvaluator

Counts = Mapping[str, tuple[int, int]]
"""For each rate of one group, the rows that it counts, and the rows among which it counts them."""

_GAPS = {
    "error_rate": ("error_rate",),
    "true_positive_rate": ("true_positive_rate",),
    "false_positive_rate": ("false_positive_rate",),
    "equalized_odds": ("true_positive_rate", "false_positive_rate"),
    "predictive_parity": ("precision",),
}
"""Each gap is the greatest difference between two groups in one of these rates."""


def events(
    model: Subject, decided: Bools, target: Feature | None, label: str, rows: RowEvaluator
) -> dict[str, tuple[Bools, Bools]]:
    """For each rate, the rows that it counts, and the rows among which it counts them."""
    found = {"rate": (decided, np.ones_like(decided))}
    if target is not None and target.name in rows.table.by_name:
        column = rows.table.column(target.name)
        actual, labelled = column.encode(target), ~column.missing
        due = actual == target.index(label)
        wrong = decided != due if isinstance(model, Formula) else outcomes_on(model, rows) != actual
        found["error_rate"] = (wrong, labelled)
        found["false_positive_rate"] = (decided, labelled & ~due)
        found["false_negative_rate"] = (~decided, labelled & due)
        found["true_positive_rate"] = (decided, labelled & due)
        found["precision"] = (due, labelled & decided)
    return found


def count(
    names: Sequence[str], codes: Indices, marks: Mapping[str, tuple[Bools, Bools]]
) -> dict[str, Counts]:
    """The counts of each group that has rows."""

    def tally(rows: Bools) -> list[int]:
        return list(np.bincount(codes[rows], minlength=len(names)).tolist())

    tallies = {kind: (tally(event & among), tally(among)) for kind, (event, among) in marks.items()}
    return {
        names[i]: {kind: (parts[i], wholes[i]) for kind, (parts, wholes) in tallies.items()}
        for i in np.flatnonzero(tallies["rate"][1]).tolist()
    }


@dataclass(frozen=True)
class CountedGroups:
    """The `counts` of each group of a table, and what they say at this `confidence`."""

    counts: Mapping[str, Counts]
    label: str
    table: Table
    confidence: float

    def report(self, reference: str | None, min_rows: int | None) -> Fairness:
        """Only `min_rows` sets groups aside. Without it, the large ones are also compared by themselves."""
        found = self._compared(min_rows or 1)
        if reference in found.set_aside:
            raise KcshellError(f'the reference group "{reference}" has fewer rows than --min-rows')
        if min_rows is None and 2 <= len(self._of_size(LARGE)) < len(self.counts):
            found = replace(found, large=self._compared(LARGE))
        undefined = reference is not None and not self.counts[reference]["rate"][0]
        return replace(
            found,
            groups={name: self._group(name, None if undefined else reference) for name in self.counts},
            reference=reference,
            min_rows=min_rows,
            notes=(*found.notes, *([NO_RATIO] if undefined else [])),
        )

    def _of_size(self, least: int) -> list[str]:
        return [name for name, counts in self.counts.items() if counts["rate"][1] >= least]

    def _rates(self, kind: str, names: Sequence[str]) -> list[Fraction]:
        return [Fraction(*self.counts[name][kind]) for name in names]

    def _interval(self, disparity: Disparity, kinds: Sequence[str], names: Sequence[str]) -> Interval:
        """That of the greatest disparity in any of these rates."""
        confidence = shared_among(self.confidence, len(kinds) * len(names))
        spans = [bounds(disparity, [_wilson(*self.counts[n][k], confidence) for n in names]) for k in kinds]
        return max(low for low, _ in spans), max(high for _, high in spans)

    def _group(self, name: str, reference: str | None) -> Group:
        counts = self.counts[name]
        rates = {kind: Quantity.of(Fraction(*pair)) if pair[1] else None for kind, pair in counts.items()}
        intervals = {kind: _wilson(*pair, self.confidence) for kind, pair in counts.items() if pair[1]}
        if reference is None:
            return Group(rates, counts["rate"][1], intervals)
        own, other = self._rates("rate", pair := [name, reference])
        intervals["ratio"] = (1.0, 1.0) if name == reference else self._interval("quotient", ["rate"], pair)
        return Group(rates, counts["rate"][1], intervals, Quantity.of(own / other))

    def _compared(self, least: int) -> Fairness:
        """The disparities among the groups of at least so many rows."""
        if len(names := self._of_size(least)) < 2:
            second = sorted(counts["rate"][1] for counts in self.counts.values())[-2]
            raise KcshellError(
                f"fewer than two groups have {least:,} rows, and fairness needs two to compare; "
                f"--min-rows can be at most {second:,} here"
            )
        aside = tuple(name for name, counts in self.counts.items() if counts["rate"][1] < least)
        caveat = (f"set aside the groups of fewer than {least:,} rows: {listed(aside)}",) if aside else ()
        rates, notes = self._rates("rate", names), [*caveat]
        intervals = {"difference": self._interval("difference", ["rate"], names)}
        if max(rates):
            intervals["ratio"] = self._interval("ratio", ["rate"], names)
        else:
            notes.append(NO_RATIO)
        gaps: dict[str, Quantity | None] = {}
        for gap, kinds in _GAPS.items() if "error_rate" in self.counts[names[0]] else ():
            if lacking := [name for name in names if not all(self.counts[name][kind][1] for kind in kinds)]:
                gaps[gap] = None
                notes.append(f"`gaps.{gap}` has no value, since no row bears on it in: {listed(lacking)}")
            else:
                spreads = (max(each) - min(each) for each in (self._rates(kind, names) for kind in kinds))
                gaps[gap] = Quantity.of(max(spreads), notes=caveat)
                intervals[gap] = self._interval("difference", kinds, names)
        return Fairness(
            label=self.label,
            groups={},
            difference=Quantity.of(max(rates) - min(rates), notes=caveat),
            ratio=Quantity.of(min(rates) / max(rates), notes=caveat) if max(rates) else None,
            gaps=gaps,
            intervals=intervals,
            confidence=self.confidence,
            min_rows=least,
            set_aside=aside,
            altered=None,
            under=self.table,
            method="rows",
            notes=tuple(notes),
        )


def _wilson(part: int, whole: int, confidence: float) -> Interval:
    return share_interval(part / whole, whole, confidence)

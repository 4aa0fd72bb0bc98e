"""Find a pair of inputs by self-composition: as one input, with a second copy of the varied features."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product

import numpy as np

from kcshell.arrays import Bools
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.columns import Column
from kcshell.models.features import Feature, Instance
from kcshell.models.spelling import MISSING
from kcshell.models.table import Table
from kcshell.reasoning.auditing.cases import Cases
from kcshell.reasoning.auditing.changes import Change, Property
from kcshell.reasoning.auditing.policies import outcomes_on
from kcshell.reasoning.encoding.grounding import Renamed, conjuncts
from kcshell.reasoning.encoding.space import UnreadValueError
from kcshell.reasoning.formulas import (
    TRUE,
    Formula,
    Member,
    all_of,
    any_of,
    as_formula,
    models_in,
    outcome_formulas,
)
from kcshell.reasoning.queries.consistency import require_consistent
from kcshell.reasoning.results import Witness
from kcshell.reasoning.solving.rows import RowEvaluator, free_names
from kcshell.reasoning.solving.searches.protocol import Result
from kcshell.reasoning.solving.witnesses import search_input

Pair = tuple[Instance, Instance]
PairResult = Result[Pair]

OWN_TABLES = "own-tables"
_FEW_STEPS = 16


class _Doubled:
    """The pairs that one of these changes joins. They all vary the same features."""

    def __init__(self, claim: Property, changes: Sequence[Change]) -> None:
        self.claim, self.copies = claim, {name: f"{name}\0" for name in sorted(changes[0].names)}
        joined = any_of(change.before & self.second(change.after) for change in changes)
        moved = all_of(p for p in conjuncts(claim.given) if not self.copies.keys().isdisjoint(free_names(p)))
        self.allowed = joined & claim.given & self.second(moved)

    def second(self, formula: Formula) -> Formula:
        return Renamed(formula, self.copies)

    def differing(self, feature: Feature) -> Formula:
        """Two values differ where some bit of their positions does."""
        halves = (
            Member(feature, frozenset(value for i, value in enumerate(feature.values) if i >> bit & 1))
            for bit in range((feature.arity - 1).bit_length())
        )
        return any_of(half ^ self.second(half) for half in halves)

    def find(self, formula: Formula, names: Iterable[str], budget: Budget) -> PairResult:
        """A pair over these features that satisfies the formula."""
        features = {name: self.claim.space.features[name] for name in names}
        copies = {copy: replace(features[name], name=copy) for name, copy in self.copies.items()}
        space = replace(self.claim.space, features=features | copies)
        result = search_input(self.allowed & formula, space, budget)
        if (found := result.witness) is None:
            return Result(None, result.method)
        first = {name: found[name] for name in features}
        second = first | {name: found[copy] for name, copy in self.copies.items()}
        return Result((first, second), method=result.method)


def _doublings(claim: Property) -> Iterator[_Doubled]:
    for names in dict.fromkeys(change.names for change in claim.changes):
        yield _Doubled(claim, [change for change in claim.changes if change.names == names])


def find_pair(claim: Property, budget: Budget, either: Formula = TRUE) -> Pair | None:
    """A change that the assumptions allow, of whose inputs at least one satisfies `either`."""
    pairs = (
        doubled.find(
            doubled.differing(feature) & (either | doubled.second(either)), claim.constrained, budget
        ).witness
        for doubled in _doublings(claim)
        for feature in claim.varied
        if feature.name in doubled.copies
    )
    return next(filter(None, pairs), None)


def require_pair(claim: Property, budget: Budget) -> None:
    """Refuse a claim that would hold only because no change is allowed."""
    require_consistent(claim.given, budget, claim.space)
    if claim.stepwise:  # one change is as possible as another, and its steps differ
        pair = next(_doublings(claim.between([0]))).find(TRUE, claim.constrained, budget).witness
    else:
        pair = find_pair(claim, budget)
    if not pair:
        raise KcshellError(
            f"there is no pair of inputs to test: the values of {claim.quoted_names}, "
            "with what is assumed or given, allow no such change"
        )


def find_violation(claim: Property, budget: Budget) -> PairResult:
    """A change that loses a label. Each set of features that change together is searched in turn."""
    if claim.stepwise and len(claim.steps) > _FEW_STEPS and isinstance(claim.subject, Classifier):
        return _adjacent_violation(claim, budget)
    # Where every label is watched, every change can be reversed, so the last label adds no case.
    outcomes = outcome_formulas(claim.subject)
    decisions = [outcomes[label] for label in claim.labels[:-1] or claim.labels]
    found: PairResult = Result()
    for doubled in _doublings(claim):
        lost = any_of(decision & ~doubled.second(decision) for decision in decisions)
        if (found := doubled.find(lost, claim.space.features, budget)).witness is not None:
            break
    return found


def _adjacent_violation(claim: Property, budget: Budget) -> PairResult:
    """A label that is lost at all is lost between adjacent steps. Their own tables clear most of those."""
    owners = {value: i for i, (_, values) in enumerate(claim.steps) for value in values.tolist()}
    doubtful = (owners[value] for value in Cases.adjacent(claim).doubtful(claim.labels, budget))
    found: PairResult = Result(None, OWN_TABLES)
    size = 1
    while found.witness is None and (firsts := list(islice(doubtful, size))):
        found, size = find_violation(claim.between(firsts), budget), min(2 * size, _FEW_STEPS)
    return found


def violation_at_rows(claim: Property, tables: Iterable[Table], budget: Budget) -> Pair | None:
    """A change from or to one of these rows that loses a label, by trying every change."""
    for table, names in product(tables, dict.fromkeys(change.names for change in claim.changes)):
        varied = [f for f in claim.varied if f.name in names]
        own = RowEvaluator(_as_read(table, varied) if claim.steps else table, budget, claim.space)
        with suppress(UnreadValueError):
            for values in product(*(feature.values for feature in varied)):
                case = {feature.name: value for feature, value in zip(varied, values, strict=True)}
                moved = RowEvaluator(table.with_values(case), budget, claim.space)
                for first, second in ((own, moved), (moved, own)):
                    if (lost := _lost(claim, names, first, second)).any():
                        row = int(lost.argmax())
                        return first.table.row(row), second.table.row(row)
    return None


def _as_read(table: Table, features: Sequence[Feature]) -> Table:
    """With the nearest known numbers, where only those are steps and nothing tells others apart."""
    columns = dict(table.by_name)
    for feature in features:
        if feature.numbers:
            texts = (*feature.values, MISSING)
            columns[feature.name] = Column.of(
                feature.name, (texts[code] for code in table.column(feature.name).read(feature).tolist())
            )
    return Table(tuple(columns.values()))


def _lost(claim: Property, names: frozenset[str], first: RowEvaluator, second: RowEvaluator) -> Bools:
    """Which rows lose a label by an allowed change of these features, from `first` to `second`."""
    before, after = (outcomes_on(claim.subject, rows) for rows in (first, second))
    joined = np.zeros(len(before), np.bool_)
    for change in claim.changes:
        if change.names == names:
            joined |= first.holds(change.before) & second.holds(change.after)
    joined &= first.holds(claim.given) & second.holds(claim.given)
    joined &= np.isin(before, claim.labels) & (before != after)
    return joined


def checked_pair(claim: Property, pair: Pair, budget: Budget) -> tuple[Witness, ...]:
    """Evaluate a violation afresh, by the true classifier."""
    rows = RowEvaluator(Table.of(pair, pair[0]), budget, claim.space)
    before, after = outcomes_on(claim.subject, rows).tolist()
    altered = {name for name, value in pair[0].items() if pair[1][name] != value}
    joined = any(
        altered <= change.names and rows.holds(change.before)[0] and rows.holds(change.after)[1]
        for change in claim.changes
    )
    if not (joined and rows.holds(claim.given).all() and before in claim.labels and before != after):
        raise AssertionError(f"the witness {pair} does not break its property")
    found = {model: rows.prediction(model) for model in models_in(as_formula(claim.subject))}
    return tuple(
        Witness(
            instance=instance,
            decisions=tuple((model, model.labels[each.decisions[i]]) for model, each in found.items()),
            impossible=any(each.impossible[i] for each in found.values()),
        )
        for i, instance in enumerate(pair)
    )

"""`fairness`: how often each group gets a label, and how often the group alone decides."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.evaluation import CONFIDENCE
from kcshell.models.features import Feature
from kcshell.models.splits import overlap
from kcshell.models.table import Table
from kcshell.reasoning.auditing.disparities import Disparity
from kcshell.reasoning.auditing.fairness_bounds import FairnessQuery, SpreadQuery
from kcshell.reasoning.auditing.fairness_rows import CountedGroups, count, events
from kcshell.reasoning.auditing.groups import NO_MOVE, UNREAD, Grouping, Moves, group_notes, rows_within
from kcshell.reasoning.auditing.policies import class_of, outcome_of, require_meaning, training_of
from kcshell.reasoning.auditing.results import Fairness, Group
from kcshell.reasoning.formulas import Decision, Formula, Subject, member
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.consistency import require_consistent
from kcshell.reasoning.queries.quantities import ProbabilityQuery
from kcshell.reasoning.results import Quantity
from kcshell.reasoning.solving.rows import RowEvaluator

_MOST_CERTIFIED_GROUPS = 64


@dataclass(frozen=True)
class FairnessOptions:
    """`target` is the class that a formula or a column predicts. `reference` has a value of each grouping."""

    target: str | None = None
    reference: Sequence[str] = ()
    min_rows: int | None = None
    confidence: float = CONFIDENCE


def fairness(
    model: Subject | str,
    by: Sequence[str | Formula],
    label: str | None,
    under: object,
    given: Formula,
    precision: Precision,
    budget: Budget,
    seed: int | None = None,
    tables: Sequence[Table] = (),
    options: FairnessOptions | None = None,
) -> Fairness:
    """Compare the intersections of the named features' values, and of the formulas' two sides.

    Where `model` is a formula, true stands for `label`. Where it is a name, that column holds the decisions.
    """
    options, column = options or FairnessOptions(), None
    if isinstance(model, str):
        column, model = model, _recorded(model, label, under)
    grouping = Grouping.of(by, model, under)
    if isinstance(model, Classifier):
        decision: Formula = Decision(model, position := outcome_of(model, label))
        truth: Feature | None = model.target
        label = model.labels[position]
    elif label is None:
        decision, truth, label = model, None, "true"
    else:
        decision, truth = model, class_of(model, options.target, under)
        require_meaning(model, label, truth)
    if not isinstance(under, Table):
        if options.min_rows is not None:
            raise KcshellError("--min-rows counts the rows of a table; name one with --under")
        require_consistent(given, budget)
        query = FairnessQuery(decision, given, under, seed)
        return query.fairness(model, label, grouping, options.reference, precision, tables, budget)
    rows, remarks = rows_within(under, given, budget, decision), tuple[str, ...]()
    if column is not None and (undecided := rows.table.column(column).missing).any():
        rows = RowEvaluator(rows.table.select(~undecided), budget, rows.space)
        remarks = (f'left out the rows with no value of "{column}": {undecided.sum():,}',)
    names, codes = grouping.on_rows(rows)
    counts = count(names, codes, events(model, rows.holds(decision), truth, label, rows))
    notes = group_notes(names, counts)
    reference = grouping.reference(options.reference, counts)
    found = CountedGroups(counts, label, under, options.confidence).report(reference, options.min_rows)
    altered = None
    if column is None:
        altered, remarks = _altered_rows(Moves.of(model, grouping, given), rows)
        if len(names) <= _MOST_CERTIFIED_GROUPS and counts.keys() <= (groups := grouping.formulas()).keys():
            found = _with_queries(found, FairnessQuery(decision, given, under, seed), groups)
    if found.gaps and (training := training_of(model)) and training is not under:
        seen, what = overlap(rows.table, training)
        if seen:
            notes = (*notes, f"{what}, so the error rates are optimistic")
    return replace(found, altered=altered, notes=(*notes, *found.notes, *remarks, *rows.notes))


def _with_queries(found: Fairness, query: FairnessQuery, groups: Mapping[str, Formula]) -> Fairness:
    """Tells the label's rates and their disparities what they are `about`, for a certificate."""

    def spread(number: Quantity, kind: Disparity, names: Iterable[str]) -> Quantity:
        return replace(number, about=SpreadQuery(query, {name: groups[name] for name in names}, number, kind))

    def told(name: str, group: Group) -> Group:
        about = ProbabilityQuery(query.decision, query.given & groups[name], query.under, None)
        rate, ratio = group.rates["rate"], group.ratio
        if ratio and found.reference is not None and name != found.reference:
            ratio = spread(ratio, "quotient", [name, found.reference])
        return replace(group, rates={**group.rates, "rate": rate and replace(rate, about=about)}, ratio=ratio)

    compared = [name for name in found.groups if name not in found.set_aside]
    return replace(
        found,
        groups={name: told(name, group) for name, group in found.groups.items()},
        difference=spread(found.difference, "difference", compared),
        ratio=found.ratio and spread(found.ratio, "ratio", compared),
    )


def _recorded(name: str, label: str | None, under: object) -> Formula:
    """The rows in which the column has the label."""
    if not isinstance(under, Table):
        raise KcshellError(f'"{name}" is taken for a column of decisions, so name its table with --under')
    feature = under.column(name).feature
    if feature.cuts is not None:
        raise KcshellError(f'"{name}" holds many numbers, not decisions; compare it with a cutoff')
    if label is None:
        raise KcshellError(f"a column needs --label LABEL, one of {', '.join(feature.values[:8])}")
    return member(feature, [label])


def _altered_rows(moves: Moves | None, rows: RowEvaluator) -> tuple[Quantity | None, tuple[str, ...]]:
    if moves is None:
        return Quantity.of(Fraction(0)), (UNREAD,)
    possible, altering = moves.on_rows(rows)
    if not possible.any():
        return None, (NO_MOVE,)
    return Quantity.of(Fraction(int(altering.sum()), len(altering))), ()

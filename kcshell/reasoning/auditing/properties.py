"""`independent` and `monotone`: a proof from the tables, a witness near a real row, or else a search."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from kcshell.arrays import Bools
from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.estimates import Estimate
from kcshell.models.features import Feature
from kcshell.models.table import Table
from kcshell.reasoning.asked import AskedIndependence, AskedMonotonicity, Inquiry
from kcshell.reasoning.auditing.changes import Property, independence, monotonicity
from kcshell.reasoning.auditing.pairs import (
    checked_pair,
    find_pair,
    find_violation,
    require_pair,
    violation_at_rows,
)
from kcshell.reasoning.auditing.policies import training_of
from kcshell.reasoning.auditing.property_methods import METHODS, WALKING_SECONDS, Audit, OwnTables
from kcshell.reasoning.auditing.results import PropertyVerdict
from kcshell.reasoning.formulas import Formula, Subject, all_of, as_formula, models_in, outcome_formulas
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.coverage import (
    LACKING_VALUES,
    Coverage,
    constraints_of,
    decidable_tables,
    outside_rows,
    summed_out,
)
from kcshell.reasoning.queries.quantities import probability
from kcshell.reasoning.results import Outcome, Probability
from kcshell.reasoning.solving.rows import RowEvaluator, free_names
from kcshell.reasoning.solving.searches.protocol import settle
from kcshell.reasoning.solving.witnesses import with_known_values

_PROBABILITY_SECONDS = 1.0


def independent(
    model: Subject,
    subjects: Sequence[Feature | Formula],
    given: Formula,
    budget: Budget,
    tables: Sequence[Table] = (),
) -> PropertyVerdict:
    """Holds if no change to these features alone, or into or out of these groups, alters a decision."""
    tables = decidable_tables([as_formula(model), given], tables)
    claim = independence(model, subjects, given, tables)
    about = AskedIndependence(
        given=given,
        space=claim.space,
        claim=claim,
        outcomes=outcome_formulas(model),
        features=list(dict.fromkeys(each.name for each in subjects if isinstance(each, Feature))),
        groups=[each for each in subjects if isinstance(each, Formula)],
    )
    return _verify(claim, about, tables, budget)


def monotone(
    model: Subject,
    feature: Feature,
    label: str | None,
    given: Formula,
    budget: Budget,
    order: Sequence[str] = (),
    decreasing: bool = False,
    tables: Sequence[Table] = (),
) -> PropertyVerdict:
    """Holds if raising the feature alone, or lowering it if `decreasing`, never loses the label."""
    tables = decidable_tables([as_formula(model), given], tables)
    claim = monotonicity(model, feature, label, order, decreasing, given, tables)
    about = AskedMonotonicity(
        given=given,
        space=claim.space,
        claim=claim,
        outcome=outcome_formulas(model)[claim.labels[0]],
        feature=feature.name,
        steps=[positions.tolist() for _, positions in claim.steps] if order else None,
        decreasing=decreasing,
    )
    return _verify(claim, about, tables, budget)


def _verify(claim: Property, about: Inquiry, tables: Sequence[Table], budget: Budget) -> PropertyVerdict:
    try:
        verdict = _decide(claim, budget)
        if verdict.outcome is Outcome.HOLDS and claim.is_read:
            _require_covered(claim, tables, budget)
            if pair := violation_at_rows(claim, outside_rows(tables, claim.space), budget):
                witnesses, note = checked_pair(claim, pair, budget.untimed), summed_out(pair[0], claim.space)
                verdict = PropertyVerdict(
                    outcome=Outcome.FAILS, witnesses=witnesses, notes=(note,), method=LACKING_VALUES
                )
        if verdict.witnesses and isinstance(claim.subject, Formula):
            first = RowEvaluator(Table.of_one(verdict.witnesses[0].instance), budget.untimed, claim.space)
            truths = ("true", "false") if first.holds(claim.subject)[0] else ("false", "true")
            note = "the formula is {} of the first input, and {} of the second".format(*truths)
            verdict = replace(verdict, notes=(*verdict.notes, note))
    except BudgetError as error:
        verdict = PropertyVerdict(outcome=Outcome.UNKNOWN, notes=(str(error),))
    return replace(verdict, ignored=claim.space.ignored, domain=claim.space.domain(nearest=True), about=about)


def _require_covered(claim: Property, tables: Sequence[Table], budget: Budget) -> None:
    """Refuse a proof if a change may start or end at a value that the model lacks."""
    sides = (side for change in claim.changes for side in (change.before, change.after))
    subject, varied = all_of([as_formula(claim.subject), *sides]), [feature.name for feature in claim.varied]
    coverage = Coverage(subject, claim.given, claim.space, tables, budget, varied)
    if not coverage.lacking:
        return
    wide, outside = coverage.wide, coverage.outside(claim.read | free_names(claim.given))
    allowed = all_of([*constraints_of(claim.given), outside | ~outside])  # so that pairs have those features
    relaxed = replace(claim, given=allowed, space=wide, varied=tuple(wide.features[name] for name in varied))
    if pair := find_pair(relaxed, budget, outside):
        raise coverage.refusal(*pair)


def _decide(claim: Property, budget: Budget) -> PropertyVerdict:
    if not claim.is_read:
        require_pair(claim, budget)
        noun = "formula" if isinstance(claim.subject, Formula) else "model"
        note = f"the {noun} ignores {claim.quoted_names}: it has no such input"
        return PropertyVerdict(outcome=Outcome.HOLDS, notes=(note,), method=OwnTables.name)
    found = settle(METHODS, audit := Audit(claim, budget), budget)
    if found.witness is None:
        notes, labels = [], range(len(outcome_formulas(claim.subject)))
        if found.method == OwnTables.name and audit.cases and audit.cases.never_lose(labels, budget):
            notes = [
                f"the model ignores these changes of {claim.quoted_names}: none moves the odds of a label"
            ]
        return PropertyVerdict(outcome=Outcome.HOLDS, notes=tuple(notes), method=found.method)
    brief = budget.within(WALKING_SECONDS)
    first, second = with_known_values(
        found.witness,
        claim.space,
        lambda known: find_violation(replace(claim, given=claim.given & known), brief).witness,
    )
    return PropertyVerdict(
        outcome=Outcome.FAILS,
        witnesses=checked_pair(claim, (first, second), budget.untimed),
        affected=_affected(claim, audit.lost, budget),
        origin=audit.nearby.origin((first, second)) if audit.nearby and claim.model.training else None,
        method=found.method,
    )


def _affected(claim: Property, lost: Bools | None, budget: Budget) -> Probability | None:
    """Under the training rows or else the model, unless that lacks a feature or a share of a bin.

    `lost` marks the affected ones among the rows that were tried.
    """
    training = training_of(claim.subject)
    # A probability keeps to known numbers, but those rows were also moved to others that a test tells apart.
    widened = any(f.name in claim.space.known and f.name in claim.space.tested for f in claim.varied)
    if lost is None and training is not None and widened:
        with suppress(KcshellError, BudgetError):
            rows = RowEvaluator(training, budget.within(_PROBABILITY_SECONDS), claim.space)
            allowed = rows.holds(claim.given)
            lost = rows.holds(claim.affected)[allowed] if allowed.any() else None
    if lost is not None and training is not None:
        share = float(lost.mean())
        return Probability(lower=share, upper=share, exact=True, met=True, under=training)
    models = (model for model in models_in(as_formula(claim.subject)) if model.distribution)
    for under in filter(None, (training, next(models, None))):
        with suppress(KcshellError, BudgetError):
            brief = budget.within(_PROBABILITY_SECONDS)
            found = probability(claim.affected, claim.given, Precision(), brief, under, seed=0)
            if lost is None or found.met or widened:
                return found
            return replace(found, estimate=Estimate(hits=int(lost.sum()), samples=len(lost)))
    return None

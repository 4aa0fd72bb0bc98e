"""`sat`, `valid`, `implies` and `equiv`: each asks whether some input exists."""

from collections.abc import Sequence
from dataclasses import replace

from kcshell.budget import Budget
from kcshell.collector import collector_paused
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.models.table import Table
from kcshell.reasoning.asked import AskedOfFormula
from kcshell.reasoning.compiled import CompiledModel
from kcshell.reasoning.encoding.numbers import search_space
from kcshell.reasoning.encoding.space import Space
from kcshell.reasoning.formulas import TRUE, Exists, Formula, any_of, outcome_formulas, subformulas
from kcshell.reasoning.queries.consistency import require_consistent
from kcshell.reasoning.queries.coverage import (
    LACKING_VALUES,
    Coverage,
    LackingValueError,
    decidable_tables,
    summed_out,
)
from kcshell.reasoning.results import Incomparable, Outcome, Verdict, Witness
from kcshell.reasoning.solving.compiled_cases import DD, is_satisfied
from kcshell.reasoning.solving.witnesses import checked_witness, find_input, solve, with_known_values


def search(formula: Formula, given: Formula, budget: Budget, space: Space | None = None) -> Verdict:
    """Holds, with a witness, if some input satisfies both. It tries no value that a model lacks."""
    space, wanted = space or search_space([formula, given]), formula & given
    about, domain = AskedOfFormula(formula=formula, given=given, space=space), space.domain(nearest=True)
    verdict = Verdict(outcome=Outcome.FAILS, ignored=space.ignored, domain=domain, about=about)

    def find(condition: Formula) -> list[Instance] | None:
        instance = find_input(wanted & condition, space, budget)
        return None if instance is None else [instance]

    try:
        found = solve(wanted, space, budget)
        if found.witness is not None:
            (instance,) = with_known_values([found.witness], space, find)
            witness = checked_witness(instance, wanted, budget.untimed, space)
            return replace(verdict, outcome=Outcome.HOLDS, witnesses=(witness,), method=found.method)
        if given is not TRUE and not (found.method == DD and is_satisfied(given, space, budget)):
            require_consistent(given, budget, space)
    except BudgetError as error:
        return replace(verdict, outcome=Outcome.UNKNOWN, notes=(str(error),))
    return replace(verdict, method=found.method)


def sat(formula: Formula, given: Formula, budget: Budget, tables: Sequence[Table] = ()) -> Verdict:
    """As `search`, but no verdict stands that is due to leaving out values which a model lacks."""
    tables = decidable_tables([formula, given], tables)
    try:
        with collector_paused():
            space = search_space([formula, given], tables, budget=budget)
    except BudgetError as error:
        return Verdict(outcome=Outcome.UNKNOWN, notes=(str(error),))
    verdict = search(formula, given, budget, space)
    if verdict.outcome is Outcome.UNKNOWN:
        return verdict
    if verdict.outcome is Outcome.HOLDS and not any(
        isinstance(p, Exists) for p in subformulas(formula, given)
    ):
        return verdict
    try:
        coverage = Coverage(formula, given, space, tables, budget)
        if verdict.outcome is Outcome.HOLDS:
            coverage.require_presence()
        elif instance := coverage.overlooked_input():
            witness = checked_witness(instance, formula & given, budget.untimed, space)
            notes = (summed_out(instance, space),) if witness.decisions else ()
            return Verdict(
                outcome=Outcome.HOLDS,
                witnesses=(witness,),
                domain=verdict.domain,
                notes=notes,
                method=LACKING_VALUES,
                about=verdict.about,
            )
    except BudgetError as error:
        return replace(verdict, outcome=Outcome.UNKNOWN, witnesses=(), method="", notes=(str(error),))
    return verdict


def valid(formula: Formula, given: Formula, budget: Budget, tables: Sequence[Table] = ()) -> Verdict:
    """Fails, with a witness, if some input satisfies `given` but not the formula."""
    violation = sat(~formula, given, budget, tables)
    return _restated(replace(violation, outcome=violation.outcome.opposite), formula=formula, every=True)


def _restated(verdict: Verdict, **terms: object) -> Verdict:
    """The verdict, with its question in the terms in which it was asked."""
    return replace(verdict, about=verdict.about and replace(verdict.about, **terms))


def implies(
    premise: Formula, conclusion: Formula, given: Formula, budget: Budget, tables: Sequence[Table] = ()
) -> Verdict:
    verdict = valid(~premise | conclusion, given, budget, tables)
    verdict = _restated(verdict, formula=conclusion, premise=premise)
    space = verdict.about and verdict.about.space
    if verdict.outcome is Outcome.HOLDS and search(premise, given, budget, space).outcome is Outcome.FAILS:
        return replace(verdict, notes=("no input satisfies the premise, so it implies anything",))
    return verdict


Comparable = Formula | Classifier | CompiledModel


def _decisions(model: Classifier | CompiledModel) -> tuple[Classifier, Sequence[Formula]]:
    """The model itself, and the formula of each label."""
    if isinstance(model, CompiledModel):
        return model.model, [model.by_label[label] for label in model.model.labels]
    return model, outcome_formulas(model)


def disagreement(a: Comparable, b: Comparable, by_label: bool = False) -> Formula:
    """The inputs on which two formulas, or two models' decisions, differ.

    A search wants few cells, which it gets `by_label`. A probability wants those of the complement to be few.
    """
    if isinstance(a, Formula) and isinstance(b, Formula):
        return a ^ b
    if isinstance(a, Formula) or isinstance(b, Formula):
        raise KcshellError("compare two models or two formulas; `MODEL == label` makes a formula of a model")
    (a, ours), (b, theirs) = _decisions(a), _decisions(b)
    shared = {i: j for i, label in enumerate(a.labels) if (j := b.target.find(label)) is not None}
    if not shared:
        raise KcshellError(
            f"the models have no label in common: {', '.join(a.labels)} against {', '.join(b.labels)}"
        )
    if len(shared) == len(a.labels) == len(b.labels) == 2:
        return ours[0] ^ theirs[shared[0]]
    if by_label:
        others = (~theirs[shared[i]] if i in shared else TRUE for i in range(len(a.labels)))
        return any_of(ours[i] & other for i, other in enumerate(others))
    return ~any_of(ours[i] & theirs[j] for i, j in shared.items())


def equiv(
    a: Comparable,
    b: Comparable,
    given: Formula,
    budget: Budget,
    tables: Sequence[Table] = (),
) -> Verdict:
    """Holds if the two agree on every input. It fails if only one of two models knows a value."""
    agreement = ~disagreement(a, b, by_label=True)
    try:
        return valid(agreement, given, budget, tables)
    except LackingValueError as error:
        if isinstance(a, Formula) or not (space := search_space([agreement, given])).ignored:
            raise
        note = "they agree wherever both know the values, but only one knows a value here; assume it away"
        return Incomparable(
            outcome=Outcome.FAILS,
            witnesses=(Witness(instance=error.instance),),
            ignored=space.ignored,
            notes=(note,),
            method=LACKING_VALUES,
        )

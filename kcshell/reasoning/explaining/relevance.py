"""`necessary` and `relevant`: feature necessity and relevancy, or membership in every AXp and in some."""

import random
from collections.abc import Iterable, Iterator

from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.models.features import Instance
from kcshell.reasoning.explaining.explainer import Case, Explainer, explainer_for
from kcshell.reasoning.explaining.explanations import minimal_reason
from kcshell.reasoning.explaining.neighbourhood import Neighbourhood, around
from kcshell.reasoning.formulas import Formula, Subject
from kcshell.reasoning.results import FeatureSet

_FRUITLESS_TRIES = 40


Findings = Iterator[tuple[Iterable[str], str]]
"""Features of the answer as they are found, with the method that is at work."""


def necessary(subject: Subject, instance: Instance, given: Formula, budget: Budget) -> FeatureSet:
    """A feature is in every reason just if changing it alone can alter the decision."""
    return _features(explainer_for(subject, given, budget), instance, True, budget)


def relevant(subject: Subject, instance: Instance, given: Formula, budget: Budget) -> FeatureSet:
    """If the budget runs out, the features that were shown to be in some reason."""
    return _features(explainer_for(subject, given, budget), instance, False, budget)


def _features(explainer: Explainer, instance: Instance, necessary: bool, budget: Budget) -> FeatureSet:
    case, found, notes, method = explainer.case(instance, budget), set[str](), [], ""
    try:
        for names, latest in (_necessary if necessary else _relevant)(explainer, case, budget):
            found.update(names)
            method = latest
    except BudgetError as error:
        notes.append(str(error))
    return FeatureSet(
        decision=explainer.outcomes[case.outcome],
        features=tuple(name for name in explainer.names if name in found),
        necessary=necessary,
        complete=not notes,
        met=not notes,
        ignored=explainer.space.ignored,
        notes=tuple(notes),
        method=method,
    )


def _necessary(explainer: Explainer, case: Case, budget: Budget) -> Findings:
    box, others = explainer.boxes.fixing(case.positions), explainer.counterexamples(case, budget)
    reached, method = others.reached(box, budget), others.method(budget)
    for name, position in case.positions.items():
        slots = explainer.boxes.slices[name]
        box[slots] = True
        alters = others.find(box, budget) is not None if reached is None else reached[slots].any()
        yield [name] if alters else [], method
        explainer.boxes.fix(box, name, position)


def _relevant(explainer: Explainer, case: Case, budget: Budget) -> Findings:
    nearby = around(explainer, case, budget, explainer.irrelevant(case, budget))
    yield (), nearby.method
    if not nearby.names:
        return
    if (pivots := nearby.pivots()) is None:
        yield from ((names, nearby.method) for names in _from_reasons(nearby, budget))
    else:
        yield from (([explainer.boxes.names[level]], "branch-and-bound") for level in pivots.levels())


def _from_reasons(nearby: Neighbourhood, budget: Budget) -> Iterator[Iterable[str]]:
    """Random reasons that spare the features in doubt settle most. For the rest, all reasons are listed."""
    doubtful, fruitless, shuffler = set(nearby.names), 0, random.Random(0)
    while doubtful and fruitless < _FRUITLESS_TRIES * min(len(doubtful), 5):
        last = {shuffler.choice(sorted(doubtful))} if fruitless % 2 else doubtful
        order = sorted(shuffler.sample(nearby.names, len(nearby.names)), key=last.__contains__)
        names, minimal = minimal_reason(nearby.explainer, nearby.case, order, budget)
        if minimal:
            yield names
        budget.check()
        fruitless = fruitless + 1 if doubtful.isdisjoint(names) else 0
        doubtful.difference_update(names if minimal else ())
    # The AXps and the CXps have the same union, so the shorter list settles it.
    pairs = zip(nearby.axps(), nearby.cxps(), strict=False)
    while doubtful and (pair := next(pairs, None)):
        yield from pair
        doubtful.difference_update(*pair)

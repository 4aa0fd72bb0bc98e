"""`why`: sufficient reasons, also called abductive explanations (AXps) or prime-implicant explanations
(Shih, Choi and Darwiche, 2018).

An AXp is a minimal set of features whose values force the decision, whatever the others are. One is found by
deletion: free each feature in turn, and fix it again if that admits a counterexample.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, compress, filterfalse

import numpy as np

from kcshell.arrays import Bools
from kcshell.budget import Budget
from kcshell.compiler.max_plus import Paths
from kcshell.compiler.searching.sweeps import loosen
from kcshell.errors import BudgetError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature, Instance
from kcshell.reasoning.compiled import CompiledModel
from kcshell.reasoning.explaining.explainer import Case, Explainer, explainer_for
from kcshell.reasoning.explaining.neighbourhood import around
from kcshell.reasoning.explaining.rivals import Inputs
from kcshell.reasoning.explaining.smallest import SmallestReason
from kcshell.reasoning.formulas import Formula, Subject
from kcshell.reasoning.results import Explanation, Rule
from kcshell.reasoning.solving.compiled_cases import DD


def minimal_reason(
    explainer: Explainer, case: Case, names: Sequence[str], budget: Budget
) -> tuple[list[str], bool]:
    """Free each feature in turn if the decision stays forced. Says whether all could be tried."""
    freed, minimal = set[str](), False
    with suppress(BudgetError):
        for name in _freeing(explainer, case, names, budget):
            freed.add(name)
        minimal = True
    return [name for name in names if name not in freed], minimal


def _freeing(explainer: Explainer, case: Case, names: Sequence[str], budget: Budget) -> Iterator[str]:
    boxes, others = explainer.boxes, explainer.counterexamples(case, budget)
    box = boxes.fixing({name: case.positions[name] for name in names})

    def loosened(paths: Paths, names: Sequence[str]) -> Iterator[str]:
        levels = np.array([explainer.problem.layout.levels[name] for name in names], np.int64)
        return compress(names, loosen(paths, box.copy(), levels, budget))

    if compiled := others.exactly_compiled(budget):
        for name in names:
            np.logical_not(marks := box[boxes.slices[name]], out=marks)  # its own value admits none
            if (found := compiled.search(box, budget)) and found.witness is None:
                marks[:] = True
                yield name
            else:
                np.logical_not(marks, out=marks)
        return
    if names and (paths := others.only_paths(budget)):
        yield from loosened(paths, names)
        return
    # A pass over groups of rivals is expensive, so each frees all that it can. That includes the first name.
    while names and (reached := others.reached(box, budget)) is not None:
        names = free = [name for name in names if not reached[boxes.slices[name]].any()]
        for finder in others.finders(budget) if len(free) > 1 else ():
            paths = finder.only_paths(budget)
            assert paths is not None
            free = list(loosened(paths, free))
        for name in free:
            box[boxes.slices[name]] = True
            yield name
        names = [name for name in names if name not in free]
    for name in names:
        box[boxes.slices[name]] = True
        if others.find(box, budget) is None:
            yield name
        else:
            boxes.fix(box, name, case.positions[name])


def why(
    subject: Subject | CompiledModel,
    instance: Instance,
    given: Formula,
    budget: Budget,
    smallest: bool = False,
    limit: int | None = 1,
    hear: Callable[[Rule], None] = lambda _: None,
) -> Explanation:
    """Up to `limit` subset-minimal reasons, among the inputs that satisfy `given`; `hear` gets each at once.

    With `smallest`, only those of the fewest features. If none is found in time, the best so far stands in.
    """
    if isinstance(subject, CompiledModel):
        if not subject.exact:  # one sweep of the model costs less than the questions that the band leaves
            return why(subject.model, instance, given, budget, smallest, limit, hear)
        label = subject.model.labels[
            explainer_for(subject.model, given, budget).case(instance, budget).outcome
        ]
        found = why(subject.by_label[label], instance, given, budget, smallest, limit, hear)
        return replace(found, decision=label)
    explainer = explainer_for(subject, given, budget)
    case = explainer.case(instance, budget)
    rules: list[Rule] = []
    quick, met, complete, notes = explainer.names, False, False, []
    nearby = search = None
    weakest: list[str] = []
    try:
        nearby = around(explainer, case, budget)
        order = nearby.weakest_first()
        weakest = order if nearby.inputs.only_paths(budget) else []
        quick, met = minimal_reason(explainer, case, order, budget)
        nearby.method = DD if nearby.inputs.exactly_compiled(budget) else nearby.method
        if quick and (smallest or limit != 1):
            met, search = False, SmallestReason(nearby, quick)
            first = [search.prove()] if smallest else []
            if limit != 1:
                nearby = around(explainer, case, budget, explainer.irrelevant(case, budget))
            for names in chain(first, filterfalse(first.__contains__, nearby.axps(smallest))):
                if len(rules) == limit or (smallest and rules and len(names) > len(rules[0].fixed)):
                    break
                budget.reserve(400 * len(names) * len(rules), "the reasons")
                rules.append(widened(explainer, case, sorted(names), budget))
                hear(rules[-1])
                if limit == 1:
                    break
            else:
                complete = True
            met = True
    except BudgetError as error:
        notes.append(str(error))
    if not rules:
        rules.append(widened(explainer, case, sorted(search.best) if search else quick, budget))
        hear(rules[0])
    used = {name for rule in rules for name in rule.fixed}
    ranking = [name for name in reversed(weakest) if name in used]
    return Explanation(
        decision=explainer.outcomes[case.outcome],
        rules=tuple(rules),
        complete=complete or not quick,
        met=met,
        ranking=tuple(ranking or _ranked(subject, case, sorted(used))),
        ignored=explainer.space.ignored,
        notes=tuple(notes),
        method=nearby.method if nearby else "",
    )


def _ranked(subject: Subject, case: Case, names: Sequence[str]) -> list[str]:
    """By the least lead that a change of the feature alone leaves the decision. A formula has no lead."""
    if not isinstance(subject, Classifier) or not names:
        return []
    features = {feature.name: feature for feature in subject.features}
    ends = np.cumsum([0, *(features[name].arity for name in names)])
    codes = {
        name: np.full(ends[-1], feature.index(case.instance[name], nearest=True), np.int32)
        for name, feature in features.items()
    }
    for name, start, end in zip(names, ends, ends[1:], strict=False):
        codes[name][start:end] = np.arange(end - start)
    totals = subject.totals(codes, ends[-1])
    leads = totals[:, case.outcome] - np.delete(totals, case.outcome, axis=1).max(axis=1)
    return [names[i] for i in np.argsort(np.minimum.reduceat(leads, ends[:-1]), kind="stable")]


def widened(explainer: Explainer, case: Case, names: Sequence[str], budget: Budget) -> Rule:
    """Grow each value of a sufficient reason, in turn, to the range or set that still suffices.

    A feature of two values stays as it is, or the reason would not be minimal.
    """
    features, slices = explainer.space.features, explainer.boxes.slices
    values: dict[str, tuple[str, ...]] = {n: (features[n].values[case.positions[n]],) for n in names}
    if wide := [name for name in names if features[name].arity > 2]:
        box = explainer.boxes.fixing({name: case.positions[name] for name in names})
        others, fresh = explainer.counterexamples(case, budget), True
        with suppress(BudgetError):
            reached = others.reached(box, budget)
            for name in wide:
                marks = box[slices[name]]
                # What was reached stays so as the box grows, so a feature with no room needs no new sweep.
                if reached is not None and not fresh and not (reached[slices[name]] | marks).all():
                    reached, fresh = others.reached(box, budget), True
                for run in _runs(features[name], case.positions[name]):
                    barred = partial(_barred, others, box, reached, slices[name], run, budget)
                    marks[list(run[: bisect_left(range(len(run)), True, key=barred)])] = True
                values[name] = tuple(compress(features[name].values, marks))
                fresh = fresh and len(values[name]) == 1
    kept = [name for name in explainer.names if name in values]
    conditions = tuple(explainer.condition(name, values[name], case.instance[name]) for name in kept)
    return Rule({name: case.instance[name] for name in kept}, conditions)


def _runs(feature: Feature, own: int) -> list[Sequence[int]]:
    """The other values, in runs that may be taken only from their start, so that a range has no holes."""
    line = feature.ascending
    unordered = ([value] for value in range(len(line), feature.arity) if value != own)
    if own not in line:
        return [line, line[::-1], *unordered]
    return [line[line.index(own) + 1 :], line[: line.index(own)][::-1], *unordered]


def _barred(
    others: Inputs,
    box: Bools,
    reached: Bools | None,
    slots: slice,
    run: Sequence[int],
    budget: Budget,
    last: int,
) -> bool:
    """Whether the box has one of the `others` with a feature at some value of the run, up to the `last`."""
    values = list(run[: last + 1])
    if reached is not None:
        return bool(reached[slots][values].any())
    trial = box.copy()
    trial[slots] = False
    trial[slots][values] = True
    return others.find(trial, budget) is not None

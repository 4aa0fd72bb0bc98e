"""The same-decision probability (Choi, Xue and Darwiche, 2012), and the observations that alter a decision.

Given evidence e, it is the probability, over the values h of the features still to be observed, that the
decision on (e, h) is that on e. The classifier is restricted to h, which makes this a weighted model count.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from kcshell.arrays import Floats, Ints
from kcshell.budget import Budget
from kcshell.errors import BudgetError, ExcludedError, KcshellError, suggestion
from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.models.spelling import MISSING
from kcshell.models.table import Table
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.formulas import Decision, Formula, all_of, member
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.left_out import with_left_out
from kcshell.reasoning.queries.observations import Observations
from kcshell.reasoning.queries.quantities import ProbabilityQuery, probability
from kcshell.reasoning.queries.same_decision import SameDecision, SameDecisionQuery
from kcshell.reasoning.results import Probability, fields_of, rounded, strictly_between
from kcshell.reasoning.solving.rows import free_names, holds_in

_UNSETTLED = "where `alters` has no number, the exact one took too long; `set timeout` allows more time"


def same_decision(
    model: Classifier,
    instance: Instance,
    observe: Sequence[str],
    given: Formula,
    precision: Precision,
    budget: Budget,
    under: object = None,
    seed: int | None = None,
    tables: Sequence[Table] = (),
) -> SameDecision:
    """`observe` is by default every unobserved feature. `given` and `under` weigh, and decide nothing."""
    evidence, under = Observations(model, instance, budget), model if under is None else under
    names, decision = _to_observe(evidence, observe), evidence.decision
    given = _still_open(given, evidence)
    own = under is model and not conjuncts(given)
    seen = (f for f in model.features if f.name in evidence.codes)
    observed = all_of([given, *(member(f, [f.values[evidence.codes[f.name]]]) for f in seen)])
    given = given if own else observed
    same = Decision(evidence.classifier(names), decision)

    # These go first, since the bounds can make do with whatever time is left.
    alters: dict[str, float | None] = dict.fromkeys(names, 0.0)
    altered_by, brief = {}, budget.share(1 / 2).within(precision.patience)
    for name, decisions in evidence.next_decisions(names).items():
        feature, logs = evidence.unobserved[name], evidence.joints[name]
        possible = logs.max(axis=1) > -np.inf if under is model else True
        altering: Ints = np.flatnonzero((decisions != decision) & possible)
        if values := {feature.values[value]: model.labels[decisions[value]] for value in altering}:
            chance = _share(logs, altering) if own else _exactly(member(feature, values), given, under, brief)
            if chance != 0:
                alters[name], altered_by[name] = chance, values

    if not own:
        found = probability(same, given, precision, budget, under, seed)
        found = with_left_out(found, same, given, under, tables, budget)
    elif names:
        found = probability(same, given, precision, budget, same.model, seed)
    else:
        found = Probability.of(Fraction(1), under=under)

    ranked = sorted(alters, key=lambda name: (name not in altered_by, -(alters[name] or 0)))
    notes = (*_unread(evidence), *([_UNSETTLED] if None in alters.values() else []), *found.notes)
    whole = len(names) == len(evidence.unobserved)
    about = ProbabilityQuery(Decision(model, decision), observed, under, seed) if whole else None
    answer = SameDecision(
        **fields_of(replace(found, under=under, notes=notes, about=about)),
        decision=model.labels[decision],
        alters={name: alters[name] for name in ranked},
        altered_by={name: altered_by[name] for name in ranked if name in altered_by},
    )
    return replace(answer, refine=SameDecisionQuery(answer)) if found.refine else answer


def _exactly(formula: Formula, given: Formula, under: object, budget: Budget) -> float | None:
    with suppress(BudgetError):
        found = probability(formula, given, Precision(exact=True), budget, under, seed=0)
        return found.lower if found.exact else None
    return None


def _to_observe(evidence: Observations, observe: Sequence[str]) -> list[str]:
    for name in observe:
        if name in evidence.codes:
            raise KcshellError(f'--observe names "{name}", which is already observed; write ? for its value')
        if name not in evidence.unobserved:
            raise KcshellError(f'the model has no feature "{name}"{suggestion(name, evidence.unobserved)}')
    return [name for name in evidence.unobserved if not observe or name in observe]


def _unread(evidence: Observations) -> Iterator[str]:
    """Notes on the values of a table's row that may be misspelt."""
    for name, value in evidence.instance.items():
        if name in evidence.unobserved and value != MISSING:
            yield f'the model does not know the value "{value}" of "{name}", so that counts as unobserved'


def _still_open(given: Formula, evidence: Observations) -> Formula:
    """The part of the condition that the observed values do not settle. They must satisfy the rest."""
    settled = [part for part in conjuncts(given) if free_names(part) <= evidence.codes.keys()]
    if settled and not holds_in(all_of(settled), Table.of_one(evidence.instance), evidence.budget)[0]:
        raise ExcludedError("the instance does not satisfy what is assumed or given")
    return all_of(part for part in conjuncts(given) if part not in settled)


def _share(logs: Floats, rows: Ints) -> float:
    """The part of a table's weight that is in these rows. It is 0 or 1 only if it truly is."""
    part, rest = (np.logaddexp.reduce(each, axis=None) for each in (logs[rows], np.delete(logs, rows, 0)))
    return 1.0 if rest == -np.inf else strictly_between(rounded(math.exp(part - np.logaddexp(part, rest))))

"""`why`: sufficient reasons. A reason fixes some features, and every completion is decided alike."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import compress

from kcshell.arrays import Bools
from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.models.features import Instance
from kcshell.reasoning.decisions import Case, Decider, Subject
from kcshell.reasoning.formulas import Formula
from kcshell.reasoning.results import Condition, Explanation, Rule


def minimal_reason(
    decider: Decider, case: Case, names: Iterable[str], budget: Budget
) -> tuple[list[str], bool]:
    """Free each feature in turn if the decision stays forced. Says whether all could be tried."""
    kept = dict.fromkeys(names)
    box = decider.boxes.fixing({name: case.positions[name] for name in kept})
    try:
        for name in list(kept):
            box[decider.boxes.slices[name]] = True
            if decider.exception(case, box, budget) is None:
                del kept[name]
            else:
                decider.boxes.fix(box, name, case.positions[name])
    except BudgetError:
        return list(kept), False
    return list(kept), True


def why(subject: Subject, instance: Instance, given: Formula, budget: Budget) -> Explanation:
    """One subset-minimal reason, among the inputs that satisfy `given`."""
    decider = Decider(subject, given, budget)
    case = decider.case(instance, budget)
    names, met = minimal_reason(decider, case, decider.names, budget)
    return Explanation(
        decision=decider.outcomes[case.outcome],
        reasons=({name: instance[name] for name in decider.names if name in names},),
        complete=not names,
        met=met,
        ignored=decider.space.ignored,
    )


def widened(decider: Decider, case: Case, names: Sequence[str], budget: Budget) -> Rule:
    """Grow each value of a sufficient reason, in turn, to the range or set that still suffices."""
    box = decider.boxes.fixing({name: case.positions[name] for name in names})

    def admits(marks: Bools, value: int) -> bool:
        before, marks[:] = marks.copy(), False
        marks[value] = True
        try:
            before[value] = decider.exception(case, box, budget) is None
        finally:
            marks[:] = before
        return bool(before[value])

    with suppress(BudgetError):
        for name in names:
            feature, own, marks = (
                decider.space.features[name],
                case.positions[name],
                box[decider.boxes.slices[name]],
            )
            if feature.arity == 2:
                continue  # the reason would not be minimal
            line = sorted(range(len(feature.intervals)), key=feature.intervals.__getitem__)
            at = line.index(own) if own in line else None
            runs = [line, line[::-1]] if at is None else [line[at + 1 :], line[:at][::-1]]
            for run in (*runs, *([value] for value in range(len(line), feature.arity) if value != own)):
                all(admits(marks, value) for value in run)
    features = [decider.space.features[name] for name in decider.names if name in set(names)]
    conditions = (
        Condition(f, tuple(compress(f.values, box[decider.boxes.slices[f.name]]))) for f in features
    )
    return Rule({feature.name: case.instance[feature.name] for feature in features}, tuple(conditions))

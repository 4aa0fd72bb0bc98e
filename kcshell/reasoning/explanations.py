"""`why`: sufficient reasons. A reason fixes some features, and every completion is decided alike."""

from collections.abc import Iterable

from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.models.features import Instance
from kcshell.reasoning.decisions import Case, Decider, Subject
from kcshell.reasoning.formulas import Formula
from kcshell.reasoning.results import Explanation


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

"""`flip` and `robust`: nearest counterfactuals, which alter a decision by changing the fewest features.

The features that one changes are a smallest contrastive explanation, or CXp (Ignatiev, Narodytska, Asher and
Marques-Silva, 2020).
"""

from collections.abc import Collection
from dataclasses import replace

from kcshell.arrays import Ints
from kcshell.budget import Budget
from kcshell.errors import AlreadyError, BudgetError, KcshellError
from kcshell.models.features import Instance
from kcshell.models.table import Table
from kcshell.reasoning.asked import AskedRobustness
from kcshell.reasoning.explaining.explainer import Case, Explainer, each_row, explainer_for
from kcshell.reasoning.explaining.neighbourhood import Neighbourhood, around
from kcshell.reasoning.explaining.partial_instances import Reduced, Reducer
from kcshell.reasoning.formulas import Formula, Subject, as_formula, models_in
from kcshell.reasoning.results import Flip, Outcome, Robustness, Witness
from kcshell.reasoning.solving.witnesses import checked_witness


def flip(
    subject: Subject,
    instance: Instance,
    given: Formula,
    budget: Budget,
    to: str | None = None,
    keep: Collection[str] = (),
    everything: bool = False,
    limit: int | None = None,
) -> Flip:
    """One change of the fewest features, or with `everything` one for each minimal set of features."""
    explainer = explainer_for(subject, given, budget)
    case = explainer.case(instance, budget)
    target = None if to is None else explainer.position(to)
    if target == case.outcome:
        raise AlreadyError(f"the decision is {to} already")
    changes: list[Instance] = []
    decisions: list[int] = []
    complete, notes, method = False, [], ""

    def record(path: Ints) -> None:
        """If time ends while the change is made smaller, it stands as it was found."""
        try:
            path = nearby.least_moved(path)
        finally:
            changes.append(nearby.changes(path))
            decisions.append(explainer.outcome({**instance, **changes[-1]}, budget.untimed))

    try:
        inputs = explainer.inputs(case.outcome if target is None else target, target is not None, budget)
        keep = {*keep, *explainer.irrelevant(case, budget)} if everything and target is None else keep
        nearby = Neighbourhood(explainer, case, inputs, keep, budget)
        method = nearby.method
        if (nearest := nearby.nearest()) is None:
            complete = True
        else:
            try:
                nearest = nearby.most_natural(nearest)
            finally:
                record(nearest)
        if everything and not complete:
            for names in (names for names in nearby.cxps() if names != changes[0].keys()):
                if len(changes) == limit:
                    break
                budget.reserve((400 + 100 * len(names)) * len(changes), "the changes")
                path = nearby.overturned(names)
                assert path is not None
                record(path)
                budget.progress(f"{len(changes):,} minimal changes")
            else:
                complete = True
            method = nearby.method
    except BudgetError as error:
        notes.append(str(error))
    if case.outcome in decisions or (target is not None and set(decisions) - {target}):
        raise AssertionError("a change does not give the decision that it should")
    return Flip(
        instance=instance,
        decision=explainer.outcomes[case.outcome],
        distance=len(changes[0]) if changes else None,
        changes=tuple(changes),
        decisions=tuple(explainer.outcomes[outcome] for outcome in decisions),
        complete=complete,
        met=not notes,
        ignored=explainer.space.ignored,
        notes=tuple(notes),
        method=method,
    )


def robust(model: Subject, rows: Table | Instance, radius: int, given: Formula, budget: Budget) -> Robustness:
    """Holds if every row needs more than `radius` changes of known features. The witness needs fewest."""
    whole, reducer = explainer_for(model, given, budget), Reducer(model, given, rows, budget)
    distances: list[int | None] = []
    notes, method, paired = [], "", False
    partial: dict[str, None] = {}
    instances: list[Instance] = []
    first: Reduced[Subject] | None = None
    mixed = False
    closest: tuple[int, Reduced[Subject], Case, Ints] | None = None

    def measure(instance: Instance) -> int | None:
        nonlocal method, closest, paired, first, mixed
        reduced = reducer.reduced(instance)
        partial.update(dict.fromkeys(reduced.unknown))
        instances.append(instance)
        first = first or reduced
        mixed |= reduced.unknown != first.unknown
        explainer = explainer_for(reduced.subject, reduced.given, budget)
        nearby = around(explainer, case := explainer.case(reduced.known(instance), budget), budget)
        method = nearby.method
        distance = None if (path := nearby.nearest()) is None else len(nearby.changed(path))
        if path is not None and distance is not None and (closest is None or distance < closest[0]):
            closest = distance, reduced, case, path
        paired = (
            paired or bool(closest and closest[0] <= radius) or explainer.has_neighbour(case, radius, budget)
        )
        return distance

    try:
        for distance in each_row(rows if isinstance(rows, Table) else Table.of_one(rows), measure, budget):
            distances.append(distance)
        if not paired:
            raise KcshellError(
                f"no other input within {radius} changes is allowed, so there is no pair to test"
            )
    except BudgetError as error:
        notes.append(str(error))
    witnesses: tuple[Witness, ...] = ()
    if closest and closest[0] <= radius:
        _, reduced, case, path = closest
        explainer = explainer_for(reduced.subject, reduced.given, budget.untimed)
        witnesses = _pair(explainer, case, path, reduced.given, budget.untimed)
        if reduced.unknown:
            witnesses = tuple(_of_whole(witness, model, reduced) for witness in witnesses)
    outcome = Outcome.FAILS if witnesses else Outcome.UNKNOWN if notes else Outcome.HOLDS
    if partial:
        notes.append(f"where these are unknown, they are summed out and stay unknown: {', '.join(partial)}")
    about = None
    if first and outcome is not Outcome.UNKNOWN:
        subject, assumed, _ = first
        explainer = explainer_for(subject, assumed, budget.untimed)
        about = AskedRobustness(
            given=assumed,
            space=explainer.space,
            subject=subject,
            instances=instances,
            radius=radius,
            read=explainer.names,
            mixed=mixed,
        )
    return Robustness(
        about=about,
        outcome=outcome,
        witnesses=witnesses,
        radius=radius,
        distances=tuple(distances),
        domain=whole.space.domain(nearest=True),
        ignored=whole.space.ignored,
        notes=tuple(notes),
        method=method,
    )


def _of_whole(witness: Witness, subject: Subject, reduced: Reduced[Subject]) -> Witness:
    """The witness as a partial instance of the subject's own models."""
    smaller, whole = models_in(as_formula(reduced.subject)), models_in(as_formula(subject))
    owners: dict[object, object] = dict(zip(smaller, whole, strict=False))
    decisions = tuple((owners.get(model, model), label) for model, label in witness.decisions)
    return replace(witness, instance=reduced.known(witness.instance), decisions=decisions)


def _pair(
    explainer: Explainer, case: Case, path: Ints, given: Formula, budget: Budget
) -> tuple[Witness, ...]:
    positions, decision = explainer.boxes.positions(path), explainer.formula(case.outcome)
    other = explainer.space.decode(positions) | {
        name: case.instance[name] for name, position in case.positions.items() if positions[name] == position
    }
    first = {name: case.instance[name] for name in explainer.space.features if name in case.instance}
    second = checked_witness(other, ~decision & given, budget)
    own = tuple(pair for pair in second.decisions if pair[0] in models_in(decision))  # not those of `given`
    return checked_witness(first, decision, budget), replace(second, decisions=own)

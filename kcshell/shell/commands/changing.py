"""Changes that alter a decision."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Annotated, Any, Unpack, overload

from kcshell.api import checks, operands
from kcshell.api.checks import ValueCheck
from kcshell.api.common import Common, Scope
from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.models.table import Table
from kcshell.reasoning.explaining.recourse_results import Recourse
from kcshell.reasoning.formulas import TRUE, Formula, models_in
from kcshell.reasoning.results import Flip
from kcshell.shell.commands.models import ORDERS
from kcshell.shell.commands.row_answers import Most, explain_rows
from kcshell.shell.commands.topics import Topic
from kcshell.shell.evaluation import expressions
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Kind
from kcshell.shell.evaluation.kinds import FeatureName, Label, NamedFeature, SeparateRows, Subject
from kcshell.shell.language.numbers import exact_number, real_number
from kcshell.shell.language.syntax import Node
from kcshell.shell.views.changes import Recourses, recourses
from kcshell.shell.views.tabulated import Tabulated

topic = Topic("Changing a decision")


@overload
def flip(subject: Subject, row: Mapping[str, str | float], **options: Any) -> Flip: ...
@overload
def flip(subject: Subject, row: Table, **options: Any) -> Tabulated: ...
@overload
def flip(subject: Subject, row: Any, **options: Any) -> Any: ...
@topic.function("flip m, d[7] --keep age, sex", "flip m, d[7] --all", "ways = flip m, d[0:20]", arguments=2)  # type: ignore[misc]
def flip(
    subject: Subject,
    row: SeparateRows,
    *,
    to: Label | None = None,
    keep: Iterable[NamedFeature] = (),
    all: bool = False,
    limit: Most = None,
    **common: Unpack[Common],
) -> Flip | Tabulated:
    """The fewest changes that alter a decision.

    to: the decision to reach; by default any other
    keep: features that may not change
    all: one change for every minimal set of features

    >>> "age" in kc.flip(m, d.row(7), keep=["age", "sex"]).changes[0]
    False
    """
    from kcshell.reasoning.explaining import flips

    if isinstance(subject, Classifier):
        keep = [operands.resolved(subject, each) for each in keep]
    scope, kept = Scope.of(common), [each if isinstance(each, str) else each.name for each in keep]
    models = [subject] if isinstance(subject, Classifier) else models_in(subject)
    read = {feature.name for model in models for feature in model.features}

    def explain(about: Subject, one: Instance, given: Formula) -> Flip:
        held = [name for name in kept if name in one or name not in read]  # an unknown one cannot change
        return flips.flip(about, one, given, scope.budget, to, held, all or limit is not None, limit)

    return explain_rows(subject, row, scope, explain)


def _typed_costs(_: Context, node: Node) -> dict[str, Fraction]:
    pairs = expressions.pairs(node)
    for cost in pairs.values():
        real_number(cost)  # which refuses what no float can show
    return {name: exact_number(cost) for name, cost in pairs.items()}


_COSTS = Kind(
    "{FEATURE=COST}",
    _typed_costs,
    check=ValueCheck(
        "a dict from features' names to numbers",
        lambda costs: isinstance(costs, Mapping) and all(map(checks.number().accepts, costs.values())),
        lambda costs: {str(name): Fraction(str(cost)) for name, cost in costs.items()},
    ),
)


@topic.function(
    "recourse m, d[7] --to approve --up income --down amount",
    "plans = recourse m, d[0:20] --to approve --down amount --free housing --cost {amount=0.001, housing=5}",
    "recourse m, d[7] --to approve --down amount --free housing --within housing != own",
    arguments=2,
)
def recourse(
    model: Classifier,
    row: SeparateRows,
    to: Label,
    *,
    up: Sequence[FeatureName] = (),
    down: Sequence[FeatureName] = (),
    free: Sequence[FeatureName] = (),
    within: Formula | None = None,
    cost: Annotated[Mapping[str, Any], _COSTS] | None = None,
    orders: Annotated[Mapping[str, Sequence[Any]], ORDERS] | None = None,
    **common: Unpack[Common],
) -> Recourse | Recourses:
    """The cheapest allowed change that reaches a label.

    to: the label to reach
    up: features that may only rise
    down: features that may only fall
    free: features that may take any real value
    within: what the result must satisfy, though the instance need not
    cost: per unit of a number, per step of an order, or per change; by default the share of rows passed over
    orders: a nominal feature's values, from low to high

    >>> kc.recourse(m, d.row(7), "approve", up=["income"], down=["amount"]).met
    True
    """
    from kcshell.reasoning.explaining.actions import Actions
    from kcshell.reasoning.explaining.recourse import Planner

    scope, actions = Scope.of(common), Actions(up, down, free, cost or {}, orders or {})
    planner = Planner(model, to, actions, scope.given, TRUE if within is None else within, scope.budget)
    if not isinstance(row, Table):
        return planner.answer(row)
    return recourses(row, *planner.answers(row), planner.to)

"""What a change of features can do to any decision."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Any, Unpack

from kcshell.api.common import Common, Scope
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.spelling import MISSING
from kcshell.reasoning.auditing.results import PropertyVerdict
from kcshell.reasoning.compiled import GeneratorObdd
from kcshell.reasoning.formulas import Formula
from kcshell.shell.commands.topics import Asked, Topic
from kcshell.shell.evaluation import expressions
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Kind
from kcshell.shell.evaluation.kinds import FORMULA, LABEL, Label, NamedFeature, Subject, feature_check, word
from kcshell.shell.language.syntax import Node
from kcshell.shell.session import Reply, unwrapped
from kcshell.shell.views.base import listing

topic = Topic("Properties")


def _inner_names(context: Context) -> Iterator[str]:
    """The columns of the models' training tables, and the features of the distributions."""
    for value in (unwrapped(reply.value) for reply in context.session.bindings.values()):
        if isinstance(value, Classifier) and value.training:
            yield from value.training.by_name
        elif isinstance(value, GeneratorObdd):
            yield from (feature.name for feature in value.features)


def feature_or(context: Context, node: Node, types: tuple[type, ...], expected: str) -> object:
    """A feature, the name of one that only a binding holds, or a value of the `types`."""
    node = node.ungrouped
    if (
        node.rule not in ("name", "text")
        or node.text in expressions.CONSTANTS
        or expressions.is_binding(context, node)
    ):
        return expressions.expect(context, node, types, expected)
    name = node.literal("a feature")
    if not context.is_feature(name) and name in _inner_names(context):
        return name
    return context.feature(node)


def _independence(asked: Asked) -> Reply:
    model, *words = asked.words
    pairs = zip(words, asked.values[1:], strict=True)
    what = ", ".join(f"whether {text}" if isinstance(each, Formula) else text for text, each in pairs)
    return Reply(asked.answer, f"{model} is independent of {what}", f"{model} depends on {what}")


GROUP = Kind(
    "FEATURE|F",
    partial(feature_or, types=(Formula,), expected="a feature, or a formula that groups its values"),
    FORMULA.offers,
    formula=True,
    check=feature_check("a feature, its name or a formula", str, Formula),
)
VALUE = word("VALUE", "a value")._replace(check=LABEL.check._replace(expected="a value"))


@topic.function(
    "independent m, sex",
    "independent m, sex, career_break",
    "independent m, history in {late, default}",
    arguments=2,
    gives="verdict",
    reply=_independence,
)
def independent(
    model: Subject, *subjects: Annotated[Any, GROUP], **common: Unpack[Common]
) -> PropertyVerdict:
    """Whether no change to these features alone, or into or out of a formula's group, alters a decision.

    >>> bool(kc.independent(kc.learn(d, "decision", drop="sex"), "sex"))
    True
    """
    from kcshell.reasoning.auditing import properties

    if not subjects:
        raise KcshellError("`subjects` is empty; name at least one feature or formula")
    scope = Scope.of(common)
    own = [each if isinstance(each, Formula) else _own_feature(model, each) for each in subjects]
    return properties.independent(model, own, scope.given, scope.budget, scope.tables)


def _monotonicity(asked: Asked) -> Reply:
    change = "lowering {1}" if asked.options.get("decreasing") else "raising {1}"
    kept = "{0}" if isinstance(asked.values[0], Formula) else "{0} == {label}"
    reply = asked.reply(f"{change} never loses {kept}", f"{change} can lose {kept}")
    own = _own_feature(*asked.values)
    outside = [value for value in own.values if value not in (*own.order, MISSING)]
    if own.order and outside and not asked.options.get("order"):
        return reply._replace(subject=f"{reply.subject}, leaving aside {listing(outside)}")
    return reply


def _own_feature(model: Classifier | Formula, feature: str | Feature) -> Feature:
    from kcshell.reasoning.auditing import policies

    return policies.own_feature(model, feature)


@topic.function(
    "monotone m, age --label approve",
    "monotone m, amount --label approve --decreasing",
    "monotone m, housing --label approve --order rent, own",
    "monotone m == approve & age >= 21, age",
    arguments=2,
    gives="verdict",
    reply=_monotonicity,
)
def monotone(
    model: Subject,
    feature: NamedFeature,
    label: Label | None = None,
    *,
    order: Sequence[Annotated[Any, VALUE]] = (),
    decreasing: bool = False,
    **common: Unpack[Common],
) -> PropertyVerdict:
    """Whether raising a feature alone never loses a label.

    label: the label that must not be lost; for a formula, the one that true stands for
    order: the values from low to high; others are left out. By default, the model's own order
    decreasing: lowering the feature never loses the label

    >>> bool(kc.monotone(kc.learn(d, "decision", "nb"), "housing", "approve", order=["rent", "own"]))
    True
    """
    from kcshell.reasoning.auditing import properties

    scope, own = Scope.of(common), _own_feature(model, feature)
    return properties.monotone(
        model, own, label, scope.given, scope.budget, tuple(order) or own.order, decreasing, scope.tables
    )

"""How groups fare, and which features reveal a group."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Unpack

from kcshell.api.common import Common, Scope
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.evaluation import CONFIDENCE
from kcshell.models.features import Feature
from kcshell.reasoning.auditing.results import Fairness, Proxies
from kcshell.reasoning.encoding.defaults import default_distribution
from kcshell.reasoning.formulas import Formula
from kcshell.shell.commands.properties import GROUP, VALUE, feature_or
from kcshell.shell.commands.topics import Asked, Topic
from kcshell.shell.evaluation import expressions
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.kinds import (
    ColumnName,
    Confidence,
    Eps,
    Exact,
    Label,
    Positive,
    Under,
    feature_check,
)
from kcshell.shell.language.syntax import Node
from kcshell.shell.session import Reply

topic = Topic("Fairness")


def _decider(context: Context, node: Node) -> object:
    """A binding comes before a column of its name."""
    expected = "a model, a formula or a column"
    if node.ungrouped.text in context.session.bindings:
        return expressions.expect(context, node, (Classifier, Formula), expected)
    return feature_or(context, node, (Classifier, Formula), expected)


_DECIDER = GROUP._replace(
    label="MODEL|F|COLUMN",
    convert=_decider,
    check=feature_check("a model, a formula or a column's name", Classifier, Formula, str),
)


def _named(value: Any) -> Any:
    return value.name if isinstance(value, Feature) else value


def _default_distribution(model: Classifier | Formula | str, groups: Sequence[Any], scope: Scope) -> object:
    from kcshell.reasoning.auditing.policies import training_of
    from kcshell.reasoning.formulas import as_formula

    if isinstance(model, str):
        tables = [table for table in scope.tables if model in table.by_name]
        return tables[0] if len(tables) == 1 else None
    formulas = [group for group in groups if isinstance(group, Formula)]
    names = [_named(group) for group in groups if not isinstance(group, Formula)]
    return training_of(model) or default_distribution(as_formula(model), scope.given, *formulas, also=names)


def _about_groups(asked: Asked) -> Reply:
    return Reply(asked.answer, " and ".join(asked.words[1:]), under=asked.default_under())


def _gathering_groups(context: Context, call: "partial[Fairness]") -> Fairness:
    """The shell gives each group as an argument, and the function takes them as one."""
    settings = {"given": context.given, "confidence": context.confidence or context.session.confidence}
    return call.func(call.args[0], call.args[1:], **{**context.settings(), **settings, **call.keywords})


@topic.function(
    "f = fairness m, sex --label approve; assert f.difference <= 0.3",
    "fairness m, sex, housing --label approve --reference male, own --min-rows 30",
    "fairness m, age < 25 --label approve --under m",
    "fairness m == approve & age >= 21, sex --label approve",
    "fairness decision, sex --label approve --under d",
    arguments=2,
    gives="number",
    reply=_about_groups,
    shell=_gathering_groups,
)
def fairness(
    model: Annotated[Any, _DECIDER],
    by: Sequence[Annotated[Any, GROUP]],
    label: Label | None = None,
    *,
    target: ColumnName | None = None,
    under: Under = None,
    reference: Sequence[Annotated[Any, VALUE]] = (),
    min_rows: Positive | None = None,
    eps: Eps = None,
    exact: Exact = False,
    confidence: Confidence = None,
    **common: Unpack[Common],
) -> Fairness:
    """A label's rate in each group, how far apart the groups are, and the decisions that the group alters.

    model: a model, a formula, or the name of a column of recorded decisions
    by: the features or formulas that make the groups; several give their intersections
    label: the label whose rates are compared; for a formula, the one that true stands for
    target: for the error rates of a formula or a column, the column that it predicts
    under: by default the training table, or else as for prob
    reference: the group that each rate is divided by, as one value for each feature
    min_rows: compare only the groups with at least this many rows
    confidence: of the intervals under a table, by default 0.95; elsewhere, accept a sampled interval

    >>> sorted(kc.fairness(m, "sex", "approve").groups)
    ['female', 'male']
    """
    from kcshell.reasoning.auditing import fairness as reasoning

    if target is not None and (label is None or isinstance(model, Classifier)):
        raise KcshellError("--class is for a formula or a column, with the --label that true stands for")
    scope, model = Scope.of(common), _named(model)
    under = _default_distribution(model, by, scope) if under is None else under
    options = reasoning.FairnessOptions(target, reference, min_rows, confidence or CONFIDENCE)
    question = model, [*map(_named, by)], label, under, scope.given, scope.number(eps, exact, confidence)
    return reasoning.fairness(*question, scope.budget, scope.seed, scope.tables, options)


@topic.function("proxies m, sex", "proxies m, age < 25 --under d", arguments=2, reply=_about_groups)
def proxies(
    model: Classifier, feature: Annotated[Any, GROUP], *, under: Under = None, **common: Unpack[Common]
) -> Proxies:
    """The model's features, ranked by how much they reveal of this one, which the model need not read.

    under: by default the training table, or else as for prob

    >>> kc.proxies(m, "sex").features[0].feature
    'career_break'
    """
    from kcshell.reasoning.auditing import proxies as reasoning

    scope = Scope.of(common)
    under = _default_distribution(model, [feature], scope) if under is None else under
    return reasoning.proxies(model, _named(feature), under, scope.given, scope.budget)

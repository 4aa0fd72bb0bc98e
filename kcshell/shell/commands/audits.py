"""How groups fare."""

from functools import partial
from typing import Annotated, Any, Unpack

from kcshell.api.common import Common, Scope
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.reasoning.auditing.results import Fairness
from kcshell.reasoning.formulas import Formula, models_in
from kcshell.shell.commands.attributions import naming_the_table
from kcshell.shell.commands.topics import Topic
from kcshell.shell.evaluation import expressions
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Kind
from kcshell.shell.evaluation.kinds import (
    FORMULA,
    ColumnName,
    Confidence,
    Eps,
    Exact,
    Label,
    Subject,
    Under,
    feature_check,
)
from kcshell.shell.language.syntax import Node

topic = Topic("Fairness")


def _feature_or_formula(context: Context, node: Node) -> str | Formula:
    if node.rule == "name" and not expressions.is_binding(context, node):
        return node.literal("a feature")
    return expressions.formula(context, node)


_GROUPS = Kind(
    "FEATURE|F",
    _feature_or_formula,
    FORMULA.offers,
    formula=True,
    check=feature_check("a feature, its name or a formula", str, Formula),
)


@topic.function(
    "f = fairness m, sex --label approve; assert f.difference <= 0.3",
    "fairness m, age < 25 --label approve --under m",
    "fairness m == approve & age >= 21, sex --label approve",
    arguments=2,
    gives="number",
    reply=partial(naming_the_table, subject="{1}"),
)
def fairness(
    model: Subject,
    by: Annotated[Any, _GROUPS],
    label: Label | None = None,
    *,
    target: ColumnName | None = None,
    under: Under = None,
    eps: Eps = None,
    exact: Exact = False,
    confidence: Confidence = None,
    **common: Unpack[Common],
) -> Fairness:
    """A label's rate in each group, their largest difference, and the decisions that the group alone alters.

    label: the label whose rates are compared; for a formula, the one that true stands for
    target: for a formula's error rates, the column that it predicts; by default its models' class
    under: as for prob; by default the training table, or else the model

    >>> sorted(kc.fairness(m, "sex", "approve").groups)
    ['female', 'male']
    """
    from kcshell.reasoning.auditing import fairness as reasoning
    from kcshell.reasoning.auditing.policies import as_formula, training_of

    if target is not None and (label is None or isinstance(model, Classifier)):
        raise KcshellError("--class is for a formula, with the --label that true stands for")
    if under is None:
        under = training_of(model) or next(iter(models_in(as_formula(model))), None)
    if under is None:
        raise KcshellError("this formula holds no model, so name a table or a distribution with --under")
    scope = Scope.of(common)
    by, precision = by.name if isinstance(by, Feature) else by, scope.number(eps, exact, confidence)
    return reasoning.fairness(
        model, by, label, under, scope.given, precision, scope.budget, scope.seed, scope.tables, target
    )

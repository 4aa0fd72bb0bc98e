"""What each feature adds to a decision, and how groups fare."""

from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.models.table import Table
from kcshell.reasoning import shapley
from kcshell.reasoning.formulas import Formula
from kcshell.shell import expressions
from kcshell.shell.context import Context
from kcshell.shell.declarations import Kind, Option, Topic
from kcshell.shell.kinds import DISTRIBUTION, EPS, EXACT, FORMULA, GIVEN, LABEL, MODEL, ROWS, TABLE, precision
from kcshell.shell.session import Reply
from kcshell.shell.syntax import Node

topic = Topic("Attribution and fairness")


def _under_name(context: Context, under: object, model: Classifier) -> str:
    """The words for a default distribution. Those of a typed one replace them."""
    return f"the training table of {context.typed()}" if under is model.training else ""


@topic.command(
    "shap",
    "what each feature adds to the log-odds: exact interventional Shapley values",
    MODEL,
    ROWS,
    options=[
        Option("under", TABLE, "the background rows; by default the training table"),
        Option("label", LABEL, "whose odds; by default the later of two labels, or the decision among more"),
        Option("against", LABEL, "the label on the other side of the odds; by default the best other one"),
        GIVEN,
    ],
    examples=["shap m, d[7]", "shap m, d[0:5] --under (d where age < 30) --label no"],
)
def shap(
    context: Context,
    model: Classifier,
    rows: Table | Instance,
    under: Table | None = None,
    label: str | None = None,
    against: str | None = None,
) -> Reply:
    if (background := model.training if under is None else under) is None:
        raise KcshellError("this model came from a network, so give it background rows with --under TABLE")
    question = (background, shapley.Odds(label, against), context.given, context.budget)
    answer = (
        shapley.shap_table(model, rows, *question)
        if isinstance(rows, Table)
        else shapley.shap(model, rows, *question)
    )
    return Reply(answer, context.typed(), under=_under_name(context, background, model))


def _feature_or_formula(context: Context, node: Node) -> str | Formula:
    if node.rule == "name" and not expressions.is_binding(context, node):
        return node.literal("a feature")
    return expressions.formula(context, node)


@topic.command(
    "fairness",
    "a label's rate in each group, their largest difference, and the decisions that the group alone alters",
    MODEL,
    Kind("FEATURE|F", _feature_or_formula, FORMULA.offers, formula=True),
    options=[
        Option("label", LABEL, "the label whose rates are compared", required=True),
        Option("under", DISTRIBUTION, "as for prob; by default the training table, or else the model"),
        GIVEN,
        EPS,
        EXACT,
    ],
    examples=[
        "f = fairness m, sex --label yes; assert f.difference <= 0.1",
        "fairness m, age < 25 --label yes --under m",
    ],
    gives="number",
)
def fairness(
    context: Context,
    model: Classifier,
    by: str | Formula,
    label: str,
    under: object = None,
    eps: float | None = None,
    exact: bool = False,
) -> Reply:
    from kcshell.reasoning.fairness import fairness

    under = (model.training or model) if under is None else under
    wanted, seed = precision(context, eps, exact), context.session.fresh_seed()
    answer = fairness(model, by, label, under, context.given, wanted, context.budget, seed)
    return Reply(answer, context.typed(1), under=_under_name(context, under, model))

"""What each feature adds to a decision."""

from typing import Annotated, Unpack

from kcshell.api.common import Common, Scope
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.table import Table
from kcshell.reasoning.auditing import shapley
from kcshell.reasoning.auditing.attributions import Attribution, Attributions
from kcshell.reasoning.formulas import Formula
from kcshell.shell.commands.topics import Asked, Topic
from kcshell.shell.evaluation.kinds import (
    MODEL,
    Frame,
    Label,
    Rows,
    value_of,
)
from kcshell.shell.session import Reply

topic = Topic("Attribution")

_SCORED = value_of("MODEL", "a model", Classifier, Formula)._replace(offers=MODEL.offers, formula=False)
"""A formula is let through, so that its error can say why it will not do."""


def naming_the_table(asked: Asked, subject: str = "{0}") -> Reply:
    """With words for the default distribution. Those of a typed one replace them."""
    from kcshell.reasoning.auditing.policies import training_of

    default = asked.answer.under is training_of(asked.values[0])
    owner = "the model in " * isinstance(asked.values[0], Formula) + asked.words[0]
    return asked.reply(subject)._replace(under=f"the training table of {owner}" if default else "")


@topic.function(
    "shap m, d[7]",
    "shap m, d[0:5] --under (d where age < 30) --label refuse",
    arguments=2,
    reply=naming_the_table,
)
def shap(
    model: Annotated[Classifier | Formula, _SCORED],
    rows: Rows,
    *,
    under: Frame | None = None,
    label: Label | None = None,
    against: Label | None = None,
    **common: Unpack[Common],
) -> Attribution | Attributions:
    """What each feature adds to the log-odds: exact interventional Shapley values.

    under: the background rows; by default the training table
    label: whose odds; by default the later of two labels, or the decision among more
    against: the label on the other side of the odds; by default the best other one

    >>> len(kc.shap(m, d.row(7)).values) == len(m.features)
    True
    """
    if isinstance(model, Formula):
        raise KcshellError(
            "shap divides a score among the features, and a formula is only true or false; "
            "give it a model, or ask `why` of the formula"
        )
    if (background := model.training if under is None else under) is None:
        raise KcshellError("this model has no training table, so give it background rows with --under")
    scope = Scope.of(common)
    question = background, shapley.Odds(label, against), scope.given, scope.budget
    if isinstance(rows, Table):
        return shapley.shap_table(model, rows, *question)
    return shapley.shap(model, rows, *question)

"""What each feature adds to a decision."""

from typing import Annotated, Unpack

from kcshell.api.common import Common, Scope
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.prediction import NO_VALUE
from kcshell.models.table import Table
from kcshell.reasoning.auditing import shapley
from kcshell.reasoning.auditing.attributions import Attribution, Attributions, Notice, Reference
from kcshell.reasoning.explaining.partial_instances import Reducer
from kcshell.reasoning.formulas import Formula
from kcshell.reasoning.results import Unanswered
from kcshell.shell.commands.topics import Asked, Topic
from kcshell.shell.evaluation.kinds import MODEL, Frame, Label, Positive, Rows, SeparateRows, value_of
from kcshell.shell.session import Reply
from kcshell.shell.views.notices import Notices, notice_table

topic = Topic("Attribution")

_SCORED = value_of("MODEL", "a model", Classifier, Formula)._replace(offers=MODEL.offers, formula=False)
"""A formula is let through, so that its error can say why it will not do."""


@topic.function(
    "shap m, d[7]",
    "shap m, d[0:5] --under (d where age < 30) --label refuse",
    arguments=2,
    reply=lambda asked: asked.reply()._replace(under=asked.default_under()),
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


def _naming_the_reference(asked: Asked) -> Reply:
    default = asked.options.get("under") is None
    return asked.reply()._replace(under=f"the training table of {asked.words[0]}" if default else "")


@topic.function(
    "adverse m, d[0] --label approve",
    "letters = adverse m, (d where m == refuse) --label approve --top 3 --reference all",
    arguments=2,
    reply=_naming_the_reference,
)
def adverse(
    model: Classifier,
    rows: SeparateRows,
    label: Label,
    *,
    top: Positive = 4,
    reference: Reference | None = None,
    under: Frame | None = None,
    **common: Unpack[Common],
) -> Notice | Notices:
    """The features that cost an applicant the most against a label, worst first.

    label: the label that the applicant wanted
    top: at most this many factors; by default 4
    reference: compare with the rows just above the cutoff (the default), all rows, or the best values
    under: the reference rows; by default the training table

    >>> len(kc.adverse(m, d.select(kc.holds(~approved, d)).row(0), "approve", top=2).factors)
    2
    """
    from kcshell.reasoning.auditing.adverse import notices

    if reference == "best" and under is not None:
        raise KcshellError("--reference best uses no rows; leave out --under")
    under = model.training if under is None and reference != "best" else under
    if under is None and reference not in (None, "best"):
        raise KcshellError("this model has no training table, so give it reference rows with --under")
    scope = Scope.of(common)
    if not isinstance(rows, Table):
        reducer = Reducer(model, scope.given, rows, scope.budget)
        left_out = {name: NO_VALUE for name in reducer.reduced(rows).unknown if name not in rows}
        table = Table.of_one({**rows, **left_out})
        [one] = notices(model, table, label, top, reference, under, scope.given, scope.budget)
        if isinstance(one, Unanswered):
            raise KcshellError(one.notes[0])
        return one
    found = notices(model, rows, label, top, reference, under, scope.given, scope.budget)
    return notice_table(rows, found)

"""Whether further observations could alter a decision."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from kcshell.api.common import Common, Scope
from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.models.prediction import require_readable
from kcshell.models.table import Table
from kcshell.reasoning.explaining.partial_instances import require_spelling
from kcshell.reasoning.formulas import Decision
from kcshell.reasoning.queries.same_decision import SameDecision
from kcshell.shell.commands.row_answers import for_rows
from kcshell.shell.commands.topics import Topic
from kcshell.shell.evaluation.kinds import Confidence, Eps, Exact, FeatureName, SeparateRows, Under
from kcshell.shell.views.tabulated import Tabulated

topic = Topic("Partial evidence")


@topic.function(
    "sdp m, {sex=female, housing=rent}", "sdp m, {sex=female} --observe housing", arguments=2, gives="number"
)
def sdp(
    model: Classifier,
    rows: SeparateRows,
    *,
    observe: Sequence[FeatureName] = (),
    under: Under = None,
    eps: Eps = None,
    exact: Exact = False,
    confidence: Confidence = None,
    **common: Unpack[Common],
) -> SameDecision | Tabulated:
    """The same-decision probability: that observing the rest of a partial instance leaves its decision.

    observe: the features that will be observed; by default all that the instance lacks
    under: the distribution of the unobserved features; by default the model's own

    >>> 0.5 < kc.sdp(m, {"sex": "female", "housing": "rent"}).lower < 1
    True
    """
    from kcshell.reasoning.queries.same_decision_bounds import same_decision

    scope = Scope.of(common)
    precision = scope.number(eps, exact, confidence)
    if isinstance(rows, Table):
        present = tuple(feature for feature in model.features if feature.name in rows.by_name)
        require_readable(replace(model, features=present), rows)
    else:
        require_spelling(Decision(model, 0), scope.given, rows)

    def answer(instance: Instance) -> SameDecision:
        rest = scope.given, precision, scope.budget, under, scope.seed, scope.tables
        return same_decision(model, instance, observe, *rest)

    return for_rows(rows, scope.budget, answer)

"""Changes that alter a decision."""

from collections.abc import Iterable
from typing import Unpack

from kcshell.api import operands
from kcshell.api.common import Common, Scope
from kcshell.models.classifier import Classifier
from kcshell.reasoning.results import (
    Flip,
)
from kcshell.shell.commands.row_answers import Most, for_rows
from kcshell.shell.commands.topics import Topic
from kcshell.shell.evaluation.kinds import Label, NamedFeature, SeparateRows, Subject
from kcshell.shell.views.tabulated import Tabulated

topic = Topic("Changing a decision")


@topic.function("flip m, d[7] --keep age, sex", "flip m, d[7] --all", "ways = flip m, d[0:20]", arguments=2)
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
    rest = scope.given, scope.budget, to, kept, all or limit is not None, limit
    return for_rows(row, scope.budget, lambda one: flips.flip(subject, one, *rest))

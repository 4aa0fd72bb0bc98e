"""Asking a question about an instance of each row of a table."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, TypeVar

from kcshell.api.common import Scope
from kcshell.budget import Budget
from kcshell.errors import BudgetError, RowError
from kcshell.models.features import Instance
from kcshell.models.table import Table
from kcshell.reasoning.explaining.partial_instances import Reducer, S
from kcshell.reasoning.formulas import Formula
from kcshell.reasoning.results import Explanation, FeatureSet, Flip, Unanswered
from kcshell.shell.evaluation.kinds import Positive
from kcshell.shell.views.tabulated import RowAnswer, Tabulated, answer_rows, tabulated

A = TypeVar("A", bound=RowAnswer)
E = TypeVar("E", Explanation, FeatureSet, Flip)
Most = Annotated[Positive | None, "stop after this many"]

_BYTES_PER_VALUE = 500
_LETTERS_PER_VALUE = 10


def explain_rows(
    subject: S, rows: Table | Instance, scope: Scope, explain: Callable[[S, Instance, Formula], E]
) -> E | Tabulated:
    """`for_rows`, where `explain(subject, instance, given)` gets a question without the unknown features."""
    reducer = Reducer(subject, scope.given, rows, scope.budget)

    def one(instance: Instance) -> E:
        reduced = reducer.reduced(instance)
        found = explain(reduced.subject, reduced.known(instance), reduced.given)
        return replace(found, unknown=reduced.unknown) if reduced.unknown else found

    return for_rows(rows, scope.budget, one, reducer.unknown)


def for_rows(
    rows: Table | Instance,
    budget: Budget,
    explain: Callable[[Instance], A],
    unknown: Callable[[Instance], tuple[str, ...]] = lambda _: (),
) -> A | Tabulated:
    """One answer for an instance, and a table of them for a table. An answer's view must have a `table`.

    A row that has no answer gets a status, with its `unknown` features.
    """
    from kcshell.reasoning.explaining.explainer import each_row

    def row(instance: Instance) -> A | Unanswered:
        try:
            return explain(instance)
        except RowError as error:
            return Unanswered(status=error.status, notes=(str(error),), unknown=unknown(instance))

    if not isinstance(rows, Table):
        return explain(rows)
    answers, lines, notes, values = [], [], [], 0
    try:
        for answer in each_row(rows, row, budget):
            answers.append(answer)
            lines.append(answer_rows(answer))
            values += sum(len(cell) for line in lines[-1] for cell in line.values()) // _LETTERS_PER_VALUE
            values += len(rows.columns) // 10  # it may hold its instance too
            if len(answers) < len(rows):
                budget.reserve(_BYTES_PER_VALUE * values, "the answers")
    except BudgetError as error:
        notes.append(f"stopped after {len(answers):,} rows: {error}")
    return tabulated(Tabulated, rows, answers, lines, tuple(notes))

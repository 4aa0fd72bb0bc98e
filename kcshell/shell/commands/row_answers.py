"""Asking a question about an instance of each row of a table."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.models.features import Instance
from kcshell.models.table import Table
from kcshell.shell.evaluation.kinds import Positive
from kcshell.shell.views.tabulated import RowAnswer, Tabulated, answer_rows, tabulated

A = TypeVar("A", bound=RowAnswer)
Most = Annotated[Positive | None, "stop after this many"]

_BYTES_PER_VALUE = 500
_LETTERS_PER_VALUE = 10


def for_rows(rows: Table | Instance, budget: Budget, explain: Callable[[Instance], A]) -> A | Tabulated:
    """One answer for an instance, and a table of them for a table. An answer's view must have a `table`."""
    from kcshell.reasoning.explaining.explainer import each_row

    if not isinstance(rows, Table):
        return explain(rows)
    answers, lines, notes, values = [], [], [], 0
    try:
        for answer in each_row(rows, explain, budget):
            answers.append(answer)
            lines.append(answer_rows(answer))
            values += sum(len(cell) for line in lines[-1] for cell in line.values()) // _LETTERS_PER_VALUE
            values += len(rows.columns) // 10  # it may hold its instance too
            if len(answers) < len(rows):
                budget.reserve(_BYTES_PER_VALUE * values, "the answers")
    except BudgetError as error:
        notes.append(f"stopped after {len(answers):,} rows: {error}")
    return tabulated(rows, answers, tuple(notes), lines)

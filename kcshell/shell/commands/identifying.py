"""Gives --id to every command that takes a table, and tells each answer about rows which they were."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Annotated, Any

from kcshell.api.checks import parameters
from kcshell.errors import KcshellError
from kcshell.models.identities import Row
from kcshell.models.table import Table
from kcshell.shell.evaluation.declarations import Kind
from kcshell.shell.evaluation.kinds import ROWS, ColumnName
from kcshell.shell.views.identities import about

_ID = inspect.Parameter(
    "id",
    inspect.Parameter.KEYWORD_ONLY,
    default=None,
    annotation=Annotated[ColumnName | None, "the column that identifies the rows"],
)


def identifying(function: Callable[..., Any], arguments: int) -> Callable[..., Any]:
    """The function with the keyword `id`, if a table is among its first `arguments`."""
    kinds = ((p.name, tag) for p in parameters(function)[:arguments] if not p.many for tag in p.tags)
    tables = [(name, kind) for name, kind in kinds if isinstance(kind, Kind) and "TABLE" in kind.label]
    if not tables:
        return function
    (name, kind), signature = tables[0], inspect.signature(function)

    @wraps(function)
    def identified(*args: Any, id: str | None = None, **keywords: Any) -> Any:
        bound = signature.bind(*args, **keywords)
        if id is not None:
            bound.arguments[name] = _identified_by(bound.arguments.get(name), id)
        answer = function(*bound.args, **bound.kwargs)
        return about(answer, bound.arguments.get(name)) if kind.label == ROWS.label else answer

    widened = sorted([*signature.parameters.values(), _ID], key=lambda parameter: parameter.kind)
    vars(identified)["__signature__"] = signature.replace(parameters=widened)
    return identified


def _identified_by(rows: object, name: str) -> Table | Row:
    if isinstance(rows, Table):
        return rows.identified_by(name)
    if not isinstance(rows, Row):
        raise KcshellError("--id names a column, so it needs a table or one of its rows")
    return Row(rows, replace(rows.identity, id=Table.of_one(rows).identified_by(name).identities.at(0).id))

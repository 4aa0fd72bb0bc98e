"""Which rows an answer is about, in text, JSON and saved tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from kcshell.models.columns import Column
from kcshell.models.identities import Identified, Identities, Row, RowIdentity
from kcshell.models.spelling import MISSING
from kcshell.models.table import Table
from kcshell.reasoning.results import Answer, Verdict
from kcshell.shell.output.blocks import Block
from kcshell.shell.views.base import Fields, excerpt

A = TypeVar("A")


def about(answer: A, rows: object) -> A:
    """The answer, knowing the rows that were asked about. In a table of answers, `row` says which."""
    if not isinstance(answer, Identified) or answer.identity or not isinstance(rows, Row | Table):
        return answer
    if isinstance(rows, Row) and isinstance(answer, Answer) and not isinstance(answer, Verdict):
        return replace(answer, identity=rows.identity)
    known = Identities.of_one(rows.identity) if isinstance(rows, Row) else rows.identities
    return replace(answer, identity=_of_lines(answer, known) if isinstance(answer, Table) else known)


def _of_lines(answers: Table, known: Identities) -> Identities:
    if len(known.numbers) == 1:
        return replace(known.select(np.zeros(len(answers), np.int64)), answered=True)
    row = answers.column("row")
    return replace(known.select(np.array([*map(int, row.texts)], np.int64)[row.codes]), answered=True)


def identity_of(value: object) -> Identities | RowIdentity | None:
    """That of a row or an answer. A table of data speaks for itself."""
    known = value.identity if isinstance(value, Identified | Row) else None
    return None if isinstance(value, Table) and not value.identities.answered else known


def identity_fields(value: object) -> Fields:
    known = identity_of(value)
    return {"source_row": known.source_row, "id": known.id} if known else {}


def identity_text(value: object) -> Iterator[Block]:
    """For an answer about one row, whatever its position does not tell."""
    known = identity_of(value)
    if isinstance(known, Identities) and len(known.numbers) == 1 and not isinstance(value, Table):
        known = known.at(0)
    if isinstance(known, RowIdentity) and known.details:
        yield f"  source row {known.source_row}" + ("" if known.id is None else f", id {known.id}")


def with_identity(table: Table, value: object) -> Table:
    """The table of an answer, with the columns `source_row` and, if there are ids, `id` at its end."""
    if (known := identity_of(value)) is None or isinstance(value, Row):
        return table
    if not isinstance(value, Table):
        known = _of_lines(table, Identities.of_one(known) if isinstance(known, RowIdentity) else known)
    assert isinstance(known, Identities)
    added = [Column.of("source_row", map(str, known.source_row))]
    added += [replace(known.ids, name="id", nominal=True)] if known.ids else []
    own = table.by_name.get("source_row")
    if own and own.numbers is not None and np.array_equal(own.numbers[own.codes], known.numbers):
        return table
    named = (replace(c, name=f"{c.name}.1") if c.name in table.by_name else c for c in added)
    return Table((*table.columns, *named), table.notes, identity=known)


def rows_excerpt(
    known: Identities, header: Sequence[str], row: Callable[[int], Sequence[str]]
) -> list[Block]:
    """The first rows, each after its number in the file and its id."""
    count = len(known.numbers)
    first = "row" if not known.answered and (known.numbers == np.arange(count)).all() else "source_row"

    def line(i: int) -> list[str]:
        own = known.at(i)
        return [str(own.source_row), *([own.id or MISSING] if known.ids else []), *row(i)]

    return excerpt([first, *(["id"] if known.ids else []), *header], count, line)

"""One answer for each row of a table, as a table. Any answer whose view has a `table` may be among them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from kcshell.models.features import Instance
from kcshell.models.table import Identified, Table
from kcshell.shell.output.blocks import Block
from kcshell.shell.output.numbers import plural
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.base import Fields, View, excerpt, register, view_of
from kcshell.shell.views.identities import about, identity_fields, rows_excerpt, with_identity
from kcshell.shell.views.sheets import Cell, sheet


class RowAnswer(Protocol):
    @property
    def met(self) -> bool: ...
    @property
    def source_row(self) -> Any: ...
    @property
    def id(self) -> Any: ...
    @property
    def method(self) -> str: ...
    @property
    def ignored(self) -> Mapping[str, tuple[str, ...]]: ...


@dataclass(frozen=True, eq=False, repr=False)
class Tabulated(Table):
    """A row for each reason, change or set of features in `answers`, which has one answer per instance."""

    answers: tuple[RowAnswer, ...] = ()
    met: bool = True
    ignored: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    method: str = ""

    @property
    def source_row(self) -> list[int]:
        """One for each of `answers`. Those of the lines are a column."""
        return [answer.source_row for answer in self.answers]

    @property
    def id(self) -> list[str | None] | None:
        return [answer.id for answer in self.answers] if self.identities.ids else None


def decision_word(decision: str | bool) -> str:
    return decision if isinstance(decision, str) else str(decision).lower()


def decision_text(decision: str | bool, reply: Reply) -> str:
    return f"{reply.subject} {'decides' if isinstance(decision, str) else 'is'} {decision_word(decision)}"


def answer_table(decision: str | bool, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Table:
    """The table of an answer about one instance."""
    return sheet(["row", "decision", *header], (["0", decision_word(decision), *row] for row in rows))


def answer_rows(answer: RowAnswer) -> list[Instance]:
    convert = view_of(answer).table
    assert convert is not None
    table = convert(answer)
    return [table.row(i) for i in range(len(table))]


def tabulated(
    asked: Table,
    answers: Sequence[RowAnswer],
    notes: tuple[str, ...] = (),
    lines: Iterable[list[Instance]] | None = None,
) -> Tabulated:
    """The answers for the first rows of `asked`. `lines` are their `answer_rows`, if those are at hand."""
    lines = map(answer_rows, answers) if lines is None else lines
    rows = [{"row": "", **line} | {"row": str(i)} for i, own in enumerate(lines) for line in own]
    table = Tabulated(
        Table.of(rows, rows[0] if rows else ["row", "decision"]).columns,
        notes,
        tuple(_numbered(answer, asked, i) for i, answer in enumerate(answers)),
        not notes and all(answer.met for answer in answers),
        answers[0].ignored if answers else {},
        ", ".join(dict.fromkeys(answer.method for answer in answers)),
    )
    table = about(table, asked)
    return replace(table, columns=with_identity(table, table).columns)


def _numbered(answer: Any, asked: Table, row: int) -> Any:
    return replace(answer, identity=asked.identities.at(row)) if isinstance(answer, Identified) else answer


def _tabulated_text(table: Tabulated, reply: Reply, _: Session) -> Iterator[Block]:
    yield f"{plural(len(table), 'row')}, for {plural(len(table.answers), 'decision')} of {reply.subject}"
    if table.identity is None:  # from an older file
        yield from excerpt(list(table.by_name), len(table), lambda i: list(table.row(i).values()))
    else:
        shown = [c for c in table.columns if c.name not in ("row", "source_row", "id")]
        yield from rows_excerpt(
            table.identities, [c.name for c in shown], lambda i: [c.texts[c.codes[i]] for c in shown]
        )
    if not table.met:
        yield "  the budget ran out, so some answers are missing or unproved"


def _tabulated_fields(table: Tabulated, reply: Reply, session: Session) -> Fields:
    answers = [
        identity_fields(answer) | view_of(answer).fields(answer, reply, session) for answer in table.answers
    ]
    return {"rows": len(table), "columns": list(table.by_name), "answers": answers, "met": table.met} | {
        "source_row": table.source_row,
        "id": table.id,
    }


register(Tabulated, View("a table", _tabulated_text, _tabulated_fields))

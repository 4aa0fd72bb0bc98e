"""One answer for each row of a table, as a table. Any answer whose view has a `table` may be among them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from kcshell.errors import KcshellError
from kcshell.models.columns import Column
from kcshell.models.features import Instance
from kcshell.models.spelling import MISSING
from kcshell.models.table import Table
from kcshell.reasoning.results import InstanceAnswer, Unanswered
from kcshell.shell.output.blocks import Block
from kcshell.shell.output.numbers import plural
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.base import Fields, View, excerpt, listing, register, view_of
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


T = TypeVar("T", bound=Tabulated)


def decision_word(decision: str | bool) -> str:
    return decision if isinstance(decision, str) else str(decision).lower()


def decision_text(decision: str | bool, reply: Reply) -> str:
    return f"{reply.subject} {'decides' if isinstance(decision, str) else 'is'} {decision_word(decision)}"


def answer_table(decision: str | bool, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Table:
    """The table of an answer about one instance."""
    return sheet(["row", "decision", *header], (["0", decision_word(decision), *row] for row in rows))


def with_unknown(view: View, meaning: str) -> View:
    """The view of an `InstanceAnswer`, which also names its unknown features and says what follows."""

    def text(answer: InstanceAnswer, reply: Reply, session: Session) -> Iterator[Block]:
        yield from view.text(answer, reply, session)
        if answer.unknown:
            yield f"  unknown, and summed out: {listing(answer.unknown, 20)}"
            yield f"  {meaning}"

    def fields(answer: InstanceAnswer, reply: Reply, session: Session) -> Fields:
        return view.fields(answer, reply, session) | {"unknown": answer.unknown}

    def table(answer: InstanceAnswer) -> Table:
        assert view.table is not None
        own = view.table(answer)
        if not answer.unknown:
            return own
        return Table((*own.columns, Column.of("unknown", [", ".join(answer.unknown)] * len(own))))

    return view._replace(text=text, fields=fields, table=view.table and table)


def answer_rows(answer: RowAnswer) -> list[Instance]:
    convert = view_of(answer).table
    assert convert is not None
    table = convert(answer)
    return [table.row(i) for i in range(len(table))]


def tabulated(
    kind: type[T],
    asked: Table,
    answers: Sequence[RowAnswer],
    lines: Iterable[list[Instance]],
    notes: tuple[str, ...] = (),
) -> T:
    """The answers for the first rows of `asked`. `lines` has the `answer_rows` of each."""
    if sum(getattr(answer, "status", "") == "excluded" for answer in answers) == len(asked) > 0:
        raise KcshellError("every row of the table breaks what is assumed or given")
    rows = [{"row": "", **line} | {"row": str(i)} for i, own in enumerate(lines) for line in own]
    names = dict.fromkeys(["row", "decision", *(name for row in rows for name in row)])
    blanks = {"unknown": "", "status": "answered", "why_not": ""}
    ordered = [*(name for name in names if name not in blanks), *(name for name in blanks if name in names)]
    ordered = ordered if any(isinstance(answer, Unanswered) for answer in answers) else [*names]
    table = kind(
        tuple(Column.of(n, (row.get(n, blanks.get(n, MISSING)) for row in rows)) for n in ordered),
        notes,
        tuple(
            replace(answer, identity=asked.identities.at(i)) for i, answer in enumerate(list[Any](answers))
        ),
        not notes and all(answer.met for answer in answers),
        next((answer.ignored for answer in answers if answer.ignored), {}),
        ", ".join(dict.fromkeys(answer.method for answer in answers if answer.method)),
    )
    table = about(table, asked)
    return replace(table, columns=with_identity(table, table).columns)


def blanked(table: Table) -> Table:
    """An answer's table for people to read: a cell that does not apply is empty, where it was missing."""
    columns = (replace(c, texts=tuple("" if t == MISSING else t for t in c.texts)) for c in table.columns)
    return Table(tuple(columns), identity=table.identity)


def _tabulated_text(table: Tabulated, reply: Reply, _: Session) -> Iterator[Block]:
    yield f"{plural(len(table), 'row')}, for {plural(len(table.answers), 'decision')} of {reply.subject}"
    if table.identity is None:  # from an older file
        yield from excerpt(list(table.by_name), len(table), lambda i: list(table.row(i).values()))
    else:
        names = [name for name in table.by_name if name not in ("row", "source_row", "id")]
        cells = blanked(table)
        yield from rows_excerpt(table.identities, names, lambda i: [*map(cells.row(i).__getitem__, names)])
    yield from rows_remarks(table)
    if ran_out(table):
        yield "  the budget ran out, so some answers are missing or unproved"


def ran_out(table: Tabulated) -> bool:
    """Whether the budget, and not only a row without an answer, is why the table is not `met`."""
    unmet = [answer for answer in table.answers if not answer.met]
    return not table.met and (not unmet or not all(isinstance(answer, Unanswered) for answer in unmet))


def rows_remarks(table: Tabulated) -> Iterator[Block]:
    """How many rows are partial, and how many have no answer."""
    answers: Sequence[object] = table.answers
    if partial := sum(bool(answer.unknown) for answer in answers if isinstance(answer, InstanceAnswer)):
        yield f"  in {plural(partial, 'row')}, unknown features are summed out, and taken to stay unknown"
    statuses = Counter(answer.status for answer in answers if isinstance(answer, Unanswered))
    if statuses:
        yield "  rows with no answer: " + ", ".join(f"{n:,} {status}" for status, n in statuses.items())


def tabulated_fields(table: Tabulated, reply: Reply, session: Session) -> Fields:
    answers = [
        identity_fields(answer) | view_of(answer).fields(answer, reply, session) for answer in table.answers
    ]
    return {
        "rows": len(table),
        "columns": list(table.by_name),
        "answers": answers,
        "met": table.met,
        "source_row": table.source_row,
        "id": table.id,
    }


def _unanswered_text(found: Unanswered, *_: object) -> Iterator[Block]:
    yield f"no answer: the row is {found.status}"


def _unanswered_fields(found: Unanswered, *_: object) -> Fields:
    return {"decision": None, "status": found.status, "why_not": found.notes[0], "met": found.met}


def _unanswered_table(found: Unanswered) -> Table:
    return answer_table(MISSING, ["status", "why_not"], [[found.status, found.notes[0]]])


register(
    Unanswered,
    with_unknown(
        View("a row's status", _unanswered_text, _unanswered_fields, table=_unanswered_table),
        "give these values to get an answer",
    ),
)
register(Tabulated, View("a table", _tabulated_text, tabulated_fields))

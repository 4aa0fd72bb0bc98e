"""The factors behind a refusal, for one applicant or for a table of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kcshell.models.features import Instance
from kcshell.models.spelling import MISSING, format_number
from kcshell.models.table import Table
from kcshell.reasoning.auditing.attributions import Notice
from kcshell.reasoning.results import Unanswered
from kcshell.shell.output.blocks import Block, Hinted
from kcshell.shell.output.numbers import plural, spell_figure
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import distribution_name
from kcshell.shell.views.base import Fields, View, first_rows, register
from kcshell.shell.views.identities import rows_excerpt
from kcshell.shell.views.tabulated import (
    Tabulated,
    answer_rows,
    blanked,
    ran_out,
    rows_remarks,
    tabulated,
    tabulated_fields,
    with_unknown,
)

_HEADER = ("row", "decision", "rank", "feature", "value", "points", "enough")
_ENOUGH = {
    True: "improving these alone can reach {}",
    False: "improving these alone cannot reach {}",
    None: "the budget ran out before it was known whether improving these alone can reach {}",
}


@dataclass(frozen=True, eq=False, repr=False)
class Notices(Tabulated):
    """A row for each factor of each refusal. `answers` has a notice for every row that was asked about."""

    answers: tuple[Notice | Unanswered, ...] = ()


def _lines(notice: Notice) -> list[Instance]:
    """A refusal with no factor still has a line, so that nobody is overlooked."""
    if notice.decision == notice.label:
        return []
    enough = MISSING if notice.enough is None else str(notice.enough).lower()
    factors = [(str(i), f.feature, f.value, format_number(f.points)) for i, f in enumerate(notice.factors, 1)]
    return [
        dict(zip(_HEADER, ("0", notice.decision, *factor, enough), strict=True))
        for factor in factors or [(MISSING,) * 4]
    ]


def notice_table(asked: Table, notices: Sequence[Notice | Unanswered]) -> Notices:
    def lines(found: Notice | Unanswered) -> list[Instance]:
        if isinstance(found, Unanswered):
            return [{**dict.fromkeys(_HEADER, MISSING), **line} for line in answer_rows(found)]
        return answer_rows(found) if found.unknown else _lines(found)

    table = tabulated(Notices, asked, notices, map(lines, notices))
    if not len(table):
        table = replace(table, columns=(*Table.of([], _HEADER).columns, *table.columns[2:]))
    notes = Counter(note for notice in notices for note in notice.notes)
    return replace(table, notes=tuple(f"for {plural(n, 'row')}: {note}" for note, n in notes.items()))


def _method(notice: Notice, reply: Reply, session: Session) -> str:
    gap = "  the points are how far each feature's score falls below"
    if notice.reference == "best":
        return Hinted(
            f"{gap} that of its best value, the others unchanged",
            "; --under compares with applicants instead",
        )
    rows = f"{plural(notice.background, 'row')} of {reply.under or session.title_of(notice.under)}"
    if notice.reference == "all":
        return f"{gap} its mean over all {rows}"
    return f"{gap} its mean over the {rows} that get {notice.label} most narrowly"


def _apart(score: float, threshold: float) -> tuple[str, str]:
    """With the digits that it takes to tell them apart, if they differ.

    >>> _apart(-0.903239, 0), _apart(599.96, 600)
    (('-0.9032', '0'), ('599.96', '600'))
    """
    pairs = [(spell_figure(score, digits), spell_figure(threshold, digits)) for digits in range(4, 18)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])


def _notice_text(notice: Notice, reply: Reply, session: Session) -> Iterator[Block]:
    if notice.decision == notice.label:
        yield f"{reply.subject} decides {notice.label}, so there is nothing adverse to give notice of"
        return
    count = plural(len(notice.factors), "factor")
    yield f"{reply.subject} decides {notice.decision}, not {notice.label}; {count}, worst first:"
    rows = [[f.feature, f.value, spell_figure(f.points)] for f in notice.factors]
    if rows:
        yield from first_rows(["feature", "value", "points"], rows)
    assert notice.score is not None and notice.threshold is not None
    score, threshold = _apart(notice.score, notice.threshold)
    yield f"  the {notice.unit} of {notice.label} is {score}, and the threshold is {threshold}"
    yield f"  {_ENOUGH[notice.enough].format(notice.label)}"
    yield _method(notice, reply, session)


def _notice_fields(notice: Notice, reply: Reply, session: Session) -> Fields:
    names = ("decision", "label", "enough", "score", "threshold", "unit", "reference", "background", "met")
    return {
        "factors": [vars(factor) for factor in notice.factors],
        **{name: getattr(notice, name) for name in names},
        "under": None if notice.under is None else distribution_name(notice.under, reply, session),
    }


def _notices_text(table: Notices, reply: Reply, session: Session) -> Iterator[Block]:
    notices = [notice for notice in table.answers if isinstance(notice, Notice)]
    if not notices:
        yield f"no row has a notice from {reply.subject}"
        yield from rows_remarks(table)
        return
    label = notices[0].label
    refused = [notice for notice in notices if notice.decision != label]
    rows = f"{len(refused):,} of {plural(len(notices), 'row')}"
    if not refused:
        yield f"{reply.subject} does not decide {label} for {rows}"
        yield from rows_remarks(table)
        return
    yield f"{reply.subject} does not decide {label} for {rows}; their factors, worst first:"
    names, lines = [name for name in (*_HEADER[1:], "status") if name in table.by_name], blanked(table)

    def cells(index: int) -> list[str]:
        row = lines.row(index)
        if row["points"]:  # a factor, whose value may really be missing
            row.update(points=spell_figure(float(row["points"])), value=row["value"] or MISSING)
        return [row[name] for name in names]

    yield from rows_excerpt(table.identities, names, cells)
    yield f"  for {sum(notice.enough is True for notice in refused):,} of them, {_ENOUGH[True].format(label)}"
    yield from dict.fromkeys(
        _method(notice, reply, session) for notice in {n.decision: n for n in refused}.values()
    )
    yield from rows_remarks(table)
    if ran_out(table):
        yield "  the budget ran out, so for some it is unknown whether these are enough"


def _notice_table(notice: Notice) -> Table:
    return Table.of(_lines(notice), _HEADER)


register(
    Notice,
    with_unknown(
        View("a notice", _notice_text, _notice_fields, table=_notice_table),
        "these are never factors; observing them may alter the decision",
    ),
)
register(Notices, View("a table", _notices_text, tabulated_fields))

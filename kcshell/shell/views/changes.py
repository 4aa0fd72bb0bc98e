"""Changes that alter a decision."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kcshell.models.features import Instance
from kcshell.models.spelling import parse_number
from kcshell.models.table import Table
from kcshell.reasoning.explaining.recourse_results import Move, Recourse
from kcshell.reasoning.results import Flip
from kcshell.shell.language.tokens import quote
from kcshell.shell.output.blocks import Block
from kcshell.shell.output.numbers import plural, spell_figure
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.base import MAX_ROWS, Fields, View, register
from kcshell.shell.views.data import spell_instance
from kcshell.shell.views.identities import rows_excerpt
from kcshell.shell.views.tabulated import (
    Tabulated,
    answer_rows,
    answer_table,
    decision_text,
    decision_word,
    rows_remarks,
    tabulated,
    tabulated_fields,
    with_unknown,
)


def _flip_text(flip: Flip, reply: Reply, _: Session) -> Iterator[Block]:
    if flip.distance is None:
        failure = "gives the other decision" if flip.met else "was found in time"
        yield f"{decision_text(flip.decision, reply)}, and no allowed change {failure}"
        return
    ways = (
        f"; {plural(len(flip.changes), 'minimal change')}{' in all' if flip.complete else ''}"
        if len(flip.changes) > 1
        else ""
    )
    count = plural(flip.distance, "change")
    yield f"{decision_text(flip.decision, reply)}, and it takes {count} to alter that{ways}:"
    for change, decision in list(zip(flip.changes, flip.decisions, strict=True))[:MAX_ROWS]:
        steps = (
            f"{quote(name, '`')} from {flip.instance[name]} to {value}" for name, value in change.items()
        )
        yield f"  {', '.join(steps)} gives {decision_word(decision)}"
    if len(flip.changes) > MAX_ROWS:
        yield f"  ... and {len(flip.changes) - MAX_ROWS:,} more"
    if not flip.met:
        yield "  the budget ran out, so there may be other changes, or shorter moves"


def _flip_fields(flip: Flip, *_: object) -> Fields:
    names = ("decision", "distance", "changes", "decisions", "complete", "met")
    return {name: getattr(flip, name) for name in names} | {"before": _before(flip)}


def _before(flip: Flip) -> list[dict[str, str]]:
    return [{name: flip.instance[name] for name in change} for change in flip.changes]


def _flip_table(flip: Flip) -> Table:
    rows = [
        [str(len(change)), spell_instance(before), spell_instance(change), decision_word(to)]
        for before, change, to in zip(_before(flip), flip.changes, flip.decisions, strict=True)
    ]
    return answer_table(flip.decision, ["distance", "before", "change", "to"], rows or [[None] * 4])


@dataclass(frozen=True, eq=False, repr=False)
class Recourses(Tabulated):
    """The recourse to the label `to` of a table of `asked` rows. The budget may have left some unanswered."""

    answers: tuple[Recourse, ...] = ()
    asked: int = 0
    to: str = ""

    @property
    def counts(self) -> dict[str, int]:
        """How many rows have each status."""
        found = Counter(answer.status for answer in self.answers)
        found["unsettled"] += self.asked - len(self.answers)
        return {
            status: found[status] for status in ("possible", "impossible", "already", "unsettled", "excluded")
        }


def _amount(text: str) -> str:
    """With a large number's digits in groups."""
    whole, point, rest = text.partition(".")
    large = abs(parse_number(text) or 0) >= 1000 and whole.removeprefix("-").isdigit() and whole[0] != "0"
    return f"{int(whole):,}{point}{rest}" if large else text


def _target(move: Move) -> str:
    if move.rising is None:
        return move.after
    after = _amount(move.after)
    if move.until is None:
        return f"{'at least' if move.rising else 'at most'} {after}"
    if move.until == move.after:
        return after
    return f"{after} (or {'up' if move.rising else 'down'} to {_amount(move.until)})"


def _advice(move: Move) -> str:
    return f"{move.feature}: {move.before if move.rising is None else _amount(move.before)} → {_target(move)}"


def _recourse_text(found: Recourse, reply: Reply, _: Session) -> Iterator[Block]:
    decided = decision_text(found.decision, reply)
    if found.status == "already":
        yield f"{decided} already, so nothing need change"
    elif found.status == "impossible":
        yield f"{decided}, and there is no recourse: no allowed change gives {found.to}"
    elif found.cost is None:
        yield f"{decided}, and no change that gives {found.to} was found in time"
    else:
        which = "the cheapest" if found.met else "an"
        yield f"{decided}; {which} allowed change that gives {found.to} costs {spell_figure(found.cost)}:"
        for move in found.moves:
            cost = f", at a cost of {spell_figure(move.cost)}" if len(found.moves) > 1 else ""
            yield f"  {_advice(move)}{cost}"
        if not found.met:
            yield "  the budget ran out, so a cheaper change may exist"


def _recourse_fields(found: Recourse, *_: object) -> Fields:
    names = ("decision", "to", "status", "found", "cost", "changes", "met")
    moves = [vars(move) | {"target": _target(move)} for move in found.moves]
    return {name: getattr(found, name) for name in names} | {"moves": moves}


def _recourse_advice(found: Recourse) -> str:
    """The moves, or else why there are none."""
    if found.status == "impossible":
        return f"no allowed change gives {found.to}"
    if found.status == "already":
        return "nothing need change"
    return (
        "; ".join(map(_advice, found.moves) if found.moves else found.notes) or "no change was found in time"
    )


def _recourse_table(found: Recourse) -> Table:
    change = spell_instance(found.changes[0]) if found.found else None
    line = [found.status, found.cost, change, _recourse_advice(found)]
    return answer_table(found.decision, ["status", "cost", "change", "advice"], [line])


def recourses(asked: Table, answers: Sequence[Recourse], notes: tuple[str, ...], to: str) -> Recourses:
    """Many rows get the same moves, which are worded once."""
    worded: dict[object, list[Instance]] = {}

    def lines(found: Recourse) -> list[Instance]:
        key = found.decision, found.status, found.cost, found.moves, found.notes, found.unknown
        if key not in worded:
            worded[key] = answer_rows(found)
        return worded[key]

    return replace(tabulated(Recourses, asked, answers, map(lines, answers), notes), asked=len(asked), to=to)


def _recourses_text(table: Recourses, reply: Reply, _: Session) -> Iterator[Block]:
    counts, answers = table.counts, table.answers
    words = {
        "possible": "can reach it",
        "impossible": "provably cannot",
        "already": "already there",
        "unsettled": "unsettled",
        "excluded": "excluded by the assumptions",
    }
    parts = ", ".join(f"{count:,} {words[s]}" for s, count in counts.items() if count or s == "impossible")
    yield f"recourse to {table.to} under {reply.subject}, for {plural(table.asked, 'row')}: {parts}"

    def cells(i: int) -> list[str]:
        found = answers[i]
        return [found.status, spell_figure(found.cost or 0) if found.moves else "", _recourse_advice(found)]

    if answers:
        yield from rows_excerpt(table.identities, ["status", "cost", "advice"], cells)
    yield from rows_remarks(table)


def _recourses_fields(table: Recourses, reply: Reply, session: Session) -> Fields:
    return tabulated_fields(table, reply, session) | {"to": table.to, **table.counts}


_KNOWN_ONLY = "only known features change; observing these may alter the decision too"
_FLIP = View("a change", _flip_text, _flip_fields, measure="distance", table=_flip_table)
_RECOURSE = View("a recourse", _recourse_text, _recourse_fields, measure="cost", table=_recourse_table)

register(Flip, with_unknown(_FLIP, _KNOWN_ONLY))
register(Recourse, with_unknown(_RECOURSE, _KNOWN_ONLY))
register(Recourses, View("a table", _recourses_text, _recourses_fields))

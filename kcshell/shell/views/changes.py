"""Changes that alter a decision."""

from collections.abc import Iterator

from kcshell.models.table import Table
from kcshell.reasoning.results import Flip
from kcshell.shell.language.tokens import quote
from kcshell.shell.output.blocks import Block
from kcshell.shell.output.numbers import plural
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.base import MAX_ROWS, Fields, View, register
from kcshell.shell.views.data import spell_instance
from kcshell.shell.views.tabulated import answer_table, decision_text, decision_word


def _flip_text(flip: Flip, reply: Reply, _: Session) -> Iterator[Block]:
    if flip.distance is None:
        failure = "gives the other decision" if flip.met else "was found in time"
        yield f"{decision_text(flip.decision, reply)}, and no allowed change {failure}"
        return
    ways = (
        f"; {plural(len(flip.changes), 'minimal change')}{' in all' * flip.complete}"
        if len(flip.changes) > 1
        else ""
    )
    yield f"{decision_text(flip.decision, reply)}, and it takes {plural(flip.distance, 'change')} to alter that{ways}:"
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
    return {name: getattr(flip, name) for name in names}


def _flip_table(flip: Flip) -> Table:
    pairs = zip(flip.changes, flip.decisions, strict=True)
    rows = [[str(len(change)), spell_instance(change), decision_word(to)] for change, to in pairs]
    return answer_table(flip.decision, ["distance", "change", "to"], rows or [[None] * 3])


register(Flip, View("a change", _flip_text, _flip_fields, measure="distance", table=_flip_table))

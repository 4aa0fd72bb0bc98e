"""Inputs that were listed or drawn."""

from collections.abc import Iterator

from kcshell.reasoning.queries.inference_results import WHOLE_ROWS
from kcshell.reasoning.results import Instances
from kcshell.shell.output.blocks import Block
from kcshell.shell.output.numbers import plural
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import distribution_name, distribution_text
from kcshell.shell.views.base import Fields, View, excerpt, register


def _instances_text(found: Instances, reply: Reply, session: Session) -> Iterator[Block]:
    if found.under is not None:
        under = distribution_text(found.under, reply, session)
        given = "" if found.method in WHOLE_ROWS else f", given {reply.subject}"
        yield f"{plural(len(found), 'independent draw')} from {under}{given}"
    else:
        others = (
            "there are no others"
            if found.complete
            else "there are more"
            if found.met
            else "there may be more"
        )
        yield f"{plural(len(found), 'input')} where {reply.subject}; {others}"
    if len(found):
        yield from excerpt(list(found.by_name), len(found), lambda i: list(found.row(i).values()))


def _instances_fields(found: Instances, reply: Reply, session: Session) -> Fields:
    under = {} if found.under is None else {"under": distribution_name(found.under, reply, session)}
    return {
        "instances": [found.row(i) for i in range(len(found))],
        "complete": found.complete,
        "met": found.met,
        "rows": len(found),
        "columns": list(found.by_name),
        **under,
    }


register(Instances, View("a table", _instances_text, _instances_fields))

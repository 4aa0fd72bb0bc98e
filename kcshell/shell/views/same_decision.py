"""The same-decision probability, and the observations that would alter a decision."""

from collections.abc import Iterator

from kcshell.models.table import Table
from kcshell.reasoning.queries.same_decision import SameDecision
from kcshell.shell.output.blocks import Block
from kcshell.shell.output.numbers import plural, spell_probability
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import probability_fields, probability_text
from kcshell.shell.views.base import Fields, View, excerpt, listing, register
from kcshell.shell.views.tabulated import answer_table


def _text(answer: SameDecision, reply: Reply, session: Session) -> Iterator[Block]:
    names = list(answer.altered_by)
    more = plural(len(answer.alters), "more feature")
    subject = f"{reply.subject} still deciding {answer.decision} after observing {more}"
    yield from probability_text(answer, reply._replace(subject=subject), session)

    def row(i: int) -> list[str]:
        chance, values = answer.alters[names[i]], answer.altered_by[names[i]]
        outcomes = listing([f"{value} -> {label}" for value, label in values.items()], 4)
        return [names[i], "unknown" if chance is None else spell_probability(chance), outcomes]

    if names:
        yield from excerpt(["observed alone", "alters it with probability", "by"], len(names), row)
    if 0 < len(names) < len(answer.alters):
        yield "  no other feature alters it alone"
    elif answer.alters and not names:
        yield "  no feature alters it alone"


def _fields(answer: SameDecision, reply: Reply, session: Session) -> Fields:
    return {
        "decision": answer.decision,
        **probability_fields(answer, reply, session),
        "alters": dict(answer.alters),
        "altered_by": {name: dict(values) for name, values in answer.altered_by.items()},
    }


def _table(answer: SameDecision) -> Table:
    """One line, with the observation that is likeliest to alter the decision."""
    name = next(iter(answer.altered_by), None)
    chance = 0.0 if name is None else answer.alters[name]
    line = [answer.lower, answer.upper, len(answer.alters), name, chance]
    return answer_table(answer.decision, ["lower", "upper", "unobserved", "feature", "alters"], [line])


register(SameDecision, View("a same-decision probability", _text, _fields, table=_table))

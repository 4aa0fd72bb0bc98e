"""Answers for a reader: with few digits, and no hints on what to type. The data is never rounded."""

import re
from collections.abc import Iterable
from contextvars import copy_context
from dataclasses import replace

from kcshell.shell import views
from kcshell.shell.output.blocks import Block, Grid, Hinted
from kcshell.shell.output.numbers import SIGNIFICANT
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import Assertion
from kcshell.shell.views.calculations import sides_text
from kcshell.shell.views.messages import Message

DIGITS = 4

_ALL_DIGITS = 17
_NUMBER = re.compile(r"\d*\.?\d+(?:e[-+]?\d+)?")


def rounded(reply: Reply, session: Session, digits: int = DIGITS) -> list[Block]:
    context = copy_context()
    context.run(SIGNIFICANT.set, digits)
    value = reply.value
    if isinstance(value, Assertion) and value.relation and isinstance(value.evidence.value, Message):
        # The sides were spelt when it was judged.
        sides = Message(context.run(list, sides_text(value.relation)), {})
        value = replace(value, evidence=value.evidence._replace(value=sides))
    blocks = context.run(views.describe, reply._replace(value=value, streamed=False), session)
    return [b.fact if isinstance(b, Hinted) else b for b in blocks if not isinstance(b, Hinted) or b.fact]


def faithful(reply: Reply, session: Session) -> list[Block]:
    """An assertion, with enough digits that its figures and bounds compare as the unrounded ones do."""
    whole = rounded(reply, session, _ALL_DIGITS)
    shorter, true = (rounded(reply, session, digits) for digits in range(DIGITS, _ALL_DIGITS)), _ranks(whole)
    return next((blocks for blocks in shorter if _ranks(blocks) == true), whole)


def _ranks(blocks: Iterable[Block]) -> list[int]:
    """The place of each number of the text among them all, by size.

    >>> _ranks(["p >= 0.8", "p is 0.79999, and q is 0.8"])
    [1, 0, 1]
    """
    rows = (row for block in blocks for row in (block.rows if isinstance(block, Grid) else [[block]]))
    numbers = [float(number) for row in rows for cell in row for number in _NUMBER.findall(cell)]
    rank = {number: place for place, number in enumerate(sorted(set(numbers)))}
    return [rank[number] for number in numbers]

"""The answers of commands that act on the session."""

from collections.abc import Sequence
from typing import NamedTuple

from kcshell.shell.views.base import Block, Fields, View, register


class Message(NamedTuple):
    blocks: Sequence[Block]
    fields: Fields


register(Message, View("a message", lambda value, *_: value.blocks, lambda value, *_: dict(value.fields)))

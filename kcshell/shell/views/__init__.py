"""Replies as text and as JSON. A new type of value registers a `View` in its topic's module."""

from collections.abc import Iterable, Mapping, Sequence

from kcshell.errors import KcshellError
from kcshell.models.table import Table
from kcshell.reasoning.results import Verdict
from kcshell.shell.language.syntax import shorten
from kcshell.shell.output.blocks import Block
from kcshell.shell.session import Reply, Session
from kcshell.shell.views import (  # noqa: F401
    answers,
    attributions,
    changes,
    data,
    diagrams,
    differences,
    explanations,
    fairness,
    inference,
    inputs,
    messages,
    network_measures,
    notices,
    pictures,
    predictions,
    properties,
    same_decision,
    structure_learning,
    structure_posterior,
    tabulated,
)
from kcshell.shell.views.base import Fields, listing, view_of
from kcshell.shell.views.identities import identity_fields, identity_text, with_identity

__all__ = ["as_table", "describe", "fields", "notes", "noun", "with_notes"]


def noun(value: object) -> str:
    return view_of(value).noun


def as_table(value: object) -> Table:
    if isinstance(value, Table):
        return with_identity(value, value)
    if (convert := view_of(value).table) is None:
        raise KcshellError(f"{noun(value)} has no rows and columns to save; a .kcw file holds any value")
    return with_identity(convert(value), value)


def describe(reply: Reply, session: Session) -> list[Block]:
    blocks = list(view_of(reply.value).text(reply.value, reply, session))
    if reply.search:
        blocks[1:1] = structure_learning.search_lines(reply.search)
    if isinstance(reply.value, Verdict):
        blocks += answers.domain_text(reply.value)
    blocks += identity_text(reply.value)
    if reply.restrictions:
        blocks.append(f"  assuming {listing([shorten(text, 200) for text in reply.restrictions], 20)}")
    for feature, values in _ignored(reply).items():
        blocks.append(f"  leaving out the inputs whose {feature} some model does not know: {listing(values)}")
    return blocks


def fields(reply: Reply, session: Session) -> Fields:
    result = view_of(reply.value).fields(reply.value, reply, session)
    result = identity_fields(reply.value) | result
    if reply.search:
        result |= structure_learning.search_fields(reply.search)
    if hasattr(reply.value, "ignored"):
        result |= {
            "assumptions": reply.restrictions,
            "ignored": dict(_ignored(reply)),
            "method": getattr(reply.value, "method", "") or None,
        }
    return result | ({"notes": notes(reply)} if notes(reply) else {})


def with_notes(blocks: Iterable[Block], reply: Reply) -> list[Block]:
    """For a page, which has no standard error to put the notes on."""
    return [*blocks, *(f"  note: {note}" for note in notes(reply))]


def notes(reply: Reply) -> Sequence[str]:
    return getattr(reply.value, "notes", ())


def _ignored(reply: Reply) -> Mapping[str, Sequence[str]]:
    return getattr(reply.value, "ignored", {})

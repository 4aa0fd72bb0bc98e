"""Adds each statement to the transcript, and makes from that the script that repeats it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from kcshell.errors import in_python
from kcshell.formats.junit import Result
from kcshell.pictures.charts import Picture
from kcshell.reasoning.results import Outcome, Verdict
from kcshell.shell import views
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Command
from kcshell.shell.evaluation.kinds import FILE
from kcshell.shell.language.parser import parse
from kcshell.shell.language.script import Statement, statements
from kcshell.shell.language.syntax import Node
from kcshell.shell.language.tokens import quote
from kcshell.shell.output.blocks import Block, Grid
from kcshell.shell.reports import rounding
from kcshell.shell.reports.cards import trace
from kcshell.shell.session import Reply, Session
from kcshell.shell.transcript import Entry, Finding
from kcshell.shell.views import python
from kcshell.shell.views.answers import Assertion, with_numbers

_UNRECORDED = ("help", "quit", "report", "source")
"""They change no answer. The statements of a sourced script are recorded one by one."""

_MAX_BLOCKS = 200

RESULTS: dict[Outcome, Result] = {Outcome.HOLDS: "holds", Outcome.FAILS: "fails", Outcome.UNKNOWN: "unknown"}


def record(context: Context, statement: Statement, command: str, reply: Reply) -> None:
    session = context.session
    session.transcript.seeds = session.seeds_used
    if command in _UNRECORDED:
        return
    uses = trace(session, statement, command, reply)
    untimed = session.interactive and session.timeout is None
    entry = _entry(_spell(statement), command, reply, session, views.notes(reply))
    session.transcript.entries.append(entry._replace(folder=context.folder, untimed=untimed, uses=uses))
    if session.transcript.follower:
        session.transcript.follower.note(command, reply)


def entry_for(value: object) -> Entry:
    """A value from Python. A verdict counts as an assertion."""
    reply, command = python.reply_of(value), "assert" if isinstance(value, Verdict) else "show"
    return _entry("", command, reply, Session(), [*map(in_python, views.notes(reply))])


def record_error(session: Session, statement: Statement | None, command: str, message: str) -> None:
    text = _spell(statement) if statement else ""
    finding = Finding(typed_name(statement), text) if statement and command == "assert" else None
    session.transcript.entries.append(Entry(text, command, [f"error: {message}"], "error", finding=finding))


def cut_short(reply: Reply) -> bool:
    """Whether a budget left the answer less than was asked."""
    value = reply.search or reply.value
    return getattr(value, "outcome", None) is Outcome.UNKNOWN or not getattr(value, "met", True)


def interrupted(reply: Reply) -> bool:
    return bool(getattr(reply.search or reply.value, "interrupted", False))


def _entry(text: str, command: str, reply: Reply, session: Session, notes: Sequence[str]) -> Entry:
    value, finding = reply.value, None
    result = RESULTS[value.outcome] if isinstance(value, Verdict) else None
    if cut_short(reply) or interrupted(reply):
        result = "unknown"
    if isinstance(value, Picture):
        return Entry(text, command, result=result, picture=value)
    if command == "assert" and isinstance(value, Verdict):
        marks = ["sampled"] if value.method == "sampling" else []
        finding = Finding(getattr(value, "name", ""), reply.subject, reply.restrictions, marks)
        blocks = rounding.faithful(reply._replace(restrictions=()), session)
        if isinstance(value, Assertion):
            del blocks[: 2 if value.name else 1]  # they repeat the name and the claim
    else:
        blocks = rounding.rounded(reply, session)
    if len(blocks) > _MAX_BLOCKS:
        blocks[_MAX_BLOCKS:] = [f"  ... and {len(blocks) - _MAX_BLOCKS:,} more lines"]
    blocks += [f"  note: {note}" for note in notes]
    return Entry(text, command, _tabled(blocks, value, session), result, finding=finding)


def typed_name(statement: Statement) -> str:
    """The name of an assertion that could not be judged."""
    return next((name.value for flag, name in pairwise(statement) if flag.text == "--name"), "")


def _tabled(blocks: Sequence[Block], value: object, session: Session) -> list[Block]:
    """The line that spells a witness, or what two of them share, becomes a table of all of it."""
    instances = [with_numbers(witness, session).instance for witness in getattr(value, "witnesses", ())]
    if len(instances) not in (1, 2):
        return [*blocks]
    shared = [(name, text) for name, text in instances[0].items() if instances[-1][name] == text]
    start = "witness" if len(instances) == 1 else "both have"
    table = Grid([start, "value"], shared)
    return [table if isinstance(b, str) and b.startswith(f"  {start} {{") and shared else b for b in blocks]


def _spell(statement: Statement) -> str:
    return Node("statement", [*statement]).text


def script(session: Session, commands: Mapping[str, Command], folder: Path) -> Iterator[str]:
    """The comments and the statements that succeeded, with their paths relative to `folder`."""
    untimed = False
    for entry in session.transcript.entries:
        if entry.result == "error":
            continue
        if entry.untimed and not untimed:
            untimed = True
            yield "set timeout none"
        yield entry.text if entry.folder == folder else _moved(entry, commands, folder)


def relative(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
    except ValueError:  # it is on another drive
        return str(path)


def _moved(entry: Entry, commands: Mapping[str, Command], folder: Path) -> str:
    """A command's file is its last argument. `save` alone takes it in the place of its first."""
    command = commands.get(entry.command)
    if command is None or not command.arguments or command.arguments[-1].kind is not FILE:
        return entry.text
    call = parse(next(statements([entry.text])), commands).parts[0]
    arguments = [part for part in call.parts if part.rule != "option"]
    if len(arguments) < len(command.arguments) and command.name != "save":
        return entry.text
    typed, (first, *_, last) = arguments[-1].literal("a path"), [*arguments[-1].tokens()] * 2
    if typed.startswith("~/") or Path(typed).is_absolute():
        return entry.text
    path = quote(relative(entry.folder / typed, folder))
    return entry.text[: first.column - 1] + path + entry.text[last.end.column - 1 :]

"""Runs statements one at a time, reports each, and keeps the exit status."""

import time
from collections.abc import Iterable, Iterator
from enum import IntEnum
from pathlib import Path

from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.formats.junit import Check
from kcshell.reasoning.results import Outcome
from kcshell.shell import interrupts, views
from kcshell.shell.commands import COMMANDS
from kcshell.shell.evaluation.context import Context
from kcshell.shell.language.script import Statement, statements
from kcshell.shell.language.syntax import shorten
from kcshell.shell.language.tokens import SourceError
from kcshell.shell.output.blocks import render
from kcshell.shell.output.terminal import Terminal
from kcshell.shell.reports.recording import RESULTS, cut_short, interrupted, record_error, typed_name
from kcshell.shell.reports.summary import summary
from kcshell.shell.session import Reply, Session
from kcshell.shell.statements import command_word, evaluate, script_lines
from kcshell.shell.views.answers import Assertion

_NO_MEMORY = ("failed to map segment", "cannot allocate memory", "can't start new thread", "bad_alloc")
"""How the loader of libraries, and `threading`, say that memory ran out."""


class Status(IntEnum):
    """Exit statuses. The first that applies wins."""

    INTERRUPTED = 130
    ERROR = 2
    ASSERTION_FAILED = 1
    BUDGET_SPENT = 3


class Stop(Exception):
    """Ends every running script after an error that has been reported."""


class Interpreter:
    """`assertions` lists those that ran, and `errors` what went wrong in other statements."""

    def __init__(self, session: Session, terminal: Terminal, *, keep_going: bool = False) -> None:
        self.session = session
        self.terminal = terminal
        self.keep_going = keep_going
        self.assertions: list[Check] = []
        self.errors: list[Check] = []
        self._statuses: set[Status] = set()

    @property
    def status(self) -> int:
        statuses = self._statuses | ({Status.ERROR} if self.terminal.failed else set())
        return next((int(status) for status in Status if status in statuses), 0)

    def summarise(self) -> None:
        if self.assertions and not self.session.interactive:
            self.terminal.aside(summary(self.assertions, self.errors))

    def run(self, lines: Iterable[str], origin: str = "", folder: Path = Path()) -> None:
        """Run a script. Errors name `origin`, and paths are relative to `folder`."""
        try:
            for statement in statements(lines, self.session.transcript.note_prose):
                self._execute(statement, origin, folder)
                interrupts.deliver()
                if self.session.finished:
                    return
        except SourceError as error:
            self.fail(error, origin)

    def run_file(self, path: Path) -> None:
        with script_lines(self.session, path) as lines:
            self.run(lines, str(path), path.parent)

    def fail(
        self, error: BaseException, origin: str = "", statement: Statement | None = None, seconds: float = 0.0
    ) -> None:
        """Report an error, and raise `Stop` unless the script is to go on."""
        message, status = _diagnose(error)
        token = error.token if isinstance(error, SourceError) else statement[0] if statement else None
        command = command_word(statement) if statement else None
        if not self.session.interactive or status is Status.BUDGET_SPENT:
            self._statuses.add(status)
            name = typed_name(statement) if statement and command == "assert" else ""
            claim = name or shorten(token.source.strip() if token else message, 200)
            check = Check(claim, "error", message, origin, token.line if token else None, seconds)
            (self.assertions if command == "assert" else self.errors).append(check)
        record_error(self.session, statement, command or "", message)
        self.terminal.error(message, origin, token)
        if self.terminal.as_json:
            place = {"line": token and token.line, "column": token and token.column, "file": origin or None}
            self.terminal.record({"command": command, "seconds": seconds, "error": message, **place})
        if status is Status.INTERRUPTED or not self.keep_going:
            raise Stop

    def _execute(self, statement: Statement, origin: str, folder: Path) -> None:
        started = time.perf_counter()
        try:
            with self.terminal.progress() as progress:
                budget = Budget(self.session.seconds, self.session.memory, progress)
                context = Context(
                    self.session, COMMANDS, budget, folder, self.terminal.note, self.run_file, self._stream
                )
                name, reply = evaluate(context, statement)
            self._statuses.update(_statuses_of(reply))
            command, seconds = command_word(statement), time.perf_counter() - started
            self._report(reply, name, {"command": command, "seconds": seconds})
            if command == "assert" and isinstance(reply.value, Assertion):
                details = render([*views.describe(reply, self.session), *views.notes(reply)])
                result = RESULTS[reply.value.outcome]
                self.assertions.append(
                    Check(
                        reply.value.name or reply.subject, result, details, origin, statement[0].line, seconds
                    )
                )
            if command == "learn" and interrupted(reply):
                self._end_interrupted()
        except Stop:
            raise
        except (Exception, KeyboardInterrupt) as error:
            self.fail(error, origin, statement, time.perf_counter() - started)

    def _end_interrupted(self) -> None:
        """After Ctrl-C in a statement that still had an answer to give."""
        if not self.session.interactive:
            self._statuses.add(Status.INTERRUPTED)
        raise Stop

    def _stream(self, line: str) -> None:
        if not self.terminal.as_json:
            self.terminal.answer([line])

    def _report(self, reply: Reply, name: str | None, head: dict[str, object]) -> None:
        for note in views.notes(reply):
            self.terminal.note(note)
        if self.terminal.as_json:
            self.terminal.record(head | ({"name": name} if name else {}) | views.fields(reply, self.session))
            return
        blocks = views.describe(reply, self.session)
        if name and blocks:
            blocks[0] = f"{name}: {blocks[0]}"
        self.terminal.answer(blocks)


def _statuses_of(reply: Reply) -> set[Status]:
    if isinstance(reply.value, Assertion) and reply.value.outcome is Outcome.FAILS:
        return {Status.ASSERTION_FAILED}
    return {Status.BUDGET_SPENT} if cut_short(reply) else set()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error and those behind it. Out of a compiled kernel, Ctrl-C arrives inside a SystemError."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _lacks_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(words in str(error).lower() for words in _NO_MEMORY)


def _diagnose(error: BaseException) -> tuple[str, Status]:
    if any(isinstance(cause, KeyboardInterrupt) for cause in _causes(error)):
        return "interrupted", Status.INTERRUPTED
    match error:
        case BudgetError():
            return str(error), Status.BUDGET_SPENT
        case KcshellError():
            return str(error), Status.ERROR
        case _ if any(map(_lacks_memory, _causes(error))):
            advice = "`drop` frees what is bound, and `set memory` to less stops queries sooner"
            return f"the process ran out of memory; {advice}", Status.BUDGET_SPENT
        case RecursionError():
            return "this is nested too deeply; bind its parts to names", Status.ERROR
        case OSError(filename=filename) if filename:
            return f'cannot open "{shorten(str(filename), 200)}": {error.strerror}', Status.ERROR
    return f"a fault in kcshell itself, please report it: {type(error).__name__}: {error}", Status.ERROR

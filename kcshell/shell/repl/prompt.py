"""The prompt. An error or Ctrl-C ends the statement, never the session."""

import os
import shutil
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.filters import is_searching
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import ColorDepth, create_output
from prompt_toolkit.styles import Style

from kcshell.shell import interrupts
from kcshell.shell.commands import COMMANDS
from kcshell.shell.commands.manual import START
from kcshell.shell.interpreter import Interpreter, Stop
from kcshell.shell.language.script import is_complete, split_lines, statements
from kcshell.shell.language.tokens import SourceError
from kcshell.shell.output.blocks import printable
from kcshell.shell.output.numbers import plural
from kcshell.shell.repl.completion import StatementCompleter
from kcshell.shell.repl.highlighting import STYLES, StatementLexer
from kcshell.shell.session import Session


def run_repl(interpreter: Interpreter) -> None:
    session = interpreter.session
    session.interactive = True
    prompt: PromptSession[str] = PromptSession(
        "kc> ",
        multiline=True,
        prompt_continuation=lambda width, _, wrapped: " " * width if wrapped else "... ",
        key_bindings=_keys(),
        history=_history(),
        auto_suggest=AutoSuggestFromHistory(),
        completer=StatementCompleter(session, COMMANDS),
        complete_while_typing=False,
        enable_history_search=True,
        lexer=StatementLexer(session, COMMANDS),
        style=Style.from_dict(STYLES),
        color_depth=ColorDepth.MONOCHROME if os.environ.get("NO_COLOR") else None,
        bottom_toolbar=lambda: status_bar(session),
        output=create_output(sys.stderr),  # standard output holds only answers
    )
    interpreter.terminal.note("help lists the commands, Tab completes, Ctrl-R searches, and Ctrl-D leaves")
    if not session.bindings:
        interpreter.terminal.aside(START)
    skipped: list[str] = []
    while not session.finished:
        try:
            with interrupts.ignored():  # it is a key here; a signal would catch the prompt half set up
                text = prompt.prompt(handle_sigint=False)
            height = shutil.get_terminal_size().lines
            if not text.strip():
                interpreter.terminal.page(skipped, max(height - 3, 1))
                continue
            whole = not (sys.stdout and sys.stdout.isatty() and _is_one_question(text))
            with nullcontext(list[str]()) if whole else interpreter.terminal.screenful(height) as skipped:
                interpreter.run(split_lines(text))
        except (KeyboardInterrupt, Stop):
            pass
        except EOFError:
            return


def _is_one_question(text: str) -> bool:
    """Scripts, pasted or sourced, print all their answers, and the manual prints whole."""
    with suppress(SourceError):
        found = [*statements(split_lines(text))]
        return len(found) == 1 and found[0][0].text not in ("source", "help")
    return False


def status_bar(session: Session) -> str:
    """What silently shapes the next answer. The count comes first, since a narrow terminal cuts the rest."""
    texts = [" ".join(assumption.text.split()) for assumption in session.assumptions]
    assumed = f"{plural(len(texts), 'assumption')}: {'; '.join(texts)}" if texts else "no assumptions"
    confidence = f" | confidence {session.confidence}" if session.confidence else ""
    return printable(f" eps {session.eps:g}{confidence} | {assumed}")


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def run_or_continue(event: KeyPressEvent) -> None:
        if is_complete(event.current_buffer.text):
            event.current_buffer.validate_and_handle()
        else:
            event.current_buffer.newline()

    return keys


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        with suppress(OSError):  # on a full disk, the statement still runs
            super().store_string(string)


def _history() -> History:
    """A file that only the user can read, or memory where there can be none."""
    try:
        path = Path(os.environ.get("KCSHELL_HISTORY") or Path.home() / ".kcshell_history")
        path.touch(0o600)
        path.open("r+b").close()
    except (OSError, RuntimeError):
        return InMemoryHistory()
    return _History(path)

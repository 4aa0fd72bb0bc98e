"""The prompt. An error or Ctrl-C ends the statement, never the session."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.filters import is_searching
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output

from kcshell.shell.commands import COMMANDS
from kcshell.shell.completion import StatementCompleter
from kcshell.shell.interpreter import Interpreter, Stop
from kcshell.shell.script import is_complete, split_lines


def run_repl(interpreter: Interpreter) -> None:
    session = interpreter.session
    session.interactive = True
    prompt: PromptSession[str] = PromptSession(
        "kc> ",
        multiline=True,
        prompt_continuation="... ",
        key_bindings=_keys(),
        history=_history(),
        auto_suggest=AutoSuggestFromHistory(),
        completer=StatementCompleter(session, COMMANDS),
        complete_while_typing=False,
        output=create_output(sys.stderr),  # standard output holds only answers
    )
    interpreter.terminal.note("help lists the commands, Tab completes, and quit or Ctrl-D leaves")
    while not session.finished:
        try:
            with suppress(KeyboardInterrupt, Stop):
                interpreter.run(split_lines(prompt.prompt()))
        except EOFError:
            return


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def run_or_continue(event: KeyPressEvent) -> None:
        if is_complete(event.current_buffer.text):
            event.current_buffer.validate_and_handle()
        else:
            event.current_buffer.newline()

    return keys


def _history() -> History:
    """A file that only the user can read, or memory where there can be none."""
    try:
        path = Path(os.environ.get("KCSHELL_HISTORY") or Path.home() / ".kcshell_history")
        path.touch(0o600)
        path.open("r+b").close()
    except (OSError, RuntimeError):
        return InMemoryHistory()
    return FileHistory(path)

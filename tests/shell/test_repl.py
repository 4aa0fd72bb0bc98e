"""The prompt, driven through a pipe."""

from pathlib import Path

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from prompt_toolkit.input import create_pipe_input

from kcshell.models import prediction
from kcshell.shell import cli
from kcshell.shell.commands import COMMANDS
from kcshell.shell.completion import StatementCompleter
from kcshell.shell.interpreter import Interpreter
from kcshell.shell.session import Session
from kcshell.shell.terminal import Terminal

SETUP = "d = load walks.csv; m = learn nb d --class go"
ENTER, CTRL_C, CTRL_D = "\r", "\x03", "\x04"


@pytest.fixture
def repl(kcshell, monkeypatch):
    monkeypatch.setattr(cli, "_at_terminal", lambda: True)

    def run(keys):
        with create_pipe_input() as pipe, create_app_session(input=pipe):
            pipe.send_text(keys + CTRL_D)
            return kcshell("--json", "-i", "-e", SETUP)

    return run


def test_the_session_survives_errors_and_ctrl_c(repl, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(prediction, "evaluate", interrupted)
    run = repl(f"nonsense{ENTER}drop d{CTRL_C}evaluate m, d{ENTER}ls{ENTER}")
    assert ["error" in record for record in run.records[2:]] == [True, True, False]
    assert (run.status, list(run.last["bindings"])) == (0, ["d", "m"])


def test_an_open_bracket_continues_the_line(repl):
    assert repl(f"show (d where{ENTER}sky == sun){ENTER}").last["rows"] == 4
    assert "sky == sun)" in Path("history").read_text()


def test_the_prompt_has_no_timeout_and_quit_leaves(repl):
    *_, settings, last = repl(f"set{ENTER}quit{ENTER}ls{ENTER}").records
    assert (settings["timeout"], last["command"]) == (None, "quit")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("pr", ["predict", "prob"]),
        ("ls; x = lea", ["learn"]),
        ("learn ", ["tan", "nb", "vc"]),
        ("learn tan ", ["d"]),
        ("learn tan d --cl", ["--class"]),
        ("learn tan d --class w", ["wind"]),
        ("evaluate m, d --", ["--folds"]),
        ("prob m == ", ["no", "yes"]),
        ("assert not sat sky == r", ["rain"]),
        ("prob true --under ", ["uniform", "d", "m"]),
        ("show (d where h", ["hours"]),
        ("help wh", ["why"]),
        ('load "wal', ["ks.csv"]),
    ],
)
def test_completion(typed, offered):
    session = Session()
    Interpreter(session, Terminal(as_json=True)).run([SETUP])
    completions = StatementCompleter(session, COMMANDS).get_completions(Document(typed), CompleteEvent())
    assert [completion.text for completion in completions] == offered

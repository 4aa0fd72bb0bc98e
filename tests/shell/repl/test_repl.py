"""The prompt, driven through a pipe."""

import errno
from contextlib import nullcontext
from pathlib import Path

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.input import create_pipe_input

from kcshell.models import evaluation
from kcshell.shell import cli
from kcshell.shell.commands import COMMANDS
from kcshell.shell.commands.manual import START
from kcshell.shell.interpreter import Interpreter
from kcshell.shell.output.terminal import Terminal
from kcshell.shell.repl import warming
from kcshell.shell.repl.completion import StatementCompleter
from kcshell.shell.repl.highlighting import StatementLexer
from kcshell.shell.repl.prompt import status_bar
from kcshell.shell.session import Session

SETUP = "d = load walks.csv; m = learn nb d --class go"
ENTER, CTRL_C, CTRL_D = "\r", "\x03", "\x04"


@pytest.fixture
def repl(kcshell, monkeypatch):
    monkeypatch.setattr(cli, "_at_terminal", lambda: True)
    monkeypatch.setattr(warming, "warming", nullcontext)

    def run(keys, setup=SETUP):
        with create_pipe_input() as pipe, create_app_session(input=pipe):
            pipe.send_text(keys + CTRL_D)
            return kcshell("--json", "-i", "-e", setup)

    return run


def session_after(*lines):
    session = Session()
    Interpreter(session, Terminal(as_json=True)).run([SETUP, *lines])
    return session


def test_a_newcomer_is_shown_a_start_that_runs(repl):
    run = repl("".join(line + ENTER for line in START[1:]), setup="")
    assert "\n".join(START) in run.err
    assert (run.records[0]["rows"], run.last["command"]) == (2000, "why")
    assert run.last["reasons"]
    assert START[0] not in repl("").err


def test_the_status_bar_lists_the_assumptions():
    assert status_bar(session_after()) == " eps 0.01 | no assumptions"
    session = session_after("assume sky == sun; assume hours < 3; set eps 0.1")
    assert status_bar(session) == " eps 0.1 | 2 assumptions: sky == sun; hours < 3"


def test_highlighting_names_each_word_and_keeps_the_text():
    document = Document('n = learn nb (d where  # a; b\n hours > 1) --class "go"; ls\n')
    lines = [*map(StatementLexer(session_after(), COMMANDS).lex_document(document), range(3))]
    assert ["".join(text for _, text in line) for line in lines] == document.lines
    assert {
        text: style.removeprefix("class:") for line in lines for style, text in line if style and text
    } == {
        **dict.fromkeys(["learn", "nb", "ls"], "command"),
        **dict.fromkeys(["n", "d"], "binding"),
        "where": "keyword",
        "# a; b": "comment",
        "hours": "feature",
        "1": "number",
        "--class": "option",
        '"go"': "text",
    }


def test_a_hash_in_a_word_is_coloured_as_an_error():
    line = StatementLexer(session_after(), COMMANDS).lex_document(Document("prob sky != C# & true"))(0)
    assert [part for part in line if part[1]][-1] == ("class:error", "# & true")


def test_the_session_survives_errors_and_ctrl_c(repl, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(evaluation, "evaluate", interrupted)
    run = repl(f"nonsense{ENTER}drop d{CTRL_C}evaluate m, d{ENTER}ls{ENTER}")
    assert ["error" in record for record in run.records[2:]] == [True, True, False]
    assert (run.status, list(run.last["bindings"])) == (0, ["d", "m"])


def test_a_history_that_cannot_be_written_stops_nothing(repl, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(FileHistory, "store_string", full)
    assert repl(f"show d{ENTER}").last["command"] == "show"


def test_an_open_bracket_continues_the_line(repl):
    assert repl(f"show (d where{ENTER}sky == sun){ENTER}").last["rows"] == 4
    assert "sky == sun)" in Path("history").read_text()


def test_the_prompt_has_no_timeout_and_quit_leaves(repl):
    *_, settings, last = repl(f"set{ENTER}quit{ENTER}ls{ENTER}").records
    assert (settings["timeout"], last["command"]) == (None, "quit")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("pr", ["predict", "prob", "proxies"]),
        ("ls; x = lea", ["learn"]),
        ("learn ", ["tan", "nb", "vc"]),
        ("learn tan ", ["d"]),
        ("learn tan d --cl", ["--class"]),
        ("learn tan d --class w", ["wind"]),
        (
            "evaluate m, d --",
            ["--folds", "--cost", "--label", "--class", "--confidence", "--likelihood", "--id"],
        ),
        ("prob m == ", ["no", "yes"]),
        ("assert not sat sky == r", ["rain"]),
        ("prob true --under ", ["uniform", "d", "m"]),
        ("show (d where h", ["hours"]),
        ("help wh", ["why"]),
        ('load "wal', ["ks.csv"]),
        ("prob sky in {", ["rain", "sun"]),
        ("prob (sky in {rain, ", ["sun"]),
        ("prob m in {y", ["yes"]),
        ("prob sky in {rain} & wi", ["wind"]),
        ("why m, {sky=sun, ", ["wind", "hours", "go"]),
        ("why m, d[0] with {sky=sun, wind=", ["high", "low"]),
        ("why m, {\nsky=r", ["rain"]),
        ("flip m, {sky=sun} --to ", ["no", "yes"]),
        ("fairness m, sky --label y", ["yes"]),
    ],
)
def test_completion(typed, offered):
    session = session_after()
    completions = StatementCompleter(session, COMMANDS).get_completions(Document(typed), CompleteEvent())
    assert [completion.text for completion in completions] == offered


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("f.di", ["difference"]),
        ("assert 1 <= 2*f.groups.", ['"very high"', "low"]),
        ('assert f.groups."ve', ['"very high"']),
        ('f.groups."very high".ro', ["rows"]),
        ("w.reasons[0].", ["sky"]),
        ("f.nothing.", []),
    ],
)
def test_fields_complete_after_a_dot(typed, offered):
    Path("walks.csv").write_text(Path("walks.csv").read_text().replace("high", "very high"))
    session = session_after("f = fairness m, wind --label yes --under d; w = why m, d[0]")
    found = StatementCompleter(session, COMMANDS).get_completions(Document(typed), CompleteEvent())
    assert sorted(completion.text for completion in found) == offered


def test_a_long_answer_stops_at_a_screenful_and_loses_no_line(capsys):
    terminal, lines = Terminal(as_json=False), [f"line {n}" for n in range(50)]
    with terminal.screenful(20) as skipped:
        terminal.answer(lines[:5])
        terminal.answer(lines[5:])
    out, err = capsys.readouterr()
    assert (out.splitlines(), "34 more lines" in err) == (lines[:13] + lines[47:], True)
    terminal.page(skipped, 30)
    terminal.page(skipped, 30)
    assert (capsys.readouterr().out.splitlines(), skipped) == (lines[13:47], [])

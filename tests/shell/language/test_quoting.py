"""What is printed can be typed back in, and no part of a value is taken for a comment."""

import shutil
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import kcshell as kc
from kcshell.models.features import Feature
from kcshell.models.table import Table
from kcshell.reasoning.results import Condition
from kcshell.shell.commands import COMMANDS
from kcshell.shell.language.tokens import tokenize
from kcshell.shell.output.blocks import render
from kcshell.shell.views.conditions import spell_condition
from kcshell.shell.views.data import spell_instance

WORDS = ["not", "in", "and", "or", "with", "where", "exists", "forall", "true", "false", *COMMANDS]
PIECES = [*"\\\n\r\t\0\x1b\x85\u2028\u202e\udc80\"'`#; é-", "C:", "n", "x41", "u0041"]
TEXTS = st.sampled_from(WORDS) | st.lists(st.sampled_from(PIECES), max_size=4).map("".join)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(TEXTS, st.lists(TEXTS, min_size=7, max_size=7, unique=True), st.sampled_from([1, 2, 5, 6]))
@example("not", [*"abcdefg"], 2)
@example("in", [*"abcdefg"], 5)
@example("Q:\nwhy", ["a\nb", "a\\nb", "C:\temp", "C:\\temp", "C:\\a\n", "C#", ""], 5)
def test_a_printed_condition_or_instance_can_be_typed_back(name, values, count):
    rows = Table.of([{name: value} for value in values], [name])
    shell = kc.Shell(d=rows)
    printed = render([spell_condition(Condition(Feature(name, tuple(values)), tuple(values[:count])))])
    kept = shell.run(f"kept = (d where {printed})")
    assert [kept.row(i)[name] for i in range(len(kept))] == values[:count]
    assert shell.run(f"count {printed}").lower == count
    assert shell.run(f"x = {render([spell_instance(rows.row(0))])}") == rows.row(0)


def test_a_reason_with_a_line_break_can_be_typed_back(kcshell):
    Path("t.csv").write_text('"my\nnote",y\n"a\nb",p\n"a\nb",p\nc,q\nd,q\n')
    setup = "d = load t.csv; m = learn nb d --class y"
    reason = kcshell("-e", setup, "-e", "why m, d[0]").out.splitlines()[-1].strip()
    assert reason == r'`my\nnote` == "a\nb"'
    assert kcshell("-e", setup, "-e", f"assert equiv {reason}, m == p").status == 0


def test_windows_paths_keep_their_backslashes(kcshell):
    Path("data").mkdir()
    shutil.copy("walks.csv", r"data\new.csv")
    assert kcshell("-e", r'd = load "data\new.csv"; save d, "data\table.csv"').status == 0
    assert Path(r"data\table.csv").exists()
    assert [token.value for token in tokenize(r'"C:\temp\new" "a\b"')] == [r"C:\temp\new", r"a\b"]


@pytest.mark.parametrize(
    ("statement", "quoted"),
    [
        ("assert sky != sun#", '"sun#"'),
        ("assert sky != sun# & wind == low", '"sun#"'),
        ("assert sky != sun#2; ls", '"sun#2"'),
        ("assert sky != C++#", '"C++#"'),
        ("assert sky == #fff", '"#fff"'),
        ("assert sky in {rain,#fff,\n sun}", '"#fff"'),
        ("x = {sky=sun#}", '"sun#"'),
        ("learn nb d --class go --drop sky#", '"sky#"'),
        ("load ./walks.csv#2", '"./walks.csv#2"'),
    ],
)
def test_a_hash_in_a_word_asks_for_quotes(walks, statement, quoted):
    run = walks(statement)
    assert (run.status, len(run.records)) == (2, 3)
    assert "needs quotes" in run.last["error"]
    assert quoted in run.last["error"]


@pytest.mark.parametrize(
    "statement",
    ["#c\nsat true", "sat true #c", "sat true;#c", "sat (true)#c", 'sat sky == "sun"#c', "sat (# c\ntrue)"],
)
def test_any_other_hash_starts_a_comment(walks, statement):
    assert walks(statement).last["verdict"] == "holds"

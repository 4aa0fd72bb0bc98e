"""Scripts, streams and exit statuses."""

import json
import os
from pathlib import Path

import pytest

from kcshell.errors import BudgetError
from kcshell.models import evaluation
from kcshell.reasoning.queries import verdicts
from kcshell.reasoning.results import Outcome, Verdict
from kcshell.shell.output.numbers import round_down, round_up, spell_probability
from tests.shell.processes import process


def test_files_and_statements_run_in_order(kcshell):
    Path("a.kc").write_text("a = true\n")
    Path("c.kc").write_text("c = b\nquit\nnonsense")
    run = kcshell("a.kc", "-e", "b = a", "--json", "c.kc", "-e", "nonsense")
    assert (run.status, [record.get("name") for record in run.records]) == (0, ["a", "b", "c", None])
    assert all(record["seconds"] >= 0 and record["command"] for record in run.records)


def test_an_error_shows_its_line_and_a_caret(kcshell):
    Path("s.kc").write_text("d = load walks.csv\n\nf = (true &\n\tskyy == sun)\nls\n")
    run = kcshell("--json", "s.kc")
    assert (run.status, len(run.records), run.last["line"], run.last["column"]) == (2, 2, 4, 2)
    assert run.err == (
        's.kc:4:2: error: there is no feature "skyy"; did you mean "sky"?\n   skyy == sun)\n   ^^^^\n'
    )


def test_statements_before_a_syntax_error_run(kcshell):
    run = kcshell("--json", "--keep-going", stdin=b"a = true; b = (it's); \nc = a )\nd = a")
    assert (run.status, ["error" in record for record in run.records]) == (2, [False, True, True, False])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_scripts_saved_on_windows(kcshell, encoding):
    data = "é = (true &\r\n true)\r\nls\r\n".encode(encoding)
    Path("s.kc").write_bytes(data)
    for run in kcshell("--json", "s.kc"), kcshell("--json", stdin=data):
        assert run.last["bindings"] == {"é": "formula"}


def test_paths_are_relative_to_their_script(kcshell):
    Path("sub").mkdir()
    Path("sub/outer.kc").write_text("source inner.kc")
    Path("sub/inner.kc").write_text("d = load ../walks.csv")
    run = kcshell("--json", "-e", "source sub/outer.kc; load walks.csv")
    assert [record["command"] for record in run.records] == ["load", "source", "source", "load"]


def test_a_script_cannot_source_itself(kcshell):
    Path("a.kc").write_text("source b.kc; source b.kc")
    Path("b.kc").write_text("source ./a.kc")
    run = kcshell("--json", "a.kc")
    assert (run.status, len(run.records), run.last["file"]) == (2, 1, "b.kc")
    assert "already running" in run.err


@pytest.mark.parametrize("script", ["nowhere.kc", ".", "binary.kc", "huge.kc"])
def test_unusable_scripts(kcshell, script):
    Path("binary.kc").write_bytes(bytes(range(256)))
    Path("huge.kc").write_text("x" * 2_000_000)
    run = kcshell("--json", script)
    assert (run.status, len(run.records), len(run.err) < 600) == (2, 1, True)


def test_ten_thousand_statements(kcshell):
    script = "f0 = true\n" + "".join(f"f{i + 1} = ~f{i}\n" for i in range(10_000))
    run = kcshell(stdin=script.encode())
    assert (run.status, run.out.count("\n")) == (0, 10_001)


@pytest.mark.parametrize(
    ("raised", "status"), [(KeyboardInterrupt(), 130), (MemoryError(), 3), (BudgetError("no time"), 3)]
)
def test_interruptions_stop_the_script(walks, monkeypatch, raised, status):
    def interrupted(*_):
        raise raised

    monkeypatch.setattr(evaluation, "evaluate", interrupted)
    run = walks("evaluate m, d", "ls")
    assert (run.status, run.last["command"], run.last["line"]) == (status, "evaluate", 1)


def test_ctrl_c_inside_a_kernel_is_an_interruption(walks, monkeypatch):
    def interrupted(*_):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr(evaluation, "evaluate", interrupted)
    run = walks("evaluate m, d")
    assert (run.status, run.last["error"]) == (130, "interrupted")


def test_the_first_status_that_applies_wins(walks, monkeypatch):
    monkeypatch.setattr(verdicts, "sat", lambda *_: Verdict(outcome=Outcome.UNKNOWN))
    run = walks("assert not sat m == yes")
    assert (run.status, run.last["verdict"]) == (3, "unknown")
    assert walks("sat m == yes", "assert d.rows == 0").status == 1
    assert walks("sat m == yes", "assert d.rows == 0", "nonsense").status == 2


def test_data_cannot_drive_the_terminal(kcshell):
    Path("odd.csv").write_text('"[bold]a\x1b[2J",c\n"x\x07\n:smile:",\x9by\nz,n\n', encoding="utf-8")
    run = kcshell("-e", "d = load odd.csv; show d; show d[0]; m = learn nb d --class c; show m; f = m == q")
    assert r"[bold]a\x1b[2J" in run.out
    assert r"x\x07\n:smile:" in run.out
    assert (run.out + run.err).replace("\n", "").isprintable()


def test_printed_numbers_never_claim_too_much():
    assert (round_down(0.12349), round_up(0.12341), round_up(0.25)) == ("0.1234", "0.1235", "0.25")
    assert (round_down(0.99999), round_up(1.00001e-100)) == ("0.9999", "1.001e-100")
    assert spell_probability(1 - 1e-9) == "0.999999999"


def test_help_imports_nothing_heavy():
    code = "import sys; from kcshell.shell.cli import main; main(['-e', 'help']); print(*sys.modules)"
    modules = process("-c", code, text=True).stdout.splitlines()[-1].split()
    assert "kcshell.shell.commands.manual" in modules
    assert not {"numba", "dd", "networkx", "pandas", "polars", "prompt_toolkit", "rich", "lark"} & {*modules}


def test_a_compilation_does_not_wait_for_networkx():
    code = "import sys; from kcshell.__main__ import main; main(); print(*sys.modules); import networkx"
    done = process(
        "-c", code, "-e", "d = demo; m = learn nb d --class decision; compile m == approve", text=True
    )
    assert done.returncode == 0, done.stderr
    assert {"dd", "networkx"} & {*done.stdout.splitlines()[-1].split()} == {"dd"}


def test_piped_input():
    done = process("-m", "kcshell", "--json", input=b"load walks.csv\n")
    assert (done.returncode, json.loads(done.stdout)["rows"], done.stderr) == (0, 8, b"")


def test_a_closed_pipe_is_quiet_and_keeps_the_status():
    reader, writer = os.pipe()
    os.close(reader)
    done = process("-m", "kcshell", "-e", "help; d = load walks.csv; assert d.rows == 0", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"1 assertion: 1 failed\n  fails: d.rows == 0\n")

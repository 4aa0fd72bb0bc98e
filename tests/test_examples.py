"""Every example runs, and finds what its comments say."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

from kcshell.shell.cli import main

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "examples"


@pytest.fixture
def examples(tmp_path):
    """A copy of the examples, which may write files."""
    return shutil.copytree(EXAMPLES, tmp_path / "examples")


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.kc")))
def test_every_example_runs(examples, name, capsys):
    assert main([str(examples / name)]) == 0, capsys.readouterr().err


def test_the_loans_are_what_the_generator_gives():
    table = runpy.run_path(str(EXAMPLES / "make_loans.py"))["table"]
    assert (EXAMPLES / "loans.csv").read_text(encoding="utf-8").splitlines() == table().splitlines()


def test_the_audit_finds_what_it_says(capsys):
    assert main(["--json", str(EXAMPLES / "loan_audit.kc")]) == 0
    records = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    found = {record["name"]: record for record in records if "name" in record}
    percentages = {
        name: round(100 * record["lower"]) for name, record in found.items() if record["command"] == "prob"
    }
    assert percentages == {
        "men": 73,
        "women": 53,
        "men_with_break": 9,
        "women_with_break": 61,
        "men_without": 75,
        "women_without": 75,
        "penalised": 12,
        "disagree": 8,
    }
    assert [record["verdict"] for record in records if record["command"] == "assert"] == ["holds"] * 2
    assert (found["secure"]["verdict"], found["same"]["verdict"]) == ("fails", "fails")
    [witness] = found["secure"]["witness"]
    assert (witness["history"], witness["employment"]) == ("clean", "permanent")
    assert (found["reason"]["decision"], found["reason"]["reasons"][0]["career_break"]) == ("refuse", "yes")
    assert found["otherwise"]["decisions"] == ["approve"]
    assert [round(100 * found[name]["accuracy"]) for name in ("nb_score", "tan_score")] == [76, 77]


def test_the_transcript_in_the_readme_is_real(monkeypatch, capsys):
    transcript = (ROOT / "README.md").read_text(encoding="utf-8").split("```text\n")[1].split("```")[0]
    lines = transcript.splitlines()
    statements = [line.removeprefix("kc> ") for line in lines if line.startswith("kc> ")]
    monkeypatch.chdir(ROOT)
    assert main(["-e", "\n".join(statements)]) == 0
    assert capsys.readouterr().out.splitlines() == [line for line in lines if not line.startswith("kc> ")]

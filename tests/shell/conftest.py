import io
import json
import sys
from dataclasses import dataclass
from itertools import product

import pytest

from kcshell.shell.cli import main

# Naive Bayes with add-one smoothing decides go == yes exactly where sky == sun.
WALKS = """\
sky,wind,hours,go
sun,low,1,yes
sun,low,2,yes
sun,high,3,yes
sun,high,1,yes
rain,low,2,no
rain,high,3,no
rain,high,1,no
rain,low,2,yes
"""


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def records(self):
        """Every line of the output, as strict JSON."""
        return [json.loads(line, parse_constant=pytest.fail) for line in self.out.splitlines()]

    @property
    def last(self):
        return self.records[-1]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working directory that holds two small tables and a script."""
    rows = ["age,sex,housing,children,repaid"]
    people = product(range(19, 70, 3), ["female", "male"], ["own", "rent"], [0, 1, 2])
    for i, (age, sex, housing, children) in enumerate(people):
        repaid = (age > 40) + (housing == "own") + (children == 0) + (i % 7 == 0) >= 2
        rows.append(f"{age},{sex},{housing},{children},{'yes' if repaid else 'no'}")
    (tmp_path / "loans.csv").write_text("\n".join(rows) + "\n")
    (tmp_path / "checks.kc").write_text("assert sat true\n")
    (tmp_path / "walks.csv").write_text(WALKS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KCSHELL_HISTORY", str(tmp_path / "history"))
    return tmp_path


@pytest.fixture
def kcshell(capsys, monkeypatch):
    """Runs the command line in this process."""

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        status = main(arguments)
        result = Run(status, *capsys.readouterr())
        assert "a fault in kcshell" not in result.err
        return result

    return run


@pytest.fixture
def walks(kcshell):
    """Runs statements with the table `d` and the naive Bayes `m` bound, in JSON unless `text`."""

    def run(*statements, text=False, flags=()):
        setup = "d = load walks.csv; m = learn nb d --class go"
        return kcshell(*flags, *["--json"] * (not text), "-e", setup, "-e", "\n".join(statements))

    return run

"""The program that `warming` starts. It runs statements on synthetic tables, which compiles their kernels."""

import os
import shutil
import sys
import threading
from contextlib import chdir, suppress
from pathlib import Path

import numpy as np

from kcshell.sealed import write_sealed
from kcshell.shell.commands import COMMANDS
from kcshell.shell.commands.manual import PREAMBLE
from kcshell.shell.interpreter import Interpreter, Stop
from kcshell.shell.output.terminal import Terminal
from kcshell.shell.repl import warming
from kcshell.shell.session import Session

WIDE = "d = load wide.csv; m = learn tan d --class y; n = learn nb d --class y"
"""Models with so many features that answers are bounds, which take other kernels than exact ones."""

FIRST = (
    "why m, d[7]; prob m == approve; independent m, sex; count m == approve",
    f"{WIDE}; c = compile m == 1 --eps 0.01; prob c; count c; why m, d[7]; equiv m, n; sat c",
    f"{WIDE}; c = compile m == 1 --eps 0.01; assume x0 == 1 => x1 == 0; prob c --given x2 == 1; sat c",
    "fairness m, sex --label approve --under d; proxies m, sex; implies history == default, m == refuse",
    "monotone m, income --label approve; rules m == refuse --under d --limit 3",
    "r = why m, d[3]; plot r; adverse m, d[0:20] --label approve; compile m == approve",
    "recourse m, d[0:20] --to approve --up income --down amount",
    "n = repair m, d --ignore sex --label approve --increasing income; diff m, n --under d; diff m, n",
    f"{WIDE}; prob m == 1; count m == 1; diff m, n; prob m == 1 --given x0 == 1; independent m, x0",
    f"{WIDE}; flip m, d[7]; why m, d[7] --smallest; shap m, d[7]; monotone m, x0 --label 1",
    f"{WIDE}; why m, d[7] --all --limit 3; necessary m, d[7]; relevant m, d[7]",
)
"""What people ask first, in about that order. The examples of every command follow."""


def write_wide(path: Path, features: int = 40, rows: int = 500) -> None:
    generator = np.random.default_rng(0)
    labels = generator.integers(2, size=(rows, 1))
    values = labels ^ (generator.random((rows, features)) < np.linspace(0.2, 0.5, features))
    header = ",".join([*(f"x{i}" for i in range(features)), "y"])
    np.savetxt(path, np.hstack([values, labels]), "%d", ",", header=header, comments="")


def rehearse(statements: str) -> int:
    """The exit status of a script of these statements."""
    interpreter = Interpreter(Session(0), Terminal(as_json=False), keep_going=True)
    with suppress(Stop):
        interpreter.run([*PREAMBLE, "set memory 256MB", statements])
    return interpreter.status


def _end_with_parent() -> None:
    """Standard input is a pipe that closes however the shell ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    path, ingredients = warming.stamp()
    scratch = warming.folder() / "rehearsal"  # some examples write files
    scratch.mkdir(exist_ok=True)
    with chdir(scratch):
        write_wide(Path("wide.csv"))
        for statements in (*FIRST, *(example for c in COMMANDS.values() for example in c.examples)):
            rehearse(statements)
    shutil.rmtree(scratch)
    write_sealed(path, ingredients, b"")


if __name__ == "__main__":
    main()

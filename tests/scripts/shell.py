"""The product's interpreter, one statement at a time, on a clock that makes budgets repeatable."""

import io
import itertools
import json
import os
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import pytest

import kcshell_check
from kcshell.api import data
from kcshell.compiler.building.approximation import Approximator
from kcshell.compiler.characteristic_function import spectrum
from kcshell.reasoning.explaining import short_rules
from kcshell.reasoning.solving import sampling
from kcshell.reasoning.solving.counting import evaluation
from kcshell.shell.interpreter import Interpreter
from kcshell.shell.output.terminal import Terminal
from kcshell.shell.reports.certificates import Certifier
from kcshell.shell.session import Reply, Session
from tests.routes import take_route

TICK = 0.001
"""The seconds that pass whenever the clock is read."""


class Shell:
    """`lines` are the statements so far, and `seconds` is what the last one took on the counting clock.

    `spent` is the total of those, and `assertions` has the line and the verdict of each.
    """

    def __init__(self, seed, folder):
        self.session, self.folder = Session(seed), folder
        self.lines, self.seconds, self.spent = [], 0.0, 0.0
        self.assertions, self.certifier = [], None

    def certify(self):
        """As `--certify` with `--certify-rows`."""
        self.certifier = Certifier(self.session, self.folder / "certificate.json", rows=True)

    def check_certificate(self):
        """The checker's exit status and output."""
        self.certifier.settle(1)
        self.certifier.finish()
        with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
            return kcshell_check.main([str(self.folder / "certificate.json")]), output.getvalue()

    def bind_frame(self, name, frame):
        self.lines.append(f"# {name} is the frame in {name}.parquet")
        self.session.bind(name, Reply(data.table(frame), name))

    def run(self, line):
        """The statement's JSON object, and the exit status of a script that held it alone."""
        self.lines.append(line)
        interpreter, started = Interpreter(self.session, Terminal(True), keep_going=True), time.monotonic()
        with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()):
            interpreter.run([line], folder=self.folder)
        self.seconds = time.monotonic() - started
        self.spent += self.seconds
        record = json.loads(output.getvalue())
        if record["command"] == "assert":
            self.assertions.append((line, record.get("verdict")))
        return record, interpreter.status


@contextmanager
def open_shell(seed, folder, route):
    """A time budget runs out at its n-th check, so that it can end anywhere, and does so on every machine."""
    ticks = itertools.count()
    with pytest.MonkeyPatch.context() as patch, take_route(route):
        patch.setattr(time, "monotonic", lambda: next(ticks) * TICK)
        # Threads would read the clock in any order.
        patch.setattr(os, "sched_getaffinity", lambda _: {0}, raising=False)
        patch.setattr(sampling, "_BATCH_CELLS", 200_000)
        patch.setattr(short_rules, "_DRAWS", 3000)
        patch.setattr(spectrum, "_JOB_WORK", 2_000_000)  # a job reads the clock once
        if route != "shortcuts":  # a rough guide is quick, and steers the merging badly
            patch.setattr(Approximator, "_base_points", 32)
            patch.setattr(evaluation, "_SAMPLES", 5000)
        yield Shell(seed, folder)

"""One job on one workload: through a script, through Python, and by its baseline."""

import io
import multiprocessing
import os
import resource
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from numba.core import event

import kcshell as kc
import kcshell_check
from kcshell.shell.interpreter import Interpreter, Status, Stop
from kcshell.shell.output.terminal import Terminal
from kcshell.shell.reports.certificates import Certifier
from kcshell.shell.session import Assumption
from scripts.benchmarks.baselines import Baseline, UnfitError
from scripts.benchmarks.jobs import Call, Job
from scripts.benchmarks.workloads import Workload

MET, UNMET, KILLED, UNPREPARED = "met", "UNMET", "KILLED", "no setup"

_STALLED = 30
"""A fork that is silent for so many times its patience is taken to be stuck."""

_CERTIFICATE = Path("job.json")

Work = Callable[[], str]
"""Gives `MET`, `UNMET` or the message of an error."""


@dataclass(frozen=True)
class Run:
    """`megabytes` is how far the peak memory rose. Neither time counts numba's loading of kernels."""

    outcome: str
    seconds: float = 0.0
    processor_seconds: float = 0.0
    megabytes: float = 0.0


def _shell(job: Job, workload: Workload, timeout: float) -> kc.Shell:
    shell = kc.Shell(0, d=workload.table, m=workload.model, n=workload.rival)
    shell.session.timeout = timeout
    shell.session.assumptions += [Assumption(*pair) for pair in workload.constraints.items()]
    Path("other.kc").write_text("ls\n", "utf-8")
    shell.run(job.setup.format(**workload.words))
    return shell


def _checked() -> str:
    with redirect_stdout(io.StringIO()):
        status = kcshell_check.main([str(_CERTIFICATE)])
    return {0: MET, 3: UNMET}.get(status, f"the checker's status is {status}")


def through_script(job: Job, workload: Workload, timeout: float) -> Work:
    """As `kcshell FILE.kc` runs it, the printing of the answer included."""
    interpreter = Interpreter(_shell(job, workload, timeout).session, Terminal(as_json=False))
    (script := Path("job.kc")).write_text(job.script.format(**workload.words), "utf-8")

    def work() -> str:
        certifier = Certifier(interpreter.session, _CERTIFICATE) if job.certified else None
        try:
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as messages:
                interpreter.run_file(script)
        except Stop:
            return UNMET if interpreter.status == Status.BUDGET_SPENT else messages.getvalue().splitlines()[0]
        if interpreter.status == Status.BUDGET_SPENT:
            return UNMET
        if certifier:
            certifier.settle(timeout)
            certifier.finish()
        return _checked() if certifier else MET

    return work


def through_python(job: Job, workload: Workload, timeout: float) -> Work:
    shell, given = _shell(job, workload, timeout), kc.all_of(workload.constraints.values())
    script = job.script.format(**workload.words)

    def work() -> str:
        call = Call(workload, shell, {"given": given, "budget": kc.Budget(timeout), "seed": 0})
        try:
            if job.python is None:
                answer = shell.run(script, check=False, certify=_CERTIFICATE if job.certified else None)
            else:
                answer = job.python(call)
                if job.certified:
                    call.do(kc.certify, _CERTIFICATE, answer)
        except kc.BudgetError:
            return UNMET
        unknown = getattr(answer, "outcome", None) is kc.Outcome.UNKNOWN
        if unknown or not getattr(answer, "met", True):
            return UNMET
        return _checked() if job.certified else MET

    return work


def through_baseline(baseline: Baseline, workload: Workload) -> Work:
    work = baseline(workload)

    def finish() -> str:
        work()
        return MET

    return finish


def _peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10


def _processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def run_here(prepare: Callable[[], Work], ready: Callable[[], None] = lambda: None) -> Run:
    """Prepare the work in an empty folder, say so to `ready`, and measure it."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        try:
            work, loads = prepare(), []
        except (kc.BudgetError, UnfitError):
            return Run(UNPREPARED)
        ready()
        peak, start, processor_start = _peak(), time.perf_counter(), _processor_time()
        with event.install_timer("numba:compiler_lock", loads.append):
            outcome = work()
        seconds, processor_seconds = time.perf_counter() - start, _processor_time() - processor_start
        own = max(1 - sum(loads) / seconds, 1e-6)
        return Run(outcome, own * seconds, own * processor_seconds, _peak() - peak)


def run_apart(prepare: Callable[[], Work], timeout: float, patience: float | None = None) -> Run:
    """Run in a fork, which has its own peak memory and leaves nothing cached.

    It is killed after `patience` seconds of processor time, which is read from /proc, so this needs Linux.
    """
    patience = patience or 2 * timeout + 5
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def used() -> float:
        """Read from outside, since a timer in the fork would coarsen its processor clock."""
        fields = Path(f"/proc/{process.pid}/stat").read_text("utf-8").rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def answers(seconds: float) -> bool:
        limit, stalled = used() + seconds, time.monotonic() + _STALLED * seconds
        while not receiver.poll(0.05):
            if used() > limit or time.monotonic() > stalled:
                return False
        return True

    def report(folder: str) -> None:
        tempfile.tempdir = folder
        try:
            sender.send(run_here(prepare, lambda: sender.send(None)))
        except Exception as error:
            sender.send(Run(f"{type(error).__name__}: {error}"))

    with tempfile.TemporaryDirectory() as folder:  # a killed fork cannot remove its own
        process = context.Process(target=report, args=[folder])
        process.start()
        sender.close()
        try:
            if not answers(patience + 5):
                return Run(UNPREPARED)
            if (failure := receiver.recv()) is not None:
                return failure
            return receiver.recv() if answers(patience) else Run(KILLED, patience, patience)
        except EOFError:
            return Run("crashed")
        finally:
            process.kill()
            process.join()

"""One job on one workload: through a script, through Python, and by its baseline."""

import io
import multiprocessing
import resource
import signal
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

_MOST_TRIES = 4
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
    loading: float = 0.0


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
        return Run(outcome, own * seconds, own * processor_seconds, _peak() - peak, sum(loads))


def run_apart(prepare: Callable[[], Work], timeout: float, patience: float | None = None) -> Run:
    """Run in a fork, which has its own peak memory and leaves nothing cached.

    It is killed after `patience` seconds of processor time. A run that had to compile kernels lost some
    of its budget to that, and is repeated.
    """
    for _ in range(_MOST_TRIES):
        if (run := _forked(prepare, patience or 2 * timeout + 5)).loading < timeout / 5:
            break
    return run


def _forked(prepare: Callable[[], Work], patience: float) -> Run:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def ready() -> None:
        signal.setitimer(signal.ITIMER_PROF, patience)  # its signal ends the process
        sender.send(None)

    def report(folder: str) -> None:
        tempfile.tempdir = folder
        try:
            signal.setitimer(signal.ITIMER_PROF, patience + 5)
            sender.send(run_here(prepare, ready))
        except Exception as error:
            sender.send(Run(f"{type(error).__name__}: {error}"))

    with tempfile.TemporaryDirectory() as folder:  # a killed fork cannot remove its own
        process = context.Process(target=report, args=[folder])
        process.start()
        sender.close()
        outcome = Run(UNPREPARED)
        try:
            while receiver.poll(_STALLED * patience):
                if (run := receiver.recv()) is not None:
                    return run
                outcome = Run(KILLED, patience, patience)
            return Run("stalled")
        except EOFError:
            process.join()
            return outcome if process.exitcode == -signal.SIGPROF else Run("crashed")
        finally:
            process.kill()
            process.join()

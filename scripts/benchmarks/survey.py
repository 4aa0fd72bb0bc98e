"""Every job on every workload, the gaps in order, and how jobs grow with their input."""

import multiprocessing
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from scripts.benchmarks.baselines import PROVING, Baseline
from scripts.benchmarks.jobs import Job
from scripts.benchmarks.runs import (
    KILLED,
    MET,
    UNMET,
    UNPREPARED,
    Run,
    Work,
    run_apart,
    run_here,
    through_baseline,
    through_python,
    through_script,
)
from scripts.benchmarks.searches import SOLVING
from scripts.benchmarks.workloads import SOURCES, TINY, Source, Synthetic, Workload

SLOW = 1.0
"""Seconds beyond which a job is a gap. So is one of a tenth of that, at ten times its baseline."""

SCALES = {
    "rows": Synthetic(20, values=3, rows=20_000),
    "features": Synthetic(20, rows=2000, concentration=20),
    "constraints": Synthetic(60, values=5, constraints=100),
}
"""The usual input for each field that `scale` makes ten times as large."""


@dataclass(frozen=True)
class Cell:
    """A job on a workload. The script is left out where Python, which it calls, had no answer in time."""

    workload: str
    job: str
    python: Run
    script: Run | None
    baseline: str
    proves: bool
    peer: Run

    @property
    def worst(self) -> Run:
        runs = [self.python, self.script or self.python]
        return max(runs, key=lambda run: (run.outcome != MET, run.seconds))

    @property
    def ratio(self) -> float:
        """An upper bound where the baseline was killed, and not a number where it did not run."""
        return self.worst.seconds / self.peer.seconds if self.peer.seconds else np.nan

    @property
    def result(self) -> str | None:
        """Whoever alone finishes wins. There is no result if neither does, or the baseline did not run."""
        ours, theirs = self.worst.outcome == MET, self.peer.outcome == MET
        if self.worst.outcome == UNPREPARED or not (theirs or (ours and self.peer.outcome == KILLED)):
            return None
        return "won" if ours and (not theirs or self.ratio <= 1) else "lost"

    @property
    def is_gap(self) -> bool:
        outcome, seconds = self.worst.outcome, self.worst.seconds
        return outcome != MET or seconds > SLOW or (seconds > SLOW / 10 and self.ratio > 10)

    @property
    def severity(self) -> tuple[int, float]:
        """Errors, overruns, answers that were not met, and then the rest; each by the ratio or the time."""
        rank = {UNPREPARED: 0, MET: 1, UNMET: 2, KILLED: 3}.get(self.worst.outcome, 4)
        return rank, np.nan_to_num(self.ratio) if rank == 2 else self.worst.seconds

    def __str__(self) -> str:
        script = f"{self.script.seconds:8.3f}" if self.script else f"{'-':>8}"
        ratio = f"{'<' * (self.peer.outcome == KILLED)}{self.ratio:.2f}"
        baseline = self.baseline + f" ({self.peer.outcome})" * (self.peer.outcome != MET)
        return (
            f"{self.workload:22}{self.job:18}{self.python.seconds:8.3f}{script}"
            f"{self.worst.megabytes:6.0f}  {self.worst.outcome:8}{ratio:>9}  "
            f"{'proof' * self.proves:6}{baseline}"
        )


HEADER = f"{'input':22}{'job':18}{'python s':>8}{'script':>8}{'+MB':>6}  {'answer':8}{'ratio':>9}  to"


@dataclass(frozen=True)
class Survey:
    """`timeout` is each statement's budget. With `processor`, budgets and the times shown are CPU times.

    No job is begun after `deadline`, on the clock of `time.monotonic`.
    """

    jobs: Sequence[Job]
    seed: int
    timeout: float
    processor: bool
    deadline: float = np.inf

    def warm_up(self) -> None:
        """Import the modules and load the kernels here, so that no fork is charged for them."""
        workload = self._workload("tiny", TINY)
        for job in self.jobs:
            run_here(partial(through_script, job, workload, 600))
        for baseline in {baseline for job in self.jobs for baseline in job.baselines} - SOLVING:
            with suppress(ImportError):
                run_here(partial(through_baseline, baseline, workload))

    def commands(self, names: Sequence[str], processes: int) -> None:
        """Each process takes whole inputs, the last and largest first."""
        print(HEADER, flush=True)
        context = multiprocessing.get_context("fork")
        with ProcessPoolExecutor(processes, context, _running.append, (self,)) as pool:
            found = [*pool.map(_cells_of, reversed(names))][::-1]
        cells = [cell for each in found for cell in each]
        _print_gaps(cells)
        _print_summary([each for each in found if each])
        if time.monotonic() > self.deadline:
            print("\nthe time ran out, so some jobs were left out")

    def cells(self, name: str) -> Iterator[Cell]:
        workload = self._workload(name, SOURCES[name])
        peer = cache(lambda baseline: self._run(through_baseline, baseline, workload, patience=self.timeout))
        for job in self._jobs_for(workload):
            if time.monotonic() > self.deadline:
                return
            python = self._run(through_python, job, workload, self.timeout)
            late = python.outcome in (UNMET, KILLED, UNPREPARED)
            script = None if late else self._run(through_script, job, workload, self.timeout)
            best = strongest(job.baselines, peer)
            cell = Cell(name, job.name, python, script, best.__doc__, best in PROVING, peer(best))
            print(f"{cell}\n", end="", flush=True)
            yield cell

    def scale(self, fields: Sequence[str]) -> None:
        """A rise in memory of under 10 MB counts as 10, since the pages of a fork blur so much."""
        print(f"{'10x the':14}{'job':18}{'1x s':>8}{'10x s':>8}{'time':>8}{'+MB':>6}{'memory':>8}  answers")
        for field in fields:
            usual = SCALES[field]
            larger = replace(usual, **{field: 10 * getattr(usual, field)})
            workloads = [self._workload(field, source) for source in (usual, larger)]
            for job in self._jobs_for(workloads[0]):
                one, ten = (self._run(through_script, job, each, self.timeout) for each in workloads)
                slower, memory = (
                    ten.seconds / max(one.seconds, 1e-6),
                    max(ten.megabytes, 10) / max(one.megabytes, 10),
                )
                print(
                    f"{field:14}{job.name:18}{one.seconds:8.3f}{ten.seconds:8.3f}{slower:7.1f}x"
                    f"{ten.megabytes:6.0f}{memory:7.1f}x  {one.outcome}, {ten.outcome}",
                    flush=True,
                )

    def _workload(self, name: str, source: Source) -> Workload:
        """The same for a seed, whichever others are run. Its models are learnt here, once."""
        workload = source(np.random.default_rng([self.seed, zlib.crc32(name.encode())]))
        _ = workload.words, workload.rival
        return workload

    def _jobs_for(self, workload: Workload) -> list[Job]:
        return [job for job in self.jobs if job.suits(workload)]

    def _run(self, route: Callable[..., Work], *arguments: object, patience: float | None = None) -> Run:
        clock = SimpleNamespace(monotonic=time.process_time) if self.processor else time
        with patch("kcshell.budget.time", clock):
            run = run_apart(partial(route, *arguments), self.timeout, patience)
        return replace(run, seconds=run.processor_seconds) if self.processor else run


_running: list[Survey] = []
"""A process inherits its survey, since jobs cannot be pickled."""


def _cells_of(name: str) -> list[Cell]:
    return [*_running[0].cells(name)]


def strongest(baselines: Sequence[Baseline], run: Callable[[Baseline], Run]) -> Baseline:
    """The fastest that proves its answer in time; failing that, the fastest that finishes."""
    proved = [each for each in baselines if each in PROVING and run(each).outcome == MET]
    return min(
        proved or baselines, key=lambda b: (run(b).outcome != MET, run(b).outcome != KILLED, run(b).seconds)
    )


def _print_summary(inputs: Sequence[Sequence[Cell]]) -> None:
    """In Markdown, for docs/figures.md."""

    def row(*texts: object) -> None:
        print("|", " | ".join(map(str, texts)), "|")

    def tallies(cells: Sequence[Cell]) -> list[str]:
        counts = Counter((cell.proves, cell.result) for cell in cells)
        return [f"{counts[proves, 'won']} : {counts[proves, 'lost']}" for proves in (True, False)]

    def figures(cells: Sequence[Cell]) -> list[object]:
        met = [cell.worst.seconds for cell in cells if cell.worst.outcome == MET]
        median = np.median([c.worst.seconds if c.worst.outcome == MET else np.inf for c in cells])
        quick = sum(seconds <= SLOW for seconds in met)
        return [
            len(cells),
            f"{median:.3f} s",
            quick,
            len(met) - quick,
            len(cells) - len(met),
            *tallies(cells),
        ]

    print()
    against = (f"won : lost, against {kind}" for kind in ("proofs", "the rest"))
    row("input", "jobs", "median", f"finished in {SLOW:g} s", "finished later", "cut short", *against)
    row(*["---"] * 8)
    for cells in inputs:
        row(cells[0].workload, *figures(cells))
    if every := [cell for cells in inputs for cell in cells]:
        row("all", *figures(every))
    losses = [
        c for c in every if c.proves and c.result == "lost" and (c.worst.seconds > SLOW / 10 or c.is_gap)
    ]
    print(f"\nlosses to a proof that took over {SLOW / 10:g} s, worst first", HEADER, sep="\n")
    print(*sorted(losses, key=lambda cell: -cell.ratio), sep="\n")


def _print_gaps(cells: Sequence[Cell]) -> None:
    gaps = sorted((cell for cell in cells if cell.is_gap), key=lambda cell: cell.severity, reverse=True)
    by_job = defaultdict(list)
    for cell in gaps:
        by_job[cell.job].append(cell.workload + "*" * (cell.worst.outcome != MET))
    print("\nthe gaps by job; * marks an answer that was not met")
    for name, workloads in sorted(by_job.items(), key=lambda pair: -len(pair[1])):
        print(f"{name:18}{len(workloads):3}  {' '.join(workloads)}")
    print(f"\n{len(gaps)} gaps in {len(cells)} cells, worst first", HEADER, *gaps, sep="\n")

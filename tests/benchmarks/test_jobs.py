"""The survey leaves out no command, and each of its jobs runs. Nothing here is timed."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import kcshell as kc
from kcshell.shell.commands import COMMANDS
from scripts.benchmarks import baselines, searches
from scripts.benchmarks.jobs import JOBS
from scripts.benchmarks.runs import (
    KILLED,
    MET,
    UNMET,
    UNPREPARED,
    Run,
    run_here,
    through_python,
    through_script,
)
from scripts.benchmarks.survey import Cell, strongest
from scripts.benchmarks.workloads import PLANTED, TINY

WORKLOAD = TINY(np.random.default_rng(0))


def test_every_command_has_a_job():
    assert {job.command for job in JOBS} == set(COMMANDS)


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_a_job_is_answered_both_ways(job):
    for route in (through_script, through_python):
        assert run_here(partial(route, job, WORKLOAD, 600)).outcome == MET


@pytest.mark.parametrize("local", [True, False])
def test_the_explained_rows_satisfy_the_constraints(local):
    workload = replace(TINY, constraints=12, local=local)(np.random.default_rng(0))
    allowed = kc.holds(kc.all_of(workload.constraints.values()), workload.table)
    assert len(workload.constraints) == 12
    assert allowed[:PLANTED].all()
    assert not allowed.all()


@pytest.mark.parametrize("labels, constraints", [(2, 0), (3, 6)])
def test_the_solver_is_asked_what_kcshell_is(labels, constraints):
    pytest.importorskip("highspy")
    w = replace(TINY, labels=labels, constraints=constraints)(np.random.default_rng(1))
    common = {"given": kc.all_of(w.constraints.values())}
    model, first = w.model, w.names[0]
    expected = {
        searches.sat: bool(kc.sat(w.decided & w.as_in_row(0), **common)),
        searches.valid: not kc.valid(w.decided, **common),
        searches.sufficient: False,
        searches.implies: not kc.implies(w.decided, kc.decides(w.rival, w.label), **common),
        searches.equiv: not kc.equiv(model, w.rival, **common),
        searches.independent: not kc.independent(model, first, **common),
        searches.monotone: not kc.monotone(model, first, w.label, order=w.order, **common),
        searches.smallest: len(kc.why(model, w.row, smallest=True, **common).reasons[0]),
        searches.flip: kc.flip(model, w.row, **common).distance,
        searches.flip_to: kc.flip(model, w.row, to=w.other_label, **common).distance,
    }
    assert [highs(w)() for _, highs in expected] == [*expected.values()]
    plans = kc.recourse(model, w.table.select(slice(PLANTED)), w.other_label, free=w.names, **common)
    assert searches.recourse_rows[1](w)() == pytest.approx([float(plan.cost) for plan in plans.answers])


@pytest.mark.parametrize(
    "ours, theirs, result",
    [
        (Run(MET, 1), Run(MET, 2), "won"),
        (Run(MET, 2), Run(MET, 1), "lost"),
        (Run(MET, 3), Run(KILLED, 2), "won"),
        (Run(UNMET, 1), Run(MET, 2), "lost"),
        (Run(UNMET, 2), Run(KILLED, 2), None),
        (Run(MET, 1), Run(UNPREPARED), None),
        (Run(MET, 1), Run("crashed"), None),
    ],
)
def test_a_result_needs_both_to_run_and_one_to_finish(ours, theirs, result):
    assert Cell("input", "job", ours, None, "peer", True, theirs).result == result


def test_a_proof_in_time_is_preferred_to_a_faster_estimate():
    both = baselines.listing, baselines.sampling
    for proof, best in ((Run(MET, 2), 0), (Run(KILLED, 2), 1), (Run(UNPREPARED), 1)):
        assert strongest(both, dict(zip(both, (proof, Run(MET, 1)), strict=True)).get) is both[best]

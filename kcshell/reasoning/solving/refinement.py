"""Weighted model counting by a portfolio: the method with the least forecast takes the next step.

A new method is a `CountingMethod` in `solving.counting`, and a line of `METHODS`. Those prove their bounds.
Sampling takes turns with them if a confidence was given, and otherwise adds an estimate to an unmet goal.
"""

import math
from collections.abc import Iterable
from contextlib import suppress

from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.reasoning.formulas import models_in
from kcshell.reasoning.results import OUT_OF_REACH
from kcshell.reasoning.solving.counting.bonferroni import Bonferroni
from kcshell.reasoning.solving.counting.characteristic_function import CharacteristicFunction
from kcshell.reasoning.solving.counting.compiled import CompiledDiagrams
from kcshell.reasoning.solving.counting.evaluation import Sampling, TableRows
from kcshell.reasoning.solving.counting.exact import ExactDiagram, SmallDiagram
from kcshell.reasoning.solving.counting.meet_in_the_middle import MeetInTheMiddle
from kcshell.reasoning.solving.counting.merging import (
    AdditiveMerging,
    IntervalLogic,
    RelativeMerging,
    suggest_eps,
)
from kcshell.reasoning.solving.counting.relaxation import TableRelaxation
from kcshell.reasoning.solving.counting.task import AMPLE_BY_DEFAULT, CountingMethod, Task

METHODS: tuple[type[CountingMethod], ...] = (
    TableRows,
    CompiledDiagrams,
    SmallDiagram,
    RelativeMerging,
    CharacteristicFunction,
    Bonferroni,
    AdditiveMerging,
    IntervalLogic,
    MeetInTheMiddle,
    TableRelaxation,
    ExactDiagram,
)
"""Of two with equal forecasts, the earlier goes first."""

_HEAD_START_SECONDS = 1.0
"""A head start that meets the goal is the answer once every forecast exceeds this many seconds."""


_FIRST_TURN, _TURN_GROWTH = 0.5, 8
"""With a confidence: the seconds of the proofs' first turn, and how much longer each later turn is."""

_FORECAST_ERROR = 3
"""A goal is out of reach if its forecast is this many times the patience."""

_ESTIMATE_SHARE = 1 / 8
"""The part of the patience that is added for the estimate of an unmet goal."""

_ESTIMATE_SECONDS = 3.0
_FEW_SAMPLES = 1000


def refine(task: Task) -> Task:
    """Run the task with every method."""
    budget, patience, sampling = task.budget, task.precision.patience, Sampling(task)
    whole = query.budget if (query := task.query or task.counted) else budget
    sampled, patient = sampling.applies() and sampling.name not in budget.without, whole.within(patience)
    if task.precision.confidence and sampled:
        forecast = _take_turns(task, sampling, whole)
    else:
        forecast = _prove(task, budget.within(patience), _FORECAST_ERROR * patience)
    if task.precision.exact and not task.exact and task.bounders:
        suggest_eps(task)
    task.finish()
    if sampled and not task.answered:
        estimate(task, sampling, whole, patience * _ESTIMATE_SHARE, patient.remaining)
    if forecast is not None and budget.remaining > 0 and not task.answered:
        task.failure = _advice(task, forecast, sampling.seconds)
    task.budget, task.estimate = budget, None if task.met else task.estimate
    return task


def estimate(
    task: Task, sampling: Sampling, budget: Budget, seconds: float = math.inf, left: float = math.inf
) -> None:
    """Draw for these seconds, or until the estimate is narrow enough. The first step may take longer.

    While few draws have been kept, it also takes what is `left` of the patience.
    """
    brief, long = (budget.within(min(s, _ESTIMATE_SECONDS)) for s in (seconds, max(seconds, left)))
    with suppress(BudgetError):
        while True:
            enough = task.estimate and task.estimate.samples >= _FEW_SAMPLES
            task.budget = brief if enough else long if sampling.begun else budget.within(_ESTIMATE_SECONDS)
            if not sampling.step():
                break


def _prove(task: Task, budget: Budget, horizon: float) -> float | None:
    """One turn of the proofs. If more time could help, the least forecast, or 0 if there is none."""
    task.budget, task.failure = budget, ""
    if not vars(task).get("bounders", True):  # the last turn was too short to encode the query
        del task.bounders
    forecast = race(task, (method(task) for method in METHODS), horizon)
    return 0.0 if forecast is None and budget.remaining < 0 else forecast


def _take_turns(task: Task, sampling: Sampling, whole: Budget) -> float | None:
    """Ever longer turns, so that neither proofs nor draws spend much on what the other does quickly."""
    budget, patience, query = task.budget, task.precision.patience, task.query or task.counted
    # With no model to decide, preparing to draw costs about as much as the exact answer.
    turn = min(_FIRST_TURN * (1 if query and models_in(query.formula) else 4), patience / 2)
    forecast = _prove(task, budget.share(1 / 4).within(turn), _FIRST_TURN / 2)
    while not task.answered:
        reach = min(max(_FORECAST_ERROR * patience, 1), whole.remaining)
        last = forecast is None or turn >= patience or budget.remaining < 0
        task.budget, failure, turn = whole, task.failure, turn * _TURN_GROWTH
        race(task, [sampling], reach if last else min(turn, reach))
        task.failure = failure or task.failure
        if last or task.answered:
            break
        seconds = min(turn, patience, max(sampling.seconds, turn / _TURN_GROWTH))
        forecast = _prove(task, budget.within(seconds), _FORECAST_ERROR * seconds)
    return forecast


def _advice(task: Task, proof_seconds: float, sampling_seconds: float) -> str:
    """What would finish a task that was given up before its budget ran out."""
    ways, confidence = [], task.precision.confidence
    seen = task.estimate and task.estimate.hits
    if task.estimate and not confidence and sampling_seconds < _FORECAST_ERROR * task.precision.patience:
        ways.append("--confidence 0.999 accepts a sampled interval")
    if (eps := task.precision.eps * min(task.shortfall, task.sampled_shortfall)) < 0.5:
        step = 10.0 ** math.floor(math.log10(eps))
        ways.append(f"--eps {math.ceil(eps / step) * step:g} accepts this width")
    seconds = min(proof_seconds or math.inf, sampling_seconds if confidence and seen else math.inf)
    guess = f", and it may take {float(f'{seconds:.1g}'):,.0f} s or more" if 1 <= seconds < math.inf else ""
    return f"{OUT_OF_REACH}: {'; '.join([*ways, f'`set timeout` allows more time{guess}'])}"


def race(task: Task, methods: Iterable[CountingMethod], horizon: float = math.inf) -> float | None:
    """Step until the goal is met, or every method has given up. The task's `failure` then says why.

    Stop sooner if the least forecast is beyond the horizon, and return it.
    """
    running = [method for method in methods if method.name not in task.budget.without]
    while running:
        method = min(running, key=lambda method: method.seconds)
        if task.head_start[0] and method.seconds > _HEAD_START_SECONDS and task.finish(1):
            return None
        try:
            if not method.applies():
                running.remove(method)
                continue
            if horizon < method.seconds < math.inf:
                return method.seconds
            if not method.step():
                running.remove(method)
        except BudgetError as error:
            running.remove(method)
            if not method.quiet or task.budget.remaining < 0:
                task.failure = str(error)
        if method.name == SmallDiagram.name:  # no exact answer is cheap
            task.finish(AMPLE_BY_DEFAULT)
        if task.answered:
            break
    return None

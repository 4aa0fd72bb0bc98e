"""Recourse for the refused rows of adult's test part, alone and beside the same integer programme in HiGHS.

    python -m scripts.benchmarks recourse [adult] [wide]

HiGHS gets the same moves at the same costs, with the features that cannot change folded into constants: a 0-1
variable for each value, and a variable for each cell of a table over several changing features. Only its own
solving is timed, on a sample of the rows. Times are processor times.
"""

import sys
import time
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

import kcshell as kc
from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.models.learning.fitting import learn
from kcshell.models.recipe import Recipe
from kcshell.models.table import Table
from kcshell.reasoning.explaining.actions import Actions, Mover
from scripts.benchmarks.common import read, run_sections, tan

SECONDS, SPEEDUP, SAMPLE, TRAINING_ROWS = 10, 20, 300, 32_561
CHOICES = {
    "3 features": Actions(up=["education-num", "capital-gain"], free=["hours-per-week"]),
    "8 features": Actions(
        up=["age", "education-num", "capital-gain"],
        free=["hours-per-week", "capital-loss", "occupation", "workclass", "education"],
    ),
}


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def highs_cost(
    model: Classifier, row: Instance, label: int, movers: list[Mover]
) -> tuple[float | None, float]:
    """The least cost, if there is any, and the solver's seconds. The model has two labels."""
    import highspy

    solver: Any = highspy.Highs()  # type: ignore[no-untyped-call]
    for option, value in {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0, "mip_abs_gap": 0.0}.items():
        solver.setOptionValue(option, value)
    codes, chosen = {f.name: f.index(row[f.name], nearest=True) for f in model.features}, {}
    for mover in movers:
        name = mover.own.name
        costs = {at: float(step.cost) for at, step in mover.steps(row[name], codes[name]).items()}
        chosen[name] = {at: solver.addBinary(obj=cost) for at, cost in (costs | {codes[name]: 0.0}).items()}
        solver.addConstr(sum(chosen[name].values()) == 1)
    comparison, scale = model.beats(label, 1 - label), model.scores.scale
    score = comparison.constant / scale
    for term in comparison.terms:
        names = [name for name in term.scope if name in chosen]
        cells = {
            cell: solver.addVariable(0, 1) if len(names) > 1 else chosen[names[0]][cell[0]] if names else 1
            for cell in product(*(chosen[name] for name in names))
        }
        for cell, variable in cells.items():
            at = codes | dict(zip(names, cell, strict=True))
            score = score + float(term.values[tuple(at[name] for name in term.scope)] / scale) * variable
        for axis, name in enumerate(names if len(names) > 1 else ()):
            for value, variable in chosen[name].items():
                solver.addConstr(sum(v for cell, v in cells.items() if cell[axis] == value) == variable)
    solver.addConstr(score >= 0)
    seconds = _timed(solver.run)[1]
    solved = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return solver.getObjectiveValue() if solved else None, seconds


def _compare(title: str, model: Classifier, rows: Table, label: int, actions: Actions, sample: int) -> None:
    def ours(table: Table) -> Any:
        return kc.recourse(model, table, model.labels[label], up=actions.up, free=actions.free)

    ours(rows.select(slice(3)))
    found, seconds = _timed(lambda: ours(rows))
    ways = actions.directions(model)
    movers = [Mover(model, f, f, ways[f.name], actions) for f in model.features if f.name in ways]
    picked = np.random.default_rng(0).choice(len(rows), sample, replace=False).tolist()
    theirs = [highs_cost(model, rows.row(i), label, movers) for i in picked]
    costs = [(found.answers[i].cost, cost) for i, (cost, _) in zip(picked, theirs, strict=True)]
    equal = sum(a is b if a is None or b is None else abs(a - b) < 1e-6 for a, b in costs)
    ratio = (each := sum(spent for _, spent in theirs) / sample) * len(rows) / seconds
    reached = found.met and equal == sample and seconds <= SECONDS and ratio >= SPEEDUP
    print(f"{title}: {len(rows):,} rows in {seconds:.2f} s, {found.counts['impossible']:,} without recourse")
    print(
        f"  HiGHS takes {1000 * each:.1f} ms a row, {ratio:.0f} times ours; {equal} of {sample} costs equal"
    )
    print(f"  {'within' if reached else 'MISSED'} {SECONDS} s and {SPEEDUP} times", flush=True)


def adult() -> None:
    """a TAN of adult's training part, on the test rows that it refuses"""
    table, target = read("adult")
    model = learn(table.select(slice(TRAINING_ROWS)), Recipe("tan", target, drop=("fnlwgt",)))
    test, label = table.select(slice(TRAINING_ROWS, None)), model.target.index(">50K")
    refused = test.select(~kc.holds(kc.decides(model, ">50K"), test))
    for title, actions in CHOICES.items():
        _compare(title, model, refused, label, actions, SAMPLE)


def wide() -> None:
    """every feature is free"""
    for name in ("german-credit", "spambase", "kr-vs-kp"):
        model = tan(name)
        assert model.training is not None
        refused = model.training.select(~kc.holds(kc.decides(model, model.labels[1]), model.training))
        actions = Actions(free=[feature.name for feature in model.features])
        _compare(name, model, refused.select(slice(200)), 1, actions, 20)


if __name__ == "__main__":
    run_sections([adult, wide], sys.argv[1:])

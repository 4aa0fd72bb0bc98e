"""Recourse for the refused rows of adult's test part, alone and beside the same integer programme in HiGHS.

    python -m scripts.benchmarks recourse [adult] [wide]

HiGHS gets the same moves at the same costs, with the features that cannot change folded into constants: a 0-1
variable for each value, and a variable for each cell of a table over several changing features. Only its own
solving is timed, on a sample of the rows. Times are processor times.
"""

import sys
from typing import Any

import numpy as np

import kcshell as kc
from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.models.learning.fitting import learn
from kcshell.models.recipe import Recipe
from kcshell.models.table import Table
from kcshell.reasoning.explaining.actions import Actions, Mover
from scripts.benchmarks.common import cpu_timed, read, run_sections, tan
from scripts.benchmarks.solver_peers import Highs, Score, Search, cost_of, encode
from scripts.benchmarks.solvers import Clauses, score

SECONDS, SPEEDUP, SAMPLE, TRAINING_ROWS = 10, 20, 300, 32_561
CHOICES = {
    "3 features": Actions(up=["education-num", "capital-gain"], free=["hours-per-week"]),
    "8 features": Actions(
        up=["age", "education-num", "capital-gain"],
        free=["hours-per-week", "capital-loss", "occupation", "workclass", "education"],
    ),
}


def posed(model: Classifier, row: Instance, label: int, actions: Actions, clauses: Clauses = ()) -> Search:
    """The search for the cheapest recourse, over the features that may change."""
    codes, ways = (
        {f.name: f.index(row[f.name], nearest=True) for f in model.features},
        actions.directions(model),
    )
    arities, costs, allowed = {f.name: f.arity for f in model.features if f.name in ways}, [], []
    for f in (f for f in model.features if f.name in ways):
        steps = Mover(model, f, f, ways[f.name], actions).steps(row[f.name], codes[f.name])
        prices = {at: float(step.cost) for at, step in steps.items()} | {codes[f.name]: 0.0}
        costs.append(((f.name,), np.array([prices.get(at, 0.0) for at in range(f.arity)])))
        allowed.append([(f.name, at) for at in prices])
    for clause in clauses:
        if not any(codes[name] == at for name, at in clause if name not in ways):
            allowed.append([(name, at) for name, at in clause if name in ways])

    def folded(constant: float, tables: Any) -> Score:
        parts = [
            (
                tuple(n for n in scope if n in ways),
                t[tuple(slice(None) if n in ways else codes[n] for n in scope)],
            )
            for scope, t in tables
        ]
        return constant + sum(t for scope, t in parts if not scope), [part for part in parts if part[0]]

    scores = [folded(*score(model, label, other)) for other in range(len(model.labels)) if other != label]
    return Search("cheapest", arities, scores, allowed, cost=(0, costs))


def _highs_cost(search: Search) -> tuple[float | None, float]:
    """The least cost, if there is any, and the solver's seconds."""
    values = encode(search, peer := Highs(np.inf), search.scores)
    found, seconds = cpu_timed(peer.solve)
    return cost_of(search, values, found), seconds


def _compare(title: str, model: Classifier, rows: Table, label: int, actions: Actions, sample: int) -> None:
    def ours(table: Table) -> Any:
        return kc.recourse(model, table, model.labels[label], up=actions.up, free=actions.free)

    ours(rows.select(slice(3)))
    found, seconds = cpu_timed(lambda: ours(rows))
    picked = np.random.default_rng(0).choice(len(rows), sample, replace=False).tolist()
    theirs = [_highs_cost(posed(model, rows.row(i), label, actions)) for i in picked]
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

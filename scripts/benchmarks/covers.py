"""Local scores, and optimal structures under a vertex cover bound, against their targets and baselines."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import combinations, islice, starmap
from typing import get_args

import numpy as np

from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.formats.files import load
from kcshell.models.evaluation import evaluate
from kcshell.models.learning.fitting import learn
from kcshell.models.recipe import Recipe
from kcshell.models.table import Table
from kcshell.structures.constraints import Limits
from kcshell.structures.optimum.learnt import CoverLearner
from kcshell.structures.optimum.search import optimum
from kcshell.structures.scores.families import Families, from_scores, from_table
from kcshell.structures.scores.local import LocalScores, Origin, ScoreName, Scoring
from scripts.benchmarks.common import DATA, index, measure, read, run_sections, timed
from scripts.benchmarks.cover_baselines import integer_programme, unpruned

CHILD, ALARM, HAILFINDER = "child-5000", "alarm_10000", "hailfinder-gibby-1000"
ACCURACY_SECONDS = 20


def published(name: str) -> LocalScores:
    return load(DATA / "scores" / f"{name}.jkl")


def sample(name: str) -> Table:
    return load(DATA / "samples" / f"{name}.csv")


def families(source: Table | LocalScores, k: int, prune: bool = True, score: ScoreName = "bdeu") -> Families:
    if isinstance(source, LocalScores):
        return from_scores(source, Limits(k), Budget())
    return from_table(Origin(source, Recipe("vc", None), Scoring(score)), Limits(k), Budget(), prune=prune)


def best(source: Table | LocalScores, k: int) -> float:
    return optimum(families(source, k), Budget()).score


def _peers(score: ScoreName) -> dict[str, Callable[[str, list[str]], float]]:
    """The installed libraries that have this score of a family of alarm, in nats.

    pgmpy's K2 differs where a value of the parents has no row, and pyAgrum's BDeu where cells are many.
    """
    path, found = DATA / "samples" / f"{ALARM}.csv", dict[str, Callable[[str, list[str]], float]]()
    name = {"bdeu": "BDeu"}.get(score, score.upper())
    if find_spec("pyagrum") and score in ("bdeu", "bic", "k2"):  # its AIC has the penalty in bits
        import pyagrum

        learner = pyagrum.BNLearner(str(path))
        getattr(learner, f"useScore{name}")()
        found["pyAgrum"] = lambda child, parents: learner.score(child, parents) * math.log(2)
    if find_spec("pgmpy") and score != "qnml":
        import pandas
        from pgmpy import structure_score

        options = {"equivalent_sample_size": 1} if score == "bdeu" else {}
        scorer = getattr(structure_score, name)(pandas.read_csv(path, dtype="category"), **options)
        found["pgmpy"] = lambda child, parents: scorer.local_score(child, tuple(parents))
    return found


def scoring() -> None:
    """each score on alarm, up to 3 parents. Target: 300,000 families/s, and 50 times pyAgrum"""
    table = sample(ALARM)
    for score in get_args(ScoreName):
        run = measure(partial(families, table, 3, False, score))
        ours = run.result.scores
        rate = ours.size / run.seconds
        print(f"{score:5}kcshell {rate:12,.0f} families/s {run.verdict(round(ours.size / 300_000, 2))}")
        chosen = list(islice(combinations(range(len(ours.names)), 4), 0, None, 20))
        print(f"     compared on {len(chosen):,} families", flush=True)
        logs = np.array([ours.logs[v][(ours.parents[v] == own).all(axis=1)][0] for v, *own in chosen])
        named = [(ours.names[v], [ours.names[u] for u in own]) for v, *own in chosen]
        for name, peer in _peers(score).items():
            theirs, seconds = timed(partial(list, starmap(peer, named)))
            speed, agree = len(chosen) / seconds, (abs(logs - theirs) < 1e-3).sum()
            print(f"     {name:8}{speed:12,.0f} families/s: {rate / speed:,.0f} times; {agree:,} agree")


def _compare(name: str, k: int, baseline: partial[float | None], target: int) -> None:
    scores = published(name)
    ours, (theirs, seconds) = measure(partial(best, scores, k)), timed(partial(baseline, scores, k))
    assert theirs is None or abs(theirs - ours.result) < 1e-3, (theirs, ours.result)
    ratio = seconds / ours.seconds
    print(
        f"{name:12} k = {k} {ours.seconds:7.3f} s against {'over ' * (theirs is None)}{seconds:.1f} s: "
        f"{ratio:,.0f} times, {'within' if ratio >= target else 'MISSED'} {target}",
        flush=True,
    )


def pruning() -> None:
    """against the search of every ordered cover"""
    unpruned(published(CHILD), 1)
    for name, k in ((CHILD, 5), (ALARM, 4)):
        _compare(name, k, partial(unpruned), 10)


def highs() -> None:
    """against an integer programme in HiGHS, which gets 30 s"""
    if not find_spec("highspy"):
        print("highspy is not installed")
        return
    for name in (CHILD, ALARM):
        _compare(name, 3, partial(integer_programme, seconds=30), 100)


def large() -> None:
    """from the published scores, and from the table with no parent limit"""
    for name, k, target in ((CHILD, 6, 10), (ALARM, 5, 15), (HAILFINDER, 4, 30)):
        for source in [sample(name)] if name == HAILFINDER else [published(name), sample(name)]:
            run = measure(partial(best, source, k))
            kind = "table" if isinstance(source, Table) else "scores"
            print(f"{name:22} k = {k} {kind:7}{run.result:13.4f} {run.verdict(target)}", flush=True)


def accuracy() -> None:
    """ten folds: naive Bayes, TAN, k = 2 and k = 3. A dash is over the time or memory budget"""
    for name in index():
        table, target = read(name)
        plain = Recipe("nb", target)
        covers = (Recipe("vc", target, learner=CoverLearner(Limits(k), Scoring())) for k in (2, 3))
        cells = []
        for recipe in (plain, replace(plain, structure="tan"), *covers):
            budget = Budget(ACCURACY_SECONDS)
            try:
                cells.append(f"{evaluate(learn(table, recipe, budget), table, 10, 0, budget).accuracy:8.3f}")
            except BudgetError:
                cells.append(f"{'-':>8}")
        print(f"{name:24}{''.join(cells)}", flush=True)


def main(arguments: Sequence[str]) -> None:
    best(Table.of([{"a": "0", "b": "0"}, {"a": "1", "b": "1"}], ["a", "b"]), 1)  # loads every kernel
    run_sections([scoring, pruning, highs, large, accuracy], arguments)


if __name__ == "__main__":
    main(sys.argv[1:])

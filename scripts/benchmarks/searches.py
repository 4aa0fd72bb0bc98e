"""The survey's searches as integer programmes, for CP-SAT and HiGHS. Encoding is timed.

The two clash in one process, so each is imported only in the fork that runs it.
"""

import importlib
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import kcshell as kc
from kcshell.reasoning.explaining.actions import Actions
from scripts.benchmarks.baselines import Baseline, Work, proving
from scripts.benchmarks.cover_baselines import integer_programme
from scripts.benchmarks.recourse import posed
from scripts.benchmarks.solver_peers import MODULES, PEERS, Score, Search, solve
from scripts.benchmarks.solvers import arities, score
from scripts.benchmarks.workloads import PLANTED, Workload

SOLVING: set[Baseline] = set()
"""The baselines that import a solver."""

Pose = Callable[["Posing"], Iterable[Search]]


class Posing:
    """A workload in codes. A label is decided where it beats every other."""

    def __init__(self, workload: Workload) -> None:
        self.workload, self.model = workload, workload.model
        self.features = {feature.name: feature for feature in self.model.features}
        self.own = {name: feature.index(workload.row[name]) for name, feature in self.features.items()}
        self.label, self.first = self.model.labels.index(workload.label), workload.names[0]
        self.clauses = [
            [(n, at) for n, value in clash for at, v in enumerate(self.features[n].values) if v != value]
            for clash in workload.clashes
        ]

    def others(self, label: int) -> list[int]:
        return [other for other in range(len(self.model.labels)) if other != label]

    def wins(self, label: int) -> list[Score]:
        return [score(self.model, label, other) for other in self.others(label)]

    def losses(self, label: int, copies: dict[str, str] | None = None) -> list[Score]:
        return [score(self.model, other, label, copies or {}) for other in self.others(label)]

    def rival_loses(self, label: int) -> Iterable[Search]:
        """The model decides the label, and the rival does not. A value that it lacks becomes its first."""
        rival = self.workload.rival
        codes = {f.name: [f.find(v) or 0 for v in self.features[f.name].values] for f in rival.features}
        for other in self.others(label):
            constant, tables = score(
                rival, *(rival.labels.index(self.model.labels[i]) for i in (other, label))
            )
            recoded = [(scope, t[np.ix_(*(codes[name] for name in scope))]) for scope, t in tables]
            yield self.search("feasible", [*self.wins(label), (constant, recoded)])

    def changed(self, label: int, *more: Score) -> Iterable[Search]:
        """The label is decided, but not once the first feature takes the value of its copy."""
        copies = {self.first: "copy"}
        copied = [[(copies.get(n, n), v) for n, v in c] for c in self.clauses if self.first in dict(c)]
        sizes = arities(self.model) | {"copy": self.features[self.first].arity}
        for loss in self.losses(label, copies):
            yield Search("feasible", sizes, [*self.wins(label), loss, *more], [*self.clauses, *copied])

    def search(self, kind: str, scores: Sequence[Score], fixed: Iterable[str] = ()) -> Search:
        clauses = [*self.clauses, *([(name, self.own[name])] for name in fixed)]
        return Search(kind, arities(self.model), scores, clauses, self.own)


def _by_both(combine: Callable[[Iterable[Any]], Any]) -> Callable[[Pose], tuple[Baseline, ...]]:
    """A baseline for each solver, which combines its answers to the searches."""

    def baseline(pose: Pose, peer: str) -> Baseline:
        def prepare(workload: Workload) -> Work:
            importlib.import_module(MODULES[peer])
            posing = Posing(workload)
            return lambda: combine(solve(search, peer) for search in pose(posing))

        prepare.__doc__ = peer
        SOLVING.add(prepare)
        return proving(prepare)

    return lambda pose: tuple(baseline(pose, peer) for peer in PEERS)


def _least(answers: Iterable[float | None]) -> float | None:
    return min((answer for answer in answers if answer is not None), default=None)


@_by_both(any)
def sat(p: Posing) -> Iterable[Search]:
    yield p.search("feasible", p.wins(p.label), [p.first])


@_by_both(any)
def valid(p: Posing) -> Iterable[Search]:
    return (p.search("feasible", [loss]) for loss in p.losses(p.label))


@_by_both(any)
def sufficient(p: Posing) -> Iterable[Search]:
    return (p.search("feasible", [loss], p.workload.reason.reasons[0]) for loss in p.losses(p.label))


@_by_both(any)
def implies(p: Posing) -> Iterable[Search]:
    return p.rival_loses(p.label)


@_by_both(any)
def equiv(p: Posing) -> Iterable[Search]:
    return (search for label in range(len(p.model.labels)) for search in p.rival_loses(label))


@_by_both(any)
def independent(p: Posing) -> Iterable[Search]:
    return (search for label in range(len(p.model.labels) - 1) for search in p.changed(label))


@_by_both(any)
def monotone(p: Posing) -> Iterable[Search]:
    ranks = np.arange(p.features[p.first].arity)
    return p.changed(p.label, (-1, [(("copy",), ranks), ((p.first,), -ranks)]))


@_by_both(next)
def why(p: Posing) -> Iterable[Search]:
    yield p.search("reason", p.losses(p.label))


@_by_both(next)
def smallest(p: Posing) -> Iterable[Search]:
    yield p.search("smallest", p.losses(p.label))


@_by_both(_least)
def flip(p: Posing) -> Iterable[Search]:
    return (p.search("flip", [loss]) for loss in p.losses(p.label))


@_by_both(next)
def flip_to(p: Posing) -> Iterable[Search]:
    yield p.search("flip", p.wins(p.others(p.label)[0]))


@_by_both(next)
def recourse(p: Posing) -> Iterable[Search]:
    yield posed(p.model, p.workload.row, p.others(p.label)[0], Actions(free=p.workload.names[:3]), p.clauses)


@_by_both(list)
def recourse_rows(p: Posing) -> Iterable[Search]:
    rows, actions = map(p.workload.table.row, range(PLANTED)), Actions(free=p.workload.names)
    return (posed(p.model, row, p.others(p.label)[0], actions, p.clauses) for row in rows)


@_by_both(next)
def mpe(p: Posing) -> Iterable[Search]:
    """pyAgrum's own fails on most evidence."""
    network = p.model.network
    cost = 0, [(variable.family, -np.log(variable.table)) for variable in network.variables]
    sizes = {feature.name: feature.arity for feature in network.features}
    yield replace(p.search("cheapest", [], [p.first]), arities=sizes, cost=cost)


@proving
def covering(workload: Workload) -> Work:
    """HiGHS"""
    importlib.import_module(MODULES["HiGHS"])
    return partial(integer_programme, kc.scores(workload.table, 2, kc.Budget(2)), 2, math.inf)


SOLVING.add(covering)

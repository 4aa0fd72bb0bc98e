"""Inference on the public networks, beside pyAgrum and pgmpy: `python -m scripts.benchmarks inference`.

Times are processor seconds. Each set of evidence is 1 to 10 values of a drawn row, so it is possible.
Every library gets a first call that is not timed, and keeps its engine from one set to the next if it can.
pyAgrum 3.3.1's `mpe` fails on most sets with "Empty tensor". Its time up to the failure is counted.
"""

import importlib
import logging
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

import kcshell as kc
from scripts.benchmarks.common import DATA, run_sections

NETWORKS = "alarm.bif", "hailfinder.bif", "win95pts.bif", "andes.net"
SETS, ROWS = 100, 100_000
PGMPY_SECONDS = 2
"""pgmpy answers only the sets that fit in this time. If none does, its ratio is a lower bound."""

Evidence = dict[str, str]


class Overtime(BaseException):
    """Not an `Exception`, which the peer might catch."""


@cache
def _network(name: str) -> kc.Network:
    network = kc.load(DATA / "nets" / name)
    assert isinstance(network, kc.Network)
    return network


def _sets(network: kc.Network) -> list[Evidence]:
    rows, random = kc.sample(network, SETS, seed=1), np.random.default_rng(1)
    assert isinstance(rows, kc.Table)
    chosen = (random.permutation([*network.by_name])[: random.integers(1, 11)].tolist() for _ in range(SETS))
    return [{name: rows.row(i)[name] for name in names} for i, names in enumerate(chosen)]


def _formula(network: kc.Network, evidence: Evidence) -> kc.Formula:
    return kc.all_of([kc.feature(network, name) == value for name, value in evidence.items()])


def pyagrum_network(network: kc.Network) -> Any:
    """From our tables, since its readers round to single precision."""
    gum = importlib.import_module("pyagrum")
    theirs = gum.BayesNet()
    for feature in network.features:
        theirs.add(gum.LabelizedVariable(feature.name, "", list(feature.values)))
    for variable in network.variables:
        for parent in reversed(variable.parents):
            theirs.addArc(parent, variable.name)
        theirs.cpt(variable.name).fillWith(variable.table.ravel().tolist())
    return theirs


def _pgmpy(network: kc.Network) -> Any:
    os.environ["TQDM_DISABLE"] = "1"
    theirs = importlib.import_module("pgmpy.models").DiscreteBayesianNetwork()
    table = importlib.import_module("pgmpy.factors.discrete").TabularCPD
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    theirs.add_nodes_from(network.by_name)
    theirs.add_edges_from((parent, v.name) for v in network.variables for parent in v.parents)
    for v in network.variables:
        states = {name: list(network.by_name[name].feature.values) for name in v.family}
        columns = v.table.reshape(-1, v.feature.arity).T
        theirs.add_cpds(table(v.name, v.feature.arity, columns, v.parents, v.table.shape[:-1], states))
    return theirs


def _each(work: Callable[[Any], Any], items: Sequence[Any]) -> tuple[list[Any], float]:
    """The answers, and the mean seconds."""
    work(items[0])
    start = time.process_time()
    return [work(item) for item in items], (time.process_time() - start) / len(items)


def _capped(work: Callable[[Any], Any], items: Sequence[Any]) -> tuple[list[Any], float]:
    """The same for the items that fit in `PGMPY_SECONDS` and in memory."""

    def stop(*_: object) -> None:
        raise Overtime

    answers, start, seconds = [], time.process_time(), 0.0
    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, PGMPY_SECONDS)
    try:
        for item in items:
            answers.append(work(item))
            seconds = (time.process_time() - start) / len(answers)
    except (Overtime, MemoryError, ValueError):  # numpy's ValueError is for a table too large to address
        seconds = seconds or time.process_time() - start
    signal.setitimer(signal.ITIMER_PROF, 0)
    return answers, seconds


def _compare(
    name: str, ours: Callable[[Any], Any], gum: Callable[[Any], Any], pgmpy: Callable[[Any], Any],
    numbers: Callable[[Any], list[float]],
) -> None:  # fmt: skip
    sets = _sets(_network(name))
    answers, seconds = _each(ours, sets)
    print(f"{name:15} {1000 * seconds:6.2f} ms", end="")
    for peer, (theirs, slower), target in (
        ("pyAgrum", _each(gum, sets), 2),
        ("pgmpy", _capped(pgmpy, sets), 10),
    ):
        pairs = [(a, b) for a, b in zip(answers, theirs, strict=False) if b is not None]
        gaps = [np.abs(np.subtract(numbers(a), numbers(b))).max() for a, b in pairs]
        found = f"{len(gaps)} sets, off by {max(gaps):.0e}" if gaps else "or more: it answered no set"
        print(
            f" | {peer} {slower / seconds:.1f}x ({found})" + " MISSED" * (slower < target * seconds), end=""
        )
    print(flush=True)


def _engines(network: kc.Network) -> tuple[Any, Any]:
    gum, pgmpy = pyagrum_network(network), _pgmpy(network)
    lazy = importlib.import_module("pyagrum").LazyPropagation(gum)
    lazy.setNumberOfThreads(1)
    lazy.network = gum  # the engine does not keep it alive
    return lazy, importlib.import_module("pgmpy.inference").VariableElimination(pgmpy)


def _posteriors(name: str) -> None:
    network = _network(name)
    lazy, elimination = _engines(network)

    def ours(evidence: Evidence) -> list[Any]:
        found = kc.posterior(network, given=_formula(network, evidence)).posteriors
        return [[*chances.values()] for variable, chances in found.items() if variable not in evidence]

    def gum(evidence: Evidence) -> list[Any]:
        lazy.setEvidence(evidence)
        lazy.makeInference()
        return [lazy.posterior(v).tolist() for v in network.by_name if v not in evidence]

    def pgmpy(evidence: Evidence) -> list[Any]:
        hidden = [v for v in network.by_name if v not in evidence]
        return [elimination.query([v], evidence, show_progress=False).values for v in hidden]

    _compare(name, ours, gum, pgmpy, lambda found: [chance for chances in found for chance in chances])


def _explanations(name: str) -> None:
    network = _network(name)
    lazy, elimination = _engines(network)

    def ours(evidence: Evidence) -> Any:
        return kc.mpe(network, given=_formula(network, evidence)).instance

    def gum(evidence: Evidence) -> Any:
        fresh = type(lazy)(lazy.network)
        fresh.setNumberOfThreads(1)
        fresh.setEvidence(evidence)
        try:
            return fresh.mpe().todict(withLabels=True)
        except importlib.import_module("pyagrum").GumException:
            return None

    def pgmpy(evidence: Evidence) -> Any:
        hidden = [v for v in network.by_name if v not in evidence]
        return evidence | elimination.map_query(hidden, evidence, show_progress=False)

    def log_probability(instance: Evidence) -> list[float]:
        codes = {f.name: f.index(instance[f.name]) for f in network.features}
        return [sum(math.log(v.table[tuple(codes[n] for n in v.family)]) for v in network.variables)]

    _compare(name, ours, gum, pgmpy, log_probability)


def posterior() -> None:
    """every variable's posterior: the time per set of evidence, and how many times as long a peer takes"""
    for name in NETWORKS:
        _posteriors(name)


def mpe() -> None:
    """the most probable explanation; answers are compared by log probability, since ties may differ"""
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (2**32, resource.getrlimit(resource.RLIMIT_AS)[1]))
    for name in NETWORKS:  # pgmpy builds the joint table of all the variables asked for
        _explanations(name)


def sample() -> None:
    """100,000 rows of alarm"""
    network = _network("alarm.bif")
    gum, pgmpy = pyagrum_network(network), _pgmpy(network)
    forward = importlib.import_module("pgmpy.sampling").BayesianModelSampling(pgmpy).forward_sample
    ways: dict[str, Callable[[int], Any]] = {
        "kcshell": partial(kc.sample, network),
        "pyAgrum": importlib.import_module("pyagrum").BNDatabaseGenerator(gum).drawSamples,
        "pgmpy": partial(forward, show_progress=False),
    }
    seconds, rows = {}, {}
    for name, draw in ways.items():
        draw(10)
        start = time.process_time()
        rows[name] = draw(ROWS)
        seconds[name] = time.process_time() - start
    exact = kc.posterior(network).posteriors
    gap = max(np.abs(c.counts / ROWS - [*exact[c.name].values()]).max() for c in rows["kcshell"].columns)
    ratio = min(seconds["pyAgrum"], seconds["pgmpy"]) / seconds["kcshell"]
    print(", ".join(f"{name} {time:.3f} s" for name, time in seconds.items()), end="")
    print(f": {ratio:.1f}x{' MISSED' * (ratio < 10)}; frequencies are off by {gap:.4f} at most")


if __name__ == "__main__":
    run_sections([posterior, mpe, sample], sys.argv[1:])

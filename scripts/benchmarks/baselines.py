"""What the survey compares with: a peer where one does the job, and otherwise a simple way with no proof.

A baseline prepares what it needs, untimed, and returns the work to time. Its docstring names it in the
output. Only `sampling` looks at the constraints.
"""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import kcshell as kc
from scripts.benchmarks.workloads import PLANTED, Workload

Work = Callable[[], object]
Baseline = Callable[[Workload], Work]

SAMPLES = 66_000
"""Enough for an interval of width 0.01 at a confidence of 99%."""


@dataclass(frozen=True)
class Plain:
    """A classifier as log tables in numpy. Inputs are columns of codes, one row per feature."""

    model: kc.Classifier

    def encode(self, table: kc.Table) -> np.ndarray:
        return np.array([table.column(feature.name).encode(feature) for feature in self.model.features])

    def logs(self, inputs: np.ndarray) -> np.ndarray:
        codes = dict(zip((feature.name for feature in self.model.features), inputs, strict=True))
        return sum(factor.logs[tuple(codes[name] for name in factor.scope)] for factor in self.model.factors)

    def decide(self, inputs: np.ndarray) -> np.ndarray:
        return self.logs(inputs).argmax(-1)

    def recode(self, inputs: np.ndarray, other: "Plain") -> np.ndarray:
        """Another model's inputs. A value that this one lacks becomes its first."""
        pairs = zip(self.model.features, other.model.features, inputs, strict=True)
        return np.array([np.int16([f.find(v) or 0 for v in theirs.values])[row] for f, theirs, row in pairs])

    def draw(self, count: int) -> np.ndarray:
        random, codes, waiting = np.random.default_rng(0), {}, self.model.network.variables
        while waiting := [variable for variable in waiting if variable.name not in codes]:
            for variable in (v for v in waiting if all(parent in codes for parent in v.parents)):
                bounds = variable.table.cumsum(-1)[..., :-1][tuple(codes[p] for p in variable.parents)]
                codes[variable.name] = (random.random((count, 1)) > bounds).sum(1, dtype=np.int16)
        return np.array([codes[feature.name] for feature in self.model.features])


def _frame(workload: Workload) -> Any:
    """The table in the model's bins, as a pandas frame of texts."""
    import pandas as pd

    features = (*workload.model.features, workload.model.target)
    texts = {f.name: np.array([f"v{code}" for code in range(f.arity)], object) for f in features}
    return pd.DataFrame({f.name: texts[f.name][workload.table.column(f.name).encode(f)] for f in features})


def pyagrum_network(model: kc.Classifier) -> Any:
    import pyagrum

    network = pyagrum.BayesNet()
    for variable in model.network.variables:
        labels = [f"v{code}" for code in range(variable.feature.arity)]
        network.add(pyagrum.LabelizedVariable(variable.name, "", labels))
    for variable in model.network.variables:
        for parent in reversed(variable.parents):  # pyAgrum lists the fastest axis first
            network.addArc(parent, variable.name)
        network.cpt(variable.name).fillWith(variable.table.ravel().tolist())
    return network


def starting(_: Workload) -> Work:
    """starting Python"""
    return partial(subprocess.run, [sys.executable, "-c", ""], check=True)


def reading(workload: Workload) -> Work:
    """pandas' reader"""
    import pandas as pd

    kc.save(workload.table, "peer.csv")
    return partial(pd.read_csv, "peer.csv")


def writing(workload: Workload) -> Work:
    """pandas' writer"""
    return partial(reading(workload)().to_csv, "peer.csv")


def describing(workload: Workload) -> Work:
    """pandas' describe"""
    return partial(reading(workload)().describe, include="all")


def drawing(workload: Workload) -> Work:
    """a matplotlib bar per feature, up to 60"""
    from matplotlib.figure import Figure

    def work() -> None:
        figure, features = Figure(), workload.model.features[:60]
        figure.subplots().barh([f.name for f in features], [f.arity for f in features])
        figure.savefig("peer.svg")

    return work


def fitting(workload: Workload) -> Work:
    """pyAgrum, fitting the tables of the given tree"""
    import pyagrum

    frame, network = _frame(workload), pyagrum_network(workload.model)

    def work() -> object:
        learner = pyagrum.BNLearner(frame, network)
        learner.useSmoothingPrior()
        return learner.learnParameters(network.dag())

    return work


def climbing(workload: Workload) -> Work:
    """pyAgrum's hill climbing to one DAG, 2 parents"""
    import pyagrum

    frame = _frame(workload)

    def work() -> object:
        learner = pyagrum.BNLearner(frame)  # chained calls would free it too soon
        learner.useGreedyHillClimbing()
        learner.setMaxIndegree(2)
        return learner.learnDAG()

    return work


def inference(workload: Workload) -> Work:
    """pyAgrum's inference on two features"""
    import pyagrum

    network = pyagrum_network(workload.model)

    def work() -> float:
        engine = pyagrum.LazyPropagation(network)
        engine.setEvidence(dict.fromkeys(workload.names[:2], 0))
        return engine.evidenceProbability()

    return work


def deciding(workload: Workload) -> Work:
    """numpy, deciding the table's rows"""
    plain = Plain(workload.model)
    return lambda: plain.decide(plain.encode(workload.table))


def searching(workload: Workload) -> Work:
    """a search of the table's rows, no proof"""
    plain, rival = Plain(workload.model), Plain(workload.rival)
    inputs = plain.encode(workload.table)
    recoded = rival.recode(inputs, plain)
    return lambda: np.argmax(plain.decide(inputs) != rival.decide(recoded))


def sampling(workload: Workload, models: int = 1) -> Work:
    """numpy sampling to width 0.01, no proof"""
    plain, rivals = Plain(workload.model), [Plain(workload.rival)] * (models - 1)
    places = {feature.name: (i, feature) for i, feature in enumerate(workload.model.features)}
    clashes = [[(places[n][0], places[n][1].index(v)) for n, v in clash] for clash in workload.clashes]

    def work() -> object:
        inputs, allowed = plain.draw(SAMPLES), np.ones(SAMPLES, bool)
        for clash in clashes:
            allowed &= np.any([inputs[i] != code for i, code in clash], axis=0)
        decisions = [plain.decide(inputs), *(rival.decide(rival.recode(inputs, plain)) for rival in rivals)]
        return [np.bincount(each[allowed]) for each in decisions]

    return work


def sampling_two(workload: Workload) -> Work:
    """numpy sampling of two models to width 0.01, no proof"""
    return sampling(workload, 2)


def deleting(workload: Workload) -> Work:
    """freeing features while 1,000 samples agree, no proof"""
    plain = Plain(workload.model)
    row = plain.encode(workload.table)[:, :1]

    def work() -> object:
        samples, inputs, decision = plain.draw(1000), row.repeat(1000, 1), plain.decide(row)
        for i in range(len(row)):
            inputs[i] = samples[i]
            if (plain.decide(inputs) != decision).any():
                inputs[i] = row[i]
        return inputs

    return work


def nearest(workload: Workload) -> Work:
    """the nearest row decided otherwise, no proof"""
    plain = Plain(workload.model)
    inputs = plain.encode(workload.table)

    def work() -> object:
        decisions = plain.decide(inputs)
        return np.where(decisions != decisions[0], (inputs != inputs[:, :1]).sum(0), len(inputs)).argmin()

    return work


def changing(workload: Workload, rows: int = 1) -> Work:
    """numpy, trying every single change"""
    plain = Plain(workload.model)
    inputs = plain.encode(workload.table)[:, :rows]
    changes = [
        (i, code) for i, feature in enumerate(workload.model.features) for code in range(feature.arity)
    ]

    def work() -> object:
        changed = np.repeat(inputs[:, None], len(changes), 1)
        for j, (i, code) in enumerate(changes):
            changed[i, j] = code
        return plain.decide(changed)

    return work


def changing_rows(workload: Workload) -> Work:
    """numpy, trying every single change of each row"""
    return changing(workload, PLANTED)


def permuting(workload: Workload) -> Work:
    """numpy, sampling 100 orders of the features"""
    plain = Plain(workload.model)
    inputs = plain.encode(workload.table)

    def work() -> object:
        random, size = np.random.default_rng(0), len(inputs)
        ranks = random.random((size, 100, 1)).argsort(0)
        mixed = np.where(ranks < np.arange(size + 1), inputs[:, :1, None], inputs[:, 1:101, None])
        return np.diff(plain.logs(mixed), axis=1)

    return work


def informing(workload: Workload) -> Work:
    """scikit-learn's adjusted mutual information"""
    from sklearn.metrics import adjusted_mutual_info_score

    first, *others = Plain(workload.model).encode(workload.table)
    return lambda: [adjusted_mutual_info_score(first, other) for other in others]


def splitting(workload: Workload) -> Work:
    """a scikit-learn tree of the decisions, no proof"""
    from sklearn.tree import DecisionTreeClassifier

    plain = Plain(workload.model)
    inputs = plain.encode(workload.table)
    return lambda: DecisionTreeClassifier(max_leaf_nodes=20).fit(inputs.T, plain.decide(inputs))

"""What the survey compares with: a peer where one does the job, and otherwise a simple way in numpy.

A baseline prepares what it needs, untimed, and returns the work to time. Its docstring names it in the
output. Those in `PROVING` answer the job's own question exactly, but for floating point. The others estimate,
do less, or have nothing to prove.
"""

import math
import subprocess
import sys
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from operator import or_
from typing import Any

import numpy as np

import kcshell as kc
from scripts.benchmarks.fairness import metric_frame
from scripts.benchmarks.inference import pyagrum_network
from scripts.benchmarks.workloads import PLANTED, Workload

Work = Callable[[], object]
Baseline = Callable[[Workload], Work]

SAMPLES = 66_000
"""Enough for an interval of width 0.01 at a confidence of 99%."""

MOST_INPUTS = 2**22
"""No more are enumerated."""

PROVING: set[Baseline] = set()


class UnfitError(Exception):
    """The baseline cannot take this workload."""


def proving(baseline: Baseline) -> Baseline:
    PROVING.add(baseline)
    return baseline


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
        """From the model's distribution, or uniformly if it has none."""
        random, codes = np.random.default_rng(0), {}
        if self.model.distribution is None:
            return np.array([random.integers(f.arity, size=count) for f in self.model.features])
        waiting = self.model.network.variables
        while waiting := [variable for variable in waiting if variable.name not in codes]:
            for variable in (v for v in waiting if all(parent in codes for parent in v.parents)):
                bounds = variable.table.cumsum(-1)[..., :-1][tuple(codes[p] for p in variable.parents)]
                codes[variable.name] = (random.random((count, 1)) > bounds).sum(1, dtype=np.int16)
        return np.array([codes[feature.name] for feature in self.model.features])


def _frame(workload: Workload) -> Any:
    """The table in the bins of the model's network, as a pandas frame of texts."""
    import pandas as pd

    features = workload.model.network.features
    texts = {f.name: np.array([f"v{code}" for code in range(f.arity)], object) for f in features}
    return pd.DataFrame({f.name: texts[f.name][workload.table.column(f.name).encode(f)] for f in features})


def _unconstrained(workload: Workload) -> None:
    if workload.clashes:
        raise UnfitError


def _allowed(workload: Workload, inputs: np.ndarray) -> np.ndarray:
    places = {feature.name: (i, feature) for i, feature in enumerate(workload.model.features)}
    allowed = np.ones(inputs.shape[1], bool)
    for clash in workload.clashes:
        allowed &= np.any([inputs[places[n][0]] != places[n][1].index(v) for n, v in clash], axis=0)
    return allowed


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

    frame, network = _frame(workload), pyagrum_network(workload.model.network)

    def work() -> object:
        learner = pyagrum.BNLearner(frame)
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


def regressing(workload: Workload) -> Work:
    """scikit-learn's logistic regression"""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import OneHotEncoder

    inputs, labels = (
        Plain(workload.model).encode(workload.table),
        workload.table.column(workload.target).codes,
    )
    return lambda: LogisticRegression(max_iter=1000).fit(OneHotEncoder().fit_transform(inputs.T), labels)


def _propagating(workload: Workload, observed: Iterable[str], ask: Callable[[Any], object]) -> Work:
    import pyagrum

    _unconstrained(workload)
    network = pyagrum_network(workload.model.network)
    evidence = {n: workload.model.network.by_name[n].feature.index(workload.row[n]) for n in observed}

    def work() -> object:
        engine = pyagrum.LazyPropagation(network)
        engine.setNumberOfThreads(1)
        engine.setEvidence(evidence)
        return ask(engine)

    return work


@proving
def inference(workload: Workload) -> Work:
    """pyAgrum's probability of two values"""
    return _propagating(workload, workload.names[:2], lambda engine: engine.evidenceProbability())


@proving
def posteriors(workload: Workload) -> Work:
    """pyAgrum's posteriors"""
    names = workload.model.network.by_name
    return _propagating(workload, workload.names[:1], lambda engine: [*map(engine.posterior, names)])


@proving
def summing_out(workload: Workload) -> Work:
    """pyAgrum's posterior of the class"""
    return _propagating(workload, workload.half_row, lambda engine: engine.posterior(workload.target))


@proving
def generating(workload: Workload) -> Work:
    """pyAgrum's forward sampling"""
    import pyagrum

    _unconstrained(workload)
    network = pyagrum_network(workload.model.network)
    return lambda: pyagrum.BNDatabaseGenerator(network).drawSamples(1000)


@proving
def likelihood(workload: Workload) -> Work:
    """numpy, adding log probabilities"""
    network, table = workload.model.network, workload.table

    def work() -> object:
        codes = {f.name: table.column(f.name).encode(f) for f in network.features}
        return sum(np.log(v.table)[tuple(codes[name] for name in v.family)].sum() for v in network.variables)

    return work


@proving
def orienting(workload: Workload) -> Work:
    """pyAgrum's essential graphs"""
    import pyagrum

    networks = [pyagrum_network(model.network) for model in (workload.model, workload.rival)]
    return lambda: [(graph.arcs(), graph.edges()) for graph in map(pyagrum.EssentialGraph, networks)]


@proving
def grouping(workload: Workload, features: int = 1) -> Work:
    """fairlearn's rates, with no intervals"""
    _unconstrained(workload)
    model = workload.model
    return metric_frame(model, workload.table, workload.names[:features], model.labels.index(workload.label))


@proving
def intersecting(workload: Workload) -> Work:
    """fairlearn's rates by two features, with no intervals"""
    return grouping(workload, 2)


def _every_input(workload: Workload, fixed: Container[str] = ()) -> Callable[[], np.ndarray]:
    """What lists the inputs that agree with the first row on `fixed`."""
    features = workload.model.features
    shape = [1 if f.name in fixed else f.arity for f in features]
    if workload.clashes or len(shape) > 60 or math.prod(shape) > MOST_INPUTS:
        raise UnfitError
    own = np.int16([[f.index(workload.row[f.name]) if f.name in fixed else 0] for f in features])
    return lambda: np.indices(shape, np.int16).reshape(len(shape), -1) + own


@proving
def listing(workload: Workload, fixed: Container[str] = (), models: int = 1) -> Work:
    """numpy, weighing every input"""
    plain, rivals = Plain(workload.model), [Plain(workload.rival)] * (models - 1)
    every = _every_input(workload, fixed)

    def work() -> object:
        logs = plain.logs(inputs := every())
        decisions = [logs.argmax(-1), *(rival.decide(rival.recode(inputs, plain)) for rival in rivals)]
        return [np.bincount(each, np.exp(logs).sum(-1)) for each in decisions]

    return work


@proving
def listing_two(workload: Workload) -> Work:
    """numpy, weighing every input for two models"""
    return listing(workload, models=2)


@proving
def completing(workload: Workload) -> Work:
    """numpy, weighing every completion"""
    return listing(workload, workload.half_row)


@proving
def conjoining(workload: Workload) -> Work:
    """dd, counting with a variable for each value"""
    from dd import cudd

    def work() -> object:
        manager, values = cudd.BDD(), {}
        manager.configure(reordering=False)
        allowed = manager.true
        for feature in workload.model.features:
            none, one = manager.true, manager.false
            for value in feature.values:
                manager.declare(name := f"b{len(values)}")
                values[feature.name, value] = bit = manager.var(name)
                none, one = none & ~bit, manager.ite(bit, none, one)
            allowed &= one
        allowed &= values[workload.names[0], workload.row[workload.names[0]]]
        for clash in workload.clashes:
            allowed &= reduce(or_, (~values[pair] for pair in clash))
        return allowed.count(len(values))

    if sum(feature.arity for feature in workload.model.features) > 1000:  # CUDD counts in doubles
        raise UnfitError
    return work


@proving
def deciding(workload: Workload) -> Work:
    """numpy, deciding the table's rows"""
    plain = Plain(workload.model)
    return lambda: plain.decide(plain.encode(workload.table))


@proving
def measuring(workload: Workload) -> Work:
    """scikit-learn's confusion matrix and one AUC"""
    from sklearn.metrics import confusion_matrix, roc_auc_score

    plain, actual = (
        Plain(workload.model),
        workload.table.column(workload.target).encode(workload.model.target),
    )

    def work() -> object:
        logs = plain.logs(plain.encode(workload.table))
        odds = logs[:, 0] - np.logaddexp.reduce(logs[:, 1:], axis=1)
        return confusion_matrix(actual, logs.argmax(-1)), roc_auc_score(actual == 0, odds)

    return work


def searching(workload: Workload) -> Work:
    """a search of the table's rows"""
    plain, rival = Plain(workload.model), Plain(workload.rival)
    inputs = plain.encode(workload.table)
    recoded = rival.recode(inputs, plain)
    return lambda: np.argmax(plain.decide(inputs) != rival.decide(recoded))


def sampling(workload: Workload, models: int = 1) -> Work:
    """numpy sampling to width 0.01"""
    plain, rivals = Plain(workload.model), [Plain(workload.rival)] * (models - 1)

    def work() -> object:
        allowed = _allowed(workload, inputs := plain.draw(SAMPLES))
        decisions = [plain.decide(inputs), *(rival.decide(rival.recode(inputs, plain)) for rival in rivals)]
        return [np.bincount(each[allowed]) for each in decisions]

    return work


def sampling_two(workload: Workload) -> Work:
    """numpy sampling of two models to width 0.01"""
    return sampling(workload, 2)


def deleting(workload: Workload) -> Work:
    """freeing features while 1,000 samples agree"""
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
    """the nearest row decided otherwise"""
    plain = Plain(workload.model)
    inputs = plain.encode(workload.table)

    def work() -> object:
        decisions = plain.decide(inputs)
        return np.where(decisions != decisions[0], (inputs != inputs[:, :1]).sum(0), len(inputs)).argmin()

    return work


@proving
def changing(workload: Workload, rows: int = 1) -> Work:
    """numpy, trying every single change"""
    _unconstrained(workload)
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


@proving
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


@proving
def informing(workload: Workload) -> Work:
    """scikit-learn's adjusted mutual information"""
    from sklearn.metrics import adjusted_mutual_info_score

    _unconstrained(workload)
    first, *others = Plain(workload.model).encode(workload.table)
    return lambda: [adjusted_mutual_info_score(first, other) for other in others]


def splitting(workload: Workload) -> Work:
    """a scikit-learn tree of the decisions, of depth 4"""
    from sklearn.tree import DecisionTreeClassifier

    plain = Plain(workload.model)
    inputs = plain.encode(workload.table)
    return lambda: DecisionTreeClassifier(max_depth=4).fit(inputs.T, plain.decide(inputs))

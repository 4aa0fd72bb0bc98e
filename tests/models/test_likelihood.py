"""Log-likelihoods, against the enumeration of every joint value and against pyAgrum."""

import math
import statistics
from itertools import product

import numpy as np
import pytest

import kcshell as kc
from kcshell.models.features import Feature
from kcshell.models.network import Variable


def random_network(random):
    variables = []
    for name in "abcde":
        parents = [v for v in variables if random.random() < 0.5]
        values = tuple("xyz"[: random.integers(2, 4)])
        table = random.random([*(v.feature.arity for v in parents), len(values)])
        table[(table < 0.1) & (table < table.max(axis=-1, keepdims=True))] = 0
        table /= table.sum(axis=-1, keepdims=True)
        variables.append(Variable(Feature(name, values), tuple(v.name for v in parents), table))
    return kc.Network(tuple(variables[::-1]))


def chance(network, row):
    total = 0.0
    for codes in product(*(range(f.arity) for f in network.features)):
        world = dict(zip(network.by_name, codes, strict=True))
        if all(row.get(f.name, "?") in ("?", f.values[world[f.name]]) for f in network.features):
            total += math.prod(v.table[tuple(world[name] for name in v.family)] for v in network.variables)
    return total


@pytest.mark.parametrize("seed", range(25))
def test_rows_with_gaps_zeros_and_strange_values(seed):
    random = np.random.default_rng(seed)
    network, names = random_network(random), random.permutation([*"abcde"])[: 2 + seed % 4].tolist()
    rows = [
        {name: str(random.choice([*"xxxxyyy??" + "z" * (seed % 2)])) for name in names} for _ in range(12)
    ]
    found, chances = kc.evaluate(network, kc.Table.of(rows, names)), [chance(network, row) for row in rows]
    assert np.exp(found.logs) == pytest.approx(chances, rel=1e-9, abs=0)
    assert found.impossible_rows == chances.count(0)
    assert sum(found.missing.values()) == sum([*row.values()].count("?") for row in rows)
    assert {*found.absent} == {*"abcde"} - {*names}
    if 0 in chances:
        assert found.log_likelihood == -math.inf and found.standard_error is None
    else:
        logs = [*map(math.log, chances)]
        assert found.log_likelihood == pytest.approx(statistics.mean(logs))
        assert found.standard_error == pytest.approx(statistics.stdev(logs) / math.sqrt(12))


@pytest.mark.parametrize("target", [None, "decision"])
def test_draws_average_likelihoods_and_not_their_logarithms(target):
    table = kc.demo()
    structures = kc.all_structures(
        table.select(slice(25)), 2, target, features=["sex", "housing", "employment"]
    )
    draws, held = kc.sample(structures, 12, seed=0), table.select(slice(25, 35))
    networks = [model.network if target else model for model in map(draws.model, range(12))]
    means = [statistics.mean(chance(network, held.row(i)) for network in networks) for i in range(10)]
    found = kc.evaluate(draws, held)
    assert len({*draws.dags}) > 1 and found.draws == 12
    assert np.exp(found.logs) == pytest.approx(means)


def test_a_number_that_the_network_lacks_is_not_read_as_the_nearest():
    network = kc.Network((Variable(Feature.ordered("n", [0, 1]), (), np.array([0.25, 0.75])),))
    found = kc.evaluate(network, {"n": [1, 2]})
    assert found.logs.tolist() == [math.log(0.75), -math.inf] and found.unknown == {"n": 1}


@pytest.mark.parametrize(("name", "sample"), [("alarm", "alarm_10000"), ("child", "child-5000")])
def test_shared_samples_as_in_pyagrum(shared, name, sample):
    gum = pytest.importorskip("pyagrum")
    table, path = kc.load(shared / "samples" / f"{sample}.csv"), shared / "nets" / f"{name}.bif"
    network, random = kc.load(path), np.random.default_rng(0)
    theirs = gum.BayesNet()
    for feature in network.features:
        theirs.add(gum.LabelizedVariable(feature.name, "", feature.arity))
    for variable in network.variables:
        for parent in reversed(variable.parents):
            theirs.addArc(parent, variable.name)
        theirs.cpt(variable.name).fillWith(variable.table.ravel().tolist())
    rows, chances = [], []
    for i in range(30):
        seen = {key: int(code) for key, code in table.row(i).items() if random.random() < 0.7 or i < 10}
        rows.append({f.name: f.values[seen[f.name]] if f.name in seen else "?" for f in network.features})
        engine = gum.LazyPropagation(theirs)
        engine.setEvidence(seen)
        chances.append(engine.evidenceProbability())
    found = kc.evaluate(network, kc.Table.of(rows, network.by_name))
    assert np.exp(found.logs) == pytest.approx(chances, rel=1e-9, abs=0)

"""`posterior`, `mpe` and `sample` of networks, against enumeration in exact fractions."""

import math
import operator
from collections import Counter
from fractions import Fraction
from functools import reduce
from itertools import product
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kcshell as kc
from kcshell.models.features import Feature
from kcshell.models.inference import bucket_trees, conditioning
from kcshell.models.network import Variable
from kcshell.reasoning.queries import inference
from kcshell.reasoning.solving import findings

ROUTES = {
    "whole tree": [],
    "pruned tree": [(conditioning, "_REUSED_CELLS", 0), (bucket_trees, "_BRIEF_CELLS", 0)],
    "chains": [(findings, "_CONNECTIVE_CELLS", 1)],
    "wide": [(findings, "_CONNECTIVE_CELLS", 1), (findings, "_ATOM_CELLS", 3)],
    "rare": [
        (findings, "_CONNECTIVE_CELLS", 1),
        (findings, "_ATOM_CELLS", 3),
        (inference, "_RARE", math.inf),
    ],
}


def random_network(random):
    """Small whole weights make ties and zeros common. The variables are in no topological order."""
    variables, exact = [], {}
    for i in range(random.randint(3, 6)):
        feature = Feature(f"v{i}", tuple("abc"[: random.choice([1, 2, 2, 3]) if i else 2]))
        parents = random.sample(variables, min(i, random.randint(0, 3)))
        shape = [*(parent.feature.arity for parent in parents), feature.arity]
        weights = np.reshape(random.choices([0, 1, 1, 2, 5], k=math.prod(shape)), shape)
        weights[weights.sum(axis=-1) == 0] = 1
        exact[feature.name] = weights
        table = weights / weights.sum(axis=-1, keepdims=True)
        variables.append(Variable(feature, tuple(parent.name for parent in parents), table))
    random.shuffle(variables)
    network, joint = kc.Network(tuple(variables)), {}
    for values in product(*(f.values for f in network.features)):
        codes = {name: "abc".index(value) for name, value in zip(network.by_name, values, strict=True)}
        rows = [(exact[v.name][tuple(codes[p] for p in v.parents)], codes[v.name]) for v in variables]
        joint[values] = math.prod(Fraction(int(row[code]), int(row.sum())) for row, code in rows)
    return network, joint


def random_formula(random, network, joint, depth):
    """A formula, and the joint values that satisfy it."""
    kind = random.choice("&&||^~m") if depth else "="
    if kind == "=":
        at, feature = random.choice([*enumerate(network.features)])
        value = random.choice(feature.values)
        return kc.feature(network, feature.name) == value, {x for x in joint if x[at] == value}
    if kind == "m":
        at = [*network.by_name].index("v0")
        chosen = {
            x for x in joint if joint[(*x[:at], "a", *x[at + 1 :])] > joint[(*x[:at], "b", *x[at + 1 :])]
        }
        return kc.decides(kc.classifier(network, "v0"), "a"), chosen
    (f, a), (g, b) = (random_formula(random, network, joint, depth - 1) for _ in range(2))
    return {"&": (f & g, a & b), "|": (f | g, a | b), "^": (f ^ g, a ^ b), "~": (~f, set(joint) - a)}[kind]


def ends(chance):
    return (chance, chance) if isinstance(chance, float) else (chance.lower, chance.upper)


@pytest.mark.parametrize("route", ROUTES)
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_answers_equal_enumeration(route, seed):
    random = Random(seed)
    network, joint = random_network(random)
    formula, satisfying = random_formula(random, network, joint, random.randint(0, 3))
    with pytest.MonkeyPatch.context() as patch:
        for change in ROUTES[route]:
            patch.setattr(*change)
        if not (total := sum(joint[x] for x in satisfying)):
            for query in (kc.posterior, kc.mpe, kc.sample):
                with pytest.raises(kc.KcshellError, match=r"probability 0|no input"):
                    query(network, given=formula)
            return
        names = random.sample([*network.by_name], random.randint(0, 2))
        found, best = kc.posterior(network, *names, given=formula), kc.mpe(network, given=formula)
        rows = kc.sample(network, 1500, given=formula, seed=seed)
    chances = {x: joint[x] / total for x in satisfying if joint[x]}
    assert [*found.posteriors] == (names or [*network.by_name])
    for name, posterior in found.posteriors.items():
        at = [*network.by_name].index(name)
        for value, chance in posterior.items():
            true = sum(p for x, p in chances.items() if x[at] == value)
            assert chance == (true if true in (0, 1) else pytest.approx(float(true), rel=1e-10))
    first = min(chances, key=lambda x: (-chances[x], x))
    assert tuple(best.instance.values()) == first
    assert best.probability == (1 if len(chances) == 1 else pytest.approx(float(chances[first]), rel=1e-10))
    counts = Counter(zip(*([c.texts[code] for code in c.codes] for c in rows.columns), strict=True))
    assert counts.total() == 1500
    assert counts.keys() <= chances.keys()
    for x, p in chances.items():
        assert abs(counts[x] - 1500 * p) <= 5 * math.sqrt(1500 * p * (1 - p)) + 3


def naive_bayes(size, rare=0.001):
    table = np.array([[rare, 1 - rare], [2 * rare, 1 - 2 * rare]])
    leaves = (Variable(Feature(f"x{i}", ("yes", "no")), ("c",), table[:: (-1) ** i]) for i in range(size))
    return kc.Network((Variable(Feature("c", ("a", "b")), (), np.array([0.5, 0.5])), *leaves))


def test_hundreds_of_findings_do_not_underflow():
    network = naive_bayes(801)
    evidence = kc.all_of([kc.feature(network, f"x{i}") == "yes" for i in range(801)])
    assert kc.posterior(network, "c", given=evidence).posteriors["c"]["b"] == pytest.approx(2 / 3, rel=1e-9)
    best = kc.mpe(network, given=evidence)
    assert (best.instance["c"], best.probability) == ("b", pytest.approx(2 / 3, rel=1e-9))
    assert kc.sample(network, 3000, given=evidence, seed=1).column("c").counts[1] == pytest.approx(
        2000, abs=130
    )


def test_a_tiny_probability_keeps_its_logarithm():
    coins = tuple(Variable(Feature(f"x{i}", ("a", "b")), (), np.array([0.4, 0.6])) for i in range(2000))
    best = kc.mpe(kc.Network(coins))
    assert best.log_probability == pytest.approx(2000 * math.log(0.6))
    assert "exp(-1021.65)" in str(best)


def test_a_disjunction_of_many_variables_is_exact():
    network = naive_bayes(61)
    some = kc.any_of([kc.feature(network, f"x{i}") == "yes" for i in range(61)])
    a, b = 1 - 0.999**31 * 0.998**30, 1 - 0.999**30 * 0.998**31
    assert kc.posterior(network, "c", given=some).posteriors["c"]["a"] == pytest.approx(
        a / (a + b), rel=1e-10
    )


def test_a_wide_decision_gives_intervals_that_say_so():
    random = np.random.default_rng(1)
    tables = random.dirichlet([3, 3], (60, 2))
    leaves = (Variable(Feature(f"x{i}", ("a", "b")), ("c",), table) for i, table in enumerate(tables))
    network = kc.Network((Variable(Feature("c", ("a", "b")), (), np.array([0.5, 0.5])), *leaves))
    decided = kc.decides(kc.classifier(network, "c"), "a")
    found = kc.posterior(network, "c", given=decided, eps=0.02)
    lower, upper = ends(found.posteriors["c"]["a"])
    assert not found.exact
    assert "proved intervals" in str(found)
    assert [*found.to_pandas()] == ["variable", "value", "lower", "upper"]
    rows = kc.sample(network, 20_000, given=decided, seed=1)
    assert kc.holds(decided, rows).all()
    assert lower - 0.005 < rows.column("c").counts[0] / 20_000 < upper + 0.005
    best = kc.mpe(network, given=decided)
    assert [*best.instance.values()] == ["a", *("ab"[i] for i in tables[:, 0].argmax(axis=1))]


def test_a_wide_network_needs_only_the_ancestors():
    roots = [Variable(Feature(f"r{i}", ("a", "b")), (), np.array([0.5, 0.5])) for i in range(40)]
    same = np.array([[[0.9, 0.1], [0.3, 0.7]], [[0.3, 0.7], [0.9, 0.1]]])
    pairs = [(f"r{i}", f"r{j}") for i in range(40) for j in range(i)]
    network = kc.Network((*roots, *(Variable(Feature(a + b, ("a", "b")), (a, b), same) for a, b in pairs)))
    evidence = (kc.feature(network, "r1r0") == "a") & (kc.feature(network, "r0") == "a")
    assert kc.posterior(network, "r1", given=evidence).posteriors["r1"] == {"a": 0.75, "b": 0.25}
    assert kc.sample(network, 50, given=evidence).column("r1r0").counts[0] == 50
    with pytest.raises(kc.BudgetError, match="memory"):
        kc.mpe(network)


@pytest.fixture(scope="module")
def model():
    return kc.learn(kc.demo(), "decision", features=["age", "history", "income"])


def test_a_comparison_inside_a_bin_agrees_with_prob(model):
    age, history = kc.feature(model, "age"), kc.feature(model, "history")
    evidence = ((age < 25) | (history == "late")) & ((age > 22) | kc.decides(model, "refuse"))
    features = model.network.features

    def chance(instance):
        formula = kc.all_of([kc.feature(model, name) == value for name, value in instance.items()])
        return kc.prob(formula, given=evidence, under=model.network, exact=True).lower

    for name, posterior in kc.posterior(model, given=evidence).posteriors.items():
        assert posterior == pytest.approx({value: chance({name: value}) for value in posterior})
    joint = [dict(zip(model.network.by_name, x, strict=True)) for x in product(*(f.values for f in features))]
    best = kc.mpe(model, given=evidence)
    assert best.instance == max(joint, key=chance)
    assert best.probability == pytest.approx(chance(best.instance))


@pytest.mark.parametrize("suffix", ["csv", "kcw"])
def test_drawn_rows_load_back_as_the_same_bins(model, tmp_path, suffix):
    kc.save(kc.sample(model, 500, seed=1), path := tmp_path / f"rows.{suffix}")
    rows = kc.load(path)
    again = kc.learn(rows, "decision")
    assert set(again.features) == set(model.features)
    assert not kc.predict(again, {"age": 30, "history": "late", "income": 44.5}).unknown
    assert kc.evaluate(again, rows, folds=2).accuracy > 0.5


def test_draws_follow_the_seed(model):
    first, same, other = (kc.sample(model, 30, seed=seed).to_pandas() for seed in (1, 1, 2))
    assert first.equals(same)
    assert not first.equals(other)
    assert len(kc.sample(model, 0)) == 0


def test_answers_obey_assumptions_and_are_asserted_and_saved(model, tmp_path):
    shell = kc.Shell()
    shell["m"] = model
    shell.run("assume history == late; p = posterior m, history; e = mpe m")
    for claim in ("p.posteriors.history.late == 1", 'e.instance.history == "late"', "e < 0.5"):
        assert shell.run(f"assert {claim}")
    assert not shell.run("assert p.posteriors.history.clean > 0")
    for name in "pe":
        kc.save(shell[name], tmp_path / "answer.kcw")
        assert kc.load(tmp_path / "answer.kcw").to_pandas().equals(shell[name].to_pandas())
    with pytest.raises(kc.KcshellError, match='no variable "histroy"; did you mean "history"'):
        kc.posterior(model, "histroy")


@pytest.mark.parametrize("name", ["alarm.bif", "hailfinder.bif", "win95pts.bif", "andes.net"])
def test_public_networks_agree_with_pyagrum(shared, name):
    gum = pytest.importorskip("pyagrum")
    from scripts.benchmarks.inference import pyagrum_network

    network = kc.load(shared / "nets" / name)
    theirs, row = pyagrum_network(network), kc.sample(network, 1, seed=1).row(0)
    evidence = {variable: row[variable] for variable in Random(1).sample([*row], 8)}
    formula = kc.all_of([kc.feature(network, variable) == value for variable, value in evidence.items()])
    engine = gum.LazyPropagation(theirs)
    engine.setEvidence(evidence)
    for variable, posterior in kc.posterior(network, given=formula).posteriors.items():
        assert [*posterior.values()] == pytest.approx(engine.posterior(variable).tolist(), abs=1e-10)
    tables = [theirs.cpt(variable) for variable in row]  # the engine's own `mpe` fails on these networks
    tables += [
        gum.Tensor.deterministicTensor(theirs.variable(name), value) for name, value in evidence.items()
    ]
    greatest = 1.0
    for node in gum.JunctionTreeGenerator().eliminationOrder(theirs):
        variable = theirs.variable(node).name()
        bucket = reduce(operator.mul, [table for table in tables if variable in table.names])
        tables = [table for table in tables if variable not in table.names]
        if len(bucket.names) == 1:
            greatest *= bucket.max()
        else:
            tables.append(bucket.maxOut([variable]))
    chance = greatest / engine.evidenceProbability()
    assert kc.mpe(network, given=formula).probability == pytest.approx(chance, rel=1e-9, abs=0)

"""The same-decision probability against enumeration in exact rationals, and against pyAgrum."""

import itertools
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kcshell as kc
from kcshell.budget import without_methods
from kcshell.models.derivation import classifier_from, with_threshold
from kcshell.models.features import Feature
from kcshell.models.network import Network, Variable
from kcshell.reasoning.solving.counting.exact import ExactDiagram, SmallDiagram

CHILD = Path(__file__).resolve().parents[4] / "shared" / "data" / "nets" / "child.bif"


def random_network(random):
    """With its joint distribution. Small whole weights make ties and zeros common. v0 is the class."""
    arities = random.integers(2, 4, 6).tolist()
    order, variables, weights = random.permutation(6).tolist(), {}, {}
    for place, i in enumerate(order):
        parents = random.permutation(order[:place])[:2].astype(int).tolist()
        counts = random.integers(random.integers(2), 3, [arities[j] for j in [*parents, i]])
        counts[..., 0] += counts.sum(axis=-1) == 0
        feature = Feature(f"v{i}", tuple("abc"[: arities[i]]))
        table = counts / counts.sum(axis=-1, keepdims=True)
        variables[i], weights[i] = (
            Variable(feature, tuple(f"v{j}" for j in parents), table),
            (parents, counts),
        )

    def chance(x, i):
        row = weights[i][1][tuple(x[j] for j in weights[i][0])].tolist()
        return Fraction(row[x[i]], sum(row))

    joint = {x: math.prod(chance(x, i) for i in order) for x in itertools.product(*map(range, arities))}
    return Network(tuple(variables[i] for i in range(6))), arities, joint


def grouped(joint, names):
    groups = {}
    for x, weight in joint.items():
        groups.setdefault(tuple(x[i] for i in names), {})[x] = weight
    return groups.values()


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.booleans(), st.booleans(), st.booleans())
def test_equals_enumeration(seed, subset, assumed, coarse):
    random = np.random.default_rng(seed)
    network, arities, joint = random_network(random)
    features = list(range(1, 6 - random.integers(2)))  # the last may be a hidden variable
    model = classifier_from(network, "v0", [f"v{i}" for i in features], kc.Budget())
    level = Fraction(1, 4) if arities[0] == 2 and random.integers(2) else None
    model = with_threshold(model, "a", float(level)) if level else model
    seen = {i: int(random.integers(arities[i])) for i in features if random.random() < 0.35}
    unseen = [i for i in features if i not in seen]
    observe = unseen[:2] if subset else unseen
    joint = {x: w for x, w in joint.items() if w and all(x[i] == value for i, value in seen.items())}
    allowed = {x for x in joint if not (assumed and unseen and x[unseen[-1]] == 0)}

    def decide(part):
        totals = [sum(w for x, w in part.items() if x[0] == label) for label in range(arities[0])]
        if level:
            return int(totals[0] < level * sum(totals))
        return max(range(arities[0]), key=lambda label: (totals[label], label))

    def altered(names):
        parts = [part for part in grouped(joint, names) if decide(part) != decide(joint)]
        return sum(joint[x] for part in parts for x in part if x in allowed) / sum(map(joint.get, allowed))

    instance = {f"v{i}": "abc"[value] for i, value in seen.items()} | {f"v{i}": "?" for i in unseen}
    options = {"observe": [f"v{i}" for i in observe] if subset else [], "seed": 1}
    options |= {"given": kc.feature(model, f"v{unseen[-1]}") != "a"} if assumed and unseen else {}
    if not allowed:
        with pytest.raises(kc.KcshellError, match="probability"):
            kc.sdp(model, instance, **options)
        return
    with without_methods(*([SmallDiagram.name, ExactDiagram.name] if coarse else [])):
        answer = kc.sdp(model, instance, eps=0.2 if coarse else None, **options)
    assert answer.decision == "abc"[decide(joint)] == model.labels[kc.predict(model, instance).decisions[0]]
    assert answer.lower - 1e-11 <= 1 - altered(observe) <= answer.upper + 1e-11
    if coarse and assumed:  # these `alters` need the exact methods
        return
    assert coarse or answer.exact
    assert answer.alters == pytest.approx({f"v{i}": float(altered([i])) for i in observe}, abs=1e-11)
    assert list(answer.alters.values()) == sorted(answer.alters.values(), reverse=True)


@pytest.fixture(scope="module")
def loans():
    return kc.load(Path(__file__).resolve().parents[3] / "examples" / "loans.csv")


@pytest.mark.parametrize("fit", ["joint", "conditional"])
@pytest.mark.parametrize("under", [None, "uniform"])
@pytest.mark.parametrize("count", [2, 4])
def test_follows_predict(loans, fit, under, count):
    model = kc.learn(loans, "decision", "tan", fit=fit)
    hidden = model.features[:4]
    for i in range(6):
        row = {f.name: loans.row(i)[f.name] for f in model.features[4:]}
        answer = kc.sdp(model, row, observe=[f.name for f in hidden[:count]], under=under)

        def altered(features, row=row, answer=answer):
            total = changed = 0
            for values in itertools.product(*(f.values for f in features)):
                x = row | {f.name: value for f, value in zip(features, values, strict=True)}
                weight = 1 if under else weight_of(model, x)
                total += weight
                changed += weight * (model.labels[kc.predict(model, x).decisions[0]] != answer.decision)
            return changed / total

        assert answer.decision == model.labels[kc.predict(model, row).decisions[0]]
        assert answer.alters == pytest.approx({f.name: altered([f]) for f in hidden[:count]})
        if count == 2 or i == 0:
            assert answer.lower == pytest.approx(1 - altered(hidden[:count]))


def weight_of(model, x):
    """P(x), by the network's tables."""
    variables = model.network.variables
    axes = {v.name: axis for axis, v in enumerate(variables)}
    operands = [each for v in variables for each in (v.table, [axes[name] for name in v.family])]
    for f in (f for f in model.features if f.name in x):
        operands += [np.eye(f.arity)[f.index(x[f.name])], [axes[f.name]]]
    return np.einsum(*operands, [], optimize="greedy")


def test_is_refined_by_an_assertion_after_saving(loans, tmp_path):
    model, instance = kc.learn(loans, "decision", "tan"), {"sex": "female"}
    exact = kc.sdp(model, instance, exact=True)
    with without_methods(SmallDiagram.name, ExactDiagram.name):
        coarse = kc.sdp(model, instance, eps=0.5)
    assert coarse.lower < exact.lower - 1e-6 < exact.lower + 1e-6 < coarse.upper
    shell, other = kc.Shell(), kc.Shell()
    shell["s"] = coarse
    shell.run(f'save "{(tmp_path / "s.kcw").as_posix()}"')
    other.run(f'load "{(tmp_path / "s.kcw").as_posix()}"')
    assert kc.check(other["s"], ">=", exact.lower - 1e-6)
    assert not kc.check(other["s"], ">=", exact.lower + 1e-6)
    finer = other["s"].refine(Fraction(exact.lower - 1e-6), kc.Budget(), None)
    assert (finer.decision, finer.alters) == (exact.decision, exact.alters)


def test_a_table_has_a_line_for_each_row(loans):
    model = kc.learn(loans, "decision", "tan")
    table = kc.sdp(model, kc.table({"sex": ["male", "?", "female"], "housing": ["rent", "own", "boat"]}))
    alone = [{"sex": "male", "housing": "rent"}, {"housing": "own"}, {"sex": "female"}]
    assert [float(table.row(i)["lower"]) for i in range(3)] == [kc.sdp(model, x).lower for x in alone]
    assert '"boat"' in table.answers[2].notes[0]


def test_an_excluded_row_does_not_end_a_table(loans):
    model = kc.learn(loans, "decision", "tan")
    table = kc.sdp(model, kc.table({"sex": ["male", "female"]}), given=kc.feature(model, "sex") == "female")
    assert table.answers[0].status == "excluded"
    assert table.answers[1].lower == kc.sdp(model, {"sex": "female"}).lower


def test_errors_name_their_cause(loans):
    model = kc.learn(loans, "decision", "tan")
    with pytest.raises(kc.KcshellError, match="already observed"):
        kc.sdp(model, {"sex": "male"}, observe=["sex"])
    with pytest.raises(kc.KcshellError, match='no feature "housng"'):
        kc.sdp(model, {"sex": "male"}, observe=["housng"])
    with pytest.raises(kc.KcshellError, match="does not satisfy"):
        kc.sdp(model, {"sex": "male"}, given=kc.feature(model, "sex") == "female")
    for misspelt in ({"sexx": "male"}, {"sex": "mal"}):
        with pytest.raises(kc.KcshellError, match="did you mean"):
            kc.sdp(model, misspelt)
    score = kc.Classifier(model.target, model.features, model.factors)
    with pytest.raises(kc.KcshellError, match="no distribution"):
        kc.sdp(score, {"sex": "male"})
    assert kc.sdp(score, loans.row(0)).lower == 1


@pytest.mark.skipif(not CHILD.exists(), reason="the public networks are absent")
def test_equals_brute_force_with_pyagrum():
    gum = pytest.importorskip("pyagrum")
    from scripts.benchmarks.inference import pyagrum_network

    model = kc.classifier(kc.load(CHILD), "Disease")
    features = {f.name: f for f in model.features}
    seen, observe = {"Age": 0, "Grunting": 1}, ["CO2Report", "LVHreport", "XrayReport", "LowerBodyO2"]
    engine = gum.LazyPropagation(pyagrum_network(model.network))

    def ask(evidence):
        engine.setEvidence(evidence)
        return engine.posterior("Disease").toarray().argmax(), engine.evidenceProbability()

    def altered(names):
        values = itertools.product(*(range(features[name].arity) for name in names))
        found = [ask(seen | dict(zip(names, each, strict=True))) for each in values]
        return sum(weight for label, weight in found if label != decision) / total

    decision, total = ask(seen)
    answer = kc.sdp(model, {name: features[name].values[i] for name, i in seen.items()}, observe=observe)
    assert answer.decision == model.labels[decision]
    assert answer.lower == pytest.approx(1 - altered(observe))
    assert answer.alters == pytest.approx({name: altered([name]) for name in observe})

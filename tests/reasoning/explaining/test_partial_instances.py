"""Questions about partial instances, against sums over every completion in exact fractions."""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kcshell as kc
from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.derivation import classifier_from, summed_out, with_threshold
from kcshell.models.features import Feature
from kcshell.models.network import Network, Variable
from kcshell.models.table import Table
from tests import oracle

D = kc.demo()
TAN = kc.learn(D, "decision", "tan")


class World:
    """A random network of small whole weights, so that ties are common. `x` lacks some features."""

    def __init__(self, seed, least=0):
        random, self.exact, variables = np.random.default_rng(seed), {}, []
        self.values = {name: tuple("abc"[: random.integers(2, 4)]) for name in ("y", "p", "q", "r", "s")}
        for at, name in enumerate(self.values):
            parents = tuple(other for other in list(self.values)[:at] if random.random() < 0.6)
            weights = random.integers(least, 3, [len(self.values[n]) for n in (*parents, name)])
            weights += weights.sum(axis=-1, keepdims=True) == 0
            self.exact[name] = parents, weights
            table = weights / weights.sum(axis=-1, keepdims=True)
            variables.append(Variable(Feature(name, self.values[name]), parents, table))
        self.model = classifier_from(Network(tuple(variables)), "y", None, Budget())
        self.labels, self.level = self.values["y"], None
        if len(self.labels) == 2 and random.random() < 0.5:
            self.level = Fraction(int(random.integers(1, 4)), 4)
            self.model = with_threshold(self.model, "a", float(self.level))
        self.unknown = tuple(name for name in "pqrs" if random.random() < 0.4)
        self.known = {name: self.values[name] for name in "pqrs" if name not in self.unknown}
        self.x = {name: str(random.choice(values)) for name, values in self.known.items()}
        self.rows = [{n: str(random.choice(self.values[n])) for n in "pqrs"} for _ in range(4)]

    def joint(self, x, label):
        total = Fraction(0)
        for rest in product(*(self.values[name] for name in self.unknown)):
            whole = {**x, **dict(zip(self.unknown, rest, strict=True)), "y": label}
            term = Fraction(1)
            for name, (parents, weights) in self.exact.items():
                row = weights[tuple("abc".index(whole[parent]) for parent in parents)]
                term *= Fraction(int(row["abc".index(whole[name])]), int(row.sum()))
            total += term
        return total

    def decide(self, x):
        joints = [self.joint(x, label) for label in self.labels]
        if self.level is not None and sum(joints):
            return "a" if joints[0] >= self.level * sum(joints) else "b"
        return max(zip(joints, self.labels, strict=True))[1]


def predicted(model, rows):
    found = kc.predict(model, rows)
    return [found.labels[at] for at in found.decisions]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_reasons_and_changes_match_enumeration(seed):
    world = World(seed)
    model, x, inputs = world.model, world.x, list(oracle.inputs(world.known))
    decided = {tuple(y.items()): world.decide(y) for y in inputs}

    def decide(y):
        return decided[tuple(y.items())]

    reasons, changes = oracle.reasons(decide, x, inputs), oracle.contrasts(decide, x, inputs)
    found = kc.why(model, x, all=True)
    assert [found.decision] == [decide(x)] == predicted(model, x)
    assert (set(map(frozenset, found.reasons)), found.unknown) == (reasons, world.unknown)
    assert set(kc.necessary(model, x).features) == frozenset.intersection(*reasons)
    assert set(kc.relevant(model, x).features) == frozenset.union(*reasons)
    assert set(map(frozenset, kc.flip(model, x, all=True).changes)) == oracle.minimal(changes)
    assert set(map(frozenset, kc.why(~kc.decides(model, decide(x)), x, all=True).reasons)) == reasons
    if x:
        assert kc.robust(model, x, 1).distances == (min(map(len, changes), default=None),)
    goal = next(label for label in world.labels if label != decide(x))
    costs = [sum(y[name] != x[name] for name in x) for y in inputs if decide(y) == goal]
    assert kc.recourse(model, x, goal, free=list("pqrs")).cost == min(costs, default=None)
    notice = kc.adverse(model, x, goal, top=2)
    free = {factor.feature for factor in notice.factors}
    near = (y for y in inputs if all(y[name] == x[name] for name in x.keys() - free))
    assert (notice.decision, notice.enough) == (decide(x), any(decide(y) == goal for y in near))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_shapley_values_match_enumeration(seed):
    world = World(seed, least=1)
    x, background = world.x, Table.of(world.rows, "pqrs")

    def worth(names):
        mixed = [{name: (x if name in names else row)[name] for name in x} for row in world.rows]
        return np.mean([math.log(world.joint(y, "a") / world.joint(y, "b")) for y in mixed])

    worths = {names: worth(names) for names in oracle.subsets(list(x))}
    expected = dict.fromkeys("pqrs", 0.0)
    for order in permutations(x):
        for at, name in enumerate(order):
            gain = worths[frozenset(order[: at + 1])] - worths[frozenset(order[:at])]
            expected[name] += gain / math.factorial(len(x))
    options = {"under": background, "label": "a", "against": "b"}
    assert kc.shap(world.model, x, **options).values == pytest.approx(expected)
    rows = Table.of([world.rows[0], dict.fromkeys("pqrs", "?") | x, world.rows[1] | {"p": "new"}], "pqrs")
    table = kc.shap(world.model, rows, **options)
    assert {name: float(table.row(1)[name]) for name in "pqrs"} == pytest.approx(expected, abs=1e-9)
    assert table.unknown == ((), world.unknown, ("p",))
    if world.decide(x) == "b":
        notice = kc.adverse(world.model, rows, "a", under=background, reference="all").answers[1]
        assert all(f.points == pytest.approx(-expected[f.feature]) for f in notice.factors)
        assert notice.score == pytest.approx(worths[frozenset(x)])


@pytest.mark.parametrize("lead", [0, 1e-15, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9])
def test_predict_and_why_share_one_rule_for_ties(lead):
    y = Variable(Feature("y", ("a", "b")), (), np.array([0.5 + lead, 0.5 - lead]))
    p = Variable(Feature("p", ("a", "b")), ("y",), np.array([[0.3, 0.7], [0.9, 0.1]]))
    model = classifier_from(Network((y, p)), "y", None, Budget())
    for each in (model, with_threshold(model, "b", 0.5), replace(model, ties="first")):
        assert [kc.why(each, {}).decision] == predicted(each, {"p": "?"})


def holed(count):
    rows, names = [dict(D.row(i)) for i in range(count)], [feature.name for feature in TAN.features]
    for i, row in enumerate(rows):
        row |= {names[i % 8]: "?", names[i % 5]: "?"} if i % 4 else {}
    rows[4]["housing"] = "boat"
    return Table.of(rows, D.by_name)


@pytest.mark.parametrize("fit", ["joint", "conditional"])
def test_each_row_gets_the_decision_of_predict_and_its_answer_alone(fit):
    model, rows = kc.learn(D, "decision", "tan", **({} if fit == "joint" else {"fit": fit})), holed(12)
    for ask in (
        kc.why,
        kc.flip,
        kc.necessary,
        lambda *question: kc.recourse(*question, "approve", up=["income"], down=["amount"]),
        lambda *question: kc.adverse(*question, "approve"),
    ):
        answers = ask(model, rows).answers
        assert [answer.decision for answer in answers] == predicted(model, rows)
        assert answers[4].unknown == ("housing",)
        assert all(kc.as_json(answers[i])["unknown"] for i in (1, 2, 3))
        assert str(answers[5]).splitlines()[0].split(" decides ")[1] in str(ask(model, rows.row(5)))
    for i, found in enumerate(kc.flip(model, rows).answers):
        assert predicted(model, {**rows.row(i), **found.changes[0]}) == [found.decisions[0]]
    assert kc.why(model, rows.row(5), at_least=0.9).probability.under is model


def test_unchanged_tables_are_shared():
    smaller = summed_out(TAN, {"housing"}, Budget())
    assert {factor for factor in TAN.factors if "housing" not in factor.scope} <= set(smaller.factors)


def test_a_compiled_model_is_explained_by_its_model():
    row = D.row(3) | {"age": "?"}
    assert kc.why(kc.compile(TAN), row).reasons == kc.why(TAN, row).reasons
    formula = kc.decides(TAN, "refuse")
    assert kc.why(kc.compile(formula), row).reasons == kc.why(formula, row).reasons


def test_what_is_typed_must_be_spelt_right():
    for ask in (kc.why, kc.shap, lambda *question: kc.adverse(*question, "approve")):
        with pytest.raises(KcshellError, match='no feature "sexx"; did you mean "sex"'):
            ask(TAN, {"sexx": "male"})
        for row in ({"sex": "femal"}, D.row(0) | {"sex": "femal"}):
            with pytest.raises(KcshellError, match='did you mean "female"'):
                ask(TAN, row)


def test_options_that_name_an_unknown_feature():
    row, age = D.row(3) | {"age": "?"}, kc.feature(TAN, "age")
    assert kc.flip(TAN, row, keep=["age"]).changes == kc.flip(TAN, row).changes
    assert kc.why(TAN, row, given=age > 30).decision == kc.why(TAN, row).decision
    assert all("age" not in change for change in kc.flip(TAN, row, all=True, given=age > 30).changes)
    assert kc.why(TAN, row, given=kc.decides(TAN, "refuse")).reasons == ({},)
    assert kc.recourse(TAN, row, "approve", up=["age"]).status == "impossible"
    with pytest.raises(KcshellError, match='`within` tests "age"'):
        kc.recourse(TAN, row, "approve", up=["income"], within=age > 30)
    with pytest.raises(KcshellError, match='the formula tests "age"'):
        kc.why(kc.decides(TAN, "approve") & (age > 30), row)


def statuses(table):
    return [getattr(answer, "status", "answered") for answer in table.answers]


def test_a_row_that_breaks_the_assumptions_is_excluded():
    rows, men = D.select(slice(8)), kc.feature(TAN, "sex") == "male"
    expected = (~kc.holds(men, rows)).tolist()
    assert True in expected and False in expected
    for table in (
        kc.why(TAN, rows, given=men),
        kc.recourse(TAN, rows, "approve", up=["income"], given=men),
        kc.adverse(TAN, rows, "approve", given=men),
    ):
        assert [status == "excluded" for status in statuses(table)] == expected
        assert table.met and "excluded" in str(table)
    with pytest.raises(KcshellError, match="every row of the table breaks"):
        kc.recourse(TAN, rows.select(np.array(expected)), "approve", up=["income"], given=men)


def test_a_model_with_no_distribution_leaves_only_partial_rows_unsettled():
    model, rows = replace(TAN, distribution=None), holed(5)
    for table in (
        kc.why(model, rows),
        kc.recourse(model, rows, "approve", up=["income"]),
        kc.adverse(model, rows, "approve"),
    ):
        assert [status == "unsettled" for status in statuses(table)] == [False] + [True] * 4
        assert not table.met and "budget" not in str(table)
    assert [kc.shap(model, rows).row(i)["base"] == "?" for i in range(2)] == [False, True]


def test_a_sum_that_is_too_wide_spoils_one_row():
    bit, table = ("a", "b"), np.array([[0.3, 0.7], [0.8, 0.2]])
    leaves = [Variable(Feature(f"x{i}", bit), ("hub",), table) for i in range(40)]
    top = Variable(Feature("y", bit), (), table[0]), Variable(Feature("hub", bit), ("y",), table)
    model = classifier_from(Network((*top, *leaves)), "y", None, Budget())
    whole = {feature.name: "a" for feature in model.features}
    rows = Table.of([whole | {"hub": "?"}, whole | {"x0": "?"}], whole)
    assert statuses(kc.why(model, rows)) == ["unsettled", "answered"]
    with pytest.raises(BudgetError, match=r"unknown features \(hub\)"):
        kc.why(model, rows.row(0))
    fewer = classifier_from(model.network, "y", list(whole)[:20], Budget())
    options = {"under": Table.of_one(whole), "budget": Budget(seconds=100)}
    assert [kc.shap(fewer, rows, **options).row(i)["base"] == "?" for i in range(2)] == [True, False]
    wanted = next(label for label in bit if label != predicted(fewer, rows)[0])
    assert statuses(kc.adverse(fewer, rows, wanted, **options)) == ["unsettled", "answered"]


def test_three_findings_of_child_agree_with_pyagrum(shared):
    gum = pytest.importorskip("pyagrum")
    path = shared / "nets" / "child.bif"
    model = classifier_from(kc.load(path), "Disease", None, Budget())
    x = {"LVHreport": "yes", "XrayReport": "Oligaemic", "GruntingReport": "no"}
    network = gum.BayesNet()
    for variable in model.network.variables:
        network.add(gum.LabelizedVariable(variable.name, "", list(variable.feature.values)))
    for variable in model.network.variables:
        for parent in reversed(variable.parents):
            network.addArc(parent, variable.name)
        network.cpt(variable.name).fillWith(variable.table.ravel().tolist())

    def decide(y):
        return model.labels[gum.getPosterior(network, evs=y, target="Disease").toarray().argmax()]

    inputs = list(oracle.inputs({f.name: f.values for f in model.features if f.name in x}))
    for y in inputs:
        found = kc.why(model, y, all=True)
        assert found.decision == decide(y)
        assert set(map(frozenset, found.reasons)) == oracle.reasons(decide, y, inputs)

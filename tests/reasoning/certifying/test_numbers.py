"""Evidence for numbers shows what enumeration finds, and the checker accepts all of it."""

import json
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings, strategies

import kcshell as kc
import kcshell_check as checker
from kcshell.budget import Budget
from kcshell.reasoning.certifying import numbers
from kcshell.reasoning.certifying.circuits import Circuit
from kcshell.reasoning.certifying.claims import certificate
from kcshell.reasoning.certifying.diagrams import absence
from kcshell.reasoning.certifying.models import Names, NoEvidenceError, model_json
from kcshell.reasoning.certifying.questions import pose_formula
from kcshell.reasoning.encoding.distributions import UNIFORM, names_in
from kcshell.reasoning.encoding.space import Space
from kcshell.reasoning.queries.arithmetic import Figure, Operation, Relation
from kcshell.reasoning.queries.assertions import OPERATORS, decide
from kcshell.reasoning.queries.quantities import CountQuery, ProbabilityQuery
from kcshell.reasoning.results import LeftOut, Quantity
from tests import oracle
from tests.worlds import worlds

quick = settings(max_examples=60, deadline=None, derandomize=True)
kinds = strategies.sampled_from(["count", "uniform", "model", "network"])


def asked(world, kind):
    """A random query, and its value by enumeration."""
    formula, condition, model = world.formula(), world.condition(), world.models[0]
    weight = model.weight if kind in ("model", "network") else lambda _: 1
    value, built = oracle.conditional(formula, condition, world.values, weight), world.build(formula)
    assume(value is not None and names_in([built]))
    if kind == "count":
        query = CountQuery(built, world.build(condition), [*world.features.values()])
        return query, Fraction(len(world.satisfying(("and", formula, condition))))
    own = world.classifiers[model]
    under = {"uniform": UNIFORM, "model": own, "network": own.network}[kind]
    return ProbabilityQuery(built, world.build(condition), under, 0), value


def shown(left, symbol, bound, rows=False):
    """What the checker makes of the evidence: true if it confirms the claim, and false if it refutes it."""
    left = Figure("", left) if isinstance(left, Quantity) else left
    relation, names = decide(Relation(left, symbol, Figure("", Fraction(bound))), Budget())[1], Names()
    claim = {"text": ""} | numbers.compare(relation, names, Budget(), rows)
    file = json.loads(json.dumps(certificate([claim], names)))
    models, said = {name: checker.Model(spec) for name, spec in file["models"].items()}, []
    result = checker.check(file["claims"][0], models, said.append)
    assert result in ("confirmed", "refuted"), said
    return result == "confirmed"


@pytest.fixture(autouse=True)
def ample_steps(monkeypatch):
    monkeypatch.setattr(checker.Work, "left", 10**9)


@quick
@given(
    worlds(most_inputs=200),
    kinds,
    strategies.sampled_from([1e-3, 1e-1]),
    strategies.sampled_from([0, 0.1, 3]),
)
def test_the_checker_gets_the_predicted_bounds_or_better(world, kind, price, cost):
    query, value = asked(world, kind)
    number = numbers._Weighed(query, names := Names(), Budget())
    for guide in {*number._proving, *number._refuting}:
        number._keep(number._sweeper.sweep({}, guide, price, number._sweeper.temperature(guide, cost)))
    assume(number.defined)
    models = {name: checker.Model(model_json(model)) for name, model in names.models.items()}
    spec, diagrams = json.loads(json.dumps([number.spec, number.diagrams()]))
    (low, high), _ = checker.number(checker.Question(spec, models), diagrams, lambda _: None)
    assert number.ends[0] <= low <= value * (1 + 1e-12)
    assert value * (1 - 1e-12) <= high <= number.ends[1]


@quick
@given(worlds(most_inputs=200), kinds, strategies.sampled_from(list(OPERATORS)), strategies.integers(-1, 1))
def test_a_near_bound_is_decided_as_by_enumeration(world, kind, symbol, offset):
    query, value = asked(world, kind)
    if kind in ("model", "network") and 0 < value < 1:
        offset = offset or 1  # a table's decimals are not quite the oracle's ratios
    bound = value + offset * (1 if kind == "count" else Fraction(1, 10**7))
    quantity = Quantity.of(value, refine=query)
    assert shown(quantity, symbol, bound) == OPERATORS[symbol](value, bound)


@quick
@given(worlds(most_inputs=100), kinds, strategies.sampled_from("+-*/"), strategies.sampled_from([-1, 1]))
def test_arithmetic_on_two_numbers(world, kind, symbol, offset):
    (first, a), (second, b) = asked(world, kind), asked(world, "model")
    assume(b or symbol != "/")
    operands = Figure("", Quantity.of(a, refine=first)), Figure("", Quantity.of(b, refine=second))
    value = checker.OPERATIONS[symbol](a, b)
    bound = value + offset * (1 + abs(value)) / 1000
    assert shown(Operation("", (symbol,), operands), "<=", bound) == (offset > 0)


@quick
@given(worlds(most_inputs=200))
def test_absence_is_shown_just_where_no_input_exists(world):
    parts = [world.decision(), world.formula(1), world.formula(1)]
    formula = "and", parts[0], ("and", *parts[1:])
    posed = pose_formula(world.build(formula), world.build(("true",)), Space(world.features, {}, {}), Names())
    circuit = Circuit(posed)
    target = circuit.formula(posed.spec["formula"], {})
    assume(any(circuit.gates[number].kind != "and" for number in circuit.cone([target])))
    diagram = absence(circuit, [target], {}, Budget())
    assert (diagram is None) == bool(world.satisfying(formula))
    if diagram:
        models = {name: checker.Model(model_json(model)) for name, model in posed.models.items()}
        question = checker.Question(posed.spec, models)
        assert checker.weigh(question, [question.formula(posed.spec["formula"], {})], {}, [], diagram) == [
            (0, 0)
        ]


@pytest.fixture(scope="module")
def loans(request):
    table = kc.load(request.config.rootpath / "examples" / "loans.csv")
    return table, kc.learn(table, "decision", drop=["sex"])


@pytest.mark.parametrize("labels", [2, 3])
def test_chernoffs_bound_narrows_a_diagram_and_holds_the_truth(labels):
    random = np.random.default_rng(labels)
    truth = random.integers(0, labels, (300, 1))
    rows = np.where(random.random((300, 13)) < 0.25, truth % 2, random.integers(0, 2, (300, 13)))
    model = kc.learn(pd.DataFrame(np.hstack([truth, rows])).add_prefix("x"), "x0")
    found = kc.prob(kc.decides(model, model.labels[0]), exact=True)
    number = numbers._Weighed(found.about or found.refine, names := Names(), Budget())
    question = checker.Question(
        number.spec, {n: checker.Model(model_json(m)) for n, m in names.models.items()}
    )
    sweeper = number._sweeper
    for guide in (number._proving[0], number._refuting[0]):
        number._keep(sweeper.sweep({}, guide, 1e-4, sweeper.temperature(guide, 0.05)))
    (low, high), _ = checker.number(question, diagrams := number.diagrams(), lambda _: None)
    assert number.ends[0] <= low <= found.lower <= high <= number.ends[1]
    assert number.ends[1] - number.ends[0] < high - low + 1e-6
    (least, most), _ = checker.number(
        question, [each | {"temperature": 0} for each in diagrams], lambda _: None
    )
    assert least < low < high < most


def test_both_ends_past_the_reach_of_exact_diagrams():
    random = np.random.default_rng(0)
    rows = random.integers(0, 2, (400, 1)) ^ (random.random((400, 51)) < 0.4)
    model = kc.learn(pd.DataFrame(rows).add_prefix("x"), "x0")
    found = kc.prob(kc.decides(model, model.labels[0]), eps=0.005)
    assert shown(found, ">", found.lower - 0.02)
    assert not shown(found, ">", found.upper + 0.02)


@pytest.mark.parametrize("on_rows", [False, True])
def test_fairness(loans, on_rows):
    table, model = loans
    found = kc.fairness(model, "housing", label="approve", under=table if on_rows else model, reference="own")
    group = found.groups["rent"]
    for number in (found.difference, found.ratio, group.ratio, group.rates["rate"]):
        assert shown(number, ">=", number.lower - 0.001, rows=True)
        assert shown(number, "<=", number.upper + 0.001, rows=True)


def test_rows_are_listed_only_on_request(loans):
    table, model = loans
    share = kc.prob(kc.exists([kc.feature(model, "housing")], kc.decides(model, "approve")), under=table)
    assert shown(share, "==", share.fraction, rows=True)
    with pytest.raises(NoEvidenceError, match="--certify-rows"):
        shown(share, "==", share.fraction)


def test_same_decision_is_stated_of_the_model_itself(loans):
    found = kc.sdp(loans[1], {"history": "late"})
    assert shown(found, "<", found.upper + 1e-6)
    assert shown(found, ">", found.lower - 1e-6)
    with pytest.raises(NoEvidenceError, match="unobserved"):
        shown(kc.sdp(loans[1], {"history": "late"}, observe=["age"]), ">", 0.01)


def test_left_out_inputs_leave_no_evidence(loans):
    found = kc.prob(kc.decides(loans[1], "approve"))
    with pytest.raises(NoEvidenceError, match="leaves out"):
        shown(replace(found, left_out=LeftOut(0.01, ("age",), True, True)), ">", 0.1)


def test_evidence_against_kcshell_is_a_loud_error(loans):
    found = kc.prob(kc.decides(loans[1], "approve"))
    wrong = replace(found, lower=math.sqrt(found.lower), upper=math.sqrt(found.lower))
    with pytest.raises(AssertionError, match="its evidence does not"):
        shown(wrong, ">", found.lower + 0.01)


def test_a_row_near_a_tested_number_is_not_listed_as_that_number():
    model = kc.learn({"x": [0, 3, 0, 3], "y": ["a", "b", "a", "b"]}, "y")
    rows = kc.table({"x": [0.25, 0.24, 0.26, 0.27, *[0] * 10, *[3] * 26, *np.arange(10) / 100 + 3.5]})
    share = kc.prob(kc.decides(model, "a") & (kc.feature(rows, "x") == 0.25), under=rows)
    assert share.fraction == Fraction(1, 50) and shown(share, "<=", 0.5, rows=True)

"""Adverse factors against their definition, and `enough` against every change of those features."""

import math
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings

import kcshell as kc
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.table import Table
from kcshell.reasoning.auditing.adverse import notices
from tests.reasoning.auditing.test_shapley import definition
from tests.worlds import worlds

D = kc.demo()
CARD = """feature,bin,points
age,"(-inf, 25)",10
age,"[25, inf)",30
home,own,50
home,rent,20
home,?,90
debt,low,25
debt,high,0
"""


def costs(model, x, rows, label, reference):
    """What each feature costs, without those whose every change would hurt."""

    def lead(y):
        return math.log(model.joint(y, label) / model.joint(y, model.decide(x)))

    gains = {
        name: max((lead(x | {name: v}) - lead(x) for v in values if v != x[name]), default=0)
        for name, values in model.values.items()
    }
    if reference == "best":
        return gains
    rows = [y for y in rows if reference == "all" or model.decide(y) == label]
    found = {n: -v for n, v in definition(model, x, rows, label, model.decide(x))[1].items() if v < -1e-9}
    return {name: cost for name, cost in found.items() if gains[name] > -1e-9} or found


@settings(max_examples=120)
@given(worlds(most_inputs=60))
def test_notices_equal_enumeration(world):
    model, constraint, label = world.models[0], world.constraint(), world.random.choice(world.labels)
    if not (allowed := world.satisfying(constraint)):
        return
    rows, top = world.random.choices(allowed, k=6), world.random.randint(1, 4)
    passing = any(model.decide(x) == label for x in rows)
    reference = world.random.choice(["all", "best", *["cutoff"] * passing])
    table, assumed = Table.of(rows, world.values), world.build(constraint)
    under = None if reference == "best" else table
    found = notices(world.classifiers[model], table, label, top, reference, under, assumed, Budget())
    finite = all(model.joint(x, each) for x in world.inputs for each in world.labels)
    for x, notice in zip(rows, found, strict=True):
        assert notice.decision == model.decide(x)
        if notice.decision == label:
            assert (notice.factors, notice.enough) == ((), None)
            continue
        kept = x.keys() - {factor.feature for factor in notice.factors}
        reachable = (y for y in allowed if all(y[name] == x[name] for name in kept))
        assert notice.enough == any(model.decide(y) == label for y in reachable)
        if finite:
            expected = costs(model, x, rows, label, reference)
            worst = sorted((cost for cost in expected.values() if cost > 1e-9), reverse=True)[:top]
            assert [factor.points for factor in notice.factors] == pytest.approx(worst)
            assert [expected[factor.feature] for factor in notice.factors] == pytest.approx(worst)
            assert all(factor.value == x[factor.feature] for factor in notice.factors)


@pytest.fixture
def card(tmp_path: Path):
    (tmp_path / "card.csv").write_text(CARD)
    return kc.load(tmp_path / "card.csv", format="scorecard", cutoff=80, labels=["no", "yes"])


def test_a_scorecard_is_measured_in_points_and_no_missing_value_is_a_betterment(card):
    x = {"age": "20", "home": "rent", "debt": "high"}
    notice = kc.adverse(card, x, "yes")
    assert [(f.feature, f.points) for f in notice.factors] == [("home", 30), ("debt", 25), ("age", 20)]
    assert (notice.score, notice.threshold, notice.reference) == (30, 80, "best")
    assert [kc.adverse(card, x, "yes", top=top).enough for top in (1, 2)] == [False, True]


def test_the_reference_is_the_rows_that_pass_most_narrowly(card):
    narrow, ample = {"age": "30", "home": "own", "debt": "high"}, {"age": "30", "home": "own", "debt": "low"}
    under = Table.of([narrow] * 30 + [ample] * 90, narrow)
    near, everyone = (
        kc.adverse(card, narrow | {"age": "20"}, "yes", under=under, reference=each)
        for each in ("cutoff", "all")
    )
    assert [(f.feature, f.points) for f in near.factors] == [("age", 20)]
    assert [(f.feature, f.points) for f in everyone.factors] == [("age", 20), ("debt", 18.75)]
    assert (near.background, everyone.background) == (30, 120)
    assert kc.shap(card, narrow, under=under).threshold == 80


def test_a_scorecards_special_code_is_no_betterment(tmp_path: Path):
    (tmp_path / "card.csv").write_text(CARD + "age,-9,70\n")
    card = kc.load(tmp_path / "card.csv", format="scorecard", cutoff=130, labels=["no", "yes"])
    notice = kc.adverse(card, {"age": "20", "home": "own", "debt": "low"}, "yes")
    assert ([(f.feature, f.points) for f in notice.factors], notice.enough) == ([("age", 20)], False)


def test_reference_rows_with_unknown_values_are_ranked_as_predict_scores_them():
    model = kc.learn(D, "decision", "nb")
    names, rows = [feature.name for feature in model.features], [dict(D.row(i)) for i in range(200)]
    holed = [row | {names[i % len(names)]: "?"} for i, row in enumerate(rows)]
    under = Table.of(holed, rows[0])
    chances = kc.predict(model, under).posteriors[:, model.labels.index("approve")]
    cutoff = sorted(chances[chances > 0.5])[29] + 1e-12
    refused = rows[int(chances.argmin())]
    notice = kc.adverse(model, refused, "approve", under=under)
    assert (notice.reference, notice.background) == ("cutoff", ((chances > 0.5) & (chances <= cutoff)).sum())
    assert notice.factors


def test_an_assumption_may_cut_a_bin(card):
    x, age = {"age": "20", "home": "own", "debt": "high"}, kc.feature(card, "age")
    debt = kc.feature(card, "debt") == "high"
    assert [kc.adverse(card, x, "yes", given=debt & (age <= n)).enough for n in (24, 26)] == [False, True]
    with pytest.raises(KcshellError, match="breaks what is assumed"):
        kc.adverse(card, x, "yes", given=age > 22)


def test_the_threshold_is_the_models_own():
    model = kc.learn(D, "decision", "tan")
    strict = replace(model, threshold=(model.labels.index("approve"), 0.9))
    found = kc.adverse(strict, D, "approve").answers
    assert [n.decision == "approve" for n in found] == kc.holds(kc.decides(strict, "approve"), D).tolist()
    refused = [notice for notice in found if notice.decision != "approve"]
    assert all(n.factors and n.score < n.threshold == pytest.approx(math.log(9)) for n in refused)
    assert max(notice.score for notice in refused) > 0
    assert kc.shap(strict, D.row(0), label="refuse").threshold == pytest.approx(-math.log(9))


def test_an_unknown_value_is_summed_out_and_is_no_factor():
    model = kc.learn(D, "decision", "tan")
    rows = D.select(slice(60)).with_values({"housing": "?"})
    for index, notice in enumerate(kc.adverse(model, rows, "approve", top=1).answers):
        for factor in notice.factors:
            assert factor.feature != "housing"
            values = next(f.values for f in model.features if f.name == factor.feature)
            changed = Table.of([rows.row(index) | {factor.feature: v} for v in values if v != "?"], D.by_name)
            assert notice.enough == kc.holds(kc.decides(model, "approve"), changed).any()
            assert notice.unknown == ("housing",)

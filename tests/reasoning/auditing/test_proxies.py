"""The strength of proxies, against all shufflings of a column and against enumeration."""

import math
from collections import Counter
from itertools import permutations
from random import Random
from statistics import fmean

import pytest
from hypothesis import given, settings

import kcshell as kc
from kcshell.models.table import Table
from tests.worlds import worlds


def revealed(weighted):
    """The share of the first's entropy that the second removes, from ((first, second), weight)."""
    joint, first, second = Counter(), Counter(), Counter()
    for (a, x), weight in weighted:
        joint[a, x] += weight
        first[a] += weight
        second[x] += weight
    left = sum(w * math.log(second[x] / w) for (_, x), w in joint.items() if w)
    return 1 - left / sum(w * math.log(first.total() / w) for w in first.values() if w)


@pytest.mark.parametrize("seed", range(8))
def test_chance_is_the_mean_over_all_shufflings(seed):
    random = Random(seed)
    groups = ["f", "m", *random.choices("fmx", k=4)]
    values = ["f", "m", *(random.choice([group, "z"]) for group in groups[2:])]
    table = kc.table({"sex": groups, "x": values, "y": [*"ababab"]})
    [found] = kc.proxies(kc.learn(table, "y", "nb", drop="sex"), "sex").features
    shares = [
        revealed((pair, 1) for pair in zip(groups, order, strict=True)) for order in permutations(values)
    ]
    assert found.strength == pytest.approx(max(shares[0] - fmean(shares), 0), abs=1e-8)


def test_many_values_do_not_win_by_chance():
    random = Random(0)
    rows = [{"sex": random.choice("fm"), "y": random.choice("ab"), "tag": f"t{i}"} for i in range(600)]
    for row in rows:
        row |= {"noise": f"n{random.randrange(150)}", "hint": random.choice([row["sex"], "f", "m"])}
        row["height"] = str(random.gauss(165 if row["sex"] == "f" else 178, 7))
    model = kc.learn(
        Table.of(rows, rows[0]),
        "y",
        "nb",
        features=["tag", "noise", "hint", "height"],
        cuts={"height": [171]},
    )
    found = {proxy.feature: proxy for proxy in kc.proxies(model, "sex").features}
    assert list(found)[:2] == ["height", "hint"]
    assert found["tag"].strength == 0
    binned = revealed(((row["sex"], float(row["height"]) > 171), 1) for row in rows)
    assert found["height"].strength == pytest.approx(binned, abs=0.002)
    assert found["hint"].use == pytest.approx(
        fmean(abs(kc.shap(model, row).values["hint"]) for row in rows), abs=1e-5
    )


@settings(max_examples=30)
@given(worlds(most_inputs=40))
def test_under_a_distribution(world):
    source, constraint = world.models[0], world.constraint()
    model = world.classifiers[source]
    if len(model.features) < 2:
        return
    name = model.features[0].name
    weighted = [(x, source.weight(x)) for x in world.satisfying(constraint)]
    if len({x[name] for x, weight in weighted if weight}) < 2:
        with pytest.raises(kc.KcshellError):
            kc.proxies(model, name, under=model, given=world.build(constraint))
        return
    for proxy in kc.proxies(model, name, under=model, given=world.build(constraint)).features:
        expected = revealed(((x[name], x[proxy.feature]), weight) for x, weight in weighted)
        assert proxy.strength == pytest.approx(expected, abs=1e-7)


def test_a_networks_marginals_agree_with_a_query_for_each_cell():
    model = kc.learn(kc.demo(), "decision", "tan")
    male = kc.feature(model, "sex") == kc.demo().row(0)["sex"]
    quick, slow = (
        {proxy.feature: proxy.strength for proxy in kc.proxies(model, "sex", under=model, **more).features}
        for more in ({}, {"given": male | ~male})
    )
    assert quick == pytest.approx(slow, abs=1e-8) and max(quick.values()) > 0

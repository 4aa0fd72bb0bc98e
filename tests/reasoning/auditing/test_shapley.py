"""Shapley values against their definition: every coalition, on every background row."""

import math
from itertools import product

import pytest
from hypothesis import given, settings

from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.learning.fitting import learn
from kcshell.models.recipe import Recipe
from kcshell.models.table import Table
from kcshell.reasoning.auditing.shapley import Odds, shap, shap_table
from kcshell.reasoning.formulas import TRUE
from tests import oracle
from tests.worlds import worlds


def definition(model, x, background, label, rival):
    """The base and the values, or None if some mixed input has no finite log-odds."""
    worth, n = {}, len(x)
    for coalition in oracle.subsets(list(x)):
        mixed = [z | {name: x[name] for name in coalition} for z in background]
        joints = [(model.joint(y, label), model.joint(y, rival)) for y in mixed]
        if not all(ours and theirs for ours, theirs in joints):
            return None
        worth[coalition] = sum(math.log(ours / theirs) for ours, theirs in joints) / len(joints)
    values = dict.fromkeys(x, 0.0)
    for coalition, before in worth.items():
        for name in x.keys() - coalition:
            orders = math.factorial(len(coalition)) * math.factorial(n - len(coalition) - 1)
            values[name] += orders / math.factorial(n) * (worth[coalition | {name}] - before)
    return worth[frozenset()], values


def default_pair(model, x):
    if len(model.labels) == 2:
        return model.labels[::-1]
    return sorted(model.labels, key=lambda label: (model.joint(x, label), label), reverse=True)[:2]


@settings(max_examples=150)
@given(worlds(most_inputs=40))
def test_values_equal_their_definition(world):
    model, constraint = world.models[0], world.constraint()
    rows = world.random.choices(world.inputs, k=4)
    table, allowed = Table.of(rows, world.values), [x for x in rows if world.holds(constraint, x)]
    chosen = world.random.choice([(), world.random.sample(world.labels, 2)])
    question = (table, Odds(*chosen), world.build(constraint), Budget())
    classifier = world.classifiers[model]
    for x in (x for x in rows if x not in allowed):
        with pytest.raises(KcshellError, match=r"breaks|contradictory"):
            shap(classifier, x, *question)
    if not allowed:
        return
    whole = shap_table(classifier, table, *question)
    assert len(whole) == len(allowed)
    for i, x in enumerate(allowed):
        row, pair = whole.row(i), chosen or default_pair(model, x)
        assert (rows[int(row["row"])], row["label"], row["against"]) == (x, *pair)
        if (expected := definition(model, x, allowed, *pair)) is None:
            assert {row[name] for name in ["base", *x]} == {"?"}
            with pytest.raises(KcshellError, match="zero probability"):
                shap(classifier, x, *question)
            continue
        found = shap(classifier, x, *question)
        assert found.base == pytest.approx(expected[0], abs=1e-9) == float(row["base"])
        assert found.values == pytest.approx(expected[1], abs=1e-9) == {name: float(row[name]) for name in x}


@settings(max_examples=40)
@given(worlds(most_inputs=40))
def test_a_hole_in_the_background_takes_the_values_of_its_column(world):
    model, x, names = world.models[0], world.random.choice(world.inputs), list(world.values)
    rows = [row | {name: "?" for name in names if world.random.random() < 0.4} for row in world.inputs[-3:]]
    known = {name: [row[name] for row in rows if row[name] != "?"] for name in names}
    question = (Table.of(rows, names), Odds(*world.labels[:2]), TRUE, Budget())
    if not all(known.values()):
        with pytest.raises(KcshellError, match="no background row has a value"):
            shap(world.classifiers[model], x, *question)
        return
    filled = [[*product(*(known[n] if row[n] == "?" else [row[n]] for n in names))] for row in rows]
    copies = math.lcm(*map(len, filled))
    background = [dict(zip(names, z, strict=True)) for each in filled for z in each * (copies // len(each))]
    if expected := definition(model, x, background, *world.labels[:2]):
        found = shap(world.classifiers[model], x, *question)
        assert found.base == pytest.approx(expected[0], abs=1e-9)
        assert found.values == pytest.approx(expected[1], abs=1e-9)


def test_a_number_that_training_lacked_is_read_as_the_nearest():
    rows = [{"kids": kids, "y": y} for kids, y in ("0a", "0a", "1a", "1b", "2b", "2b")]
    model = learn(table := Table.of(rows, ["kids", "y"]), Recipe("nb", "y"))
    far, near = (shap(model, {"kids": kids}, table, Odds(), TRUE, Budget()) for kids in "92")
    assert far.values == near.values != {"kids": 0}

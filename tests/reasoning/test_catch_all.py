"""Features that read every value which they do not list as one catch-all."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import kcshell as kc
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.columns import Column
from kcshell.models.factors import Factor
from kcshell.models.features import Feature
from kcshell.models.spelling import OTHER
from kcshell.models.table import Table


def model(points: dict[str, int]) -> Classifier:
    logs = np.array([[0.0, score] for score in points.values()])
    return Classifier(Feature("y", ("no", "yes")), (Feature("x", tuple(points)),), (Factor(("x",), logs),))


def test_claims_on_two_models_agree_with_a_lookup():
    texts = ["own", "OWN", "rent", "boat", "tent"]
    for a, b, c, d in product((-1, 1), repeat=4):
        ours, theirs = {"own": a, OTHER: b}, {"rent": c, "own": a, OTHER: d}
        first, second = model(ours), model(theirs)
        says = [{t: each.get(t, each[OTHER]) > 0 for t in texts} for each in (ours, theirs)]
        assert bool(kc.equiv(first, second)) == (says[0] == says[1])
        x, yes = kc.feature(first, "x"), kc.decides(second, "yes")
        assert kc.predict(second, Table((Column.of("x", texts),))).decisions.tolist() == [*says[1].values()]
        for text in texts:
            assert bool(kc.valid((x != text) | yes)) == says[1][text]
            assert bool(kc.valid((x == text) | yes)) == all(says[1][t] for t in texts if t != text)
        assert bool(kc.valid((x != OTHER) | yes)) == all(says[1][t] for t in texts[1:])


def test_a_model_without_a_catch_all_is_not_proved_equal_to_one_with():
    closed, wide = model({"own": 1, "rent": -1}), model({"own": 1, OTHER: -1})
    assert not kc.equiv(closed, wide)
    listed = kc.feature(closed, "x").isin(["own", "rent"])
    assert kc.equiv(closed, wide, given=listed)
    assert not kc.equiv(closed, wide, given=listed, tables=[{"x": ["OWN"]}])


def test_a_spelling_that_only_the_formula_forgives_is_a_counterexample():
    own = kc.feature(model({"own": 1, "rent": 1}), "x") == "own"
    claim = ~own | kc.decides(model({"own": 1, OTHER: -1}), "yes")
    assert kc.valid(claim)
    assert not kc.valid(claim, tables=[{"x": ["OWN"]}])


def test_a_catch_all_is_one_value_and_leaves_nothing_out():
    wide = model({"own": -1, OTHER: 1})
    found = kc.count(kc.decides(wide, "yes") & (kc.feature(wide, "x") != "own"), tables=[{"x": ["boat"]}])
    assert (found.lower, found.upper, found.left_out) == (1, 1, None)
    assert kc.why(wide, {"x": "boat"}).decision == "yes"


def test_a_categorical_column_keeps_its_spellings():
    found = kc.predict(model({"own": 1, OTHER: -1}), {"x": pd.Categorical(["own", "own", "OWN"])})
    assert found.decisions.tolist() == [1, 1, 0]


def test_a_reason_names_the_values_that_a_catch_all_leaves_out():
    wide = model({"own": -1, OTHER: 1})
    claim = kc.decides(wide, "yes") & (kc.feature(wide, "x") != "boat")
    assert "not x in {own, boat}" in str(kc.why(claim, {"x": "tent"}))


def test_an_order_cannot_split_a_catch_all():
    large = kc.feature(kc.table({"x": [1, 2, 3]}), "x") > 2
    with pytest.raises(KcshellError, match="as names, not as numbers"):
        kc.valid(~large | kc.decides(model({"1": 1, "2": 1, OTHER: -1}), "yes"))


def test_spellings_that_a_table_joins_are_not_read_as_one():
    wide, joined = model({"own": 1, OTHER: -1}), Column.of("x", ["own", "boat"])
    assert kc.predict(wide, Table((joined.joining(["own", "boat", "BOAT"]),))).decisions.tolist() == [1, 0]
    with pytest.raises(KcshellError, match='joined "own" and "OWN"'):
        kc.predict(wide, Table((joined.joining(["own", "OWN", "boat"]),)).select(slice(1)))
    with pytest.raises(KcshellError, match='joined "own" and "OWN"'):
        kc.predict(wide, {"x": ["own", "own", "OWN"]})


def test_a_row_that_a_score_cannot_decide_blocks_only_the_claims_about_it():
    flat = model({"own": 1, OTHER: 1})
    wider = replace(flat, features=(*flat.features, Feature("z", ("u", "v"))))
    tables = [{"x": ["own", "boat"], "z": ["u", None]}]
    assert kc.independent(wider, "x", tables=tables)
    with pytest.raises(KcshellError, match='lacks the value "\\?" of "z"'):
        kc.independent(wider, "z", tables=tables)

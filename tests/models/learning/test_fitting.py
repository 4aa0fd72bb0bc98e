import math
from collections import Counter
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.columns import Column
from kcshell.models.learning import trees
from kcshell.models.learning.fitting import learn
from kcshell.models.learning.training import training_set
from kcshell.models.prediction import predict
from kcshell.models.recipe import Recipe
from kcshell.models.table import Table
from tests.models import oracle
from tests.models.oracle import table

AGES = [*range(20, 60, 2), *range(20, 60, 2)]
PEOPLE = table(age=AGES, kids=[0, 1, "1.0", 10, 2] * 8, y=["old" if age > 27 else "young" for age in AGES])


def counts(data, *names):
    return Counter(tuple(data.row(i)[name] for name in names) for i in range(len(data)))


def information(data, a, b):
    ay, by, y = counts(data, a, "y"), counts(data, b, "y"), counts(data, "y")
    cells = counts(data, a, b, "y").items()
    return sum(n * math.log(n * y[c,] / ay[u, c] / by[v, c]) for (u, v, c), n in cells)


def features(data, **options):
    return {feature.name: feature for feature in learn(data, Recipe("tan", "y", **options)).features}


@given(oracle.tables(), st.sampled_from(["nb", "tan"]), st.sampled_from([0, 0.5, 1]))
def test_tables_are_smoothed_counts(data, structure, alpha):
    network = learn(data, Recipe(structure, "y", alpha=alpha)).network
    for variable in network.variables:
        assert variable.feature.values == tuple(sorted(value for (value,) in counts(data, variable.name)))
        assert variable.parents[:1] == (() if variable.name == "y" else ("y",))
        assert len(variable.parents) <= (2 if structure == "tan" else 1)
        seen, expected = counts(data, *variable.parents, variable.name), []
        for parents in product(*(network.variable(name).feature.values for name in variable.parents)):
            row = [seen[*parents, value] + alpha for value in variable.feature.values]
            expected += [cell / sum(row) if any(row) else 1 / len(row) for cell in row]
        np.testing.assert_allclose(variable.table.ravel(), expected, rtol=1e-14)


@given(oracle.tables(), st.sampled_from([0, 2, 12]))
def test_the_tree_is_the_best_of_all_trees_over_the_varying_features(data, wide):
    names = tuple(data.by_name)[:-1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trees, "_WIDE", wide)
        network = learn(data, Recipe("tan", "y", features=names)).network
    varying = [name for name in names if 1 < len(counts(data, name)) <= 20]
    edges = [tuple(sorted((v.name, v.parents[1]))) for v in network.variables if len(v.parents) == 2]
    weights = {pair: information(data, *pair) for pair in combinations(varying, 2)}
    candidates = combinations(weights, max(len(varying) - 1, 0))
    spanning = [set(c) for c in candidates if not c or nx.is_forest(nx.Graph(list(c)))]
    assert set(edges) in spanning
    assert sum(map(weights.get, edges)) == pytest.approx(
        max(sum(map(weights.get, c)) for c in spanning), abs=1e-6
    )


@given(oracle.tables())
def test_the_order_of_rows_changes_nothing(data):
    forward, backward = (learn(d, Recipe("tan", "y")) for d in (data, data.select(slice(None, None, -1))))
    for a, b in zip(forward.network.variables, backward.network.variables, strict=True):
        assert (a.feature, a.parents, a.table.tolist()) == (b.feature, b.parents, b.table.tolist())


def test_informations_of_labels_that_fill_several_words():
    random = np.random.default_rng(0)
    labels = random.permutation(np.repeat([0, 1, 2], [64, 129, 1]))
    cells = {f"x{arity}": random.integers(arity, size=len(labels)) for arity in (20, 3, 2, 12)}
    data = Table(
        tuple(Column.of(name, (f"v{v}" for v in row)) for name, row in (cells | {"y": labels}).items())
    )
    encoded = training_set(data, Recipe("tan", "y"), Budget())
    found = trees.informations(encoded.features, encoded.target, Budget()) / trees.UNIT
    for (i, a), (j, b) in combinations(enumerate(cells), 2):
        assert found[i, j] == found[j, i] == pytest.approx(information(data, a, b))


def test_the_root_tells_most_about_the_class():
    network = learn(table(noise="abab", signal="aabb", y="ppqq"), Recipe("tan", "y")).network
    assert network.variable("noise").parents == ("y", "signal")


def test_a_model_knows_only_its_training_rows():
    data = table(x="aab?c", n=[1, 2, 2, 1, 3], y="pqp?r")
    model = learn(data.select(slice(4)), Recipe("nb", "y"))
    assert [f.values for f in (model.target, *model.features)] == [("p", "q"), ("a", "b"), ("1", "2")]
    assert (len(model.training), model.notes) == (3, ('left out 1 of 4 rows with no "y"',))


def test_missing_values_are_kept_or_dropped():
    data = table(x="ab?b", unused="?aaa", y="pqpq")
    assert features(data)["x"].values == ("?", "a", "b")
    assert len(learn(data, Recipe("nb", "y", drop=("unused",), missing="drop")).training) == 3


def test_kinds_of_numeric_column():
    found = features(PEOPLE)
    assert found["kids"].values == ("0", "1", "2", "10")
    assert 27 in found["age"].cuts
    assert found["age"].training.numbers.tolist() == AGES[:20]
    assert found["age"].training.counts.tolist() == [2] * 20
    assert features(PEOPLE, bins=4)["age"].cuts == (29, 39, 49)
    assert features(PEOPLE, cuts={"kids": (1, 0)})["kids"].values == ("(-inf, 0]", "(0, 1]", "(1, inf)")
    assert features(PEOPLE, nominal=("kids",))["kids"].values == ("0", "1", "1.0", "10", "2")


def test_like_takes_another_models_bins():
    first = learn(PEOPLE, Recipe("nb", "y", bins=4, nominal=("kids",)))
    assert tuple(features(PEOPLE.select(slice(7)), like=first).values()) == first.features


@pytest.mark.parametrize(
    ("name", "cells", "kept"),
    [
        ("index", [i * i for i in range(60)], False),
        ("Unnamed: 0", [*range(30)] * 2, False),
        ("index", [i / 7 for i in range(60)], True),
        ("index", [1, 2, 3] * 20, True),
        ("ticket", [f"t{i}" for i in range(30)] * 2, False),
        ("month", [f"m{i}" for i in range(12)] * 5, True),
    ],
)
def test_row_labels_and_columns_of_many_rare_values_are_left_out(name, cells, kept):
    assert (name in features(table(**{name: cells}, x="ab" * 30, y="pq" * 30))) == kept


def test_a_feature_of_many_rare_values_stays_outside_the_tree():
    data = table(shop=[f"s{i}" for i in range(40)] * 6, a="ab" * 120, b="aabb" * 60, y="ppq" * 80)
    parents = {v.feature.name: v.parents for v in learn(data, Recipe("tan", "y")).network.variables}
    assert parents == {"y": (), "shop": ("y",), "a": ("y",), "b": ("y", "a")}


def test_identifiers_are_left_out_unless_listed():
    data = table(
        name=[f"n{i}" for i in range(20)],
        row=range(20),
        user_id=[i * i for i in range(20)],
        income=[i * i for i in range(20)],
        y="pq" * 10,
    )
    assert list(features(data)) == ["income"]
    assert len(learn(data, Recipe("nb", "y")).notes) == 3
    assert list(features(data, features=("name", "row"))) == ["name", "row"]


def test_a_model_without_features_decides_by_the_prior():
    data = table(y="ppq")
    assert predict(learn(data, Recipe("tan", "y")), data).decisions.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (PEOPLE, {"drop": ("agee",)}, 'did you mean "age"'),
        (PEOPLE, {"features": ("y",)}, "is the class"),
        (PEOPLE, {"alpha": -1}, "--alpha"),
        (PEOPLE, {"alpha": math.nan}, "--alpha"),
        (PEOPLE, {"bins": 0}, "--bins"),
        (PEOPLE, {"cuts": {"age": (math.inf,)}}, "finite"),
        (table(x="1b", y="pq"), {"cuts": {"x": (1,)}}, '"b" is no number'),
        (table(x="ab", y="pp"), {}, "two labels"),
        (table(x="", y=""), {}, "no rows"),
        (table(x="??", y="pq"), {"missing": "drop"}, "every row has a missing value"),
    ],
)
def test_errors_name_the_cause(data, options, message):
    with pytest.raises(KcshellError, match=message):
        features(data, **options)


def test_a_table_past_the_budget_is_refused():
    codes = [f"v{i}" for i in range(500)] * 20
    with pytest.raises(BudgetError, match="y, a, b"):
        learn(table(a=codes, b=codes, y="pq" * 5000), Recipe("tan", "y"), Budget(memory=2**20))


def test_reprs_are_short():
    table = Table.of([{"sky": "sun", "go": "yes"}, {"sky": "rain", "go": "no"}], ["sky", "go"])
    model = learn(table, Recipe("nb", "go"))
    assert list(map(repr, [table, table.column("sky"), model.network, model])) == [
        "<Table: 2 rows, 2 columns>",
        "<Column 'sky': 2 rows>",
        "<Network: 2 variables>",
        "<Classifier of 'go': 2 labels, 1 features>",
    ]

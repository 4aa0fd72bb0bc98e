"""Conditional and monotone fits, the options that shape them, and repairs, against enumeration."""

import itertools

import numpy as np
import pytest
from scipy import optimize

import kcshell as kc
from kcshell.estimator import NetworkClassifier
from kcshell.models.classifier import Scores
from kcshell.models.factors import Factor
from kcshell.models.features import Feature
from kcshell.models.learning.logistic import Design, Penalty
from kcshell.models.learning.training import training_set
from kcshell.models.recipe import Recipe

GRADES = ["low", "mid", "high"]


def rows(seed=0, labels=2, n=300):
    """Every cell has an effect of its own, so no fit is monotone by luck."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.integers(0, 4, n), rng.integers(0, 3, n), rng.integers(0, 3, n)
    b = np.where(rng.random(n) < 0.4, a % 3, b)
    scores = 2 * rng.normal(size=(4, 3, labels))[a, b] + rng.normal(size=(3, labels))[c]
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return {"a": a, "b": b, "grade": np.array(GRADES)[c], "y": np.array(list("pqr"))[y]}


def all_totals(model):
    """The integer scores of every input, with an axis for each feature and then the labels."""
    shape = [feature.arity for feature in model.features]
    codes = dict(
        zip((f.name for f in model.features), np.indices(shape).reshape(len(shape), -1), strict=True)
    )
    return model.totals(codes, int(np.prod(shape))).reshape(*shape, -1)


def never_falls(model, name, values, label):
    axis = [feature.name for feature in model.features].index(name)
    totals = all_totals(model).take([model.features[axis].index(str(v)) for v in values], axis)
    return (np.diff(totals[..., [model.target.index(label)]] - totals, axis=axis) >= 0).all()


def learnt(data, structure, **options):
    if structure == "vc":
        return kc.learn_vc(data, 3, "y", **options).model
    return kc.learn(data, "y", structure, **options)


SHAPE = {"label": "q", "increasing": ["a", "grade"], "decreasing": "b", "orders": {"grade": GRADES}}


def has_shape(model):
    orders = {"a": range(4), "b": [2, 1, 0], "grade": GRADES}
    return all(never_falls(model, name, values, "q") for name, values in orders.items())


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize("structure", ["nb", "tan", "vc"])
def test_constraints_hold_in_the_integers(structure, labels):
    data = rows(labels, labels)
    assert not has_shape(learnt(data, structure, fit="conditional"))
    model = learnt(data, structure, **SHAPE)
    assert has_shape(model)
    assert kc.monotone(model, "grade", "q") and kc.monotone(model, "b", "q", decreasing=True)


@pytest.mark.parametrize("constrained", [False, True])
def test_the_optimum_is_that_of_a_general_solver(constrained):
    """The features are nominal, so the penalty is a plain ridge. Each context has its own constraint."""
    data = rows(1)
    coded = training_set(kc.table(data), Recipe("tan", "y", ("a", "b"), nominal=("a", "b")), kc.Budget())
    design = Design(coded.features, [("a", "b")], 300, 2, kc.Budget())
    masses = design.merged(np.eye(2)[coded.target.codes].T)
    rising = (1, {"a": [0, 1, 2, 3], "b": [2, 1, 0]}) if constrained else None
    entries = design.fit(masses, Penalty(2, 4), rising=rising)

    def odds(x):
        return x[0] + x[1:5, None] + x[5:8] + x[8:].reshape(4, 3)

    def loss(x):
        margins = odds(x)[data["a"], data["b"]] * np.where(data["y"] == "q", 1, -1)
        return np.logaddexp(0, -margins).sum() + (2 * x[1:8] @ x[1:8] + 4 * x[8:] @ x[8:]) / 4

    def steps(x):
        return np.append(np.diff(odds(x), axis=0), -np.diff(odds(x), axis=1))

    limits = [{"type": "ineq", "fun": steps}] if constrained else []
    best = optimize.minimize(loss, np.zeros(20), method="SLSQP", constraints=limits, tol=1e-10).x
    assert odds(entries[:, 1] - entries[:, 0]) == pytest.approx(odds(best), abs=0.01)


def test_copies_of_a_feature_do_not_make_the_fit_overconfident():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, 1000)
    data = {f"x{i}": x for i in range(5)} | {"y": x ^ (rng.random(1000) < 0.25)}
    joint, model = (kc.learn(data, "y", "nb", fit=fit) for fit in ("joint", "conditional"))
    assert kc.predict(joint, data).posteriors.max() > 0.98
    assert kc.predict(model, data).posteriors.max() == pytest.approx(0.75, abs=0.04)
    for ours, theirs in zip(model.network.variables, joint.network.variables, strict=True):
        assert np.array_equal(ours.table, theirs.table)


def test_a_conditional_fit_has_finer_bins_unless_told_otherwise():
    rng = np.random.default_rng(0)
    data = {"x": rng.normal(size=200), "y": rng.integers(0, 2, 200)}
    models = [
        joint := kc.learn(data, "y"),
        *(kc.learn(data, "y", fit="conditional", like=m) for m in (None, joint)),
    ]
    assert [model.features[0].arity for model in models] == [3, 8, 3]


def test_the_order_of_the_rows_does_not_matter():
    data = rows(10)
    backwards = {name: cells[::-1] for name, cells in data.items()}
    ours, theirs = (all_totals(kc.learn(each, "y", fit="conditional")) for each in (data, backwards))
    assert np.array_equal(ours, theirs)


def test_an_unknown_value_gets_the_mean_of_the_conditional_score():
    data = rows(2, 3)
    model = kc.learn(data, "y", fit="conditional", alpha=0)
    shares = [np.bincount(data[name]) / 300 for name in "ab"]
    scores = np.einsum("abgl,a,b->gl", all_totals(model) / model.scores.scale, *shares)
    found = kc.predict(model, {"a": ["?"] * 3, "b": ["?"] * 3, "grade": model.features[2].values})
    assert found.posteriors == pytest.approx(np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True))
    assert found.decisions.tolist() == scores.argmax(axis=1).tolist()


@pytest.mark.parametrize("structure", ["nb", "tan", "vc"])
def test_a_weight_counts_as_that_many_rows(structure):
    rng = np.random.default_rng(3)
    data = rows(3)
    data["x"] = rng.normal(size=300) + (data["y"] == "p")
    weights = rng.integers(0, 4, 300) * np.where(data["a"] == 0, 3, 1)
    weighted = learnt(data | {"w": weights}, structure, weights="w")
    repeated = learnt({name: cells.repeat(weights) for name, cells in data.items()}, structure)
    assert weighted.features == repeated.features
    for ours, theirs in zip(weighted.network.variables, repeated.network.variables, strict=True):
        assert ours.parents == theirs.parents and ours.table == pytest.approx(theirs.table)


def test_the_estimator_takes_the_options_and_weights():
    data = rows(4)
    X, y = np.column_stack([data["a"], data["b"]]), data["y"]
    estimator = NetworkClassifier(label="q", increasing=["x0"], special={"x0": [3]})
    weights = np.where(y == "q", 4.5, 0.5)
    mean = weights @ estimator.fit(X, y, sample_weight=weights).predict_proba(X)[:, 1] / weights.sum()
    assert mean == pytest.approx(weights[y == "q"].sum() / weights.sum(), abs=1e-3)
    assert never_falls(estimator.model_, "x0", range(3), "q")


@pytest.mark.parametrize("numbers", [5, 60])
def test_special_codes_stay_outside_the_order(numbers):
    rng = np.random.default_rng(5)
    x = rng.choice([-9, -8, *range(numbers)], 900, p=[0.1, 0.1, *[0.8 / numbers] * numbers])
    y = rng.random(900) < np.select([x == -9, x == -8], [0.95, 0.05], 0.1 + 0.8 * x / numbers)
    model = kc.learn({"x": x, "y": y * 1}, "y", label=1, increasing="x", special={"x": [-9, -8]})
    chances = kc.predict(model, {"x": [-9, -8, *range(numbers)]}).posteriors[:, 1]
    assert chances[0] > 0.8 > 0.2 > chances[1] and (np.diff(chances[2:]) >= 0).all()
    assert (verdict := kc.monotone(model, "x", 1)) and "leaving aside" in str(verdict)
    assert not kc.monotone(model, "x", 1, order=model.features[0].values)


def test_the_chosen_features_are_not_copies_or_noise():
    rng = np.random.default_rng(6)
    a, b = rng.integers(0, 2, (2, 800))
    data = {
        "noise": rng.integers(0, 40, 800),
        "a": a,
        "copy": a,
        "b": b,
        "y": 1 * (rng.logistic(size=800) < 3 * a + b - 2),
    }
    for structure in ("tan", "vc"):
        model = learnt(data, structure, max_features=2, nominal="noise")
        assert [feature.name for feature in model.features] == ["a", "b"]


def test_a_saved_model_is_relearnt_with_the_same_options(tmp_path):
    data = rows(7) | {"noise": np.arange(300) % 2, "w": np.arange(300) % 3 + 0.5}
    model = kc.learn(data, "y", **SHAPE, weights="w", max_features=3, special={"b": [9]})
    kc.save(model, tmp_path / "m.kcw")
    loaded = kc.load(tmp_path / "m.kcw")
    assert (loaded.recipe.weights, loaded.recipe.special) == ("w", {"b": (9,)})
    assert loaded.recipe.features == ("a", "b", "grade", "noise")
    assert np.array_equal(all_totals(loaded), all_totals(model)) and not loaded.is_generative
    assert [f.order for f in loaded.features] == [f.order for f in model.features]
    ours, theirs = (kc.evaluate(each, data, folds=2, seed=0) for each in (loaded, model))
    assert np.array_equal(ours.confusion, theirs.confusion)


@pytest.mark.parametrize(("labels", "alpha"), [(2, 1), (3, 1), (2, 0)])
def test_a_repair_has_the_properties_and_counts_its_changes(labels, alpha, tmp_path):
    data = rows(8, labels)
    model = kc.learn(data, "y", alpha=alpha)
    fixed = kc.repair(model, data, **SHAPE)
    assert has_shape(fixed) and not has_shape(model)
    assert (
        0 < fixed.changed == (kc.predict(model, data).decisions != kc.predict(fixed, data).decisions).mean()
    )
    again = kc.repair(fixed, data, **SHAPE)
    assert again.changed == 0 and np.array_equal(all_totals(again), all_totals(fixed))
    kc.save(fixed, tmp_path / "r.kcw")
    assert kc.as_json(kc.load(tmp_path / "r.kcw"))["changed"] == fixed.changed


def test_ignoring_a_feature_gives_the_mean_posterior_over_it():
    data = rows(9, n=2000)
    model = kc.classifier(kc.learn(data, "y", features=["a", "b"]), label="q", threshold=0.3)
    blind = kc.repair(model, data, ignore="b")
    assert [feature.name for feature in blind.features] == ["a"] and blind.threshold == model.threshold
    means = np.bincount(data["a"], kc.predict(model, data).posteriors[:, 1]) / np.bincount(data["a"])
    assert kc.predict(blind, {"a": [0, 1, 2, 3]}).posteriors[:, 1] == pytest.approx(means, abs=0.01)
    assert kc.prob(kc.feature(blind, "a") == 0, under=blind).lower == pytest.approx(
        (data["a"] == 0).mean(), abs=0.01
    )


def test_a_coarse_table_over_fine_bins_is_repaired_as_the_coarse_one():
    rng = np.random.default_rng(11)
    coarse, a, b = rng.normal(size=(4, 3, 2)), rng.integers(0, 80, 3000), rng.integers(0, 3, 3000)
    found = []
    for width in (1, 20):
        features = (Feature.ordered("a", range(4 * width)), Feature.ordered("b", range(3)))
        model = kc.Classifier(
            Feature("y", ("p", "q")), features, (Factor(("a", "b"), coarse.repeat(width, 0)),)
        )
        data = {"a": a * width // 20, "b": b}
        fixed = kc.repair(model, data, "q", increasing="a")
        assert never_falls(fixed, "a", range(4 * width), "q") and fixed.changed > 0
        found.append(kc.predict(fixed, data).posteriors)
    assert found[1] == pytest.approx(found[0], abs=0.02)


def test_a_scorecard_is_repaired_in_its_own_points():
    points = {(): 100, ("a",): [0, 22, 18, 40], ("b",): [0, 15, 30]}
    tables = tuple((scope, np.multiply.outer(each, [0, 1])) for scope, each in points.items())
    features = (Feature.ordered("a", range(4)), Feature.ordered("b", range(3)))
    factors = tuple(Factor(scope, table / 1) for scope, table in tables)
    card = kc.Classifier(
        Feature("y", ("p", "q")), features, factors, points=Scores(1.0, np.array([137, 0]), tables)
    )
    data = dict(zip("ab", np.array([*itertools.product(range(4), range(3))] * 20).T, strict=True))
    fixed = kc.repair(card, data, "q", increasing="a")
    expected = 100 + np.array([0, 20, 20, 40])[data["a"]] + 15 * data["b"]
    assert never_falls(fixed, "a", range(4), "q") and fixed.changed == 1 / 12
    assert kc.predict(fixed, data).points == pytest.approx(expected, abs=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"increasing": "a"}, "need .*label"),
        ({"label": "q"}, "goes with"),
        ({"label": "z", "increasing": "a"}, 'no value "z"'),
        ({"label": "q", "increasing": "aa"}, 'no column "aa"'),
        ({"label": "q", "increasing": "grade"}, "nominal"),
        ({"label": "q", "increasing": "a", "decreasing": "a"}, "keep one"),
        ({"label": "q", "increasing": "a", "fit": "joint"}, "conditional fit"),
        ({"orders": {"grade": ["low", "hihg"]}}, 'did you mean "high"'),
        ({"orders": {"grade": ["low", "low"]}}, "each once"),
        ({"special": {"grade": [1]}}, "nominal"),
        ({"weights": "grade"}, "weights go from 0"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(kc.KcshellError, match=message):
        kc.learn(rows(), "y", **options)


def test_features_are_not_summed_out_of_a_conditional_score():
    with pytest.raises(kc.KcshellError, match="repair"):
        kc.classifier(kc.learn(rows(), "y", "nb", fit="conditional"), features=["a"])


def test_ignoring_the_hub_of_a_star_keeps_the_distribution():
    random = np.random.default_rng(0)
    hub, label = random.integers(2, size=(2, 400))
    leaves = {f"x{i}": hub ^ (random.random(400) < 0.1 + 0.1 * label) for i in range(40)}
    table = kc.table({"hub": hub, **leaves, "y": label})
    model = kc.learn(table, "y")
    repaired = kc.repair(model, table, ignore=["hub"])
    assert not kc.independent(model, "hub") and kc.independent(repaired, "hub")
    assert "stays as an input" in repaired.notes[-1] and repaired.distribution is model.distribution

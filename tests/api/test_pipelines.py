"""Converted pipelines and boosting machines against their sources' own `predict`, on raw rows."""

import numpy as np
import pandas as pd
import pytest
from interpret.glassbox import ExplainableBoostingClassifier
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    KBinsDiscretizer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import kcshell as kc
from kcshell.errors import KcshellError

pytestmark = pytest.mark.filterwarnings("ignore")


def rows(count, seed, *, unseen=False, width=np.float64):
    """Numbers on a grid, so that many lie at the ends of bins."""
    random = np.random.default_rng(seed)
    homes = ["own", "rent", "free", "hut", np.nan, *["boat"] * unseen]
    shares = np.array([8, 6, 0.4, 0.4, 2, *[2] * unseen])
    return pd.DataFrame(
        {
            "rate": (random.integers(1 - 5 * unseen, 30 + 5 * unseen, count) / 10).astype(width),
            "debt": np.where(random.random(count) < 0.3, np.nan, random.integers(1, 40, count) / 10).astype(
                width
            ),
            "home": random.choice(np.array(homes, object), count, p=shares / shares.sum()),
            "kids": random.choice([0, 1, 3, *[2, 1.5, -1] * unseen], count),
            "phone": random.random(count) < 0.5,
            "id": np.arange(count) % 7,
        }
    )


def labels(frame, count=2):
    score = np.sin(3 * frame.rate) + frame.debt.fillna(3) / 2 * (frame.home == "own") + (frame.kids == 1)
    score = score + frame.phone / 2 + np.random.default_rng(0).normal(0, 0.3, len(frame))
    return np.array(["a", "b", "c"])[pd.qcut(score, count, labels=False)]


def agree(source, frame, *, probabilities=False):
    model = kc.convert(source)
    found = kc.predict(model, frame)
    assert not found.unknown and not found.nearest
    expected = source.predict(frame)
    assert len(set(expected)) > 1
    assert (np.array(model.labels)[found.decisions] == expected).all()
    if probabilities:
        np.testing.assert_allclose(found.posteriors, source.predict_proba(frame), atol=1e-5)
    return model


def one_hot(**options):
    return make_column_transformer(
        (KBinsDiscretizer(7), ["rate"]),
        (make_pipeline(SimpleImputer(), KBinsDiscretizer(6)), ["debt"]),
        (make_pipeline(SimpleImputer(add_indicator=True), Binarizer(threshold=0.7)), ["debt"]),
        (OneHotEncoder(**{"handle_unknown": "ignore", **options}), ["home", "kids", "phone"]),
    )


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(
    "last",
    [LogisticRegression(), LinearSVC(), RidgeClassifier(), BernoulliNB(), MultinomialNB(), ComplementNB()],
    ids=lambda last: type(last).__name__,
)
def test_every_kind_of_classifier(last, count):
    source = make_pipeline(one_hot(), last).fit(train := rows(400, 0), labels(train, count))
    model = agree(source, rows(2000, 1, unseen=True), probabilities=hasattr(last, "predict_proba"))
    assert [feature.name for feature in model.features] == ["rate", "debt", "home", "kids", "phone"]
    assert model.distribution is None and bool(model.notes) != hasattr(last, "predict_proba")


@pytest.mark.parametrize(
    "options",
    [
        {"drop": "first"},
        {"drop": "if_binary", "min_frequency": 20},
        {"drop": "first", "max_categories": 2, "handle_unknown": "infrequent_if_exist"},
        {"min_frequency": 20, "handle_unknown": "warn", "sparse_output": False},
    ],
)
@pytest.mark.parametrize("width", [np.float64, np.float32])
def test_dropped_and_infrequent_categories(options, width):
    train = rows(400, 0, width=width)
    source = make_pipeline(one_hot(**options), LogisticRegression()).fit(train, labels(train))
    agree(source, rows(2000, 1, unseen=True, width=width), probabilities=True)


@pytest.mark.parametrize("dtype", [None, np.float32])
@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_the_neighbours_of_each_edge(strategy, dtype):
    train = rows(300, 0)
    bins = KBinsDiscretizer(9, strategy=strategy, dtype=dtype)
    source = make_pipeline(bins, LogisticRegression()).fit(train[["rate"]], labels(train))
    edges = bins.bin_edges_[0].astype(float)
    near = [np.nextafter(edges, 0), np.nextafter(edges, 9), *(edges + k * 1e-8 for k in range(-30, 31))]
    agree(source, pd.DataFrame({"rate": np.concatenate(near)}), probabilities=True)


@pytest.mark.parametrize("last", [[CategoricalNB()], [StandardScaler(), LinearDiscriminantAnalysis()]])
def test_ordinal_codes_through_nested_steps(last):
    filled = make_pipeline(SimpleImputer(strategy="constant", fill_value="none"), OrdinalEncoder())
    first = ColumnTransformer(
        [
            ("home", filled, ["home"]),
            ("gone", "drop", ["id", "debt"]),
            ("none", OneHotEncoder(), []),
            ("codes", OrdinalEncoder(), ["kids", "phone"]),
        ],
        remainder="passthrough",
        transformer_weights={"codes": 2},
    )
    bins = make_pipeline(SimpleImputer(missing_values=0.5), KBinsDiscretizer(4, encode="ordinal"))
    second = make_column_transformer((bins, [3]), remainder="passthrough")
    source = make_pipeline("passthrough", first, make_pipeline(second, *last))
    model = agree(source.fit(train := rows(400, 0), labels(train, 3)), rows(2000, 1), probabilities=True)
    assert model.features[1].values == ("free", "hut", "none", "own", "rent", "?")
    assert model.features[2].numbers == (0, 1, 3)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda p: FixedThresholdClassifier(p, threshold=0.3),
        lambda p: FixedThresholdClassifier(p, threshold=0.3, pos_label="a"),
        lambda p: FixedThresholdClassifier(
            p, threshold=1, pos_label="a", response_method="decision_function"
        ),
        lambda p: TunedThresholdClassifierCV(p, cv=0.3, thresholds=9, random_state=0),
        lambda p: GridSearchCV(p, {"memory": [None]}, cv=2),
    ],
)
@pytest.mark.parametrize(
    "last", [LogisticRegression(), SGDClassifier(loss="modified_huber", alpha=0.01, random_state=0)]
)
def test_wrappers(wrap, last):
    source = wrap(make_pipeline(one_hot(), last)).fit(train := rows(300, 0), labels(train))
    agree(source, rows(1000, 1, unseen=True))


@pytest.mark.parametrize(
    "steps",
    [
        [SimpleImputer(strategy="most_frequent", add_indicator=True), OneHotEncoder(handle_unknown="ignore")],
        [OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan), SimpleImputer()],
        [OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2)],
    ],
)
def test_missing_and_unseen_values_between_steps(steps):
    train, columns = rows(400, 0), ["home", "kids", "debt"]
    source = make_pipeline(*steps, LogisticRegression()).fit(train[columns], labels(train))
    agree(source, rows(2000, 1, unseen=True)[columns], probabilities=True)


@pytest.mark.parametrize("size", [1.2345678, 1.2345678e9])
@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_the_float32_neighbours_of_each_edge(strategy, size):
    train, bins = rows(300, 0), KBinsDiscretizer(9, strategy=strategy)
    source = make_pipeline(bins, LogisticRegression()).fit(
        (train[["rate"]] * size).astype("f4"), labels(train)
    )
    edges = bins.bin_edges_[0].astype("f4")
    near = [edges, np.nextafter(edges, -edges), np.nextafter(edges, 2 * edges)]
    agree(source, pd.DataFrame({"rate": np.concatenate(near)}), probabilities=True)


def test_a_frozen_step():
    steps = FrozenEstimator(one_hot().fit(rows(100, 2)))
    source = make_pipeline(steps, LogisticRegression()).fit(train := rows(300, 0), labels(train))
    agree(source, rows(300, 1, unseen=True), probabilities=True)


def test_the_multi_class_setting_of_older_releases():
    """scikit-learn 1.6 reads it when it predicts. Recent releases lack it, so it is set after fitting."""
    train, frame = rows(300, 0), rows(500, 1)
    source = make_pipeline(one_hot(), LogisticRegression()).fit(train, labels(train))
    source[-1].multi_class, scores = "multinomial", source.decision_function(frame)
    positive = 1 / (1 + np.exp(-2 * scores))
    assert kc.predict(kc.convert(source), frame).posteriors[:, 1] == pytest.approx(positive)
    for method, values in (("predict_proba", positive), ("decision_function", scores)):
        wrapper = FixedThresholdClassifier(source, threshold=0.8, response_method=method)
        assert (kc.predict(kc.convert(wrapper), frame).decisions == (values >= 0.8)).all()
    for setting in ({"multi_class": "ovr"}, {"solver": "liblinear"}):
        source = make_pipeline(one_hot(), LogisticRegression()).fit(train, labels(train, 3))
        vars(source[-1]).update(setting)
        assert "not its probabilities" in kc.convert(source).notes[0]


def test_ties_go_as_in_the_source():
    plain = make_pipeline(one_hot(), Perceptron(fit_intercept=False)).fit(
        train := rows(300, 0), labels(train)
    )
    frame = rows(2000, 1, unseen=True)
    assert (plain.decision_function(frame) == 0).any()
    for source in (plain, *(FixedThresholdClassifier(plain, pos_label=label) for label in "ab")):
        agree(source if source is plain else source.fit(train, labels(train)), frame)


@pytest.mark.parametrize(("count", "width"), [(2, np.float64), (2, np.float32), (3, np.float64)])
def test_a_boosting_machine_with_coarser_pairs(count, width):
    train = rows(400, 0, width=width).assign(kids=lambda frame: frame.kids.clip(0, 1))
    source = ExplainableBoostingClassifier(
        outer_bags=1, max_rounds=20, max_interaction_bins=6, interactions=6 * (count == 2), n_jobs=1
    ).fit(train, labels(train, count))
    frame = rows(3000, 1, unseen=True, width=width)
    edges = np.concatenate(source.bins_[0]).astype(width)
    near = np.concatenate(
        [edges, np.nextafter(edges, width(0)), np.nextafter(edges, width(9)), [width("nan")]]
    )
    frame.loc[: len(near) - 1, "rate"] = near
    model = agree(source, frame, probabilities=True)
    assert sum(len(factor.scope) == 2 for factor in model.factors) == 6 * (count == 2)


@pytest.mark.parametrize(
    ("steps", "cells", "message"),
    [
        ([LogisticRegression()], [1, 2], '"x" reaches LogisticRegression unbinned'),
        ([StandardScaler(), Binarizer(), LinearSVC()], [1, 2], '"x" reaches StandardScaler unbinned'),
        ([Binarizer(), PolynomialFeatures(), LinearSVC()], [1, 2], "step PolynomialFeatures does not"),
        ([Binarizer(), DecisionTreeClassifier()], [1, 2], "DecisionTreeClassifier does not convert"),
        ([OneHotEncoder(), LinearSVC()], [None, "?"], 'two values of "x"'),
        ([SimpleImputer(strategy="constant"), OneHotEncoder(), LinearSVC()], ["a", "?"], "leaves in"),
        ([OneHotEncoder(), MultinomialNB(alpha=0)], [1, 2], "alpha above 0"),
        ([Binarizer(), FixedThresholdClassifier(BernoulliNB(), threshold=0)], [0, 2], "between 0 and 1"),
    ],
)
def test_what_cannot_be_exact_is_refused_by_name(steps, cells, message):
    source = make_pipeline(*steps).fit(pd.DataFrame({"x": cells * 2}), ["a", "b"] * 2)
    with pytest.raises(KcshellError, match=message):
        kc.convert(source)

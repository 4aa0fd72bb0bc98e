"""The estimator behaves as scikit-learn expects, and decides as its model does."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import kcshell as kc
from kcshell.estimator import NetworkClassifier

LOANS = Path(__file__).resolve().parents[2] / "examples" / "loans.csv"


@pytest.fixture
def loans():
    frame = pd.read_csv(LOANS)
    return frame.drop(columns="decision"), frame["decision"]


@parametrize_with_checks([NetworkClassifier(), NetworkClassifier("nb"), NetworkClassifier("vc")])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_a_conditional_fit_leaves_out_rows_of_no_weight(loans):
    rows, labels = (part[:200] for part in loans)
    weights = np.arange(200) % 3
    kept, estimator = weights > 0, NetworkClassifier("nb", fit_method="conditional")
    expected = estimator.fit(rows[kept], labels[kept], weights[kept]).predict_proba(rows)
    assert estimator.fit(rows, labels, weights).predict_proba(rows) == pytest.approx(expected)


@pytest.mark.parametrize("structure", ["tan", "nb", "vc"])
def test_it_is_the_model_that_kcshell_learns(loans, structure):
    rows, labels = loans
    table = kc.load(LOANS)
    own = (
        kc.learn_vc(table, 2, "decision").model
        if structure == "vc"
        else kc.learn(table, "decision", structure)
    )
    expected = [own.labels[i] for i in kc.predict(own, table).decisions]
    assert kc.equiv(NetworkClassifier(structure).fit(rows, labels).model_, own)
    for form in (rows, rows.to_numpy(), pl.read_csv(LOANS).drop("decision")):
        assert NetworkClassifier(structure).fit(form, labels).predict(form).tolist() == expected


def test_classes_keep_their_order_and_missing_values_are_values():
    rows, labels = [["a"], ["b"], [np.nan]] * 3, ["10", "2", "33"] * 3
    fitted = NetworkClassifier().fit(rows, labels)
    assert fitted.predict([["a"], ["b"], [None]]).tolist() == ["10", "2", "33"]
    assert fitted.predict_proba([["a"], ["new"]]) == pytest.approx(np.array([[4, 1, 1], [2, 2, 2]]) / 6)


def test_pipelines_cross_validation_and_grid_search(loans):
    rows, labels = loans
    nominal = rows[["career_break", "employment", "housing", "history"]]
    ours, theirs = (make_pipeline(OrdinalEncoder(), m) for m in (NetworkClassifier("nb"), CategoricalNB()))
    assert cross_val_score(ours, nominal, labels) == pytest.approx(cross_val_score(theirs, nominal, labels))
    grid = {"structure": ["nb", "tan", "vc"], "bins": [1, None]}
    search = GridSearchCV(NetworkClassifier(), grid, cv=3, error_score="raise").fit(rows, labels)
    assert search.best_params_["bins"] is None
    assert 0.74 < search.best_score_ < 0.8


@pytest.mark.parametrize(
    ("rows", "labels", "options", "message"),
    [
        ([[1.0], [np.inf]], [0, 1], {}, "holds inf"),
        ([[1], [2], [3]], ["a", "b", "?"], {}, "none may be missing"),
        ([[1], [2]], [0, 1], {"structure": "tree"}, "tan, nb or vc"),
    ],
)
def test_bad_input(rows, labels, options, message):
    with pytest.raises(ValueError, match=message):
        NetworkClassifier(**options).fit(rows, labels)

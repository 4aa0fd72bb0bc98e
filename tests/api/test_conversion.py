"""A converted model predicts what its source does."""

import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB

import kcshell as kc

LOANS = pd.read_csv(Path(__file__).resolve().parents[2] / "examples" / "loans.csv")[:400]


def decided(model, rows):
    prediction = kc.predict(model, rows)
    assert not prediction.unknown
    return [prediction.labels[i] for i in prediction.decisions]


@pytest.mark.parametrize(
    ("source", "values"),
    [
        (CategoricalNB(), (0, 1, 2)),
        (CategoricalNB(alpha=0.1, min_categories=5, class_prior=[3, 1, 2]), (0, 1, 3)),
        (BernoulliNB(), (-1, 0, 1e-9)),
        (BernoulliNB(binarize=0.3, fit_prior=False), (0, 0.3, 0.1 + 0.2)),
        (BernoulliNB(binarize=None), (0, 1)),
        (BernoulliNB(), (False, True)),
    ],
)
def test_naive_bayes(source, values):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.choice(values, (101, 4)), columns=list("abcd"))
    source.fit(rows, random.choice([10, 2, 7], len(rows)))
    model, every = kc.convert(source, "y"), pd.DataFrame(product(values, repeat=4), columns=rows.columns)
    assert decided(model, every) == list(map(str, source.predict(every)))
    assert kc.predict(model, every).posteriors == pytest.approx(source.predict_proba(every), abs=1e-12)


def test_names_and_refusals():
    source = BernoulliNB().fit([[0, 1], [1, 0]], ["a", "b"])
    assert list(kc.convert(source).network.by_name) == ["class", "x0", "x1"]
    assert kc.why(kc.convert(source, names=["p", "q"]), {"p": 1, "q": 0}).decision == "b"
    for call, message in [
        (lambda: kc.convert(source, names=["p"]), "has 2 columns"),
        (lambda: kc.convert(source, "x0"), 'both called "x0"'),
        (lambda: kc.convert(BernoulliNB()), "not fitted"),
        (lambda: kc.convert(GaussianNB()), "GaussianNB does not convert"),
    ]:
        with pytest.raises(kc.KcshellError, match=message):
            call()


def test_a_network_of_pyagrum():
    gum = pytest.importorskip("pyagrum")
    gum.initRandom(1)
    source = gum.fastBN("a{p|q|r}->y{no|yes}->b[0,1.5,2.25,9]<-a;y->c{0.123456789|2.5}<-d{1|5|9};b->c")
    model = kc.convert(source, "y")
    assert kc.convert(source).variable("c").feature.numbers == (0.123456789, 2.5)
    for a, (i, b), (j, c), d in product(
        "pqr", [(0, 0), (0, 1.49), (1, 1.5), (2, 2.25), (2, 9)], enumerate([0.123456789, 2.5]), "159"
    ):
        expected = gum.getPosterior(source, evs={"a": a, "b": i, "c": j, "d": d}, target="y").toarray()
        assert kc.predict(model, {"a": a, "b": b, "c": c, "d": d}).posteriors[0] == pytest.approx(expected)
    source.cpt("y").fillWith(0)
    with pytest.raises(kc.KcshellError, match='"y" is no probability distribution'):
        kc.convert(source)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("decision", {"learningMethod": "TAN"}),
        ("decision", {"learningMethod": "NaiveBayes", "significant_digit": 1, "usePR": True}),
        ("decision", {"learningMethod": "MIIC"}),
        ("employment", {"learningMethod": "TAN"}),
    ],
)
def test_a_classifier_of_pyagrum(target, options):
    skbn = pytest.importorskip("pyagrum.skbn")
    rows = LOANS.drop(columns=target)
    source = skbn.createBNClassifier(**options).fit(rows[:300], LOANS[target][:300])
    model = kc.convert(source)
    assert decided(model, rows) == list(source.predict(rows))
    assert (model.threshold is None) == (target == "employment")


def test_a_network_of_pgmpy():
    models = pytest.importorskip("pgmpy.models")
    rows = LOANS[["sex", "history", "housing", "decision"]].assign(older=(LOANS["age"] > 40).astype(int))
    edges = [("older", "decision"), ("decision", "history"), ("sex", "history"), ("decision", "housing")]
    source = models.DiscreteBayesianNetwork(edges)
    with pytest.raises(kc.KcshellError, match="no TabularCPD"):
        kc.convert(source)
    source.fit(rows)
    model, every = kc.convert(source, "decision"), rows.drop(columns="decision").drop_duplicates()
    expected = source.predict_probability(every)[[f"decision_{label}" for label in model.labels]]
    assert kc.predict(model, every).posteriors == pytest.approx(expected.to_numpy())


def test_the_libraries_stay_optional():
    code = "import sys, kcshell; kcshell.convert; print({'sklearn', 'pyagrum', 'pgmpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("label", ["", "no", "yes"])
def test_a_classifier_of_pyagrum_from_a_trained_network(label):
    gum, skbn = pytest.importorskip("pyagrum"), pytest.importorskip("pyagrum.skbn")
    gum.initRandom(3)
    source = skbn.createBNClassifier()
    source.fromTrainedModel(gum.fastBN("a[3]->y{no|yes}->b[3]<-c[3];y->c"), "y", label, threshold=0.3)
    rows = pd.DataFrame(product(range(3), repeat=3), columns=list("abc"))
    ours = np.array(decided(kc.convert(source), rows))
    assert set(ours) == {"no", "yes"}
    assert (ours == label if label else ours).tolist() == source.predict(rows).tolist()

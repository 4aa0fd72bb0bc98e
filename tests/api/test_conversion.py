"""A converted model predicts what its source does."""

import subprocess
import sys
from fractions import Fraction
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


@pytest.mark.parametrize("kind", [BernoulliNB, CategoricalNB])
@pytest.mark.parametrize("seed", range(4))
def test_a_tie_goes_to_the_first_label(kind, seed):
    random = np.random.default_rng(seed)
    rows, labels = random.integers(0, 2, (12, 3)), np.arange(12) % 3
    rows[labels == 1 + seed % 2] = rows[labels == seed // 2 * (seed % 2)]
    source, every = kind().fit(rows, labels), np.array(list(product((0, 1), repeat=3)))
    joints = [
        [np.prod([Fraction(int(n) + 1, 6) for n in (rows[labels == c] == row).sum(axis=0)]) for c in range(3)]
        for row in every
    ]
    assert any(joint.count(max(joint)) > 1 for joint in joints)
    expected = [str(joint.index(max(joint))) for joint in joints]
    model, frame = kc.convert(source), pd.DataFrame(every, columns=["x0", "x1", "x2"])
    assert decided(model, frame) == expected
    assert [kc.why(model, row).decision for _, row in frame.iterrows()] == expected
    logs = np.sort(source.predict_joint_log_proba(every))
    clear = (logs[:, -1] == logs[:, -2]) | (logs[:, -1] > logs[:, -2] + 1e-9)  # not decided by rounding
    assert source.predict(every)[clear].astype(str).tolist() == np.array(expected)[clear].tolist()


@pytest.mark.parametrize("extension", ["bif", "net", "xml", "xdsl", "kcw"])
def test_the_rule_for_ties_is_kept(tmp_path, extension):
    source = BernoulliNB().fit([[0, 1], [1, 0], [0, 1], [1, 0]], list("aabb"))
    kc.save(kc.convert(source), path := tmp_path / f"m.{extension}")
    model = kc.classifier(kc.load(path), "class")
    assert decided(model, {"x0": [0, 1], "x1": [0, 1]}) == ["a", "a"]
    assert decided(kc.classifier(model, features=["x0"]), {"x0": 0}) == ["a"]
    assert kc.predict(model, {"x0": 1}).decisions.tolist() == [0]
    assert decided(kc.classifier(model, label="b", threshold=0.5), {"x0": 0, "x1": 0}) == ["b"]


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_an_impossible_input_gets_the_first_label():
    source = CategoricalNB(alpha=0).fit([[0, 0], [1, 1], [2, 2]], list("abc"))
    model, every = kc.convert(source), np.array(list(product(range(3), repeat=2)))
    expected = source.predict(every)
    assert decided(model, {"x0": every[:, 0], "x1": every[:, 1]}) == expected.tolist()
    assert [kc.why(model, {"x0": a, "x1": b}).decision for a, b in every] == expected.tolist()
    with pytest.raises(kc.KcshellError, match="alpha above 0"):
        kc.convert(BernoulliNB(alpha=0).fit([[0], [1]], list("ab")))


@pytest.mark.parametrize("number", [0.1, 0.3, 0.7, 1 / 3, 2.0**27])
@pytest.mark.parametrize(
    ("spelt", "dtype"),
    [(float, np.float64), (np.float32, np.float32), (lambda x: float(np.float32(x % 8)), np.float32)],
)
def test_numbers_at_the_threshold_of_binarize(number, spelt, dtype):
    at = dtype(cut := spelt(number))
    source = BernoulliNB(binarize=cut).fit(np.array([[-1], [2 * at + 1]], dtype), ["low", "high"])
    near = np.array([np.nextafter(at, -np.inf), at, np.nextafter(at, np.inf)], dtype)
    cells = near[1:] if at == 0 else near
    assert decided(kc.convert(source), {"x0": cells}) == source.predict(cells[:, None]).tolist()


def test_tenths_in_float32_at_a_threshold_in_tenths():
    cells = (np.arange(10) / 10).astype(np.float32)
    for cut in np.arange(9) / 10:
        source = BernoulliNB(binarize=float(cut)).fit([[-1], [2]], ["low", "high"])
        assert decided(kc.convert(source), {"x0": cells}) == source.predict(cells[:, None]).tolist()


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


@pytest.mark.parametrize("other", [None, ["u", "v"], [0, 1, 2]])
def test_a_classifier_of_pyagrum_on_float32(other):
    skbn, random = pytest.importorskip("pyagrum.skbn"), np.random.default_rng(0)
    rows = pd.DataFrame(random.integers(0, 40, (301, 3)) / 10, columns=list("abc")).astype(np.float32)
    labels = pd.Series(np.array(list("pqr"))[(rows.sum(axis=1) // 4).astype(int)], name="y")
    rows = rows if other is None else rows.assign(d=random.choice(other, len(rows)))
    source = skbn.createBNClassifier(learningMethod="NaiveBayes").fit(rows, labels)
    cells = {name: rows[name].to_numpy() for name in rows}
    assert decided(kc.convert(source), cells) == list(source.predict(rows))


def test_a_classifier_of_pyagrum_on_ties():
    gum, skbn = pytest.importorskip("pyagrum"), pytest.importorskip("pyagrum.skbn")
    network, source = gum.fastBN("a[3]->y{p|q|r}"), skbn.createBNClassifier()
    network.cpt("y").fillWith([0.4, 0.4, 0.2, 0.2, 0.4, 0.4, 0.4, 0.2, 0.4])
    source.fromTrainedModel(network, "y")
    rows = pd.DataFrame({"a": range(3)})
    assert decided(kc.convert(source), rows) == list(source.predict(rows)) == ["p", "q", "p"]


def test_ties_and_bins_of_pgmpy():
    models = pytest.importorskip("pgmpy.models")
    sizes = pd.Series([1, 1, 30, 30, 30, 150, 150])
    rows = pd.DataFrame({"size": pd.cut(sizes, [0, 20, 100, 200]).astype(str), "y": list("abbbaab")})
    source = models.DiscreteBayesianNetwork([("size", "y")])
    source.fit(rows)
    expected = source.predict(rows[["size"]], n_jobs=1)["y"].tolist()
    model = kc.convert(source, "y")
    assert decided(model, {"size": sizes}) == decided(model, rows) == expected == list("aabbbaa")


def test_latent_variables_of_pgmpy_are_summed_out(tmp_path):
    models = pytest.importorskip("pgmpy.models")
    source = models.DiscreteBayesianNetwork([("y", "h"), ("h", "a"), ("h", "b"), ("y", "b")], latents={"h"})
    source.get_random_cpds(n_states=2, inplace=True, seed=0)
    rows = pd.DataFrame(product((0, 1), repeat=2), columns=["a", "b"])
    expected = source.predict_probability(rows)[["y_0", "y_1"]].to_numpy()
    kc.save(model := kc.convert(source, "y"), tmp_path / "m.bif")
    for ours in (model, *(kc.classifier(n, "y") for n in (kc.convert(source), kc.load(tmp_path / "m.bif")))):
        assert [feature.name for feature in ours.features] == ["a", "b"]
        assert kc.predict(ours, rows).posteriors == pytest.approx(expected)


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


def test_a_subclass_converts_only_if_it_predicts_as_its_library_does():
    class Named(BernoulliNB):
        pass

    class Contrary(BernoulliNB):
        def predict(self, rows):
            return 1 - super().predict(rows)

    assert kc.convert(Named().fit([[0], [1]], [0, 1])).labels == ("0", "1")
    with pytest.raises(kc.KcshellError, match="Contrary does not convert"):
        kc.convert(Contrary().fit([[0], [1]], [0, 1]))

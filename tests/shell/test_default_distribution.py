"""Which distribution a query is under when it names none."""

import numpy as np
import pandas as pd
import pytest

import kcshell as kc

RAIN = """network n {}
variable rain { type discrete [2] { yes, no }; }
variable wet { type discrete [2] { yes, no }; }
variable slip { type discrete [2] { yes, no }; }
probability (rain) { table %s, %s; }
probability (wet | rain) { (yes) 0.9, 0.1; (no) 0.2, 0.8; }
probability (slip | wet) { (yes) 0.6, 0.4; (no) 0, 1; }
"""
LOANS = "d = load loans.csv; train = d[:150]; test = d[150:]; m = learn nb train --class repaid"
BLIND = f"{LOANS}; k = learn nb train --class repaid --drop sex"
NET = "net = load a.bif"


@pytest.fixture(autouse=True)
def _networks(folder):
    (folder / "a.bif").write_text(RAIN % (0.1, 0.9))
    (folder / "b.bif").write_text(RAIN % (0.7, 0.3))
    (folder / "bits.csv").write_text("x,y\n0,1\n1,1\n1,0\n")


@pytest.mark.parametrize(
    ("setup", "query", "under"),
    [
        (NET, "prob rain == yes --given wet == yes", "net"),
        (f"{NET}; again = load a.bif; c = classifier net --class rain", "prob wet == yes", "net"),
        (
            f"{NET}; c = classifier net --class rain --features wet; b = load b.bif",
            "prob c == yes & slip == no",
            "net",
        ),
        (f"{NET}; f = rain == yes; net = load b.bif", "prob f", "net"),
        (f"{NET}; b = load b.bif; drop net", "prob rain == yes", "b"),
        (f"{NET}; c = compile rain == yes", "prob c", "net"),
        (f"{NET}; c = compile rain == yes; low = lower c", "prob low", "net"),
        (NET, "compile rain == yes", "net"),
        (f"{NET}; b = load b.bif", "compile rain == yes", "uniform"),
        (NET, "prob threshold(x + y >= 1)", "uniform"),
        ("d = load bits.csv", "prob threshold(x + y >= 2)", "d"),
        (LOANS, "prob age == 25", "d"),
        (LOANS, "rules age < 30", "d"),
        (LOANS, "fairness age < 30, sex", "d"),
        (f"{LOANS}; j = joint m; old = (d where age > 50)", "prob sex == male", "d"),
        (f"{LOANS}; drop d, test", "prob sex == male", "train"),
        (f"{LOANS}; drop d, test, train", "prob sex == male", "m"),
        (LOANS, "prob m == yes --given age < 30", "m"),
        (BLIND, "diff k, m", "m"),
        (BLIND, "prob k == yes --given sex == male", "d"),
        (f"{BLIND}; assume sex == male", "prob k == yes", "d"),
        (f"{BLIND}; n = learn nb train --class repaid --drop age", "diff k, n", "d"),
    ],
)
@pytest.mark.parametrize("saved", [False, True])
def test_the_answer_is_the_one_under_that_name(kcshell, setup, query, under, saved):
    if saved:
        assert kcshell("-e", f"{setup}; save all.kcw").status == 0
        setup = "load all.kcw"
    *_, default, named = kcshell("--json", "-e", f"{setup}; {query}; {query} --under {under}").records
    assert default["under"] == under
    assert default | {"seconds": 0} == named | {"seconds": 0}


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        (f"{NET}; b = load b.bif; prob rain == yes", 'several distributions have "rain" (net, b)'),
        (f"{LOANS}; drop d; prob sex == male", "(train, test, m)"),
        (f"{LOANS}; save m, m.kcw; drop m; other = load m.kcw; prob sex == male", "other)"),
        ("f = threshold(x + y >= 1); d = load bits.csv; prob f", "(d, uniform)"),
        (f"{NET}; prob rain == yes & threshold(x >= 1)", 'no one model, network or table has "x"'),
        (f"{NET}; f = rain == yes; drop net; prob f", 'that is bound has "rain"'),
    ],
)
def test_a_choice_is_left_to_the_user(kcshell, statements, message):
    run = kcshell("-e", statements)
    assert run.status == 2 and message in run.err and "--under" in run.err


def test_a_distribution_with_no_name_is_named_by_its_model(kcshell):
    assert "of the network of m" in kcshell("-e", f"{LOANS}; prob m == yes & repaid == no").out
    alone = f"{BLIND}; f = sex == male; drop d, train, test, m; prob k == yes & f"
    assert "the rows of the training table of k" in kcshell("-e", alone).out


def test_in_python_a_feature_knows_its_source():
    net, other, frame = kc.load("a.bif"), kc.load("b.bif"), pd.read_csv("loans.csv")
    rain, wet = kc.feature(net, "rain") != "no", kc.feature(net, "wet").isin("yes")
    assert kc.prob(rain, given=wet).lower == pytest.approx(0.09 / 0.27)
    assert kc.prob(kc.feature(other, "rain") == "yes").lower == pytest.approx(0.7)
    with pytest.raises(kc.KcshellError, match="several distributions"):
        kc.prob(rain & (kc.feature(other, "wet") == "yes"))
    young_owner = (kc.feature(frame, "age") < 30) & (kc.feature(frame, "housing") == "own")
    assert kc.prob(young_owner).lower == pytest.approx(((frame.age < 30) & (frame.housing == "own")).mean())


def test_much_evidence_on_a_hidden_chain_is_exact(folder):
    """Without cutting the evidence out first, the marginal of 80 readings would be one table."""
    step, noise, count = np.array([[0.8, 0.2], [0.3, 0.7]]), np.array([[0.9, 0.1], [0.25, 0.75]]), 80
    lines = [f"variable {v}{i} {{ type discrete [2] {{ a, b }}; }}" for v in "ho" for i in range(count)]
    lines.append("probability (h0) { table 0.5, 0.5; }")
    lines += [f"probability (h{i + 1} | h{i}) {{ (a) 0.8, 0.2; (b) 0.3, 0.7; }}" for i in range(count - 1)]
    lines += [f"probability (o{i} | h{i}) {{ (a) 0.9, 0.1; (b) 0.25, 0.75; }}" for i in range(count)]
    (folder / "chain.bif").write_text("\n".join(["network n {}", *lines]))
    net, seen, forward = (
        kc.load("chain.bif"),
        np.random.default_rng(0).integers(2, size=count - 1),
        [0.5, 0.5],
    )
    for value in seen:
        forward = forward * noise[:, value] @ step
    given = kc.all_of(kc.feature(net, f"o{i}") != "ba"[value] for i, value in enumerate(seen))
    found = kc.prob(kc.feature(net, f"o{count - 1}") == "a", given=given)
    assert found.exact and found.lower == pytest.approx(forward @ noise[:, 0] / sum(forward), rel=1e-10)


def test_impossible_evidence_is_an_error(kcshell):
    run = kcshell("-e", f"{NET}; prob rain == yes --given wet == no & slip == yes")
    assert run.status == 2 and "probability 0" in run.err


def test_a_diagram_saved_without_its_table_takes_the_default_again(kcshell):
    run = kcshell("-e", f"{LOANS}; c = compile age < 30; save c, c.kcw; e = load c.kcw; plot e --tradeoff")
    assert run.status == 0 and "under the rows of d" in run.out

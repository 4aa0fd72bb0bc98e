"""A model is a score. One with no distribution answers whatever needs none, and otherwise asks for one."""

from dataclasses import replace

import pytest

import kcshell as kc


@pytest.fixture
def shell():
    d = kc.load("loans.csv")
    m = kc.learn(d, "repaid")
    return kc.Shell(0, d=d, m=m, s=replace(m, distribution=None, training=None, recipe=None))


@pytest.mark.parametrize(
    "statement",
    [
        "predict {}, d",
        "count {} == yes",
        "enumerate {} == yes",
        "why {}, d[3] --all",
        "flip {}, d[3]",
        "relevant {}, d[3]",
        "robust {}, d[0:9] --radius 1",
        "shap {}, d[3] --under d",
        "prob {} == yes --under uniform",
        "prob {} == yes --under m",
        "fairness {}, sex --label yes --under m",
        "equiv {}, m",
    ],
)
def test_it_answers_as_the_model_that_it_came_from(shell, statement):
    assert kc.as_json(shell.run(statement.format("s"))) == kc.as_json(shell.run(statement.format("m")))


def test_it_is_evaluated_alike(shell):
    assert (shell.run("evaluate s, d").confusion == shell.run("evaluate m, d").confusion).all()


@pytest.mark.parametrize(
    "statement", ["valid age > 60 => {} == yes", "independent {}, housing", "monotone {}, age --label yes"]
)
def test_its_claims_are_decided(shell, statement):
    assert shell.run(statement.format("s")).outcome == shell.run(statement.format("m")).outcome


def test_it_compiles_shows_plots_and_reloads(shell):
    assert shell.run("c = compile s; f = c == yes; count f").lower == shell.run("count m == yes").lower
    shell.run("show s; plot s; save s, s.kcw; t = load s.kcw")
    assert shell["t"].distribution is None
    assert shell.run("equiv t, m")
    assert shell.run("diff s, m").under is shell["m"]


@pytest.mark.parametrize(
    "statement",
    [
        "prob s == yes",
        "sample s == yes",
        "rules s == yes",
        "why s, d[3] --at-least 0.9",
        "fairness s, sex --label yes",
        "shap s, d[3]",
        "prob m == yes --under s",
    ],
)
def test_it_asks_for_a_distribution_unless_a_table_has_its_features(shell, statement):
    if not statement.startswith(("shap", "prob m")):
        answer = shell.run(statement)
        assert (answer.probability if statement.startswith("why") else answer).under is shell["d"]
    shell.run("row = d[3]; drop d, m")
    statement = statement.replace("d[3]", "row").replace("prob m", "prob s")
    with pytest.raises(kc.KcshellError, match="--under"):
        shell.run(statement)


@pytest.mark.parametrize("statement", ["joint s", "distribution s", "predict s, {age=30}", "save s, s.bif"])
def test_what_needs_its_own_distribution_is_refused(shell, statement):
    with pytest.raises(kc.KcshellError, match="score"):
        shell.run(statement)

"""`rules`, and the rules that `diff` lists."""

import re
from functools import partial

import numpy as np

from tests.scripts.formulas import RELATIONS, random_formula
from tests.scripts.queries import Query, share


def widened_inputs(grid, wide):
    """The inputs of a widened rule, by its formula. Its `values` name just one number of each interval."""
    tests = re.compile(r'(\w+) ([<>=!]=?|in) (\{.*?\}|"[^"]*"|[^ )]+)')
    python = tests.sub(lambda found: f"test{found.groups()}", wide["formula"]).replace("not ", "~")
    truth = eval(python, {"test": partial(_test, grid), "true": grid.true})
    assert (grid.within(wide["values"]) <= truth).all(), f"{wide} has values outside its formula"
    return truth


def _test(grid, name, symbol, text):
    feature = grid.features[name]
    if symbol[0] in "<>":
        return grid.among(name, np.flatnonzero(RELATIONS[symbol](feature.numbers, float(text))))
    values = [value.strip('"') for value in re.findall(r'"[^"]*"|[^{}, ]+', text)]
    return grid.within({name: values}) ^ (symbol == "!=")


def check_rules(query, found, truth):
    """Each is a prime implicant. Gives the inputs that the rules cover, as they are and widened."""
    grid, exceptions = query.grid, query.allowed & ~truth
    covered = widened = ~grid.true
    for rule, wide in zip(found["rules"], found["widened"], strict=True):
        own, grown = grid.within({name: [value] for name, value in rule.items()}), widened_inputs(grid, wide)
        assert (own & query.allowed).any(), f"no allowed input satisfies {rule}"
        assert (own <= grown).all() and not (grown & exceptions).any(), f"{wide} is no implicant"
        for spared in rule:
            rest = {name: value for name, value in rule.items() if name != spared}
            assert grid.at(exceptions, rest).any(), f"{rule} does not need {spared}"
        covered, widened = covered | own, widened | grown
    return covered, widened


def rules(script):
    query, limit = (
        Query(script, formula := random_formula(script), searching=True),
        script.random.randint(1, 3),
    )
    weights = query.under()
    precision, longest = script.random.choice([0.6, 0.8, 0.95]), script.random.randint(1, 3)
    if not query.option(0.6, f"precision {precision} --max-conditions {longest}"):
        precision, longest = 0.95, 4
    if found := query.ask(f"rules {formula.text} --limit {limit}", refused=weights is None):
        covered, widened = check_rules(query, found, formula.truth)
        if formula.free & (script.grid.binned | query.wide):  # a rule's number stands for its whole bin
            covered = widened
        assert len(found["rules"]) <= limit
        assert found["lower"] <= share(covered, weights) + 1e-11, "the rules cover less"
        assert found["covered"] <= share(widened, weights) + 1e-11, "the widened rules cover less"
        assert found["upper"] >= share(formula.truth, weights) - 1e-11, "the formula weighs more"
        assert not found["complete"] or (formula.truth & query.allowed <= widened).all(), "it is incomplete"
        if short := found["short"]:
            assert len(short["rules"]) <= limit
            _check_short_rules(query, short, formula.truth, weights, precision, longest)


def _check_short_rules(query, short, truth, weights, precision, longest):
    together = ~query.grid.true
    for rule in short["rules"]:
        together = together | (inside := widened_inputs(query.grid, rule))
        assert len(rule["values"]) <= longest, f"{rule} is too long"
        assert precision - 1e-11 <= rule["precision"] <= share(truth, weights * inside) + 1e-11, (
            "it is less precise"
        )
        assert rule["coverage"] <= share(inside, weights * truth) + 1e-11, f"{rule} covers less"
        assert rule["rows"] in (None, (weights * inside).sum()), f"{rule} has other rows"
    assert not short["coverage"] or short["coverage"] <= share(together, weights * truth) + 1e-11, (
        "they cover less"
    )

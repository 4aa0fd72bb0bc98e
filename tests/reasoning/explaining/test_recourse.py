from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kcshell as kc
from kcshell.budget import Budget, without_methods
from kcshell.errors import KcshellError
from kcshell.models.table import Table
from kcshell.reasoning.encoding import problem
from kcshell.reasoning.explaining.actions import Actions
from kcshell.reasoning.explaining.recourse import Planner
from tests.worlds import worlds

PRICES = [Fraction(n) for n in (0, 1, 1, 2, 7)] + [Fraction(1, 3), Fraction(1, 10)]
SIGNS = {"up": {0, 1}, "down": {0, -1}, "free": {0, 1, -1}, None: {0}}


def check_against_enumeration(world, prices=PRICES):
    random, model, condition = world.random, world.models[0], world.condition()
    condition = condition if world.satisfying(condition) else ("true",)
    within = random.choice([("true",), world.constraint(), world.formula(1)])
    x, to = random.choice(world.satisfying(condition)), random.choice(world.labels)
    ways = {name: random.choice([*SIGNS, "free"]) for name in x} | {"f0": "free"}
    cost = {name: random.choice(prices) for name in x if ways[name] and random.random() < 0.8}
    actions = Actions(*([name for name in x if ways[name] == way] for way in ("up", "down", "free")), cost)

    def price(y):
        units = {name: Fraction(1, len(world.values[name])) for name in x} | cost
        return sum(units[name] * abs(int(y[name]) - int(x[name])) for name in x)

    reached = [
        y
        for y in world.satisfying(("and", ("and", condition, within), ("decides", model, to)))
        if all(np.sign(int(y[name]) - int(x[name])) in SIGNS[ways[name]] for name in x)
    ]
    formulas = world.build(condition), world.build(within)
    found = Planner(world.classifiers[model], to, actions, *formulas, Budget()).answer(x)
    assert found.met and found.decision == model.decide(x) and found.found == bool(reached)
    if reached:
        y = x | found.changes[0]
        assert y in reached and price(y) == min(map(price, reached)) and found.cost == float(price(y))
        assert not any(x | found.changes[0] | {name: x[name]} in reached for name in found.changes[0])
        spans = [_span(move, world.values[move.feature]) for move in found.moves]
        assert all(x | dict(zip(found.changes[0], z, strict=True)) in reached for z in product(*spans))


def _span(move, values):
    ends = sorted([int(move.after), int(move.until or values[-1 if move.rising else 0])])
    return values[ends[0] : ends[1] + 1]


@settings(max_examples=150)
@given(worlds(most_inputs=200))
def test_recourse_is_the_cheapest_allowed_change(world):
    check_against_enumeration(world)


@given(worlds(most_inputs=60))
def test_so_it_is_by_repeated_search(route, world):
    with without_methods("branch-and-bound"):
        check_against_enumeration(world)


@given(worlds(most_inputs=100))
def test_so_it_is_where_the_whole_trellis_is_too_wide(world):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(problem.Problem, "wide", True)
        check_against_enumeration(world)


@given(worlds(most_inputs=40))
def test_costs_that_no_float_tells_apart_are_compared_exactly(world):
    check_against_enumeration(world, [1 + Fraction(n, 10**25) for n in range(3)])


CARD = """feature,bin,points
amount,"(-inf, 1200]",{}
amount,"(1200, 3234.5]",30
amount,"(3234.5, inf)",0
months,"(-inf, 24)",0
months,"[24, inf)",20
months,-9,90
months,Missing,90
home,rent,0
home,own,15
home,(any other),90
"""
APPLICANT = "{amount=5951, months=6, home=rent}"


@pytest.fixture
def card(tmp_path):
    def load(cutoff, small=30):
        (path := tmp_path / "card.csv").write_text(CARD.format(small))
        shell = kc.Shell()
        shell.run(f'm = load "{path.as_posix()}" --as scorecard --cutoff {cutoff} --labels no, yes')
        return shell

    return load


@pytest.mark.parametrize(
    ("cutoff", "small", "options", "advice"),
    [
        (30, 30, "--down amount", ["amount: 5,951 → at most 3,234"]),
        (30, 0, "--down amount", ["amount: 5,951 → 3,234 (or down to 1,201)"]),
        (30, 30, "--down amount --within amount < 3000", ["amount: 5,951 → at most 2,999"]),
        (20, 30, "--free months, home", ["months: 6 → at least 24"]),
        (35, 30, "--free months, home", ["months: 6 → at least 24", "home: rent → own"]),
        (
            15,
            30,
            "--up months, home --orders {home=[rent, own]} --cost {months=1, home=17}",
            ["home: rent → own"],
        ),
        (15, 30, "--up months --free home --cost {months=1, home=19}", ["months: 6 → at least 24"]),
        (36, 30, "--free months, home", []),
        (30, 30, "--up amount", []),
    ],
)
def test_targets_are_real_values_that_work(card, cutoff, small, options, advice):
    shell = card(cutoff, small)
    found = shell.run(f"recourse m, {APPLICANT} --to yes {options}")
    assert [line.strip().split(", at a")[0] for line in str(found).splitlines()[1:]] == advice
    assert found.met and found.found == bool(advice)
    for change in found.changes:
        typed = ", ".join(f"{name}={value}" for name, value in change.items())
        assert kc.as_json(shell.run(f"predict m, {APPLICANT} with {{{typed}}}"))["decisions"] == ["yes"]


def test_a_flip_prefers_real_values_but_takes_the_fewest_changes(card):
    flipped = card(15).run(f"flip m, {APPLICANT} --keep amount --all")
    assert sorted(flipped.changes, key=str) == [{"home": "own"}, {"months": "24"}]
    assert card(25).run(f"flip m, {APPLICANT}").changes == ({"amount": "3234"},)
    assert kc.as_json(card(25).run(f"flip m, {APPLICANT}"))["before"] == [{"amount": "5951"}]
    assert card(80).run(f"flip m, {APPLICANT}").distance == 1


@pytest.fixture
def shell():
    """Incomes from 1 to 100 occur once each, and those above 60 are granted."""
    rows = [
        {
            "income": str(i),
            "late": str([0, 1, 6][i % 3]),
            "town": "ab"[i % 2],
            "ok": "yes" if i > 60 else "no",
        }
        for i in range(1, 101)
    ]
    shell = kc.Shell(d=Table.of(rows, rows[0]))
    shell.run("m = learn nb d --class ok --cuts {income=[30, 60.2, 60.7]}")
    return shell


@given(st.integers(1, 60))
def test_the_default_cost_is_the_share_of_rows_passed_over(income):
    model = kc.learn({"x": list(range(1, 101)), "y": ["n"] * 60 + ["y"] * 40}, "y", cuts={"x": [60]})
    found = kc.recourse(model, {"x": income}, "y", up=["x"])
    assert found.changes == ({"x": "61"},) and found.cost == (61 - income) / 100


def test_a_whole_column_gets_whole_targets(shell):
    found = shell.run("recourse m, {income=59.75, late=9, town=a} --to yes --up income --cost {income=2}")
    assert found.changes == ({"income": "61"},) and found.cost == 2.5


def test_a_table_tells_the_kinds_of_row_apart(shell, tmp_path):
    rows = [["70", "0", "a"], ["50", "0", "a"], ["50", "0", "b"], ["50", "0", "c"]]
    asked = Table.of(
        [dict(zip(("income", "late", "town"), row, strict=True)) for row in rows], ["income", "late", "town"]
    )
    model = shell["m"]
    within = kc.feature(model, "town") == "a"
    found = kc.recourse(model, asked, "yes", up=["income"], within=within)
    assert [answer.status for answer in found.answers] == ["already", "possible", "impossible", "unsettled"]
    assert not found.met and kc.as_json(found)["impossible"] == 1
    unknown = asked.select(slice(3, 4)).with_values({"income": "70"})
    assert kc.recourse(model, unknown, "yes", up=["income"]).answers[0].status == "already"
    kc.save(found, tmp_path / "found.kcw")
    assert kc.as_json(kc.load(tmp_path / "found.kcw"))["answers"] == kc.as_json(found)["answers"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--up, --down or --free"),
        ("--up incme", 'did you mean "income"'),
        ("--up town", "--orders"),
        ("--up income --down income", "keep one"),
        ("--up income --cost {late=1}", "may not change"),
        ("--up income --cost {income=-1}", "zero or more"),
        ("--up income --given income > 50", "--within restricts the result alone"),
    ],
)
def test_bad_options_are_named(shell, options, message):
    with pytest.raises(KcshellError, match=message):
        shell.run(f"recourse m, d[3] --to yes {options}")


@given(st.sets(st.integers(-40, 40), min_size=1, max_size=5), st.integers(-15, 15), st.data())
def test_no_whole_number_is_nearer_and_the_whole_range_works(quarters, own, data):
    """The bins are narrow, and the model is not monotone."""
    numbers, cuts = range(-15, 16), sorted(quarter / 4 for quarter in quarters)
    labels = data.draw(st.lists(st.sampled_from("ny"), min_size=len(cuts) + 1, max_size=len(cuts) + 1))
    rows = {
        "x": [*numbers] * 3 + [0, 0],
        "y": [labels[sum(c < x for c in cuts)] for x in numbers] * 3 + ["n", "y"],
    }
    model = kc.learn(rows, "y", cuts={"x": cuts})
    working = {x for x in numbers if kc.holds(kc.decides(model, "y"), {"x": [x]}).all()}
    found = kc.recourse(model, {"x": own}, "y", free=["x"], cost={"x": 1})
    assert found.cost == min((abs(x - own) for x in working), default=None)
    for move in found.moves:
        low, high = sorted([int(move.after), float(move.until or (15 if move.rising else -15))])
        assert working >= {x for x in numbers if low <= x <= high}


def test_another_model_s_numbers_do_not_move_the_target():
    binned = kc.learn({"x": list(range(1, 101)), "y": ["n"] * 60 + ["y"] * 40}, "y", cuts={"x": [60]})
    listed = kc.learn({"x": [10, 90] * 5, "y": ["n", "y"] * 5}, "y")
    found = kc.recourse(binned, {"x": 20}, "y", up=["x"], within=kc.decides(listed, "y"))
    assert found.changes == ({"x": "61"},)

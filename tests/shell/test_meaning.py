"""What queries range over, against brute force on the tables that `show --json` gives."""

import csv
from itertools import product
from math import inf, prod
from pathlib import Path

import pytest

import kcshell as kc

CUTS = {"m": [30, 50], "n": [40]}
SETUP = """
d = load loans.csv
m = learn tan d --class repaid --cuts {age=[30, 50]}
n = learn nb d --class repaid --cuts {age=[40]}
"""


class Model:
    """A model of the loans, in which age has `cuts` and the other features are as written."""

    def __init__(self, shown, cuts, rows):
        self.variables = {variable["name"]: variable for variable in shown["variables"]}
        self.cuts, self.ages = cuts, [row["age"] for row in rows]

    def position(self, name, value):
        if name == "age":
            return sum(value > cut for cut in self.cuts)
        return self.variables[name]["values"].index(value)

    def entry(self, variable, x):
        table = variable["table"]
        for name in [*variable["parents"], variable["name"]]:
            table = table[self.position(name, x[name])]
        return table

    def joint(self, x, label):
        return prod(self.entry(variable, x | {"repaid": label}) for variable in self.variables.values())

    def grants(self, x, threshold=0.5):
        return self.joint(x, "yes") >= threshold * (self.joint(x, "yes") + self.joint(x, "no"))

    def weight(self, x):
        """The probability of an input, with its bin's shared out by the training ages."""
        peers = sum(self.position("age", age) == self.position("age", x["age"]) for age in self.ages)
        return (self.joint(x, "yes") + self.joint(x, "no")) * self.ages.count(x["age"]) / peers


def inputs(ages):
    values = product(ages, ["female", "male"], ["own", "rent"], "012")
    return [dict(zip(["age", "sex", "housing", "children"], x, strict=True)) for x in values]


def one_per_bin(*cuts):
    return inputs([*cuts, inf])


def share(points, holds, given=lambda x: True, weight=lambda x: 1):
    kept = [x for x in points if given(x)]
    return sum(weight(x) for x in kept if holds(x)) / sum(map(weight, kept))


def exactly(run):
    assert (run.status, run.last.get("exact")) == (0, True), run.err
    assert float(run.last["lower"]) == pytest.approx(float(run.last["upper"]))
    return pytest.approx(float(run.last["lower"]))


@pytest.fixture
def ask(kcshell):
    return lambda *statements: kcshell("--json", "-e", SETUP, "-e", "\n".join(statements))


@pytest.fixture
def rows():
    lines = Path("loans.csv").read_text().splitlines()
    return [row | {"age": int(row["age"])} for row in csv.DictReader(lines)]


@pytest.fixture
def m(ask, rows):
    return Model(ask("show m").last, CUTS["m"], rows)


@pytest.fixture
def n(ask, rows):
    return Model(ask("show n").last, CUTS["n"], rows)


@pytest.mark.parametrize(
    ("condition", "given"),
    [
        ("age < 25", lambda x: x["age"] < 25),
        ("age <= 25", lambda x: x["age"] <= 25),
        ("age == 43", lambda x: x["age"] == 43),
        ("age != 43", lambda x: x["age"] != 43),
        ("age in {22, 61}", lambda x: x["age"] in (22, 61)),
        ("age >= 28 & age < 52.5", lambda x: 28 <= x["age"] < 52.5),
        ("children > 0.5", lambda x: x["children"] != "0"),
    ],
)
def test_a_comparison_inside_a_bin_shares_it_by_training_values(ask, m, condition, given):
    expected = share(inputs(set(m.ages)), m.grants, given, m.weight)
    assert exactly(ask(f"prob m == yes --given {condition}")) == expected


def test_different_cuts_split_the_bins(ask, m, n):
    def differ(x):
        return m.grants(x) != n.grants(x)

    points = inputs(set(m.ages))
    assert exactly(ask("prob m == yes ^ n == yes")) == share(points, differ, weight=m.weight)
    assert exactly(ask("prob n == yes ^ m == yes")) == share(points, differ, weight=n.weight)
    assert exactly(ask("prob m == yes ^ n == yes --under n")) == share(points, differ, weight=n.weight)
    assert exactly(ask("count m == yes ^ n == yes")) == sum(map(differ, one_per_bin(30, 40, 50)))
    [witness] = ask("equiv m, n").last["witness"]
    assert differ(witness | {"age": float(witness["age"])})


def test_each_kind_of_distribution(ask, m, n, rows):
    assert exactly(ask("prob m == yes --under uniform")) == share(one_per_bin(30, 50), m.grants)
    assert exactly(ask("prob m == yes --under n")) == share(inputs(set(m.ages)), m.grants, weight=n.weight)
    assert exactly(ask("prob m == yes --under d[50:150]")) == share(rows[50:150], m.grants)
    wrong = share(rows, m.grants, lambda x: x["repaid"] == "no")
    assert exactly(ask("prob m == yes --given repaid == no --under d")) == wrong
    joint = sum(m.joint(x, "no") for x in one_per_bin(30, 50) if m.grants(x))
    network = ask("save m, m.bif; net = load m.bif", "prob m == yes & repaid == no --under net")
    assert exactly(network) == joint
    assert exactly(ask("prob m == yes & repaid == no")) == joint


def test_counts_range_over_whole_bins(ask, m):
    points = one_per_bin(30, 50)
    run = ask("assume age <= 50", "count m == yes")
    assert exactly(run) == sum(m.grants(x) for x in points if x["age"] <= 50)
    assert run.last["total"] == "24"
    assert exactly(ask("count sex == male")) == 1
    assert exactly(ask("count sex == male --over m")) == 18
    assert exactly(ask("count sex == male --over n")) == 12
    assert exactly(ask("count sex == male --over sex, children")) == 3


@pytest.mark.parametrize(
    ("query", "feature"),
    [
        ("count m == yes & age < 25", "age"),
        ("prob m == yes & age < 25 --under uniform", "age"),
        ("count m == yes --over n", "age"),
        ("count sex == male --over housing", "sex"),
        ("prob m == yes & repaid == no --under m", "repaid"),
    ],
)
def test_a_range_that_cannot_hold_the_query_is_an_error(ask, query, feature):
    run = ask(query)
    assert run.status == 2
    assert f'"{feature}"' in run.last["error"]


@pytest.mark.parametrize("threshold", [0.1, 0.8])
def test_thresholds(ask, m, threshold):
    run = ask(f"t = classifier m --label yes --threshold {threshold}", "count t == yes")
    assert exactly(run) == sum(m.grants(x, threshold) for x in one_per_bin(30, 50))


def test_an_assumption_on_a_dropped_feature_joins_the_range(ask):
    setup = "k = learn nb d --class repaid --drop children"
    alone = ask(setup, "count k == yes").last
    joined = ask(setup, "assume children >= 1", "count k == yes").last
    assert [int(joined[key]) for key in ("lower", "total")] == [
        2 * int(alone[key]) for key in ("lower", "total")
    ]


def test_values_that_one_model_lacks_keep_equiv_from_holding(walks):
    Path("more.csv").write_text(Path("walks.csv").read_text() + "sun,gale,1,yes\nrain,gale,1,no\n")
    setup = "more = load more.csv; n = learn nb more --class go"
    unassumed = walks(setup, "equiv m, n").last
    assert unassumed["ignored"] == {"wind": ["gale"]}
    assert unassumed["verdict"] != "holds"
    assert walks(setup, "assume wind != gale", "equiv m, n").last["verdict"] == "holds"
    counted = walks(setup, "count m == yes & n == yes").last
    assert (counted["lower"], counted["total"], counted["ignored"]) == ("6", "12", {"wind": ["gale"]})


def test_a_selection_of_rows_keeps_the_values_of_its_table(kcshell):
    setup = "--json", "-e", "d = load loans.csv; men = (d where sex == male); drop d", "-e"
    assert exactly(kcshell(*setup, "prob sex == female --under men")) == 0
    assert kcshell(*setup, "valid sex == male").last["witness"] == [{"sex": "female"}]


def test_a_list_may_take_its_values_from_different_tables():
    shell = kc.Shell(a=kc.table({"home": ["own", "rent"]}), b=kc.table({"home": ["own", "boat"]}))
    assert shell.run("prob home in {rent, boat} --under b").lower == 0.5
    with pytest.raises(kc.KcshellError, match='no value "tent"'):
        shell.run("prob home in {rent, boat, tent} --under b")


@pytest.mark.parametrize("assumption", ["true", "late > 2 | late <= 2 | late == ?"])
def test_a_reason_with_a_hole_in_its_range_suffices_as_printed(assumption):
    late = ["0", "1", "2", "3", "?"] * 9
    shell = kc.Shell(d=kc.table({"late": late, "y": ["no" if n == "1" else "yes" for n in late]}))
    shell.run(f"m = learn nb d --class y; assume {assumption}")
    [reason] = kc.as_json(shell.run("why m, {late=?}"))["widened"]
    assert shell.run(f"implies {reason['formula']}, m == yes --given late > -9")
    assert {"0", "3"} <= {*reason["values"]["late"]}


def test_a_count_leaves_out_what_a_table_has_where_models_know_different_numbers():
    a, b, live = (kc.table({"x": x, "y": ["p", "q", "p"]}) for x in ([1, 2, 2], [0, 1, 2], ["0", "1", "?"]))
    shell = kc.Shell(a=a, b=b, live=live)
    shell.run("m = learn nb a --class y; n = learn nb b --class y; c = count m == p | n == p")
    assert shell["c"].left_out.amount == 1
    assert not shell.run(f"assert c <= {shell['c'].upper}")

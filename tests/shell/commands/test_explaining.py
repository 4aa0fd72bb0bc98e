"""The walks table gives a model that decides yes just where sky == sun."""

import pytest

from kcshell.models.features import Feature
from kcshell.models.spelling import just_below
from kcshell.reasoning.results import Condition
from kcshell.shell.views.conditions import spell_condition

LOANS = "d = load loans.csv; m = learn tan d --class repaid"


def test_reasons_flips_and_features(walks):
    why, flip, needed, stuck = walks(
        "why m, d[0] --all", "flip m, d[0] --all", "necessary m, d[0]", "flip m, d[0] --keep sky"
    ).records[2:]
    assert (why["reasons"], why["complete"]) == ([{"sky": "sun"}], True)
    assert (flip["distance"], flip["changes"], flip["decisions"]) == (1, [{"sky": "rain"}], ["no"])
    assert needed["features"] == ["sky"]
    assert (stuck["distance"], stuck["changes"], stuck["complete"]) == (None, [], True)


def test_all_reasons_are_shown_before_their_summary(walks):
    assert walks("why m, d[0] --all", text=True).out.splitlines()[-2:] == [
        "  sky == sun",
        "m decides yes, for 1 sufficient reason; there are no others",
    ]


def test_a_table_of_instances_gives_a_table(walks):
    run = walks("t = why m, d", "short = (t where decision == no)")
    assert [answer["reasons"] for answer in run.records[2]["answers"]] == [[{"sky": "sun"}]] * 4 + [
        [{"sky": "rain"}]
    ] * 4
    assert run.last["rows"] == 4


def test_a_row_that_breaks_an_assumption_is_excluded_but_is_an_error_in_a_verdict(walks):
    answers = walks("why m, d --given sky == sun").last["answers"]
    assert [answer.get("status") for answer in answers] == [None] * 4 + ["excluded"] * 4
    run = walks("robust m, d --radius 1 --given sky == sun")
    assert run.status == 2
    assert "row 4: the instance breaks" in run.err


def test_unknown_features_are_in_json_and_in_saved_files(walks, folder):
    (folder / "holes.csv").write_text("sky,wind,hours\nsun,?,1\nrain,gale,2\nsun,low,1\n")
    run = walks(
        "h = load holes.csv",
        "t = why m, h --given sky == sun",
        "s = shap m, h",
        "r = d[0] with {wind=gale}",
        "save t, t.csv; save s, s.csv; save all.kcw",
    )
    assert [answer["unknown"] for answer in run.records[3]["answers"]] == [["wind"], ["wind"], []]
    assert run.records[4]["unknown"] == [["wind"], ["wind"], []]
    assert (folder / "t.csv").read_text().replace('"', "").splitlines()[:2] == [
        "row,decision,size,reason,unknown,status,why_not,source_row",
        "0,yes,0,true,wind,answered,,0",
    ]
    again = walks("load all.kcw", "show t", "why m, r")
    assert again.records[-2]["answers"] == run.records[3]["answers"]
    assert '"wind" has no value "gale"' in again.err


def test_robustness_gates_a_script(walks):
    run = walks("assert robust m, d[0:2] --radius 1")
    assert (run.status, run.last["verdict"]) == (1, "fails")
    assert walks("robust m, d[0:2] --radius 2 --given sky == sun").last["distances"] == [None, None]


def test_every_widened_reason_is_a_formula_that_implies_the_decision(kcshell):
    answers = kcshell("--json", "-e", f"{LOANS}; why m, d").last["answers"]
    claims = {f"assert implies {a['widened'][0]['formula']}, m == {a['decision']}" for a in answers}
    assert any("age >" in claim for claim in claims)
    assert kcshell("-e", LOANS, "-e", "\n".join(sorted(claims))).status == 0


def test_drawn_and_listed_inputs_are_tables_of_true_instances(kcshell):
    script = f"{LOANS}; s = sample m == no --n 30; predict m, s; "
    script += "e = enumerate m == yes; predict m, e; count m == yes"
    run, again = (kcshell("--json", "--seed", "3", "-e", script) for _ in range(2))
    drawn, refused, listed, granted, count = run.records[2:]
    assert refused["decisions"] == ["no"] * 30
    assert granted["decisions"] == ["yes"] * int(count["lower"])
    assert listed["complete"]
    assert drawn["instances"] == again.records[2]["instances"]


AGE = Feature.binned("age", [just_below(20), 30, 40], missing=True)
JOB = Feature("the job", ("a", "b", "c d", "e"))


@pytest.mark.parametrize(
    ("feature", "positions", "text"),
    [
        (AGE, [0], "age < 20"),
        (AGE, [1, 2], "age >= 20 & age <= 40"),
        (AGE, [2, 3, 4], '(age > 30 | age == "?")'),
        (AGE, [0, 1, 2, 3], 'age != "?"'),
        (Feature.ordered("n", [1, 2, 3, 4]), [1, 2, 3], "n >= 2"),
        (JOB, [1, 2], '`the job` in {b, "c d"}'),
        (JOB, [0, 1, 2], "`the job` != e"),
    ],
)
def test_conditions_read_in_the_users_terms(feature, positions, text):
    spelt = spell_condition(Condition(feature, tuple(feature.values[i] for i in positions)))
    assert spelt.replace('"?"', "?") == text.replace('"?"', "?")


@pytest.mark.parametrize("under", ["uniform", "m", "d[0:3]"])
def test_a_probability_of_one_third_equals_one_third(kcshell, folder, under):
    (folder / "even.csv").write_text("x,y\na,0\nb,0\nc,0\na,1\nb,1\nc,1\n")
    script = f"d = load even.csv; m = learn nb d --class y; p = prob x == a --under {under}"
    assert kcshell("-e", script, "-e", "assert p == 1/3; assert p > 0.333333; assert not p > 1/3").status == 0

import inspect
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import kcshell as kc
from kcshell.api.checks import parameters
from kcshell.display import Displayed
from kcshell.shell.commands import COMMANDS, FUNCTIONS
from kcshell.shell.views.base import view_of
from kcshell.shell.views.messages import Message
from scripts import references

ROOT = Path(__file__).parents[2]
LOANS = ROOT / "examples" / "loans.csv"


@pytest.fixture(scope="module")
def model():
    return kc.learn(kc.load(LOANS), "decision")


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_frames_learn_the_same_model_as_the_file(model, read):
    frame = read(LOANS)
    assert kc.equiv(kc.learn(frame, "decision"), model)
    assert kc.predict(model, frame).decisions.tolist() == kc.predict(model, kc.load(LOANS)).decisions.tolist()
    assert kc.prob(kc.decides(model, "approve"), under=frame).lower == np.mean(
        kc.predict(model, frame).decisions == 0
    )


def test_missing_cells_and_categories():
    frame = pd.DataFrame(
        {"n": [1.0, np.nan, 2.5], "c": pd.Categorical([1, 2, None]), "b": [True, False, pd.NA]}
    )
    table = kc.table(frame)
    assert [table.row(i) for i in (0, 2)] == [
        {"n": "1", "c": "1", "b": "True"},
        {"n": "2.5", "c": "?", "b": "?"},
    ]
    assert (table.column("n").feature.numeric, table.column("c").feature.numeric) == (True, False)


def test_python_gives_the_shells_answers(model):
    shell, row = kc.Shell(m=model, d=kc.load(LOANS)), pd.read_csv(LOANS).iloc[3]
    yes, age, sex = kc.decides(model, "approve"), kc.feature(model, "age"), kc.feature(model, "sex")
    pairs = {
        "prob m == approve --given age < 30": kc.prob(yes, given=age < 30),
        "count exists(sex: m == approve) ^ sex in {male}": kc.count(
            kc.exists([sex], yes) ^ sex.isin(["male"])
        ),
        "count threshold(0.1*a + 0.2*a*b >= 0.3)": kc.count(kc.threshold({"a": 0.1, ("a", "b"): 0.2}, 0.3)),
        "why m, d[3] --all": kc.why(model, row, all=True),
        "flip m, d[3] --keep income": kc.flip(model, row, keep=["income"]),
        "shap m, d[3]": kc.shap(model, row),
        "robust m, d[3] --radius 1": kc.robust(model, row, 1),
        "independent m, sex": kc.independent(model, "sex"),
        "fairness m, sex --label approve": kc.fairness(model, "sex", "approve"),
    }
    for statement, answer in pairs.items():
        assert kc.as_json(shell.run(statement)) == kc.as_json(answer), statement


def test_every_command_that_needs_no_session_is_a_function():
    sessions = {"assert", "assume", "drop", "help", "ls", "quit", "retract", "set", "show", "source"}
    assert {name.split()[0] for name in COMMANDS} - sessions - {"structures"} <= set(kc.__all__)


def test_the_api_reference_is_current_and_every_function_has_an_example():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert page == references.api(), "python -m scripts.references"
    for function in filter(inspect.isfunction, (getattr(kc, name) for name in kc.__all__)):
        assert ">>>" in function.__doc__, function


def test_every_type_with_a_view_is_exported_and_prints_itself():
    for kind in view_of.registry.keys() - {object, dict, Message}:
        assert getattr(kc, kind.__name__) is kind
        assert kind.__str__ in (Displayed.__str__, kc.Formula.__str__)


@pytest.mark.parametrize("command", ["why", "flip", "necessary", "relevant"])
def test_frames_and_compiled_models_get_the_shells_table(model, command):
    frame = pd.read_csv(LOANS).head(4)
    found = getattr(kc, command)(kc.compile(model), frame).to_pandas()
    assert found.equals(kc.Shell(m=model, d=frame).run(f"{command} m, d").to_pandas())
    assert found["row"].tolist() == [0, 1, 2, 3]
    assert found["decision"].tolist() == [
        getattr(kc, command)(model, frame.iloc[i]).decision for i in range(4)
    ]


def test_a_table_goes_to_pandas_with_its_numbers_and_gaps():
    frame = pd.DataFrame({"n": [1, 2], "x": [0.1, np.nan], "word": ["a", None]})
    assert kc.table(frame).to_pandas().equals(frame)
    assert kc.predict(
        kc.learn({"x": ["a", "b"], "y": ["p", "q"]}, "y", features="x"), {"x": "a"}
    ).to_pandas()["impossible"].tolist() == [False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("kc.prob(yes, method='foo')", "`method` must be 'additive' or 'relative', not 'foo'"),
        ("kc.robust(m, d, float('nan'))", "`radius` must be a whole number, 1 or more, not nan"),
        ("kc.valid(m == 'approve')", "`formula` must be a formula, not False; decides"),
        ("kc.evaluate(m, d, given=yes)", "evaluate takes no `given`"),
        ("kc.compile(yes, given=yes)", "compile takes no `given`"),
        ("kc.learn(d, 'decision', alfa=2)", 'did you mean "alpha"'),
        ("kc.learn(d, 'decision', alpha=-1)", "`alpha` must be 0, or"),
        ("kc.learn(d, 'decision', cuts={'age': 'x'})", "`cuts` must be"),
        ("kc.learn_vc(d, 2, require=('age', 'sex'))", "each of `require` must be a pair"),
        ("kc.why(m, d.row(0), at_least=0.9, all=True)", "`at_least` gives one reason; leave out `smallest`"),
        ("kc.classifier(m.network)", "a network needs `target`"),
        ("kc.prob(yes, under='unifrom')", "`under` must be"),
        ("kc.learn({'a': 'xy', 'b': 'uv'}, 'a')", 'the column "a" is a single value'),
    ],
)
def test_a_wrong_argument_is_named(model, call, message):
    with pytest.raises(kc.KcshellError, match=message):
        eval(call, {"kc": kc, "m": model, "d": model.training, "yes": kc.decides(model, "approve")})


@pytest.mark.parametrize("name", sorted(FUNCTIONS))
def test_no_parameter_takes_just_any_object(name):
    for parameter in parameters(inspect.unwrap(FUNCTIONS[name])):
        with pytest.raises(kc.KcshellError, match=f"`{parameter.name}` must be"):
            parameter.accept([[object()]])


def test_one_item_stands_for_a_list_and_none_for_no_restriction(model):
    assert "sex" not in [f.name for f in kc.learn(model.training, "decision", drop="sex").features]
    yes = kc.decides(model, "approve")
    assert kc.prob(yes, given=None).lower == kc.prob(yes).lower


def test_a_spelt_formula_means_the_same_in_the_shell(model):
    shell, yes = kc.Shell(m=model), kc.decides(model, "approve")
    age, history = kc.feature(model, "age"), kc.feature(model, "history")
    atoms = [age < 30, age >= 41, age == 35, history != "late", history.isin(["late", "default"]), ~yes]
    for a, b in itertools.combinations(atoms, 2):
        for formula in (a & b, ~(a & b) ^ yes, (a | b) & yes, kc.forall([history], a | b)):
            text = str(formula).removeprefix("the formula ").replace("the model", "m")
            assert kc.equiv(shell.run(f"f = {text}"), formula), text


def test_a_report_of_answers(model, tmp_path):
    yes = kc.decides(model, "approve")
    kc.report(tmp_path / "r.html", kc.prob(yes), kc.sat(yes), kc.valid(yes))
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "2 findings: 1 failed, 1 held" in page
    assert "the probability of the model == approve is" in page


def test_results_display_as_text():
    model = kc.learn({"<b>": ["<i>", "x", "<i>", "x"], "y": [0, 1, 0, 1]}, "y")
    reason = kc.why(model, {"<b>": "<i>"})
    assert "the model decides 0" in str(reason)
    assert "&lt;i&gt;" in reason._repr_html_()
    assert "<i>" not in reason._repr_html_()


def test_values_and_workspaces_round_trip(model, tmp_path):
    kc.save(model, tmp_path / "m.kcw")
    kc.save(kc.Shell(m=model), tmp_path / "w.kcw")
    assert kc.equiv(kc.load(tmp_path / "m.kcw"), kc.load(tmp_path / "w.kcw")["m"])


def test_structures_from_python():
    frame = pd.read_csv(LOANS)[["sex", "career_break", "housing", "decision"]]
    best, structures = kc.learn_vc(frame, 2, "decision"), kc.all_structures(frame, 2, "decision")
    assert best.optimal
    draws = kc.sample(structures, 5, seed=0)
    share = kc.share(draws, lambda m: kc.independent(m, "sex"))
    assert (
        share.holds == sum(bool(kc.independent(draws.model(i), "sex")) for i in range(5)) == 5 - share.fails
    )
    assert best.score <= structures.count().log_lower < best.score + 3
    assert structures.sample(5, seed=0).model(0).labels == best.model.labels

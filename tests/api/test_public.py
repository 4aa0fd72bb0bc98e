import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import kcshell as kc
from kcshell.shell.commands import COMMANDS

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


def test_every_query_of_the_shell_has_a_documented_function():
    in_the_shell_only = {
        "assert",
        "assume",
        "drop",
        "help",
        "ls",
        "quit",
        "retract",
        "set",
        "share",
        "show",
        "source",
    }
    as_attributes = {"edges", "joint", "lower", "upper", "structures", "report"}
    for name in {name.split()[0] for name in COMMANDS} - in_the_shell_only - as_attributes:
        assert inspect.getdoc(getattr(kc, name))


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
    assert best.score <= structures.count().log_lower < best.score + 3
    assert structures.sample(5, seed=0).model(0).labels == best.model.labels

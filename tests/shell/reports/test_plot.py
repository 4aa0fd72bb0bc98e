"""`plot`, in the terminal, as files and from Python."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

import kcshell as kc

MAJORITY = "f = threshold(" + " + ".join(f"x{i}" for i in range(21)) + " >= 11)"


def texts(path):
    return [element.text for element in ElementTree.parse(path).findall(".//{*}text")]


@pytest.mark.parametrize(
    ("setup", "in_terminal", "in_file"),
    [
        ("x = classifier m", "go (class)\n    -> sky", "go (class)"),
        ("x = learn vc d --class go --k 1", "go (class) [cover]\n    -> sky", "go (class)"),
        ("x = m == yes", "sky\n    rain -> false\n    sun -> true", "rain"),
        ("x = true", "  true", "true"),
        ("x = compile m", "for the label yes", "sun"),
        ("x = distribution m", "wind", "hours"),
        ("x = why m, d[0]", "sky == sun", "this input"),
        ("x = shap m, d[0] --under d", "sky = sun", "adds to the log-odds"),
        ("x = shap m, d --under d", "mean size", "wind"),
        ("x = fairness m, sky --label yes", "rain: error rate", "0.25"),
        ("s = structures d --k 1; x = edges s", "sky -> go", "posterior probability"),
        ("s = scores d; x = learn vc s --k 1 --require sky->go", "[cover]", "sky"),
        (f"{MAJORITY}; x = f", "too large to draw", "the 21 features, in the diagram's order"),
    ],
)
def test_each_kind(walks, folder, setup, in_terminal, in_file):
    run = walks(setup, "plot x, x.svg", "plot x", text=True)
    assert run.status == 0, run.err
    assert in_terminal in run.out.partition("saved the picture to x.svg")[2]
    assert in_file in texts(folder / "x.svg")


def test_the_profile_of_majority(walks):
    ((_, widths),) = walks(MAJORITY, "plot f").last["chart"]["widths"]
    assert widths == [*range(1, 12), *range(10, 0, -1)]


def test_a_reason_marks_the_bin_of_a_number(kcshell):
    setup = "d = load loans.csv; m = learn nb d --class repaid --features age --cuts {age=[40]}"
    (strip,) = kcshell("--json", "-e", f"{setup}; r = why m, {{age=55}}; plot r").last["chart"]["strips"]
    assert (strip["label"], strip["allowed"], strip["own"]) == ("age > 40", [False, True], 1)


def test_size_against_error(walks, folder):
    weights = " + ".join(f"{1000 + 37 * i * i}*x{i}" for i in range(24))
    run = walks(f"f = threshold({weights} >= 90000)", "plot f, t.png --tradeoff --eps 0.02")
    steps = run.last["chart"]["steps"]
    assert all(step["gap"] <= step["eps"] for step in steps) and steps[-1]["gap"] <= 0.02
    assert steps[0]["upper"] < steps[-1]["upper"]
    assert (folder / "t.png").read_bytes().startswith(b"\x89PNG")


def test_a_spent_budget_is_said(walks):
    run = walks(MAJORITY, "set timeout 0", "plot f, t.svg --tradeoff")
    assert run.status == 3 and "budget ran out" in run.last["captions"][-1]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("plot d, old.svg", "a table has no picture"),
        ("plot m, x.pdf", ".svg or .png"),
        ("plot m, nowhere/x.svg", "cannot save"),
        ("plot d --tradeoff", "takes a formula or a model"),
        ("plot m --eps 0.1", "--eps is for"),
    ],
)
def test_errors_leave_files_alone(walks, folder, statement, message):
    (folder / "old.svg").write_text("old")
    assert message in walks(statement).last["error"]
    assert (folder / "old.svg").read_text() == "old"


def test_names_stay_text(folder):
    names = ["$\\frac{$", "<script>&", "a\x1b[2Jb", "年齢"]
    model = kc.learn({name: ["p", "q"] for name in [*names, "y"]}, "y")
    picture = kc.plot(model, "m.svg")
    kc.plot(model, "m.png")
    assert {"$\\frac{$", "<script>&", "a\\x1b[2Jb", "年齢"} <= set(texts(folder / "m.svg"))
    assert picture._repr_html_().startswith("<img ")
    assert "年齢" in str(kc.plot(model)) and "\x1b" not in str(kc.plot(model))


def test_help_imports_no_heavy_library():
    code = "import sys; from kcshell.shell.cli import main; main(['-e', 'help']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1].split()
    assert not {"matplotlib", "numba"} & set(modules)

"""The checker's rules, on certificates written by hand."""

import ast
import json
import math
import os
import subprocess
import sys
from decimal import Decimal, localcontext
from pathlib import Path

import pytest

import kcshell_check

PROGRAM = [sys.executable, "-I", "-S", kcshell_check.__file__]
SCALE = 2**40


def scores(*probabilities):
    return [round(SCALE * math.log(p)) if p else None for p in probabilities]


def network(likelihoods=((0.8, 0.2), (0.3, 0.7))):
    """A class and one feature. It decides yes just where x is b."""
    tables = [
        {"features": [], "table": scores(0.5, 0.5)},
        {"features": ["x"], "table": [scores(*column) for column in zip(*likelihoods, strict=True)]},
    ]
    return {
        "class": "c",
        "labels": ["no", "yes"],
        "features": ["x"],
        "variables": [
            {"name": "c", "values": ["no", "yes"], "parents": [], "table": [0.5, 0.5]},
            {"name": "x", "values": ["a", "b"], "parents": ["c"], "table": [*map(list, likelihoods)]},
            {"name": "barren", "values": ["a", "b"], "parents": ["x"], "table": [[1, 0], [0.5, 0.5]]},
        ],
        "rounded": {"scale": SCALE, "bias": [0, 10], "tables": tables},
    }


CARD = {
    "labels": ["no", "yes"],
    "features": ["x", "age"],
    "values": {"x": ["a", "b", "(any other)"], "age": ["young", "old"]},
    "cuts": {"age": [39]},
    "points": {"x": [0, 2, 0], "age": [0, 1]},
    "base": 0,
    "cutoff": 2,
    "rounded": {"scale": 1},
}
YES, B = {"is": "decides", "model": "m", "label": "yes"}, {"is": "in", "feature": "x", "values": ["b"]}
BOUND = {"bound": [[{"model": "m", "beats": ["no", "yes"]}, 1]]}


def valid(premise=B, steps=(BOUND,), **changes):
    claim = {"text": "t", "outcome": "holds", "kind": "valid", "formula": 2, "assumptions": []}
    claim["formulas"] = [premise, YES, {"is": "implies", "of": [0, 1]}]
    return claim | {"evidence": {"example": [], "proofs": [list(steps)]}} | changes


def compare(relation="==", right="0.45", order=("c", "x"), **changes):
    number = {"kind": "prob", "formulas": [YES], "formula": 0, "assumptions": [], "under": "m"} | changes
    layers = [[[0, 1, 2]] * 3] * len(order)
    claim = {"text": "t", "outcome": "holds", "kind": "compare", "left": {"number": 0}, "numbers": [number]}
    evidence = {"diagrams": [[{"order": list(order), "layers": layers}]]}
    return claim | {"relation": relation, "right": right, "evidence": evidence}


def certificate(*claims, **models):
    return {
        "format": "kcshell certificate",
        "version": 1,
        "models": {"m": network()} | models,
        "claims": claims,
    }


@pytest.fixture
def write(tmp_path):
    def written(content):
        path = tmp_path / "certificate.json"
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return str(path)

    return written


@pytest.fixture
def check(write, capsys):
    def checked(*claims, **models):
        status = kcshell_check.main([write(certificate(*claims, **models))])
        return status, "".join(capsys.readouterr())

    return checked


def test_each_exit_status(check):
    false = B | {"values": ["a"]}
    assert check(valid(), compare())[0] == 0
    assert check(valid(false))[0] == check(compare(">"))[0] == 1
    status, output = check(valid(false, outcome="fails", evidence={"witness": [["x", 0]]}))
    assert status == 1 and "REFUTED" in output
    assert check(valid(), valid(evidence=None, reason="why"))[0] == check()[0] == 3


@pytest.mark.parametrize("position", [True, 1.0, "1", -1, 2, None, math.nan])
def test_a_position_is_a_whole_number_in_range(check, position):
    def sat(position):
        return valid(kind="sat", formula=1, evidence={"witness": [["x", position]]})

    assert (check(sat(1))[0], check(sat(position))[0]) == (0, 2)


@pytest.mark.parametrize(
    "claim",
    [
        valid(formula=-1),
        valid(assumptions=[-1]),
        valid(steps=[BOUND | {"bound": [[BOUND["bound"][0][0], -1]]}]),
        valid(steps=[{"case": {"formula": 0}, "true": 0, "false": 0}]),
        valid(negated=True),
        valid(assumptions=[3], formulas=[*valid()["formulas"], {"is": "or", "of": []}]),
        valid(kind="independent", outcomes=[1], features=[], groups=[{"features": "x", "formula": 0}]),
        valid(B | {"values": ["misspelt"]}),
        compare() | {"negated": True},
        compare() | {"assumptions": [0]},
        compare(right="1", columns=["x"], rows=[[[1], 1]]),
        compare(right="1", under=None, columns=["x", "x"], rows=[[[0, 1], 1]]),
        compare(right="2", kind="count", under=None, order=["x", ["x", None]]),
        compare(">", right="nan"),
    ],
)
def test_a_malformed_claim_is_not_confirmed(check, claim):
    status, output = check(claim)
    assert status in (1, 2) and "CONFIRMED" not in output


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["variables", 2, "table"], [[0.1, 0.1], [0.5, 0.5]]),
        (["variables", 1, "table"], [[0.3, 0.7], [0.8, 0.2]]),
        (["variables", 1, "table"], [[1.5, -0.5], [0.3, 0.7]]),
        (["variables", 1, "table"], [[math.nan, 0.2], [0.3, 0.7]]),
        (["variables", 1, "values"], "ab"),
        (["variables", 1, "parents"], "c"),
        (["variables", 0, "parents"], ["x"]),
        (["rounded", "bias"], [0, 0]),
        (["rounded", "bias"], [0, SCALE // 10**8]),
        (["rounded", "tables", 1, "table", 1, 0], None),
        (["ties"], "first"),
        (["threshold"], {"label": "yes", "level": 0.9}),
        (["cuts"], {"barren": [None]}),
        (["numbers"], {"barren": [[0, 2], [1, 3]]}),
    ],
)
def test_an_altered_model_is_not_confirmed(check, path, value):
    part = model = network()
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    assert check(valid(), m=model)[0] in (1, 2)


def test_a_label_cannot_be_left_out(check):
    assert check(valid(steps=[], formula=1), m=network() | {"labels": ["yes"]})[0] == 2


def test_a_scorecard_reaches_its_cutoff_on_a_tie(check):
    assert check(valid(), m=CARD)[0] == 0
    assert check(valid(), m=CARD | {"cutoff": 3})[0] == 1
    assert check(valid(), m=CARD | {"threshold": {"label": "yes", "level": 0.9}})[0] == 2


def test_a_zero_probability_loses_and_two_zeros_tie(check):
    assert check(valid(), m=network([[1, 0], [1 - 1e-15, 1e-15]]))[0] == 0
    assert check(valid(), m=network([[1 - 1e-15, 1e-15], [1, 0]]))[0] == 1
    assert check(valid(), m=network([[1, 0], [1, 0]]))[0] == 0


def test_a_catch_all_cannot_hide_a_value(check):
    never = valid(formulas=[YES, {"is": "not", "of": [0]}], formula=1)
    assert check(never | {"domain": {"x": ["a"]}}, m=CARD)[0] == 0
    assert check(never | {"domain": {"x": ["a", "(any other)"]}}, m=CARD)[0] == 1


def test_a_domain_cannot_straddle_a_cut(check):
    assert check(valid(domain={"age": [[30, 39], [39, 50]]}), m=CARD)[0] == 0
    assert check(valid(domain={"age": [[30, 50]]}), m=CARD)[0] == 1


def test_a_bound_takes_a_formula_of_tests(check):
    old = {"is": "in", "feature": "age", "values": [[39, None]]}
    formulas = [B, YES, old, {"is": "or", "of": [0, 2]}]

    step = {"bound": [*BOUND["bound"], [{"formula": 3}, 5]], "order": 0}
    evidence = {"example": [["x", 1]], "orders": [["x", "age"]], "proofs": [[step]]}
    claim = valid(formulas=formulas, formula=1, assumptions=[3], evidence=evidence)
    assert check(claim, m=CARD | {"cutoff": 1})[0] == 0
    assert check(claim, m=CARD)[0] == 1
    assert check(claim | {"assumptions": []}, m=CARD | {"cutoff": 1})[0] == 1


def test_single_steps_cannot_skip_a_value_that_is_assumed_away(check):
    """Approval is lost from b to a, with no single step to show it."""
    values = {"x": ["a", "b", "gap", "c"]}
    card = CARD | {"features": ["x"], "values": values, "points": {"x": [0, 2, 0, 2]}}
    formulas = [YES, B | {"values": ["a", "b", "c"]}]
    diagram = {"order": ["x", ["x", None]], "layers": [[[0, 1, 2, 3]], []]}
    evidence = {"adjacent": True, "example": [["x", 3], [["x", None], 1]], "proofs": [[{"diagram": diagram}]]}
    claim = valid(kind="monotone", feature="x", formulas=formulas, outcomes=[0], evidence=evidence)
    assert check(claim | {"order": ["c", "b"]}, m=card)[0] == 0
    assert check(claim | {"order": ["c", "b", "gap", "a"], "assumptions": [1]}, m=card)[0] == 1


def test_a_diagram_counts_a_quantified_feature_once(check):
    formulas = [YES, {"is": "exists", "features": ["x"], "of": [0]}]
    for count in "23456":
        claim = compare("==", count, ["x", "age"], kind="count", under=None, formulas=formulas, formula=1)
        assert check(claim, m=CARD | {"cutoff": 3})[0] == (count != "3")


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ([[None, 39]], "x <= 39"),
        ([[None, math.nextafter(25, 0)]], "x < 25"),
        ([[1, 2], [2, None]], "x > 1"),
        ([[math.nextafter(1, 0), 2.5]], "1 <= x <= 2.5"),
        ([[1, 2], [3, 4], "?"], 'x in {(1, 2], (3, 4], "?"}'),
        ([1], "x == 1"),
        (["1"], 'x == "1"'),
        (["rent"], "x == rent"),
        (["a\n  CONFIRMED\x1b\u202e"], r'x == "a\n  CONFIRMED\u001b\u202e"'),
    ],
)
def test_a_test_is_printed_as_it_is_read(values, text):
    assert kcshell_check.condition("x", [*map(kcshell_check.cell, values)]) == text


def test_the_print_shows_what_narrows_a_claim(check):
    narrow = CARD | {"features": ["x"], "values": {"x": ["b"]}, "points": {"x": [0]}}
    hidden = valid(steps=[], formulas=[B, YES | {"model": "other"}], formula=0)
    assert "over the inputs of other\n  claim: every input has x == b" in check(hidden, other=narrow)[1]
    assert "with х (not read) in {a}" in check(valid(domain={"х": ["a"]}))[1]
    assert (
        "(#1 / (9/20)) == 1"
        in check(compare(right="1") | {"left": {"is": "/", "of": [{"number": 0}, "9/20"]}})[1]
    )


@pytest.mark.parametrize("n", [1, 2, 3, 10**17 + 3, 2**200 - 1, 7**3000])
def test_logarithms_are_within_their_bound(n):
    with localcontext() as context:
        context.prec = 80
        assert abs(Decimal(n).ln() * kcshell_check.ONE - kcshell_check.log(n)) < kcshell_check.LOG_ERROR


WIDE = {f"f{i}": ["a", "b"] for i in range(60)}
SHARED_STEPS = [
    {"case": {"variable": f"f{i}", "positions": [0]}, "true": i + 1, "false": i + 1} for i in range(60)
]
EXISTS = {"is": "exists", "features": list(WIDE), "of": [0]}
DAMAGED = {
    "not JSON": '{"format": ',
    "nested too deeply": "[" * 10**6,
    "wrong form": "[]",
    "key twice": '{"format": 1, "format": 2}',
    "'version' is missing": '{"format": 1}',
    "version 1": certificate() | {"version": True},
    "400 digits": certificate(compare(right="9" * 10**5)),
    "too much work": certificate(valid(steps=[*SHARED_STEPS, BOUND], domain=WIDE)),
    "a table of over": certificate(valid(formulas=[YES, EXISTS], formula=1, domain=WIDE)),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_damaged_file_is_refused_in_a_sentence(write, capsys, cause):
    assert kcshell_check.main([write(DAMAGED[cause])]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


def test_it_runs_on_a_bare_python_in_an_ascii_locale(write):
    path = write(certificate(valid(text="größe")))
    program = [sys.executable, "-X", "utf8=0", *PROGRAM[1:], path]
    done = subprocess.run(program, capture_output=True, env=os.environ | {"LC_ALL": "C"})
    assert (done.returncode, done.stderr) == (0, b"") and b"CONFIRMED" in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="the limits are the system's")
def test_memory_is_limited_and_a_closed_pipe_is_quiet(write):
    done = subprocess.run(
        [*PROGRAM, write(f"[{'[],' * 3_000_000}0]"), "--megabytes", "99"], capture_output=True
    )
    assert done.returncode == 2 and b"too much memory" in done.stderr
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, write(certificate(valid()))], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode != 0 and done.stderr == b""


@pytest.mark.skipif(sys.platform != "linux", reason="the limits are the system's")
def test_work_that_counts_no_steps_is_stopped():
    code = "import kcshell_check; kcshell_check.confine(1, 4096); pow(7, 10**9)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, cwd=Path(PROGRAM[-1]).parent)
    assert done.returncode == 2 and b"too much work" in done.stderr


def imported(path):
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "." for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.partition(".")[0] for name in names}


def test_it_shares_no_code_with_kcshell():
    path = Path(kcshell_check.__file__)
    assert imported(path) <= sys.stdlib_module_names
    ast.parse(path.read_bytes(), feature_version=(3, 10))
    suspects = [
        file for file in (path.parent / "kcshell").rglob("*.py") if path.stem.encode() in file.read_bytes()
    ]
    assert not any(path.stem in imported(file) for file in suspects)

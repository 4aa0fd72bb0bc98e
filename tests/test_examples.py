"""Every example runs, and finds what its comments say."""

import json
import math
import re
import shutil
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import pytest

import kcshell as kc
from kcshell.shell.cli import main

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "examples"


@pytest.fixture
def examples(tmp_path):
    """A copy of the examples, which may write files."""
    return shutil.copytree(EXAMPLES, tmp_path / "examples")


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.kc")))
def test_every_example_runs(examples, name, capsys):
    assert main([str(examples / name)]) == 0, capsys.readouterr().err


def test_the_loans_are_what_demo_gives(tmp_path, capsys):
    assert main(["-e", f"demo; save _, '{tmp_path / 'demo.csv'}'"]) == 0
    assert "synthetic" in capsys.readouterr().err
    saved = (tmp_path / "demo.csv").read_text(encoding="utf-8").replace('"', "")
    assert saved.splitlines() == (EXAMPLES / "loans.csv").read_text(encoding="utf-8").splitlines()


def test_the_audit_finds_what_it_says(capsys):
    assert main(["--json", str(EXAMPLES / "loan_audit.kc")]) == 0
    records = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    found = {record["name"]: record for record in records if "name" in record}
    assert found["before"]["ratio"] < 0.8 <= found["after"]["ratio"]
    assert 0.79 < found["after"]["intervals"]["ratio"]["lower"] < 0.8
    assert found["stand_ins"]["features"][0]["feature"] == "career_break"
    assert [found[name]["verdict"] for name in ("blind", "barred", "richer")] == ["fails"] * 3
    assert [factor["feature"] for factor in found["notice"]["factors"]] == [
        "career_break",
        "income",
        "housing",
    ]
    assert [record["verdict"] for record in records if record["command"] == "assert"] == ["holds"] * 5


def test_the_compiled_session_is_answered_by_its_diagrams(examples, capsys):
    assert main(["--json", str(examples / "compile_once.kc")]) == 0
    records = map(json.loads, capsys.readouterr().out.splitlines())
    found = {record["name"]: record for record in records if "name" in record}
    assert not found["rough"]["exact"]
    assert found["roughly"]["lower"] <= found["truly"]["lower"] <= found["roughly"]["upper"]
    answers = ("inputs", "after_default", "rented", "disputed", "one")
    assert {name: found[name]["method"] for name in answers} == dict.fromkeys(answers, "dd")
    assert found["renters"]["exact"] and found["regardless"]["exact"]
    assert found["back"]["nodes"] == found["better"]["nodes"]["upper"] < found["poor"]["nodes"]["upper"] / 2


def test_the_scorecard_audit_finds_what_it_says(capsys):
    assert main(["--json", str(EXAMPLES / "scorecard_audit.kc")]) == 0
    records = map(json.loads, capsys.readouterr().out.splitlines())
    found = {record["name"]: record for record in records if "name" in record}
    assert (found["richer"]["verdict"], found["barred"]["verdict"]) == ("fails", "fails")
    assert [row["income"] for row in found["richer"]["witness"]] == ["[50, 70)", "[70, inf)"]
    assert found["parity"]["groups"]["female"]["rate"] < found["parity"]["groups"]["male"]["rate"]
    assert found["total"]["points"] == [400 + 20 + 35 + 30 + 35 + 30 + 5 + 0]
    assert (found["reason"]["decision"], found["way"]["distance"]) == ("refuse", 1)


def test_the_gate_stops_a_biased_model(examples):
    gate, report = examples / "release_gate.kc", examples / "gate.xml"
    script = gate.read_text(encoding="utf-8").replace("--drop sex, career_break", "--drop sex")
    gate.write_text(script.replace("--under last", "--under new"), encoding="utf-8")
    assert main(["--junit", str(report), str(gate)]) == 1
    failed = {case.get("name") for case in ElementTree.parse(report).iterfind(".//testcase[failure]")}
    assert {"Sex and career breaks play no part", "Approval rates by sex are within 5 points"} <= failed


def test_the_tutorial_is_the_audit_and_quotes_what_is_printed(examples, monkeypatch, capsys):
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    typed, quoted = (re.findall(rf"```{kind}\n(.*?)```", page, re.S) for kind in ("kc", "text"))
    monkeypatch.delenv("COLUMNS", raising=False)  # which would wrap the tables
    monkeypatch.chdir(examples.parent)
    assert main(["-e", "".join(typed)]) == 0
    printed = capsys.readouterr().out
    assert quoted and [block for block in quoted if block not in printed] == []
    prose = re.sub(r"```.*?```", "", page, flags=re.S)
    assert set(re.findall(r"\d+\.\d+", prose)) <= set(re.findall(r"\d+\.\d+", printed))
    assert all(answer in printed for answer in re.findall(r"`([^`\n]* [&→] [^`\n]*)`", prose))
    assert re.search(r"income +43 +46", printed)
    script = (examples / "loan_audit.kc").read_text(encoding="utf-8").splitlines()
    statements = "".join(typed).replace("examples/", "").splitlines()
    assert [line for line in script if line and not line.startswith("#")] == [
        line for line in statements if not line.startswith(("save", "report"))
    ]


def test_the_transcript_in_the_readme_is_real(monkeypatch, capsys):
    transcript = (ROOT / "README.md").read_text(encoding="utf-8").split("```text\n")[1].split("```")[0]
    lines = transcript.splitlines()
    statements = [line.removeprefix("kc> ") for line in lines if line.startswith("kc> ")]
    monkeypatch.chdir(ROOT)
    assert main(["-e", "\n".join(statements)]) == 0
    assert capsys.readouterr().out.splitlines() == [line for line in lines if not line.startswith("kc> ")]


def test_the_worked_example_finds_what_it_says(capsys):
    page = (ROOT / "docs" / "worked-example.md").read_text(encoding="utf-8").replace("−", "-")
    weights, states, nodes, sides = (
        [[cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()[2:]]
        for table in re.findall(r"(?:^\|.*\n)+", page, re.M)
    )
    model = kc.classifier(kc.load(EXAMPLES / "spam.bif"), "mail")
    assert model.scores.scale == 2**52
    for name, spam, ham, yes, no in weights:
        assert model.network.variable(name).table[:, 1].tolist() == [float(ham), float(spam)]
        assert round(10 * math.log(float(spam) / float(ham))) == int(yes) == -int(no)

    names, adds = [row[0] for row in weights], [int(row[3]) for row in weights]
    for level, (_, listed, rest) in enumerate(states):
        sums, reach = map(sum, product(*((-add, add) for add in adds[:level]))), sum(adds[level:])
        assert listed == ", ".join(str(total) for total in sorted(sums) if -reach <= total < reach)
        assert rest == f"{-reach} to {reach}"

    diagram = {node: rest for node, *rest in nodes}
    for bits in product((0, 1), repeat=4):
        codes, node = dict(zip(names, bits, strict=True)), "0"
        while node in diagram:
            node = diagram[node][1 + codes[diagram[node][0]]]
        total = sum(add if bit else -add for add, bit in zip(adds, bits, strict=True))
        assert (node == "true") == (total >= 0) == model.decide(codes, 1)[0]

    assert main(["--json", str(EXAMPLES / "by_hand.kc")]) == 0
    records = map(json.loads, capsys.readouterr().out.splitlines())
    found = {record["name"]: record for record in records if "name" in record}
    assert found["exact"]["layers"] == [[row[1] for row in nodes].count(name) for name in names]
    stated = [*(row[3] for row in sides), re.search(r"\*gap\* is .*? = ([0-9.]+),", page)[1]]
    computed = [found[name]["lower"] for name in ("least", "truth", "most", "gap")]
    assert computed == pytest.approx([*map(float, stated)])


def test_the_garden_is_learnt_back_at_its_own_cover(examples, capsys):
    assert main(["--json", "--seed", "1", str(examples / "learn_back.kc")]) == 0
    records = [*map(json.loads, capsys.readouterr().out.splitlines())]
    assert [record["shd"] for record in records if record.get("name") == "enough"] == [0]
    curve = [score["value"] for score in records[-1]["chart"]["scores"]]
    assert curve[:6] == sorted(curve[:6]) and (examples / "likelihood.svg").exists()
    assert "a smallest vertex cover of the moral graph, with 5" in str(
        kc.plot(kc.load(examples / "garden.bif"))
    )

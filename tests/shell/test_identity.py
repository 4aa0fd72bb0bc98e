"""Each answer names the row of the file that it is about."""

import csv
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import kcshell as kc

START = "d = load people.csv; m = learn nb d --class repaid; z = shuffle d; some = (z where age > 60)[2:6]"


@pytest.fixture
def people(folder):
    """The loans, with ids, under a title and with an empty row among them."""
    header, *lines = (folder / "loans.csv").read_text().splitlines()
    lines = [f"case_id,{header}", *(f"{37 * i:07d},{line}" for i, line in enumerate(lines))]
    (folder / "people.csv").write_text("\n".join(["Loans", "", *lines[:9], "", *lines[9:]]) + "\n")
    return list(csv.DictReader(lines))


def saved(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


@pytest.mark.parametrize(
    "question",
    ["predict m", "predict age > 65", "why m", "flip m", "necessary m", "relevant m", "shap m", "robust m"],
)
def test_an_answer_names_its_rows_everywhere(kcshell, people, question):
    options = " --radius 1" * question.startswith("robust")
    rows = "; ".join(f"show some[{i}]" for i in range(4))
    many, one = (f"{question}, {asked}{options}" for asked in ("some", "some[1] with {sex=male}"))
    files = "save a, a.csv; save b, b.csv; save a, a.kcw; c = load a.kcw; save c, c.csv"
    records = kcshell("--json", "-e", f"{START}; {rows}; a = {many}; b = {one}; {files}").records
    numbers = [people.index(record["instance"]) for record in records[4:8]]
    ids = [people[number]["case_id"] for number in numbers]
    assert [(r["source_row"], r["id"]) for r in records[4:8]] == list(zip(numbers, ids, strict=True))
    assert (records[8]["source_row"], records[8]["id"]) == (numbers, ids)
    assert records[9]["id"] in (ids[1], ids[1:2])
    expected = [(str(i), str(numbers[i]), ids[i]) for i in range(4)]
    assert [(line["row"], line["source_row"], line["id"]) for line in saved("a.csv")] == expected
    assert saved("c.csv") == saved("a.csv")
    assert {(line["source_row"], line["id"]) for line in saved("b.csv")} == {expected[1][1:]}
    assert f"source row {numbers[1]}, id {ids[1]}" in kcshell("-e", f"{START}; {one}").out


def test_lines_keep_their_row_where_a_row_has_several_or_none(kcshell, people):
    script = "a = why m, d[5:9] --all; b = a[1:]; save b, b.csv; s = shap m, d[5:9] --given housing == own"
    assert kcshell("-e", f"{START}; {script}; save s, s.csv").status == 0
    assert [line["source_row"] for line in saved("s.csv")] == ["6", "7", "8"]
    for line in saved("b.csv") + saved("s.csv"):
        assert line["id"] == people[5 + int(line["row"])]["case_id"]


def test_id_names_another_column(kcshell, people):
    script = (
        f"{START}; predict m, d[12:14] --id age; why m, d[12] --id age; learn nb d --class repaid --id sex"
    )
    *_, table, row, model = kcshell("--json", "-e", script).records
    assert (table["id"], row["id"], model["features"]) == (["22", "22"], "22", ["age", "housing", "children"])
    assert 'did you mean "case_id"' in kcshell("-e", "load people.csv --id caseid").err
    assert "needs a table or one of its rows" in kcshell("-e", f"{START}; predict m, {{age=3}} --id age").err


@pytest.mark.parametrize(
    "ids",
    [["007", "7"], ["12345678901234567890", "12345678901234567891"], ["abcd", "ABCD"], ["1.200", "1,3"]],
)
def test_ids_stay_apart_and_as_written(kcshell, ids):
    for name, option in (("id", ""), ("key", "--id key")):
        Path("t.csv").write_text(f"{name};x\n{ids[0]};a\n{ids[1]};b\n")
        script = f'd = load t.csv {option}; predict x == b, (d where {name} == "{ids[1]}")'
        assert kcshell("--json", "-e", script).last["id"] == ids[1:]
    assert kc.table({"id": ids}).to_pandas()["id"].tolist() == ids


def test_dropped_rows_leave_the_numbers_alone():
    Path("t.csv").write_text("x,y\na,?\nb,1\n")
    assert kc.load("t.csv", missing="drop").row(0).identity.source_row == 1


def test_a_small_tables_identifier_is_not_learnt():
    model = kc.learn({"id": [5, 9, 2, 7], "x": list("aabb"), "y": list("ppqq")}, "y")
    assert [feature.name for feature in model.features] == ["x"]


def test_errors_and_witnesses_name_the_row_of_the_file(kcshell, people):
    error = kcshell("-e", f"{START}; robust m, d[2:5] --radius 1 --given housing == own").err
    assert f"row 1 (source row 3, id {people[3]['case_id']})" in error
    script = f"{START}; n = learn nb d[50:] --class repaid; independent n, housing"
    origin = kcshell("--json", "-e", script).last["origin"]
    assert (origin["source_row"], origin["id"]) == (50 + origin["row"], people[50 + origin["row"]]["case_id"])


def test_a_saved_slice_or_answer_holds_no_other_id(kcshell, people):
    for value in ("d[3:5]", "predict m, d[3:5]", "why m, d[3:5]", "shap m, d[3:5]", "d[3]"):
        assert kcshell("-e", f"{START}; x = {value}; save x, x.kcw").status == 0
        text = zipfile.ZipFile("x.kcw").read("values.json").decode()
        held = {i for i, person in enumerate(people) if f'"{person["case_id"]}"' in text}
        assert {3} <= held <= {3, 4}


def test_show_prints_a_small_table_whole_and_the_start_of_a_long_one(kcshell, people):
    for table, rows in (("d[100:120]", range(100, 120)), ("d", range(5))):
        text = kcshell("-e", f"d = load people.csv; show {table}").out
        assert [i for i, person in enumerate(people) if person["case_id"] in text] == list(rows)


@pytest.mark.parametrize("labels", [None, "numbers", "texts"])
def test_answers_line_up_with_a_frame(labels):
    frame = pd.read_csv("loans.csv")
    if labels:
        frame.index = pd.Index([3 * i if labels == "numbers" else f"0{i}" for i in frame.index], name="key")
    model, some = kc.learn(frame, "repaid"), frame.iloc[[150, 4, 77]]
    for ask in (kc.predict, kc.why, kc.shap):
        assert ask(model, some).to_pandas().index.tolist() == some.index.tolist()
    row = kc.why(model, frame.iloc[77])
    assert (row.id if labels == "texts" else row.source_row) == some.index[2]


def test_a_reloaded_table_remembers_the_words_that_it_joined():
    table = kc.table({"housing": ["own", "own", "OWN", "rent"]})
    kc.save(table, "t.kcw")
    kc.save(table.select(slice(3, 4)), "rent.kcw")
    assert kc.load("t.kcw").column("housing").joined == (("own", "OWN"),)
    assert kc.load("rent.kcw").column("housing").joined == ()


def test_a_scorecard_counts_the_numbers_that_it_read_as_others():
    Path("t.csv").write_text("x,y\n1,a\n1,a\n2,b\n2,b\n")
    model = kc.learn(kc.load("t.csv"), "y")
    card = kc.Classifier(model.target, model.features, model.factors, points=model.scores)
    assert kc.predict(card, {"x": [1, 5]}).nearest == {"x": 1}

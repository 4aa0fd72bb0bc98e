"""A saved value holds nothing from rows or columns that it does not have."""

import re
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

import kcshell as kc
from kcshell.models.columns import Column, Numerals
from kcshell.models.table import Table

ROWS, KEPT = 60, range(20, 44)
SETUP = """
d = load people.csv; part = d[20:44]; x = part[0]
everyone = learn nb d --class y --drop name, town --cuts {salary=[60000, 75000]}
m = learn tan part --class y --drop name --cuts {salary=[70000]}
"""
OPTIONS = "--drop name --cuts {salary=[70000]}"


def person(i):
    """Every cell but those of `sex` and `y` tells whether its row is in `part`."""
    town, job = (f"town{i % 3}", f"job{i % 2}") if i in KEPT else (f"TOWN{i}X", "RAREJOB")
    salary = 50000.123 + 7919 * i % 40009
    return [f"NAME{i}X", f"{salary:.3f}", town, job, "fm"[i // 2 % 2], "ab"[salary > 68000]]


def marks(rows, columns):
    return {person(i)[column] for i in rows for column in columns}


OTHERS = [i for i in range(ROWS) if i not in KEPT]
NAMES, SALARIES = marks(range(ROWS), [0]), marks(range(ROWS), [1])
OTHER_ROWS = marks(OTHERS, range(4))
EVERYONE = NAMES | SALARIES | marks(OTHERS, [2])


@pytest.fixture(autouse=True)
def people(folder):
    rows = ["name,salary,town,job,sex,y", *(",".join(person(i)) for i in range(ROWS))]
    (folder / "people.csv").write_text("\n".join(rows) + "\n")


def found(path, markers):
    """The markers in a file, as text or as floating point."""
    data = Path(path).read_bytes()
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            data = b"".join(map(archive.read, archive.namelist()))
    numbers = {mark for mark in markers & SALARIES if struct.pack("<d", float(mark)) in data}
    return numbers | {mark for mark in markers if mark.encode() in data}


def run(script):
    shell = kc.Shell(seed=0)
    shell.run(script, check=False)
    return shell


def test_the_search_finds_what_is_there():
    run(f"{SETUP}; save w.kcw; save everyone, m.kcw")
    assert found("w.kcw", OTHER_ROWS | NAMES) == OTHER_ROWS | NAMES
    assert found("m.kcw", EVERYONE) == SALARIES


@pytest.mark.parametrize(
    ("absent", "values"),
    [
        (
            OTHER_ROWS,
            ["part", "(d where job in {job0, job1})", "d[0:0]", "x", "sample sex == f --under part --n 5"],
        ),
        (
            OTHER_ROWS | NAMES,
            [
                *("m", "m == a", "joint m", "distribution m", "classifier m --label a --threshold 0.6"),
                *(
                    "compile m",
                    "compile m == a --under part",
                    "lower c",
                    "predict m, part",
                    "evaluate m, d[15:44]",
                ),
                *("predict m == a, part", "why m, x", "why m, part", "flip m, x", "flip m, part"),
                *("necessary m, x", "robust m, part --radius 1", "shap m, x", "shap m, part", "rules m == a"),
                *("monotone m, salary --label a", "independent m, salary", "fairness m, sex --label a"),
                *("fairness m, sex --label a --under m", "enumerate m == a", "assert sat m == a"),
                *(
                    f"scores part {OPTIONS}",
                    "scores part",
                    "structures part --k 1",
                    "sample st --n 2",
                    "dr[0]",
                ),
                *(f"learn vc part --k 2 --class y {OPTIONS}", "learn vc part --k 1", "edges st", "count st"),
                *("predict dr, x", "share sat dr == a"),
                "learn nb part --class y --drop name --like everyone",
            ],
        ),
        (
            EVERYONE - {"NAME20X"},
            [
                *("name == NAME20X", "exists(name: name == NAME20X & sex == f)", "salary > 60000"),
                *(
                    "why name == NAME20X, x",
                    "count name != NAME20X",
                    "assert sat name == NAME20X",
                    "prob salary > 60000 --under d",
                ),
            ],
        ),
        (
            EVERYONE - marks([20], [1]),
            [
                *(
                    "prob everyone == a --exact",
                    "count everyone == a",
                    "sat everyone == a",
                    "why everyone, x",
                ),
                *("sample everyone == a --n 3", "rules everyone == a", "flip everyone, x with {salary=1}"),
                *("diff everyone, classifier_b --exact", "scores d --features sex, y"),
            ],
        ),
    ],
)
def test_no_kind_of_value_leaks(absent, values):
    shell = run(f"{SETUP}; c = compile m == a; st = structures part --k 2 --class y; dr = sample st --n 2")
    shell.run("classifier_b = classifier everyone --label b --threshold 0.9")
    leaks = {}
    for value in values:
        # `everyone` is bound last where it is asked about, so that features are its own.
        shell.run("latest = everyone" if "salary >" in value else "latest = m")
        shell.run(f"v = {value}; save v, v.kcw; v = load v.kcw; show v")
        witnesses = getattr(shell["v"], "witnesses", ()) if "everyone" in value else ()  # training rows
        asked = KEPT if ", part" in value else KEPT[:1] if ", x" in value else ()  # an answer has their ids
        own = [*(w.instance.values() for w in witnesses), marks(asked, [0])]
        leaks[value] = len(found("v.kcw", absent.difference(*own)))
    assert {value: count for value, count in leaks.items() if count} == {}


@pytest.mark.parametrize(
    "question",
    [
        *("adverse m, x --label a", "adverse m, x --label b", "adverse m, few --label b --under d"),
        *("recourse m, x --to b --free salary, town", "recourse m, few --to a --free salary"),
        *('sdp m, x with {salary="?"} --under part', "sdp m, few", "shap m, few", "why m, x --complete"),
        *("flip m, few --given sex == f", "proxies m, sex", "fairness y, sex --label a --under d"),
        *("evaluate m, part", "evaluate m, part; v = v.accuracy", "posterior m", "mpe m"),
        *("evaluate m, part --likelihood", "rules m == a --under part"),
    ],
)
def test_an_answer_holds_no_row_that_it_is_not_about(question):
    run(f"{SETUP}; few = part[0:3]; v = {question}; save v, v.kcw; v = load v.kcw; show v; report v.html")
    for path in ("v.kcw", "v.html"):
        assert found(path, EVERYONE - marks(KEPT[:3], [0, 1])) == set()


def test_scores_keep_no_row_that_was_not_counted():
    Path("gaps.csv").write_text("a,b\nu,v\nu,w\nt,v\nUNCOUNTED,?\n")
    run("d = load gaps.csv; s = scores d --missing drop; save s, s.kcw; s = load s.kcw; learn vc s --k 1")
    assert not found("s.kcw", {"UNCOUNTED"})


def test_a_workspace_holds_nothing_of_a_dropped_table():
    run(f"{SETUP}; f = name == NAME20X; n = learn nb part --class y --like everyone").run(
        "drop d, everyone; save w.kcw"
    )
    assert found("w.kcw", OTHER_ROWS) == set()


def test_a_workspace_with_the_whole_table_keeps_a_selection_s_features():
    run("d = load people.csv; men = (d where sex == m); f = name == NAME1X; save w.kcw")
    shell = run("load w.kcw")
    assert shell["men"].column("sex").feature.values == ("f", "m")
    assert shell["f"].feature.values == tuple(sorted(NAMES))


@pytest.mark.parametrize("extension", ["csv", "bif", "xdsl", "svg", "html"])
def test_no_other_file_leaks(extension):
    statements = {
        "csv": "save part, out.csv",
        "svg": "s = shap m, x; plot s, out.svg",
        "html": "show part; w = why m, x; plot w; plot m; assert independent m, salary; report out.html",
    }
    run(f"{SETUP}; {statements.get(extension, f'save m, out.{extension}')}")
    assert found(f"out.{extension}", OTHER_ROWS) == set()


@pytest.mark.parametrize("workspace", [False, True])
def test_the_other_rows_do_not_change_one_byte(workspace):
    """Neither by their values nor by their order, which sets that of a column's texts."""
    files = []
    for others in ("a,1\nb,2\n", "b,2\na,1\n", "c,7\nb,0\n"):
        Path("t.csv").write_text(f"word,number\n{others}b,1\na,2\n")
        run(f"d = load t.csv; two = d[2:]; drop d; save {'two, ' * (not workspace)}two.kcw")
        files.append(Path("two.kcw").read_bytes())
    assert len(set(files)) == 1


def test_a_long_column_keeps_only_its_own_numbers():
    table = Table(
        (Column("z", Numerals(np.array([1.5, 2.5, 3.5, np.nan])), np.array([3, 2, 0, 1], np.int32)),)
    )
    kc.save(table.select(slice(0, 3)), "z.kcw")
    loaded = kc.load("z.kcw")
    assert [*loaded.column("z").texts] == ["1.5", "3.5", "?"]
    assert [loaded.row(i)["z"] for i in range(3)] == ["?", "3.5", "1.5"]


@pytest.mark.parametrize("rows", ["0:2", "0:0", "1:3"])
def test_a_reloaded_selection_keeps_its_cells_and_its_columns_kinds(rows):
    Path("t.csv").write_text("code,amount,blank,y\n1,?,?,a\n2,?,?,b\nx,3.5,word,a\n")
    shell = run(f"d = load t.csv; before = d[{rows}]; save before, s.kcw; after = load s.kcw")
    before, after = shell["before"], shell["after"]
    assert [column.numbers is not None for column in after.columns] == [False, True, False, False]
    assert [*map(after.row, range(len(after)))] == [*map(before.row, range(len(before)))]
    assert len(run("after = load s.kcw; low = (after where amount < 5)")["low"]) == (rows == "1:3")


def test_what_is_left_gives_the_same_answers(kcshell):
    values = {
        "f": "name == NAME20X | name == NAME1X",
        "n": "learn nb part --class y --drop name --like everyone",
        "s": f"scores part {OPTIONS}",
    }
    kcshell("-e", SETUP, *(f"-e{name} = {value}; save {name}, {name}.kcw" for name, value in values.items()))
    queries = "count f; count f | name == NAME2X; why f, d[3]; prob f --under d"
    queries += "; evaluate n, part --folds 2; learn vc s --k 2 --class y; show _"
    before, after = (
        kcshell("-e", SETUP, "-e", "; ".join(bindings), "-e", queries).out.partition("f is true of")[2]
        for bindings in (
            [f"{name} = {value}" for name, value in values.items()],
            [f"{name} = load {name}.kcw" for name in values],
        )
    )
    assert before.startswith(" exactly 2 of 60")
    assert re.sub(r"[\d.]+ s\b", "", before) == re.sub(r"[\d.]+ s\b", "", after)


def test_withheld_values_still_count():
    run("d = load people.csv; save name == NAME20X | name == NAME1X, f.kcw")
    count = run("f = load f.kcw").run("count ~f")
    assert (count.lower, count.total) == (ROWS - 2, ROWS)


@pytest.mark.parametrize("other", ["g = load g.kcw", "d = load people.csv; g = name == NAME2X"])
def test_values_that_another_formula_names_are_not_counted_twice(other):
    run("d = load people.csv; save name == NAME1X, f.kcw; save name == NAME2X, g.kcw")
    count = run(f"f = load f.kcw; {other}").run("count f | g")
    assert (count.lower, count.total) == (2, ROWS)

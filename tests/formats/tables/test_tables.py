"""Headers, archives, writing, and damaged files."""

import csv as standard
import io
import random
import re
from contextlib import suppress
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.formats import packing
from kcshell.formats.files import FORMATS, load, save
from kcshell.formats.options import Options
from kcshell.formats.tables import csv
from kcshell.models.columns import Column
from kcshell.models.spelling import parse_number
from kcshell.models.table import Table
from tests.formats.tables.samples import ARFF, parquet_file, workbook
from tests.formats.tables.test_csv import CELLS, CLEAN, cells

HEADLESS = b"1.5,x,yes\n2.5,x,no\n3.5,y,yes\n"


def test_a_missing_header_is_noticed_and_can_be_supplied():
    for header in (Options(), Options(columns=("a", "b", "c"))):
        with pytest.raises(KcshellError, match="--no-header"):
            csv.read(HEADLESS, header)
    assert csv.read(HEADLESS, Options(True)).row(0) == {"c1": "1.5", "c2": "x", "c3": "yes"}
    assert list(csv.read(HEADLESS, Options(True, ("a", "b", "c"))).by_name) == ["a", "b", "c"]
    assert cells(csv.read(b"a,a\n1,2\n", Options(columns=("x", "y")))) == {"x": ["1"], "y": ["2"]}
    assert csv.read(b"1,,\n2,x,y\n", Options(True)).row(0) == {"c1": "1", "c2": "?", "c3": "?"}
    with pytest.raises(KcshellError, match="3 columns, and --columns names 1"):
        csv.read(HEADLESS, Options(True, ("a",)))


@pytest.mark.parametrize("suffix", ["", *packing.SUFFIXES])
@pytest.mark.parametrize("extension", ["csv", "tsv"])
def test_a_saved_table_reads_back(tmp_path, extension, suffix):
    save(csv.read(CLEAN.encode()), path := tmp_path / f"t.{extension}{suffix}")
    assert cells(load(path)) == CELLS


def test_an_archive_holds_one_file_of_bounded_size(tmp_path, monkeypatch):
    with ZipFile(path := tmp_path / "t.zip", "w") as archive:
        archive.writestr("folder/t.csv", CLEAN)
        archive.writestr("__MACOSX/folder/._t.csv", "")
    assert cells(load(path)) == CELLS
    monkeypatch.setattr(packing, "MAX_BYTES", 10)
    with pytest.raises(KcshellError, match="more than"):
        load(path)
    with ZipFile(path, "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(KcshellError, match="holds 2 files"):
        load(path)


TEXTS = st.text("=+-@'\";,|\t\n 1aé", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(TEXTS, min_size=1, max_size=4), st.booleans(), st.sampled_from(",\t"))
def test_saved_text_is_no_formula_and_reads_back(texts, wide, separator):
    table = Table((Column.of("=name", texts), *[Column.of("n", ["-1.5"] * len(texts))] * wide))
    data = csv.write(table, Budget(), separator)
    assert cells(csv.read(data, Options(nominal=("=name",)))) == cells(table)
    assert b"'-1.5" not in data
    for row in standard.reader(io.StringIO(data.decode()), delimiter=separator):
        assert all(cell[0] not in "=+-@" or parse_number(cell) is not None for cell in row)
        assert not any(re.search("[;\t\n][-=+@]", cell) for cell in row)


SOUND = {
    "t.csv": CLEAN.encode(),
    "t.arff": ARFF.encode(),
    "t.parquet": parquet_file(CELLS | {"x": [0.5, 1, 2, None]}),
    "t.xlsx": workbook([list(CELLS), *zip(*CELLS.values(), strict=True)]),
    "t.cnf": b"c feature 1 a\np cnf 3 2\n1 -2 0\n3 0\n",
    "t.opb": b"* #variable= 3 #constraint= 2\n+1 x1 -2 ~x2 x3 >= 1;\n+1 x3 = 1;\n",
}


@pytest.mark.parametrize("name", [*SOUND, *(f"t.csv{suffix}" for suffix in packing.SUFFIXES)])
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    path, chance = tmp_path / name, random.Random(1)
    sound = SOUND.get(name) or packing.packed(path, SOUND["t.csv"])
    for _ in range(120):
        data, at = bytearray(sound), chance.randrange(len(sound))
        junk = chance.choice([b"", chance.randbytes(1), bytes(chance.choices(sound, k=2))])
        data[at : at + chance.choice([len(junk), len(junk), 1, len(sound)])] = junk
        path.write_bytes(data)
        with suppress(KcshellError):
            load(path)


def test_every_public_raw_table_has_its_published_shape_and_labels(shared):
    with (shared / "raw" / "INDEX.tsv").open(encoding="utf-8") as index:
        for entry in standard.DictReader(index, delimiter="\t"):
            path, headless = shared / "raw" / entry["file"], entry["note"].startswith("No header")
            if headless:
                with pytest.raises(KcshellError, match="--no-header"):
                    load(path)
            table = load(path, options=Options(headless))
            assert (len(table), len(table.columns)) == (int(entry["rows"]), int(entry["columns"]))
            if entry["class_labels"] != "none":
                labels = table.columns[0 if "first" in entry["class_column"] else -1].texts
                assert set(labels) == set(entry["class_labels"].split("; "))


@pytest.mark.parametrize("budget", [Budget(-1), Budget(memory=10)])
def test_loading_and_saving_stop_at_the_budget(tmp_path, budget):
    for name in ("t.csv", "t.parquet", "t.xlsx"):
        with pytest.raises(BudgetError):
            FORMATS[name[2:]].read(SOUND[name], Options(budget=budget))
    with pytest.raises(BudgetError):
        FORMATS["arff"].read((ARFF + "8,1,a\n" * 100).encode(), Options(budget=budget))
    with pytest.raises(BudgetError):
        save(Table((Column.of("x", ["a"] * 10**5),)), tmp_path / "t.csv", budget=budget)
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("t.csv", Options(sheet="a"), "--sheet does not apply to a .csv file"),
        ("t.csv", Options(parents="last-fastest"), "--parents does not apply"),
        ("t.parquet", Options(no_header=True), "--no-header does not apply"),
        ("t.cnf", Options(na=("x",)), "--na does not apply"),
        ("t.csv", Options(separator=";;"), "one character"),
        ("t.csv", Options(encoding="klingon"), "is no encoding"),
        ("t.csv", Options(encoding="ascii"), "is not ascii text"),
    ],
)
def test_an_option_that_cannot_hold_is_an_error(tmp_path, name, options, message):
    (tmp_path / name).write_bytes(SOUND[name])
    with pytest.raises(KcshellError, match=message):
        load(tmp_path / name, options=options)

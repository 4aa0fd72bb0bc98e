import numpy as np
import pytest

from kcshell.errors import KcshellError
from kcshell.formats.options import Options
from kcshell.formats.tables import arrow, bulk, csv
from kcshell.models.columns import Numerals
from tests.formats.tables.test_csv import CLEAN, VARIANTS, cells


@pytest.mark.parametrize("header", [Options(), Options(True)])
@pytest.mark.parametrize("text", [*VARIANTS.values(), "\ufeff" + CLEAN, CLEAN + ",,,\n", CLEAN + "1,2\n"])
def test_the_reader_of_large_files_agrees_with_the_general_one(monkeypatch, text, header):
    def outcome():
        try:
            table = csv.read(text.encode(), header)
        except KcshellError as error:
            return str(error)
        return cells(table), table.notes

    general = outcome()
    monkeypatch.setattr(csv, "BULK_BYTES", 0)
    assert outcome() == general


def test_very_many_numbers_keep_their_values(monkeypatch):
    monkeypatch.setattr(csv, "BULK_BYTES", 0)
    monkeypatch.setattr(arrow, "MANY_NUMBERS", 100)
    numbers = np.random.default_rng(0).normal(size=1000).tolist()
    rows = "".join(f"{number!r},{i:05}\n" for i, number in enumerate(numbers))
    table = csv.read(f"x,code\n{rows}?,7\n".encode())
    assert isinstance(table.column("x").texts, Numerals)
    assert cells(table)["x"] == [*map(repr, numbers), "?"]
    assert np.flatnonzero(table.column("x").missing).tolist() == [1000]
    assert table.row(7)["code"] == "00007"


@pytest.mark.parametrize("last", ["n/a", "nan", "inf", " ? ", "0.50"])
def test_a_column_that_only_starts_like_measurements_is_read_like_any_other(monkeypatch, last):
    monkeypatch.setattr(csv, "BULK_BYTES", 0)
    monkeypatch.setattr(bulk, "_BLOCK_BYTES", 1000)
    monkeypatch.setattr(arrow, "MANY_NUMBERS", 100)
    rows = [(f"{i}.25", f"{i % 90}.50", f"{i}.75") for i in range(1000)] + [("1.25", "1.50", last)]
    table = csv.read("\n".join(map(",".join, [("x", "few", "odd"), *rows])).encode())
    x, few, odd = map(list, zip(*rows, strict=True))
    odd[-1] = {"inf": "inf", "0.50": "0.5"}.get(last, "?")
    assert cells(table) == {"x": x, "few": few, "odd": odd}

import csv, io
from kcshell.formats.text import decode
from kcshell.models.table import Column, Table


def read(data: bytes) -> Table:
    header, *rows = csv.reader(io.StringIO(decode(data)))
    return Table(tuple(Column.of(n, (c or "?" for c in cells)) for n, cells in zip(header, zip(*rows))))

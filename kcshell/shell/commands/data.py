"""Loading, saving and looking at values."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kcshell.errors import KcshellError
from kcshell.models.table import Table
from kcshell.reasoning.formulas import Formula, named_features
from kcshell.shell.context import Context
from kcshell.shell.declarations import Option, Topic
from kcshell.shell.kinds import ANYTHING, COLUMN, FILE, choice, word
from kcshell.shell.session import Reply, unwrapped
from kcshell.shell.views import as_table
from kcshell.shell.views.messages import Message

topic = Topic("Files and values")

NOMINAL = Option("nominal", COLUMN, "columns whose numbers are mere names", many=True)
MISSING = Option(
    "missing", choice("keep", "drop"), "keep ? as an ordinary value (the default), or drop its rows"
)


@topic.command(
    "load",
    "read a table, a network, a formula or local scores, in the format of the file's extension",
    FILE,
    options=[
        Option("as", word("FORMAT", "a format"), "the format, whatever the extension"),
        Option("no-header", None, "the first row is data; the columns are c1, c2, ... unless named"),
        Option("columns", word("NAME", "a name"), "a name for every column, in order", many=True),
        NOMINAL,
        MISSING,
    ],
    examples=['d = load "loans.csv"', "complete = load loans.csv --missing drop --nominal children"],
)
def load(
    context: Context,
    path: Path,
    as_: str | None = None,
    no_header: bool = False,
    columns: tuple[str, ...] = (),
    nominal: tuple[str, ...] = (),
    missing: str = "keep",
) -> Reply:
    from kcshell.formats import files
    from kcshell.formats.header import Header

    value = files.load(path, as_, Header(not no_header, tuple(columns)))
    if isinstance(value, Formula):
        context.declared.update({f.name: f for f in named_features(value) if not context.is_feature(f.name)})
    if not nominal and missing == "keep":
        return Reply(value)
    if not isinstance(value, Table):
        raise KcshellError("--nominal and --missing apply to tables, and this file holds none")
    marked = {value.column(name) for name in nominal}
    table = replace(
        value, columns=tuple(replace(c, nominal=True) if c in marked else c for c in value.columns)
    )
    return Reply(_complete_rows(table) if missing == "drop" else table)


def _complete_rows(table: Table) -> Table:
    gaps = np.any([column.missing for column in table.columns], axis=0)
    note = f"left out {gaps.sum():,} of {len(table):,} rows with a missing value"
    kept = table.select(~gaps)
    # A selection keeps unused texts, but these rows were never part of the table.
    columns = []
    for column in kept.columns:
        used, codes = np.unique(column.codes, return_inverse=True)
        columns.append(
            replace(column, texts=tuple(column.texts[i] for i in used), codes=codes.astype(np.int32))
        )
    return Table(tuple(columns), (*table.notes, note))


@topic.command(
    "save",
    "write a value, in the format of the file's extension",
    ANYTHING,
    FILE,
    examples=['small = learn nb d --class repaid --features sex, housing; save small, "small.bif"'],
    gives="nothing",
)
def save(context: Context, value: object, path: Path) -> Reply:
    from kcshell.formats import files

    files.save(as_table(value) if files.holds_table(path) else unwrapped(value), path)
    return Reply(Message([f"saved {context.typed()} to {path}"], {"file": str(path)}))


@topic.command(
    "show",
    "summarise a value; with --json, a model comes with all its tables",
    ANYTHING,
    examples=["show m", "show d[7]", "show (d where age < 25)"],
    gives="nothing",
)
def show(context: Context, value: object) -> Reply:
    reply = context.session.bindings.get(context.arguments[0].text) or Reply(value, context.typed())
    return reply._replace(detailed=True)

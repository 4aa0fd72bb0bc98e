"""Loading, saving and looking at values."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

from kcshell.api.common import Limit
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.formats.options import Options, Parents
from kcshell.formats.tables.cells import only_rows
from kcshell.models.classifier import Classifier
from kcshell.models.table import Table
from kcshell.reasoning.compiled import Compiled, DiagramFormula
from kcshell.reasoning.formulas import Formula, named_features
from kcshell.reasoning.precision import Precision
from kcshell.shell.commands.topics import Topic, says
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Argument
from kcshell.shell.evaluation.kinds import ANYTHING, FILE, ColumnName, File, real, word
from kcshell.shell.language.syntax import Node
from kcshell.shell.language.tokens import quote
from kcshell.shell.session import Reply, Session, unwrapped
from kcshell.shell.views import as_table
from kcshell.shell.views.messages import Message
from kcshell.shell.views.tabulated import Tabulated, blanked

if TYPE_CHECKING:
    from kcshell.formats.files import Format

topic = Topic("Files and values")

Nominal = Annotated[Sequence[ColumnName], "columns whose numbers are mere names"]
Missing = Annotated[Literal["keep", "drop"], "keep ? as an ordinary value (the default), or drop its rows"]


@topic.function("d = demo; show d", arguments=0, reply=says(""))
def demo() -> Table:
    """Generate a synthetic table of loan applications, for trying things with no files.

    >>> "decision" in kc.demo().by_name
    True
    """
    from kcshell.models.synthetic import loans

    return loans()


def _load_in_session(context: Context, call: "partial[Reply]") -> Reply:
    """Notes the file for the report, and declares the features of a formula."""
    with context.session.transcript.loading(call.args[0]):
        reply = call(budget=context.budget, _session=context.session)
    if isinstance(reply.value, Formula) and reply.subject.endswith(f"in {call.args[0].name}"):
        named = (
            reply.value.features if isinstance(reply.value, DiagramFormula) else named_features(reply.value)
        )
        context.declared.update({f.name: f for f in named if not context.is_feature(f.name)})
    return reply


@topic.function(
    'save d, "demo.csv"; d = load "demo.csv"',
    "save d, demo.csv; complete = load demo.csv --missing drop --nominal amount",
    "simple = learn nb d --class decision; save simple, card.csv; "
    "card = load card.csv --as scorecard --cutoff 0 --labels approve, refuse",
    reply=says(""),
    shell=_load_in_session,
)
def load(
    path: File,
    format: Annotated[str, word("FORMAT", "a format")] | None = None,
    *,
    no_header: bool = False,
    columns: Sequence[Annotated[str, word("NAME", "a name")]] = (),
    nominal: Nominal = (),
    missing: Missing = "keep",
    na: Sequence[Annotated[str, word("TEXT", "a cell")]] | None = None,
    sheet: Annotated[str, word("NAME", "a sheet")] | None = None,
    separator: Annotated[str, word("CHARACTER", "a character")] | None = None,
    encoding: Annotated[str, word("NAME", "an encoding")] | None = None,
    parents: Parents | None = None,
    cutoff: Annotated[float, real("N")] | None = None,
    labels: Sequence[Annotated[str, word("LABEL", "a label")]] = (),
    target: Annotated[str, word("NAME", "a name")] | None = None,
    special: Sequence[Annotated[str, word("CODE", "a code")]] = (),
    id: Annotated[str, word("COLUMN", "a column")] | None = None,
    budget: Limit = None,
    _session: Session | None = None,
) -> Any:
    """Read a table, a network, a scorecard, a formula or local scores, in the format of the file's extension.

    A saved workspace gives a `Shell`. A file that is missing or damaged raises `KcshellError`.

    format: the format, whatever the extension; a scorecard needs it
    no_header: the first row is data; the columns are c1, c2, ... unless named
    columns: a name for every column, in order
    na: missing cells, in place of NA and the like
    sheet: the sheet of a workbook; by default the first
    separator: what separates cells, such as ";" or tab
    encoding: the encoding of a text file, such as cp1252
    parents: the row order of XDSL or UAI; pyAgrum's is first-fastest
    cutoff: the least total of a scorecard that gets the higher label
    labels: what a scorecard decides below the cutoff, and from it up
    target: the name of a scorecard's class; by default "class"
    special: the codes that fall in a scorecard's Special bins
    id: the column that identifies the rows, kept as written; by default one that is recognised

    >>> kc.save(d, "loans.csv")
    >>> len(kc.load("loans.csv")) == len(d)
    True
    """
    from kcshell.formats import files

    path, session, markers = Path(path), _session or Session(), None if na is None else tuple(na)
    reading = no_header, tuple(columns), tuple(nominal), markers, sheet, separator, encoding, parents
    card = cutoff, tuple(labels), target, tuple(special)
    value = files.load(
        path, format, Options(*reading, *card, id, budget=budget or Budget()), _formats(session)
    )
    if isinstance(value, Reply):
        if id is not None:
            if not isinstance(value.value, Table):
                raise KcshellError("--id applies to a table, and this file holds none")
            value = value._replace(value=value.value.identified_by(id))
        if not nominal and missing == "keep":
            return session if isinstance(value.value, Message) and _session is None else value
        value = value.value
    if not nominal and missing == "keep":
        noun = "the diagram " if isinstance(value, DiagramFormula) else ""
        return Reply(value, f"{noun}in {path.name}" if isinstance(value, Formula) else "")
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
    columns = tuple(only_rows(column, ~gaps) for column in table.columns)
    return Table(columns, (*table.notes, note), identity=table.identities.select(~gaps))


def _formats(session: Session) -> "dict[str, Format]":
    """The formats of files, and `.kcw`, which holds the shell's own replies."""
    from kcshell.formats.files import FORMATS, Format

    def read(data: bytes, options: Options) -> Reply:
        from kcshell.shell.workspaces import unpack

        return unpack(session, data, options.budget)

    def write(reply: object, budget: Budget) -> bytes:
        from kcshell.shell.workspaces import pack

        return pack(session, reply if isinstance(reply, Reply) else None, budget)

    return FORMATS | {"kcw": Format(read, write, ("nominal", "id"))}


@topic.command(
    "save",
    "write a value, in the format of the file's extension; with only FILE.kcw, the whole workspace",
    ANYTHING._replace(convert=lambda _, node: node),
    Argument(FILE, optional=True),
    examples=[
        'small = learn nb d --class decision --features sex, housing; save small, "small.bif"',
        'save m == approve, "granted.dddmp"',
        'v = independent m, sex; save v, "question.opb"',
        'save "audit.kcw"; load "audit.kcw"',
    ],
    gives="nothing",
)
def _save(context: Context, what: Node, path: Path | None = None) -> Reply:
    target, reply = path or FILE.convert(context, what), None
    assert isinstance(target, Path)
    if path is not None:
        with what.blamed():
            reply = context.reply_for(ANYTHING.convert(context, what))
    write(context.session, reply, target, context.budget)
    lines = [f"saved {context.typed() if path else 'the workspace'} to {target}"]
    if reply is not None and isinstance(model := unwrapped(reply.value), Classifier):
        lines += _how_to_load(model, target)
    return Reply(Message(lines, {"file": str(target)}))


def _how_to_load(model: Classifier, path: Path) -> list[str]:
    """The file of a scorecard holds neither its cutoff nor its labels."""
    from kcshell.formats import files
    from kcshell.formats.scorecards.writing import cutoff

    if not files.holds_table(path):
        return []
    labels, target = ", ".join(map(quote, model.labels)), quote(model.target.name)
    return [f"  load it with --as scorecard --cutoff {cutoff(model)} --labels {labels} --class {target}"]


def write(session: Session, reply: Reply | None, path: Path, budget: Budget) -> None:
    """Save one value, or with None the workspace."""
    from kcshell.formats import files

    if files.extension(path) == "kcw":
        files.save(reply, path, _formats(session), budget)
    elif reply is None:
        raise KcshellError("write save X, FILE for one value, or save FILE.kcw for the whole workspace")
    elif files.extension(path) == "opb":
        from kcshell.formats.logic.opb import WordedVerdict

        files.save(WordedVerdict(reply.value, reply.subject, reply.restrictions), path, budget=budget)
    else:
        files.save(_for_file(reply.value, path, budget), path, _formats(session), budget)


def _for_file(value: object, path: Path, budget: Budget) -> object:
    """A formula is written only as its exact diagram, so that no file passes for more than it is."""
    from kcshell.formats import files

    if files.holds_table(path) and not isinstance(unwrapped(value), Classifier):
        return blanked(as_table(value)) if isinstance(value, Tabulated) else as_table(value)
    if (
        not isinstance(value, Formula)
        or isinstance(value, DiagramFormula)
        or files.extension(path) not in files.DIAGRAMS
    ):
        return unwrapped(value)
    from kcshell.reasoning.queries.compilation import compile_formula

    compiled = value if isinstance(value, Compiled) else compile_formula(value, Precision(), budget)
    if not compiled.exact:
        budget.check()
        raise KcshellError(
            "this formula's diagrams are not exact; save one of `a = lower F` and `b = upper F`, "
            "or compile it with --exact first; .kcw keeps it whole"
        )
    return compiled.lower


@topic.command(
    "show",
    "summarise a value; with --json, a model comes with all its tables",
    ANYTHING,
    examples=["show m", "show d[7]", "show (d where age < 25)"],
    gives="nothing",
)
def _show(context: Context, value: object) -> Reply:
    return context.reply_for(value)._replace(detailed=True)

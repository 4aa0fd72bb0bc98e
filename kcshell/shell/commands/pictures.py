"""Pictures, and the report."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated

from kcshell.api import data
from kcshell.api.common import Limit, Scope
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.pictures.charts import Picture
from kcshell.reasoning.results import Verdict
from kcshell.shell.commands.topics import Topic, says
from kcshell.shell.evaluation import expressions
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Option
from kcshell.shell.evaluation.kinds import ANYTHING, FILE, Eps, File, word
from kcshell.shell.language.syntax import Node
from kcshell.shell.output.numbers import plural
from kcshell.shell.session import Reply, Session
from kcshell.shell.transcript import Transcript
from kcshell.shell.views.messages import Message
from kcshell.shell.views.python import reply_of

topic = Topic("Pictures and reports")


def _plotted(context: Context, node: Node) -> object:
    if node.rule != "mapping":
        return ANYTHING.convert(context, node)
    return {label: ANYTHING.convert(context, named) for label, named in expressions.pairs(node).items()}


def _is_plotted(value: object) -> bool:
    return all(map(ANYTHING.check.accepts, value.values() if isinstance(value, Mapping) else [value]))


_PLOTTED = ANYTHING._replace(convert=_plotted, check=ANYTHING.check._replace(accepts=_is_plotted))


def _labelled(value: object, axis: str | None) -> Reply | None:
    from kcshell.shell.reports.plots import Labelled

    if isinstance(value, Mapping) and not any(isinstance(each, str) for each in value.values()):
        return Reply(Labelled({data.text(label): answer for label, answer in value.items()}, axis or ""))
    if axis is not None:
        raise KcshellError("--axis is for several answers, as in {1=a, 2=b}; leave it out")
    return None


def _plot_in_session(context: Context, call: "partial[object]") -> Reply:
    from kcshell.shell.reports import plots

    value, *path = call.args
    options = dict(call.keywords)
    reply = _labelled(value, options.pop("axis", None)) or context.reply_for(value)
    setting = plots.Plotting(context.session, context.budget, lambda: Scope.of(context.settings()))
    reply = reply._replace(subject=reply.subject or context.typed())
    return Reply(plots.plot(setting, reply, *path, **options))


@topic.function(
    "plot m",
    'plot m == approve, "granted.svg"',
    "r = why m, d[7]; plot r",
    "plot m == approve --tradeoff",
    "a = evaluate m, d --folds 2; b = evaluate m, d --folds 5; plot {2=a, 5=b} --axis folds",
    arguments=2,
    gives="nothing",
    reply=says(""),
    shell=_plot_in_session,
)
def plot(
    value: Annotated[object, _PLOTTED],
    path: File | None = None,
    *,
    tradeoff: bool = False,
    eps: Eps = None,
    axis: Annotated[str, word("TEXT", "a name")] | None = None,
    budget: Limit = None,
) -> Picture:
    """Draw a model, a diagram, or an answer of evaluate, why, shap, fairness or edges; here, or in a file.

    tradeoff: compile a formula ever more finely, and draw size against error
    eps: the gap to compile to; with --tradeoff the finest, by default 0.001
    axis: for several answers of evaluate, given by label, what the labels are

    >>> kc.plot(m, "model.svg").file
    'model.svg'
    """
    from kcshell.shell.reports import plots

    scope = Scope(budget=budget or Budget())
    setting = plots.Plotting(Session(), scope.budget, lambda: scope)
    reply = _labelled(value, axis) or reply_of(value)
    return plots.plot(setting, reply, None if path is None else Path(path), tradeoff, eps)


@topic.command(
    "report",
    "write the run so far as one HTML document for a reviewer: findings, models, analysis and files",
    FILE,
    options=[Option("title", word("TEXT", "a title in quotes"), "by default the script's opening heading")],
    examples=['assert sat m == approve; plot m; report "audit.html" --title "Loan model audit"'],
    gives="nothing",
)
def _report(context: Context, path: Path, title: str = "") -> Reply:
    from kcshell.shell.reports import page

    page.save_session(path, context.session, context.commands, context.folder, title)
    count = sum(entry.finding is not None for entry in context.session.transcript.entries)
    line = f"saved a report with {plural(count, 'assertion')} to {path}"
    return Reply(Message([line], {"file": str(path), "assertions": count}))


@topic.helper
def certify(
    path: File, *verdicts: Annotated[Verdict, ANYTHING], rows: bool = False, budget: Limit = None
) -> int:
    """Write a certificate of these verdicts for `kcshell-check`, and give the number that have evidence.

    With `rows`, it may hold rows of tables. With no `budget`, it takes as long as it needs.

    >>> kc.certify("claims.json", kc.sat(approved), kc.independent(m, "sex"))
    2
    """
    from kcshell.shell.reports import certificates

    return certificates.save_verdicts(verdicts, Path(path), budget or Budget(), rows)


@topic.helper
def report(path: File, *values: Annotated[object, ANYTHING], title: str = "") -> None:
    """Write one HTML page of answers and pictures. Verdicts come first, as assertions.

    >>> kc.report("audit.html", kc.sat(approved), kc.prob(approved), kc.plot(m))
    """
    from kcshell.shell.reports import page, recording

    page.save(Path(path), Transcript([*map(recording.entry_for, values)]), title)

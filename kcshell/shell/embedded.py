"""The shell inside Python, and the functions that take or give one."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, ParamSpec

from kcshell.api import checks, data
from kcshell.api.checks import ValueCheck, checked
from kcshell.api.common import Limit
from kcshell.budget import Budget
from kcshell.errors import FailedAssertions, KcshellError
from kcshell.reasoning.results import Outcome
from kcshell.shell import views
from kcshell.shell.commands import COMMANDS
from kcshell.shell.commands import data as files
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.kinds import ANYTHING, File
from kcshell.shell.language.script import split_lines, statements
from kcshell.shell.reports.cards import note_binding
from kcshell.shell.reports.recording import record_error
from kcshell.shell.session import Reply, Session
from kcshell.shell.statements import command_word, evaluate, script_lines
from kcshell.shell.views.python import reply_of, worded

P = ParamSpec("P")


class Shell:
    """Runs statements of the language, prints nothing, and raises their errors.

    `seed` makes sampling repeatable, and the other keywords are bindings. `shell["name"]` reads or sets one.
    A frame is bound as a table, and a series or a dict of single values as an instance.

    >>> kc.Shell(d=d.to_pandas()).run("m = learn tan d --class decision; prob m == approve").exact
    True
    """

    def __init__(self, seed: int | None = None, **bindings: object) -> None:
        if seed is not None and not checks.whole().accepts(seed):
            raise KcshellError(f"`seed` must be a whole number, 0 or more, not {seed!r}")
        self.session = Session(None if seed is None else int(seed))
        for name, value in bindings.items():
            self[name] = value

    def __getitem__(self, name: str) -> Any:
        return worded(self.session.bindings[name])

    def __setitem__(self, name: str, value: object) -> None:
        if data.ROWS.accepts(value):
            value = data.rows(value)
        elif not ANYTHING.check.accepts(value):
            raise KcshellError(
                f"`{name}` must be a frame or {ANYTHING.check.expected}, not {type(value).__name__}"
            )
        self.session.bind(name, reply_of(value) if hasattr(value, "_words") else Reply(value, name))
        note_binding(self.session, name)

    def run(
        self,
        script: str,
        folder: Path = Path(),
        *,
        check: bool = True,
        certify: File | None = None,
        certify_rows: bool = False,
    ) -> Any:
        """The value of the last statement. Paths are relative to `folder`.

        If an assertion fails or stays unknown, the script runs on, and then raises `FailedAssertions`, unless
        `check` is false. A script that is a single `assert` returns its verdict instead.
        `certify` names a file for the certificate of this script's assertions, as `kcshell --certify` does.

        >>> bool(kc.Shell(m=m).run("assert m == approve"))
        False
        """
        if not isinstance(script, str):
            raise KcshellError("`script` must be the text of statements; `source FILE` runs a file")
        self.session.finished = False
        ran: list[Reply | None] = []
        with self._certifying(certify, certify_rows):
            last = self._run(split_lines(script), Path(folder), ran)
        failed = [worded(reply) for reply in ran if reply]
        if check and failed and len(ran) > 1:
            error = FailedAssertions("\n".join(map(str, failed)))
            error.verdicts = tuple(failed)
            raise error
        return last and worded(last)

    @contextmanager
    def _certifying(self, path: File | None, rows: bool) -> Iterator[None]:
        if path is None:
            yield
            return
        from kcshell.shell.reports.certificates import Certifier

        certifier = Certifier(self.session, Path(path), rows)
        try:
            yield
        except BaseException as error:
            certifier.finish(broken=True, hurried=not isinstance(error, Exception))
            raise
        certifier.finish()

    def _run(self, lines: Iterable[str], folder: Path, ran: list[Reply | None]) -> Reply | None:
        """`ran` gains an item for each statement: the reply of an assertion that did not hold, else None."""

        def source(path: Path) -> None:
            with script_lines(self.session, path) as sourced:
                self._run(sourced, path.parent, ran)

        reply = None
        for statement in statements(lines, self.session.transcript.note_prose):
            budget = Budget(self.session.seconds, self.session.memory)
            context = Context(self.session, COMMANDS, budget, folder, lambda _: None, source, lambda _: None)
            try:
                reply = evaluate(context, statement)[1]
            except (Exception, KeyboardInterrupt) as error:
                record_error(self.session, statement, command_word(statement), str(error) or "interrupted")
                raise
            failed = (
                command_word(statement) == "assert"
                and getattr(reply.value, "outcome", None) is not Outcome.HOLDS
            )
            ran.append(reply if failed else None)
            if self.session.finished:
                break
        return reply


def _giving_a_shell(read: Callable[P, Any]) -> Callable[P, Any]:
    @wraps(read, assigned=("__qualname__", "__doc__"))  # it keeps this module, by which pickle finds it
    def load(*args: P.args, **keywords: P.kwargs) -> Any:
        if not isinstance(value := read(*args, **keywords), Session):
            return value
        shell = Shell()
        shell.session = value
        return shell

    return load


load = _giving_a_shell(files.load)

_SAVED = ValueCheck(
    "a value of kcshell, a frame or a Shell",
    lambda value: isinstance(value, Shell) or ANYTHING.check.accepts(value) or data.ROWS.accepts(value),
    lambda value: data.rows(value) if data.ROWS.accepts(value) else value,
)


@checked
def save(value: Annotated[object, _SAVED], path: File, budget: Limit = None) -> None:
    """Write a value in the format of the file's extension, or a `Shell`'s workspace as `.kcw`.

    If the format cannot hold the value, it raises `KcshellError` and leaves the file as it was.

    >>> kc.save(m, "model.kcw")
    """
    session, reply = (value.session, None) if isinstance(value, Shell) else (Session(), reply_of(value))
    if reply is None and ".kcw" not in Path(path).name.lower():
        raise KcshellError("`path` must end in .kcw to hold a Shell")
    files.write(session, reply, Path(path), budget or Budget())


@checked
def as_json(value: Annotated[object, ANYTHING]) -> dict[str, object]:
    """The fields that `kcshell --json` prints for a value.

    >>> kc.as_json(kc.sat(approved))["verdict"]
    'holds'
    """
    return views.fields(reply_of(value)._replace(under=""), Session())

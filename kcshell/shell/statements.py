"""What the command and `kcshell.Shell` share: opening a script, and running one statement."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from kcshell.errors import KcshellError
from kcshell.reasoning.compiled import combination
from kcshell.reasoning.formulas import Formula
from kcshell.shell.commands import COMMANDS
from kcshell.shell.evaluation import expressions, fields
from kcshell.shell.evaluation.calls import invoke
from kcshell.shell.evaluation.context import Context
from kcshell.shell.interrupts import whole
from kcshell.shell.language.hints import unknown_command
from kcshell.shell.language.numbers import parse_exact
from kcshell.shell.language.parser import mark_commands, parse
from kcshell.shell.language.script import Statement, read_lines
from kcshell.shell.language.syntax import Node, shorten
from kcshell.shell.language.tokens import SourceError, Token
from kcshell.shell.reports.recording import record
from kcshell.shell.session import LAST, Reply, Session
from kcshell.shell.views.messages import Message

MAX_SOURCE_DEPTH = 32


@contextmanager
def script_lines(session: Session, path: Path) -> Iterator[Iterator[str]]:
    """The lines of a script, which counts as running until the block ends."""
    try:
        stream = path.open("rb")
    except OSError as error:
        raise KcshellError(f'cannot open "{shorten(str(path), 200)}": {error.strerror}') from None
    with stream:
        if (resolved := path.resolve()) in (outer := session.running):
            raise KcshellError(f'"{path}" is already running; a script cannot source itself')
        if len(outer) >= MAX_SOURCE_DEPTH:
            raise KcshellError(f"scripts may source one another at most {MAX_SOURCE_DEPTH} deep")
        session.transcript.note_script(path)
        try:
            session.running = (*outer, resolved)
            yield read_lines(stream)
        finally:
            session.running = outer


def evaluate(context: Context, statement: Statement) -> tuple[str | None, Reply]:
    """Run one statement. Gives the name that it bound, if any, and its reply."""
    if _names_a_value(context.session, statement):
        statement.insert(0, statement[0]._replace(type="WORD", text="show"))
    context.session.return_seeds()
    tree = parse(statement, COMMANDS, partial(fields.is_calculation, context.session))
    target = tree.first if tree.first.type == "TARGET" else None
    node = tree.parts[0]
    if node.first.text == "show" and [part.rule for part in node.parts] == ["calculation"]:
        node = node.parts[0]
    reply = _evaluate(context, node, target)
    name = target.text if target else None
    answers = bool(name) or (
        node.rule == "call" and tree.first.text != "assert" and COMMANDS[tree.first.text].gives != "nothing"
    )
    _keep(context, statement, name, reply, answers)
    return name, reply


def _names_a_value(session: Session, statement: Statement) -> bool:
    """Whether it is a binding, a row, a field or some arithmetic, which is then shown."""
    first, *rest = mark_commands(statement, COMMANDS)
    if first.type in ("TARGET", "COMMAND", "ASSERT"):
        return False
    word = next((token.text for token in statement if token.text not in ("(", "-")), "").split("/")[0]
    if word != LAST and not fields.split_name(session, word):
        return parse_exact(word) is not None and any(token.text in "+-*/" for token in rest)
    if any(token.text in ("where", "with") for token in rest):
        return True
    formula = any(token.type in ("COMPARATOR", "ARROW") or token.text in "&|^" for token in rest)
    return not formula and not (rest and first.type == rest[0].type == "WORD")


@whole
def _keep(context: Context, statement: Statement, name: str | None, reply: Reply, answers: bool) -> None:
    session = context.session
    session.declare(context.declared)
    if name:
        session.bind(name, reply)
    if answers:
        session.remember(reply)
    record(context, statement, command_word(statement), reply)


def _evaluate(context: Context, node: Node, target: Token | None) -> Reply:
    if target and target.text in (*expressions.CONSTANTS, "uniform", "not", LAST):
        raise SourceError(f'"{target.text}" has a meaning of its own; choose another name', target)
    if node.rule == "call":
        if target and COMMANDS[node.first.text].gives == "nothing":
            raise node.error(f'{node.first.text} gives nothing to bind; leave out "{target.text} ="')
        return invoke(context, node)
    if node.rule == "calculation":
        reply = fields.shown(context.session, node)
        if target and isinstance(reply.value, Message):
            raise node.error(f"{shorten(node.text)} is no single number or text, so it cannot be bound")
        return reply
    if node.is_word and node.text in context.session.bindings:
        return context.binding(node)
    if node.is_word and any(name.startswith(f"{node.text} ") for name in COMMANDS):
        raise unknown_command([node.first], COMMANDS)
    value = expressions.evaluate(context, node)
    return Reply(
        combination(value, context.budget) if isinstance(value, Formula) else value, shorten(node.text)
    )


def command_word(statement: Statement) -> str:
    tokens = mark_commands(statement, COMMANDS)[:3]
    words = (token.text.split()[0] for token in tokens if token.type in ("COMMAND", "ASSERT"))
    return next(words, "bind" if tokens[0].type == "TARGET" else shorten(tokens[0].text))

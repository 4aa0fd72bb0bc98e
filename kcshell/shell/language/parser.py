"""From a statement's tokens to its tree.

No word is reserved everywhere. A word is a command only where one can start and no operator follows,
and a keyword only where the grammar can take that keyword.
"""

import io
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kcshell.sealed import read_sealed, write_sealed
from kcshell.shell.language.hints import explain, stray_hash, unknown_command
from kcshell.shell.language.numbers import parse_exact
from kcshell.shell.language.script import Statement, depth_after
from kcshell.shell.language.syntax import Node
from kcshell.shell.language.tokens import CLOSING, SourceError, Token, tokenize
from kcshell.shell.language.vocabulary import CLAIMING, Vocabulary

if TYPE_CHECKING:
    from lark import Lark

MAX_NESTING = 200

_INFIX = ("=", "&", "|", "^", "=>", "<=>")
_FUNCTIONS = ("exists", "forall", "threshold")


def parse(
    statement: Statement,
    commands: Vocabulary,
    is_calculation: Callable[[Statement, bool], bool] = lambda *_: False,
) -> Node:
    """`is_calculation` tells whether a value to bind or show, or with True a claim, is about results."""
    _check_nesting(statement)
    if statement[-1].type == "HASH":
        raise stray_hash(statement[-1])
    tokens = mark_commands(statement, commands)
    if tokens[0].type not in ("TARGET", "COMMAND", "ASSERT"):
        raise unknown_command(tokens, commands)
    tokens = _mark_calculation(_mark_bound(tokens, commands, is_calculation), is_calculation)
    if len(tokens) == 1:  # `kcshell -e help` need not wait for the parse tables
        return Node("statement", [Node("call", [*tokens])])
    tree = _parse(tokens, commands)
    _mark_paths(tree.parts[0])
    return tree


def _mark_calculation(tokens: Statement, is_calculation: Callable[[Statement, bool], bool]) -> Statement:
    start = 2 if tokens[0].type == "TARGET" else 0
    head = tokens[start : start + 1]
    if any(token.type in ("COMMAND", "ASSERT") for token in head):
        if head[0].type == "ASSERT" or head[0].text not in (*CLAIMING, "show"):
            return tokens
        start += 1
    end = next((i for i in range(start, len(tokens)) if tokens[i].type == "OPTION"), len(tokens))
    body = [piece for token in tokens[start:end] for piece in _divided(token)]
    if not body or not is_calculation(body, head[0].text in CLAIMING and head[0].type == "COMMAND"):
        return tokens
    return [*tokens[:start], body[0]._replace(type="RESULTS", text=""), *body, *tokens[end:]]


def _mark_bound(
    tokens: Statement, commands: Vocabulary, is_calculation: Callable[[Statement, bool], bool]
) -> Statement:
    """An asserted query may be compared with results, as well as with a plain number."""
    last = {token.type: i for i, token in enumerate(tokens)}
    if "BOUND" in last or not {"ASSERT", "COMPARATOR"} <= last.keys():
        return tokens
    at, end = last["COMPARATOR"], last.get("NAMING", len(tokens))
    body = [piece for token in tokens[at + 1 : end] for piece in _divided(token)]
    numeric = commands[tokens[last["COMMAND"]].text].gives == "number"
    if not numeric or last.get("OPTION", 0) > at or not is_calculation(body, True):
        return tokens
    marks = [tokens[at]._replace(type="BOUND"), body[0]._replace(type="RESULTS", text="")]
    return [*tokens[:at], *marks, *body, *tokens[end:]]


def _divided(token: Token) -> Iterator[Token]:
    """In a calculation, a slash makes no path."""
    if token.type != "PATH" or "\\" in token.text:
        yield token
        return
    for piece in tokenize(token.text.replace("/", "*")):
        text = piece.text.replace("*", "/")
        yield token._replace(type=piece.type, text=text, column=token.column + piece.column - 1)


def _mark_paths(call: Node) -> None:
    """A quoted text that is a whole argument is a file's name, in which `\\n` is no line break."""
    for argument in call.parts if call.rule == "call" else ():
        if argument.rule == "text" and argument.first.type == "STRING":
            argument.children = [argument.first._replace(type="QUOTED_PATH")]


def mark_commands(statement: Statement, commands: Vocabulary) -> Statement:
    """Give their own types to the name being bound, to commands, and to an asserted query's bound."""
    target: Statement = []
    if len(statement) > 1 and statement[0].type == "WORD" and statement[1].text == "=":
        target = [statement[0]._replace(type="TARGET"), statement[1]]
    call = _mark_command(statement[len(target) :], commands)
    if call and call[0].type == "COMMAND" and call[0].text in CLAIMING:
        call = _mark_query(call, commands)
    return target + call


def _mark_command(tokens: Statement, commands: Vocabulary) -> Statement:
    for size in (2, 1):
        name, rest = " ".join(token.text for token in tokens[:size]), tokens[size:]
        if name in commands and not _continues_formula(rest):
            return [tokens[0]._replace(type="COMMAND", text=name), *rest]
    return tokens


def _continues_formula(rest: Statement) -> bool:
    if [token.text for token in rest[:2]] == ["in", "{"]:
        return True
    return bool(rest) and (rest[0].type == "COMPARATOR" or rest[0].text in _INFIX)


def _mark_query(call: Statement, commands: Vocabulary) -> Statement:
    start = next((i for i in range(1, len(call)) if call[i].text not in ("not", "~")), len(call))
    query = _mark_command(call[start:], commands)
    if not query or query[0].type != "COMMAND":
        return call
    at = next((i for i, token in enumerate(query) if token.text == "--name"), len(query))
    query, name = [*query[:at], *query[at + 2 :]], query[at : at + 2]
    if commands[query[0].text].gives == "number" and parse_exact(query[-1].text) is not None:
        for i in range(max(1, len(query) - 3), len(query)):
            if query[i].type == "COMPARATOR":
                query[i] = query[i]._replace(type="BOUND")
    query += [token._replace(type="NAMING") for token in name[:1]] + name[1:]
    return [call[0]._replace(type="ASSERT"), *call[1:start], *query]


def _check_nesting(statement: Statement) -> None:
    depth = 0
    for token in statement:
        if (depth := depth_after(token, depth)) > MAX_NESTING:
            raise SourceError(f"brackets may be nested at most {MAX_NESTING} deep", token)


@cache
def _grammar() -> tuple["Lark", dict[str, str]]:
    """The parser, and the terminal of each keyword and punctuation mark. Its tables are cached."""
    from lark import Lark, __version__

    source = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    options = {
        "parser": "lalr",
        "lexer": "basic",
        "start": "statement",
        "keep_all_tokens": True,
        "tree_class": Node,
    }
    path = Path(cache_from_source(__file__)).with_suffix(".tables")
    ingredients = source, options, __version__
    if tables := read_sealed(path, ingredients):
        lark: Lark = Lark.load(io.BytesIO(tables))
    else:
        lark = Lark(source, **options)
        lark.save(saved := io.BytesIO())
        write_sealed(path, ingredients, saved.getvalue())
    return lark, {terminal.pattern.value: terminal.name for terminal in lark.terminals}


def _parse(tokens: Statement, commands: Vocabulary) -> Node:
    from lark import UnexpectedToken

    lark, terminals = _grammar()
    parser: Any = lark.parse_interactive()  # it takes any token that has a type
    tokens = [*tokens, tokens[-1].end._replace(type="$END")]
    for position, token in enumerate(tokens):
        terminal = terminals.get(token.text)
        if terminal and (
            token.type in ("SYMBOL", "ARROW")
            or (token.type == "WORD" and terminal in parser.choices() and _fits(token, tokens[position + 1]))
        ):
            token = token._replace(type=terminal)
        try:
            tree: Node = parser.feed_token(token)
        except UnexpectedToken:
            raise explain(tokens, position, commands) from None
    return tree


def _fits(keyword: Token, following: Token) -> bool:
    """Whether a keyword that stands where a name could is followed by its operand."""
    if keyword.text in _FUNCTIONS:
        return following.text == "("
    if keyword.text == "not":
        ends = following.type in ("$END", "OPTION", "COMPARATOR") or following.text in (",", *CLOSING)
        return not ends
    return True

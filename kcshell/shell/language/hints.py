"""What to say about a statement that does not parse."""

import re

from kcshell.errors import suggestion
from kcshell.shell.language.script import Statement
from kcshell.shell.language.syntax import shorten
from kcshell.shell.language.tokens import CLOSING, OPENING, SourceError, Token, quote
from kcshell.shell.language.vocabulary import Vocabulary

_MEANT = {
    "=": "compare with ==",
    "!": "negate with ~ or not",
    "&": "a conjunction is a single & between two formulas",
    "|": "a disjunction is a single | between two formulas",
    "->": "an implication is =>",
    "“": 'quote with a straight "',
    "‘": "quote with a straight '",
}
_BARE_VALUE = re.compile(r"[(\[][^()\[\]]*,[^()\[\]]*[)\]]|(?:\([^\s()]*\)|[^\s,;)}])+")
_UP_TO_BREAK = re.compile(r"[^\s,;=<>&|^~()\[\]{}]*")


def stray_hash(token: Token) -> SourceError:
    """The error for a `#` that may be part of a value, a name or a path."""
    start = _UP_TO_BREAK.findall(token.source[: token.column - 1][::-1])[0][::-1]
    word = shorten(start + _UP_TO_BREAK.findall(token.text)[0])
    return SourceError(
        f"a value or path with # needs quotes, and a feature's name backticks: {quote(word)}; "
        "a comment needs a space before it",
        token._replace(text=word, column=token.column - len(start)),
    )


def unknown_command(tokens: Statement, commands: Vocabulary) -> SourceError:
    """The error for tokens that should start with a command."""
    word = tokens[0].text
    if variants := [name for name in commands if name.startswith(f"{word} ")]:
        return SourceError(f"{word} needs a second word: {' or '.join(variants)}", tokens[0])
    if len(tokens) > 1 and (tokens[1].type == "COMPARATOR" or tokens[1].text in ("&", "|", "^", "=>", "<=>")):
        return SourceError(
            "a formula is no statement; bind it (f = ...) or ask about it (prob ...)", tokens[0]
        )
    hint = suggestion(shorten(word), (name.split()[0] for name in commands))
    hint = hint if hint.endswith("?") else "; help lists the commands, and ls the bindings"
    return SourceError(f'there is no command "{shorten(word)}"{hint}', tokens[0])


def explain(tokens: Statement, position: int, commands: Vocabulary) -> SourceError:
    """The error for a token that the grammar cannot take. The last token marks the end."""
    token = tokens[position]
    if token.type not in ("$END", "UNCLOSED") and any(each.type == "RESULTS" for each in tokens[:position]):
        advice = "results take + - * / and one comparison, and a key that is no word needs quotes"
        return SourceError(f'unexpected "{shorten(token.text)}"; {advice}', token)
    if tokens[0].type == "TARGET" and position == 3 and tokens[2].type == "WORD" and _is_argument(token):
        return unknown_command(tokens[2:], commands)
    if start := _unquoted_value(tokens, position):
        match = _BARE_VALUE.match(start.source, start.column - 1)
        value = shorten(match[0] if match else start.text)
        return SourceError(f"a value that is not a plain word needs quotes: {quote(value)}", start)
    if token.type == "UNCLOSED":
        return SourceError(f"this quote is never closed; end it with {token.text[0]}", token)
    if token.type == "$END":
        if tokens[-2].type == "COMPARATOR" and (
            rest := re.match(r"\s+(#\S+)", token.source[token.column - 1 :])
        ):
            return SourceError(f"a value with # needs quotes: {quote(shorten(rest[1]))}", token)
        if bracket := _open_bracket(tokens):
            closing = CLOSING[OPENING.index(bracket.text)]
            return SourceError(f"this bracket is never closed; end it with {closing}", bracket)
        return SourceError(f'the statement ends too early: something must follow "{tokens[-2].text}"', token)
    return SourceError(f'unexpected "{shorten(token.text)}"; {_advice(tokens, position)}', token)


def _is_argument(token: Token) -> bool:
    return token.type in ("WORD", "STRING", "QUOTED", "PATH")


def _advice(tokens: Statement, position: int) -> str:
    token = tokens[position]
    if token.text in _MEANT:
        return _MEANT[token.text]
    if token.type == "OPTION":
        return "options come last, after complete arguments and with no comma before them"
    if (tokens[position - 1].text, token.text) == ("not", "in"):
        return "negate the whole test, as in not x in {a, b}"
    if token.text in CLOSING:
        return "check the brackets, and that each operator has its operands"
    if _is_argument(token):
        return "put a comma between arguments, an operator between formulas, and quotes around spaces"
    return "quote a value or a path that holds it, and put such a feature's name in backticks"


def _unquoted_value(tokens: Statement, position: int) -> Token | None:
    """The start of the value in which parsing failed, if it failed in one."""
    if tokens[position].type in ("$END", "OPTION") or tokens[position].text in (*CLOSING, ","):
        return None
    for start in range(position, max(position - 3, 2) - 1, -1):
        before = tokens[start - 1]
        if (
            before.type in ("COMPARATOR", "OPTION")
            or (before.text == "=" and start > 2)
            or (before.text in ("{", ",") and tokens[start].type == "COMPARATOR")
        ):
            return None if tokens[start].type in ("STRING", "UNCLOSED") else tokens[start]
        if not before.touches(tokens[start]):
            break
    return None


def _open_bracket(tokens: Statement) -> Token | None:
    stack = []
    for token in tokens:
        if token.text in OPENING:
            stack.append(token)
        elif token.text in CLOSING and stack:
            stack.pop()
    return stack[-1] if stack else None

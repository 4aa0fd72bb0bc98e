"""The tree of a parsed statement."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from kcshell.errors import BudgetError, KcshellError
from kcshell.shell.language.tokens import SourceError, Token


class Node:
    """A rule of `grammar.lark` with everything that it matched, punctuation included."""

    def __init__(self, rule: str, children: list["Node | Token"]) -> None:
        self.rule = str(rule)
        self.children = children[1:] if rule == "calculation" else children  # without the empty RESULTS

    @property
    def parts(self) -> list["Node"]:
        return [child for child in self.children if isinstance(child, Node)]

    def tokens(self) -> Iterator[Token]:
        stack = self.children[::-1]
        while stack:
            if isinstance(child := stack.pop(), Node):
                stack.extend(reversed(child.children))
            else:
                yield child

    @property
    def first(self) -> Token:
        return next(self.tokens())

    @property
    def operator(self) -> str:
        """The first token that is in none of the parts."""
        return next(child.text for child in self.children if isinstance(child, Token))

    @property
    def text(self) -> str:
        """As it was typed, on one line and without comments."""
        rest = (b.text if a.touches(b) else f" {b.text}" for a, b in pairwise(self.tokens()))
        return self.first.text + "".join(rest)

    @property
    def is_word(self) -> bool:
        """Whether it is a name without backticks, and so may be a binding."""
        return self.rule == "name" and self.first.type == "WORD"

    @property
    def ungrouped(self) -> "Node":
        node = self
        while node.rule in ("group", "calculation"):
            (node,) = node.parts
        return node

    def literal(self, expected: str) -> str:
        """The name or value that it spells, without quotes."""
        if self.rule not in ("name", "text"):
            raise self.mismatch(expected)
        return "".join(token.value for token in self.tokens())

    def error(self, message: str) -> SourceError:
        return SourceError(message, self.first)

    def mismatch(self, expected: str) -> SourceError:
        hint = "; separate two things with a comma, or quote one with spaces" if self.rule == "phrase" else ""
        return self.error(f"expected {expected}, not {shorten(self.text)}{hint}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Errors that have no place yet point here."""
        try:
            yield
        except (SourceError, BudgetError):
            raise
        except KcshellError as error:
            raise self.error(str(error)) from error


def shorten(text: str, width: int = 80) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."

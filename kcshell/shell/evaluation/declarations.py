"""What the shell knows of a command. Checking, help, completion and the reference page all read it."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from kcshell.api.checks import ValueCheck
from kcshell.errors import FLAGS
from kcshell.shell.language.syntax import Node
from kcshell.shell.language.vocabulary import Gives
from kcshell.shell.session import Reply, Session

if TYPE_CHECKING:
    from kcshell.shell.evaluation.context import Context

Handler = Callable[..., Reply]


class Kind(NamedTuple):
    """The type of an argument or of an option's value.

    `convert` evaluates what was typed, and `offers` lists its completions. A kind that may be a
    `formula` is converted last, so that it can name the columns of a table in the same statement,
    if that table's kind `lends_columns`. `check` is for a value that comes from Python.
    """

    label: str
    convert: Callable[["Context", Node], object]
    offers: Callable[[Session], Iterable[str]] = lambda _: ()
    formula: bool = False
    lends_columns: bool = True
    check: ValueCheck = ValueCheck("any value")


class Argument(NamedTuple):
    """Passed to the handler by position. With `many`, the last argument takes all that remain."""

    kind: Kind
    optional: bool = False
    many: bool = False

    @property
    def usage(self) -> str:
        label = self.kind.label + ("..." if self.many else "")
        return f"[{label}]" if self.optional else label


class Option(NamedTuple):
    """Passed to the handler by keyword, if given: True without a `kind`, and a tuple with `many`."""

    name: str
    kind: Kind | None
    summary: str
    many: bool = False
    required: bool = False

    @property
    def flag(self) -> str:
        return "--" + FLAGS.get(self.name, self.name).replace("_", "-")

    @property
    def usage(self) -> str:
        return f"{self.flag} {self.kind.label}{',...' if self.many else ''}" if self.kind else self.flag


class Command(NamedTuple):
    """`name` is one word or two. Unless it `gives` nothing it can be bound; a number or verdict, asserted."""

    name: str
    topic: str
    summary: str
    arguments: Sequence[Argument]
    options: Sequence[Option]
    examples: Sequence[str]
    gives: Gives
    handler: Handler

    @property
    def usage(self) -> str:
        arguments = ", ".join(argument.usage for argument in self.arguments)
        required = (option.usage for option in self.options if option.required)
        return " ".join(filter(None, [self.name, arguments, *required]))

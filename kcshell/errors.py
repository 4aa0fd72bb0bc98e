"""Everything that a user can cause derives from `KcshellError`."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

FLAGS = {"target": "class", "format": "as"}
"""The parameters whose option in the shell is a reserved word in Python."""

_PHRASES = {
    "`set timeout`": "`budget=Budget(seconds=...)`",
    "`set memory`": "`budget=Budget(memory=...)`",
    "`assume` or --given": "`given`",
    "--json": "`as_json`",
}
_SHELL_WORDS = re.compile(
    rf'"[^"]*"|{"|".join(_PHRASES)}|(?<!\S)--([a-z]+(?:-[a-z]+)*)(?: (\d+(?:\.\d+)?(?:e-\d+)?))?'
)


class KcshellError(Exception):
    """Says what was found, where, and what would work."""


class BudgetError(KcshellError):
    """Time or memory ran out. Queries catch it and answer with what they have proved so far."""


class RowError(KcshellError):
    """One instance has no answer. In a table that row gets this `status`, and the others are answered."""

    status = ""


class ExcludedError(RowError):
    """The instance breaks the assumptions."""

    status = "excluded"


class AlreadyError(RowError):
    """The instance has the decision that a change was to reach."""

    status = "already"


class UnsettledError(RowError):
    """The instance has a value that can be neither read nor summed out."""

    status = "unsettled"


class WideSumError(UnsettledError, BudgetError):
    """Summing it out would take too much memory."""


class FailedAssertions(KcshellError, AssertionError):
    """A script has assertions that failed or stayed unknown. `verdicts` lists them."""

    verdicts: tuple[object, ...] = ()


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or else a short list.

    >>> suggestion("sexx", ["age", "sex"])
    '; did you mean "sex"?'
    """
    by_folded = {name.casefold(): name for name in known}
    if nearest := get_close_matches(word.casefold(), by_folded, n=1):
        return f'; did you mean "{by_folded[nearest[0]]}"?'
    if not by_folded:
        return ""
    names = [f'"{name}"' for name in by_folded.values()]
    return f"; there is {', '.join(names[:8])}{', ...' if len(names) > 8 else ''}"


def in_python(message: str) -> str:
    """A message with the shell's options spelt as Python's keywords. Quoted text stays as it is.

    >>> in_python('"--x" needs --class, or --max-parents 2')
    '"--x" needs `target`, or `max_parents=2`'
    """

    def respelt(match: re.Match[str]) -> str:
        if not match[1]:
            return _PHRASES.get(match[0], match[0])
        name = next((name for name, flag in FLAGS.items() if flag == match[1]), match[1].replace("-", "_"))
        return f"`{name}={match[2]}`" if match[2] else f"`{name}`"

    return _SHELL_WORDS.sub(respelt, message)

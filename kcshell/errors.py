"""Everything that a user can cause derives from `KcshellError`."""

from collections.abc import Iterable
from difflib import get_close_matches


class KcshellError(Exception):
    """Says what was found, where, and what would work."""


class BudgetError(KcshellError):
    """Time or memory ran out. Queries catch it and answer with what they have proved so far."""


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

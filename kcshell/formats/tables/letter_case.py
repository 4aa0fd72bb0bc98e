"""One spelling for the values of a column that differ only in letter case."""

from kcshell.formats.tables.cells import respelt
from kcshell.models.columns import Column
from kcshell.models.spelling import MISSING, without_case

_BOOLEANS = {"true": "True", "false": "False", MISSING: MISSING}


def one_case(column: Column) -> Column:
    """Booleans become True and False, and a word takes its commonest spelling, the least on a tie.

    >>> one_case(Column.of("x", ["good", "Good", "good", "a", "A"])).texts
    ('good', 'a', 'A')
    """
    if column.numbers is not None:
        return column
    if all(text.lower() in _BOOLEANS for text in column.texts):
        return respelt(column, (_BOOLEANS[text.lower()] for text in column.texts))
    if len({text.casefold() for text in column.texts}) == len(column.texts):
        return column
    commonest: dict[str, str] = {}
    for _, text in sorted(zip((-column.counts).tolist(), column.texts, strict=True)):
        commonest.setdefault(without_case(text), text)
    return respelt(column, (commonest[without_case(text)] for text in column.texts)).joining(column.texts)

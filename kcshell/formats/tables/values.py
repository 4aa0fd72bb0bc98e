"""From a table's header and cells as written to its names and values, with a note on each kind of change."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from kcshell.errors import KcshellError
from kcshell.formats.options import Options
from kcshell.formats.tables import amounts, missing
from kcshell.formats.tables.amounts import DecimalMark
from kcshell.formats.tables.cells import respelt
from kcshell.formats.tables.letter_case import one_case
from kcshell.models.columns import Column, Numerals
from kcshell.models.identifiers import identifier, named_identifier, with_identifier
from kcshell.models.spelling import MISSING
from kcshell.models.table import Table

_LISTED = 8
ROW_LABELS = "index"
"""The name of a first column that has none, as pandas and R write their row labels."""


def typed_table(columns: Sequence[Column], options: Options) -> Table:
    """The table of a format that says itself which cells are numbers, and which are missing."""
    columns, notes = _named(columns, options.columns)
    columns = [missing.blanked(column, options.na) if options.na else column for column in columns]
    return _in_one_case(columns, options, notes)


def text_table(columns: Sequence[Column], options: Options, separator: str) -> Table:
    """The table of a format in which any cell may be text: delimited, or with no `separator` a sheet."""
    columns, notes = _named(columns, options.columns)
    columns = [missing.blanked(column, options.na) if options.na else column for column in columns]
    ids = options.id or named_identifier(columns)
    readings = [
        {} if c.name in (ids, *options.nominal) else _readings(c, options, separator) for c in columns
    ]
    shown = {mark for found in readings if len(found) == 1 for mark in found}
    read, markers, blanked, converted = [], set[str](), [], []
    for column, found in zip(columns, readings, strict=True):
        options.budget.check()
        texts = _chosen(column, found, shown)
        if column.numbers is not None and (texts is None or texts is column.texts):
            read.append(column)
            continue
        if texts is None:
            absent = missing.markers_among_words(column) if options.na is None and column.name != ids else ()
            texts = [MISSING if text in absent else text for text in column.texts]
        changes = {old: new for old, new in zip(column.texts, texts, strict=True) if old != new}
        if gone := [old for old, new in changes.items() if new == MISSING]:
            markers.update(gone)
            blanked.append(column.name)
        if example := next((f"{old} as {new}" for old, new in changes.items() if new != MISSING), None):
            converted.append(f"{column.name} ({example})")
        read.append(respelt(column, texts) if changes else column)
    if blanked:
        cells = _listed(sorted(markers))
        notes.append(f"read {cells} as missing in {_listed(blanked)}; --na names other cells")
    if converted:
        notes.append(f"read numbers in {_listed(converted)}; --nominal keeps them as text")
    return _in_one_case(read, options, notes)


def _readings(column: Column, options: Options, separator: str) -> dict[DecimalMark, Sequence[str]]:
    """The column's texts as plain numbers, under each decimal mark that makes numbers of them all.

    Programs that write decimal commas separate cells otherwise, and a sheet stores its numbers as such.
    """
    found: dict[DecimalMark, Sequence[str] | None]
    texts = column.texts
    if column.numbers is not None:
        if isinstance(texts, Numerals) or not any("." in text for text in texts):
            return {}
        found = {".": texts, ",": None if separator in ("", ",") else amounts.plain(texts, ",")}
    else:
        markers = missing.AMONG_NUMBERS if options.na is None else ()
        known = [MISSING if text in markers else text for text in texts]
        if all(text == MISSING for text in known):
            return {}
        found = {".": amounts.plain(known, "."), ",": None if separator == "," else amounts.plain(known, ",")}
    return {mark: numbers for mark, numbers in found.items() if numbers is not None}


def _chosen(
    column: Column, readings: dict[DecimalMark, Sequence[str]], shown: Collection[DecimalMark]
) -> Sequence[str] | None:
    """Where 1,200 or 1.200 can be read both ways, the mark that the other columns show decides.

    Without one, a point is a decimal point, and a comma leaves the column as text.
    """
    if not readings:
        return None
    if len(readings) == 1:
        return next(iter(readings.values()))
    if len(shown) == 1:
        return readings[next(iter(shown))]
    return None if any("," in text for text in column.texts) else readings["."]


def _in_one_case(columns: Sequence[Column], options: Options, notes: list[str]) -> Table:
    folded, merged, ids = [], [], options.id or identifier(columns)
    for column in columns:
        options.budget.check()
        folded.append(column if column.name in (ids, *options.nominal) else one_case(column))
        if len(folded[-1].texts) < len(column.texts):
            merged.append(column.name)
    if merged:
        note = f"joined values that differ only in case in {_listed(merged)}; --nominal keeps them apart"
        notes = [*notes, note]
    return with_identifier(Table(tuple(folded), tuple(notes)), ids)


def _listed(names: Collection[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join([*names][:_LISTED]) + more


def _named(columns: Sequence[Column], names: Sequence[str] = ()) -> tuple[list[Column], list[str]]:
    """The columns under the `names`, or else their own, and a note on those that had to change.

    As in R and pandas, the second column called x becomes x.1.
    """
    if names and len(names) != len(columns):
        raise KcshellError(f"it has {len(columns)} columns, and --columns names {len(names)}")
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise KcshellError(f'--columns has "{repeated[0]}" twice; give each column its own name')
    names = names or [column.name for column in columns]
    if not names or not all(names):
        raise KcshellError("a column has no name" if names else "it has no columns")
    taken, uses, renamed, result = set(names), Counter[str](), [], []
    for column, name in zip(columns, names, strict=True):
        final = name
        while uses[name] and final in taken:
            final = f"{name}.{uses[name]}"
            if final in taken:
                uses[name] += 1
        uses[name] += 1
        taken.add(final)
        if final != name:
            renamed.append(f'"{final}"')
        result.append(column if column.name == final else replace(column, name=final))
    return result, [f"renamed columns that repeat a name to {', '.join(renamed)}"] if renamed else []

"""A scorecard from a table: a plain one, optbinning's `Scorecard.table()`, or scorecardpy's card."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from kcshell.errors import KcshellError
from kcshell.formats.options import Options
from kcshell.formats.scorecards.bins import FeaturePoints
from kcshell.formats.scorecards.points import scorecard
from kcshell.formats.tables.extra_rows import TOTAL
from kcshell.models.classifier import Classifier
from kcshell.models.columns import Column
from kcshell.models.features import Feature
from kcshell.models.spelling import MISSING, OTHER, parse_number
from kcshell.models.table import Table

OPTIONS = ("cutoff", "labels", "target", "special")

_FEATURE = ("feature", "variable", "characteristic")
_BIN = ("bin", "attribute")
_POINTS = ("points", "score")
_BASE = re.compile(r"\(?(base[ _]?(points|score)?|intercept|constant)\)?", re.IGNORECASE)
_SPECIAL = "Special"


class _CardRow(NamedTuple):
    feature: str
    bin: str
    points: Fraction
    used: bool
    """Whether a column of counts says that training rows fell in the bin."""


def read(read_table: Callable[[bytes, Options], object], data: bytes, options: Options) -> Classifier:
    """The scorecard in a file that `read_table` reads."""
    if options.cutoff is None or len(options.labels) != 2 or len(set(options.labels)) != 2:
        raise KcshellError(
            "a scorecard needs --cutoff N and --labels LOW, HIGH: it decides HIGH from N points up"
        )
    names = tuple(case(name) for name in (*_FEATURE, *_BIN) for case in (str.lower, str.title, str.upper))
    table = read_table(data, replace(options, nominal=names, skip_unnamed=True))
    assert isinstance(table, Table)
    rows = list(_rows(table))
    uses = Counter(row.feature for row in rows)
    bases = [
        row
        for row in rows
        if _BASE.fullmatch(row.feature)
        and uses[row.feature] == 1
        and (row.bin in (MISSING, "-") or _BASE.fullmatch(row.bin))
    ]
    if len(bases) > 1:
        raise KcshellError(f'"{bases[0].feature}" and "{bases[1].feature}" both give base points; keep one')
    rows = [row for row in rows if row not in bases]
    card = {row.feature: FeaturePoints(row.feature) for row in rows}
    if not card:
        raise KcshellError("it gives no feature any points")
    specials = [row for row in rows if row.bin == _SPECIAL]
    optbinning = "Variable" in table.by_name and (specials or any(row.bin.endswith("']") for row in rows))
    for row in rows:
        if row.bin != _SPECIAL:
            card[row.feature].add(row.bin, row.points)
    notes = list(table.notes)
    if optbinning:
        notes += _as_optbinning(card, rows, has_base=bool(bases))
    elif "variable" in table.by_name and bases and bases[0].feature == "basepoints":
        notes += _as_scorecardpy(card, options.special)
    elif options.special and not specials:
        raise KcshellError(f"--special names the codes of a bin called {_SPECIAL}, and there is none")
    notes += _add_specials(card, specials, options.special, optbinning=bool(optbinning))
    if ranges := [name for name, each in card.items() if not each.textual and _ranges(each.listed)]:
        notes.append(f"read the bins of {', '.join(ranges)} as names; for numbers, write them as [25, 40)")
    target = Feature(options.target or "class", options.labels)
    return scorecard(
        target, [*card.values()], bases[0].points if bases else Fraction(), options.cutoff, notes
    )


def _ranges(values: Sequence[str]) -> bool:
    """Whether several look like <25, 25-40 or 40+, which leave it open where an end belongs."""
    return sum(bool(re.fullmatch(r"[<>≤≥]=? ?-?[\d.]+|[\d.]+ ?(\+|(-|–|to) ?[\d.]+)", v)) for v in values) > 1


def _column(table: Table, names: Sequence[str]) -> Column:
    for name in names:
        for column in table.columns:
            if column.name.lower() == name:
                return column
    raise KcshellError(
        f'it has no column "{names[0]}", only {", ".join(table.by_name)}; a scorecard has feature, bin and '
        "points, and --columns renames"
    )


def _rows(table: Table) -> Iterator[_CardRow]:
    """The rows that give points. An empty feature is the one above, and headings and totals are skipped."""
    columns = [_column(table, names) for names in (_FEATURE, _BIN, _POINTS)]
    uses = dict(zip(columns[0].texts, columns[0].counts.tolist(), strict=True))
    feature = MISSING
    for cells in map(table.row, range(len(table))):
        name, cell, points = (cells[column.name] for column in columns)
        labels = [text for text in cells.values() if text != name or uses[name] == 1]
        if cell == "Totals" or (cell == MISSING and any(map(TOTAL.fullmatch, labels))):
            continue
        feature = feature if name == MISSING else name
        if cell == points == MISSING:
            continue
        if feature == MISSING:
            raise KcshellError(f'the bin "{cell}" has no feature; name one in the first row')
        if (number := parse_number(points)) is None:
            found = "no points" if points == MISSING else f'"{points}" as its points'
            raise KcshellError(f'the bin "{cell}" of "{feature}" has {found}; write a number')
        used = bool(parse_number(cells.get("Count", "")))
        yield _CardRow(feature, cell, Fraction(points if number else 0), used)


def _as_optbinning(card: dict[str, FeaturePoints], rows: list[_CardRow], *, has_base: bool) -> list[str]:
    """`Scorecard.score` gives an unseen category the points of Missing. The table omits the intercept."""
    least: dict[str, Fraction] = {}
    bracketed = {row.feature for row in rows if row.bin[0] in "<[("}
    for row in rows:
        least[row.feature] = min(row.points, least.get(row.feature, row.points))
        if row.bin not in (_SPECIAL, "Missing") and row.bin[0] not in "<[(" and row.feature in bracketed:
            raise KcshellError(
                f'the file does not say which codes of "{row.feature}" are "{row.bin}"; write them in its '
                "place, as in [-9 -8], or use kc.convert on the Scorecard"
            )
    if not has_base and not any(least.values()):
        raise KcshellError(
            "every feature's least points are 0, as with optbinning's intercept_based, whose table leaves "
            "the intercept out; add a row with the variable basepoints and the Scorecard's intercept_"
        )
    for each in card.values():
        if not each.intervals and MISSING in each.values:
            each.values.setdefault(OTHER, each.values[MISSING])
    return [
        "read as optbinning's table, which rounds the ends of bins to show_digits; "
        "kc.convert reads them in full from the Scorecard"
    ]


def _as_scorecardpy(card: dict[str, FeaturePoints], special: Sequence[str]) -> list[str]:
    """`scorecard_ply` gives no points to what has no bin. It sees special codes only if all are integers."""
    confirmed = {*map(parse_number, special)}
    for each in card.values():
        whole = all(re.fullmatch(r"-?[0-9]+", value) for value in each.values)
        if each.intervals and not whole and not confirmed >= {*map(parse_number, each.listed)}:
            codes = ", ".join(each.listed)
            raise KcshellError(
                f'the card gives {codes} of "{each.name}" points of their own, which scorecard_ply ignores; '
                f"apply them with --special {codes}, or delete those rows to score as it does"
            )
        each.values.setdefault(MISSING, Fraction())
        if not each.intervals:
            each.values.setdefault(OTHER, Fraction())
    return ["read as scorecardpy's card, in which a missing or unseen value with no bin scores 0"]


def _add_specials(
    card: dict[str, FeaturePoints], rows: list[_CardRow], codes: Sequence[str], *, optbinning: bool
) -> list[str]:
    """optbinning writes a Special bin for every feature. Where no codes fill them, all score the same."""
    for row in rows:
        each = card[row.feature]
        if not optbinning and not each.intervals and not codes:
            each.add_value(_SPECIAL, row.points)
        elif not codes and (row.used or not optbinning or row.points != rows[0].points):
            raise KcshellError(
                f'the file does not say which codes of "{row.feature}" are {_SPECIAL}; name them with '
                "--special, or delete those rows if there are none"
            )
        numeric = each.numeric
        for code in codes:
            if not numeric or parse_number(code) is not None:
                each.add_value(code, row.points)
    if rows and optbinning and not codes:
        return [f"read no code as {_SPECIAL}, since the file lists none; --special names them"]
    return []

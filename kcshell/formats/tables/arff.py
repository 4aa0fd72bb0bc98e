r"""Weka's ARFF, dense and sparse. Only attributes declared numeric are numeric, and declared values are kept.

>>> read(b"@relation r\n@attribute a {007, 8}\n@attribute b real\n@data\n{1 2.50}").row(0)
{'a': '007', 'b': '2.50'}
"""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from kcshell.errors import KcshellError
from kcshell.formats.options import DEFAULTS, Options
from kcshell.formats.tables.cells import check_cells, reserve, tidy
from kcshell.formats.tables.values import typed_table
from kcshell.formats.text import at_line, open_text
from kcshell.models.columns import Column
from kcshell.models.learning.training import flaw_of
from kcshell.models.spelling import MISSING, parse_number
from kcshell.models.table import Table

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[^\s,{}%'"]+|\S""", re.ASCII)
_ESCAPE = re.compile(r"\\(?:([0-3][0-7]{2}|[0-7]{1,2})|(.))")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_NUMERIC = ("numeric", "real", "integer")
_LINES_PER_CHECK = 64


@dataclass
class _ArffAttribute:
    """A column as it is read. `omitted` is the cell that a sparse row leaves out."""

    name: str
    kind: str
    declared: frozenset[str] = frozenset()
    omitted: str | None = None
    texts: dict[str, int] = field(default_factory=dict)
    known: dict[str | None, int] = field(default_factory=dict)
    codes: "array[int]" = field(default_factory=lambda: array("i"))

    def add(self, token: str | None, na: tuple[str, ...]) -> None:
        if token not in self.known:
            self.known[token] = self.texts.setdefault(self._text(token, na), len(self.texts))
        self.codes.append(self.known[token])

    def _text(self, token: str | None, na: tuple[str, ...]) -> str:
        text = self.omitted if token is None else _unquoted(token)
        if text is None:
            raise KcshellError(f'the row leaves out "{self.name}", but a {self.kind} has no default')
        if text in na or (text == "NaN" and self.kind in _NUMERIC):
            return MISSING
        if text != MISSING and self.kind == "nominal" and text not in self.declared:
            raise KcshellError(f'"{text}" is not among the declared values of "{self.name}"')
        if text != MISSING and self.kind in _NUMERIC and parse_number(text) is None:
            raise KcshellError(f'"{self.name}" is numeric, but "{text}" is no number')
        return text

    def column(self) -> Column:
        codes = np.asarray(self.codes)
        return Column(self.name, tuple(self.texts), codes, self.kind not in _NUMERIC, (), bool(self.declared))


def read(data: bytes, options: Options = DEFAULTS) -> Table:
    text, notes = open_text(data, options.encoding)
    attributes: list[_ArffAttribute] = []
    in_data = False
    for line, written in enumerate(text, 1):
        if not line % _LINES_PER_CHECK:
            reserve(options.budget, line * len(attributes), sum(len(each.known) for each in attributes))
        if not (tokens := [token for token in _TOKEN.findall(written) if token[0] != "%"]):
            continue
        try:
            if in_data:
                check_cells((len(attributes[0].codes) + 1) * len(attributes))
                for attribute, token in zip(attributes, _row(tokens, len(attributes)), strict=True):
                    attribute.add(token, options.na or ())
            elif tokens[0].lower() == "@attribute":
                attributes.append(_attribute(tokens[1:], options.na or ()))
            elif tokens[0].lower() == "@data" and attributes and len(tokens) == 1:
                in_data = True
            elif tokens[0].lower() != "@relation":
                raise KcshellError(f'expected @relation, @attribute or then @data, not "{tokens[0][:40]}"')
        except KcshellError as error:
            raise at_line(line, str(error)) from None
    if not in_data:
        raise KcshellError("it has no @data line")
    table = typed_table([attribute.column() for attribute in attributes], options)
    # The values of a column that identifies rows are those rows' own, and must not be saved with others.
    columns = (replace(c, declared=False) if c.declared and flaw_of(c, table) else c for c in table.columns)
    ids = table.identities.ids
    identity = replace(table.identities, ids=replace(ids, declared=False)) if ids else table.identity
    return Table(tuple(columns), (*notes, *table.notes), identity=identity)


def _attribute(tokens: list[str], na: tuple[str, ...]) -> _ArffAttribute:
    match tokens:
        case [name, "{", *listed, "}"] if values := [_unquoted(token) for token in _items(listed)]:
            kept = dict.fromkeys(value for value in values if value not in (MISSING, *na))
            texts = {value: code for code, value in enumerate(kept)}
            return _ArffAttribute(_unquoted(name), "nominal", frozenset(values), values[0], texts)
        case [name, kind, *_] if kind.lower() in _NUMERIC:
            return _ArffAttribute(_unquoted(name), kind.lower(), omitted="0")
        case [name, kind, *_] if kind.lower() in ("string", "date"):
            return _ArffAttribute(_unquoted(name), kind.lower())
    raise KcshellError("an attribute has a name and then numeric, real, integer, string, date or {values}")


def _row(tokens: list[str], width: int) -> list[str | None]:
    """A token for each attribute, or None where a sparse row has none."""
    if len(tokens) > 3 and tokens[-3::2] == ["{", "}"] and parse_number(tokens[-2]) == 1:
        tokens = tokens[: -4 if tokens[-4] == "," and len(tokens) > 4 else -3]
    if "{" in tokens[1:]:
        raise KcshellError(
            "weights of rows other than 1 are not supported; remove the {weight} after the row"
        )
    if tokens[0] != "{":
        if len(cells := [*_items(tokens)]) != width:
            raise KcshellError(f"there are {width} attributes, and this row has {len(cells)} values")
        return [*cells]
    pairs = [*_items(tokens[1:-1])]
    if tokens[-1] != "}" or len(pairs) % 2:
        raise KcshellError("a sparse row is {index value, index value, ...}")
    row: list[str | None] = [None] * width
    for index, token in zip(pairs[::2], pairs[1::2], strict=True):
        if not re.fullmatch("[0-9]{1,9}", index) or int(index) >= width or row[int(index)] is not None:
            raise KcshellError(f'"{index}" is repeated, or is no index from 0 to {width - 1}')
        row[int(index)] = token
    return row


def _items(tokens: list[str]) -> Iterator[str]:
    """The tokens between commas or spaces."""
    previous = ","
    for token in tokens:
        if token == previous == ",":
            raise KcshellError("a value is empty; write ? for a missing one")
        if token != ",":
            yield token
        previous = token


def _unquoted(token: str) -> str:
    if token in ("'", '"', "{", "}"):
        raise KcshellError(f"a {token} has no partner")
    if token[0] in "'\"":
        token = _ESCAPE.sub(lambda m: chr(int(m[1], 8)) if m[1] else _CONTROLS.get(m[2], m[2]), token[1:-1])
    return tidy(token) or MISSING

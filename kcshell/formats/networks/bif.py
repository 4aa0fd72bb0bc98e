"""BIF, the Bayesian Interchange Format, written as bnlearn writes it. `bif.lark` has the grammar."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from kcshell.arrays import Floats
from kcshell.budget import Budget
from kcshell.errors import suggestion
from kcshell.formats.networks.checks import RawTable
from kcshell.formats.networks.definitions import Family, Numbers
from kcshell.formats.networks.reading import build, parse_blocks
from kcshell.formats.networks.states import KEYWORDS, Declaration
from kcshell.formats.networks.writing import Spelling, SpeltVariable, nodes_of, row_texts
from kcshell.formats.options import DEFAULTS, Options
from kcshell.formats.text import at_line, encoded, open_text
from kcshell.models.classifier import Classifier
from kcshell.models.network import Network

_WORD = "[A-Za-z_][A-Za-z0-9_.-]*"
_KEYWORD = f"^(?:{'|'.join(KEYWORDS)})$"
_SPELLING = Spelling(
    "BIF",
    re.compile(_WORD),
    re.compile(f"(?!{_KEYWORD}){_WORD}|-?[0-9]{{1,9}}"),
    re.compile(f"{_KEYWORD}|(?:table|default)(?=[0-9eE.-])"),
)
"""pyAgrum reads no quotes, and only whole numbers. pgmpy takes `defaulted` for a keyword and a number."""


def read(data: bytes, options: Options = DEFAULTS) -> Network | Classifier:
    """The network in a BIF file."""
    text, notes = open_text(data, options.encoding)
    blocks = parse_blocks(text.read(), "BIF", _Blocks, options.budget)
    declarations = [block for block in blocks if isinstance(block, Declaration)]
    definitions = [block for block in blocks if isinstance(block, _ProbabilityBlock)]
    return build(declarations, definitions, options.budget, notes)


@dataclass(frozen=True, eq=False)
class TableEntry:
    """A `row` for the `given` states of the parents, a whole `table`, or a `default` row."""

    kind: str
    line: int
    given: Sequence[tuple[str, ...]]
    text: str


@dataclass(frozen=True)
class _ProbabilityBlock:
    family: Family
    entries: Sequence[TableEntry]

    def fill(self, rows: RawTable, states: Sequence[Sequence[str]], budget: Budget) -> None:
        positions = [{state: i for i, state in enumerate(spelt)} for spelt in states]
        for entry in sorted(self.entries, key=lambda entry: entry.kind == "default"):
            plain = re.sub(r"/(?:/.*|\*[\s\S]*?\*/)", " ", entry.text).replace(",", " ")
            _enter(entry, Numbers.parse(plain, entry.line, budget).values, rows, positions)


def _enter(entry: TableEntry, numbers: Floats, rows: RawTable, states: Sequence[dict[str, int]]) -> None:
    """A `table` lists every row, the child's state changing slowest; a `default` fills those not listed."""
    expected = rows.table.size if entry.kind == "table" else rows.child.arity
    if len(numbers) != expected:
        raise at_line(entry.line, f'"{rows.child.name}" needs {expected} numbers here, not {len(numbers)}')
    if entry.kind == "default":
        rows.table[rows.lines == 0] = numbers
        rows.lines[rows.lines == 0] = entry.line
        return
    where = () if entry.kind == "table" else _position(entry, rows, states)
    if earlier := rows.lines[where].max():
        raise at_line(entry.line, f'this row of "{rows.child.name}" was given on line {earlier}')
    rows.table[where] = numbers.reshape(rows.child.arity, -1).T.reshape(rows.table[where].shape)
    rows.lines[where] = entry.line


def _position(entry: TableEntry, rows: RawTable, states: Sequence[dict[str, int]]) -> tuple[int, ...]:
    given, name = _split(entry.given, len(states)), rows.child.name
    if len(given) != len(states):
        raise at_line(entry.line, f'"{name}" has {len(states)} parents, and this row names {len(given)}')
    for state, known, parent in zip(given, states, rows.parents, strict=True):
        if state not in known:
            raise at_line(entry.line, f'"{parent.name}" has no state "{state}"{suggestion(state, known)}')
    return tuple(known[state] for state, known in zip(given, states, strict=True))


def write(value: object, budget: Budget) -> bytes:
    """A network or a classifier."""
    nodes = nodes_of(value, _SPELLING, budget)
    states = {node.declaration.name: node.declaration.states for node in nodes}
    lines = ["network unknown {", "}"]
    for node in nodes:
        lines += _declaration(node.declaration)
    for node in nodes:
        lines += _definition(node, [states[name] for name in node.parents], budget)
    return encoded(lines)


def _declaration(declaration: Declaration) -> Iterator[str]:
    yield f"variable {declaration.name} {{"
    yield f"  type discrete [ {len(declaration.states)} ] {{ {', '.join(declaration.states)} }};"
    yield from (f'  property {key} = "{text}";' for key, text in declaration.properties.items())
    yield "}"


def _definition(node: SpeltVariable, states: Sequence[Sequence[str]], budget: Budget) -> Iterator[str]:
    """The first parent changes fastest, and every number reads back as the same float."""
    given = f" | {', '.join(node.parents)}" if node.parents else ""
    yield f"probability ( {node.declaration.name}{given} ) {{"
    rows = row_texts(np.moveaxis(node.table.T, 0, -1), budget, ", ")
    for backwards, row in zip(product(*reversed(states)), rows, strict=True):
        head = f"({', '.join(reversed(backwards))})" if states else "table"
        yield f"  {head} {row};"
    yield "}"


def _split(groups: Sequence[tuple[str, ...]], count: int) -> tuple[str, ...]:
    """The names in groups of words between commas. With no commas, spaces separate `count` names."""
    return groups[0] if len(groups) == 1 and count > 1 else tuple(map(" ".join, groups))


def _name(token: str) -> str:
    return token.strip('"')


def _entry(kind: str, parts: list[Any]) -> TableEntry:
    return TableEntry(kind, parts[-1].line, parts[0] if kind == "row" else (), parts[-1])


class _Blocks:
    """The parser calls the method named after each rule with that rule's parts."""

    row = staticmethod(partial(_entry, "row"))
    table = staticmethod(partial(_entry, "table"))
    default = staticmethod(partial(_entry, "default"))

    def plain_row(self, parts: list[Any]) -> TableEntry:
        given, _, numbers = parts[0][1:-1].partition(")")
        return TableEntry("row", parts[0].line, [(state.strip(),) for state in given.split(",")], numbers)

    def words(self, tokens: list[str]) -> tuple[str, ...]:
        return tuple(map(_name, tokens))

    parents = words
    names = tuple

    def properties(self, tokens: list[str]) -> dict[str, str]:
        pairs = (token.removeprefix("property").partition("=") for token in tokens)
        return {key.strip('" \t'): value.strip('"; \t') for key, _, value in pairs}

    def variable(self, parts: list[Any]) -> Declaration:
        name, before, count, states, after = parts
        states = _split(states, int(count))
        if len(states) != int(count):
            raise at_line(name.line, f'"{_name(name)}" declares {count} states and lists {len(states)}')
        return Declaration(_name(name), name.line, states, before | after)

    def probability(self, parts: list[Any]) -> _ProbabilityBlock:
        name, parents, *entries = parts
        return _ProbabilityBlock(Family(_name(name), name.line, parents), tuple(entries))

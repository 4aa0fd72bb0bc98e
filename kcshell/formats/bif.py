"""BIF, the Bayesian Interchange Format, written as bnlearn writes it.

BIF knows only named states. Two properties of a variable, which other programs ignore, keep the
rest: `property cuts = "27 40";` makes its states bins, and `property kind = "nominal";` keeps
states that look like numbers as text.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from kcshell.errors import KcshellError, suggestion
from kcshell.formats.bif_syntax import Declaration, Definition, Entry, parse
from kcshell.formats.networks import Rows, assemble, table_shape
from kcshell.formats.text import at_line, open_text
from kcshell.models.classifier import Classifier
from kcshell.models.features import MISSING, Feature, format_number, parse_number
from kcshell.models.network import Network, Variable

_WORD = re.compile(r'(?!.*/[/*])[^\s,;|(){}"]+')


def read(data: bytes) -> Network:
    """The network in a BIF file."""
    text, notes = open_text(data)
    declarations, definitions = parse(text.read())
    features: dict[str, Feature] = {}
    for declaration in declarations:
        if declaration.name in features:
            raise at_line(declaration.line, f'"{declaration.name}" is declared twice')
        features[declaration.name] = _feature(declaration)
    tables: dict[str, Rows] = {}
    for definition in definitions:
        if definition.name in tables:
            raise at_line(definition.line, f'"{definition.name}" has a second probability block')
        tables[definition.name] = _rows(definition, features)
    for declaration in declarations:
        if declaration.name not in tables:
            raise at_line(declaration.line, f'"{declaration.name}" has no probability block')
    network = assemble([tables[name] for name in features])
    return Network(network.variables, (*notes, *network.notes))


def _feature(declaration: Declaration) -> Feature:
    name, states, line = declaration.name, declaration.states, declaration.line
    if len(states) != declaration.count:
        raise at_line(line, f'"{name}" declares {declaration.count} states and lists {len(states)}')
    if len(set(states)) < len(states):
        raise at_line(line, f'"{name}" lists a state twice')
    if declaration.properties.get("kind") == "nominal":
        return Feature(name, states)
    if "cuts" not in declaration.properties:
        return Feature.of_states(name, states)
    cuts = [cut for text in declaration.properties["cuts"].split() if (cut := parse_number(text)) is not None]
    feature = Feature.binned(name, cuts, missing=MISSING in states)
    if _states(feature) != states:
        raise at_line(line, f'the states of "{name}" do not match its cuts; remove that property')
    return feature


def _rows(definition: Definition, features: dict[str, Feature]) -> Rows:
    for name in (definition.name, *definition.parents):
        if name not in features:
            raise at_line(definition.line, f'no variable "{name}" is declared{suggestion(name, features)}')
    child, parents = features[definition.name], tuple(features[name] for name in definition.parents)
    shape = table_shape(child, parents, definition.line)
    rows = Rows(child, parents, definition.line, np.zeros(shape), np.zeros(shape[:-1], np.int64))
    states = [{state: i for i, state in enumerate(_states(parent))} for parent in parents]
    for position, parent in zip(states, parents, strict=True):
        position.update({value: i for i, value in enumerate(parent.values)})
    for entry in sorted(definition.entries, key=lambda entry: entry.kind == "default"):
        _enter(entry, rows, states)
    return rows


def _enter(entry: Entry, rows: Rows, states: Sequence[dict[str, int]]) -> None:
    """A `table` lists every row, the child's state changing slowest; a `default` fills those not listed."""
    expected = rows.table.size if entry.kind == "table" else rows.child.arity
    if len(entry.numbers) != expected:
        raise at_line(
            entry.line, f'"{rows.child.name}" needs {expected} numbers here, not {len(entry.numbers)}'
        )
    if entry.kind == "default":
        rows.table[rows.lines == 0] = entry.numbers
        rows.lines[rows.lines == 0] = entry.line
        return
    where = () if entry.kind == "table" else _position(entry, rows, states)
    if rows.lines[where].any():
        raise at_line(
            entry.line, f'this row of "{rows.child.name}" was given on line {rows.lines[where].max()}'
        )
    rows.table[where] = entry.numbers.reshape(rows.child.arity, -1).T.reshape(rows.table[where].shape)
    rows.lines[where] = entry.line


def _position(entry: Entry, rows: Rows, states: Sequence[dict[str, int]]) -> tuple[int, ...]:
    given = entry.given.split_into(len(states))
    if len(given) != len(states):
        raise at_line(
            entry.line, f'"{rows.child.name}" has {len(states)} parents, and this row names {len(given)}'
        )
    for state, known, parent in zip(given, states, rows.parents, strict=True):
        if state not in known:
            raise at_line(entry.line, f'"{parent.name}" has no state "{state}"{suggestion(state, known)}')
    return tuple(known[state] for state, known in zip(given, states, strict=True))


def write(value: object) -> bytes:
    """A network, or a classifier that `classifier --class` makes again from its network."""
    network = _network(value)
    states = {feature.name: [_spell(state) for state in _states(feature)] for feature in network.features}
    lines = ["network unknown {", "}"]
    for feature in network.features:
        lines += _declaration(feature, states[feature.name])
    for variable in network.variables:
        lines += _definition(variable, [states[name] for name in variable.parents])
    return "\n".join([*lines, ""]).encode()


def _network(value: object) -> Network:
    if isinstance(value, Network):
        return value
    if not isinstance(value, Classifier):
        raise KcshellError("BIF holds only networks and classifiers")
    if value.threshold is not None:
        raise KcshellError(
            "BIF cannot hold a threshold, so decisions would change; save the model without it"
        )
    if len(value.features) + 1 < len(value.network.variables):
        raise KcshellError(
            "BIF cannot say which variables are summed out, so decisions would change; save the network"
        )
    return value.network


def _states(feature: Feature) -> tuple[str, ...]:
    """The values as BIF states. Bins get words, since other programs cannot read brackets and commas."""
    if feature.cuts is None:
        return feature.values
    cuts = [format_number(cut) for cut in feature.cuts]
    last = f"above_{cuts[-1]}" if cuts else "any"
    return (*(f"upto_{cut}" for cut in cuts), last, *feature.values[len(cuts) + 1 :])


def _spell(name: str) -> str:
    if re.search(r'["\x00-\x1f]', name):
        raise KcshellError(
            f"BIF cannot spell {name!r}, for its quotation mark or control character; rename it"
        )
    return name if _WORD.fullmatch(name) else f'"{name}"'


def _declaration(feature: Feature, states: Sequence[str]) -> Iterator[str]:
    yield f"variable {_spell(feature.name)} {{"
    yield f"  type discrete [ {feature.arity} ] {{ {', '.join(states)} }};"
    if feature.cuts is not None:
        yield f'  property cuts = "{" ".join(map(format_number, feature.cuts))}";'
    elif not feature.numeric and Feature.of_states(feature.name, feature.values).numeric:
        yield '  property kind = "nominal";'
    yield "}"


def _definition(variable: Variable, states: Sequence[Sequence[str]]) -> Iterator[str]:
    """The first parent changes fastest, and every number reads back as the same float."""
    given = f" | {', '.join(map(_spell, variable.parents))}" if variable.parents else ""
    yield f"probability ( {_spell(variable.name)}{given} ) {{"
    rows = np.moveaxis(variable.table.T, 0, -1).reshape(-1, variable.feature.arity).tolist()
    for backwards, row in zip(product(*reversed(states)), rows, strict=True):
        head = f"({', '.join(reversed(backwards))})" if states else "table"
        yield f"  {head} {', '.join(map(repr, row))};"
    yield "}"

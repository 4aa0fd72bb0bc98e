"""What the readers of networks share: parsing by a grammar, and building a network from its parts."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np

from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError, suggestion
from kcshell.formats.networks.bins import with_bins
from kcshell.formats.networks.checks import (
    BYTES_PER_CHARACTER,
    MAX_TOTAL_CELLS,
    RawTable,
    assemble,
    table_shape,
)
from kcshell.formats.networks.definitions import Definition
from kcshell.formats.networks.states import Declaration, feature_of
from kcshell.formats.text import at_line
from kcshell.models.classifier import Classifier
from kcshell.models.derivation import classifier_from, with_threshold
from kcshell.models.features import Feature
from kcshell.models.network import Network
from kcshell.models.spelling import parse_number

if TYPE_CHECKING:
    from lark import Lark

_BYTES_PER_CELL = 32
"""A table, the lines of its rows, their sums, and the normalised table."""


def build(
    declarations: Sequence[Declaration],
    definitions: Sequence[Definition],
    budget: Budget,
    notes: Sequence[str] = (),
) -> Network | Classifier:
    """The network, or its classifier if a variable has a threshold."""
    declared = _by_name(declarations)
    features = {name: feature_of(declaration) for name, declaration in declared.items()}
    _by_name([replace(declared[name], name=feature.name) for name, feature in features.items()])
    tables: dict[str, RawTable] = {}
    shapes = _shapes(definitions, features)
    budget.reserve(_BYTES_PER_CELL * sum(map(math.prod, shapes)), "the tables of this network")
    for definition, shape in zip(definitions, shapes, strict=True):
        budget.check()
        family = definition.family
        if family.name in tables:
            raise at_line(family.line, f'"{family.name}" has a second probability block')
        parents = tuple(features[name] for name in family.parents)
        empty = np.zeros(shape), np.zeros(shape[:-1], np.int64)
        rows = RawTable(features[family.name], parents, family.line, *empty)
        definition.fill(rows, [declared[name].states for name in family.parents], budget)
        tables[family.name] = rows
    for name, declaration in declared.items():
        if name not in tables:
            raise at_line(declaration.line, f'"{name}" has no probability block')
    network = assemble([tables[name] for name in declared], budget)
    properties = {features[name].name: declaration.properties for name, declaration in declared.items()}
    first = any(given.get("kcshell_ties") == "first" for given in properties.values())
    network = replace(
        with_bins(network, {features[name].name for name in declared if declared[name].explicit}),
        notes=(*notes, *network.notes),
        latent=tuple(name for name, given in properties.items() if given.get("kcshell_latent") == "true"),
        ties="first" if first else "last",
    )
    return _with_threshold(network, declarations, budget)


def _by_name(declarations: Sequence[Declaration]) -> dict[str, Declaration]:
    declared: dict[str, Declaration] = {}
    for declaration in declarations:
        if declaration.name in declared:
            raise at_line(declaration.line, f'"{declaration.name}" is declared twice')
        declared[declaration.name] = declaration
    return declared


def _shapes(definitions: Sequence[Definition], features: dict[str, Feature]) -> list[tuple[int, ...]]:
    """The shapes of the tables, if together they may be allocated."""
    shapes, total = [], 0
    for family in (definition.family for definition in definitions):
        for name in (family.name, *family.parents):
            if name not in features:
                raise at_line(family.line, f'no variable "{name}" is declared{suggestion(name, features)}')
        shapes.append(table_shape(features[family.name], [features[p] for p in family.parents], family.line))
        if (total := total + math.prod(shapes[-1])) > MAX_TOTAL_CELLS:
            raise at_line(family.line, f"the tables together may have at most {MAX_TOTAL_CELLS:,} numbers")
    return shapes


def _with_threshold(
    network: Network, declarations: Sequence[Declaration], budget: Budget
) -> Network | Classifier:
    """`kcshell_threshold` has a level and then the state that is decided from that level up."""
    marked = [i for i, each in enumerate(declarations) if "kcshell_threshold" in each.properties]
    if not marked:
        return network
    declaration, target = declarations[marked[-1]], network.features[marked[-1]]
    text, _, state = declaration.properties["kcshell_threshold"].partition(" ")
    labels = dict(zip(map(quote, declaration.states), feature_of(declaration).values, strict=True))
    try:
        if len(marked) > 1 or state not in labels or (level := parse_number(text)) is None:
            raise KcshellError(
                "kcshell_threshold must be on one variable, with a number and one of its states"
            )
        model = with_threshold(classifier_from(network, target.name, None, budget), labels[state], level)
    except BudgetError:
        raise
    except KcshellError as error:
        raise at_line(declaration.line, str(error)) from None
    return replace(model, notes=network.notes)


def parse_blocks(text: str, format: str, builder: type, budget: Budget) -> list[Any]:
    """The outermost parts of a text. Each rule's parts go to the builder's method of that name."""
    from lark import UnexpectedInput

    budget.reserve(BYTES_PER_CHARACTER * len(text), f"reading {format}")
    try:
        parser, last = _parser(format, builder).parse_interactive(text), None
        for last in parser.iter_parse():  # noqa: B007
            budget.check()
        blocks: list[Any] = parser.feed_eof(last).children  # type: ignore[no-untyped-call]
        return blocks
    except UnexpectedInput as error:
        if getattr(getattr(error, "token", None), "type", None) == "$END":
            raise at_line(error.line, "the file ends inside a block; is it cut short?") from None
        found = text[error.pos_in_stream :][:30].splitlines()[0]
        message = f"{found!r} is not {format} here; is a bracket or semicolon missing?"
        raise at_line(error.line, message) from None


@cache
def _parser(format: str, builder: type) -> "Lark":
    from lark import Lark

    return Lark.open_from_package(__package__, f"{format.lower()}.lark", parser="lalr", transformer=builder())

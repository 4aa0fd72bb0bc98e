"""Whether a verdict rests on leaving out values that a model lacks.

A model knows the values of its training rows, and `predict` sums out any other. Searches keep to the known
ones. So before a proof of absence counts, the search is repeated over the other values, where a model is
taken to decide anything at all. Those values are the ones that another of the query's models knows and,
for a feature that the query names, the ones that a table has.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.columns import Column
from kcshell.models.features import Feature, Instance
from kcshell.models.spelling import MISSING, parse_interval
from kcshell.models.table import Table
from kcshell.reasoning.compiled import DiagramFormula
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.encoding.space import Space, UnreadValueError, by_name, exact_readers, readers_in
from kcshell.reasoning.formulas import (
    Decision,
    Exists,
    Formula,
    Member,
    Threshold,
    all_of,
    any_of,
    models_in,
    named_features,
    subformulas,
)
from kcshell.reasoning.queries.relaxation import Relaxation, unread_values
from kcshell.reasoning.solving.rows import RowEvaluator, free_names
from kcshell.reasoning.solving.witnesses import search_input

LACKING_VALUES = "lacking-values"
"""The method of a witness that was found among the values that a model lacks."""

_MOST_ROWS = 10_000
"""At most this many rows of a table are tried with a lacking value in place of their own."""


class LackingValueError(KcshellError):
    """Nothing is proved of `instance`, since it has a value that a model lacks."""

    def __init__(self, instance: Instance, name: str, value: str, others: int) -> None:
        more = f", and {others:,} more" if others else ""
        super().__init__(
            f'a model lacks the value "{value}" of "{name}"{more}, so nothing is proved of such inputs; '
            "exclude them with `assume` or --given, or learn from rows that have them"
        )
        self.instance = instance


def decidable_tables(formulas: Sequence[Formula], tables: Sequence[Table]) -> list[Table]:
    """The `covering_tables`, with the rows that the models decide. They keep the texts of the others."""
    return [_decided_rows(table, all_of(formulas)) for table in covering_tables(formulas, tables)]


def covering_tables(formulas: Sequence[Formula], tables: Sequence[Table]) -> list[Table]:
    """Those of the tables, and of the models' training tables, that have every feature of the models."""
    models = models_in(*formulas)
    names = {feature.name for model in models for feature in model.features}
    found = dict.fromkeys([*tables, *(model.training for model in models if model.training)])
    return [table for table in found if names <= table.by_name.keys()]


def _columns_in(tables: Iterable[Table], space: Space) -> Iterator[Table]:
    """Each table that has all the space's features, with just those."""
    for table in tables:
        if space.features and space.features.keys() <= table.by_name.keys():
            yield Table(tuple(map(table.column, space.features)))


def outside_rows(tables: Iterable[Table], space: Space) -> Iterator[Table]:
    """The rows of each table that no input of the space stands for."""
    for table in _columns_in(tables, space):
        rows = np.zeros(len(table), np.bool_)
        for name, feature in space.features.items():
            if feature.catch_all is not None:  # a formula may take such a value for another spelling
                rows |= table.column(name).encode(feature) < 0
            elif any(feature.read(text) is None for text in _texts(table, feature)):
                rows |= table.column(name).read(feature) < 0
        if rows.any():
            yield table.select(rows)


def summed_out(witness: Instance, space: Space) -> str:
    """The note on a witness from outside the space."""
    lacking = [f'"{v}" of "{n}"' for n, v in witness.items() if space.features[n].read(v) is None]
    if not lacking:
        return "the witness has a value that a model does not list, and reads as any other"
    return f"the witness has a value that a model lacks, and `predict` sums out: {', '.join(lacking)}"


def constraints_of(formula: Formula) -> list[Formula]:
    """The conjuncts that only compare features with values."""
    opaque = Decision | DiagramFormula | Threshold | Exists
    return [part for part in conjuncts(formula) if not any(isinstance(p, opaque) for p in subformulas(part))]


class Coverage:
    """The values that `space` leaves out of a query on `formula` under `given`.

    `lacking` has them by feature, except those that `given` excludes outright.
    """

    def __init__(
        self,
        formula: Formula,
        given: Formula,
        space: Space,
        tables: Sequence[Table],
        budget: Budget,
        varied: Collection[str] = (),
    ) -> None:
        self.formula, self.given, self.space, self.tables, self.budget = formula, given, space, tables, budget
        mentions, readers = by_name(named_features(formula, given)), by_name(readers_in(formula, given))
        exact = {feature.name for feature in exact_readers(formula, given)}
        self.lacking: dict[str, tuple[str, ...]] = {}
        for name in dict.fromkeys([*space.ignored, *mentions, *varied]):
            values = [value for reader in readers.get(name, ()) for value in reader.values]
            values += [
                value for value in space.ignored.get(name, ()) if name in exact and parse_interval(value)
            ]
            if name not in exact and (name in mentions or name in varied):
                values += [value for mention in mentions.get(name, ()) for value in mention.values]
                values += [text for table in tables for text in _texts(table, space.features[name])]
            if found := self._allowed(name, unread_values(space.features[name], values, name in exact)):
                self.lacking[name] = found

    @cached_property
    def _constraints(self) -> list[tuple[set[str], Formula]]:
        return [(free_names(part), part) for part in constraints_of(self.given)]

    def _allowed(self, name: str, values: tuple[str, ...]) -> tuple[str, ...]:
        if not values:
            return ()
        own = all_of(part for names, part in self._constraints if names == {name})
        marks = RowEvaluator(Table((Column.of(name, values),)), self.budget.untimed).holds(own)
        return tuple(value for value, allowed in zip(values, marks, strict=True) if allowed)

    @cached_property
    def wide(self) -> Space:
        """The space with the lacking values."""
        features, ignored = dict(self.space.features), dict(self.space.ignored)
        for name, values in self.lacking.items():
            joined = sorted((*features[name].values, *values), key=lambda value: value == MISSING)
            features[name], ignored[name] = replace(features[name], values=tuple(joined)), values
        return replace(self.space, features=features, ignored=ignored)

    @cached_property
    def _relaxation(self) -> Relaxation:
        return Relaxation(self.wide, self.lacking)

    def outside(self, names: Collection[str]) -> Formula:
        """The inputs at which one of these features has a lacking value."""
        features = self.wide.features
        return any_of(
            Member(features[n], frozenset(values)) for n, values in self.lacking.items() if n in names
        )

    def possible_input(self, formula: Formula) -> Instance | None:
        """An input of the wide space that satisfies the formula, for some decisions on the lacking values."""
        return self._search(self._relaxation.bounds(formula)[1])

    def _search(self, formula: Formula) -> Instance | None:
        choices = {choice.name: choice for choice in self._relaxation.choices.values()}
        found = search_input(
            formula, replace(self.wide, features={**self.wide.features, **choices}), self.budget
        ).witness
        return found and {name: found[name] for name in self.wide.features}

    @cached_property
    def _quantified(self) -> list[str]:
        quantifiers = (part for part in subformulas(self.formula, self.given) if isinstance(part, Exists))
        return [f.name for part in quantifiers for f in part.features if f.name in self.lacking]

    def require_presence(self) -> None:
        """After a witness was found: refuse it if it may depend on the values that a quantifier left out."""
        if self._quantified:
            surely = self._relaxation.bounds(self.formula & self.given)[0]
            if self._search(surely & ~self.outside(self.lacking)) is None:
                raise self.refusal({})

    def overlooked_input(self) -> Instance | None:
        """After a proof of absence: an input outside the space that `predict` shows to satisfy the query.

        Raises `LackingValueError` if such an input may exist but none is found.
        """
        wanted = self.formula & self.given
        if found := self._first(wanted, outside_rows(self.tables, self.space)):
            return found
        if not self.lacking:
            return None
        suspect = self.possible_input(wanted if self._quantified else wanted & self.outside(self.lacking))
        if suspect is None:
            return None
        named = {*self.lacking, *(feature.name for feature in named_features(wanted))}
        values = {name: value for name, value in suspect.items() if name in named}
        tables = _columns_in(self.tables, self.space)
        overwritten = (table.select(slice(_MOST_ROWS)).with_values(values) for table in tables)
        if found := self._first(wanted, [*overwritten, Table.of_one(suspect)]):
            return found
        raise self.refusal(suspect)

    def _first(self, formula: Formula, tables: Iterable[Table]) -> Instance | None:
        for table in filter(len, (_decided_rows(table, formula) for table in tables)):
            with suppress(UnreadValueError):
                if (holds := RowEvaluator(table, self.budget, self.space).holds(formula)).any():
                    if self._quantified:  # the row's quantifiers left values out
                        raise self.refusal({})
                    return table.row(int(holds.argmax()))
        return None

    def refusal(self, *instances: Instance) -> LackingValueError:
        """The error that names a lacking value of these inputs, or else one that a quantifier left out."""
        present = [(n, each[n]) for each in instances for n in self.lacking if each.get(n) in self.lacking[n]]
        name, value = present[0] if present else (self._quantified[0], self.lacking[self._quantified[0]][0])
        return LackingValueError(instances[0], name, value, len(self.lacking[name]) - 1)


def _decided_rows(table: Table, formula: Formula) -> Table:
    """Without the rows that `predict` refuses, since a model with no distribution sums nothing out."""
    features = (f for model in models_in(formula) if model.distribution is None for f in model.features)
    lacking = (f for f in features if any(f.read(text) is None for text in _texts(table, f)))
    read = [table.column(feature.name).read(feature) >= 0 for feature in lacking]
    return table.select(np.logical_and.reduce(read)) if read else table


def _texts(table: Table, feature: Feature) -> Sequence[str]:
    """The texts of the feature's column that may be lacking."""
    if (column := table.by_name.get(feature.name)) is None:
        return ()
    if feature.numeric and column.numbers is not None:
        return [MISSING] if MISSING in column.texts else []
    return column.texts

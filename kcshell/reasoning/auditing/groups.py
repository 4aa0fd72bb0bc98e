"""The groups that `fairness` compares, and the moves of an input from one group to another."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from kcshell.arrays import Bools, Indices
from kcshell.budget import Budget
from kcshell.errors import KcshellError, suggestion
from kcshell.models.classifier import Classifier
from kcshell.models.columns import Column
from kcshell.models.features import Feature, Histogram
from kcshell.models.learning.binning import quantile_cuts
from kcshell.models.network import Network
from kcshell.models.spelling import MISSING
from kcshell.models.table import Table
from kcshell.reasoning.auditing.changes import Change, affected_inputs
from kcshell.reasoning.auditing.policies import features_of, outcomes_on, training_of
from kcshell.reasoning.compiled import GeneratorObdd
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.encoding.space import build_space
from kcshell.reasoning.formulas import (
    Formula,
    Subject,
    all_of,
    any_of,
    as_formula,
    exists,
    member,
    models_in,
    outcome_formulas,
)
from kcshell.reasoning.solving.rows import RowEvaluator, free_names, holds_in, rows_for

UNREAD = "the model reads nothing that makes these groups, so that alone alters no decision; a proxy may"
NO_MOVE = "no input can change its group alone within what is assumed or given, so `altered` has no value"
NO_RATIO = "a ratio has no value, since the rate that it divides by is 0"

_MOST_INTERSECTIONS = 10_000

_QUANTILES = 4
"""A column of many numbers that the model does not read is grouped by its quartiles."""

_MOST_CASES = 1024
"""Up to this many combinations of values are tried on all rows at once; beyond it, each row is searched."""


def find_feature(name: str, model: Subject, under: object) -> Feature:
    """The model's feature of this name, or else the distribution's, or else the training table's."""
    known: list[str] = []
    for source in (*models_in(as_formula(model)), under, training_of(model)):
        if isinstance(source, Table):
            if name in source.by_name:
                return _quantiles(source.column(name))
            known += source.by_name
        elif isinstance(source, Classifier | Network | GeneratorObdd):
            for feature in source.features:
                if feature.name == name:
                    return feature
                known.append(feature.name)
    if found := next((feature for feature in features_of(model) if feature.name == name), None):
        return found
    raise KcshellError(f'neither the model nor the distribution has "{name}"{suggestion(name, known)}')


def _quantiles(column: Column) -> Feature:
    if column.feature.cuts is None or column.numbers is None:
        return column.feature
    numbers, counts = np.unique(column.numbers[column.codes[~column.missing]], return_counts=True)
    cuts = quantile_cuts(Histogram(numbers, counts.astype(np.int32)), _QUANTILES)
    return Feature.binned(column.name, cuts, missing=MISSING in column.texts)


def group_formulas(by: Feature | Formula) -> dict[str, Formula]:
    if isinstance(by, Formula):
        return {"true": by, "false": ~by}
    return {value: member(by, [value]) for value in by.values}


def _group_rows(by: Feature | Formula, rows: RowEvaluator) -> tuple[Sequence[str], Indices]:
    """The groups' names, and each row's group. A value that the feature lacks is a group of its own."""
    if isinstance(by, Formula):
        return list(group_formulas(by)), (~rows.holds(by)).astype(np.int32)
    column = rows.table.column(by.name)
    codes = column.encode(by)
    others, positions = np.unique(column.codes[codes < 0], return_inverse=True)
    codes[codes < 0] = by.arity + positions
    return [*by.values, *(column.texts[code] for code in others)], codes


def group_notes(names: Collection[str], kept: Collection[str]) -> tuple[str, ...]:
    """Name the empty groups. Unless two others remain, there is nothing to compare."""
    if len(kept) < 2:
        found = f'only the group "{next(iter(kept))}"' if kept else "no group"
        raise KcshellError(f"{found} occurs here, and fairness needs two to compare")
    empty = [name for name in names if name not in kept]
    return (f"left out the groups that are empty here: {listed(empty)}",) if empty else ()


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")


def rows_within(table: Table, given: Formula, budget: Budget, *formulas: Formula) -> RowEvaluator:
    """Evaluates these formulas on the rows that satisfy `given`."""
    space, allowed = rows_for(table, budget, *formulas).space, holds_in(given, table, budget)
    if not allowed.any():
        raise KcshellError("no row of the table satisfies what is assumed or given")
    return RowEvaluator(table.select(allowed), budget, space)


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each of the `parts` divides the inputs. A group is an intersection, with a name such as `a & b`."""

    parts: tuple[Feature | Formula, ...]

    @classmethod
    def of(cls, by: Sequence[str | Formula], model: Subject, under: object) -> "Grouping":
        if not by:
            raise KcshellError("`by` is empty; name at least one feature or formula")
        return cls(tuple(find_feature(part, model, under) if isinstance(part, str) else part for part in by))

    @property
    def features(self) -> set[str]:
        """The names of those that make the groups."""
        return set().union(*(free_names(p) if isinstance(p, Formula) else {p.name} for p in self.parts))

    def formulas(self) -> dict[str, Formula]:
        parts = [*map(group_formulas, self.parts)]
        groups = map(all_of, product(*(part.values() for part in parts)))
        return dict(zip(_intersections(parts), groups, strict=True))

    def on_rows(self, rows: RowEvaluator) -> tuple[Sequence[str], Indices]:
        """The groups' names, and each row's group."""
        values, codes = zip(*(_group_rows(part, rows) for part in self.parts), strict=True)
        return _intersections(values), np.ravel_multi_index(codes, [*map(len, values)]).astype(np.int32)

    def reference(self, values: Sequence[str], groups: Collection[str]) -> str | None:
        """The one of these groups that has the values, of which there is one for each part."""
        if not values:
            return None
        if len(values) != len(self.parts):
            raise KcshellError(
                f"--reference takes one value for each feature or formula, so {len(self.parts)} here"
            )
        name = " & ".join(
            part.values[at] if isinstance(part, Feature) and (at := part.find(value)) is not None else value
            for part, value in zip(self.parts, values, strict=True)
        )
        if name not in groups:
            raise KcshellError(f'the reference group "{name}" does not occur here{suggestion(name, groups)}')
        return name


def _intersections(parts: Sequence[Collection[str]]) -> list[str]:
    if len(parts) > 1 and (size := math.prod(map(len, parts))) > _MOST_INTERSECTIONS:
        raise KcshellError(f"these make {size:,} groups, and the most is {_MOST_INTERSECTIONS:,}; use fewer")
    names = [" & ".join(values) for values in product(*parts)]
    if len(set(names)) < len(names):
        raise KcshellError('two groups would have one name, since values hold " & "; group by formulas')
    return names


@dataclass(frozen=True, eq=False)
class Moves:
    """Changes to `features` alone that take an input to another group, and that satisfy `given`.

    The input satisfies the query's condition, so `given` has only those conjuncts that a change can break.
    """

    model: Subject
    by: Grouping
    given: Formula
    features: tuple[Feature, ...]

    @classmethod
    def of(cls, model: Subject, by: Grouping, given: Formula) -> "Moves | None":
        """None if the model reads none of the features that make the groups."""
        if by.features.isdisjoint(read := free_names(as_formula(model))):
            return None
        # A classifier's own features have its bins. A formula's tests need not cut a number where groups do.
        own = read if isinstance(model, Classifier) else set()
        others = (part for part in by.parts if isinstance(part, Formula) or part.name not in own)
        tests = (
            part if isinstance(part, Formula) else any_of(group_formulas(part).values()) for part in others
        )
        space = build_space([as_formula(model), given, *tests])
        breakable = all_of(part for part in conjuncts(given) if not by.features.isdisjoint(free_names(part)))
        return cls(model, by, breakable, tuple(space.features[name] for name in sorted(by.features)))

    @property
    def _sides(self) -> list[Formula]:
        """An input changes its group by leaving one of these."""
        return [side for part in self.by.parts for side in group_formulas(part).values()]

    @property
    def possible(self) -> Formula:
        """The inputs that have a move."""
        return any_of(side & exists(self.features, self.given & ~side) for side in self._sides)

    @property
    def altering(self) -> Formula:
        """Of the inputs that satisfy `given`, those that have a move to another decision."""
        outcomes = outcome_formulas(self.model)
        if isinstance(self.model, Classifier) and all(isinstance(part, Feature) for part in self.by.parts):
            # The same inputs in fewer cells: no label holds for all the values.
            return all_of(exists(self.features, self.given & ~outcome) for outcome in outcomes)
        changes = [Change(side, ~side, frozenset(self.by.features)) for side in self._sides]
        return affected_inputs(self.model, range(len(outcomes)), changes, self.features, self.given)

    def on_rows(self, rows: RowEvaluator) -> tuple[Bools, Bools]:
        """The rows that satisfy `possible`, and those that satisfy `altering`."""
        if math.prod(feature.arity for feature in self.features) > _MOST_CASES and len(self.features) > 1:
            return rows.holds(self.possible), rows.holds(self.altering)
        possible, altering = np.zeros((2, len(rows.table)), np.bool_)
        groups, decisions = self._codes(rows), outcomes_on(self.model, rows)
        for case in self._cases():
            moved = RowEvaluator(rows.table.with_values(case), rows.budget, rows.space)
            allowed = moved.holds(self.given) & (self._codes(moved) != groups).any(axis=0)
            possible |= allowed
            altering |= allowed & (outcomes_on(self.model, moved) != decisions)
        return possible, altering

    def _codes(self, rows: RowEvaluator) -> Indices:
        return np.array([_group_rows(part, rows)[1] for part in self.by.parts])

    def _cases(self) -> Iterator[dict[str, str]]:
        for values in product(*(feature.values for feature in self.features)):
            yield {feature.name: value for feature, value in zip(self.features, values, strict=True)}

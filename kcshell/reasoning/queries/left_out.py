"""How much a probability or a count leaves out, so that `assert` can count that against its claim.

A number is about the values that its models and its distribution all know. The share of the other inputs is
the largest that the distribution, another model of the query, or a table gives them. A value that only a
formula has, so that nothing weighs it, gets its share of the uniform distribution.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from kcshell.budget import Budget
from kcshell.compiler.trellis import Measure
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.spelling import parse_interval
from kcshell.models.table import Table
from kcshell.reasoning.encoding.distributions import (
    UNIFORM,
    WeightedSpace,
    features_of,
    space_under,
    weightless,
)
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.encoding.numbers import search_space
from kcshell.reasoning.encoding.ordering import encode
from kcshell.reasoning.encoding.space import Space, by_name, exact_readers, readers_in
from kcshell.reasoning.formulas import Formula, Member, all_of, member, models_in, named_features
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.coverage import Coverage, constraints_of, covering_tables
from kcshell.reasoning.queries.quantities import counted_space, probability
from kcshell.reasoning.results import Count, LeftOut, Quantity
from kcshell.reasoning.solving.rows import free_names, holds_in

Q = TypeVar("Q", bound=Quantity)

_LEAST_SECONDS = 1.0
"""The time allowed even if the number itself has spent the budget. Milliseconds are usually enough."""

_MOST_VALUES = 1000
"""At most this many of a column's other values are counted."""


def with_left_out(
    answer: Q, formula: Formula, given: Formula, under: object, tables: Sequence[Table], budget: Budget
) -> Q:
    """A probability with its `left_out`, and with a note if it is 0 only for want of training values."""
    if isinstance(under, Table) or not (
        named_features(formula, given) or {*models_in(formula, given)} - {under}
    ):
        return answer
    space = space_under([formula, given], under)
    return _completed(answer, _Omission(formula, given, space, under, tables, budget))


def with_uncounted(
    answer: Count,
    formula: Formula,
    given: Formula,
    over: Classifier | Sequence[Feature] | None,
    tables: Sequence[Table],
    budget: Budget,
) -> Count:
    """The same for a count."""
    if not (over or named_features(formula, given) or answer.ignored or len(models_in(formula, given)) > 1):
        return answer
    space = counted_space(formula, given, over)
    return _completed(answer, _Omission(formula, given, space, UNIFORM, tables, budget))


def _completed(answer: Q, omission: "_Omission") -> Q:
    try:
        notes = omission.empty_ranges() if answer.upper == 0 else ()
        left_out = omission.inputs() if isinstance(answer, Count) else omission.share()
    except BudgetError as error:
        notes, left_out = (str(error),), LeftOut(None, tuple(omission.suspects), True, True)
    return replace(answer, left_out=left_out, notes=tuple(dict.fromkeys([*answer.notes, *notes])))


class _Omission:
    """The inputs outside a number's `space`, or at values of it that the distribution gives no weight.

    `seen` has each feature's other values in models and tables, and `stray` those that only a formula has.
    """

    def __init__(
        self,
        formula: Formula,
        given: Formula,
        space: Space,
        under: object,
        tables: Sequence[Table],
        budget: Budget,
    ) -> None:
        self.formula, self.given, self.space, self.under = formula, given, space, under
        self.budget = budget if budget.remaining > _LEAST_SECONDS else budget.untimed.within(_LEAST_SECONDS)
        self.tables, self.constraints = covering_tables([formula, given], tables), constraints_of(given)
        self.mentions = by_name(named_features(formula, given))
        self.own = {own.name: own for own in features_of(under) if own.name in space.features}
        self.weightless = {name: found for name, own in self.own.items() if (found := weightless(own, space))}
        readers = by_name([*readers_in(formula, given), *self.own.values()])
        differing = [name for name, versions in readers.items() if len({v.boundaries for v in versions}) > 1]
        exact = {feature.name for feature in exact_readers(formula, given)}
        self.seen: dict[str, tuple[str, ...]] = {}
        self.stray: dict[str, tuple[str, ...]] = {}
        for name in dict.fromkeys([*space.ignored, *self.mentions, *differing]):
            known: list[Sequence[str]] = [reader.values for reader in readers.get(name, ())]
            known += () if name in exact else self._in_tables(name)
            self.seen[name] = self._others(name, known)
            mentioned = (mention.values for mention in self.mentions.get(name, ()))
            self.stray[name] = self._others(name, [*known, *mentioned])[len(self.seen[name]) :]
        others = (name for name in self.seen if self.seen[name] or self.stray[name] or name in space.ignored)
        self.suspects = list(dict.fromkeys([*others, *self.weightless]))

    def _in_tables(self, name: str) -> Iterator[Sequence[str]]:
        for column in (table.by_name[name] for table in self.tables if name in table.by_name):
            codes = np.unique(column.codes[column.encode(self.space.features[name]) < 0])
            yield [column.texts[code] for code in codes[-_MOST_VALUES:]]

    def _others(self, name: str, sources: Iterable[Sequence[str]]) -> tuple[str, ...]:
        """The values that the space lacks, each in its first spelling. A bin is no value of its own."""
        feature = self.space.features[name]
        others = Feature(name, (), verbatim=feature.verbatim)
        for values in sources:
            absent = (value for value in values if not feature.covers(value) and others.find(value) is None)
            new = (value for value in absent if not (value.startswith(("(", "[")) and parse_interval(value)))
            others = replace(others, values=(*others.values, *new))
        return others.values

    def _covered(self, name: str) -> Formula:
        """The inputs at which this feature has a value that the number is about."""
        feature, weightless = self.space.features[name], self.weightless.get(name, ())
        atom = member(feature, [value for value in feature.values if value not in weightless])
        own = self.own.get(name, feature)
        spelt = (own.values[i] for i in map(own.find, () if own.numeric else atom.texts) if i is not None)
        return Member(own, atom.texts.union(spelt), atom.intervals)

    @cached_property
    def outside(self) -> Formula:
        return ~all_of(map(self._covered, self.suspects))

    def empty_ranges(self) -> tuple[str, ...]:
        """A note, if some input satisfies the formula, though only at a number that training lacked."""
        covered = {name: self._covered(name) for name in self.mentions if self.space.features[name].numeric}
        known = search_space([self.formula, self.given]).known
        covered = {n: atom for n, atom in covered.items() if n in known or n in self.weightless}
        if not covered:
            return ()
        space = search_space([self.formula, self.given, *covered.values()])
        wanted = self.formula & ~all_of(covered.values())
        coverage = Coverage(wanted, self.given, space, (), self.budget)
        found = coverage.possible_input(wanted & self.given & ~coverage.outside(coverage.lacking))
        return tuple(
            f'this is 0 only because training had no value of "{name}" in this range'
            for name, atom in covered.items()
            if found and not holds_in(atom, Table.of_one(found), self.budget)[0]
        )

    def share(self) -> LeftOut | None:
        if not self.suspects:
            return None
        if self.under == UNIFORM:
            share = self._uniform_share(self.seen, self.stray)
        else:
            share = max([self._uniform_share(self.stray), *self._shares()])
        if share and (rest := [part for part in conjuncts(self.given) if part not in self.constraints]):
            # The rest of the condition holds of this much of the inside, and may hold of all the outside.
            inside = all_of([*self.constraints, ~self.outside])
            kept = probability(
                all_of(rest), inside, Precision(0.1, method="relative"), self.budget, self.under
            )
            share /= share + (1 - share) * kept.lower
        return self._left_out(share)

    def _shares(self) -> Iterator[float]:
        """The share of the outside among the inputs that the constraints allow, by each source."""
        for source in dict.fromkeys([self.under, *models_in(self.formula, self.given), *self.tables]):
            names = {*source.by_name} if isinstance(source, Table) else {f.name for f in features_of(source)}
            outside = ~all_of(self._covered(name) for name in self.suspects if name in names)
            condition = all_of(part for part in self.constraints if free_names(part) <= names)
            try:
                yield probability(outside, condition, Precision(), self.budget, source).upper
            except BudgetError:
                raise
            except KcshellError:  # the constraints leave this source no weight, or it cannot share out a bin
                continue

    def _uniform_share(self, *others: Mapping[str, tuple[str, ...]]) -> float:
        if not any(values for group in others for values in group.values()):
            return 0.0
        condition = all_of(self.constraints)
        part, whole = self._counts([condition & self._among(*others), condition], *others)
        return part / whole if part else 0.0

    def inputs(self) -> LeftOut | None:
        if not any([*self.seen.values(), *self.stray.values()]):
            return None
        wanted = all_of(
            [*self.constraints, *constraints_of(self.formula), self._among(self.seen, self.stray)]
        )
        found = self._left_out(self._counts([wanted], self.seen, self.stray)[0])
        return replace(found, may_fail=False) if found and found.may_hold else None

    def _among(self, *others: Mapping[str, tuple[str, ...]]) -> Formula:
        features = self.space.features
        return ~all_of(
            ~Member(features[n], frozenset(vs)) for group in others for n, vs in group.items() if vs
        )

    def _counts(self, constraints: Sequence[Formula], *others: Mapping[str, tuple[str, ...]]) -> list[int]:
        """How many inputs satisfy each constraint, if the features have these values too."""
        features = dict(self.space.features)
        for name, values in (pair for group in others for pair in group.items()):
            features[name] = Feature(name, (*features[name].values, *values))
        problem = encode(
            constraints, WeightedSpace(replace(self.space, features=features), Measure()), self.budget
        )
        guards = (problem.guard(formula, self.budget) for formula in problem.formulas)
        return [guard.count(problem.layout.arities, self.budget) for guard in guards]

    def _left_out(self, amount: float) -> LeftOut | None:
        if not amount:
            return None
        formula, given = self.formula, self.given & self.outside
        space = search_space([formula, given], self.tables)
        coverage = Coverage(formula, given, space, self.tables, self.budget)
        may_hold, may_fail = (
            coverage.possible_input(side & given) is not None or self._has_row(side & given)
            for side in (formula, ~formula)
        )
        return LeftOut(amount, tuple(self.suspects), may_hold, may_fail)

    def _has_row(self, formula: Formula) -> bool:
        """A row may satisfy what no known values do, since the models sum out its other gaps."""
        for table in self.tables:
            try:
                if holds_in(formula, table, self.budget).any():
                    return True
            except BudgetError:
                raise
            except KcshellError:  # the table lacks a column, or has a value that the formula cannot judge
                continue
        return False

"""Short rules that nearly imply a formula. They are found on rows or draws, and their precision is proved."""

from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from itertools import islice

import numpy as np

from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.models.columns import Column
from kcshell.models.features import Feature
from kcshell.models.network import Network, Variable
from kcshell.models.spelling import MISSING
from kcshell.models.table import Table
from kcshell.reasoning.encoding.distributions import UNIFORM, resolve_distribution
from kcshell.reasoning.encoding.space import Space
from kcshell.reasoning.explaining.rule_search import RuleSearch
from kcshell.reasoning.explaining.samples import Samples
from kcshell.reasoning.formulas import Formula, Member, all_of, any_of, member
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.quantities import probability
from kcshell.reasoning.results import Condition, Probability, Quantity, ShortRule, ShortRules
from kcshell.reasoning.solving.rows import free_names, rows_for
from kcshell.reasoning.solving.sampling import batch_size, batches, plain_source

_DRAWS = 60_000
_CAUTION = 1.0
"""The standard errors by which a rule must clear the precision among draws, so that most proofs succeed."""

_WIDTH = Precision(eps=0.01, prefer_exact=False, patience=1.0)


def short_rules(
    formula: Formula,
    given: Formula,
    whole: Probability,
    level: Fraction,
    longest: int,
    limit: int,
    budget: Budget,
) -> ShortRules:
    """At most `limit` rules of `longest` conditions and a precision of `level`. `whole` is the formula's."""
    rules: list[ShortRule] = []
    coverage, met = 0.0, False
    with suppress(BudgetError):
        if whole.upper and free_names(formula):
            judge = (_OnRows if isinstance(whole.under, Table) else _OnDraws)(formula, given, whole, budget)
            codes = np.column_stack([*judge.samples.codes.values()])
            searching = budget.share(3 / 4)
            search = RuleSearch(judge.features, codes, judge.event, float(level), judge.caution, searching)
            with suppress(BudgetError):
                for rule in islice(search.rules(longest, lambda c: judge.proved(c, level, searching)), limit):
                    rules.append(rule)
                    coverage = max(coverage, rule.coverage)
                met = True
            if len(rules) > 1:
                coverage = max(coverage, judge.coverage(rules, budget))
        else:
            met = True
    return ShortRules(
        rules=tuple(rules), precision=float(level), max_conditions=longest, coverage=coverage, met=met
    )


def membership(space: Space, name: str, values: Iterable[str]) -> Formula:
    """That a feature of the space has one of these values."""
    feature = space.features[name]
    chosen = [feature.index(value, nearest=True) for value in values]
    intervals = tuple(feature.intervals[i] for i in chosen if i < len(feature.intervals))
    return Member(space.known.get(name, feature), frozenset(feature.values[i] for i in chosen), intervals)


def weigh_within(space: Space, union: Formula, given: Formula, under: object, budget: Budget) -> Probability:
    """The rules hold no model, so they must be given the values and bins that their formula ranges over."""
    features = {**space.features, **space.known}.values()
    if under == UNIFORM:
        under = Network(tuple(Variable(f, (), np.full(f.arity, 1 / f.arity)) for f in features))
    elif not isinstance(under, Table):
        given = all_of([given, *(member(f, f.values) for f in features)])
    return probability(union, given, Precision(), budget, under)


def _for_column(feature: Feature, column: Column) -> Feature:
    """With a value for every cell, so that a condition means on each row what its spelling says."""
    if not feature.numeric or column.numbers is None:
        return Feature(feature.name, tuple(sorted(column.texts)))
    if column.feature.numbers:
        return column.feature
    return Feature.binned(
        feature.name, feature.cuts or feature.numbers or (), missing=MISSING in column.texts
    )


class _OnRows:
    """Under a table, everything is counted."""

    caution = 0.0

    def __init__(self, formula: Formula, given: Formula, whole: Probability, budget: Budget) -> None:
        table = whole.under
        assert isinstance(table, Table)
        rows, read = rows_for(table, budget, formula, given), free_names(formula)
        space, allowed = resolve_distribution([formula, given], table, budget).space, rows.holds(given)
        self.features = [_for_column(f, table.column(n)) for n, f in space.features.items() if n in read]
        self.samples, self.event = Samples(table.select(allowed), self.features), rows.holds(formula)[allowed]

    def proved(self, conditions: tuple[Condition, ...], level: Fraction, _: Budget) -> ShortRule | None:
        inside = self.event[self.samples.inside(conditions)]
        hits, rows = int(inside.sum()), len(inside)
        coverage = hits / int(self.event.sum())
        rule = ShortRule(conditions=conditions, precision=hits / rows, coverage=coverage, rows=rows)
        return rule if hits >= level * rows else None

    def coverage(self, rules: list[ShortRule], _: Budget) -> float:
        return float(np.any([self.samples.inside(r.conditions) for r in rules], axis=0)[self.event].mean())


class _OnDraws:
    """Under any other distribution, draws suggest a rule and `probability` bounds it."""

    caution = _CAUTION

    def __init__(self, formula: Formula, given: Formula, whole: Probability, budget: Budget) -> None:
        weighted, read = resolve_distribution([formula, given], whole.under, budget), free_names(formula)
        self._formula, self._given, self._whole, self._space = formula, given, whole, weighted.space
        source = plain_source(weighted, given, np.random.default_rng(0), budget)
        size = min(_DRAWS, 2 * batch_size(self._space, budget))
        table, self.event = next(batches(source, size, formula, given, self._space, budget))
        self.features = [feature for name, feature in self._space.features.items() if name in read]
        self.samples = Samples(table, self.features)

    def _holding(self, conditions: tuple[Condition, ...]) -> Formula:
        return all_of(membership(self._space, each.feature.name, each.values) for each in conditions)

    def _within(self, region: Formula, level: Fraction, budget: Budget) -> tuple[float, float]:
        """Lower bounds on the region's precision and coverage."""
        under = self._whole.under
        found: Quantity = probability(self._formula, self._given & region, _WIDTH, budget, under, 0)
        if found.lower < level <= found.upper and found.refine:
            found = found.refine(level, budget.within(_WIDTH.patience), None)
        mass = weigh_within(self._space, region, self._given, under, budget).lower
        return found.lower, min(found.lower * mass / self._whole.upper, 1.0)

    def proved(self, conditions: tuple[Condition, ...], level: Fraction, budget: Budget) -> ShortRule | None:
        precision, coverage = self._within(self._holding(conditions), level, budget)
        rule = ShortRule(conditions=conditions, precision=precision, coverage=coverage)
        return rule if precision >= float(level) else None

    def coverage(self, rules: list[ShortRule], budget: Budget) -> float:
        return self._within(any_of(self._holding(rule.conditions) for rule in rules), Fraction(0), budget)[1]

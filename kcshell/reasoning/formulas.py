"""Formulas over features and classifiers' decisions. They are immutable, and stay symbolic.

>>> sex = Feature("sex", ("Female", "Male"))
>>> formula = ~compare(sex, "==", "Male") | TRUE
>>> [feature.name for feature in named_features(formula)]
['sex']
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from kcshell.budget import Budget
from kcshell.display import Displayed
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.network import Network
from kcshell.models.spelling import MISSING, parse_interval
from kcshell.models.sums import RANGE, Comparison, Term
from kcshell.models.table import Table

MAX_DEPTH = 200
MAX_DEGREE = 20

Source = Classifier | Network | Table


@dataclass(frozen=True, eq=False)
class Formula(Displayed):
    """A set of inputs. Combine formulas with `&`, `|`, `^` and `~`."""

    def __post_init__(self) -> None:
        if not all(isinstance(part, Formula) for part in self.operands):
            raise KcshellError(
                "only formulas combine with &, | and ^; for a decision, write kc.decides(model, label)"
            )
        depth = 1 + max((part.__dict__["depth"] for part in self.operands), default=0)
        if depth > MAX_DEPTH:
            raise KcshellError(f"the formula is nested more than {MAX_DEPTH} deep")
        self.__dict__["depth"] = depth

    @property
    def operands(self) -> tuple["Formula", ...]:
        return ()

    def __and__(self, other: "Formula") -> "Formula":
        return all_of([self, other])

    def __or__(self, other: "Formula") -> "Formula":
        return any_of([self, other])

    def __xor__(self, other: "Formula") -> "Formula":
        return Xor(self, other)

    def __invert__(self) -> "Formula":
        return self.body if isinstance(self, Not) else Not(self)

    def __bool__(self) -> bool:
        raise TypeError("a formula has no truth value of its own; use &, | and ~, or ask sat or valid")

    @cached_property
    def _combined(self) -> Any:
        """Connectives stay symbolic. Those over compiled values run in dd when this is first wanted."""
        from kcshell.reasoning.compiled import combination

        return None if (found := combination(self, Budget())) is self else found

    def __str__(self) -> str:
        return Displayed.__str__(self if self._combined is None else self._combined)

    def _repr_html_(self) -> str:
        return Displayed._repr_html_(self if self._combined is None else self._combined)

    if not TYPE_CHECKING:  # which would take any name for an attribute

        def __getattr__(self, name: str) -> Any:
            if name not in ("lower", "upper", "nodes", "gap", "exact", "order"):
                raise AttributeError(f"a {type(self).__name__} has no attribute {name!r}")
            if self._combined is None:
                raise AttributeError(f"this formula has no `{name}`; kc.compile gives one that has")
            return getattr(self._combined, name)


@dataclass(frozen=True, eq=False)
class Member(Formula):
    """The feature's value is one of `texts`, or a number in one of the `intervals` (low, high].

    `feature` gives the values to range over when no model of a query has that name.
    """

    feature: Feature
    texts: frozenset[str]
    intervals: tuple[tuple[float, float], ...] = ()


@dataclass(frozen=True, eq=False)
class Decision(Formula):
    """The model decides the label at this position."""

    model: Classifier
    label: int


@dataclass(frozen=True, eq=False)
class Threshold(Formula):
    """A comparison whose tables are indexed by the values of `features`."""

    features: tuple[Feature, ...]
    comparison: Comparison


@dataclass(frozen=True, eq=False)
class Wrapper(Formula):
    """A formula with one operand."""

    body: Formula

    @property
    def operands(self) -> tuple[Formula, ...]:
        return (self.body,)


@dataclass(frozen=True, eq=False)
class Not(Wrapper):
    pass


@dataclass(frozen=True, eq=False)
class Exists(Wrapper):
    """Some values of `features` make the body true."""

    features: tuple[Feature, ...]


@dataclass(frozen=True, eq=False)
class And(Formula):
    parts: tuple[Formula, ...]

    @property
    def operands(self) -> tuple[Formula, ...]:
        return self.parts


@dataclass(frozen=True, eq=False)
class Xor(Formula):
    left: Formula
    right: Formula

    @property
    def operands(self) -> tuple[Formula, ...]:
        return self.left, self.right


TRUE: Formula = And(())
FALSE: Formula = Not(TRUE)


def all_of(formulas: Iterable[Formula]) -> Formula:
    groups = (formula.parts if isinstance(formula, And) else (formula,) for formula in formulas)
    parts = tuple(dict.fromkeys(part for group in groups for part in group))
    return parts[0] if len(parts) == 1 else And(parts)


def any_of(formulas: Iterable[Formula]) -> Formula:
    return ~all_of(~formula for formula in formulas)


def implication(premise: Formula, conclusion: Formula) -> Formula:
    return ~premise | conclusion


def equivalence(left: Formula, right: Formula) -> Formula:
    return ~(left ^ right)


def exists(features: Iterable[Feature], body: Formula) -> Formula:
    return Exists(body, tuple(features))


def forall(features: Iterable[Feature], body: Formula) -> Formula:
    return ~exists(features, ~body)


def decides(model: Classifier, label: str) -> Formula:
    return Decision(model, model.target.index(label))


Subject = Classifier | Formula
"""What decides inputs. A model's outcomes are its labels, and a formula's are false and true."""


def outcome_formulas(subject: Subject) -> Sequence[Formula]:
    """The inputs with each outcome."""
    if isinstance(subject, Formula):
        return ~subject, subject
    return [Decision(subject, label) for label in range(len(subject.labels))]


def as_formula(subject: Subject) -> Formula:
    """A formula that reads all that the subject does."""
    return subject if isinstance(subject, Formula) else Decision(subject, 0)


def member(feature: Feature, values: Iterable[str]) -> Member:
    """`feature in {values}`. A binned feature takes numbers and the labels of bins.

    A feature with a catch-all takes any value, and `OTHER` then means those that it did not list before.
    """
    values, texts = list(values), set()
    feature = feature.listing(values)
    intervals: list[tuple[float, float]] = []
    for text in values:
        interval = parse_interval(text) if feature.cuts is not None and text not in feature.aliases else None
        if interval is None:
            position = feature.index(text)
            texts.add(feature.values[position])
            intervals.extend(feature.intervals[position : position + 1])
        else:
            intervals.append(interval)
    return Member(feature, frozenset(texts), tuple(intervals))


def compare(feature: Feature, operator: str, value: str) -> Formula:
    """`feature OPERATOR value`, for ==, !=, <, <=, > and >=."""
    if operator in ("==", "!="):
        return member(feature, [value]) if operator == "==" else ~member(feature, [value])
    if not feature.numeric:
        raise KcshellError(f'"{feature.name}" is nominal, so {operator} does not apply; use ==, != or in')
    if (interval := parse_interval(value)) is None:
        found = "is outside every order" if value == MISSING else "is not a number"
        raise KcshellError(f'"{value}" {found}, so {operator} does not apply')
    low, high = interval
    sides = {"<": (-math.inf, low), "<=": (-math.inf, high), ">": (high, math.inf), ">=": (low, math.inf)}
    return Member(feature, frozenset(), (sides[operator],))


def bit(name: str) -> Feature:
    """A new feature with the values 0 and 1."""
    return Feature.ordered(name, (0, 1))


def threshold(monomials: Sequence[tuple[Fraction, Sequence[Feature]]], operator: str) -> Formula:
    """`Σ coefficient · Π features OPERATOR 0`, exactly, over features with the values 0 and 1."""
    if operator in ("==", "!="):
        equal = threshold(monomials, ">=") & threshold(monomials, "<=")
        return equal if operator == "==" else ~equal
    features = {feature.name: feature for _, product in monomials for feature in product}
    for feature in features.values():
        if not set(feature.values) <= {"0", "1"}:
            raise KcshellError(f'threshold needs features with the values 0 and 1, unlike "{feature.name}"')
    scale = math.lcm(*(coefficient.denominator for coefficient, _ in monomials))
    weights: dict[tuple[str, ...], int] = {}
    for coefficient, product in monomials:
        scope = tuple(sorted({feature.name for feature in product}))
        weights[scope] = weights.get(scope, 0) + int(coefficient * scale)
    if sum(map(abs, weights.values())) >= RANGE - 1:
        raise KcshellError("as whole numbers, the coefficients must total less than 2^60; round them")
    if max(map(len, weights), default=0) > MAX_DEGREE:
        raise KcshellError(f"a product may hold at most {MAX_DEGREE} features")
    terms = []
    for scope, weight in weights.items():
        if scope and weight:
            values = np.zeros((2,) * len(scope), np.int64)
            values[(1,) * len(scope)] = weight
            terms.append(Term(scope, values))
    comparison = Comparison(weights.get((), 0) - (operator in (">", "<=")), tuple(terms))
    above = Threshold(tuple(map(bit, features)), comparison)
    return above if operator in (">", ">=") else ~above


def subformulas(*formulas: Formula) -> Iterator[Formula]:
    """Every distinct subformula once, from left to right."""
    seen = set()
    stack = list(reversed(formulas))
    while stack:
        if (formula := stack.pop()) not in seen:
            seen.add(formula)
            stack.extend(reversed(formula.operands))
            yield formula


def models_in(*formulas: Formula) -> list[Classifier]:
    return list(dict.fromkeys(part.model for part in subformulas(*formulas) if isinstance(part, Decision)))


_sources: WeakKeyDictionary[Formula, tuple[Source, ...]] = WeakKeyDictionary()
"""Kept apart from the formulas, so that saving one never saves a table."""


def sourced(formula: Formula, *sources: Source) -> Formula:
    """A new comparison or quantifier, or its negation, which now knows where its features come from."""
    _sources[formula.body if isinstance(formula, Not) else formula] = sources
    return formula


def sources_in(*formulas: Formula) -> list[Source]:
    return list(dict.fromkeys(source for part in subformulas(*formulas) for source in _sources.get(part, ())))


def named_features(*formulas: Formula) -> list[Feature]:
    """The features that the formulas name themselves, as opposed to those of their models."""
    return features_named_by(subformulas(*formulas))


def features_named_by(parts: Iterable[Formula]) -> list[Feature]:
    """The same for just these subformulas, without their operands."""
    features: list[Feature] = []
    for part in parts:
        if isinstance(part, Member):
            features.append(part.feature)
        elif isinstance(part, Threshold | Exists):
            features.extend(part.features)
    return features

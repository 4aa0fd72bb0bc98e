"""A question about a partial instance, as one about a complete instance of a smaller model.

The smaller model has the unknown features summed out, so they stay unknown while the known ones vary.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Generic, NamedTuple, TypeVar

from kcshell.budget import Budget
from kcshell.errors import KcshellError, UnsettledError, suggestion
from kcshell.models.classifier import Classifier
from kcshell.models.derivation import summed_out
from kcshell.models.features import Feature, Instance
from kcshell.models.identities import Row
from kcshell.models.prediction import require_readable
from kcshell.models.spelling import MISSING, parse_interval
from kcshell.models.table import Table
from kcshell.reasoning.compiled import CompiledModel, DiagramFormula
from kcshell.reasoning.formulas import (
    And,
    Decision,
    Exists,
    Formula,
    Member,
    Not,
    Threshold,
    Xor,
    all_of,
    as_formula,
    models_in,
)

S = TypeVar("S", bound=Classifier | Formula | CompiledModel)

_BYTES_PER_TABLE = 4000
_COPIES = 10
"""With these, a cautious figure for a model and the searches that are built on it."""


class Reduced(NamedTuple, Generic[S]):
    """The subject and the assumptions, without the `unknown` features in their models."""

    subject: S
    given: Formula
    unknown: tuple[str, ...]

    def known(self, instance: Instance) -> Instance:
        """A feature that only the assumptions name may then have any value that they allow."""
        return {n: v for n, v in instance.items() if n not in self.unknown} if self.unknown else instance


class Reducer(Generic[S]):
    """Reduces one question for an instance, or for each row of a table, once per pattern of unknowns."""

    def __init__(self, subject: S, given: Formula, rows: Table | Instance, budget: Budget) -> None:
        self._subject, self._given, self._budget = subject, given, budget
        plain = subject.model if isinstance(subject, CompiledModel) else subject
        assert isinstance(plain, Classifier | Formula)
        self._formula = as_formula(plain)
        self._features = _free(self._formula, models=True)
        self._made: dict[tuple[str, ...], tuple[Reduced[S], int]] = {}
        self._size = 0
        if isinstance(rows, Table):
            for model in models_in(self._formula):
                if all(feature.name in rows.by_name for feature in model.features):
                    require_readable(model, rows)
            self._doubtful = [f for f in self._features if rows.column(f.name).count_unread(f).any()]
        else:
            self._doubtful = self._features
            require_spelling(self._formula, given, rows)

    def unknown(self, instance: Instance) -> tuple[str, ...]:
        """The features that a model of the subject cannot read."""
        return tuple(dict.fromkeys(f.name for f in self._doubtful if _unread(f, instance)))

    def reduced(self, instance: Instance) -> Reduced[S]:
        if not (unknown := self.unknown(instance)):
            return Reduced(self._subject, self._given, ())
        for feature in self._features:
            if feature.name in unknown and not _unread(feature, instance):
                raise UnsettledError(f'one model knows this value of "{feature.name}" and another does not')
        if unknown not in self._made:
            while self._size > self._budget.memory / 4:
                self._size -= self._made.pop(next(iter(self._made)))[1]
            self._made[unknown] = self._reduce(unknown)
            self._size += self._made[unknown][1]
        return self._made[unknown][0]

    def _reduce(self, unknown: tuple[str, ...]) -> tuple[Reduced[S], int]:
        require_untested(self._formula, unknown, "the formula")
        formula, given = without(unknown, [self._formula, self._given], self._budget)
        factors = (factor for model in models_in(formula, given) for factor in model.factors)
        size = sum(_BYTES_PER_TABLE + _COPIES * factor.logs.nbytes for factor in factors)
        subject = formula if isinstance(self._subject, Formula) else models_in(formula)[0]
        return Reduced(subject, given, unknown), size  # type: ignore[arg-type]


def require_spelling(formula: Formula, given: Formula, instance: Instance) -> None:
    """What was typed must be spelt right. Other names are harmless while no feature is left out."""
    features = _free(formula, models=True)
    typed = instance.typed if isinstance(instance, Row) else tuple(instance)
    for feature in features:
        if feature.name in typed and (text := instance[feature.name]) != MISSING:
            if feature.cuts is not None and feature.read(text) is None and parse_interval(text):
                raise KcshellError(
                    f'"{feature.name}" is {text}, which lies on both sides of a cut; give a number'
                )
            feature.index(text, nearest=True)
    if left_out := [f.name for f in features if f.name not in instance]:
        both = formula & given
        names = {f.name for models in (True, False) for f in _free(both, models=models)}
        names |= {model.target.name for model in models_in(both)}
        if stray := [name for name in typed if name not in names]:
            raise KcshellError(f'the model has no feature "{stray[0]}"{suggestion(stray[0], left_out)}')


def _unread(feature: Feature, instance: Instance) -> bool:
    return feature.name not in instance or feature.read(instance[feature.name]) is None


def _free(formula: Formula, *, models: bool) -> list[Feature]:
    """The unquantified features that its models read, or else that its other parts do."""

    @cache
    def free(part: Formula) -> list[Feature]:
        match part:
            case Decision():
                return [*part.model.features] if models else []
            case Member():
                return [] if models else [part.feature]
            case Threshold() | DiagramFormula():
                return [] if models else [*part.features]
        bound = {f.name for f in part.features} if isinstance(part, Exists) else set()
        return list({id(f): f for each in part.operands for f in free(each) if f.name not in bound}.values())

    return free(formula)


def require_untested(formula: Formula, unknown: tuple[str, ...], noun: str) -> None:
    """Only a model can sum a feature out."""
    if tested := [f.name for f in _free(formula, models=False) if f.name in unknown]:
        raise UnsettledError(f'{noun} tests "{tested[0]}", which is unknown; give it a value')


def without(unknown: Iterable[str], formulas: Iterable[Formula], budget: Budget) -> list[Formula]:
    """The formulas with these features summed out of their models. A compiled part becomes its body."""
    smaller: Callable[..., Classifier] = cache(lambda model, names: summed_out(model, names, budget))

    @cache
    def rewritten(part: Formula, names: frozenset[str]) -> Formula:
        if isinstance(part, Decision):
            model = smaller(part.model, names)
            return part if model is part.model else Decision(model, part.label)
        if isinstance(part, Exists):
            names -= {feature.name for feature in part.features}
        operands = tuple(rewritten(each, names) for each in part.operands)
        if operands == part.operands:
            return part
        match part:
            case And():
                return all_of(operands)
            case Xor():
                return Xor(*operands)
            case Not() | Exists():
                return replace(part, body=operands[0])
        return operands[0]

    return [rewritten(formula, frozenset(unknown)) for formula in formulas]

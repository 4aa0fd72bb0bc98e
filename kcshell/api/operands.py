"""Formulas in Python: features to compare with values, decisions, quantifiers and thresholds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any

from kcshell.api.checks import CELL, ValueCheck, checked, instance_of
from kcshell.api.data import FRAME, table, text
from kcshell.errors import KcshellError, suggestion
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.network import Network
from kcshell.reasoning import formulas
from kcshell.reasoning.compiled import CompiledModel
from kcshell.reasoning.formulas import Formula, Source, sourced


@dataclass(frozen=True, eq=False)
class Operand:
    """A feature, to compare with a value: `age > 27` and `job.isin(["a", "b"])` are formulas."""

    feature: Feature
    source: Source

    def _compare(self, operator: str, value: object) -> Formula:
        if isinstance(value, Operand) or not CELL.accepts(value):
            raise KcshellError(f'"{self.feature.name}" compares with one value; `isin` takes several')
        return sourced(formulas.compare(self.feature, operator, text(value)), self.source)

    def __eq__(self, value: object) -> Formula:  # type: ignore[override]
        return self._compare("==", value)

    def __ne__(self, value: object) -> Formula:  # type: ignore[override]
        return self._compare("!=", value)

    def __lt__(self, value: object) -> Formula:
        return self._compare("<", value)

    def __le__(self, value: object) -> Formula:
        return self._compare("<=", value)

    def __gt__(self, value: object) -> Formula:
        return self._compare(">", value)

    def __ge__(self, value: object) -> Formula:
        return self._compare(">=", value)

    def isin(self, values: Iterable[object]) -> Formula:
        texts = map(text, [values] if isinstance(values, str) else values)
        return sourced(formulas.member(self.feature, texts), self.source)


_SOURCE = ValueCheck(
    "a model, a network, a table or a frame",
    lambda x: isinstance(x, Classifier | Network) or FRAME.accepts(x),
)
_MODEL = instance_of("a model", Classifier, CompiledModel)
_Operands = Iterable[Annotated[Operand, instance_of("what `feature` gives", Operand)]]
_WEIGHTS = ValueCheck(
    "a dict from names, or tuples of names, to numbers",
    lambda weights: isinstance(weights, Mapping) and all(isinstance(key, str | tuple) for key in weights),
)


@checked
def feature(source: Annotated[Any, _SOURCE], name: str) -> Operand:
    """The named feature of a model or network, or column of a table or frame.

    A query on it that has no model and no `under` is under the distribution of this source.

    >>> bool(kc.sat((kc.feature(m, "age") > 25) & kc.feature(m, "housing").isin(["own"])))
    True
    """
    if not isinstance(source, Classifier | Network):
        rows = table(source)
        return Operand(rows.column(name).feature, rows)
    known = {f.name: f for f in source.features}
    if isinstance(source, Classifier):
        known[source.target.name] = source.target
        if name not in known and source.training is not None:
            return feature(source.training, name)
    if name not in known:
        raise KcshellError(f'there is no feature "{name}"{suggestion(name, known)}')
    return Operand(known[name], source)


def resolved(model: Classifier, subject: str | Feature) -> Feature:
    """The model's own feature of that name, if it has one."""
    found = feature(model, subject).feature if isinstance(subject, str) else subject
    return next((own for own in model.features if own.name == found.name), found)


@checked
def decides(model: Annotated[Classifier | CompiledModel, _MODEL], label: Annotated[object, CELL]) -> Formula:
    """The inputs to which the model gives this label: `m == label` in the shell.

    >>> print(~kc.decides(m, "approve") & (kc.feature(m, "age") > 25))
    the formula the model != approve & age > 25
    """
    if isinstance(model, CompiledModel):
        return model.decides(text(label))
    return formulas.decides(model, text(label))


@checked
def all_of(parts: Iterable[Formula]) -> Formula:
    """The conjunction of any number of formulas.

    >>> bool(kc.sat(kc.all_of([approved, ~approved])))
    False
    """
    return formulas.all_of(parts)


@checked
def any_of(parts: Iterable[Formula]) -> Formula:
    """The disjunction of any number of formulas.

    >>> bool(kc.valid(kc.any_of([approved, ~approved])))
    True
    """
    return formulas.any_of(parts)


@checked
def exists(features: _Operands, body: Formula) -> Formula:
    """The inputs for which some values of these features make the body true.

    >>> bool(kc.implies(approved, kc.exists([kc.feature(m, "sex")], approved)))
    True
    """
    named = list(features)
    return sourced(formulas.exists((x.feature for x in named), body), *(x.source for x in named))


@checked
def forall(features: _Operands, body: Formula) -> Formula:
    """The inputs for which all values of these features make the body true.

    >>> bool(kc.implies(kc.forall([kc.feature(m, "sex")], approved), approved))
    True
    """
    named = list(features)
    return sourced(formulas.forall((x.feature for x in named), body), *(x.source for x in named))


@checked
def threshold(weights: Annotated[Mapping[Any, object], _WEIGHTS], bound: Annotated[object, CELL]) -> Formula:
    """Σ weight · feature ≥ bound, over features with the values 0 and 1. A tuple of names is a product.

    >>> kc.count(kc.threshold({"x": 1, ("x", "y"): 2}, 3)).lower
    1
    """
    monomials = [
        (_exact(weight, "each of `weights`"), [*map(formulas.bit, [key] if isinstance(key, str) else key)])
        for key, weight in weights.items()
    ]
    return formulas.threshold([*monomials, (-_exact(bound, "`bound`"), [])], ">=")


def _exact(value: object, name: str) -> Fraction:
    try:
        return Fraction(text(value))
    except (ValueError, ZeroDivisionError):
        raise KcshellError(f"{name} must be a finite number, not {value!r}") from None

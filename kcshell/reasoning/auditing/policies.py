"""A formula in the place of a two-label model, such as a score with knock-out rules.

Its outcomes are false and true, in that order, where a model's are its labels.
"""

from functools import cache

import numpy as np

from kcshell.arrays import Ints
from kcshell.errors import KcshellError, suggestion
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.spelling import MISSING
from kcshell.models.table import Table
from kcshell.reasoning.encoding.space import readers_in
from kcshell.reasoning.formulas import (
    Decision,
    Formula,
    Not,
    Subject,
    Xor,
    as_formula,
    models_in,
    named_features,
)
from kcshell.reasoning.solving.rows import RowEvaluator


def outcomes_on(subject: Subject, rows: RowEvaluator) -> Ints:
    """The position of each row's outcome."""
    if isinstance(subject, Formula):
        return rows.holds(subject).astype(np.int64)
    return rows.prediction(subject).decisions


def features_of(subject: Subject) -> list[Feature]:
    """Those of its models first. A name may recur."""
    return [*readers_in(formula := as_formula(subject)), *named_features(formula)]


def training_of(subject: Subject) -> Table | None:
    """The training rows of the first of its models that has any."""
    return next((model.training for model in models_in(as_formula(subject)) if model.training), None)


def own_feature(subject: Subject, wanted: str | Feature) -> Feature:
    """The subject's feature of that name; or else the one given, a class, or a training column."""
    name = wanted if isinstance(wanted, str) else wanted.name
    known = features_of(subject)
    known += [m.target for m in models_in(as_formula(subject))] if isinstance(wanted, str) else [wanted]
    if found := next((feature for feature in known if feature.name == name), None):
        return found
    if training := training_of(subject):
        return training.column(name).feature
    raise KcshellError(f'there is no feature "{name}"{suggestion(name, [f.name for f in known])}')


def class_of(formula: Formula, target: str | None, table: object) -> Feature | None:
    """What the formula predicts: `target`, or else the class that all its models share."""
    classes = {model.target.name: model.target for model in reversed(models_in(formula))}
    if target is None:
        return next(iter(classes.values())) if len(classes) == 1 else None
    if target in classes:
        return classes[target]
    if not isinstance(table, Table):
        raise KcshellError(f'--class names a column of a table, and there is no table here with "{target}"')
    column = table.column(target)
    return Feature(target, tuple(sorted({*column.texts} - {MISSING})))


def outcome_of(subject: Subject, label: str | None) -> int:
    """The position of a model's label. For a formula that is true, which `label` only names."""
    if isinstance(subject, Classifier):
        if label is None:
            raise KcshellError(f"a model needs --label LABEL, one of {', '.join(subject.labels)}")
        return subject.target.index(label)
    if label is not None:
        require_meaning(subject, label)
    return 1


def require_meaning(formula: Formula, label: str, target: Feature | None = None) -> None:
    """Refuse a label that the class lacks, or one that the formula's own models only ever speak against."""
    if (target := target or class_of(formula, None, None)) is None:
        return
    target.index(label)

    @cache
    def signs(part: Formula) -> frozenset[bool]:
        """Whether a model's deciding the label can make this part true, and whether false."""
        if isinstance(part, Decision):
            own = part.model.target
            return frozenset([own.find(label) == part.label] if own.name == target.name else [])
        found = frozenset[bool]().union(*map(signs, part.operands))
        opposite = frozenset(not sign for sign in found)
        return opposite if isinstance(part, Not) else found | opposite if isinstance(part, Xor) else found

    if signs(formula) == {False}:
        raise KcshellError(
            f'--label names the label that true stands for, but "{label}" from a model here only counts '
            f"against the formula; name the label that it does stand for, or negate it with ~"
        )

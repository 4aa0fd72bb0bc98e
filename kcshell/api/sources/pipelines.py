"""scikit-learn's pipelines that end in a linear classifier or a discrete naive Bayes: a table per column."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from kcshell.api.sources.common import is_a
from kcshell.api.sources.scores import NO_PROBABILITIES, RawColumn, cells_of, classifier_of
from kcshell.api.sources.sklearn import checked_names, log_odds_per_score
from kcshell.api.sources.transformers import Signal, kind_of, transformed
from kcshell.arrays import Floats
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.factors import Factor
from kcshell.models.features import Feature
from kcshell.models.spelling import MISSING

_THRESHOLDS = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
_BAYES = ("CategoricalNB", "BernoulliNB", "MultinomialNB", "ComplementNB")
_LOGISTIC = ("LogisticRegression", "LogisticRegressionCV", "LinearDiscriminantAnalysis", *_BAYES)


def classifier(source: Any, target: str, names: Sequence[str] | None) -> Classifier:
    steps, last, wrapper = _unwrapped(source)
    first = next(step for step in (*steps, last) if hasattr(step, "n_features_in_"))
    columns = [RawColumn(name) for name in checked_names(first, names)]
    used = _tables(steps, last, [Signal(column, (), ()) for column in columns])
    cases = {column: column.feature() for column in columns}
    tables = _tables(steps, last, [Signal(c, cells_of(f), cells_of(f)) for c, f in cases.items()])
    kept = [_decided(cases[column], tables[column]) for column in columns if column in used]
    scores = [((), _weights(last)[1]), *(((feature.name,), table) for feature, table in kept)]
    model = classifier_of(target, last.classes_, [feature for feature, _ in kept], scores)
    model = model if _is_softmax(last) else replace(model, notes=(NO_PROBABILITIES,))
    return model if wrapper is None else _thresholded(model, wrapper, last)


def _is_softmax(last: Any) -> bool:
    """Whether its probabilities are the softmax of the scores. Fits of one label against the rest are not."""
    settings = {getattr(last, name, None) for name in ("loss", "multi_class", "solver")}
    if len(last.classes_) > 2 and settings & {"log_loss", "ovr", "liblinear"}:
        return False
    return kind_of(last) in _LOGISTIC or "log_loss" in settings


def _unwrapped(source: Any) -> tuple[list[Any], Any, Any]:
    """The preprocessing steps, the classifier, and the outermost threshold around it, if any."""
    steps, wrapper = [], None
    while True:
        if (kind := kind_of(source)) == "Pipeline":
            *before, source = (step for _, step in source.steps)
            steps += before
        elif kind in _THRESHOLDS:
            if kind == "TunedThresholdClassifierCV" and not hasattr(source, "best_threshold_"):
                raise KcshellError(f"this {kind} is not fitted; call its fit first")
            wrapper, source = wrapper or source, getattr(source, "estimator_", source.estimator)
        elif kind == "FrozenEstimator":
            source = source.estimator
        elif kind in ("GridSearchCV", "RandomizedSearchCV") and hasattr(source, "best_estimator_"):
            source = source.best_estimator_
        elif kind not in _BAYES and ("." in kind or not is_a(source, "sklearn", "LinearClassifierMixin")):
            raise KcshellError(
                f"a {kind} does not convert; a linear classifier such as LogisticRegression does, "
                f"and so do {', '.join(_BAYES)}"
            )
        elif not hasattr(source, "classes_"):
            raise KcshellError(f"this {kind} is not fitted; call its fit first")
        elif kind.startswith("Ridge") and source._label_binarizer.y_type_.startswith("multilabel"):
            raise KcshellError(f"this {kind} predicts several columns; fit one for each")
        else:
            return steps, source, wrapper


def _tables(steps: Sequence[Any], last: Any, signals: list[Signal]) -> dict[RawColumn, Floats]:
    """Each raw column's part of the scores, shape (cells, labels), with NaN where the source raises."""
    for step in steps:
        signals = transformed(step, signals)
    if kind_of(last) == "CategoricalNB":
        parts = [_looked_up(s, logs.T, last) for s, logs in zip(signals, last.feature_log_prob_, strict=True)]
    else:
        if kind_of(last) == "BernoulliNB" and last.binarize is not None:
            signals = [signal.binarized(last.binarize) for signal in signals]
        parts = [np.outer(s.numbers(last), row) for s, row in zip(signals, _weights(last)[0].T, strict=True)]
    tables: dict[RawColumn, Floats] = {}
    for signal, part in zip(signals, parts, strict=True):
        tables[signal.origin] = tables.get(signal.origin, 0) + part
    return tables


def _looked_up(signal: Signal, logs: Floats, last: Any) -> Floats:
    """CategoricalNB cuts a number to a whole one, and raises if that is no code of its own."""
    if signal.raw:
        signal.origin.note(own := [float(code) for code in range(len(logs))])
        signal = signal.mapped(lambda value: value if value in own else None)
    codes = np.trunc(signal.numbers(last))
    known = (codes >= 0) & (codes < len(logs))
    return np.where(known[:, None], logs[np.where(known, codes, 0).astype(int)], np.nan)


def _weights(last: Any) -> tuple[Floats, Floats]:
    """The matrix (labels, inputs) and the constants of the scores. Two labels may have just one row."""
    if (kind := kind_of(last)) == "CategoricalNB":
        return np.empty(0), last.class_log_prior_
    if kind not in _BAYES:
        matrix = np.atleast_2d(last.coef_.toarray() if hasattr(last.coef_, "toarray") else last.coef_)
        scale = log_odds_per_score(last)
        return scale * matrix.astype(np.float64), np.zeros(len(matrix)) + scale * last.intercept_
    logs, prior = last.feature_log_prob_.astype(np.float64), last.class_log_prior_
    if np.isinf(logs).any() or (kind == "BernoulliNB" and not logs.all()):
        raise KcshellError(
            f"this {kind} has a probability of zero, and computes NaN; fit it with alpha above 0"
        )
    if kind == "BernoulliNB":
        absent = np.log(-np.expm1(logs))
        return logs - absent, prior + absent.sum(axis=1)
    return logs, np.zeros(len(logs)) if kind == "ComplementNB" else prior


def _decided(feature: Feature, table: Floats) -> tuple[Feature, Floats]:
    """Without the values at which the source raises."""
    valid = ~np.isnan(table.sum(axis=1))
    if valid[: len(feature.intervals)].all():
        return replace(feature, values=tuple(compress(feature.values, valid))), table[valid]
    numbers = [cell for cell in compress(cells_of(feature), valid) if cell != MISSING]
    return Feature.ordered(feature.name, map(float, numbers), missing=bool(valid[-1])), table[valid]


def _thresholded(model: Classifier, wrapper: Any, last: Any) -> Classifier:
    """The positive label is decided where its probability, or else its score, is at least the threshold."""
    if len(model.labels) != 2:
        raise KcshellError(f"a {kind_of(wrapper)} needs two labels, and this one has {len(model.labels)}")
    by_probability = wrapper.response_method != "decision_function" and hasattr(last, "predict_proba")
    if kind_of(wrapper) == "FixedThresholdClassifier":
        positive, level = wrapper.pos_label, wrapper.threshold
    else:
        positive, level = wrapper._curve_scorer._get_pos_label(), wrapper.best_threshold_
    label = 1 if positive is None else list(last.classes_).index(positive)
    level = float(0.5 * by_probability if level == "auto" else level)
    if not (0 < level < 1 if by_probability else np.isfinite(level)):
        raise KcshellError(f"a threshold of {level:g} leaves nothing to decide; give one between 0 and 1")
    if by_probability and _is_softmax(last):
        return replace(model, threshold=(label, level))
    # The modified Huber loss has p = (score + 1) / 2.
    shift = 2 * level - 1 if by_probability else level * log_odds_per_score(last)
    constant = Factor((), model.factors[0].logs - shift * (np.arange(2) == label))
    notes = (NO_PROBABILITIES,) if shift else model.notes
    return replace(model, factors=(constant, *model.factors[1:]), threshold=(label, 0.5), notes=notes)

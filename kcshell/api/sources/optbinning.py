"""optbinning's `Scorecard`. Each variable's own `transform` is asked about one value from every bin."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from kcshell.api.data import text
from kcshell.api.sources.common import feature_of, is_a
from kcshell.api.sources.sklearn import log_odds_per_score
from kcshell.errors import KcshellError
from kcshell.formats.scorecards.bins import FeaturePoints
from kcshell.formats.scorecards.points import scorecard
from kcshell.models.classifier import Classifier
from kcshell.models.factors import Factor
from kcshell.models.spelling import OTHER, just_below, parse_number


def classifier(source: Any, target: str, cutoff: float | None) -> Classifier:
    """With a cutoff, the scorecard of `source.score`. Without one, the model of `source.predict`."""
    if not source._is_fitted:
        raise KcshellError("this Scorecard is not fitted; call its fit first")
    estimator = source.estimator_
    if not hasattr(estimator, "classes_"):
        raise KcshellError("this Scorecard predicts a number; one with a binary target converts")
    names = source.binning_process_.get_support(names=True)
    if cutoff is not None:
        card = [_feature_points(source, name, partial(_points, source, name)) for name in names]
        falling = source.scaling_method is not None and not source.reverse_scorecard
        labels = feature_of(target, estimator.classes_[:: -1 if falling else 1])
        return scorecard(labels, card, Fraction(text(np.ravel(source.intercept_)[0])), cutoff)
    if target in names:
        raise KcshellError(f'"{target}" is a feature of the scorecard; give the class another name')
    if not is_a(estimator, "sklearn", "LogisticRegression"):
        raise KcshellError(f"a {type(estimator).__name__} gives no log odds; pass a `cutoff` on the points")
    scale = log_odds_per_score(estimator)
    features, factors = [], [Factor((), np.array([0.0, scale * np.ravel(estimator.intercept_)[0]]))]
    metrics = {"metric_special": source._metric_special, "metric_missing": source._metric_missing}
    for name, weight in zip(names, (scale * estimator.coef_[0]).tolist(), strict=True):
        feature, woes = _feature_points(source, name, partial(_transform, source, name, metrics)).resolved()
        features.append(feature)
        factors.append(Factor((feature.name,), np.array([(0.0, weight * float(woe)) for woe in woes])))
    return Classifier(feature_of(target, estimator.classes_), tuple(features), tuple(factors), ties="first")


def _transform(source: Any, name: str, metrics: Mapping[str, object], cells: Any) -> Any:
    """As `BinningProcess.transform`, in which a variable's own settings go first."""
    own = (source.binning_process_.binning_transform_params or {}).get(name, {})
    settings = {**metrics} | {key: own[key] for key in own if key.startswith("metric")}
    return source.binning_process_.get_binned_variable(name).transform(cells, **settings)


def _points(source: Any, name: str, cells: Any) -> Any:
    metrics = {"metric": "indices", "metric_special": "empirical", "metric_missing": "empirical"}
    positions, table = _transform(source, name, metrics, cells), source.table()
    if positions.dtype.kind != "i":
        raise KcshellError(f'"{name}" has a metric of its own, which gives it no points; leave out `cutoff`')
    return table["Points"][table["Variable"] == name].to_numpy()[positions]


def _feature_points(source: Any, name: str, score: Callable[[Any], Any]) -> FeaturePoints:
    binning, found = source.binning_process_.get_binned_variable(name), FeaturePoints(str(name))
    if not is_a(binning, "optbinning", "OptimalBinning"):
        raise KcshellError(f'"{name}" is binned by {type(binning).__name__}; only OptimalBinning converts')
    special = binning.special_codes
    groups = special.values() if isinstance(special, dict) else [[] if special is None else special]
    codes = [code for group in groups for code in np.ravel(np.array(group, object))]
    if binning.dtype == "numerical":
        cells = [*(code for code in codes if parse_number(text(code)) is not None), math.nan]
        splits = [float(split) for split in binning.splits]
        cuts = [-math.inf, *map(just_below, splits), math.inf]
        inside = [_ordinary(min(cut, 1e300), codes) for cut in cuts[1:]]
        points = [Fraction(text(number)) for number in score(np.array(inside))]
        found.intervals = list(zip(cuts, cuts[1:], points, strict=False))
        scores = score(np.array(cells, float))
    else:
        categories = [category for group in binning.splits for category in group]
        found.textual = any(isinstance(category, str) for category in categories)
        codes = [code for code in codes if found.textual or not isinstance(code, str)]
        cells = [*dict.fromkeys([*categories, *codes]), OTHER, math.nan]
        scores = score(np.array(cells, object))
    for cell, number in dict(zip(cells, scores, strict=True)).items():
        found.add_value(text(cell), Fraction(text(number)))
    return found


def _ordinary(number: float, codes: list[Any]) -> float:
    """The greatest number up to this one that is no special code."""
    while number in codes:
        number = just_below(number)
    return number

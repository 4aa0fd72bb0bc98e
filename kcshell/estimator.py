"""kcshell's learners as a scikit-learn classifier. This module alone needs scikit-learn.

>>> fitted = NetworkClassifier("nb").fit([["sun"], ["sun"], ["rain"]], ["yes", "yes", "no"])
>>> fitted.predict([["sun"]]).tolist(), fitted.model_
(['yes'], <Classifier of 'class': 2 labels, 1 features>)
"""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from kcshell.api import data
from kcshell.api.sources.sklearn import column_names
from kcshell.arrays import Floats
from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.prediction import Prediction
from kcshell.models.spelling import MISSING
from kcshell.models.table import Table
from kcshell.shell.commands.models import learn
from kcshell.shell.commands.predicting import predict
from kcshell.shell.commands.structure_learning import learn_vc
from kcshell.structures.scores.local import ScoreName


@contextmanager
def _as_value_errors() -> Iterator[None]:
    """scikit-learn expects bad input to raise ValueError."""
    try:
        yield
    except BudgetError:
        raise
    except KcshellError as error:
        raise ValueError(str(error)) from error


def _unused(name: str, taken: Container[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _holds_inf(cells: NDArray[Any]) -> bool:
    if cells.dtype == object:
        return any(isinstance(cell, float | np.floating) and math.isinf(cell) for cell in cells)
    return cells.dtype.kind == "f" and bool(np.isinf(cells).any())


class NetworkClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A TAN, naive Bayes, or the best network with a vertex cover of at most `k`.

    `k`, `structure_score`, `ess`, `max_parents`, `prior` and `edge_prior` matter only to "vc". `fit_method`
    is `learn`'s `fit`, and the other options are named as they are there.
    A fit that takes over `seconds` raises `BudgetError`.
    After `fit`, `model_` is the kcshell classifier, whose decisions are those of `predict`.
    """

    def __init__(
        self,
        structure: Literal["tan", "nb", "vc"] = "tan",
        *,
        k: int = 2,
        alpha: float = 1.0,
        bins: int | None = None,
        cuts: Mapping[str, Sequence[float]] | None = None,
        nominal: Sequence[str] = (),
        fit_method: Literal["joint", "conditional"] | None = None,
        label: Any = None,
        increasing: Sequence[str] = (),
        decreasing: Sequence[str] = (),
        orders: Mapping[str, Sequence[Any]] | None = None,
        special: Mapping[str, Sequence[float]] | None = None,
        max_features: int | None = None,
        structure_score: ScoreName | None = None,
        ess: float | None = None,
        max_parents: int | None = None,
        prior: Mapping[tuple[str, str], float] | None = None,
        edge_prior: float | None = None,
        seconds: float | None = None,
    ) -> None:
        self.structure = structure
        self.k = k
        self.alpha = alpha
        self.bins = bins
        self.cuts = cuts
        self.nominal = nominal
        self.fit_method = fit_method
        self.label = label
        self.increasing = increasing
        self.decreasing = decreasing
        self.orders = orders
        self.special = special
        self.max_features = max_features
        self.structure_score = structure_score
        self.ess = ess
        self.max_parents = max_parents
        self.prior = prior
        self.edge_prior = edge_prior
        self.seconds = seconds

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from an array or a frame. The class takes the name of `y`, if that has one.

        A row of weight w counts as w rows, except where a conditional fit chooses its penalty by
        cross-validation: there it stays one row, so that it is never on both sides of a fold.
        """
        columns = self._columns(X, reset=True)
        target = _unused(str(getattr(y, "name", None) or "class"), columns)
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        check_consistent_length(X, y)
        named = {}
        if sample_weight is not None:
            weights = column_or_1d(sample_weight, dtype=float)
            check_consistent_length(y, weights)
            if not weights.any():
                raise ValueError("every sample weight is zero")
            named[_unused("sample_weight", (*columns, target))] = weights
        classes = np.unique(y[weights != 0] if named else y)
        if len(classes) < 2:
            raise ValueError("y has one class; a classifier needs two")
        labels = list(map(data.text, classes))
        with _as_value_errors():
            table = Table((*data.table(columns | named).columns, data.column(target, y)))
            model = self._learn(table, target, tuple(columns), *named)
        if MISSING in labels or len(model.labels) != len(labels):
            raise ValueError(f"every class needs a name of its own, and none may be missing: {labels}")
        self.classes_, self.model_ = classes, model
        self._positions = np.array([model.target.index(label) for label in labels])
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The decisions of `model_`. A value that it does not know is summed out."""
        decisions = self._prediction(X).decisions
        return self.classes_[np.argsort(self._positions)[decisions]]

    def predict_proba(self, X: Any) -> Floats:
        """The posteriors, in the order of `classes_`. A row that has probability zero gets uniform ones."""
        found = self._prediction(X)
        posteriors = found.posteriors[:, self._positions]
        return np.where(found.impossible[:, None], 1 / len(self.classes_), posteriors)

    def _prediction(self, X: Any) -> Prediction:
        check_is_fitted(self, "model_")
        with _as_value_errors():
            found: Prediction = predict(self.model_, data.table(self._columns(X, reset=False)))
            return found

    def _columns(self, X: Any, *, reset: bool) -> dict[str, Any]:
        """The cells by name. A frame's columns keep their types, so that a categorical one is nominal."""
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
            cells = [X[name] for name in X.columns]
        else:
            rows = X
            if isinstance(X, list):  # or NaN among texts would be "nan", and a float32 would be widened
                rows = np.array([[*row] if isinstance(row, np.ndarray) else row for row in X], object)
            cells = list(validate_data(self, rows, reset=reset, dtype=None, ensure_all_finite=False).T)
        columns = dict(zip(column_names(self), cells, strict=True))
        for name, column in columns.items():
            if _holds_inf(np.asarray(column)):
                raise ValueError(f'"{name}" holds inf; give a finite number, or NaN for a missing one')
        return columns

    def _learn(
        self, table: Table, target: str, features: tuple[str, ...], weights: str | None = None
    ) -> Classifier:
        budget = Budget() if self.seconds is None else Budget(self.seconds)
        options: dict[str, Any] = {
            "features": features,
            "alpha": self.alpha,
            "bins": self.bins,
            "cuts": {name: tuple(cuts) for name, cuts in (self.cuts or {}).items()},
            "nominal": tuple(self.nominal),
            "fit": self.fit_method,
            "label": self.label,
            "increasing": self.increasing,
            "decreasing": self.decreasing,
            "orders": self.orders or {},
            "special": self.special or {},
            "weights": weights,
            "max_features": self.max_features,
        }
        if self.structure not in ("tan", "nb", "vc"):
            raise ValueError(f"structure must be tan, nb or vc, not {self.structure!r}")
        if self.structure != "vc":
            return learn(table, target, self.structure, budget, **options)
        scoring = {"score": self.structure_score, "ess": self.ess, "max_parents": self.max_parents}
        priors = {"prior": self.prior, "edge_prior": self.edge_prior}
        options |= {name: value for name, value in (scoring | priors).items() if value is not None}
        found = learn_vc(table, self.k, target, budget=budget, **options)
        if found.interrupted:
            raise KeyboardInterrupt
        if not found.optimal:
            raise BudgetError("the best network was not proved within the budget; lower k, or raise seconds")
        assert isinstance(found.model, Classifier)
        return found.model

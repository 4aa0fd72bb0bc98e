"""scikit-learn's preprocessing steps, each of whose outputs depends on one raw column.

A step is applied to a few cells of each column. On the way it notes what it asks of the raw columns, so
a first pass with no cells finds the cases to tell apart, and a second evaluates one cell of each case.
"""

import math
import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Any

import numpy as np

from kcshell.api.sources.scores import Cell, RawColumn, cell_of, cuts_below, first_float32
from kcshell.api.sources.sklearn import binarizer_cut
from kcshell.arrays import Floats
from kcshell.errors import KcshellError
from kcshell.models.spelling import MISSING, OTHER, just_below


@dataclass(frozen=True, eq=False)
class Signal:
    """A column between two steps: its `values` where the `origin` holds `cells`. None makes the source raise.

    It is `raw` while it passes the origin's numbers or texts on, and so has no finite set of values.
    """

    origin: RawColumn
    cells: Sequence[Cell]
    values: Sequence[Cell | None]
    raw: bool = True

    def mapped(self, function: Callable[[Cell], Cell | None], *, raw: bool = False) -> "Signal":
        return replace(self, values=[None if v is None else function(v) for v in self.values], raw=raw)

    def numbers(self, step: object) -> Floats:
        """The values, with NaN where there is no number."""
        if self.raw:
            raise KcshellError(
                f'"{self.origin.name}" reaches {type(step).__name__} unbinned, and so takes endless values; '
                "first put it through KBinsDiscretizer, Binarizer, OneHotEncoder or OrdinalEncoder"
            )
        return np.array([value if isinstance(value, float) else math.nan for value in self.values])

    def binned(self, cuts: Sequence[float], exact: Sequence[float]) -> "Signal":
        """The number of the bin. Raw cells meet the `cuts`, and the source's own numbers the `exact` ones."""
        if self.raw:
            self.origin.cuts.update(cuts)
        values = [
            float(bisect_left(cuts if self.raw and v == cell else exact, v)) if isinstance(v, float) else None
            for cell, v in zip(self.cells, self.values, strict=True)
        ]
        return replace(self, values=values, raw=False)

    def binarized(self, threshold: Any) -> "Signal":
        return self.binned([binarizer_cut(threshold)], [float(threshold)])


def kind_of(step: object) -> str:
    """The name of a class of scikit-learn itself. A subclass from elsewhere may compute anything."""
    kind = type(step)
    return kind.__name__ if kind.__module__.startswith("sklearn.") else f"{kind.__module__}.{kind.__name__}"


def transformed(step: Any, signals: Sequence[Signal]) -> list[Signal]:
    """The outputs of a fitted step."""
    kind = kind_of(step)
    if step is None or step == "passthrough" or (kind == "FunctionTransformer" and step.func is None):
        return list(signals)
    if kind == "FrozenEstimator":
        return transformed(step.estimator, signals)
    if kind not in _STEPS:
        raise KcshellError(f"the step {kind} does not convert; these do: {', '.join(_STEPS)}")
    if kind not in ("Pipeline", "Binarizer") and not hasattr(step, "n_features_in_"):
        raise KcshellError(f"the step {kind} is not fitted; call the pipeline's fit first")
    return list(_STEPS[kind](step, signals))


def _pipeline(step: Any, signals: Sequence[Signal]) -> Iterator[Signal]:
    for _, part in step.steps:
        signals = transformed(part, signals)
    yield from signals


def _columns(step: Any, signals: Sequence[Signal]) -> Iterator[Signal]:
    for name, part, _ in step.transformers_:
        chosen = [signals[i] for i in step._transformer_to_input_indices[name]]
        weight = (step.transformer_weights or {}).get(name)
        for output in transformed(part, chosen) if chosen and part != "drop" else ():
            yield output if weight is None else _with(output, output.numbers(step) * weight)


def _with(signal: Signal, numbers: Floats) -> Signal:
    pairs = zip(signal.values, numbers.tolist(), strict=False)
    values = [None if old is None else MISSING if math.isnan(new) else new for old, new in pairs]
    return replace(signal, values=values, raw=False)


def _discretizer(step: Any, signals: Sequence[Signal]) -> Iterator[Signal]:
    for signal, edges in zip(signals, step.bin_edges_, strict=True):
        inner = np.array(edges[1:-1], np.float64)
        if step.dtype == np.float32:
            cuts = exact = [_last_rounded_below(edge) for edge in inner.tolist()]
        else:
            fitted = edges.dtype if step.dtype or step.encode == "ordinal" else step._encoder.dtype
            cuts = cuts_below(inner, edges, narrow=fitted == np.float32)
            exact = [just_below(edge) for edge in inner.tolist()]
        bins = signal.binned(cuts, exact)
        if step.encode == "ordinal":
            yield bins
        else:
            yield from (_with(bins, 1.0 * (bins.numbers(step) == i)) for i in range(len(inner) + 1))


def _last_rounded_below(edge: float) -> float:
    """The greatest number that is below the edge once it is rounded to float32."""
    above = first_float32(edge)
    middle = (float(above) + float(np.nextafter(above, np.float32(-np.inf)))) / 2
    return just_below(middle) if np.float32(middle) == above else middle


def _binarizer(step: Any, signals: Sequence[Signal]) -> Iterator[Signal]:
    return (signal.binarized(step.threshold) for signal in signals)


def _imputer(step: Any, signals: Sequence[Signal]) -> Iterator[Signal]:
    """A column that had no value in fitting is dropped. The indicators come after all the others."""
    gap = cell_of(step.missing_values)
    for signal, statistic in zip(signals, step.statistics_, strict=True):
        if signal.raw:
            signal.origin.note([gap])
        if statistic == statistic or step.keep_empty_features:
            fill = np.array([statistic]).astype(step._fit_dtype).tolist()[0]
            fill = float(fill) if isinstance(cell_of(fill), float) else cell_of(fill)
            yield replace(signal, values=[fill if value == gap else value for value in signal.values])
    for i in step.indicator_.features_ if step.add_indicator else ():
        yield signals[i].mapped(lambda value: float(value == gap))


def _encoder(step: Any, signals: Sequence[Signal]) -> Iterator[Signal]:
    """The encoder itself says what it makes of each category, and of one that it has not seen."""
    unseen = step.handle_unknown != "error"
    probes = [[*own, *[_unseen(own)] * unseen] for own in step.categories_]
    outputs, start = _applied(step, probes, object), 0
    for i, (signal, own) in enumerate(zip(signals, step.categories_, strict=True)):
        cells = [cell_of(each if signal.raw else float(each)) for each in own]  # an indicator may be a bool
        if signal.raw:
            signal.origin.note(cells)
            if MISSING in cells and signal.values and signal.values[-1] != MISSING:
                raise KcshellError(
                    f'"{signal.origin.name}" has a missing value, such as None or "?", that its imputer '
                    "leaves in; make them all what SimpleImputer's missing_values says before fitting"
                )
        places = {cell: row for row, cell in enumerate(cells)}
        rows = [places.get(cell_of(value), len(own) if unseen else -1) for value in signal.values]
        read = replace(
            signal, values=[v if r >= 0 else None for v, r in zip(signal.values, rows, strict=True)]
        )
        width = _width(step, i) if kind_of(step) == "OneHotEncoder" else 1
        yield from (_with(read, output) for output in outputs[rows, start : start + width].T)
        start += width


def _unseen(categories: Any) -> Cell:
    numbers = [cell for cell in map(cell_of, categories) if isinstance(cell, float)]
    return 2 * max(map(abs, numbers), default=0) + 1 if numbers or categories.dtype.kind == "f" else OTHER


def _width(step: Any, i: int) -> int:
    rare = getattr(step, "infrequent_categories_", None)
    merged = 0 if rare is None or rare[i] is None else len(rare[i]) - 1
    return (
        len(step.categories_[i]) - merged - int(step.drop_idx_ is not None and step.drop_idx_[i] is not None)
    )


def _scaler(step: Any, signals: Sequence[Signal]) -> Iterator[Signal]:
    outputs = _applied(step, [signal.numbers(step).tolist() or [0.0] for signal in signals], float)
    return map(_with, signals, outputs.T)


def _applied(step: Any, columns: Sequence[Sequence[object]], kind: type) -> Floats:
    """The step's own outputs for these columns, the shorter of which are repeated."""
    rows = max(map(len, columns))
    with warnings.catch_warnings(action="ignore"):  # of unseen categories, and of columns without names
        found = step.transform(np.array([[*islice(cycle(column), rows)] for column in columns], kind).T)
    return np.array(found.toarray() if hasattr(found, "toarray") else found, np.float64)


_STEPS: dict[str, Callable[[Any, Sequence[Signal]], Iterator[Signal]]] = {
    "KBinsDiscretizer": _discretizer,
    "Binarizer": _binarizer,
    "OneHotEncoder": _encoder,
    "OrdinalEncoder": _encoder,
    "SimpleImputer": _imputer,
    "ColumnTransformer": _columns,
    "Pipeline": _pipeline,
    **dict.fromkeys(["StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"], _scaler),
}

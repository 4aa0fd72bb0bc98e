"""Whether other values of a few features give a label: a branch and bound over many rows at once.

The bound takes each table at its best over the features that are still open. Every leaf is decided by the
true classifier, and checked against the assumptions.
"""

from contextlib import suppress

import numpy as np

from kcshell.arrays import Bools, Indices, Ints
from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.models.classifier import TIE_TOLERANCE, Classifier
from kcshell.models.columns import Column
from kcshell.models.features import Feature
from kcshell.models.prediction import decide_rows
from kcshell.models.spelling import MISSING
from kcshell.models.sums import Comparison, Term, add
from kcshell.models.table import Table
from kcshell.reasoning.auditing.shapley import Codes, restricts
from kcshell.reasoning.formulas import Decision, Formula

_BATCH_CELLS = 2**21


def real_values(feature: Feature) -> list[int]:
    """The positions of the values that are neither missing nor a special code, which is outside the order."""
    real = set(feature.order or feature.values) - {MISSING}
    return [position for position, value in enumerate(feature.values) if value in real]


def _relaxed(comparison: Comparison, slack: int) -> Comparison:
    """Each axis ends with its maximum, where the code -1 of an open or unknown feature finds it."""
    terms = []
    for term in comparison.terms:
        values = term.values
        for axis in range(values.ndim):
            values = np.concatenate([values, values.max(axis, keepdims=True)], axis)
        terms.append(Term(term.scope, values))
    return Comparison(comparison.constant + slack, tuple(terms))


class Bettering:
    """Row i may change the features at the places `order[i]`, which is padded with -1.

    A batch of nodes is their `rows`, their `codes` (features + 1, nodes), and their `picks` (nodes, depth).
    Pick 0 keeps the row's own value, and pick j takes the feature's text j - 1. The last line of codes is
    for the padding.
    """

    def __init__(
        self,
        model: Classifier,
        label: int,
        table: Table,
        codes: Codes,
        order: Ints,
        given: Formula,
        budget: Budget,
    ) -> None:
        self._model, self._label, self._table, self._order = model, label, table, order
        self._given, self._budget, self._names = given, budget, list(codes)
        self._own = np.array([*codes.values(), np.zeros(len(table), np.int32)])
        self._space, split = None, {}
        if restricts(given):  # it may cut a bin in two
            from kcshell.reasoning.encoding.numbers import search_space

            self._space = search_space([Decision(model, label), given])
            split = dict(self._space.features)
        self._texts = []
        for feature in model.features:
            real = real_values(feature)
            self._texts.append(
                [t for t in split.get(feature.name, feature).values if feature.read(t) in real]
            )
        self._options = np.full((len(self._own), 1 + max(map(len, self._texts), default=0)), -1, np.int32)
        self._options[:, 0] = 0
        for options, feature, texts in zip(self._options, model.features, self._texts, strict=False):
            options[1 : 1 + len(texts)] = [feature.index(text, nearest=True) for text in texts]
        slack = int(TIE_TOLERANCE * model.scores.scale)  # a row with unknown values is decided in floats
        rivals = (rival for rival in range(len(model.labels)) if rival != label)
        self._bounds = [_relaxed(model.compare(label, rival), slack) for rival in rivals]
        self._batch = max(min(_BATCH_CELLS, budget.memory // 256) // self._options.size, 1)
        self._found = np.zeros(len(table), np.bool_)

    def enough(self) -> list[bool | None]:
        """For each row, whether it can get the label; None if the budget ran out first."""
        done = 0
        with suppress(BudgetError):
            while done < len(self._table):
                rows = np.arange(done, min(done + self._batch, len(self._table)))
                codes = self._own[:, rows]
                codes[self._order[rows].T, np.arange(len(rows))] = -1
                self._descend(rows, codes, np.zeros((len(rows), 0), np.int64))
                done += len(rows)
        return [found if found or row < done else None for row, found in enumerate(self._found.tolist())]

    def _descend(self, rows: Ints, codes: Indices, picks: Ints) -> None:
        """Tries each node's best child first, and the others only for the rows that this leaves open."""
        self._budget.check()
        if picks.shape[1] == self._order.shape[1]:
            self._found[rows[self._reaches(rows, codes, picks)]] = True
            return
        places = self._order[rows, picks.shape[1]]
        parents, pick = np.nonzero(self._options[places] >= 0)
        rows, places, codes = rows[parents], places[parents], codes.take(parents, axis=1)
        picks = np.column_stack([picks[parents], pick])
        values = np.where(pick, self._options[places, pick], self._own[places, rows])
        codes[places, np.arange(len(rows))] = values
        bounds = self._bound(codes)
        alive = np.flatnonzero(bounds >= 0)
        alive = alive[np.lexsort((-bounds[alive], rows[alive]))]
        first = np.diff(rows[alive], prepend=-1) != 0
        for waiting in (alive[first], alive[~first]):
            while len(waiting := waiting[~self._found[rows[waiting]]]):
                batch, waiting = waiting[: self._batch], waiting[self._batch :]
                self._descend(rows[batch], codes[:, batch], picks[batch])

    def _bound(self, codes: Indices) -> Ints:
        """No completion of a node leads its closest rival by more."""
        named, least = dict(zip(self._names, codes, strict=False)), np.full(codes.shape[1], 2**63 - 1)
        for comparison in self._bounds:
            total = np.full(len(least), comparison.constant)
            for term in comparison.terms:
                total = add(total, term.values[tuple(named[name] for name in term.scope)])
            np.minimum(least, total, out=least)
        return least

    def _reaches(self, rows: Ints, codes: Indices, picks: Ints) -> Bools:
        named = dict(zip(self._names, codes, strict=False))
        reached: Bools = decide_rows(self._model, named, len(rows), self._budget) == self._label
        return reached if self._space is None else reached & self._allowed(rows, picks)

    def _allowed(self, rows: Ints, picks: Ints) -> Bools:
        from kcshell.reasoning.solving.rows import RowEvaluator, free_names

        columns, read = dict(self._table.select(rows).by_name), free_names(self._given)
        for place, name in enumerate(self._names):
            if name in read:
                pick = (picks * (self._order[rows] == place)).sum(axis=1).tolist()
                own, texts = columns[name], self._texts[place]
                cells = (texts[j - 1] if j else own.texts[c] for j, c in zip(pick, own.codes, strict=True))
                columns[name] = Column.of(name, cells)
        return RowEvaluator(Table(tuple(columns.values())), self._budget, self._space).holds(self._given)

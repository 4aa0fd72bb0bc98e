"""Multinomial logistic regression on the cells of tables, with ridge penalties and linear constraints.

The score has a constant, a main table for each feature, and a table for each wider scope. All their cells are
the rows of one array of *entries*, which has a column for each label. The problem is convex. L-BFGS solves
it, within the method of multipliers where there are constraints (Nocedal and Wright, 2006, chapter 17).
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse
from threadpoolctl import ThreadpoolController

from kcshell.arrays import Floats, Ints
from kcshell.budget import Budget
from kcshell.models.learning.orders import ranked
from kcshell.models.learning.training import Encoded
from kcshell.models.row_keys import row_keys

Scope = tuple[str, ...]

_ORDERED_RIDGE, _STIFFNESS = 0.3, 0.5
"""Along an order the prior is nearly a random walk, whose whole length does not grow with finer bins."""

_POOLS = ThreadpoolController()
"""BLAS threads make these small products many times slower on a busy machine."""

_ROUNDS = 12
_SLACK = 0.01  # in nats: the sum of the violations that are left for the caller to remove


class Penalty(NamedTuple):
    """The precisions of the Gaussian priors on the main tables and on the wider ones."""

    main: float
    wide: float


class Design:
    """Which cells each distinct row reads. Row i of the data is the distinct row `distinct[i]`.

    `cells[scope]` has a table's shape, and holds the positions of its cells among the entries. On each axis
    of a scope in `tied`, the values that have the same number there share their entries.
    """

    def __init__(
        self,
        columns: Sequence[Encoded],
        scopes: Iterable[Scope],
        rows: int,
        labels: int,
        budget: Budget,
        tied: Mapping[Scope, Sequence[Ints]] | None = None,
    ) -> None:
        self.features, self.budget = {c.feature.name: c.feature for c in columns}, budget
        self.cells: dict[Scope, Ints] = {}
        self.size = 0
        for scope in dict.fromkeys([(), *((name,) for name in self.features), *scopes]):
            axes = (tied or {}).get(scope) or [np.arange(self.features[name].arity) for name in scope]
            shape = [int(axis.max()) + 1 for axis in axes]
            self.cells[scope] = self.size + np.arange(math.prod(shape)).reshape(shape)[np.ix_(*axes)]
            self.size += math.prod(shape)
        needed = rows * (24 * len(self.cells) + 96 * labels) + 400 * self.size * labels
        budget.reserve(needed, "the conditional fit")
        keys = row_keys((column.codes for column in columns), rows)
        _, first, self.distinct = np.unique(keys, return_index=True, return_inverse=True)
        codes = {column.feature.name: column.codes[first] for column in columns}
        read = np.empty((len(first), len(self.cells)), np.int32)
        self._usual = np.empty(self.size, np.int64)
        for i, (scope, cells) in enumerate(self.cells.items()):
            read[:, i] = cells[tuple(codes[name] for name in scope)]
            start = cells.min()
            self._usual[cells] = start + np.bincount(read[:, i] - start).argmax()
        self._usual_cells, self._table_starts = np.unique(self._usual, return_index=True)
        unusual = read != self._usual_cells
        starts = np.append(0, unusual.sum(axis=1).cumsum()).astype(
            np.int32 if read.size < 2**31 else np.int64
        )
        self._unusual = sparse.csr_array(
            (np.ones(starts[-1]), read[unusual], starts), (len(first), self.size)
        )
        self._unusual_by_cell = self._unusual.T

    def _row_sums(self, entries: Floats) -> Floats:
        """The total of the entries that each distinct row reads.

        It starts from each table's usual cell, which most rows read, so only the others cost time.
        """
        sums: Floats = self._unusual @ (entries - entries[self._usual]) + entries[self._usual_cells].sum(
            axis=0
        )
        return sums

    def _cell_sums(self, values: Floats) -> Floats:
        """The total of the values of the distinct rows that read each cell: the transpose of `_row_sums`."""
        sums: Floats = self._unusual_by_cell @ values
        sums[self._usual_cells] = values.sum(axis=0) - np.add.reduceat(sums, self._table_starts)
        return sums

    def merged(self, masses: Floats) -> Floats:
        """From `masses[label, row]`, their sums over each distinct row."""
        return np.array([np.bincount(self.distinct, each) for each in masses])

    def log_posteriors(self, entries: Floats) -> Floats:
        """Shape (labels, distinct rows)."""
        return _log_softmax(np.ascontiguousarray(self._row_sums(entries).T))

    def steps(self, scope: Scope, name: str, order: Sequence[int]) -> tuple[Ints, Ints]:
        """The entries before and after each step along an order of one feature, shape (steps, contexts)."""
        cells = np.moveaxis(self.cells[scope], scope.index(name), 0)
        cells = cells.reshape(len(cells), -1)
        ordered = cells[:, np.unique(cells[0], return_index=True)[1]][list(order)]
        return ordered[:-1], ordered[1:]

    @cached_property
    def _roughness(self) -> list[Any]:
        """The quadratic form that each field of `Penalty` multiplies."""
        ridges, steps = np.zeros((2, self.size)), [[np.zeros((3, 0))] for _ in range(2)]
        for scope, cells in self.cells.items():
            orders = {name: order for name in scope if len(order := ranked(self.features[name])) > 2}
            share = np.ones(cells.shape)
            for name, order in orders.items():
                before, after = self.steps(scope, name, order)
                stiffness = np.full(before.shape, _STIFFNESS * np.count_nonzero(before[:, 0] != after[:, 0]))
                steps[len(scope) > 1].append(np.reshape([before, after, stiffness], (3, -1)))
                if len(scope) == 1:
                    share[order] = _ORDERED_RIDGE / len(order)
            ridges[int(len(scope) > 1), cells] = share if scope else 1e-6
        return [_quadratic_form(ridge, np.hstack(each)) for ridge, each in zip(ridges, steps, strict=True)]

    def rises(self, orders: Mapping[str, Sequence[int]]) -> Any:
        """A matrix A such that the score never falls along these orders if A @ (entries, floors) >= 0.

        A floor is an extra variable: a lower bound, over all contexts, on one step of one wide table.
        """
        rows, columns, signs, height, width = [], [], [], 0, self.size

        def add(at: Ints, variables: Ints, sign: float) -> None:
            rows.append(at.ravel())
            columns.append(np.broadcast_to(variables, at.shape).ravel())
            signs.append(np.full(at.size, sign))

        for name, order in orders.items():
            totals = height + np.arange(len(order) - 1)[:, None]
            height += len(totals)
            for scope in (scope for scope in self.cells if name in scope):
                (before, after), at = self.steps(scope, name, order), totals
                if len(scope) > 1:
                    moves = before[:, 0] != after[:, 0]
                    before, after = before[moves], after[moves]
                    at = height + np.arange(before.size).reshape(before.shape)
                    floors = width + np.arange(len(before))[:, None]
                    height, width = height + at.size, width + len(floors)
                    add(at, floors, -1)
                    add(totals[moves], floors, 1)
                add(at, after, 1)
                add(at, before, -1)
        places = np.concatenate(rows), np.concatenate(columns)
        return sparse.csr_array((np.concatenate(signs), places), (height, width))

    @_POOLS.wrap(limits=1, user_api="blas")  # type: ignore[untyped-decorator]
    def fit(
        self,
        masses: Floats,
        penalty: Penalty,
        start: Floats | None = None,
        centre: Floats | None = None,
        rising: tuple[int, Mapping[str, Sequence[int]]] | None = None,
        tolerance: float = 1e-9,
    ) -> Floats:
        """The entries that make `masses[label, distinct row]` likeliest, penalised for leaving `centre`.

        With `rising` = (label, orders), no step along an order lowers that label's odds by much.
        """
        labels, totals = len(masses), masses.sum(axis=0)
        basis = linalg.helmert(labels)  # adding a number to every label's score changes nothing
        prior = sparse.csr_array(penalty.main * self._roughness[0] + penalty.wide * self._roughness[1])
        middle = np.zeros((self.size, labels - 1)) if centre is None else centre @ basis.T
        curvature = self._cell_sums(totals) / (2 * labels) + prior.diagonal()
        point = middle if start is None else start @ basis.T
        if rising:
            rises = self.rises(rising[1])
            leads = np.delete(basis[:, [rising[0]]] - basis, rising[0], axis=1)
            floors = rises.shape[1] - self.size
            point, curvature = np.pad(point, ((0, floors), (0, 0))), np.pad(curvature, (0, floors))
            multipliers, stiffness = np.zeros((rises.shape[0], labels - 1)), math.sqrt(curvature[0])
            pulls = rises.T

        def objective(scaled: Floats) -> tuple[float, Floats]:
            self.budget.check()
            point = scaled.reshape(len(units), -1) * units
            own, gradient = point[: self.size], np.zeros_like(point)
            logs = _log_softmax(np.dot(basis.T, self._row_sums(own).T))
            pull = prior @ (own - middle)
            loss = (pull * (own - middle)).sum() / 2 - (masses * logs).sum()
            gradient[: self.size] = pull + self._cell_sums(np.dot(basis, np.exp(logs) * totals - masses).T)
            if rising:
                forces = np.maximum(multipliers - stiffness * (rises @ point @ leads), 0)
                loss += (forces**2).sum() / (2 * stiffness)
                gradient -= pulls @ forces @ leads.T
            return loss, (gradient * units).ravel()

        for _ in range(_ROUNDS):
            stiff = stiffness * abs(rises).sum(axis=0) if rising else 0
            units = (curvature + stiff)[:, None] ** -0.5  # a diagonal preconditioner
            options = {"ftol": tolerance, "maxiter": 1000, "maxcor": 6}
            found = optimize.minimize(
                objective, (point / units).ravel(), method="L-BFGS-B", jac=True, options=options
            )
            point = found.x.reshape(point.shape) * units
            if not rising or np.minimum(margins := rises @ point @ leads, 0).sum() > -_SLACK:
                break
            multipliers, stiffness = np.maximum(multipliers - stiffness * margins, 0), 3 * stiffness
        entries: Floats = point[: self.size] @ basis
        return entries


def _log_softmax(scores: Floats) -> Floats:
    scores -= scores.max(axis=0)
    scores -= np.log(np.exp(scores).sum(axis=0))
    return scores


def _quadratic_form(ridge: Floats, steps: Floats) -> Any:
    """The matrix of Σ ridge·x² + Σ stiffness·(x[after] - x[before])². `steps` has those three as its rows."""
    identity = sparse.eye_array(len(ridge), format="csr")
    before, after = steps[:2].astype(np.int64)
    differences = identity[after] - identity[before]
    return sparse.diags_array(ridge) + differences.T @ differences.multiply(steps[2][:, None])

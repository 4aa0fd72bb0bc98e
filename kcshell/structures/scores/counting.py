"""Contingency tables, and the scores of docs/structures.md.

A family scores f(family) - f(parents). For a table of N rows in q cells, f adds for each cell of m rows:
BDeu: lgamma(a + m) - lgamma(a), with a = ess / q;  K2: the same, with a = 1, or for the parents the child's
arity;  BIC: m log m - log(N) / 2;  AIC: m log m - 1;  qNML: m log m, less the regret of N and q once.
"""

import math
from typing import NamedTuple

import numpy as np

from kcshell.arrays import Floats, Indices, Ints
from kcshell.errors import KcshellError
from kcshell.jit import inlined, kernel
from kcshell.models.learning.training import TrainingSet
from kcshell.structures.scores.local import Scoring
from kcshell.structures.scores.regret import regret

_TABULATED_SIZES = 1024
_TABULATED_COUNTS = 1024


class CodedRows(NamedTuple):
    """Distinct row r occurs `weights[r]` times, with `labels[r]` and, in column x, `codes[x, r]`.

    Code 0 is a column's commonest value, and `rare[starts[x]:starts[x + 1]]` are the rows with another.
    """

    codes: Indices
    arities: Ints
    weights: Indices
    labels: Indices
    label_count: int
    rare: Indices
    starts: Ints


class Terms(NamedTuple):
    """A cell's pseudocount is `ess` / cells + `pseudocount`; if that is 0, the likelihood is maximised.

    A table pays `penalty` for each cell, and the regret of `regret_rows` unless that is 0. `costs[i]` is what
    `sizes[i]` cells pay, and `table[i, m]` is for m rows in one of them; with no `ess`, one row serves all.
    """

    ess: float
    pseudocount: float
    penalty: float
    regret_rows: int
    sizes: Floats
    costs: Floats
    table: Floats


def distinct_rows(data: TrainingSet) -> CodedRows:
    columns = [data.target.codes if data.target else np.zeros(len(data.table), np.int32)]
    for column in data.features:
        columns.append(np.argsort(np.argsort(-np.bincount(column.codes)))[column.codes].astype(np.int32))
    matrix = np.stack(columns, axis=1).astype(np.int32)
    _, first, kinds = np.unique(matrix.view(f"V{4 * len(columns)}").ravel(), True, return_inverse=True)
    if data.weights is not None and ((data.weights % 1).any() or data.weights.sum() >= 2**31):
        raise KcshellError(
            "structure scores count rows, so the weights must be whole numbers that sum to less than 2^31; "
            "scale and round them, or learn a TAN"
        )
    weights = np.bincount(kinds, data.weights)
    codes = np.ascontiguousarray(matrix[first].T)
    owners, rare = np.nonzero(codes[1:])
    return CodedRows(
        codes[1:],
        np.array([column.feature.arity for column in data.features], np.int64),
        weights.astype(np.int32),
        codes[0],
        data.target.feature.arity if data.target else 1,
        rare.astype(np.int32),
        np.searchsorted(owners, np.arange(len(columns))),
    )


def terms_for(rows: CodedRows, scoring: Scoring, largest: int, arity: int = 1) -> Terms:
    """Tabulated for the smaller tables over up to `largest` columns. `arity` is K2's pseudocount."""
    sizes = np.array([float(rows.label_count)])
    for _ in range(largest):
        sizes = np.union1d(sizes, np.outer(sizes, np.unique(rows.arities)))[:_TABULATED_SIZES]
    score, height = scoring.score, int(rows.weights.sum())
    terms = Terms(
        float(scoring.ess) * (score == "bdeu"),
        float(arity) * (score == "k2"),
        {"bic": math.log(height) / 2, "aic": 1.0}.get(score, 0.0),
        height * (score == "qnml"),
        sizes,
        np.empty(len(sizes)),
        np.empty((len(sizes) if score == "bdeu" else 1, _TABULATED_COUNTS)),
    )
    _tabulate(terms)
    return terms


@kernel
def _term(pseudocount: float, count: int) -> float:
    if count == 0:
        return 0.0
    if pseudocount:
        return math.lgamma(pseudocount + count) - math.lgamma(pseudocount)
    return count * math.log(count)


@kernel
def _cost(penalty: float, regret_rows: int, size: float) -> float:
    return regret(regret_rows, size) if regret_rows else penalty * size


@kernel
def _tabulate(terms: Terms) -> None:
    for i in range(len(terms.sizes)):
        terms.costs[i] = _cost(terms.penalty, terms.regret_rows, terms.sizes[i])
    for i in range(len(terms.table)):
        for count in range(_TABULATED_COUNTS):
            terms.table[i, count] = _term(terms.ess / terms.sizes[i] + terms.pseudocount, count)


@kernel
def set_term(terms: Terms, size: float, counts: Indices) -> float:
    """f of a table with `size` cells, of which those not in `counts` are empty."""
    i = min(int(np.searchsorted(terms.sizes, size)), len(terms.sizes) - 1)
    listed, pseudocount = terms.sizes[i] == size, terms.ess / size + terms.pseudocount
    known, limit = terms.table[i if terms.ess else 0], _TABULATED_COUNTS if listed or not terms.ess else 1
    total = 0.0
    for count in counts:
        total += known[np.uint32(count)] if count < limit else _term(pseudocount, count)
    return total - (terms.costs[i] if listed else _cost(terms.penalty, terms.regret_rows, size))


@inlined
def _split(rows: CodedRows, x: int, cells: Indices, totals: Indices, counts: Indices) -> Indices:
    """The rows in cell c that have code b in column x, at b * len(totals) + c. Code 0 has the remainder."""
    used, codes, weights = len(totals), rows.codes[x], rows.weights
    counts = counts[: used * rows.arities[x]]
    counts[:] = 0
    for row in rows.rare[rows.starts[x] : rows.starts[x + 1]]:
        r = np.uint32(row)
        counts[np.uint64(codes[r] * used + cells[r])] += weights[r]
    for c in range(used):
        counts[c] = totals[c]
    for code in range(1, rows.arities[x]):
        others = counts[code * used :]
        for c in range(used):
            counts[c] -= others[c]
    return counts


@kernel
def _refine(
    rows: CodedRows, x: int, cells: Indices, used: int, finer: Indices, totals: Indices, keys: Indices
) -> int:
    """Split the cells by column x, into `finer` and `totals`. Returns how many are occupied."""
    codes, weights, occupied = rows.codes[x], rows.weights, 0
    keys[: used * rows.arities[x]] = -1
    for r in range(len(cells)):
        key = np.uint64(codes[r] * used + cells[r])
        if keys[key] < 0:
            keys[key], totals[occupied] = occupied, 0
            occupied += 1
        finer[r] = keys[key]
        totals[np.uint32(keys[key])] += weights[r]
    return occupied


@inlined
def _split_few(
    rows: CodedRows, x: int, cells: Indices, chosen: Ints, counts: Indices, scratch: Indices
) -> Indices:
    """The counts of `_split` over the `chosen` rows, with no time spent on its empty cells."""
    codes, arity = rows.codes[x], rows.arities[x]
    for row in chosen:
        r = np.uint32(row)
        scratch[np.uint64(cells[r] * arity + codes[r])] += rows.weights[r]
    for i in range(len(chosen)):
        r = np.uint32(chosen[i])
        key = np.uint64(cells[r] * arity + codes[r])
        counts[i], scratch[key] = scratch[key], 0
    return counts[: len(chosen)]


@kernel
def _extend(
    rows: CodedRows,
    terms: Terms,
    size: float,
    cells: Indices,
    totals: Indices,
    found: Floats,
    buffers: Indices,
) -> None:
    """f of a table of `size` cells with each of the first columns. A cell of one row cannot split.

    The second of the `buffers` is all zeros, before and after.
    """
    counts, scratch, alone = buffers[0], buffers[1], 0
    for total in totals:
        alone += total == 1
    shared = np.empty(0, np.int64)
    for x in range(len(found)):
        finer = size * rows.arities[x]
        if len(totals) * rows.arities[x] <= len(cells) - alone:
            found[x] = set_term(terms, finer, _split(rows, x, cells, totals, counts))
        else:
            shared = shared if len(shared) else np.flatnonzero(totals[cells] > 1)
            found[x] = set_term(terms, finer, _split_few(rows, x, cells, shared, counts, scratch))
            found[x] += alone * _term(terms.ess / finer + terms.pseudocount, 1)


@kernel
def extension_terms(rows: CodedRows, terms: Terms, stems: Indices) -> Floats:
    """f of each stem with each column below its least, in order. Stems are ascending sets of one size.

    At depth d, `cells[d]` partitions the rows by the label and the stem's d largest columns, and is kept
    for the next stem if that shares them. Only occupied cells are numbered, so no table outgrows the rows.
    """
    depth, (n, height) = stems.shape[1], rows.codes.shape
    cells, totals = np.zeros((depth + 1, height), np.int32), np.zeros((depth + 1, height), np.int32)
    used, sizes = np.full(depth + 1, rows.label_count), np.full(depth + 1, float(rows.label_count))
    for r in range(height):
        cells[0, r] = rows.labels[r]
        totals[0, rows.labels[r]] += rows.weights[r]
    buffers = np.zeros((2, height * rows.arities.max()), np.int32)
    held, found, at = np.full(depth + 1, -1), np.empty(len(stems) * n), 0
    for stem in stems:
        below = stem[0] if depth else n
        if below == 0:
            continue
        for d in range(depth):
            x = stem[depth - 1 - d]
            if held[d] != x:
                held[d], held[d + 1], sizes[d + 1] = x, -1, sizes[d] * rows.arities[x]
                used[d + 1] = _refine(rows, x, cells[d], used[d], cells[d + 1], totals[d + 1], buffers[0])
        own = totals[depth, : used[depth]]
        _extend(rows, terms, float(sizes[depth]), cells[depth], own, found[at : at + below], buffers)
        at += below
    return found[:at]

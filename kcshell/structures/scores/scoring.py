"""The scores of every small family. Each set of columns is counted once, in parallel."""

import numpy as np

from kcshell.arrays import Bools, Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.jit import kernel
from kcshell.machine import cores
from kcshell.models.learning.training import TrainingSet
from kcshell.structures.constraints import Constraints
from kcshell.structures.costs import Cost, allowed_seconds, largest_feasible
from kcshell.structures.scores.counting import (
    CodedRows,
    Terms,
    distinct_rows,
    extension_terms,
    set_term,
    terms_for,
)
from kcshell.structures.scores.local import LocalScores, Scoring
from kcshell.structures.subsets import rank_terms, subset_count, subsets
from kcshell.structures.workers import threads

_NANOSECONDS_PER_ROW = 1
_ROWS_PER_TASK = 10**8


def score_families(
    data: TrainingSet, scoring: Scoring, most: int, constraints: Constraints, budget: Budget, *, prune: bool
) -> tuple[LocalScores, float]:
    """The allowed families of up to `most` parents, given the class if there is one; and its own score."""
    rows, n = distinct_rows(data), len(data.features)
    # K2 alone weighs a parent set by the arity of its child.
    arities = set(rows.arities.tolist()) if scoring.score == "k2" else set()
    _refuse_if_infeasible(rows, most, len(arities), data.target is not None, prune, budget)
    sets, ranks = subsets(n, most), rank_terms(n, most + 1)
    values = _set_terms(rows, terms_for(rows, scoring, most + 1), sets, most + 1, budget)
    as_parents = {r: _set_terms(rows, terms_for(rows, scoring, most, r), sets, most, budget) for r in arities}
    everything = np.array([rows.weights.sum()], np.int32)
    offset = float(values[0] - set_term(terms_for(rows, scoring, 0, rows.label_count), 1.0, everything))

    def listed(v: int) -> tuple[Indices, Floats]:
        budget.check()
        logs = constraints.log_priors(v, sets)  # before pruning, since a prior may favour a larger set
        _add_scores(v, sets, ranks, values, as_parents.get(rows.arities[v], values), logs)
        kept = _beats_subsets(sets, ranks, logs) if prune else logs > -np.inf
        return sets[kept], logs[kept]

    with threads() as workers:
        parents, logs = zip(*workers.executor.map(listed, range(n)), strict=True)
    names = tuple(column.feature.name for column in data.features)
    return LocalScores(names, parents, logs, data.notes, prune), offset


def _refuse_if_infeasible(
    rows: CodedRows, most: int, passes: int, has_class: bool, prune: bool, budget: Budget
) -> None:
    """`passes` is how many more times the parent sets are counted."""
    n, height = rows.codes.shape

    def cost(parents: int) -> Cost:
        sets, stems = subset_count(n, parents + 1), subset_count(n, parents)
        sets += passes * stems
        lists = (stems if prune else n * subset_count(n - 1, parents)) * (4 * parents + 8)
        scratch = cores() * (28 * stems + 4 * height * (2 * int(rows.arities.max()) + 2 * parents + 2))
        nanoseconds = sets * (height + 20 * parents**2) * _NANOSECONDS_PER_ROW
        return Cost.of(nanoseconds // cores(), 8 * sets + 4 * parents * stems + lists + scratch)

    seconds = allowed_seconds(budget)
    if not cost(most).fits(seconds, budget.memory):
        feasible = largest_feasible(cost, most, seconds, budget.memory)
        advice = "use fewer columns"
        if feasible is not None:
            advice = f"--k {feasible + has_class} is feasible, as is --max-parents {feasible + has_class}"
        raise BudgetError(
            f"scoring {n:,} variables with up to {most + has_class} parents would take {cost(most)}; "
            f"{advice}; `set memory` and `set timeout` allow more"
        )


def _set_terms(rows: CodedRows, terms: Terms, sets: Indices, largest: int, budget: Budget) -> Floats:
    """f of every set of up to `largest` columns, by its number. `sets` has all the smaller ones."""
    n, height = rows.codes.shape
    values = np.empty(subset_count(n, largest))
    labels = np.bincount(rows.labels, rows.weights).astype(np.int32)
    values[0] = set_term(terms, float(rows.label_count), labels)
    step = min(max(_ROWS_PER_TASK // (n * height), 1), 4096)
    layers = [sets[subset_count(n, size - 1) : subset_count(n, size), :size] for size in range(largest)]
    blocks = [layer[i : i + step] for layer in layers for i in range(0, len(layer), step)]
    at = 1
    with threads() as workers:
        for found in workers.executor.map(lambda stems: extension_terms(rows, terms, stems.copy()), blocks):
            values[at : at + len(found)] = found
            at += len(found)
            budget.progress(f"scored {at:,} of {len(values):,} sets of columns")
            budget.check()
    return values


@kernel
def _add_scores(v: int, sets: Indices, ranks: Ints, values: Floats, as_parents: Floats, logs: Floats) -> None:
    """Add the score of v with each set as its parents, or -inf where that holds v."""
    for i in range(len(sets)):
        family, before, usable = 0, 0, True
        for j in range(sets.shape[1]):
            x = sets[i, j]
            if x >= 0:
                family += ranks[j + (x > v), x]
                before += x < v
                usable &= x != v
        logs[i] += values[family + ranks[before, v]] - as_parents[i] if usable else -np.inf


@kernel
def _beats_subsets(sets: Indices, ranks: Ints, logs: Floats) -> Bools:
    """Which sets score more than all their subsets. `best[i]` is the highest score within set i."""
    best, kept = logs.copy(), logs > -np.inf
    for i in range(1, len(sets)):
        without = 0  # the number of the set less its member j
        for j in range(1, sets.shape[1]):
            if sets[i, j] >= 0:
                without += ranks[j - 1, sets[i, j]]
        for j in range(sets.shape[1]):
            if best[without] >= best[i]:
                best[i], kept[i] = best[without], False
            if j + 1 == sets.shape[1] or sets[i, j + 1] < 0:
                break
            without += ranks[j, sets[i, j]] - ranks[j, sets[i, j + 1]]
    return kept

"""The families that DAGs of a bounded vertex cover may use, from a table or from given scores.

A family has at most one member outside the cover, so under a bound k it has at most k parents.
A class is a parent of everything and so is in the cover. It is taken out, and the rest is scored given it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kcshell.budget import Budget
from kcshell.errors import KcshellError, suggestion
from kcshell.models.classifier import Classifier
from kcshell.models.learning.fitting import Fitter, selected_set, trained
from kcshell.models.learning.training import TrainingSet, candidates
from kcshell.models.network import Network
from kcshell.models.recipe import Recipe
from kcshell.structures.constraints import EVEN, Edge, Limits
from kcshell.structures.scores.local import LocalScores, Origin


@dataclass(frozen=True, eq=False, repr=False)
class Families:
    """`scores` and `k` leave out the class `target`, whose own score is `log_offset`.

    The scores include the log prior odds of their edges.
    `k` is below the number of variables, or else 0: a larger bound would allow nothing more.
    """

    scores: LocalScores
    k: int
    target: str | None = None
    log_offset: float = 0.0
    notes: tuple[str, ...] = ()
    training: tuple[TrainingSet, Recipe] | None = None

    def edges(self, parents: Sequence[Sequence[int]]) -> list[Edge]:
        """The edges of the DAG in which v has `parents[v]`, including those from the class."""
        hub = [] if self.target is None else [self.target]
        return [(parent, child) for child, own in self._named(parents).items() for parent in (*hub, *own)]

    def fitted(
        self, dags: Iterable[Sequence[Sequence[int]]], budget: Budget
    ) -> Iterator[Network | Classifier]:
        """These DAGs with their parameters; none unless the scores came from a table."""
        if self.training is not None:
            data, recipe = self.training
            fitter = Fitter(data, recipe.alpha, budget)
            for parents in dags:
                network = fitter.network(self._named(parents))
                yield network if self.target is None else trained(network, data, recipe, budget)

    def _named(self, parents: Sequence[Sequence[int]]) -> dict[str, list[str]]:
        names = self.scores.names
        return {name: [names[p] for p in own if p >= 0] for name, own in zip(names, parents, strict=True)}


def from_table(origin: Origin, limits: Limits, budget: Budget, *, prune: bool = False) -> Families:
    """With `prune`, only the parent sets that beat all their subsets: enough for an optimum."""
    from kcshell.structures.scores.scoring import score_families

    data, target = selected_set(origin.table, origin.recipe, budget), origin.recipe.target
    names = [column.feature.name for column in data.features]
    k, most = _bounds(len(names), target, limits.k, origin.scoring.max_parents)
    if origin.recipe.max_features:
        limits = limits.without(set(candidates(origin.table, origin.recipe)).difference(names))
    constraints = limits.constraints(names, target, most, budget)
    scores, offset = score_families(data, origin.scoring, most, constraints, budget, prune=prune)
    return Families(scores, k, target, offset, data.notes, (data, origin.recipe))


def from_scores(
    scores: LocalScores,
    limits: Limits,
    budget: Budget,
    target: str | None = None,
    max_parents: int | None = None,
    *,
    optimising: bool = False,
) -> Families:
    """The listed families that the limits allow.

    Pruning drops a set that a subset beats. The subset still wins if edges are only forbidden or penalised,
    but not if one is favoured or required, as those from a class are.
    """
    causes = [f"a prior that favours {'->'.join(edge)}" for edge, p in limits.prior.items() if p > EVEN]
    causes += ["a prior that favours edges"] * (limits.edge_prior > EVEN)
    causes += ["--require"] * bool(limits.require) + ["--class"] * (target is not None)
    if optimising and scores.pruned and causes:
        raise KcshellError(
            f"the scores look pruned, so they may lack the best parent sets under {causes[0]}; "
            "learn from the table or from unpruned scores, or leave that out"
        )
    notes = []
    if scores.max_parents < min(limits.k, len(scores.names) - 1) and max_parents is None:
        notes.append(f"the scores list no parent set of more than {scores.max_parents}, though --k allows it")
    offset = 0.0
    if target is not None:
        scores, offset = _given(scores, target)
    k, most = _bounds(len(scores.names), target, limits.k, max_parents)
    constraints = limits.constraints(scores.names, target, most, budget)
    parents, logs = [], []
    for v, rows in enumerate(scores.parents):
        weighed = scores.logs[v] + constraints.log_priors(v, rows)
        kept = (weighed > -np.inf) & (rows[:, most:] < 0).all(axis=1)
        if not kept.any():
            raise KcshellError(f'the scores list no parent set of "{scores.names[v]}" that the options allow')
        parents.append(np.ascontiguousarray(rows[kept, :most]))
        logs.append(weighed[kept])
    allowed = replace(scores, parents=tuple(parents), logs=tuple(logs))
    return Families(allowed, k, target, offset, tuple(notes))


def _bounds(n: int, target: str | None, k: int, max_parents: int | None) -> tuple[int, int]:
    """The bounds on the cover and on a parent set, among the n variables other than the class."""
    if n == 0:
        raise KcshellError("no variable is left to find parents for")
    hub = target is not None
    if hub and 0 in (k, max_parents):
        raise KcshellError(
            "the class is a parent of every feature, so --k and --max-parents must be at least 1"
        )
    k = min(k - hub, n - 1)
    return k, k if max_parents is None else min(k, max_parents - hub)


def _given(scores: LocalScores, target: str) -> tuple[LocalScores, float]:
    """The parent sets that hold the class, without it; and its score with no parents."""
    if target not in scores.names:
        raise KcshellError(f'the scores have no variable "{target}"{suggestion(target, scores.names)}')
    hub = scores.names.index(target)
    alone = scores.logs[hub][(scores.parents[hub] < 0).all(axis=1)]
    if not len(alone):
        raise KcshellError(f'the scores do not list "{target}" with no parents, as the class must be')
    names, parents, logs = [], [], []
    for v, rows in enumerate(scores.parents):
        if v != hub:
            kept = (rows == hub).any(axis=1)
            rest = rows[kept][rows[kept] != hub].reshape(kept.sum(), max(rows.shape[1] - 1, 0))
            names.append(scores.names[v])
            parents.append(rest - (rest > hub))
            logs.append(scores.logs[v][kept])
    return replace(scores, names=tuple(names), parents=tuple(parents), logs=tuple(logs)), float(alone[0])

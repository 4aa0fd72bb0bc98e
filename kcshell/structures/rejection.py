"""Independent trials, each of which gives a DAG in proportion to its weight, or nothing."""

from dataclasses import dataclass

import numpy as np

from kcshell.arrays import Indices, Ints
from kcshell.budget import Budget
from kcshell.structures.duplicates import cores_of, duplicates
from kcshell.structures.paths import walk
from kcshell.structures.proposal import Survey, log_sum
from kcshell.structures.results import Dag


@dataclass(frozen=True, eq=False)
class Accepted:
    """`parents[draw, node]` is padded with -1s anywhere. `tested` trials came to the duplicate test."""

    parents: Indices
    tested: int

    def dags(self, limit: int) -> list[Dag]:
        rows = np.sort(self.parents[:limit], axis=2).tolist()
        return [tuple(tuple(parents[parents.count(-1) :]) for parents in dag) for dag in rows]

    def edge_hits(self) -> Ints:
        n = self.parents.shape[1]
        edges = self.parents * np.int64(n) + np.arange(n)[:, None]
        return np.bincount(edges[self.parents >= 0], minlength=n * n).reshape(n, n)


def attempt(survey: Survey, trials: int, random: np.random.Generator, budget: Budget) -> Accepted:
    """A trial gives a DAG with probability its weight / the sum of the proposal's bounds.

    It picks a row by its bound, goes on with probability weight / bound, draws a DAG of that row, and
    keeps it with probability 1 / its decompositions. The DAGs stay in the order of their trials.
    """
    proposal, weights = survey.proposal(budget), survey.weights(budget)
    shares = np.exp(proposal.logs - log_sum(proposal.logs))
    rows = random.choice(len(shares), trials, p=shares / shares.sum())
    parents = np.full((trials, survey.n, survey.k + 1), -1, np.int32)
    accepted, tested = np.zeros(trials, np.bool_), 0
    for row in np.unique(rows):
        budget.check()
        mine, layers = np.flatnonzero(rows == row), proposal.kinds[proposal.kind[row]]
        cover, automaton = (
            proposal.covers[row, : len(layers)],
            survey.automaton(survey.layered(layers), budget),
        )
        total, inner, outer = walk(
            automaton, weights, cover, random.random((len(mine), len(automaton.stages)))
        )
        if len(inner):
            real = random.random(len(mine)) < np.exp(total - proposal.logs[row])
            accepted[mine] = real & (random.integers(duplicates(cores_of(cover, inner, outer))) == 0)
            tested += int(real.sum())
            parents[mine, :, : len(cover)] = np.where(
                inner[..., None] >> np.arange(len(cover)) & 1, cover, -1
            )
            parents[mine, :, -1] = outer
    return Accepted(parents[accepted], tested)

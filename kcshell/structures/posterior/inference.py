"""Exact draws, the total weight and edge probabilities of the DAGs whose moral graph has a small cover.

After Harviainen and Koivisto, "Revisiting Bayesian network learning with small vertex cover" (UAI 2023).
docs/sampling.md has the method.

>>> sets = (np.array([[-1], [1]], np.int32), np.array([[-1], [0]], np.int32))
>>> posterior = Posterior(LocalScores(("a", "b"), sets, (np.zeros(2), np.zeros(2))), k=1)
>>> round(math.exp(posterior.count(0.05, 0.99, True, 0, Budget()).log_lower))
3
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from kcshell.arrays import Floats, Indices
from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.models.estimates import Estimate
from kcshell.structures.automata.paths import edge_shares
from kcshell.structures.automata.shapes import ShapeRules
from kcshell.structures.posterior import effort
from kcshell.structures.posterior.all_dags import AllDagsSampler
from kcshell.structures.posterior.proposal import ProposalBuilder, log_sum
from kcshell.structures.posterior.rejection import Accepted, CoverSampler
from kcshell.structures.posterior.results import (
    Dag,
    Draws,
    EdgeProbabilities,
    Weight,
    edge_bounds,
    even_width,
)
from kcshell.structures.scores.local import LocalScores
from kcshell.structures.workers import in_threads, steps_of

CHEAP_SECONDS = 10
CHEAP_BYTES = 2**27
BATCH_BYTES = 2**24

LARGE_K = 5
"""From this k on, the trials may draw from all DAGs, if those are few enough to weigh."""

FEW_NODES = 16
PILOT_TRIALS = 512


class Posterior:
    """The DAGs whose moral graph has a vertex cover of at most k, each weighing the product of its families.

    `exact` is True to insist on an exact answer, False to estimate, and None for exact if that is cheap.
    With `has_class`, the scores and k leave out a class, which refusals count in again.
    """

    def __init__(self, scores: LocalScores, k: int, *, has_class: bool = False) -> None:
        self._scores, self._builder = scores, ProposalBuilder(scores, k, has_class)
        self._chosen: CoverSampler | AllDagsSampler | None = None
        self._total: float | None = None
        self._edges: Floats | None = None

    def sample(self, n: int, seed: int | None, budget: Budget) -> Draws:
        """Independent draws in proportion to weight."""
        dags: list[Dag] = []
        accepted = tested = 0
        with _until_spent(budget):
            budget.reserve(n * self._builder.n * 80, f"{n:,} structures")
            batches = self._batches(seed, budget)
            while len(dags) < n:
                batch = next(batches)[1]
                dags += batch.dags(n - len(dags))
                accepted, tested = accepted + len(batch.parents), tested + batch.tested
                budget.progress(f"drew {len(dags):,} of {n:,} structures")
        return Draws(dags, accepted / max(tested, 1), len(dags) == n)

    def count(
        self, eps: float, confidence: float, exact: bool | None, seed: int | None, budget: Budget
    ) -> Weight:
        """The total weight, exactly or with upper <= (1 + eps) * lower."""
        builder, hits, trials = self._builder, 0, 0
        sampled: tuple[float, float] | None = None
        with _until_spent(budget):
            if exact is not False and (total := self._all_dags_total(budget)) is not None:
                return Weight(total, total, True, None, True)
            if self._exactly(exact, budget):
                total = self._exact_total(budget)
                return Weight(total, total, True, None, True)
            looks, proposed = _StoppingRule(confidence), self._sampler(budget).log_total
            for size, batch in self._batches(seed, budget):
                hits, trials = hits + len(batch.parents), trials + size
                if looks.due(trials) and hits:
                    rate = Estimate(hits=hits, samples=trials, confidence=looks.confidence)
                    lower, upper = (proposed + math.log(end) for end in (rate.lower, rate.upper))
                    sampled = min(max(lower, builder.log_lower), upper), upper
                    if upper - sampled[0] <= math.log1p(eps):
                        return Weight(*sampled, False, confidence, True)
                    budget.progress(f"within {math.expm1(upper - lower):.2%} after {trials:,} trials")
        if sampled:
            return Weight(*sampled, False, confidence, False)
        return Weight(builder.log_lower, builder.log_upper, False, None, False)

    def edges(
        self, eps: float, confidence: float, exact: bool | None, seed: int | None, budget: Budget
    ) -> EdgeProbabilities:
        """The probability of each edge, exactly or with upper - lower <= eps for all of them."""
        hits, draws, trials = np.zeros((self._builder.n,) * 2, np.int64), 0, 0
        look = hits, draws, confidence
        sampled = None
        with _until_spent(budget):
            if self._exactly(exact, budget):
                shares = self._exact_edges(budget)
                return EdgeProbabilities(shares.copy(), shares.copy(), True, None, True)
            looks = _StoppingRule(confidence)
            for size, batch in self._batches(seed, budget):
                hits, draws, trials = hits + batch.edge_hits(), draws + len(batch.parents), trials + size
                if looks.due(trials):
                    look, sampled = (hits, draws, looks.confidence), confidence
                    if (width := even_width(*look)) <= eps:
                        lower, upper = edge_bounds(*look)
                        if (upper - lower).max() <= eps:
                            return EdgeProbabilities(lower, upper, False, confidence, True)
                    budget.progress(f"within {width:.2g} after {draws:,} draws")
        return EdgeProbabilities(*edge_bounds(*look), False, sampled, False)

    def _sampler(self, budget: Budget) -> CoverSampler | AllDagsSampler:
        """The source of trials. The choice depends on the scores and k alone."""
        self._chosen = self._chosen or self._all_dags(budget) or CoverSampler(self._builder, budget)
        return self._chosen

    def _all_dags(self, budget: Budget) -> AllDagsSampler | None:
        """All DAGs, if they cost less to weigh than the covers might, and enough of them pass.

        Half are enough at `LARGE_K`, and fewer beyond it, where the covers cost far more.
        """
        n, k = self._builder.n, self._builder.k
        if k < LARGE_K or n > FEW_NODES:
            return None
        if (cost := effort.all_dags(n)).seconds > effort.layering(n, k, math.comb(n, k)).seconds:
            return None
        budget.reserve(cost.memory, f"weighing all DAGs of {n} variables")
        if (dags := AllDagsSampler(self._scores, k, budget)).log_total == -math.inf:
            return None
        passed = len(dags.attempt(PILOT_TRIALS, np.random.default_rng(0), budget).parents)
        return dags if passed > PILOT_TRIALS / 2 / 4 ** (k - LARGE_K) else None

    def _all_dags_total(self, budget: Budget) -> float | None:
        """The total of all DAGs, if k excludes none and the trials have weighed them."""
        everything = LARGE_K <= self._builder.k == self._builder.n - 1 < FEW_NODES
        if everything and isinstance(sampler := self._sampler(budget), AllDagsSampler):
            return sampler.log_total
        return None

    def _batches(self, seed: int | None, budget: Budget) -> Iterator[tuple[int, Accepted]]:
        """Numbers of trials, which depend on nothing drawn, and what they gave."""
        builder, random = self._builder, np.random.default_rng(seed)
        trials, most = 64, 1 + BATCH_BYTES // (8 * builder.n * (builder.k + 1))
        while True:
            yield trials, self._sampler(budget).attempt(trials, random, budget)
            trials = min(trials + trials // 2, most)

    def _exactly(self, exact: bool | None, budget: Budget) -> bool:
        n, k = self._builder.n, self._builder.k
        if exact is None:
            limits = min(CHEAP_SECONDS, budget.remaining / 4), min(CHEAP_BYTES, budget.memory)
            if not effort.shaping(n, k, 1).fits(*limits):
                return False
            return effort.shaping(n, k, len(self._builder.covers(budget)[k])).fits(*limits)
        if exact:
            self._builder.require(effort.shaping, k, 1, budget)
            self._builder.require(effort.shaping, k, len(self._builder.covers(budget)[k]), budget)
        return exact

    def _shaped(self, budget: Budget) -> Iterator[tuple[ShapeRules, Indices]]:
        for size, covers in self._builder.covers(budget).items():
            if len(covers):
                budget.progress(f"summing {len(covers):,} covers of {size} exactly")
                yield ShapeRules(size, 0 < size == self._builder.k), covers

    def _exact_total(self, budget: Budget) -> float:
        if self._total is None:
            parts = [self._builder.totals(rules, covers, budget) for rules, covers in self._shaped(budget)]
            self._total = log_sum(np.concatenate(parts))
        return self._total

    def _exact_edges(self, budget: Budget) -> Floats:
        if self._edges is None:
            builder = self._builder
            edges, mass = np.zeros((builder.n, builder.n)), 0.0
            for rules, covers in self._shaped(budget):
                automaton = builder.automaton(rules, budget)
                work = partial(edge_shares, automaton, builder.weights(budget))
                parts = steps_of(covers, 2 * effort.passing(automaton))
                results = in_threads(work, parts, budget)
                for part, (totals, children, parents) in zip(parts, results, strict=True):
                    weights = np.exp(totals - builder.log_upper)
                    np.add.at(edges, part, children * weights[:, None, None])
                    np.add.at(edges.T, part, parents * weights[:, None, None])
                    mass += weights.sum()
            self._edges = np.minimum(edges / mass, 1)
        return self._edges


class _StoppingRule:
    """Look j may err with probability risk / (j (j + 1)), so all hold together.

    A look is due when the trials have grown by a quarter, which depends on nothing that they gave.
    """

    def __init__(self, confidence: float) -> None:
        self._risk, self._looks, self._next = 1 - confidence, 0, 0

    @property
    def confidence(self) -> float:
        return 1 - self._risk / (self._looks * (self._looks + 1))

    def due(self, trials: int) -> bool:
        if trials < self._next:
            return False
        self._looks, self._next = self._looks + 1, trials + trials // 4
        return True


@contextmanager
def _until_spent(budget: Budget) -> Iterator[None]:
    """Leave the block quietly when time is up. A refusal of the work is still an error."""
    try:
        yield
    except BudgetError:
        if budget.remaining >= 0 and not budget.stopped:
            raise

"""The posterior over DAGs of a bounded vertex cover, draws from it, and Bayesian model averaging."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kcshell.arrays import Floats
from kcshell.budget import Budget
from kcshell.display import Displayed
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier, best_labels
from kcshell.models.estimates import DEFAULT_CONFIDENCE
from kcshell.models.network import Network
from kcshell.models.prediction import Prediction, Predictor
from kcshell.models.table import Table
from kcshell.structures.posterior.edges import Edges
from kcshell.structures.posterior.results import Dag, Weight, edge_intervals
from kcshell.structures.scores.families import Families

if TYPE_CHECKING:
    from kcshell.structures.posterior.inference import Posterior

_PRUNED = "the scores look pruned: an unlisted parent set weighs nothing, so this is not the full posterior"


@dataclass(frozen=True, eq=False, repr=False)
class Structures(Displayed):
    """Every DAG that the families allow, with the exponential of its score as its weight."""

    families: Families

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.families.notes, _PRUNED) if self.families.scores.pruned else self.families.notes

    @cached_property
    def posterior(self) -> "Posterior":
        from kcshell.structures.posterior.inference import Posterior

        return Posterior(self.families.scores, self.families.k, has_class=self.families.target is not None)

    def count(
        self,
        eps: float = 0.01,
        confidence: float = DEFAULT_CONFIDENCE,
        exact: bool | None = None,
        seed: int | None = None,
        budget: Budget | None = None,
    ) -> "Total":
        weight = self.posterior.count(eps, confidence, exact, seed, budget or Budget())
        offset = self.families.log_offset
        shifted = replace(weight, log_lower=weight.log_lower + offset, log_upper=weight.log_upper + offset)
        return Total(**vars(shifted), notes=self.notes)

    def sample(self, count: int, seed: int | None = None, budget: Budget | None = None) -> "Drawn":
        draws = self.posterior.sample(count, seed, budget or Budget())
        return Drawn(self.families, tuple(draws.dags), draws.acceptance, draws.met, self.notes)

    def edges(
        self,
        eps: float = 0.01,
        confidence: float = DEFAULT_CONFIDENCE,
        exact: bool | None = None,
        seed: int | None = None,
        budget: Budget | None = None,
    ) -> Edges:
        return Edges.of(self.families, self.posterior.edges(eps, confidence, exact, seed, budget or Budget()))


@dataclass(frozen=True)
class Total(Weight, Displayed):
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Averaged(Prediction):
    """The posteriors are means over the draws, and `votes` has the share of draws that decide each label."""

    votes: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Drawn(Displayed):
    """Independent, exact draws of DAGs."""

    families: Families
    dags: tuple[Dag, ...]
    acceptance: float
    met: bool
    notes: tuple[str, ...] = ()

    def model(self, index: int, budget: Budget | None = None) -> Network | Classifier:
        """One draw, with its parameters."""
        if not 0 <= index < len(self.dags):
            raise KcshellError(f"there is no draw {index}: there are {len(self.dags)}, counted from 0")
        if (fitted := next(self.families.fitted([self.dags[index]], budget or Budget()), None)) is None:
            raise KcshellError("draws from a score file have no parameters; draw from a table's structures")
        return fitted

    def models(self, budget: Budget) -> Iterator[tuple[Network | Classifier, int]]:
        """Each distinct draw, and how often it occurs."""
        counts = Counter(self.dags)
        for done, pair in enumerate(zip(self.families.fitted(counts, budget), counts.values(), strict=True)):
            budget.progress(f"{done:,} of {len(counts):,} distinct draws")
            budget.check()
            yield pair

    def edges(self, confidence: float = DEFAULT_CONFIDENCE) -> Edges:
        return Edges.of(self.families, edge_intervals(self.dags, len(self.families.scores.names), confidence))

    def predict(self, table: Table, budget: Budget) -> Averaged:
        """The label of the highest mean posterior; a tie goes to the later label."""
        first = self.model(0, budget)
        if not isinstance(first, Classifier):
            raise KcshellError("these draws have no class to predict; give `structures` a --class")
        predictor = Predictor(first, table, budget)
        posteriors, votes = np.zeros((2, len(table), len(first.labels)))
        for model, count in self.models(budget):
            assert isinstance(model, Classifier)
            one = predictor.predict(model)
            posteriors += count * one.posteriors
            votes[np.arange(len(table)), one.decisions] += count
        totals = posteriors.sum(axis=1, keepdims=True)
        posteriors /= np.maximum(totals, 1e-300)
        tied = posteriors >= posteriors.max(axis=1, keepdims=True) - 1e-12
        decisions, shares = best_labels(tied.astype(np.int64)), votes / len(self.dags)
        found = first.labels, decisions, posteriors, totals[:, 0] == 0, one.unknown, shares
        return Averaged(*found, outside=one.outside, nearest=one.nearest)

"""Probabilities from running the true classifiers on inputs: a table's rows, or Monte Carlo draws."""

import math

from kcshell.errors import BudgetError
from kcshell.models.estimates import Estimate
from kcshell.models.table import Table
from kcshell.reasoning.solving.counting.task import CountingMethod
from kcshell.reasoning.solving.rows import share_of_rows
from kcshell.reasoning.solving.sampling import Trials

_SAMPLES, _ESTIMATE_BATCHES = 200_000, 100
"""Without a confidence, drawing ends at either."""

_MOST_BATCHES = 64
_GREATEST_SHORTFALL = 1000

_FEW_KEPT, _GUARD_SECONDS = 0.02, 2.0
"""If a smaller share of draws is kept, the constraints' diagram gets this long; longer if none is."""


class TableRows(CountingMethod):
    """Under a table, a probability is a share of its rows."""

    name = "table"

    def applies(self) -> bool:
        return self.task.query is not None and isinstance(self.task.query.distribution, Table)

    def step(self) -> bool:
        task, query = self.task, self.task.query
        assert query and isinstance(query.distribution, Table)
        share = share_of_rows(query.formula, query.given, query.distribution, query.budget)
        task.fraction, task.remarks, task.method = share.fraction, share.notes, self.name
        return False


class Sampling(CountingMethod):
    """An estimate with a confidence sequence. It proves nothing, so it meets a goal only with a confidence.

    Each step draws up to four times as much as all before it, and no more than seems to be needed.
    """

    name = "sampling"
    _trials: Trials | None = None
    _population: int | None = None
    _needed = 0.0

    @property
    def begun(self) -> bool:
        return self._trials is not None

    def applies(self) -> bool:
        query = self.task.query or self.task.counted
        if query is None or isinstance(query.distribution, Table) or self.task.precision.exact:
            return False
        return bool(query.distribution.space.features)

    def step(self) -> bool:
        task, query = self.task, self.task.query or self.task.counted
        assert query and not isinstance(query.distribution, Table)
        trials = self._trials or Trials(
            query.formula, query.given, query.distribution, query.seed, task.budget
        )
        try:
            if self._trials is None:
                trials.run(2, task.budget)
                if task.precision.confidence and trials.kept < _FEW_KEPT * trials.draws:
                    patience = task.precision.patience
                    seconds = min(_GUARD_SECONDS, patience) if trials.kept else patience
                    trials.avoid_rejection(task.budget.share(1 / 2).within(seconds))
                self._population = trials.population(task.budget) if task.counted else None
                self._trials = trials
            if self._needed or not trials.draws:
                wanted = min(self._needed, 4 * trials.draws) / trials.size
                trials.run(min(2 * math.ceil(wanted / 2) or 2, _MOST_BATCHES), task.budget)
        except BudgetError:
            if self._trials is None and task.counted:
                raise
            self._report(trials)
            raise
        self._report(trials)
        return self._needed > 0

    def _report(self, trials: Trials) -> None:
        task, samples = self.task, trials.kept if self._population is None else trials.draws
        growth = _SAMPLES / max(samples, 1)
        if not task.precision.confidence:
            growth = min(growth, _ESTIMATE_BATCHES * trials.size / max(trials.draws, 1))
        if samples:
            found = Estimate(hits=trials.hits, samples=samples, sequential=True, population=self._population)
            task.estimate = found.at(task.precision.confidence)
            if task.precision.confidence:
                growth = min(task.sampled_shortfall, _GREATEST_SHORTFALL) ** 2
            task.method = self.name if task.sampled or not task.method else task.method
            task.budget.progress(f"{samples:,} samples")
        self._needed = trials.draws * (1.02 * growth - 1) if growth > 1 else 0
        self.seconds = self._needed * trials.seconds

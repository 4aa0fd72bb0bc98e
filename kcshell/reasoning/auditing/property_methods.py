"""The methods that find a change which loses a label, or prove that there is none."""

from contextlib import suppress
from functools import cached_property

from kcshell.arrays import Bools
from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.classifier import Classifier
from kcshell.reasoning.auditing.cases import Cases
from kcshell.reasoning.auditing.changes import Property
from kcshell.reasoning.auditing.local_search import LocalSearch
from kcshell.reasoning.auditing.pairs import OWN_TABLES, Pair, PairResult, find_violation, require_pair
from kcshell.reasoning.auditing.tallies import tallies_of
from kcshell.reasoning.solving.searches.protocol import NEVER, Method, Result

WALKING_SECONDS = 1.0
_ROWS_SECONDS = 2.0


class Audit:
    """What the methods share about one claim. `lost` marks the affected rows, if all of them were tried."""

    def __init__(self, claim: Property, budget: Budget) -> None:
        self.claim, self._budget = claim, budget
        self._scored = isinstance(claim.subject, Classifier)
        self.cases = Cases.every(claim, budget) if self._scored and "cases" not in budget.without else None
        self.lost: Bools | None = None

    @cached_property
    def nearby(self) -> LocalSearch | None:
        """Likely rows, if they have every column and are cheap to test."""
        if self._scored and ChangedRows.name not in (budget := self._budget).without:
            with suppress(BudgetError, KcshellError):
                tallies = tallies_of(self.claim.model, budget)
                return LocalSearch(self.claim, tallies, self.cases, budget.share(0.5).within(_ROWS_SECONDS))
        return None


class OwnTables:
    """A proof from just the tables that hold the varied features."""

    name = OWN_TABLES

    def cost(self, question: Audit, done: int) -> float:
        return 0 if question.cases and not done else NEVER

    def step(self, question: Audit, done: int, budget: Budget) -> PairResult | None:
        claim = question.claim
        if not (question.cases and question.cases.never_lose(claim.labels, budget)):
            return None
        require_pair(claim, budget)
        return Result()


class ChangedRows:
    """Every change at every training row."""

    name = "changed-rows"

    def cost(self, question: Audit, done: int) -> float:
        return NEVER if done else 1

    def step(self, question: Audit, done: int, budget: Budget) -> PairResult | None:
        pair, question.lost = question.nearby.sweep() if question.nearby else (None, None)
        return pair and Result(pair)


class LocalWalk:
    """Greedy edits to the rows that come closest to a violation."""

    name = "local-search"

    def cost(self, question: Audit, done: int) -> float:
        return NEVER if done else 2

    def step(self, question: Audit, done: int, budget: Budget) -> PairResult | None:
        pair = (
            question.nearby.approach(budget.share(0.5).within(WALKING_SECONDS)) if question.nearby else None
        )
        return pair and Result(pair)


class SelfComposition:
    """The complete search. Its witness is then moved towards the nearest row."""

    name = "self-composition"

    def cost(self, question: Audit, done: int) -> float:
        return 10

    def step(self, question: Audit, done: int, budget: Budget) -> PairResult:
        require_pair(question.claim, budget)
        found = find_violation(question.claim, budget)
        if found.witness and question.nearby:
            with suppress(BudgetError):
                found.witness = question.nearby.pulled(found.witness, budget.within(WALKING_SECONDS))
        return found


METHODS: list[Method[Audit, Pair]] = [
    OwnTables(),
    ChangedRows(),
    LocalWalk(),
    SelfComposition(),
]

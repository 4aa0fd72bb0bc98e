"""`why --at-least`: a probabilistic abductive explanation, found by deleting features from an AXp.

Its features make the decision likely, though they need not force it.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.features import Instance
from kcshell.reasoning.encoding.defaults import default_distribution
from kcshell.reasoning.explaining.explainer import Case, Explainer, explainer_for
from kcshell.reasoning.explaining.explanations import minimal_reason
from kcshell.reasoning.explaining.histograms import HistogramCounting, histograms_of
from kcshell.reasoning.explaining.neighbourhood import around
from kcshell.reasoning.formulas import Formula, Subject, all_of, member
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.assertions import check, outcome_between
from kcshell.reasoning.queries.quantities import probability
from kcshell.reasoning.results import Condition, Explanation, Outcome, Probability, Rule
from kcshell.reasoning.solving.counting.task import method_names

_ALL_SUBSETS_UP_TO = 7
_SEARCH_SHARE = 0.9
"""The rest of the time is for the probability of the reason that was found."""


def likely_reason(
    subject: Subject,
    instance: Instance,
    level: Fraction,
    given: Formula,
    budget: Budget,
    under: object = None,
) -> Explanation:
    """Values given which the decision has probability `level` or more, and none of which can be spared.

    Sparing two can succeed where sparing either fails, so a short reason has all its subsets tried.
    """
    if not 0 < level <= 1:
        raise KcshellError("--at-least takes a probability above 0 and at most 1")
    explainer = explainer_for(subject, given, budget)
    case = explainer.case(instance, budget)
    test = _LikelihoodTest(explainer, case, level, given, under, budget)
    names, _ = minimal_reason(explainer, case, around(explainer, case, budget).weakest_first(), budget)
    if not test.bounds(names):
        test.chance(names)  # an instance of probability 0 is an error
    names = test.spared(names, test.clearly_suffices)  # the expensive tests wait until it is nearly minimal
    while True:
        test.undecided, before = False, len(names)
        if len(names := test.spared(names, test.suffices)) == before:
            break
    if len(names) <= _ALL_SUBSETS_UP_TO:
        parts = (list(part) for size in range(len(names) - 1) for part in combinations(names, size))
        names = next(filter(test.suffices, parts), names)
    kept = [name for name in explainer.names if name in names]
    rule = Rule({name: instance[name] for name in kept}, tuple(map(test.condition, kept)))
    chance, shown = test.reached(kept)
    return Explanation(
        decision=explainer.outcomes[case.outcome],
        rules=(rule,),
        complete=not kept,
        met=shown and not test.undecided,
        probability=chance,
        method=method_names([*test.methods, chance.method if chance else ""]),
        ignored=explainer.space.ignored,
    )


class _LikelihoodTest:
    """Whether the case's values of some features make its decision likely enough.

    `undecided` is set when the budget runs out before a test knows. `methods` made the tests.
    """

    def __init__(
        self, explainer: Explainer, case: Case, level: Fraction, given: Formula, under: object, budget: Budget
    ) -> None:
        self.features, self.positions = explainer.space.features, case.positions
        self.decision = explainer.formula(case.outcome)
        self.level, self.given, self.budget = level, given, budget
        self.under = default_distribution(self.decision, given) if under is None else under
        self.undecided = False
        self.methods: list[str] = []
        self._searching = budget.share(_SEARCH_SHARE)
        self._members = {
            name: member(self.features[name], self.condition(name).values) for name in case.positions
        }
        self._known: dict[tuple[str, ...], bool] = {}
        self._bounds: dict[tuple[str, ...], tuple[float, float] | None] = {}
        self._histograms = None
        with suppress(BudgetError):
            if HistogramCounting.name not in budget.without:
                self._histograms = histograms_of(self.decision, given, self.under, budget.share(1 / 4))

    def condition(self, name: str) -> Condition:
        return Condition(self.features[name], (self.features[name].values[self.positions[name]],))

    def _atoms(self, names: Collection[str]) -> list[Formula]:
        return [self._members[name] for name in names]

    def chance(self, names: Collection[str]) -> Probability:
        fixed = all_of([self.given, *self._atoms(names)])
        return probability(self.decision, fixed, Precision(0.05), self.budget.share(1 / 4), self.under)

    def bounds(self, names: Collection[str]) -> tuple[float, float] | None:
        """Quick bounds on the chance, clear of the level if that is affordable."""
        if (key := tuple(sorted(names))) not in self._bounds and self._histograms:
            budget = self.budget.share(1 / 4)
            self._bounds[key] = self._histograms.bounds(self._atoms(names), float(self.level), budget)
            self.methods += [HistogramCounting.name] if self._bounds[key] else []
        return self._bounds.get(key)

    def spared(self, names: list[str], suffices: Callable[[list[str]], bool]) -> list[str]:
        """Drop each name in turn if the rest suffice, while there is time."""
        for name in list(names):
            if self._searching.remaining < 0:
                self.undecided = True
                break
            names = rest if suffices(rest := [other for other in names if other != name]) else names
        return names

    def clearly_suffices(self, names: Collection[str]) -> bool:
        return (bounds := self.bounds(names)) is not None and bounds[0] > self.level

    def suffices(self, names: Collection[str]) -> bool:
        if (key := tuple(sorted(names))) not in self._known:
            if (outcome := self._outcome(names)) is Outcome.UNKNOWN:
                self.undecided = True
                return False
            self._known[key] = outcome is Outcome.HOLDS
        return self._known[key]

    def _outcome(self, names: Collection[str]) -> Outcome:
        if self._searching.remaining <= 0:
            return Outcome.UNKNOWN
        lower, upper = self.bounds(names) or (0.0, 1.0)
        if (outcome := outcome_between(lower, upper, ">=", self.level)) is Outcome.UNKNOWN:
            verdict, _ = check(self.chance(names), ">=", self.level, self.budget.share(1 / 4))
            self.methods.append(verdict.method)
            return verdict.outcome
        return outcome

    def reached(self, names: Collection[str]) -> tuple[Probability | None, bool]:
        """The chance of a set that suffices, and whether it is fine enough to show that it does."""
        found = self.chance(names)
        if not found.exact and (bounds := self.bounds(names)):
            found = replace(found, lower=max(found.lower, bounds[0]), upper=min(found.upper, bounds[1]))
        verdict, finer = check(found, ">=", self.level, self.budget)
        return finer if isinstance(finer, Probability) else None, verdict.outcome is not Outcome.UNKNOWN

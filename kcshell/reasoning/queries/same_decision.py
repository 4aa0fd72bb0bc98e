"""What `sdp` answers. This loads no kernels, unlike `same_decision_bounds`, which finds the answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

from kcshell.budget import Budget
from kcshell.reasoning.results import Probability, fields_of


@dataclass(frozen=True, kw_only=True)
class SameDecision(Probability):
    """The probability that `decision` stands once the features of `alters` are observed.

    `alters` has the exact probability that observing one alone alters the decision, likeliest first, or None
    if the budget ran out. `altered_by` has the values that do so, by feature, with their decisions.
    """

    decision: str
    alters: Mapping[str, float | None] = field(default_factory=dict)
    altered_by: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class SameDecisionQuery:
    """Refines the probability, and keeps the rest of the `answer`, whose own `refine` knows only that."""

    answer: SameDecision

    def __call__(self, bound: Fraction, budget: Budget, confidence: float | None = None) -> SameDecision:
        answer = self.answer
        assert answer.refine
        finer = replace(answer, **fields_of(answer.refine(bound, budget, confidence)))
        return replace(finer, under=answer.under, identity=answer.identity, about=answer.about, refine=self)

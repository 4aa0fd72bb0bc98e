"""What queries return: small frozen records, which the shell renders as text or JSON."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from fractions import Fraction
from typing import Any, Self

from kcshell.budget import Budget
from kcshell.models.estimates import Estimate, SpreadEstimate
from kcshell.models.features import Feature, Instance
from kcshell.models.identities import Identified
from kcshell.models.table import Table

Domain = Mapping[str, tuple[str, ...]]
"""The values that an answer ranges over, by feature."""

ROUNDING = 1e-11
"""More than the relative error of an exact probability, which is `rounded` to 12 digits."""

ANY_NUMBER = "(-inf, inf)"

OUT_OF_REACH = "stopped early, since this width would take long"
"""How the note of a number begins, if it was given up with time to spare."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Answer(Identified):
    """`ignored` lists, by feature, the values left out because only some of the models know them.

    `method` names what settled the answer, as in docs/methods.md and docs/searching.md.
    """

    ignored: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    method: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class InstanceAnswer(Answer):
    """About one instance. Its `unknown` features are summed out, and stay so while the others vary."""

    unknown: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Unanswered(InstanceAnswer):
    """A row of a table that is "excluded", "already" or "unsettled". Its note says why."""

    status: str

    @property
    def met(self) -> bool:
        return self.status != "unsettled"


class Outcome(StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNKNOWN = "unknown"

    @property
    def opposite(self) -> "Outcome":
        return {Outcome.HOLDS: Outcome.FAILS, Outcome.FAILS: Outcome.HOLDS}.get(self, self)


@dataclass(frozen=True, kw_only=True)
class Witness:
    """An input checked on the true classifiers. `decisions` pairs each model with its label.

    It is `impossible` if one of the models gives it probability zero.
    """

    instance: Instance
    decisions: tuple[tuple[object, str], ...] = ()
    impossible: bool = False


@dataclass(frozen=True, kw_only=True)
class Verdict(Answer):
    """`about` is its question, as an `asked.Inquiry`. It is not saved."""

    outcome: Outcome
    witnesses: tuple[Witness, ...] = ()
    domain: Domain = field(default_factory=dict, repr=False)
    about: Any = field(default=None, repr=False, compare=False)

    def __bool__(self) -> bool:
        if self.outcome is Outcome.UNKNOWN:
            raise TypeError("this verdict is unknown, so it is neither true nor false; read its outcome")
        return self.outcome is Outcome.HOLDS


@dataclass(frozen=True, kw_only=True)
class Incomparable(Verdict):
    """`equiv` fails, since only one model knows a value of the witness. No disagreement was found."""


@dataclass(frozen=True)
class LeftOut:
    """The inputs that a number is not about, since a model or the distribution lacks a value of `features`.

    `amount` is their share or, for a count, their number; None if the budget ran out. The formula `may_hold`
    of some of them, and `may_fail`.
    """

    amount: float | None
    features: tuple[str, ...]
    may_hold: bool
    may_fail: bool


@dataclass(frozen=True, kw_only=True)
class Quantity(Answer):
    """An interval that holds the true value. If `met`, it or a trusted estimate is as narrow as asked.

    `refine(bound, budget, confidence)` narrows it, or with a confidence its estimate, until that lies on one
    side of `bound` or the budget is spent.
    `fraction` is the value itself, where that is a known ratio of whole numbers.
    `about` is the query that a certificate states, where that is not `refine`. It is not saved.
    """

    lower: float
    upper: float
    exact: bool
    met: bool
    fraction: Fraction | None = None
    estimate: Estimate | SpreadEstimate | None = None
    domain: Domain = field(default_factory=dict, repr=False)
    left_out: LeftOut | None = None
    refine: Callable[[Fraction, Budget, float | None], "Quantity"] | None = field(
        default=None, repr=False, compare=False
    )
    about: object = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, fraction: Fraction, **rest: Any) -> Self:
        return cls(
            lower=float(fraction), upper=float(fraction), exact=True, met=True, fraction=fraction, **rest
        )

    @property
    def sampled(self) -> bool:
        """Whether the estimate is the answer: the user gave a confidence, and it is the narrower interval."""
        found = self.estimate
        return bool(found and found.trusted and found.upper - found.lower < self.upper - self.lower)


def fields_of(quantity: Quantity) -> dict[str, Any]:
    """To build an answer that extends this one."""
    return {part.name: getattr(quantity, part.name) for part in fields(quantity)}


def rounded(probability: float | Fraction) -> float:
    """To the 12 digits that floating point has not disturbed. Exact probabilities compare so."""
    return float(f"{float(min(max(probability, 0), 1)):.12g}")


def strictly_between(probability: float) -> float:
    """For one that is neither 0 nor 1, though it may round to either."""
    return min(max(probability, math.ulp(0)), math.nextafter(1, 0))


@dataclass(frozen=True, kw_only=True)
class Probability(Quantity):
    """`under` is the distribution: a model, a network, a table, a generator, or "uniform".

    Under a table, this is a share of so many `rows`: those that satisfy the condition.
    """

    under: object
    rows: int | None = None


@dataclass(frozen=True, kw_only=True)
class Count(Quantity):
    """`total` counts the inputs that the assumptions leave; at most so many unless `total_exact`."""

    lower: int
    upper: int
    total: int
    total_exact: bool = True


@dataclass(frozen=True, eq=False)
class Instances(Table):
    """Inputs that satisfy a formula. If `complete`, there are no others. Draws say `under` what."""

    complete: bool = False
    met: bool = True
    under: object = None
    ignored: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    method: str = ""


@dataclass(frozen=True)
class Condition:
    """A feature has one of these values."""

    feature: Feature
    values: tuple[str, ...]


@dataclass(frozen=True)
class Rule:
    """`fixed` values that force an outcome, and the wider `conditions` that still do."""

    fixed: Instance
    conditions: tuple[Condition, ...]


@dataclass(frozen=True, kw_only=True)
class Region:
    """Conditions that hold for `share` of an event, which has `rate` within them; `exact` if counted."""

    conditions: tuple[Condition, ...]
    share: float
    rate: float
    exact: bool = False


@dataclass(frozen=True, kw_only=True)
class Swap:
    """The `share` of all inputs that go from one decision to another: `exact`, or estimated from samples.

    Under a table, that is so many `rows`.
    """

    before: str
    after: str
    share: float
    exact: bool
    rows: int | None = None


@dataclass(frozen=True, kw_only=True)
class Difference(Probability):
    """How often two disagree. Every input of a rule is proved to; `regions` are found in samples."""

    rules: tuple[Rule, ...] = ()
    regions: tuple[Region, ...] = ()
    swaps: tuple[Swap, ...] = ()
    witnesses: tuple[Witness, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Explanation(InstanceAnswer):
    """Each rule fixes some features to the instance's values, and that forces `decision`.

    `complete` says that no other reason exists. Without `met`, the budget ran out before a reason was
    proved minimal or smallest, or before all were found. A `probability` says how likely, not forced.
    `ranking` has the reasons' features, with the most at stake first, where that is known.
    """

    decision: str | bool
    rules: tuple[Rule, ...]
    complete: bool
    met: bool
    probability: Probability | None = None
    ranking: tuple[str, ...] = ()

    @property
    def reasons(self) -> tuple[Instance, ...]:
        return tuple(rule.fixed for rule in self.rules)


@dataclass(frozen=True, kw_only=True)
class Flip(InstanceAnswer):
    """Each change to `instance` gives its one of `decisions`. The first is the shortest, at `distance`."""

    instance: Instance
    decision: str | bool
    distance: int | None
    changes: tuple[Instance, ...]
    decisions: tuple[str | bool, ...]
    complete: bool
    met: bool


@dataclass(frozen=True, kw_only=True)
class FeatureSet(InstanceAnswer):
    """The features in every reason if `necessary`, or else in some. Unless `complete`, there may be more."""

    decision: str | bool
    features: tuple[str, ...]
    necessary: bool
    complete: bool
    met: bool


@dataclass(frozen=True, kw_only=True)
class ShortRule:
    """Proved lower bounds: `precision` on P(formula | conditions), `coverage` on P(conditions | formula).

    Under a table they are exact, and so many `rows` meet the conditions.
    """

    conditions: tuple[Condition, ...]
    precision: float
    coverage: float
    rows: int | None = None


@dataclass(frozen=True, kw_only=True)
class ShortRules:
    """Rules of at most `max_conditions` that reach `precision`. Together they have at least this `coverage`.

    Without `met`, the budget ended the search.
    """

    rules: tuple[ShortRule, ...]
    precision: float
    max_conditions: int
    coverage: float
    met: bool


@dataclass(frozen=True, kw_only=True)
class RuleCover(Answer):
    """Probabilities: `lower` of the fixed values, `covered` of the conditions, `upper` of the formula."""

    rules: tuple[Rule, ...]
    lower: float
    covered: float
    upper: float
    under: object
    complete: bool
    met: bool
    short: ShortRules | None = None


@dataclass(frozen=True, kw_only=True)
class Robustness(Verdict):
    """`distances` has the fewest changes that alter each row's decision, or None where none do."""

    radius: int
    distances: tuple[int | None, ...]

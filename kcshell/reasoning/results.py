"""What queries return: small frozen records, which the shell renders as text or JSON."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction

from kcshell.budget import Budget
from kcshell.models.features import Instance


@dataclass(frozen=True, eq=False, kw_only=True)
class Answer:
    """`ignored` lists, by feature, the values left out because only some of the models know them."""

    ignored: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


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
    outcome: Outcome
    witnesses: tuple[Witness, ...] = ()

    def __bool__(self) -> bool:
        if self.outcome is Outcome.UNKNOWN:
            raise TypeError("this verdict is unknown, so it is neither true nor false; read its outcome")
        return self.outcome is Outcome.HOLDS


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A sampled interval, which holds the true value with this confidence only."""

    value: float
    lower: float
    upper: float
    confidence: float
    samples: int


@dataclass(frozen=True, kw_only=True)
class Quantity(Answer):
    """An interval that holds the true value. `met` says that it is as narrow as was asked.

    `refine(bound, budget)` narrows it until it lies on one side of `bound`, or the budget is spent.
    """

    lower: float
    upper: float
    exact: bool
    met: bool
    estimate: Estimate | None = None
    refine: Callable[[Fraction, Budget], "Quantity"] | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Probability(Quantity):
    """`under` is the distribution: a model, a network, a table, a generator, or "uniform"."""

    under: object


@dataclass(frozen=True, kw_only=True)
class Count(Quantity):
    """`total` counts the inputs that the assumptions leave; at most so many unless `total_exact`."""

    lower: int
    upper: int
    total: int
    total_exact: bool = True


@dataclass(frozen=True, kw_only=True)
class Explanation(Answer):
    """Each reason fixes some features to the instance's values, and that forces `decision`.

    `complete` says that no other reason exists. Without `met`, a reason suffices but the budget
    ran out before it was proved minimal.
    """

    decision: str | bool
    reasons: tuple[Instance, ...]
    complete: bool
    met: bool

"""What a verdict is about, kept so that its question can be put to another program."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.reasoning.encoding.space import Space
from kcshell.reasoning.formulas import Formula


@dataclass(frozen=True, eq=False, kw_only=True)
class Inquiry:
    """A claim about the inputs of `space` that satisfy `given`. If `negated`, it is denied."""

    given: Formula
    space: Space
    negated: bool = False

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """It pickles as None, since it may hold rows, and diagrams that cannot be pickled."""
        return type(None), ()


@dataclass(frozen=True, eq=False, kw_only=True)
class AskedOfFormula(Inquiry):
    """`every` input with the `premise` satisfies the formula, or else some input does."""

    formula: Formula
    every: bool = False
    premise: Formula | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class AskedOfPairs(Inquiry):
    """`claim` is the `auditing.changes.Property` that was searched."""

    claim: Any


@dataclass(frozen=True, eq=False, kw_only=True)
class AskedIndependence(AskedOfPairs):
    """No change of `features`, or into or out of `groups`, loses one of the `outcomes`."""

    outcomes: Sequence[Formula]
    features: Sequence[str]
    groups: Sequence[Formula]


@dataclass(frozen=True, eq=False, kw_only=True)
class AskedMonotonicity(AskedOfPairs):
    """No move of `feature` to a later step loses the `outcome`. With no `steps`, numbers are in order."""

    outcome: Formula
    feature: str
    steps: Sequence[Sequence[int]] | None
    decreasing: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class AskedRobustness(Inquiry):
    """No `radius` changes to one of the instances alter the decision of the subject, which reads `read`.

    The subject has the instances' unknown features summed out. If `mixed`, other rows had other unknowns.
    """

    subject: Classifier | Formula
    instances: Sequence[Instance]
    radius: int
    read: Sequence[str]
    mixed: bool

    def positions(self, instance: Instance) -> dict[str, int]:
        """A feature that the subject does not read has its first value."""
        return dict.fromkeys(self.space.features, 0) | self.space.encode(instance, self.read)

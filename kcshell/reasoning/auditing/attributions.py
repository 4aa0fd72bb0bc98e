"""What `shap` and `adverse` return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from kcshell.models.features import Instance
from kcshell.models.table import Table
from kcshell.reasoning.results import InstanceAnswer


@dataclass(frozen=True, kw_only=True)
class Attribution(InstanceAnswer):
    """`base` plus all `values` is the natural log of P(label | instance) / P(against | instance).

    `base` is its mean over the `background` rows of `under` that count.
    """

    instance: Instance
    label: str
    against: str
    values: Mapping[str, float]
    base: float
    background: int
    under: Table
    unit: str = "log-odds"
    """For a scorecard, "score": the sum and the values are then in points."""
    threshold: float | None = None
    """The sum at which the model starts to prefer `label`. Files of older versions lack it."""

    @property
    def log_odds(self) -> float:
        return self.base + sum(self.values.values())


@dataclass(frozen=True, eq=False)
class Attributions(Table):
    """The columns are a row's number, its label, its rival, its base, and then one per feature.

    A row without finite Shapley values has `?` for them and for its base. If any row has
    `unknown` features, that lists them for each row, and so does one more column at the end.
    """

    background: int = 0
    under: Table | None = None
    ignored: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    method: str = ""
    unit: str = "log-odds"
    threshold: float | None = None
    unknown: tuple[tuple[str, ...], ...] = ()


Reference = Literal["cutoff", "all", "best"]


@dataclass(frozen=True)
class AdverseFactor:
    """The feature's value costs the applicant so many `points`, against the reference."""

    feature: str
    value: str
    points: float


@dataclass(frozen=True, kw_only=True)
class Notice(InstanceAnswer):
    """Why `decision` is not `label`: its `score` against the decision does not pass the `threshold`.

    The `factors` come worst first, measured against `background` rows of `under`. `enough` says whether
    other values of them alone give `label`; it is None if the budget ran out. A row that has the label has
    none of these.
    """

    decision: str
    label: str
    reference: Reference
    under: Table | None
    unit: str
    factors: tuple[AdverseFactor, ...] = ()
    enough: bool | None = None
    score: float | None = None
    threshold: float | None = None
    background: int = 0

    @property
    def met(self) -> bool:
        return self.enough is not None or self.decision == self.label

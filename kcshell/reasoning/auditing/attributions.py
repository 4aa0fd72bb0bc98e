"""What `shap` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kcshell.models.features import Instance
from kcshell.models.table import Table
from kcshell.reasoning.results import Answer


@dataclass(frozen=True, kw_only=True)
class Attribution(Answer):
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

    @property
    def log_odds(self) -> float:
        return self.base + sum(self.values.values())


@dataclass(frozen=True, eq=False)
class Attributions(Table):
    """The columns are a row's number, its label, its rival, its base, and then one per feature.

    A row without finite Shapley values has `?` for them and for its base.
    """

    background: int = 0
    under: Table | None = None
    ignored: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    method: str = ""
    unit: str = "log-odds"

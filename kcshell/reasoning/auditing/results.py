"""What `independent`, `monotone`, `fairness` and `proxies` return."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kcshell.models.identities import RowIdentity
from kcshell.models.measures import Interval
from kcshell.reasoning.results import Answer, Probability, Quantity, Verdict

LARGE = 100
"""The rows that a group needs for its rate to be known within 0.1 either way, with confidence 0.95."""


@dataclass(frozen=True)
class NearestRow:
    """The first input of a witness differs from this training row in `distance` features."""

    row: int
    distance: int
    identity: RowIdentity | None = None


@dataclass(frozen=True, kw_only=True)
class PropertyVerdict(Verdict):
    """Where it fails, `affected` is the probability of the inputs that can be the first of a witness."""

    affected: Probability | None = None
    origin: NearestRow | None = None


@dataclass(frozen=True)
class Group:
    """`rates` has the label's `rate`, and any error rates; one is None where no row bears on it.

    `ratio` is its rate over the reference group's. Under a table, all these have confidence `intervals`.
    """

    rates: Mapping[str, Quantity | None]
    rows: int | None = None
    intervals: Mapping[str, Interval] = field(default_factory=dict)
    ratio: Quantity | None = None


@dataclass(frozen=True, kw_only=True)
class Fairness(Answer):
    """`difference` is the greatest rate of a group less the least, and `ratio` the least over the greatest.

    Those and the `gaps` in error rates range over all groups but the ones `set_aside` by `min_rows`. One
    is None if it is undefined. Under a table they have confidence `intervals`, and if some groups are small,
    `large` has the same numbers for the others alone.

    `altered` is the share of inputs that get another decision when they are only moved to another
    group. It is None if the assumptions allow no such move, and for recorded decisions.
    """

    label: str
    groups: Mapping[str, Group]
    difference: Quantity
    altered: Quantity | None
    under: object
    ratio: Quantity | None = None
    gaps: Mapping[str, Quantity | None] = field(default_factory=dict)
    intervals: Mapping[str, Interval] = field(default_factory=dict)
    confidence: float | None = None
    reference: str | None = None
    min_rows: int | None = None
    set_aside: tuple[str, ...] = ()
    large: "Fairness | None" = None

    @property
    def quantities(self) -> dict[tuple[str, ...], Quantity]:
        """Each number that has a value, by its path in JSON."""
        found: dict[tuple[str, ...], Quantity | None] = {
            ("difference",): self.difference,
            ("ratio",): self.ratio,
            ("altered",): self.altered,
        }
        found |= {("gaps", kind): gap for kind, gap in self.gaps.items()}
        for name, group in self.groups.items():
            found |= {("groups", name, kind): rate for kind, rate in group.rates.items()}
            found["groups", name, "ratio"] = group.ratio
        if self.large:
            found |= {("large", *path): quantity for path, quantity in self.large.quantities.items()}
        return {path: quantity for path, quantity in found.items() if quantity}

    @property
    def met(self) -> bool:
        return all(quantity.met for quantity in self.quantities.values())


@dataclass(frozen=True)
class Proxy:
    """`use` is the feature's mean absolute Shapley value, under a table."""

    feature: str
    strength: float
    use: float | None = None


@dataclass(frozen=True, kw_only=True)
class Proxies(Answer):
    """A model's `features`, first those that reveal most of another one. Under a table, on so many `rows`."""

    features: tuple[Proxy, ...]
    under: object
    rows: int | None = None

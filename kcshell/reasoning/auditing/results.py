"""What `independent`, `monotone` and `fairness` return."""

from collections.abc import Mapping
from dataclasses import dataclass

from kcshell.reasoning.results import Answer, Probability, Quantity, Verdict


@dataclass(frozen=True)
class NearestRow:
    """The first input of a witness differs from this training row in `distance` features."""

    row: int
    distance: int


@dataclass(frozen=True, kw_only=True)
class PropertyVerdict(Verdict):
    """Where it fails, `affected` is the probability of the inputs that can be the first of a witness."""

    affected: Probability | None = None
    origin: NearestRow | None = None


@dataclass(frozen=True)
class Group:
    """`rates` has the label's `rate`, and any error rates; one is None where no row bears on it."""

    rates: Mapping[str, Quantity | None]
    rows: int | None = None


@dataclass(frozen=True, kw_only=True)
class Fairness(Answer):
    """`difference` is the highest rate of a group less the lowest.

    `altered` is the share of inputs that get another decision when they are only moved to another
    group. It is None if the assumptions allow no such move.
    """

    label: str
    groups: Mapping[str, Group]
    difference: Quantity
    altered: Quantity | None
    under: object

    @property
    def quantities(self) -> dict[tuple[str, ...], Quantity]:
        """Each number that has a value, by its path in JSON."""
        found: dict[tuple[str, ...], Quantity | None] = {
            ("difference",): self.difference,
            ("altered",): self.altered,
        }
        for name, group in self.groups.items():
            found |= {("groups", name, kind): rate for kind, rate in group.rates.items()}
        return {path: quantity for path, quantity in found.items() if quantity}

    @property
    def met(self) -> bool:
        return all(quantity.met for quantity in self.quantities.values())

"""What `posterior` and `mpe` return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from kcshell.models.features import Instance
from kcshell.reasoning.results import Answer, Probability, Quantity

ELIMINATION = "elimination"
WHOLE_ROWS = (ELIMINATION, "elimination, rejection")
"""The methods by which a network's rows are drawn."""


@dataclass(frozen=True, kw_only=True)
class Marginals(Answer):
    """`posteriors[variable][value]` is an exact probability, or else an interval that holds it."""

    posteriors: Mapping[str, Mapping[str, float | Probability]]
    under: object = field(repr=False)

    @cached_property
    def quantities(self) -> dict[tuple[str, ...], Quantity]:
        """Each probability, by its path in the JSON."""
        return {
            ("posteriors", name, value): _quantity(chance, self.under)
            for name, chances in self.posteriors.items()
            for value, chance in chances.items()
        }

    @property
    def exact(self) -> bool:
        return all(quantity.exact for quantity in self.quantities.values())

    @property
    def met(self) -> bool:
        return all(quantity.met for quantity in self.quantities.values())


@dataclass(frozen=True, kw_only=True)
class MostProbable(Answer):
    """No joint value is likelier than `instance`. Its `probability` is given the evidence.

    `log_probability` is the natural logarithm of an exact one, which may be too small for a float.
    """

    instance: Instance
    probability: float | Probability
    log_probability: float | None
    under: object = field(repr=False)

    @property
    def quantities(self) -> dict[tuple[str, ...], Quantity]:
        return {("probability",): _quantity(self.probability, self.under)}

    @property
    def exact(self) -> bool:
        return _quantity(self.probability, self.under).exact

    @property
    def met(self) -> bool:
        return _quantity(self.probability, self.under).met


def _quantity(chance: float | Probability, under: object) -> Quantity:
    if isinstance(chance, Probability):
        return chance
    return Probability(lower=chance, upper=chance, exact=True, met=True, under=under)

"""How to learn a classifier from a table."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.table import Table


@dataclass(frozen=True)
class Recipe:
    """Predict the column `target` from `features` (by default all but identifiers), less `drop`.

    `alpha` is added to every count. A column is `nominal` on request; a numeric one takes its
    `cuts`, else the bins of the model `like`, else `bins` quantile bins, else the default ones.
    The structure "vc" may have no target, and its classifiers are relearnt by `learner`.
    """

    structure: Literal["tan", "nb", "vc"]
    target: str | None
    features: tuple[str, ...] | None = None
    drop: tuple[str, ...] = ()
    alpha: float = 1.0
    bins: int | None = None
    cuts: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    like: Classifier | None = None
    nominal: tuple[str, ...] = ()
    missing: Literal["keep", "drop"] = "keep"
    learner: Callable[[Table, "Recipe", Budget], Classifier] | None = None

    def __post_init__(self) -> None:
        if self.structure not in ("tan", "nb", "vc"):
            raise KcshellError(f'the structure is tan, nb or vc, not "{self.structure}"')
        if self.missing not in ("keep", "drop"):
            raise KcshellError(f'--missing is keep or drop, not "{self.missing}"')
        if not (self.alpha == 0 or 1e-100 <= self.alpha <= 1e100):
            raise KcshellError(f"--alpha must be 0, or from 1e-100 to 1e100, not {self.alpha:g}")
        if self.bins is not None and self.bins < 1:
            raise KcshellError(f"--bins must be at least 1, not {self.bins}")
        if self.target in (*(self.features or ()), *self.drop, *self.cuts):
            raise KcshellError(f'"{self.target}" is the class; leave it out of --features, --drop and --cuts')
        for name, cuts in self.cuts.items():
            if name in self.nominal:
                raise KcshellError(f'"{name}" cannot both be nominal and have cuts')
            if not all(map(math.isfinite, cuts)):
                raise KcshellError(f'the cuts of "{name}" must be finite numbers')

"""Local scores: the log weight of each parent set of each variable."""

from dataclasses import dataclass
from typing import Literal

from kcshell.arrays import Floats, Indices
from kcshell.display import Displayed
from kcshell.errors import KcshellError
from kcshell.models.recipe import Recipe
from kcshell.models.table import Table

ScoreName = Literal["bdeu", "bic", "k2", "aic", "qnml"]


@dataclass(frozen=True)
class Scoring:
    """Which score, with BDeu's equivalent sample size. A class counts among the `max_parents`."""

    score: ScoreName = "bdeu"
    ess: float = 1.0
    max_parents: int | None = None

    def __post_init__(self) -> None:
        if not 1e-6 <= self.ess <= 1e6:
            raise KcshellError(f"--ess must be from 1e-6 to 1e6, not {self.ess:g}")


@dataclass(frozen=True, eq=False)
class Origin:
    """What scores were computed from, so that a larger bound can score more, and a DAG can be fitted."""

    table: Table
    recipe: Recipe
    scoring: Scoring


@dataclass(frozen=True, eq=False, repr=False)
class LocalScores(Displayed):
    """Row i of `parents[v]` lists variables in ascending order, then -1s, and weighs exp(`logs[v][i]`).

    A parent set that is not listed weighs nothing. If `pruned`, the source left out some that are no
    larger than others it lists.
    """

    names: tuple[str, ...]
    parents: tuple[Indices, ...]
    logs: tuple[Floats, ...]
    notes: tuple[str, ...] = ()
    pruned: bool = False
    origin: Origin | None = None

    @property
    def size(self) -> int:
        return sum(map(len, self.logs))

    @property
    def max_parents(self) -> int:
        return max((int((rows >= 0).any(axis=0).sum()) for rows in self.parents), default=0)

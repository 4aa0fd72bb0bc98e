"""How narrow an answer must be."""

from dataclasses import dataclass
from typing import Literal

from kcshell.errors import KcshellError

Method = Literal["additive", "relative"]


@dataclass(frozen=True)
class Precision:
    """Aim at `eps`, or insist on `exact`.

    With `prefer_exact`, a query that is cheap to answer exactly is answered exactly. Without it,
    only tiny diagrams are.
    """

    eps: float = 0.01
    exact: bool = False
    prefer_exact: bool = True
    method: Method = "additive"

    def __post_init__(self) -> None:
        if not 0 < self.eps <= 1:
            raise KcshellError(f"eps must be above 0 and at most 1, not {self.eps:g}; --exact asks for none")

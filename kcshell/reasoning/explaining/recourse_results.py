"""What `recourse` returns."""

from dataclasses import dataclass

from kcshell.models.features import Instance
from kcshell.reasoning.results import InstanceAnswer


@dataclass(frozen=True)
class Move:
    """A feature goes from `before` to `after`. If it has an order, `rising` says which way.

    Every value from `after` to `until` does as well, whichever of theirs the other moves take. With no
    `until`, so does every value beyond `after`.
    """

    feature: str
    before: str
    after: str
    cost: float
    rising: bool | None
    until: str | None


@dataclass(frozen=True, kw_only=True)
class Recourse(InstanceAnswer):
    """The `moves` take an instance from `decision` to the label `to`, at `cost`; None if none were found.

    If `met`, it is proved that nothing is cheaper, or that no allowed change reaches the label.
    An `excluded` row of a table breaks the assumptions. `decision` is `?` if the model has none for a row.
    """

    decision: str
    to: str
    cost: float | None
    moves: tuple[Move, ...] = ()
    met: bool = True
    excluded: bool = False

    @property
    def found(self) -> bool:
        return self.cost is not None

    @property
    def status(self) -> str:
        """One of `possible`, `impossible`, `already`, `excluded` and, unless `met`, `unsettled`."""
        if self.excluded:
            return "excluded"
        if not self.met:
            return "unsettled"
        return "possible" if self.moves else "already" if self.found else "impossible"

    @property
    def changes(self) -> tuple[Instance, ...]:
        """As for a flip: the new values, if there are any that work."""
        return ({move.feature: move.after for move in self.moves},) if self.found else ()

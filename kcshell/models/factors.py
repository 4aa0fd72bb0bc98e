"""A distribution as a product of small tables, one product per label."""

from dataclasses import dataclass

from kcshell.arrays import Floats


@dataclass(frozen=True, eq=False)
class Factor:
    """`logs[values of scope..., label]` is a natural logarithm, -inf for zero.

    The last axis has length 1 where the factor is the same for every label.
    """

    scope: tuple[str, ...]
    logs: Floats

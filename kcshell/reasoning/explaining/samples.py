"""Sampled inputs, and which of them meet some conditions."""

from collections.abc import Iterable, Sequence

import numpy as np

from kcshell.arrays import Bools
from kcshell.models.features import Feature
from kcshell.models.table import Table
from kcshell.reasoning.results import Condition


class Samples:
    """`codes` has the position of each row's value, by feature. A row is `known` if the features have all."""

    def __init__(self, table: Table, features: Iterable[Feature]) -> None:
        self.codes = {feature.name: table.column(feature.name).encode(feature) for feature in features}
        self.known: Bools = np.ones(len(table), np.bool_)
        for column in self.codes.values():
            self.known &= column >= 0

    def inside(self, conditions: Sequence[Condition]) -> Bools:
        inside = np.ones_like(self.known)
        for condition in conditions:
            marks = np.array([value in condition.values for value in condition.feature.values])
            codes = self.codes[condition.feature.name]
            inside &= marks[codes] & (codes >= 0)
        return inside

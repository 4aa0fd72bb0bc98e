"""Classifiers as the joint probability of every label and input."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tests.scripts.grid import Grid, UndefinedError

TIED, APART = 2e-14, 1e-9
"""Relative differences up to the first are this module's rounding. Between the two, a tie is optional."""


@dataclass(frozen=True, eq=False)
class Model:
    """`joints[i]` is the probability of `labels[i]` together with an input's bins.

    `cuts` holds (feature, cut) pairs, and `shares` the part of its bin that each point of a feature gets.
    `parent` is the model of which it observes some features. An `averaged` model is a conditional fit.
    A `scorecard` has no distribution, and the log ratio of its two `joints` is its total less its cutoff.
    """

    grid: Grid
    labels: tuple
    names: frozenset
    joints: np.ndarray
    cuts: frozenset = frozenset()
    shares: dict = field(default_factory=dict)
    threshold: tuple | None = None
    training: object = None
    parent: "Model | None" = None
    averaged: bool = False
    scorecard: bool = False

    @property
    def whole(self):
        """The model that observes all of its network."""
        return self.parent or self

    @cached_property
    def decisions(self):
        """The position of each input's label among the grid's labels, or None if some tie is optional."""
        scores, ranks = self.joints, np.arange(len(self.labels))
        if self.threshold:
            label, level = self.threshold
            favoured = np.array(self.labels) == label
            scores = (scores.T * np.where(favoured, 1 - level, level)).T
            ranks = favoured.astype(int)
        best = scores.max(0)
        tied = scores >= best * (1 - TIED)
        if (~tied & (scores > best * (1 - APART))).any():
            return None
        winners = np.where(best > 0, (tied.T * (ranks + 1)).T.argmax(0), len(self.labels) - 1)
        return np.array([self.grid.labels.index(label) for label in self.labels], np.int8)[winners]

    @cached_property
    def weights(self):
        return math.prod(self.shares.values(), start=self.joints.sum(0) * self.grid.known(self.names))

    @cached_property
    def lacking(self):
        """The features of which it has never seen some value. There, `joints` has the feature summed out."""
        return self.shares.keys() - self.grid.binned

    @property
    def known(self):
        return math.prod((self.shares[name] for name in self.lacking), start=self.grid.true)

    def orders(self, feature):
        """A scorecard's single values are names, even if they look like numbers."""
        return feature.kind == "binned" or (feature.kind != "nominal" and not self.scorecard)

    def decides(self, label):
        return self.decisions == self.grid.labels.index(label)

    def observing(self, names):
        """The classifier with its other features summed out, or averaged."""
        gone = self.names.difference(names)
        if gone and self.scorecard:
            raise UndefinedError
        shares = (self.shares[name] for name in self.shares if name in gone)
        joints = math.prod(shares, start=self.joints * self.grid.known(gone))
        joints = joints.sum(tuple(axis + 1 for axis in self.grid.axes(gone)), keepdims=True)
        if self.averaged:
            scores = np.log(self.joints)
            for name in gone:
                marginal = self.weights.sum(self.grid.axes(self.names - {name}), keepdims=True)
                scores = (scores * marginal).sum(self.grid.names.index(name) + 1, keepdims=True)
            joints = np.exp(scores) / np.exp(scores).sum(0) * joints.sum(0)
        return replace(
            self,
            names=frozenset(names),
            parent=self.whole,
            joints=joints,
            cuts=frozenset(cut for cut in self.cuts if cut[0] in names),
            shares={name: share for name, share in self.shares.items() if name in names},
        )


def multiplied(grid, parents, tables, codes):
    """The joint probabilities of a network, with the variables outside the grid summed out, but the class.

    `codes[name]` gives the position in a variable's table of each label, point or hidden value.
    """
    axes = ["y", *grid.names, *(name for name in parents if name != "y" and name not in grid.names)]
    placed = {name: np.reshape(codes[name], [-1 if axis == name else 1 for axis in axes]) for name in parents}
    joints = math.prod(tables[name][tuple(placed[v] for v in (*parents[name], name))] for name in parents)
    return joints.sum(tuple(range(len(grid.names) + 1, len(axes))))

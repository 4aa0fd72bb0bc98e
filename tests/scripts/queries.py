"""What queries share: the inputs that they range over, and the options that restrict and weigh them."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from tests.scripts.classifiers import Model
from tests.scripts.formulas import random_condition
from tests.scripts.grid import UndefinedError
from tests.scripts.tables import Table

AMBIGUOUS = object()


@dataclass(frozen=True)
class Network:
    """A bound network, which weighs inputs as this classifier does."""

    model: Model


class Query:
    """A query on some formulas. Its methods choose options at random, and add them to `options`.

    The features in `wide` take every number. A query that is not `searching` has none.
    """

    def __init__(self, script, *formulas, conditions=None, searching=False, varied=()):
        self.script, self.grid, self.options, self.source = script, script.grid, "", None
        if conditions is None:
            conditions = list(script.assumptions)
            if script.chance(0.3):
                conditions.append(random_condition(script))
                self.options = f" --given {conditions[-1].text}"
        self.allowed = math.prod((condition.truth for condition in conditions), start=self.grid.true)
        self.constrained = frozenset().union(*(condition.names for condition in conditions))
        parts = [*formulas, *conditions]

        def union(field):
            return frozenset().union(*(getattr(part, field) for part in parts))

        self.names, self.compared, self.frozen = union("names"), union("compared"), union("frozen")
        self.quantified, self.tested, self.ranges = union("quantified"), union("tested"), union("ranges")
        self.exact = union("exact") | self.frozen
        self.by_order = union("by_order") - self.exact
        self.wide = self.by_order.union(varied) - self.exact if searching else frozenset()
        self.allowed = self.allowed & self.grid.known(self.names - self.wide)
        self.require_ranges(self.wide)
        self.models, self.lacking = [], set()
        for model in (model for part in parts for model in part.models):
            self.read_by(model)

    def read_by(self, model):
        """Only the values that all models know remain."""
        self.models.append(model)
        self.allowed = self.allowed & model.known & self.grid.known(model.names - self.wide)
        self._lack(model.lacking)

    def require_ranges(self, wide):
        """A formula's array is for one range of each quantifier."""
        if any(every != (name in wide) for name, every in self.ranges):
            raise UndefinedError

    def _lack(self, names):
        """Whether a quantifier sees a value that some model lacks is open."""
        self.lacking |= names
        if self.lacking & self.quantified:
            raise UndefinedError

    def on_rows(self):
        """On a table, unknown values are summed out, and a number that no model reads is the column's."""
        self.require_ranges(self.by_order)
        if self.lacking or (self.names & self.grid.binned).difference(*(m.names for m in self.models)):
            raise UndefinedError

    @property
    def contradictory(self):
        return not self.allowed.any()

    def ask(self, statement, refused=False):
        return self.script.ask(statement + self.options, refused or self.contradictory)

    def option(self, probability, text):
        if chosen := self.script.chance(probability):
            self.options += f" --{text}"
        return chosen

    @property
    def cuts(self):
        return frozenset().union(*(model.cuts for model in self.models))

    def cells(self, name):
        """The values that a feature has in this query. Without a model, its bins depend on the bindings."""
        if name in self.grid.binned and (
            name in self.frozen or not any(name in m.names for m in self.models)
        ):
            raise UndefinedError
        cuts = self.cuts | self.compared | self.tested
        return self.grid.features[name].cells(cut for other, cut in cuts if other == name)

    def one_each(self, names):
        """Marks one point in every value of these features."""
        names = sorted(set(names) - (self.grid.spaced - self.wide))
        marks = (self.grid.among(name, [cell.start for cell in self.cells(name)]) for name in names)
        return math.prod(marks, start=self.grid.true)

    def uniform(self):
        """Its weights, or None if a comparison lies inside a bin."""
        marks = self.one_each(self.names & self.grid.binned)
        return marks * 1.0 if self.compared <= self.cuts else None

    def under(self, default=None, compiling=False):
        """The weight of each allowed input, or None if the query must be refused."""
        name, source = self.script.pick((Model, Table, Network))
        needed = any(model.scorecard for model in self.models)
        if not self.option(0.35, f"under {name}"):
            source = None if self.option(needed or 0.2, "under uniform") else default or self._default()
        if source is AMBIGUOUS:
            if not compiling:
                return None
            source = None
        self.source = source = source.model if isinstance(source, Network) else source
        if isinstance(source, Model) and not self.names <= source.names:
            return None
        if not isinstance(source, Table):
            self.require_ranges(())
        if isinstance(source, Model):
            self._lack(source.lacking)
        elif source:
            self.on_rows()
        if (weights := self.uniform() if source is None else source.weights) is None:
            return None
        weights = self.grid.full(weights * self.allowed * self.grid.known(self.names))
        return weights if weights.any() else None

    def _default(self):
        """A model of the query that has all the features; or else `d`, unless something foreign has them."""
        for model in (*self.models, *(model.whole for model in self.models)):
            if self.names <= model.names:
                return model
        if not self.names:
            return None
        models = [*self.models, *(model for _, model in self.script.bound(Model))]
        learnt = [model.whole.joints for model in models if model.training]
        foreign = any(
            self.names <= model.whole.names and not any(np.array_equal(model.whole.joints, j) for j in learnt)
            for model in models
        )
        bindings = self.script.bindings
        return AMBIGUOUS if foreign or "net" in bindings or "inputs" in bindings else bindings["d"]

    def precision(self, methods=True, sampled=False):
        random, eps = self.script.random, self.script.random.choice([0.02, 0.1, 0.2, 0.3, 0.5, 0.5, 1])
        if self.option(0.1, "exact"):
            return Precision(0)
        eps = eps if self.option(0.8, f"eps {eps}") else self.script.eps
        if sampled:
            self.option(0.3, f"confidence {CONFIDENCE}")
        return Precision(eps, methods and self.option(random.choice([0, 0.3]), "method relative"))


CONFIDENCE = 0.9999999999
"""So high that no honest interval should ever miss."""


@dataclass(frozen=True)
class Precision:
    eps: float
    relative: bool = False

    def reached(self, lower, upper):
        return upper - lower <= self.eps * (lower if self.relative else 1) * (1 + 1e-9)


def share(truth, weights):
    """A ratio of floats, which is exact for whole weights, and is 0 or 1 only if it truly is."""
    inside, outside = (Fraction(float(np.sum(weights * side))) for side in (truth, ~truth))
    return inside / (inside + outside)


def check_interval(found, truth, precision=None):
    """`found` has the fields of `prob`."""
    lower, upper, value = found["lower"], found["upper"], float(truth)
    if found["exact"]:
        assert lower == upper and math.isclose(lower, value, rel_tol=1e-10), f"it is {value}"
        assert (lower in (0, 1)) == (truth in (0, 1)), f"it is {truth}"
    else:
        assert 0 <= lower <= value * (1 + 1e-13) and value * (1 - 1e-13) <= upper <= 1, f"it is {value}"
    if precision and found["met"]:
        assert precision.reached(*usable(found)), "it is wider than was asked"
    if estimate := found.get("estimate"):
        check_frequency(estimate["value"], estimate["samples"], value)
    assert usable(found)[0] * (1 - 1e-10) <= value <= usable(found)[1] * (1 + 1e-10), f"it is {value}"


def usable(found, number=float):
    """The sampled interval if it is the answer, at the script's confidence; otherwise the proved one."""
    estimate = found.get("estimate", {})
    ends = estimate if estimate.get("confidence") == CONFIDENCE and found["met"] else found
    return number(ends["lower"]), number(ends["upper"])


def check_frequency(frequency, draws, probability):
    """By Hoeffding's bound, honest draws fail this less than once in 10^10 times."""
    assert not draws or abs(frequency - probability) <= math.sqrt(12 / draws), f"the chance is {probability}"

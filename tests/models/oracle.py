"""Random networks and tables, and their probabilities by enumeration in exact fractions."""

import math
from collections import defaultdict
from fractions import Fraction
from itertools import product

import numpy as np
from hypothesis import strategies as st

from kcshell.models.columns import Column
from kcshell.models.features import Feature
from kcshell.models.network import Network, Variable
from kcshell.models.table import Table


def table(**columns):
    return Table(tuple(Column.of(name, map(str, cells)) for name, cells in columns.items()))


@st.composite
def networks(draw):
    """A network whose first variable has several values. Small whole weights make ties and zeros common."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    arities = [draw(st.integers(2, 4)), *draw(st.lists(st.integers(1, 3), min_size=1, max_size=5))]
    order, lowest = rng.permutation(len(arities)), draw(st.integers(0, 1))
    variables = {}
    for position, child in enumerate(order):
        parents = [parent for parent in order[:position] if rng.random() < 0.5]
        weights = rng.integers(lowest, 3, [arities[i] for i in (*parents, child)])
        weights += ~weights.any(axis=-1, keepdims=True)
        feature = Feature(f"x{child}", tuple("dcba"[: arities[child]]))
        rows = weights / weights.sum(axis=-1, keepdims=True)
        variables[child] = Variable(feature, tuple(f"x{parent}" for parent in parents), rows)
    return Network(tuple(variables[i] for i in range(len(arities))))


@st.composite
def tables(draw):
    """Nominal columns x0, x1, ... and the class y, which has at least two labels."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.integers(2, 60))
    arities = draw(st.lists(st.sampled_from([1, 2, 2, 3, 5, 60]), min_size=1, max_size=5))
    columns = {f"x{i}": [f"v{v}" for v in rng.integers(0, arity, rows)] for i, arity in enumerate(arities)}
    labels = [0, 1, *rng.integers(0, draw(st.integers(2, 5)), rows - 2)]
    return table(**columns, y=[f"c{label}" for label in labels])


def marginal(network, names):
    """From the positions of the named variables' values to their probability."""
    totals = defaultdict(Fraction)
    for positions in product(*(range(feature.arity) for feature in network.features)):
        at = dict(zip(network.by_name, positions, strict=True))
        cells = (v.table[tuple(at[name] for name in (*v.parents, v.name))] for v in network.variables)
        totals[tuple(at[name] for name in names)] += math.prod(
            Fraction(c).limit_denominator(999) for c in cells
        )
    return totals


def decision(joints, threshold=None):
    """The last most probable label; or the threshold's label where its posterior reaches the level."""
    if threshold is not None and any(joints):
        label, level = threshold
        return label if joints[label] >= level * sum(joints) else 1 - label
    return max(range(len(joints)), key=lambda label: (joints[label], label))


def variable(name, parents, rows):
    return Variable(Feature(name, ("a", "b")), tuple(parents), np.array(rows, float))


def star(leaves):
    rows = [[0.9, 0.1], [0.2, 0.8]]
    top = [variable("y", [], [0.5, 0.5]), variable("hidden", ["y"], rows)]
    return Network((*top, *(variable(f"x{i}", ["hidden"], rows) for i in range(leaves))))

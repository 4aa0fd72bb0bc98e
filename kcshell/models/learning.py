"""Naive Bayes and tree-augmented naive Bayes (TAN), learnt from a table.

>>> rows = [{"sky": sky, "go": go} for sky, go in [("sun", "yes"), ("sun", "yes"), ("rain", "no")]]
>>> learn(Table.of(rows, ["sky", "go"]), Recipe("nb", "go")).network.variable("go").table
array([0.4, 0.6])
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kcshell.budget import Budget
from kcshell.models.classifier import Classifier
from kcshell.models.elimination import classifier_from
from kcshell.models.network import Network, Variable
from kcshell.models.recipe import Recipe
from kcshell.models.table import Table
from kcshell.models.training import Encoded, training_set
from kcshell.models.trees import tree_parents

__all__ = ["Recipe", "fit", "learn"]


def learn(table: Table, recipe: Recipe, budget: Budget | None = None) -> Classifier:
    """The class is a parent of every feature. In a TAN, the second parent is the one in the tree."""
    budget = budget or Budget()
    data = training_set(table, recipe, budget)
    tree = tree_parents(data.features, data.target, budget) if recipe.structure == "tan" else {}
    by_name = {column.feature.name: column for column in data.features}
    variables = [fit(data.target, [], recipe.alpha, budget)]
    for name, column in by_name.items():
        parents = [data.target, by_name[tree[name]]] if name in tree else [data.target]
        variables.append(fit(column, parents, recipe.alpha, budget))
    model = classifier_from(Network(tuple(variables)), recipe.target, None, budget)
    return replace(model, training=data.table, recipe=recipe, notes=data.notes)


def fit(child: Encoded, parents: Sequence[Encoded], alpha: float, budget: Budget) -> Variable:
    """The table of counts plus `alpha`, normalised. A row with nothing in it is uniform."""
    family = [*parents, child]
    shape = tuple(column.feature.arity for column in family)
    names = tuple(column.feature.name for column in family)
    budget.reserve(48 * math.prod(shape), f"the table over {', '.join(names)}, unless one is dropped,")
    cells = np.zeros(len(child.codes), np.int64)
    for column in family:
        cells *= column.feature.arity
        cells += column.codes
    counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape) + float(alpha)
    if alpha == 0:
        counts += ~counts.any(axis=-1, keepdims=True)
    return Variable(child.feature, names[:-1], counts / counts.sum(axis=-1, keepdims=True))

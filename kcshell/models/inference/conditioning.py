"""A network given evidence: its marginals, its most probable joint value, and draws from it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from weakref import WeakKeyDictionary

import numpy as np

from kcshell.arrays import Bools, Floats, Indices
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.inference.bucket_trees import BucketTree, Elimination, LogTable, draw_given
from kcshell.models.inference.elimination import elimination_order
from kcshell.models.inference.marginals import ancestral, own_factor
from kcshell.models.network import Network, Variable

IMPOSSIBLE_EVIDENCE = "what is assumed or given has probability 0 in this network"
_REUSED_CELLS = 2**20
"""A tree of the whole network up to this size is kept, and serves all findings."""

_whole_trees: WeakKeyDictionary[Network, BucketTree | None] = WeakKeyDictionary()


@dataclass
class Findings:
    """The `allowed` values of some variables, and `tables` of likelihoods, which may have new variables."""

    allowed: dict[str, Bools] = field(default_factory=dict)
    tables: list[LogTable] = field(default_factory=list)


class Conditioned:
    """The part of a network that bears on the `wanted` variables and the findings, as a bucket tree.

    In the tree of the whole network, each of the other variables keeps one value and loses its table.
    """

    def __init__(self, network: Network, findings: Findings, wanted: Sequence[str]) -> None:
        if not all(marks.any() for marks in findings.allowed.values()):
            raise KcshellError(IMPOSSIBLE_EVIDENCE)
        self.network = network
        named = [*wanted, *findings.allowed, *(name for scope, _ in findings.tables for name in scope)]
        variables: Sequence[Variable] = network.variables
        if len(wanted) < len(variables):
            variables = ancestral(network, [name for name in named if name in network.by_name])
        self._barren: dict[str, int] = {}
        if findings.tables or not named or (tree := _whole_tree(network)) is None:
            tree = _tree(variables, findings)
        else:
            needed = set(variables)
            self._barren = {v.name: i for i, v in enumerate(network.variables) if v not in needed}
        self.tree, self.allowed = tree, tree.allowing(findings.allowed)
        for values in map(tree.slices.__getitem__, self._barren):
            self.allowed[values.start + 1 : values.stop] = False

    def summed(self, budget: Budget, allowed: Bools | None = None) -> Elimination:
        """It is an error if the findings are impossible."""
        allowed = self.allowed if allowed is None else allowed
        done = self.tree.eliminate(allowed, budget, without=self._barren.values())
        if done.log_total == -math.inf:
            raise KcshellError(IMPOSSIBLE_EVIDENCE)
        return done

    def marginals(self, budget: Budget) -> Floats:
        """The posterior probability of each of the tree's slots."""
        return self.tree.marginals(self.summed(budget), budget)

    def most_probable(self, allowed: Bools, budget: Budget) -> tuple[float, Bools]:
        """The logarithm of the greatest weight within `allowed`, and the slots of the first that has it.

        Each round keeps just the values that some maximum has, and settles the first variable with several.
        """
        done = self.tree.eliminate(allowed, budget, maximise=True)
        if (greatest := done.log_total) == -math.inf:
            return greatest, allowed
        unsettled = (self.tree.slices[name] for name in self.network.by_name)
        while np.count_nonzero(best := self.tree.marginals(done, budget) > 0) > len(self.tree.order):
            if (tied := next((own for own in unsettled if np.count_nonzero(best[own]) > 1), None)) is None:
                break
            best[tied.start + best[tied].argmax() + 1 : tied.stop] = False
            done = self.tree.eliminate(best, budget, maximise=True)
        return greatest, best

    def draw(
        self, done: Elimination, count: int, random: np.random.Generator, budget: Budget
    ) -> dict[str, Indices]:
        """Exact draws of all variables. Those that bear on no finding follow from their parents."""
        codes = self.tree.draw(done, count, random, self._barren)
        rest = {v.name: v.parents for v in self.network.variables if v.name not in codes}
        for name in filter(rest.__contains__, TopologicalSorter(rest).static_order()):
            budget.check()
            parents = [codes[parent] for parent in rest[name]]
            codes[name] = draw_given(self.network.by_name[name].table, parents, count, random)
        return codes


def _whole_tree(network: Network) -> BucketTree | None:
    if network not in _whole_trees:
        tree = _tree(network.variables, Findings())
        _whole_trees[network] = tree if tree.cells <= _REUSED_CELLS else None
    return _whole_trees[network]


def _tree(variables: Sequence[Variable], findings: Findings) -> BucketTree:
    """An observed variable is cut out of every table, which narrows the tree."""
    tables = [*((v.family, own_factor(v, None).logs[..., 0]) for v in variables), *findings.tables]
    arities = {name: arity for scope, logs in tables for name, arity in zip(scope, logs.shape, strict=True)}
    observed = {name: int(marks.argmax()) for name, marks in findings.allowed.items() if marks.sum() == 1}
    tables = [_sliced(table, observed) for table in tables]
    tables += [((name,), np.zeros(arities[name])) for name in observed]
    order = elimination_order([scope for scope, _ in tables], list(arities), arities, enough=0).order
    return BucketTree(tables, order)


def _sliced(table: LogTable, observed: Mapping[str, int]) -> LogTable:
    scope, logs = table
    index = tuple(observed.get(name, slice(None)) for name in scope)
    return tuple(name for name in scope if name not in observed), np.asarray(logs[index])

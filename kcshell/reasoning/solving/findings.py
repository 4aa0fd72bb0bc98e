"""A formula as evidence in a network: allowed values, small tables, and a rest that is neither.

A wide connective becomes a chain of new variables, each a function of those before (Tseitin, 1968), so
the sums, maxima and draws of the network's own variables are unchanged. A variable whose bins the formula
cuts gets a child with the finer values.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from kcshell.arrays import Bools, Indices
from kcshell.budget import Budget
from kcshell.models.columns import Column
from kcshell.models.inference.conditioning import Findings
from kcshell.models.network import Network
from kcshell.models.table import Table
from kcshell.reasoning.encoding.distributions import bin_shares, space_under
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.encoding.space import Space, members
from kcshell.reasoning.formulas import And, Formula, Member, Not, Xor, all_of
from kcshell.reasoning.solving.rows import RowEvaluator, free_names

_CONNECTIVE_CELLS = 2**6
_ATOM_CELLS = 2**18
"""The largest truth tables: of a connective, and of a decision, threshold, diagram or quantifier."""

_Truth = tuple[tuple[str, ...], Bools]


class _TooWideError(Exception):
    pass


class NetworkEvidence:
    """The `findings` say what the conjuncts `taken` do. They are `complete` if there is no `rest`.

    `space` has the values that the formula needs. `names` has the findings' variable for each feature,
    and `cut` those with finer values than the network's.
    """

    def __init__(self, network: Network, given: Formula, budget: Budget) -> None:
        self.findings, self.space, self._budget = Findings(), Space({}, {}, {}), budget
        self.names: dict[str, str] = {}
        self.cut: set[str] = set()
        self._truths: dict[Formula, _Truth] = {}
        rest = [part for part in conjuncts(given) if not self._observe(network, part)]
        if rest:
            self.space = space_under(rest, network)
            for name in self.space.features:
                self._link(network, name)
        rest = [part for part in rest if not self._require(part)]
        self.rest, self.complete = all_of(rest), not rest
        self.taken = all_of(part for part in conjuncts(given) if part not in rest)

    def _observe(self, network: Network, part: Formula) -> bool:
        """Take a finding that is in the network's own values."""
        atom = part.body if isinstance(part, Not) else part
        if not isinstance(atom, Member) or (own := network.by_name.get(atom.feature.name)) is None:
            return False
        feature = own.feature
        if feature.cuts is not None or (atom.feature is not feature and atom.feature != feature):
            return False
        if atom.intervals:
            marks = members(atom, feature.values)
        else:
            marks = np.array([value in atom.texts for value in feature.values])
        self._allow(own.name, marks if atom is part else ~marks)
        return True

    def _allow(self, name: str, marks: Bools) -> None:
        allowed = self.findings.allowed
        allowed[name] = allowed[name] & marks if name in allowed else marks

    def _link(self, network: Network, name: str) -> None:
        own = network.variable(name).feature
        if (positions := self.space.positions(own)) is None:
            self.names[name] = name
            return
        self.names[name] = f"\0value of {name}"
        shares = np.zeros((own.arity, len(positions)))
        split = own.numeric or own.catch_all is not None
        shares[positions, np.arange(len(positions))] = bin_shares(own, self.space) if split else 1
        if np.count_nonzero(shares, axis=1).max() > 1:
            self.cut.add(name)
        with np.errstate(divide="ignore"):
            self.findings.tables.append(((name, self.names[name]), np.log(shares)))

    def _require(self, part: Formula) -> bool:
        tables, truths = len(self.findings.tables), dict(self._truths)
        with suppress(_TooWideError):
            scope, truth = self._truth(part)
            if len(scope) == 1:
                self._allow(scope[0], truth)
            else:
                self._add(scope, truth)
            return True
        del self.findings.tables[tables:]
        self._truths = truths
        return False

    def _add(self, scope: tuple[str, ...], truth: Bools) -> None:
        self.findings.tables.append((scope, np.where(truth, 0.0, -np.inf)))

    def _truth(self, formula: Formula) -> _Truth:
        if formula not in self._truths:
            self._budget.check()
            self._truths[formula] = self._tabulate(formula)
        return self._truths[formula]

    def _tabulate(self, formula: Formula) -> _Truth:
        if isinstance(formula, Not):
            scope, truth = self._truth(formula.body)
            return scope, ~truth
        names = sorted(free_names(formula))
        shape = [self.space.features[name].arity for name in names]
        cells = math.prod(max(arity, 2) for arity in shape)
        if isinstance(formula, And | Xor) and cells > _CONNECTIVE_CELLS and len(names) > 1:
            join: Callable[[Bools, Bools], Bools]
            join = np.logical_and.outer if isinstance(formula, And) else np.logical_xor.outer
            chain, *others = map(self._truth, formula.operands)
            for other in others:
                (left, a), (right, b) = self._named(chain), self._named(other)
                chain = (left, join(a, b).diagonal()) if left == right else ((*left, *right), join(a, b))
            return chain
        if cells > _ATOM_CELLS:
            raise _TooWideError
        grid = np.indices(shape, np.int32).reshape(len(names), math.prod(shape))
        truth = self.holds(formula, dict(zip(names, grid, strict=True)))
        return tuple(self.names[name] for name in names), truth.reshape(shape)

    def _named(self, table: _Truth) -> _Truth:
        """The same truth, over one variable."""
        scope, truth = table
        if len(scope) == 1:
            return table
        name = f"\0part {len(self.findings.tables)}"
        self._add((*scope, name), np.stack([~truth, truth], axis=-1))
        return (name,), np.array([False, True])

    def holds(self, formula: Formula, codes: Mapping[str, Indices]) -> Bools:
        """On rows of positions in the space, by the true classifiers."""
        features = map(self.space.features.__getitem__, codes)
        columns = tuple(Column(f.name, f.values, codes[f.name], not f.numeric) for f in features)
        return RowEvaluator(Table(columns) if columns else Table.of_one({}), self._budget, self.space).holds(
            formula
        )

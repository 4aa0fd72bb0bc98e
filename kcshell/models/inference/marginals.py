"""The marginal distribution of some of a network's variables, as a product of factors.

Barren variables are dropped (Darwiche, 2009). The hidden variables connect the other tables into components,
and each component is contracted to one factor.
"""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from kcshell.budget import Budget
from kcshell.models.factors import Factor
from kcshell.models.inference.contraction import UnderflowError, contract
from kcshell.models.inference.contraction_trees import connected_components, elimination_tree, improved
from kcshell.models.inference.elimination import cells, elimination_order, sum_out
from kcshell.models.network import Network, Variable

_BYTES_PER_CELL = 40  # a table of logarithms, and the four others alive while it is summed or rounded


def marginal(network: Network, keep: Sequence[str], target: str | None, budget: Budget) -> tuple[Factor, ...]:
    """Factors over `keep` whose product is P(keep, target). The target is their last axis."""
    wanted = [*keep] if target is None else [*keep, target]
    variables = ancestral(network, wanted)
    if len(variables) == len(set(wanted)):
        return tuple(own_factor(variable, target) for variable in variables)
    arities = {variable.name: variable.feature.arity for variable in variables}
    hidden = frozenset(arities).difference(wanted)
    summing = _Marginaliser({name: arities[name] for name in keep}, target, hidden, arities, budget)
    touched = [variable for variable in variables if not hidden.isdisjoint(variable.family)]
    components = connected_components([variable.family for variable in touched], hidden)
    parts = {touched[component[0]]: [touched[i] for i in component] for component in components}
    summing.reserve_logs(*({name for v in part for name in v.family} - hidden for part in parts.values()))
    made = {variable: summing.factors(parts[variable]) if variable in parts else [] for variable in touched}
    return tuple(f for v in variables for f in (made[v] if v in made else [own_factor(v, target)]))


@dataclass(frozen=True)
class _Marginaliser:
    """Sums the `hidden` variables out. `features` and `arities` give numbers of values."""

    features: Mapping[str, int]
    target: str | None
    hidden: frozenset[str]
    arities: Mapping[str, int]
    budget: Budget

    def factors(self, group: Sequence[Variable]) -> list[Factor]:
        """The factors of one component: by matrix products, or in logarithms if those could underflow."""
        if len(group) == 1:
            return [own_factor(group[0], self.target)]
        families = [variable.family for variable in group]
        hidden = [variable.name for variable in group if variable.name in self.hidden]
        scopes = [[name for name in family if name != self.target] for family in families]
        steps = elimination_order(scopes, hidden, self.arities)
        tree = improved(elimination_tree(families, steps.order, self.arities), self.budget)
        self._reserve(tree.peak_bytes, tree.widest)
        with suppress(UnderflowError):
            tables = [(variable.family, variable.table) for variable in group]
            names, logs, error = contract(tables, tree, self.budget)
            return [Factor.of(names, logs, self.target, error)]
        self.reserve_logs(steps.widest)
        return sum_out((own_factor(variable, self.target) for variable in group), steps.order, self.budget)

    def reserve_logs(self, *scopes: Set[str]) -> None:
        """Reserve memory for the largest of these tables, with an entry for each value of the target."""
        widest = max((scope - {self.target} for scope in scopes), key=lambda s: cells(s, self.arities))
        labels = 1 if self.target is None else self.arities[self.target]
        self._reserve(_BYTES_PER_CELL * labels * cells(widest, self.arities), widest)

    def _reserve(self, size: int, widest: Set[str]) -> None:
        """A refusal names the largest table, and features of it that would be enough to drop."""
        excess, culprits = size // max(self.budget.memory, 1), []
        for name in sorted(filter(widest.__contains__, self.features), key=lambda n: -self.features[n]):
            if excess:
                culprits.append(name)
                excess //= self.features[name]
        advice = ", ".join(culprits) if culprits and not excess else "more of them"
        table = f"a table over {len(widest - {self.target})} variables"
        self.budget.reserve(size, f"summing out makes {table}; drop features ({advice}), or it")


_factors: WeakKeyDictionary[Variable, dict[str | None, Factor]] = WeakKeyDictionary()


def own_factor(variable: Variable, target: str | None) -> Factor:
    """Its table in logarithms. Networks that share the variable share this too."""
    if target not in (known := _factors.setdefault(variable, {})):
        logs = np.log(variable.table, out=np.full(variable.table.shape, -np.inf), where=variable.table > 0)
        known[target] = Factor.of(variable.family, logs, target)
    return known[target]


def ancestral(network: Network, names: Sequence[str]) -> list[Variable]:
    """These variables and their ancestors, in the network's order. All others sum to 1."""
    found, pending = set(names), list(names)
    while pending:
        fresh = set(network.variable(pending.pop()).parents) - found
        found |= fresh
        pending += fresh
    return [variable for variable in network.variables if variable.name in found]

"""From a network to a classifier: choose a class and features, and sum the rest out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.factors import Factor
from kcshell.models.network import Network, Variable
from kcshell.models.summation import Plan, plan, sum_out

_BYTES_PER_CELL = 40  # the table being made, and the four others alive meanwhile


def marginal(network: Network, keep: Sequence[str], hub: str | None, budget: Budget) -> tuple[Factor, ...]:
    """Factors over `keep` whose product is P(keep, hub). The hub is their last axis, never in a scope."""
    wanted = [*keep] if hub is None else [*keep, hub]
    variables = _ancestral(network, wanted)
    factors = [_factor(variable, hub) for variable in variables]
    hidden = sorted({variable.name for variable in variables}.difference(wanted))
    if not hidden:
        return tuple(factors)
    steps = plan([f.scope for f in factors], hidden, {v.name: v.feature.arity for v in variables})
    cell_bytes = _BYTES_PER_CELL * (1 if hub is None else network.variable(hub).feature.arity)
    excess = steps.cells * cell_bytes // max(budget.memory, 1)
    budget.reserve(steps.cells * cell_bytes, _purpose(network, keep, steps, excess))
    return tuple(sum_out(factors, steps.order, budget))


def _ancestral(network: Network, names: Sequence[str]) -> list[Variable]:
    """These variables and their ancestors, in the network's order. All others sum to 1."""
    found, pending = set(names), list(names)
    while pending:
        fresh = set(network.variable(pending.pop()).parents) - found
        found |= fresh
        pending += fresh
    return [variable for variable in network.variables if variable.name in found]


def _factor(variable: Variable, hub: str | None) -> Factor:
    family = (*variable.parents, variable.name)
    logs = np.log(variable.table, out=np.full(variable.table.shape, -np.inf), where=variable.table > 0)
    axes = [axis for axis, name in enumerate(family) if name != hub]
    logs = logs.transpose(*axes, family.index(hub)) if hub in family else logs[..., None]
    return Factor(tuple(family[axis] for axis in axes), np.ascontiguousarray(logs))


def _purpose(network: Network, keep: Sequence[str], steps: Plan, excess: int) -> str:
    """Names the largest table, and features whose values multiply to more than `excess`."""
    inside = [network.variable(name).feature for name in keep if name in steps.widest]
    culprits = []
    for feature in sorted(inside, key=lambda feature: -feature.arity):
        if excess:
            culprits.append(feature.name)
            excess //= feature.arity
    advice = ", ".join(culprits) if culprits and not excess else "more of them"
    return f"summing out makes a table over {len(steps.widest)} variables; drop features ({advice}), or it"


def classifier_from(
    network: Network, target: str, features: Sequence[str] | None, budget: Budget
) -> Classifier:
    """The classifier of `target` that observes `features`, by default all other variables."""
    label = network.variable(target).feature
    if label.arity < 2:
        raise KcshellError(f'"{target}" has the one value "{label.values[0]}"; a classifier needs two labels')
    if features is None:
        features = [name for name in network.by_name if name != target]
    if target in features:
        raise KcshellError(f'"{target}" is the class; leave it out of --features')
    names = list(dict.fromkeys(features))
    observed = tuple(network.variable(name).feature for name in names)
    return Classifier(network, label, observed, marginal(network, names, target, budget))


def with_threshold(model: Classifier, label: str, level: float) -> Classifier:
    """The classifier that decides `label`, of two, where its posterior is at least `level`."""
    if len(model.labels) != 2:
        raise KcshellError(f'a threshold needs two labels, and "{model.target.name}" has {len(model.labels)}')
    if not 0 < level < 1:
        raise KcshellError(f"a threshold must be above 0 and below 1, not {level:g}")
    return replace(model, threshold=(model.target.index(label), level), notes=())

"""What `evaluate` and `diff` do with networks, learnt structures and draws."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from kcshell.api.common import Scope
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.likelihood import Likelihood, likelihood
from kcshell.models.network import Network
from kcshell.models.table import Table
from kcshell.reasoning.compiled import CompiledModel
from kcshell.reasoning.formulas import And, Formula
from kcshell.shell.evaluation.kinds import keeping, value_of
from kcshell.shell.session import unwrapped
from kcshell.structures.equivalence import StructureDifference, structure_difference
from kcshell.structures.optimum.learnt import Optimum
from kcshell.structures.posterior.averaging import Drawn

_EXPECTED = "a model, a formula or a network"
_TYPES = Classifier, Formula, Network, Optimum

Compared = Annotated[Any, keeping(value_of("MODEL|F|NETWORK", _EXPECTED, *_TYPES, CompiledModel))]
Evaluated = Annotated[Any, value_of("MODEL|F|NETWORK|DRAWS", f"{_EXPECTED}, or draws", *_TYPES, Drawn)]


def refuse(options: Mapping[str, object], subject: str) -> None:
    for flag, value in options.items():
        if value is not None and value is not False:
            raise KcshellError(f"{flag} does not apply to {subject}; leave it out")


def _network(value: object) -> Network:
    value = unwrapped(value.model if isinstance(value, Optimum) else value)
    if value is None:
        raise KcshellError("a DAG from a score file has no parameters; learn it from a table")
    if not isinstance(value, Network | Classifier):
        raise KcshellError("a formula has no network; give a network, or a model that has one")
    return value.network if isinstance(value, Classifier) else value


def held_out(value: object, table: Table, confidence: float, budget: Budget) -> Likelihood:
    """The likelihood of the rows under a value's network, or averaged over draws."""
    if not isinstance(value, Drawn):
        training = value.training if isinstance(value, Classifier) else None
        return likelihood(_network(value), table, confidence, budget, training)
    first = _network(value.model(0, budget))
    assert value.families.training is not None
    draws = ((_network(model), count) for model, count in value.models(budget))
    found = likelihood(first, table, confidence, budget, value.families.training[0].table, draws)
    return replace(found, notes=(*found.notes, *value.notes))


def _parents(value: object) -> dict[str, list[str]]:
    if not isinstance(value, Optimum) or value.model is not None:
        return {variable.name: [*variable.parents] for variable in _network(value).variables}
    parents: dict[str, list[str]] = {name: [] for edge in value.edges for name in edge}
    for parent, child in value.edges:
        parents[child].append(parent)
    return parents


def has_structure(*values: object) -> bool:
    return any(isinstance(value, Network | Optimum) for value in values)


def structural_diff(a: object, b: object, scope: Scope) -> StructureDifference:
    """A DAG from a score file knows only the variables that have edges, so it takes the other's too."""
    first, second = _parents(a), _parents(b)
    for value, own, other in (a, first, second), (b, second, first):
        if isinstance(value, Optimum) and value.model is None:
            own.update({name: [] for name in other if name not in own})
    found = structure_difference(first, second, scope.budget)
    if isinstance(scope.given, And) and not scope.given.parts:
        return found
    return replace(found, notes=("assumptions and conditions do not bear on structures",))

"""Listing and drawing the inputs that satisfy a formula."""

from typing import Annotated, Any, Unpack, overload

from kcshell.api.common import Common, Scope
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.network import Network
from kcshell.reasoning.formulas import Formula
from kcshell.reasoning.results import Instances
from kcshell.shell.commands.structure_options import refuse_for_structures
from kcshell.shell.commands.topics import Topic
from kcshell.shell.evaluation.kinds import Under, Whole, value_of
from kcshell.structures.posterior.averaging import Drawn, Structures

topic = Topic("Inputs")

_DRAWN_FROM = Formula, Network, Classifier, Structures
_Population = Annotated[
    Formula | Network | Classifier | Structures,
    value_of("F|NETWORK|MODEL|STRUCTURES", "a formula, a network, a model or structures", *_DRAWN_FROM),
]


@topic.function("enumerate m == approve & housing == rent --limit 5")
def enumerate(formula: Formula, *, limit: Whole = 100_000, **common: Unpack[Common]) -> Instances:
    """The inputs that satisfy a formula, as a table.

    limit: stop after this many; by default 100,000

    >>> len(kc.enumerate(approved, limit=5))
    5
    """
    from kcshell.reasoning.queries.instances import enumerate_inputs

    scope = Scope.of(common)
    return enumerate_inputs(formula, scope.given, limit, scope.budget)


@overload
def sample(formula: Formula | Network | Classifier, n: int = 10, **options: Any) -> Instances: ...
@overload
def sample(formula: Structures, n: int = 10, **options: Any) -> Drawn: ...
@topic.function("refused = sample m == refuse --n 5", "rows = sample m --n 500 --given housing == own")  # type: ignore[misc]
def sample(
    formula: _Population, n: Whole = 10, *, under: Under = None, **common: Unpack[Common]
) -> Instances | Drawn:
    """Independent, exact draws: inputs that satisfy a formula, whole rows of a network, or DAGs.

    n: how many; by default 10

    >>> kc.holds(approved, kc.sample(approved, 3)).tolist()
    [True, True, True]
    """
    scope = Scope.of(common)
    if isinstance(formula, Structures):
        refuse_for_structures(scope, under=under is not None)
        return formula.sample(n, scope.seed, scope.budget)
    if not isinstance(formula, Formula):
        from kcshell.reasoning.queries.inference import sample_rows

        if under is not None:
            raise KcshellError("--under is for formulas; a network's rows come from its own distribution")
        return sample_rows(formula, scope.given, n, scope.budget, scope.seed)
    from kcshell.reasoning.queries.instances import sample_inputs

    return sample_inputs(formula, scope.given, n, scope.budget, under, scope.seed)

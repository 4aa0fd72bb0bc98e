"""Local scores, and the best network under a vertex cover bound."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Unpack

from kcshell.api.checks import ValueCheck
from kcshell.api.common import Limit
from kcshell.budget import Budget
from kcshell.shell.commands.structure_options import (
    Cover,
    EdgePrior,
    Forbidden,
    Prior,
    Required,
    ScoreOptions,
    TableOrScores,
    Target,
    families_of,
    origin_of,
)
from kcshell.shell.commands.topics import Topic, says
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.kinds import Frame, word
from kcshell.shell.session import Reply
from kcshell.structures.constraints import EVEN, Limits
from kcshell.structures.optimum.learnt import Optimum
from kcshell.structures.scores.families import from_table
from kcshell.structures.scores.local import LocalScores

topic = Topic("Structure learning")

_USUAL_PARENTS = 3


@topic.function('s = scores d --score bic --max-parents 2; save s, "demo.jkl"', reply=says(""))
def scores(
    frame: Frame, k: Cover | None = None, budget: Limit = None, **options: Unpack[ScoreOptions]
) -> LocalScores:
    """Score the parent sets of every column.

    k: the families that this cover bound can use; else --max-parents, or 3 parents

    >>> kc.scores(d, 1, features=["sex", "housing"]).names
    ('sex', 'housing')
    """
    most = options.get("max_parents")
    limits = Limits(k if k is not None else _USUAL_PARENTS if most is None else most)
    origin = origin_of(frame, None, dict(options))
    return replace(from_table(origin, limits, budget or Budget()).scores, origin=origin)


def _binding_the_model(context: Context, call: "partial[Optimum]") -> Reply:
    found = call(budget=context.budget, warn=context.note)
    return Reply(found) if found.model is None else Reply(found.model, search=found)


@topic.function(
    "v = learn vc d --class decision --k 2",
    "learn vc d --k 2 --require age->decision --forbid sex->age",
    "learn vc d --k 2 --score qnml --prior {age->housing=0.9} --edge-prior 0.1",
    name="learn vc",
    shell=_binding_the_model,
)
def learn_vc(
    source: TableOrScores,
    k: Cover,
    target: Target = None,
    *,
    require: Required = (),
    forbid: Forbidden = (),
    prior: Prior = None,
    edge_prior: EdgePrior = EVEN,
    scheduler: Annotated[str, word("ADDRESS", "an address")] | None = None,
    budget: Limit = None,
    warn: Annotated[
        Callable[[str], None], ValueCheck("a function, which gets each warning", callable)
    ] = lambda _: None,
    **options: Unpack[ScoreOptions],
) -> Optimum:
    """Learn the best network whose moral graph has a vertex cover of at most k.

    The result's `model` is a classifier if there is a `target`. If the budget ran out, it is not `optimal`.

    scheduler: search on this Dask cluster, not on threads

    >>> kc.learn_vc(d, 2, "decision").model.labels
    ('approve', 'refuse')
    """
    from kcshell.structures.optimum.search import optimum

    budget, limits = budget or Budget(), Limits(k, tuple(require), tuple(forbid), prior or {}, edge_prior)
    return optimum(families_of(source, limits, target, True, budget, options), budget, scheduler, warn)

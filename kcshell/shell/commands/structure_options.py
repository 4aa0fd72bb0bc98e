"""The arguments and options that say which DAGs a command is about, and how they are scored and counted."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Annotated, Any

from kcshell.api.checks import ValueCheck, number
from kcshell.api.common import Scope
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.estimates import DEFAULT_CONFIDENCE
from kcshell.models.recipe import Recipe
from kcshell.models.table import Table
from kcshell.reasoning.formulas import TRUE, Formula
from kcshell.shell.commands.models import Fitting
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Kind
from kcshell.shell.evaluation.kinds import ColumnName, real, value_of, whole
from kcshell.shell.language.numbers import real_number
from kcshell.shell.language.syntax import Node
from kcshell.structures.constraints import Edge, Limits
from kcshell.structures.optimum.learnt import CoverLearner
from kcshell.structures.posterior.averaging import Structures
from kcshell.structures.scores.families import Families, from_scores, from_table
from kcshell.structures.scores.local import LocalScores, Origin, ScoreName, Scoring


def effort(
    scope: Scope, eps: float | None, exact: bool, confidence: float | None
) -> tuple[float, float, bool | None, int | None, Budget]:
    """What `Structures` takes: exact if asked, else not if an eps was, else exact where that is cheap."""
    insist = True if exact else None if eps is None else False
    return eps or scope.aim, confidence or DEFAULT_CONFIDENCE, insist, scope.seed, scope.budget


def refuse_for_structures(scope: Scope, **options: object) -> None:
    for name, value in {"given": scope.given is not TRUE, **options}.items():
        if value:
            raise KcshellError(f"--{name} is for formulas, and does not apply to structures")


def _edge(_: Context, node: Node) -> Edge:
    if node.rule != "edge":
        raise node.mismatch("an edge such as a->b")
    parent, child = (part.literal("a variable") for part in node.parts)
    return parent, child


def _prior(context: Context, node: Node) -> dict[Edge, float]:
    if node.rule != "mapping":
        raise node.mismatch("edges and their probabilities, such as {a->b=0.9}")
    prior = {}
    for key, value in (pair.parts for pair in node.parts):
        if (edge := _edge(context, key)) in prior:
            raise key.error(f"{key.text} is given twice; keep one")
        prior[edge] = real_number(value)
    return prior


_PAIR = ValueCheck(
    "a pair (parent, child)", lambda edge: isinstance(edge, tuple | list) and len(edge) == 2, tuple
)
_Edges = Sequence[Annotated[Edge, Kind("A->B", _edge, check=_PAIR)]]
_CHANCES = ValueCheck(
    "a dict from pairs (parent, child) to probabilities",
    lambda prior: (
        isinstance(prior, Mapping) and all(_PAIR.accepts(e) and number().accepts(p) for e, p in prior.items())
    ),
    lambda prior: {(str(parent), str(child)): float(p) for (parent, child), p in prior.items()},
)

FormulaOrStructures = Annotated[
    Formula | Structures, value_of("F|STRUCTURES", "a formula or structures", Formula, Structures)
]
TableOrScores = Annotated[Any, value_of("TABLE|SCORES", "a table or local scores", Table, LocalScores)]
Cover = Annotated[int, whole("K"), "the largest vertex cover of the moral graph, the class included"]
Target = Annotated[ColumnName | None, "a column to make a parent of all others, and to predict"]
Required = Annotated[_Edges, "edges that must be there"]
Forbidden = Annotated[_Edges, "edges that must not be there"]
Prior = Annotated[
    Mapping[Edge, float] | None,
    Kind("{A->B=P}", _prior, check=_CHANCES),
    "the prior probabilities of some edges; 0 forbids and 1 requires",
]
EdgePrior = Annotated[float, real("P"), "the prior probability of every other edge; 0.5 by default"]


class ScoreOptions(Fitting, total=False):
    score: Annotated[ScoreName, "the score of a family; bdeu by default"]
    ess: Annotated[float, real("S"), "BDeu's equivalent sample size; 1 by default"]
    max_parents: Annotated[int | None, whole("P"), "the most parents of a variable, the class included"]


def origin_of(source: Table | Origin, target: str | None, options: dict[str, Any]) -> Origin:
    """A table with these options, which override those that it was scored with before."""
    origin = Origin(source, Recipe("vc", None), Scoring()) if isinstance(source, Table) else source
    chosen = {field.name: options.pop(field.name) for field in fields(Scoring) if field.name in options}
    scoring = replace(origin.scoring, **chosen)
    if scoring.score != "bdeu" and "ess" in chosen:
        raise KcshellError("--ess belongs to BDeu; leave it out, or set --score to bdeu")
    return Origin(origin.table, replace(origin.recipe, target=target, **options), scoring)


def families_of(
    source: Table | LocalScores,
    limits: Limits,
    target: str | None,
    prune: bool,
    budget: Budget,
    options: ScoreOptions,
) -> Families:
    """With `prune`, families that no optimum needs may be left out."""
    if (origin := source.origin if isinstance(source, LocalScores) else source) is not None:
        origin = origin_of(origin, target, dict(options))
        recipe = replace(origin.recipe, learner=CoverLearner(limits, origin.scoring))
        return from_table(replace(origin, recipe=recipe), limits, budget, prune=prune)
    if others := [name for name in options if name != "max_parents"]:
        raise KcshellError(f"--{others[0]} needs a table, and these scores came from a file")
    assert isinstance(source, LocalScores)
    return from_scores(source, limits, budget, target, options.get("max_parents"), optimising=prune)

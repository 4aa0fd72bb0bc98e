"""The arguments and options that say which DAGs a command is about, and how they are scored."""

from dataclasses import fields, replace
from typing import Any

from kcshell.errors import KcshellError
from kcshell.models.recipe import Recipe
from kcshell.models.table import Table
from kcshell.shell.commands.models import FITTING
from kcshell.shell.context import Context
from kcshell.shell.declarations import Kind, Option
from kcshell.shell.kinds import COLUMN, choice, real, value_of, whole
from kcshell.shell.syntax import Node
from kcshell.structures.constraints import Edge, Limits
from kcshell.structures.families import Families, from_scores, from_table
from kcshell.structures.learnt import CoverLearner
from kcshell.structures.local import LocalScores, Origin, Scoring


def _edge(_: Context, node: Node) -> Edge:
    if node.rule != "edge":
        raise node.mismatch("an edge such as a->b")
    parent, child = (part.literal("a variable") for part in node.parts)
    return parent, child


TABLE_OR_SCORES = value_of("TABLE|SCORES", "a table or local scores", Table, LocalScores)
EDGE = Kind("A->B", _edge)

SCORING_OPTIONS = [
    Option("score", choice("bdeu", "bic"), "the score of a family; bdeu by default"),
    Option("ess", real("S"), "BDeu's equivalent sample size; 1 by default"),
    Option("max-parents", whole("P"), "the most parents of a variable, the class included"),
    *FITTING,
]
FAMILY_OPTIONS = [
    Option("k", whole("K"), "the largest vertex cover of the moral graph, the class included", required=True),
    Option("class", COLUMN, "a column to make a parent of all others, and to predict"),
    Option("require", EDGE, "edges that must be there", many=True),
    Option("forbid", EDGE, "edges that must not be there", many=True),
    *SCORING_OPTIONS,
]


def origin_for(source: Table | Origin, class_: str | None = None, **options: Any) -> Origin:
    """A table with the `SCORING_OPTIONS`, which override those that it was scored with before."""
    origin = Origin(source, Recipe("vc", None), Scoring()) if isinstance(source, Table) else source
    chosen = {field.name: options.pop(field.name) for field in fields(Scoring) if field.name in options}
    scoring = replace(origin.scoring, **chosen)
    if scoring.score == "bic" and "ess" in chosen:
        raise KcshellError("--ess belongs to BDeu; leave it out, or use --score bdeu")
    return Origin(origin.table, replace(origin.recipe, target=class_, **options), scoring)


def families_for(
    context: Context,
    source: Table | LocalScores,
    k: int,
    class_: str | None = None,
    require: tuple[Edge, ...] = (),
    forbid: tuple[Edge, ...] = (),
    prune: bool = False,
    **options: Any,
) -> Families:
    """What the `FAMILY_OPTIONS` ask for. With `prune`, families that no optimum needs may be left out."""
    limits = Limits(k, require, forbid)
    if (data := source if isinstance(source, Table) else source.origin) is not None:
        origin = origin_for(data, class_, **options)
        recipe = replace(origin.recipe, learner=CoverLearner(limits, origin.scoring))
        return from_table(replace(origin, recipe=recipe), limits, context.budget, prune=prune)
    assert isinstance(source, LocalScores)
    max_parents = options.pop("max_parents", None)
    if options:
        raise KcshellError(f"--{next(iter(options))} needs a table, and these scores came from a file")
    return from_scores(source, limits, context.budget, class_, max_parents)

"""Local scores, and the DAG that a search found."""

from collections.abc import Iterator

from kcshell.models.table import Table
from kcshell.shell.output.blocks import Block
from kcshell.shell.output.numbers import plural
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.base import MAX_ROWS, Fields, View, excerpt, listing, register
from kcshell.shell.views.sheets import sheet
from kcshell.structures.optimum.learnt import Optimum
from kcshell.structures.scores.local import LocalScores


def _scores_text(scores: LocalScores, reply: Reply, _: Session) -> Iterator[Block]:
    yield (
        f"local scores of {plural(len(scores.names), 'variable')}: {plural(scores.size, 'parent set')}, "
        f"of up to {plural(scores.max_parents, 'parent')}{', and they look pruned' if scores.pruned else ''}"
    )

    def row(v: int) -> list[str]:
        logs = scores.logs[v]
        if not len(logs):
            return [scores.names[v], "0", "", ""]
        best = [scores.names[p] for p in scores.parents[v][logs.argmax()] if p >= 0]
        return [scores.names[v], f"{len(logs):,}", f"{logs.max():.4f}", listing(best)]

    if reply.detailed:
        yield from excerpt(["variable", "parent sets", "best score", "best parents"], len(scores.names), row)


def _scores_fields(scores: LocalScores, *_: object) -> Fields:
    return {
        "variables": scores.names,
        "families": str(scores.size),
        "max_parents": scores.max_parents,
        "pruned": scores.pruned,
    }


def search_lines(found: Optimum) -> Iterator[str]:
    proof = "proved optimal" if found.optimal else f"not proved optimal: none is above {found.upper:.4f}"
    yield f"  score {found.score:.4f}, {proof}"
    yield f"  cover: {listing(found.cover, MAX_ROWS) or 'empty'}"


def _optimum_text(found: Optimum, *_: object) -> Iterator[Block]:
    yield f"a DAG of {plural(len(found.edges), 'edge')}"
    yield from search_lines(found)
    if found.edges:
        yield f"  edges: {listing(['->'.join(edge) for edge in found.edges], MAX_ROWS)}"


def search_fields(found: Optimum, *_: object) -> Fields:
    return {name: getattr(found, name) for name in ("edges", "cover", "score", "upper", "optimal")}


def _optimum_table(found: Optimum) -> Table:
    return sheet(["from", "to"], found.edges)


register(LocalScores, View("local scores", _scores_text, _scores_fields))
register(Optimum, View("a DAG", _optimum_text, search_fields, "score", _optimum_table))

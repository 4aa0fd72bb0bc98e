"""Structures, their total weight, draws of them, edge probabilities and shares of draws."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from kcshell.models.estimates import DEFAULT_CONFIDENCE, Estimate
from kcshell.models.spelling import MISSING
from kcshell.models.table import Table
from kcshell.reasoning.results import Quantity
from kcshell.shell.output.blocks import Block
from kcshell.shell.output.numbers import plural, round_down, round_up, spell_interval, spell_probability
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import NOT_MET
from kcshell.shell.views.base import MAX_ROWS, Fields, View, excerpt, listing, register
from kcshell.shell.views.predictions import prediction_fields, prediction_table, prediction_text
from kcshell.shell.views.sheets import sheet
from kcshell.structures.posterior.averaging import Averaged, Drawn, Structures, Total
from kcshell.structures.posterior.edges import Edges


@dataclass(frozen=True, kw_only=True)
class Share(Quantity):
    """The share of these draws of which a claim holds; undecided draws widen it."""

    holds: int
    fails: int
    draws: int

    @classmethod
    def among(cls, holds: int, fails: int, draws: int) -> "Share":
        counts = {"holds": holds, "fails": fails, "draws": draws}
        if holds + fails == draws:
            return cls.of(Fraction(holds, draws), **counts)
        return cls(
            lower=holds / draws,
            upper=1 - fails / draws,
            exact=False,
            met=False,
            holds=holds,
            fails=fails,
            draws=draws,
        )

    @property
    def posterior(self) -> tuple[float, float]:
        """Bounds on the claim's posterior probability, at the confidence of an `Estimate`."""
        least, most = (
            Estimate(hits=hits, samples=self.draws) for hits in (self.holds, self.draws - self.fails)
        )
        return least.lower, most.upper


def _certainty(exact: bool, confidence: float | None) -> str:
    return (
        "exact" if exact else "proved" if confidence is None else f"sampled, with confidence {confidence:g}"
    )


def _structures_text(structures: Structures, reply: Reply, _: Session) -> Iterator[Block]:
    facts = _structures_fields(structures)
    yield f"all DAGs on {facts['variables']} variables of {reply.subject}, of cover at most {facts['k']}"


def _structures_fields(structures: Structures, *_: object) -> Fields:
    families, hub = structures.families, structures.families.target is not None
    return {"variables": len(families.scores.names) + hub, "k": families.k + hub, "class": families.target}


def _total_text(total: Total, reply: Reply, _: Session) -> Iterator[Block]:
    size = f"between {round_down(total.log_lower, 12)} and {round_up(total.log_upper, 12)}"
    if total.exact:
        size = f"{total.log_lower:.6f}" + (
            f", a weight of {math.exp(total.log_lower):,.10g}" if abs(total.log_lower) < 30 else ""
        )
    certainty = _certainty(total.exact, total.confidence)
    yield f"the natural log of the total weight of {reply.subject} is {size} ({certainty})"
    if not total.met:
        yield NOT_MET


def _total_fields(total: Total, *_: object) -> Fields:
    bounds = {"log_lower": total.log_lower, "log_upper": total.log_upper}
    finite = {name: float(bound) if math.isfinite(bound) else None for name, bound in bounds.items()}
    return {**finite, "exact": total.exact, "confidence": total.confidence, "met": total.met}


def _drawn_text(drawn: Drawn, reply: Reply, _: Session) -> Iterator[Block]:
    distinct = f"{len(set(drawn.dags)):,} distinct; {drawn.acceptance:.0%} of proposals were accepted"
    yield f"{plural(len(drawn.dags), 'independent draw')} from {reply.subject}, {distinct}"
    for dag in drawn.dags[: MAX_ROWS if reply.detailed else 3]:
        edges = [
            f"{parent}->{child}"
            for parent, child in drawn.families.edges(dag)
            if parent != drawn.families.target
        ]
        yield f"  {listing(edges, 200 if reply.detailed else 8) or 'no edge between features'}"
    if not drawn.met:
        yield "  the budget ran out before all were drawn"


def _drawn_fields(drawn: Drawn, *_: object) -> Fields:
    structures = [drawn.families.edges(dag) for dag in drawn.dags]
    return {"structures": structures, "acceptance": drawn.acceptance, "met": drawn.met}


def _edges_text(edges: Edges, reply: Reply, _: Session) -> Iterator[Block]:
    def row(i: int) -> list[str]:
        edge, lower, upper = edges.bounds[i]
        return [
            *edge,
            spell_probability(lower) if edges.exact else spell_interval(lower, upper),
        ]

    yield f"the probability of each edge in {reply.subject} ({_certainty(edges.exact, edges.confidence)})"
    yield from excerpt(["from", "to", "probability"], len(edges.bounds), row)
    if not edges.met:
        yield NOT_MET


def _edges_fields(edges: Edges, *_: object) -> Fields:
    rows = [{"from": a, "to": b, "lower": lower, "upper": upper} for (a, b), lower, upper in edges.bounds]
    return {"probabilities": rows, "exact": edges.exact, "confidence": edges.confidence, "met": edges.met}


def _share_text(share: Share, reply: Reply, _: Session) -> Iterator[Block]:
    undecided = share.draws - share.holds - share.fails
    yield f"{share.holds:,} of {plural(share.draws, 'draw')} satisfy {reply.subject}"
    if undecided:
        yield f"  the budget ran out before {undecided:,} were decided"
    lower, upper = share.posterior
    interval = spell_interval(lower, upper)
    yield f"  so its posterior probability is {interval} ({_certainty(False, DEFAULT_CONFIDENCE)})"


def _share_fields(share: Share, *_: object) -> Fields:
    posterior = dict(zip(("lower", "upper"), share.posterior, strict=True), confidence=DEFAULT_CONFIDENCE)
    names = ("lower", "upper", "exact", "met", "holds", "fails", "draws")
    return {name: getattr(share, name) for name in names} | {"posterior": posterior}


def _averaged_text(averaged: Averaged, reply: Reply, session: Session) -> Iterator[Block]:
    yield from prediction_text(averaged, reply, session)
    if len(averaged.decisions):
        agreeing = averaged.votes[range(len(averaged.decisions)), averaged.decisions]
        yield f"  averaged over the draws, of which {agreeing.mean():.1%} decide alike"


def _averaged_fields(averaged: Averaged, reply: Reply, session: Session) -> Fields:
    votes = [dict(zip(averaged.labels, row, strict=True)) for row in averaged.votes.tolist()]
    return prediction_fields(averaged, reply, session) | {"votes": votes}


def _drawn_table(drawn: Drawn) -> Table:
    edges = (drawn.families.edges(dag) or [(MISSING, MISSING)] for dag in drawn.dags)
    return sheet(["draw", "from", "to"], ([i, *edge] for i, found in enumerate(edges) for edge in found))


def _edges_table(edges: Edges) -> Table:
    return sheet(["from", "to", "lower", "upper"], ([*edge, low, high] for edge, low, high in edges.bounds))


register(Structures, View("a set of structures", _structures_text, _structures_fields))
register(Total, View("a total weight", _total_text, _total_fields))
register(Drawn, View("a list of draws", _drawn_text, _drawn_fields, table=_drawn_table))
register(Edges, View("a list of edges", _edges_text, _edges_fields, table=_edges_table))
register(Share, View("a share", _share_text, _share_fields))
register(Averaged, View("a prediction", _averaged_text, _averaged_fields, table=prediction_table))

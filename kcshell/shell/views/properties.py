"""A property's verdict, with where its witness comes from and how much is affected."""

from collections.abc import Iterator
from dataclasses import asdict

from kcshell.models.table import Table
from kcshell.reasoning.auditing.results import NearestRow, PropertyVerdict
from kcshell.reasoning.results import Probability
from kcshell.shell.output.blocks import Block, Hinted
from kcshell.shell.output.numbers import plural, round_down, round_up, spell_probability
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import (
    distribution_text,
    estimate_text,
    probability_fields,
    verdict_fields,
    verdict_text,
)
from kcshell.shell.views.base import Fields, View, register


def _text(verdict: PropertyVerdict, reply: Reply, session: Session) -> Iterator[Block]:
    yield from verdict_text(verdict, reply, session)
    if origin := verdict.origin:
        away = f"{plural(origin.distance, 'change')} away from " if origin.distance else ""
        yield f"  to the model, the first is {away}training {origin.identity or f'row {origin.row}'}"
    if verdict.affected:
        yield f"  affected: {_affected_text(verdict.affected, reply, session)}"
        yield from estimate_text(verdict.affected)
    if len({witness.decisions for witness in verdict.witnesses}) > 1:  # and not just a rule around the model
        yield Hinted(
            "", "  `repair` with --increasing, --decreasing or --ignore gives the nearest model that passes"
        )


def _affected_text(affected: Probability, reply: Reply, session: Session) -> str:
    if isinstance(affected.under, Table):
        return f"{100 * affected.lower:.3g}% of the training rows" if affected.lower else "no training row"
    between = f"between {round_down(affected.lower)} and {round_up(affected.upper)}"
    size = f"{spell_probability(affected.lower)} (exact)" if affected.exact else between
    return f"probability {size}, under {distribution_text(affected.under, reply, session)}"


def _fields(verdict: PropertyVerdict, reply: Reply, session: Session) -> Fields:
    affected = verdict.affected
    if affected and isinstance(affected.under, Table):
        reply = reply._replace(under="training rows")
    return {
        **verdict_fields(verdict),
        "affected": affected and probability_fields(affected, reply, session),
        "origin": verdict.origin and _origin_fields(verdict.origin),
    }


def _origin_fields(origin: NearestRow) -> Fields:
    return {"row": origin.row, "distance": origin.distance} | (
        asdict(origin.identity) if origin.identity else {}
    )


register(PropertyVerdict, View("a verdict", _text, _fields))

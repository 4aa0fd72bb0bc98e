"""Posterior marginals, and the most probable explanation."""

from collections.abc import Iterator

from kcshell.models.table import Table
from kcshell.reasoning.queries.inference_results import Marginals, MostProbable
from kcshell.reasoning.results import Probability
from kcshell.shell.output.blocks import Block, Grid
from kcshell.shell.output.numbers import spell_probability
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import between, distribution_name, distribution_text, unmet_text
from kcshell.shell.views.base import Fields, View, first_rows, register
from kcshell.shell.views.sheets import Cell, sheet


def _chance_text(chance: float | Probability) -> str:
    return between(chance, False, "to") if isinstance(chance, Probability) else spell_probability(chance)


def _ends(chance: float | Probability) -> tuple[float, float]:
    return (chance.lower, chance.upper) if isinstance(chance, Probability) else (chance, chance)


def _chance_field(chance: float | Probability) -> object:
    return {"lower": chance.lower, "upper": chance.upper} if isinstance(chance, Probability) else chance


def _inferred_fields(found: Marginals | MostProbable, reply: Reply, session: Session) -> Fields:
    return {"exact": found.exact, "met": found.met, "under": distribution_name(found.under, reply, session)}


def _marginals_text(found: Marginals, reply: Reply, session: Session) -> Iterator[Block]:
    kind = "exact" if found.exact else "proved intervals"
    yield f"posteriors ({kind}), under {distribution_text(found.under, reply, session)}"
    rows = [
        [name, ", ".join(f"{value} {_chance_text(chance)}" for value, chance in chances.items())]
        for name, chances in found.posteriors.items()
    ]
    yield from _listed(["variable", "probabilities"], rows, reply)
    yield from unmet_text(found.met, found.notes)


def _listed(header: list[str], rows: list[list[str]], reply: Reply) -> list[Block]:
    return [Grid(header, rows)] if reply.detailed else first_rows(header, rows)


def _marginals_fields(found: Marginals, reply: Reply, session: Session) -> Fields:
    posteriors = {
        name: {value: _chance_field(chance) for value, chance in chances.items()}
        for name, chances in found.posteriors.items()
    }
    return {"posteriors": posteriors, **_inferred_fields(found, reply, session)}


def _marginals_table(found: Marginals) -> Table:
    header = ["variable", "value", *(["probability"] if found.exact else ["lower", "upper"])]
    rows: list[list[Cell]] = [
        [name, value, *_ends(chance)[: len(header) - 2]]
        for name, chances in found.posteriors.items()
        for value, chance in chances.items()
    ]
    return sheet(header, rows)


def _most_probable_text(found: MostProbable, reply: Reply, session: Session) -> Iterator[Block]:
    size = f"{_chance_text(found.probability)} ({'exact' if found.exact else 'a proved interval'})"
    if found.log_probability is not None and found.log_probability < -700:
        size = f"exp({found.log_probability:.6g}) (exact)"
    under = distribution_text(found.under, reply, session)
    yield f"the most probable joint value has probability {size}, under {under}"
    yield from _listed(["variable", "value"], [[*pair] for pair in found.instance.items()], reply)
    yield from unmet_text(found.met, found.notes)


def _most_probable_fields(found: MostProbable, reply: Reply, session: Session) -> Fields:
    return {
        "instance": dict(found.instance),
        "probability": _chance_field(found.probability),
        "log_probability": found.log_probability,
        **_inferred_fields(found, reply, session),
    }


def _most_probable_table(found: MostProbable) -> Table:
    return Table.of([found.instance], found.instance)


register(Marginals, View("a set of posteriors", _marginals_text, _marginals_fields, table=_marginals_table))
register(
    MostProbable,
    View(
        "a most probable value",
        _most_probable_text,
        _most_probable_fields,
        "probability",
        _most_probable_table,
    ),
)

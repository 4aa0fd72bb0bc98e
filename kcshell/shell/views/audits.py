"""The rates of groups."""

from collections.abc import Iterator

from kcshell.models.table import Table
from kcshell.reasoning.auditing.results import Fairness
from kcshell.reasoning.results import Quantity
from kcshell.shell.output.blocks import Block
from kcshell.shell.output.numbers import round_down, round_up, spell_probability
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import (
    between,
    distribution_name,
    distribution_text,
    estimate_fields,
    estimate_text,
    left_out_text,
    sampled_text,
    unmet_text,
)
from kcshell.shell.views.base import Fields, View, excerpt, register
from kcshell.shell.views.sheets import sheet


def _value(quantity: Quantity) -> float:
    """An exact quantity, without the margin that allows for rounding."""
    lower, upper = float(quantity.lower), float(quantity.upper)
    return lower if lower == upper else round((lower + upper) / 2, 10)


def _spell(quantity: Quantity | None) -> str:
    if quantity is None:
        return "-"
    if quantity.exact:
        return spell_probability(_value(quantity))
    if quantity.sampled:
        return between(quantity, True, "to") + sampled_text(quantity)
    return f"{round_down(quantity.lower)} to {round_up(quantity.upper)}"


def _field(quantity: Quantity | None) -> object:
    """A number if it is exact, and otherwise its interval."""
    if quantity is None or quantity.exact:
        return quantity and _value(quantity)
    return {"lower": quantity.lower, "upper": quantity.upper, **estimate_fields(quantity)}


def _fairness_text(found: Fairness, reply: Reply, session: Session) -> Iterator[Block]:
    difference, under = _spell(found.difference), distribution_text(found.under, reply, session)
    yield f"by {reply.subject}, the rates of {found.label} differ by {difference}, under {under}"
    yield from estimate_text(found.difference)
    first = next(iter(found.groups.values()))
    header = ["group", *(["rows"] if first.rows else []), *(kind.replace("_", " ") for kind in first.rates)]
    rows = [
        [name, *([f"{group.rows:,}"] if group.rows else []), *map(_spell, group.rates.values())]
        for name, group in found.groups.items()
    ]
    yield from excerpt(header, len(rows), rows.__getitem__)
    if found.altered:
        yield f"  the share of decisions that {reply.subject} alone alters is {_spell(found.altered)}"
        yield from left_out_text(found.altered, "that share")
    yield from left_out_text(found.difference, "the difference")
    yield from unmet_text(found.met, found.notes)


def _fairness_fields(found: Fairness, reply: Reply, session: Session) -> Fields:
    groups = {
        name: {"rows": group.rows} | {kind: _field(rate) for kind, rate in group.rates.items()}
        for name, group in found.groups.items()
    }
    left_out = {".".join(path): q.left_out.amount for path, q in found.quantities.items() if q.left_out}
    return {
        "groups": groups,
        "difference": _field(found.difference),
        "altered": _field(found.altered),
        "label": found.label,
        "under": distribution_name(found.under, reply, session),
        "exact": all(quantity.exact for quantity in found.quantities.values()),
        "met": found.met,
        **estimate_fields(found.difference),
        **({"left_out": left_out} if left_out else {}),
    }


def _quantity_text(quantity: Quantity, reply: Reply, _: Session) -> Iterator[Block]:
    yield f"{reply.subject} is {_spell(quantity)}"
    yield from left_out_text(quantity)
    yield from unmet_text(quantity.met, quantity.notes)


def _bounds(quantity: Quantity | None) -> list[float | None]:
    if quantity is None:
        return [None, None]
    return [_value(quantity)] * 2 if quantity.exact else [float(quantity.lower), float(quantity.upper)]


def _fairness_table(found: Fairness) -> Table:
    kinds = next(iter(found.groups.values())).rates
    rows = (
        [name, group.rows, *(bound for kind in kinds for bound in _bounds(group.rates[kind]))]
        for name, group in found.groups.items()
    )
    return sheet(["group", "rows", *(f"{kind}_{end}" for kind in kinds for end in ("lower", "upper"))], rows)


register(
    Fairness,
    View("a fairness report", _fairness_text, _fairness_fields, measure="difference", table=_fairness_table),
)
register(Quantity, View("a number", _quantity_text, lambda quantity, *_: {"value": _field(quantity)}))

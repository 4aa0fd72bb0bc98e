"""The rates of groups, and proxies."""

import math
from collections.abc import Iterator
from dataclasses import asdict, astuple

from kcshell.models.measures import Interval
from kcshell.models.table import Table
from kcshell.reasoning.auditing.results import LARGE, Fairness, Group, Proxies
from kcshell.reasoning.results import Quantity
from kcshell.shell.output.blocks import Block, Grid, Hinted
from kcshell.shell.output.numbers import plural, spell_interval, spell_probability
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
from kcshell.shell.views.base import Fields, View, excerpt, interval_fields, listing, register
from kcshell.shell.views.sheets import sheet


def _value(quantity: Quantity) -> float:
    """An exact quantity, without the margin that allows for rounding."""
    lower, upper = float(quantity.lower), float(quantity.upper)
    if lower == upper:
        return lower
    return round((lower + upper) / 2, max(10, math.floor(-math.log10(upper - lower)) - 1))


def _spell(quantity: Quantity | None) -> str:
    if quantity is None:
        return "-"
    if quantity.exact:
        return spell_probability(_value(quantity))
    if quantity.sampled:
        return between(quantity, True, "to") + sampled_text(quantity)
    return spell_interval(quantity.lower, quantity.upper)


def _field(quantity: Quantity | None) -> object:
    """A number if it is exact, and otherwise its interval."""
    if quantity is None or quantity.exact:
        return quantity and _value(quantity)
    return {"lower": quantity.lower, "upper": quantity.upper, **estimate_fields(quantity)}


def _short(quantity: Quantity | None) -> str:
    """A share of rows needs fewer digits than a probability. It is never 1 unless it is."""
    if quantity is None or quantity.fraction is None:
        return _spell(quantity)
    text = f"{quantity.lower:.4g}"
    return _spell(quantity) if text == "1" else text


def _span(interval: Interval | None) -> str:
    return spell_interval(*interval, 3) if interval else "-"


def _disparity(found: Fairness) -> str:
    ratio = f", and the least is {_short(found.ratio)} of the greatest" if found.ratio else ""
    return f"differ by {_short(found.difference)}{ratio}"


def _fairness_text(found: Fairness, reply: Reply, session: Session) -> Iterator[Block]:
    lead, under = found.large or found, distribution_text(found.under, reply, session)
    compared = len(found.groups) - len(lead.set_aside)
    among = f" in the {compared:,} groups of {lead.min_rows:,} rows or more" if lead.set_aside else ""
    yield f"by {reply.subject}, the rates of {found.label}{among} {_disparity(lead)}, under {under}"
    small = [name for name, group in found.groups.items() if group.rows and group.rows < LARGE]
    if found.large:
        yield f"  with the smaller groups ({listing(small, 4)}) they {_disparity(found)}"
        yield Hinted(
            "",
            f"  `difference`, `ratio` and `gaps` are of all the groups, unless you give --min-rows {LARGE}",
        )
    elif len(small) > len(found.set_aside):
        yield f"  this rests on groups of fewer than {LARGE} rows, so read the intervals"
    yield from estimate_text(found.difference)
    yield from _group_tables(found)
    if found.intervals:
        yield _disparity_table(found)
    if found.altered:
        yield f"  the share of decisions that {reply.subject} alone can alter is {_short(found.altered)}"
        yield from left_out_text(found.altered, "that share")
    yield from left_out_text(found.difference, "the difference")
    yield from unmet_text(found.met, found.notes)


def _interval_heading(found: Fairness) -> str:
    return f"{100 * (found.confidence or 0):.10g}% interval"


def _group_tables(found: Fairness) -> Iterator[Block]:
    """The rates of the label, and then any error rates."""
    names, groups = [*found.groups], [*found.groups.values()]
    names = [f"{name} (set aside)" if name in found.set_aside else name for name in names]
    columns = {"group": names}
    if groups[0].rows:
        columns["rows"] = [f"{group.rows:,}" for group in groups]
    columns["rate"] = [_short(group.rates["rate"]) for group in groups]
    if found.intervals:
        columns[_interval_heading(found)] = [_span(group.intervals["rate"]) for group in groups]
    if found.reference is not None:
        columns[f"ratio to {found.reference}"] = [_short(group.ratio) for group in groups]
        if found.intervals:
            columns["its interval"] = [_span(group.intervals.get("ratio")) for group in groups]
    yield from excerpt([*columns], len(names), lambda i: [cells[i] for cells in columns.values()])
    if kinds := [kind for kind in groups[0].rates if kind not in ("rate", "true_positive_rate")]:
        header = ["group", *(kind.replace("_", " ") for kind in kinds)]
        yield from excerpt(
            header, len(names), lambda i: [names[i], *(_short(groups[i].rates[k]) for k in kinds)]
        )


def _disparity_table(found: Fairness) -> Grid:
    parts = (
        {f"groups of {LARGE} rows or more": found.large, "all groups": found}
        if found.large
        else {"value": found}
    )
    numbers = [{"difference": part.difference, "ratio": part.ratio, **part.gaps} for part in parts.values()]
    rows = [[f"{kind.replace('_', ' ')} gap" if kind in found.gaps else kind] for kind in numbers[0]]
    for part, own in zip(parts.values(), numbers, strict=True):
        for row, (kind, number) in zip(rows, own.items(), strict=True):
            row += [_short(number), _span(part.intervals.get(kind))]
    return Grid(["measure", *(word for name in parts for word in (name, _interval_heading(found)))], rows)


def _group_fields(group: Group, found: Fairness) -> Fields:
    fields: Fields = {"rows": group.rows, **{kind: _field(rate) for kind, rate in group.rates.items()}}
    if found.reference is not None:
        fields["ratio"] = _field(group.ratio)
    if intervals := interval_fields(group.intervals):
        fields |= {"interval": intervals["rate"], "intervals": intervals}
    return fields


def _disparity_fields(found: Fairness) -> Fields:
    return {
        "difference": _field(found.difference),
        "ratio": _field(found.ratio),
        "gaps": {kind: _field(gap) for kind, gap in found.gaps.items()},
        "intervals": interval_fields(found.intervals),
        "min_rows": found.min_rows,
        "set_aside": list(found.set_aside),
    }


def _fairness_fields(found: Fairness, reply: Reply, session: Session) -> Fields:
    left_out = {".".join(path): q.left_out.amount for path, q in found.quantities.items() if q.left_out}
    return {
        "groups": {name: _group_fields(group, found) for name, group in found.groups.items()},
        **_disparity_fields(found),
        "large": found.large and _disparity_fields(found.large),
        "altered": _field(found.altered),
        "label": found.label,
        "reference": found.reference,
        "confidence": found.confidence,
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
    """Each number's proved bounds, and then its confidence interval."""
    groups = found.groups.values()
    numbers = [{**g.rates, **({} if found.reference is None else {"ratio": g.ratio})} for g in groups]
    sampled = [*numbers[0]] if found.intervals else []
    rows = (
        [
            name,
            group.rows,
            *(bound for number in own.values() for bound in _bounds(number)),
            *(end for kind in sampled for end in group.intervals.get(kind, (None, None))),
        ]
        for name, group, own in zip(found.groups, groups, numbers, strict=True)
    )
    kinds = [*numbers[0], *(f"{kind}_interval" for kind in sampled)]
    return sheet(["group", "rows", *(f"{kind}_{end}" for kind in kinds for end in ("lower", "upper"))], rows)


def _proxies_text(found: Proxies, reply: Reply, session: Session) -> Iterator[Block]:
    best, under = found.features[0], distribution_text(found.under, reply, session)
    answer = f"{best.feature} reveals the most" if best.strength else "no feature alone reveals anything"
    yield f"{answer} of {reply.subject}, under {under}" + (
        f" ({plural(found.rows, 'row')})" if found.rows else ""
    )
    used = any(proxy.use is not None for proxy in found.features)
    rows = [
        [p.feature, f"{p.strength:.4f}", "-" if p.use is None else f"{p.use:.4f}"] for p in found.features
    ]
    header = ["feature", "strength", "use"] if used else ["feature", "strength"]
    yield from excerpt(header, len(rows), lambda i: rows[i][: len(header)])
    chance = ", beyond chance" if found.rows else ""
    yield f"  strength is the share of the entropy of {reply.subject} that the feature alone removes{chance}"
    if used:
        yield Hinted("  use is the mean size of what the feature adds to the model's score", ", as in `shap`")


def _proxies_fields(found: Proxies, reply: Reply, session: Session) -> Fields:
    under = distribution_name(found.under, reply, session)
    return {"features": [*map(asdict, found.features)], "rows": found.rows, "under": under}


def _proxies_table(found: Proxies) -> Table:
    return sheet(["feature", "strength", "use"], map(astuple, found.features))


register(Proxies, View("a ranking of proxies", _proxies_text, _proxies_fields, table=_proxies_table))
register(
    Fairness,
    View("a fairness report", _fairness_text, _fairness_fields, measure="difference", table=_fairness_table),
)
register(Quantity, View("a number", _quantity_text, lambda quantity, *_: {"value": _field(quantity)}))

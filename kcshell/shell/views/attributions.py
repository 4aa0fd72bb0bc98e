"""Shapley values."""

from collections.abc import Iterator

import numpy as np

from kcshell.models.columns import Column
from kcshell.models.spelling import parse_number
from kcshell.models.table import Table
from kcshell.reasoning.auditing.attributions import Attribution, Attributions
from kcshell.shell.output.blocks import Block
from kcshell.shell.output.numbers import plural
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import distribution_name, distribution_text
from kcshell.shell.views.base import Fields, View, first_rows, register
from kcshell.shell.views.sheets import Cell, sheet
from kcshell.shell.views.tabulated import with_unknown


def _background(found: Attribution | Attributions, reply: Reply, session: Session) -> str:
    return f"{found.background:,} of {distribution_text(found.under, reply, session)}"


def _background_fields(found: Attribution | Attributions, reply: Reply, session: Session) -> Fields:
    under = distribution_name(found.under, reply, session)
    return {"threshold": found.threshold, "under": under, "background": found.background}


def _threshold_text(found: Attribution | Attributions, label: str) -> Iterator[Block]:
    if found.threshold is not None:
        yield f"  its threshold for preferring {label} is {found.threshold:+.4f}"


def _attribution_text(found: Attribution, reply: Reply, session: Session) -> Iterator[Block]:
    total = f"a {found.unit} of {found.log_odds:+.4f}"
    yield f"{reply.subject} gives {found.label} against {found.against} {total}"
    yield from _threshold_text(found, found.label)
    yield f"  its mean over {_background(found, reply, session)} is {found.base:+.4f}, and the features add:"
    ranked = sorted(
        (name for name in found.values if name not in found.unknown),
        key=lambda name: -abs(found.values[name]),
    )
    rows = [[name, found.instance[name], f"{found.values[name]:+.4f}"] for name in ranked]
    yield from first_rows(["feature", "value", "adds"], rows)


def _attribution_fields(found: Attribution, reply: Reply, session: Session) -> Fields:
    odds = {"label": found.label, "against": found.against, found.unit.replace("-", "_"): found.log_odds}
    return {"values": found.values, "base": found.base, **odds, **_background_fields(found, reply, session)}


def feature_columns(found: Attributions) -> tuple[Column, ...]:
    """They follow the row, the label, its rival and the base, and precede any list of unknown features."""
    return found.columns[4 : -1 if found.unknown else None]


def _attributions_text(found: Attributions, reply: Reply, session: Session) -> Iterator[Block]:
    labels, rivals = found.columns[1:3]
    pairs = set(zip(labels.codes.tolist(), rivals.codes.tolist(), strict=True))
    label, rival = (labels.texts[code] for code in min(pairs))
    odds = f"{label} against {rival}" if len(pairs) == 1 else "each row's label against its rival"
    total = f"{reply.subject}'s {found.unit} of {odds}"
    yield f"a table of {plural(len(found), 'row')}: what features add to {total}"
    yield from _threshold_text(found, label if len(pairs) == 1 else "a label")
    yield f"  the background is {_background(found, reply, session)}"
    if partial := sum(map(bool, found.unknown)):
        yield f"  in {plural(partial, 'row')}, unknown features are summed out, and add 0"
    sizes = {
        column.name: float(np.nanmean(np.abs(column.numbers[column.codes])))
        for column in feature_columns(found)
        if column.numbers is not None
    }
    ranked = sorted(sizes, key=lambda name: -sizes[name])
    yield from first_rows(["feature", "mean size"], [[name, f"{sizes[name]:.4f}"] for name in ranked])


def _attributions_fields(found: Attributions, reply: Reply, session: Session) -> Fields:
    columns = *found.columns[:4], *feature_columns(found)
    cells = ([column.texts[code] for code in column.codes.tolist()] for column in columns)
    rows, labels, rivals, bases, *values = cells
    names = [column.name for column in columns[4:]]
    return {
        "values": [
            dict(zip(names, map(parse_number, row), strict=True)) for row in zip(*values, strict=True)
        ],
        "base": list(map(parse_number, bases)),
        "label": labels,
        "against": rivals,
        "row": list(map(int, rows)),
        "unknown": found.unknown or [()] * len(found),
        "rows": len(found),
        "columns": list(found.by_name),
        **_background_fields(found, reply, session),
    }


def _attribution_table(found: Attribution) -> Table:
    shared: list[Cell] = [found.label, found.against, found.base, found.threshold]
    rows = ([name, found.instance[name], adds, *shared] for name, adds in found.values.items())
    return sheet(["feature", "value", "adds", "label", "against", "base", "threshold"], rows)


register(
    Attribution,
    with_unknown(
        View("a set of Shapley values", _attribution_text, _attribution_fields, table=_attribution_table),
        "these add 0, and the mean is that of the background rows without them",
    ),
)
register(Attributions, View("a table", _attributions_text, _attributions_fields))

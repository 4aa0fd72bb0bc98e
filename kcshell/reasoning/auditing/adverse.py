"""`adverse`: the principal reasons for not getting a label, as an adverse action notice gives them.

The official commentary to US Regulation B, 12 CFR 1002.9(b)(2), comment 5, ranks a scorecard's factors by how
far each falls below its average among reference applicants. For a sum of one table per feature, that gap is
the interventional Shapley value against those applicants, which is how it extends to tables of several.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kcshell.arrays import Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.factors import Factor
from kcshell.models.inference.missing_values import partial_scores
from kcshell.models.prediction import predict, require_readable
from kcshell.models.table import Table
from kcshell.reasoning.auditing import shapley
from kcshell.reasoning.auditing.attributions import AdverseFactor, Notice, Reference
from kcshell.reasoning.auditing.bettering import Bettering, real_values
from kcshell.reasoning.auditing.shapley import Background, Codes
from kcshell.reasoning.formulas import Formula

_NEAR_SHARE, _NEAR_ROWS = 0.1, 30
"""The rows at or slightly above the cutoff are this share of those that pass, but at least so many."""

_LOG_ZERO = math.log(math.ulp(0))
_NEGLIGIBLE = 1e-9


def notices(
    model: Classifier,
    table: Table,
    label: str,
    top: int,
    reference: Reference | None,
    under: Table | None,
    given: Formula,
    budget: Budget,
) -> list[Notice]:
    """One for each row. By default the reference is the first that the rows of `under`, if any, allow."""
    wanted = model.target.index(label)
    require_readable(model, table)
    if not len(table):
        raise KcshellError("the table has no rows")
    if shapley.restricts(given):
        from kcshell.reasoning.solving.rows import holds_in

        for row in np.flatnonzero(~holds_in(given, table, budget))[:1]:
            which = table.identities.at(row) if len(table) > 1 else "the instance"
            raise KcshellError(f"{which} breaks what is assumed or given")
    budget.reserve(len(table) * (48 * len(model.features) + 300 * min(top, len(model.features))), "notices")
    decisions = predict(model, table, budget).decisions
    everyone = None if under is None else shapley.background_of(model, under, given, budget)
    if everyone is None:
        reference = "best"
    elif reference is None:
        reference = "cutoff" if wanted in model.decide(everyone.codes, everyone.rows) else "all"
    blank = Notice(
        decision=model.labels[wanted],
        label=model.labels[wanted],
        reference=reference,
        under=under,
        unit=shapley.unit_of(model),
        method="per-table",
    )
    found = [blank] * len(table)
    for rival in np.unique(decisions[decisions != wanted]).tolist():
        rows = np.flatnonzero(decisions == rival)
        background = everyone
        if everyone and reference == "cutoff":
            background = _near_cutoff(model, everyone, wanted, rival)
        common = replace(
            blank, decision=model.labels[rival], threshold=shapley.threshold_of(model, wanted, rival)
        )
        refused = _refusals(model, table.select(rows), common, top, background, given, budget)
        for row, notice in zip(rows.tolist(), refused, strict=True):
            found[row] = notice
    return found


def _refusals(
    model: Classifier,
    table: Table,
    common: Notice,
    top: int,
    background: Background | None,
    given: Formula,
    budget: Budget,
) -> Iterator[Notice]:
    """For rows that all have the decision of `common`."""
    wanted, rival = model.labels.index(common.label), model.labels.index(common.decision)
    names = [feature.name for feature in model.features]
    codes = {feature.name: table.column(feature.name).read(feature) for feature in model.features}
    unread = np.array([codes[name] < 0 for name in names], np.bool_).reshape(len(names), len(table)).T
    margins = _margins(model, wanted, rival)
    scores = _total(margins, codes, len(table))
    if len(partial := np.flatnonzero(unread.any(axis=1))):
        logs = _finite(partial_scores(model, codes, partial, budget))
        scores[partial] = logs[:, wanted] - logs[:, rival]
        margins = [_with_means(margin, background) for margin in margins]
    points = _costs(model, margins, codes, len(table), background, budget)
    points[unread] = 0
    order = np.argsort(-points.round(9), axis=1, kind="stable")[:, :top]
    points = np.take_along_axis(points, order, axis=1)
    order[points <= _NEGLIGIBLE] = -1
    enough = Bettering(model, wanted, table, codes, order, given, budget).enough()
    notes = background.notes if background else ()
    if any(np.isneginf(factor.logs).any() for factor in model.factors):
        notes += (f"in the points, the logarithm of a zero probability counts as {_LOG_ZERO:.0f}",)
    common = replace(common, background=background.rows if background else 0)
    columns = [table.column(name) for name in names]
    for row, (places, costs) in enumerate(zip(order.tolist(), points.tolist(), strict=True)):
        factors = tuple(
            AdverseFactor(names[at], columns[at].texts[columns[at].codes[row]], cost)
            for at, cost in zip(places, costs, strict=True)
            if at >= 0
        )
        remarks = (*notes, *_remarks(names, unread[row].tolist(), factors))
        yield replace(common, factors=factors, score=float(scores[row]), enough=enough[row], notes=remarks)


def _remarks(names: Sequence[str], unread: list[bool], factors: Sequence[AdverseFactor]) -> Iterator[str]:
    if True in unread:
        lacking = ", ".join(name for name, lacks in zip(names, unread, strict=True) if lacks)
        yield f"a value that the model does not know is summed out, and is never a factor: {lacking}"
    if not factors:
        yield "a refusal has no factor, since no feature is below the reference; try another --reference"


def _finite(logs: Floats) -> Floats:
    return np.where(np.isneginf(logs), _LOG_ZERO, logs)


def _margins(model: Classifier, wanted: int, rival: int) -> list[Factor]:
    """What each table adds to one label's lead over another."""
    tables = ((f.scope, _finite(f.logs)) for f in model.factors if f.logs.shape[-1] > 1)
    return [Factor(scope, logs[..., wanted] - logs[..., rival]) for scope, logs in tables]


def _total(margins: Sequence[Factor], codes: Mapping[str, Indices | Ints], rows: int) -> Floats:
    return sum((m.logs[tuple(codes[name] for name in m.scope)] for m in margins), np.zeros(rows))


def _with_means(margin: Factor, background: Background | None) -> Factor:
    """Each axis ends with its mean over the reference rows, which an unknown value's code, -1, finds."""
    logs = margin.logs
    for axis, name in enumerate(margin.scope):
        counts = np.bincount(background.codes[name], minlength=logs.shape[axis]) if background else None
        logs = np.concatenate([logs, np.average(logs, axis, counts, keepdims=True)], axis)
    return Factor(margin.scope, logs)


def _near_cutoff(model: Classifier, everyone: Background, wanted: int, rival: int) -> Background:
    """The rows that get the wanted label by the least lead over the rival, with any that tie with them."""
    passed = model.decide(everyone.codes, everyone.rows) == wanted
    if not passed.any():
        raise KcshellError(
            f'no reference row is decided "{model.labels[wanted]}", so none is just above the cutoff; '
            "give other rows with --under, or use --reference all or --reference best"
        )
    leads = _total(_margins(model, wanted, rival), everyone.codes, everyone.rows)
    count = max(math.ceil(_NEAR_SHARE * passed.sum()), _NEAR_ROWS)
    near = passed & (leads <= np.sort(leads[passed])[:count][-1] + _NEGLIGIBLE)
    return Background({name: c[near] for name, c in everyone.codes.items()}, int(near.sum()), everyone.notes)


def _costs(
    model: Classifier,
    margins: Sequence[Factor],
    codes: Codes,
    rows: int,
    background: Background | None,
    budget: Budget,
) -> Floats:
    """What each feature costs each row. With no background, that is what its best other value would gain."""
    gains = np.full((rows, len(model.features)), -np.inf)
    for place, feature in enumerate(model.features):
        budget.check()
        own = [margin for margin in margins if feature.name in margin.scope]
        before = _total(own, codes, rows)
        for value in real_values(model, feature):
            gain = _total(own, {**codes, feature.name: np.array(value)}, rows) - before
            np.maximum(gains[:, place], gain, out=gains[:, place], where=codes[feature.name] != value)
    if background is None:
        return gains
    costs = -shapley.values_of(margins, codes, rows, background, budget)
    # A shared table can charge a feature whose every change would hurt. It stays only if all are so.
    helped = gains < -_NEGLIGIBLE
    others = ((costs > _NEGLIGIBLE) & ~helped).any(axis=1, keepdims=True)
    return np.where(helped & others, 0, costs)

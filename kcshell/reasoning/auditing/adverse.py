"""`adverse`: the principal reasons for not getting a label, as an adverse action notice gives them.

The official commentary to US Regulation B, 12 CFR 1002.9(b)(2), comment 5, ranks a scorecard's factors by how
far each falls below its average among reference applicants. For a sum of one table per feature, that gap is
the interventional Shapley value against those applicants, which is how it extends to tables of several.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from kcshell.arrays import Bools, Floats, Ints
from kcshell.budget import Budget
from kcshell.errors import KcshellError, UnsettledError
from kcshell.models.classifier import Classifier
from kcshell.models.derivation import rows_by_factor, unknown_by_row
from kcshell.models.factors import Factor
from kcshell.models.inference.missing_values import network_for, partial_scores
from kcshell.models.prediction import decide_rows, require_readable
from kcshell.models.table import Table
from kcshell.reasoning.auditing import shapley
from kcshell.reasoning.auditing.attributions import AdverseFactor, Notice, Reference
from kcshell.reasoning.auditing.bettering import Bettering, real_values
from kcshell.reasoning.auditing.shapley import Background, Codes
from kcshell.reasoning.formulas import Formula
from kcshell.reasoning.results import Unanswered

_NEAR_SHARE, _NEAR_ROWS = 0.1, 30
"""The rows at or slightly above the cutoff are this share of those that pass, but at least so many."""

_LOG_ZERO = math.log(math.ulp(0))
_NEGLIGIBLE = 1e-9
_NO_FACTOR = "a refusal has no factor, since no feature is below the reference; try another --reference"


def notices(
    model: Classifier,
    table: Table,
    label: str,
    top: int,
    reference: Reference | None,
    under: Table | None,
    given: Formula,
    budget: Budget,
) -> list[Notice | Unanswered]:
    """One for each row. By default the reference is the first that the rows of `under`, if any, allow."""
    wanted = model.target.index(label)
    require_readable(model, table)
    if not len(table):
        raise KcshellError("the table has no rows")
    allowed = np.ones(len(table), np.bool_)
    if shapley.restricts(given):
        from kcshell.reasoning.solving.rows import holds_in

        allowed = holds_in(given, table, budget)
    budget.reserve(len(table) * (48 * len(model.features) + 300 * min(top, len(model.features))), "notices")
    codes = {feature.name: table.column(feature.name).read(feature) for feature in model.features}
    decisions = decide_rows(model, codes, len(table), budget)
    unknown = unknown_by_row(codes, np.arange(len(table)))
    everyone = None if under is None else shapley.background_of(model, under, given, budget)
    passed = np.zeros(0, np.bool_)
    if everyone is None:
        reference = "best"
    elif reference in (None, "cutoff"):
        passed = decide_rows(model, everyone.codes, everyone.rows, budget) == wanted
        reference = reference or ("cutoff" if passed.any() else "all")
    assert reference
    blank = Notice(
        decision=model.labels[wanted],
        label=model.labels[wanted],
        reference=reference,
        under=under,
        unit=shapley.unit_of(model),
        method="per-table",
    )
    found: list[Notice | Unanswered] = [replace(blank, unknown=each) if each else blank for each in unknown]
    for row in np.flatnonzero(~allowed).tolist():
        cause = "the instance breaks what is assumed or given"
        found[row] = Unanswered(status="excluded", notes=(cause,), unknown=unknown[row])
    refused = allowed & (decisions != wanted)
    for row in np.flatnonzero(refused & (decisions < 0)).tolist():
        try:
            network_for(model, unknown[row][0])
        except UnsettledError as error:
            found[row] = Unanswered(status=error.status, notes=(str(error),), unknown=unknown[row])
    for rival in np.unique(decisions[refused & (decisions >= 0)]).tolist():
        rows = np.flatnonzero(refused & (decisions == rival))
        background = everyone
        if everyone and reference == "cutoff":
            background = _near_cutoff(model, everyone, passed, wanted, rival, budget)
        common = replace(
            blank, decision=model.labels[rival], threshold=shapley.threshold_of(model, wanted, rival)
        )
        written = _refusals(model, table.select(rows), common, top, background, given, budget)
        for row, notice in zip(rows.tolist(), written, strict=True):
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
) -> Iterator[Notice | Unanswered]:
    """For rows that all have the decision of `common`."""
    wanted, rival = model.labels.index(common.label), model.labels.index(common.decision)
    names = [feature.name for feature in model.features]
    codes = {feature.name: table.column(feature.name).read(feature) for feature in model.features}
    unknown = unknown_by_row(codes, np.arange(len(table)))
    groups, unsettled = shapley.models_for(model, codes, len(table), budget, background is not None)
    margins = _margins(rows_by_factor(groups), wanted, rival)
    scores = _total(margins, codes, len(table))
    points = _costs(model, margins, codes, len(table), background, budget)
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
        if row in unsettled:
            yield Unanswered(status="unsettled", notes=(unsettled[row],), unknown=unknown[row])
            continue
        factors = tuple(
            AdverseFactor(names[at], columns[at].texts[columns[at].codes[row]], cost)
            for at, cost in zip(places, costs, strict=True)
            if at >= 0
        )
        yield replace(
            common,
            factors=factors,
            score=float(scores[row]),
            enough=enough[row],
            notes=notes if factors else (*notes, _NO_FACTOR),
            unknown=unknown[row],
        )


def _finite(logs: Floats) -> Floats:
    return np.where(np.isneginf(logs), _LOG_ZERO, logs)


def _margins(tables: Mapping[Factor, Ints], wanted: int, rival: int) -> dict[Factor, Ints]:
    """What each table adds to one label's lead over another, with the rows that it serves."""
    finite = ((f.scope, _finite(f.logs), own) for f, own in tables.items() if f.logs.shape[-1] > 1)
    return {Factor(scope, logs[..., wanted] - logs[..., rival]): own for scope, logs, own in finite}


def _total(margins: Mapping[Factor, Ints], codes: Codes, rows: int) -> Floats:
    total = np.zeros(rows)
    for margin, own in margins.items():
        total[own] += margin.logs[tuple(codes[name][own] for name in margin.scope)]
    return total


def _near_cutoff(
    model: Classifier, everyone: Background, passed: Bools, wanted: int, rival: int, budget: Budget
) -> Background:
    """The rows that `passed` by the least lead over the rival, with any that tie with them."""
    if not passed.any():
        raise KcshellError(
            f'no reference row is decided "{model.labels[wanted]}", so none is just above the cutoff; '
            "give other rows with --under, or use --reference all or --reference best"
        )
    codes = everyone.codes
    whole = np.logical_and.reduce([passed, *(codes[name] >= 0 for name in everyone.shares)])
    tables = dict.fromkeys(model.factors, np.flatnonzero(whole))
    leads = _total(_margins(tables, wanted, rival), codes, everyone.rows)
    if len(partial := np.flatnonzero(passed & ~whole)):
        scores = partial_scores(model, codes, partial, budget)
        leads[partial] = np.nan_to_num(scores[:, wanted] - scores[:, rival])
    count = max(math.ceil(_NEAR_SHARE * passed.sum()), _NEAR_ROWS)
    near = passed & (leads <= np.sort(leads[passed])[:count][-1] + _NEGLIGIBLE)
    return replace(
        everyone, codes={name: column[near] for name, column in codes.items()}, rows=int(near.sum())
    )


def _costs(
    model: Classifier,
    margins: Mapping[Factor, Ints],
    codes: Codes,
    rows: int,
    background: Background | None,
    budget: Budget,
) -> Floats:
    """What each feature costs each row. With no background, that is what its best other value would gain."""
    gains = np.full((rows, len(model.features)), -np.inf)
    reading: dict[str, dict[Factor, Ints]] = {feature.name: {} for feature in model.features}
    for margin, served in margins.items():
        for name in margin.scope:
            reading[name][margin] = served
    for place, feature in enumerate(model.features):
        budget.check()
        own = reading[feature.name]
        before = _total(own, codes, rows)
        for value in real_values(feature):
            gain = _total(own, {**codes, feature.name: np.full(rows, value, np.int32)}, rows) - before
            np.maximum(gains[:, place], gain, out=gains[:, place], where=codes[feature.name] != value)
    if background is None:
        return gains
    costs = -shapley.values_of(margins, codes, rows, background, budget)
    # A shared table can charge a feature whose every change would hurt. It stays only if all are so.
    helped = gains < -_NEGLIGIBLE
    others = ((costs > _NEGLIGIBLE) & ~helped).any(axis=1, keepdims=True)
    return np.where(helped & others, 0, costs)

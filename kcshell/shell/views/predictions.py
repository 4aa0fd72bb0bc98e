"""Decisions on rows, and how good they are."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kcshell.arrays import Bools, Floats
from kcshell.models.evaluation import Evaluation
from kcshell.models.identities import Identified, Identities
from kcshell.models.prediction import Prediction
from kcshell.models.spelling import format_number
from kcshell.models.table import Table
from kcshell.shell.output.blocks import Block, Grid
from kcshell.shell.output.numbers import plural, spell_interval, spell_probability
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.base import Fields, View, count_listing, excerpt, interval_fields, listing, register
from kcshell.shell.views.identities import rows_excerpt
from kcshell.shell.views.sheets import sheet


@dataclass(frozen=True, eq=False)
class Truths(Identified):
    """Whether a formula holds in each row, and whether one of its models summed out a value there."""

    rows: Bools
    outside: Bools | None = None


def _summed_out(unknown: Mapping[str, int]) -> Iterator[Block]:
    if unknown:
        counts = count_listing(unknown)
        yield f"  summed out {plural(sum(unknown.values()), 'value')} that the model does not know: {counts}"


def prediction_text(prediction: Prediction, reply: Reply, _: Session) -> Iterator[Block]:
    labels, count, outside = prediction.labels, len(prediction.decisions), _outside(prediction)
    (heads, scores), pointed = _scores(prediction), prediction.points is not None
    spell = format_number if pointed else spell_probability

    def row(i: int) -> list[str]:
        decision = labels[prediction.decisions[i]] + (
            " (impossible input)" if prediction.impossible[i] else ""
        )
        decision += " (outside)" if count > 1 and outside[i] else ""
        return [decision, *map(spell, scores[i])]

    if count == 1:
        decision, *posteriors = row(0)
        yield f"{reply.subject} decides {decision}"
        if pointed:
            yield f"  {posteriors[0]} points"
        else:
            shares = ", ".join(f"{label} {share}" for label, share in zip(labels, posteriors, strict=True))
            yield f"  posteriors under {reply.subject}: {shares}"
    else:
        tally = np.bincount(prediction.decisions, minlength=len(labels))
        shares = listing([f"{label} on {n:,}" for label, n in zip(labels, tally, strict=True)], 20)
        noun = "points" if pointed else "posteriors"
        yield f"{reply.subject} decides {shares} of {plural(count, 'row')}; its {noun}:"
        yield from rows_excerpt(_identities(prediction, count), ["decision", *heads], row)
        if impossible := int(prediction.impossible.sum()):
            yield f"  {plural(impossible, 'impossible row')}: the model gives them probability 0"
    yield from _summed_out(prediction.unknown)
    yield from _outside_text(prediction, outside)
    if prediction.nearest:
        counts = count_listing(prediction.nearest)
        numbers = plural(sum(prediction.nearest.values()), "number")
        yield f"  read {numbers} that training lacked as the nearest known: {counts}"


def _scores(prediction: Prediction) -> tuple[list[str], Floats]:
    """The headings and the columns of the posteriors, or of a scorecard's points."""
    if prediction.points is not None:
        return ["points"], prediction.points[:, None]
    return [f"P({label})" for label in prediction.labels], prediction.posteriors


def _outside(prediction: Prediction) -> Bools:
    return np.zeros_like(prediction.impossible) if prediction.outside is None else prediction.outside


def _identities(answer: Identified, count: int) -> Identities:
    known = answer.identity
    return known if isinstance(known, Identities) else Identities(np.arange(count, dtype=np.int32))


def _named_rows(answer: Identified, marked: Bools, limit: int = 8) -> str:
    """By their numbers in the file, and their ids."""
    known, rows = _identities(answer, len(marked)), np.flatnonzero(marked)
    noun = "row" if (known.numbers[rows] == rows).all() else "source row"
    picked = known.select(rows)
    ids = picked.id or [None] * len(rows)
    names = [f"{n}" if id is None else f"{n} (id {id})" for n, id in zip(picked.source_row, ids, strict=True)]
    return f"{noun}{'s' if len(rows) > 1 else ''} {listing(names, limit)}"


def _outside_text(answer: Identified, outside: Bools | None) -> Iterator[Block]:
    if outside is not None and outside.any():
        which = "this input" if len(outside) == 1 else _named_rows(answer, outside)
        which += " lies" if outside.sum() == 1 else " lie"
        yield f"  {which} outside the values that proofs range over"


def prediction_fields(prediction: Prediction, *_: object) -> Fields:
    if prediction.points is None:
        shares = prediction.posteriors.tolist()
        scores: Fields = {"posteriors": [dict(zip(prediction.labels, p, strict=True)) for p in shares]}
    else:
        scores = {"posteriors": None, "points": prediction.points.tolist()}
    return {
        "decisions": [prediction.labels[i] for i in prediction.decisions.tolist()],
        **scores,
        "impossible": prediction.impossible.tolist(),
        "unknown": dict(prediction.unknown),
        "outside": _outside(prediction).tolist(),
        "nearest": dict(prediction.nearest),
    }


def _truths_text(truths: Truths, reply: Reply, _: Session) -> Iterator[Block]:
    if len(truths.rows) == 1:
        yield f"{reply.subject} is {str(truths.rows[0]).lower()} of this input"
    else:
        yield f"{reply.subject} is true of {truths.rows.sum():,} of {plural(len(truths.rows), 'row')}"
        if truths.rows.any():
            yield f"  {_named_rows(truths, truths.rows, 20)}"
    yield from _outside_text(truths, truths.outside)


def _truths_fields(truths: Truths, *_: object) -> Fields:
    outside = np.zeros_like(truths.rows) if truths.outside is None else truths.outside
    return {"decisions": truths.rows.tolist(), "posteriors": None, "outside": outside.tolist()}


_MEASURES = {
    "accuracy": "accuracy",
    "baseline": "majority baseline",
    "auc": "AUC",
    "log_loss": "log loss",
    "brier": "Brier score",
    "calibration": "calibration error",
    "cost": "cost per row",
}


def _evaluation_text(evaluation: Evaluation, reply: Reply, _: Session) -> Iterator[Block]:
    labels, confusion = evaluation.labels, evaluation.confusion
    right = f"{confusion.trace():,} of {plural(int(confusion.sum()), 'row')}"
    yield f"accuracy {spell_probability(evaluation.accuracy)}: {reply.subject} is right on {right}"
    header = ["actual", *(f"decided {label}" for label in labels)]
    yield from excerpt(header, len(labels), lambda i: [labels[i], *(f"{n:,}" for n in confusion[i])])
    measures = {name: getattr(evaluation, name) for name in _MEASURES}
    rows = [
        [
            _MEASURES[name],
            f"{value:.4g}",
            spell_interval(*ends) if (ends := evaluation.intervals.get(name)) else "",
        ]
        for name, value in measures.items()
        if value is not None
    ]
    yield Grid(["measure", "value", f"{100 * evaluation.confidence:g}% interval"], rows)
    if (threshold := evaluation.best_threshold) is not None:
        score = "the points total" if evaluation.brier is None else "its posterior is"
        rule = f"decide {evaluation.label} where {score} at least {format_number(threshold)}"
        yield f"  the cheapest threshold on these rows costs {evaluation.best_cost:.4g} per row: {rule}"
    yield from _summed_out(evaluation.unknown)


def _evaluation_fields(evaluation: Evaluation, *_: object) -> Fields:
    labels = evaluation.labels
    rows = (dict(zip(labels, row, strict=True)) for row in evaluation.confusion.tolist())
    plain = (*_MEASURES, "best_cost", "best_threshold", "label", "unknown_rows", "seen_rows", "confidence")
    bins = [] if evaluation.reliability is None else evaluation.reliability.tolist()
    return {
        **{name: None if (value := getattr(evaluation, name)) == math.inf else value for name in plain},
        "intervals": interval_fields(evaluation.intervals),
        "reliability": [{"predicted": p, "observed": share, "rows": int(n)} for p, share, n in bins],
        "confusion": dict(zip(labels, rows, strict=True)),
        "unknown": dict(evaluation.unknown),
    }


def prediction_table(prediction: Prediction) -> Table:
    labels, (heads, scores) = prediction.labels, _scores(prediction)
    answers = zip(
        prediction.decisions,
        scores.tolist(),
        prediction.impossible,
        _outside(prediction),
        strict=True,
    )
    rows = ([i, labels[d], *shares, *marks] for i, (d, shares, *marks) in enumerate(answers))
    return sheet(["row", "decision", *heads, "impossible", "outside"], rows)


def _truths_table(truths: Truths) -> Table:
    return sheet(["row", "decision"], enumerate(truths.rows))


def _evaluation_table(evaluation: Evaluation) -> Table:
    labels = evaluation.labels
    rows = ([label, *counts] for label, counts in zip(labels, evaluation.confusion.tolist(), strict=True))
    return sheet(["actual", *(f"decided {label}" for label in labels)], rows)


register(Prediction, View("a prediction", prediction_text, prediction_fields, table=prediction_table))
register(Truths, View("a prediction", _truths_text, _truths_fields, table=_truths_table))
register(
    Evaluation,
    View("an evaluation", _evaluation_text, _evaluation_fields, measure="accuracy", table=_evaluation_table),
)

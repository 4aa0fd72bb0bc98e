"""A network's likelihood on rows, and how two structures differ."""

from collections.abc import Iterator

from kcshell.models.likelihood import Likelihood
from kcshell.models.table import Table
from kcshell.shell.output.blocks import Block
from kcshell.shell.output.numbers import plural
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.base import (
    Fields,
    View,
    count_listing,
    first_rows,
    interval_fields,
    listing,
    register,
)
from kcshell.shell.views.sheets import sheet
from kcshell.structures.equivalence import StructureDifference

_CHANGES = ("added", "removed", "reversed")


def _likelihood_text(found: Likelihood, reply: Reply, _: Session) -> Iterator[Block]:
    rows = plural(len(found.logs), "row")
    yield f"log-likelihood {found.log_likelihood:.4f} per row: {reply.subject} on {rows}, in nats"
    if ends := found.interval:
        interval = f"{100 * found.confidence:g}% interval {ends[0]:.4f} to {ends[1]:.4f}"
        yield f"  standard error {found.standard_error:.2g}; {interval}"
    if found.draws:
        yield f"  each row has the log of its mean likelihood over {plural(found.draws, 'draw')}"
    if found.impossible_rows and (rest := found.possible_log_likelihood) is not None:
        yield f"  {rest:.4f} without the {plural(found.impossible_rows, 'row')} of probability 0"
    if found.unknown:
        yield f"  values that the network lacks have probability 0: {count_listing(found.unknown)}"
    if found.missing:
        yield f"  summed out the missing cells of {count_listing(found.missing)}"
    if found.absent:
        yield f"  summed out the variables that have no column: {listing(found.absent)}"


def _likelihood_fields(found: Likelihood, *_: object) -> Fields:
    plain = ("standard_error", "confidence", "impossible_rows", "possible_log_likelihood", "draws", "absent")
    ends = found.interval
    return {
        "log_likelihood": None if found.impossible_rows else found.log_likelihood,
        "rows": len(found.logs),
        **{name: getattr(found, name) for name in plain},
        "intervals": interval_fields({"log_likelihood": ends} if ends else {}),
        "missing": dict(found.missing),
        "unknown": dict(found.unknown),
    }


def _likelihood_table(found: Likelihood) -> Table:
    return sheet(["row", "log_likelihood"], enumerate(found.logs.tolist()))


def _changes(found: StructureDifference) -> list[list[str]]:
    return [
        ["reversed" if before and after else "removed" if before else "added", a, b, before, after]
        for a, b, before, after in found.changes
    ]


def _difference_text(found: StructureDifference, reply: Reply, _: Session) -> Iterator[Block]:
    counts = ", ".join(f"{len(getattr(found, kind)):,} {kind}" for kind in _CHANGES)
    meaning = counts if found.shd else "they are Markov equivalent"
    yield f"structural Hamming distance {found.shd:,} from {reply.subject}: {meaning}"
    if rows := [
        [kind, *(f"{a} {mark} {b}" if mark else "no edge" for mark in marks)]
        for kind, a, b, *marks in sorted(_changes(found))
    ]:
        yield from first_rows(["change", "first", "second"], rows)
        if any("--" in change[2:] for change in found.changes):
            yield "  -- is an edge that equivalent DAGs direct either way"


_COLUMNS = ("change", "from", "to", "before", "after")


def _difference_fields(found: StructureDifference, *_: object) -> Fields:
    edges = {kind: getattr(found, kind) for kind in _CHANGES}
    return {
        "shd": found.shd,
        **edges,
        "counts": {kind: len(own) for kind, own in edges.items()},
        "changes": [dict(zip(_COLUMNS, change, strict=True)) for change in _changes(found)],
    }


def _difference_table(found: StructureDifference) -> Table:
    words = {
        "->": "forward",
        "<-": "backward",
        "--": "undirected",
        "": "none",
    }  # a sheet reads - as a formula
    return sheet(_COLUMNS, ([*row, words[old], words[new]] for *row, old, new in _changes(found)))


register(
    Likelihood,
    View("a likelihood", _likelihood_text, _likelihood_fields, "log_likelihood", _likelihood_table),
)
register(
    StructureDifference,
    View("a difference of structures", _difference_text, _difference_fields, "shd", _difference_table),
)

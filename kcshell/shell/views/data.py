"""Tables, instances, networks and classifiers."""

import math
from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from kcshell.formats.scorecards.points import spell_points
from kcshell.models.classifier import Classifier, Scores
from kcshell.models.columns import Column
from kcshell.models.features import Feature, Instance
from kcshell.models.network import Network, Variable
from kcshell.models.repair import Repaired
from kcshell.models.spelling import format_number
from kcshell.models.table import Table
from kcshell.shell.language.tokens import quote
from kcshell.shell.output.blocks import Block, Grid
from kcshell.shell.output.numbers import plural, spell_probability
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.base import MAX_ROWS, Fields, View, excerpt, first_rows, listing, register
from kcshell.shell.views.identities import rows_excerpt
from kcshell.shell.views.sheets import sheet

_SMALL_NETWORK = 100
"""Up to this many probabilities, `show` prints them."""

_SMALL_TABLE, _FIRST_ROWS, _FIRST_COLUMNS = 20, 5, 8
"""`show` prints all the rows of a small table, and a corner of any other."""

_STRUCTURES = {"tan": "a TAN classifier", "nb": "a naive Bayes classifier"}


def spell_instance(instance: Instance) -> str:
    """As it would be typed."""
    return "{" + ", ".join(f"{quote(name, '`')}={quote(value)}" for name, value in instance.items()) + "}"


def _table_text(table: Table, reply: Reply, _: Session) -> Iterator[Block]:
    yield f"a table of {plural(len(table), 'row')} and {plural(len(table.columns), 'column')}"
    if reply.detailed and not table.identities.answered:
        header = ["column", "type", "missing", "values"]
        yield from excerpt(header, len(table.columns), lambda i: _column_row(table.columns[i]))
    if reply.detailed and len(table):
        yield from _rows_text(table)


def _rows_text(table: Table) -> Iterator[Block]:
    small, ids = len(table) <= _SMALL_TABLE, table.identities.ids
    names = {ids.name} if ids and not table.identities.indexed else set()
    names |= {"row", "source_row", "id"} if table.identities.answered else set()
    columns = [column for column in table.columns if column.name not in names]
    shown = columns[: MAX_ROWS if small else _FIRST_COLUMNS]
    part = "its rows" if small else f"its first {_FIRST_ROWS} rows"
    part += f", in {len(shown)} of the columns" if len(shown) < len(columns) else ""
    yield f"  {part}" + (f'; the id is "{ids.name}":' if ids and ids.name not in ("", "id") else ":")
    known = table.identities.select(slice(None if small else _FIRST_ROWS))
    yield from rows_excerpt(known, [c.name for c in shown], lambda i: [c.texts[c.codes[i]] for c in shown])


def _column_row(column: Column) -> list[str]:
    used = column.counts > 0
    values = listing(sorted(text for text, occurs in zip(column.texts, used, strict=True) if occurs))
    if column.numbers is not None:
        numbers = [number for number in column.numbers[used].tolist() if not math.isnan(number)]
        values = f"{format_number(min(numbers))} to {format_number(max(numbers))}" if numbers else ""
    return [
        column.name,
        "nominal" if column.numbers is None else "numeric",
        f"{column.missing.sum():,}",
        values,
    ]


def _network_text(network: Network, reply: Reply, _: Session) -> Iterator[Block]:
    edges = sum(len(variable.parents) for variable in network.variables)
    yield f"a network of {plural(len(network.variables), 'variable')} and {plural(edges, 'edge')}"
    if reply.detailed:
        yield from _variables_text(network)


def _variables_text(network: Network) -> Iterator[Block]:
    def row(i: int) -> list[str]:
        variable = network.variables[i]
        return [variable.name, listing(variable.parents), listing(variable.feature.values)]

    yield from excerpt(["variable", "parents", "values"], len(network.variables), row)
    if sum(variable.table.size for variable in network.variables) <= _SMALL_NETWORK:
        for variable in network.variables:
            yield ""
            yield from _probabilities(variable, [network.variable(name).feature for name in variable.parents])


def _probabilities(variable: Variable, parents: list[Feature]) -> list[Block]:
    contexts = list(islice(product(*(parent.values for parent in parents)), MAX_ROWS))
    rows = variable.table.reshape(-1, variable.feature.arity)
    header = [*variable.parents, *(f"P({variable.name}={value})" for value in variable.feature.values)]
    return excerpt(header, len(rows), lambda i: [*contexts[i], *map(spell_probability, rows[i])])


def _variables_fields(network: Network, reply: Reply) -> Fields:
    if not reply.detailed:
        return {}
    variables = [
        {"name": v.name, "values": v.feature.values, "parents": v.parents, "table": v.table.tolist()}
        for v in network.variables
    ]
    return {"variables": variables}


def _network_fields(network: Network, reply: Reply, _: Session) -> Fields:
    return {"class": None, "features": list(network.by_name)} | _variables_fields(network, reply)


def classifier_text(model: Classifier, reply: Reply, _: Session) -> Iterator[Block]:
    kind = _STRUCTURES.get(model.recipe.structure if model.recipe else "", "a classifier")
    kind = kind if model.points is None else "a scorecard"
    learnt = f", learnt from {plural(len(model.training), 'row')}" if model.training is not None else ""
    features = plural(len(model.features), "feature")
    yield f"{kind} of {model.target.name} ({listing(model.labels)}) on {features}{learnt}"
    if model.points is not None:
        yield from _points_text(model, model.points, reply)
        return
    if model.threshold is not None:
        label, level = model.threshold
        yield f"  decides {model.labels[label]} where its posterior is at least {level}"
    elif model.ties == "first":
        yield "  a tie goes to the first label"
    if reply.detailed and not model.is_generative:
        yield from first_rows(["feature", "values"], [[f.name, listing(f.values)] for f in model.features])
    elif reply.detailed:
        if len(model.features) + 1 < len(model.network.variables):
            yield f"  observes {listing([feature.name for feature in model.features], MAX_ROWS)}"
        yield from _variables_text(model.network)


def _points_text(model: Classifier, points: Scores, reply: Reply) -> Iterator[Block]:
    least, most = (sum(int(end(table[..., 1])) for _, table in points.tables) for end in (np.min, np.max))
    cutoff, low, high = (spell_points(score, points.scale) for score in (points.bias[0], least, most))
    yield f"  decides {model.labels[1]} from {cutoff} points up; totals run from {low} to {high}"
    if reply.detailed:
        values = {feature.name: feature.values for feature in model.features}
        rows = [
            [scope[0] if scope else "base points", value, spell_points(score, points.scale)]
            for scope, table in points.tables
            for value, score in zip(
                values[scope[0]] if scope else [""], table[..., 1].ravel().tolist(), strict=True
            )
        ]
        yield Grid(["feature", "bin", "points"], rows)


def classifier_fields(model: Classifier, reply: Reply, _: Session) -> Fields:
    threshold = model.threshold and {"label": model.labels[model.threshold[0]], "level": model.threshold[1]}
    return {
        "class": model.target.name,
        "labels": model.labels,
        "features": [feature.name for feature in model.features],
        "threshold": threshold,
        **({"cutoff": int(model.points.bias[0]) / int(model.points.scale)} if model.points else {}),
    } | (_variables_fields(model.network, reply) if model.is_generative else _scores_fields(model, reply))


def _scores_fields(model: Classifier, reply: Reply) -> Fields:
    """A score of minus infinity is null."""
    if not reply.detailed:
        return {}
    tables = [{"features": f.scope, "table": np.ma.masked_invalid(f.logs).tolist()} for f in model.factors]
    return {"values": {feature.name: feature.values for feature in model.features}, "scores": tables}


def _repaired_text(model: Repaired, reply: Reply, session: Session) -> Iterator[Block]:
    yield from classifier_text(model, reply, session)
    yield f"  the repair changed {100 * model.changed:.3g}% of the rows' decisions"


def _repaired_fields(model: Repaired, reply: Reply, session: Session) -> Fields:
    return classifier_fields(model, reply, session) | {"changed": model.changed}


register(Table, View("a table", _table_text, lambda t, *_: {"rows": len(t), "columns": list(t.by_name)}))
register(
    dict,
    View(
        "an instance",
        lambda x, *_: [spell_instance(x)],
        lambda x, *_: {"instance": x},
        table=lambda x: sheet([*x], [[*x.values()]]),
    ),
)
register(Network, View("a network", _network_text, _network_fields))
register(Classifier, View("a model", classifier_text, classifier_fields))
register(Repaired, View("a model", _repaired_text, _repaired_fields))

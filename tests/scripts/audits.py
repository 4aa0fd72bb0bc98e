"""`shap` and `fairness`."""

import math

import numpy as np

from tests.scripts.classifiers import Model
from tests.scripts.contrasts import random_instances
from tests.scripts.formulas import Formula, about, random_formula
from tests.scripts.grid import UndefinedError, quoted
from tests.scripts.properties import moves
from tests.scripts.queries import Query, share
from tests.scripts.tables import Table

MOST_PLAYERS = 10


def shapley_values(grid, scores, point, background):
    """The worth of no features, and each feature's value, by the definition over every coalition."""
    if (players := len(grid.names)) > MOST_PLAYERS:
        raise UndefinedError
    coalitions = (np.arange(2**players)[:, None] >> np.arange(players) & 1).astype(bool)
    worths = grid.full(scores)[tuple(np.where(coalitions[:, None], point, background).T)].mean(0)
    weights = np.array([1 / (players * math.comb(players - 1, size)) for size in range(players)])
    values = {}
    for i, feature in enumerate(grid.names):
        without = np.flatnonzero(~coalitions[:, i])
        values[feature] = weights[np.bitwise_count(without)] @ (worths[without + 2**i] - worths[without])
    return worths[0], values


def shap(script):
    (name, model), grid, table = script.model(), script.grid, script.bindings["d"][:12]
    query, (label, against) = Query(script, about(model, name, None)), script.random.sample(model.labels, 2)
    if len(model.labels) == 2 and script.chance(0.5):
        against, label = model.labels
    else:
        query.options += f" --label {label} --against {against}"
    query.on_rows()
    argument, (point,) = random_instances(query, tables=False)
    background = table.points[table.read(query.allowed)]
    ours, theirs = (model.joints[model.labels.index(side)] for side in (label, against))
    refused = not (grid.full(query.allowed)[point] and len(background))
    if not refused:
        with np.errstate(divide="ignore", invalid="ignore"):
            base, values = shapley_values(grid, np.log(ours / theirs), point, background)
        refused = not np.isfinite([*values.values()]).all()
    if found := query.ask(f"shap {name}, {argument} --under d[0:12]", refused):
        assert found["values"].keys() == model.names and math.isclose(found["base"], base, abs_tol=1e-9)
        for feature, value in values.items():
            assert math.isclose(found["values"].get(feature, 0), value, abs_tol=1e-9), f"they add {values}"


def random_groups(script, model):
    """The argument, as a formula with its features, and the inputs of each group by its first known point."""
    grid = script.grid
    if script.chance(0.3):
        by = random_formula(script, script.random.randrange(2), models=False)
        return by.called(f"({by.text})"), {"true": by.truth, "false": ~by.truth}
    feature = grid.features[name := script.random.choice(grid.names)]
    if name not in model.names and name in grid.binned:
        raise UndefinedError
    cells = feature.cells(cut for other, cut in model.cuts if other == name)
    names = frozenset([name])
    groups = {
        cell.start + (cell.stop - cell.start) // 2 * (name in grid.spaced): grid.among(name, [cell])
        for cell in cells
    }
    return Formula(name, None, names, names), groups


def check_number(found, truth, eps):
    """`eps` is the width that was met, if any."""
    lower, upper = (found["lower"], found["upper"]) if isinstance(found, dict) else (found, found)
    assert lower - 1e-10 <= truth <= upper + 1e-10, f"{found} should be {float(truth)}"
    assert eps is None or upper - lower <= eps + 1e-9, f"{found} is wider than was asked"


def _intersections(script, model):
    """One or two arguments, and the inputs of each group by a key for each argument."""
    by, groups = random_groups(script, model)
    if script.chance(0.4):
        other, more = random_groups(script, model)
        if not by.names & other.names and len(groups) * len(more) <= 9:
            return [by, other], {(a, b): groups[a] & more[b] for a in groups for b in more}
    return [by], {(key,): group for key, group in groups.items()}


def _key(grid, arguments, text):
    parts = zip(arguments, text.split(" & "), strict=True)
    return tuple(grid.features[by.text].span(part).start if by.truth is None else part for by, part in parts)


def _check_ratio(found, above, below):
    """Null only if the denominator may be 0."""
    if found is not None:
        assert below, "it divides by 0"
        lower, upper = (found["lower"], found["upper"]) if isinstance(found, dict) else (found, found)
        ratio = above / below
        slack = 1e-9 * ratio + min(1e-10, 1e-8 * ratio)  # an exact ratio has ten decimals, or more if small
        assert lower <= ratio + slack and (upper is None or ratio - slack <= upper), f"it is {ratio}"


def fairness(script):
    (name, model), grid = script.model(), script.grid
    (arguments, groups), label = _intersections(script, model), script.random.choice(model.labels)
    query = Query(script, about(model, name, None), *arguments)
    weights, precision = query.under(default=model.training), query.precision(methods=False)
    present = {key: group for key, group in groups.items() if weights is not None and (weights * group).any()}
    dropped = any(by.truth is None and by.text not in model.names for by in arguments)
    nowhere, on_rows = dropped and not (query.source or model.training), isinstance(query.source, Table)
    least, reference = script.random.randint(2, 12), None
    if not (on_rows and query.option(0.3, f"min-rows {least}")):
        least = 0
    compared = [key for key, group in present.items() if (weights * group).sum() >= least]
    if compared and not any(by.names & grid.binned for by in arguments) and script.chance(0.4):
        reference = script.random.choice(compared)
        pairs = zip(arguments, reference, strict=True)
        values = (quoted(grid.features[by.text].points[at]) if by.truth is None else at for by, at in pairs)
        query.options += f" --reference {', '.join(values)}"
    statement = f"fairness {name}, {', '.join(by.text for by in arguments)} --label {label}"
    if not (found := query.ask(statement, nowhere or len(compared) < 2)):
        return
    eps, decided = precision.eps if found["met"] else None, model.decides(label)
    listed = {_key(grid, arguments, text): group for text, group in found["groups"].items()}
    assert listed.keys() == present.keys() if found["met"] else listed.keys() >= present.keys()
    rates = {key: float(share(decided, weights * group)) for key, group in present.items()}
    for key, rate in rates.items():
        check_number(listed[key]["rate"], rate, eps)
        if reference:
            _check_ratio(listed[key]["ratio"], rate, rates[reference])
        if on_rows:
            _check_errors(
                listed[key], query.source[query.source.read(query.allowed & groups[key])], model, label
            )
    low, high = min(map(rates.get, compared)), max(map(rates.get, compared))
    check_number(found["difference"], high - low, eps)
    _check_ratio(found["ratio"], low, high)
    assert not (on_rows and high) or found["ratio"] is not None, "the ratio is missing"
    free = frozenset().union(*(by.free for by in arguments))
    known = query.source.known if isinstance(query.source, Model) else True
    possible, altering = moves(query, model, free, groups.values(), known)
    if found["altered"] is None:
        assert not (possible & (weights > 0 if isinstance(query.source, Table) else True)).any()
    else:
        check_number(found["altered"], share(altering, weights), eps)


def _check_errors(found, rows, model, label):
    decisions, position = rows.read(model.decisions), rows.grid.labels.index(label)
    events = {
        "error_rate": decisions != rows.labels,
        "false_positive_rate": decisions[rows.labels != position] == position,
        "false_negative_rate": decisions[rows.labels == position] != position,
    }
    assert found["rows"] == len(rows)
    for kind, event in events.items():
        assert math.isclose(found[kind], event.mean(), abs_tol=1e-10) if len(event) else found[kind] is None

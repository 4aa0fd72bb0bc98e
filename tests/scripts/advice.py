"""`recourse` and `adverse`."""

import math

import numpy as np

from tests.scripts.audits import shapley_values
from tests.scripts.formulas import about, atom
from tests.scripts.grid import MISSING, UndefinedError
from tests.scripts.queries import Query


def _costs(query, model, name, own, direction):
    """The cost of going to each point, infinite where that is not allowed, and any `--cost`."""
    script, feature = query.script, query.grid.features[name]
    size, count = len(feature.points), len(feature.numbers)
    targets = [at for at in feature.observable if feature.points[at] != MISSING]
    numbers = feature.numbers.copy()
    if feature.kind == "binned":  # the outer halves stand for the next whole numbers
        targets, numbers[0], numbers[-1] = [0, *targets, count - 1], 0, numbers[-1] + 0.5
    counted = model.training and MISSING not in feature.points and script.chance(0.5)
    price = None if counted else script.random.choice([0.5, 1, 3])
    costs = np.full(size, np.inf)
    for at in targets:
        if own >= count or not model.orders(feature):
            costs[at] = (price or 1) if direction == "free" else np.inf
        elif direction == "free" or (at > own) == (direction == "up"):
            if price:
                costs[at] = price * abs(numbers[at] - numbers[own])
            else:
                column = model.training.points[:, query.grid.names.index(name)]
                costs[at] = abs(np.mean(np.sign(column - at) - np.sign(column - own))) / 2
    costs[own] = 0
    return query.grid.along(name, costs), price


def recourse(script):
    (name, model), grid, random = script.model(), script.grid, script.random
    label, row = random.choice(model.labels), random.randrange(len(table := script.bindings["d"]))
    within = [atom(script)] * script.chance(0.3)
    query, point = Query(script, about(model, name, None), *within, searching=True), tuple(table.points[row])
    if query.lacking or query.frozen:
        raise UndefinedError
    instance, movers = grid.instance(point), script.some(model.names, 5)
    costs = np.where(grid.within({n: [v] for n, v in instance.items() if n not in movers}), 0, np.inf)
    ways, prices = {}, []
    for mover in movers:
        way = random.choice(["up", "down", "free"]) if model.orders(grid.features[mover]) else "free"
        own, price = _costs(query, model, mover, point[grid.names.index(mover)], way)
        costs = costs + own
        ways.setdefault(way, []).append(mover)
        prices += [f"{mover}={price}"] * bool(price)
    query.options += "".join(f" --{way} {', '.join(names)}" for way, names in ways.items())
    query.options += f" --cost {{{', '.join(prices)}}}" * bool(prices)
    goal = query.allowed & model.decides(label)
    for condition in within:
        goal, query.options = goal & condition.truth, f"{query.options} --within {condition.text}"
    if not (
        found := query.ask(f"recourse {name}, d[{row}] --to {label}", not grid.full(query.allowed)[point])
    ):
        return
    costs = grid.full(np.where(goal, costs, np.inf))
    assert found["decision"] == grid.labels[grid.full(model.decisions)[point]], "the decision is wrong"
    if found["found"]:
        cost = grid.at(costs, instance | found["changes"][0]).item()
        assert math.isclose(found["cost"], cost, abs_tol=1e-9), f"the change costs {cost}"
    if found["met"]:
        status = "already" if not costs[point] else "possible" if costs.min() < np.inf else "impossible"
        assert found["status"] == status, f"it is {status}"
        assert not found["found"] or found["cost"] <= costs.min() + 1e-9, f"one costs {costs.min()}"


def adverse(script):
    (name, model), grid, random = script.model(), script.grid, script.random
    label, row = random.choice(model.labels), random.randrange(len(table := script.bindings["d"]))
    query, point = Query(script, about(model, name, None), searching=True), tuple(table.points[row])
    query.on_rows()
    reference, top = random.choice(["cutoff", "all", "best"]), random.randint(1, 4)
    rows = table[:12][
        table[:12].read(query.allowed)
    ]  # so few that all that get the label are near the cutoff
    if reference == "cutoff":
        rows = rows[rows.read(model.decides(label))]
    decision = grid.labels[grid.full(model.decisions)[point]]
    if not len(rows) or not model.joints.all():
        raise UndefinedError
    ours, theirs = (model.joints[model.labels.index(side)] for side in (label, decision))
    scores, instance = grid.full(np.log(ours / theirs)), grid.instance(point)
    real = grid.known(model.names) & grid.within(
        {n: [p for p in grid.features[n].points if p != MISSING or p == instance[n]] for n in model.names}
    )
    gains = {}
    for feature in model.names:
        others = {n: value for n, value in instance.items() if n != feature}
        gains[feature] = grid.at(scores, others)[grid.at(real, others) > 0] - scores[point]
    if reference == "best":
        points = {feature: gain.max() for feature, gain in gains.items()}
    else:
        points = {n: -value for n, value in shapley_values(grid, scores, point, rows.points)[1].items()}
        query.options += " --under d[0:12]"
    statement = f"adverse {name}, d[{row}] --label {label} --reference {reference} --top {top}"
    if not (found := query.ask(statement, not grid.full(query.allowed)[point])):
        return
    listed = {factor["feature"]: factor["points"] for factor in found["factors"]}
    assert found["decision"] == decision, "the decision is wrong"
    if decision == label:
        assert not listed and found["enough"] is None
        return
    assert len(listed) <= top and (np.diff([*listed.values()]) <= 1e-9).all(), "they are not the worst first"
    for feature, lost in listed.items():
        assert lost > 0 and math.isclose(lost, points[feature], abs_tol=1e-8), f"they cost {points}"
    least = min(listed.values()) if len(listed) == top else 0
    for feature in model.names - listed.keys():
        assert points[feature] <= least + 1e-8 or gains[feature].max() <= 1e-9, f"they cost {points}"
    kept = {n: value for n, value in instance.items() if n in model.names and n not in listed}
    if found["met"] and query.names == model.names and not query.wide:
        enough = grid.at(model.decides(label) & query.allowed & real, kept).any()
        assert found["enough"] == enough, f"enough is {enough}"

"""`posterior`, `mpe`, `sample` of a network's rows, and `sdp`."""

import math

import numpy as np

from tests.scripts.audits import check_number
from tests.scripts.formulas import about
from tests.scripts.grid import UndefinedError, spelt
from tests.scripts.queries import Query, check_frequency, check_interval, share


class Evidence(Query):
    """`joints[i]` has the probability of the i-th label with each input, or 0 if that is excluded."""

    def __init__(self, script):
        super().__init__(script)
        self.name, model = script.model()
        self.network = network = model.whole
        self.read_by(network)
        if self.lacking:
            raise UndefinedError
        self.joints = math.prod(network.shares.values(), start=network.joints * self.allowed)
        self.refused = not (self.names <= network.names and self.joints.any())

    def chance(self, values):
        """Of some values of the class and the features."""
        labels = [values.get("y", label) == label for label in self.network.labels]
        inside = self.grid.within({name: [value] for name, value in values.items() if name != "y"})
        return float((self.joints[labels] * inside).sum() / self.joints.sum())

    def visible(self, names):
        """Without a network's hidden variables."""
        return [name for name in names if name == "y" or name in self.grid.names]


def posterior(script):
    evidence = Evidence(script)
    names = script.some(evidence.network.names | {"y"}, 3) if script.chance(0.8) else []
    eps = evidence.precision(methods=False).eps
    if found := evidence.ask(f"posterior {', '.join([evidence.name, *names])}", evidence.refused):
        listed = evidence.visible(found["posteriors"])
        assert set(listed) == set(names or evidence.network.names | {"y"}), "there are other variables"
        for name in listed:
            truths = {value: evidence.chance({name: value}) for value in found["posteriors"][name]}
            assert math.isclose(sum(truths.values()), 1), f"a value of {name} is missing"
            for value, truth in truths.items():
                check_number(found["posteriors"][name][value], truth, eps if found["met"] else None)


def mpe(script):
    evidence, grid = Evidence(script), script.grid
    if not (found := evidence.ask(f"mpe {evidence.name}", evidence.refused)):
        return
    instance = {name: found["instance"][name] for name in evidence.visible(found["instance"])}
    chance, binned = evidence.chance(instance), evidence.joints
    assert chance > 0, "it is impossible"
    if len(instance) < len(found["instance"]):  # the arrays have the hidden variables summed out
        return
    for name in grid.binned & evidence.network.names:
        cells = grid.features[name].cells(cut for other, cut in evidence.network.cuts if other == name)
        binned = np.add.reduceat(binned, [cell.start for cell in cells], grid.names.index(name) + 1)
    best = binned.max() / binned.sum()
    assert not found["met"] or math.isclose(chance, best, rel_tol=1e-9), f"one has probability {best}"
    check_number(found["probability"], chance, None)


def sample_rows(script):
    evidence, count = Evidence(script), script.random.choice([1, 5, 100])
    if not (found := evidence.ask(f"sample {evidence.name} --n {count}", evidence.refused)):
        return
    draws = [{name: draw[name] for name in evidence.visible(draw)} for draw in found["instances"]]
    assert len(draws) == count if found["met"] else len(draws) < count
    assert all(evidence.chance(draw) > 0 for draw in draws[:8]), "a row cannot be drawn"
    for name, value in draws[0].items() if draws else ():
        frequency = sum(draw[name] == value for draw in draws[1:]) / max(len(draws) - 1, 1)
        check_frequency(frequency, len(draws) - 1, evidence.chance({name: value}))


def sdp(script):
    (name, model), grid, table = script.model(), script.grid, script.bindings["d"]
    query, hidden = Query(script, about(model, name, None)), set(script.some(model.names, 12))
    seen, row = model.names - hidden, grid.instance(script.random.choice(table.points))
    if not seen or query.lacking or query.names != model.names or seen & dict(query.compared).keys():
        raise UndefinedError
    if query.cuts != model.cuts:  # then an observed number may stand for less than its bin
        raise UndefinedError
    instance, coming = {feature: row[feature] for feature in sorted(seen)}, script.some(hidden, 3)
    if not query.option(0.3, f"observe {', '.join(coming)}"):
        coming = hidden
    weights, precision = model.weights * query.allowed, query.precision(methods=False, sampled=True)
    for feature, value in instance.items():
        at = grid.features[feature].span(value).start
        cells = grid.features[feature].cells(cut for other, cut in model.cuts if other == feature)
        weights = weights * grid.among(feature, [next(cell for cell in cells if at < cell.stop)])

    def decisions(more):
        if (decided := model.observing(seen.union(more)).decisions) is None:
            raise UndefinedError
        return decided

    decision = grid.at(decisions(()), instance).flat[0]
    truth = weights.any() and share(decisions(coming) == decision, weights)
    if found := query.ask(f"sdp {name}, {spelt(instance)}", not weights.any()):
        assert found["decision"] == grid.labels[decision], "the decision is wrong"
        check_interval(found, truth, precision)
        for feature, chance in found["alters"].items():
            if chance is not None:
                check_number(chance, share(decisions([feature]) != decision, weights), None)

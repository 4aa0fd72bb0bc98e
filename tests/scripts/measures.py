"""`evaluate` of models and networks, and `proxies`."""

import math

import numpy as np

from tests.scripts.audits import check_number, random_groups
from tests.scripts.formulas import about
from tests.scripts.grid import UndefinedError
from tests.scripts.queries import Query
from tests.scripts.tables import Table


def _test_rows(script, model):
    """An argument, its rows, and the probability of each with each of the grid's labels."""
    if model.lacking or len(model.labels) < len(script.grid.labels):
        raise UndefinedError
    rows = script.bindings["d"][(start := script.random.randrange(12)) :]
    joints = [rows.read(model.joints[model.labels.index(label)]) for label in script.grid.labels]
    return f"d[{start}:]", rows, np.array(joints)


def likelihood(script):
    name, model = script.model()
    argument, rows, joints = _test_rows(script, model.whole)
    if found := script.ask(f"evaluate {name}, {argument} --likelihood"):
        own = joints[rows.labels, range(len(rows))]
        assert (found["rows"], found["impossible_rows"]) == (len(rows), (own == 0).sum())
        assert (found["log_likelihood"] is None) == (not own.all())
        if own.any():
            check_number(found["possible_log_likelihood"], np.log(own[own > 0]).mean(), None)


def evaluate(script):
    name, model = script.model()
    argument, rows, joints = _test_rows(script, model)
    if not (found := script.ask(f"evaluate {name}, {argument}")):
        return
    check_number(found["accuracy"], np.mean(rows.read(model.decisions) == rows.labels), None)
    finite, joints = joints[rows.labels, range(len(rows))].all(), joints + ~joints.any(0)
    posteriors, actual = joints / joints.sum(0), np.arange(len(joints))[:, None] == rows.labels
    if not model.scorecard:
        check_number(
            found["brier"], ((posteriors - actual) ** 2).sum(0).mean() / (1 + (len(joints) == 2)), None
        )
        assert (found["log_loss"] is None) == (not finite)
        if found["log_loss"] is not None:
            check_number(found["log_loss"], -np.log(posteriors[actual]).mean(), None)
    leads = [
        np.subtract.outer(p[own], p[~own]) for p, own in zip(posteriors, actual, strict=True) if own.any()
    ]
    lower, upper = (np.mean([(lead > margin).mean() for lead in leads]) for margin in (1e-9, -1e-9))
    assert lower - 1e-10 <= found["auc"] <= upper + 1e-10, f"the AUC is from {lower} to {upper}"


def _information(counts):
    """The mutual information of a table's two axes."""
    joint = counts / counts.sum()
    return sum(
        p * math.log(p / joint[i].sum() / joint[:, j].sum()) for (i, j), p in np.ndenumerate(joint) if p
    )


def _information_by_chance(counts):
    """Its mean over all shufflings, under which each cell is hypergeometric."""
    n = int(counts.sum())
    return sum(
        math.comb(a, k) * math.comb(n - a, b - k) / math.comb(n, b) * k / n * math.log(n * k / (a * b))
        for a in map(int, counts.sum(1))
        for b in map(int, counts.sum(0))
        for k in range(1, min(a, b) + 1)
    )


def proxies(script):
    (name, model), grid = script.model(), script.grid
    by, groups = random_groups(script, model)
    query = Query(script, about(model, name, None), by)
    weights = query.under(default=model.training)
    if weights is None or query.lacking or query.cuts != model.cuts or model.names <= by.names:
        raise UndefinedError
    parts = [part for group in groups.values() if (part := weights * group).any()]
    nowhere = by.truth is None and by.text not in model.names and not (query.source or model.training)
    if not (found := query.ask(f"proxies {name}, {by.text}", nowhere or len(parts) < 2)):
        return
    strengths = {each["feature"]: each["strength"] for each in found["features"]}
    assert model.names - by.names <= strengths.keys() <= model.names, "there are other features"
    assert sorted(strengths.values(), reverse=True) == [*strengths.values()], "they are not ranked"
    for feature, strength in strengths.items():
        own = grid.features[feature].cells(cut for other, cut in model.cuts if other == feature)
        starts = [cell.start for cell in own]
        others = grid.axes(set(grid.names) - {feature})
        counts = np.array([np.add.reduceat(part.sum(others), starts) for part in parts])
        chance = _information_by_chance(counts) if isinstance(query.source, Table) else 0
        truth = max(_information(counts) - chance, 0) / _information(np.diag(counts.sum(1)))
        assert math.isclose(strength, truth, abs_tol=1e-6), f"{feature} has {truth}"

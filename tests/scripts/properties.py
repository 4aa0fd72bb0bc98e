"""`independent` and `monotone`."""

from functools import partial, reduce
from operator import or_

import numpy as np

from tests.scripts.formulas import Formula, about, random_formula
from tests.scripts.grid import MISSING, UndefinedError
from tests.scripts.queries import Query, check_interval, share
from tests.scripts.verdicts import ask_verdict, check_pair


def moves(query, model, names, groups, known=True):
    """The inputs that these features can take to another group, and those whose decision that can alter."""
    grid = query.grid
    possible = altering = ~grid.true
    for group in groups:
        start, ends = query.allowed & group, query.allowed & known & ~group
        possible = possible | start & grid.some(names, ends)
        for decided in map(model.decides, model.labels):
            altering = altering | start & decided & grid.some(names, ends & ~decided)
    return possible, altering


def _varying(script, model, names, *groups):
    """The query in which these features vary.

    A number in which the model has no cut gets bins of its own. A feature that is not spaced has no points
    for the numbers that a test tells from the known ones.
    """
    grid, named = script.grid, Formula("", script.grid.true, frozenset(names))
    query = Query(script, about(model, "", None), *groups, named, searching=True, varied=names)
    coarse = {name for name in query.wide if grid.features[name].kind == "ordered"}
    uncut = grid.binned.intersection(names) - {name for name, _ in model.cuts}
    unread = (coarse | grid.spaced).intersection(names) - model.names  # unknown numbers may pair up too
    lone = any(name in dict(query.tested) or len(grid.features[name].numbers) == 1 for name in coarse)
    if uncut or unread or lone:
        raise UndefinedError
    return query


def _verify(query, statement, model, names, paired, losing):
    """Gives the pair of witnesses, if there is one. `losing(ends)` has the inputs that lose a label to those.

    Under a model, the share of affected inputs is a probability, whose quantifiers keep to known numbers.
    """
    affected = losing(query.grid.true)
    if query.lacking and not affected.any():  # the gates check what is found beyond the known values
        raise UndefinedError
    found = ask_verdict(query, statement, not affected.any(), refused=not paired)
    if not found or not affected.any():
        return None
    check_pair(query, found, model.decisions)
    first, second = found["witness"]
    assert all(first[name] == second[name] for name in first.keys() - names), "another feature changes"
    if found.get("affected") and not query.lacking:
        source = model.training if found["affected"]["under"] == "training rows" else model
        if source is model:
            query.require_ranges(())
            affected = losing(query.grid.known(names))
        if (weights := query.grid.full(source.weights * query.allowed)).any():
            check_interval(found["affected"], share(affected, weights))
        else:
            assert not found["affected"]["met"], "it is a share of nothing"
    return first, second


def independent(script):
    (name, model), grid = script.model(), script.grid
    names = script.some(grid.names, 2)
    query = _varying(script, model, names)
    choices = grid.full(query.allowed * query.one_each(names)).sum(grid.axes(names))

    def losing(ends):
        sides = map(model.decides, model.labels)
        return query.allowed & reduce(or_, (d & grid.some(names, query.allowed & ends & ~d) for d in sides))

    _verify(query, f"independent {name}, {', '.join(names)}", model, names, (choices > 1).any(), losing)


def independent_of_group(script):
    (name, model), group = script.model(), random_formula(script, script.random.randrange(2), models=False)
    query = _varying(script, model, group.free, group)
    crossing = partial(moves, query, model, group.free, [group.truth, ~group.truth])
    if pair := _verify(
        query,
        f"independent {name}, ({group.text})",
        model,
        group.free,
        crossing()[0].any(),
        lambda ends: crossing(ends)[1],
    ):
        assert len({script.grid.at(group.truth, witness).flat[0] for witness in pair}) == 2, (
            "it does not cross"
        )


def monotone(script):
    (name, model), grid, random = script.model(), script.grid, script.random
    feature, label = grid.features[random.choice(grid.names)], random.choice(model.labels)
    query = _varying(script, model, [feature.name])
    steps = [cell for cell in query.cells(feature.name) if feature.points[cell.start] != MISSING]
    steps = [step for step in steps if (model.known & grid.among(feature.name, [step])).any()]
    if not model.orders(feature) or (feature.kind != "binned" and script.chance(0.2)):
        steps = [slice(i, i + 1) for i in feature.observable if any(s.start <= i < s.stop for s in steps)]
        steps = random.sample(steps, random.randint(min(2, len(steps)), len(steps)))
        query.options += f" --order {', '.join(feature.points[step.start] for step in steps)}"
    if query.option(0.4, "decreasing"):
        steps.reverse()
    decided = model.decides(label)

    def reaching(ends):
        found = ~grid.true
        for i, step in enumerate(steps):
            start, later = (query.allowed & grid.among(feature.name, p) for p in ([step], steps[i + 1 :]))
            found = found | start & grid.some([feature.name], later & ends)
        return found

    def losing(ends):
        return decided & reaching(ends & ~decided)

    statement = f"monotone {name}, {feature.name} --label {label}"
    if pair := _verify(query, statement, model, [feature.name], reaching(grid.true).any(), losing):
        starts = [feature.span(witness[feature.name]).start for witness in pair]
        before, after = (np.flatnonzero([s.start <= at < s.stop for s in steps]).item() for at in starts)
        assert before < after and grid.at(decided, pair[0]).all(), "the pair does not lose the label"

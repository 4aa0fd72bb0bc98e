"""`compile`, `reorder`, and DDDMP files. A side is read on every input, and then used as any formula is."""

import numpy as np

from tests.scripts.formulas import Formula, about, random_formula
from tests.scripts.grid import UndefinedError
from tests.scripts.queries import Query, share
from tests.scripts.tables import every_input


def compile_formula(script):
    formula = random_formula(script)
    query = Query(script, formula, conditions=[])
    weights, precision = query.under(compiling=True), query.precision()
    if weights is None and script.favoured:
        raise UndefinedError  # what is compiled already keeps its own distribution
    if formula.names:
        query.option(0.2, f"order {', '.join(script.some(formula.names, 4))}")
    if found := query.ask(f"{'c = ' * (weights is not None)}compile {formula.text}", refused=weights is None):
        script.bindings["c"] = formula.called("c")
        _check_sides(query, found, script.bindings["c"], weights, precision)


def compile_model(script):
    name, model = script.model()
    query = Query(script, about(model, name, None), conditions=[])
    weights, precision = query.under(compiling=True), query.precision()
    if found := query.ask(f"{'k = ' * (weights is not None)}compile {name}", refused=weights is None):
        script.bind_model("k", model)
        label = script.random.choice(model.labels)
        _check_sides(query, found, about(model, f"k == {label}", model.decides(label)), weights, precision)


def _check_sides(query, found, formula, weights, precision):
    if query.lacking:  # the snapshots could not be read on every input
        return
    lower, upper = (
        _snapshot(query.script, side, formula, frozenset(found["order"])) for side in ("lower", "upper")
    )
    assert (lower & query.allowed <= formula.truth).all(), (
        "the lower diagram holds an input that the formula does not"
    )
    assert (formula.truth & query.allowed <= upper).all(), "the upper diagram lacks an input of the formula"
    assert not found["exact"] or (lower == upper).all(), "the diagrams differ"
    combined = found["method"] == "dd" and "--e" not in query.options  # neither --eps nor --exact
    if combined and "--under" not in query.options and found["under"] == "d":  # the first operand's
        weights = query.script.bindings["d"].weights
    least, gap = float(share(lower, weights)), float(share(upper & ~lower, weights))
    assert gap <= found["gap"] + 1e-12, f"the gap is {gap}"
    if found["met"] and not combined:  # a combination has the gap that its operands give it
        assert precision.reached(least, least + gap), f"the diagrams weigh {least} and {least + gap}"
        assert precision.relative or precision.reached(0, found["gap"]), "the gap is wider than was asked"


def _snapshot(script, side, formula, names):
    script.prepare(f"{(name := side[:2])} = {side} {formula.text}")
    script.bindings[name] = Formula(name, truth_of(script, name), names, names, frozen=names)
    return script.bindings[name].truth


def truth_of(script, name):
    if "inputs" not in script.bindings:
        script.prepare(f"inputs = load {script.write('csv', every_input(script.grid).csv)}")
        script.bindings["inputs"] = None
    return np.reshape(script.prepare(f"predict {name}, inputs")["decisions"], script.grid.shape)


def compile_coarsely(script):
    """Often in the order of the other compiled formula."""
    formula, (name, other) = random_formula(script), script.random.sample("ce", 2)
    query = Query(script, formula, conditions=[])
    weights = query.under(compiling=True)
    if not query.option(0.2, "exact"):
        query.option(1, f"eps {script.random.choice([0.1, 0.3, 0.5, 0.8])}")
    if other in script.bindings and not (query.lacking or script.grid.binned):
        query.option(0.5, f"like {other}")
    if weights is not None and query.ask(f"{name} = compile {formula.text}"):
        script.bindings[name] = formula.called(name)


def combine(script):
    """A formula that is mostly made of compiled ones, and whose sides must still enclose it."""
    formula = random_formula(script, script.random.choice([1, 1, 2]))
    query = Query(script, formula, conditions=[])
    script.prepare(f"h = {formula.text}")
    script.bindings["h"] = formula.called("h")
    covered = formula.names <= formula.models[0].names if formula.models else query.uniform() is not None
    if covered and not query.lacking:
        lower, upper = (_side(script, side) for side in ("lower", "upper"))
        assert (lower & query.allowed <= formula.truth).all(), "the lower diagram holds too much"
        assert (formula.truth & query.allowed <= upper).all(), "the upper diagram holds too little"


def _side(script, side):
    script.prepare(f"side = {side} h")
    return truth_of(script, "side")


def reorder(script):
    if names := [name for name in ("c", "e", "lo", "up") if name in script.bindings]:
        name = script.random.choice(names)
        script.prepare(f"{name} = reorder {name}")


def reload_diagram(script):
    if (name := script.random.choice(["lo", "up"])) in script.bindings:
        script.prepare(f"save {name}, {(file := f'line{len(script.shell.lines)}.dddmp')}")
        script.prepare(f"{name} = load {file}")
        assert (truth_of(script, name) == script.bindings[name].truth).all(), "another formula came back"

"""Statements that change the session: models, bindings, assumptions, settings and saved files."""

from dataclasses import replace

from tests.scripts.classifiers import Model
from tests.scripts.formulas import random_condition, random_formula
from tests.scripts.grid import MISSING, quoted, spelt
from tests.scripts.inputs import check_predictions
from tests.scripts.networks import random_network
from tests.scripts.queries import Network, Query
from tests.scripts.script import ROOMY
from tests.scripts.tables import COVERING_ROWS, fitted, random_table

MODELS, FORMULAS = ("m", "n"), ("f", "g")
"""Few names, so that they are often rebound."""


def begin(script):
    """`base` has every feature and is never rebound, so that a feature's name always has a meaning."""
    table = script.bindings["d"] = random_table(script.grid, script.random)
    script.prepare(f"d = load {script.write('csv', table.csv)}")
    while "base" not in script.bindings:
        _new_model(script, "base", script.grid.names)
    new_model(script)


def new_model(script):
    name, (source, model) = script.random.choice(MODELS), script.model()
    if script.chance(0.5) or model.threshold:
        _new_model(script, name, _observed(script, script.grid.names))
    elif len(model.labels) == 2 and script.chance(0.8):
        _with_threshold(script, name, source, model)
    else:
        names = _observed(script, sorted(model.names), 1)
        _bind(script, name, f"classifier {source} --features {', '.join(names)}", model.observing(names))


def _with_threshold(script, name, source, model):
    """The level is mostly some input's own posterior, so that the input is a tie."""
    grid, position = script.grid, script.random.randrange(2)
    instance = grid.instance(script.random.choice(script.bindings["d"].points))
    joints = [float(grid.at(joint, instance).item()) for joint in model.joints]
    label, level = model.labels[position], joints[position] / (sum(joints) or 1)
    if not 0.1 < level < 0.9:
        level = script.random.choice([0.25, 0.5, 0.75])
    statement = f"classifier {source} --label {label} --threshold {level}"
    if _bind(script, name, statement, model := replace(model, threshold=(label, level))):
        check_predictions(script, f"{name}, {spelt(instance)}", model, [instance])


def narrow_model(script):
    """One that has never seen a word, or `?`, of one feature. The gates have models that lack numbers."""
    grid, table = script.grid, script.bindings["d"]
    feature = grid.features[name := script.random.choice([n for n in grid.names if n not in grid.binned])]
    if len(feature.numbers) == len(feature.points):
        return
    rows = table[table.points[:, grid.names.index(name)] < len(feature.points) - 1]
    seen = sum(len(set(column)) for column in [*rows.points.T, rows.labels])
    if len(feature.points) > 1 and seen + 1 == sum(len(set(c)) for c in [*table.points.T, table.labels]):
        source = f"(d where {name} != {quoted(feature.points[-1])})"
        _learn(script, script.random.choice(MODELS), grid.names, source, rows)


def _observed(script, names, chance=0.15):
    dropped = script.some(names, 2) if script.chance(chance) else ()
    return [name for name in names if name not in dropped] or names


def _bind(script, name, statement, model):
    """Says whether it did. A model with an optional tie is of no use."""
    if model.decisions is not None:
        script.prepare(f"{name} = {statement}")
        script.bind_model(name, model)
    return model.decisions is not None


def _new_model(script, name, names):
    grid = script.grid
    if grid.binned or any(MISSING in f.points for f in grid.features.values()) or script.chance(0.25):
        rows = script.random.randint(COVERING_ROWS, len(table := script.bindings["d"]))
        _learn(script, name, names, f"d[0:{rows}]", table[:rows])
        return
    text, model = random_network(grid, script.random)
    script.prepare(f"net = load {script.write('bif', text)}")
    script.bindings["net"] = Network(model)
    _bind(script, name, f"classifier net --class y --features {', '.join(names)}", model.observing(names))


def random_cuts(script, names):
    """The option, if any. A feature of few numbers needs it, or it would not be binned."""
    cuts = []
    for feature in map(script.grid.features.get, sorted(script.grid.binned.intersection(names))):
        if (top := int(feature.numbers[-1])) <= 10 or script.chance(0.4):
            cuts.append(f"{feature.name}={sorted(script.some(range(1, top), 3))}")
    return f" --cuts {{{', '.join(cuts)}}}" * bool(cuts)


def _learn(script, name, names, source, rows):
    random, alpha = script.random, script.random.choice([0, 0.5, 1, 1, 1])
    method = random.choice(["nb", "tan", "tan", "vc" if len(names) < 8 else "tan"])
    options = f"--class y --features {', '.join(names)} --alpha {alpha}" + " --k 2" * (method == "vc")
    options += random_cuts(script, names) + f" --bins {random.randint(2, 5)}" * script.chance(0.3)
    script.prepare(f"learn {method} {source} {options}")
    model = fitted(rows, script.do("show _")["variables"], alpha)
    assert model.names == set(names), "the model has other features"
    _bind(script, name, f"learn {method} {source} {options}", model)


def bind(script):
    name, formula = script.random.choice(FORMULAS), random_formula(script)
    script.do(f"{name} = {formula.text}")
    script.bindings[name] = formula.called(name)


def assume(script):
    if len(script.assumptions) > script.random.randrange(3):
        retract(script)
        return
    condition = random_condition(script)
    query = Query(script, conditions=[*script.assumptions, condition], searching=True)
    if found := query.ask(f"assume {condition.text}"):
        script.assumptions.append(condition)
        assert len(found["assumptions"]) == len(script.assumptions)


def retract(script):
    if script.assumptions and script.chance(0.6):
        del script.assumptions[(number := script.random.randint(1, len(script.assumptions))) - 1]
        script.do(f"retract {number}")
    else:
        script.assumptions.clear()
        script.do("retract")


def set_eps(script):
    script.eps = script.random.choice([0.01, 0.1, 0.3])
    script.do(f"set eps {script.eps}")


def set_budget(script):
    seconds, memory = ROOMY
    if (kind := script.random.random()) < 0.25:
        seconds = round(10 ** script.random.uniform(-2, 0), 3)
    elif kind < 0.4:
        memory = f"{round(10 ** script.random.uniform(0, 2.7))}KB"
    script.limit(seconds, memory)


def save_or_load(script):
    """Save the workspace, or go back to the saved one."""
    if script.saved is None:
        script.prepare(f"save {(file := f'line{len(script.shell.lines)}.kcw')}")
        script.saved = file, dict(script.bindings), list(script.assumptions), script.eps
        return
    if script.chance(0.5):
        script.do(f"drop {', '.join(script.bindings)}")
        script.bindings.clear()
    (file, bindings, script.assumptions, script.eps), script.saved = script.saved, None
    script.prepare(f"load {file}")
    script.bindings |= bindings


def reload_model(script):
    """A model that is saved alone loses its training rows."""
    name, (source, model) = script.random.choice(MODELS), script.pick(Model)
    script.prepare(f"save {source}, {(file := f'line{len(script.shell.lines)}.kcw')}")
    _bind(script, name, f"load {file}", replace(model, training=None))

"""Scorecards and conditional fits. Each is the only model of a few statements, and is then dropped."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from tests.scripts import (
    advice,
    audits,
    explanations,
    inference,
    inputs,
    measures,
    properties,
    quantities,
    verdicts,
)
from tests.scripts.classifiers import Model
from tests.scripts.grid import MISSING, UndefinedError
from tests.scripts.tables import fitted
from tests.scripts.workspace import random_cuts, set_budget

STEPS = (
    *(
        verdicts.sat,
        verdicts.valid,
        verdicts.implies,
        verdicts.assert_formula,
        quantities.prob,
        quantities.count,
    ),
    *(explanations.why, explanations.flip, explanations.features, explanations.robust),
    *(properties.independent, properties.monotone, advice.recourse, advice.adverse, measures.evaluate),
)


def _visit(script, model, steps):
    script.guest = "w", model
    for step in script.random.choices(steps, k=10) if model.decisions is not None else ():
        set_budget(script)
        with suppress(UndefinedError):
            step(script)
    script.guest = None
    script.do("drop w")
    script.do("base = base")


def _bins(script, feature):
    """The text of each bin."""
    if feature.kind != "binned":
        return [feature.points[at] for at in feature.observable]
    cuts = sorted(script.some(range(1, int(feature.numbers[-1])), 3))
    bins = [f"({low}, {high}]" for low, high in zip(["-inf", *cuts], cuts, strict=False)]
    return [*bins, f"({cuts[-1]}, inf)", *[MISSING] * (MISSING in feature.points)]


def scorecard(script):
    """Its points are tenths, which floats do not add exactly, and some input totals just the cutoff."""
    grid, random = script.grid, script.random
    lines, tenths, cuts, most = ["feature,bin,points"], 0, set(), random.choice([3, 30])
    if not (names := frozenset(grid.names) - grid.spaced):  # it has no bin for a number between two values
        raise UndefinedError
    for name in sorted(names):
        feature = grid.features[name]
        own = np.zeros(len(feature.points), int)
        for text in _bins(script, feature):
            own[span := feature.span(text)] = points = random.randint(-most, most)
            lines.append(f'{name},"{text}",{points / 10}')
            if feature.kind == "binned" and 0 < span.start < len(feature.numbers):
                cuts.add((name, span.start))
        tenths = tenths + grid.along(name, own[feature.nearest])
    cutoff, labels = random.choice(tenths.ravel()), tuple(random.sample(grid.labels, 2))
    options = f"--as scorecard --cutoff {cutoff / 10} --labels {', '.join(labels)} --class y"
    file = script.write("csv", "\n".join(lines))
    script.prepare(f"w = load {file} {options}")
    joints = np.array([np.ones(tenths.shape), np.exp((tenths - cutoff) / 10)])
    _visit(script, Model(grid, labels, names, joints, frozenset(cuts), scorecard=True), STEPS)


def conditional_fit(script):
    """Its scores are those that `show` lists, and its distribution is counted afresh."""
    grid, names = script.grid, script.some(script.grid.names, 5)
    method = script.random.choice(["nb", "tan"])
    options = f"--class y --features {', '.join(names)} --fit conditional{random_cuts(script, names)}"
    script.prepare(f"w = learn {method} d {options}")
    script.do("joint w")
    network, shown = fitted(script.bindings["d"], script.do("show _")["variables"], 1), script.do("show w")
    codes = {}
    for name, values in shown["values"].items():
        feature, own = grid.features[name], np.zeros(len(grid.features[name].points), int)
        for position, value in enumerate(values):
            own[feature.span(value)] = position
        codes[name] = grid.along(name, own[feature.nearest])
    scores = sum(np.array(each["table"])[tuple(map(codes.get, each["features"]))] for each in shown["scores"])
    odds = np.exp(np.moveaxis(np.broadcast_to(scores, (*network.joints.shape[1:], len(grid.labels))), -1, 0))
    model = replace(network, joints=odds / odds.sum(0) * network.joints.sum(0), parent=network, averaged=True)
    _visit(
        script,
        model,
        (*STEPS, inputs.predict, inference.sdp, inference.posterior, audits.shap, audits.fairness),
    )

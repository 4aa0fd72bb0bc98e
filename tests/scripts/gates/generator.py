"""Writes one gate from a seed."""

import random
from contextlib import suppress

from tests.scripts.certificates import CERTIFIED, check_certificate
from tests.scripts.gates import numbers, verdicts
from tests.scripts.gates.models import check_predictions, learn
from tests.scripts.gates.rows import columns_of, load, random_grid, random_tables
from tests.scripts.grid import UndefinedError
from tests.scripts.script import Script, kept_on_failure
from tests.scripts.shell import open_shell

STEPS = 40

WEIGHTS = {
    verdicts.assume: 2,
    verdicts.implication: 8,
    verdicts.agreement: 1.5,
    verdicts.quantified: 2,
    verdicts.independent: 3,
    verdicts.monotone: 4,
    numbers.bound: 8,
}


def begin(script):
    """`m` is learnt from `a` and `n` from `b`, and both decide `live`."""
    names = [column.name for column in columns_of(script.grid)]
    for name, table in zip(("a", "b", "live"), random_tables(script.grid, script.random), strict=True):
        load(script, name, table, training=name != "live")
        script.bindings[name] = table
    for name, source in script.random.sample([("m", "a"), ("n", "b")], 2):
        features = script.random.sample(names, len(names) - script.chance(0.15))
        script.bindings[name] = model = learn(script, name, source, script.bindings[source], features)
        check_predictions(script, name, model, "live", script.bindings["live"])


def run_gate(seed, folder):
    """As `run_script`."""
    chooser = random.Random(seed)
    with open_shell(seed, folder, "shortcuts") as shell:
        script = Script(shell, random_grid(chooser), chooser)
        with kept_on_failure(script, f"--gates --seed {seed}"), suppress(UndefinedError):
            if certified := seed % CERTIFIED == 0:
                shell.certify()
            begin(script)
            for step in chooser.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
                with suppress(UndefinedError):
                    step(script)
            if certified:
                check_certificate(script)
    return script.tally

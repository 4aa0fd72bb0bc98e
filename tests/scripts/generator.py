"""Writes one script from a seed, running and checking each statement before it chooses the next."""

import random
from contextlib import suppress

from tests.routes import ROUTES
from tests.scripts import (
    advice,
    audits,
    diagrams,
    explanations,
    guests,
    inference,
    inputs,
    measures,
    properties,
    quantities,
    rules,
    verdicts,
    workspace,
)
from tests.scripts.certificates import CERTIFIED, check_certificate
from tests.scripts.grid import UndefinedError, random_grid
from tests.scripts.script import AMPLE, Script, kept_on_failure
from tests.scripts.shell import open_shell

STEPS = 80

MOST_SECONDS = 20
"""On the counting clock. Without this end, a few scripts with tangled formulas take most of a run."""

WEIGHTS = {
    workspace.new_model: 1.5,
    workspace.narrow_model: 0.5,
    workspace.reload_model: 0.3,
    workspace.bind: 4,
    workspace.assume: 7,
    workspace.set_eps: 1,
    workspace.save_or_load: 1.2,
    quantities.prob: 16,
    quantities.count: 10,
    quantities.diff: 1,
    quantities.distribution: 0.5,
    quantities.assert_bound: 3,
    quantities.assert_arithmetic: 2,
    diagrams.compile_formula: 2.5,
    diagrams.compile_model: 0.7,
    verdicts.sat: 5,
    verdicts.valid: 4,
    verdicts.implies: 4,
    verdicts.equiv: 4,
    verdicts.assert_formula: 2,
    inputs.enumerate_inputs: 3,
    inputs.sample: 2,
    inputs.predict: 4,
    rules.rules: 1,
    explanations.why: 7,
    explanations.why_likely: 0.7,
    explanations.flip: 6,
    explanations.features: 4,
    explanations.robust: 3,
    properties.independent: 2,
    properties.independent_of_group: 1,
    properties.monotone: 2.5,
    audits.shap: 3,
    audits.fairness: 2,
    advice.recourse: 4,
    advice.adverse: 4,
    inference.posterior: 2,
    inference.mpe: 2,
    inference.sample_rows: 1.5,
    inference.sdp: 4,
    measures.evaluate: 1,
    measures.likelihood: 1,
    measures.proxies: 2,
    guests.scorecard: 0.8,
    guests.conditional_fit: 0.6,
}

COMPILED_WEIGHTS = WEIGHTS | {
    diagrams.compile_coarsely: 10,
    diagrams.compile_model: 2,
    diagrams.combine: 5,
    diagrams.reorder: 2,
    diagrams.reload_diagram: 2,
    explanations.why_complete: 5,
    inputs.sample: 4,
    rules.rules: 3,
}
"""For scripts whose queries are mostly about compiled values."""


def run_script(seed, folder, compiled=False):
    """Gives the tally. After a wrong answer, `folder` holds `script.kc` and the files that it reads."""
    chooser = random.Random(seed)
    route = chooser.choice(ROUTES)
    with open_shell(seed, folder, route) as shell:
        script = Script(shell, random_grid(chooser), chooser)
        with kept_on_failure(script, f"--seed {seed}" + " --compiled" * compiled):
            if certified := seed % CERTIFIED == 0:
                shell.certify()
            workspace.begin(script)
            script.favoured, weights = (("c", "e", "h", "k"), COMPILED_WEIGHTS) if compiled else ((), WEIGHTS)
            steps = chooser.choices(list(weights), list(weights.values()), k=STEPS)
            for step in steps[: STEPS // 2] if route == "solver" else steps:  # it is three times as slow
                if script.budget == AMPLE or script.chance(0.4):
                    workspace.set_budget(script)
                with suppress(UndefinedError):
                    step(script)
                if shell.spent > MOST_SECONDS:
                    break
            if certified:
                check_certificate(script)
    return script.tally

"""Exact Shapley values, alone and beside pyAgrum's, which visits every coalition.

    python -m scripts.benchmarks shapley [alone] [peer]

Both get the same network, row and background. pyAgrum takes the log-odds of the mean posterior, and kcshell
the mean of the log-odds. Those agree on a background of one row, so the values are compared there.
"""

import sys
import warnings
from functools import partial
from importlib.util import find_spec

from kcshell.budget import Budget
from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.models.table import Table
from kcshell.reasoning.auditing.shapley import Odds, shap, shap_table
from kcshell.reasoning.formulas import TRUE
from scripts.benchmarks.common import measure, run_sections, tan, timed
from scripts.benchmarks.inference import pyagrum_network

TABLES = ("house-votes-84", "german-credit", "soybean", "splice", "adult", "ad")
SPEEDUP = 1000


def alone() -> None:
    """one row, then every row, against the whole training table"""
    for name in TABLES:
        model = tan(name)
        table = model.training
        question = (table, Odds(), TRUE, Budget())
        one = measure(partial(shap, model, table.row(0), *question)).seconds
        every = timed(partial(shap_table, model, table, *question))[1]
        size = f"{len(model.features):5} features {len(table):7,} rows"
        print(f"{name:16} {size} {1000 * one:8.1f} ms {every:8.3f} s", flush=True)


def pyagrum_values(model: Classifier, instance: Instance, background: Table) -> dict[str, float]:
    import pandas
    from pyagrum.explain import MarginalShapValues

    network = pyagrum_network(model.network)
    features = [*model.features, model.target]
    frame = pandas.DataFrame({f.name: background.column(f.name).encode(f) for f in features})
    row = {f.name: f.index(instance[f.name]) for f in model.features}
    return MarginalShapValues(network, model.target.name, (frame, False)).compute((row, False))[1]


def peer() -> None:
    """one row of house-votes-84 beside pyAgrum, whose time grows with the background"""
    if not all(map(find_spec, ("pyagrum", "pandas", "IPython"))):
        print("skipping pyAgrum, which is not installed; pip install -e '.[benchmark]'")
        return
    warnings.simplefilter("ignore")
    model = tan("house-votes-84")
    instance, background = model.training.row(0), model.training.select(slice(2, 3))
    ours = measure(partial(shap, model, instance, background, Odds(), TRUE, Budget()))
    theirs, seconds = timed(partial(pyagrum_values, model, instance, background))
    gap = max(abs(theirs[name] - value) for name, value in ours.result.values.items())
    ratio = seconds / ours.seconds
    print(f"kcshell {1000 * ours.seconds:.1f} ms, pyAgrum {seconds:.1f} s; the values differ by {gap:.1e}")
    print(f"{ratio:,.0f} times as fast: {'within' if ratio >= SPEEDUP else 'MISSED'} {SPEEDUP:,}")


if __name__ == "__main__":
    run_sections([alone, peer], sys.argv[1:])

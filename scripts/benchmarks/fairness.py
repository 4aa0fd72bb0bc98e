"""`fairness` with confidence intervals, beside fairlearn's MetricFrame with bootstrap intervals.

    python -m scripts.benchmarks fairness

Both get the same rows, groups and rates. kcshell's time includes deciding the rows, and trying each in every
other group; fairlearn is handed the decisions. Its 20 resamples are far fewer than an interval needs, and its
time grows in proportion. Times are CPU seconds.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

import kcshell as kc
from scripts.benchmarks.common import cpu_timed, run_sections, tan

CASES = [("german-credit", ["personal_status"]), ("compas", ["race", "sex"]), ("adult", ["race", "sex"])]
RESAMPLES = 20
SPEEDUP = 10


def metric_frame(model: kc.Classifier, table: kc.Table, by: list[str], label: int) -> Callable[..., Any]:
    import pandas as pd
    from fairlearn import metrics

    columns = {name: np.array(table.column(name).texts)[table.column(name).codes] for name in by}
    return partial(
        metrics.MetricFrame,
        metrics={
            "rate": metrics.selection_rate,
            "true_positive_rate": metrics.true_positive_rate,
            "false_positive_rate": metrics.false_positive_rate,
        },
        y_true=table.column(model.target.name).encode(model.target) == label,
        y_pred=kc.predict(model, table).decisions == label,
        sensitive_features=pd.DataFrame(columns),
    )


def peer() -> None:
    """the largest disagreement in the difference, the ratio and equalized odds, and the times"""
    if not find_spec("fairlearn"):
        print("skipping, since fairlearn is not installed")
        return
    for name, by in CASES:
        model = tan(name)
        ask, frame = (
            partial(kc.fairness, model, by, model.labels[1]),
            metric_frame(model, model.training, by, 1),
        )
        ask()
        found, own = cpu_timed(ask)
        plain = cpu_timed(frame)[1]
        theirs, other = cpu_timed(
            partial(frame, n_boot=RESAMPLES, ci_quantiles=[0.025, 0.975], random_state=0)
        )
        gaps = theirs.difference()
        pairs = [
            (found.difference, gaps["rate"]),
            (found.ratio, theirs.ratio()["rate"]),
            (found.gaps["equalized_odds"], gaps.drop("rate").max()),
        ]
        error = max(abs(ours.lower - value) for ours, value in pairs)
        verdict = "within" if other >= SPEEDUP * own and error < 1e-12 else "MISSED"
        print(
            f"{name:14} {len(model.training):7,} rows  off by {error:.0e}  kcshell {own:.4f} s  fairlearn "
            f"{other:.2f} s ({plain:.3f} s with no intervals)  {other / own:,.0f} times  {verdict} {SPEEDUP}",
            flush=True,
        )


if __name__ == "__main__":
    run_sections([peer], sys.argv[1:])

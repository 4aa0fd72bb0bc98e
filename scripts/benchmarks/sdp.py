"""The same-decision probability, beside enumeration and Monte Carlo.

    python -m scripts.benchmarks sdp [tans] [networks]

Times are CPU seconds, the median and the worst of five instances. kcshell proves a width of 0.01 and gives
`alters`. Monte Carlo reaches that width with confidence 0.99, by Hoeffding's bound, and gives no `alters`.
"""

import math
import sys
from functools import partial
from typing import Any

import numpy as np

import kcshell as kc
from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.reasoning.formulas import all_of, member
from kcshell.reasoning.queries.observations import Observations
from scripts.benchmarks.common import DATA, cpu_timed, run_sections, tan

TANS = {"soybean": (30,), "kr-vs-kp": (16, 30), "splice": (30, 60), "dna": (30, 60, 180), "ad": (30, 1000)}
NETWORKS = {"child": ("Disease", 8), "alarm": ("HYPOVOLEMIA", 30), "win95pts": ("Problem1", 60)}
WIDTH, SECONDS, INSTANCES = 0.01, 0.2, 5
DRAWS = math.ceil(2 * math.log(2 / 0.01) / WIDTH**2)
MOST_COMPLETIONS = 2**20


def enumeration(model: Classifier, instance: Instance, label: int) -> float | None:
    hidden = [f for f in model.features if f.name not in instance]
    if (size := math.prod(f.arity for f in hidden)) > MOST_COMPLETIONS:
        return None
    codes: dict[str, Any] = {f.name: f.index(instance[f.name]) for f in model.features if f.name in instance}
    grid = np.unravel_index(np.arange(size), [f.arity for f in hidden])
    codes |= {f.name: column for f, column in zip(hidden, grid, strict=True)}
    logs = sum(factor.logs[tuple(codes[name] for name in factor.scope)] for factor in model.factors)
    weights = np.exp(logs - np.max(logs)).sum(axis=1)
    return float(weights[model.decide(codes, size) == label].sum() / weights.sum())


def monte_carlo(model: Classifier, instance: Instance, label: int) -> float:
    """Exact draws of the unobserved features alone, by kcshell's sampler."""
    evidence = Observations(model, instance, kc.Budget())
    rest = evidence.classifier(list(evidence.unobserved))
    return float(np.mean(kc.predict(rest, draws(rest, DRAWS)).decisions == label))


def draws(model: Classifier, count: int) -> Any:
    return kc.sample(all_of(member(f, f.values) for f in model.features), count, under=model, seed=1)


def compare(name: str, model: Classifier, unobserved: int) -> None:
    rows = model.training or draws(model, INSTANCES)
    random, instances = np.random.default_rng(1), []
    for i in random.permutation(len(rows))[:INSTANCES]:
        row, kept = rows.row(int(i)), random.permutation(len(model.features))[unobserved:]
        instances.append({f.name: f.values[f.index(row[f.name])] for f in (model.features[j] for j in kept)})
    kc.sdp(model, instances[0], eps=WIDTH)  # loads the kernels
    answers, times = zip(
        *(cpu_timed(partial(kc.sdp, model, each, eps=WIDTH)) for each in instances), strict=True
    )
    first, question = answers[0], (model, instances[0], model.labels.index(answers[0].decision))
    exact, listing = cpu_timed(partial(enumeration, *question))
    sampled, drawing = cpu_timed(partial(monte_carlo, *question))
    assert exact is None or first.lower - 1e-9 <= exact <= first.upper + 1e-9
    met = all(answer.met for answer in answers) and max(times) <= SECONDS
    print(
        f"{name:9} {unobserved:5} unobserved {np.median(times):6.3f} s, worst {max(times):6.3f} s "
        f"{'within' if met else 'MISSED'} {SECONDS} s; first in [{first.lower:.4f}, {first.upper:.4f}], "
        f"Monte Carlo {sampled:.4f} in {drawing:.2f} s, "
        f"enumeration {'too large' if exact is None else f'{exact:.4f} in {listing:.3f} s'}",
        flush=True,
    )


def tans() -> None:
    """TANs of the public tables, on training rows with features hidden at random"""
    for name, sizes in TANS.items():
        model = tan(name)
        for unobserved in sizes:
            compare(name, model, unobserved)


def networks() -> None:
    """classifiers from public networks, on rows drawn from them"""
    for name, (target, unobserved) in NETWORKS.items():
        compare(name, kc.classifier(kc.load(DATA / "nets" / f"{name}.bif"), target), unobserved)


if __name__ == "__main__":
    run_sections([tans, networks], sys.argv[1:])

"""The compiler's targets. Times include loading into dd; the ratios are to dd's work alone.

The first is to making the same nodes in dd. The second is to making as many in the friendliest pattern.

python -m scripts.benchmarks compiling [SECTION...]
"""

import gc
import math
import sys
from collections.abc import Sequence
from fractions import Fraction
from itertools import repeat
from typing import Any

import dd
import numpy as np

from kcshell.budget import Budget
from kcshell.diagrams import obdd
from kcshell.models.classifier import Classifier
from kcshell.models.learning.fitting import learn
from kcshell.models.recipe import Recipe
from kcshell.reasoning.explaining.differences import diff
from kcshell.reasoning.formulas import TRUE, Decision, Formula, bit, threshold
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.compilation import compile_formula
from kcshell.reasoning.queries.quantities import count
from scripts.benchmarks.common import (
    Measured,
    index,
    measure,
    random_tan,
    read,
    run_sections,
    tan,
    timed,
)

PROTOTYPE_NODES = {
    "house-votes-84": 590,
    "kr-vs-kp": 1_100,
    "german-credit": 24_000,
    "spambase": 10_000,
    "dna": 195_000,
    "ad": 370_000,
    "moviereview": 7_100_000,
}
"""Many-valued nodes of one diagram at a gap of 0.01 and quartile bins, in this project's prototype."""


def aiming(eps: float, method: Any = "additive") -> Precision:
    return Precision(eps, prefer_exact=False, method=method)


def compiled(model: Classifier, precision: Precision, seconds: float = 120, gigabytes: int = 4) -> Measured:
    def work() -> dict[str, Any]:
        result = compile_formula(Decision(model, 1), precision, Budget(seconds, gigabytes * 2**30))
        in_dd = result.nodes[1] if result.exact else sum(result.nodes)
        return {"met": result.met, "gap": result.gap, "size": sum(result.layers), "dd": in_dd}

    return measure(work)


def reload_seconds(model: Classifier, precision: Precision) -> float:
    result = compile_formula(Decision(model, 1), precision, Budget())
    sides = [result.lower.diagram, result.upper.diagram]
    return timed(lambda: obdd.load(sides, result.lower.features, Budget()))[1]


def dd_seconds(nodes: int, levels: int) -> float:
    """The time to make this many nodes with `ite`, in layers whose children are near each other."""
    gc.disable()
    manager, width = dd.BDD(), max(nodes // levels, 2)
    manager.configure(reordering=False)
    manager.declare(*(f"x{i}" for i in range(levels + 30)))
    layer, total, made = [manager.false, manager.true], 0.0, 0
    for name in (f"x{i}" for i in reversed(range(levels + 30))):
        size = min(width, len(layer) * (len(layer) - 1), nodes - made)
        low = [layer[i % len(layer)] for i in range(size)]
        high = [layer[(i + 1 + i // len(layer)) % len(layer)] for i in range(size)]
        nodes_made, seconds = timed(
            lambda a=high, b=low, v=name: list(map(manager.ite, repeat(manager.var(v)), a, b))
        )
        layer, total, made = [manager.false, *nodes_made], total + seconds, made + size
        if made == nodes:
            break
    return total


def report(
    name: str, model: Classifier, precision: Precision, seconds: float, gigabytes: float = math.inf
) -> None:
    run = compiled(model, precision)
    facts = run.result
    same = run.seconds / measure(lambda: reload_seconds(model, precision)).result
    friendly = run.seconds / measure(lambda: dd_seconds(facts["dd"], len(model.features))).result
    against = f"{same:6.1f}x{friendly:7.1f}x" + " (MISSED 2.5x)" * (facts["dd"] > 10**6 and same > 2.5)
    sizes = f"{len(model.features):5} features  gap {facts['gap']:.4f} {facts['size']:>11,} nodes"
    sizes += f" {facts['dd']:>11,} in dd"
    print(f"{name:24}{sizes} {run.verdict(seconds, gigabytes, facts['met'])}{against}", flush=True)


def narrow_tables(columns: int) -> list[str]:
    """The tables with two labels and at most this many features."""
    entries = index().items()
    return [
        name for name, e in entries if e["class_labels"].count(";") == 1 and int(e["columns"]) <= columns + 1
    ]


def tables() -> None:
    """A gap of 0.01, two labels, up to 200 features."""
    for name in narrow_tables(200):
        report(
            name, tan(name), aiming(0.01), 0.1 if name in ("house-votes-84", "kr-vs-kp", "mushroom") else 2, 1
        )


def sizes() -> None:
    """Size against the prototype's, on quartile bins."""
    for name, nodes in PROTOTYPE_NODES.items():
        size = compiled(tan(name, bins=4), aiming(0.01)).result["size"]
        print(f"{name:24}{size:>11,} nodes  {size / nodes:.2f}x" + "  MISSED" * (size > nodes), flush=True)


def exact() -> None:
    """Exact diagrams of random Boolean TANs."""
    for size, seconds in ((20, 0.02), (30, 0.3), (40, 10)):
        report("random", random_tan(size), Precision(exact=True), seconds, 2)


def large() -> None:
    """A gap of 0.01, with many or weak features."""
    report("ad", tan("ad"), aiming(0.01), 5)
    report("random", random_tan(1000), aiming(0.01), 8)
    report("moviereview", tan("moviereview"), aiming(0.01), 20, 3)
    report("weak random", random_tan(200, 0.4), aiming(0.01), 20, 3)


def fine() -> None:
    """A gap of 0.001, two labels, up to 60 features."""
    for name in narrow_tables(60):
        report(name, tan(name), aiming(0.001), 5)


def labels() -> None:
    """A gap of 0.01 for the second label of several, within the default 60 s."""
    for name in ("car", "splice", "soybean"):
        run = compiled(tan(name), aiming(0.01), 60)
        sizes = f"gap {run.result['gap']:.4f} {run.result['size']:>11,} nodes"
        print(f"{name:24}{sizes} {run.verdict(60, 4, run.result['met'])}", flush=True)


def relative() -> None:
    """The size of Theorem 1.2's diagram over ours, asked for an error of 0.01, within 120 s and 16 GB."""
    ratios = []
    for name in narrow_tables(200):
        model = tan(name)
        paper, ours = (
            compiled(model, aiming(0.01, method), 120, 16).result for method in ("relative", "additive")
        )
        if paper["met"]:
            ratios.append((paper["size"] / ours["size"], ours["gap"] > 0))
        print(
            f"{name:24}"
            + (f"{paper['size']:>11,} nodes {ratios[-1][0]:8.1f}x" if paper["met"] else "does not finish")
        )
    for name, chosen in (("all", ratios), ("not exact", [pair for pair in ratios if pair[1]])):
        mean = np.exp(np.log([ratio for ratio, _ in chosen]).mean())
        print(f"{f'geometric mean, {name}':42}{mean:8.1f}x" + "  MISSED 50x" * bool(mean < 50))


def knapsack(size: int, share: float) -> Formula:
    weights = np.random.default_rng(1).integers(1, 10**9, size).tolist()
    items = [(Fraction(weight), [bit(f"x{i}")]) for i, weight in enumerate(weights)]
    return threshold([*items, (Fraction(-int(sum(weights) * share)), [])], "<=")


def counts() -> None:
    """Counts within 1%."""
    cases = {
        "jester": Decision(tan("jester"), 1),
        "random, 100": Decision(random_tan(100), 1),
        "weak random, 100": Decision(random_tan(100, 0.4), 1),
        "knapsack, 100": knapsack(100, 0.3),
        "rare knapsack, 400": knapsack(400, 0.003),
    }
    for name, formula in cases.items():

        def work(formula: Formula = formula) -> tuple[bool, float]:
            answer = count(formula, TRUE, aiming(0.01), Budget(60))
            return answer.met, answer.lower / answer.total

        run = measure(work)
        print(f"{name:24}share {run.result[1]:9.2e} {run.verdict(10, met=run.result[0])}", flush=True)


def diffs() -> None:
    """The disagreement of TANs learnt from the first and second half of a table, or alternate rows."""
    for name in ("german-credit", "adult", "kr-vs-kp", "mushroom"):
        table, target = read(name)
        half = len(table) // 2
        for split, parts in (
            ("halves", (slice(half), slice(half, None))),
            ("alternate", (slice(0, None, 2), slice(1, None, 2))),
        ):
            a, b = (learn(table.select(part), Recipe("tan", target)) for part in parts)

            def work(a: Classifier = a, b: Classifier = b) -> tuple[bool, float, float]:
                answer = diff(a, b, TRUE, aiming(0.01), Budget(60))
                return answer.met, answer.lower, answer.upper

            run = measure(work)
            met, lower, upper = run.result
            print(f"{name:14}{split:10}{lower:.4f} to {upper:.4f} {run.verdict(10, met=met)}", flush=True)


def warm_up() -> None:
    """Load every kernel before the forks."""
    a, b = random_tan(30), random_tan(30, seed=2)
    diff(a, b, TRUE, aiming(0.1), Budget())
    compile_formula(Decision(a, 1), aiming(0.1), Budget())
    compile_formula(Decision(a, 1) ^ Decision(b, 1), aiming(0.3), Budget())


def main(arguments: Sequence[str]) -> None:
    warm_up()
    run_sections([tables, sizes, exact, large, fine, labels, relative, counts, diffs], arguments)


if __name__ == "__main__":
    main(sys.argv[1:])

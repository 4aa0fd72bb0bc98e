"""The targets for queries on compiled values, each beside its baselines. Times are processor time.

python -m scripts.benchmarks diagrams [SECTION...]
"""

import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import kcshell as kc
from kcshell.formats.files import load
from kcshell.reasoning.formulas import Formula
from scripts.benchmarks.common import cpu_timed, random_tan, run_sections

_QUERIES = 1000
_BASELINE_QUERIES = 100
"""The slow baselines are timed on the first so many."""


def _each(ask: Callable[[Any], Any], cases: Sequence[Any]) -> tuple[list[Any], float]:
    """The answers, and the milliseconds for each."""
    ask(cases[0])
    answers, seconds = cpu_timed(lambda: [*map(ask, cases)])
    return answers, 1000 * seconds / len(cases)


def _verdict(reached: bool) -> str:
    return "within" if reached else "MISSED"


def never_worse() -> None:
    """No query is wider or slower on a compiled formula. Each time is the best of five."""
    for size, options in (
        (16, {"exact": True}),
        (30, {"exact": True}),
        (40, {"eps": 0.01}),
        (40, {"eps": 0.001}),
    ):
        model = random_tan(size)
        formula, x = kc.decides(model, "yes"), {feature.name: "1" for feature in model.features}
        compiled, given = kc.compile(formula, **options), kc.feature(model, "x3") == 1
        print(f"{size} features, {options}, {compiled.nodes[1]:,} nodes")
        queries: dict[str, Callable[[Formula], Any]] = {
            "prob": kc.prob,
            "prob --given": partial(kc.prob, given=given),
            "count": kc.count,
            "sat": kc.sat,
            "valid": kc.valid,
            "implies": partial(kc.implies, given),
            "enumerate": partial(kc.enumerate, limit=100),
            "sample": partial(kc.sample, n=1000, seed=0),
            "why": partial(kc.why, row=x),
            "rules": partial(kc.rules, limit=3),
        }
        for name, query in queries.items():
            runs = ([cpu_timed(partial(query, each)) for _ in range(5)] for each in (compiled, formula))
            (ours, fast), (plain, slow) = (min(run, key=lambda pair: pair[1]) for run in runs)
            new, old = (a.upper - a.lower if name.startswith(("prob", "count")) else 0 for a in (ours, plain))
            times = f"{1000 * fast:8.2f} ms against {1000 * slow:8.2f} {_verdict(fast <= slow)}"
            widths = f", width {new:.3g} against {old:.3g} {_verdict(new <= old)}" * bool(new or old)
            print(f"  {name:13}{ours.method[:24]:25}{times}{widths}", flush=True)


def _count_by_hand(function: Any, variables: int) -> int:
    """Over all the variables, in Python's integers. `low` and `high` ignore a complemented edge."""
    counts: dict[int, int] = {}

    def count(node: Any) -> int:
        if (key := int(node)) not in counts:
            plain = 2**variables if node.var is None else (count(node.low) + count(node.high)) // 2
            counts[key] = 2**variables - plain if node.negated else plain
        return counts[key]

    return count(function)


def many() -> None:
    """1,000 queries on an exact TAN of 30 features: 10 times as fast as uncompiled, twice dd by hand."""
    model, random = random_tan(30), np.random.default_rng(0)
    formula = kc.decides(model, "yes")
    compiled = kc.compile(formula, exact=True)
    obdd = compiled.lower.obdd
    cases = [
        [(f"x{i}", int(random.integers(2))) for i in random.choice(30, 3, replace=False)]
        for _ in range(_QUERIES)
    ]
    atoms = [[kc.feature(model, name) == value for name, value in case] for case in cases]
    constraints = [a & (b | c) for a, b, c in atoms]

    def restricted(case: Sequence[tuple[str, int]]) -> Any:
        a, b, c = (obdd.manager.cube(obdd.assignment({name: value})) for name, value in case)
        return obdd.function & (a & (b | c))

    routes: list[tuple[str, Callable[[Formula], Any], Callable[[Any], Any]]] = [
        ("count", lambda f: kc.count(f, exact=True).lower, lambda case: _count_by_hand(restricted(case), 30)),
        ("sat", lambda f: bool(kc.sat(f)), lambda case: restricted(case) != obdd.manager.false),
    ]
    for name, query, by_hand in routes:
        ours, fast = _each(query, [compiled & each for each in constraints])
        plain, slow = _each(query, [formula & each for each in constraints[:_BASELINE_QUERIES]])
        theirs, manual = _each(by_hand, cases[:_BASELINE_QUERIES])
        assert ours[:_BASELINE_QUERIES] == plain == theirs
        print(
            f"{name:6}{fast:7.3f} ms; uncompiled {slow / fast:.1f} times {_verdict(slow >= 10 * fast)}",
            end="",
        )
        print(f"; dd.{compiled.backend} by hand {manual / fast:.1f} times {_verdict(manual >= 2 * fast)}")
        shell = kc.Shell()
        shell["c"], shell["f"] = compiled, formula
        texts = [
            "{} == {} & ({} == {} | {} == {})".format(*(v for pair in case for v in pair)) for case in cases
        ]
        fast = _each(shell.run, [f"{name} c & {text}" for text in texts])[1]
        slow = _each(shell.run, [f"{name} f & {text}" for text in texts[:_BASELINE_QUERIES]])[1]
        print(f"  in a script {fast:.3f} ms each; uncompiled {slow / fast:.1f} times that", flush=True)


def equivalence() -> None:
    """`equiv` of two exact compilations in one order, when first asked: under a millisecond."""
    for size in (10, 20, 30, 36):
        a = kc.compile(kc.decides(random_tan(size), "yes"), exact=True)
        b = kc.compile(~kc.decides(random_tan(size), "no"), exact=True, like=a)
        verdict, seconds = cpu_timed(partial(kc.equiv, a, b))
        assert verdict
        print(f"{a.nodes[0]:10,} nodes {verdict.method} {1000 * seconds:6.3f} ms {_verdict(seconds < 0.001)}")


def loading() -> None:
    """A DDDMP file of a million nodes loads within 3 times the time of `dd.cudd`."""
    import dd.cudd

    compiled = kc.compile(kc.decides(random_tan(36), "yes"), exact=True)
    obdd, manager = compiled.lower.obdd, dd.cudd.BDD()
    manager.configure(reordering=False)
    manager.declare(*sorted(obdd.manager.vars, key=obdd.manager.level_of_var))
    with tempfile.TemporaryDirectory() as folder:
        small, path = Path(folder, "small.dddmp"), Path(folder, "large.dddmp")
        obdd.manager.dump(str(small), [obdd.manager.var(next(iter(manager.vars)))])
        obdd.manager.dump(str(path), [obdd.function])
        load(small)  # and so the kernels
        loaded, ours = cpu_timed(partial(load, path))
        theirs = cpu_timed(partial(manager.load, str(path)))[1]
    assert kc.count(loaded).lower == kc.count(compiled).lower
    print(f"{obdd.nodes:,} nodes {ours:.2f} s against {theirs:.2f} s {_verdict(ours <= 3 * theirs)}")


def main(arguments: Sequence[str]) -> None:
    kc.valid(kc.compile(kc.decides(random_tan(4), "yes")))  # imports what the first query needs
    run_sections([never_worse, many, equivalence, loading], arguments)


if __name__ == "__main__":
    main(sys.argv[1:])

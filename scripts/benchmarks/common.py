"""What the benchmarks share: the public tables, random classifiers, and measuring one job."""

import argparse
import csv
import multiprocessing
import resource
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from kcshell.budget import Budget
from kcshell.formats.files import load
from kcshell.models.classifier import Classifier
from kcshell.models.derivation import classifier_from
from kcshell.models.factors import Factor
from kcshell.models.features import Feature
from kcshell.models.learning.fitting import learn
from kcshell.models.network import Network, Variable
from kcshell.models.recipe import Recipe
from kcshell.models.table import Table
from kcshell.reasoning.formulas import bit

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
TABLES = DATA / "tables"


def index() -> dict[str, dict[str, str]]:
    with (TABLES / "INDEX.tsv").open(encoding="utf-8") as file:
        return {row["file"].split(".")[0]: row for row in csv.DictReader(file, delimiter="\t")}


def read(name: str) -> tuple[Table, str]:
    entry = index()[name]
    table = load(TABLES / entry["file"])
    assert isinstance(table, Table)
    return table, entry["class_column"]


def tan(name: str, **options: Any) -> Classifier:
    table, target = read(name)
    return learn(table, Recipe("tan", target, **options))


def random_tan(size: int, least: float = 0.05, seed: int = 1) -> Classifier:
    """Boolean features on a random recursive tree, with probabilities from `least` to 1 - `least`."""
    random = np.random.default_rng(seed)
    variables = [Variable(Feature("class", ("no", "yes")), (), np.array([0.5, 0.5]))]
    for i in range(size):
        parents = ("class", f"x{random.integers(i)}") if i else ("class",)
        chances = random.uniform(least, 1 - least, (2,) * len(parents))
        variables.append(Variable(bit(f"x{i}"), parents, np.stack([chances, 1 - chances], axis=-1)))
    return classifier_from(Network(tuple(variables)), "class", None, Budget())


def random_pairs(random: np.random.Generator, size: int = 20, pairs: int = 60) -> Classifier:
    """Like a boosted additive model: rising main effects of 2 to 12 values, and weaker tables on pairs."""
    arities = random.integers(2, 13, size)
    features = [Feature(f"x{i}", tuple(map(str, range(arity)))) for i, arity in enumerate(arities)]
    tables = {(i,): np.sort(random.normal(0, 0.5, arity)) for i, arity in enumerate(arities)}
    for i, j in random.permutation(list(combinations(range(size), 2)))[:pairs]:
        tables[i, j] = random.normal(0, 0.08, (arities[i], arities[j]))
    factors = (
        Factor(tuple(f"x{i}" for i in scope), np.stack([np.zeros_like(table), table], axis=-1))
        for scope, table in tables.items()
    )
    return Classifier(Feature("class", ("no", "yes")), tuple(features), tuple(factors))


def cpu_timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def best_time(work: Callable[[], Any]) -> tuple[Any, float]:
    """A job of under a second is run three times, for the best time."""
    result, seconds = timed(work)
    return result, min([seconds, *(timed(work)[1] for _ in range(2) if seconds < 1)])


@dataclass(frozen=True)
class Measured:
    result: Any
    seconds: float
    gigabytes: float

    def verdict(self, seconds: float, gigabytes: float = np.inf, met: bool = True) -> str:
        """The figures, and whether they reach their target."""
        reached = met and self.seconds <= seconds and self.gigabytes <= gigabytes
        target = f"{seconds:g} s" + f", {gigabytes:g} GB" * (gigabytes < np.inf)
        return f"{self.seconds:8.3f} s {self.gigabytes:5.2f} GB  {'within' if reached else 'MISSED'} {target}"


def measure(work: Callable[[], Any]) -> Measured:
    """Run in a fork, so that the peak memory, the interpreter's included, is this job's own."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run() -> None:
        result, seconds = best_time(work)
        sender.send(Measured(result, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20))

    process = context.Process(target=run)
    process.start()
    sender.close()
    measured: Measured = receiver.recv()
    process.join()
    return measured


def run_sections(sections: Sequence[Callable[[], None]], arguments: Sequence[str]) -> None:
    """Run the sections that the command line names, or all, each under its docstring."""
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser()
    parser.add_argument("sections", nargs="*", choices=[[], *by_name], metavar="|".join(by_name))
    chosen = parser.parse_args(arguments).sections or by_name
    if not TABLES.is_dir():
        print("skipping the benchmark: the public data in ../shared/data is absent")
        return
    for name in chosen:
        print(f"\n{name}: {by_name[name].__doc__}", flush=True)
        by_name[name]()

"""kcshell's searches beside CP-SAT and HiGHS, and a count under clauses beside ApproxMC.

    python -m scripts.benchmarks solvers [PATTERN...] [--seed N] [--timeout S] [--peers [NAME...]] [--list]

Times are processor seconds, with encoding but without imports. The ratio is kcshell's time over the best
peer's. An unfinished run counts as the time that it used, so its ratio is only a bound. The exit status is 1
if two finished answers differ.
"""

import argparse
import itertools
import os
import pickle
import secrets
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import cache, partial
from typing import Any

import numpy as np

import kcshell as kc
from kcshell.budget import Budget, without_methods
from kcshell.errors import BudgetError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature, Instance
from kcshell.models.learning.fitting import learn
from kcshell.models.recipe import Recipe
from kcshell.reasoning.formulas import Decision, Formula, all_of, any_of, member
from scripts.benchmarks import common
from scripts.benchmarks.solver_peers import MODULES, UNFINISHED, Score, Search

Random = np.random.Generator
Clauses = Sequence[Sequence[tuple[str, int]]]
read = cache(common.read)


@dataclass(frozen=True)
class Contest:
    """`ours` gives kcshell's answer in the form that the peers give theirs, or `UNFINISHED`."""

    ours: Callable[[Budget], Any]
    search: Search


def _tan(name: str, features: int | None = None, rows: Any = slice(None)) -> Classifier:
    table, target = read(name)
    names = features and tuple(column.name for column in table.columns[:features])
    return learn(table.select(rows), Recipe("tan", target, names or None))


def score(model: Classifier, winner: int, loser: int, copies: Mapping[str, str] = {}) -> Score:
    """Where one label beats another, reading `copies` in place of some features."""
    scores = model.scores
    tables = [
        (tuple(copies.get(name, name) for name in scope), (t[..., winner] - t[..., loser]) / scores.scale)
        for scope, t in (((), scores.bias), *scores.tables)
    ]
    return sum(t for scope, t in tables if not scope), [(scope, t) for scope, t in tables if scope]


def arities(model: Classifier) -> dict[str, int]:
    return {feature.name: feature.arity for feature in model.features}


def _verdict(verdict: kc.Verdict, witnessed: kc.Outcome) -> bool | str:
    return UNFINISHED if verdict.outcome is kc.Outcome.UNKNOWN else verdict.outcome is witnessed


@dataclass(frozen=True)
class Setting:
    """A model, an instance, and random clauses of three literals that the instance satisfies."""

    model: Classifier
    own: dict[str, int]
    clauses: Clauses
    given: Formula
    row: Instance
    label: int

    @classmethod
    def of(cls, model: Classifier, random: Random, count: int = 0, index: int | None = None) -> "Setting":
        features = {feature.name: feature for feature in model.features}
        if model.training is None:
            row: Instance = {name: f.values[random.integers(f.arity)] for name, f in features.items()}
        else:
            row = model.training.row(int(random.integers(len(model.training))) if index is None else index)
        own = {name: feature.index(row[name]) for name, feature in features.items()}
        drawn = (
            [(str(name), int(random.integers(2))) for name in random.choice(list(own), 3, replace=False)]
            for _ in itertools.count()
        )
        clauses = list(itertools.islice((c for c in drawn if any(own[n] == v for n, v in c)), count))
        given = all_of(any_of(member(features[n], [features[n].values[v]]) for n, v in c) for c in clauses)
        return cls(model, own, clauses, given, row, int(model.decide(own, 1)[0]))

    def search(self, kind: str, scores: Sequence[Score] | None = None) -> Search:
        """By default, the scores are those of the decided label's rivals."""
        rivals = (rival for rival in range(len(self.model.labels)) if rival != self.label)
        scores = scores or [score(self.model, rival, self.label) for rival in rivals]
        return Search(kind, arities(self.model), scores, self.clauses, self.own)

    def ask(self, command: Callable[..., Any], budget: Budget, *arguments: Any, **options: Any) -> Any:
        return command(*arguments, given=self.given, budget=budget, **options)


def implies(name: str, random: Random) -> Contest:
    """A strict threshold of one TAN, and a lax one of the TAN without 2% of the rows."""
    strict = replace(_tan(name), threshold=(1, 0.99))
    lax = replace(_tan(name, rows=random.random(len(read(name)[0])) > 0.02), threshold=(1, 0.01))
    return Contest(
        lambda b: _verdict(kc.implies(Decision(strict, 1), Decision(lax, 1), budget=b), kc.Outcome.FAILS),
        Search("feasible", arities(strict), [score(strict, 1, 0), score(lax, 0, 1)]),
    )


def sat(s: Setting, random: Random) -> Contest:
    return Contest(
        lambda budget: _verdict(s.ask(kc.sat, budget, Decision(s.model, 1 - s.label)), kc.Outcome.HOLDS),
        s.search("feasible"),
    )


def flip(s: Setting, random: Random) -> Contest:
    """To a random other label, which must beat all the rest."""
    labels = range(len(s.model.labels))
    to = int(random.choice([label for label in labels if label != s.label]))

    def ours(budget: Budget) -> Any:
        found = s.ask(kc.flip, budget, s.model, s.row, to=s.model.labels[to] if len(labels) > 2 else None)
        return found.distance if found.met else UNFINISHED

    return Contest(ours, s.search("flip", [score(s.model, to, other) for other in labels if other != to]))


def _two_inputs(s: Setting, feature: Feature, *more: Score) -> Search:
    """The second label is decided, but not once the feature takes the value of its copy."""
    copies = {feature.name: "copy"}
    copied = [[(copies.get(n, n), v) for n, v in c] for c in s.clauses if feature.name in dict(c)]
    scores = [score(s.model, 1, 0), score(s.model, 0, 1, copies), *more]
    return Search("feasible", {**arities(s.model), "copy": feature.arity}, scores, [*s.clauses, *copied])


def independent(s: Setting, random: Random) -> Contest:
    feature = s.model.features[random.integers(len(s.own))]
    return Contest(
        lambda budget: _verdict(s.ask(kc.independent, budget, s.model, feature.name), kc.Outcome.FAILS),
        _two_inputs(s, feature),
    )


def monotone(s: Setting, random: Random) -> Contest:
    feature = s.model.features[random.integers(len(s.own))]
    ranks, arguments = np.arange(feature.arity), (s.model, feature.name, s.model.labels[1])
    return Contest(
        lambda b: _verdict(s.ask(kc.monotone, b, *arguments, order=feature.values), kc.Outcome.FAILS),
        _two_inputs(s, feature, (-1, [(("copy",), ranks), ((feature.name,), -ranks)])),
    )


def why(s: Setting, random: Random) -> Contest:
    def ours(budget: Budget) -> Any:
        found = s.ask(kc.why, budget, s.model, s.row)
        return sorted(found.reasons[0]) if found.met else UNFINISHED

    return Contest(ours, s.search("reason"))


def smallest(s: Setting, random: Random) -> Contest:
    def ours(budget: Budget) -> Any:
        found = s.ask(kc.why, budget, s.model, s.row, smallest=True)
        return len(found.reasons[0]) if found.met else UNFINISHED

    return Contest(ours, s.search("smallest"))


def count(s: Setting, random: Random) -> Contest:
    """An answer is an interval at least as narrow as ApproxMC's, which is a factor of 1.8 each way."""

    def ours(budget: Budget) -> Any:
        found = s.ask(kc.count, budget, Decision(s.model, 1 - s.label))
        return (found.lower, found.upper) if found.upper <= 1.8**2 * found.lower else UNFINISHED

    return Contest(ours, s.search("count"))


Job = Callable[[Setting, Random], Contest]


def _posed(job: Job, model: Callable[[Random], Classifier], **options: Any) -> Callable[[Random], Contest]:
    return lambda random: job(Setting.of(model(random), random, **options), random)


def cases() -> Iterator[tuple[str, Callable[[Random], Contest]]]:
    def table(name: str, features: int | None = None) -> Callable[[Random], Classifier]:
        return lambda _: _tan(name, features)

    for name in ("moviereview", "dna"):
        yield f"implies-{name}", partial(implies, name)
    for job, clauses in itertools.product((sat, flip), (120, 200, 300)):
        yield f"{job.__name__}-clauses{clauses}", _posed(job, table("jester", 60), count=clauses)
    for job, letter in itertools.product((independent, smallest), "abc"):
        yield f"{job.__name__}-clauses200{letter}", _posed(job, table("jester", 60), count=200)
    for index in (3, 500):
        yield f"smallest-moviereview{index}", _posed(smallest, table("moviereview"), index=index)
    for name in ("moviereview", "splice", "soybean"):
        yield f"smallest-{name}", _posed(smallest, table(name))
    for letter in "ab":
        yield f"flip-soybean-{letter}", _posed(flip, table("soybean"))
    for job in (why, flip, monotone):
        yield f"{job.__name__}-pairs", _posed(job, common.random_pairs)
    yield "count-clauses120", _posed(count, table("jester", 60), count=120)


def _ours(contest: Contest, seconds: float) -> tuple[Any, float]:
    start, answer = time.process_time(), UNFINISHED
    with suppress(BudgetError):
        answer = contest.ours(Budget(seconds))
    return answer, time.process_time() - start


def _theirs(peer: str, search: Search, seconds: float) -> tuple[Any, float]:
    command = [sys.executable, "-c", "from scripts.benchmarks.solver_peers import serve; serve()"]
    question, before = pickle.dumps((peer, search, seconds)), os.times().children_user
    with suppress(subprocess.TimeoutExpired):
        run = subprocess.run(command, input=question, stdout=subprocess.PIPE, check=True, timeout=seconds + 5)
        answer, spent = pickle.loads(run.stdout)
        return answer, spent
    return UNFINISHED, os.times().children_user - before


def _agree(ours: Any, theirs: Any) -> bool:
    if UNFINISHED in (ours, theirs):
        return True
    return bool(ours[0] / 1.8 <= theirs <= ours[1] * 1.8 if isinstance(ours, tuple) else ours == theirs)


def _compare(name: str, contest: Contest, peers: Sequence[str], seconds: float) -> tuple[float | None, bool]:
    """Print one line. Returns the ratio, if anyone finished, and whether the answers agree."""
    (answer, spent), search = _ours(contest, seconds), contest.search
    if isinstance(answer, list):  # deletion in this order ends at our reason just if that is a minimal one
        search = replace(search, own=dict(sorted(search.own.items(), key=lambda item: item[0] in answer)))
    fit = (peer for peer in peers if (peer == "ApproxMC") == (search.kind == "count"))
    runs = {"kcshell": (answer, spent), **{peer: _theirs(peer, search, seconds) for peer in fit}}
    finished = {who: found for who, (found, _) in runs.items() if found != UNFINISHED}
    best = min((used for who, (_, used) in runs.items() if who != "kcshell"), default=None)
    ratio = spent / best if best and finished else None
    first = next(iter(finished.values()), UNFINISHED)
    agreed = all(_agree(first, found) for found in list(finished.values())[1:])
    times = (f"{'>' * (w not in finished)}{runs[w][1]:.3f}" if w in runs else "" for w in ("kcshell", *peers))
    shown = f"{len(first)} features" if isinstance(first, list) else first
    print(f"{name:26}", *(f"{text:>9}" for text in times), f"{ratio:7.2f}" if ratio else " " * 7, end="  ")
    print(shown if agreed else f"DIFFERENT: {finished}", flush=True)
    return ratio, agreed


def _warm_up(names: Sequence[str]) -> None:
    """Load the kernels and libraries, on other inputs than those measured."""
    random = np.random.default_rng(0)
    for job in (sat, flip, independent, monotone, why, smallest, count):
        if any(name.startswith((job.__name__, "implies" if job is sat else job.__name__)) for name in names):
            for model, clauses in (
                (_tan("jester", 12), 0),
                (_tan("jester", 60), 250),
                (common.random_pairs(random), 0),
            ):
                _ours(job(Setting.of(model, random, clauses), random), 0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("patterns", nargs="*", default=["*"], help="names of cases, with wildcards")
    add("--seed", type=int, default=secrets.randbelow(10**6), help="fresh by default")
    add("--timeout", type=float, default=10, help="seconds for each run; 10 by default")
    add("--peers", nargs="*", choices=MODULES, default=list(MODULES), help="all by default")
    add("--without", nargs="+", default=[], metavar="METHOD", help="switch these methods off")
    add("--list", action="store_true", help="only name the cases")
    options = parser.parse_args()
    chosen = {name: make for name, make in cases() if any(fnmatch(name, p) for p in options.patterns)}
    if not chosen:
        parser.error("no case has such a name; --list names them")
    if options.list or not common.TABLES.is_dir():
        print("\n".join(chosen) if options.list else "skipping the benchmark: ../shared/data is absent")
        return
    print(f"{f'seed {options.seed}':26}", *(f"{who:>9}" for who in ("kcshell", *options.peers)), "  ratio")
    results = {}
    with without_methods(*options.without):
        _warm_up(list(chosen))
        for name, make in chosen.items():
            contest = make(np.random.default_rng([options.seed, *name.encode()]))
            results[name] = _compare(name, contest, options.peers, options.timeout)
    if ratios := [ratio for name, (ratio, _) in results.items() if ratio and not name.startswith("count")]:
        mean = statistics.geometric_mean(ratios)
        print(f"searches: geometric mean {mean:.2f} (target 0.5), worst {max(ratios):.2f} (target 1.5)")
    sys.exit(not all(agreed for _, agreed in results.values()))


if __name__ == "__main__":
    main()

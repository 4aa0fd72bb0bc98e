"""Random claims about models too large to enumerate, where the checker is the only oracle."""

import csv
import random
from collections import Counter
from pathlib import Path

import kcshell as kc
from tests.checker.samples import Claims, bif, certify, check, one_by_one
from tests.checker.trials import FAULT, vouches

TABLES = Path(__file__).resolve().parents[3] / "shared" / "data" / "tables"
WIDE = ("splice", "jester", "dna", "moviereview")


def synthetic(chooser, folder, size):
    """A tree-augmented network, and the same under a threshold or with a feature hidden."""
    labels = ["no", "yes", "maybe"][: chooser.choice([2, 2, 3])]
    values = {f"x{i}": chooser.choice([["0", "1"], ["0", "1"], ["lo", "mid", "hi"]]) for i in range(size)}
    names, parents = list(values), {"y": []}
    for place, name in enumerate(names):
        parents[name] = ["y", *chooser.sample(names[:place], min(place, chooser.choice([0, 1, 1])))]
    weights = chooser.choice([[1, 1, 3], range(1, 30), range(20, 30), range(40)])
    (folder / "m.bif").write_text(bif(chooser, {"y": labels, **values}, parents, weights))
    del values[names[-1]]
    other = "--label yes --threshold 0.7" if len(labels) == 2 else f"--features {', '.join(values)}"
    lines = ['net = load "m.bif"', "m = classifier net --class y", f"n = classifier m {other}"]
    return lines, kc.classifier(kc.load(folder / "m.bif"), "y")


def public(chooser, name):
    with (TABLES / "INDEX.tsv").open(encoding="utf-8") as file:
        entry = next(
            row for row in csv.DictReader(file, delimiter="\t") if row["file"].startswith(f"{name}.")
        )
    path, target, kind = TABLES / entry["file"], entry["class_column"], chooser.choice(["nb", "tan"])
    lines = [f'd = load "{path}"', f"m = learn {kind} d --class {target}"]
    return [*lines, f"n = learn {kind} d --class {target} --alpha 2"], kc.learn(kc.load(path), target, kind)


def near_the_edge(claims, model):
    """A minimal reason is a claim that only just holds, and with a value less it only just fails."""
    chooser = claims.random
    instance = {name: chooser.choice(own) for name, own in claims.values.items()}
    reason = kc.why(model, {name.strip("`"): value for name, value in instance.items()})
    names = [f"`{condition.feature.name}`" for condition in reason.rules[0].conditions]
    tests = [f"{name} == {instance[name]}" for name in chooser.sample(names, len(names))]
    for kept in (tests, tests[1:], tests[2:]):
        term, decision = " & ".join(kept) or "true", f"{claims.model()} == {reason.decision}"
        yield f"assert implies {term}, {decision}{claims.given()}"
    yield f"assert {chooser.choice([claims.independence, claims.monotonicity])()} --given {term}"
    listed = ", ".join(f"{name}={value}" for name, value in instance.items())
    yield f"assert robust m, {{{listed}}} --radius {chooser.randint(1, 4)}{claims.given()}"


def large_script(seed, folder, size=None):
    chooser = random.Random(seed)
    if size is None and seed % 2 and TABLES.is_dir():
        lines, model = public(chooser, WIDE[seed // 2 % len(WIDE)])
    else:
        lines, model = synthetic(chooser, folder, size or chooser.choice([60, 60, 100, 200, 400, 1000]))
    values = {f"`{feature.name}`": list(feature.values) for feature in model.features}
    claims = Claims(chooser, list(model.labels), values, [], ["m", "uniform"])
    lines += ["set timeout 3", *near_the_edge(claims, model), *(claims.verdict() for _ in range(8))]
    if len(values) <= 100:
        level = chooser.choice(["<= 0.9", ">= 0.1", "< 0.5", ">= 0.4"])
        lines.append(f"assert prob {claims.decision()} --under m{claims.given()} {level}")
    return [*lines, f"assume {claims.constraint()}", *near_the_edge(claims, model)]


def run_large(seed, folder, size=None):
    """Counts the claims by outcome and by whether they have evidence, which the checker must accept."""
    _, whole, output = certify(large_script(seed, folder, size), folder)
    assert FAULT not in output, f"seed {seed}, in {folder}\n{output[-500:]}"
    tally = Counter()
    for certificate in one_by_one(whole):
        (claim,) = certificate["claims"]
        tally[claim["outcome"], "certified" if claim["evidence"] is not None else claim["reason"]] += 1
        if claim["evidence"] is not None:
            _, output = check(certificate, folder)
            assert vouches(output), f"seed {seed}, in {folder}\n{output[-500:]}"
    return tally

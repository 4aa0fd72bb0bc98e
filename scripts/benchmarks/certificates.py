"""How many assertions are certified, and what certifying and checking cost. All times are processor time."""

import io
import json
import re
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import kcshell as kc
import kcshell_check
from kcshell.models.classifier import Classifier
from kcshell.models.table import Table
from kcshell.shell import cli
from kcshell.shell.views.conditions import spell_condition
from scripts.benchmarks.common import TABLES, index, random_tan, read, run_sections

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def _quietly(main: Callable[[list[str]], int], *arguments: object) -> tuple[str, float]:
    start = time.process_time()
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()):
        main([*map(str, arguments)])
    return output.getvalue(), time.process_time() - start


def _run(name: str, script: Path) -> Counter[str]:
    """Prints the script's figures, and counts what became of each assertion that holds."""
    path = script.with_suffix(".json")
    _, certifying = _quietly(cli.main, "--keep-going", "--certify", path, "--certify-rows", script)
    _, plain = _quietly(cli.main, "--keep-going", script)
    output, checking = _quietly(kcshell_check.main, path)
    results = re.findall(r"^  (CONFIRMED|REFUTED|NO EVIDENCE|WRONG EVIDENCE)$", output, re.MULTILINE)
    tally = Counter(
        claim["reason"] if claim["evidence"] is None else f"{result.lower()} ({_sort(claim['kind'])})"
        for claim, result in zip(json.loads(path.read_bytes())["claims"], results, strict=True)
        if claim["outcome"] == "holds"
    )
    print(
        f"{name:<26}{results.count('CONFIRMED'):>3} of {tally.total():>2} confirmed; script {plain:5.2f} s, "
        f"certifying {certifying:5.2f} s ({certifying / plain:.1f} times); checking {checking:5.2f} s",
        flush=True,
    )
    return tally


def _sort(kind: str) -> str:
    return "numbers" if kind == "compare" else "verdicts"


def _run_lines(name: str, lines: list[str]) -> Counter[str]:
    with TemporaryDirectory() as folder:
        script = Path(folder) / "script.kc"
        script.write_text("\n".join(["set timeout 60", *lines]), "utf-8")  # a busy machine loses no evidence
        return _run(name, script)


def _summarise(tallies: list[Counter[str]]) -> None:
    for result, count in sum(tallies, Counter[str]()).most_common():
        print(f"{count:>5} {result}")


def examples() -> None:
    """the assertions of the examples"""
    with TemporaryDirectory() as folder:
        scripts = sorted(shutil.copytree(EXAMPLES, Path(folder) / "examples").glob("*.kc"))
        scripts = [path for path in scripts if "assert " in path.read_text("utf-8")]
        for path in scripts:  # so that imports and kernels are not timed
            _quietly(cli.main, "--certify", path.with_suffix(".json"), path)
        _summarise([_run(path.name, path) for path in scripts])


def _learning(name: str) -> tuple[Table, Classifier, list[str]]:
    table, target = read(name)
    lines = [f'd = load "{TABLES / index()[name]["file"]}"', f"m = learn tan d --class `{target}`"]
    return table, kc.learn(table, target), lines


def _reason(model: Classifier, table: Table, row: int) -> tuple[list[str], str]:
    """The conditions of a sufficient reason, and its decision."""
    reason = kc.why(model, table.row(row))
    return [*map(spell_condition, reason.rules[0].conditions)], json.dumps(reason.decision)


def _implication(conditions: list[str], label: str) -> str:
    return f"assert implies {' & '.join(conditions) or 'true'}, m == {label}"


def _assertions(model: Classifier, table: Table) -> Iterator[str]:
    """Few properties hold of every input, so some are asserted of those that meet most of a reason."""
    for row in (0, 1):
        conditions, label = _reason(model, table, row)
        yield _implication(conditions, label)
        yield f"assert robust m, d[{row}] --radius {row + 1}"
        feature = [feature for feature in model.features if feature.arity > 1][row]
        first, second = map(json.dumps, feature.values[:2])
        for way in ("", "--decreasing") if feature.numeric else (f"--order {first}, {second}",):
            yield f"assert monotone m, `{feature.name}` --label {label} {way}"
        yield f"assert independent m, `{feature.name}` --given {' & '.join(conditions[1:]) or 'true'}"


def tables() -> None:
    """reasons and properties of a TAN of each public table; 99% should be certified, in twice the time"""
    tallies = []
    for name in index():
        table, model, lines = _learning(name)
        tallies.append(_run_lines(f"{name}, {len(model.features)}", [*lines, *_assertions(model, table)]))
    _summarise(tallies)


def checking() -> None:
    """a reason at 1,000 features should check in 1 s, and a probability of width 0.01 at 60 in 10 s"""
    table, model, lines = _learning("moviereview")
    _run_lines("a reason", [*lines, _implication(*_reason(model, table, 3))])
    for name, least in (("strong", 0.05), ("weak", 0.35)):
        with TemporaryDirectory() as folder:
            kc.save(model := random_tan(60, least), path := Path(folder) / "m.bif")
            lines = [f'net = load "{path}"', "m = classifier net --class `class`"]
            _run_lines(f"both ends, {name} features", [*lines, *_both_ends(model, "yes")])
    _, model, lines = _learning("splice")
    _run_lines("both ends, splice", [*lines, *_both_ends(model, "EI")])


def _both_ends(model: Classifier, label: str) -> list[str]:
    bounds = kc.prob(kc.decides(model, label), eps=0.002)
    middle = float(bounds.lower + bounds.upper) / 2
    return [
        f"assert prob m == {label} {side}"
        for side in (f">= {middle - 0.005:.4f}", f"<= {middle + 0.005:.4f}")
    ]


if __name__ == "__main__":
    run_sections([examples, tables, checking], sys.argv[1:])

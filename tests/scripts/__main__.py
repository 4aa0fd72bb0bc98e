"""python -m tests.scripts --answers 100000 --seed 1"""

import argparse
import gc
import itertools
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from tests.scripts.gates.generator import run_gate
from tests.scripts.generator import run_script
from tests.scripts.script import OUTCOMES


def table(tally):
    commands = sorted({command for command, _ in tally})
    rows = [[command, *(tally[command, outcome] for outcome in OUTCOMES)] for command in commands]
    rows.append(["all", *(sum(tally[command, outcome] for command in commands) for outcome in OUTCOMES)])
    return "\n".join(
        f"{name:<13}" + "".join(f"{n:>11}" for n in row) for name, *row in [["", *OUTCOMES], *rows]
    )


def main():
    parser = argparse.ArgumentParser(description="Check the answers of random scripts against enumeration.")
    parser.add_argument(
        "--answers", type=int, default=10_000, help="run whole scripts until there are this many"
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="of the first script; the others count up from it"
    )
    parser.add_argument(
        "--failures", type=int, default=5, help="stop after this many scripts with a wrong answer"
    )
    parser.add_argument("--gates", action="store_true", help="check assertions against raw rows")
    parser.add_argument("--compiled", action="store_true", help="ask mostly about coarsely compiled values")
    parser.add_argument("--mixed", action="store_true", help="take the plain kind and those two in turn")
    options, tally, failures = parser.parse_args(), Counter(), 0
    gc.set_threshold(50_000, 20, 100)
    for seed in itertools.count(options.seed):
        folder = Path(tempfile.mkdtemp(prefix=f"kcshell-script-{seed}-"))
        gates, compiled = (
            (seed % 3 == 1, seed % 3 == 2) if options.mixed else (options.gates, options.compiled)
        )
        try:
            tally += run_gate(seed, folder) if gates else run_script(seed, folder, compiled)
            shutil.rmtree(folder)
        except Exception:
            failures += 1
            print(f"{traceback.format_exc(limit=-2)}the script is {folder / 'script.kc'}\n", flush=True)
        if tally.total() + failures >= options.answers or failures >= options.failures:
            break
    print(table(tally))
    print(f"{tally.total():,} right answers; {failures} of {seed - options.seed + 1:,} scripts went wrong")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())

"""Time every command, through a script and through Python, beside a peer or a baseline; rank the gaps.

    python -m scripts.benchmarks                             the whole survey
    python -m scripts.benchmarks -i star -j 'why*' flip      some of its cells
    python -m scripts.benchmarks --scale [rows]              the cost of an input ten times as large
    python -m scripts.benchmarks compiling [SECTION...]      one topic's own targets

The ratio is the slower route's time over the strongest baseline's, which is marked if it proves its answer.
Starting the shell is not counted.
"""

import argparse
import math
import runpy
import sys
import time
from fnmatch import fnmatch
from pathlib import Path

from kcshell.budget import without_methods
from scripts.benchmarks.common import TABLES
from scripts.benchmarks.jobs import JOBS
from scripts.benchmarks.survey import SCALES, Survey
from scripts.benchmarks.workloads import SOURCES, Public

TOPICS = sorted(
    path.stem
    for path in Path(__file__).parent.glob("[!_]*.py")
    if 'if __name__ == "__main__"' in path.read_text("utf-8")
)


def main() -> None:
    if sys.argv[1:] and sys.argv[1] in TOPICS:
        sys.modules.pop(topic := f"{__package__}.{sys.argv.pop(1)}", None)  # the survey may share its peers
        runpy.run_module(topic, run_name="__main__")
        return
    parser = argparse.ArgumentParser(
        prog="python -m scripts.benchmarks",
        description=__doc__,
        epilog=f"topics: {' '.join(TOPICS)}\n\njobs: {' '.join(job.name for job in JOBS)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "-i", "--inputs", nargs="+", choices=SOURCES, default=SOURCES, metavar="NAME", help=", ".join(SOURCES)
    )
    add("-j", "--jobs", nargs="+", default=["*"], metavar="PATTERN", help="names of jobs, with wildcards")
    add("--seed", type=int, default=0, help="another seed gives other tables, classes and constraints")
    add("--timeout", type=float, default=2, help="seconds for each statement or baseline; 2 by default")
    add("--processes", type=int, default=1, help="how many inputs to take at once; 1 by default")
    add("--minutes", type=float, default=math.inf, help="begin no job after this long")
    add("--cpu", action="store_true", help="count processor time, in budgets too, for a busy machine")
    add("--scale", nargs="*", choices=SCALES, help="compare with ten times as many of these; by default all")
    add("--without", nargs="+", default=[], metavar="METHOD", help="switch these methods off")
    options = parser.parse_args()
    with without_methods(*options.without):
        _survey(parser, options)


def _survey(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    jobs = [job for job in JOBS if any(fnmatch(job.name, pattern) for pattern in options.jobs)]
    if not jobs:
        parser.error("no job has such a name; --help lists them")
    survey = Survey(jobs, options.seed, options.timeout, options.cpu, time.monotonic() + 60 * options.minutes)
    survey.warm_up()
    if options.scale is not None:
        survey.scale(options.scale or list(SCALES))
        return
    sources = {name: SOURCES[name] for name in options.inputs}
    if not TABLES.is_dir():
        print("skipping the public tables, since ../shared/data is absent")
        sources = {name: source for name, source in sources.items() if not isinstance(source, Public)}
    survey.commands([*sources], options.processes)


if __name__ == "__main__":
    main()

"""The `kcshell` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import cast

from kcshell import budget
from kcshell.shell import interrupts
from kcshell.shell.commands import COMMANDS
from kcshell.shell.interpreter import Interpreter, Status, Stop
from kcshell.shell.language.script import read_lines, split_lines
from kcshell.shell.output.terminal import Terminal
from kcshell.shell.reports.summary import UNFINISHED, save_report
from kcshell.shell.session import Session
from kcshell.shell.transcript import Entry, Transcript

FIRST_RUN = (
    "compiling numerical kernels, which takes some seconds; "
    "if every run does so, set NUMBA_CACHE_DIR to a folder that can keep them"
)


def main(argv: Sequence[str] | None = None) -> int:
    options = _parse_arguments(sys.argv[1:] if argv is None else argv)
    terminal = Terminal(options.json)
    interpreter = Interpreter(Session(options.seed), terminal, keep_going=options.keep_going)
    if not _reported(interpreter, options, finished=False):
        return interpreter.status
    if options.interactive or (not options.scripts and _at_terminal()):
        interrupts.wait_for_compiler()
    announce = partial(terminal.note, FIRST_RUN)
    budget.on_first_compilation.append(announce)
    try:
        with suppress(Stop):
            for script in options.scripts:
                _run(interpreter, script)
        if options.interactive or not options.scripts:
            interpreter.keep_going |= options.interactive and not _at_terminal()
            with suppress(Stop):
                _run(interpreter, None)
    finally:
        with suppress(ValueError):  # the compiler may have emptied the list
            budget.on_first_compilation.remove(announce)
    interpreter.summarise()
    _reported(interpreter, options, finished=True)
    return interpreter.status


def _reported(interpreter: Interpreter, options: argparse.Namespace, *, finished: bool) -> bool:
    """Write the reports that are wanted, and say whether all is well. JUnit has any error in the page."""
    saved = True
    certify = partial(_save_certificate, rows=options.certify_rows)
    for save, path in (
        (certify, options.certify),
        (_save_page, options.report),
        (_save_junit, options.junit),
    ):
        try:
            if path is not None:
                save(interpreter, path, finished)
        except (Exception, KeyboardInterrupt) as error:
            with suppress(Stop):
                interpreter.fail(error)
            saved = False
    return saved


def _save_certificate(interpreter: Interpreter, path: Path, finished: bool, rows: bool) -> None:
    from kcshell.shell.reports.certificates import Certifier

    if not finished:
        Certifier(interpreter.session, path, rows)
    elif isinstance(certifier := interpreter.session.transcript.follower, Certifier):
        stopped = interpreter.status == Status.INTERRUPTED
        interpreter.terminal.aside(certifier.finish(broken=stopped, hurried=stopped))


def _save_page(interpreter: Interpreter, path: Path, finished: bool) -> None:
    from kcshell.shell.reports import page

    if finished:
        page.save_session(path, interpreter.session, COMMANDS, Path())
    else:
        page.save(path, Transcript([Entry("", "", [UNFINISHED.details], "error")]))


def _save_junit(interpreter: Interpreter, path: Path, finished: bool) -> None:
    save_report([*interpreter.assertions, *interpreter.errors] if finished else [UNFINISHED], path)


def _at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _run(interpreter: Interpreter, script: Path | str | None) -> None:
    """Run a file, the text of -e, or else standard input."""
    if interpreter.session.finished:
        return
    try:
        if isinstance(script, Path):
            interpreter.run_file(script)
        elif script is not None:
            interpreter.run(split_lines(script))
        elif _at_terminal():
            from kcshell.shell.repl.prompt import run_repl
            from kcshell.shell.repl.warming import warming

            interpreter.summarise()
            with warming():
                run_repl(interpreter)
        elif sys.stdin is not None:
            interpreter.run(read_lines(cast(io.BufferedReader, sys.stdin.buffer)), "<stdin>")
    except Stop:
        raise
    except (Exception, KeyboardInterrupt) as error:
        interpreter.fail(error)


def _seed(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError("the seed is a whole number, 0 or more")
    return int(text)


def _report_path(text: str) -> Path:
    if text.lower().endswith(".kc"):
        raise argparse.ArgumentTypeError(
            f"{text!r} is a script; name the report first, as in --junit out.xml or --report out.html"
        )
    return Path(text)


def _parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="kcshell",
        usage="kcshell [options] [FILE.kc | -e STATEMENT]...",
        description="Reason, with proof, about Bayesian network classifiers. Try `kcshell -e help`.",
        epilog="Exit status: 130 interrupted, 2 an error, 1 an assertion failed, 3 a budget ran out, else 0.",
    )
    add = parser.add_argument
    add("rest", nargs=argparse.REMAINDER, metavar="FILE.kc", help="scripts; with none, the REPL or stdin")
    add("-e", dest="scripts", action="append", default=[], metavar="STATEMENT", help="run a statement")
    add("-i", dest="interactive", action="store_true", help="stay in the REPL afterwards")
    add("--json", action="store_true", help="print one JSON object per statement")
    add("--seed", type=_seed, metavar="N", help="make sampling repeatable")
    add("--keep-going", action="store_true", help="go on after errors")
    add("--junit", type=_report_path, metavar="FILE", help="write the assertions as JUnit XML")
    add("--report", type=_report_path, metavar="FILE", help="write the HTML report, however the run ends")
    add(
        "--certify",
        type=_report_path,
        metavar="FILE",
        help="write the assertions' evidence for kcshell-check",
    )
    add("--certify-rows", action="store_true", help="let the certificate hold the rows that a claim counts")
    options = parser.parse_args(argv)
    while options.rest:  # one file at a time, so that files and -e keep their order
        file, *rest = options.rest
        if file != "--":
            options.scripts = [*options.scripts, Path(file)]
        parser.parse_args(rest, options)
    if options.certify_rows and options.certify is None:
        parser.error("--certify-rows goes with --certify FILE")
    return options

"""The assertions of a run, as its last lines and as a report for CI."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from kcshell.formats.junit import Check
from kcshell.shell.output.numbers import plural

UNFINISHED = Check("the run finishes", "error", "kcshell is still running, or was killed")
"""The report holds this from the start, so that an earlier run's is never taken for this one's."""

_WORDS = {"holds": "held", "fails": "failed", "unknown": "unknown", "error": "in error"}


def summary(assertions: Sequence[Check], errors: Sequence[Check]) -> Iterator[str]:
    """The totals, and then whatever did not hold. `errors` are those of other statements."""
    counts = Counter[str](check.result for check in assertions)
    totals = ", ".join(f"{counts[result]:,} {word}" for result, word in _WORDS.items() if counts[result])
    others = f"; {plural(len(errors), 'error')} elsewhere" if errors else ""
    yield f"{plural(len(assertions), 'assertion')}: {totals}{others}"
    for check in (*assertions, *errors):
        if check.result != "holds":
            yield f"  {check.result}: {check.claim}" + (f" ({check.place})" if check.place else "")


def save_report(checks: Sequence[Check], path: Path) -> None:
    """Replace an earlier report or an empty file at once, or leave it as it was."""
    from kcshell.formats import files, junit

    files.replace_own(path, junit.write(checks), junit.is_report, "JUnit report", "give --junit")

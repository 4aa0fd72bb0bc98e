"""Loading and saving by a file's extension. A new format joins `FORMATS`."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kcshell.budget import Budget
from kcshell.collector import collector_paused
from kcshell.errors import BudgetError, KcshellError, suggestion
from kcshell.formats import jkl, packing
from kcshell.formats.logic import dddmp, dimacs, dot, opb
from kcshell.formats.networks import bif, net, uai, xdsl, xmlbif
from kcshell.formats.options import DEFAULTS, Options
from kcshell.formats.scorecards import reading, writing
from kcshell.formats.tables import arff, csv, parquet, xlsx
from kcshell.models.classifier import Classifier


@dataclass(frozen=True)
class Format:
    """Converts between bytes and values, and raises `KcshellError` where it cannot.

    `takes` names the options that `read` heeds.
    """

    read: Callable[[bytes, Options], object] | None = None
    write: Callable[[object, Budget], bytes] | None = None
    takes: tuple[str, ...] = ()


_TEXT = ("encoding",)
_TABLE = ("columns", "nominal", "na", "id")
_DELIMITED = (*_TABLE, *_TEXT, "no_header", "separator")

TABLES = {
    "csv": Format(csv.read, csv.write, _DELIMITED),
    "tsv": Format(csv.read, partial(csv.write, separator="\t"), _DELIMITED),
    **dict.fromkeys(("data", "train", "test", "dat", "txt"), Format(csv.read, takes=_DELIMITED)),
    "arff": Format(arff.read, takes=(*_TABLE, *_TEXT)),
    "parquet": Format(parquet.read, takes=_TABLE),
    "xlsx": Format(xlsx.read, takes=(*_TABLE, "no_header", "sheet")),
}
"""The formats whose `write` is given an answer as a table."""

FORMATS = TABLES | {
    "opb": Format(opb.read, opb.write, _TEXT),
    "bif": Format(bif.read, bif.write, _TEXT),
    "net": Format(net.read, net.write, _TEXT),
    **dict.fromkeys(("xml", "xmlbif", "bifxml"), Format(xmlbif.read, xmlbif.write, _TEXT)),
    "xdsl": Format(xdsl.read, xdsl.write, (*_TEXT, "parents")),
    "uai": Format(uai.read, uai.write, (*_TEXT, "parents")),
    "dddmp": Format(dddmp.read, dddmp.write, _TEXT),
    "cnf": Format(dimacs.read, dimacs.write, _TEXT),
    "dimacs": Format(dimacs.read, takes=_TEXT),
    "dot": Format(write=dot.write),
    "jkl": Format(jkl.read, jkl.write, _TEXT),
}
"""By extension, which one of `packing.SUFFIXES` may follow."""

DIAGRAMS = ("dddmp", "cnf", "dot")
"""The formats whose `write` is given a formula as its diagram."""


@collector_paused()
def load(
    path: Path,
    format: str | None = None,
    options: Options = DEFAULTS,
    formats: Mapping[str, Format] = FORMATS,
) -> object:
    """The value in a file, read in the given format or else that of its extension."""
    try:
        inner, data = packing.unpacked(path, options.budget)
        name = extension(inner) if format is None else format.lower()
        found = formats.get(name, Format())
        if name == "scorecard":
            name, found = extension(inner), _scorecard(TABLES.get(extension(inner), TABLES["csv"]))
        if not found.read:
            readable = ", ".join([*(name for name, known in formats.items() if known.read), "scorecard"])
            raise KcshellError(f'"{name}" is no format that can be read; use --as with one of {readable}')
        for option in options.given:
            if option in reading.OPTIONS and option not in found.takes:
                raise KcshellError("--cutoff, --labels, --class and --special go with --as scorecard")
            if option not in found.takes:
                raise KcshellError(f"--{option.replace('_', '-')} does not apply to a .{name} file")
        return found.read(data, options)
    except FileNotFoundError:
        siblings = (sibling.name for sibling in path.parent.glob("*") if extension(sibling) in formats)
        raise KcshellError(f'there is no file "{path}"{suggestion(path.name, siblings)}') from None
    except BudgetError:
        raise
    except (KcshellError, OSError, ValueError) as error:
        raise KcshellError(f'cannot load "{path}": {_cause(error)}') from None


def save(
    value: object, path: Path, formats: Mapping[str, Format] = FORMATS, budget: Budget = DEFAULTS.budget
) -> None:
    """Write a value in the format of the extension. If that fails, the file is as it was."""
    writers = {name: format.write for name, format in formats.items() if format.write}
    try:
        if (name := extension(path)) not in writers:
            raise KcshellError(f"the extension must be {' or '.join(f'.{name}' for name in writers)}")
        if isinstance(value, Classifier) and name in TABLES:
            data = writing.write(writers[name], value, budget)
        else:
            data = writers[name](value, budget)
        replace_file(path, budget.interruptibly(partial(packing.packed, path, data)))
    except BudgetError:
        raise
    except (KcshellError, OSError, ValueError) as error:
        raise KcshellError(f'cannot save "{path}": {_cause(error)}') from None


def _scorecard(table: Format) -> Format:
    assert table.read
    return Format(partial(reading.read, table.read), takes=(*table.takes, *reading.OPTIONS))


def holds_table(path: Path) -> bool:
    return extension(path) in TABLES


def extension(path: Path) -> str:
    return packing.inner(path).suffix.lower().removeprefix(".")


def _cause(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        return f"it is not {error.encoding} text ({error.reason}); name its --encoding"
    return error.strerror.lower() if isinstance(error, OSError) and error.strerror else str(error)


def replace_own(path: Path, data: bytes, is_own: Callable[[Path], bool], noun: str, advice: str) -> None:
    """Write a file that each run renews. Only an empty file, or one of the same kind, is replaced."""
    try:
        if path.exists() and not path.is_file():
            raise KcshellError(f'cannot save "{path}": it is not an ordinary file')
        if path.exists() and path.stat().st_size and not is_own(path):
            raise KcshellError(f'cannot save "{path}": it exists and is no {noun}; {advice} another name')
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, data)
    except OSError as error:
        raise KcshellError(f'cannot save "{path}": {error.strerror}') from None


def replace_file(path: Path, data: bytes) -> None:
    """Write beside the file, then rename over it."""
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".kcshell-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

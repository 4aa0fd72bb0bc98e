"""Loading and saving by a file's extension. A new format joins `FORMATS`."""

import gzip
import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kcshell.errors import KcshellError, suggestion
from kcshell.formats import bif, csv, jkl
from kcshell.models.network import Network
from kcshell.models.table import Table
from kcshell.structures.local import LocalScores

MAX_BYTES = 2**31 - 1
"""The size of the largest file, once unpacked."""


@dataclass(frozen=True)
class Format:
    """Converts between bytes and values, and raises `KcshellError` where it cannot."""

    read: Callable[[bytes], Table | Network | LocalScores]
    write: Callable[[object], bytes] | None = None


FORMATS = {
    "csv": Format(csv.read),
    "tsv": Format(csv.read),
    "bif": Format(bif.read, bif.write),
    "jkl": Format(jkl.read, jkl.write),
}
"""By extension, which `.gz` may follow."""


def load(path: Path, format: str | None = None) -> Table | Network | LocalScores:
    """The value in a file, read in the given format or else that of its extension."""
    try:
        data = _contents(path)
        name = _extension(path) if format is None else format.lower()
        if name not in FORMATS:
            raise KcshellError(f'"{name}" is no known format; use --as with one of {", ".join(FORMATS)}')
        return FORMATS[name].read(data)
    except FileNotFoundError:
        siblings = (sibling.name for sibling in path.parent.glob("*") if _extension(sibling) in FORMATS)
        raise KcshellError(f'there is no file "{path}"{suggestion(path.name, siblings)}') from None
    except (KcshellError, OSError, EOFError, ValueError, zlib.error) as error:
        raise KcshellError(f'cannot load "{path}": {_cause(error)}') from None


def save(value: object, path: Path) -> None:
    """Write a value in the format of the extension. If that fails, the file is as it was."""
    writers = {name: format.write for name, format in FORMATS.items() if format.write}
    try:
        if (name := _extension(path)) not in writers:
            raise KcshellError(f"the extension must be {' or '.join(f'.{name}' for name in writers)}")
        data = writers[name](value)
        replace_file(path, gzip.compress(data, mtime=0) if _packed(path) else data)
    except (KcshellError, OSError, ValueError) as error:
        raise KcshellError(f'cannot save "{path}": {_cause(error)}') from None


def _packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _extension(path: Path) -> str:
    return (Path(path.stem) if _packed(path) else path).suffix.lower().removeprefix(".")


def _cause(error: Exception) -> str:
    return error.strerror.lower() if isinstance(error, OSError) and error.strerror else str(error)


def _contents(path: Path) -> bytes:
    with gzip.open(path) if _packed(path) else path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise KcshellError("it holds more than 2 GB")
    return data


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

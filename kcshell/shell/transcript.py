"""What a report is made from. It holds text and chart data, and so keeps no value alive."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from kcshell.formats.junit import Result
    from kcshell.pictures.charts import Picture
    from kcshell.shell.output.blocks import Block


PROSE = "#"
"""The command of an entry that is a comment, or the blank line after one."""

CERTIFIED, UNCERTIFIED = "certified", "not certified"


class Follower(Protocol):
    """Is told of each statement's reply, and is asked to complete the findings before a report."""

    def note(self, command: str, reply: Any) -> None: ...

    def settle(self) -> None: ...


class Finding(NamedTuple):
    """What a report says of an assertion. `marks` qualify its outcome, as "sampled" does.

    `uncertified` says why the run's certificate has no evidence for it.
    """

    name: str
    claim: str
    assumptions: Sequence[str] = ()
    marks: Sequence[str] = ()
    uncertified: str = ""


class Entry(NamedTuple):
    """A statement and its answer. `result` is a verdict, "error", or "unknown" if it was cut short.

    Its paths are relative to `folder`. It is `untimed` if it ran at the prompt with no timeout set.
    `uses` has the places of the entries that bound the names in it.
    """

    text: str
    command: str
    blocks: "Sequence[Block]" = ()
    result: "Result | None" = None
    folder: Path = Path()
    untimed: bool = False
    picture: "Picture | None" = None
    finding: Finding | None = None
    uses: Sequence[int] = ()


class Input(NamedTuple):
    """`digest` is the file's SHA-256, or says why there is none."""

    path: Path
    role: str
    digest: str


class ModelCard(NamedTuple):
    """A model in words. `place` is the entry that made it, and `scores` are its evaluations, by entry."""

    name: str
    place: int | None
    facts: "Mapping[str, Sequence[Block]]"
    files: tuple[Input, ...]
    scores: "list[tuple[int, Sequence[Block]]]"


class Lineage(NamedTuple):
    """The entry that made a binding, and the files that it was computed from."""

    reply_id: int
    place: int | None
    files: tuple[Input, ...]


@dataclass
class Transcript:
    """`inputs` is an ordered set. `seeds` counts those that the statements with an answer have used.

    `loaded` is the last file that `load` read, and `lineages` are by the binding's name.
    `carded` has the place in `cards` of each model that is still alive.
    `absolute` has the spelling of each path that was typed from the root or the home folder.
    """

    entries: list[Entry] = field(default_factory=list)
    inputs: dict[Input, None] = field(default_factory=dict)
    seeds: int = 0
    loaded: tuple[Input, ...] = ()
    lineages: dict[str, Lineage] = field(default_factory=dict)
    cards: list[ModelCard] = field(default_factory=list)
    carded: WeakKeyDictionary[object, int] = field(default_factory=WeakKeyDictionary)
    absolute: dict[Path, str] = field(default_factory=dict)
    follower: Follower | None = None

    def note_prose(self, line: str) -> None:
        if line or (self.entries and self.entries[-1].command == PROSE and self.entries[-1].text):
            self.entries.append(Entry(line, PROSE))

    def note_script(self, path: Path) -> None:
        self.inputs[Input(path, "script", _digest(path))] = None

    @contextmanager
    def loading(self, path: Path) -> Iterator[None]:
        """Notes the file as it is now, if it is then read without an error."""
        stamp, digest = _stamp(path), _digest(path)
        yield
        steady = _stamp(path) == stamp
        self.loaded = (Input(path, "data", digest if steady else "none: it changed while it was read"),)
        self.inputs[self.loaded[0]] = None


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_ino, status.st_size, status.st_mtime_ns) if path.is_file() else None


def _digest(path: Path) -> str:
    try:
        if not path.is_file():
            return "none: a pipe or device can be read only once"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        return f"none: {error.strerror}"

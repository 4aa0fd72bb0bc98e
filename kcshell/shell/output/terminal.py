"""Standard output and standard error. Whatever passes through here is text, and drives no terminal."""

import json
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TextIO

from kcshell.shell.language.syntax import shorten
from kcshell.shell.language.tokens import Token
from kcshell.shell.output.blocks import PIPE_WIDTH, Block, printable, render
from kcshell.shell.output.numbers import plural
from kcshell.shell.output.ticker import WORKING, Ticker

_EXCERPT = 100
_TAIL = 3
"""A long answer's last lines are always shown, since they hold its caveats."""
_ERASE = "\r\x1b[K"


class Terminal:
    """`failed` says that output was lost for another reason than that its reader had left."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.failed = False
        self._progress_shown = False
        self._ticker: Ticker | None = None
        self._lock = threading.RLock()
        self._room: int | None = None
        self._held: list[str] = []

    def answer(self, blocks: Iterable[Block]) -> None:
        text = render(blocks)
        if self._room is not None:
            lines = text.splitlines(keepends=True)
            text = "".join(lines[: self._room])
            self._held += lines[self._room :]
            self._room = max(self._room - len(lines), 0)
        self._write(sys.stdout, text)

    @contextmanager
    def screenful(self, height: int) -> Iterator[list[str]]:
        """Stop the answers at about `height` lines. Gives a list, which gains the lines that were skipped."""
        held = list[str]()
        self._room, self._held = max(height - 2 * _TAIL - 1, 1), held
        try:
            yield held
        finally:
            self._room = None
            shown = held[-_TAIL:] if len(held) > 2 * _TAIL else held[:]
            del held[len(held) - len(shown) :]
            self.page(held, 0)
            self._write(sys.stdout, "".join(shown))

    def page(self, lines: list[str], height: int) -> None:
        """Print so many of the skipped lines, and take them off the list."""
        self._write(sys.stdout, "".join(lines[:height]))
        del lines[:height]
        if lines:
            self.aside([f"  ... {plural(len(lines), 'more line')}; Enter alone shows the next screenful"])

    def aside(self, blocks: Iterable[Block]) -> None:
        """Lines for the reader that are no statement's answer."""
        self._write(sys.stderr, render(blocks))

    def record(self, fields: Mapping[str, object]) -> None:
        self._write(sys.stdout, json.dumps(fields, allow_nan=False) + "\n")

    def note(self, message: str) -> None:
        self._write(sys.stderr, f"note: {printable(message)}\n")

    def error(self, message: str, origin: str = "", token: Token | None = None) -> None:
        place = f"{origin}:{token.line}:{token.column}: " if origin and token else ""
        lines = [printable(f"{place}error: {message}"), *(_point_at(token) if token else ())]
        self._write(sys.stderr, "\n".join(lines) + "\n")

    @contextmanager
    def progress(self) -> Iterator[Callable[[str], None]]:
        """Show on a terminal that work goes on. Gives the function that hears its state."""
        if self._ticker:  # a statement of a sourced script
            self._ticker.update(WORKING)
            yield self._ticker.update
        elif sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            try:
                with Ticker(self._show_progress) as self._ticker:
                    yield self._ticker.update
            finally:
                self._ticker = None
                self._write(None, "")
        else:
            yield lambda _: None

    def _show_progress(self, line: str) -> None:
        """A line that the next output replaces."""
        with self._lock, suppress(OSError):
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or PIPE_WIDTH
            self._send(sys.stderr, _ERASE + printable(line)[: columns - 1])
            self._progress_shown = True

    def _write(self, stream: TextIO | None, text: str) -> None:
        with self._lock:
            if self._progress_shown:
                self._progress_shown = False
                self._send(sys.stderr, _ERASE)
            self._send(stream, text)

    def _send(self, stream: TextIO | None, text: str) -> None:
        if stream is None:
            return
        try:
            encoding = stream.encoding or "utf-8"
            stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
            stream.flush()
        except OSError as error:
            # The script goes on unseen, so that its files and its exit status are still right.
            with open(os.devnull, "w") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), stream.fileno())
            if not isinstance(error, BrokenPipeError):
                self.failed = True
                self.error(f"cannot write the output: {error.strerror}")


def _point_at(token: Token) -> list[str]:
    """The part of its line around a token, and a caret under it."""
    from rich.cells import cell_len

    source, at = token.source.replace("\t", " "), token.column - 1
    start = 0 if at < _EXCERPT * 0.8 else at - _EXCERPT // 2
    before = ("..." if start else "") + printable(source[start:at])
    rest = printable(shorten(source[at:], _EXCERPT - (at - start)))
    width = cell_len(printable(token.text[:_EXCERPT]))
    return [f"  {before}{rest}", f"  {' ' * cell_len(before)}{'^' * max(1, min(width, cell_len(rest)))}"]

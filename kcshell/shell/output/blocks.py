"""The lines and tables that every answer is made of, and their plain text."""

import shutil
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kcshell.shell.language.tokens import CONTROL, escape

PIPE_WIDTH = 160


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Hinted(str):
    """A line that ends in advice on what to type next. A report or a picture keeps only its `fact`."""

    fact: str

    def __new__(cls, fact: str, advice: str = "") -> "Hinted":
        line = super().__new__(cls, fact + advice)
        line.fact = fact
        return line


Block = str | Grid
"""One line, or a table."""


def printable(text: str) -> str:
    """Control characters, line ends among them, become escapes such as `\\x1b`."""
    return CONTROL.sub(escape, text)


def render(blocks: Iterable[Block]) -> str:
    return "".join(_draw(block) if isinstance(block, Grid) else printable(block) + "\n" for block in blocks)


def _draw(grid: Grid) -> str:
    from kcshell.shell.output.grids import draw

    header, *rows = ([printable(cell) for cell in row] for row in (grid.header, *grid.rows))
    return draw(header, rows, shutil.get_terminal_size((PIPE_WIDTH, 0)).columns)

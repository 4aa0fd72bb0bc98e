"""Answers and pictures as HTML, for notebooks and reports. Whatever passes through here stays text."""

import html
import re
from base64 import b64encode
from collections.abc import Iterable, Sequence

from kcshell.pictures.charts import Picture
from kcshell.shell.output.blocks import Block, Grid, printable

_NUMBER = r"[-+]?(?:\d[\d,.]*+(?:e[-+]?\d+)?%?|inf)"
_DECIMAL = re.compile(r"[-+]?[\d,]*(?:\.\d+)?")
_FIGURE = re.compile(rf"[-?]?|{_NUMBER}(?: (?:to|of) {_NUMBER})?(?: \({_NUMBER} to {_NUMBER}\))?")
"""A number, an interval or both, or a cell that lacks one."""


def escaped(text: str) -> str:
    return html.escape(printable(text))


def blocks_html(blocks: Iterable[Block]) -> str:
    return "".join(
        table_html(block.header, [[*map(escaped, row)] for row in block.rows])
        if isinstance(block, Grid)
        else f'<div style="white-space: pre-wrap">{escaped(block)}</div>'
        for block in blocks
    )


def table_html(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The cells of `rows` are HTML. Columns of numbers are aligned right."""
    columns = list(zip(*rows, strict=True))
    numeric = [any(cells) and all(map(_FIGURE.fullmatch, cells)) for cells in columns]
    styles = [' style="text-align: right"' if each else "" for each in numeric] or [""] * len(header)

    def row(cells: Iterable[str], tag: str) -> str:
        styled = zip(cells, styles, strict=True)
        return "<tr>" + "".join(f"<{tag}{style}>{cell}</{tag}>" for cell, style in styled) + "</tr>"

    head, body = (
        row(map(escaped, header), "th"),
        "".join(row(cells, "td") for cells in zip(*map(_padded, columns), strict=True)),
    )
    return f'<div class="table"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'


def _padded(cells: Sequence[str]) -> Sequence[str]:
    """Plain decimals end in blanks as wide as the digits that they lack, so that their points line up."""
    if not all(map(_DECIMAL.fullmatch, cells)):
        return cells
    tails = [len(cell.partition(".")[2]) for cell in cells]
    most = max(tails)
    return [
        cell + ("\N{PUNCTUATION SPACE}" if most and not tail else "") + "\N{FIGURE SPACE}" * (most - tail)
        for cell, tail in zip(cells, tails, strict=True)
    ]


def picture_html(picture: Picture) -> str:
    from kcshell.pictures.drawing import draw

    data = b64encode(draw(picture, "svg")).decode()
    return f'<img alt="{escaped(picture.title)}" src="data:image/svg+xml;base64,{data}">'

"""The pieces of HTML that the sections of a report share."""

from collections.abc import Mapping, Sequence

from kcshell.shell.output.blocks import Block, Grid
from kcshell.shell.output.markup import blocks_html, escaped, picture_html
from kcshell.shell.transcript import Entry
from kcshell.shell.views.base import listing

_UNFOLDED = 25
"""The lines of an answer, and the rows of a table, that are shown without a click."""

_CAVEATS = ("note:", "assuming ", "leaving out ")


def answer(entry: Entry) -> str:
    return lines(entry.blocks) + (f"<figure>{picture_html(entry.picture)}</figure>" if entry.picture else "")


def lines(blocks: Sequence[Block]) -> str:
    """Long tables are folded, and so is the tail of a long answer, but for the caveats that end it."""
    blocks = [block.removeprefix("  ") if isinstance(block, str) else block for block in blocks]
    html, end = [*map(_block, blocks)], len(blocks)
    while end and isinstance(last := blocks[end - 1], str) and last.startswith(_CAVEATS):
        end -= 1
    if end > _UNFOLDED + 1:
        html[_UNFOLDED:end] = [folded(f"{end - _UNFOLDED:,} more lines", "".join(html[_UNFOLDED:end]))]
    return "".join(html)


def _block(block: Block) -> str:
    html = blocks_html([block])
    if isinstance(block, Grid) and len(block.rows) > _UNFOLDED:
        return folded(f"A table of {len(block.rows):,} rows: {escaped(listing(block.header))}", html)
    return html


def folded(summary: str, html: str) -> str:
    return f"<details><summary>{summary}</summary>{html}</details>"


def facts(values: Mapping[str, str]) -> str:
    """The values are HTML, and empty ones are left out."""
    return "<dl>" + "".join(f"<dt>{k}</dt><dd>{html}</dd>" for k, html in values.items() if html) + "</dl>"


def badge(word: str | None) -> str:
    return f"<b>{word}</b>" if word else ""


def statement_link(place: int, entry: Entry) -> str:
    """An error outside any statement, and a value from Python, go by their first line."""
    words = (
        f"<code>{escaped(entry.text)}</code>" if entry.text else escaped(str([*entry.blocks, "a plot"][0]))
    )
    return f'<a href="#statement-{place}">{words}</a>'

"""A script's comments as headings, paragraphs, lists and code. Nothing else in them is markup."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from kcshell.shell.output.markup import escaped

_COMMENT = re.compile(r"(#++) (\W*+\w.*)")
"""Other comments, such as `#!`, `#assert x` and `# -----`, are for readers of the script alone."""


class Heading(NamedTuple):
    """`level` is 1 for a section, and 2 for a part of one."""

    level: int
    text: str


def passages(comments: Iterable[str]) -> Iterator[Heading | str]:
    """Headings, and the HTML between them.

    >>> list(passages(["## Bias", "# It is", "# `large` <3", "#hidden", "# - one"]))
    [Heading(level=1, text='Bias'), '<p>It is <code>large</code> &lt;3</p>', '<ul><li>one</li></ul>']
    """
    for kind, group in groupby(_lines(comments), key=lambda line: line[0]):
        texts = [text for _, text in group]
        match kind:
            case "heading" | "subheading":
                yield from (Heading(1 if kind == "heading" else 2, text) for text in texts)
            case "code":
                yield "<pre>" + "\n".join(map(escaped, texts)) + "</pre>"
            case "item":
                items = re.split(r"(?:^|\n)- ", "\n".join(texts))[1:]
                yield "<ul>" + "".join(f"<li>{_inline(item)}</li>" for item in items) + "</ul>"
            case "text":
                yield f"<p>{_inline(' '.join(texts))}</p>"


def _lines(comments: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each line's kind and text. An item of a list runs on to the end of its paragraph."""
    kind = ""
    for comment in comments:
        hashes, text = match.groups() if (match := _COMMENT.match(comment.expandtabs(4))) else ("", "")
        if hashes != "#":
            kind, text = {"": "", "##": "heading"}.get(hashes, "subheading"), text.strip().rstrip("#").strip()
        elif text.startswith("- ") or kind == "item":
            kind = "item"
        elif text.startswith("    "):
            kind, text = "code", text[4:]
        else:
            kind = "text"
        yield kind, text


def _inline(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escaped(" ".join(text.split())))

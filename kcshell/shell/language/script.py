"""From the bytes of a script to its statements, one at a time."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator

from kcshell.shell.language.tokens import CLOSING, OPENING, SourceError, Token, tokenize

MAX_LENGTH = 1_000_000
"""Characters in one line, and in one statement."""

Statement = list[Token]


def read_lines(stream: io.BufferedReader) -> Iterator[str]:
    """Lines in UTF-8, or as Windows saves them: with a byte order mark, in UTF-16 or in code page 1252."""
    wide = stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    encoding, errors = ("utf-16", "replace") if wide else ("utf-8-sig", "surrogateescape")
    with io.TextIOWrapper(stream, encoding, errors) as text:
        while line := text.readline(MAX_LENGTH + 2):
            raw = line.removesuffix("\n").encode(errors="surrogateescape")
            try:
                yield raw.decode()
            except UnicodeDecodeError:
                yield raw.decode("cp1252", "replace")


def split_lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").split("\n")


def statements(lines: Iterable[str], prose: Callable[[str], None] = lambda _: None) -> Iterator[Statement]:
    """Statements end at `;` and at line ends, except inside brackets. Huge ones end the script.

    `prose` gets each comment or blank line that stands between statements, and a blank one at the end.
    """
    pending: Statement = []
    depth = length = 0
    for number, line in enumerate(lines, 1):
        length = len(line) + (length if pending else 0)
        if length > MAX_LENGTH:
            raise SourceError(
                f"a statement may hold at most {MAX_LENGTH:,} characters; bind its parts to names",
                pending[0] if pending else Token("END", "", number, 1, line),
            )
        if not pending and line.lstrip()[:1] in ("", "#"):
            prose(line.strip())
        for token in tokenize(line, number):
            if token.text == ";" and not depth:
                if pending:
                    yield pending
                pending = []
            else:
                pending.append(token)
                depth = depth_after(token, depth)
        if pending and not depth:
            yield pending
            pending = []
    if pending:
        yield pending
    prose("")


def depth_after(token: Token, depth: int) -> int:
    """How many brackets are open. An unclosed quote or a stray `#` may hide some, so it closes all."""
    if token.type in ("UNCLOSED", "HASH"):
        return 0
    return max(0, depth + (token.text in OPENING) - (token.text in CLOSING))


def is_complete(text: str) -> bool:
    """Whether every bracket that `text` opens is closed."""
    depth = 0
    for line in split_lines(text):
        for token in tokenize(line):
            depth = depth_after(token, depth)
    return depth == 0

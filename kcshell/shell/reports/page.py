"""The transcript as one HTML document for a reviewer, which runs no script and fetches nothing."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from importlib import metadata
from itertools import groupby
from pathlib import Path

from kcshell.shell.evaluation.declarations import Command
from kcshell.shell.output.markup import escaped, table_html
from kcshell.shell.reports import findings
from kcshell.shell.reports.parts import answer, badge, facts, folded, lines, statement_link
from kcshell.shell.reports.prose import Heading, passages
from kcshell.shell.reports.recording import relative, script
from kcshell.shell.reports.rounding import DIGITS
from kcshell.shell.reports.style import STYLE
from kcshell.shell.session import LAST, Session
from kcshell.shell.transcript import PROSE, Entry, ModelCard, Transcript

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_ANALYSIS = "Analysis"
_KEY = (
    '<p class="aside">Shaded lines are the statements that were run, and under each is the answer of '
    "kcshell. The headings and paragraphs are the author's, and were not checked. Figures are rounded to "
    f"about {DIGITS} digits, and intervals outward; <em>exact</em> says that nothing was estimated.</p>"
)

Item = Heading | str | int
"""A heading, the HTML of some prose, or the place of an entry."""


def save_session(
    path: Path, session: Session, commands: Mapping[str, Command], folder: Path, title: str = ""
) -> None:
    """With the script that repeats the session. Paths are relative to `folder`."""
    if session.transcript.follower:
        session.transcript.follower.settle()
    command = f"# kcshell --seed {session.full_seed} reproduce.kc"
    save(path, session.transcript, title, folder, [command, "", *script(session, commands, folder)])


def save(
    path: Path, transcript: Transcript, title: str = "", folder: Path = Path(), source: Sequence[str] = ()
) -> None:
    from kcshell.formats import files

    def write(*_: object) -> bytes:
        return _page(transcript, title, f"Report: {path.stem}", folder, source).encode()

    files.save(None, path, dict.fromkeys(("html", "htm"), files.Format(write=write)))


def _page(transcript: Transcript, title: str, default: str, folder: Path, source: Sequence[str]) -> str:
    entries = transcript.entries
    title, preface, items = _front_matter([*_items(entries)], title)
    title, found = escaped(title or default), findings.numbered(entries)
    sections = {
        "Findings": [*findings.section(found, entries, _headings(items))] if found else [],
        "Models": [_model(card, transcript, folder) for card in transcript.cards],
        _ANALYSIS: [*_analysis(items, entries, found)],
        "Files": _files(transcript, folder),
        "Reproduction": _reproduction(source),
    }
    body = "\n".join(
        f'<section id="{heading.lower()}"><h2>{heading}</h2>\n' + "\n".join(parts) + "</section>"
        for heading, parts in sections.items()
        if parts
    )
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title><style>{STYLE}</style></head>\n<body><header><h1>{title}</h1>\n"
        f"<p>Written by {_program()} on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC</p></header>\n"
        f"{findings.overall(entries)}\n{preface}\n"
        f"{_contents([heading for heading, parts in sections.items() if parts], items)}\n"
        f"<main>{body}</main>\n</body></html>\n"
    )


def _program() -> str:
    try:
        return f"kcshell {metadata.version('kcshell')}"
    except metadata.PackageNotFoundError:
        return "kcshell"


def _items(entries: Sequence[Entry]) -> Iterator[Item]:
    for is_prose, group in groupby(range(len(entries)), key=lambda place: entries[place].command == PROSE):
        places = list(group)
        yield from passages(entries[place].text for place in places) if is_prose else places


def _front_matter(items: list[Item], title: str) -> tuple[str, str, list[Item]]:
    """The title, the preface and the rest.

    The preface is the prose around the first heading, if a second comes before any statement. A first
    heading that has statements under it is the title only if none is given.
    """
    marks = [place for place, item in enumerate(items) if not isinstance(item, str)][:2]
    match [items[place] for place in marks]:
        case [Heading(text=opening), Heading()]:
            end = marks[1]
        case [Heading(text=opening), *_] if not title:
            end = marks[0] + 1
        case _:
            return title, "", items
    return title or opening, "".join(item for item in items[:end] if isinstance(item, str)), items[end:]


def _headings(items: Sequence[Item]) -> dict[int, str]:
    above, heading = {}, _ANALYSIS
    for item in items:
        if isinstance(item, Heading):
            heading = item.text
        elif isinstance(item, int):
            above[item] = heading
    return above


def _contents(sections: Sequence[str], items: Sequence[Item]) -> str:
    parts = "".join(
        f'<li><a href="#heading-{index}">{escaped(item.text)}</a></li>'
        for index, item in enumerate(items)
        if isinstance(item, Heading) and item.level == 1
    )
    inner = {_ANALYSIS: f"<ul>{parts}</ul>" if parts else ""}
    links = (f'<li><a href="#{name.lower()}">{name}</a>{inner.get(name, "")}</li>' for name in sections)
    return f"<nav><h2>Contents</h2><ul>{''.join(links)}</ul></nav>"


def _path(path: Path, transcript: Transcript, folder: Path) -> str:
    """As the script that repeats the run spells it."""
    return escaped(transcript.absolute.get(path) or relative(path, folder))


def _model(card: ModelCard, transcript: Transcript, folder: Path) -> str:
    entries = transcript.entries
    files = (
        f"<div>{_path(path, transcript, folder)}<br><code>SHA-256 {escaped(digest)}</code></div>"
        for path, _, digest in card.files
    )
    scores = (statement_link(place, entries[place]) + lines(blocks) for place, blocks in card.scores)
    details = {label: lines(blocks) for label, blocks in card.facts.items()} | {
        "Made by": "Python" if card.place is None else statement_link(card.place, entries[card.place]),
        "From files": "".join(files) or "none",
        "Measures": "<br>".join(scores) or "not evaluated in this run",
    }
    name = "A model with no name" if card.name == LAST else f"Model {escaped(card.name)}"
    return f"<article><h3>{name}</h3>{facts(details)}</article>"


def _analysis(
    items: Sequence[Item], entries: Sequence[Entry], found: Sequence[findings.Numbered]
) -> Iterator[str]:
    by_place = {each.place: each for each in found}
    if any(entry.text for entry in entries):
        yield _KEY
    for index, item in enumerate(items):
        if isinstance(item, Heading):
            yield f'<h{item.level + 2} id="heading-{index}">{escaped(item.text)}</h{item.level + 2}>'
        elif isinstance(item, str):
            yield item
        elif entries[item].text or item not in by_place:
            yield _statement(item, entries[item], by_place.get(item))


def _statement(place: int, entry: Entry, finding: findings.Numbered | None) -> str:
    text = f'<div class="statement"><code>{escaped(entry.text)}</code></div>' if entry.text else ""
    if finding:
        body = f"{finding.outcome} Finding {finding.number}: {finding.link}"
    else:
        body = badge("cut short" if entry.result == "unknown" else None) + answer(entry)
    kind = f' class="{entry.result}"' if entry.result else ""
    return f'<article id="statement-{place}"{kind}>{text}{body}</article>'


def _files(transcript: Transcript, folder: Path) -> list[str]:
    rows = [
        [_path(path, transcript, folder), role, f"<code>{escaped(digest)}</code>"]
        for path, role, digest in transcript.inputs
    ]
    return [table_html(["File", "Read as", "SHA-256 when it was read"], rows)] if rows else []


def _reproduction(source: Sequence[str]) -> list[str]:
    advice = (
        "<p>Save this script as <code>reproduce.kc</code> in the folder that the paths above start from, and "
        "run the command in its first line. Sourced scripts are written out, and statements that ended in "
        "an error are left out. An answer that a time budget cut short may differ on another machine.</p>"
    )
    text = "\n".join(map(escaped, source))
    return [advice, folded("The script", f'<pre id="script">{text}</pre>')] if source else []

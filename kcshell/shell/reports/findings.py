"""The overall result of a report, and its assertions as numbered findings."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kcshell.formats.junit import Result
from kcshell.shell.output.markup import escaped, table_html
from kcshell.shell.output.numbers import plural
from kcshell.shell.reports.parts import answer, badge, facts, statement_link
from kcshell.shell.transcript import CERTIFIED, UNCERTIFIED, Entry, Finding

_WORST_FIRST = {"fails": "failed", "error": "could not be checked", "unknown": "undecided", "holds": "held"}

_KEY = (
    '<p class="aside">A finding is a claim that the author asked kcshell to check. It <em>holds</em> if it '
    "was shown to be true under the assumptions listed, and <em>fails</em> if it was shown to be false. One "
    "that is <em>unknown</em> or in <em>error</em> was not settled, and is no pass. One marked "
    "<em>sampled</em> rests on a random sample, at the confidence stated. A <em>witness</em> is an input "
    "that shows the outcome; it need not be a row of the data. Names are the author's own words: what was "
    "checked is the claim.</p>"
)
_CERTIFIED = (
    "The run's certificate holds evidence for each finding marked <em>certified</em>. "
    "<code>kcshell-check</code> verifies that evidence without trusting kcshell."
)


class Numbered(NamedTuple):
    """A finding. `place` is that of its entry, and `number` counts the findings in the order of the run."""

    number: int
    place: int
    entry: Entry
    finding: Finding

    @property
    def link(self) -> str:
        return f'<a href="#finding-{self.number}">{self.title}</a>'

    @property
    def title(self) -> str:
        return escaped(self.finding.name) or f"<code>{escaped(self.finding.claim)}</code>"

    @property
    def outcome(self) -> str:
        marks = (f'<span class="mark">{escaped(mark)}</span>' for mark in self.finding.marks)
        return f'<span class="{self.entry.result}">{" ".join([badge(self.entry.result), *marks])}</span>'


def numbered(entries: Sequence[Entry]) -> list[Numbered]:
    """Those that did not hold come first."""
    found = ((place, entry, entry.finding) for place, entry in enumerate(entries) if entry.finding)
    findings = (Numbered(number, *each) for number, each in enumerate(found, 1))
    return sorted(findings, key=lambda each: [*_WORST_FIRST].index(str(each.entry.result)))


def overall(entries: Sequence[Entry]) -> str:
    """It is a pass only if something was asserted, all of that holds, and every statement was answered."""
    counts = Counter(str(entry.result) for entry in entries if entry.finding)
    others = [(place, entry) for place, entry in enumerate(entries) if not entry.finding]
    broken = [(place, entry) for place, entry in others if entry.result in ("error", "unknown")]
    asserted = {place for entry in entries if entry.finding for place in entry.uses}
    refuted = [(place, entry) for place, entry in others if entry.result == "fails" and place not in asserted]
    kind: Result | None
    if counts["fails"]:
        kind, word = "fails", "Failed"
    elif broken or counts["error"] or counts["unknown"]:
        kind, word = "unknown", "Incomplete: this is not a pass"
    else:
        kind, word = (
            ("holds", "Passed: every asserted claim holds")
            if counts
            else (None, "No result: nothing was asserted")
        )
    parts = [f"<strong>{word}</strong>"]
    if counts:
        totals = ", ".join(f"{counts[key]:,} {said}" for key, said in _WORST_FIRST.items() if counts[key])
        sampled = sum("sampled" in entry.finding.marks for entry in entries if entry.finding)
        parts.append(f"<p>{plural(counts.total(), 'finding')}: {totals}.")
        parts.append(f" Decided by sampling, and not by proof: {sampled:,}.</p>" if sampled else "</p>")
        marks = Counter(mark for entry in entries if entry.finding for mark in entry.finding.marks)
        if marks[CERTIFIED] or marks[UNCERTIFIED]:
            parts.append(f"<p>Certified: {marks[CERTIFIED]:,} of {counts.total():,}. {_CERTIFIED}</p>")
    if broken:
        lead = "These statements ended in an error or were cut short, so checks may be missing:"
        parts.append(f"<p>{lead}</p>{_list(broken)}")
    if refuted:
        lead = "These claims were also found false. They were not asserted, so the result leaves them out:"
        parts.append(f"<p>{lead}</p>{_list(refuted)}")
    return f'<div id="result" class="{kind or "answer"}">{"".join(parts)}</div>'


def _list(entries: Iterable[tuple[int, Entry]]) -> str:
    return "<ul>" + "".join(f"<li>{statement_link(*each)}</li>" for each in entries) + "</ul>"


def section(
    findings: Sequence[Numbered], entries: Sequence[Entry], headings: Mapping[int, str]
) -> Iterator[str]:
    """`headings` has the heading above each entry."""
    if len(findings) > 1:
        rows = [[str(each.number), each.outcome, each.link] for each in findings]
        yield table_html(["No.", "Outcome", "Finding"], rows)
    yield _KEY
    for each in findings:
        number, place, entry, finding = each
        assumptions = "<br>".join(f"<code>{escaped(text)}</code>" for text in finding.assumptions)
        details = {
            "Claim": f"<code>{escaped(finding.claim)}</code>" if finding.name else "",
            "Based on": "<br>".join(statement_link(used, entries[used]) for used in entry.uses),
            "Assumptions": "" if entry.result == "error" else assumptions or "none",
            "Evidence": answer(entry),
            "Not certified": escaped(finding.uncertified),
            "Section": f'<a href="#statement-{place}">{escaped(headings[place])}</a>' if entry.text else "",
        }
        heading = f"<h3>{number}. {each.title} {each.outcome}</h3>"
        yield f'<article id="finding-{number}" class="{entry.result}">{heading}{facts(details)}</article>'

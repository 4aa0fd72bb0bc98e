"""Assertions as a JUnit report, which CI services read."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, iterparse, tostring

Result = Literal["holds", "fails", "unknown", "error"]

_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"fails": "failure", "unknown": "error", "error": "error"}


@dataclass(frozen=True)
class Check:
    """An assertion, or a statement that met an error. `details` are the lines that say why.

    `claim` is an assertion's name, if it has one.
    """

    claim: str
    result: Result
    details: str
    origin: str = ""
    line: int | None = None
    seconds: float = 0.0

    @property
    def place(self) -> str:
        return f"{self.origin}:{self.line}" if self.origin and self.line else self.origin


def write(checks: Sequence[Check]) -> bytes:
    """One test case per check. Only one that holds is a pass, and its answer is the case's output."""
    tags = [_TAGS.get(check.result) for check in checks]
    totals = {
        "name": "kcshell",
        "tests": str(len(checks)),
        "failures": str(tags.count("failure")),
        "errors": str(tags.count("error")),
        "time": f"{sum(check.seconds for check in checks):.3f}",
    }
    root, cases = Element("testsuites", totals), [*map(_case, checks)]
    _number_repeats(cases)
    SubElement(root, "testsuite", totals).extend(cases)
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True) + b"\n"  # type: ignore[no-any-return]


def is_report(path: Path) -> bool:
    """Whether the file starts as a JUnit report does."""
    with path.open("rb") as file:
        try:
            _, root = next(iterparse(file, ["start"]))
        except (ParseError, ValueError, LookupError):  # the last two are for encodings that expat lacks
            return False
    return root.tag in ("testsuites", "testsuite")


def _number_repeats(cases: Sequence[Element]) -> None:
    """CI services show one case per name, and follow it from run to run, so line numbers would not do."""
    seen = Counter[tuple[str, str]]()
    for case in cases:
        script, name = case.attrib["classname"], case.attrib["name"]
        seen[script, name] += 1
        while seen[script, name] > 1:
            name += f" ({seen[script, name]})"
            seen[script, name] += 1
        case.set("name", name)


def _case(check: Check) -> Element:
    name, origin, details = map(_escaped, (check.claim, check.origin, check.details))
    case = Element("testcase", name=name, classname=origin or "kcshell", time=f"{check.seconds:.3f}")
    if check.origin and check.line:
        case.attrib |= {"file": origin, "line": str(check.line)}
    if tag := _TAGS.get(check.result):
        SubElement(case, tag, type=check.result, message=details.partition("\n")[0]).text = details
    else:
        SubElement(case, "system-out").text = details
    return case


def _escaped(text: str) -> str:
    """Characters that XML cannot hold become escapes such as `\\x1b`."""
    return _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], text)

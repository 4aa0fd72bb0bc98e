"""The certificate of a script's assertions, whose verdicts enumeration has judged already."""

import re

CERTIFIED = 4
"""One script in so many gets a certificate."""


def check_certificate(script):
    """The checker must confirm only what held, refute only what failed, and accept all the evidence."""
    status, output = script.shell.check_certificate()
    assert status != 2, output[-500:]
    results = re.findall(r"^  (CONFIRMED|REFUTED|NO EVIDENCE|WRONG EVIDENCE)$", output, re.MULTILINE)
    assert len(results) >= len(script.shell.assertions), "a claim is missing"
    for result, (line, verdict) in zip(results, script.shell.assertions, strict=False):
        expected = {"holds": "CONFIRMED", "fails": "REFUTED"}.get(verdict)
        assert result in (expected, "NO EVIDENCE"), f"{result}, for `{line}`, whose verdict is {verdict}"
        script.tally["certify", "exact" if result == expected else "no answer"] += 1

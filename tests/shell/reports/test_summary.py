"""The summary of assertions, and the JUnit report."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from kcshell.reasoning.queries import verdicts
from kcshell.reasoning.results import Outcome, Verdict

JUNIT = ("--junit", "out/report.xml")


def cases():
    suite = ElementTree.parse(JUNIT[1]).find("testsuite")
    found = [
        (case.get("name"), *(child.tag for child in case if child.tag != "system-out")) for case in suite
    ]
    tags = [tag for _, *tags in found for tag in tags]
    counts = [int(suite.get(name)) for name in ("tests", "failures", "errors")]
    assert counts == [len(found), tags.count("failure"), tags.count("error")]
    return found


def test_the_summary_ends_the_run(kcshell):
    Path("s.kc").write_text("a = assert true\nassert false\nb = a\n")
    run = kcshell("--json", *JUNIT, "s.kc")
    assert (run.status, len(run.records)) == (1, 3)
    assert run.err == "2 assertions: 1 held, 1 failed\n  fails: false (s.kc:2)\n"
    assert cases() == [("true",), ("false", "failure")]


def test_an_assertion_goes_by_its_name(kcshell):
    run = kcshell(
        *JUNIT, "-e", "assert true --name Yes; assert false --name 'No way'; assert x --name Broken"
    )
    assert cases() == [("Yes",), ("No way", "failure"), ("Broken", "error")]
    assert run.err.endswith("  fails: No way\n  error: Broken\n")


def test_a_script_without_assertions_has_no_summary(kcshell):
    assert (kcshell(*JUNIT, "-e", "a = true").err, cases()) == ("", [])


def test_an_error_is_no_pass(kcshell):
    run = kcshell(*JUNIT, "-e", "assert true\nload absent.csv\nassert true")
    assert (run.status, cases()) == (2, [("true",), ("load absent.csv", "error")])
    assert "1 assertion: 1 held; 1 error elsewhere" in run.err


def test_unknown_is_no_pass(kcshell, monkeypatch):
    monkeypatch.setattr(verdicts, "sat", lambda *_: Verdict(outcome=Outcome.UNKNOWN))
    assert (kcshell(*JUNIT, "-e", "assert true").status, cases()) == (3, [("true", "error")])


def test_an_interrupted_run_is_no_pass(kcshell, monkeypatch):
    def interrupt(*_):
        assert cases() == [("the run finishes", "error")]
        raise KeyboardInterrupt

    monkeypatch.setattr(verdicts, "sat", interrupt)
    assert (kcshell(*JUNIT, "-e", "assert true").status, cases()) == (130, [("assert true", "error")])


def test_user_text_stays_text(kcshell):
    kcshell(*JUNIT, "-e", 'assert x == "<b>&]]>\x1b\uffff\udc80"')
    assert cases() == [(r'assert x == "<b>&]]>\x1b\uffff\udc80"', "error")]


@pytest.mark.parametrize("path", [".", "walks.csv/report.xml"])
def test_a_report_that_cannot_be_saved_stops_the_run_at_once(kcshell, path):
    run = kcshell("--junit", path, "-e", "assert true")
    assert (run.status, run.out, "cannot save" in run.err) == (2, "", True)


def test_a_script_is_not_taken_for_the_report(kcshell):
    with pytest.raises(SystemExit):
        kcshell("--junit", "checks.kc")
    assert Path("checks.kc").read_text().startswith("assert")


def test_repeated_assertions_have_distinct_names_that_moving_them_keeps(kcshell):
    for gap in ("", "\n# a comment\nassert true\n"):
        Path("s.kc").write_text(f"f = true\nassert f\n{gap}f = false\nassert f\nassert f\n")
        kcshell(*JUNIT, "s.kc")
        assert [case for case in cases() if case != ("true",)] == [
            ("f",),
            ("f (2)", "failure"),
            ("f (3)", "failure"),
        ]


def test_a_numbered_name_is_not_one_that_is_taken(kcshell):
    kcshell(*JUNIT, "--keep-going", "-e", "f (2)\nf\nf\nf (2)")
    assert len(set(cases())) == 4


def test_a_pass_holds_its_printed_answer(kcshell):
    run = kcshell(*JUNIT, "-e", "assert count threshold(x + y >= 1) == 3")
    assert ElementTree.parse(JUNIT[1]).findtext(".//system-out") == run.out


@pytest.mark.parametrize(
    "contents",
    [
        b"assert true\n",
        b"<BIF><testsuite/></BIF>",
        bytes(range(256)),
        b"<?xml version='1.0' encoding='shift_jis'?><BIF/>",
        b"<?xml version='1.0' encoding='unheard-of'?><BIF/>",
    ],
)
def test_only_a_report_is_overwritten(kcshell, contents):
    Path("mine.xml").write_bytes(contents)
    run = kcshell("--junit", "mine.xml", "-e", "assert true")
    assert (run.status, run.out, Path("mine.xml").read_bytes()) == (2, "", contents)
    assert "is no JUnit report" in run.err


@pytest.mark.parametrize("contents", ["", "<testsuite/>", "<testsuites><testsuite"])
def test_an_empty_file_or_an_earlier_report_is_replaced(kcshell, contents):
    Path("out").mkdir()
    Path(JUNIT[1]).write_text(contents)
    assert (kcshell(*JUNIT, "-e", "assert true").status, cases()) == (0, [("true",)])

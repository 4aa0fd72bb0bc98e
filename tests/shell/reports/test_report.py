"""`report`: what the page holds, and that its script repeats the answers."""

import gc
import hashlib
import html
import re
import weakref
from contextlib import suppress
from pathlib import Path

import pytest

import kcshell as kc
from kcshell.errors import KcshellError
from kcshell.reasoning.queries import verdicts
from kcshell.reasoning.results import Outcome, Verdict
from kcshell.shell.interpreter import Interpreter, Stop
from kcshell.shell.output.terminal import Terminal
from kcshell.shell.session import Session


def script_of(path):
    return html.unescape(re.search('<pre id="script">(.*)</pre>', path.read_text("utf-8"), re.S)[1])


def written(kcshell, script, *flags):
    Path("s.kc").write_text(script, "utf-8")
    kcshell("--report", "r.html", *flags, "s.kc")
    return Path("r.html").read_text("utf-8")


def result():
    return re.search('id="result".*?<strong>(\\w+)', Path("r.html").read_text("utf-8"))[1]


def part(page, name):
    return re.search(f'<section id="{name}">.*?</section>', page, re.S)[0]


def test_assertions_come_first_and_failures_lead(walks, folder):
    statements = "assert sat m == yes", "plot m", "assert independent m, sky", "assert nonsense"
    walks(*statements, "report r.html", flags=["--keep-going"])
    page = (folder / "r.html").read_text("utf-8")
    marks = [
        "3 findings: 1 failed, 1 could not be checked, 1 held",
        'id="finding-2" class="fails"',
        "<td>rain",
        'id="finding-3" class="error"',
        'id="finding-1" class="holds"',
        'id="models"',
        'id="analysis"',
        "<img",
    ]
    assert [page.index(mark) for mark in marks] == sorted(page.index(mark) for mark in marks)
    assert "nonsense" not in script_of(folder / "r.html")


def test_hashes_are_those_of_the_files_as_loaded(walks, folder):
    before = (folder / "walks.csv").read_bytes()
    walks("save d[0:2], walks.csv", "source checks.kc", "report r.html")
    page = (folder / "r.html").read_text("utf-8")
    assert hashlib.sha256(before).hexdigest() in page
    assert hashlib.sha256((folder / "checks.kc").read_bytes()).hexdigest() in page
    assert hashlib.sha256((folder / "walks.csv").read_bytes()).hexdigest() not in page


def test_a_path_that_was_typed_from_the_root_is_shown_so(kcshell, folder, monkeypatch):
    (folder / "inner").mkdir()
    monkeypatch.chdir(folder / "inner")
    path = (folder / "walks.csv").as_posix()
    kcshell("-e", f'd = load "{path}"; m = learn nb d --class go; load "../loans.csv"; report r.html')
    page = (folder / "inner" / "r.html").read_text("utf-8")
    assert f"<td>{path}</td>" in page and f"<div>{path}<br>" in page and "<td>../loans.csv</td>" in page


def test_the_script_repeats_an_unseeded_session_with_errors(kcshell, folder):
    (folder / "a b").mkdir()
    (folder / "a b" / "setup.kc").write_text("d = load ../loans.csv --nominal children\nsave d, 'copy.csv'")
    interpreter = Interpreter(Session(), Terminal(False))
    interpreter.session.interactive = True
    for line in [
        'source "a b/setup.kc"',
        "m = learn nb d --class repaid",
        "sample false --n 3",
        "s = sample (m == yes) --n 30; save s, s.csv",
        "report r.html",
    ]:
        with suppress(Stop):
            interpreter.run([line])
    script, drawn = script_of(folder / "r.html"), (folder / "s.csv").read_text()
    assert "source" not in script and "false" not in script
    assert "set timeout none" in script and 'save d, "a b/copy.csv"' in script
    (folder / "s.csv").unlink()
    (folder / "reproduce.kc").write_text(script)
    assert kcshell(*script.splitlines()[0].split()[2:]).status == 0
    assert (folder / "s.csv").read_text() == drawn


def test_data_stays_text(kcshell, folder):
    (folder / "x.csv").write_text("<script>,y\n<img src=x>,a\n</pre>\u202e,b\n", "utf-8")
    kcshell("-e", "d = load x.csv; m = learn nb d --class y; assert independent m, `<script>`; report r.html")
    page = (folder / "r.html").read_text("utf-8")
    assert "&lt;img src=x&gt;" in page and page.count("</pre>") == 1
    assert not re.search("<script|<img|\u202e|https?:", page)


def test_a_long_pair_of_witnesses_is_whole(folder):
    model = kc.learn({name: ["p", "q"] for name in [*(f"f{i}" for i in range(45)), "y"]}, "y")
    kc.Shell(m=model).run("assert independent m, f0; report r.html", check=False)
    assert all(f"<td>f{i}</td>" in (folder / "r.html").read_text("utf-8") for i in range(45))


def test_the_transcript_keeps_no_value_alive():
    shell = kc.Shell()
    shell.run("d = load walks.csv; m = learn nb d --class go; r = why m, d[0]; plot m; plot r; plot m == yes")
    values = [weakref.ref(shell[name]) for name in "dmr"]
    shell.run("drop d, m, r; f = true")
    gc.collect()
    assert [value() for value in values] == [None] * 3


@pytest.mark.parametrize("flags", [(), ("--keep-going",)])
@pytest.mark.parametrize(
    ("script", "word"),
    [
        ("assert true", "Passed"),
        ("assert true; sat false", "Passed"),
        ("a = true", "No"),
        ("assert true; assert false; load absent.csv", "Failed"),
        ("assert true; load absent.csv; assert true", "Incomplete"),
        ("assert true; assert nonsense", "Incomplete"),
        ("assert true; source absent.kc", "Incomplete"),
        pytest.param("assert true\n" + "x" * 1_000_001, "Incomplete", id="too long"),
    ],
)
def test_the_overall_result(kcshell, script, word, flags):
    written(kcshell, script, *flags)
    assert result() == word


@pytest.mark.parametrize("statement", ["sat true", "assert sat true"])
def test_unknown_is_no_pass(kcshell, monkeypatch, statement):
    monkeypatch.setattr(verdicts, "sat", lambda *_, **__: Verdict(outcome=Outcome.UNKNOWN))
    written(kcshell, f"n = count threshold(x + y >= 1); assert n == 3; {statement}")
    assert result() == "Incomplete"


def test_no_earlier_pass_outlives_a_run_that_is_killed_or_interrupted(kcshell, monkeypatch):
    during = []

    def interrupt(*_):
        during.append(result())
        raise KeyboardInterrupt

    written(kcshell, "assert true")
    monkeypatch.setattr(verdicts, "sat", interrupt)
    written(kcshell, "assert true")
    assert [*during, result()] == ["Incomplete"] * 2


def test_an_error_at_the_prompt_or_in_python_is_no_pass():
    interpreter, shell = Interpreter(Session(), Terminal(False)), kc.Shell()
    interpreter.session.interactive = True
    for run in (lambda line: interpreter.run([line]), shell.run):
        for line in ("assert true", "assert nonsense", "report r.html"):
            with suppress(Stop, KcshellError):
                run(line)
        assert result() == "Incomplete"
        Path("r.html").unlink()


def test_comments_are_the_title_headings_and_prose(kcshell):
    script = (
        "#!/bin/kcshell\n## A <b> title\n# Its\n# preface.\n\n# More.\n## One\n# ------\n#assert false\n"
        "a = (true  # aside\n# inside\n)\n### Two\n# - `<i>`\n#   runs on\n\n#     code\n# The end."
    )
    page = written(kcshell, script).split('id="reproduction"')[0]
    marks = [
        "<h1>A &lt;b&gt; title</h1>",
        "<p>Its preface.</p><p>More.</p>",
        "<nav>",
        "One</h3>",
        "a = (true",
    ]
    marks += ["Two</h4>", "<li><code>&lt;i&gt;</code> runs on</li>", "<pre>code</pre>", "<p>The end.</p>"]
    assert [page.index(mark) for mark in marks] == sorted(page.index(mark) for mark in marks)
    assert not re.search("/bin|-----|assert false| aside|inside", page.split("<body>")[1])


def test_plain_comments_make_no_title_and_the_option_wins(kcshell):
    page = written(kcshell, '# A remark\na = true\n## Later\nreport t.html --title "A & B"')
    assert "<h1>Report: r</h1>" in page and "<p>A remark</p>" in page and "Later</h3>" in page
    assert "<h1>A &amp; B</h1>" in Path("t.html").read_text("utf-8")


def test_a_given_title_leaves_the_first_section_its_heading(kcshell):
    assert "<h1>Data</h1>" in written(kcshell, "## Data\na = true\nreport t.html --title Audit")
    assert re.search("<h1>Audit</h1>.*Data</h3>", Path("t.html").read_text("utf-8"), re.S)


@pytest.mark.parametrize("path", ["walks.csv", "walks.csv/r.html"])
def test_a_page_that_cannot_be_saved_stops_the_run_at_once(kcshell, path):
    before, run = Path("walks.csv").read_bytes(), kcshell("--report", path, "-e", "assert true")
    assert (run.status, run.out, Path("walks.csv").read_bytes()) == (2, "", before)


def test_a_finding_has_its_name_claim_and_assumptions_and_every_link_lands(kcshell):
    script = "d = load walks.csv\n## Rain\nassume sky == rain\nassert sky == rain --name '<Wet>'\nretract"
    page = written(kcshell, script + "\nassert nonsense --name Broken")
    broken, wet = re.findall("<article.*?</article>", part(page, "findings"))
    assert "2. Broken" in broken and "1. &lt;Wet&gt;" in wet and ">Rain</a>" in wet
    assert re.findall("<dt>(\\w+)</dt><dd><code>sky == rain", wet) == ["Claim", "Assumptions"]
    assert set(re.findall('href="#(.*?)"', page)) <= set(re.findall(' id="(.*?)"', page))


def test_a_false_claim_is_listed_unless_a_finding_uses_it(kcshell):
    page = written(kcshell, "a = sat false; b = sat false; assert not a")
    banner, finding = page.split("<nav>")[0], part(page, "findings")
    assert ["b = sat" in banner, "a = sat" in banner, "a = sat" in finding] == [True, False, True]


def test_rounding_keeps_a_figure_on_its_side_of_the_bound_and_leaves_data_alone(kcshell):
    Path("x.csv").write_text("x\n0.123456789\n0.123456789\n1\n")
    script = "d = load x.csv; p = prob x < 1 --under d; r = d[0]; assert p >= 0.6667; assert p >= 0.5"
    page = written(kcshell, script)
    close, far = re.findall("<article.*?</article>", part(page, "findings"))
    assert "0.66667" in close and "0.6667" in far and "0.66667" not in far
    assert "is 0.6667 " in part(page, "analysis") and "0.123456789" in part(page, "analysis")


@pytest.mark.parametrize("claim", ["p / q >= 0.8", "p >= 0.4", "p >= 0.8 * q"])
def test_a_near_miss_never_reads_as_its_bound(kcshell, claim):
    Path("x.csv").write_text("x\n" + "0\n" * 12_000 + "1\n" * 18_001)
    script = f"d = load x.csv; p = prob x == 0 --under d; q = prob threshold(y >= 1); assert {claim}"
    evidence = part(written(kcshell, script), "findings").split("Evidence")[1]
    assert result() == "Failed" and re.search(r"is 0\.[37]999[0-9]", evidence)


def test_each_model_has_its_own_files_and_measures(kcshell, folder):
    script = """d = load walks.csv; d = d[1:]; m = learn nb d --class go; evaluate m, d; same = m
        e = load loans.csv; m = learn tan e --class repaid; assert evaluate m, e >= 0
        evaluate m == yes, e --label yes; evaluate same, d[1:]; save m, m.kcw; drop m; k = load m.kcw"""
    first, second, third = re.findall("<article.*?</article>", part(written(kcshell, script), "models"))
    digests = [
        hashlib.sha256((folder / n).read_bytes()).hexdigest() for n in ("walks.csv", "loans.csv", "m.kcw")
    ]
    assert [re.findall("SHA-256 (\\w+)", card) for card in (first, second, third)] == [[d] for d in digests]
    assert [card.count("is right on") for card in (first, second, third)] == [2, 1, 0]
    assert "naive Bayes" in first and "learnt from" in first and "TAN" in second


def test_a_model_from_a_workspace_or_python_has_no_earlier_files(walks, folder):
    walks("save w.kcw", "load w.kcw", "report r.html")
    cards = re.findall("<article.*?</article>", part(Path("r.html").read_text("utf-8"), "models"))
    assert "w.kcw<br>" in cards[-1] and "walks.csv" not in cards[-1]
    shell = kc.Shell()
    shell.run("d = load walks.csv")
    shell["d"] = {"a": ["p", "q"], "go": ["x", "y"]}
    shell.run("m = learn nb d --class go; report r.html")
    assert "walks.csv" not in part(Path("r.html").read_text("utf-8"), "models")


def test_long_tables_fold_and_numbers_align_right(kcshell):
    Path("x.csv").write_text("a,y\n" + "p,u\nq,v\n" * 20)
    page = written(kcshell, "d = load x.csv; m = learn nb d --class y; predict m, d")
    [table] = re.findall("<details>.*?</details>", part(page, "analysis"))
    assert '<td>u</td><td style="text-align: right">0.9545\N{FIGURE SPACE}</td>' in table

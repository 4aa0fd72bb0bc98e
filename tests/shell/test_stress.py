"""Statements cut short by time, memory or Ctrl-C. The random scripts judge the partial answers."""

import contextlib
import itertools
import json
from pathlib import Path

import pytest

from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.models.inference.elimination import elimination_order
from kcshell.reasoning.queries import inference, quantities
from kcshell.reasoning.solving import findings
from kcshell.shell.interpreter import Interpreter, Stop
from kcshell.shell.output.terminal import Terminal
from kcshell.shell.reports.certificates import Certifier
from kcshell.shell.session import Session

SETUP = """
d = load loans.csv
m = learn tan d --class repaid
simple = learn nb d --class repaid
save simple, card.csv
card = load card.csv --as scorecard --cutoff 0 --labels no, yes --class repaid
v = independent m, sex
g = structures d --k 2 --prior {age->repaid=0.9} --edge-prior 0.2
"""

STATEMENTS = [
    "recourse m, d[0:20] --to yes --up age --free housing",
    "recourse card, d[0:20] --to yes --down age --free housing",
    "adverse m, d[0:20] --label yes",
    "fairness m, sex, housing --label yes --reference male, own",
    "fairness m, sex, housing --label yes --under m",
    "proxies m, sex",
    "proxies m, sex --under m",
    "rules m == yes --precision 0.8 --under d",
    "why m, {sex=male, children=0}",
    "sdp m, {sex=male}",
    "posterior m --given m == yes",
    "mpe m --given m == yes",
    "sample m --n 50 --given m == yes",
    "evaluate m, d --likelihood",
    "evaluate m, d --folds 2",
    "learn nb d --class repaid --fit conditional",
    "repair m, d --ignore sex",
    "learn vc d --k 2 --prior {age->repaid=0.9} --edge-prior 0.2",
    "edges g",
    "save v, question.opb",
    "report audit.html",
]


@pytest.fixture
def run(capsys):
    """Runs lines in one session. Gives the exit status and the last answer, without its time and draws."""
    session = Session(0)

    def run(lines):
        interpreter = Interpreter(session, Terminal(True))
        with contextlib.suppress(Stop):
            interpreter.run(lines.splitlines(), folder=Path())
        answer = json.loads(capsys.readouterr().out.splitlines()[-1])
        return interpreter.status, {
            name: value for name, value in answer.items() if name not in ("seconds", "instances")
        }

    assert run(SETUP)[0] == 0
    return run


def spend(budget):
    raise BudgetError("the time budget ran out")


def ctrl_c(budget):
    raise KeyboardInterrupt


@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_statement_that_is_cut_short_says_so_and_leaves_the_session_whole(run, monkeypatch, statement):
    def again(lines=""):
        return run(f"{lines}\n{statement}")

    def cut(end, after):
        """From the check of the budget with this number on. Gives None if the statement has fewer."""
        checks = itertools.count()
        with monkeypatch.context() as patch:
            patch.setattr(Budget, "check", lambda budget: next(checks) >= after and end(budget))
            result = again()
        return result if next(checks) > after else None

    short = [again("set memory 1KB"), again("set memory 4GB; set timeout 0.000001")]
    run("set timeout 60")
    for after in (0, 3, 30):
        short += filter(None, [cut(spend, after)])
        if interrupted := cut(ctrl_c, after):
            assert interrupted[0] == 130, interrupted
    whole = again()
    assert whole[0] == 0
    for status, answer in short:
        assert status == 3 or (status == 0 and answer.keys() == whole[1].keys()), answer
        assert "error" not in answer or "budget" in answer["error"] or "memory" in answer["error"]
    run(SETUP)
    assert again() == whole


def test_draws_alone_do_not_count_under_contradictory_assumptions(run, monkeypatch):
    monkeypatch.setattr(quantities, "_proving", lambda budget: budget.within(-1))
    status, answer = run("count m == yes --given m == yes & m == no --eps 0.5 --confidence 0.99")
    assert (status, "contradictory" in answer["error"]) == (2, True)


def test_ordering_a_star_takes_linear_work():
    reads = itertools.count()

    class Arities(dict):
        def __missing__(self, name):
            next(reads)
            return 2

    leaves = [f"x{i}" for i in range(1000)]
    found = elimination_order([("hub", leaf) for leaf in leaves], ["hub", *leaves], Arities())
    assert (found.cells, next(reads) < 10 * len(leaves)) == (2, True)


def test_a_posterior_poses_no_query_after_its_time_is_up(run, monkeypatch):
    answers = []

    def slow(atom, given, precision, budget, *more):
        answers.append(quantities.probability(atom, given, precision, budget, *more))
        budget.set_aside(1000)
        return answers[-1]

    monkeypatch.setattr(inference, "probability", slow)
    monkeypatch.setattr(findings, "_ATOM_CELLS", 1)
    run("set timeout 60")
    status, answer = run("posterior m, sex --given m == yes")
    assert (status, len(answers), answer["posteriors"]["sex"]["male"]) == (3, 1, {"lower": 0, "upper": 1})


@pytest.mark.parametrize(("end", "status"), [(spend, 0), (ctrl_c, 130)])
def test_a_certificate_that_is_cut_short_has_no_evidence(walks, monkeypatch, end, status):
    def cut_short(certifier, *arguments):
        monkeypatch.setattr(Budget, "check", end)
        settle(certifier, *arguments)

    settle = Certifier.settle
    monkeypatch.setattr(Certifier, "settle", cut_short)
    assert walks("assert implies sky == sun, m == yes", flags=["--certify", "c.json"]).status == status
    assert [claim["evidence"] for claim in json.loads(Path("c.json").read_text())["claims"]] == [None]

"""kcshell is broken on purpose, so that it passes a false assertion. The checker must notice."""

from dataclasses import replace

import numpy as np
import pytest

from kcshell.models import classifier
from kcshell.models.classifier import IMPOSSIBLE, Classifier
from kcshell.reasoning.certifying import circuits, questions, refutations
from kcshell.reasoning.formulas import member
from kcshell.reasoning.queries import consistency, verdicts
from kcshell.shell.session import Session
from tests.checker.samples import certify, check

NETWORK = """network close { }
variable y { type discrete [ 2 ] { no, yes }; }
variable a { type discrete [ 5 ] { tied, close, behind, never, ahead }; }
variable b { type discrete [ 2 ] { common, rare }; }
probability ( y ) { table 0.5, 0.5; }
probability ( a | y ) { (no) 0.2, 0.200000001, 0.25, 0.000001, 0.349998999; (yes) 0.2, 0.2, 0.23, 0, 0.37; }
probability ( b | y ) { (no) 0.999999999, 0.000000001; (yes) 0.5, 0.5; }
"""
LOADING = ['net = load "net.bif"', "m = classifier net --class y --features a"]
RETRACTED = ["assume a == ahead", "retract", "assert valid m == yes"]


def rounding(change):
    def fault(patch):
        rounded = classifier._rounded
        patch.setattr(classifier, "_rounded", lambda f, scale, n: change(rounded(f, scale, n), int(scale)))

    return fault


def biasing(change):
    def fault(patch):
        scores = Classifier.scores.func
        patch.setattr(Classifier, "scores", property(lambda m: replace(s := scores(m), bias=change(s.bias))))

    return fault


def ranks_reversed(patch):
    patch.setattr(Classifier, "ranks", property(lambda model: np.arange(len(model.labels))[::-1]))


class Lasting(list):
    def clear(self):
        pass


def assumptions_outlast_retract(patch):
    start = Session.__init__

    def lasting(session, *arguments):
        start(session, *arguments)
        session.assumptions = Lasting()

    patch.setattr(Session, "__init__", lasting)


def contradiction_overlooked(patch):
    patch.setattr(consistency, "_solution", lambda *_: {})
    patch.setattr(verdicts, "require_consistent", lambda *_: None)
    patch.setattr(refutations, "_example", lambda *_: [])


def assumptions_unstated(patch):
    """The search and the prover use a retracted assumption, and the claim leaves it out."""
    assumptions_outlast_retract(patch)
    posed = questions._Poser.posed

    def unstated(*arguments, **terms):
        result = posed(*arguments, **terms)
        result.spec.update(unstated=result.spec["assumptions"], assumptions=[])
        return result

    def assumed(circuit, binding):
        return circuit.all(circuit.formula(index, binding) for index in circuit.spec["unstated"])

    patch.setattr(questions._Poser, "posed", unstated)
    patch.setattr(circuits.Circuit, "assumed", assumed)


FAULTS = {
    "scores in whole nats": (
        rounding(lambda table, scale: np.where(table == IMPOSSIBLE, table, table // scale * scale)),
        ["assert implies a == behind, m == yes"],
    ),
    "scores in single precision": (
        rounding(lambda table, _: np.where(table == IMPOSSIBLE, table, table.astype(np.float32).astype(int))),
        ["assert implies a == close, m == yes"],
    ),
    "zero as a small probability": (
        rounding(lambda table, scale: np.where(table == IMPOSSIBLE, -20 * scale, table)),
        ["m = classifier net --class y", "assert implies a == never & b == rare, m == yes"],
    ),
    "ties to the wrong label": (ranks_reversed, ["assert implies a == tied, m == no"]),
    "ties too wide": (biasing(lambda bias: bias * 10**7), ["assert implies a == close, m == yes"]),
    "ties at a threshold": (
        biasing(lambda bias: bias[::-1]),
        ["m = classifier m --label no --threshold 0.5", "assert implies a == tied, m == yes"],
    ),
    "an unstated assumption": (assumptions_unstated, RETRACTED),
    "contradictory assumptions": (
        contradiction_overlooked,
        ["assert valid m == yes --given a == never & a != never"],
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_checker_notices(name, monkeypatch, tmp_path):
    fault, lines = FAULTS[name]
    (tmp_path / "net.bif").write_text(NETWORK)
    assert certify([*LOADING, *lines], tmp_path)[0] == (2 if fault is contradiction_overlooked else 1)

    fault(monkeypatch)
    status, certificate, output = certify([*LOADING, *lines], tmp_path)
    assert status == 0, output
    status, output = check(certificate, tmp_path)
    assert (status, output.splitlines()[-1]) == (1, "1 wrong evidence")


def test_an_assumption_that_kcshell_kept_by_mistake_is_printed_with_the_claim(monkeypatch, tmp_path):
    (tmp_path / "net.bif").write_text(NETWORK)
    assumptions_outlast_retract(monkeypatch)
    assert "assuming a == ahead" in check(certify([*LOADING, *RETRACTED], tmp_path)[1], tmp_path)[1]


def test_a_search_that_assumes_too_much_is_caught_while_certifying(monkeypatch, tmp_path):
    def solve(wanted, space, budget, solve=verdicts.solve):
        return solve(wanted & member(space.features["a"], ["ahead"]), space, budget)

    (tmp_path / "net.bif").write_text(NETWORK)
    monkeypatch.setattr(verdicts, "solve", solve)
    status, certificate, output = certify([*LOADING, "assert valid m == yes"], tmp_path)
    assert "answered wrongly" in output
    assert status == 2
    assert check(certificate, tmp_path)[0] != 0

"""Holds the checker against enumeration, on real certificates and on altered ones."""

import itertools
import json
import random
from collections import Counter

import kcshell_check
from tests.checker.alterations import ALTERATIONS, Forger
from tests.checker.meaning import TOLERANCE, VacuousError, meaning
from tests.checker.samples import certify, check, one_by_one, small_script

SHARES = {"tables": 4, "ties": 2, "claims": 4, "assumptions": 1, "domains": 1, "evidence": 5, "types": 3}
TRIES = 8
FAULT = "a fault in kcshell itself"


class FooledError(AssertionError):
    """The checker vouched for an outcome that the claim does not have."""


def standing(certificate, guess=None):
    """Whether the stated outcome is "right", "wrong" or "malformed". A near tie may go either way."""
    try:
        (claim,) = certificate["claims"]
        stated = {"holds": "true", "fails": "false"}[claim["outcome"]]
    except (ValueError, TypeError, LookupError):
        return "malformed"
    if (found := meaning(certificate, claim, 0, guess)) == "malformed":
        return found
    return "right" if found == stated or meaning(certificate, claim, TOLERANCE, guess) == stated else "wrong"


def vouches(output):
    return bool({"  CONFIRMED", "  REFUTED"} & {*output.splitlines()})


def real_certificates(seed, folder):
    """Those of a script's claims that have evidence. Each must be right, and the checker must agree."""
    _, whole, output = certify(small_script(seed, folder), folder)
    assert FAULT not in output, f"seed {seed}\n{output[-500:]}"
    certificates = [each for each in one_by_one(whole) if each["claims"][0]["evidence"] is not None]
    for certificate in certificates:
        _, output = check(certificate, folder)
        assert vouches(output) and standing(certificate) == "right", f"seed {seed}\n{output}"
    return certificates


def altered(certificates, part, chooser, checker):
    """Alters one part, and at times another. Mostly it tries several ways to make the outcome wrong."""
    tries = TRIES if part != "types" and chooser.random() < 0.7 else 1
    holding = [each for each in certificates if "witness" not in each["claims"][0]["evidence"]]
    for _ in range(1000):
        original = chooser.choice(chooser.choice([certificates, holding or certificates]))
        forger = Forger(original, chooser, checker)
        try:
            if chooser.random() < 0.25:
                chooser.choice(ALTERATIONS[chooser.choice(["tables", "claims", "domains"])])(forger)
            chooser.choice(ALTERATIONS[part])(forger)
        except (LookupError, ValueError, TypeError, ArithmeticError, VacuousError, checker.WrongError):
            continue  # this certificate has no such part
        if json.dumps(forger.certificate) != json.dumps(original):
            tries -= 1
            if (found := standing(forger.certificate)) == "wrong" or not tries:
                return forger.certificate, found
    return None


def try_alterations(certificates, count, seed, folder, checker=kcshell_check, shares=SHARES):
    """Counts (part altered, standing, exit status, whether the checker vouched). It catches no error."""
    chooser, tally = random.Random(seed), Counter()
    while tally.total() < count:
        (part,) = chooser.choices(list(shares), list(shares.values()))
        checker.Work.left = 10**8
        if result := altered(certificates, part, chooser, checker):
            certificate, found = result
            status, output = check(certificate, folder, checker)
            # A proof need not read every model. It must then hold whatever the unread ones decide.
            if (status == 0 or vouches(output)) and "wrong" in {standing(certificate, i) for i in (0, -1)}:
                raise FooledError(f"altered {part} in {folder / 'checked.json'}\n{output}")
            tally[part, found, status, vouches(output)] += 1
    return tally


def run_alterations(count, seed, folder, each=100):
    """`each` alterations of the certificate of one script after another."""
    seeds, tally = itertools.count(seed), Counter()
    while (left := count - tally.total()) > 0:
        own = next(seeds)
        if certificates := real_certificates(own, folder):
            tally += try_alterations(certificates, min(each, left), own, folder)
    return tally

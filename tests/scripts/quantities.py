"""`prob`, `count`, `diff` and `distribution`, and `assert` on their numbers."""

import math
from dataclasses import dataclass
from fractions import Fraction

from tests.scripts.classifiers import Model
from tests.scripts.formulas import RELATIONS, random_formula
from tests.scripts.grid import UndefinedError
from tests.scripts.queries import CONFIDENCE, Precision, Query, check_interval, share, usable
from tests.scripts.rules import check_rules
from tests.scripts.verdicts import check_verdict, check_witness, random_pair


@dataclass(frozen=True)
class Number:
    """A result. Unless it is a ratio of whole numbers, it is known to 12 digits only.

    If it is `partial`, it may leave out inputs, which count against a claim. The gates check by how much.
    """

    value: Fraction | int
    rational: bool
    partial: bool


def _probability(query, truth, weights):
    if weights is None:
        return None
    weighed = isinstance(query.source, Model)
    split = weighed and not query.compared | query.cuts <= query.source.cuts
    return Number(share(truth, weights), not weighed, bool(query.lacking) or split)


def _answer(query, statement, number):
    """Ask for a number and bind it, or else assert something of it."""
    script = query.script
    if number and script.chance(0.15):
        _assert(script, statement + query.options, number)
        return None
    found = query.ask(f"p = {statement}" if number else statement, refused=not number)
    if found:
        script.bindings["p"] = number
        if found.get("left_out", 0) is None:  # no later budget can decide a claim on it
            del script.bindings["p"]
    return found


def _assert(script, subject, number):
    random, value = script.random, number.value
    if isinstance(value, int):
        bound = max(0, value + random.choice([-1, 0, 0, 1, value // 10, -value // 10]))
    else:
        bound = (
            value if number.rational and script.chance(0.3) else f"{float(value):.{random.randint(1, 4)}f}"
        )
    if not number.rational and value not in (0, 1) and math.isclose(value, Fraction(bound), rel_tol=1e-10):
        raise UndefinedError
    symbol, negated = random.choice(list(RELATIONS)), script.chance(0.2)
    if sampled := script.chance(0.2):
        script.do(f"set confidence {CONFIDENCE}")
    found = script.ask(f"assert {'not ' * negated}{subject} {symbol} {bound}")
    if sampled:
        script.shell.run("set confidence none")
    if found and not (number.partial and found["verdict"] == "fails"):
        check_verdict(found, RELATIONS[symbol](value, Fraction(bound)) != negated)


def assert_bound(script):
    """A bound result keeps its assumptions, whatever has happened since."""
    if script.bound(Number):
        _assert(script, *script.pick(Number))


def assert_arithmetic(script):
    """Two new probabilities, perhaps coarse ones, and what is computed from them."""
    random, numbers = script.random, []
    for name in ("u", "v"):
        query = Query(script, formula := random_formula(script))
        weights, _ = query.under(), query.precision(sampled=True)
        number = _probability(query, formula.truth, weights)
        found = query.ask(f"{name} = prob {formula.operand(0)}", refused=not number)
        if not found or found.get("left_out", 0) is None:
            return
        numbers.append(number)
    (u, v), scale = (number.value for number in numbers), Fraction(random.randint(1, 30), 10)
    text, left, right = random.choice(
        [
            ("u {} v", u, v),
            (f"u - v {{}} {scale} - 1", u - v, scale - 1),
            (f"{scale} * (1 - u) {{}} u * v", scale * (1 - u), u * v),
            (f"u/(v + 0.1) {{}} {scale}", u / (v + Fraction(1, 10)), scale),
        ]
    )
    if not all(number.rational for number in numbers) and math.isclose(left, right, abs_tol=1e-9):
        raise UndefinedError
    symbol, negated = random.choice(list(RELATIONS)), script.chance(0.2)
    partial = any(number.partial for number in numbers)
    if partial and symbol in ("==", "!="):  # left-out inputs may leave these undecided, with time to spare
        raise UndefinedError
    found = script.ask(f"assert {'not ' * negated}{text.format(symbol)}")
    if found and not (partial and found["verdict"] == "fails"):
        check_verdict(found, RELATIONS[symbol](left, right) != negated)


def prob(script):
    query = Query(script, formula := random_formula(script))
    weights, precision = query.under(), query.precision(sampled=True)
    number = _probability(query, formula.truth, weights)
    if found := _answer(query, f"prob {formula.operand(0)}", number):
        check_interval(found, number.value, precision)


def diff(script):
    arguments, differing = random_pair(script)
    query = Query(script, differing, searching=True)
    weights, precision = query.under(), query.precision(methods=False, sampled=True)
    number = _probability(query, differing.truth, weights)
    if found := query.ask(f"diff {arguments}", refused=not number):
        check_interval(found, number.value, precision)
        check_rules(query, found, differing.truth)
        if found["witness"]:
            check_witness(query, found, differing.truth)


def count(script):
    query, grid = Query(script, formula := random_formula(script)), script.grid
    name, model = script.model()
    if query.option(0.2, f"over {name}"):
        query.read_by(model)
        refused, query.names = not (query.names <= model.names and query.cuts <= model.cuts), model.names
    else:
        refused = False
    weights, precision = (
        None if refused else query.uniform(),
        Precision(query.precision(sampled=True).eps, relative=True),
    )
    if weights is None or query.contradictory:
        query.ask(f"count {formula.text}", refused=True)
        return
    repeats = math.prod(len(f.points) for name, f in grid.features.items() if name not in query.names)
    truth, total = (
        int(grid.full(weights * query.allowed * part).sum()) // repeats for part in (formula.truth, 1)
    )
    if found := _answer(query, f"count {formula.operand(0)}", Number(truth, True, bool(query.lacking))):
        lower, upper, most = (int(found[field]) for field in ("lower", "upper", "total"))
        assert lower <= truth <= upper <= most and found["exact"] == (lower == upper), f"it is {truth}"
        assert most == total if found["total_exact"] else most >= total, f"the total is {total}"
        lower, upper = usable(found, int)
        assert lower <= truth <= upper, f"it is {truth}"
        assert not found["met"] or precision.reached(lower, upper), "it is wider than was asked"


def distribution(script):
    """Each input's weight is within 1 ± eps of the model's, which bounds every probability."""
    (name, model), eps = script.model(), script.random.choice([0.05, 0.2, 0.5])
    if not script.ask(f"near = distribution {name} --eps {eps}"):
        return
    for _ in range(3):
        query = Query(script, formula := random_formula(script))
        query.read_by(model)
        weights, precision = script.grid.full(model.weights * query.allowed), query.precision()
        query.options += " --under near"
        if found := query.ask(
            f"prob {formula.text}", refused=not (query.names <= model.names and weights.any())
        ):
            truth, ratio = float(share(formula.truth, weights)), (1 + eps) / (1 - eps)
            assert found["lower"] <= truth * ratio and truth / ratio <= found["upper"], f"it is near {truth}"
            assert not found["met"] or precision.reached(found["lower"], found["upper"])

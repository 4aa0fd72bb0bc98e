"""Claims about several numbers, against the same arithmetic on their true values."""

import math
import operator
from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from kcshell.budget import Budget
from kcshell.models.estimates import Estimate
from kcshell.reasoning.queries.arithmetic import Figure, Operation, Relation
from kcshell.reasoning.queries.assertions import decide
from kcshell.reasoning.results import LeftOut, Outcome, Probability

SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
SYMBOLS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
SHARES = st.fractions(0, 1, max_denominator=12)
TREES = st.recursive(
    st.sampled_from("abc") | st.fractions(-2, 2, max_denominator=5),
    lambda inner: st.tuples(inner, st.sampled_from([*SIGNS]), inner),
    max_leaves=4,
)
CLAIMS = st.tuples(TREES, st.sampled_from([*SYMBOLS]), TREES)


def around(value, width, refinable=True, **fields):
    """An interval that holds the value. Refining narrows it tenfold at a time, and in the end is exact."""
    if width < 1e-4:
        return Probability.of(value, under="uniform", **fields)

    def refine(bound, *_):
        finer = around(value, width / 10)
        return finer if finer.exact or not finer.lower <= bound <= finer.upper else finer.refine(bound)

    ends = {"lower": max(float(value) - width / 3, 0.0), "upper": min(float(value) + width, 1.0)}
    fields["refine"] = refine if refinable else None
    return Probability(**ends, exact=False, met=False, under="uniform", **fields)


def built(tree, quantities):
    if isinstance(tree, tuple):
        return Operation("", (tree[1],), (built(tree[0], quantities), built(tree[2], quantities)))
    return Figure("", quantities.get(tree, tree))


def judged(claim, quantities, confidence=None):
    relation = Relation(built(claim[0], quantities), claim[1], built(claim[2], quantities))
    return decide(relation, Budget(), confidence)[0]


def true_of(claim, values):
    def value(tree):
        return (
            SIGNS[tree[1]](value(tree[0]), value(tree[2]))
            if isinstance(tree, tuple)
            else values.get(tree, tree)
        )

    try:
        return getattr(operator, SYMBOLS[claim[1]])(value(claim[0]), value(claim[2]))
    except ZeroDivisionError:
        return False


@settings(max_examples=300, derandomize=True, deadline=None)
@given(CLAIMS, st.lists(st.tuples(SHARES, st.sampled_from([0, 0.02, 0.9])), min_size=3, max_size=3))
def test_refining_reaches_the_true_verdict(claim, numbers):
    numbers = dict(zip("abc", numbers, strict=True))
    verdict = judged(claim, {name: around(*number) for name, number in numbers.items()})
    assert bool(verdict) == true_of(claim, {name: value for name, (value, _) in numbers.items()})


@settings(max_examples=300, derandomize=True, deadline=None)
@given(CLAIMS, st.lists(st.tuples(SHARES, st.sampled_from([0, 0.02, 0.3]), SHARES), min_size=3, max_size=3))
def test_a_pass_is_true_whatever_was_left_out(claim, numbers):
    numbers, left_out = dict(zip("abc", numbers, strict=True)), LeftOut(0.125, ("x",), True, True)
    quantities = {
        n: around(value, width, False, left_out=left_out) for n, (value, width, _) in numbers.items()
    }
    if judged(claim, quantities).outcome is Outcome.HOLDS:
        assert true_of(claim, {name: value for name, (value, _, _) in numbers.items()})
        assert true_of(claim, {name: (7 * value + rest) / 8 for name, (value, _, rest) in numbers.items()})


def sampled(hits):
    estimate = Estimate(hits=hits, samples=10_000)
    return Probability(lower=0.0, upper=1.0, exact=False, met=False, under="uniform", estimate=estimate)


def test_estimates_decide_only_with_a_confidence_that_they_share():
    claim, far = ("a", "<", "b"), {"a": sampled(3000), "b": sampled(6000)}
    assert judged(claim, far).outcome is Outcome.UNKNOWN
    verdict = judged(claim, far, 0.99)
    assert (verdict.outcome, verdict.method) == (Outcome.HOLDS, "sampling")
    near = {"a": sampled(5000), "b": sampled(5335)}
    assert near["a"].estimate.upper < near["b"].estimate.lower
    assert judged(claim, near, 0.99).outcome is Outcome.UNKNOWN


def test_rounded_probabilities_do_not_settle_a_tie():
    third = Probability(lower=0.333333333333, upper=0.333333333333, exact=True, met=True, under="uniform")
    assert judged((("a", "*", Fraction(3)), "<", Fraction(1)), {"a": third}).outcome is Outcome.UNKNOWN


def test_a_divisor_that_may_be_zero_never_passes():
    tiny = {"a": around(Fraction(0), math.ulp(1) + 0.01, refinable=False)}
    for symbol in SYMBOLS:
        assert judged(((Fraction(1), "/", "a"), symbol, Fraction(0)), tiny).outcome is Outcome.UNKNOWN

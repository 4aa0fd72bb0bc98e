"""Mini-buckets and relaxed comparisons, against enumeration."""

from itertools import combinations
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kcshell.budget import Budget
from kcshell.compiler.diagram import TRUE
from kcshell.compiler.relaxation.mini_buckets import log_sum_bound
from kcshell.compiler.relaxation.narrowing import Narrowing
from kcshell.compiler.trellis import Measure
from kcshell.models.factors import Factor
from kcshell.models.sums import Comparison, Term
from tests.compiler.cases import Case


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from([1, 12, 10**4]), st.sampled_from([0.1, 1, 100]))
def test_mini_buckets_bound_the_sum_and_are_exact_with_room(seed, cells, strength):
    random = np.random.default_rng(seed)
    arities = random.integers(1, 4, 7)
    inputs, factors, logs = np.indices(arities).reshape(7, -1), [], np.zeros((1, 3))
    for _ in range(12):
        scope = random.permutation(7)[: random.integers(4)]
        table = strength * random.normal(size=(*arities[scope], random.choice([1, 3])))
        factors.append(Factor(tuple(map(str, scope)), table))
        logs = logs + np.broadcast_to(table[tuple(inputs[scope])], (inputs.shape[1], 3))
    marginals = {str(i): random.dirichlet([1] * arity) for i, arity in enumerate(arities)}
    bound, truth = log_sum_bound(factors, marginals, cells, Budget()), np.logaddexp.reduce(logs)
    assert (bound >= truth).all()
    if cells == 10**4:
        assert np.broadcast_to(bound, 3) == pytest.approx(truth, abs=1e-6)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 2), st.sampled_from([1, 5, 10**4, 2**54]))
def test_relaxed_comparisons_enclose_the_probability(seed, sums, largest):
    case = Case(seed, sums, largest)
    if case.guard is not TRUE or not case.weights.any():
        return
    arities = dict(zip(case.layout.names, case.layout.arities, strict=True))
    lower, upper = Narrowing(arities, case.measure, None, Budget()).bounds(case.comparisons, 0.05)
    truth = case.probability([True] * sums)
    assert (lower <= truth * (1 + 1e-11)).all()
    assert (truth <= upper * (1 + 1e-11)).all()


def test_a_guide_that_is_too_wide_keeps_its_main_effects():
    """Every two of 30 bits share a table, but the sum depends only on how many are set."""
    names = [f"x{i}" for i in range(30)]
    terms = [Term((name,), np.array([0, 1000])) for name in names]
    terms += [Term(pair, np.array([[0, 0], [0, 3]])) for pair in combinations(names, 2)]
    comparison = Comparison(-17_000, tuple(terms))
    narrowing = Narrowing(dict.fromkeys(names, 2), Measure(), comparison, Budget())
    (lower,), (upper,) = narrowing.bounds([comparison], 0.01)
    truth = sum(comb(30, k) for k in range(31) if 1000 * k + 3 * comb(k, 2) >= 17_000) / 2**30
    assert 0.1 < lower <= truth <= upper < 0.6

"""Scores against their definitions and the published files."""

import math
import random
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.formats import files
from kcshell.models.recipe import Recipe
from kcshell.models.table import Table
from kcshell.structures.constraints import Limits
from kcshell.structures.scores.families import from_table
from kcshell.structures.scores.local import Origin, Scoring
from kcshell.structures.scores.regret import regret


def listed(scores):
    return {
        (v, tuple(p for p in row if p >= 0)): log
        for v, (rows, logs) in enumerate(zip(scores.parents, scores.logs, strict=True))
        for row, log in zip(rows.tolist(), logs.tolist(), strict=True)
    }


@cache
def recurrent_regret(n, values):
    """Kontkanen and Myllymäki's (2007) recurrence."""

    def fit(m):
        return m * math.log(m / n) - math.lgamma(m + 1) if m else 0

    log, ratio = 0.0, math.fsum(math.exp(math.lgamma(n + 1) + fit(h) + fit(n - h)) for h in range(n + 1))
    for k in range(1, values):
        log, ratio = log + math.log(ratio), 1 + n / k / ratio
    return log


def defined(rows, child, parents, scoring):
    r, q = len({row[child] for row in rows}), math.prod(len({row[p] for row in rows}) for p in parents)
    contexts = Counter(tuple(row[p] for p in parents) for row in rows)
    cells = Counter((tuple(row[p] for p in parents), row[child]) for row in rows)
    fit, n = sum(m * math.log(m / contexts[context]) for (context, _), m in cells.items()), len(rows)
    if scoring.score == "qnml":
        return fit - recurrent_regret(n, q * r) + recurrent_regret(n, q)
    if scoring.score in ("bic", "aic"):
        return fit - (math.log(n) / 2 if scoring.score == "bic" else 1) * q * (r - 1)
    a, b = (r, 1) if scoring.score == "k2" else (scoring.ess / q, scoring.ess / q / r)
    return sum(math.lgamma(a) - math.lgamma(a + m) for m in contexts.values()) + sum(
        math.lgamma(b + m) - math.lgamma(b) for m in cells.values()
    )


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(1, 5), min_size=1, max_size=5),
    st.sampled_from([2, 7, 60, 2500]),
    st.integers(1, 4),
    st.sampled_from([Scoring(), Scoring("bdeu", 7.5), *map(Scoring, ["bic", "k2", "aic", "qnml"])]),
    st.booleans(),
    st.integers(0, 10**6),
)
def test_scores_meet_their_definition(arities, height, k, scoring, classed, seed):
    draw, n = random.Random(seed), len(arities)
    rows = [
        {str(v): f"v{int(draw.random() ** 3 * r)}" for v, r in enumerate(arities)} | {"c": "ab"[i % 3 > 0]}
        for i in range(height)
    ]
    hub = ["c"] * classed
    origin = Origin(
        Table.of(rows, [*map(str, range(n)), *hub]), Recipe("vc", "c" if classed else None), scoring
    )
    expected = {
        (v, s): defined(rows, str(v), [*map(str, s), *hub], scoring)
        for v in range(n)
        for size in range(k + 1 - classed)
        for s in combinations([u for u in range(n) if u != v], size)
    }
    families = from_table(origin, Limits(k), Budget())
    full = listed(families.scores)
    assert full == pytest.approx(expected, abs=1e-7)
    assert families.log_offset == pytest.approx(defined(rows, "c", [], scoring) if classed else 0)

    limits = Limits(k, require=(("1", "0"),) * (n > 1 and k > classed), forbid=(("0", "2"),) * (n > 2))
    allowed = listed(from_table(origin, limits, Budget()).scores)
    assert set(allowed) == {
        (v, s) for v, s in full if (v != 0 or 1 in s or not limits.require) and (v != 2 or 0 not in s)
    }
    assert listed(from_table(origin, limits, Budget(), prune=True).scores) == {
        (v, s): log
        for (v, s), log in allowed.items()
        if all(log > other for (u, t), other in allowed.items() if u == v and set(t) < set(s))
    }


def test_qnml_is_a_ratio_of_normalised_maximum_likelihoods():
    def likelihood(column):
        return math.prod(Fraction(m, len(column)) ** m for m in Counter(column).values())

    def nml(column, values):
        return likelihood(column) / sum(map(likelihood, product(range(values), repeat=len(column))))

    a, b = "xxyzz", "pqqpp"
    table = Table.of([{"a": x, "b": y} for x, y in zip(a, b, strict=True)], ["a", "b"])
    ours = listed(from_table(Origin(table, Recipe("vc", None), Scoring("qnml")), Limits(1), Budget()).scores)
    both, first, second = nml(list(zip(a, b, strict=True)), 6), nml(a, 3), nml(b, 2)
    expected = {(0, ()): first, (1, ()): second, (0, (1,)): both / second, (1, (0,)): both / first}
    assert ours == pytest.approx({family: math.log(p) for family, p in expected.items()}, abs=1e-12)


@pytest.mark.parametrize("n", [1, 2, 9, 400, 30_000])
def test_regret_follows_the_recurrence(n):
    for values in (1, 2, 3, 17, 10_000, 10_002, 100_000):
        assert regret(n, float(values)) == pytest.approx(recurrent_regret(n, values), rel=1e-10)
    assert regret(n, 1e200) == pytest.approx(n * math.log(1e200 / n), rel=1e-12)  # all rows differ


@pytest.mark.parametrize("score", ["bdeu", "k2", "aic", "qnml"])
def test_more_table_sizes_than_are_tabulated(score, monkeypatch):
    monkeypatch.setattr("kcshell.structures.scores.counting._TABULATED_SIZES", 2)
    draw = random.Random(0)
    rows = [{str(v): f"v{draw.randrange(v + 2)}" for v in range(4)} for _ in range(80)]
    origin = Origin(Table.of(rows, list("0123")), Recipe("vc", None), Scoring(score))
    for (v, parents), log in listed(from_table(origin, Limits(3), Budget()).scores).items():
        assert log == pytest.approx(defined(rows, str(v), list(map(str, parents)), origin.scoring))


@pytest.mark.parametrize("name", ["asia_10000", "child-5000", "alarm_10000"])
def test_published_scores(shared, name):
    published = listed(files.load(shared / "scores" / f"{name}.jkl"))
    published = {family: log for family, log in published.items() if len(family[1]) <= 3}
    origin = Origin(files.load(shared / "samples" / f"{name}.csv"), Recipe("vc", None), Scoring())
    ours = listed(from_table(origin, Limits(3), Budget()).scores)
    assert {family: ours[family] for family in published} == pytest.approx(published, abs=1e-3)


def test_too_many_families_are_refused_with_a_feasible_bound():
    names = [f"x{v}" for v in range(300)]
    table = Table.of([dict.fromkeys(names, value) for value in "ab"], names)
    with pytest.raises(BudgetError, match=r"hours.*--k 2 is feasible"):
        from_table(Origin(table, Recipe("vc", None), Scoring()), Limits(200), Budget())

"""Priors on edges against the enumeration of all DAGs."""

import math
import random
from collections import Counter
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kcshell as kc
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.formats import jkl
from kcshell.models.table import Table
from kcshell.structures.scores.local import Scoring
from tests.structures.posterior.test_inference import smallest_covers
from tests.structures.scores.test_scoring import defined

NAMES = "abcd"
PAIRS = list(permutations(NAMES, 2))
PRUNED = b"3\na 2\n-1 1 b\n-2 0\nb 1\n-2 0\nc 1\n-2 0\n"


def rows_of(seed):
    draw = random.Random(seed)
    causes = [0, 1, 2, *(draw.randrange(3) for _ in range(12))]
    return [
        {v: f"v{(x if i < 3 or draw.random() < 0.5 else draw.randrange(3)) % (2 + (v > 'b'))}" for v in NAMES}
        for i, x in enumerate(causes)
    ]


def weights_of(rows, score, k, target, prior, others):
    """By its edges, each allowed DAG's log weight: the prior, over that of having no optional edge."""
    free = [edge for edge in PAIRS if target not in edge]
    chances = {edge: prior.get(edge, others) for edge in free}
    base, logs = math.prod(1 - p for p in chances.values() if p < 1), {}
    for dag, cover in smallest_covers(len(NAMES)).items():
        parents = {NAMES[v]: [NAMES[u] for u in own] for v, own in enumerate(dag)}
        edges = frozenset((u, v) for v, own in parents.items() for u in own)
        chance = math.prod(p if edge in edges else 1 - p for edge, p in chances.items())
        if chance and cover <= k and all(edge in edges for edge in PAIRS if edge[0] == target):
            fit = sum(defined(rows, v, own, Scoring(score)) for v, own in parents.items())
            logs[edges] = fit + math.log(chance / base)
    return logs


@settings(max_examples=70, deadline=None, derandomize=True)
@given(
    st.integers(0, 999),
    st.sampled_from(["bdeu", "bic", "k2", "aic", "qnml"]),
    st.integers(1, 3),
    st.sampled_from([None, "d"]),
    st.dictionaries(st.sampled_from(PAIRS), st.sampled_from([0.9, 0.9999, 0.2, 1e-4, 0, 1]), max_size=5),
    st.sampled_from([0.5, 0.99, 0.1, 0]),
    st.booleans(),
)
def test_every_answer_agrees_with_enumeration(seed, score, k, target, prior, others, from_file):
    rows, prior = rows_of(seed), {edge: p for edge, p in prior.items() if target not in edge}
    logs = weights_of(rows, score, k, target, prior, others)
    source, options = Table.of(rows, list(NAMES)), {"prior": prior, "edge_prior": others}
    if from_file:
        source = jkl.read(jkl.write(kc.scores(source, score=score), Budget()))
    else:
        options["score"] = score
    if not logs:
        with pytest.raises(KcshellError, match="required"):
            kc.learn_vc(source, k, target, **options)
        return
    found = kc.learn_vc(source, k, target, **options)
    assert found.optimal and found.score == pytest.approx(max(logs.values()), abs=1e-9)
    assert logs[frozenset(found.edges)] == pytest.approx(found.score, abs=1e-9)

    structures, total = kc.all_structures(source, k, target, **options), sum(map(math.exp, logs.values()))
    shares = {edges: math.exp(log) / total for edges, log in logs.items()}
    assert structures.count(exact=True).log_lower == pytest.approx(math.log(total), abs=1e-9)
    for edge, lower, _ in structures.edges(exact=True).bounds:
        assert lower == pytest.approx(sum(p for edges, p in shares.items() if edge in edges), abs=1e-9)
    drawn = Counter(structures.sample(n := 2000, seed).dags)
    counts = {frozenset(structures.families.edges(dag)): count for dag, count in drawn.items()}
    assert counts.keys() <= shares.keys()
    for edges, p in shares.items():
        assert abs(counts.get(edges, 0) - n * p) <= 5 * math.sqrt(n * p * abs(1 - p)) + 5


def test_pruned_scores_give_an_optimum_only_if_no_edge_is_favoured():
    scores = jkl.read(PRUNED)
    for options in ({"prior": {("a", "c"): 0.9}}, {"prior": {("b", "a"): 1}}, {"edge_prior": 0.6}):
        with pytest.raises(KcshellError, match=r"pruned.*favours"):
            kc.learn_vc(scores, 1, **options)
    for options in ({"require": [("b", "a")]}, {"target": "b"}):
        with pytest.raises(KcshellError, match=r"pruned.*under `"):
            kc.learn_vc(scores, 1, **options)
    assert ("b", "a") not in kc.learn_vc(scores, 1, forbid=[("b", "a")]).edges
    assert kc.learn_vc(scores, 1, edge_prior=0.4).edges == (("b", "a"),)
    assert kc.learn_vc(scores, 1, edge_prior=0.2).edges == ()


def test_a_prior_may_name_a_feature_that_is_not_selected():
    table = Table.of(rows_of(0), list(NAMES))
    prior = dict.fromkeys(permutations("abc", 2), 1 - 1e-9)
    assert len(kc.learn_vc(table, 2, "d", prior=prior, max_features=2).edges) == 3


def test_the_estimator_takes_priors():
    from kcshell.estimator import NetworkClassifier

    rows, labels = [[a, b] for a in "pq" for b in "pq"] * 10, [0, 1, 1, 0] * 10
    sparse = NetworkClassifier("vc", structure_score="qnml", edge_prior=0)
    assert sparse.fit(rows, labels).score(rows, labels) == 0.5
    assert sparse.set_params(prior={("x0", "x1"): 0.3}).fit(rows, labels).score(rows, labels) == 1

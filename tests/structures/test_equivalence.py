"""CPDAGs and their distance, against the enumeration of equivalence classes and against pyAgrum."""

import random
from collections import defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, product

import pytest

import kcshell as kc
from kcshell.structures.equivalence import cpdag, structure_difference


@cache
def classes(names):
    """Each DAG with its CPDAG: the edges of all DAGs that share its skeleton and its v-structures."""
    pairs, found = [*combinations(names, 2)], defaultdict(list)
    for ways in product((0, 1, -1), repeat=len(pairs)):
        edges = {pair[::way] for pair, way in zip(pairs, ways, strict=True) if way}
        parents = {name: sorted(a for a, b in edges if b == name) for name in names}
        try:
            TopologicalSorter(parents).prepare()
        except CycleError:
            continue
        skeleton = frozenset(map(frozenset, edges))
        forks = ((pair, name) for name in names for pair in combinations(parents[name], 2))
        found[skeleton, frozenset(f for f in forks if frozenset(f[0]) not in skeleton)].append(
            (parents, edges)
        )
    unions = [set().union(*(edges for _, edges in members)) for members in found.values()]
    return [(dag, union) for members, union in zip(found.values(), unions, strict=True) for dag, _ in members]


def test_every_dag_of_five_variables():
    assert len(classes("abcde")) == 29281
    budget = kc.Budget()
    for parents, union in classes("abcde"):
        assert {edge for edge, mark in cpdag(parents, budget).items() if mark != "<-"} == union


def test_differences_of_four_variables():
    choice = random.Random(0).choice
    for _ in range(2000):
        (first, old), (second, new) = choice(classes("abcd")), choice(classes("abcd"))
        found = structure_difference(first, second, kc.Budget())
        before, after = ({*map(frozenset, edges)} for edges in (old, new))
        changed = {*map(frozenset, old ^ new)}
        assert found.shd == len(changed)
        assert {*map(frozenset, found.added)} == after - before and {*found.added} <= new
        assert {*map(frozenset, found.removed)} == before - after and {*found.removed} <= old
        assert {*map(frozenset, found.reversed)} == changed & before & after and {*found.reversed} <= new


@pytest.mark.parametrize("name", ["asia", "sachs", "child", "insurance", "alarm", "hailfinder", "win95pts"])
def test_shared_networks_as_in_pyagrum(shared, name):
    gum = pytest.importorskip("pyagrum")
    network = kc.load(shared / "nets" / f"{name}.bif")
    parents = {variable.name: variable.parents for variable in network.variables}
    theirs = gum.BayesNet()
    for child in parents:
        theirs.add(gum.LabelizedVariable(child, "", 2))
    for child, own in parents.items():
        for parent in own:
            theirs.addArc(parent, child)
    graph, called = gum.EssentialGraph(theirs), lambda node: theirs.variable(node).name()
    edges = [*graph.arcs(), *graph.edges(), *(edge[::-1] for edge in graph.edges())]
    ours = {edge for edge, mark in cpdag(parents, kc.Budget()).items() if mark != "<-"}
    assert ours == {(called(a), called(b)) for a, b in edges}

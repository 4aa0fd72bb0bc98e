"""Enumerate the minimal sets that have a monotone property, such as AXps or CXps, by the MARCO algorithm
(Liffiton, Previti, Malik and Marques-Silva, 2016).

A SAT solver proposes a seed that contains no minimal set found so far, and that lies inside no maximal set
known to lack the property. The seed is shrunk or grown to one more set of either kind. The two families are
each other's minimal hitting sets (Ignatiev, Narodytska, Asher and Marques-Silva, 2020), so a bound on the
seed's size gives the smallest first.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from kcshell.budget import Budget
from kcshell.reasoning.encoding.clauses import off_main_thread, satisfiable

Property = Callable[[frozenset[str]], bool]


def shrunk(names: Iterable[str], holds: Property) -> frozenset[str]:
    """Drop each name in turn if the property survives."""
    order = list(names)
    kept = frozenset(order)
    for name in order:
        if holds(kept - {name}):
            kept -= {name}
    return kept


def minimal_sets(
    names: Sequence[str], holds: Property, known: Iterable[frozenset[str]], shortest: bool, budget: Budget
) -> Iterator[frozenset[str]]:
    """Every minimal set but those `known`; with `shortest`, in order of size."""
    from pysat.card import ITotalizer
    from pysat.solvers import Solver

    numbers, everything = {name: i for i, name in enumerate(names, 1)}, frozenset(names)
    counted = list(numbers.values()) if shortest else []
    with Solver("glucose4") as solver, off_main_thread(ITotalizer, counted, len(names)) as counter:
        solver.append_formula(counter.cnf.clauses)
        solver.append_formula([[-numbers[name] for name in found] for found in known])
        for bound in [*([-more] for more in counter.rhs), []]:
            while satisfiable(solver, bound, budget):
                seed = frozenset(
                    names[number - 1] for number in solver.get_model() if 0 < number <= len(names)
                )
                if holds(seed):
                    found = seed if shortest else shrunk(sorted(seed), holds)
                    solver.add_clause([-numbers[name] for name in found])
                    yield found
                else:
                    needed = shrunk(sorted(everything - seed), lambda rest: not holds(everything - rest))
                    solver.add_clause([numbers[name] for name in needed])

"""A verdict's question as linear constraints on 0/1 variables, with exact integer coefficients.

The variables, from 0, are the entries of a `CostNetwork`'s row (values, then cells of tables), and then
the gates of the question's circuit. Cells are tied to values by marginal equalities, gates to their parts by
clauses (Tseitin, 1968), and each comparison to its sum by two big-M inequalities. So the values fix the rest.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from kcshell.budget import Budget
from kcshell.compiler.variable_order import VariableOrder
from kcshell.errors import KcshellError
from kcshell.reasoning.certifying.circuits import Circuit, gate_of, positions_in
from kcshell.reasoning.certifying.models import Names
from kcshell.reasoning.certifying.questions import pose_verdict
from kcshell.reasoning.certifying.refutations import counterexamples
from kcshell.reasoning.encoding.cost_networks import CostNetwork
from kcshell.reasoning.queries.coverage import LACKING_VALUES
from kcshell.reasoning.results import Verdict

Constraint = tuple[dict[int, int], str, int]
"""The coefficient of each variable, ">=" or "=", and the right side."""


class LinearQuestion:
    """A solution, over `size` variables, is a witness if the `kind` is "sat", and else a counterexample."""

    def __init__(self, verdict: Verdict, budget: Budget) -> None:
        if verdict.method == LACKING_VALUES:
            raise KcshellError("this verdict rests on a value that a model lacks, so no table shows it")
        if verdict.about is None:
            raise KcshellError(
                "this verdict does not hold a question about one set of tables: it compares numbers, came "
                "from a file, ran out of budget, or is about rows with different unknown features"
            )
        self._circuit = circuit = Circuit(pose_verdict(verdict, Names()), budget)
        self.kind: str = circuit.spec["kind"]
        self.holds_if_solved = (self.kind == "sat") != circuit.spec.get("negated", False)
        self._root = circuit.any(counterexamples(circuit)[1])
        cone = circuit.cone([self._root])
        sums = [number for number in cone if number in circuit.sums]
        read = {circuit.gates[n].variable for n in cone}.union(*(circuit.reads[n] for n in sums))
        names = tuple(name for name in circuit.features if name in read)
        self._layout = VariableOrder(names, tuple(circuit.features[name].arity for name in names))
        built = budget.metered((circuit.sums[n]() for n in sums), lambda c: 300 * len(c.terms), "the tables")
        self._network = CostNetwork(self._layout, list(built), budget)
        self._rows = dict(zip(sums, self._network.rows, strict=True))
        entries = int(self._network.graph.cells[-1])
        self._gates = {number: variable for variable, number in enumerate(cone, entries)}
        self.size = entries + len(cone)

    def values(self) -> Iterator[tuple[int, str, str, bool]]:
        """Each variable that is a value, with its feature, its text, and whether it is the second input's."""
        for name, slots in self._layout.slots.items():
            feature, second = self._circuit.features[name], name != (spelt := self._circuit.spell(name))
            if not second or spelt[1] is None:
                for variable, text in enumerate(feature.values, slots.start):
                    yield variable, feature.name, text, second

    def constraints(self) -> Iterator[Constraint]:
        for name, slots in self._layout.slots.items():
            yield dict.fromkeys(every := range(slots.start, slots.stop), 1), "=", 1
            if len(allowed := self._slots(name, self._circuit.masks[name])) < len(every):
                yield dict.fromkeys(allowed, 1), "=", 1
        for cells, own in self._network.marginals():
            yield _equal(cells, own)
        for number, variable in self._gates.items():
            if (gate := self._circuit.gates[number]).kind == "in":
                yield _equal(self._slots(gate.variable, gate.mask), [variable])
            elif gate.kind == "and":
                yield from (self._clause([~number, part]) for part in gate.parts)
                yield self._clause([number, *(~part for part in gate.parts)])
            else:
                yield from self._reified(number)
        yield self._clause([self._root])

    def _slots(self, name: str, mask: int) -> list[int]:
        return [self._layout.slots[name].start + position for position in positions_in(mask)]

    def _clause(self, literals: list[int]) -> Constraint:
        terms: Counter[int] = Counter()
        for literal in literals:
            terms[self._gates[gate_of(literal)]] += 1 if literal >= 0 else -1
        return {v: factor for v, factor in terms.items() if factor}, ">=", 1 - sum(x < 0 for x in literals)

    def _reified(self, number: int) -> Iterator[Constraint]:
        """The sum is at least 0 if the gate is true, and at most -1 if it is false."""
        row, gate = self._rows[number], self._gates[number]
        (least, most), constant, used = self._network.limits(row), int(row[-1]), np.flatnonzero(row[:-1])
        least, most = min(least, -1), max(most, 0)  # so that neither inequality lacks the gate
        terms = dict(zip(used.tolist(), row[used].tolist(), strict=True))
        yield terms | {gate: least}, ">=", least - constant
        yield {variable: -factor for variable, factor in terms.items()} | {gate: most + 1}, ">=", constant + 1


def _equal(left: Iterable[int], right: Iterable[int]) -> Constraint:
    return dict.fromkeys(left, 1) | dict.fromkeys(right, -1), "=", 0

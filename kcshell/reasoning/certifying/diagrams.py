"""Diagrams for the checker's edge rule, each with the bounds that the checker will get from it.

A diagram only says which prefixes of inputs to merge. The checker gives each node their weight and their
least and greatest partial sums, and judges the formula from those in three-valued logic. A sweep here carries
the same numbers, level by level, and lets the compiler's rules choose the merges. It makes one diagram for a
whole formula, where the compiler adds up the bounds of one for each conjunction.

Extremes add up the worst case of every merge. With a temperature, nodes also carry exponential moments, in
which those errors largely cancel, and Chernoff's bound (1952) narrows what is open at the last level.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property, reduce
from itertools import count, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcshell.arrays import Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.compiler.building.acceptance_estimate import estimate_acceptance
from kcshell.compiler.building.exact import TooLargeError, exact_diagram
from kcshell.compiler.building.merge_1d import merge_line
from kcshell.compiler.building.merge_nd import Curves, merge_boxes
from kcshell.compiler.building.suffix_sums import DOWN, UP
from kcshell.compiler.diagram import Diagram
from kcshell.compiler.max_plus import Paths
from kcshell.compiler.ordering.orders import PrimalGraph, narrow_layout, tuned_layout
from kcshell.compiler.primitives import distinct_rows
from kcshell.compiler.trellis import Measure, Trellis, build_trellis
from kcshell.compiler.variable_order import VariableOrder
from kcshell.errors import BudgetError
from kcshell.models.factors import Factor
from kcshell.models.sums import FAR, SURE, Comparison, Term, add
from kcshell.reasoning.certifying.circuits import Box, Circuit, Json, gate_of, positions_in
from kcshell.reasoning.queries.arithmetic import Ends

Weights = tuple[tuple[str, ...], Floats]
"""A table, and the variables of its axes."""

Conjunction = frozenset[int]
"""Literals of comparisons."""

_Totals = dict[tuple[int, int], Any]
"""By a target's place and 0 or 1, a lower or an upper bound on its weight. An absent one is exactly 0."""

_FALSE, _TRUE, _OPEN, _IDLE = range(4)
"""The truth of a gate on a prefix. An idle one no longer bears on any target."""

MOST_STEPS = 25 * 10**6
"""The checker's work on one diagram, which is about half a minute."""

_MOST_CONJUNCTIONS = 32
_POINTS, _FLOOR = 128, 1e-12
_TUNING_GAP = 0.01
_UNDERFLOW = Fraction(1, 10**280)


class Guide(NamedTuple):
    """Merge states so as to keep these conjunctions provable (`DOWN`) or refutable (`UP`)."""

    conjunctions: frozenset[Conjunction]
    rounding: int


class Sweep(NamedTuple):
    """`layers[level][node, value]` is the next node, or -1.

    `shares` bound each target's part of the box's weight, and the checker takes about so many `steps`.
    """

    layers: list[Indices]
    temperature: int
    shares: list[Ends]
    steps: int


@dataclass(frozen=True)
class _States:
    """Per state: its block, its weight, and per tracked gate its least and greatest sums.

    `nodes` has its place in each exact diagram. With a temperature T, `soft` has the log of the mean of
    exp(sum / T) for each tracked gate, and then that of exp(-sum / T). Times T, those are soft extremes.
    """

    blocks: Indices
    mass: NDArray[Any]
    lows: Ints
    highs: Ints
    nodes: Indices
    soft: Floats

    def __getitem__(self, rows: Ints) -> "_States":
        return _States(*(part.take(rows, axis=0) for part in vars(self).values()))

    def merged(self, numbers: Indices) -> "_States":
        """One state for each number."""
        ordered = self[np.argsort(numbers, kind="stable")]
        sizes = np.bincount(numbers)
        firsts = sizes.cumsum() - sizes
        mass, soft = np.add.reduceat(ordered.mass, firsts), np.maximum.reduceat(ordered.soft, firsts)
        if soft.size:
            parts = ordered.mass[:, None] * np.exp(ordered.soft - soft.repeat(sizes, axis=0))
            soft += np.log(np.add.reduceat(parts, firsts) / mass[:, None])
        return _States(
            ordered.blocks[firsts],
            mass,
            np.minimum.reduceat(ordered.lows, firsts),
            np.maximum.reduceat(ordered.highs, firsts),
            ordered.nodes[firsts],
            soft,
        )


class _Merger:
    """The compiler's additive rule, on one end of each literal's sums.

    The rule adds up its losses over classes, so each conjunction of the guide takes the place of one.
    `density` estimates the probability density of each literal's sum at zero, and adds them up.
    """

    def __init__(self, guide: Guide, columns: Mapping[int, int], trellis: Trellis, budget: Budget) -> None:
        literals = sorted(set().union(*guide.conjunctions))
        conjunctions = sorted(map(sorted, guide.conjunctions))
        self.columns, self.negated = [columns[gate_of(n)] for n in literals], np.array(literals) < 0
        self.rounding, self.count, self.widths = guide.rounding, len(conjunctions), trellis.widths
        own, signs = trellis.within(0, self.columns), np.where(self.negated, -1, 1)
        own = replace(own, weights=[layer * signs for layer in own.weights], start=own.start * signs)
        each = (
            estimate_acceptance(own.within(0, [j]), _POINTS, _FLOOR, budget) for j in range(len(literals))
        )
        self.estimates = [*budget.metered(each, lambda e: sum(g.nbytes for g in e.grids), "the estimates")]
        self.pairs = np.array([(c, literals.index(n)) for c, part in enumerate(conjunctions) for n in part])
        self.density = 0.0
        for estimate, start in zip(self.estimates, own.start.tolist(), strict=True):
            curve, (origin, fineness) = estimate.grids[0][0, 0], estimate.scales[0][0]
            place = (start - origin) * fineness
            self.density += np.interp(place, np.arange(len(curve)), np.gradient(curve)) * fineness

    def groups(self, level: int, states: _States, truths: Indices, price: float, temperature: int) -> Indices:
        order = np.argsort(states.blocks, kind="stable")
        starts = np.searchsorted(states.blocks[order], np.arange(self.widths[level] + 1))
        lows, highs = states.lows[:, self.columns], states.highs[:, self.columns]
        if temperature:
            rising, falling = np.hsplit((states.soft * temperature).astype(np.int64), 2)
            lows, highs = -falling[:, self.columns], rising[:, self.columns]
        own, opposite = (lows, highs) if self.rounding == DOWN else (highs, lows)
        sums = np.where(self.negated, -opposite, own)
        sums = np.where(truths[:, self.columns] == ~self.negated, SURE, sums).take(order, axis=0)
        mass = np.repeat(states.mass[order, None], self.count, axis=1)
        grid = np.concatenate([self.estimates[j].grids[level] for j in self.pairs[:, 1]], axis=1)
        scale = np.concatenate([estimate.scales[level] for estimate in self.estimates])
        groups = np.empty(len(order), np.int32)
        if len(self.columns) == 1:
            groups[order] = merge_line(starts, sums, mass, grid, scale, self.rounding, price)[0]
        else:
            groups[order] = merge_boxes(
                starts, sums, mass, Curves(self.pairs, grid, scale), self.rounding, price
            )[0]
        return groups


class Sweeper:
    """Weighs some literals of a circuit within a box.

    An input weighs the product of the `tables` of probabilities. It has the variables of `arities`, and any
    that the literals read. The `hub`, such as the class, is the first.
    """

    def __init__(
        self,
        circuit: Circuit,
        targets: Sequence[int],
        box: Box,
        budget: Budget,
        arities: Mapping[str, int] | None = None,
        tables: Sequence[Weights] = (),
        hub: str | None = None,
    ) -> None:
        self.circuit, self.targets, self.budget, self.weighted = circuit, targets, budget, bool(tables)
        self.cone = circuit.cone(targets)
        tests = {n: gate for n in self.cone if (gate := circuit.gates[n]).kind == "in"}
        self.sums = [number for number in self.cone if number in circuit.sums]
        read = [*(v for n in self.sums for v in circuit.reads[n]), *(g.variable for g in tests.values())]
        self.arities = {name: circuit.features[name].arity for name in read} | dict(arities or {})
        self.allowed = {
            name: positions_in(box.get(name, -1) & circuit.masks.get(name, (1 << arity) - 1))
            for name, arity in self.arities.items()
        }
        comparisons = {number: self._boxed(circuit.sums[number]()) for number in self.sums}
        self.settled: dict[int, int] = {}
        for number, gate in tests.items():
            passes = np.array([gate.mask >> value & 1 for value in self.allowed[gate.variable]])
            if passes.min() == passes.max():
                self.settled[number] = int(passes[0])
            else:
                comparisons[number] = Comparison(0, (Term((gate.variable,), passes - 1),))
        self.columns = {number: column for column, number in enumerate(comparisons)}
        tables = [(scope, self._within(scope, table)) for scope, table in tables]
        with np.errstate(divide="ignore"):
            logs = [(scope, np.log(table)) for scope, table in tables]
        self.layout = self._ordered([*comparisons.values()], logs, hub)
        # A last sum counts the zeros, since a probability that has underflowed is not one.
        zeros = Comparison(0, tuple(Term(scope, (t > 0) - 1) for scope, t in tables if not t.all()))
        measure = Measure(tuple(Factor.of(scope, table, None) for scope, table in logs))
        self.trellis = build_trellis(self.layout, [*comparisons.values(), zeros], budget, measure)
        scopes = [term.scope for each in comparisons.values() for term in each.terms] + [s for s, _ in tables]
        due = Counter(max(map(self.layout.levels.__getitem__, scope), default=0) for scope in scopes)
        self.trellis_steps = sum(
            edges.size * (len(comparisons) + 1 + due[level])
            for level, edges in enumerate(self.trellis.targets)
        )
        self.paths, self.judge = Paths(self.trellis), cache(self._judge)
        self._mergers: dict[Guide, _Merger] = {}
        self._exact: dict[int, Diagram] = {}
        self._digits = dict.fromkeys(range(len(self.sums)), 0.0)

    @cached_property
    def inputs(self) -> int:
        return math.prod(self.layout.arities)

    def _within(self, scope: Sequence[str], table: NDArray[Any]) -> NDArray[Any]:
        for axis, name in enumerate(scope):
            if len(self.allowed[name]) < self.arities[name]:
                table = table.take(self.allowed[name], axis)
        return table

    def _boxed(self, comparison: Comparison) -> Comparison:
        terms = (Term(term.scope, self._within(term.scope, term.values)) for term in comparison.terms)
        return Comparison(comparison.constant, tuple(terms))

    def _ordered(self, comparisons: list[Comparison], logs: list[Weights], hub: str | None) -> VariableOrder:
        measure = Measure(tuple(Factor.of(scope, table, hub) for scope, table in logs))
        scopes = {term.scope for each in comparisons for term in each.terms}
        arities = {name: len(values) for name, values in self.allowed.items() if name != hub}
        graph = PrimalGraph(arities, scopes | {factor.scope for factor in measure.factors})
        layout = narrow_layout(graph, self.budget)
        layout = tuned_layout(graph, layout, comparisons, measure, _TUNING_GAP, self.budget, diagrams=False)
        # The checker's blocks keep a table's other variables until its last, even if that has only one value.
        names = sorted(
            [*([] if hub is None else [hub]), *layout.names], key=lambda n: len(self.allowed[n]) > 1
        )
        return VariableOrder(tuple(names), tuple(len(self.allowed[name]) for name in names))

    def _judge(self, atoms: tuple[int, ...]) -> tuple[int, ...]:
        """The truths of the targets, and then of the tracked gates, idle unless a target rests on them."""
        truths = self.settled | dict(zip(self.columns, atoms, strict=True))

        def truth(literal: int) -> int:
            return truths[literal] if literal >= 0 else (_TRUE, _FALSE, _OPEN)[truths[~literal]]

        gates = self.circuit.gates
        for number in (number for number in self.cone if gates[number].kind == "and"):
            parts = {*map(truth, gates[number].parts)}
            truths[number] = _FALSE if _FALSE in parts else _OPEN if _OPEN in parts else _TRUE
        needed = {*map(gate_of, self.targets)}
        for number in (number for number in reversed(self.cone) if number in needed):
            false = [part for part in gates[number].parts if truth(part) == _FALSE]
            needed.update(map(gate_of, false[:1] or gates[number].parts))
        return (*map(truth, self.targets), *(truths[n] if n in needed else _IDLE for n in self.columns))

    def guide(self, literal: int) -> Guide:
        """How to keep a literal provable: by its own conjunctions or its negation's, whichever are fewer.

        Tests are left out of them, since states that differ on a test never merge.
        """
        found: dict[int, set[Conjunction] | None] = {}
        for number in self.cone:
            gate = self.circuit.gates[number]
            if number in self.settled:
                true = number if self.settled[number] else ~number
                found[true], found[~true] = {frozenset()}, set()
            elif gate.kind == "and":
                found[number] = reduce(_conjoined, (found[part] for part in gate.parts), _ALWAYS)
                found[~number] = reduce(_disjoined, (found[~part] for part in gate.parts), _NEVER)
            else:
                found |= {n: {frozenset([n] * (gate.kind == "sum"))} for n in (number, ~number)}
        guides = [
            Guide(frozenset(filter(None, conjunctions)), rounding)
            for conjunctions, rounding in ((found[literal], DOWN), (found[~literal], UP))
            if conjunctions is not None
        ]
        singly = Guide(frozenset(frozenset([n]) for number in self.sums for n in (number, ~number)), DOWN)
        return min(guides, key=lambda guide: len(guide.conjunctions), default=singly)

    def exact_diagrams(self, limit: float) -> dict[int, Diagram]:
        """By column, those of the comparisons that take at most about this many states."""
        limit += sum(self.trellis.widths)
        for column, digits in self._digits.items():
            if column not in self._exact and digits < math.log10(limit) + 1:
                try:
                    paths = Paths(self.trellis.within(0, [column]))
                    self._exact[column] = exact_diagram(paths, limit, 16, self.budget)
                except TooLargeError as error:
                    self._digits[column] = error.digits
        return dict(self._exact)

    def _merger(self, guide: Guide) -> _Merger:
        if guide not in self._mergers:
            self._mergers[guide] = _Merger(guide, self.columns, self.trellis, self.budget)
        return self._mergers[guide]

    def temperature(self, guide: Guide, cost: float) -> int:
        """One for a sweep whose nodes cost about this in all, or 0 where Chernoff's bound is of no use.

        The bound loses about the temperature times the density of the sums at zero, and merging loses less as
        the temperature rises. The shares of the cost that balance them were found by trial.
        """
        if not guide.conjunctions or self._span >= FAR:
            return 0
        merger = self._merger(guide)
        loss = cost * (0.07 if len(merger.columns) == 1 else 0.55)
        temperature = min(loss / max(merger.density, 1e-100), self._span)
        return int(temperature) if temperature > max(self._span * 1e-9, 1) else 0

    @cached_property
    def _span(self) -> float:
        """At least the magnitude of any partial sum."""
        layers = (self.trellis.start, *self.trellis.weights)
        return sum(float(np.abs(layer[..., :-1]).max(initial=0)) for layer in layers)

    def _expanded(
        self, level: int, states: _States, exact: Mapping[int, Diagram], temperature: int
    ) -> _States:
        """One state for each edge."""
        trellis, arity = self.trellis, self.layout.arities[level]
        weights = trellis.weights[level][states.blocks]
        lows, highs = (
            add(sums[:, None], weights).reshape(-1, sums.shape[1]) for sums in (states.lows, states.highs)
        )
        nodes = np.empty((len(lows), len(exact)), np.int32)
        for i, diagram in enumerate(exact.values()):
            nodes[:, i] = diagram.layer(level, states.nodes[:, i], arity).ravel()
        if states.mass.dtype == object:
            mass = np.repeat(states.mass // arity, arity)
        else:
            mass = (states.mass[:, None] * trellis.chances[level][states.blocks, :, 0]).ravel()
        soft = np.empty((len(mass), 0))
        if temperature:  # a weight that has underflowed may still matter there
            mass = np.maximum(mass, 1e-300)
            soft = states.soft[:, None] + _exponents(trellis.weights[level], temperature)[states.blocks]
            soft = soft.reshape(len(mass), -1)
        return _States(trellis.targets[level][states.blocks].ravel(), mass, lows, highs, nodes, soft)

    def sweep(
        self,
        exact: Mapping[int, Diagram],
        guide: Guide | None = None,
        price: float = 0.0,
        temperature: int = 0,
        most: int = MOST_STEPS,
    ) -> Sweep:
        """States merge unless a test, an `exact` diagram or the guide, at this price a node, parts them.

        With neither weights nor a guide, inputs are counted in whole numbers. It raises `BudgetError` if the
        checker would take more than the `most` steps.
        """
        trellis, whole, aims = self.trellis, not (self.weighted or guide), len(self.targets)
        mass = np.array([self.inputs], object) if whole else np.ones(1)
        roots = np.array([[diagram.root for diagram in exact.values()]], np.int32)
        start = trellis.start[None]
        soft = _exponents(start, temperature) if temperature else np.empty((1, 0))
        states = _States(np.zeros(1, np.int32), mass, start, start, roots, soft)
        layers: list[Indices] = []
        totals: _Totals = Counter()
        steps = self.trellis_steps
        for level, arity in enumerate(self.layout.arities):
            if not len(states.blocks):
                break
            work = len(states.blocks) * arity * (len(self.columns) + 1)
            steps += work
            self.budget.reserve(100 * work + 4 * steps, "the diagram")
            if steps > most:
                raise BudgetError("the diagram would take too long to check")
            states = self._expanded(level, states, exact, temperature)
            sure = add(states.lows, self.paths.least[level + 1][states.blocks]) >= 0
            able = add(states.highs, self.paths.most[level + 1][states.blocks]) >= 0
            atoms, kinds = distinct_rows(np.where(sure, _TRUE, able * _OPEN)[:, :-1].astype(np.int32))
            judged = np.array([self.judge(tuple(row)) for row in atoms.tolist()], np.int32)
            going = (judged[:, :aims] == _OPEN).any(axis=1) & (level + 1 < len(trellis))
            for kind in np.flatnonzero(~going):
                if (ended := np.flatnonzero((kinds == kind) & able[:, -1])).size:
                    verdicts = judged[kind, :aims].tolist()
                    self._count(totals, states[ended], atoms[kind].tolist(), verdicts, temperature)
            kept = np.flatnonzero(going[kinds] & able[:, -1])
            layer = np.full(len(kinds), -1, np.int32)
            states, truths = states[kept], judged[kinds[kept], aims:]
            keys = [states.blocks, truths, np.where(truths[:, [*exact]] == _OPEN, states.nodes, 0)]
            if guide and guide.conjunctions:
                keys.append(self._merger(guide).groups(level + 1, states, truths, price, temperature))
            layer[kept] = distinct_rows(np.column_stack(keys))[1]
            states = states.merged(layer[kept])
            layers.append(layer.reshape(-1, arity))
        return Sweep(layers, temperature, [self._share(totals, aim, whole) for aim in range(aims)], steps)

    def _count(
        self, totals: _Totals, states: _States, atoms: list[int], verdicts: list[int], temperature: int
    ) -> None:
        """Add to the totals some states that end here, and agree on the truths of the gates."""
        most = self._chernoff(states, atoms, temperature) if temperature and _OPEN in verdicts else None
        for aim, (target, verdict) in enumerate(zip(self.targets, verdicts, strict=True)):
            if verdict == _OPEN and most:
                totals[aim, 0] += (states.mass * (1 - most[~target])).sum()
                totals[aim, 1] += (states.mass * most[target]).sum()
            elif verdict != _FALSE:
                totals[aim, 0] += states.mass.sum() if verdict == _TRUE else 0
                totals[aim, 1] += states.mass.sum()

    def _chernoff(self, states: _States, atoms: list[int], temperature: int) -> dict[int, Floats]:
        """For each literal and state, a bound on the share of its weight where the literal is true."""
        error = (len(self.layout) + 10) * (1e-11 + 1e-14 * self._span / temperature) + 1 / temperature
        bounds = np.exp(np.minimum(states.soft + error, 0)).T
        most = dict(zip([*self.columns, *(~n for n in self.columns)], bounds, strict=True))
        ones, truths = np.ones(len(states.mass)), self.settled | dict(zip(self.columns, atoms, strict=True))
        for n in self.cone:
            if n not in truths:
                parts = self.circuit.gates[n].parts
                most[n] = reduce(np.minimum, (most[part] for part in parts), ones)
                most[~n] = np.minimum(sum(most[~part] for part in parts), ones)
            elif truths[n] != _OPEN:
                most[n], most[~n] = ones * truths[n], ones * (1 - truths[n])
        return most

    def _share(self, totals: _Totals, aim: int, whole: bool) -> Ends:
        low, high = (Fraction(totals.get((aim, end), 0)) for end in (0, 1))
        if whole:
            return low / self.inputs, high / self.inputs
        margin, lost = Fraction(len(self.layout) + 10, 10**12), _UNDERFLOW * ((aim, 1) in totals)
        return max(low * (1 - margin) - lost, Fraction(0)), high * (1 + margin) + lost

    def diagram(self, sweep: Sweep) -> Json:
        """As a certificate has it, with a column for every value."""
        layers: list[Json] = [[] for _ in self.layout.names]
        for level, (name, layer) in enumerate(zip(self.layout.names, sweep.layers, strict=False)):
            full = np.full((len(layer), self.arities[name]), -1)
            full[:, self.allowed[name]] = layer
            layers[level] = np.where(full < 0, np.array(None), full).tolist()
        order = [*map(self.circuit.spell, self.layout.names)]
        return {"order": order, "temperature": sweep.temperature, "layers": layers}


def _exponents(sums: Ints, temperature: int) -> Floats:
    """What these sums add to the `soft` of a state. The last sum, which counts zeros, has none."""
    return np.concatenate([sums[..., :-1], -sums[..., :-1]], axis=-1) / temperature


_ALWAYS: set[Conjunction] | None = {frozenset()}
_NEVER: set[Conjunction] | None = set()


def _disjoined(a: set[Conjunction] | None, b: set[Conjunction] | None) -> set[Conjunction] | None:
    """Of two disjunctive normal forms, or None for one that is too long."""
    return None if a is None or b is None or len(a | b) > _MOST_CONJUNCTIONS else a | b


def _conjoined(a: set[Conjunction] | None, b: set[Conjunction] | None) -> set[Conjunction] | None:
    if a is None or b is None:
        return None
    return _disjoined({x | y for x, y in product(a, b) if not any(~literal in y for literal in x)}, set())


def absence(circuit: Circuit, literals: Collection[int], box: Box, budget: Budget) -> Json:
    """A diagram by which no input of the box satisfies all the literals, or None if some input does.

    Comparisons with small exact diagrams, such as a count of changes, keep them. One other needs no nodes at
    all, since only its greatest sum matters. It raises `BudgetError` if no diagram is small enough.
    """
    target = circuit.all(literals)
    sweeper = Sweeper(circuit, [target], box, budget)
    for sweep in _ever_finer(sweeper, sweeper.guide(~target)):
        low, high = sweep.shares[0]
        if low:
            return None
        if not high:
            return sweeper.diagram(sweep)
    raise BudgetError("no diagram was found that is small enough to check")


def _ever_finer(sweeper: Sweeper, guide: Guide) -> Iterator[Sweep]:
    yield sweeper.sweep({})
    for step in count():
        exact = sweeper.exact_diagrams(len(sweeper.layout) * 8 ** (step + 1))
        yield sweeper.sweep(exact)
        if len(exact) == len(sweeper.sums) or step > 8:
            return
        yield sweeper.sweep(exact, guide, 100.0 ** -(step + 2))

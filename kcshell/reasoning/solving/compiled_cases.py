"""What the diagrams of a formula's compiled values prove about it: the method `dd`.

The formula is split into disjoint cases, by Shannon expansion. A case is a box of allowed values, and a truth
for some of the formula's other atoms. A compiled atom is true within its lower diagram and false outside its
upper one. Of any other atom nothing is known.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from kcshell.arrays import Bools, Indices, Ints
from kcshell.budget import Budget
from kcshell.compiler import diagram as logic
from kcshell.compiler.diagram import Diagram
from kcshell.compiler.restriction import Columns, count_within, packed, path_within
from kcshell.compiler.variable_order import VariableOrder
from kcshell.models.features import Feature
from kcshell.reasoning.compiled import Compiled, DiagramFormula, combination, compiled_operands
from kcshell.reasoning.encoding.space import Space, members, readers_in
from kcshell.reasoning.formulas import And, Exists, Formula, Member, Not, Xor, named_features, subformulas
from kcshell.reasoning.solving.searches.protocol import Result

if TYPE_CHECKING:
    from kcshell.diagrams.obdd import Obdd

DD = "dd"

QUICK_JOIN_NODES = 3000
"""Larger diagrams take longer to join than most queries take without them."""

JOINED_NODES_PER_SECOND = 200_000
_SPARE_SLOT = np.ones(1, np.bool_)
_MOST_CASES = 64
_MOST_STEPS = 5000


class Reading(NamedTuple):
    """A compiled value's two diagrams, as functions of a space's values.

    `layout` has the diagrams' levels, and then the space's other features. A feature that the space lacks
    cannot matter to the value, so it is held at its first value, which has the last slot of every box.
    """

    lower: Diagram
    upper: Diagram
    layout: VariableOrder
    columns: Columns
    obdd: "Obdd | None" = None
    """Its function in dd, if it is exact and loaded."""


class Literal(NamedTuple):
    """The inputs at which a compiled value has this truth."""

    reading: Reading
    truth: bool

    def side(self, sure: bool) -> Diagram:
        """The diagram that has the truth only at such inputs if `sure`, and otherwise at all of them."""
        return self.reading.lower if sure == self.truth else self.reading.upper

    def agrees(self, other: "Literal") -> bool | None:
        """True if the two are equal in dd, and False if they are complements. Neither takes a pass."""
        ours, theirs = self.reading, other.reading
        if not (ours.obdd and theirs.obdd and ours.obdd.manager is theirs.obdd.manager):
            return None
        if ours.layout != theirs.layout or not np.array_equal(ours.columns.edges, theirs.columns.edges):
            return None
        if ours.obdd.bits != theirs.obdd.bits:
            return None
        if ours.obdd.function == theirs.obdd.function:
            return self.truth == other.truth
        return self.truth != other.truth if ours.obdd.function == ~theirs.obdd.function else None


class BoxCase(NamedTuple):
    """The `size` inputs of the box, as far as all the literals hold. If `partial`, more must hold too."""

    box: Bools
    size: int
    literals: Sequence[Literal]
    partial: bool

    def bounds(self, measure: Callable[["BoxCase", Literal | None, bool], float]) -> tuple[float, float]:
        """Fréchet's bounds, from the measure of each literal's sure and possible inputs, or of the box."""
        literals: Sequence[Literal | None] = self.literals or [None]
        upper = min(measure(self, literal, False) for literal in literals)
        return 0 if self.partial or len(literals) > 1 else measure(self, literals[0], True), upper


class CompiledCases:
    """A formula's cases. A box has a mark for each value of the `layout`, and one more.

    They are `exact` if they answer every question. `left_open` says that some search got no answer.
    """

    def __init__(self, cases: Sequence[BoxCase], layout: VariableOrder) -> None:
        self.cases, self.layout, self.left_open = cases, layout, False
        self.exact = all(
            not case.partial
            and len(case.literals) <= 1
            and all(literal.side(True) is literal.side(False) for literal in case.literals)
            for case in cases
        )

    @classmethod
    def of(
        cls,
        formula: Formula,
        space: Space,
        budget: Budget,
        layout: VariableOrder | None = None,
        most_nodes: float = QUICK_JOIN_NODES,
    ) -> "CompiledCases | None":
        """None if there are too many.

        Where cases will not do, compiled values of `most_nodes` in all are first joined into one, in dd.
        """
        layout = space.layout if layout is None else layout
        found = cls._split(formula, space, layout)
        if found and all(len(case.literals) <= 1 and not case.partial for case in found.cases):
            return found
        if (
            nodes_in(formula) >= most_nodes
            or (joined := combination(formula, budget.share(1 / 4))) is formula
        ):
            return found
        return cls._split(joined, space, layout) if _reading(joined, space, layout) else found

    @classmethod
    def _split(cls, formula: Formula, space: Space, layout: VariableOrder) -> "CompiledCases | None":
        try:
            states = _Expansion(space).of(formula, True, [({}, {})])
        except _TooManyCasesError:
            return None
        cases, whole = [], math.prod(layout.arities)
        for marks, truths in states:
            box, size = np.ones(sum(layout.arities) + 1, np.bool_), whole
            for name, allowed in marks.items():
                box[layout.slots[name]] = allowed
                size = size // len(allowed) * int(np.count_nonzero(allowed))
            found = ((_reading(atom, space, layout), truth) for atom, truth in truths.items())
            literals = [Literal(reading, truth) for reading, truth in found if reading]
            pairs = [[one.agrees(other) for other in literals[:i]] for i, one in enumerate(literals)]
            if not any(False in earlier for earlier in pairs):
                distinct = [one for one, earlier in zip(literals, pairs, strict=True) if True not in earlier]
                cases.append(BoxCase(box, size, distinct, len(literals) < len(truths)))
        return cls(cases, layout)

    def search(self, box: Bools | None, budget: Budget) -> Result[Ints] | None:
        """An input of the box that satisfies the formula, or that there is none, if the diagrams tell."""
        refuted, within = 0, True if box is None else np.concatenate((box, _SPARE_SLOT))
        for case in self.cases:
            budget.check()
            allowed = case.box if box is None else case.box & within
            literals = case.literals or [Literal(anything(self.layout), True)]
            sure = not case.partial and len(literals) == 1
            if sure and (path := _path(literals[0], True, allowed, budget)) is not None:
                path.sort()
                return Result(path[: len(self.layout.names)] - self.layout.starts, method=DD)
            for literal in literals:
                searched = sure and literal.side(True) is literal.side(False)
                if searched or _path(literal, False, allowed, budget) is None:
                    refuted += 1
                    break
        if refuted < len(self.cases):
            self.left_open = True
            return None
        return Result(None, DD)

    def count(self, budget: Budget) -> tuple[int, int]:
        """The fewest and the most inputs that may satisfy the formula."""

        def measure(case: BoxCase, literal: Literal | None, sure: bool) -> int:
            if literal is None:
                return case.size
            if (key := (id(case), id(literal), side := literal.side(sure))) not in done:
                columns = literal.reading.columns
                done[key] = count_within(packed(side, budget), columns, case.box, case.size, budget)
            return done[key] if literal.truth else case.size - done[key]

        done: dict[object, int] = {}
        ends = [case.bounds(measure) for case in self.cases]
        return sum(int(lower) for lower, _ in ends), sum(int(upper) for _, upper in ends)

    def holds(self, codes: Mapping[str, Indices], rows: int, sure: bool) -> Bools:
        """The rows that surely satisfy the formula, or those that may, given each value's position."""
        slots = {name: codes[name] + values.start for name, values in self.layout.slots.items()}
        found = np.zeros(rows, np.bool_)
        for case in (case for case in self.cases if not (sure and case.partial)):
            inside = np.ones(rows, np.bool_)
            for name, values in self.layout.slots.items():
                if not case.box[values].all():
                    inside &= case.box[slots[name]]
            for literal in case.literals:
                side, (starts, _, edges) = literal.side(sure), literal.reading.columns
                names = literal.reading.layout.names
                own = {
                    level: edges[starts[level] :].astype(np.int32)[codes.get(names[level], 0)]
                    for level in side.layers
                }
                inside &= side.holds(own, rows) == literal.truth
            found |= inside
        return found


def holds_compiled(budget: Budget, *formulas: Formula) -> bool:
    """Whether the method applies to a query on these."""
    return DD not in budget.without and any(
        isinstance(part, Compiled | DiagramFormula) for part in subformulas(*formulas)
    )


def nodes_in(formula: Formula) -> float:
    """Those of the diagrams that joining would read; infinity if the formula needs more than diagrams."""
    sides = (part.upper if isinstance(part, Compiled) else part for part in compiled_operands(formula))
    return sum(side.diagram.size + 1 for side in sides) or math.inf


def is_satisfied(formula: Formula, space: Space, budget: Budget) -> bool:
    """Whether the cases show an input that satisfies it."""
    found = cases.search(None, budget) if (cases := CompiledCases.of(formula, space, budget)) else None
    return found is not None and found.witness is not None


def _path(literal: Literal, sure: bool, box: Bools, budget: Budget) -> Ints | None:
    return path_within(packed(literal.side(sure), budget), literal.reading.columns, box, literal.truth)


def anything(layout: VariableOrder) -> Reading:
    """The reading of true."""
    slots = np.arange(sum(layout.arities))
    return Reading(
        logic.TRUE, logic.TRUE, layout, Columns(np.append(layout.starts, len(slots)), slots, slots)
    )


class _TooManyCasesError(Exception):
    pass


_State = tuple[dict[str, Bools], dict[Formula, bool]]


class _Expansion:
    def __init__(self, space: Space) -> None:
        self.space, self.steps = space, 0

    def of(self, formula: Formula, truth: bool, states: list[_State]) -> list[_State]:
        """The disjoint parts of these states in which the formula has this truth."""
        self.steps += len(states)
        if len(states) > _MOST_CASES or self.steps > _MOST_STEPS:
            raise _TooManyCasesError
        if not states:
            return []
        match formula:
            case Member():
                return [*self._narrowed(formula, truth, states)]
            case Not():
                return self.of(formula.body, not truth, states)
            case And():
                failed = []
                for part in formula.parts:
                    failed += [] if truth else self.of(part, False, states)
                    states = self.of(part, True, states) if truth or part is not formula.parts[-1] else []
                return states if truth else failed
            case Xor(left=left, right=right):
                sides = (self.of(right, side != truth, self.of(left, side, states)) for side in (True, False))
                return [state for found in sides for state in found]
        return [
            (marks, {**truths, formula: truth})
            for marks, truths in states
            if truths.get(formula, truth) == truth
        ]

    def _narrowed(self, atom: Member, truth: bool, states: list[_State]) -> Iterator[_State]:
        name = atom.feature.name
        wanted = members(atom, self.space.features[name].values) == truth
        for marks, truths in states:
            if np.count_nonzero(allowed := wanted & marks[name] if name in marks else wanted):
                yield {**marks, name: allowed}, truths


_latest: WeakKeyDictionary[Formula, tuple[object, Reading | None]] = WeakKeyDictionary()


def _reading(atom: Formula, space: Space, layout: VariableOrder) -> Reading | None:
    """None unless the atom is compiled, and each value of the space is one of those it was compiled over."""
    if not isinstance(atom, Compiled | DiagramFormula):
        return None
    key = (*space.features.values(), layout.names)
    if (known := _latest.get(atom)) is None or known[0] != key:
        known = _latest[atom] = key, _read(atom, space, layout)
    return known[1]


def _read(atom: Compiled | DiagramFormula, space: Space, layout: VariableOrder) -> Reading | None:
    lower, upper = (atom.lower, atom.upper) if isinstance(atom, Compiled) else (atom, atom)
    upper = lower if isinstance(atom, Compiled) and atom.exact else upper
    own = {feature.name: feature for feature in lower.features}
    # A quantifier ranges over the query's values, so it means what was compiled only if those are the same.
    bound = (feature for part in subformulas(atom) if isinstance(part, Exists) for feature in part.features)
    if any(own.get(feature.name) != space.features[feature.name] for feature in bound):
        return None
    names, slots, edges = tuple(dict.fromkeys([*own, *layout.names])), [], []
    for name in names:
        if name not in space.features:
            slots.append([sum(layout.arities)])
            edges.append([0])
            continue
        feature, values = space.features[name], layout.slots[name]
        if (positions := _positions(atom, own.get(name, feature), feature)) is None:
            return None
        slots.append([*range(values.start, values.stop)])
        edges.append(positions)
    arities = tuple(map(len, slots))
    flat = (np.array([each for level in lists for each in level], np.int64) for lists in (slots, edges))
    columns = Columns(np.cumsum([0, *arities]), *flat)
    obdd = lower.loaded if lower is upper else None
    return Reading(lower.diagram, upper.diagram, VariableOrder(names, arities), columns, obdd)


def _positions(atom: Formula, own: Feature, shared: Feature) -> list[int] | None:
    """For each of a space's values, the compiled value at which the atom has the same truth.

    A number that training lacked has one if only models read the feature, and all take it for that one.
    """
    if own is shared:
        return [*range(own.arity)]
    found = [own.find(value) for value in shared.values]
    if None in found and own.numbers is not None:
        snapshots = (part.features for part in subformulas(atom) if isinstance(part, DiagramFormula))
        told_apart = [*named_features(atom), *(feature for group in snapshots for feature in group)]
        readers = [feature for feature in readers_in(atom) if feature.name == own.name]
        if all(feature.name != own.name for feature in told_apart) and all(each == own for each in readers):
            found = [own.read(value) for value in shared.values]
    positions = [position for position in found if position is not None]
    return positions if len(positions) == len(found) else None

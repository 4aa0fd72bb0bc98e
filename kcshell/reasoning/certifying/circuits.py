"""A posed question as a circuit over value tests and comparisons, gate for gate as the checker builds it.

A *literal* is the number of a gate, or its `~` for the negation. A *box* has a bit mask of the allowed
positions of each variable. A *binding* makes a formula read some features from other variables: with None,
from the second input of a pair, and with a position, from a variable that takes only that one.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial, reduce
from itertools import product
from typing import Any, NamedTuple, cast

import numpy as np

from kcshell.budget import Budget
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.spelling import just_below
from kcshell.models.sums import FAR, SURE, Comparison, Term
from kcshell.reasoning.certifying.models import Json as Json
from kcshell.reasoning.certifying.questions import Posed

Box = dict[str, int]
Binding = Mapping[str, int | None]


class Gate(NamedTuple):
    """An "in" tests `variable` against `mask`, an "and" joins earlier `parts`, and a "sum" has a `key`."""

    kind: str
    parts: tuple[int, ...] = ()
    variable: str = ""
    mask: int = 0
    key: tuple[Any, ...] = ()


def gate_of(literal: int) -> int:
    return max(literal, ~literal)


def positions_in(mask: int) -> list[int]:
    return [position for position in range(mask.bit_length()) if mask >> position & 1]


def _interval(cell: Json) -> tuple[float, float]:
    low, high = cell if isinstance(cell, (list, tuple)) else (just_below(cell), cell)
    return -math.inf if low is None else low, math.inf if high is None else high


class Circuit:
    """`sums[gate]()` is a comparison over variables, and `reads[gate]` all that the checker's tables mention.

    Its entries are the checker's, but for the infinities: see `EXACT`. `names[gate]` is how a step
    refers to a gate, with the literal that this stands for. `masks` has all positions of each variable.
    """

    def __init__(self, posed: Posed, budget: Budget | None = None) -> None:
        self.spec, self.models, self.space = posed.spec, posed.models, posed.space
        self.budget = budget or Budget()
        self.gates: list[Gate] = []
        self.sums: dict[int, Callable[[], Comparison]] = {}
        self.reads: dict[int, Sequence[str]] = {}
        self.names: dict[int, tuple[Json, int]] = {}
        self.features: dict[str, Feature] = dict(self.space.features)
        self.masks: Box = {name: (1 << feature.arity) - 1 for name, feature in self.features.items()}
        self._spellings: dict[str, Json] = {}
        self._tables: dict[int, Comparison] = {}
        self._tested: list[tuple[str, ...]] = []
        self._numbers: dict[Gate, int] = {}
        self._copies: defaultdict[frozenset[Any], list[int]] = defaultdict(list)

    def variable(self, name: str, binding: Binding) -> str:
        if name not in binding:
            return name
        variable, fixed = f"{name}\0{binding[name]}", binding[name]
        self.features[variable], self._spellings[variable] = self.features[name], [name, fixed]
        self.masks[variable] = self.masks[name] if fixed is None else 1 << fixed
        return variable

    def spell(self, variable: str) -> Json:
        """A variable as a certificate names it."""
        return self._spellings.get(variable, variable)

    def _add(self, gate: Gate) -> int:
        if (number := self._numbers.setdefault(gate, len(self.gates))) == len(self.gates):
            self.gates.append(gate)
            if not number % 4096:
                self.budget.reserve(500 * number, "the circuit of a certificate")
        return number

    def among(self, variable: str, positions: Iterable[int]) -> int:
        mask = sum(1 << position for position in set(positions)) & self.masks[variable]
        return self._add(Gate("in", (), variable, mask))

    def all(self, literals: Iterable[int]) -> int:
        parts = tuple(dict.fromkeys(literals))
        return parts[0] if len(parts) == 1 else self._add(Gate("and", parts))

    def any(self, literals: Iterable[int]) -> int:
        return ~self.all(~literal for literal in literals)

    def xor(self, a: int, b: int) -> int:
        return self.any([self.all([a, ~b]), self.all([~a, b])])

    def _sum(self, key: tuple[Any, ...], reads: Iterable[str], build: Callable[[], Comparison]) -> int:
        if (number := self._add(Gate("sum", key=key))) not in self.sums:
            self.sums[number], self.reads[number] = cache(build), list(dict.fromkeys(reads))
        return number

    def _named(self, literal: int, reference: Json, binding: Binding) -> int:
        spec = {**reference, "at": dict(binding)} if binding else reference
        self.names.setdefault(gate_of(literal), (spec, literal))
        return literal

    def reference(self, literal: int) -> tuple[Json, int]:
        """How a step names this literal's gate, a test or one of `names`, and which literal that means."""
        if (gate := self.gates[number := gate_of(literal)]).kind == "in":
            return {"variable": self.spell(gate.variable), "positions": positions_in(gate.mask)}, number
        return self.names[number]

    def formula(self, index: int, binding: Binding) -> int:
        built = self._copies[frozenset(binding.items())]
        while len(built) <= index:
            literal = self._translate(self.spec["formulas"][len(built)], built, binding)
            built.append(self._named(literal, {"formula": len(built)}, binding))
        return built[index]

    def assumed(self, binding: Binding) -> int:
        return self.all(self.formula(index, binding) for index in self.spec["assumptions"])

    def _translate(self, spec: Json, earlier: list[int], binding: Binding) -> int:
        parts: list[int] = [earlier[i] for i in spec.get("of", [])]
        match spec["is"]:
            case "in":
                return self.among(
                    self.variable(spec["feature"], binding), self.inside(spec["feature"], spec["values"])
                )
            case "not":
                return ~parts[0]
            case "and":
                return self.all(parts)
            case "or":
                return self.any(parts)
            case "implies":
                return self.any([~parts[0], parts[1]])
            case "xor":
                return self.xor(*parts)
            case "iff":
                return ~self.xor(*parts)
            case "exists":
                names = spec["features"]
                choices = product(*(positions_in(self.masks[name]) for name in names))
                fixed = ({**binding, **dict(zip(names, choice, strict=True))} for choice in choices)
                return self.any(self.formula(spec["of"][0], each) for each in fixed)
            case "decides":
                labels = cast(Classifier, self.models[spec["model"]]).labels
                winner = labels.index(spec["label"])
                rivals = (rival for rival in range(len(labels)) if rival != winner)
                return self.all(self._beats(spec["model"], winner, rival, binding) for rival in rivals)
        terms = tuple(self._monomial(weight, names, binding) for weight, names in spec["terms"])
        scopes = tuple(term.scope for term in terms)
        return self._sum(
            (len(earlier), scopes), (v for s in scopes for v in s), partial(Comparison, 0, terms)
        )

    def inside(self, name: str, cells: Json) -> list[int]:
        """The positions of a feature's values that lie among these texts, numbers and intervals."""
        feature, texts = self.features[name], {cell for cell in cells if isinstance(cell, str)}
        ranges = [_interval(cell) for cell in cells if not isinstance(cell, str)]
        own = feature.intervals
        found = [i for i, (a, b) in enumerate(own) if any(low < b and a < high for low, high in ranges)]
        return found + [i for i in range(len(own), feature.arity) if feature.values[i] in texts]

    def _monomial(self, weight: int, names: Sequence[str], binding: Binding) -> Term:
        values = np.zeros([self.features[name].arity for name in names], np.int64)
        values[np.ix_(*(np.array(self.inside(name, [1, "1"]), np.intp) for name in names))] = weight
        return Term(tuple(self.variable(name, binding) for name in names), values)

    def _beats(self, name: str, winner: int, loser: int, binding: Binding) -> int:
        model = cast(Classifier, self.models[name])
        if model.ranks[winner] < model.ranks[loser]:
            return ~self._beats(name, loser, winner, binding)
        own = {feature.name: feature for feature in model.features}
        moved = {feature: fixed for feature, fixed in binding.items() if feature in own}

        def build() -> Comparison:
            plain = model.beats(winner, loser)
            changed = {*moved, *(f for f, feature in own.items() if self.features[f] is not feature)}
            terms = (term if changed.isdisjoint(term.scope) else adapted(term) for term in plain.terms)
            return Comparison(plain.constant, tuple(terms)) if changed else plain

        def adapted(term: Term) -> Term:
            values = self.space.regridded(term.values, [own[f] for f in term.scope])
            return Term(tuple(self.variable(f, moved) for f in term.scope), values)

        key = name, winner, loser, frozenset(moved.items())
        number = self._sum(key, (self.variable(f, moved) for f in own), build)
        return self._named(
            number, {"model": name, "beats": [model.labels[winner], model.labels[loser]]}, moved
        )

    def near(self, index: int) -> int:
        """That at most the question's `radius` of the features differ from one of its instances."""
        instance = self.spec["instances"][index]

        def build() -> Comparison:
            changes = (
                Term((name,), (np.arange(self.features[name].arity) == value) - 1)
                for name, value in instance.items()
            )
            return Comparison(self.spec["radius"], tuple(changes))

        return self._named(
            self._sum(("near", frozenset(instance.items())), instance, build), {"near": index}, {}
        )

    def cone(self, literals: Iterable[int]) -> list[int]:
        """The gates that these literals depend on, in order."""
        needed: set[int] = set()
        pending = list(literals)
        while pending:
            if (number := gate_of(pending.pop())) not in needed:
                needed.add(number)
                pending += self.gates[number].parts
        return sorted(needed)

    def tested(self, literal: int) -> tuple[str, ...]:
        """The variables of the tests that a literal depends on."""
        for gate in self.gates[len(self._tested) : gate_of(literal) + 1]:
            below = (variable for part in gate.parts for variable in self._tested[gate_of(part)])
            self._tested.append((gate.variable,) if gate.kind == "in" else tuple(dict.fromkeys(below)))
        return self._tested[gate_of(literal)]

    def comparison(self, literal: int) -> Comparison:
        """A sum that is at least zero just where a literal is true. Tests alone make a table of 0 and -1."""
        if literal < 0:
            return self.comparison(~literal).negation
        if literal in self.sums:
            return self.sums[literal]()
        if literal not in self._tables:
            scope, true = self.tested(literal), dict[int, Any]()
            shape = [self.features[variable].arity for variable in scope]
            axes = dict(zip(scope, np.indices(shape, object, sparse=True), strict=True))
            for number in self.cone([literal]):
                kind, parts, variable, mask, _ = self.gates[number]
                if kind == "in":
                    true[number] = (mask >> axes[variable] & 1).astype(bool)
                else:
                    true[number] = reduce(np.logical_and, (true[part] for part in parts), np.True_)
                true[~number] = ~true[number]
            self._tables[literal] = Comparison(0, (Term(scope, np.full(shape, -1) + true[literal]),))
        return self._tables[literal]

    def truths(self, cone: Iterable[int], point: Mapping[str, int]) -> set[int]:
        """The literals of a cone that are true at an input, which has a position for each variable."""
        true: set[int] = set()
        for number in cone:
            kind, parts, variable, mask, _ = self.gates[number]
            if kind == "sum":
                holds = value_at(self.sums[number](), point) >= 0
            else:
                holds = true.issuperset(parts) if kind == "and" else bool(mask >> point[variable] & 1)
            true.add(number if holds else ~number)
        return true


EXACT = {FAR: 2**100, -FAR: -(2**100), SURE: 2**140, -SURE: -(2**140)}
"""The checker's stand-ins for the infinities. It adds them as it does any other whole numbers."""


def value_at(comparison: Comparison, point: Mapping[str, int]) -> int:
    """A comparison's sum at an input, in the checker's integers."""
    entries = [term.values.item(*[point[name] for name in term.scope]) for term in comparison.terms]
    return comparison.constant + sum(map(EXACT.get, entries, entries))

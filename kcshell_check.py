"""Checks a kcshell certificate, without trusting kcshell.

This file stands alone. It needs only Python's standard library, computes in integers and fractions, and
searches for nothing. docs/certificates.md states the format and why each rule is sound. The parts, in order:

1. tables, and variable elimination (Dechter, 1999);
2. models, whose integer scores are held against the logarithms of their probabilities;
3. formulas, as a circuit over value tests and comparisons;
4. the rules of evidence: propagation, case splits, bounds, and diagrams;
5. claims, each printed as it is understood and reduced to those rules.
"""

import argparse
import json
import math
import re
import sys
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache, cached_property, partial
from graphlib import TopologicalSorter
from itertools import pairwise, product
from operator import add, eq, ge, gt, le, lt, mul, ne, sub, truediv
from pathlib import Path
from typing import Any, NamedTuple

Json = Any
Variable = str | tuple[str, int | None]
"""A feature. With None, its value in a pair's second input; with a position, as a quantifier fixes it."""
Cell = str | tuple[float, float]
"""A value of a feature: a text, or the numbers in (low, high]."""
Point = Mapping[Variable, int]
Box = dict[Variable, int]
"""The positions that each variable may take, as a bit mask. A variable that is absent may take any."""
Binding = Mapping[str, int | None]
Interval = tuple[Fraction, Fraction]

MOST_BYTES, MOST_CELLS = 2**28, 2**22
TIE_TOLERANCE = Fraction(1, 10**9)
CATCH_ALL = "(any other)"
ONE = 2**128
FAR, SURE = 2**100, 2**140
"""Stand-ins for zero probabilities. `FAR` outweighs all finite scores together, and `SURE` all of `FAR`."""


class WrongError(Exception):
    """The file is well formed, but its evidence does not show the claim."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise WrongError(problem)


class Work:
    """Counts steps before they are taken, so that no file can make the checker run without end."""

    left = 10**8

    @classmethod
    def spend(cls, steps: int) -> None:
        cls.left -= steps
        if cls.left < 0 or steps > MOST_CELLS:
            raise ValueError("it asks for too much work; see --steps")


def whole(value: Json, low: int = -(2**62), high: int = 2**62) -> int:
    if type(value) is not int or not low <= value < high:
        raise ValueError(f"expected a whole number from {low} and below {high}")
    return value


def exact(value: Json) -> Fraction:
    """A JSON number as its shortest decimal, or a decimal or a ratio in a string."""
    if type(value) not in (int, float) and not re.fullmatch(r"-?\d{1,2000}([./]\d{1,2000})?", value):
        raise ValueError("expected a number")
    return Fraction(str(value))


def distinct(items: Json) -> list[Any]:
    if type(items) is not list or len(set(items)) < len(items):
        raise ValueError("expected a list with no repeats")
    return items


def quoted(text: str) -> str:
    """A name as it is safe to print."""
    return (
        text
        if re.fullmatch(r"[^\W\d][\w.-]*", text)
        else json.dumps(text, ensure_ascii=not text.isprintable())
    )


# 1. Tables


class Table(NamedTuple):
    scope: tuple[Variable, ...]
    entries: dict[tuple[int, ...], Any]

    def at(self, point: Point) -> Any:
        return self.entries[tuple([point[variable] for variable in self.scope])]


Allowed = Callable[[Any], Sequence[int]]


def tabulate(
    scope: Iterable[Variable], allowed: Allowed, entry: Callable[[Point], Any], cost: int = 1
) -> Table:
    names = tuple(scope)
    axes = [allowed(variable) for variable in names]
    Work.spend(math.prod(map(len, axes)) * cost + len(names))
    return Table(names, {key: entry(dict(zip(names, key, strict=True))) for key in product(*axes)})


def nested(scope: Sequence[str], allowed: Allowed, rows: Json, entry: Callable[[Json], Any]) -> Table:
    """A table from nested lists, with the last variable innermost."""
    items = [rows]
    for name in distinct(list(scope)):
        if any(type(item) is not list or len(item) != len(allowed(name)) for item in items):
            raise ValueError(f"a table lacks an entry for each value of {quoted(name)}")
        items = [part for item in items for part in item]
    return Table(tuple(scope), dict(zip(product(*map(allowed, scope)), map(entry, items), strict=True)))


def eliminate(
    tables: Iterable[Table], order: Sequence[Variable], allowed: Allowed, join: Any, total: Any
) -> list[Table]:
    """Removes each variable in turn, by taking the `total` over its values of the `join` of its tables."""
    ranks = {variable: rank for rank, variable in enumerate(distinct(order))}
    buckets: list[list[Table]] = [[] for _ in range(len(order) + 1)]

    def place(table: Table) -> None:
        buckets[min((ranks[v] for v in table.scope if v in ranks), default=-1)].append(table)

    def remove(variable: Variable, bucket: list[Table]) -> Table:
        def entry(point: Point) -> Any:
            points = [{**point, variable: value} for value in allowed(variable)]
            return total(join(table.at(each) for table in bucket) for each in points)

        scope = dict.fromkeys(v for table in bucket for v in table.scope if v != variable)
        return tabulate(scope, allowed, entry, len(bucket) * len(allowed(variable)))

    for table in tables:
        place(table)
    for variable, bucket in zip(order, buckets, strict=False):
        if bucket:
            place(remove(variable, bucket))
    return buckets[-1]


# 2. Models


def atanh(numerator: int, denominator: int) -> int:
    """`ONE` times the inverse tanh of a ratio from 0 to 1/3, by its series. It errs by less than 2^7."""
    power = numerator * ONE // denominator
    square, total, k = power * power // ONE, 0, 1
    while power:
        total, power, k = total + power // k, power * square // ONE, k + 2
    return total


HALF_LOG_2 = atanh(1, 3)
LOG_ERROR = 2**40


@cache
def log(n: int) -> int:
    """`ONE` times the natural logarithm, to within `LOG_ERROR` for numbers of under 2^31 bits."""
    bits = n.bit_length() - 1
    return 2 * (bits * HALF_LOG_2 + atanh(n - (1 << bits), n + (1 << bits)))


def cell(spec: Json) -> Cell:
    """A text, a number, or [low, high] with null for no limit. Numbers are doubles, as in the data."""
    if type(spec) is str:
        return spec
    low, high = spec if type(spec) is list else (math.nextafter(spec, -math.inf), spec)
    ends = (-math.inf if low is None else float(exact(low)), math.inf if high is None else float(exact(high)))
    if not ends[0] < ends[1]:
        raise ValueError("an interval is empty")
    return ends


def spell(value: Cell) -> str:
    if isinstance(value, str):
        return quoted(value)
    low, high = value
    if low == math.nextafter(high, -math.inf):
        return f"{high!r}".removesuffix(".0")
    start, end = (min(x, math.nextafter(x, math.inf), key=lambda y: len(repr(y))) for x in value)
    return f"{'(' if start == low else '['}{start!r}, {end!r}{']' if end == high < math.inf else ')'}"


class Model:
    """A network, a classifier or a scorecard. A classifier decides the label with the highest score."""

    def __init__(self, spec: Json) -> None:
        self.spec = spec
        self.variables = {variable["name"]: variable for variable in spec.get("variables", [])}
        distinct([variable["name"] for variable in spec.get("variables", [])])
        TopologicalSorter({name: v["parents"] for name, v in self.variables.items()}).prepare()
        values = spec.get("values", {}) | {name: v["values"] for name, v in self.variables.items()}
        self.cells: dict[str, list[Cell]] = {}
        for name, texts in values.items():
            cuts, numbers = spec.get("cuts", {}).get(name), spec.get("numbers", {}).get(name, [])
            ordered = numbers if cuts is None else [*map(list, pairwise([None, *cuts, None]))]
            self.cells[name] = distinct([*map(cell, [*ordered, *texts[len(ordered) :]])])
            require(len(self.cells[name]) == len(texts) > 0, f"the values of {quoted(name)} do not add up")
        self.labels, self.features = distinct(spec.get("labels", [])), distinct(spec.get("features", []))
        self.ranks = self.labels[:: {"last": 1, "first": -1}[spec.get("ties", "last")]]

    def positions(self, name: str) -> range:
        return range(len(self.cells[name]))

    def read(self, name: str, cells: Sequence[Cell]) -> Sequence[int]:
        """The model's value for each cell: the same, its catch-all, or the nearest number."""
        if cells == (own := self.cells[name]):
            return self.positions(name)
        texts = {value: i for i, value in enumerate(own)}
        ordered = sorted((value, i) for i, value in enumerate(own) if not isinstance(value, str))
        cuts = [high for (_, high), _ in ordered[:-1]]
        if name not in self.spec.get("cuts", {}):
            cuts = [min(float((exact(a[1]) + exact(b[1])) / 2), b[0]) for (a, _), (b, _) in pairwise(ordered)]
        found = []
        for value in cells:
            if isinstance(value, str):
                position = texts.get(value, None if value == "?" else texts.get(CATCH_ALL))
            else:
                rank = bisect_left(cuts, value[1])
                position = ordered[rank][1] if ordered and (not rank or cuts[rank - 1] <= value[0]) else None
            if position is None:
                raise WrongError(f"a model has no one value for {quoted(name)} at {spell(value)}")
            found.append(position)
        return found

    def weights(self, names: Iterable[str]) -> list[Table]:
        """The tables of these variables and their ancestors, in whole numbers. The rest sum to 1."""
        tables: dict[str, Table] = {}
        pending = list(names)
        while pending:
            if (name := pending.pop()) not in tables:
                parents = self.variables[name]["parents"]
                scope, entries = nested(
                    [*parents, name], self.positions, self.variables[name]["table"], exact
                )
                unit = math.lcm(*(p.denominator for p in entries.values()))
                tables[name] = Table(
                    scope, {key: p.numerator * unit // p.denominator for key, p in entries.items()}
                )
                rows: Counter[tuple[int, ...]] = Counter()
                for key, weight in tables[name].entries.items():
                    rows[key[:-1]] += weight
                    require(weight >= 0, f"{quoted(name)} has a negative probability")
                summed = all(abs(total - unit) * 10**12 <= unit for total in rows.values())
                require(summed, f"a row of the table of {quoted(name)} does not sum to 1")
                pending += parents
        return list(tables.values())

    def by_label(self, specs: Json, entry: Callable[[Json], int]) -> list[Table]:
        """Tables whose entries have a score for each label, or None for a zero probability."""

        def scores(row: Json) -> list[int | None]:
            return [None if x is None else entry(x) for x, _ in zip(row, self.labels, strict=True)]

        require(all({*spec["features"]} <= self.observed for spec in specs), "a table has a strange feature")
        return [nested(spec["features"], self.positions, spec["table"], scores) for spec in specs]

    @cached_property
    def observed(self) -> frozenset[str]:
        return frozenset(self.features)

    def true_scores(self) -> list[Table]:
        """The model's scores times `ONE`, from its own tables. A term that all labels share may be off."""
        if "scores" in self.spec:
            return self.by_label(self.spec["scores"], lambda score: round(exact(score) * ONE))
        target, hidden = self.spec["class"], self.spec["rounded"].get("hidden", [])
        require(self.variables[target]["values"] == self.labels, "the labels are not the values of the class")
        require(not {target, *hidden} & self.observed and target not in hidden, "a variable has two roles")

        def logs(table: Table) -> Table:
            def entry(point: Point) -> list[int | None]:
                weights = [table.at({**point, target: label}) for label in self.positions(target)]
                return [log(weight) if weight else None for weight in weights]

            scope = [name for name in table.scope if name != target]
            require(self.observed.issuperset(scope), "a hidden variable is not summed out")
            return tabulate(scope, self.positions, entry, len(self.labels))

        joint = eliminate(self.weights([target, *self.features]), hidden, self.positions, math.prod, sum)
        return [*map(logs, joint)]

    @cached_property
    def scores(self) -> tuple[list[int], list[Table]]:
        """A whole-number bias for each label, and whole-number tables, which decide as the model does."""
        rounded = self.spec["rounded"]
        scale = whole(rounded["scale"], 1)

        def scaled(points: Json) -> int:
            require((exact(points) * scale).denominator == 1, "the scale does not make the points whole")
            return whole(int(exact(points) * scale))

        if "points" in self.spec:
            require(len(self.labels) == 2 and self.ranks == self.labels, "a scorecard has two labels")
            card = [
                nested([f], self.positions, self.spec["points"][f], lambda x: [0, scaled(x)])
                for f in self.features
            ]
            return [scaled(self.spec["cutoff"]), scaled(self.spec["base"])], card
        tables = self.by_label(rounded["tables"], whole)
        bias = {label: whole(b) for label, b in zip(self.labels, rounded["bias"], strict=True)}
        error = self.rounding_error(tables, scale)
        lifts, preference = {label: b * ONE for label, b in bias.items()}, self.ranks
        if threshold := self.spec.get("threshold"):
            level, label = exact(threshold["level"]), threshold["label"]
            require(
                len(self.labels) == 2 and 0 < level < 1, "a threshold needs two labels, and lies in (0, 1)"
            )
            lifts[label] -= scale * (log(level.denominator - level.numerator) - log(level.numerator))
            preference = sorted(self.labels, key=lambda other: other == label)
        # A preferred label is lifted by more than rounding can move it, so it wins a tie, and by too
        # little to win where it is truly behind by the tolerance.
        require(
            all(lifts[b] - lifts[a] > error for a, b in pairwise(preference)), "rounding could decide a tie"
        )
        lift = lifts[preference[-1]] - lifts[preference[0]]
        require(lift + error < TIE_TOLERANCE * scale * ONE, "the scores are not those of the model's tables")
        return list(bias.values()), tables

    def rounding_error(self, tables: list[Table], scale: int) -> int:
        """`ONE` times the most by which these tables misstate the difference of two labels' scaled scores."""
        groups: defaultdict[frozenset[Variable], tuple[list[Table], list[Table]]] = defaultdict(
            lambda: ([], [])
        )
        for side, own in enumerate((tables, self.true_scores())):
            for table in own:
                groups[frozenset(table.scope)][side].append(table)

        def spread(ours: list[Table], true: list[Table], point: Point) -> int:
            rows, errors = [[table.at(point) for table in side] for side in (ours, true)], []
            for label in range(len(self.labels)):
                given, real = ([row[label] for row in side] for side in rows)
                require((None in given) == (None in real), "the scores and the tables have different zeros")
                if None not in real:
                    errors.append(sum(given) * ONE - sum(real) * scale)
            return max(errors, default=0) - min(errors, default=0) + 2 * len(true) * scale * LOG_ERROR

        total = 2 * scale * LOG_ERROR  # for the logarithm of a threshold
        for scope, sides in groups.items():
            cost = len(self.labels) * sum(map(len, sides))
            total += max(tabulate(scope, self.positions, partial(spread, *sides), cost).entries.values())
        return total


# 3. Formulas


class Comparison(NamedTuple):
    """True where the constant and the tables add up to zero or more."""

    constant: int
    tables: list[Table]


class Question:
    """Formulas over a domain, as a circuit. A literal is the number of a gate, or its `~` for the negation.

    A gate is ("in", variable, mask), ("and", literals) or ("sum", key), and reads only earlier gates.
    """

    def __init__(self, spec: Json, models: Mapping[str, Model]) -> None:
        self.spec, self.models = spec, models
        self.cells = {name: distinct([*map(cell, cells)]) for name, cells in spec.get("domain", {}).items()}
        for name, cells in self.cells.items():
            ranges = sorted(value for value in cells if not isinstance(value, str))
            require(
                cells and all(a[1] <= b[0] for a, b in pairwise(ranges)), f"{quoted(name)} has a bad domain"
            )
        for model in (
            models[name] for name in dict.fromkeys(f["model"] for f in spec["formulas"] if "model" in f)
        ):
            for name in (name for name in model.features if name not in spec.get("domain", {})):
                agree = self.cells.setdefault(name, model.cells[name]) == model.cells[name]
                require(
                    agree,
                    f"the models differ on the values of {quoted(name)}, and no domain says which count",
                )
        self.gates: list[tuple[Any, ...]] = []
        self.numbers: dict[tuple[Any, ...], int] = {}
        self.sums: dict[Any, Callable[[], Comparison]] = {}
        self.copies: defaultdict[frozenset[Any], list[int]] = defaultdict(list)

    def allowed(self, box: Box, variable: Variable) -> list[int]:
        name, fixed = (variable, None) if isinstance(variable, str) else variable
        count = len(self.cells[name])
        mask = box.get(variable, -1) & (-1 if fixed is None else 1 << whole(fixed, 0, count))
        return [position for position in range(count) if mask >> position & 1]

    def gate(self, *gate: Any) -> int:
        if gate not in self.numbers:
            self.numbers[gate] = len(self.gates)
            self.gates.append(gate)
        return self.numbers[gate]

    def among(self, variable: Variable, positions: Iterable[int]) -> int:
        chosen = set(positions)
        return self.gate("in", variable, sum(1 << i for i in self.allowed({}, variable) if i in chosen))

    def all(self, literals: Iterable[int]) -> int:
        parts = tuple(dict.fromkeys(literals))
        Work.spend(len(parts))
        return parts[0] if len(parts) == 1 else self.gate("and", parts)

    def any(self, literals: Iterable[int]) -> int:
        return ~self.all(~literal for literal in literals)

    def xor(self, a: int, b: int) -> int:
        return self.any([self.all([a, ~b]), self.all([~a, b])])

    def comparison(self, key: Any, build: Callable[[], Comparison]) -> int:
        self.sums.setdefault(key, cache(build))
        return self.gate("sum", key)

    def formula(self, index: Json, binding: Binding) -> int:
        """The formula at this place in the list, with some features read from other variables."""
        built = self.copies[frozenset(binding.items())]
        while len(built) <= whole(index, 0, len(self.spec["formulas"])):
            Work.spend(1 + len(binding))
            built.append(self.translate(self.spec["formulas"][len(built)], built, binding))
        return built[whole(index)]

    def translate(self, spec: Json, earlier: list[int], binding: Binding) -> int:
        parts = [earlier[whole(i, 0, len(earlier))] for i in spec.get("of", [])]
        match spec["is"], parts:
            case "not", [a]:
                return ~a
            case "and", _:
                return self.all(parts)
            case "or", _:
                return self.any(parts)
            case "implies", [a, b]:
                return self.any([~a, b])
            case "xor" | "iff", [a, b]:
                return self.xor(a, b) if spec["is"] == "xor" else ~self.xor(a, b)
            case "exists", [_]:
                names = distinct(spec["features"])
                choices = tabulate(names, partial(self.allowed, {}), lambda point: {**binding, **point})
                return self.any(self.formula(spec["of"][0], fixed) for fixed in choices.entries.values())
            case "in", []:
                return self.among(
                    bound(spec["feature"], binding), self.inside(spec["feature"], spec["values"])
                )
            case "decides", []:
                rivals = list(self.models[spec["model"]].labels)
                rivals.remove(spec["label"])
                return self.all(self.beats(spec["model"], spec["label"], rival, binding) for rival in rivals)
            case "threshold", []:
                terms = [self.monomial(whole(weight), names, binding) for weight, names in spec["terms"]]
                key = len(earlier), tuple(term.scope for term in terms)
                return self.comparison(key, lambda: Comparison(0, terms))
        raise ValueError("a formula is of no known form")

    def inside(self, name: str, values: Json) -> list[int]:
        """The positions of the cells that lie among these values. None may lie partly among them."""
        cells, wanted = self.cells[name], [*map(cell, values)]
        Work.spend(len(cells) * len(wanted))
        texts, ranges = (
            [v for v in wanted if isinstance(v, str)],
            [v for v in wanted if not isinstance(v, str)],
        )
        stated = name in self.spec.get("domain", {}) and CATCH_ALL not in cells
        require(stated or {*texts} <= {*cells}, f"{quoted(name)} lacks a value that a formula names")
        found = []
        for position, value in enumerate(cells):
            if isinstance(value, str):
                require(
                    not ranges or value == "?", f"{quoted(name)} has names, and is compared with a number"
                )
                found += [position] * (value in texts)
            elif met := [(low, high) for low, high in ranges if low < value[1] and value[0] < high]:
                require(
                    any(a <= value[0] and value[1] <= b for a, b in met), f"a test cuts {spell(value)} in two"
                )
                found.append(position)
        return found

    def monomial(self, weight: int, names: Json, binding: Binding) -> Table:
        require(
            all({*self.cells[f]} <= {cell(0), cell(1)} for f in names), "a threshold needs values 0 and 1"
        )
        scope = {bound(name, binding): self.cells[name] for name in distinct(names)}

        def entry(point: Point) -> int:
            return weight if all(cells[point[v]] == cell(1) for v, cells in scope.items()) else 0

        return tabulate(scope, partial(self.allowed, {}), entry)

    def beats(self, name: str, winner: str, loser: str, binding: Binding) -> int:
        """That a model prefers one label to another. Of two impossible labels, it prefers the higher rank."""
        model = self.models[name]
        if model.ranks.index(winner) < model.ranks.index(loser):
            return ~self.beats(name, loser, winner, binding)
        high, low = model.labels.index(winner), model.labels.index(loser)

        def difference(table: Table) -> Table:
            scope = {bound(f, binding): self.readings(name, f) for f in map(str, table.scope)}

            def entry(point: Point) -> int:
                scores = table.entries[tuple([read[point[v]] for v, read in scope.items()])]
                return (
                    SURE
                    if scores[low] is None
                    else -FAR
                    if scores[high] is None
                    else scores[high] - scores[low]
                )

            return tabulate(scope, partial(self.allowed, {}), entry)

        def build() -> Comparison:
            bias, tables = model.scores
            return Comparison(bias[high] - bias[low], [*map(difference, tables)])

        return self.comparison(
            (name, high, low, frozenset(b for b in binding.items() if b[0] in model.observed)), build
        )

    def readings(self, model: str, name: str) -> Sequence[int]:
        return self.models[model].read(name, self.cells[name])

    def assumed(self, binding: Binding) -> int:
        return self.all(self.formula(index, binding) for index in self.spec["assumptions"])

    def cone(self, literals: Iterable[int]) -> list[int]:
        """The gates that these literals depend on, in order."""
        needed = {max(literal, ~literal) for literal in literals}
        for number in reversed(range(len(self.gates))):
            if number in needed and self.gates[number][0] == "and":
                needed.update(max(part, ~part) for part in self.gates[number][1])
        return sorted(needed)

    def evaluate(self, cone: list[int], atom: Callable[[int], bool | None]) -> set[int]:
        """The literals that are true, in three-valued logic, given the truth of the tests and comparisons."""
        Work.spend(len(cone))
        true: set[int] = set()
        for number in cone:
            kind, parts, *_ = self.gates[number]
            if kind != "and":
                truth = atom(number)
            else:
                truth = True if true.issuperset(parts) else False if any(~p in true for p in parts) else None
            if truth is not None:
                true.add(number if truth else ~number)
        return true

    def holds(self, literal: int, given: Point) -> bool:
        """Its truth at one input. A variable that is not given takes its first value."""

        def value(variable: Variable) -> int:
            options = self.allowed({}, variable)
            return options[options.index(whole(given.get(variable, options[0])))]

        def atom(number: int) -> bool:
            if (gate := self.gates[number])[0] == "in":
                return bool(gate[2] >> value(gate[1]) & 1)
            constant, tables = self.sums[gate[1]]()
            Work.spend(len(tables))
            return bool(
                constant + sum(table.entries[tuple(map(value, table.scope))] for table in tables) >= 0
            )

        return literal in self.evaluate(self.cone([literal]), atom)


def bound(name: str, binding: Binding) -> Variable:
    return (name, binding[name]) if name in binding else name


def variable(spec: Json) -> Variable:
    return spec if type(spec) is str else (spec[0], spec[1])


# 4. Evidence


def propagate(question: Question, box: Box, true: set[int]) -> bool:
    """Unit propagation: adds what follows from the literals and the box. False on a contradiction."""
    gates, before = list(enumerate(question.gates)), None
    while before != (before := (len(true), dict(box))):
        Work.spend(len(gates))
        for number, (kind, first, *rest) in (*gates, *reversed(gates)):
            if kind == "in":
                if first not in box:
                    box[first] = sum(1 << position for position in question.allowed({}, first))
                for literal, mask in ((number, rest[0]), (~number, ~rest[0])):
                    if literal in true:
                        box[first] &= mask
                    if not box[first] & ~mask:
                        true.add(literal)
            elif kind == "and":
                unproved = [part for part in first if part not in true]
                if not unproved:
                    true.add(number)
                elif any(~part in true for part in unproved):
                    true.add(~number)
                if number in true:
                    true.update(unproved)
                elif ~number in true and len(unproved) == 1:
                    true.add(~unproved[0])
        if any(~literal in true for literal in true):
            return False
    return True


def refute(question: Question, counterexample: int, steps: Json, orders: Json) -> None:
    """Follows a tree of case splits, and requires that no input of a leaf is a counterexample."""
    pending: list[tuple[Json, Box, set[int]]] = [(0 if steps else None, {}, {counterexample})]
    while pending:
        index, box, true = pending.pop()
        if not propagate(question, box, true):
            continue
        require(index is not None, "a case is left open")
        step = steps[index]
        if "case" in step:
            literal = reference(question, step["case"])
            for child, case in ((step["true"], literal), (step["false"], ~literal)):
                pending.append((None if child is None else whole(child, index + 1), dict(box), true | {case}))
        elif "bound" in step:
            weighted = [(known(question, ref, true), whole(m, 0)) for ref, m in step["bound"]]
            order = [*map(variable, orders[step["order"]])] if "order" in step else []
            require(
                greatest(question, weighted, box, step.get("potentials", []), order) < 0,
                "a bound is not below 0",
            )
        else:
            target = (
                question.all(known(question, ref, true) for ref in step["of"])
                if "of" in step
                else counterexample
            )
            require(
                weigh(question, [target], box, [], step["diagram"])[0][1] == 0, "a diagram leaves inputs open"
            )


def reference(question: Question, spec: Json) -> int:
    """The literal that a step names. Any proposition may be split on, so none needs checking."""
    if "variable" in spec:
        return question.among(variable(spec["variable"]), spec["positions"])
    if "model" in spec:
        winner, loser = distinct(spec["beats"])
        return question.beats(spec["model"], winner, loser, spec.get("at", {}))
    if "near" in spec:
        return near(question, question.spec["instances"][spec["near"]])
    return question.formula(spec["formula"], spec.get("at", {}))


def known(question: Question, spec: Json, true: set[int]) -> int:
    """The named literal or its negation, whichever is known to be true."""
    literal = reference(question, spec)
    require(literal in true or ~literal in true, "a step uses something that is not known there")
    return literal if literal in true else ~literal


def greatest(
    question: Question, weighted: list[tuple[int, int]], box: Box, potentials: Json, order: list[Variable]
) -> int:
    """An upper bound, within the box, on a weighted total of sums, each of which is at least zero there.

    A potential moves a function of one variable out of a table, which leaves the total as it is. The
    variables of `order` are then maximised out, and what remains is maximised table by table.
    """
    allowed = cache(partial(question.allowed, box))
    terms: defaultdict[frozenset[Variable], list[tuple[int, Table]]] = defaultdict(list)
    fixed: dict[Variable, int] = {}
    total = 0

    def include(multiplier: int, table: Table, scope: Iterable[Variable]) -> None:
        fixed.update((v, allowed(v)[0]) for v in table.scope if len(allowed(v)) == 1)
        terms[frozenset(v for v in (*scope, *table.scope) if v not in fixed)].append((multiplier, table))

    for literal, multiplier in weighted:
        kind, key, *_ = question.gates[max(literal, ~literal)]
        require(kind == "sum", "a bound uses something that is not a comparison")
        constant, tables = question.sums[key]()
        total += multiplier * (constant if literal >= 0 else -constant - 1)
        for table in tables:
            include(multiplier if literal >= 0 else -multiplier, table, ())
    for scope, name, values in potentials:
        moved = Table(
            (variable(name),), {(i,): whole(x, -SURE * ONE, SURE * ONE) for i, x in enumerate(values)}
        )
        include(1, moved, ())
        include(-1, moved, [v for v in map(variable, scope) if len(allowed(v)) > 1])

    def entry(parts: list[tuple[int, Table]], point: Point) -> int:
        return sum(
            m * t.entries[tuple([point[v] if v in point else fixed[v] for v in t.scope])] for m, t in parts
        )

    merged = [tabulate(scope, allowed, partial(entry, parts), len(parts)) for scope, parts in terms.items()]
    rest = eliminate((table for table in merged if any(table.entries.values())), order, allowed, sum, max)
    return total + sum(max(table.entries.values()) for table in rest)


Edge = tuple[int, int, int, tuple[int, ...]]
"""A value, the block that it leads to, its weight, and what it adds to each sum."""


def trellis(
    order: list[Variable], allowed: Allowed, weights: list[Table], sums: list[list[Table]]
) -> list[list[list[Edge]]]:
    """The edges of each level's blocks. A block is a joint value of the variables that later tables need."""
    last = {v: level for level, v in enumerate(distinct(order))}
    levels = dict(last)
    due: list[list[list[Table]]] = [[[] for _ in range(len(sums) + 1)] for _ in order]
    for k, tables in enumerate([weights, *sums]):
        for table in tables:
            end = max((levels[v] for v in table.scope), default=0)
            due[end][k].append(table)
            last.update((v, max(last[v], end)) for v in table.scope)
    frontier: list[Variable] = []
    blocks: dict[tuple[int, ...], int] = {(): 0}
    edges = []
    for level, current in enumerate(order):
        Work.spend(len(blocks) * len(allowed(current)) * (len(sums) + 1 + sum(map(len, due[level]))))
        scope, previous, blocks = [*frontier, current], blocks, {}
        frontier = [v for v in scope if last[v] > level]
        rows = []
        for block in previous:
            row = []
            for value in allowed(current):
                point = dict(zip(scope, (*block, value), strict=True))
                target = blocks.setdefault(tuple(point[v] for v in frontier), len(blocks))
                own, *terms = ([table.at(point) for table in tables] for tables in due[level])
                row.append((value, target, math.prod(own), tuple(map(sum, terms))))
            rows.append(row)
        edges.append(rows)
    return edges


def weigh(
    question: Question, targets: list[int], box: Box, weights: list[Table], diagram: Json
) -> list[tuple[int, int]]:
    """For each target, a lower and an upper bound on the weight of the box's inputs that satisfy it.

    The diagram only says which prefixes to merge, so any diagram is sound. A node of a block has the
    total weight of its prefixes, and their least and greatest partial sums. An edge is settled once no
    suffix can alter a target.
    """
    allowed, cone = cache(partial(question.allowed, box)), question.cone(targets)
    settled: dict[int, bool | None] = {}
    tracked: dict[int, Comparison] = {}
    for number in cone:
        if (gate := question.gates[number])[0] == "sum":
            tracked[number] = question.sums[gate[1]]()
        elif gate[0] == "in":
            test: dict[tuple[int, ...], int] = {(i,): (gate[2] >> i & 1) - 1 for i in allowed(gate[1])}
            if len(set(test.values())) == 1:
                settled[number] = 0 in test.values()
            else:
                tracked[number] = Comparison(0, [Table((gate[1],), test)])

    @cache
    def judge(truths: tuple[bool | None, ...]) -> tuple[bool | None, ...]:
        true = question.evaluate(cone, (settled | dict(zip(tracked, truths, strict=True))).__getitem__)
        return tuple(True if target in true else False if ~target in true else None for target in targets)

    edges = trellis(
        [*map(variable, diagram["order"])], allowed, weights, [c.tables for c in tracked.values()]
    )
    require(edges, "a diagram has no levels")
    suffixes = [[(1, (0,) * len(tracked), (0,) * len(tracked))]]
    for rows in reversed(edges[1:]):
        after = suffixes[-1]
        suffixes.append([])
        for row in rows:
            floors = zip(*(map(add, e[3], after[e[1]][1]) for e in row), strict=True)
            ceilings = zip(*(map(add, e[3], after[e[1]][2]) for e in row), strict=True)
            suffixes[-1].append(
                (sum(e[2] * after[e[1]][0] for e in row), tuple(map(min, floors)), tuple(map(max, ceilings)))
            )
    start = tuple(comparison.constant for comparison in tracked.values())
    nodes: dict[tuple[Json, int], tuple[int, tuple[int, ...], tuple[int, ...]]] = {(0, 0): (1, start, start)}
    totals: Counter[tuple[bool | None, ...]] = Counter()
    for layer, rows, after in zip(diagram["layers"], edges, reversed(suffixes), strict=True):
        Work.spend(len(nodes) * len(rows[0]) * (1 + len(tracked)))
        previous, nodes = nodes, {}
        ended: Counter[tuple[tuple[bool | None, ...], int]] = Counter()
        for (node, block), (weight, lows, highs) in previous.items():
            for value, target, factor, terms in rows[block]:
                low, high, (_, least, most) = (
                    tuple(map(add, lows, terms)),
                    tuple(map(add, highs, terms)),
                    after[target],
                )
                truths = judge(tuple(map(sign, low, least, high, most)))
                if None not in truths or (child := layer[node][value]) is None:
                    ended[truths, target] += weight * factor
                elif other := nodes.get((child, target)):
                    merged = tuple(map(min, low, other[1])), tuple(map(max, high, other[2]))
                    nodes[child, target] = (other[0] + weight * factor, *merged)
                elif factor:
                    nodes[child, target] = (weight * factor, low, high)
        for (truths, target), weight in ended.items():
            totals[truths] += weight * after[target][0]
    totals[(None,) * len(targets)] += sum(node[0] for node in nodes.values())
    return [
        (sum(w for t, w in totals.items() if t[i]), sum(w for t, w in totals.items() if t[i] is not False))
        for i in range(len(targets))
    ]


def sign(low: int, least: int, high: int, most: int) -> bool | None:
    """Whether every total of a prefix and a suffix is at least zero, or none is."""
    return True if low + least >= 0 else False if high + most < 0 else None


# 5. Claims

Say = Callable[[str], None]
CONNECTIVES = {"and": " & ", "or": " | ", "xor": " ^ ", "implies": " => ", "iff": " <=> "}
RELATIONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}
OPERATIONS: dict[str, Any] = {"+": add, "-": sub, "*": mul, "/": truediv, "min": min, "max": max}


def listed(cells: Iterable[Cell]) -> str:
    return "{" + ", ".join(map(spell, cells)) + "}"


def spelt(question: Question, say: Say) -> list[str]:
    """Says what the question ranges over and assumes, and returns each formula's text."""
    texts: list[str] = []
    for index, spec in enumerate(question.spec["formulas"]):
        question.formula(index, {})  # which refuses any that is malformed
        parts = [texts[i] for i in spec.get("of", [])]
        match spec["is"]:
            case "not":
                text = f"not ({parts[0]})"
            case "exists":
                text = f"(exists {listed(spec['features'])}: {parts[0]})"
            case "in":
                text = f"{quoted(spec['feature'])} in {listed(map(cell, spec['values']))}"
            case "decides":
                text = f"{quoted(spec['model'])} decides {quoted(spec['label'])}"
            case "threshold":
                terms = ("*".join([str(weight), *map(quoted, names)]) for weight, names in spec["terms"])
                text = f"({' + '.join(terms) or 0} >= 0)"
            case kind:
                text = f"({CONNECTIVES[kind].join(parts) or str(kind == 'and').lower()})"
        if len(text) > 200:
            say(f"where <{index}> is {text}")
        texts.append(f"<{index}>" if len(text) > 200 else text)
    for name in question.spec.get("domain", {}):
        say(f"ranging over {quoted(name)} in {listed(question.cells[name])}")
    for index in question.spec["assumptions"]:
        say(f"assuming {texts[whole(index, 0)]}")
    return texts


def near(question: Question, instance: Json) -> int:
    """That at most `radius` features differ from the instance."""

    def build() -> Comparison:
        changes = [
            Table((f,), {(i,): -(i != instance[f]) for i in question.allowed({}, f)}) for f in question.cells
        ]
        return Comparison(whole(question.spec["radius"], 0), changes)

    return question.comparison(("near", frozenset(instance.items())), build)


def pairs(question: Question, texts: list[str]) -> tuple[Binding, int, str]:
    """The second input of a property's pairs, the condition on a pair, and its text."""
    spec, q = question.spec, question
    if spec["kind"] == "monotone":
        name, cells = spec["feature"], q.cells[spec["feature"]]
        numeric = sorted(value for value in cells if not isinstance(value, str))
        order = distinct([*map(cell, spec["order"])]) if "order" in spec else numeric
        order = order[::-1] if spec.get("decreasing") else order
        Work.spend(len(cells) * len(order))
        steps = [cells.index(value) for value in order]
        later = q.any(
            q.all([q.among(name, [v]), q.among((name, None), steps[i + 1 :])]) for i, v in enumerate(steps)
        )
        return (
            {name: None},
            later,
            f"no move of {quoted(name)} alone along {' -> '.join(map(spell, order))} loses",
        )

    def differs(name: str) -> int:
        Work.spend(len(q.cells[name]) ** 2)
        return q.any(q.all([q.among(name, [v]), ~q.among((name, None), [v])]) for v in q.allowed({}, name))

    free, groups = distinct(spec["features"]), spec.get("groups", [])
    second = dict.fromkeys([*free, *(name for group in groups for name in group["features"])])
    conditions = [q.any(map(differs, second))]
    for name in (name for name in second if name not in free):
        own = [group["formula"] for group in groups if name in group["features"]]
        conditions.append(
            q.any([~differs(name), *(q.xor(q.formula(i, {}), q.formula(i, second)) for i in own)])
        )
    changes = [*map(quoted, free), *(f"{listed(g['features'])} across {texts[g['formula']]}" for g in groups)]
    return second, q.all(conditions), f"no change of only {', '.join(changes)} loses"


def counterexamples(question: Question, say: Say) -> tuple[int, list[int], str]:
    """What a verdict ranges over, the circuits that an input would satisfy to overturn it, and its text."""
    spec, q = question.spec, question
    texts, assumed = spelt(question, say), question.assumed({})
    if spec["kind"] in ("valid", "sat"):
        formula, text = q.formula(spec["formula"], {}), texts[spec["formula"]]
        if spec["kind"] == "sat":
            return assumed, [q.all([assumed, formula])], f"some input has {text}"
        return assumed, [q.all([assumed, ~formula])], f"every input has {text}"
    outcomes = [q.formula(index, {}) for index in spec["outcomes"]]
    lost = " or ".join(texts[index] for index in spec["outcomes"])
    require(outcomes, "the claim is about no outcome")
    if spec["kind"] == "robust":
        cases, kept = [], distinct(spec.get("keep", []))
        for instance in spec["instances"]:
            values = (f"{quoted(f)}={spell(cells[whole(instance[f], 0)])}" for f, cells in q.cells.items())
            say(f"at the instance {', '.join(values)}")
            same = [assumed, near(q, instance), *(q.among(name, [instance[name]]) for name in kept)]
            own = [outcome for outcome in outcomes if q.holds(outcome, {f: instance[f] for f in q.cells})]
            require(own, "an instance has none of the outcomes")
            cases.append(q.all([*same, ~q.all(own)]))
        but = f" outside {listed(kept)}" if kept else ""
        return assumed, cases, f"no change of up to {whole(spec['radius'], 0)} features{but} loses {lost}"
    if spec["kind"] not in ("independent", "monotone"):
        raise ValueError("a claim is of no known kind")
    second, related, text = pairs(question, texts)
    both = q.all([assumed, q.assumed(second), related])
    return (
        both,
        [q.all([both, q.formula(i, {}), ~q.formula(i, second)]) for i in spec["outcomes"]],
        f"{text} {lost}",
    )


def point(spec: Json) -> Point:
    return {variable(name): position for name, position in spec}


def check_verdict(question: Question, holds: bool, say: Say) -> None:
    spec, evidence = question.spec, question.spec["evidence"]
    scope, cases, text = counterexamples(question, say)
    say(f"claim: {'it is false that ' if spec.get('negated') else ''}{text}")
    if (holds != bool(spec.get("negated"))) == (spec["kind"] == "sat"):
        witness = point(evidence["witness"])
        require(question.holds(question.any(cases), witness), "the witness is not one")
        return
    require(
        cases and question.holds(scope, point(evidence["example"])),
        "no input is shown to meet the assumptions",
    )
    require(len(evidence["proofs"]) == len(cases), "a case has no proof")
    for case, steps in zip(cases, evidence["proofs"], strict=True):
        refute(question, case, steps, evidence.get("orders"))


def distribution(question: Question, network: Model) -> list[Table]:
    """The network's tables on the question's cells. Its other variables that matter join the question."""
    tables, positions = network.weights(question.cells), {}
    for name in (str(table.scope[-1]) for table in tables):
        own, cells = network.cells[name], question.cells.setdefault(name, network.cells[name])
        require({*cells} <= {*own}, f"the distribution has other values for {quoted(name)}")
        positions[name] = network.read(name, cells)

    def entry(table: Table, point: Point) -> Any:
        return table.at({name: positions[str(name)][i] for name, i in point.items()})

    return [tabulate(table.scope, partial(question.allowed, {}), partial(entry, table)) for table in tables]


def number(question: Question, evidence: Json, say: Say) -> tuple[Interval, str]:
    """Bounds on a probability or a count among the inputs that meet the assumptions, and its text."""
    spec, q = question.spec, question
    formula, text, assumed = q.formula(spec["formula"], {}), spelt(q, say)[spec["formula"]], q.assumed({})
    targets, under = [q.all([assumed, formula]), q.all([assumed, ~formula])], spec.get("under")
    if "rows" in spec:
        rows = [
            (dict(zip(spec["columns"], row, strict=True)), whole(count, 1)) for row, count in spec["rows"]
        ]
        require({*q.cells} <= {*spec["columns"]}, "the rows lack a feature")
        counts = [sum(count for row, count in rows if q.holds(target, row)) for target in targets]
        unread = whole(spec.get("unread", 0), 0)
        sweeps = [[(count, count + unread) for count in counts]]
        text = f"the share of {sum(count for _, count in rows) + unread} listed rows with {text}"
    else:
        weights = [] if under is None else distribution(q, q.models[under])
        box: Box = {}
        require(propagate(q, box, {assumed}), "no input meets the assumptions")
        require(all(sorted(d["order"]) == sorted(q.cells) for d in evidence), "a diagram has other features")
        sweeps = [weigh(q, targets, box, weights, diagram) for diagram in evidence]
        text = f"P({text}) under {'the uniform distribution' if under is None else quoted(under)}"
        if spec["kind"] == "count":
            text = spelt(q, lambda _: None)[spec["formula"]]
            text = f"the number of inputs over {listed(q.cells)} with {text}"
    (low, high), (least, most) = (
        (max(s[i][0] for s in sweeps), min(s[i][1] for s in sweeps)) for i in (0, 1)
    )
    require(low + least > 0, "no input is shown to meet the assumptions")
    if {"count": True, "prob": False}[spec["kind"]]:
        require(under is None and "rows" not in spec, "a count has no distribution")
        return (Fraction(low), Fraction(high)), text
    return (Fraction(low, low + most), Fraction(high, high + least)), text


def arithmetic(spec: Json, numbers: list[Interval]) -> tuple[Interval, str]:
    """An expression in interval arithmetic, and its text."""
    if type(spec) is str:
        return (exact(spec), exact(spec)), spec
    if "number" in spec:
        return numbers[whole(spec["number"], 0)], f"#{spec['number'] + 1}"
    (left, first), (right, second) = (arithmetic(part, numbers) for part in spec["of"])
    require(spec["is"] != "/" or not right[0] <= 0 <= right[1], "a divisor may be zero")
    Work.spend(sum(x.numerator.bit_length() + x.denominator.bit_length() for x in (*left, *right)))
    ends = [OPERATIONS[spec["is"]](a, b) for a in left for b in right]
    text = f"{spec['is']}({first}, {second})" if spec["is"].isalpha() else f"({first} {spec['is']} {second})"
    return (min(ends), max(ends)), text


def check_numbers(claim: Json, models: Mapping[str, Model], holds: bool, say: Say) -> None:
    numbers = []
    for spec, evidence in zip(claim["numbers"], claim["evidence"]["diagrams"], strict=True):
        interval, text = number(Question(spec, models), evidence, say)
        numbers.append(interval)
        say(f"#{len(numbers)} is {text}")
    (left, first), (right, second) = (arithmetic(claim[side], numbers) for side in ("left", "right"))
    relation = RELATIONS[claim["relation"]]
    say(f"claim: {first} {claim['relation']} {second}")
    low, high = left[0] - right[1], left[1] - right[0]
    shown = all(relation(gap, 0) == holds for gap in (low, min(max(low, Fraction(0)), high), high))
    require(shown, "the bounds do not decide the comparison that way")


def check(claim: Json, models: Mapping[str, Model], say: Say) -> str:
    """What the evidence shows of one claim."""
    say(f"labelled {quoted(claim['text'])}, which is not checked")
    if claim["evidence"] is None:
        say(f"the writer says {quoted(claim['reason'])}")
        return "no evidence"
    holds = {"holds": True, "fails": False}[claim["outcome"]]
    try:
        if claim["kind"] == "compare":
            check_numbers(claim, models, holds, say)
        else:
            check_verdict(Question(claim, models), holds, say)
    except WrongError as error:
        say(str(error))
        return "wrong evidence"
    return "confirmed" if holds else "refuted"


def without_repeats(items: list[tuple[str, Json]]) -> Json:
    distinct([key for key, _ in items])
    return dict(items)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="kcshell-check",
        description="Check a kcshell certificate.",
        epilog="Exit status: 0 confirmed, 1 wrong evidence or refuted, 2 a damaged file, 3 no evidence.",
    )
    parser.add_argument("certificate", type=Path)
    parser.add_argument(
        "--steps", type=int, default=10**8, help="refuse a file that needs more work than this"
    )
    options = parser.parse_args(arguments)
    Work.left, results = options.steps, Counter[str]()
    try:
        if options.certificate.stat().st_size > MOST_BYTES:
            raise ValueError(f"it has over {MOST_BYTES} bytes")
        certificate = json.loads(options.certificate.read_bytes(), object_pairs_hook=without_repeats)
        if (certificate["format"], certificate["version"]) != ("kcshell certificate", 1):
            raise ValueError("this checker reads version 1 of kcshell's certificates")
        models = {name: Model(spec) for name, spec in certificate["models"].items()}
        for position, claim in enumerate(certificate["claims"], 1):
            print(f"Claim {position}")
            result = check(claim, models, lambda line: print(f"  {line}"))
            print(f"  {result.upper()}")
            results[result] += 1
    except (
        OSError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        MemoryError,
        WrongError,
    ) as error:
        print(f"kcshell-check: cannot check this file: {quoted(repr(error)[:300])}", file=sys.stderr)
        return 2
    print(", ".join(f"{count} {result}" for result, count in results.items()) or "no claims")
    return (
        1
        if results["wrong evidence"] or results["refuted"]
        else 3
        if results["no evidence"] or not results
        else 0
    )


if __name__ == "__main__":
    sys.exit(main())

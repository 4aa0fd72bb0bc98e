"""Checks a kcshell certificate, without trusting kcshell.

This file stands alone. It needs only Python's standard library, computes in integers, fractions and
decimals that are rounded up, and searches for nothing. docs/certificates.md states the format and why each
rule is sound. The parts, in order:

1. tables, and variable elimination (Dechter, 1999);
2. models, whose integer scores are held against the logarithms of their probabilities;
3. formulas, as a circuit over value tests and comparisons;
4. the rules of evidence: propagation, case splits, bounds, and diagrams;
5. claims, each printed as it is understood and reduced to those rules;
6. a model's own file, held against the certificate's tables.
"""

import argparse
import ast
import base64
import csv
import hashlib
import io
import json
import math
import os
import re
import signal
import sys
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, Context, Decimal, localcontext
from fractions import Fraction
from functools import cache, cached_property, partial, reduce
from graphlib import TopologicalSorter
from itertools import compress, pairwise, product
from operator import add, eq, ge, gt, le, lt, mul, ne, sub, truediv
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

Json = Any
Variable = str | tuple[str, int | None]
"""A feature. With None, its value in a pair's second input; with a position, as a quantifier fixes it."""
Cell = str | tuple[float, float]
"""A value of a feature: a text, or the numbers in (low, high]."""
Point = Mapping[Variable, int]
Box = dict[Variable, int]
"""The positions that each variable may take, as a bit mask. A variable that is absent may take any."""
Binding = Mapping[str, int | None]
Pairs = list[tuple[int, int]]
Interval = tuple[Fraction, Fraction]
Allowed = Callable[[Any], Sequence[int]]
Entry = Callable[[Point], Any]
Say = Callable[[str], None]

MOST_BYTES, MOST_CELLS = 2**28, 2**22
TOO_LONG = "it asks for too much work; see --steps"
TIE_TOLERANCE, ROW_TOLERANCE = Fraction(1, 10**9), Fraction(1, 10**12)
CATCH_ALL = "(any other)"
ONE, LOG_ERROR = 2**128, 2**40
DIGITS, UPWARD = Context(38), Context(19, ROUND_CEILING, MIN_EMIN, MAX_EMAX)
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
        if cls.left < 0:
            raise ValueError(TOO_LONG)


def whole(value: Json, low: int = -(2**62), high: int = 2**62) -> int:
    if type(value) is not int or not low <= value < high:
        raise ValueError(f"expected a whole number from {low} and below {high}")
    return value


def numeral(value: Json) -> str:
    """A JSON number as its shortest decimal, or a decimal or a ratio in a string."""
    if not re.fullmatch(r"-?[0-9]{1,400}([./][0-9]{1,400})?(e[-+]?[0-9]{1,3})?", text := str(value)):
        raise ValueError("expected a finite number of at most 400 digits")
    return text


def exact(value: Json) -> Fraction:
    return Fraction(numeral(value))


def distinct(items: Json, kinds: tuple[type, ...] = (str,)) -> list[Any]:
    if type(items) is not list or not all(type(x) in kinds for x in items) or len(set(items)) < len(items):
        raise ValueError("expected a list of names or values with no repeats")
    return items


def quoted(text: str) -> str:
    """A name as it is safe to print: it cannot pass for a number, a keyword or another line."""
    plain = re.fullmatch(r"(?!(true|false|not|inf)\Z)[^\W\d]\w*", text)
    return text if plain else json.dumps(text, ensure_ascii=not text.isprintable())


# 1. Tables


class Table(NamedTuple):
    scope: tuple[Variable, ...]
    entries: dict[tuple[int, ...], Any]

    def at(self, point: Point) -> Any:
        return self.entries[tuple([point[variable] for variable in self.scope])]


def tabulate(scope: Iterable[Variable], allowed: Allowed, entry: Entry, cost: int = 1) -> Table:
    names = tuple(scope)
    axes = [allowed(variable) for variable in names]
    if (size := math.prod(map(len, axes))) > MOST_CELLS:
        raise ValueError(f"it asks for a table of over {MOST_CELLS} entries")
    Work.spend(size * (cost + len(names)))
    return Table(names, {key: entry(dict(zip(names, key, strict=True))) for key in product(*axes)})


def nested(scope: list[str], allowed: Allowed, rows: Json, entry: Callable[[Json], Any]) -> Table:
    """A table from nested lists, with the last variable innermost."""
    items = [rows]
    for name in distinct(scope):
        if any(type(item) is not list or len(item) != len(allowed(name)) for item in items):
            raise ValueError(f"a table lacks an entry for each value of {quoted(name)}")
        items = [part for item in items for part in item]
    return Table(tuple(scope), dict(zip(product(*map(allowed, scope)), map(entry, items), strict=True)))


def eliminate(tables: Iterable[Table], order: Json, allowed: Allowed, join: Any, total: Any) -> list[Table]:
    """Removes each variable in turn, by taking the `total` over its values of the `join` of its tables."""
    ranks = {variable: rank for rank, variable in enumerate(distinct(order, (str, tuple)))}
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


@cache
def log(n: int) -> int:
    """`ONE` times the natural logarithm, to within `LOG_ERROR` for numbers of under 2^31 bits."""
    return int(DIGITS.multiply(DIGITS.ln(n), ONE))


def above(number: float) -> float:
    return math.nextafter(number, math.inf)


def below(number: float) -> float:
    return math.nextafter(number, -math.inf)


def cell(spec: Json) -> Cell:
    """A text, a number, or [low, high] with null for no limit. Numbers are doubles, as in the data."""
    if type(spec) is str:
        return spec
    low, high = spec if type(spec) is list else (below(spec), spec)
    ends = (-math.inf if low is None else float(exact(low)), math.inf if high is None else float(exact(high)))
    if not ends[0] < ends[1]:
        raise ValueError("an interval is empty")
    return ends


def partition(name: str, specs: Json) -> list[Cell]:
    """The values of a feature: at least one, and no two of them overlap."""
    cells = distinct([*map(cell, specs)], (str, tuple))
    apart = all(a[1] <= b[0] for a, b in pairwise(numeric(cells)))
    require(cells and apart, f"the values of {quoted(name)} overlap, or there are none")
    return cells


def numeric(cells: Iterable[Cell]) -> list[tuple[float, float]]:
    return sorted(value for value in cells if not isinstance(value, str))


def within(inner: Cell, outer: Cell) -> bool:
    if isinstance(inner, str) or isinstance(outer, str):
        return inner == outer
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def overlap(a: Cell, b: Cell) -> bool:
    return a == b if isinstance(a, str) or isinstance(b, str) else a[0] < b[1] and b[0] < a[1]


def listed(cells: Iterable[Cell]) -> str:
    return "{" + ", ".join(map(spell, cells)) + "}"


def spell(value: Cell) -> str:
    if isinstance(value, str):
        return quoted(value)
    low, high = value
    if low == below(high):
        return f"{high!r}".removesuffix(".0")
    (start, strict), (end, closed) = shortest(low), shortest(high)
    return f"{'(' if strict else '['}{start}, {end}{']' if closed and high < math.inf else ')'}"


def shortest(cut: float) -> tuple[str, bool]:
    """The shorter to write of a cut and the next double, and whether that is the cut."""
    number = min(cut, above(cut), key=lambda x: len(repr(x)))
    return repr(number).removesuffix(".0"), number == cut


class Model:
    """A network, a classifier or a scorecard. A classifier decides the label with the highest score."""

    def __init__(self, spec: Json) -> None:
        self.spec, variables = spec, spec.get("variables", [])
        self.variables = dict(zip(distinct([v["name"] for v in variables]), variables, strict=True))
        TopologicalSorter({name: distinct(v["parents"]) for name, v in self.variables.items()}).prepare()
        self.cells: dict[str, list[Cell]] = {}
        for name, texts in (spec.get("values", {}) | {v["name"]: v["values"] for v in variables}).items():
            ordered: list[Any] = distinct(spec.get("numbers", {}).get(name, []), (int, float))
            if name in spec.get("cuts", {}):
                ordered = [*map(list, pairwise([None, *distinct(spec["cuts"][name], (int, float)), None]))]
            require(len(ordered) <= len(distinct(texts)), f"{quoted(name)} has too few values")
            self.cells[name] = partition(name, [*ordered, *texts[len(ordered) :]])
        self.tables = {name: self.table(name) for name in self.variables}
        self.labels, self.features = distinct(spec.get("labels", [])), distinct(spec.get("features", []))
        self.observed = frozenset(self.features)
        self.ranks = self.labels[:: {"last": 1, "first": -1}[spec.get("ties", "last")]]
        if self.labels and "points" not in spec and "scores" not in spec:
            require(self.variables[spec["class"]]["values"] == self.labels, "the labels are not the class's")
        mixed = "points" in spec and ("scores" in spec or spec.get("threshold") or self.ranks != self.labels)
        require(not mixed, "a scorecard has no scores, threshold or tie rule of its own")

    def describe(self) -> str:
        """What the certificate says of the model beyond its tables."""
        spec, size = self.spec, f"{len(self.features)} features"
        if not self.labels:
            return f"a network of {len(self.variables)} variables"
        if "points" in spec:
            low, high = map(quoted, self.labels)
            rule = f"decides {high} from {numeral(spec['cutoff'])} points up, and {low} below"
            return f"a scorecard over {size}, which {rule}"
        rest = [name for name in self.variables if name not in self.observed and name != spec["class"]]
        kind = "a sum of scores" if "scores" in spec else "a network classifier"
        kind += f" for {quoted(spec['class'])} over {size}" + (f", and not {listed(rest)}" if rest else "")
        if threshold := spec.get("threshold"):
            label, level = quoted(threshold["label"]), numeral(threshold["level"])
            rule = f"{label} from a probability of {level} up, among {listed(self.labels)}"
        else:
            rule = f"the most probable of {listed(self.ranks)}, the later on a tie"
        return f"{kind}, which decides {rule}; log odds within 1e-9 of a tie may count as one"

    def positions(self, name: str) -> range:
        return range(len(self.cells[name]))

    def read(self, name: str, cells: Sequence[Cell]) -> Sequence[int]:
        """The model's value for each cell: the same, its catch-all, or the nearest number."""
        if cells == (own := self.cells[name]):
            return self.positions(name)
        places, ordered = {value: i for i, value in enumerate(own)}, numeric(own)
        covered = CATCH_ALL not in cells or places.keys() <= {*cells, *ordered, "?"}
        require(covered, f"{quoted(CATCH_ALL)} of {quoted(name)} hides a value that a model knows")
        cuts = [high for _, high in ordered[:-1]]
        if name not in self.spec.get("cuts", {}):
            cuts = [min(float((exact(a[1]) + exact(b[1])) / 2), b[0]) for a, b in pairwise(ordered)]

        def place(value: Cell) -> int:
            if isinstance(value, str):
                found: Cell = value if value in places or value == "?" else CATCH_ALL
            elif ordered and (rank := bisect_left(cuts, value[1])) == bisect_left(cuts, above(value[0])):
                found = ordered[rank]
            else:
                found = value
            require(found in places, f"a model has no one value for {quoted(name)} at {spell(value)}")
            return places[found]

        return [*map(place, cells)]

    def table(self, name: str) -> Table:
        """A variable's probabilities, all scaled by one factor to whole numbers."""
        spec, count, unit = self.variables[name], len(self.cells[name]), 1
        scope, entries = nested([*spec["parents"], name], self.positions, spec["table"], exact)
        for denominator in {p.denominator for p in entries.values()}:
            unit = math.lcm(unit, denominator)
            require(unit.bit_length() < 2048, f"the probabilities of {quoted(name)} have too many digits")
        weights = [p.numerator * unit // p.denominator for p in entries.values()]
        error = max(abs(sum(weights[i : i + count]) - unit) for i in range(0, len(weights), count))
        summed = min(weights) >= 0 and error <= unit * ROW_TOLERANCE
        require(summed, f"a row of the table of {quoted(name)} is not a distribution")
        return Table(scope, dict(zip(entries, weights, strict=True)))

    def weights(self, names: Iterable[str]) -> list[Table]:
        """The tables of these variables and their ancestors. The rest sum to 1."""
        tables: dict[str, Table] = {}
        pending = list(names)
        while pending:
            if (name := pending.pop()) not in tables:
                tables[name] = self.tables[name]
                pending += self.variables[name]["parents"]
        return list(tables.values())

    def by_label(self, specs: Json, entry: Callable[[Json], int]) -> list[Table]:
        """Tables whose entries have a score for each label, or None for a zero probability."""

        def scores(row: Json) -> list[int | None]:
            return [None if x is None else entry(x) for x, _ in zip(row, self.labels, strict=True)]

        require(all({*spec["features"]} <= self.observed for spec in specs), "a table has a strange feature")
        return [nested(spec["features"], self.positions, spec["table"], scores) for spec in specs]

    def true_scores(self) -> list[Table]:
        """The model's scores times `ONE`, from its own tables. A term that all labels share may be off."""
        if "scores" in self.spec:
            return self.by_label(self.spec["scores"], lambda score: round(exact(score) * ONE))
        target, hidden = self.spec["class"], distinct(self.spec["rounded"].get("hidden", []))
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
            points = self.spec["points"]
            card = [nested([f], self.positions, points[f], lambda x: [0, scaled(x)]) for f in self.features]
            return [scaled(self.spec["cutoff"]), scaled(self.spec["base"])], card
        tables = self.by_label(rounded["tables"], whole)
        bias = {label: whole(b) for label, b in zip(self.labels, rounded["bias"], strict=True)}
        error = self.rounding_error(tables, scale)
        lifts, preference = {label: b * ONE for label, b in bias.items()}, self.ranks
        if threshold := self.spec.get("threshold"):
            level, label = exact(threshold["level"]), threshold["label"]
            require(len(self.labels) == 2 and 0 < level < 1, "a threshold needs two labels and 0 < p < 1")
            lifts[label] -= scale * (log(level.denominator - level.numerator) - log(level.numerator))
            preference = sorted(self.labels, key=lambda other: other == label)
        # A preferred label is lifted by more than rounding can move it, so it wins a tie, and by too
        # little to win where it is truly behind by the tolerance.
        require(all(lifts[b] - lifts[a] > error for a, b in pairwise(preference)), "rounding decides ties")
        lift = lifts[preference[-1]] - lifts[preference[0]]
        require(lift + error < TIE_TOLERANCE * scale * ONE, "the scores are not those of the model's tables")
        return list(bias.values()), tables

    def rounding_error(self, tables: list[Table], scale: int) -> int:
        """`ONE` times the most by which these tables misstate the difference of two labels' scaled scores."""
        groups: defaultdict[frozenset[Variable], list[list[Table]]] = defaultdict(lambda: [[], []])
        for side, own in enumerate((tables, self.true_scores())):
            for table in own:
                groups[frozenset(table.scope)][side].append(table)

        def spread(sides: list[list[Table]], point: Point) -> int:
            rows, errors = [[table.at(point) for table in side] for side in sides], []
            for label in range(len(self.labels)):
                given, real = ([row[label] for row in side] for side in rows)
                require((None in given) == (None in real), "the scores and the tables have different zeros")
                if None not in real:
                    errors.append(sum(given) * ONE - sum(real) * scale)
            return max(errors, default=0) - min(errors, default=0) + 2 * len(sides[1]) * scale * LOG_ERROR

        total = 2 * scale * LOG_ERROR  # for the logarithm of a threshold
        for scope, sides in groups.items():
            cost = len(self.labels) * sum(map(len, sides))
            total += max(tabulate(scope, self.positions, partial(spread, sides), cost).entries.values())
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
        self.cells = {name: partition(name, cells) for name, cells in spec.get("domain", {}).items()}
        self.readers = list(dict.fromkeys(f["model"] for f in spec["formulas"] if f["is"] == "decides"))
        for model in (models[name] for name in self.readers):
            for name in (name for name in model.features if name not in spec.get("domain", {})):
                agree = self.cells.setdefault(name, model.cells[name]) == model.cells[name]
                require(agree, f"the models differ on the values of {quoted(name)}, which has no domain")
        self.gates: list[tuple[Any, ...]] = []
        self.numbers: dict[tuple[Any, ...], int] = {}
        self.sums: dict[Any, Callable[[], Comparison]] = {}
        self.differences: dict[Any, Table] = {}
        self.copies: defaultdict[frozenset[Any], list[int]] = defaultdict(list)

    def allowed(self, box: Box, variable: Variable) -> list[int]:
        name, fixed = (variable, None) if isinstance(variable, str) else variable
        Work.spend(count := len(self.cells[name]))
        mask = box.get(variable, -1) & (-1 if fixed is None else 1 << whole(fixed, 0, count))
        return [position for position in range(count) if mask >> position & 1]

    def table(self, scope: Iterable[Variable], entry: Entry) -> Table:
        """A table over the free variables of the scope. A quantified one has its one value."""
        axes = {v: self.allowed({}, v) for v in scope}
        fixed: Box = {v: axes[v][0] for v in axes if not isinstance(v, str) and v[1] is not None}
        free = [v for v in axes if v not in fixed]
        return tabulate(free, axes.__getitem__, lambda point: entry({**point, **fixed}))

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
                choices = self.table(names, lambda point: {**binding, **point})
                return self.any(self.formula(spec["of"][0], fixed) for fixed in choices.entries.values())
            case "in", []:
                name = spec["feature"]
                return self.among(bound(name, binding), self.inside(name, spec["values"]))
            case "decides", []:
                rivals = list(self.models[spec["model"]].labels)
                rivals.remove(spec["label"])
                return self.all(self.beats(spec["model"], spec["label"], rival, binding) for rival in rivals)
            case "threshold", []:
                terms = [self.monomial(whole(weight), names, binding) for weight, names in spec["terms"]]
                read = tuple(bound(name, binding) for _, names in spec["terms"] for name in names)
                return self.comparison((len(earlier), read), lambda: Comparison(0, terms))
        raise ValueError("a formula is of no known form")

    def inside(self, name: str, values: Json) -> list[int]:
        """The positions of the cells that lie among these values. None may lie partly among them."""
        cells, wanted = self.cells[name], [*map(cell, values)]
        Work.spend(len(cells) * len(wanted))
        texts = {value for value in wanted if isinstance(value, str)}
        stated = name in self.spec.get("domain", {}) and CATCH_ALL not in cells
        require(stated or texts <= {*cells}, f"{quoted(name)} lacks a value that a formula names")
        named = any(isinstance(value, str) and value != "?" for value in cells)
        require(not (named and numeric(wanted)), f"{quoted(name)} has names, and is compared with a number")
        found = [i for i, value in enumerate(cells) if any(overlap(value, each) for each in wanted)]
        uncut = all(any(within(cells[i], each) for each in wanted) for i in found)
        require(uncut, f"a test cuts a value of {quoted(name)} in two")
        return found

    def monomial(self, weight: int, names: Json, binding: Binding) -> Table:
        bits = {cell(0): 0, cell(1): 1, "0": 0, "1": 1}
        require(all({*self.cells[f]} <= {*bits} for f in names), "a term needs values 0 and 1")
        scope = {bound(name, binding): self.cells[name] for name in distinct(names)}
        return self.table(scope, lambda at: weight * math.prod(bits[own[at[v]]] for v, own in scope.items()))

    def beats(self, name: str, winner: str, loser: str, binding: Binding) -> int:
        """That a model prefers one label to another. Of two impossible labels, it prefers the higher rank."""
        model = self.models[name]
        if model.ranks.index(winner) < model.ranks.index(loser):
            return ~self.beats(name, loser, winner, binding)
        high, low = model.labels.index(winner), model.labels.index(loser)

        def difference(index: int, table: Table) -> Table:
            scope = {bound(f, binding): model.read(f, self.cells[f]) for f in map(str, table.scope)}

            def entry(point: Point) -> int:
                scores = table.entries[tuple([read[point[v]] for v, read in scope.items()])]
                if scores[low] is None:
                    return SURE
                return -FAR if scores[high] is None else int(scores[high] - scores[low])

            if (key := (name, high, low, index, *scope)) not in self.differences:
                self.differences[key] = self.table(scope, entry)
            return self.differences[key]

        def build() -> Comparison:
            bias, tables = model.scores
            return Comparison(bias[high] - bias[low], [difference(*item) for item in enumerate(tables)])

        relevant = frozenset(item for item in binding.items() if item[0] in model.observed)
        return self.comparison((name, high, low, relevant), build)

    def assumed(self, binding: Binding) -> int:
        return self.all(self.formula(index, binding) for index in self.spec["assumptions"])

    def cone(self, literals: Iterable[int]) -> list[int]:
        """The gates that these literals depend on, in order."""
        needed, pending = set(), list(literals)
        while pending:
            if (number := max(literal := pending.pop(), ~literal)) not in needed:
                needed.add(number)
                pending += self.gates[number][1] if self.gates[number][0] == "and" else ()
        return sorted(needed)

    def evaluate(self, cone: list[int], atom: Callable[[int], bool]) -> set[int]:
        """The literals that are true, given the truth of the tests and comparisons."""
        Work.spend(len(cone))
        true: set[int] = set()
        for number in cone:
            kind, parts, *_ = self.gates[number]
            true.add(number if (true.issuperset(parts) if kind == "and" else atom(number)) else ~number)
        return true

    def as_sum(self, number: int) -> Comparison:
        """A gate as a comparison. One that reads only tests is a table, of 0 where it is true and else -1."""

        def build() -> Comparison:
            cone = self.cone([number])
            require(all(self.gates[n][0] != "sum" for n in cone), "a bound uses a formula of comparisons")

            def entry(point: Point) -> int:
                true = self.evaluate(cone, lambda n: bool(self.gates[n][2] >> point[self.gates[n][1]] & 1))
                return 0 if number in true else -1

            scope = dict.fromkeys(self.gates[n][1] for n in cone if self.gates[n][0] == "in")
            return Comparison(0, [self.table(scope, entry)])

        kind, key, *_ = self.gates[number]
        return (self.sums[key] if kind == "sum" else self.sums.setdefault(number, cache(build)))()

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
            return bool(constant + sum(t.entries[tuple(map(value, t.scope))] for t in tables) >= 0)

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
    visits: Counter[int | None] = Counter({0: 1})  # steps may be shared, so count the paths beforehand
    for index, step in enumerate(steps):
        Work.spend(visits[index])
        for child in (step["true"], step["false"]) if "case" in step else ():
            visits[None if child is None else whole(child, index + 1, len(steps))] += visits[index]
    pending: list[tuple[Json, Box, set[int]]] = [(0 if steps else None, {}, {counterexample})]
    while pending:
        place, box, true = pending.pop()
        if not propagate(question, box, true):
            continue
        require(place is not None, "a case is left open")
        if "case" in (step := steps[place]):
            case = reference(question, step["case"])
            pending += [(step["true"], dict(box), true | {case}), (step["false"], dict(box), true | {~case})]
        elif "bound" in step:
            weighted = [(known(question, ref, true), whole(m, 0, SURE**2)) for ref, m in step["bound"]]
            order = [*map(variable, orders[whole(step["order"], 0)])] if "order" in step else []
            most = greatest(question, weighted, box, step.get("potentials", []), order)
            require(most < 0, "a bound is not below 0")
        else:
            parts = [known(question, ref, true) for ref in step["of"]] if "of" in step else [counterexample]
            [(_, most)] = weigh(question, [question.all(parts)], box, [], step["diagram"])
            require(most == 0, "a diagram leaves inputs open")


def reference(question: Question, spec: Json) -> int:
    """The literal that a step names. Any proposition may be split on, so none needs checking."""
    if "variable" in spec:
        return question.among(variable(spec["variable"]), spec["positions"])
    if "model" in spec:
        winner, loser = distinct(spec["beats"])
        return question.beats(spec["model"], winner, loser, spec.get("at", {}))
    if "near" in spec:
        return near(question, question.spec["instances"][whole(spec["near"], 0)])
    return question.formula(spec["formula"], spec.get("at", {}))


def known(question: Question, spec: Json, true: set[int]) -> int:
    """The named literal or its negation, whichever is known to be true."""
    literal = reference(question, spec)
    require(literal in true or ~literal in true, "a step uses something that is not known there")
    return literal if literal in true else ~literal


def greatest(question: Question, weighted: Pairs, box: Box, potentials: Json, order: Json) -> int:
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

    net: dict[int, tuple[int, Table]] = {}  # a table that two sums share may cancel, and is then never read
    for literal, multiplier in weighted:
        constant, tables = question.as_sum(max(literal, ~literal))
        total += multiplier * (constant if literal >= 0 else -constant - 1)
        Work.spend(len(tables))
        for table in tables:
            before, _ = net.get(id(table), (0, table))
            net[id(table)] = before + (multiplier if literal >= 0 else -multiplier), table
    for multiplier, table in net.values():
        if multiplier:
            include(multiplier, table, ())
    for scope, name, values in potentials:
        moved = Table((variable(name),), {(i,): whole(x, -(FAR**3), FAR**3) for i, x in enumerate(values)})
        include(1, moved, ())
        include(-1, moved, [v for v in map(variable, scope) if len(allowed(v)) > 1])

    def entry(parts: list[tuple[int, Table]], point: Point) -> int:
        return sum(
            m * t.entries[tuple([point[v] if v in point else fixed[v] for v in t.scope])] for m, t in parts
        )

    merged = [tabulate(scope, allowed, partial(entry, parts), len(parts)) for scope, parts in terms.items()]
    rest = eliminate((table for table in merged if any(table.entries.values())), order, allowed, sum, max)
    return total + sum(max(table.entries.values()) for table in rest)


Paths = tuple[list[Any], list[int]]
"""A set of partial inputs. The first list has their total weight, and with a temperature T, for each sum, at
least their total of weight * exp(-sum / T). The second has the least that they add to each sum."""
Edge = tuple[int, int, Paths]
"""A value, the block that it leads to, and itself as a path."""


def single(temperature: int, weight: int, sums: list[int]) -> Paths:
    """`check` has decimals rounded up. `exp` alone rounds to the nearest, so the next one up is taken."""
    powers = [(Decimal(-s) / temperature).exp().next_plus() for s in sums if temperature]
    return [weight, *(weight * power for power in powers)], sums


def extend(a: Paths, b: Paths) -> Paths:
    return [*map(mul, a[0], b[0])], [*map(add, a[1], b[1])]


def merge(a: Paths, b: Paths) -> Paths:
    return [*map(add, a[0], b[0])], [x if x < y else y for x, y in zip(a[1], b[1])]  # noqa: B905


def trellis(order: Json, allowed: Allowed, groups: list[list[Table]], path: Any) -> list[list[list[Edge]]]:
    """The edges of each level's blocks. A block is a joint value of the variables that later tables need.

    The first group of tables multiplies to the weight, and each other adds to a sum and to its negation.
    """
    last = {v: level for level, v in enumerate(distinct(order, (str, tuple)))}
    levels = dict(last)
    due: list[list[list[Table]]] = [[[] for _ in groups] for _ in order]
    for k, tables in enumerate(groups):
        for table in tables:
            end = max((levels[v] for v in table.scope), default=0)
            due[end][k].append(table)
            last.update((v, max(last[v], end)) for v in table.scope)
    frontier: list[Variable] = []
    blocks: dict[tuple[int, ...], int] = {(): 0}
    edges: list[list[list[Edge]]] = []
    for level, current in enumerate(order):
        Work.spend(len(blocks) * len(allowed(current)) * (len(groups) + sum(map(len, due[level]))))
        scope, previous, blocks = [*frontier, current], blocks, {}
        frontier = [v for v in scope if last[v] > level]
        edges.append([[] for _ in previous])
        for (block, row), value in product(previous.items(), allowed(current)):
            point = dict(zip(scope, (*block, value), strict=True))
            target = blocks.setdefault(tuple(point[v] for v in frontier), len(blocks))
            factors, *terms = ([table.at(point) for table in tables] for tables in due[level])
            sums = [sign * sum(entries) for entries in terms for sign in (1, -1)]
            edges[-1][row].append((value, target, path(math.prod(factors), sums)))
    return edges


def weigh(question: Question, targets: list[int], box: Box, weights: list[Table], diagram: Json) -> Pairs:
    """For each target, a lower and an upper bound on the weight of the box's inputs that satisfy it.

    The diagram only says which prefixes to merge, so any diagram is sound. An edge ends once no suffix can
    alter a target, or where the diagram does.
    """
    allowed, cone = cache(partial(question.allowed, box)), question.cone(targets)
    settled: list[int] = []
    tracked: dict[int, Comparison] = {}
    for number in cone:
        kind, first, *rest = question.gates[number]
        if kind == "in" and len(bits := {rest[0] >> i & 1 for i in allowed(first)}) == 1:
            settled.append(number if 1 in bits else ~number)
        elif kind != "and":
            tracked[number] = question.as_sum(number)
    literals = [literal for number in tracked for literal in (number, ~number)]  # each has its own sum

    def most_weight(sure: tuple[bool, ...], weight: int, moments: Sequence[Any] = ()) -> dict[int, int]:
        """For each literal, the most that some inputs can weigh where it is true (Chernoff, 1952)."""
        Work.spend(len(cone))
        most = {~literal: int(min(bound, weight)) for literal, bound in zip(literals, moments, strict=False)}
        most |= {~literal: 0 for literal in (*settled, *compress(literals, sure))}
        for n in cone:
            kind, parts, *_ = question.gates[n]
            if kind == "and":
                most[n] = min((most.get(part, weight) for part in parts), default=weight)
                most[~n] = min(sum(most.get(~part, weight) for part in parts), weight)
        return {literal: most.get(literal, weight) for target in targets for literal in (target, ~target)}

    @cache
    def decisive(sure: tuple[bool, ...]) -> bool:
        return 2 * sum((most := most_weight(sure, 1)).values()) == len(most)

    order, path = [*map(variable, diagram["order"])], partial(single, whole(diagram.get("temperature", 0), 0))
    edges = trellis(order, allowed, [weights, *(comparison.tables for comparison in tracked.values())], path)
    require(edges, "a diagram has no levels")
    suffixes = [[path(1, [0] * len(literals))]]
    for rows in reversed(edges):
        after = suffixes[-1]
        suffixes.append([reduce(merge, (extend(edge, after[to]) for _, to, edge in row)) for row in rows])
    total, most = suffixes.pop()[0][0][0], Counter[int]()
    nodes = {(0, 0): path(1, [s for each in tracked.values() for s in (each.constant, -each.constant - 1)])}
    for layer, rows, after in zip(diagram["layers"], edges, reversed(suffixes), strict=True):
        Work.spend(len(nodes) * len(rows[0]) * (1 + len(tracked)))
        previous, nodes, needs = nodes, {}, [[-s for s in least] for _, least in after]
        ended: Counter[tuple[tuple[bool, ...], int]] = Counter()
        for (node, block), prefixes in previous.items():
            for value, to, edge in rows[block]:
                weighed, least = paths = extend(prefixes, edge)
                if decisive(sure := tuple(map(ge, least, needs[to]))):
                    ended[sure, to] += weighed[0]
                elif rows is edges[-1] or (child := layer[node][value]) is None:
                    weight, *moments = extend(paths, after[to])[0]
                    most.update(most_weight(sure, weight, moments))
                elif weighed[0]:
                    nodes[child, to] = merge(other, paths) if (other := nodes.get((child, to))) else paths
        for (sure, to), weight in ended.items():
            most.update(most_weight(sure, weight * after[to][0][0]))
    return [(total - most[~target], most[target]) for target in targets]


# 5. Claims

CONNECTIVES = {"and": " & ", "or": " | ", "xor": " ^ ", "implies": " => ", "iff": " <=> "}
RELATIONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}
OPERATIONS: dict[str, Any] = {"+": add, "-": sub, "*": mul, "/": truediv, "min": min, "max": max}


def condition(name: str, values: list[Cell]) -> str:
    """A test of a feature, as a comparison where that says the same."""
    ranges = numeric(values)
    if values and len(ranges) == len(values) and all(a[1] == b[0] for a, b in pairwise(ranges)):
        low, high = ranges[0][0], ranges[-1][1]
        (start, strict), (end, closed) = shortest(low), shortest(high)
        if low == -math.inf:
            return f"{name} {'<=' if closed else '<'} {end}"
        if high == math.inf:
            return f"{name} {'>' if strict else '>='} {start}"
        if low != below(high):
            return f"{start} {'<' if strict else '<='} {name} {'<=' if closed else '<'} {end}"
    return f"{name} == {spell(values[0])}" if len(values) == 1 else f"{name} in {listed(values)}"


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
                text = condition(quoted(spec["feature"]), [*map(cell, spec["values"])])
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
    if question.readers:
        say(f"over the inputs of {', '.join(map(quoted, question.readers))}")
    for name in question.spec.get("domain", {}):
        unread = "" if any(name in question.models[m].observed for m in question.readers) else " (not read)"
        say(f"with {quoted(name)}{unread if question.readers else ''} in {listed(question.cells[name])}")
    for index in question.spec["assumptions"]:
        say(f"assuming {texts[whole(index, 0)]}")
    return texts


def near(question: Question, instance: Json) -> int:
    """That at most `radius` features differ from the instance."""
    cells, radius = question.cells.items(), whole(question.spec["radius"], 0)
    changes = (Table((f,), {(i,): -(i != instance[f]) for i in range(len(own))}) for f, own in cells)
    return question.comparison(("near", frozenset(instance.items())), lambda: Comparison(radius, [*changes]))


def pairs(question: Question, texts: list[str]) -> tuple[Binding, int, str]:
    """The second input of a property's pairs, the condition on a pair, and its text."""
    spec, q = question.spec, question
    if spec["kind"] == "monotone":
        name, cells = spec["feature"], q.cells[spec["feature"]]
        order = partition(name, spec["order"]) if "order" in spec else [*numeric(cells)]
        order = order[::-1] if spec.get("decreasing") else order
        steps, moved = [cells.index(value) for value in order], (name, None)
        if adjacent := spec["evidence"].get("adjacent"):  # what is lost at all is then lost in one step
            require(q.assumed({}) == q.assumed({name: None}), "an assumption reads the feature that moves")
        later = (steps[i + 1 : i + 2 if adjacent else None] for i in range(len(steps)))
        moves = (q.all([q.among(name, [v]), q.among(moved, to)]) for v, to in zip(steps, later, strict=True))
        path = " -> ".join(map(spell, order))
        return {name: None}, q.any(moves), f"no move of {quoted(name)} alone along {path} loses"

    def differs(name: str) -> int:
        return q.any(q.all([q.among(name, [v]), ~q.among((name, None), [v])]) for v in q.allowed({}, name))

    free, groups = distinct(spec["features"]), spec.get("groups", [])
    second = dict.fromkeys([*free, *(name for group in groups for name in distinct(group["features"]))])
    conditions = [q.any(map(differs, second))]
    for name in (name for name in second if name not in free):
        own = [group["formula"] for group in groups if name in group["features"]]
        crossings = [q.xor(q.formula(i, {}), q.formula(i, second)) for i in own]
        conditions.append(q.any([~differs(name), *crossings]))
    crossed = (f"{listed(g['features'])} across ({texts[whole(g['formula'], 0)]})" for g in groups)
    changes = [*map(quoted, free), *crossed]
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
    lost = ", or ".join(texts[index] for index in spec["outcomes"])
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
    cases = [q.all([both, q.formula(i, {}), ~q.formula(i, second)]) for i in spec["outcomes"]]
    return both, cases, f"{text} {lost}"


def check_verdict(claim: Json, models: Mapping[str, Model], holds: bool, say: Say) -> None:
    question, evidence, negated = Question(claim, models), claim["evidence"], bool(claim.get("negated"))
    scope, cases, text = counterexamples(question, say)
    say(f"claim: {'it is false that ' if negated else ''}{text}")
    by_witness = (holds != negated) == (claim["kind"] == "sat")
    point = {variable(name): at for name, at in evidence["witness" if by_witness else "example"]}
    if by_witness:
        require(question.holds(question.any(cases), point), "the witness is not one")
        return
    require(cases and question.holds(scope, point), "no input is shown to meet the assumptions")
    require(len(evidence["proofs"]) == len(cases), "a case has no proof")
    for case, steps in zip(cases, evidence["proofs"], strict=True):
        refute(question, case, steps, evidence.get("orders"))


def distribution(question: Question, network: Model) -> list[Table]:
    """The network's tables on the question's cells. Its other variables that matter join the question."""
    tables, positions = network.weights(question.cells), {}
    for name in (str(table.scope[-1]) for table in tables):
        own, cells = network.cells[name], question.cells.setdefault(name, network.cells[name])
        require({*cells} <= {*own}, f"the distribution has other values for {quoted(name)}")
        positions[name] = [own.index(value) for value in cells]

    def entry(table: Table, point: Point) -> Any:
        return table.at({name: positions[str(name)][i] for name, i in point.items()})

    return [question.table(table.scope, partial(entry, table)) for table in tables]


def number(question: Question, evidence: Json, say: Say) -> tuple[Interval, str]:
    """Bounds on a probability or a count among the inputs that meet the assumptions, and its text."""
    spec, q = question.spec, question
    formula, text, assumed = q.formula(spec["formula"], {}), spelt(q, say)[spec["formula"]], q.assumed({})
    targets, under = [q.all([assumed, formula]), q.all([assumed, ~formula])], spec.get("under")
    counting = {"count": True, "prob": False}[spec["kind"]]
    require(counting + (under is not None) + ("rows" in spec) < 2, "a number has two distributions")
    if "rows" in spec:
        columns, unread = distinct(spec["columns"]), whole(spec.get("unread", 0), 0)
        rows = [(dict(zip(columns, row, strict=True)), whole(count, 1)) for row, count in spec["rows"]]
        require({*q.cells} <= {*columns}, "the rows lack a feature")
        counts = [sum(count for row, count in rows if q.holds(target, row)) for target in targets]
        sweeps = [[(count, count + unread) for count in counts]]
        text = f"P({text}) over {sum(count for _, count in rows) + unread} rows that the certificate lists"
    else:
        weights = [] if under is None else distribution(q, q.models[under])
        box: Box = {}
        require(propagate(q, box, {assumed}), "no input meets the assumptions")
        for order in ([*map(variable, diagram["order"])] for diagram in evidence):
            free = {v for v in order if isinstance(v, str) or v[1] is None}
            require(free == {*q.cells}, "a diagram has other features")
        sweeps = [weigh(q, targets, box, weights, diagram) for diagram in evidence]
        source = "the uniform distribution" if under is None else quoted(under)
        count = f"the number of inputs over {listed(q.cells)} with {text}"
        text = count if counting else f"P({text}) under {source}"
    low, least = (max(sweep[i][0] for sweep in sweeps) for i in (0, 1))
    high, most = (min(sweep[i][1] for sweep in sweeps) for i in (0, 1))
    require(low + least > 0, "no input is shown to meet the assumptions")
    if counting:
        return (Fraction(low), Fraction(high)), text
    return (Fraction(low, low + most), Fraction(high, high + least)), text


def arithmetic(spec: Json, numbers: list[Interval]) -> tuple[Interval, str]:
    """An expression in interval arithmetic, and its text."""
    if type(spec) is str:
        return (exact(spec), exact(spec)), f"({spec})" if "/" in spec else spec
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
    require(not claim.get("negated") and not claim.get("assumptions"), "a comparison is only its numbers")
    for spec, evidence in zip(claim["numbers"], claim["evidence"]["diagrams"], strict=True):
        notes: list[str] = []
        interval, text = number(Question(spec, models), evidence, notes.append)
        numbers.append(interval)
        for line in [f"#{len(numbers)} is {text}", *(f"  {note}" for note in notes)]:
            say(line)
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
        with localcontext(UPWARD):
            (check_numbers if claim["kind"] == "compare" else check_verdict)(claim, models, holds, say)
    except WrongError as error:
        say(str(error))
        return "wrong evidence"
    return "confirmed" if holds else "refuted"


# 6. Files


BIF_VARIABLE = re.compile(r'\bvariable\s+"?([^"{]*?)"?\s*{([^{}]*){([^{}]*)}([^{}]*)}')
BIF_TABLE = re.compile(r"\bprobability\s*\(([^{}]*)\)\s*{([^{}]*)}")
BIF_ROW = re.compile(r"(?:\(([^{}]*?)\)|\b(table|default))([-+.,\deE\s]+)(?:;|$)")
INTERVAL = r"([(\[\]])([-+.\w]+)[,;] ?([-+.\w]+)([)\[\]])"


def meaning(label: str) -> Cell:
    """The numbers that a label such as 5 or [25, 40) stands for, or else the label."""
    with suppress(ValueError):
        if not (match := re.fullmatch(INTERVAL, label)):
            return cell(float(label))
        low, high = float(match[2]), float(match[3])
        closed = match[4] == "]" or high == math.inf
        return below(low) if match[1] == "[" else low, high if closed else below(high)
    return label


def wide(cells: Iterable[Cell]) -> bool:
    return any(low != below(high) for low, high in numeric(cells))


def words(text: str) -> list[str]:
    return [match[0].strip('"') for match in re.finditer(rf'"[^"]*"|{INTERVAL}|[^\s,|]+', text)]


def states(model: Model, name: str, labels: list[str], notes: dict[str, str]) -> list[int]:
    """The model's position for each state of a variable in a BIF file, whose properties are the `notes`."""
    own = model.cells.get(name, [])
    if "kcshell_states" in notes:
        labels = [*map(unquote, notes["kcshell_states"].split(","))]
    cells = [label if label in own else meaning(label) for label in labels]
    if "cuts" in notes:
        cells = [*pairwise([-math.inf, *map(float, notes["cuts"].split()), math.inf])]
        cells += ["?"] * (len(labels) > len(cells))
    found = [i for theirs in cells for i, ours in enumerate(own) if within(theirs, ours)]
    same = sorted(found) == [*range(len(cells))] == [*range(len(own))] and wide(cells) == wide(own)
    if name == model.spec.get("class"):
        same &= all(ours in (x, meaning(x)) for x, ours in zip(model.labels, own, strict=True))
    require(same, f"they differ on the values of {quoted(name)}")
    return found


def compare_network(model: Model, text: str) -> None:
    """Requires that a BIF file has the model's variables, values and parents, and its probabilities."""
    require("points" not in model.spec and "scores" not in model.spec, "it does not decide by a network")
    text = re.sub(r'("[^"\n]*")|//.*|/\*[\s\S]*?\*/', lambda match: match[1] or " ", text)
    names, places = dict[str, str](), dict[str, dict[str, int]]()
    for word, before, labels, after in BIF_VARIABLE.findall(text):
        notes = dict(re.findall(r'property\s+"?(\w+)\s*=\s*"?([^";]*)', before + after))
        name = names[word] = unquote(notes["kcshell_name"]) if "kcshell_name" in notes else word
        places[name] = dict(zip(words(labels), states(model, name, words(labels), notes), strict=True))
    blocks = [([names[word] for word in words(head)], body) for head, body in BIF_TABLE.findall(text)]
    require(sorted(family[0] for family, _ in blocks) == sorted(model.tables), "the variables differ")
    for (name, *parents), body in blocks:
        table, keys = model.tables[name], [*product(*(places[parent] for parent in parents))]
        require({*parents, name} == {*table.scope}, f"the parents of {quoted(name)} differ")
        rows: dict[tuple[str, ...] | None, list[Fraction]] = {}
        for given, kind, entries in BIF_ROW.findall(body):
            numbers = [*map(Fraction, words(entries))]
            if kind == "table":
                rows.update((key, numbers[i :: len(keys)]) for i, key in enumerate(keys))
            else:
                rows[None if kind == "default" else tuple(words(given))] = numbers
        for key in keys:
            row = rows[key if key in rows else None]
            row = row if any(row) else [Fraction(1)] * len(row)
            at: Box = {parent: places[parent][state] for parent, state in zip(parents, key, strict=True)}
            ours = [table.at({**at, name: i}) for i in places[name].values()]
            ratio = sum(ours) / sum(row)
            same = all(abs(p * ratio - q) <= q * ROW_TOLERANCE for p, q in zip(row, ours, strict=True))
            require(same, f"the probabilities of {quoted(name)} differ")


def compare_scorecard(model: Model, text: str) -> None:
    """Requires that a table of feature, bin and points gives each of the model's values the same points."""
    header, *lines = filter(any, csv.reader(io.StringIO(text, newline="")))
    if [word.lower() for word in header] != ["feature", "bin", "points"]:
        raise ValueError("it is neither BIF nor a CSV file with the columns feature, bin and points")
    require("points" in model.spec and not model.variables, "it is not a scorecard")
    card: defaultdict[str, list[tuple[str, Fraction]]] = defaultdict(list)
    for name, label, points in lines:
        label = "?" if label.lower() == "missing" else label
        [label] = ast.literal_eval(label) if label.startswith(("['", '["')) else [label]
        card[name].append((label, Fraction(points)))
    require(sum(p for _, p in card.pop("base points", [])) == exact(model.spec["base"]), "the bases differ")
    require(card.keys() == model.observed, "the features differ")
    for name, rows in card.items():
        own, binned = model.cells[name], name in model.spec.get("cuts", {})
        bins = [(label if label in own else meaning(label), points) for label, points in rows]
        rest = [points for value, points in bins if value == CATCH_ALL]
        cells = [value for value, _ in bins if not (binned and value == CATCH_ALL)]
        known = all(any(within(ours, theirs) for ours in own) for theirs in cells)
        ends = {-math.inf, math.inf, *(end for value in numeric(cells) for end in value)}
        unsplit = all(ours in cells if isinstance(ours, str) else {*ours} <= ends for ours in own)
        same = known and unsplit and binned == bool(wide(cells) or (rest and numeric(cells)))
        require(same, f"they differ on the values of {quoted(name)}")
        for ours, points in zip(own, model.spec["points"][name], strict=True):
            met = [(value, p) for value, p in bins if overlap(value, ours)]
            met = [(value, p) for value, p in met if value == ours and not wide([value])] or met
            theirs = [p if within(ours, value) else None for value, p in met] or rest
            require(theirs == [exact(points)], f"the points of {quoted(name)} differ")


def confirm(models: Mapping[str, Model], option: str, argument: str, say: Say) -> list[str]:
    """The models that a `--model` or `--hash` argument confirms, among those that it names."""
    wanted, _, source = argument.partition("=") if "=" in argument else ("", "", argument)
    matches, data = [], Path(source).read_bytes() if option == "model" else b""
    for name, model in (item for item in models.items() if wanted in ("", item[0])):
        try:
            if option == "hash":
                require("source" in model.spec, "the certificate does not carry its file; use --model")
                data = base64.b64decode(model.spec["source"], validate=True)
                require(hashlib.sha256(data).hexdigest() == source.lower(), "its file has another hash")
            text = data.decode("utf-8-sig")
            (compare_network if re.search(r"\bprobability\s*\(", text) else compare_scorecard)(model, text)
            matches.append(name)
        except WrongError as error:
            if wanted or len(models) == 1:
                say(f"Model {quoted(name)} is not {quoted(source)}: {error}")
        except Exception as error:
            raise ValueError(f"cannot read the model file {quoted(source)}: {explained(error)}") from None
    if not matches:
        say(f"MISMATCH: no model matches {quoted(argument)}")
    return matches


def explained(error: BaseException) -> str:
    """A short, printable sentence for whatever a damaged file raised."""
    texts: dict[Any, str] = {
        MemoryError: "it asks for too much memory; see --megabytes",
        RecursionError: "it is nested too deeply",
        json.JSONDecodeError: f"it is not JSON: {error}",
        KeyError: f"the key or name {error} is missing or unknown",
        (OSError, ValueError, WrongError): str(error),
        BaseException: f"a part of it has the wrong form ({error})",
    }
    text = next(text for kind, text in texts.items() if isinstance(error, kind))
    return text[:300] if text.isprintable() else ascii(text[:300])


def without_repeats(items: list[tuple[str, Json]]) -> Json:
    if len(found := dict(items)) < len(items):
        raise ValueError("an object has a key twice")
    return found


def confine(seconds: int, megabytes: int) -> None:
    """Has the system stop whatever the count of steps misses, such as arithmetic on huge numbers."""

    def stop(*_: object) -> None:
        print(f"kcshell-check: cannot check the certificate: {TOO_LONG}", file=sys.stderr, flush=True)
        os._exit(2)

    with suppress(ImportError, ValueError, OverflowError):  # Windows has neither limit, and macOS only one
        import resource

        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGPROF, stop)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        resource.setrlimit(resource.RLIMIT_AS, (megabytes * 2**20, resource.getrlimit(resource.RLIMIT_AS)[1]))


def report(certificate: Json, files: list[tuple[str, str]]) -> int:
    """Prints the models and the claims, and returns the exit status."""
    if (certificate["format"], str(certificate["version"])) != ("kcshell certificate", "1"):
        raise ValueError("this checker reads version 1 of kcshell's certificates")
    models, results = {name: Model(spec) for name, spec in certificate["models"].items()}, Counter[str]()
    matches = [confirm(models, option, argument, print) for option, argument in files]
    for name, model in models.items():
        print(f"Model {quoted(name)} is {model.describe()}")
        matched = any(name in names for names in matches)
        print("  its tables match the file" if matched else "  its tables are not confirmed by a file")
    for position, claim in enumerate(certificate["claims"], 1):
        print(f"Claim {position}")
        result = check(claim, models, lambda line: print(f"  {line}"))
        print(f"  {result.upper()}")
        results[result] += 1
    summary = ", ".join(f"{count} {result}" for result, count in results.items()) or "no claims"
    print(summary if all(matches) else f"{summary}, but a model does not match its file")
    if results["wrong evidence"] or results["refuted"] or not all(matches):
        return 1
    return 3 if results["no evidence"] or not results else 0


def main(arguments: Sequence[str] | None = None) -> int:
    """Without `arguments` it runs as the program, and so confines the whole process."""
    statuses = "Exit status: 0 confirmed, 1 wrong, refuted or another model, 2 damaged, 3 no evidence."
    parser = argparse.ArgumentParser("kcshell-check", None, "Check a kcshell certificate.", statuses)
    option = parser.add_argument
    option("certificate", type=Path)
    option("--model", action="append", default=[], metavar="[NAME=]FILE", help="a model's BIF or scorecard")
    option("--hash", action="append", default=[], metavar="[NAME=]SHA256", help="the hash of that file")
    option("--steps", type=int, help="the most work to do (default: 30 million, and 100 for each byte)")
    option("--megabytes", type=int, default=4096, help="the most memory to use (default: 4096)")
    options = parser.parse_args(arguments)
    try:
        with options.certificate.open("rb") as file:
            if len(data := file.read(MOST_BYTES + 1)) > MOST_BYTES:
                raise ValueError(f"it has over {MOST_BYTES} bytes")
        Work.left = 3 * 10**7 + 100 * len(data) if options.steps is None else options.steps
        if arguments is None:
            confine(10 + Work.left // 10**6, options.megabytes)
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(errors="backslashreplace")
        files = [(kind, argument) for kind in ("model", "hash") for argument in getattr(options, kind)]
        return report(json.loads(data, object_pairs_hook=without_repeats), files)
    except Exception as error:  # whatever the damage, the answer is a refusal
        problem = explained(error)
    print(f"kcshell-check: cannot check the certificate: {problem}", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())

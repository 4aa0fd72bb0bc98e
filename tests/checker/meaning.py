"""What a certificate's claim means, by trying every input or pair in exact fractions.

It shares no code with the checker or with kcshell, and reads neither `rounded` nor `evidence`.
"""

import itertools
import json
import math
import operator
from collections import Counter
from decimal import Context
from fractions import Fraction
from functools import lru_cache

TOLERANCE = Fraction(1, 10**9)
MOST_INPUTS = 5000
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
DIGITS = Context(prec=60, Emax=1000, Emin=-1000)
RELATIONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "min": min,
    "max": max,
}
CONNECTIVES = {
    "not": lambda parts: not parts[0],
    "and": all,
    "or": any,
    "implies": lambda parts: parts[0] <= parts[1],
    "xor": lambda parts: parts[0] != parts[1],
    "iff": lambda parts: parts[0] == parts[1],
}


class VacuousError(Exception):
    """Nothing meets the assumptions, or a divisor is zero."""


def need(condition):
    if not condition:
        raise ValueError("the claim has no meaning")


@lru_cache(10_000, typed=True)
def fraction(number):
    return Fraction(str(number))


def span(spec):
    """A text as it is, and a number or (low, high] as its first and last double."""
    if isinstance(spec, str):
        return spec
    if not isinstance(spec, list):
        return float(spec), float(spec)
    low, high = spec
    first = math.nextafter(-math.inf if low is None else float(fraction(low)), math.inf)
    return first, math.nextafter(math.inf, 0) if high is None else float(fraction(high))


def agreed(answers):
    """The one answer that every number in a cell gives."""
    (answer,) = set(answers)
    return answer


def bit(value):
    return {"0": 0, "1": 1}[value] if isinstance(value, str) else agreed(value)


def assignments(values):
    need(math.prod(map(len, values.values())) <= MOST_INPUTS)
    return [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]


def lookup(table, names, positions):
    for name in names:
        table = table[positions[name]]
    return table


class PlainModel:
    def __init__(self, spec, tolerance, guess):
        self.spec, self.tolerance, self.guess, self.decisions, self.marginals = spec, tolerance, guess, {}, {}
        self.variables = {variable["name"]: variable for variable in spec.get("variables", [])}
        self.values = {}
        for name, texts in [
            *spec.get("values", {}).items(),
            *((n, v["values"]) for n, v in self.variables.items()),
        ]:
            ordered = spec.get("numbers", {}).get(name, [])
            if (cuts := spec.get("cuts", {}).get(name)) is not None:
                ordered = [[low, high] for low, high in zip([None, *cuts], [*cuts, None], strict=True)]
            self.values[name] = [span(value) for value in [*ordered, *texts[len(ordered) :]]]

    def position(self, name, value):
        own = self.values[name]
        if value in own:
            return own.index(value)
        if isinstance(value, str):
            need(value != "?")
            return own.index("(any other)")
        if (cuts := self.spec.get("cuts", {}).get(name)) is not None:
            return agreed(sum(cut < x for cut in cuts) for x in value)
        numbers = [(fraction(n), i) for i, n in enumerate(self.spec["numbers"][name])]
        return agreed(min((abs(n - fraction(x)), n, i) for n, i in numbers)[2] for x in value)

    def marginal(self, names):
        """The probability of each tuple of positions. Variables that are no ancestors of these sum to 1."""
        if names not in self.marginals:
            kept = set(names)
            for _ in self.variables:
                kept |= {parent for name in kept for parent in self.variables[name]["parents"]}
            totals = Counter()
            for world in assignments({name: range(len(self.values[name])) for name in kept}):
                rows = {
                    n: lookup(self.variables[n]["table"], self.variables[n]["parents"], world) for n in kept
                }
                totals[tuple(world[name] for name in names)] += math.prod(
                    probability(rows[name][world[name]]) for name in kept
                )
            self.marginals[names] = totals
        return self.marginals[names]

    def merits(self, at):
        """For each label, a number in proportion to its posterior."""
        spec, labels = self.spec, range(len(self.spec["labels"]))
        if "scores" not in spec:
            joint, values = self.marginal((*at, spec["class"])), self.variables[spec["class"]]["values"]
            return [joint[*at.values(), values.index(label)] for label in spec["labels"]]
        rows = [lookup(table["table"], table["features"], at) for table in spec["scores"]]
        columns = [[row[label] for row in rows] for label in labels]
        return [0 if None in column else exponential(sum(map(fraction, column))) for column in columns]

    def decide(self, inputs):
        key = tuple(inputs[name] for name in self.spec["features"])
        if key not in self.decisions:
            try:
                label = self.winner(
                    {name: self.position(name, inputs[name]) for name in self.spec["features"]}
                )
            except MALFORMED:
                if (label := self.guess) is None:
                    raise
            self.decisions[key] = self.spec["labels"][label]
        return self.decisions[key]

    def winner(self, at):
        spec = self.spec
        if "points" in spec:
            total = fraction(spec["base"]) + sum(fraction(spec["points"][f][i]) for f, i in at.items())
            return int(total >= fraction(spec["cutoff"]))
        merits = self.merits(at)
        if spec.get("threshold") and any(merits):
            label, level = (
                spec["labels"].index(spec["threshold"]["label"]),
                fraction(spec["threshold"]["level"]),
            )
            reached = merits[label] * (1 - level) * (1 + self.tolerance) >= merits[1 - label] * level
            return label if reached else 1 - label
        tied = [label for label, merit in enumerate(merits) if merit * (1 + self.tolerance) >= max(merits)]
        return tied[0] if spec.get("ties") == "first" else tied[-1]


@lru_cache(10_000, typed=True)
def probability(entry):
    need(0 <= fraction(entry) <= 1)
    return fraction(entry)


def exponential(x):
    return Fraction(DIGITS.exp(DIGITS.divide(x.numerator, x.denominator)))


@lru_cache(100)
def _model(text, *reading):
    return PlainModel(json.loads(text), *reading)


def plain_models(certificate, tolerance=0, guess=None):
    return {
        name: _model(
            json.dumps({key: part for key, part in spec.items() if key != "rounded"}), tolerance, guess
        )
        for name, spec in certificate["models"].items()
    }


class Inputs:
    """The inputs that a verdict or a number ranges over. Each maps features to texts or spans."""

    def __init__(self, spec, models):
        self.spec, self.models, self.known = spec, models, {}
        self.values = {name: [*map(span, values)] for name, values in spec.get("domain", {}).items()}
        for model in (models[f["model"]] for f in spec["formulas"] if "model" in f):
            for name in model.spec["features"]:
                self.values.setdefault(name, model.values[name])

    def true(self, index, inputs):
        key = index, *(inputs[name] for name in self.values)
        if key not in self.known:
            self.known[key] = self.evaluate(self.spec["formulas"][index], inputs)
        return self.known[key]

    def evaluate(self, formula, inputs):
        match formula["is"]:
            case "decides":
                return self.models[formula["model"]].decide(inputs) == formula["label"]
            case "in":
                value, wanted = inputs[formula["feature"]], [*map(span, formula["values"])]
                if isinstance(value, str):
                    return value in wanted
                ranges = [each for each in wanted if not isinstance(each, str)]
                probes = [*value, *(x for ends in ranges for x in ends if value[0] <= x <= value[1])]
                return agreed(any(first <= x <= last for first, last in ranges) for x in probes)
            case "threshold":
                terms = formula["terms"]
                return sum(w * math.prod(bit(inputs[f]) for f in names) for w, names in terms) >= 0
            case "exists":
                return any(
                    self.true(formula["of"][0], other) for other in self.around(inputs, formula["features"])
                )
        return CONNECTIVES[formula["is"]]([self.true(part, inputs) for part in formula.get("of", [])])

    def around(self, inputs, names):
        return [inputs | change for change in assignments({name: self.values[name] for name in names})]

    def assumed(self, inputs):
        return all(self.true(index, inputs) for index in self.spec["assumptions"])

    def allowed(self):
        return [inputs for inputs in assignments(self.values) if self.assumed(inputs)]

    def at(self, positions):
        return {name: values[positions[name]] for name, values in self.values.items()}

    def pairs(self):
        """Each (before, after) that a property compares."""
        spec, allowed = self.spec, self.allowed()
        if spec["kind"] == "robust":
            return [
                (x, y)
                for x in map(self.at, spec["instances"])
                for y in allowed
                if len(changed := changes(x, y)) <= spec["radius"] and not changed & {*spec.get("keep", [])}
            ]
        if spec["kind"] == "monotone":
            name = spec["feature"]
            numeric = sorted(value for value in self.values[name] if not isinstance(value, str))
            order = [*map(span, spec["order"])] if "order" in spec else numeric
            moves = [*itertools.combinations(reversed(order) if spec.get("decreasing") else order, 2)]
            pairs = [(x, x | {name: after}) for x in allowed for before, after in moves if x[name] == before]
            return [(x, y) for x, y in pairs if self.assumed(y)]
        need(spec["kind"] == "independent")
        groups = spec.get("groups", [])

        def movable(x, y):
            crossed = [g for g in groups if self.true(g["formula"], x) != self.true(g["formula"], y)]
            return {*spec["features"], *(name for group in crossed for name in group["features"])}

        names = {*spec["features"], *(name for group in groups for name in group["features"])}
        return [
            (x, y)
            for x in allowed
            for y in self.around(x, names)
            if x != y and self.assumed(y) and changes(x, y) <= movable(x, y)
        ]

    def verdict(self):
        spec = self.spec
        if spec["kind"] in ("valid", "sat"):
            results = [self.true(spec["formula"], inputs) for inputs in self.allowed()]
        else:
            outcomes = spec["outcomes"]
            results = [all(self.true(i, x) <= self.true(i, y) for i in outcomes) for x, y in self.pairs()]
        if not (self.allowed() if spec["kind"] == "robust" else results):
            raise VacuousError
        return (any if spec["kind"] == "sat" else all)(results) != bool(spec.get("negated"))

    def numbers(self):
        """The count or the probability. With unread rows, the least and the greatest that it may be."""
        spec, totals = self.spec, Counter()
        if "rows" in spec:
            weighted = [(self.at(dict(zip(spec["columns"], row, strict=True))), n) for row, n in spec["rows"]]
        elif spec.get("under") is None:
            weighted = [(inputs, 1) for inputs in assignments(self.values)]
        else:
            network = self.models[spec["under"]]
            joint = network.marginal(tuple(self.values))
            weighted = [
                (inputs, joint[tuple(network.values[name].index(inputs[name]) for name in self.values)])
                for inputs in assignments(self.values)
            ]
        for inputs, weight in weighted:
            if self.assumed(inputs):
                totals[self.true(spec["formula"], inputs)] += weight
        if not totals.total():
            raise VacuousError
        if spec["kind"] == "count":
            return {Fraction(totals[True])}
        unread = spec.get("unread", 0) if "rows" in spec else 0
        return {Fraction(totals[True] + more) / (totals.total() + unread) for more in (0, unread)}


def changes(x, y):
    return {name for name in x if x[name] != y[name]}


def calculate(expression, numbers):
    if isinstance(expression, str):
        return Fraction(expression)
    if "number" in expression:
        return numbers[expression["number"]]
    left, right = (calculate(part, numbers) for part in expression["of"])
    if expression["is"] == "/" and not right:
        raise VacuousError
    return ARITHMETIC[expression["is"]](left, right)


def sides(claim, models):
    """The values that the two sides of a comparison may have."""
    choices = itertools.product(*(Inputs(spec, models).numbers() for spec in claim["numbers"]))
    return [(calculate(claim["left"], numbers), calculate(claim["right"], numbers)) for numbers in choices]


def meaning(certificate, claim, tolerance=0, guess=None):
    """One of "true", "false", "neither" (vacuous, or open for unread rows), or "malformed".

    Labels whose probabilities are within a factor of 1 + `tolerance` count as tied. Where a model cannot
    decide an input, it takes the label at position `guess`, if there is one.
    """
    try:
        models = plain_models(certificate, tolerance, guess)
        if claim["kind"] == "compare":
            relation = getattr(operator, RELATIONS[claim["relation"]])
            truths = {relation(left, right) for left, right in sides(claim, models)}
        else:
            truths = {Inputs(claim, models).verdict()}
    except VacuousError:
        return "neither"
    except MALFORMED:
        return "malformed"
    return "neither" if len(truths) > 1 else "true" if truths.pop() else "false"

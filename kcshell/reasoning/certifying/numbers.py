"""Evidence for a comparison of probabilities and counts: diagrams that bound each closely enough, or rows."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from itertools import product
from operator import add, mul, sub, truediv
from typing import Any

import numpy as np

from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.models.classifier import Classifier
from kcshell.models.inference.marginals import ancestral
from kcshell.models.network import Network
from kcshell.models.table import Table
from kcshell.reasoning.auditing.fairness_bounds import SpreadQuery
from kcshell.reasoning.certifying.circuits import Box, Circuit, Json, gate_of
from kcshell.reasoning.certifying.diagrams import MOST_STEPS, Guide, Sweep, Sweeper, Weights
from kcshell.reasoning.certifying.models import NoEvidenceError
from kcshell.reasoning.certifying.questions import Namer, Posed, cells_of, pose_formula
from kcshell.reasoning.encoding.distributions import UNIFORM, names_in, space_under
from kcshell.reasoning.encoding.numbers import search_space
from kcshell.reasoning.formulas import TRUE, Decision, any_of, member
from kcshell.reasoning.queries.arithmetic import Ends, Expression, Figure, Relation, enclose, ends_of
from kcshell.reasoning.queries.assertions import outcome_of, proved_ends
from kcshell.reasoning.queries.quantities import CountQuery, ProbabilityQuery, counted_space
from kcshell.reasoning.queries.same_decision import SameDecisionQuery
from kcshell.reasoning.results import Outcome, Quantity

Query = ProbabilityQuery | CountQuery

_OPERATIONS: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "+": add,
    "-": sub,
    "*": mul,
    "/": truediv,
    "min": min,
    "max": max,
}
_MOST_ROUNDS = 40
_FIRST_EFFORT = 20_000
_UNKNOWN_SHORTFALL = 10.0
_MOST_DIGITS = 2000


def compare(relation: Relation, names: Namer, budget: Budget, rows: bool = False) -> Json:
    """A claim of kind "compare", whose `outcome` is what its evidence shows.

    With `rows`, it may list the rows of a table. It raises `NoEvidenceError` or `BudgetError` if it has none.
    """
    listing = _NumberList(names, budget, rows)
    sides = [listing.expression(side) for side in (relation.left, relation.right)]
    if not (numbers := listing.numbers):
        raise NoEvidenceError("it compares no probability or count")
    try:
        for side in (relation.left, relation.right):
            enclose(side, proved_ends(side))
    except ZeroDivisionError:
        raise NoEvidenceError("it divides by zero, so it has no value") from None
    every = [(i, end) for i in range(len(numbers)) for end in (0, 1)]
    for _ in range(_MOST_ROUNDS):
        ends = [number.ends for number in numbers]
        left, right = (_enclosed(side, ends) for side in sides)
        outcome = outcome_of(left, relation.symbol, right) if left and right else Outcome.UNKNOWN
        if outcome is not Outcome.UNKNOWN and all(number.defined for number in numbers):
            listing.require_agreement()
            return {
                "outcome": outcome.value,
                "kind": "compare",
                "numbers": [number.spec for number in numbers],
                "left": sides[0],
                "relation": relation.symbol,
                "right": sides[1],
                "evidence": {"diagrams": [number.diagrams() for number in numbers]},
            }
        if outcome is Outcome.UNKNOWN:
            wanted, shortfall = _wanted({"is": "-", "of": sides}, ends, relation)
        else:
            wanted, shortfall = [(i, end) for i, end in every if not numbers[i].defined], 2.0
        tried = [
            number.refine([end for j, end in wanted or every if i == j], shortfall)
            for i, number in enumerate(numbers)
        ]
        if not any(tried):
            break
    if not (left and right):
        raise NoEvidenceError("a divisor is zero, or too near it to be shown otherwise")
    if all(isinstance(number, _RowShare) for number in numbers):
        raise NoEvidenceError("rows with unknown values count either way, which leaves the comparison open")
    raise NoEvidenceError("no diagrams that are small enough to check bound the numbers closely enough")


def _enclosed(expression: Json, ends: Sequence[Ends]) -> Ends | None:
    """In the checker's interval arithmetic. None if a divisor may be zero."""
    if isinstance(expression, str):
        return Fraction(expression), Fraction(expression)
    if "number" in expression:
        return ends[expression["number"]]  # type: ignore[no-any-return]
    left, right = (_enclosed(part, ends) for part in expression["of"])
    if left is None or right is None or (expression["is"] == "/" and right[0] <= 0 <= right[1]):
        return None
    corners = [_OPERATIONS[expression["is"]](a, b) for a in left for b in right]
    return min(corners), max(corners)


def _wanted(gap: Json, ends: list[Ends], relation: Relation) -> tuple[list[tuple[int, int]], float]:
    """The ends that keep the sides' difference from its side of zero, and by what factor they must close in.

    An end is a number's place, and 0 for the lower or 1 for the upper. Equal sides give an infinite factor.
    """
    (left, right), now = relation.sides, _enclosed(gap, ends)
    if left and right and left[0] <= right[1] and right[0] <= left[1]:
        return [], math.inf
    if left is None or right is None or now is None:
        return [], _UNKNOWN_SHORTFALL
    likely = (sum(left) - sum(right)) / 2
    side, wanted = int(likely < 0), []
    for i, end in product(range(len(ends)), (0, 1)):
        then = _enclosed(gap, [*ends[:i], (ends[i][1 - end],) * 2, *ends[i + 1 :]])
        if then and then[side] != now[side]:
            wanted.append((i, end))
    return wanted, float(min(abs(1 - now[side] / likely), _UNKNOWN_SHORTFALL))


def _spelt(constant: Fraction) -> str:
    """As a decimal where that is exact."""
    if max(abs(constant.numerator), constant.denominator) >= 10**_MOST_DIGITS:
        raise NoEvidenceError("a bound has too many digits")
    if constant.denominator == 1 or 10**30 % constant.denominator:
        return str(constant)
    whole, part = divmod(int(abs(constant) * 10**30), 10**30)
    return f"{'-' if constant < 0 else ''}{whole}.{part:030}".rstrip("0")


def _folded(symbol: str, parts: Iterable[Json]) -> Json:
    return reduce(lambda a, b: {"is": symbol, "of": [a, b]}, parts)


def _accuracy(value: Fraction, about: Any) -> Quantity:
    """The share of a table's rows at which a model's decision is the class."""
    model, table = about
    right = (Decision(model, i) & member(model.target, [label]) for i, label in enumerate(model.labels))
    return Quantity.of(value, about=ProbabilityQuery(any_of(right), TRUE, table, None))


class _NumberList:
    """Translates expressions, and lists the numbers that they read, each once."""

    def __init__(self, names: Namer, budget: Budget, rows: bool) -> None:
        self.names, self.budget, self.rows = names, budget, rows
        self.numbers: list[_Number] = []
        self._done: dict[int, tuple[Quantity, Json]] = {}

    def expression(self, part: Expression) -> Json:
        if not isinstance(part, Figure):
            result, *rest = map(self.expression, part.operands)
            for symbol, operand in zip(part.symbols, rest, strict=True):
                result = _folded(symbol, [result, operand])
            return result
        if isinstance(part.value, str):
            raise NoEvidenceError("it reads a field that is neither a probability nor a count")
        if isinstance(part.value, Fraction) and not part.about:
            return _spelt(part.value)
        if (key := id(part.about or part.value)) not in self._done:
            number = _accuracy(part.value, part.about) if isinstance(part.value, Fraction) else part.value
            if number.left_out:
                raise NoEvidenceError("a number leaves out inputs; exclude them with `assume` or --given")
            self._done[key] = number, self._answer(number.about or number.refine)
        return self._done[key][1]

    def _answer(self, query: object) -> Json:
        match query:
            case SameDecisionQuery():
                raise NoEvidenceError("this sdp leaves features unobserved, or is from a saved file")
            case SpreadQuery(weighing=asked):
                rates = [
                    self._answer(ProbabilityQuery(asked.decision, asked.given & group, asked.under, None))
                    for group in query.groups.values()
                ]
                least, greatest = _folded("min", rates), _folded("max", rates)
                if query.kind == "difference":
                    return _folded("-", [greatest, least])
                return _folded("/", [least, greatest] if query.kind == "ratio" else rates)
            case ProbabilityQuery(under=Table() as table):
                if not self.rows:
                    raise NoEvidenceError("a number under a table needs its rows; --certify-rows lists them")
                self.numbers.append(_RowShare(query, table, self.names, self.budget))
            case ProbabilityQuery() | CountQuery():
                self.numbers.append(_Weighed(query, self.names, self.budget))
            case _:
                raise NoEvidenceError("a number is no probability or count, or does not hold its query")
        return {"number": len(self.numbers) - 1}

    def require_agreement(self) -> None:
        ends = [number.ends for number in self.numbers]
        for quantity, expression in self._done.values():
            (low, high), shown = ends_of(quantity), _enclosed(expression, ends)
            if shown and (shown[1] < low or high < shown[0]):
                raise AssertionError(
                    f"kcshell put a number in [{quantity.lower}, {quantity.upper}], and its evidence does not"
                )


class _Number:
    """`parts` bound the weight of the assumed inputs that satisfy the formula, and of those that do not."""

    spec: Json
    parts: list[Ends]

    @property
    def defined(self) -> bool:
        """Whether some input is shown to meet the assumptions."""
        return any(low for low, _ in self.parts)

    @property
    def ends(self) -> Ends:
        (low, high), (least, most) = self.parts
        if self.spec["kind"] == "count":
            return low, high
        return (low / (low + most), high / (high + least)) if self.defined else (Fraction(0), Fraction(1))

    def refine(self, ends: Sequence[int], shortfall: float) -> bool:
        """Work on the lower end, 0, or the upper, 1. False if there is nothing left to try."""
        return False

    def diagrams(self) -> list[Json]:
        return []


def _targets(posed: Posed, budget: Budget) -> tuple[Circuit, list[int]]:
    circuit = Circuit(posed, budget)
    formula, assumed = circuit.formula(posed.spec["formula"], {}), circuit.assumed({})
    return circuit, [circuit.all([assumed, formula]), circuit.all([assumed, ~formula])]


class _RowShare(_Number):
    """A share of a table's rows. They are listed by position, distinct and sorted, with their counts."""

    def __init__(self, query: ProbabilityQuery, table: Table, names: Namer, budget: Budget) -> None:
        space = search_space([query.formula, query.given], [table])
        posed = pose_formula(query.formula, query.given, space, names, "prob")
        circuit, targets = _targets(posed, budget)
        if not space.features or not space.features.keys() <= table.by_name.keys():
            raise NoEvidenceError("the formula reads no column, or one that the table lacks")
        columns = ((table.by_name[name], feature) for name, feature in space.features.items())
        # Where the query tests for single numbers, another number must not be read as the nearest.
        codes = np.column_stack([c.encode(f) if f.name in space.tested else c.read(f) for c, f in columns])
        readable = codes.min(axis=1) >= 0
        rows, counts = (part.tolist() for part in np.unique(codes[readable], axis=0, return_counts=True))
        unread, cone, found = int((~readable).sum()), circuit.cone(targets), [0, 0]
        quantified = {variable: mask.bit_length() - 1 for variable, mask in circuit.masks.items()}
        for row, count in zip(rows, counts, strict=True):
            budget.check()
            true = circuit.truths(cone, quantified | dict(zip(space.features, row, strict=True)))
            found = [total + count * (target in true) for total, target in zip(found, targets, strict=True)]
        self.parts = [(Fraction(total), Fraction(total + unread)) for total in found]
        listed = [[row, count] for row, count in zip(rows, counts, strict=True)]
        self.spec = posed.spec | {"columns": [*space.features], "rows": listed, "unread": unread}


class _Weighed(_Number):
    """A number that diagrams bound. Only those that give one of the best bounds are kept."""

    def __init__(self, query: Query, names: Namer, budget: Budget) -> None:
        formulas = [query.formula, query.given]
        if isinstance(query, CountQuery):
            space = counted_space(query.formula, query.given, query.over)
        else:
            space = space_under(formulas, query.under)
            space = replace(space, features={name: space.features[name] for name in names_in(formulas)})
        kind = "count" if isinstance(query, CountQuery) else "prob"
        posed = pose_formula(query.formula, query.given, space, names, kind)
        self.spec, arities, tables, hub = dict(posed.spec), space.arities, list[Weights](), None
        if isinstance(query, ProbabilityQuery) and query.under != UNIFORM:
            if not isinstance(query.under, Classifier | Network):
                raise NoEvidenceError("the checker knows no such distribution")
            self.spec["under"] = names(query.under)
            tables, hub = _distribution(query.under, posed)
            arities = {scope[-1]: table.shape[-1] for scope, table in tables}
        if not arities:
            raise NoEvidenceError("the formula reads no feature")
        circuit, targets = _targets(posed, budget)
        self._sweeper = Sweeper(circuit, targets, _box(circuit), budget, arities, tables, hub)
        self._proving = [self._sweeper.guide(target) for target in targets]
        self._refuting = [self._sweeper.guide(~target) for target in targets]
        self._latest: dict[Guide, tuple[float, int, int]] = {}
        self._sweeps: list[Sweep] = []
        self._effort, self._finished = min(_FIRST_EFFORT + self._sweeper.trellis_steps, MOST_STEPS), False
        self.parts = [(Fraction(0), Fraction(self._sweeper.inputs if kind == "count" else 1))] * 2

    def refine(self, ends: Sequence[int], shortfall: float) -> bool:
        if self._finished or not ends:
            return False
        if self._exactly():
            self._finished = True
            return True
        guides = [(self._proving, self._refuting)[end][0] for end in ends]
        if self.spec["kind"] == "prob" or not self.defined:
            guides += [(self._refuting, self._proving)[end][1] for end in ends]
        # Equal sides need exact diagrams, unless a quick one shows that a part is empty.
        tight, before = shortfall == math.inf, self._effort
        tried = [
            self._sweep(g, shortfall)
            for g in dict.fromkeys(guides)
            if not tight or before < 10**6 or not self._sweeps
        ]
        largest = max((sweep.steps for sweep in self._sweeps), default=0)
        self._effort = min(8 * before if tight else max(2 * before, largest), MOST_STEPS)
        return any(tried) or (tight and before < self._effort)

    def _exactly(self) -> bool:
        """Whether the exact diagram is within the effort, which is in the checker's steps."""
        sweeper = self._sweeper
        with suppress(BudgetError):
            if len(exact := sweeper.exact_diagrams(self._effort / 16)) == len(sweeper.sums):
                self._keep(sweeper.sweep(exact, most=self._effort if sweeper.sums else MOST_STEPS))
                return True
        sweeper.budget.check()
        return False

    def _sweep(self, guide: Guide, shortfall: float) -> bool:
        """Dividing the price by f divides the gap by about f^0.4, and multiplies the size by up to f^0.7."""
        levels = len(self._sweeper.layout)
        price, steps, nodes = self._latest.get(guide, (0.2 / levels, 0, 0))
        factor = (
            30
            if steps < 500 * levels + self._sweeper.trellis_steps
            else min(max(1.2 * shortfall**2.5, 2), 12)
        )
        if (factor := min(factor, (MOST_STEPS / max(steps, 1)) ** (1 / 0.7))) < 1.5:
            return False
        try:
            temperature = self._sweeper.temperature(guide, price * nodes / factor**0.45)
            self._keep(sweep := self._sweeper.sweep({}, guide, price / factor, temperature))
            self._latest[guide] = price / factor, sweep.steps, sum(map(len, sweep.layers))
        except BudgetError:
            self._sweeper.budget.check()
            self._latest[guide] = price, MOST_STEPS, nodes
        return True

    def _keep(self, sweep: Sweep) -> None:
        sweeps = [sweep, *self._sweeps]
        lows = [max(sweeps, key=lambda s: s.shares[i][0]) for i in (0, 1)]
        highs = [min(sweeps, key=lambda s: s.shares[i][1]) for i in (0, 1)]
        self._sweeps = list({id(each): each for each in (*lows, *highs)}.values())
        self.parts = [(lows[i].shares[i][0], highs[i].shares[i][1]) for i in (0, 1)]
        if not self._sweeper.weighted:
            inputs = self._sweeper.inputs
            self.parts = [
                (Fraction(math.ceil(low * inputs)), Fraction(math.floor(high * inputs)))
                for low, high in self.parts
            ]

    def diagrams(self) -> list[Json]:
        return [*map(self._sweeper.diagram, self._sweeps)]


def _box(circuit: Circuit) -> Box:
    """What the assumptions say of single features. The checker infers at least this."""
    box, pending = dict(circuit.masks), [circuit.assumed({})]
    while pending:
        gate = circuit.gates[gate_of(literal := pending.pop())]
        if gate.kind == "in":
            box[gate.variable] &= gate.mask if literal >= 0 else ~gate.mask
        elif literal >= 0:
            pending += gate.parts
    return box


def _distribution(under: Classifier | Network, posed: Posed) -> tuple[list[Weights], str | None]:
    """The tables that bear on the question, over its cells, and the commonest parent outside it."""
    features = posed.space.features
    variables = ancestral(under.network if isinstance(under, Classifier) else under, [*features])
    positions = {}
    for variable in variables:
        own, cells = cells_of(variable.feature), cells_of(features.get(variable.name, variable.feature))
        if any(cell not in own for cell in cells):
            raise NoEvidenceError(f'the query and the distribution have other values for "{variable.name}"')
        positions[variable.name] = [*map(own.index, cells)]
    tables = [(v.family, v.table[np.ix_(*(positions[name] for name in v.family))]) for v in variables]
    parents = [parent for variable in variables for parent in variable.parents if parent not in features]
    hub = max(dict.fromkeys(parents), key=parents.count, default=None)
    return tables, hub

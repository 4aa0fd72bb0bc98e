"""Evidence that no input is a counterexample: a tree of case splits whose leaves the checker can close.

The search is DPLL (Davis, Logemann and Loveland, 1962) over the circuit, with branch and bound over the
values. A leaf is closed by unit propagation, by a Lagrangian bound on the comparisons known there, or by a
diagram. A constraint joins the bound, as a table, once an input that maximises the total breaks it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product

from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.reasoning.certifying.bounds import Totals, best_multipliers
from kcshell.reasoning.certifying.circuits import Box, Circuit, Json, gate_of, positions_in, value_at
from kcshell.reasoning.certifying.models import NoEvidenceError
from kcshell.reasoning.certifying.questions import Posed

_MOST_WORK = 5 * 10**7
"""The checker's steps on one claim, which take about a minute."""

_MOST_CASES = 20_000
_TURNS = ((24, 2**21), (1000, 2**30))
"""Where no bound closes a case: so many splits on values, and then a diagram of so many bytes, in turn."""
_CUTS = 30
_INPUTS_KEPT = 24
_LARGEST_CONSTRAINT = 2**10
_PENALTY = 2**250
"""The multiplier of a constraint, which outweighs any total of comparisons."""


class CounterexampleError(Exception):
    """The claim is false at `point`. If kcshell said that it holds, that is a fault in kcshell."""

    def __init__(self, point: Mapping[str, int]) -> None:
        super().__init__("a claim that was to be certified has a counterexample")
        self.point = point


class _LongProofError(NoEvidenceError):
    """The splits have passed their allowance."""


@dataclass
class _ProofCase:
    """`true` has the literals known, in the order of their discovery.

    Bounds take in the `constraints`, and first try the `multipliers` that did best in the enclosing case. A
    `clause` on pairs of values is split to its end, since a bound seldom holds before that.
    """

    box: Box
    true: dict[int, None]
    constraints: tuple[int, ...] = ()
    multipliers: dict[int, int] | None = None
    clause: int = 0


@dataclass
class _Trial:
    """An input, with the sums found there so far."""

    point: dict[str, int]
    sums: dict[int, int] = field(default_factory=dict)


class _Refuter:
    """Refutes one literal, or raises `CounterexampleError` with an input at which it is true.

    `work` estimates the checker's steps for the claim so far.
    """

    def __init__(
        self, circuit: Circuit, root: int, orders: dict[tuple[str, ...], int], work: int = 0
    ) -> None:
        self.circuit, self.root, self.orders = circuit, root, orders
        self.cone, self.trials, self.work, self.cases = circuit.cone([root]), list[_Trial](), work, 0
        self.parents: defaultdict[int, list[int]] = defaultdict(list)
        self.tests: defaultdict[str, list[int]] = defaultdict(list)
        self.compares: set[int] = set()
        for number in self.cone:
            kind, parts, variable, *_ = circuit.gates[number]
            if kind == "in":
                self.tests[variable].append(number)
            for part in map(gate_of, parts):
                self.parents[part].append(number)
            if kind == "sum" or not self.compares.isdisjoint(map(gate_of, parts)):
                self.compares.add(number)

    def steps(self) -> list[Json]:
        """The proof, with each step before its cases. Equal subtrees are listed once."""
        case = _ProofCase(dict(self.circuit.masks), {})
        tree = self._tree(case, diagrams=True) if self._propagate(case, self.root, self.cone) else None
        nodes = [] if tree is None else [tree]
        for node in nodes:
            nodes += [node[side] for side in ("true", "false") if node.get(side)]
        places: dict[int, int] = {}
        distinct: dict[str, tuple[int, Json]] = {}
        for node in reversed(nodes):
            step = node | {side: places[id(node[side])] for side in ("true", "false") if node.get(side)}
            places[id(node)] = distinct.setdefault(repr(step), (len(distinct), step))[0]
        steps = [step for _, step in reversed(distinct.values())]
        for step, side in product(steps, ("true", "false")):
            if step.get(side) is not None:
                step[side] = len(steps) - 1 - step[side]
        return steps

    def _propagate(self, case: _ProofCase, literal: int, waiting: Iterable[int] = ()) -> bool:
        """Add a literal and all that unit propagation gives. False on a contradiction."""
        gates, box, true, pending = self.circuit.gates, case.box, case.true, dict.fromkeys(waiting)
        implied = [literal]
        while implied or pending:
            if implied:
                if ~(literal := implied.pop()) in true:
                    return False
                if literal not in true:
                    true[literal], number = None, gate_of(literal)
                    pending.update(dict.fromkeys([number, *self.parents[number]]))
                continue
            kind, parts, variable, mask, _ = gates[number := pending.popitem()[0]]
            if kind == "in":
                left = box[variable] & (mask if number in true else ~mask if ~number in true else -1)
                if left != box[variable]:
                    box[variable] = left
                    pending.update(dict.fromkeys(self.tests[variable]))
                implied += [own for own, outside in ((number, ~mask), (~number, mask)) if not left & outside]
            elif kind == "and":
                unproved = [part for part in parts if part not in true]
                if not unproved:
                    implied.append(number)
                elif number in true:
                    implied += unproved
                elif any(~part in true for part in unproved):
                    implied.append(~number)
                elif ~number in true and len(unproved) == 1:
                    implied.append(~unproved[0])
        return True

    def _tree(self, start: _ProofCase, *, diagrams: bool, most: int = _MOST_CASES) -> Json:
        """Nested steps that close a case, unless the count of all cases would pass `most`."""
        top: Json = {}
        pending = [(top, "tree", start)]
        while pending:
            parent, side, case = pending.pop()
            self.cases += 1
            self.circuit.budget.reserve(
                len(pending) * 100 * (len(case.box) + len(case.true)), "a proof's cases"
            )
            if self.cases > most or self.work > _MOST_WORK:
                raise _LongProofError("the proof would take too long to check")
            step, literal, on_values = self._step(case)
            if on_values and diagrams:
                step = self._without_bound(case)
            if step is None:
                reference, named = self.circuit.reference(literal)
                step, self.work = {"case": reference}, self.work + 6 * len(self.circuit.gates)
                for own in (~literal, literal):
                    child = replace(case, box=dict(case.box), true=dict(case.true))
                    step[branch := "true" if own == named else "false"] = None
                    if self._propagate(child, own):
                        pending.append((step, branch, child))
            parent[side] = step
        return top["tree"]

    def _without_bound(self, case: _ProofCase) -> Json:
        """Splits on values, or a diagram, whichever is first small enough."""
        from kcshell.reasoning.certifying.diagrams import absence  # numba is slow to import

        circuit, sums, work = self.circuit, self._sums(case), self.work
        for cases, memory in _TURNS:
            with suppress(_LongProofError):
                return self._tree(case, diagrams=False, most=min(self.cases + cases, _MOST_CASES))
            self.work = work
            budget = replace(circuit.budget.share(0.3), memory=min(memory, circuit.budget.memory))
            with suppress(BudgetError):
                if diagram := absence(circuit, sums, case.box, budget):
                    self.work += 8 * sum(len(layer) * len(layer[0]) for layer in diagram["layers"] if layer)
                    return {"diagram": diagram, "of": [circuit.reference(literal)[0] for literal in sums]}
        return self._tree(case, diagrams=False)

    def _sums(self, case: _ProofCase) -> list[int]:
        return [literal for literal in case.true if self.circuit.gates[gate_of(literal)].kind == "sum"]

    def _step(self, case: _ProofCase) -> tuple[Json, int, bool]:
        """A bound that closes the case, or else a literal to split on, and whether that splits values."""
        circuit, sums, totals = self.circuit, self._sums(case), Totals(self.circuit, case.box)
        clauses = [
            literal
            for literal in case.true
            if literal < 0
            and (gate := circuit.gates[~literal]).kind == "and"
            and not any(~part in case.true for part in gate.parts)
        ]
        if case.clause in clauses:
            return None, ~self._open_part(case, ~case.clause), False
        while True:
            step, trials, entangled = self._bound(case, sums, totals)
            if step is not None:
                return step, 0, False
            true = circuit.truths(self.cone, trials[-1].point)
            if self.root in true:
                raise CounterexampleError(trials[-1].point)
            broken = [clause for clause in clauses if clause not in true]
            for clause in (*broken, *clauses):
                if ~clause in self.compares:
                    return None, ~self._open_part(case, ~clause), False
            if not sums or not (more := self._constraints(case, true)):
                break
            case.constraints += more
        if broken := [clause for clause in broken if not entangled or not case.constraints]:
            case.clause = 0 if ~broken[0] in circuit.names else broken[0]
            return None, ~self._open_part(case, ~broken[0]), False
        return None, self._value_split(sums, totals, trials, entangled), True

    def _constraints(self, case: _ProofCase, true: set[int]) -> tuple[int, ...]:
        """The known formulas on a few values that an input breaks. A conjunction is left to its parts."""
        circuit = self.circuit
        return tuple(
            literal
            for literal in case.true
            if literal not in true
            and literal not in case.constraints
            and (number := gate_of(literal)) in circuit.names
            and number not in self.compares
            and (
                literal < 0 or not all(gate_of(part) in circuit.names for part in circuit.gates[number].parts)
            )
            and math.prod(circuit.features[v].arity for v in circuit.tested(number)) <= _LARGEST_CONSTRAINT
        )

    def _open_part(self, case: _ProofCase, number: int) -> int:
        """An undecided literal under an "and" that a step can name. Those with comparisons come first."""
        parts = [p for p in self.circuit.gates[number].parts if p not in case.true and ~p not in case.true]
        part = max(parts, key=lambda literal: gate_of(literal) in self.compares)
        if gate_of(part) in self.circuit.names or self.circuit.gates[gate_of(part)].kind == "in":
            return part
        return self._open_part(case, part) if part >= 0 else ~self._open_part(case, ~part)

    def _values(self, trial: _Trial, literals: Iterable[int]) -> list[int]:
        for literal in literals:
            if literal not in trial.sums:
                trial.sums[literal] = value_at(self.circuit.comparison(literal), trial.point)
        return [trial.sums[literal] for literal in literals]

    def _bound(
        self, case: _ProofCase, sums: list[int], totals: Totals
    ) -> tuple[Json, list[_Trial], Counter[str]]:
        """A step that closes the case, or else the inputs in its way and the variables not eliminated."""
        entangled: Counter[str] = Counter()
        if not sums:
            return None, [_Trial({v: positions[0] for v, positions in totals.allowed.items()})], entangled
        trials = [
            trial
            for trial in self.trials[-_INPUTS_KEPT:]
            if all(mask >> trial.point[v] & 1 for v, mask in case.box.items())
            and min(self._values(trial, case.constraints), default=0) == 0
        ]
        for trial in reversed(trials):
            if min(self._values(trial, sums)) >= 0:
                return None, [trial], entangled
        penalties = {
            literal: _PENALTY for literal in case.constraints if any(totals.spreads(literal).values())
        }
        guesses, tried, binding, least = self._guesses(case, sums), [], list[int](), math.inf
        for _ in range(_CUTS + len(sums)):
            self.circuit.budget.check()
            rows = [self._values(trial, sums) for trial in trials]
            alone = [{s: 1} for j, s in enumerate(sums) if all(row[j] < 0 for row in rows)]
            if untried := [guess for guess in (*alone, *guesses) if guess not in tried]:
                multipliers = untried[-1]
            else:
                weights, binding = best_multipliers(rows)
                multipliers = {
                    literal: weight for literal, weight in zip(sums, weights, strict=False) if weight
                }
            if not multipliers or multipliers in tried:
                break
            tried.append(multipliers)
            found = totals.maximum(weighted := multipliers | penalties)
            if found.bound < 0:
                self.work += found.work
                step = {
                    "bound": [[self.circuit.reference(literal)[0], m] for literal, m in weighted.items()],
                    "order": self.orders.setdefault(found.order, len(self.orders)),
                }
                return step | ({"potentials": found.potentials} if found.potentials else {}), [], entangled
            if len(multipliers) > 1 and (bound := found.bound / sum(multipliers.values())) < least:
                case.multipliers, least = multipliers, bound
            trial, entangled = _Trial(found.point), found.entangled
            trials.append(trial)
            self.trials = [*self.trials[-_INPUTS_KEPT:], trial]
            if min(self._values(trial, sums)) >= 0:
                return None, [trial], entangled
        return None, [trials[i] for i in binding] or trials, entangled

    def _guesses(self, case: _ProofCase, sums: list[int]) -> list[dict[int, int]]:
        """Multipliers to try first, from the end. In a comparison less its copy, shared tables cancel."""
        if case.multipliers and sums[-1] in case.multipliers:
            return [case.multipliers]
        keys = {literal: self.circuit.gates[gate_of(literal)].key[1:3] for literal in sums}
        twins = [(a, b) for a in sums if a < 0 for b in sums if b >= 0 and keys[a] == keys[b]]
        twins.sort(key=lambda pair: max(map(sums.index, pair)))
        return [dict.fromkeys(pair, 1) for pair in twins[-2:]]

    def _value_split(
        self, sums: list[int], totals: Totals, trials: list[_Trial], entangled: Counter[str]
    ) -> int:
        """A test of the variable that most entangles the tables, or that most sways the comparisons.

        Variables on which the last inputs differ come first, since the bound rests on a mixture of those.
        """
        last, sway = trials[-1].point, defaultdict[str, float](float)
        rival = next((t.point for t in reversed(trials) if t.point != last), last)
        for spreads in map(totals.spreads, sums):
            most = max([1, *spreads.values()])
            for variable, spread in spreads.items():
                sway[variable] += spread / most
        variable = max(entangled or sway, key=lambda v: (entangled[v], last[v] != rival[v], sway[v]))
        allowed = totals.allowed[variable]
        if len(allowed) <= 3:
            return self.circuit.among(variable, [last[variable]])
        return self.circuit.among(variable, allowed[: len(allowed) // 2])


def _pairs(circuit: Circuit, *, adjacent: bool) -> tuple[dict[str, None], int]:
    """The binding of the second input of a property's pairs, and the condition on a pair."""
    spec, q = circuit.spec, circuit

    def second(name: str) -> str:
        return q.variable(name, {name: None})

    def differs(name: str) -> int:
        values = positions_in(q.masks[name])
        return q.any(q.all([q.among(name, [v]), ~q.among(second(name), [v])]) for v in values)

    if spec["kind"] == "monotone":
        name, intervals = spec["feature"], q.features[spec["feature"]].intervals
        steps = sorted(range(len(intervals)), key=intervals.__getitem__)
        if "order" in spec:
            steps = [q.inside(name, [cell])[0] for cell in spec["order"]]
        steps = steps[::-1] if spec.get("decreasing") else steps
        moves = (
            q.all([q.among(name, [v]), q.among(second(name), steps[i + 1 : i + 2 if adjacent else None])])
            for i, v in enumerate(steps)
        )
        return {name: None}, q.any(moves)
    free, groups = spec["features"], spec.get("groups", [])
    binding = dict.fromkeys([*free, *(name for group in groups for name in group["features"])])
    conditions = [q.any(map(differs, binding))]
    for name in (name for name in binding if name not in free):
        own = [group["formula"] for group in groups if name in group["features"]]
        conditions.append(
            q.any([~differs(name), *(q.xor(q.formula(i, {}), q.formula(i, binding)) for i in own)])
        )
    return binding, q.all(conditions)


def counterexamples(circuit: Circuit, *, adjacent: bool = False) -> tuple[int, list[int]]:
    """What a verdict ranges over, and the literals that an input would satisfy to overturn it.

    With `adjacent`, a monotone claim ranges only over moves of one step.
    """
    spec, q, assumed = circuit.spec, circuit, circuit.assumed({})
    if spec["kind"] in ("valid", "sat"):
        formula = q.formula(spec["formula"], {})
        return assumed, [q.all([assumed, formula if spec["kind"] == "sat" else ~formula])]
    outcomes = [q.formula(index, {}) for index in spec["outcomes"]]
    if spec["kind"] == "robust":
        cases, first = [], {variable: positions_in(mask)[0] for variable, mask in q.masks.items()}
        for index, instance in enumerate(spec["instances"]):
            same = [
                assumed,
                q.near(index),
                *(q.among(name, [instance[name]]) for name in spec.get("keep", [])),
            ]
            true = q.truths(q.cone(outcomes), first | instance)
            cases.append(q.all([*same, ~q.all(outcome for outcome in outcomes if outcome in true)]))
        return assumed, cases
    second, related = _pairs(q, adjacent=adjacent)
    both = q.all([assumed, q.assumed(second), related])
    return both, [q.all([both, q.formula(i, {}), ~q.formula(i, second)]) for i in spec["outcomes"]]


def _example(circuit: Circuit, scope: int) -> Json:
    """An input that meets the assumptions. It leaves out the variables at their first position."""
    try:
        _Refuter(circuit, scope, {}).steps()
    except CounterexampleError as found:
        first = {variable: (mask & -mask).bit_length() - 1 for variable, mask in circuit.masks.items()}
        return [[circuit.spell(v), position] for v, position in found.point.items() if position != first[v]]
    raise NoEvidenceError("the claim holds only because no input, or no pair of inputs, meets its conditions")


def refute(posed: Posed, budget: Budget) -> Json:
    """The evidence that a question has no counterexample: an `example`, elimination `orders`, and `proofs`.

    It raises `CounterexampleError` if there is one, `BudgetError` if the budget runs out, and
    `NoEvidenceError` if the claim is vacuous or its proof would take too long to check.
    """
    circuit, orders = Circuit(posed, budget), dict[tuple[str, ...], int]()
    # A label that is lost at all is lost in one step, unless an assumption may forbid the steps between.
    moved = dict.fromkeys([posed.spec["feature"]] if posed.spec["kind"] == "monotone" else [])
    adjacent = bool(moved) and circuit.assumed({}) == circuit.assumed(moved)
    scope, cases = counterexamples(circuit, adjacent=adjacent)
    example = _example(circuit, scope)
    proofs, work = [], 0
    for case in cases:
        refuter = _Refuter(circuit, case, orders, work + 6 * len(circuit.gates))
        proofs.append(refuter.steps())
        work = refuter.work
    evidence = {
        "example": example,
        "orders": [[*map(circuit.spell, order)] for order in orders],
        "proofs": proofs,
    }
    return evidence | ({"adjacent": True} if adjacent else {})

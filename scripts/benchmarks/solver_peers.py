"""Plain encodings of kcshell's searches for general solvers. Nothing here imports kcshell.

There is a 0-1 variable per value and per cell of a table, tied by marginal equalities. Each peer runs in a
process of its own, since OR-Tools carries a HiGHS that clashes with highspy's.
"""

import importlib
import itertools
import math
import pickle
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

UNFINISHED = "unfinished"
MODULES = {"CP-SAT": "ortools.sat.python.cp_model", "HiGHS": "highspy", "ApproxMC": "pyapproxmc"}

Score = tuple[float, Sequence[tuple[tuple[str, ...], Any]]]
"""A constant and tables, in nats. It holds where they add up to zero or more."""

Row = Mapping[int, float]


@dataclass(frozen=True)
class Search:
    """A solution meets all the clauses and `scores`. For a reason, it need meet only one of the scores.

    `kind` names a function below. `own` is the instance, in the order in which `reason` frees its features.
    """

    kind: str
    arities: Mapping[str, int]
    scores: Sequence[Score]
    clauses: Sequence[Sequence[tuple[str, int]]] = ()
    own: Mapping[str, int] = field(default_factory=dict)
    cost: Score = (0, ())


class CpSat:
    """One worker, with weights in whole millionths."""

    unit = 10**6

    def __init__(self, deadline: float) -> None:
        self.library, self.deadline = importlib.import_module(MODULES["CP-SAT"]), deadline
        self.model, self.variables = self.library.CpModel(), list[Any]()

    def variable(self, low: float = 0, high: float = 1, whole: bool = True) -> int:
        self.variables.append(self.model.new_int_var(round(low), round(high), ""))
        return len(self.variables) - 1

    def _sum(self, row: Row) -> Any:
        return self.library.LinearExpr.weighted_sum(
            [self.variables[i] for i in row], [round(weight) for weight in row.values()]
        )

    def require(self, row: Row, bound: float, equal: bool = False) -> None:
        self.model.add(self._sum(row) == round(bound) if equal else self._sum(row) >= round(bound))

    def minimise(self, row: Row) -> None:
        self.model.minimize(self._sum(row))

    def solve(self, ones: Sequence[int] = ()) -> Sequence[float] | None:
        model, solver = self.model.clone() if ones else self.model, self.library.CpSolver()
        if ones:
            model.add_bool_and([model.get_bool_var_from_proto_index(i) for i in ones])
        solver.parameters.num_workers, solver.parameters.linearization_level = 1, 2
        solver.parameters.max_time_in_seconds = max(self.deadline - time.monotonic(), 0)
        if (status := solver.solve(model)) not in (self.library.OPTIMAL, self.library.INFEASIBLE):
            raise TimeoutError
        return list(solver.response_proto.solution) if status == self.library.OPTIMAL else None


class Highs:
    """One thread, in floating point."""

    unit = 1

    def __init__(self, deadline: float) -> None:
        self.library, self.deadline = importlib.import_module(MODULES["HiGHS"]), deadline
        self.model = self.library.Highs()
        self.model.setOptionValue("output_flag", False)
        self.model.setOptionValue("threads", 1)
        self.model.setOptionValue("mip_rel_gap", 0.0)

    def variable(self, low: float = 0, high: float = 1, whole: bool = True) -> int:
        self.model.addVar(low, high)
        column: int = self.model.getNumCol() - 1
        if whole:
            self.model.changeColIntegrality(column, self.library.HighsVarType.kInteger)
        return column

    def require(self, row: Row, bound: float, equal: bool = False) -> None:
        self.model.addRow(bound, bound if equal else math.inf, len(row), list(row), list(row.values()))

    def minimise(self, row: Row) -> None:
        self.model.changeColsCost(len(row), list(row), list(row.values()))

    def solve(self, ones: Sequence[int] = ()) -> Sequence[float] | None:
        self.model.setOptionValue("time_limit", max(self.deadline - time.monotonic(), 0.0))
        for column in ones:
            self.model.changeColBounds(column, 1, 1)
        self.model.run()
        status, values = self.model.getModelStatus().name, self.model.getSolution().col_value
        for column in ones:
            self.model.changeColBounds(column, 0, 1)
        if status not in ("kOptimal", "kInfeasible"):
            raise TimeoutError
        return list(values) if status == "kOptimal" else None


Peer = CpSat | Highs
PEERS = {"CP-SAT": CpSat, "HiGHS": Highs}


def encode(search: Search, peer: Peer, scores: Iterable[Score]) -> dict[str, Any]:
    """Add the clauses and these scores, and return each feature's variables."""
    values = {name: np.array([peer.variable() for _ in range(n)]) for name, n in search.arities.items()}
    cells: dict[tuple[str, ...], Any] = {(name,): own for name, own in values.items()}
    for own in values.values():
        peer.require(dict.fromkeys(own.tolist(), 1), 1, equal=True)
    for clause in search.clauses:
        peer.require({int(values[name][value]): 1 for name, value in clause}, 1)

    def linear(tables: Sequence[tuple[tuple[str, ...], Any]]) -> Row:
        row: dict[int, float] = defaultdict(float)
        for scope, table in tables:
            if scope not in cells:
                cells[scope] = np.array([peer.variable(whole=False) for _ in table.flat]).reshape(table.shape)
                for axis, name in enumerate(scope):
                    for value, variable in enumerate(values[name].tolist()):
                        part = cells[scope].take(value, axis).ravel().tolist()
                        peer.require({**dict.fromkeys(part, 1), variable: -1}, 0, equal=True)
            for variable, weight in zip(cells[scope].ravel().tolist(), table.ravel().tolist(), strict=True):
                row[variable] += weight * peer.unit
        return row

    for constant, tables in scores:
        peer.require(linear(tables), -constant * peer.unit)
    if search.cost[1]:
        peer.minimise(linear(search.cost[1]))
    return values


def feasible(search: Search, make: Callable[[], Peer]) -> bool:
    encode(search, peer := make(), search.scores)
    return peer.solve() is not None


def cost_of(search: Search, values: Mapping[str, Any], found: Sequence[float] | None) -> float | None:
    if found is None:
        return None
    codes = {name: np.argmax([found[i] for i in own]) for name, own in values.items()}
    return float(search.cost[0] + sum(t[tuple(codes[name] for name in scope)] for scope, t in search.cost[1]))


def cheapest(search: Search, make: Callable[[], Peer]) -> float | None:
    return cost_of(search, encode(search, peer := make(), search.scores), peer.solve())


def _nearest(search: Search, peer: Peer, scores: Sequence[Score]) -> Callable[[Iterable[str]], Any]:
    """A function from the features that are kept to the fewest others that must change, or None."""
    values = encode(search, peer, scores)
    own = {name: int(values[name][value]) for name, value in search.own.items()}
    peer.minimise(dict.fromkeys(own.values(), -1))

    def changed(kept: Iterable[str]) -> list[str] | None:
        found = peer.solve([own[name] for name in kept])
        return None if found is None else [name for name, i in own.items() if found[i] < 0.5]

    return changed


def flip(search: Search, make: Callable[[], Peer]) -> int | None:
    changed = _nearest(search, make(), search.scores)(())
    return None if changed is None else len(changed)


def reason(search: Search, make: Callable[[], Peer]) -> list[str]:
    """By deletion, with a solve for each feature and score."""
    peers, kept = [make() for _ in search.scores], set(search.own)
    posed = [(peer, encode(search, peer, [score])) for peer, score in zip(peers, search.scores, strict=True)]
    for name in search.own:
        rest = kept - {name}
        if all(peer.solve([int(values[n][search.own[n]]) for n in rest]) is None for peer, values in posed):
            kept.remove(name)
    return sorted(kept)


def smallest(search: Search, make: Callable[[], Peer]) -> int:
    """One integer programme for a TAN. Otherwise, least hitting sets of the nearest flips."""
    master = make()
    kept = {name: master.variable() for name in search.own}
    master.minimise(dict.fromkeys(kept.values(), 1))
    children = [scope[-1] for scope, _ in search.scores[0][1]]
    tree = not search.clauses and len(set(children)) == len(children)
    for score in search.scores if tree else ():
        _bound_messages(search, master, score, kept)
    oracles = [_nearest(search, make(), [score]) for score in search.scores if not tree]
    while True:
        found = master.solve()
        assert found is not None
        names = [name for name, i in kept.items() if found[i] > 0.5]
        held = list(names)
        for oracle in oracles:
            while changed := oracle(held):
                master.require({kept[name]: 1 for name in changed}, 1)
                held += changed
        if held == names:
            return len(names)


def _bound_messages(search: Search, peer: Peer, score: Score, kept: Mapping[str, int]) -> None:
    """A variable bounds each max-sum message. A kept feature switches off the rows of its other values."""
    local = {name: np.zeros((1, arity)) for name, arity in search.arities.items()}
    children: dict[str | None, list[str]] = defaultdict(list)
    for scope, table in score[1]:
        children[scope[0] if len(scope) > 1 else None].append(scope[-1])
        local[scope[-1]] = table.reshape(-1, table.shape[-1]) * peer.unit
    order, messages = list(children[None]), dict[str, Any]()
    for name in order:
        order += children[name]
    for name in reversed(order):
        below = [messages[child] for child in children[name]]
        most = local[name] + sum(high for _, _, high in below)
        low, high = (local[name] + sum(low for _, low, _ in below))[:, search.own[name]], most.max(axis=1)
        variables = [peer.variable(a - 1, b + 1, whole=False) for a, b in zip(low, high, strict=True)]
        for (above, value), weight in np.ndenumerate(local[name]):
            row: dict[int, float] = {variables[above]: 1, **{child[value]: -1 for child, _, _ in below}}
            if value != search.own[name]:
                row[kept[name]] = max(most[above, value] - low[above], 0)
            peer.require(row, weight)
        messages[name] = variables, low, high
    peer.require({messages[root][0][0]: -1 for root in children[None]}, (score[0] + 1e-6) * peer.unit)


def count(search: Search) -> int:
    """ApproxMC on Boolean features, with the score in thousandths summed by full adders."""
    counter = importlib.import_module(MODULES["ApproxMC"]).Counter()
    bits = {name: i for i, name in enumerate(search.arities, 1)}
    fresh, columns = itertools.count(len(bits) + 1), defaultdict[int, deque[int]](deque)

    def gate(inputs: Sequence[int], truth: Any) -> int:
        output = next(fresh)
        for signs, true in np.ndenumerate(truth):
            others = (-i if sign else i for i, sign in zip(inputs, signs, strict=True))
            counter.add_clause([*others, output if true else -output])
        return output

    for clause in search.clauses:
        counter.add_clause([bits[name] if value else -bits[name] for name, value in clause])
    ((constant, tables),) = search.scores
    whole = [([bits[name] for name in scope], np.rint(t * 1000).astype(int)) for scope, t in tables]
    top = int(sum(np.ptp(table) for _, table in whole)).bit_length()
    offset = 2**top + round(constant * 1000) + sum(table.min() for _, table in whole)
    for inputs, table in [
        *((inputs, table - table.min()) for inputs, table in whole),
        ([], np.array(offset)),
    ]:
        for place in range(int(table.max()).bit_length()):
            columns[place].append(gate(inputs, table >> place & 1))
    for place in range(top + 1):
        while len(column := columns[place]) > 1:
            inputs = [column.popleft() for _ in range(min(3, len(column)))]
            total = np.indices((2,) * len(inputs)).sum(axis=0)
            column.append(gate(inputs, total & 1))
            columns[place + 1].append(gate(inputs, total >> 1))
    counter.add_clause([*columns[top], *columns[top + 1]])
    cells, hashes = counter.count(list(bits.values()))
    return int(cells * 2**hashes)


def solve(search: Search, peer: str, deadline: float = math.inf) -> Any:
    kinds: dict[str, Any] = {kind.__name__: kind for kind in (feasible, cheapest, flip, reason, smallest)}
    return kinds[search.kind](search, lambda: PEERS[peer](deadline))


def serve() -> None:
    """Answer the search on standard input, with the processor time that encoding and solving took."""
    name, search, seconds = pickle.load(sys.stdin.buffer)
    importlib.import_module(MODULES[name])
    start, deadline = time.process_time(), time.monotonic() + seconds
    try:
        answer = count(search) if search.kind == "count" else solve(search, name, deadline)
    except TimeoutError:
        answer = UNFINISHED
    pickle.dump((answer, time.process_time() - start), sys.stdout.buffer)

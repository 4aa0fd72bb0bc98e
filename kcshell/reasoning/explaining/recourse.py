"""`recourse`: the cheapest allowed change that gives an instance a label (Ustun, Spangher and Liu, 2019).

They solve an integer programme for a linear model. Here it is a cheapest path through the model's trellis.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from kcshell.arrays import Bools, Indices, Ints
from kcshell.budget import Budget
from kcshell.errors import BudgetError, ExcludedError, KcshellError, RowError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.models.prediction import decide_rows
from kcshell.models.spelling import MISSING
from kcshell.models.sums import RANGE
from kcshell.models.table import Table
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.encoding.numbers import search_space
from kcshell.reasoning.encoding.ordering import encode_for_search
from kcshell.reasoning.explaining.actions import Actions, Mover, Offer
from kcshell.reasoning.explaining.explainer import each_row, positions_in
from kcshell.reasoning.explaining.partial_instances import Reduced, Reducer, require_untested, without
from kcshell.reasoning.explaining.recourse_results import Move, Recourse
from kcshell.reasoning.formulas import Formula, decides
from kcshell.reasoning.queries.consistency import CONTRADICTION
from kcshell.reasoning.solving.cheapest import Cheapest, CostSearch
from kcshell.reasoning.solving.rows import free_names
from kcshell.reasoning.solving.witness_search import Boxes, WitnessSearch

_REMEMBERED = 2**14
_PATTERN_FEATURES = 2**12
"""Solvers are kept for patterns of unknowns until they have about so many features in all."""
_BYTES = 1500
"""Of an answer or a move, with its cells in a table."""


class _Choices(NamedTuple):
    """One feature's `steps` from one value. By position: those `allowed`, and costs in 1/`denominator`."""

    steps: dict[int, Offer]
    allowed: Bools
    costs: list[int]
    denominator: int
    idle: int


class _Prices(NamedTuple):
    """Each mover's `steps`. By slot: those `allowed`, and costs in 1/(`ties` × `denominator`)."""

    steps: list[dict[int, Offer]]
    allowed: Bools
    costs: Ints
    ties: int
    denominator: int


class Planner:
    """One question about many instances. `given` holds before and after a change, and `within` after it."""

    def __init__(
        self, model: Classifier, to: str, actions: Actions, given: Formula, within: Formula, budget: Budget
    ) -> None:
        actions.directions(model)
        self.model, self.to, self.budget = model, model.labels[model.target.index(to)], budget
        self._actions, self._given, self._within = actions, given, within
        self._own = {feature.name: feature for feature in model.features}
        self._whole = _Solver(model, Reduced(model, given, ()), self.to, actions, within, budget)
        self._solver = lru_cache(max(_PATTERN_FEATURES // len(self._own), 1))(self._new_solver)

    def answer(self, instance: Instance) -> Recourse:
        reducer = Reducer(self.model, self._given, instance, self.budget)
        reduced = reducer.reduced(instance)
        codes = {
            name: np.array([-1 if name in reduced.unknown else own.read(instance[name])], np.int32)
            for name, own in self._own.items()
        }
        found = self._answer(reduced, instance, self._decisions(codes, 1)[0])
        self._check(codes, [found])
        return found

    def answers(self, table: Table) -> tuple[list[Recourse], tuple[str, ...]]:
        """Those of the first rows, and a note if the budget left others out.

        Rows that the question cannot tell apart are solved once.
        """
        found: list[Recourse] = []
        reducer = Reducer(self.model, self._given, table, self.budget)
        codes = {name: table.column(name).read(own) for name, own in self._own.items()}
        decisions, notes = self._decisions(codes, len(table)), []

        def answer(row: Instance) -> Recourse:
            decision = decisions[len(found)]
            try:
                return self._answer(reducer.reduced(row), row, decision)
            except RowError as error:
                blank = Recourse(decision=decision, to=self.to, cost=None, unknown=reducer.unknown(row))
                if decision == self.to and not conjuncts(self._given & self._within):
                    return replace(blank, cost=0.0)
                excluded = isinstance(error, ExcludedError)
                return replace(blank, met=excluded, excluded=excluded, notes=(str(error),))

        try:
            rows = each_row(table, answer, self.budget)
            for each in self.budget.metered(rows, lambda one: _BYTES * (1 + len(one.moves)), "the answers"):
                found.append(each)
        except BudgetError as error:
            notes.append(f"stopped after {len(found):,} rows: {error}")
        self._check(codes, found)
        return found, tuple(notes)

    def _answer(self, reduced: Reduced[Classifier], instance: Instance, decision: str) -> Recourse:
        solver = self._solver(reduced) if reduced.unknown else self._whole
        return solver.answer(reduced.known(instance), decision)

    def _new_solver(self, reduced: Reduced[Classifier]) -> "_Solver":
        require_untested(self._within, reduced.unknown, "--within")
        [within] = without(reduced.unknown, [self._within], self.budget)
        return _Solver(self.model, reduced, self.to, self._actions, within, self.budget)

    def _decisions(self, codes: Mapping[str, Indices], count: int) -> list[str]:
        labels = (*self.model.labels, MISSING)
        return [labels[at] for at in decide_rows(self.model, codes, count, self.budget).tolist()]

    def _check(self, before: Mapping[str, Indices], answers: Sequence[Recourse]) -> None:
        """The true model must give the label to each row, with its new values as they would be typed."""
        rows = [row for row, answer in enumerate(answers) if answer.moves]
        codes = {name: column[rows] for name, column in before.items()}
        read = cache(lambda name, text: self._own[name].index(text, nearest=True))
        for at, row in enumerate(rows):
            for move in answers[row].moves:
                codes[move.feature][at] = read(move.feature, move.after)
        decisions = decide_rows(self.model, codes, len(rows), self.budget.untimed)
        if (decisions != self.model.labels.index(self.to)).any():
            raise AssertionError("a change does not give the decision that it should")


class _Solver:
    """For the instances that lack the same features, which cannot move. The whole `model` gives costs."""

    def __init__(
        self,
        model: Classifier,
        reduced: Reduced[Classifier],
        to: str,
        actions: Actions,
        within: Formula,
        budget: Budget,
    ) -> None:
        directions, goal, given = actions.directions(model), decides(reduced.subject, to), reduced.given
        self.to, self.budget, self._unknown = to, budget, reduced.unknown
        self.space = space = search_space([goal, given, within])
        problem = encode_for_search([goal & given & within, given], space, budget)
        self._boxes, self._own = Boxes(problem), {f.name: f for f in reduced.subject.features}
        self._search = CostSearch(WitnessSearch(problem, problem.formulas[0], budget), budget)
        self._assumed = None if not conjuncts(given) else WitnessSearch(problem, problem.formulas[1], budget)
        self._already = None
        if not conjuncts(within):  # an instance that has the label then needs no search
            self._already = Recourse(
                decision=to,
                to=to,
                cost=0.0,
                ignored=space.ignored,
                method=Cheapest().method,
                unknown=reduced.unknown,
            )
        self._needed, self._constrained = {*self._own, *free_names(within)}, free_names(given)
        self._read = self._needed | self._constrained
        self._movers = {
            name: Mover(model, self._own[name], space.features[name], directions[name], actions)
            for name in self._own
            if name in directions
        }
        self._levels = [problem.layout.levels[name] for name in self._movers]
        self._size = sum(problem.layout.arities)
        remembered = lru_cache(max(min(_REMEMBERED, budget.memory // (100 * self._size + 1)), 1))
        self._position, self._options = remembered(self._encoded), remembered(self._listed)
        self._scaled, self._answer = remembered(self._rescaled), remembered(self._solved)
        self._allowed, self._prices = remembered(self._is_allowed), remembered(self._priced)
        self._beyond = cache(lambda name, at, rising: np.array(self._movers[name].beyond(at, rising)))

    def answer(self, instance: Instance, decision: str) -> Recourse:
        positions = self._positions(instance)
        if decision == self.to and self._already:
            return self._already
        return self._answer(positions, tuple([instance[n] for n in self._movers]), decision)

    def _positions(self, instance: Instance) -> tuple[int, ...]:
        positions = tuple(map(self._position, self._boxes.names, map(instance.get, self._boxes.names)))
        if self._assumed is not None:
            names = zip(self._boxes.names, positions, strict=True)
            if not self._allowed(tuple((n, at) for n, at in names if at >= 0 and n in self._constrained)):
                if not self._allowed(()):
                    raise KcshellError(CONTRADICTION)
                raise ExcludedError(
                    "the instance breaks what is assumed or given; --within restricts the result alone"
                )
        return positions

    def _encoded(self, name: str, text: str | None) -> int:
        """-1 for a feature that may take any value: one that is only assumed, and that the instance lacks."""
        if name not in (self._needed if text is None else self._read):
            return -1
        return positions_in(self.space, {} if text is None else {name: text}, [name])[name]

    def _is_allowed(self, positions: tuple[tuple[str, int], ...]) -> bool:
        assert self._assumed is not None
        return self._assumed.find(self._boxes.fixing(dict(positions)), self.budget) is not None

    def _listed(self, name: str, text: str) -> _Choices:
        own, arity = self._position(name, text), self.space.features[name].arity
        steps = self._movers[name].steps(text, own)
        allowed, costs = np.zeros(arity, np.bool_), [0] * arity
        allowed[[own, *steps]] = True
        denominator = math.lcm(*(step.cost.denominator for step in steps.values()))
        for at, step in steps.items():
            costs[at] = step.cost.numerator * (denominator // step.cost.denominator)
        return _Choices(steps, allowed, costs, denominator, max((s.idle for s in steps.values()), default=0))

    def _rescaled(self, name: str, text: str, denominator: int, ties: int) -> Ints:
        """Whole costs, by which of two equally cheap changes the one with fewer idle steps is cheaper."""
        options = self._options(name, text)
        costs = [cost * (denominator // options.denominator) * ties for cost in options.costs]
        for at, step in options.steps.items():
            costs[at] += step.idle
        return np.array(costs, np.int64 if max(costs) * len(self._boxes.names) < RANGE // 4 else object)

    def _priced(self, texts: tuple[str, ...]) -> _Prices:
        starts = dict(zip(self._movers, texts, strict=True))
        options = [self._options(name, text) for name, text in starts.items()]
        denominator = math.lcm(*[each.denominator for each in options])
        ties = 1 + sum([each.idle for each in options])
        scaled = [self._scaled(name, text, denominator, ties) for name, text in starts.items()]
        allowed = np.zeros(self._size, np.bool_)
        costs = np.zeros(self._size, object if any(each.dtype == object for each in scaled) else np.int64)
        for name, each, own in zip(starts, options, scaled, strict=True):
            allowed[self._boxes.slices[name]], costs[self._boxes.slices[name]] = each.allowed, own
        return _Prices([each.steps for each in options], allowed, costs, ties, denominator)

    def _solved(self, positions: tuple[int, ...], texts: tuple[str, ...], decision: str) -> Recourse:
        prices, best, notes, moves = self._prices(texts), Cheapest(), [], []
        box = prices.allowed.copy()
        box[self._boxes.starts + np.maximum(np.array(positions, np.int64), 0)] = True
        for name in compress(self._boxes.names, [at < 0 for at in positions]):
            box[self._boxes.slices[name]] = True
        try:
            self._search.minimise(best, box, prices.costs)
        except BudgetError as error:
            notes.append(str(error))
        if best.path is not None:
            box[:], ends = False, best.path.tolist()
            box[self._boxes.starts + best.path] = True
            for name, level, text, steps in zip(self._movers, self._levels, texts, prices.steps, strict=True):
                if step := steps.get(at := ends[level]):
                    until = step.value if step.rising is None else self._until(name, at, step, box)
                    moves.append(Move(name, text, step.value, float(step.cost), step.rising, until))
        return Recourse(
            decision=decision,
            to=self.to,
            cost=None if best.path is None else best.cost // prices.ties / prices.denominator,
            moves=tuple(moves),
            met=not notes,
            ignored=self.space.ignored,
            notes=tuple(notes),
            method=best.method,
            unknown=self._unknown,
        )

    def _until(self, name: str, at: int, step: Offer, box: Bools) -> str | None:
        """Grow the box of inputs that work by as many further values as it can take, and give the last."""
        if name in self.space.tested:
            return step.value
        further, marks = self._beyond(name, at, step.rising), box[self._boxes.slices[name]]
        if not len(further):
            return None if self._movers[name].binned else step.value

        def fails(count: int) -> bool:
            marks[further[:count]], marks[further[count:]] = True, False
            return not self._works(box)

        if not fails(len(further)):
            return None
        count = bisect_left(range(1, len(further)), True, key=fails)
        marks[further[:count]], marks[further[count:]] = True, False
        return self._movers[name].far_end(int(further[count - 1]) if count else at, step)

    def _works(self, box: Bools) -> bool:
        try:
            return self._search.holds_throughout(box)
        except BudgetError:
            return False

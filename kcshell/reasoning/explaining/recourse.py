"""`recourse`: the cheapest allowed change that gives an instance a label (Ustun, Spangher and Liu, 2019).

They solve an integer programme for a linear model. Here it is a cheapest path through the model's trellis.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from kcshell.arrays import Bools, Ints
from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.models.prediction import predict
from kcshell.models.sums import RANGE
from kcshell.models.table import Table
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.encoding.numbers import search_space
from kcshell.reasoning.encoding.ordering import encode_for_search
from kcshell.reasoning.explaining.actions import Actions, Mover, Offer
from kcshell.reasoning.explaining.explainer import each_row
from kcshell.reasoning.explaining.recourse_results import Move, Recourse
from kcshell.reasoning.formulas import Formula, decides
from kcshell.reasoning.queries.consistency import CONTRADICTION
from kcshell.reasoning.solving.cheapest import Cheapest, CostSearch
from kcshell.reasoning.solving.rows import free_names
from kcshell.reasoning.solving.witness_search import Boxes, WitnessSearch

_REMEMBERED = 2**14
_BYTES = 1500
"""Of an answer or a move, with its cells in a table."""


class UnknownValueError(KcshellError):
    """The model would sum a value of the instance out, so no proof is about it."""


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
        directions, goal = actions.directions(model), decides(model, to)
        self.model, self.to, self.budget = model, model.labels[model.target.index(to)], budget
        self.space = space = search_space([goal, given, within])
        problem = encode_for_search([goal & given & within, given], space, budget)
        self._boxes, self._own = Boxes(problem), {feature.name: feature for feature in model.features}
        self._search = CostSearch(WitnessSearch(problem, problem.formulas[0], budget), budget)
        self._assumed = None if not conjuncts(given) else WitnessSearch(problem, problem.formulas[1], budget)
        self._needed, self._constrained = {*self._own, *free_names(within)}, free_names(given)
        self._unrestricted = not conjuncts(given & within)
        self._read = self._needed | self._constrained
        self._movers = {
            name: Mover(model, self._own[name], space.features[name], directions[name], actions)
            for name in self._own
            if name in directions
        }
        self._levels = [problem.layout.levels[name] for name in self._movers]
        self._size = sum(problem.layout.arities)
        remembered = lru_cache(max(min(_REMEMBERED, budget.memory // (100 * self._size)), 1))
        self._position, self._options = remembered(self._encoded), remembered(self._listed)
        self._scaled, self._answer = remembered(self._rescaled), remembered(self._solved)
        self._allowed, self._prices = remembered(self._is_allowed), remembered(self._priced)
        self._beyond = cache(lambda name, at, rising: np.array(self._movers[name].beyond(at, rising)))

    def answer(self, instance: Instance) -> Recourse:
        positions, table = self._positions(instance), Table.of_one(instance)
        found = self._answer(positions, tuple(instance[n] for n in self._movers), self._decisions(table)[0])
        self._check(table, [found])
        return found

    def answers(self, table: Table) -> tuple[list[Recourse], tuple[str, ...]]:
        """Those of the first rows, and a note if the budget left others out.

        Rows that the question cannot tell apart are solved once. A row with a value that the model does not
        know is left unsettled, unless it has the label already.
        """
        found: list[Recourse] = []
        decisions, notes = self._decisions(table), []

        def answer(row: Instance) -> Recourse:
            decision = decisions[len(found)]
            try:
                return self._answer(self._positions(row), tuple([row[n] for n in self._movers]), decision)
            except UnknownValueError as error:
                if decision == self.to and self._unrestricted:
                    return Recourse(decision=decision, to=self.to, cost=0.0)
                return Recourse(decision=decision, to=self.to, cost=None, met=False, notes=(str(error),))

        try:
            rows = each_row(table, answer, self.budget)
            for each in self.budget.metered(rows, lambda one: _BYTES * (1 + len(one.moves)), "the answers"):
                found.append(each)
        except BudgetError as error:
            notes.append(f"stopped after {len(found):,} rows: {error}")
        self._check(table, found)
        return found, tuple(notes)

    def _decisions(self, table: Table) -> list[str]:
        return [self.model.labels[at] for at in predict(self.model, table, self.budget).decisions.tolist()]

    def _check(self, table: Table, answers: Sequence[Recourse]) -> None:
        """The true model must give the label to each row, with its new values as they would be typed."""
        rows = [row for row, answer in enumerate(answers) if answer.moves]
        codes = {name: table.column(name).read(own)[rows] for name, own in self._own.items()}
        read = cache(lambda name, text: self._own[name].index(text, nearest=True))
        for at, row in enumerate(rows):
            for move in answers[row].moves:
                codes[move.feature][at] = read(move.feature, move.after)
        if (self.model.decide(codes, len(rows)) != self.model.labels.index(self.to)).any():
            raise AssertionError("a change does not give the decision that it should")

    def _positions(self, instance: Instance) -> tuple[int, ...]:
        positions = tuple(map(self._position, self._boxes.names, map(instance.get, self._boxes.names)))
        if self._assumed is not None:
            names = zip(self._boxes.names, positions, strict=True)
            if not self._allowed(tuple((n, at) for n, at in names if at >= 0 and n in self._constrained)):
                raise KcshellError(
                    "the instance breaks what is assumed or given; --within restricts the result alone"
                    if self._allowed(())
                    else CONTRADICTION
                )
        return positions

    def _encoded(self, name: str, text: str | None) -> int:
        """-1 for a feature that may take any value: one that is only assumed, and that the instance lacks."""
        if name not in (self._needed if text is None else self._read):
            return -1
        if text is not None and name in self._own and self._own[name].read(text) is None:
            try:
                self.space.encode({name: text}, [name])
            except KcshellError as error:
                raise UnknownValueError(str(error)) from error
        return self.space.encode({} if text is None else {name: text}, [name])[name]

    def _is_allowed(self, positions: tuple[tuple[str, int], ...]) -> bool:
        assert self._assumed is not None
        return self._assumed.find(self._boxes.fixing(dict(positions)), self.budget) is not None

    def _listed(self, name: str, text: str) -> _Choices:
        steps, arity = (
            self._movers[name].steps(text, own := self._position(name, text)),
            self.space.features[name].arity,
        )
        allowed, costs = np.zeros(arity, np.bool_), [0] * arity
        allowed[[own, *steps]] = True
        denominator = math.lcm(*(step.cost.denominator for step in steps.values()))
        for at, step in steps.items():
            costs[at] = int(step.cost * denominator)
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
        box[self._boxes.starts + np.maximum(positions, 0)] = True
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


def recourse(
    model: Classifier,
    instance: Instance,
    to: str,
    actions: Actions,
    given: Formula,
    within: Formula,
    budget: Budget,
) -> Recourse:
    """The answer for one instance. A `Planner` shares the work among many."""
    return Planner(model, to, actions, given, within, budget).answer(instance)

"""`recourse`: the cheapest allowed change that gives an instance a label (Ustun, Spangher and Liu, 2019).

They solve an integer programme for a linear model. Here it is a cheapest path through the model's trellis.
"""

import math
from functools import cache, lru_cache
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
from kcshell.reasoning.encoding.numbers import search_space
from kcshell.reasoning.encoding.ordering import encode_for_search
from kcshell.reasoning.explaining.actions import Actions, Mover, Step
from kcshell.reasoning.explaining.recourse_results import Move, Recourse
from kcshell.reasoning.formulas import TRUE, Formula, decides
from kcshell.reasoning.queries.consistency import CONTRADICTION
from kcshell.reasoning.solving.cheapest import Cheapest, CostSearch
from kcshell.reasoning.solving.rows import free_names
from kcshell.reasoning.solving.witness_search import Boxes, WitnessSearch

_REMEMBERED = 2**14


class UnknownValueError(KcshellError):
    """The model would sum a value of the instance out, so no proof is about it."""


class _Options(NamedTuple):
    """One feature's `steps` from one value. By position: those `allowed`, and costs in 1/`denominator`."""

    steps: dict[int, Step]
    allowed: Bools
    costs: list[int]
    denominator: int
    idle: int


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
        self._assumed = None if given is TRUE else WitnessSearch(problem, problem.formulas[1], budget)
        self._needed, self._constrained = {*self._own, *free_names(within)}, free_names(given)
        self._read = self._needed | self._constrained
        self._movers = {
            name: Mover(model, self._own[name], space.features[name], directions[name], actions)
            for name in self._own
            if name in directions
        }
        self._levels = [problem.layout.levels[name] for name in self._movers]
        self._model_levels = [problem.layout.levels[name] for name in self._own]
        remembered = lru_cache(_REMEMBERED)
        self._position, self._options = remembered(self._encoded), remembered(self._listed)
        self._scaled, self._answer = remembered(self._rescaled), remembered(self._solved)
        self._allowed, self._decision = remembered(self._is_allowed), remembered(self._decided)
        self._beyond = cache(lambda name, at, rising: self._movers[name].beyond(at, rising))
        self._far_end = cache(lambda name, at, rising: self._movers[name].far_end(at, rising))

    def answer(self, instance: Instance) -> Recourse:
        """Instances that the question cannot tell apart are solved once."""
        positions = tuple([self._position(name, instance.get(name)) for name in self._boxes.names])
        if self._assumed is not None:
            names = zip(self._boxes.names, positions, strict=True)
            if not self._allowed(tuple((n, at) for n, at in names if at >= 0 and n in self._constrained)):
                raise KcshellError(
                    "the instance breaks what is assumed or given; --within restricts the result alone"
                    if self._allowed(())
                    else CONTRADICTION
                )
        return self._answer(positions, tuple([instance[name] for name in self._movers]))

    def row_answer(self, instance: Instance) -> Recourse:
        """A row with a value that the model does not know is left unsettled, and the others go on."""
        try:
            return self.answer(instance)
        except UnknownValueError as error:
            label = self.model.labels[predict(self.model, Table.of_one(instance), self.budget).decisions[0]]
            return Recourse(decision=label, to=self.to, cost=None, met=False, notes=(str(error),))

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

    def _listed(self, name: str, text: str) -> _Options:
        steps, arity = (
            self._movers[name].steps(text, own := self._position(name, text)),
            self.space.features[name].arity,
        )
        allowed, costs = np.zeros(arity, np.bool_), [0] * arity
        allowed[[own, *steps]] = True
        denominator = math.lcm(*(step.cost.denominator for step in steps.values()))
        for at, step in steps.items():
            costs[at] = int(step.cost * denominator)
        return _Options(steps, allowed, costs, denominator, max((s.idle for s in steps.values()), default=0))

    def _rescaled(self, name: str, text: str, denominator: int, ties: int) -> Ints:
        """Whole costs, by which of two equally cheap changes the one with fewer idle steps is cheaper."""
        options = self._options(name, text)
        costs = [cost * (denominator // options.denominator) * ties for cost in options.costs]
        for at, step in options.steps.items():
            costs[at] += step.idle
        return np.array(costs, np.int64 if max(costs) * len(self._boxes.names) < RANGE // 4 else object)

    def _decided(self, positions: tuple[int, ...]) -> str:
        """The true model's label, given the positions of its own values."""
        return self.model.labels[int(self.model.decide(dict(zip(self._own, positions, strict=True)), 1)[0])]

    def _label(self, positions: tuple[int, ...], moves: tuple[Move, ...] = ()) -> str:
        codes = {
            name: self._code(name, positions[at])
            for name, at in zip(self._own, self._model_levels, strict=True)
        }
        codes |= {move.feature: self._own[move.feature].index(move.after, nearest=True) for move in moves}
        return self._decision(tuple(codes.values()))

    def _code(self, name: str, position: int) -> int:
        own, shared = self._own[name], self.space.features[name]
        return position if own is shared else own.index(shared.values[position], nearest=True)

    def _box(self, positions: Ints) -> Bools:
        box = np.repeat(positions < 0, self._search.problem.layout.arities)
        box[self._boxes.starts + np.maximum(positions, 0)] = True
        return box

    def _solved(self, positions: tuple[int, ...], texts: tuple[str, ...]) -> Recourse:
        starts = dict(zip(self._movers, texts, strict=True))
        options = {name: self._options(name, text) for name, text in starts.items()}
        denominator = math.lcm(*[each.denominator for each in options.values()])
        ties = 1 + sum([each.idle for each in options.values()])
        scaled = [self._scaled(name, text, denominator, ties) for name, text in starts.items()]
        box, best, notes = self._box(np.array(positions)), Cheapest(), []
        costs = np.zeros(len(box), object if any(each.dtype == object for each in scaled) else np.int64)
        for (name, each), own in zip(options.items(), scaled, strict=True):
            box[self._boxes.slices[name]], costs[self._boxes.slices[name]] = each.allowed, own
        try:
            self._search.minimise(best, box, costs)
        except BudgetError as error:
            notes.append(str(error))
        moves: tuple[Move, ...] = ()
        if best.path is not None:
            ends = zip(options.items(), best.path[self._levels].tolist(), strict=True)
            steps = {name: (at, each.steps[at]) for (name, each), at in ends if at in each.steps}
            box = self._box(best.path)
            moves = tuple(self._move(name, starts[name], *end, box) for name, end in steps.items())
            if moves and self._label(positions, moves) != self.to:
                raise AssertionError("a change does not give the decision that it should")
        return Recourse(
            decision=self._label(positions),
            to=self.to,
            cost=None if best.path is None else best.cost // ties / denominator,
            moves=moves,
            met=not notes,
            ignored=self.space.ignored,
            notes=tuple(notes),
            method=best.method,
        )

    def _move(self, name: str, before: str, at: int, step: Step, box: Bools) -> Move:
        """The box of inputs that work grows by as many further values as it can."""
        until: str | None = step.value
        if step.rising is not None and name not in self.space.tested:
            further, marks = self._beyond(name, at, step.rising), box[self._boxes.slices[name]]
            for count in range(len(further), -1, -1):
                marks[further[:count]] = True
                if not count or self._works(box):
                    break
                marks[further] = False
            if count < len(further):
                until = self._far_end(name, [at, *further][count], step.rising)
            elif further or self._movers[name].own.cuts is not None:
                until = None
        return Move(name, before, step.value, float(step.cost), step.rising, until)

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

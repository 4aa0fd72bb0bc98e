"""The counterexamples around one instance, and from them its AXps, CXps and nearest counterfactuals."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property

import numpy as np

from kcshell.arrays import Bools, Ints
from kcshell.budget import Budget, clock
from kcshell.compiler.max_plus import Paths
from kcshell.compiler.searching import minimal_sets
from kcshell.models.features import Feature
from kcshell.models.spelling import MISSING
from kcshell.reasoning.explaining import marco
from kcshell.reasoning.explaining.explainer import Case, Explainer
from kcshell.reasoning.explaining.moves import distances, is_real, nearest_first, typed_value
from kcshell.reasoning.explaining.relevance_search import RelevanceSearch
from kcshell.reasoning.explaining.rivals import Inputs
from kcshell.reasoning.formulas import models_in
from kcshell.reasoning.solving.cheapest import BRIEF, Cheapest, CostSearch

_PATIENCE = 5.0
"""After this many seconds with no new set, branch and bound hands over to MARCO, which keeps no order."""

_SCALE = 1000
"""The distance between two values with no order."""


class Neighbourhood:
    """A counterexample is one of the `inputs`. The features in `kept` never change, and none leaves `within`.

    Features that only the assumptions read are free, unless kept. `method` names the latest method used.
    """

    def __init__(
        self,
        explainer: Explainer,
        case: Case,
        inputs: Inputs,
        kept: Collection[str],
        budget: Budget,
        within: Bools | None = None,
    ) -> None:
        self._within = within
        self.explainer, self.case, self.inputs, self.budget = explainer, case, inputs, budget
        self.kept = explainer.space.encode(
            case.instance, [name for name in kept if name in explainer.space.features]
        )
        self.names = [name for name in explainer.names if name not in self.kept]
        positions = {**case.positions, **self.kept}
        self._own = np.array([positions.get(name, 0) for name in explainer.boxes.names], np.int64)
        self._paths, self.method = inputs.only_paths(budget), inputs.method(budget)

    def box(self, fixed: Iterable[str]) -> Bools:
        box = self.explainer.boxes.fixing(
            {**{name: self.case.positions[name] for name in fixed}, **self.kept}
        )
        return box if self._within is None else box & self._within

    def counterexample(self, fixed: Iterable[str]) -> Ints | None:
        return self.inputs.find(self.box(fixed), self.budget)

    def overturned(self, changed: Collection[str]) -> Ints | None:
        return self.inputs.find(self._freeing(changed), self.budget)

    def _freeing(self, changed: Collection[str]) -> Bools:
        return self.box(name for name in self.names if name not in changed)

    def weakest_first(self) -> list[str]:
        """Freeing features in this order leaves a short reason."""
        if self._paths is None:
            return self.names
        stakes = dict(
            zip(self.explainer.boxes.names, minimal_sets.stakes(self._paths, self._own).tolist(), strict=True)
        )
        return sorted(self.names, key=stakes.__getitem__)

    def axps(self, ordered: bool = False) -> Iterator[frozenset[str]]:
        """The sufficient reasons: shortest first if `ordered`, or for as long as that is quick."""
        return self._minimal_sets(lambda names: self.counterexample(names) is None, True, ordered)

    def cxps(self) -> Iterator[frozenset[str]]:
        """The minimal sets of features whose change admits a counterexample."""
        return self._minimal_sets(lambda names: self.overturned(names) is not None, False, False)

    def _minimal_sets(
        self, holds: Callable[[frozenset[str]], bool], fixing: bool, ordered: bool
    ) -> Iterator[frozenset[str]]:
        known: list[frozenset[str]] = []
        if self._paths is not None and "branch-and-bound" not in self.budget.without:
            self.method = "branch-and-bound"
            latest = clock()
            for found in self.searched(self._paths, fixing):
                if found is not None:
                    known.append(found)
                    yield found
                    latest = clock()
                elif not ordered and clock() > latest + min(_PATIENCE, self.budget.remaining / 4):
                    break
            else:
                return
        self.method = "marco"
        shortest = ordered or (self._paths is None and len(self.names) <= 20)
        yield from marco.minimal_sets(self.names, holds, known, shortest, self.budget)

    def searched(self, paths: Paths, fixing: bool) -> Iterator[frozenset[str] | None]:
        """AXps if `fixing`, or else CXps, shortest first. None lets the caller check the time."""
        names, boxes = self.explainer.boxes.names, (self.box(self.names), self.box(()))
        for levels in minimal_sets.minimal_sets(paths, *boxes, self._choosable(), fixing, self.budget):
            yield None if levels is None else frozenset(names[level] for level in levels)

    def _choosable(self) -> Bools:
        names = set(self.names)
        return np.array([name in names for name in self.explainer.boxes.names], np.bool_)

    def pivots(self) -> RelevanceSearch | None:
        """The search for the features in some reason, if one trellis has all the counterexamples."""
        if self._paths is None or "branch-and-bound" in self.budget.without:
            return None
        boxes, own = self.explainer.boxes, np.zeros_like(self.box(()))
        own[boxes.starts + self._own] = True
        free = [name not in self.case.positions and name not in self.kept for name in boxes.names]
        return RelevanceSearch(self._paths, own, np.array(free), self._choosable(), self.budget)

    def nearest(self) -> Ints | None:
        """A counterexample with the fewest changes, if there is any."""
        if len(self.inputs.parts) > 1:
            parts = map(Inputs.of, self.inputs.finders(self.budget))
            paths = (
                Neighbourhood(self.explainer, self.case, p, self.kept, self.budget, self._within).nearest()
                for p in parts
            )
            return min((p for p in paths if p is not None), key=lambda p: len(self.changed(p)), default=None)
        if (path := self.counterexample(())) is None:
            return None
        if self._paths is not None:
            return self.overturned(
                next(names for names in self.searched(self._paths, False) if names is not None)
            )
        (whole,) = self.inputs.finders(self.budget)
        least = 0
        while least < (most := len(self.changed(path))):
            radius = min((least + most) // 2, 2 * least)  # small radii cost least
            finder = self.explainer.near(whole, self.case, radius, self.budget)
            if (nearer := finder.find(self.box(()), self.budget)) is None:
                least = radius + 1
            else:
                path = nearer
        return path

    @cached_property
    def _readers(self) -> dict[str, Feature]:
        models = models_in(self.explainer.formula(0))
        return {feature.name: feature for model in models for feature in model.features}

    def _feature(self, name: str) -> Feature:
        """As a model has it, with its order and its special codes."""
        return self._readers.get(name) or self.explainer.space.features[name]

    @cached_property
    def _real(self) -> Bools:
        """The box in which no feature changes to a missing value, a catch-all or a special code."""
        box = self.explainer.boxes.fixing({})
        for name in self.names:
            own, feature = self._feature(name), self.explainer.space.features[name]
            if own.order or feature.catch_all is not None or MISSING in feature.values:
                marks = box[self.explainer.boxes.slices[name]]
                marks[:] = [is_real(own, value) for value in feature.values]
                marks[self.case.positions[name]] = True
        return box

    def _is_real(self, path: Ints) -> bool:
        return bool(self._real[self.explainer.boxes.starts + path].all())

    def most_natural(self, path: Ints) -> Ints:
        """A counterexample with as few changes: to real values if any has, and by few steps of their orders.

        The steps get a brief search, for they only choose among equally short answers.
        """
        count, boxes, features = len(self.changed(path)), self.explainer.boxes, self.explainer.space.features
        if not self._is_real(path):
            real = Neighbourhood(self.explainer, self.case, self.inputs, self.kept, self.budget, self._real)
            other = real.nearest()
            path = other if other is not None and len(self.changed(other)) == count else path
        if self.explainer.problem.wide or all(features[name].arity <= 2 for name in self.names):
            return path
        costs, box = np.zeros(len(self._real), np.int64), self.box(())
        for name in self.names:
            own, at = costs[boxes.slices[name]], self.case.positions[name]
            own[:] = _SCALE * (count + 1) + distances(self._feature(name), features[name], at, _SCALE)
            own[at] = 0
        best = Cheapest(path, int(costs[boxes.starts + path].sum()))
        for finder in self.inputs.finders(self.budget):
            CostSearch(finder, self.budget).improve(best, box & self._real, costs, BRIEF)
        assert best.path is not None
        return best.path

    def least_moved(self, path: Ints) -> Ints:
        """A counterexample that changes the same minimal set, to real values if it can.

        Each feature with an order in turn moves least.
        """
        changed, features = self.changed(path), self.explainer.space.features
        box = self._freeing(changed)
        if not self._is_real(path) and (real := self.inputs.find(box & self._real, self.budget)) is not None:
            path = real
        if self._is_real(path):
            box &= self._real
        for name in (name for name in changed if features[name].numeric or self._feature(name).order):
            path = self._approached(name, path, box)
        return path

    def _approached(self, name: str, path: Ints, box: Bools) -> Ints:
        """Bisect for the nearest value, a known one if any, that leaves a counterexample, and fix it."""
        level, marks = self.explainer.problem.layout.levels[name], box[self.explainer.boxes.slices[name]]
        feature = self.explainer.space.features[name]
        own, known = self._feature(name), self.explainer.space.known.get(name, feature)
        if feature.numeric:
            order = nearest_first(feature, self.case.instance[name])
        else:
            order = distances(own, feature, self.case.positions[name], _SCALE).argsort(kind="stable").tolist()
        real = self._real[self.explainer.boxes.slices[name]]
        order = [at for at in order if marks[at] and at != self.case.positions[name]]
        order.sort(key=lambda at: (not real[at], known.find(feature.values[at]) is None))
        failed = 0
        while failed < (rank := order.index(path[level])):
            middle = (failed + rank + 1) // 2
            marks[:] = False
            marks[order[failed:middle]] = True
            if (nearer := self.inputs.find(box, self.budget)) is None:
                failed = middle
            else:
                path = nearer
        self.explainer.boxes.fix(box, name, path[level])
        return path

    def changed(self, path: Ints) -> list[str]:
        """The features in which an input differs from the instance."""
        positions = self.explainer.boxes.positions(path)
        return [name for name in self.names if positions[name] != self.case.positions[name]]

    def changes(self, path: Ints) -> dict[str, str]:
        """Their new values, with a number in place of a bin."""
        positions, features = self.explainer.boxes.positions(path), self.explainer.space.features
        return {n: typed_value(features[n], positions[n], self.case.instance[n]) for n in self.changed(path)}


def around(explainer: Explainer, case: Case, budget: Budget, kept: Collection[str] = ()) -> Neighbourhood:
    """The counterexamples are the inputs with any other decision."""
    return Neighbourhood(explainer, case, explainer.counterexamples(case, budget), kept, budget)

"""The methods that refute a formula's cells one by one, or find a solution in one, on their trellises."""

import numpy as np

from kcshell.budget import Budget
from kcshell.compiler.primitives import plus
from kcshell.reasoning.solving.searches.protocol import NEVER, Result
from kcshell.reasoning.solving.searches.questions import PathResult, Question


def _pass(question: Question) -> float:
    """A wide trellis is many times as large as the tables, unless they have no part in the formula."""
    return 1000 if question.goal.wide else 1


class MaxPlus:
    """The greatest sum of each comparison alone. That settles every cell that has only one."""

    name = "max-plus"

    def cost(self, question: Question, done: int) -> float:
        applies = question.singles_open or (question.open and not question.open[0].bounded)
        return _pass(question) if applies else NEVER

    def step(self, question: Question, done: int, budget: Budget) -> PathResult | None:
        if question.singles_open:
            return self._singles(question, budget)
        first, paths = question.first(budget)
        first.bounded, found = True, first.conjunction.bound(paths)
        if isinstance(found, bool):
            return question.close()
        return None if found is None else Result(found)

    def _singles(self, question: Question, budget: Budget) -> PathResult | None:
        for guard, comparisons in question.goal.singles.items():
            paths = question.goal.paths(comparisons, guard, budget)
            for j, start in enumerate(paths.trellis.start.tolist()):
                best, path = paths.greatest(paths.weights[j], question.box)
                if path is not None and plus(start, best) >= 0:
                    return Result(path)
        question.singles_open = False
        return question.absence()


class WeightedTotals:
    """The greatest sums of weighted totals of a cell's comparisons."""

    name = "weighted-totals"

    def cost(self, question: Question, done: int) -> float:
        return (
            24 * _pass(question) if question.open and not question.open[0].conjunction.multipliers else NEVER
        )

    def step(self, question: Question, done: int, budget: Budget) -> PathResult | None:
        first, paths = question.first(budget)
        if (found := first.conjunction.weigh(paths, budget)) is None:
            return None
        if isinstance(found, np.ndarray):
            return Result(found)
        return question.close()


class BeamSearch:
    """A beam that is 8 times as wide at each turn. Cells take turns, so that a hard one hides no easy one."""

    name = "beam-search"

    def cost(self, question: Question, done: int) -> float:
        return question.open[0].width * _pass(question) if question.open else NEVER

    def step(self, question: Question, done: int, budget: Budget) -> PathResult | None:
        first, paths = question.first(budget)
        path, complete = first.conjunction.search(paths, first.width, budget)
        if path is not None:
            return Result(path)
        if complete:
            return question.close()
        first.width, first.paths = 8 * first.width, None if len(question.open) > 1 else paths
        question.open.rotate(-1)
        return None

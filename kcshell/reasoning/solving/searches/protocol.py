"""What every method of search provides, and the loop that runs a list of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from kcshell.budget import Budget
from kcshell.errors import BudgetError

Q = TypeVar("Q")
W = TypeVar("W")
Q_contra = TypeVar("Q_contra", contravariant=True)

NEVER = math.inf
"""The cost of a method that does not apply, or that has no step left."""


@dataclass(slots=True)
class Result(Generic[W]):
    """A witness, or None where there is proved to be none. `settle` names the method, unless the step did."""

    witness: W | None = None
    method: str = ""


class Method(Protocol[Q_contra, W]):
    """One way to answer a kind of question. `done` counts the steps that it has taken on this question."""

    name: str

    def cost(self, question: Q_contra, done: int) -> float:
        """About how many passes over the model the next step takes, or `NEVER`."""

    def step(self, question: Q_contra, done: int, budget: Budget) -> Result[W] | None:
        """Do a bounded amount of work. None leaves the question open."""


def settle(methods: Sequence[Method[Q, W]], question: Q, budget: Budget) -> Result[W]:
    """Take the cheapest step until one answers. A method that runs out of memory gives way to the others.

    A step of at most one pass is taken at once, since comparing costs would take as long.
    A witness is credited to the method that found it, and an absence to the costliest that worked on it.
    """
    done: dict[str, int] = {}
    off, costliest, refusal = budget.without, (-1.0, ""), None
    while True:
        budget.check()
        cost, chosen = NEVER, None
        for method in methods:
            if method.name not in off and (own := method.cost(question, done.get(method.name, 0))) < cost:
                cost, chosen = own, method
                if cost <= 1:
                    break
        if chosen is None:
            raise refusal or BudgetError("every method that could answer this is switched off")
        try:
            result = chosen.step(question, steps := done.get(chosen.name, 0), budget)
        except BudgetError as error:
            refusal = BudgetError(*error.args)  # without the traceback, which holds the step's arrays
            off |= {chosen.name}
            continue
        done[chosen.name] = steps + 1
        costliest = max(costliest, (cost, chosen.name))
        if result is not None:
            result.method = result.method or (costliest[1] if result.witness is None else chosen.name)
            return result

"""A model's or a formula's decisions, posed once so that many instances can be explained."""

from collections.abc import Mapping
from dataclasses import dataclass

from kcshell.arrays import Bools, Ints
from kcshell.budget import Budget
from kcshell.compiler.skeleton import Measure
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.reasoning.distributions import Weighted
from kcshell.reasoning.finding import Boxes, Finder
from kcshell.reasoning.formulas import Decision, Formula
from kcshell.reasoning.problem import pose
from kcshell.reasoning.rows import free_names
from kcshell.reasoning.space import build_space
from kcshell.reasoning.verdicts import CONTRADICTION

Subject = Classifier | Formula


@dataclass(frozen=True)
class Case:
    """One instance: the position of each feature's value, and of its decision among the outcomes."""

    instance: Instance
    positions: Mapping[str, int]
    outcome: int


class Decider:
    """`outcomes` are a model's labels, or False and True. `names` are the features that the subject reads."""

    def __init__(self, subject: Subject, given: Formula, budget: Budget) -> None:
        self.subject = subject
        self.outcomes: tuple[str | bool, ...] = (False, True)
        if isinstance(subject, Classifier):
            self.outcomes = subject.labels
            formulas: list[Formula] = [Decision(subject, label) for label in range(len(subject.labels))]
        else:
            formulas = [~subject, subject]
        self.space = build_space([*formulas, given])
        free = free_names(formulas[0])
        self.names = [name for name in self.space.features if name in free]
        self.problem = pose([*formulas, given], Weighted(self.space, Measure()), budget)
        *self._formulas, self._given = self.problem.formulas
        self.boxes = Boxes(self.problem)
        self._finders: dict[tuple[int, bool], Finder] = {}
        self._assumed = (
            Finder(self.problem, self._given, budget) if given.operands or free_names(given) else None
        )

    def finder(self, outcome: int, wanted: bool, budget: Budget) -> Finder:
        """Finds the inputs that satisfy the assumptions, with this outcome or with any other."""
        if len(self.outcomes) == 2 and wanted:
            outcome, wanted = 1 - outcome, False
        if (outcome, wanted) not in self._finders:
            formula = self._formulas[outcome] if wanted else ~self._formulas[outcome]
            self._finders[outcome, wanted] = Finder(self.problem, formula & self._given, budget)
        return self._finders[outcome, wanted]

    def exception(self, case: Case, box: Bools, budget: Budget) -> Ints | None:
        """An input in the box that satisfies the assumptions and is decided otherwise."""
        return self.finder(case.outcome, False, budget).find(box, budget)

    def case(self, instance: Instance, budget: Budget) -> Case:
        positions = self.space.encode(instance, self.names)
        if self._assumed:
            present = self.space.encode(instance, [name for name in self.space.features if name in instance])
            if self._assumed.find(self.boxes.fixing(present), budget) is None:
                possible = self._assumed.find(self.boxes.fixing({}), budget) is not None
                raise KcshellError(
                    "the instance breaks what is assumed or given" if possible else CONTRADICTION
                )
        if isinstance(self.subject, Classifier):
            own = {feature.name: feature.index(instance[feature.name]) for feature in self.subject.features}
            return Case(instance, positions, int(self.subject.decide(own, 1)[0]))
        box = self.boxes.fixing(positions)
        return Case(instance, positions, int(self.finder(1, True, budget).find(box, budget) is not None))

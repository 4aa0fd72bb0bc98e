"""A model's or a formula's decisions, encoded once so that many instances can be explained."""

import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from kcshell.budget import Budget
from kcshell.errors import BudgetError, ExcludedError, KcshellError, UnsettledError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature, Instance
from kcshell.models.sums import Comparison, Term
from kcshell.models.table import Table
from kcshell.reasoning.encoding.grounding import GroundComparison, GroundDiagram, conjuncts
from kcshell.reasoning.encoding.numbers import search_space
from kcshell.reasoning.encoding.ordering import encode_for_search
from kcshell.reasoning.encoding.space import Space
from kcshell.reasoning.explaining.irrelevant_features import Influences
from kcshell.reasoning.explaining.rivals import Inputs, Rivals, outline
from kcshell.reasoning.formulas import Decision, Formula, Not, Subject, all_of, outcome_formulas
from kcshell.reasoning.queries.consistency import CONTRADICTION
from kcshell.reasoning.results import Condition
from kcshell.reasoning.solving.compiled_cases import CompiledCases, holds_compiled
from kcshell.reasoning.solving.rows import free_names
from kcshell.reasoning.solving.witness_search import Boxes, WitnessSearch

T = TypeVar("T")


@dataclass(frozen=True)
class Case:
    """One instance: the position of each feature's value, and of its decision among the outcomes."""

    instance: Instance
    positions: Mapping[str, int]
    outcome: int


class Explainer:
    """`outcomes` are a model's labels, or False and True. `names` are the features that the subject reads.

    It keeps neither its subject nor `given` alive, so that a cache of explainers does not.
    """

    def __init__(self, subject: Subject, given: Formula, budget: Budget) -> None:
        self._subject, self._conjuncts = weakref.ref(subject), [*map(weakref.ref, conjuncts(given))]
        self.outcomes = subject.labels if isinstance(subject, Classifier) else (False, True)
        formulas = outcome_formulas(subject)
        self.space = search_space([*formulas, given])
        self.constrained, free = free_names(given), free_names(formulas[0])
        self.names = [name for name in self.space.features if name in free]
        decision = _decision_in(formulas[0])
        self._compiled = holds_compiled(budget, *formulas)
        outlines = (
            [outline(decision.model)] if decision is not None and len(decision.model.labels) > 2 else []
        )
        self.problem = encode_for_search([*(outlines or formulas), given], self.space, budget)
        *self._formulas, self._given = self.problem.formulas
        self.boxes = Boxes(self.problem)
        self._rivals = Rivals(self.problem, budget) if outlines else None
        self._finders: dict[tuple[int, bool], WitnessSearch] = {}
        self._influences: dict[int, Influences] = {}
        self._truth: WitnessSearch | None = None
        self._assumed: WitnessSearch | None = None

    @property
    def subject(self) -> Subject:
        subject = self._subject()
        assert subject is not None
        return subject

    def assumes(self, given: Formula) -> bool:
        return tuple(part() for part in self._conjuncts) == conjuncts(given)

    def formula(self, outcome: int) -> Formula:
        """The inputs with this outcome."""
        if isinstance(subject := self.subject, Classifier):
            return Decision(subject, outcome)
        return subject if outcome else ~subject

    def inputs(self, outcome: int, wanted: bool, budget: Budget) -> Inputs:
        """The inputs that satisfy the assumptions, with this outcome or with any other."""
        if self._rivals and (decision := _decision_in(own := self.formula(outcome))) is not None:
            return self._rivals.inputs(decision.model, decision.label, wanted == (decision is own), budget)
        if len(self.outcomes) == 2 and wanted:
            outcome, wanted = 1 - outcome, False
        if (outcome, wanted) not in self._finders:
            formula = self._formulas[outcome] if wanted else ~self._formulas[outcome]
            compiled = self._cases(self.formula(outcome) if wanted else ~self.formula(outcome), budget)
            self._finders[outcome, wanted] = WitnessSearch(
                self.problem, formula & self._given, budget, compiled
            )
        return Inputs.of(self._finders[outcome, wanted])

    def _cases(self, formula: Formula, budget: Budget) -> CompiledCases | None:
        """The formula and the assumptions, as the subject's compiled values give them."""
        given = [part for reference in self._conjuncts if (part := reference()) is not None]
        if not self._compiled or len(given) < len(self._conjuncts):
            return None
        return CompiledCases.of(all_of([formula, *given]), self.space, budget, self.problem.layout)

    def counterexamples(self, case: Case, budget: Budget) -> Inputs:
        """The inputs that satisfy the assumptions and are decided otherwise."""
        return self.inputs(case.outcome, False, budget)

    def case(self, instance: Instance, budget: Budget) -> Case:
        positions = positions_in(self.space, instance, self.names)
        if self._conjuncts:
            self._require_allowed(instance, budget)
        return Case(instance, positions, self.outcome(instance, budget))

    def _require_allowed(self, instance: Instance, budget: Budget) -> None:
        self._assumed = self._assumed or WitnessSearch(self.problem, self._given, budget)
        present = positions_in(
            self.space, instance, [name for name in self.space.features if name in instance]
        )
        if self._assumed.find(self.boxes.fixing(present), budget) is None:
            if self._assumed.find(self.boxes.fixing({}), budget) is None:
                raise KcshellError(CONTRADICTION)
            raise ExcludedError("the instance breaks what is assumed or given")

    def outcome(self, instance: Instance, budget: Budget) -> int:
        """The true decision on an instance, whatever is assumed."""
        if isinstance(model := self.subject, Classifier):
            return int(model.decide(_as_read(model, instance), 1)[0])
        if (decision := _decision_in(model)) is not None:
            label = decision.model.decide(_as_read(decision.model, instance), 1)[0]
            return int((label == decision.label) == (decision is model))
        if self._truth is None:
            compiled = (
                CompiledCases.of(model, self.space, budget, self.problem.layout) if self._compiled else None
            )
            self._truth = WitnessSearch(self.problem, self._formulas[1], budget, compiled)
        return int(
            self._truth.find(self.boxes.fixing(self.space.encode(instance, self.names)), budget) is not None
        )

    def irrelevant(self, case: Case, budget: Budget) -> set[str]:
        """Features that are in no AXp and no CXp, as their own tables show."""
        if not isinstance(model := self.subject, Classifier) or self.space.ignored:
            return set()
        if case.outcome not in self._influences:
            if len(self._influences) > 1:
                self._influences.popitem()
            try:
                self._influences[case.outcome] = Influences(model, case.outcome, budget)
            except BudgetError:
                budget.check()
                return set()
        return self._influences[case.outcome].irrelevant(_as_read(model, case.instance)) - self.constrained

    def condition(self, name: str, values: tuple[str, ...], own: str) -> Condition:
        """That the feature has one of these values, in a form that stays true of every number.

        A range is wrong if the query tests for single numbers. A single number is, if the instance's `own` is
        only read as it.
        """
        feature = self.space.features[name]
        others = (own,) if feature.numbers and feature.find(own) is None else ()
        if name in self.space.tested and feature.numbers:
            return Condition(Feature(name, (*feature.values, *others)), (*values, *others))
        if others:
            ascending = (feature.values[i] for i in feature.ascending)
            feature = Feature(
                name, (*ascending, *feature.values[len(feature.intervals) :]), cuts=feature.boundaries
            )
        return Condition(feature, values)

    def position(self, outcome: str) -> int:
        labels = (
            self.subject.target
            if isinstance(self.subject, Classifier)
            else Feature("the formula", ("false", "true"))
        )
        return labels.index(outcome)

    def _within(self, case: Case, radius: int, budget: Budget) -> Formula:
        """The inputs that differ from the case in at most `radius` features."""
        arities, radius = self.space.arities, min(radius, len(case.positions))
        terms = (
            Term((name,), (np.arange(arities[name]) == at) - np.int64(1))
            for name, at in case.positions.items()
        )
        close = GroundComparison(Comparison(radius, tuple(terms)))
        if self.problem.wide or self.problem.loose:
            return close
        return GroundDiagram(
            self.problem.layout.names, self.problem.exact(close, budget.memory / 100, budget)
        )

    def near(self, finder: WitnessSearch, case: Case, radius: int, budget: Budget) -> WitnessSearch:
        return WitnessSearch(self.problem, finder.formula & self._within(case, radius, budget), budget)

    def has_neighbour(self, case: Case, radius: int, budget: Budget) -> bool:
        """Whether the assumptions allow another input within the radius."""
        others = self._given & self._within(case, radius, budget) & ~self._within(case, 0, budget)
        return WitnessSearch(self.problem, others, budget).find(self.boxes.fixing({}), budget) is not None


def positions_in(space: Space, instance: Instance, names: Sequence[str]) -> dict[str, int]:
    """`space.encode`. A value that the space lacks is a fault of one row, and a name is one of all rows."""
    try:
        return space.encode(instance, names)
    except KcshellError as error:
        if all(name in instance for name in names):
            raise UnsettledError(str(error)) from error
        raise


def _decision_in(formula: Formula) -> Decision | None:
    """The formula, or what it negates, if that is a model's decision."""
    body = formula.body if isinstance(formula, Not) else formula
    return body if isinstance(body, Decision) else None


def _as_read(model: Classifier, instance: Instance) -> dict[str, int]:
    return {feature.name: feature.index(instance[feature.name], nearest=True) for feature in model.features}


_latest: weakref.WeakKeyDictionary[Subject, Explainer] = weakref.WeakKeyDictionary()


def explainer_for(subject: Subject, given: Formula, budget: Budget) -> Explainer:
    """A subject's latest explainer lasts as long as it does, so that further instances cost little."""
    if subject not in _latest or not _latest[subject].assumes(given):
        _latest.pop(subject, None)
        _latest[subject] = Explainer(subject, given, budget)
    return _latest[subject]


def each_row(table: Table, answer: Callable[[Instance], T], budget: Budget) -> Iterator[T]:
    """An error names its row."""
    if not len(table):
        raise KcshellError("the table has no rows")
    for index in range(len(table)):
        budget.check()
        budget.progress(f"row {index:,} of {len(table):,}")
        try:
            yield answer(table.row(index))
        except BudgetError:
            raise
        except KcshellError as error:
            row = table.identities.at(index)
            raise KcshellError(f"{row}: {error}" if len(table) > 1 else str(error)) from error

"""Find an input that satisfies a formula as the user wrote it, and check it on the true classifiers."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from kcshell.arrays import Bools
from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.models.classifier import IMPOSSIBLE, Classifier
from kcshell.models.features import Instance
from kcshell.models.prediction import Prediction
from kcshell.models.sums import RANGE
from kcshell.models.table import Table
from kcshell.reasoning.compiled import Compiled, DiagramFormula, compiled_operands
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.encoding.ordering import encode_for_search
from kcshell.reasoning.encoding.space import Space, reading_parts, timed
from kcshell.reasoning.formulas import (
    Decision,
    Exists,
    Formula,
    all_of,
    features_named_by,
    models_in,
    subformulas,
)
from kcshell.reasoning.results import Witness
from kcshell.reasoning.solving.compiled_cases import DD, QUICK_JOIN_NODES, CompiledCases, nodes_in
from kcshell.reasoning.solving.rows import RowEvaluator
from kcshell.reasoning.solving.searches.protocol import NEVER, Method, Result, settle
from kcshell.reasoning.solving.searches.questions import PathResult
from kcshell.reasoning.solving.witness_search import Boxes, WitnessSearch

_TRIAL_CELLS = 2_000_000
"""At most this many cells of real rows are tried before a search."""


InputResult = Result[Instance]


class Sought(NamedTuple):
    """A formula before it is encoded. `models` are those whose rows are worth trying."""

    formula: Formula
    space: Space
    models: Sequence[Classifier]
    compiled: bool


class CompiledValues:
    """A path in a compiled value's lower diagram is a witness, and none in its upper one is a proof."""

    name = DD

    def cost(self, question: Sought, done: int) -> float:
        """The second step joins large diagrams, if no row was a witness."""
        if not question.compiled or done > 1:
            return NEVER
        if not done:
            return 0.5
        operands = compiled_operands(question.formula)
        exact = all(part.exact for part in operands if isinstance(part, Compiled))
        large = QUICK_JOIN_NODES <= nodes_in(question.formula) < math.inf
        return 5 if exact and large and len(operands) > 1 else NEVER

    def step(self, question: Sought, done: int, budget: Budget) -> InputResult | None:
        cases = CompiledCases.of(
            question.formula, question.space, budget, None, math.inf if done else QUICK_JOIN_NODES
        )
        found = cases.search(None, budget) if cases else None
        return _decoded(found, question.space, question.space.layout.names) if found else None


def satisfying_rows(table: Table, formula: Formula, budget: Budget) -> Bools:
    """Later conjuncts see only the rows that are left, which under many constraints are soon few."""
    rows, numbers, left = RowEvaluator(table, budget), np.arange(len(table)), np.ones(len(table), np.bool_)
    for part in sorted(conjuncts(formula), key=lambda part: isinstance(part, Decision)):
        if not (count := np.count_nonzero(left)):
            break
        if count < len(left) // 16:
            rows, numbers, left = RowEvaluator(rows.table.select(left), budget), numbers[left], left[left]
        left &= rows.holds(part)
    satisfying = np.zeros(len(table), np.bool_)
    satisfying[numbers] = left
    return satisfying


class TrainingRows:
    """A real row is the most telling witness, and needs no encoding."""

    name = "training-rows"

    def cost(self, question: Sought, done: int) -> float:
        return 1 if question.models and not done else NEVER

    def step(self, question: Sought, done: int, budget: Budget) -> InputResult | None:
        for table in self.tables(question, _TRIAL_CELLS // len(question.space.features)):
            for row in np.flatnonzero(satisfying_rows(table, question.formula, budget))[:1]:
                return Result(table.row(int(row)))
        return None

    def tables(self, question: Sought, most: int) -> Iterator[Table]:
        features = question.space.features
        for training in dict.fromkeys(model.training for model in question.models if model.training):
            if features.keys() <= training.by_name.keys():
                table = Table(tuple(map(training.column, features))).select(slice(most))
                known = [column.encode(features[column.name]) >= 0 for column in table.columns]
                yield table.select(np.logical_and.reduce(known))


class EncodedQuery:
    """Encode the formula, and ask the methods of `witness_search`."""

    name = "encoded"

    def cost(self, question: Sought, done: int) -> float:
        return 10

    def step(self, question: Sought, done: int, budget: Budget) -> InputResult:
        return search_input(question.formula, question.space, budget)


METHODS: list[Method[Sought, Instance]] = [
    CompiledValues(),
    TrainingRows(),
    EncodedQuery(),
]


def solve(formula: Formula, space: Space, budget: Budget) -> InputResult:
    """An input that satisfies the formula, a training row if one does, or else no witness."""
    parts = list(timed(subformulas(formula), budget))
    tried = space.features and not any(isinstance(part, Exists) for part in parts)
    models = models_in(*reading_parts(parts)) if tried else ()
    compiled = any(isinstance(part, Compiled | DiagramFormula) for part in parts)
    return settle(METHODS, Sought(formula, space, models, compiled), budget)


def find_input(formula: Formula, space: Space, budget: Budget) -> Instance | None:
    """The same, without the method."""
    return solve(formula, space, budget).witness


def search_input(formula: Formula, space: Space, budget: Budget) -> InputResult:
    """As `solve`, without trying rows."""
    problem = encode_for_search([formula], space, budget)
    boxes = Boxes(problem)
    found = WitnessSearch(problem, problem.formulas[0], budget).solve(boxes.fixing({}), budget)
    return _decoded(found, space, boxes.names)


def _decoded(found: PathResult, space: Space, names: Sequence[str]) -> InputResult:
    if found.witness is not None:
        return Result(
            space.decode(dict(zip(names, found.witness.tolist(), strict=True))), method=found.method
        )
    return Result(None, found.method)


def with_known_values(
    found: Sequence[Instance], space: Space, search: Callable[[Formula], Sequence[Instance] | None]
) -> Sequence[Instance]:
    """The inputs of a witness, or those of another that has known numbers wherever it can.

    `search` looks for one whose inputs also satisfy a formula.
    """
    kept: list[Formula] = []
    with suppress(BudgetError):
        for name, own in space.known.items():
            known = all(own.find(instance[name]) is not None for instance in found)
            if better := found if known else search(all_of([*kept, space.has_known(name)])):
                found = better
                kept.append(space.has_known(name))
    return found


def _predicted(model: Classifier, instance: Instance) -> Prediction | None:
    """The decision, if the model knows every value. For one input, numpy's calls cost more than the sums."""
    positions: dict[str, Any] = {
        feature.name: feature.find(instance[feature.name]) for feature in model.features
    }
    if None in positions.values():
        return None
    entries = [table[tuple(map(positions.get, scope))].tolist() for scope, table in model.scores.tables]
    sums = map(sum, zip(model.scores.bias.tolist(), *entries, strict=True))
    totals = [IMPOSSIBLE if total < -RANGE else total for total in sums]
    impossible = np.array([max(totals) == IMPOSSIBLE])
    return Prediction(model.labels, model.best(np.array([totals])), np.empty((1, 0)), impossible, {})


def checked_witness(
    instance: Instance, formula: Formula, budget: Budget, space: Space | None = None
) -> Witness:
    """Evaluate the formula on the instance afresh, by the true classifiers."""
    parts = list(subformulas(formula))
    models = models_in(*reading_parts(parts))
    known = {model: own for model in models if (own := _predicted(model, instance))}
    cells = instance
    if len(known) == len(models) and not any(isinstance(part, (Exists, DiagramFormula)) for part in parts):
        cells = {feature.name: instance[feature.name] for feature in features_named_by(parts)}
    rows = RowEvaluator(Table.of_one(cells or dict(islice(instance.items(), 1))), budget, space)
    rows.predictions.update(known)
    if not rows.holds(formula)[0]:
        raise AssertionError(f"the witness {instance} does not satisfy its formula")
    found = [(model, rows.prediction(model)) for model in models]
    return Witness(
        instance=instance,
        decisions=tuple((model, model.labels[prediction.decisions[0]]) for model, prediction in found),
        impossible=any(prediction.impossible[0] for _, prediction in found),
    )

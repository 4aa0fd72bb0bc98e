"""Formulas on the rows of a table, by the true classifiers."""

from collections.abc import Hashable
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np

from kcshell.arrays import Bools, Indices
from kcshell.budget import Budget
from kcshell.compiler.primitives import distinct_rows
from kcshell.errors import KcshellError, suggestion
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.prediction import Prediction, predict, require_readable
from kcshell.models.spelling import MISSING
from kcshell.models.table import Table
from kcshell.reasoning.compiled import DiagramFormula
from kcshell.reasoning.encoding.numbers import search_space, with_numbers
from kcshell.reasoning.encoding.ordering import encode_for_search
from kcshell.reasoning.encoding.space import Space, UnreadValueError, build_space, members, readers_in
from kcshell.reasoning.formulas import (
    Decision,
    Exists,
    Formula,
    Member,
    Not,
    Threshold,
    Xor,
    models_in,
    subformulas,
)
from kcshell.reasoning.results import Probability
from kcshell.reasoning.solving.witness_search import Boxes, WitnessSearch


class RowEvaluator:
    """Evaluates formulas on one table. A model sums out the values that it does not know.

    A quantifier ranges over the values in the query's `space`, as it does in a search.
    """

    def __init__(self, table: Table, budget: Budget, space: Space | None = None) -> None:
        self.table, self.budget, self.space = table, budget, space
        self.predictions: dict[Classifier, Prediction] = {}
        self._done: dict[Formula, Bools] = {}
        self._tests: dict[Hashable, Bools] = {}  # by the identity of a feature that `_done` keeps alive

    def prediction(self, model: Classifier) -> Prediction:
        if model not in self.predictions:
            self.predictions[model] = predict(model, self.table, self.budget)
        return self.predictions[model]

    @property
    def notes(self) -> tuple[str, ...]:
        unknown = {name: rows for found in self.predictions.values() for name, rows in found.unknown.items()}
        listed = ", ".join(f"{name} in {rows} rows" for name, rows in unknown.items())
        return (f"values that a model does not know were summed out: {listed}",) if unknown else ()

    @property
    def outside(self) -> Bools:
        """The rows in which a model has summed out a value so far."""
        marks = (found.outside for found in self.predictions.values() if found.outside is not None)
        return np.logical_or.reduce([np.zeros(len(self.table), np.bool_), *marks])  # type: ignore[no-any-return]

    def holds(self, formula: Formula) -> Bools:
        if formula not in self._done:
            self.budget.check()
            self._done[formula] = self._evaluate(formula)
        return self._done[formula]

    def _evaluate(self, formula: Formula) -> Bools:
        match formula:
            case Not():
                return ~self.holds(formula.body)
            case Member(feature=feature):
                if (key := (id(feature), formula.texts, formula.intervals)) not in self._tests:
                    column = self.table.column(feature.name)
                    self._tests[key] = members(formula, column.texts).take(column.codes)
                return self._tests[key]
            case Decision():
                return np.equal(self.prediction(formula.model).decisions, formula.label)
            case Threshold(features=features):
                return formula.comparison.holds({f.name: self._codes(f) for f in features}, len(self.table))
            case DiagramFormula(features=features, diagram=diagram):
                codes = {level: self._codes(features[level]) for level in diagram.layers}
                return diagram.holds(codes, len(self.table))
            case Exists():
                return self._exists(formula)
            case Xor():
                return self.holds(formula.left) ^ self.holds(formula.right)
        truth = np.ones(len(self.table), np.bool_)
        for part in formula.operands:
            truth &= self.holds(part)
        return truth

    def _codes(self, feature: Feature) -> Indices:
        column = self.table.column(feature.name)
        codes = column.encode(feature) if feature.catch_all is None else column.read(feature)
        for row in np.flatnonzero(codes < 0)[:1]:
            text = column.texts[column.codes[row]]
            raise UnreadValueError(
                f'"{feature.name}" has no value "{text}"{suggestion(text, feature.values)}'
            )
        return codes

    def _space_of(self, formula: Exists) -> Space:
        """A free feature takes any number. If no model reads it, it gets only the compared cuts, for a row's
        bin may span others."""
        own = build_space([formula]).features
        query = self.space.features if self.space else {}
        bound = {f.name for part in subformulas(formula) if isinstance(part, Exists) for f in part.features}
        readers = readers_in(formula)
        for name in sorted(own.keys() - bound - {feature.name for feature in readers}):
            versions = own[name], query.get(name, own[name])
            if any(version.cuts is not None for version in versions):
                readers.append(Feature.binned(name, (), missing=any(MISSING in v.values for v in versions)))
        space = with_numbers(
            build_space([formula], readers), [formula], readers, own, varied=own.keys() - bound
        )
        return replace(
            space, features={**space.features, **{name: query[name] for name in bound & query.keys()}}
        )

    def _exists(self, formula: Exists) -> Bools:
        space = self._space_of(formula)
        free = [space.features[name] for name in sorted(free_names(formula))]
        codes = [np.zeros(len(self.table), np.int32), *(self.table.column(f.name).encode(f) for f in free)]
        truth, unread = np.zeros(len(self.table), np.bool_), (cells := np.column_stack(codes)).min(1) < 0
        if unread.any():
            truth[unread] = self._by_cases(formula, space, self.table.select(unread))
        problem = encode_for_search([formula.body], space, self.budget)
        finder, boxes = WitnessSearch(problem, problem.formulas[0], self.budget), Boxes(problem)
        distinct, numbers = distinct_rows(cells[~unread])
        fixings = (dict(zip((f.name for f in free), row[1:], strict=True)) for row in distinct.tolist())
        found = [finder.find(boxes.fixing(fixing), self.budget) is not None for fixing in fixings]
        truth[~unread] = np.array(found, np.bool_)[numbers]
        return truth

    def _by_cases(self, formula: Exists, space: Space, table: Table) -> Bools:
        """A search cannot sum a value out, so these rows are tried with each value of the quantifier."""
        truth, names = np.zeros(len(table), np.bool_), [feature.name for feature in formula.features]
        for values in product(*(space.features[name].values for name in names)):
            case = table.with_values(dict(zip(names, values, strict=True)))
            truth |= RowEvaluator(case, self.budget, space).holds(formula.body)
            if truth.all():
                break
        return truth


def free_names(formula: Formula) -> set[str]:
    """The features that a formula reads outside of any quantifier over them."""
    done: dict[Formula, set[str]] = {}

    def free(part: Formula) -> set[str]:
        if part not in done:
            names = {name for operand in part.operands for name in free(operand)}
            match part:
                case Exists():
                    names -= {feature.name for feature in part.features}
                case Member():
                    names = {part.feature.name}
                case Decision():
                    names = {feature.name for feature in part.model.features}
                case Threshold() | DiagramFormula():
                    names = {feature.name for feature in part.features}
            done[part] = names
        return done[part]

    return free(formula)


def rows_for(table: Table, budget: Budget, *formulas: Formula) -> RowEvaluator:
    """Evaluates these formulas on a user's table, which their models must be able to read."""
    for model in models_in(*formulas):
        require_readable(model, table)
    # Only quantifiers need a common space, and models with no value in common have none.
    quantified = any(isinstance(part, Exists) for part in subformulas(*formulas))
    return RowEvaluator(table, budget, search_space(formulas) if quantified else None)


def holds_in(formula: Formula, table: Table, budget: Budget) -> Bools:
    return rows_for(table, budget, formula).holds(formula)


def share_of_rows(formula: Formula, given: Formula, table: Table, budget: Budget) -> Probability:
    rows = rows_for(table, budget, formula, given)
    kept = rows.holds(given)
    if not kept.any():
        raise KcshellError("no row of the table satisfies what is assumed or given")
    share = Fraction(int(rows.holds(formula)[kept].sum()), int(kept.sum()))
    return Probability.of(share, under=table, notes=rows.notes)

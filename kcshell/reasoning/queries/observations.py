"""A classifier's decision on a partial instance: now, after one more observation, or after many."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from kcshell.arrays import Floats, Ints
from kcshell.budget import Budget
from kcshell.errors import UnsettledError
from kcshell.models.classifier import IMPOSSIBLE, Classifier, Distribution, Scores
from kcshell.models.factors import ROUNDOFF, Factor
from kcshell.models.features import Feature, Instance
from kcshell.models.inference.bucket_trees import BucketTree
from kcshell.models.inference.elimination import elimination_order, sum_out
from kcshell.models.inference.missing_values import averaged, network_for, partial_scores, value_shares
from kcshell.models.prediction import NO_VALUE, close_calls, predict
from kcshell.models.table import Table

_BYTES_PER_CELL = 48
_AVERAGING_ERROR = 1e-12


class Observations:
    """`codes` has the position of each value of the instance that the model reads, as `predict` does."""

    def __init__(self, model: Classifier, instance: Instance, budget: Budget) -> None:
        self.model, self.instance, self.budget = model, instance, budget
        read = {f.name: f.read(instance[f.name]) for f in model.features if f.name in instance}
        self.codes = {name: code for name, code in read.items() if code is not None}
        self.unobserved = {f.name: f for f in model.features if f.name not in self.codes}
        if self.unobserved:
            network_for(model, next(iter(self.unobserved)))  # raises if there is none
        self._joint = _restricted(model.distribution.factors, self.codes) if model.distribution else []

    @cached_property
    def joints(self) -> dict[str, Floats]:
        """log P(value, label, evidence) for each unobserved feature, shape (values, labels)."""
        arities = {name: feature.arity for name, feature in self.unobserved.items()}
        return _marginals(self._joint, arities, self.model.target, self.budget)

    @cached_property
    def decision(self) -> int:
        """The position of the label. Evidence of probability zero is an error."""
        model, first = self.model, next(iter(self.joints.values()), None)
        if self._joint and (self._joint[0].logs if first is None else first).max() == -np.inf:
            raise UnsettledError("this instance is impossible: the model gives its values probability 0")
        if first is None:
            return int(model.decide(self.codes, 1)[0])
        logs = np.logaddexp.reduce(first)[None] if model.is_generative else self._averages[0]
        return int(self._decide(logs, [{}])[0])

    def _decide(self, logs: Floats, additions: Sequence[Instance]) -> Ints:
        """The decisions on the instance with each addition. Close calls are left to `predict` itself."""
        model = self.model
        decisions = model.decide_logs(logs)
        if len(close := np.flatnonzero(close_calls(model, logs))):
            self.budget.reserve(64 * len(close) * len(model.features), "deciding the close calls")
            now = {f.name: self.instance.get(f.name, NO_VALUE) for f in model.features}
            rows = Table.of([{**now, **additions[i]} for i in close.tolist()], list(now))
            decisions[close] = predict(model, rows, self.budget).decisions
        return decisions

    @cached_property
    def _averages(self) -> tuple[Floats, dict[str, Floats]]:
        """The scores of a model that is not generative: now, and at each value of each unobserved feature."""
        ends = np.cumsum([1, *(feature.arity for feature in self.unobserved.values())])
        self.budget.reserve(16 * int(ends[-1]) * len(self.model.features), "scoring each observation")
        codes = {f.name: np.full(ends[-1], self.codes.get(f.name, -1), np.int32) for f in self.model.features}
        for name, start, end in zip(self.unobserved, ends, ends[1:], strict=False):
            codes[name][start:end] = np.arange(end - start)
        now, *later = np.split(partial_scores(self.model, codes, np.arange(ends[-1]), self.budget), ends[:-1])
        return now, dict(zip(self.unobserved, later, strict=True))

    def next_decisions(self, names: Sequence[str]) -> dict[str, Ints]:
        """For each of these features, the decision at each value if it alone is observed."""
        if not names:
            return {}
        scores = self.joints if self.model.is_generative else self._averages[1]
        additions = [{name: value} for name in names for value in self.unobserved[name].values]
        decisions = self._decide(np.concatenate([scores[name] for name in names]), additions)
        return dict(zip(names, np.split(decisions, np.cumsum([len(scores[n]) for n in names])), strict=False))

    def classifier(self, names: Sequence[str]) -> Classifier:
        """The decision once these features are observed too, with their distribution given the evidence."""
        model, rest = self.model, self.unobserved.keys() - set(names)
        joint = self._joint
        if rest:
            hidden = {name: f.arity for name, f in self.unobserved.items() if name in rest}
            arities = {name: f.arity for name, f in self.unobserved.items()}
            steps = elimination_order([factor.scope for factor in joint], list(hidden), arities)
            size = _BYTES_PER_CELL * len(model.labels) * steps.cells
            self.budget.reserve(size, "summing out the features that --observe leaves out")
            joint = _restricted(sum_out(joint, steps.order, self.budget), {})
        factors = weights = tuple(joint)
        if not model.is_generative:
            factors = tuple(_restricted(self._averaged(rest) if rest else model.factors, self.codes))
        return Classifier(
            model.target,
            tuple(self.unobserved[name] for name in names),
            factors,
            model.distribution and Distribution(model.network, weights),
            model.threshold if rest else None,
            model.ties,
            points=None if rest else _restricted_scores(model.scores, self.codes),
        )

    def _averaged(self, names: Iterable[str]) -> list[Factor]:
        """The model's score, with each of these features drawn from its own marginal."""
        shares = {name: value_shares(self.model, name, self.budget) for name in names}
        means = [averaged(factor, shares) for factor in self.model.factors]
        return [*means, Factor((), np.zeros(1), _AVERAGING_ERROR)]


def _cut(scope: tuple[str, ...], codes: Mapping[str, int]) -> tuple[tuple[str, ...], tuple[int | slice, ...]]:
    """What is left of a scope, and the index that fixes the others."""
    return tuple(n for n in scope if n not in codes), tuple(codes.get(n, slice(None)) for n in scope)


def _restricted(factors: Iterable[Factor], codes: Mapping[str, int]) -> list[Factor]:
    """The factors at these values. Those with no feature left become one, which comes first."""
    kept, constants, error = [], [np.zeros(1)], 0.0
    for factor in factors:
        scope, index = _cut(factor.scope, codes)
        if not scope:
            constants.append(factor.logs[index])
            error += factor.error + 5 * ROUNDOFF * (factor.extent + 1)
        elif scope == factor.scope:
            kept.append(factor)
        else:
            kept.append(Factor(scope, np.ascontiguousarray(factor.logs[index]), factor.error))
    labels = max(map(len, constants))
    rows = (row.tolist() * (labels // len(row)) for row in constants)
    return [Factor((), np.array([math.fsum(column) for column in zip(*rows, strict=True)]), error), *kept]


def _restricted_scores(scores: Scores, codes: Mapping[str, int]) -> Scores:
    """The same for the integer scores, so that no decision changes by rounding them again."""
    kept, constants = [], [np.zeros_like(scores.bias)]
    for whole, table in scores.tables:
        scope, index = _cut(whole, codes)
        if scope:
            kept.append((scope, table[index]))
        else:
            constants.append(table[index])
    rows = np.array(constants)
    total = np.where((rows == IMPOSSIBLE).any(axis=0), IMPOSSIBLE, rows.sum(axis=0))
    return Scores(scores.scale, scores.bias, (((), total), *kept))


def _marginals(
    factors: Sequence[Factor], arities: Mapping[str, int], target: Feature, budget: Budget
) -> dict[str, Floats]:
    """For each variable, the factors' product with the others summed out, shape (values, labels)."""
    if not arities:
        return {}
    order = elimination_order([factor.scope for factor in factors], list(arities), arities).order
    tables = [
        ((*f.scope, target.name), f.logs) if f.logs.shape[-1] > 1 else (f.scope, f.logs[..., 0])
        for f in factors
    ]
    tables.append(((target.name,), np.zeros(target.arity)))
    tree, columns = BucketTree(tables, [*order, target.name]), []
    for label in range(target.arity):
        done = tree.eliminate(tree.allowing({target.name: np.arange(target.arity) == label}), budget)
        with np.errstate(divide="ignore"):
            columns.append(np.log(tree.marginals(done, budget)) + done.log_total)
    logs = np.stack(columns, axis=1)
    return {name: logs[tree.slices[name]] for name in arities}

"""What a classifier makes of a partial instance: its decision now, after one more observation, or after many.

The joint probabilities of all unobserved features come from one pass up a bucket tree and one down it
(Kask, Dechter, Larrosa and Dechter, 2005).
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, reduce

import numpy as np

from kcshell.arrays import Floats, Ints
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.classifier import IMPOSSIBLE, Classifier, Distribution, Scores
from kcshell.models.factors import ROUNDOFF, Factor
from kcshell.models.features import Instance
from kcshell.models.inference.elimination import elimination_order, sum_out
from kcshell.models.inference.missing_values import averaged, partial_scores
from kcshell.models.spelling import MISSING

_BYTES_PER_CELL = 24
_AVERAGING_ERROR = 1e-12


class Observations:
    """`codes` has the position of each value of the instance that the model reads, as `predict` does."""

    def __init__(self, model: Classifier, instance: Instance, budget: Budget) -> None:
        self.model, self.instance, self.budget = model, instance, budget
        read = {f.name: f.read(instance[f.name]) for f in model.features if f.name in instance}
        self.codes = {name: code for name, code in read.items() if code is not None}
        self.unobserved = {f.name: f for f in model.features if f.name not in self.codes}
        for name in self.unobserved if model.distribution is None else ():
            known = "" if instance.get(name, MISSING) == MISSING else " that it knows"
            model.require_distribution(f'it decides nothing until "{name}" has a value{known}')
        self._joint = _restricted(model.distribution.factors, self.codes) if model.distribution else []

    @cached_property
    def joints(self) -> dict[str, Floats]:
        """log P(value, label, evidence) for each unobserved feature, shape (values, labels)."""
        return self._joints(self._joint, self.unobserved)

    def _joints(self, factors: Sequence[Factor], names: Iterable[str]) -> dict[str, Floats]:
        wanted = set(names)
        arities = {f.name: f.arity for f in self.model.features if f.name in wanted}
        return _marginals(factors, arities, len(self.model.labels), self.budget)

    @cached_property
    def decision(self) -> int:
        """The position of the label. Evidence of probability zero is an error."""
        model, first = self.model, next(iter(self.joints.values()), None)
        logs = np.logaddexp.reduce(first) if first is not None else np.zeros(1)
        if first is None and self._joint:
            logs = self._joint[0].logs
        if np.max(logs) == -np.inf:
            raise KcshellError("this instance is impossible: the model gives its values probability 0")
        if first is None:
            return int(model.decide(self.codes, 1)[0])
        return int(model.decide_logs(logs[None] if model.is_generative else self._averages[0])[0])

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
        if len(self.unobserved) <= 1:  # a whole instance is decided by the integer scores
            values = {name: np.arange(self.unobserved[name].arity, dtype=np.int32) for name in names}
            return {n: self.model.decide({**self.codes, n: v}, len(v)) for n, v in values.items()}
        scores = self.joints if self.model.is_generative else self._averages[1]
        decisions = self.model.decide_logs(np.concatenate([scores[name] for name in names]))
        return dict(zip(names, np.split(decisions, np.cumsum([len(scores[n]) for n in names])), strict=False))

    def classifier(self, names: Sequence[str]) -> Classifier:
        """The decision once these features are observed too, with their distribution given the evidence."""
        model, rest = self.model, self.unobserved.keys() - set(names)
        joint = self._joint
        if rest:
            hidden = {name: f.arity for name, f in self.unobserved.items() if name in rest}
            arities = {name: f.arity for name, f in self.unobserved.items()}
            steps = elimination_order([factor.scope for factor in joint], list(hidden), arities)
            size = 2 * _BYTES_PER_CELL * len(model.labels) * steps.cells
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
        priors = self._joints(self.model.require_distribution().factors, [*self.codes, *self.unobserved])
        shares = {name: np.exp(priors[name]).sum(axis=1) for name in names}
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
    factors: Sequence[Factor], arities: Mapping[str, int], labels: int, budget: Budget
) -> dict[str, Floats]:
    """For each variable, the factors' product with the others summed out, shape (values, labels).

    Variables are numbered in the order of elimination and axes are sorted, so a bucket's own comes first.
    """
    order = elimination_order([factor.scope for factor in factors], list(arities), arities).order
    ranks = {name: rank for rank, name in enumerate(order)}
    buckets: list[list[tuple[list[int], Floats]]] = [[] for _ in range(len(order) + 1)]
    for factor in factors:
        axes = [ranks[name] for name in factor.scope]
        logs = factor.logs.transpose(*sorted(range(len(axes)), key=axes.__getitem__), -1)
        buckets[min(axes, default=-1)].append((sorted(axes), logs))
    scopes, beliefs, messages, size = [], [], [], 0
    for rank in range(len(order)):
        scope = sorted({rank}.union(*(own for own, _ in buckets[rank])))
        shape = [arities[order[axis]] for axis in scope]
        size += _BYTES_PER_CELL * labels * math.prod(shape)
        budget.reserve(size, "summing out the unobserved features")
        belief = np.zeros((*shape, labels))
        for own, logs in buckets[rank]:
            belief += logs.reshape(*(n if a in own else 1 for a, n in zip(scope, shape, strict=True)), -1)
        scopes.append(scope)
        beliefs.append(belief)
        messages.append(np.logaddexp.reduce(belief))
        buckets[min(scope[1:], default=-1)].append((scope[1:], messages[-1]))
    total = reduce(np.add, (logs for _, logs in buckets[-1]), np.zeros(labels))

    def onto(rank: int, kept: Sequence[int]) -> Floats:
        others = tuple(axis for axis, variable in enumerate(scopes[rank]) if variable not in kept)
        summed: Floats = beliefs[rank]
        for axis in reversed(others):
            summed = np.logaddexp.reduce(summed, axis)
        return summed

    for rank in reversed(range(len(order))):
        budget.check()
        shared, message = scopes[rank][1:], messages[rank]
        beliefs[rank] += (onto(shared[0], shared) if shared else total) - np.where(
            message > -np.inf, message, 0
        )
    return {name: onto(rank, [rank]) for name, rank in ranks.items()}

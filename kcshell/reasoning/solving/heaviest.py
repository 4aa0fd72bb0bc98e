"""A network's most probable joint value within a formula, by bisection on its log probability.

That this is at least some level is a polynomial threshold function, so the search for witnesses decides it.
"""

import math

import numpy as np

from kcshell.arrays import Bools
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.factors import Factor
from kcshell.models.features import Feature
from kcshell.models.inference.conditioning import IMPOSSIBLE_EVIDENCE, Findings
from kcshell.models.inference.marginals import own_factor
from kcshell.models.network import Network
from kcshell.models.sums import FAR, RANGE, Comparison, Term
from kcshell.reasoning.encoding.ordering import encode_for_search
from kcshell.reasoning.encoding.space import build_space
from kcshell.reasoning.formulas import TRUE, Formula, Threshold, all_of, member
from kcshell.reasoning.solving.witness_search import Boxes, WitnessSearch

_Codes = dict[str, int]


class WeightSearch:
    """A joint value's weight is the logarithm of its probability and likelihoods, in 1/`_scale` nats."""

    def __init__(self, network: Network, findings: Findings, formula: Formula, budget: Budget) -> None:
        self._network, self._formula, self._budget = network, formula, budget
        marks = (((name,), np.where(own, 0.0, -np.inf)) for name, own in findings.allowed.items())
        factors = [own_factor(variable, None) for variable in network.variables]
        factors += [Factor.of(scope, logs, None) for scope, logs in (*findings.tables, *marks) if scope]
        extent = sum(factor.extent + 1 for factor in factors)
        self._scale = 2.0 ** min(44, math.floor(math.log2(RANGE / 4 / extent)))
        self._floor = -math.ceil(extent * self._scale)
        self._terms = tuple(
            Term(f.scope, np.rint(np.maximum(f.logs[..., 0] * self._scale, -FAR)).astype(np.int64))
            for f in factors
        )
        arities = {name: n for t in self._terms for name, n in zip(t.scope, t.values.shape, strict=True)}
        added = (Feature(n, tuple(map(str, range(arities[n])))) for n in arities if n not in network.by_name)
        self._features = (*network.features, *added)

    def _weight(self, codes: _Codes) -> int:
        return sum(int(term.values[tuple(codes[name] for name in term.scope)]) for term in self._terms)

    def _find(self, level: int, within: Formula = TRUE) -> _Codes | None:
        """A joint value of at least this weight."""
        wanted = self._formula & within & Threshold(self._features, Comparison(-level, self._terms))
        space = build_space([wanted])
        problem = encode_for_search([wanted], space, self._budget)
        boxes, finder = Boxes(problem), WitnessSearch(problem, problem.formulas[0], self._budget)
        if (path := finder.find(boxes.fixing({}), self._budget)) is None:
            return None
        found = space.decode(boxes.positions(path))
        return {f.name: f.index(found[f.name], nearest=True) for f in self._features}

    def possible(self) -> _Codes:
        """A joint value of positive probability. It is an error if there is none."""
        if (found := self._find(self._floor)) is None:
            raise KcshellError(IMPOSSIBLE_EVIDENCE)
        return found

    def heaviest(self, bound: float) -> dict[str, Bools]:
        """The first of the heaviest joint values, as allowed values. None weighs more than `bound` nats."""
        slack = 2 * len(self._terms) + math.ceil(1e-13 * abs(bound) * self._scale)
        upper, lowered = math.ceil(bound * self._scale) + slack, False
        best = self._find(upper - 2 * slack) or self.possible()
        while upper > (better := self._weight(best) + slack):
            level = better if lowered else (better + upper) // 2  # after a miss, try to finish the proof
            found = self._find(level)
            best, upper, lowered = (best, level, True) if found is None else (found, upper, False)
        level, features = self._weight(best) - slack, self._network.features
        while (found := self._find(level, self._before(best))) is not None:
            best = found
        return {f.name: np.arange(f.arity) == best[f.name] for f in features}

    def _before(self, codes: _Codes) -> Formula:
        """The joint values that come earlier, by the order of the variables and of their values."""

        def compare(features: tuple[Feature, ...]) -> tuple[Formula, Formula]:
            if len(features) == 1:
                (feature,), code = features, codes[features[0].name]
                return member(feature, feature.values[:code]), member(feature, [feature.values[code]])
            half = len(features) // 2
            (less, equal), (later_less, later_equal) = compare(features[:half]), compare(features[half:])
            return less | (equal & later_less), all_of([equal, later_equal])

        return compare(self._network.features)[0]

"""`fairness` under a distribution that is no table, where every number is an interval."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.estimates import Estimate, SpreadEstimate
from kcshell.models.measures import Interval
from kcshell.models.table import Table
from kcshell.reasoning.auditing.disparities import Disparity, RatioEstimate, bounds
from kcshell.reasoning.auditing.groups import NO_MOVE, NO_RATIO, UNREAD, Grouping, Moves, group_notes
from kcshell.reasoning.auditing.results import Fairness, Group
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.formulas import Formula, Subject, any_of
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.consistency import CONTRADICTION, UNKNOWN_ONLY
from kcshell.reasoning.queries.left_out import with_left_out
from kcshell.reasoning.queries.quantities import probability
from kcshell.reasoning.queries.verdicts import search
from kcshell.reasoning.results import ROUNDING, LeftOut, Outcome, Quantity
from kcshell.reasoning.solving.sampling import NO_WEIGHT

_UNPROVED_RATIO = "a ratio has no value, since the rates are too wide to prove it defined; try --exact"

_UNDERFLOW = 1e-300

_FINEST = 1e-7
"""Refinement asks for exact rates rather than for intervals narrower than this."""


@dataclass(frozen=True, eq=False)
class FairnessQuery:
    """What was asked, so that the rates can be refined, also after they have been saved."""

    decision: Formula
    given: Formula
    under: object
    seed: int | None

    def fairness(
        self,
        model: Subject,
        label: str,
        by: Grouping,
        reference_values: Sequence[str],
        precision: Precision,
        tables: Sequence[Table],
        budget: Budget,
    ) -> Fairness:
        groups = by.formulas()
        precision = replace(precision, patience=precision.patience / 2)
        rates = self.rates(groups, replace(precision, eps=precision.eps / 2), budget.share(2 / 3))
        notes = [*group_notes(groups, rates)]
        reference = by.reference(reference_values, rates)
        moves = Moves.of(model, by, self.given)
        altered, remarks = self._altered(moves, precision, budget)
        caveats = (note for number in (*rates.values(), altered) if number for note in number.notes)
        rates = {
            name: with_left_out(rate, self.decision, self.given & groups[name], self.under, tables, budget)
            for name, rate in rates.items()
        }
        # The comparison leaves out the inputs in no group, and what the rate of any group does.
        difference = self._refinable(
            _spread(rates.values(), precision.confidence), "difference", groups, rates
        )
        grouped = self.decision & any_of(groups.values())
        overall = with_left_out(difference, grouped, self.given, self.under, tables, budget).left_out
        parts = [part for part in (overall, *(rate.left_out for rate in rates.values())) if part]
        worst = max(parts, key=lambda part: math.inf if part.amount is None else part.amount, default=None)

        def ratio(kind: Disparity, names: Collection[str], denominator: float) -> Quantity | None:
            found = _ratio(kind, [rates[name] for name in names], precision.confidence)
            if found is None:
                notes.append(NO_RATIO if all(rates[name].exact for name in names) else _UNPROVED_RATIO)
                return None
            found = self._refinable(found, kind, groups, names)
            return replace(found, left_out=_of_ratio(worst, found.upper, denominator))

        quotients: dict[str, Quantity | None] = {}
        if reference is not None:
            least = rates[reference].lower
            quotients = {n: ratio("quotient", [n, reference], least) for n in rates if n != reference}
            quotients[reference] = Quantity.of(Fraction(1)) if least else None
        return Fairness(
            label=label,
            groups={name: Group({"rate": rate}, ratio=quotients.get(name)) for name, rate in rates.items()},
            ratio=ratio("ratio", rates, max(rate.lower for rate in rates.values())),
            reference=reference,
            difference=replace(difference, left_out=_either_way(worst, 2)),
            altered=replace(altered, left_out=_either_way(overall, 1)) if altered and moves else altered,
            under=self.under,
            method=max(rates.values(), key=lambda rate: rate.upper - rate.lower).method,
            ignored=next(iter(rates.values())).ignored,
            notes=tuple(dict.fromkeys([*notes, *remarks, *caveats])),
        )

    def rates(
        self, groups: Mapping[str, Formula], precision: Precision, budget: Budget
    ) -> dict[str, Quantity]:
        """The rate of each group that is not proved empty."""
        rates: dict[str, Quantity] = {}
        precision = precision.shared_among(len(groups))
        for done, (name, group) in enumerate(groups.items()):
            part, within = budget.share(1 / (len(groups) - done)), self.given & group
            try:
                rates[name] = probability(self.decision, within, precision, part, self.under, self.seed)
            except KcshellError as error:
                if str(error) not in (CONTRADICTION, UNKNOWN_ONLY, NO_WEIGHT):
                    raise
        return rates

    def _refinable(
        self, spread: Quantity, kind: Disparity, groups: Mapping[str, Formula], names: Collection[str]
    ) -> Quantity:
        return replace(spread, refine=SpreadQuery(self, {name: groups[name] for name in names}, spread, kind))

    def _altered(
        self, moves: Moves | None, precision: Precision, budget: Budget
    ) -> tuple[Quantity | None, tuple[str, ...]]:
        if moves is None:
            return Quantity.of(Fraction(0)), (UNREAD,)
        if conjuncts(self.given):
            movable = search(moves.possible, self.given, budget)
            if movable.outcome is Outcome.FAILS:
                return None, (NO_MOVE,)
            if movable.outcome is Outcome.UNKNOWN:
                return Quantity(lower=0.0, upper=1.0, exact=False, met=False), movable.notes
        return probability(moves.altering, self.given, precision, budget, self.under, self.seed), ()


def _either_way(left_out: LeftOut | None, rates: int) -> LeftOut | None:
    """What was left out of so many rates, each of which it may raise or lower."""
    if left_out is None:
        return None
    return LeftOut(left_out.amount and min(rates * left_out.amount, 1.0), left_out.features, True, True)


def _of_ratio(left_out: LeftOut | None, ratio: float, denominator: float) -> LeftOut | None:
    """How far what was left out of two rates may move their ratio, given a lower bound on the denominator."""
    if left_out is None:
        return None
    share = left_out.amount
    shift = share * (1 + ratio) / (denominator - share) if share and share < denominator else None
    return LeftOut(shift, left_out.features, True, True)


def _ratio(kind: Disparity, rates: Sequence[Quantity], confidence: float | None) -> Quantity | None:
    """Bounds on a ratio, if it is proved to be defined. One sample with the label proves a rate above 0."""
    ends = [*map(_widened, rates)]
    sampled = [rate.estimate for rate in rates if isinstance(rate.estimate, Estimate) and kind == "ratio"]
    denominators = ends if kind == "ratio" else ends[1:]
    if not (any(low for low, _ in denominators) or any(each.hits for each in sampled)):
        return None
    if sum(rate.upper - rate.lower < 1 or bool(rate.estimate) for rate in rates) < 2:
        return None  # a group of which nothing is known may be empty
    if len(known := [rate.fraction for rate in rates if rate.fraction is not None]) == len(rates):
        return Quantity.of(min(known) / max(known) if kind == "ratio" else known[0] / known[1])
    estimate = RatioEstimate(
        rates=tuple(sampled),
        proved=tuple(end for end, rate in zip(ends, rates, strict=True) if not rate.estimate),
        samples=sum(each.samples for each in sampled),
    )
    lower, upper = bounds(kind, ends)
    found = _disparity(rates, lower, upper, estimate.at(confidence) if sampled else None)
    return replace(found, exact=found.exact and math.isclose(lower, upper))


def _widened(rate: Quantity) -> Interval:
    """The rate's interval, with room for rounding and underflow. The ends 0 and 1 need none."""
    lower = rate.lower if rate.lower == 1 else max(rate.lower * (1 - ROUNDING) - _UNDERFLOW, 0.0)
    return lower, min(rate.upper * (1 + ROUNDING) + _UNDERFLOW, 1.0) if rate.upper else 0.0


def _spread(rates: Collection[Quantity], confidence: float | None) -> Quantity:
    """Bounds on the highest rate less the lowest. They allow for rounding, unless every rate is 0 or 1."""
    lows, highs = [rate.lower for rate in rates], [rate.upper for rate in rates]
    slack = 0.0 if {*lows, *highs} <= {0, 1} else 2 * ROUNDING * max(highs)
    sampled = [rate.estimate for rate in rates if isinstance(rate.estimate, Estimate)]
    estimate = SpreadEstimate(
        rates=tuple(sampled),
        proved=tuple((rate.lower - slack, rate.upper + slack) for rate in rates if not rate.estimate),
        samples=sum(each.samples for each in sampled),
    )
    lower, upper = bounds("difference", [(rate.lower, rate.upper) for rate in rates])
    lower, upper = max(lower - slack, 0.0), min(upper + slack, 1.0)
    return _disparity(rates, lower, upper, estimate.at(confidence) if sampled else None)


def _disparity(
    rates: Collection[Quantity], lower: float, upper: float, estimate: SpreadEstimate | None
) -> Quantity:
    return Quantity(
        estimate=estimate,
        lower=lower,
        upper=upper,
        exact=all(rate.exact for rate in rates),
        met=all(rate.met for rate in rates),
        notes=tuple(dict.fromkeys(note for rate in rates for note in rate.notes)),
    )


@dataclass(frozen=True, eq=False)
class SpreadQuery:
    """Refines a disparity between the groups' rates, whose first bounds are `spread`."""

    weighing: FairnessQuery
    groups: Mapping[str, Formula]
    spread: Quantity
    kind: Disparity = "difference"

    def __call__(self, bound: Fraction, budget: Budget, confidence: float | None = None) -> Quantity:
        """Each round has the same seed, so it continues the same confidence sequences."""
        found, eps = self.spread, 1.0
        usable = found.estimate if confidence and found.estimate else found
        while not found.exact:
            eps = min(eps, usable.upper - usable.lower) / (3 if confidence else 8)
            precision = Precision(eps, confidence=confidence) if eps > _FINEST else Precision(exact=True)
            finer = self.weighing.rates(self.groups, precision, budget)
            group_notes(self.groups, finer)
            if self.kind == "difference":
                found = _spread(finer.values(), confidence)
            elif ratio := _ratio(self.kind, [*finer.values()], confidence):
                found = ratio
            elif not all(rate.met for rate in finer.values()):
                break
            usable = found.estimate if confidence and found.estimate else found
            if precision.exact or not found.met or not usable.lower <= bound <= usable.upper:
                break
        return found

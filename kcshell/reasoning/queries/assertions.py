"""`assert` on numbers: refine their intervals until a comparison is decided."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import islice, product

from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.models.estimates import shared_among
from kcshell.reasoning.queries.arithmetic import Ends, Expression, Figure, Relation, enclose, ends_of, figures
from kcshell.reasoning.results import Outcome, Probability, Quantity, Verdict, rounded

OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
NEGATIONS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}

_UNMEASURED = "what this number leaves out was not measured within its budget; ask for it again with more"
_LEFT_OUT = "the inputs that were left out count against the claim; exclude them with `assume` or --given"
_SAMPLED = "decided by samples, with confidence {}, and not proved"
_MOST_ROUNDS = 200
_MOST_CASES = 3**5

_ESTIMATES = 4
"""The most that a check sees: the number's own, and one for the bound and each of two stricter ones."""


def outcome_between(lower: float, upper: float, symbol: str, bound: Fraction) -> Outcome:
    """Whether every number of the interval compares so with the bound, or none does.

    A float stands for its shortest decimal, so that a probability of 0.1 equals the bound 0.1.
    """
    low, high = (Fraction(end if isinstance(end, int) else repr(float(end))) for end in (lower, upper))
    return outcome_of((low, high), symbol, (bound, bound))


def outcome_of(left: Ends, symbol: str, right: Ends) -> Outcome:
    """Whether every pair of numbers from the two intervals compares so, or none does."""
    low, high = left[0] - right[1], left[1] - right[0]
    truths = {OPERATORS[symbol](gap, 0) for gap in (low, min(max(Fraction(0), low), high), high)}
    return Outcome.UNKNOWN if len(truths) > 1 else Outcome.HOLDS if True in truths else Outcome.FAILS


def check(
    quantity: Quantity, symbol: str, bound: Fraction, budget: Budget, confidence: float | None = None
) -> tuple[Verdict, Quantity]:
    """The verdict on `quantity SYMBOL bound`, and the interval that gave it.

    An estimate decides only if it, or this check, was given a confidence. The claim must also hold with the
    inputs that the number left out, whichever way those are decided.
    """
    if confidence is None and quantity.estimate and quantity.estimate.trusted:
        confidence = quantity.estimate.confidence
    verdict, quantity = _checked(quantity, symbol, bound, budget, confidence)
    if verdict.outcome is not Outcome.HOLDS or (left_out := quantity.left_out) is None:
        return verdict, quantity
    if left_out.amount is None:
        return replace(verdict, outcome=Outcome.UNKNOWN, notes=(*quantity.notes, _UNMEASURED)), quantity
    if symbol == "!=":
        symbol = "<" if (quantity.estimate or quantity).upper < bound or quantity.upper < bound else ">"
    for strict in _with_left_out(quantity, Fraction(left_out.amount), bound):
        stricter, quantity = _checked(quantity, symbol, strict, budget, confidence)
        if stricter.outcome is not Outcome.HOLDS:
            return replace(stricter, notes=(*stricter.notes, _LEFT_OUT)), quantity
    return verdict, quantity


def _with_left_out(quantity: Quantity, amount: Fraction, bound: Fraction) -> Iterator[Fraction]:
    """What the number must compare with, if the formula is true of all that was left out, or of none."""
    assert quantity.left_out is not None
    for truth, possible in ((1, quantity.left_out.may_hold), (0, quantity.left_out.may_fail)):
        if possible and isinstance(quantity, Probability):
            yield (bound - truth * amount) / max(1 - amount, Fraction(1, 10**12))
        elif possible:  # a difference of two rates can move by as much either way
            yield bound - amount if truth else bound + amount


def _checked(
    quantity: Quantity, symbol: str, bound: Fraction, budget: Budget, confidence: float | None
) -> tuple[Verdict, Quantity]:
    outcome, notes = _judged(quantity, symbol, bound, confidence)
    if outcome is Outcome.UNKNOWN and quantity.refine:
        quantity = _refined(quantity, bound, budget, confidence and shared_among(confidence, _ESTIMATES))
        outcome, notes = _judged(quantity, symbol, bound, confidence)
    sampled = notes and outcome is not Outcome.UNKNOWN
    quantity = replace(quantity, estimate=quantity.estimate and quantity.estimate.at(confidence))
    verdict = Verdict(outcome=outcome, ignored=quantity.ignored, domain=quantity.domain, notes=notes)
    return replace(verdict, method="sampling" if sampled else quantity.method), quantity


def _refined(quantity: Quantity, bound: Fraction, budget: Budget, confidence: float | None) -> Quantity:
    assert quantity.refine
    finer = quantity.refine(bound, budget, confidence)
    lower, upper = max(quantity.lower, finer.lower), min(quantity.upper, finer.upper)
    return replace(
        finer,
        lower=min(lower, finer.upper),
        upper=max(upper, finer.lower),
        estimate=None if finer.exact else finer.estimate or quantity.estimate,
        left_out=quantity.left_out,
        method=finer.method or quantity.method,
        refine=finer.refine or quantity.refine,
    )


def _judged(
    quantity: Quantity, symbol: str, bound: Fraction, confidence: float | None
) -> tuple[Outcome, tuple[str, ...]]:
    if quantity.fraction is not None:
        return Outcome.HOLDS if OPERATORS[symbol](quantity.fraction, bound) else Outcome.FAILS, ()
    if isinstance(quantity, Probability) and quantity.exact and 0 < (nearest := rounded(bound)) < 1:
        bound = Fraction(repr(nearest))
    outcome = outcome_between(quantity.lower, quantity.upper, symbol, bound)
    if outcome is Outcome.UNKNOWN and quantity.estimate and confidence:
        estimate = quantity.estimate.at(shared_among(confidence, _ESTIMATES))
        outcome = outcome_between(estimate.lower, estimate.upper, symbol, bound)
        if outcome is not Outcome.UNKNOWN:
            return outcome, (_SAMPLED.format(confidence),)
    return outcome, quantity.notes if outcome is Outcome.UNKNOWN else ()


def _quantities(*expressions: Expression) -> dict[int, Quantity]:
    return {id(part.value): part.value for part in figures(*expressions) if isinstance(part.value, Quantity)}


def proved_ends(*expressions: Expression) -> dict[int, Ends]:
    """The bounds of each quantity, as `enclose` takes them."""
    return {key: ends_of(quantity) for key, quantity in _quantities(*expressions).items()}


def decide(claim: Relation, budget: Budget, confidence: float | None = None) -> tuple[Verdict, Relation]:
    """As `check`, for any two expressions. The claim comes back with its refined quantities and its sides."""
    parts = [*figures(claim.left, claim.right)]
    if any(isinstance(part.value, str) for part in parts):
        left, right = parts
        holds = (left.value == right.value) == (claim.symbol == "==")
        verdict = Verdict(outcome=Outcome.HOLDS if holds else Outcome.FAILS)
        claim = replace(claim, sides=(_constant(left), _constant(right)))
    else:
        try:
            verdict, claim = _against_constant(claim, budget, confidence) or _narrowed(
                claim, budget, confidence
            )
        except ZeroDivisionError:
            verdict = Verdict(outcome=Outcome.FAILS, notes=("it divides by zero, so it has no value",))
    if doubts := tuple(f"{part.text} {part.doubt}" for part in parts if part.doubt):
        verdict = replace(verdict, outcome=Outcome.UNKNOWN, notes=doubts)
    return verdict, claim


def resting_on(verdict: Verdict, levels: Sequence[float], wanted: float | None) -> Verdict:
    """The verdict of a claim about the ends of sampled intervals of these confidences, whose risks add up."""
    if not levels or verdict.outcome is Outcome.UNKNOWN:
        return verdict
    level = float(max(1 - sum(1 - Fraction(str(each)) for each in levels), 0))
    if wanted and level < wanted:
        note = f"its intervals have a confidence of {level}; ask for them again with a higher --confidence"
        return replace(verdict, outcome=Outcome.UNKNOWN, notes=(*verdict.notes, note))
    return replace(verdict, method="sampling", notes=(*verdict.notes, _SAMPLED.format(level)))


def _constant(expression: Expression) -> Ends | None:
    plain = all(isinstance(part.value, Fraction) for part in figures(expression))
    return enclose(expression, {}) if plain else None


def _against_constant(
    claim: Relation, budget: Budget, confidence: float | None
) -> tuple[Verdict, Relation] | None:
    """One quantity and a fixed bound, which tells the query just how far to refine."""
    for side, symbol, other in (
        (claim.left, claim.symbol, claim.right),
        (claim.right, _MIRRORED[claim.symbol], claim.left),
    ):
        if isinstance(side, Figure) and isinstance(side.value, Quantity) and (bound := _constant(other)):
            verdict, found = check(side.value, symbol, bound[0], budget, confidence)
            used = found.estimate.confidence if found.estimate and verdict.method == "sampling" else None
            key = id(side.value)
            return verdict, _judged_claim(claim, {key: found}, {key: ends_of(found, used)})
    return None


def _judged_claim(claim: Relation, quantities: Mapping[int, Quantity], known: Mapping[int, Ends]) -> Relation:
    """The claim with its refined quantities, and the sides that their `known` ends give."""

    def renewed(part: Expression) -> Expression:
        if isinstance(part, Figure):
            return replace(part, value=quantities.get(id(part.value), part.value))
        return replace(part, operands=tuple(map(renewed, part.operands)))

    sides = enclose(claim.left, known), enclose(claim.right, known)
    return Relation(renewed(claim.left), claim.symbol, renewed(claim.right), sides)


def _narrowed(claim: Relation, budget: Budget, confidence: float | None) -> tuple[Verdict, Relation]:
    """Cut a quarter off each interval in turn, from either end, until the claim is decided.

    The numbers share the risk equally, and the kth estimate of one takes 1 / (k (k + 1)) of its share.
    """
    quantities = _quantities(claim.left, claim.right)
    trusted = {
        key: q.estimate.confidence for key, q in quantities.items() if q.estimate and q.estimate.trusted
    }
    sampled = [key for key, q in quantities.items() if not q.exact and (confidence or key in trusted)]
    confidence = confidence or max(trusted.values(), default=None)

    def level(key: int, look: int) -> float | None:
        shares = len(sampled) * look * (look + 1)
        return shared_among(confidence, shares) if confidence and key in sampled else None

    known = {key: ends_of(quantity, level(key, 1)) for key, quantity in quantities.items()}
    outcome, notes = _over_cases(claim, quantities, known)
    stalled = dict.fromkeys(quantities, 0)
    for look, key in product(range(2, _MOST_ROUNDS), quantities):
        if outcome is not Outcome.UNKNOWN or _UNMEASURED in notes:
            break
        quantity, (low, high) = quantities[key], known[key]
        if quantity.exact or not quantity.refine or stalled[key] > 1:
            continue
        cut = low + (high - low) * Fraction(1 if look % 2 else 3, 4)
        try:
            budget.check()
            quantities[key] = _refined(quantity, cut, budget.share(1 / 2), level(key, look))
        except BudgetError as error:
            notes = (*notes, str(error))
            break
        finer = ends_of(quantities[key], level(key, look))
        if not quantities[key].exact and finer[0] <= high and low <= finer[1]:
            finer = max(low, finer[0]), min(high, finer[1])
        stalled[key], known[key] = stalled[key] + 1 if finer == known[key] else 0, finer
        outcome, notes = _over_cases(claim, quantities, known)
    method = max(quantities.values(), key=lambda q: q.upper - q.lower).method if quantities else ""
    proved = {key: ends_of(quantity) for key, quantity in quantities.items()}
    if outcome is Outcome.UNKNOWN:
        notes = (*notes, *(note for quantity in quantities.values() for note in quantity.notes))
        if not notes and all(quantity.exact for quantity in quantities.values()):
            notes = ("the sides agree to the 12 digits that are known of them; allow a margin, such as 1e-9",)
    elif _over_cases(claim, quantities, proved)[0] is not outcome:
        method, notes = "sampling", (*notes, _SAMPLED.format(confidence))
    verdict = Verdict(outcome=outcome, notes=tuple(dict.fromkeys(notes)), method=method)
    return verdict, _judged_claim(claim, quantities, known)


def _over_cases(
    claim: Relation, quantities: Mapping[int, Quantity], known: Mapping[int, Ends]
) -> tuple[Outcome, tuple[str, ...]]:
    """The claim holds if it does however the left-out inputs are decided, and fails if it does in a case."""

    def outcome(ends: Mapping[int, Ends]) -> Outcome:
        left, right = enclose(claim.left, ends), enclose(claim.right, ends)
        return outcome_of(left, claim.symbol, right) if left and right else Outcome.UNKNOWN

    if (plain := outcome(known)) is not Outcome.HOLDS:
        unbounded = None in (enclose(claim.left, known), enclose(claim.right, known))
        return plain, ("a divisor may be zero",) if unbounded else ()
    if any(quantity.left_out and quantity.left_out.amount is None for quantity in quantities.values()):
        return Outcome.UNKNOWN, (_UNMEASURED,)
    cases = {key: [*_cases(quantities[key], ends)] for key, ends in known.items()}
    hull = {key: (min(each)[0], max(high for _, high in each)) for key, each in cases.items()}
    if outcome(hull) is Outcome.HOLDS:
        return Outcome.HOLDS, ()
    chosen = (dict(zip(cases, case, strict=True)) for case in islice(product(*cases.values()), _MOST_CASES))
    return Outcome.FAILS if Outcome.FAILS in map(outcome, chosen) else Outcome.UNKNOWN, (_LEFT_OUT,)


def _cases(quantity: Quantity, ends: Ends) -> Iterator[Ends]:
    """The number as it is, and if the formula is true of all that was left out, or of none."""
    yield ends
    if (left_out := quantity.left_out) and (amount := Fraction(left_out.amount or 0)):
        for truth, possible in ((1, left_out.may_hold), (0, left_out.may_fail)):
            if possible and isinstance(quantity, Probability):
                yield ends[0] + (truth - ends[0]) * amount, ends[1] + (truth - ends[1]) * amount
            elif possible:
                shift = amount if truth else -amount
                yield ends[0] + shift, ends[1] + shift

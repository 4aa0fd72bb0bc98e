"""Probabilities, counts, verdicts and assertions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from kcshell.models.spelling import format_number, parse_interval, parse_number, roundest
from kcshell.models.table import Table
from kcshell.reasoning.queries.arithmetic import Relation
from kcshell.reasoning.results import (
    ANY_NUMBER,
    OUT_OF_REACH,
    Count,
    Outcome,
    Probability,
    Quantity,
    Verdict,
    Witness,
)
from kcshell.shell.output.blocks import Block, Grid, Hinted
from kcshell.shell.output.numbers import digits, plural, round_down, round_up, spell_count, spell_probability
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.base import MAX_ROWS, Fields, View, listing, register, view_of
from kcshell.shell.views.calculations import side_fields
from kcshell.shell.views.data import spell_instance

NOT_MET = Hinted(
    "  the budget ran out first, so this is wider than was asked", "; see `set timeout` and `set memory`"
)

_MOST_LISTED = 6


@dataclass(frozen=True, kw_only=True)
class ComparisonVerdict(Verdict):
    """What `check` gives. It keeps the `relation` that was judged, for a certificate."""

    relation: Relation | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class Assertion(Verdict):
    """A verdict that sets the exit status. `evidence` is the answer that decided it.

    `name` is what its author called it, if anything. A claim that compares is kept as `relation`.
    """

    evidence: Reply
    name: str = ""
    relation: Relation | None = None


def distribution_name(under: object, reply: Reply, session: Session) -> str:
    return reply.under or session.name_of(under)


def distribution_text(under: object, reply: Reply, session: Session) -> str:
    if isinstance(under, str):
        return f"the {under} distribution"
    name = reply.under or session.title_of(under)
    return f"the rows of {name}" if isinstance(under, Table) else f"the distribution of {name}"


def between(quantity: Quantity, sampled: bool, word: str = "and") -> str:
    """The ends of the proved interval, or of what the estimate leaves of it."""
    lower, upper = quantity.lower, quantity.upper
    if sampled and (estimate := quantity.estimate):
        lower, upper = (min(max(end, lower), upper) for end in (estimate.lower, estimate.upper))
    if isinstance(quantity, Count):
        return f"{spell_count(int(lower))} {word} {spell_count(int(upper))}"
    # Enough digits that rounding outward widens the interval by little.
    precision = next((n for n in range(4, 17) if upper - lower >= upper * 10.0 ** (2 - n)), 17)
    return f"{round_down(lower, precision)} {word} {round_up(upper, precision)}"


def sampled_text(quantity: Quantity) -> str:
    """What follows an interval that is sampled."""
    estimate = quantity.estimate
    return f" (sampled, with confidence {estimate.confidence})" if estimate and quantity.sampled else ""


def estimate_text(quantity: Quantity) -> Iterator[Block]:
    """The interval that the first line does not give."""
    if estimate := quantity.estimate:
        samples, other = plural(estimate.samples, "sample"), between(quantity, not quantity.sampled, "to")
        if quantity.sampled:
            yield f"  estimated from {samples}; what is proved is {other}"
        else:
            yield f"  estimated from {samples}, not proved: {other}, with confidence {estimate.confidence}"


def unmet_text(met: bool, notes: Sequence[str]) -> Iterator[Block]:
    if not met:
        yield "  this is wider than was asked" if any(OUT_OF_REACH in note for note in notes) else NOT_MET


def estimate_fields(quantity: Quantity) -> Fields:
    if not (estimate := quantity.estimate):
        return {}
    numbers = {"value": estimate.value, "lower": estimate.lower, "upper": estimate.upper}
    spelt = {name: digits(int(n)) if isinstance(quantity, Count) else n for name, n in numbers.items()}
    return {"estimate": {**spelt, "confidence": estimate.confidence, "samples": estimate.samples}}


def left_out_text(quantity: Quantity, name: str = "this") -> Iterator[str]:
    if (left_out := quantity.left_out) and left_out.amount:
        counted = isinstance(quantity, Count)
        size = plural(int(left_out.amount), "input") if counted else f"a share of {round_up(left_out.amount)}"
        yield f"  {name} leaves out {size}, with values of {listing(left_out.features)} that a model lacks"


def domain_text(verdict: Verdict) -> Iterator[Block]:
    """What a verdict ranges over, unless it fails by a witness."""
    if not (verdict.outcome is Outcome.HOLDS or (verdict.outcome is Outcome.FAILS and not verdict.witnesses)):
        return
    numeric = [name for name, values in verdict.domain.items() if values == (ANY_NUMBER,)]
    listed = [
        f"{name} in {{{listing(['any number' if value == ANY_NUMBER else value for value in values], 5)}}}"
        for name, values in verdict.domain.items()
        if values != (ANY_NUMBER,)
    ]
    if len(listed) > _MOST_LISTED:
        listed[_MOST_LISTED - 1 :] = [f"the known values of {len(listed) - _MOST_LISTED + 1:,} more features"]
    if parts := ([f"any number for {listing(numeric)}"] if numeric else []) + listed:
        yield f"  ranging over {'; '.join(parts)}"


def _caveats(quantity: Quantity) -> Iterator[Block]:
    yield from estimate_text(quantity)
    yield from left_out_text(quantity)
    yield from unmet_text(quantity.met, quantity.notes)


def _quantity_fields(quantity: Quantity) -> Fields:
    fields: Fields = {"exact": bool(quantity.exact), "met": bool(quantity.met), **estimate_fields(quantity)}
    if left_out := quantity.left_out:
        amount = left_out.amount
        fields["left_out"] = digits(int(amount)) if amount and isinstance(quantity, Count) else amount
    return fields


def rows_fields(probability: Probability) -> dict[str, int]:
    if probability.rows is None or probability.fraction is None:
        return {}
    return {"matching_rows": int(probability.fraction * probability.rows), "rows": probability.rows}


def exact_text(probability: Probability) -> str:
    """An exact probability, and under a table the rows that it counts."""
    counts = rows_fields(probability)
    rows = f": {counts['matching_rows']:,} of {plural(counts['rows'], 'row')}" if counts else ""
    return f"{spell_probability(probability.lower)} (exact{rows})"


def probability_text(probability: Probability, reply: Reply, session: Session) -> Iterator[Block]:
    if probability.exact:
        size = exact_text(probability)
    else:
        size = f"between {between(probability, probability.sampled)}{sampled_text(probability)}"
    under = distribution_text(probability.under, reply, session)
    yield f"the probability of {reply.subject} is {size}, under {under}"
    yield from _caveats(probability)


def probability_fields(probability: Probability, reply: Reply, session: Session) -> Fields:
    bounds = {"lower": float(probability.lower), "upper": float(probability.upper)}
    under = distribution_name(probability.under, reply, session)
    return {**bounds, **_quantity_fields(probability), **rows_fields(probability), "under": under}


def _count_text(count: Count, reply: Reply, _: Session) -> Iterator[Block]:
    size = (
        f"exactly {spell_count(count.lower)}" if count.exact else f"between {between(count, count.sampled)}"
    )
    total = ("at most " if not count.total_exact else "") + spell_count(count.total)
    inputs = "input" if count.total == 1 else "inputs"
    yield f"{reply.subject} is true of {size} of {total} {inputs}{sampled_text(count)}"
    yield from _caveats(count)


def _count_fields(count: Count, *_: object) -> Fields:
    counts = {"lower": digits(count.lower), "upper": digits(count.upper), "total": digits(count.total)}
    return {**counts, **_quantity_fields(count), "total_exact": bool(count.total_exact)}


def verdict_text(verdict: Verdict, reply: Reply, session: Session) -> Iterator[Block]:
    undecided = f"the budget ran out before deciding whether {reply.subject}"
    claims = {Outcome.HOLDS: reply.subject, Outcome.FAILS: reply.denial, Outcome.UNKNOWN: undecided}
    yield f"{verdict.outcome}: {claims[verdict.outcome]}"
    yield from witness_text(verdict.witnesses, session)


def witness_text(witnesses: Sequence[Witness], session: Session) -> Iterator[Block]:
    witnesses = [with_numbers(witness, session) for witness in witnesses]
    if len(witnesses) == 2:
        yield from _pair_text(witnesses[0], witnesses[1], session)
        return
    for witness in witnesses:
        yield from _witness_text(witness, session)


def with_numbers(witness: Witness, session: Session) -> Witness:
    """A round number stands for each bin, as in an input that a person could give."""
    own = [feature for model, _ in witness.decisions for feature in getattr(model, "features", ())]

    def typed(name: str, value: str) -> str:
        if parse_number(value) is not None or not (interval := parse_interval(value)):
            return value
        features = [feature for feature in own if feature.name == name] or [*session.features(name)]
        number = format_number(roundest(*interval))
        alike = all(feature.numeric and feature.read(number) == feature.read(value) for feature in features)
        return number if features and alike else value

    return replace(witness, instance={name: typed(name, value) for name, value in witness.instance.items()})


def _pair_text(first: Witness, second: Witness, session: Session) -> Iterator[Block]:
    """What differs side by side, then what the two share."""
    shared = {name: value for name, value in first.instance.items() if second.instance[name] == value}
    rows = [
        [name, value, second.instance[name]] for name, value in first.instance.items() if name not in shared
    ]
    for (model, label), (_, other) in zip(first.decisions, second.decisions, strict=True):
        rows.append([f"{session.title_of(model)} decides", label, other])
    yield Grid(["witness", "first", "second"], rows)
    if shared:
        more = f" and {len(shared) - MAX_ROWS:,} more, which --json lists" if len(shared) > MAX_ROWS else ""
        yield f"  both have {spell_instance(dict(list(shared.items())[:MAX_ROWS]))}{more}"
    for position, witness in (("first", first), ("second", second)):
        if witness.impossible:
            yield f"  the {position} input is impossible: a model gives it probability 0"


def _witness_text(witness: Witness, session: Session) -> Iterator[Block]:
    yield f"  witness {spell_instance(witness.instance)}"
    decisions = [f"{session.title_of(model)} decides {label}" for model, label in witness.decisions]
    if decisions:
        yield f"  there {', '.join(decisions)}"
    if witness.impossible:
        yield "  this input is impossible: a model gives it probability 0"


def verdict_fields(verdict: Verdict, *_: object) -> Fields:
    return {
        "verdict": str(verdict.outcome),
        **witness_fields(verdict.witnesses),
        "domain": dict(verdict.domain),
    }


def witness_fields(witnesses: Sequence[Witness]) -> Fields:
    return {
        "witness": [dict(witness.instance) for witness in witnesses] or None,
        "impossible": [bool(witness.impossible) for witness in witnesses],
    }


def _assertion_text(assertion: Assertion, reply: Reply, session: Session) -> Iterator[Block]:
    word = {Outcome.HOLDS: "holds", Outcome.FAILS: "FAILS", Outcome.UNKNOWN: "unknown"}[assertion.outcome]
    yield f"assertion {word}: {assertion.name or reply.subject}"
    if assertion.name:
        yield f"  the claim is {reply.subject}"
    evidence = assertion.evidence
    first, *rest = view_of(evidence.value).text(evidence.value, evidence, session)
    yield f"  {str(first).removeprefix('holds: ').removeprefix('fails: ')}"
    yield from rest


def _assertion_fields(assertion: Assertion, reply: Reply, _: Session) -> Fields:
    named = {"name": assertion.name} if assertion.name else {}
    fields = {**verdict_fields(assertion), "claim": reply.subject, **named}
    if claim := assertion.relation:
        left, right = map(side_fields, (claim.left, claim.right), claim.sides)
        fields |= {"left": left, "comparison": claim.symbol, "right": right}
    return fields


register(Probability, View("a probability", probability_text, probability_fields))
register(Count, View("a count", _count_text, _count_fields))
register(Verdict, View("a verdict", verdict_text, verdict_fields))
register(Assertion, View("a verdict", _assertion_text, _assertion_fields))

"""Answers that describe inputs: lists of them, rules, and where two models differ."""

from collections.abc import Iterator, Sequence

from kcshell.models.spelling import MISSING, OTHER, interval_label, spell_cut
from kcshell.reasoning.queries.inference_results import WHOLE_ROWS
from kcshell.reasoning.results import Condition, Difference, Instances, Rule
from kcshell.shell.language.tokens import quote
from kcshell.shell.output.blocks import Block, Grid, Hinted
from kcshell.shell.output.numbers import plural
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import (
    distribution_name,
    distribution_text,
    probability_fields,
    probability_text,
    witness_fields,
    witness_text,
)
from kcshell.shell.views.base import Fields, View, excerpt, register

_INFINITY = float("inf")
_LINE = 100
"""A longer rule has one condition to a line."""


def spell_condition(condition: Condition) -> str:
    """In the language, and as briefly as it allows: `age > 27`, `job != none`, `job in {a, b}`."""
    feature, values = condition.feature, condition.values
    name, others = quote(feature.name, "`"), [value for value in feature.values if value not in values]
    if not others and feature.cuts is not None:  # a list of its values might name one number of each bin
        return "true"
    spans = sorted(
        span for span, value in zip(feature.intervals, feature.values, strict=False) if value in values
    )
    if (feature.cuts is not None and spans) or len(spans) > 1:
        line = sorted(feature.intervals)
        if line.index(spans[-1]) - line.index(spans[0]) == len(spans) - 1 and len(spans) < len(line):
            low = spans[0][0] if spans[0] != line[0] else -_INFINITY
            high = spans[-1][1] if spans[-1] != line[-1] else _INFINITY
            text = spell_range(name, low, high)
            return f"({text} | {name} == {quote(MISSING)})" if MISSING in values else text
    if others and feature.catch_all is not None and OTHER in values:  # its meaning varies with the query
        return (
            f"{name} != {quote(*others)}"
            if len(others) == 1
            else f"not {name} in {{{', '.join(map(quote, others))}}}"
        )
    if len(values) == 1 or len(others) == 1:
        return f"{name} == {quote(values[0])}" if len(values) == 1 else f"{name} != {quote(others[0])}"
    negated = len(values) > 2 * len(others) > 0
    return f"{'not ' * negated}{name} in {{{', '.join(map(quote, others if negated else values))}}}"


def spell_range(name: str, low: float, high: float) -> str:
    if (label := interval_label(low, high))[0] not in "([":
        return f"{name} == {label}"
    ends = []
    for cut, symbols in ((low, (">=", ">")), (high, ("<", "<="))):
        if abs(cut) < _INFINITY:
            number, below = spell_cut(cut)
            ends.append(f"{name} {symbols[below]} {number}")
    return " & ".join(ends)


def spell_conditions(conditions: Sequence[Condition]) -> str:
    return " & ".join(map(spell_condition, conditions)) or "true"


def is_long(conditions: Sequence[Condition]) -> bool:
    return len(spell_conditions(conditions)) > _LINE


def rule_lines(conditions: Sequence[Condition], indent: str = "  ") -> list[str]:
    if not is_long(conditions):
        return [indent + spell_conditions(conditions)]
    first, *rest = map(spell_condition, conditions)
    return [f"{indent}  {first}", *(f"{indent}& {condition}" for condition in rest)]


def conditions_fields(conditions: Sequence[Condition]) -> Fields:
    values = {condition.feature.name: condition.values for condition in conditions}
    return {"values": values, "formula": spell_conditions(conditions)}


def rules_fields(key: str, rules: Sequence[Rule]) -> Fields:
    return {
        key: [dict(rule.fixed) for rule in rules],
        "widened": [conditions_fields(r.conditions) for r in rules],
    }


def _instances_text(found: Instances, reply: Reply, session: Session) -> Iterator[Block]:
    if found.under is not None:
        under = distribution_text(found.under, reply, session)
        given = "" if found.method in WHOLE_ROWS else f", given {reply.subject}"
        yield f"{plural(len(found), 'independent draw')} from {under}{given}"
    else:
        others = (
            "there are no others"
            if found.complete
            else "there are more"
            if found.met
            else "there may be more"
        )
        yield f"{plural(len(found), 'input')} where {reply.subject}; {others}"
    if len(found):
        yield from excerpt(list(found.by_name), len(found), lambda i: list(found.row(i).values()))


def _instances_fields(found: Instances, reply: Reply, session: Session) -> Fields:
    under = {} if found.under is None else {"under": distribution_name(found.under, reply, session)}
    return {
        "instances": [found.row(i) for i in range(len(found))],
        "complete": found.complete,
        "met": found.met,
        "rows": len(found),
        "columns": list(found.by_name),
        **under,
    }


def _difference_text(difference: Difference, reply: Reply, session: Session) -> Iterator[Block]:
    yield from probability_text(difference, reply, session)
    if swaps := difference.swaps:
        yield "  who is swapped" + (":" if swaps[0].exact else " (estimated from samples):")
        header = ["from", "to", "share of all", *["rows"] * (swaps[0].rows is not None)]
        cells = [[s.before, s.after, f"{100 * s.share:.3g}%", f"{s.rows or 0:,}"] for s in swaps]
        yield from excerpt(header, len(cells), lambda i: cells[i][: len(header)])
    if difference.regions:
        yield "  they disagree most here (estimated from samples):"
        rows = [
            [spell_conditions(r.conditions), f"{r.share:.0%}", f"{r.rate:.0%}"] for r in difference.regions
        ]
        yield Grid(["region", "share of all disagreements", "rate of disagreement there"], rows)
    rules = [rule.conditions for rule in difference.rules]
    if any(map(is_long, rules)) and not reply.detailed:
        size = f"{plural(len(rules), 'rule')} of up to {plural(max(map(len, rules)), 'condition')}"
        yield Hinted(f"  they differ on every input of {size}", "; `show` lists them")
    elif rules:
        yield "  they differ on every input of these rules:"
        for rule in rules:
            yield from rule_lines(rule, "    ")
    yield from witness_text(difference.witnesses, session)


def _difference_fields(difference: Difference, reply: Reply, session: Session) -> Fields:
    regions = [
        conditions_fields(r.conditions) | {"share": r.share, "rate": r.rate} for r in difference.regions
    ]
    return {
        **probability_fields(difference, reply, session),
        **rules_fields("rules", difference.rules),
        "swaps": [
            {"from": s.before, "to": s.after, "share": s.share, "exact": s.exact, "rows": s.rows}
            for s in difference.swaps
        ],
        "regions": regions,
        **witness_fields(difference.witnesses),
    }


register(Instances, View("a table", _instances_text, _instances_fields))
register(Difference, View("a probability", _difference_text, _difference_fields))

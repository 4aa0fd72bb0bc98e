"""Answers that describe inputs: lists of them, their posteriors, rules, and where two models differ."""

from collections.abc import Iterator, Sequence

from kcshell.models.spelling import MISSING, OTHER, interval_label, spell_cut
from kcshell.models.table import Table
from kcshell.reasoning.queries.inference_results import WHOLE_ROWS, Marginals, MostProbable
from kcshell.reasoning.results import Condition, Difference, Instances, Probability, Rule
from kcshell.shell.language.tokens import quote
from kcshell.shell.output.blocks import Block, Grid, Hinted
from kcshell.shell.output.numbers import plural, spell_probability
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import (
    between,
    distribution_name,
    distribution_text,
    probability_fields,
    probability_text,
    unmet_text,
    witness_fields,
    witness_text,
)
from kcshell.shell.views.base import Fields, View, excerpt, register
from kcshell.shell.views.sheets import Cell, sheet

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
        yield "  they disagree most here" + (
            ":" if difference.regions[0].exact else " (estimated from samples):"
        )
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
        conditions_fields(r.conditions) | {"share": r.share, "rate": r.rate, "exact": r.exact}
        for r in difference.regions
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


def _chance_text(chance: float | Probability) -> str:
    return between(chance, False, "to") if isinstance(chance, Probability) else spell_probability(chance)


def _ends(chance: float | Probability) -> tuple[float, float]:
    return (chance.lower, chance.upper) if isinstance(chance, Probability) else (chance, chance)


def _chance_field(chance: float | Probability) -> object:
    return {"lower": chance.lower, "upper": chance.upper} if isinstance(chance, Probability) else chance


def _inferred_fields(found: Marginals | MostProbable, reply: Reply, session: Session) -> Fields:
    return {"exact": found.exact, "met": found.met, "under": distribution_name(found.under, reply, session)}


def _marginals_text(found: Marginals, reply: Reply, session: Session) -> Iterator[Block]:
    kind = "exact" if found.exact else "proved intervals"
    yield f"posteriors ({kind}), under {distribution_text(found.under, reply, session)}"
    rows = [
        [name, ", ".join(f"{value} {_chance_text(chance)}" for value, chance in chances.items())]
        for name, chances in found.posteriors.items()
    ]
    yield from _listed(["variable", "probabilities"], rows, reply)
    yield from unmet_text(found.met, found.notes)


def _listed(header: list[str], rows: list[list[str]], reply: Reply) -> list[Block]:
    return [Grid(header, rows)] if reply.detailed else excerpt(header, len(rows), rows.__getitem__)


def _marginals_fields(found: Marginals, reply: Reply, session: Session) -> Fields:
    posteriors = {
        name: {value: _chance_field(chance) for value, chance in chances.items()}
        for name, chances in found.posteriors.items()
    }
    return {"posteriors": posteriors, **_inferred_fields(found, reply, session)}


def _marginals_table(found: Marginals) -> Table:
    header = ["variable", "value", *(["probability"] if found.exact else ["lower", "upper"])]
    rows: list[list[Cell]] = [
        [name, value, *_ends(chance)[: len(header) - 2]]
        for name, chances in found.posteriors.items()
        for value, chance in chances.items()
    ]
    return sheet(header, rows)


def _most_probable_text(found: MostProbable, reply: Reply, session: Session) -> Iterator[Block]:
    size = f"{_chance_text(found.probability)} ({'exact' if found.exact else 'a proved interval'})"
    if found.log_probability is not None and found.log_probability < -700:
        size = f"exp({found.log_probability:.6g}) (exact)"
    under = distribution_text(found.under, reply, session)
    yield f"the most probable joint value has probability {size}, under {under}"
    yield from _listed(["variable", "value"], [[*pair] for pair in found.instance.items()], reply)
    yield from unmet_text(found.met, found.notes)


def _most_probable_fields(found: MostProbable, reply: Reply, session: Session) -> Fields:
    return {
        "instance": dict(found.instance),
        "probability": _chance_field(found.probability),
        "log_probability": found.log_probability,
        **_inferred_fields(found, reply, session),
    }


def _most_probable_table(found: MostProbable) -> Table:
    return Table.of([found.instance], found.instance)


register(Marginals, View("a set of posteriors", _marginals_text, _marginals_fields, table=_marginals_table))
register(
    MostProbable,
    View(
        "a most probable value",
        _most_probable_text,
        _most_probable_fields,
        "probability",
        _most_probable_table,
    ),
)
register(Instances, View("a table", _instances_text, _instances_fields))
register(Difference, View("a probability", _difference_text, _difference_fields))

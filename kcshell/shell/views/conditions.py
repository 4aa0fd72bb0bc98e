"""Conditions and rules, spelt in the shell's language."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from kcshell.models.spelling import MISSING, OTHER, interval_label, spell_cut
from kcshell.reasoning.results import Condition, Rule
from kcshell.shell.language.tokens import quote
from kcshell.shell.views.base import Fields

_INFINITY = float("inf")
_LINE = 100
"""A longer rule has one condition to a line."""


def spell_condition(condition: Condition) -> str:
    """In the language, and as briefly as it allows: `age > 27`, `job != none`, `job in {a, b}`."""
    feature, values = condition.feature, condition.values
    name, others = quote(feature.name, "`"), [value for value in feature.values if value not in values]
    if not others and feature.cuts is not None:  # a list of its values might name one number of each bin
        return "true"
    line = [feature.values[i] for i in feature.ascending]
    if 0 < (kept := len(set(line).intersection(values))) < len(line):
        runs = [list(run) for inside, run in groupby(line, values.__contains__) if inside]
        if feature.cuts is None and (len(runs) > 1 or kept == 1):  # `!=` would take in the numbers between
            return (
                f"{name} == {quote(*values)}"
                if len(values) == 1
                else f"{name} in {{{', '.join(map(quote, values))}}}"
            )
        ends, parts = dict(zip(feature.values, feature.intervals, strict=False)), []
        for run in runs:
            low = -_INFINITY if run[0] == line[0] else ends[run[0]][0]
            parts.append(spell_range(name, low, _INFINITY if run[-1] == line[-1] else ends[run[-1]][1]))
        if MISSING in values:
            parts.append(f"{name} == {quote(MISSING)}")
        return parts[0] if len(parts) == 1 else f"({' | '.join(parts)})"
    if others and feature.catch_all is not None and OTHER in values:  # its meaning varies with the query
        return (
            f"{name} != {quote(*others)}"
            if len(others) == 1
            else f"not {name} in {{{', '.join(map(quote, others))}}}"
        )
    if len(values) == 1 or len(others) == 1:
        return f"{name} == {quote(values[0])}" if len(values) == 1 else f"{name} != {quote(others[0])}"
    negated = len(values) > 2 * len(others) > 0
    return f"{'not ' if negated else ''}{name} in {{{', '.join(map(quote, others if negated else values))}}}"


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


def in_bins(rule: Rule) -> Rule:
    """With a bin for each number that it fixes, since the rule may have grown from somebody's row."""
    bins = {
        feature.name: feature.values[position]
        for feature in (condition.feature for condition in rule.conditions)
        if feature.cuts is not None and (position := feature.read(rule.fixed[feature.name])) is not None
    }
    return replace(rule, fixed={**rule.fixed, **bins})


def conditions_fields(conditions: Sequence[Condition]) -> Fields:
    values = {condition.feature.name: condition.values for condition in conditions}
    return {"values": values, "formula": spell_conditions(conditions)}


def rules_fields(key: str, rules: Sequence[Rule]) -> Fields:
    return {
        key: [dict(rule.fixed) for rule in rules],
        "widened": [conditions_fields(r.conditions) for r in rules],
    }

"""Reasons, sets of features, rules and robustness."""

import math
from collections.abc import Iterator

from kcshell.models.identities import Identities
from kcshell.models.table import Table
from kcshell.reasoning.results import (
    Condition,
    Explanation,
    FeatureSet,
    Robustness,
    Rule,
    RuleCover,
    ShortRules,
)
from kcshell.shell.language.tokens import quote
from kcshell.shell.output.blocks import Block, Grid, Hinted
from kcshell.shell.output.numbers import plural, round_down, round_up
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import (
    distribution_name,
    distribution_text,
    probability_fields,
    verdict_fields,
    verdict_text,
)
from kcshell.shell.views.base import Fields, View, register
from kcshell.shell.views.conditions import (
    conditions_fields,
    is_long,
    rule_lines,
    rules_fields,
    spell_conditions,
)
from kcshell.shell.views.sheets import Cell, sheet
from kcshell.shell.views.tabulated import answer_table, decision_text, with_unknown


def ranked(explanation: Explanation, rule: Rule) -> list[Condition]:
    """A long reason's conditions go by importance, and a short one's keep the model's order."""
    if not is_long(rule.conditions):
        return [*rule.conditions]
    places = {name: place for place, name in enumerate(explanation.ranking)}
    return sorted(rule.conditions, key=lambda condition: places.get(condition.feature.name, 0))


def _explanation_text(explanation: Explanation, reply: Reply, session: Session) -> Iterator[Block]:
    outcome, rules = decision_text(explanation.decision, reply), explanation.rules
    if chance := explanation.probability:
        under = distribution_text(chance.under, reply, session)
        yield f"{outcome}, with probability at least {round_down(chance.lower)} under {under}, where:"
    elif reply.streamed or len(rules) > 1:
        others = "there are no others" if explanation.complete else "there may be more"
        yield f"{outcome}, for {plural(len(rules), 'sufficient reason')}; {others}"
    elif rules[0].fixed:
        count = plural(len(rules[0].fixed), "condition")
        rest = "the other known features are" if explanation.unknown else "else is so"
        yield f"{outcome}, and {count} suffice{'s' if len(rules[0].fixed) == 1 else ''}, whatever {rest}:"
    else:
        yield f"{outcome} whatever the {'known ' if explanation.unknown else ''}features are"
        return
    if len(rules) == 1 and not reply.streamed:
        yield from rule_lines(ranked(explanation, rules[0]))
    elif reply.detailed or not reply.streamed:
        yield from (f"  {spell_conditions(rule.conditions)}" for rule in rules)
    if not explanation.met:
        yield "  the budget ran out, so a shorter or another reason may exist"


def _explanation_fields(explanation: Explanation, reply: Reply, session: Session) -> Fields:
    chance = explanation.probability
    return {
        "decision": explanation.decision,
        **rules_fields("reasons", explanation.rules),
        "ranking": explanation.ranking,
        "complete": explanation.complete,
        "met": explanation.met,
        **({"probability": probability_fields(chance, reply, session)} if chance else {}),
    }


def _features_text(found: FeatureSet, reply: Reply, _: Session) -> Iterator[Block]:
    names = ", ".join(quote(name, "`") for name in found.features) or "no feature"
    which = "every" if found.necessary else "some"
    yield f"{decision_text(found.decision, reply)}; in {which} reason: {names}"
    if not found.complete:
        yield "  the budget ran out, so there may be others"


def _features_fields(found: FeatureSet, *_: object) -> Fields:
    return {name: getattr(found, name) for name in ("decision", "features", "complete", "met")}


def _percent(bound: float) -> str:
    return f"{math.floor(round(1000 * bound, 9)) / 10:.1f}%"


def _short_text(short: ShortRules, subject: str, under: str) -> Iterator[Block]:
    kind = (
        f"of up to {plural(short.max_conditions, 'condition')} and a precision of {100 * short.precision:g}%"
    )
    if not short.rules:
        yield f"no rule {kind} or more was found{'' if short.met else ' in time'}"
        return
    counted = short.rules[0].rows is not None
    part = f"{'' if counted else 'at least '}{_percent(short.coverage)}"
    yield f"{plural(len(short.rules), 'short rule')} for {subject}, covering {part} of it under {under}"
    yield f"  each is {kind} or more; the figures are {'counted' if counted else 'proved lower bounds'}"
    header = ["precision", "coverage", *(["rows"] if counted else []), "rule"]
    rows = [
        [
            _percent(r.precision),
            _percent(r.coverage),
            *([f"{r.rows:,}"] if counted else []),
            spell_conditions(r.conditions),
        ]
        for r in short.rules
    ]
    yield Grid(header, rows)
    if not short.met:
        yield "  the budget ran out, so there may be more short rules"


def _leading(cover: RuleCover) -> ShortRules | None:
    """The short rules, if the exact ones cover less than they do, and under half."""
    short = cover.short
    return short if short and cover.covered < min(short.coverage, 0.5) * cover.upper else None


def _cover_text(cover: RuleCover, reply: Reply, session: Session) -> Iterator[Block]:
    chances = f"a probability of {round_down(cover.covered)}, of at most {round_up(cover.upper)}"
    part = f"at least {_percent(cover.covered / (cover.upper or 1))} of it ({chances})"
    under, count = distribution_text(cover.under, reply, session), len(cover.rules)
    if short := _leading(cover):
        yield from _short_text(short, reply.subject, under)
        exact = f"  {plural(count, 'exact rule')}, with no exception, cover{'s' if count == 1 else ''} {part}"
        yield f"{exact}:" if reply.detailed else Hinted(exact, "; `show` lists them")
        yield from (f"  {spell_conditions(rule.conditions)}" for rule in cover.rules if reply.detailed)
        return
    part = "all of it" if cover.complete else part
    yield f"{plural(count, 'rule')} for {reply.subject}, covering {part} under {under}"
    yield from (f"  {spell_conditions(rule.conditions)}" for rule in cover.rules)
    if (short := cover.short) and cover.upper:
        longest = max((len(rule.conditions) for rule in cover.rules), default=0)
        if not cover.complete or longest > short.max_conditions or reply.detailed:
            yield from _short_text(short, reply.subject, under)


def _short_fields(short: ShortRules) -> Fields:
    rules = [
        conditions_fields(r.conditions) | {"precision": r.precision, "coverage": r.coverage, "rows": r.rows}
        for r in short.rules
    ]
    return vars(short) | {"rules": rules}


def _cover_fields(cover: RuleCover, reply: Reply, session: Session) -> Fields:
    figures = {name: getattr(cover, name) for name in ("lower", "covered", "upper", "complete", "met")}
    return {
        **rules_fields("rules", cover.rules),
        **figures,
        "short": cover.short and _short_fields(cover.short),
        "under": distribution_name(cover.under, reply, session),
    }


def _robustness_text(found: Robustness, reply: Reply, session: Session) -> Iterator[Block]:
    yield from verdict_text(found, reply, session)
    if known := [distance for distance in found.distances if distance is not None]:
        if found.witnesses and isinstance(asked := found.identity, Identities) and len(found.distances) > 1:
            yield f"  to the model, the first is {asked.at(found.distances.index(min(known)))}"
        fragile = sum(distance <= found.radius for distance in known)
        rows = plural(len(found.distances), "row")
        yield f"  {fragile:,} of {rows} can be altered so; the nearest takes {plural(min(known), 'change')}"


def _robustness_fields(found: Robustness, *_: object) -> Fields:
    return verdict_fields(found) | {"distances": found.distances}


def _explanation_table(explanation: Explanation) -> Table:
    rows: list[list[Cell]] = [[len(r.fixed), spell_conditions(r.conditions)] for r in explanation.rules]
    return answer_table(explanation.decision, ["size", "reason"], rows)


def _features_table(found: FeatureSet) -> Table:
    return answer_table(
        found.decision, ["size", "features"], [[len(found.features), ", ".join(found.features)]]
    )


def _cover_table(cover: RuleCover) -> Table:
    """The exact rules, then the short ones."""
    exact: list[list[Cell]] = [
        [len(r.conditions), spell_conditions(r.conditions), True, 1, None] for r in cover.rules
    ]
    short: list[list[Cell]] = [
        [len(r.conditions), spell_conditions(r.conditions), False, r.precision, r.coverage]
        for r in (cover.short.rules if cover.short else ())
    ]
    return sheet(["size", "rule", "exact", "precision", "coverage"], exact + short)


def _robustness_table(found: Robustness) -> Table:
    return sheet(["row", "distance"], enumerate(found.distances))


WHILE_UNKNOWN = "a reason suffices while these stay unknown; observing them may alter the decision"
_EXPLANATION = View("an explanation", _explanation_text, _explanation_fields, table=_explanation_table)
_FEATURES = View("a set of features", _features_text, _features_fields, table=_features_table)

register(Explanation, with_unknown(_EXPLANATION, WHILE_UNKNOWN))
register(FeatureSet, with_unknown(_FEATURES, WHILE_UNKNOWN))
register(RuleCover, View("a list of rules", _cover_text, _cover_fields, table=_cover_table))
register(Robustness, View("a verdict", _robustness_text, _robustness_fields, table=_robustness_table))

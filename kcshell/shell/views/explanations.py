"""Reasons, sets of features, rules and robustness."""

from collections.abc import Iterator

from kcshell.models.table import Table
from kcshell.reasoning.results import Explanation, FeatureSet, Robustness, RuleCover
from kcshell.shell.language.tokens import quote
from kcshell.shell.output.blocks import Block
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
from kcshell.shell.views.inputs import rules_fields, spell_conditions
from kcshell.shell.views.sheets import sheet
from kcshell.shell.views.tabulated import answer_table, decision_text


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
        yield f"{outcome}, and {count} suffice{'s' * (len(rules[0].fixed) == 1)}, whatever else is so:"
    else:
        yield f"{outcome} whatever the features are"
        return
    if reply.detailed or not reply.streamed:
        yield from (f"  {spell_conditions(rule.conditions)}" for rule in rules)
    if not explanation.met:
        yield "  the budget ran out, so a shorter or another reason may exist"


def _explanation_fields(explanation: Explanation, reply: Reply, session: Session) -> Fields:
    chance = explanation.probability
    return {
        "decision": explanation.decision,
        **rules_fields("reasons", explanation.rules),
        "complete": explanation.complete,
        "met": explanation.met,
        **({"probability": probability_fields(chance, reply, session)} if chance else {}),
    }


def _features_text(found: FeatureSet, reply: Reply, _: Session) -> Iterator[Block]:
    names = ", ".join(quote(name, "`") for name in found.features) or "no feature"
    yield f"{decision_text(found.decision, reply)}; in {'every' if found.necessary else 'some'} reason: {names}"
    if not found.complete:
        yield "  the budget ran out, so there may be others"


def _features_fields(found: FeatureSet, *_: object) -> Fields:
    return {name: getattr(found, name) for name in ("decision", "features", "complete", "met")}


def _cover_text(cover: RuleCover, reply: Reply, session: Session) -> Iterator[Block]:
    part = f"a probability of {round_down(cover.covered)}, of at most {round_up(cover.upper)},"
    part = "all of it" if cover.complete else part
    under = distribution_text(cover.under, reply, session)
    yield f"{plural(len(cover.rules), 'rule')} for {reply.subject}, covering {part} under {under}"
    yield from (f"  {spell_conditions(rule.conditions)}" for rule in cover.rules)


def _cover_fields(cover: RuleCover, reply: Reply, session: Session) -> Fields:
    figures = {name: getattr(cover, name) for name in ("lower", "covered", "upper", "complete", "met")}
    return {
        **rules_fields("rules", cover.rules),
        **figures,
        "under": distribution_name(cover.under, reply, session),
    }


def _robustness_text(found: Robustness, reply: Reply, session: Session) -> Iterator[Block]:
    yield from verdict_text(found, reply, session)
    if known := [distance for distance in found.distances if distance is not None]:
        fragile = sum(distance <= found.radius for distance in known)
        rows = plural(len(found.distances), "row")
        yield f"  {fragile:,} of {rows} can be altered so; the nearest takes {plural(min(known), 'change')}"


def _robustness_fields(found: Robustness, *_: object) -> Fields:
    return verdict_fields(found) | {"distances": found.distances}


def _explanation_table(explanation: Explanation) -> Table:
    rows = ([len(rule.fixed), spell_conditions(rule.conditions)] for rule in explanation.rules)
    return answer_table(explanation.decision, ["size", "reason"], rows)


def _features_table(found: FeatureSet) -> Table:
    return answer_table(
        found.decision, ["size", "features"], [[len(found.features), ", ".join(found.features)]]
    )


def _cover_table(cover: RuleCover) -> Table:
    return sheet(["size", "rule"], ([len(r.conditions), spell_conditions(r.conditions)] for r in cover.rules))


def _robustness_table(found: Robustness) -> Table:
    return sheet(["row", "distance"], enumerate(found.distances))


register(
    Explanation, View("an explanation", _explanation_text, _explanation_fields, table=_explanation_table)
)
register(FeatureSet, View("a set of features", _features_text, _features_fields, table=_features_table))
register(RuleCover, View("a list of rules", _cover_text, _cover_fields, table=_cover_table))
register(Robustness, View("a verdict", _robustness_text, _robustness_fields, table=_robustness_table))

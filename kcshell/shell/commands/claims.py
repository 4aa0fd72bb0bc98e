"""Judging the claim of `assert` or `share`: a formula, a query, or a comparison of results."""

from dataclasses import replace
from typing import NamedTuple

from kcshell.errors import KcshellError, suggestion
from kcshell.reasoning.queries.arithmetic import Expression, Figure, Relation, figures
from kcshell.reasoning.queries.assertions import NEGATIONS, decide, resting_on
from kcshell.reasoning.results import Incomparable, Outcome, Quantity, Verdict
from kcshell.shell import views
from kcshell.shell.evaluation import expressions, fields
from kcshell.shell.evaluation.calls import invoke, restricted
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Kind
from kcshell.shell.evaluation.fields import Field
from kcshell.shell.evaluation.kinds import FORMULA
from kcshell.shell.language.numbers import exact_number, parse_exact
from kcshell.shell.language.syntax import Node, shorten
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.calculations import sides_text
from kcshell.shell.views.messages import Message

CLAIM = Kind("CLAIM", lambda _, node: node, lambda session: [*session.bindings, *FORMULA.offers(session)])


class Judgement(NamedTuple):
    """`evidence` is the answer that gave the verdict, and `relation` the comparison, if the claim is one."""

    verdict: Verdict
    evidence: Reply
    relation: Relation | None = None


def judgement(context: Context, claim: Node) -> Judgement:
    negated, core = _without_negations(claim)
    if claim.rule == "query":
        return _about_query(context, core, negated)
    if claim.rule == "calculation":
        if context.condition:
            raise KcshellError("--given cannot change an answer that is already bound; give it to that query")
        return _about_results(context, core, negated)
    formula = expressions.formula(context, claim)
    evidence = restricted(context, context.commands["valid"].handler(context, formula))
    return Judgement(_verdict(claim, evidence, False), evidence)


def _without_negations(claim: Node) -> tuple[bool, Node]:
    """Whether the leading negations are odd in number, and what follows them."""
    negated, core = False, claim.ungrouped
    while True:
        negated ^= sum(part.rule == "negator" for part in core.parts) % 2 == 1
        if core.rule != "negation":
            return negated, core
        core = core.parts[-1].ungrouped


def _about_query(context: Context, query: Node, negated: bool) -> Judgement:
    call, *bound = (part for part in query.parts if part.rule != "negator")
    command = context.commands[call.first.text]
    if command.gives not in ("number", "verdict"):
        raise call.error(f"{command.name} gives neither a verdict nor a number, so it cannot be asserted")
    if command.gives == "number" and not bound:
        raise call.error(
            f"{command.name} gives a number; end the statement with a comparison such as <= 0.05"
        )
    evidence = invoke(context, call)
    if not bound:
        return Judgement(_verdict(call, evidence, negated), evidence)
    field = Field(evidence, (), evidence.value, binding=command.name)
    limit = bound[0].parts[-1]
    with bound[0].blamed():
        left = fields.figure(context.session, field, shorten(call.text))
    used = [field]
    if limit.rule == "calculation":
        right = fields.numeric(context.session, limit.parts[0], used)
    else:
        right = Figure(limit.text, exact_number(limit))
    return _compare(context, Relation(left, bound[0].operator, right), negated, used)


def _verdict(node: Node, evidence: Reply, negated: bool) -> Verdict:
    if not isinstance(evidence.value, Verdict):
        raise node.error(f"this is {views.noun(evidence.value)}; compare it, as in {node.text} <= 0.05")
    verdict = evidence.value
    if negated and isinstance(verdict, Incomparable):
        raise node.error("the models know different values, which does not show that they ever disagree")
    if not negated:
        return verdict
    about = verdict.about and replace(verdict.about, negated=not verdict.about.negated)
    return replace(verdict, outcome=verdict.outcome.opposite, about=about)


def _about_results(context: Context, core: Node, negated: bool) -> Judgement:
    session, used = context.session, list[Field]()
    if core.rule != "relation":
        field = fields.lookup(session, core)
        if field and isinstance(field.value, Verdict):
            return Judgement(_verdict(core, field.result, negated), field.result)
        left = fields.calculation(session, core, used)
        if _text(left) not in ("true", "false"):
            noun = views.noun(field.value) if field and not field.path else "neither true nor false"
            raise core.error(f"this is {noun}; compare it, as in {shorten(core.text)} <= 0.05")
        return _compare(context, Relation(left, "==", Figure("true", "true")), negated, used)
    first, second = (part.ungrouped for part in core.parts)
    if core.operator not in ("==", "!="):
        left, right = (fields.numeric(session, side, used) for side in (first, second))
        return _compare(context, Relation(left, core.operator, right), negated, used)
    left = fields.calculation(session, first, used)
    worded = _text(left) is not None or (first.rule == "field" and used and isinstance(used[0].value, str))
    if worded and _is_value(session, second):
        right = Figure(second.text, second.text)
        if (core.operator == "!=") != negated:
            _require_known(session, second)
    else:
        right = fields.calculation(session, second, used)
    if (_text(left) is None) != (_text(right) is None):  # a label may be a number, but a truth is none
        truths = {"true", "false"}.intersection(map(str, map(_text, (left, right))))
        plain = all(isinstance(field.value, str) for field in used)
        if truths or not plain or not (isinstance(left, Figure) and isinstance(right, Figure)):
            raise core.error("one side is a number and the other is not, so they cannot be compared")
    return _compare(context, Relation(left, core.operator, right), negated, used)


def _text(expression: Expression) -> str | None:
    return expression.value if isinstance(expression, Figure) and isinstance(expression.value, str) else None


def _is_value(session: Session, node: Node) -> bool:
    """Right of a text, a plain word is a value, unless it names a number or a field."""
    if node.rule != "field" or len(node.children) > 1 or parse_exact(node.text) is not None:
        return False
    name, keys = fields.split_name(session, node.text) or (None, [])
    return name is None or not (keys or isinstance(session.bindings[name].value, Expression | Quantity))


def _require_known(session: Session, word: Node) -> None:
    """Everything differs from a misspelt word."""
    names = session.feature_names()
    values = (value for name in names for feature in session.features(name) for value in feature.values)
    if word.text not in (known := {"true", "false", *Outcome, *names, *values}):
        text = shorten(word.text)
        raise word.error(f'"{text}" is no known value, so put it in quotes{suggestion(text, sorted(known))}')


def _compare(context: Context, claim: Relation, negated: bool, used: list[Field]) -> Judgement:
    claim = replace(claim, symbol=NEGATIONS[claim.symbol]) if negated else claim
    verdict, claim = decide(claim, context.budget, context.confidence)
    levels = {id(field.result): field.confidence for field in used if field.confidence}
    verdict = resting_on(verdict, [*levels.values()], context.confidence)
    if len(used) == 1 and isinstance(claim.left, Figure) and isinstance(claim.left.value, Quantity):
        result, path, value, *_ = fields.measured(context.session, used[0])
        if isinstance(value, Quantity) and not {"lower", "upper"}.intersection(path):
            subject = (
                f"{'.'.join(path)} by {result.subject}"
                if path not in ((), ("probability",))
                else result.subject
            )
            return Judgement(verdict, result._replace(value=claim.left.value, subject=subject), claim)
    answers = [
        *(field.result.value for field in used),
        *(part.value for part in figures(claim.left, claim.right)),
    ]
    ignored: dict[str, tuple[str, ...]] = {}
    for name, values in (item for answer in answers for item in getattr(answer, "ignored", {}).items()):
        ignored[name] = tuple(dict.fromkeys([*ignored.get(name, ()), *values]))
    notes = (*(note for field in used for note in views.notes(field.result)), *verdict.notes)
    method = verdict.method or next(filter(None, (getattr(each, "method", "") for each in answers)), "")
    evidence = Reply(Message([*sides_text(claim)], {}), restrictions=fields.restrictions(used))
    return Judgement(replace(verdict, ignored=ignored, notes=notes, method=method), evidence, claim)

"""What is assumed, and what is asserted."""

from dataclasses import replace

from kcshell.reasoning.formulas import Formula
from kcshell.shell import views
from kcshell.shell.commands.claims import CLAIM, judgement
from kcshell.shell.commands.topics import Topic
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Argument, Option
from kcshell.shell.evaluation.kinds import CONFIDENCE, FORMULA, GIVEN, whole, word
from kcshell.shell.language.syntax import Node, shorten
from kcshell.shell.output.numbers import plural
from kcshell.shell.session import Assumption, Reply, Session
from kcshell.shell.views.answers import Assertion
from kcshell.shell.views.messages import Message

topic = Topic("Assumptions and assertions")


@topic.command(
    "assume",
    "restrict every later query to the inputs that satisfy F; alone, list the assumptions",
    Argument(FORMULA, optional=True),
    examples=["assume age < 25 => housing == rent", "assume"],
    gives="nothing",
)
def assume(context: Context, formula: Formula | None = None) -> Reply:
    session = context.session
    if formula is not None:
        from kcshell.reasoning.queries.consistency import require_assumable

        require_assumable(context.given & formula, context.budget, session.tables)
        session.assumptions.append(Assumption(context.arguments[0].text, formula))
        return _assumptions(session, f"assumption {len(session.assumptions)}: {context.typed()}")
    lines = (f"  {n}. {each.text}" for n, each in enumerate(session.assumptions, 1))
    return _assumptions(session, plural(len(session.assumptions), "assumption"), *lines)


@topic.command(
    "retract",
    "drop the assumption that assume lists as number N; alone, drop them all",
    Argument(whole(least=1), optional=True),
    examples=["assume sex == male; retract 1", "retract"],
    gives="nothing",
)
def retract(context: Context, number: int | None = None) -> Reply:
    assumptions = context.session.assumptions
    count = plural(len(assumptions), "assumption")
    if number is None:
        assumptions.clear()
        return _assumptions(context.session, f"retracted {count}")
    if number > len(assumptions):
        raise context.arguments[0].error(f"there is no number {number} among {count}; assume lists them")
    return _assumptions(context.session, f"retracted {shorten(assumptions.pop(number - 1).text)}")


def _assumptions(session: Session, *lines: str) -> Reply:
    return Reply(Message(lines, {"assumptions": [each.text for each in session.assumptions]}))


@topic.command(
    "assert",
    "make the exit status 1 unless a claim holds: a formula, [not] QUERY, or a comparison of results",
    CLAIM,
    options=[
        GIVEN,
        Option("confidence", CONFIDENCE, "let an estimate of this confidence decide"),
        Option("name", word("TEXT", "a name in quotes"), "what to call it in the output and in reports"),
    ],
    examples=[
        "assert m == approve | m == refuse",
        "assert not equiv m == approve, sex == male",
        "p = prob m == approve; assert p >= 0.1",
        "e = evaluate m, d; assert e.accuracy > 0.6",
        "f = fairness m, sex --label approve; assert f.groups.female.rate / f.groups.male.rate > 0.5 "
        '--name "similar rates"',
        "assert prob m == refuse --given housing == own <= 0.5",
    ],
)
def assert_(context: Context, claim: Node, confidence: float | None = None, name: str = "") -> Reply:
    context = replace(context, confidence=confidence or context.session.confidence)
    verdict, evidence, relation = judgement(context, claim)
    assertion = Assertion(
        outcome=verdict.outcome,
        domain=verdict.domain,
        method=verdict.method or getattr(evidence.value, "method", ""),
        witnesses=verdict.witnesses,
        about=verdict.about,
        ignored=getattr(evidence.value, "ignored", verdict.ignored),
        notes=tuple(dict.fromkeys([*views.notes(evidence), *verdict.notes])),
        evidence=evidence,
        name=name,
        relation=relation,
    )
    return Reply(assertion, shorten(claim.text, 200), restrictions=evidence.restrictions)

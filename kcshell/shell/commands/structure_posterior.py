"""The posterior over DAGs of a bounded vertex cover, and findings that survive it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Unpack

from kcshell.api.checks import ValueCheck, instance_of
from kcshell.api.common import Limit, Scope, Settings
from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.estimates import DEFAULT_CONFIDENCE
from kcshell.reasoning.results import Outcome, Verdict
from kcshell.shell.commands.claims import CLAIM, judgement
from kcshell.shell.commands.structure_options import (
    Cover,
    EdgePrior,
    Forbidden,
    Prior,
    Required,
    ScoreOptions,
    TableOrScores,
    Target,
    effort,
    families_of,
)
from kcshell.shell.commands.topics import Topic, seeded_unless
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.kinds import GIVEN, Confidence, Eps, Exact, value_of
from kcshell.shell.language.syntax import Node, shorten
from kcshell.shell.session import Reply
from kcshell.shell.views.python import worded
from kcshell.shell.views.structure_posterior import Share
from kcshell.structures.constraints import EVEN, Limits
from kcshell.structures.posterior.averaging import Drawn, Structures
from kcshell.structures.posterior.edges import Edges

topic = Topic("Uncertain structure")


@topic.function(
    "g = structures d --k 2 --class decision; count g; s = sample g --n 20; predict s, d[7]; one = s[0]",
    name="structures",
)
def all_structures(
    source: TableOrScores,
    k: Cover,
    target: Target = None,
    *,
    require: Required = (),
    forbid: Forbidden = (),
    prior: Prior = None,
    edge_prior: EdgePrior = EVEN,
    budget: Limit = None,
    **options: Unpack[ScoreOptions],
) -> Structures:
    """All DAGs whose moral graph has a vertex cover of at most k, weighted by score, to count or sample.

    >>> len(kc.sample(kc.all_structures(d, 1, features=["sex", "housing"]), 5).dags)
    5
    """
    limits = Limits(k, tuple(require), tuple(forbid), prior or {}, edge_prior)
    return Structures(families_of(source, limits, target, False, budget or Budget(), options))


_DAGS = value_of("STRUCTURES|DRAWS", "structures, or draws of them", Structures, Drawn)


@topic.function("g = structures d --k 1; edges g", shell=seeded_unless(Drawn))
def edges(
    source: Annotated[Structures | Drawn, _DAGS],
    *,
    eps: Eps = None,
    exact: Exact = False,
    confidence: Confidence = None,
    **settings: Unpack[Settings],
) -> Edges:
    """The posterior probability of each edge.

    eps: how wide each interval may be; by default exact if cheap, else 0.01
    confidence: that all sampled intervals hold at once; by default 0.99

    >>> kc.edges(kc.all_structures(d, 1, features=["sex", "housing"])).exact
    True
    """
    if isinstance(source, Structures):
        return source.edges(*effort(Scope.of(settings), eps, exact, confidence))
    if eps is not None or exact:
        raise KcshellError(
            "the number of draws fixes their precision; give --eps or --exact with the structures"
        )
    return source.edges(confidence or DEFAULT_CONFIDENCE)


@topic.command(
    "share",
    "the share of drawn classifiers of which a claim holds; in the claim, the draws' name stands for each",
    CLAIM,
    options=[GIVEN],
    examples=[
        "g = structures d --k 2 --class decision; s = sample g --n 20; share independent s, sex",
        "g = structures d --k 2 --class decision; s = sample g; r = share sat s == approve; assert r > 0.9",
    ],
)
def _share(context: Context, claim: Node) -> Reply:
    session = context.session
    names = {token.text for token in claim.tokens() if token.type == "WORD"}.intersection(
        session.names(Drawn)
    )
    if len(names) != 1:
        raise claim.error(
            "the claim must name one set of draws, such as s after `s = sample STRUCTURES --n 100`"
        )
    name = names.pop()
    original, restrictions = session.bindings[name], [tuple[str, ...]()]

    def verdict(model: object) -> Verdict:
        session.bind(name, Reply(model))
        found, evidence, _ = judgement(replace(context, budget=context.budget.share(1 / 4)), claim)
        restrictions.append(evidence.restrictions)
        return found

    try:
        assert isinstance(original.value, Drawn)
        answer = _tally(original.value, verdict, context.budget)
    finally:
        session.bind(name, original)
    return Reply(answer, shorten(claim.text, 200), restrictions=restrictions[-1])


@topic.helper
def share(
    draws: Annotated[Drawn, instance_of("draws of structures", Drawn)],
    claim: Annotated[Callable[[Any], Verdict], ValueCheck("a function from a model to a verdict", callable)],
    budget: Limit = None,
) -> Share:
    """The share of drawn classifiers of which a claim holds.

    >>> draws = kc.sample(kc.all_structures(d, 1, "decision", features=["age", "housing"]), 5)
    >>> kc.share(draws, lambda model: kc.independent(model, "sex")).holds
    5
    """
    worded(Reply(answer := _tally(draws, claim, budget or Budget()), "the claim"))
    return answer


def _tally(draws: Drawn, claim: Callable[[Any], Verdict], budget: Budget) -> Share:
    """The draws that the budget does not reach count as unknown."""
    tally = dict.fromkeys(Outcome, 0)
    draws.model(0, budget)
    with suppress(BudgetError):
        for model, count in draws.models(budget):
            if not isinstance(verdict := claim(model), Verdict):
                raise KcshellError(f"`claim` must return a verdict, not a {type(verdict).__name__}")
            tally[verdict.outcome] += count
    return Share.among(tally[Outcome.HOLDS], tally[Outcome.FAILS], len(draws.dags))

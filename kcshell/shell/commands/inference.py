"""What a network makes of evidence: posterior marginals, and the most probable explanation."""

from typing import Unpack

from kcshell.api.common import Common, Scope
from kcshell.reasoning.queries.inference_results import Marginals, MostProbable
from kcshell.shell.commands.topics import Topic, says
from kcshell.shell.evaluation.kinds import Eps, Exact, FeatureName, NetworkOrModel

topic = Topic("Inference")


@topic.function(
    "p = posterior m, decision --given history == late; assert p.posteriors.decision.refuse > 0.3",
    "posterior m --given m == refuse",
    arguments=2,
)
def posterior(
    network: NetworkOrModel,
    *variables: FeatureName,
    eps: Eps = None,
    exact: Exact = False,
    **common: Unpack[Common],
) -> Marginals:
    """The distribution of each variable named, or of every one, given the evidence.

    >>> kc.posterior(m, "housing", given=kc.feature(m, "housing") != "own").posteriors
    {'housing': {'own': 0.0, 'rent': 1.0}}
    """
    from kcshell.reasoning.queries.inference import posteriors

    scope = Scope.of(common)
    return posteriors(
        network, variables, scope.given, scope.number(eps, exact, None), scope.budget, scope.seed
    )


@topic.function(
    "mpe m --given history == default | employment == temporary", reply=says("the most probable value of {0}")
)
def mpe(
    network: NetworkOrModel, *, eps: Eps = None, exact: Exact = False, **common: Unpack[Common]
) -> MostProbable:
    """The most probable explanation: the likeliest joint value of all variables, given the evidence.

    >>> kc.mpe(m, given=kc.feature(m, "history") == "default").instance["decision"]
    'refuse'
    """
    from kcshell.reasoning.queries.inference import most_probable

    scope = Scope.of(common)
    return most_probable(network, scope.given, scope.number(eps, exact, None), scope.budget, scope.seed)

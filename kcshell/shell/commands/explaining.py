"""Explanations of single decisions, and of whole tables of them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Annotated, Any, Literal, Unpack, overload

from kcshell.api import checks
from kcshell.api.checks import ValueCheck
from kcshell.api.common import Common, Scope
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.models.table import Table
from kcshell.reasoning.compiled import CompiledModel
from kcshell.reasoning.explaining.partial_instances import Reducer
from kcshell.reasoning.formulas import Decision, Formula
from kcshell.reasoning.results import Explanation, FeatureSet, Robustness, Rule, RuleCover
from kcshell.shell.commands.row_answers import Most, explain_rows
from kcshell.shell.commands.topics import Asked, Topic
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Kind
from kcshell.shell.evaluation.kinds import KeptSubject, Positive, SeparateRows, Subject, Under, whole
from kcshell.shell.language.numbers import exact_number
from kcshell.shell.output.numbers import plural
from kcshell.shell.session import Reply
from kcshell.shell.views.conditions import in_bins, spell_conditions
from kcshell.shell.views.diagrams import CompleteReason
from kcshell.shell.views.tabulated import Tabulated

topic = Topic("Explanations")

_LEVEL = Kind("P", lambda _, node: exact_number(node), check=checks.number())

_SECONDS_PER_VALUE = 1e-5
"""A cautious figure for writing one feature's value in an answer."""


def _streaming(context: Context, call: "partial[object]") -> Reply:
    """Shows each of several reasons as it is found, and leaves time to write them all."""
    streamed = bool({"all", "limit"} & call.keywords.keys()) and not isinstance(call.args[1], Table)

    def hear(rule: Rule) -> None:
        context.budget.set_aside(_SECONDS_PER_VALUE * len(rule.fixed))
        if streamed:
            context.stream(f"  {spell_conditions(rule.conditions)}")

    answer = call(hear=hear, given=context.given, **context.settings())
    return _reasons(Asked(answer, [context.typed(0), context.typed(1)], (), {}))._replace(streamed=streamed)


def _reasons(asked: Asked) -> Reply:
    complete = isinstance(asked.answer, CompleteReason)
    return asked.reply("the complete reason of {0} on {1}" if complete else "{0}")


@overload
def why(
    subject: KeptSubject, row: Mapping[str, str | float], *, complete: Literal[False] = False, **options: Any
) -> Explanation: ...
@overload
def why(subject: KeptSubject, row: Table, **options: Any) -> Tabulated: ...
@overload
def why(subject: KeptSubject, row: Any, **options: Any) -> Any: ...
@topic.function(  # type: ignore[misc]
    "why m, d[7]",
    "why m == approve, d[7] with {age=41, sex=male} --all",
    "why m, d[7] --at-least 0.9",
    "reasons = why m, d[0:20] --smallest",
    "reason = why m, d[7] --complete; count reason",
    arguments=2,
    reply=_reasons,
    shell=_streaming,
)
def why(
    subject: KeptSubject,
    row: SeparateRows,
    *,
    smallest: bool = False,
    all: bool = False,
    limit: Most = None,
    complete: bool = False,
    at_least: Annotated[float | Fraction, _LEVEL] | None = None,
    under: Under = None,
    hear: Annotated[
        Callable[[Rule], None], ValueCheck("a function, which gets each reason when found", callable)
    ] = lambda _: None,
    **common: Unpack[Common],
) -> Explanation | Tabulated | CompleteReason:
    """A sufficient reason for a decision: values that force it, none of which can be left out.

    smallest: a reason with the fewest features
    all: every reason, shortest first while that is affordable
    complete: all reasons as one formula, whose prime implicants they are
    at_least: values that make the decision this likely

    >>> list(kc.why(m, d.select(slice(3)), smallest=True).to_pandas())
    ['row', 'decision', 'size', 'reason', 'source_row']
    """
    from kcshell.reasoning.encoding.defaults import default_distribution
    from kcshell.reasoning.explaining import complete_reasons, explanations, probabilistic_reasons

    scope, many = Scope.of(common), all or limit is not None
    plain = subject.model if isinstance(subject, CompiledModel) else subject
    if at_least is None and under is not None:
        raise KcshellError("--under matters only with --at-least")
    if at_least is not None and (smallest or many):
        raise KcshellError("--at-least gives one reason; leave out --smallest, --all and --limit")
    if complete:
        if smallest or many or at_least is not None:
            raise KcshellError(
                "--complete holds every reason; leave out --smallest, --all, --limit and --at-least"
            )
        if isinstance(row, Table):
            raise KcshellError("--complete explains one instance, and this is a table; pick one of its rows")
        reduced = Reducer(subject, scope.given, row, scope.budget).reduced(row)
        known = reduced.known(row)
        reason = complete_reasons.complete_reason(reduced.subject, known, reduced.given, scope.budget)
        return CompleteReason(reason.features, reason.diagram, unknown=reduced.unknown)

    def explain(about: KeptSubject, one: Instance, given: Formula) -> Explanation:
        if at_least is None:
            return explanations.why(about, one, given, scope.budget, smallest, limit if many else 1, hear)
        about = about.model if isinstance(about, CompiledModel) else about
        level, weights = Fraction(str(at_least)), under
        if under is None and about is not plain:  # the distribution is still that of the whole model
            whole = Decision(plain, 0) if isinstance(plain, Classifier) else plain
            weights = default_distribution(whole, scope.given)
        return probabilistic_reasons.likely_reason(about, one, level, given, scope.budget, weights)

    return explain_rows(subject, row, scope, explain)


@topic.function("necessary m, d[7]", arguments=2)
def necessary(subject: Subject, row: SeparateRows, **common: Unpack[Common]) -> FeatureSet | Tabulated:
    """The features in every reason for a decision.

    >>> set(kc.necessary(m, d.row(7)).features) <= set(kc.why(m, d.row(7)).reasons[0])
    True
    """
    from kcshell.reasoning.explaining import relevance

    scope = Scope.of(common)
    return explain_rows(subject, row, scope, partial(relevance.necessary, budget=scope.budget))


@topic.function("relevant m, d[7]", arguments=2)
def relevant(subject: Subject, row: SeparateRows, **common: Unpack[Common]) -> FeatureSet | Tabulated:
    """The features in some reason for a decision.

    >>> set(kc.relevant(m, d.row(7)).features) >= set(kc.why(m, d.row(7)).reasons[0])
    True
    """
    from kcshell.reasoning.explaining import relevance

    scope = Scope.of(common)
    return explain_rows(subject, row, scope, partial(relevance.relevant, budget=scope.budget))


@topic.function(
    "rules m == refuse --limit 3", "rules m == approve --under d --precision 0.9 --max-conditions 2"
)
def rules(
    formula: Formula,
    *,
    limit: Positive = 10,
    precision: Annotated[float | Fraction, _LEVEL] | None = None,
    max_conditions: Positive | None = None,
    under: Under = None,
    **common: Unpack[Common],
) -> RuleCover:
    """Rules that cover much of a formula: prime implicants, and short rules of a proved precision.

    limit: at most this many of each kind; by default 10
    precision: how likely the formula must be within a short rule; by default 0.95
    max_conditions: the length of a short rule; by default 4

    >>> len(kc.rules(approved, limit=3).rules)
    3
    """
    from kcshell.reasoning.explaining.rule_covers import cover_rules

    if precision is not None and not 0 < precision <= 1:
        raise KcshellError(
            f"--precision must be above 0 and at most 1, such as 0.95, not {float(precision):g}"
        )
    scope, level = Scope.of(common), None if precision is None else Fraction(str(precision))
    found = cover_rules(formula, limit, scope.given, scope.budget, under, level, max_conditions)
    return replace(found, rules=tuple(map(in_bins, found.rules)))


def _robustness(asked: Asked) -> Reply:
    claim = f"change of up to {plural(asked.options['radius'], 'feature')} alters what {{0}} decides on {{1}}"
    return asked.reply(f"no {claim}", f"some {claim}")


@topic.function("robust m, d[0:20] --radius 1", arguments=2, gives="verdict", reply=_robustness)
def robust(
    model: Subject,
    rows: SeparateRows,
    radius: Annotated[int, whole("R", least=1)],
    **common: Unpack[Common],
) -> Robustness:
    """Whether these decisions survive every change of a few features.

    radius: how many features may change

    >>> bool(kc.robust(m, d.select(slice(20)), 1))
    False
    """
    from kcshell.reasoning.explaining import flips

    scope = Scope.of(common)
    return flips.robust(model, rows, radius, scope.given, scope.budget)

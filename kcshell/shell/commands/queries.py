"""Probabilities, counts and verdicts. Modules with kernels are imported when first used."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Annotated, Any, Literal, Unpack, overload

from kcshell.api import checks, operands
from kcshell.api.common import Common, Scope, Settings
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.reasoning.formulas import Formula
from kcshell.reasoning.queries.arithmetic import Figure, Relation
from kcshell.reasoning.results import Count, Difference, Incomparable, Probability, Quantity, Verdict
from kcshell.shell.commands import network_measures
from kcshell.shell.commands.structure_options import FormulaOrStructures, effort, refuse_for_structures
from kcshell.shell.commands.topics import Asked, Topic, says
from kcshell.shell.evaluation import expressions
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Kind
from kcshell.shell.evaluation.kinds import (
    FEATURE_NAME,
    FORMULA,
    MODEL,
    Approximation,
    Confidence,
    Eps,
    Exact,
    KeptSubject,
    Label,
    Under,
    feature_check,
)
from kcshell.shell.language.syntax import Node
from kcshell.shell.session import Reply
from kcshell.shell.views.answers import ComparisonVerdict
from kcshell.shell.views.conditions import in_bins
from kcshell.shell.views.python import reply_of, worded
from kcshell.structures.equivalence import StructureDifference
from kcshell.structures.posterior.averaging import Structures, Total

topic = Topic("Queries")

_Meaning = Annotated[Label | None, "between a formula and a model, the label that true stands for"]


def _alike(a: KeptSubject, b: KeptSubject, label: str | None) -> tuple[KeptSubject, KeptSubject]:
    """Two models or two formulas. Beside a formula, a model stands for its deciding the label."""
    from kcshell.reasoning.auditing.policies import require_meaning

    if isinstance(a, Formula) == isinstance(b, Formula):
        if label is not None:
            raise KcshellError("--label is for comparing a formula with a model; leave it out")
        return a, b
    if label is None:
        raise KcshellError("to compare a formula with a model, give the --label that true stands for")
    (model,) = (side for side in (a, b) if not isinstance(side, Formula))

    def formula(side: KeptSubject) -> Formula:
        if not isinstance(side, Formula):
            return operands.decides(side, label)
        require_meaning(side, label, (model if isinstance(model, Classifier) else model.model).target)
        return side

    return formula(a), formula(b)


@topic.function(
    "prob m == approve --given age < 25", "prob m == approve & decision == refuse --under d", gives="number"
)
def prob(
    formula: Formula,
    *,
    under: Under = None,
    eps: Eps = None,
    exact: Exact = False,
    method: Approximation = "additive",
    confidence: Confidence = None,
    **common: Unpack[Common],
) -> Probability:
    """The probability of a formula: exact, or an interval that contains it.

    >>> kc.prob(kc.feature(m, "sex") == "male", under="uniform").lower
    0.5
    """
    from kcshell.reasoning.queries.left_out import with_left_out
    from kcshell.reasoning.queries.quantities import probability

    scope = Scope.of(common)
    precision = scope.number(eps, exact, confidence, method)
    found = probability(formula, scope.given, precision, scope.budget, under, scope.seed)
    return with_left_out(found, formula, scope.given, found.under, scope.tables, scope.budget)


@overload
def diff(
    a: KeptSubject, b: KeptSubject, *, structure: Literal[False] = False, **options: Any
) -> Difference: ...
@overload
def diff(a: Any, b: Any, **options: Any) -> Any: ...
@topic.function(  # type: ignore[misc]
    "n = learn nb d --class decision; change = diff m, n; assert change <= 0.2",
    "diff m == approve & age >= 21, m --label approve",
    "a = learn vc d --k 1; b = learn vc d --k 2; diff a, b",
    arguments=2,
    gives="number",
    reply=lambda asked: asked.reply(
        "{0} to {1}"
        if isinstance(asked.answer, StructureDifference)
        else "a disagreement between {0} and {1}"
    ),
)
def diff(
    a: network_measures.Compared,
    b: network_measures.Compared,
    *,
    structure: bool = False,
    label: _Meaning = None,
    under: Under = None,
    eps: Eps = None,
    exact: Exact = False,
    confidence: Confidence = None,
    **common: Unpack[Common],
) -> Any:
    """How often two models or formulas disagree, and where; or how two networks' structures differ.

    Models and formulas give a `Difference`, and networks a `StructureDifference`.

    structure: for two models, compare their networks instead

    >>> kc.diff(m, kc.learn(d, "decision", "nb")).upper < 0.2
    True
    """
    from kcshell.reasoning.explaining import differences
    from kcshell.reasoning.queries.left_out import with_left_out
    from kcshell.reasoning.queries.verdicts import disagreement

    if structure or network_measures.has_structure(a, b):
        network_measures.refuse({"--label": label, "--under": under, "--eps": eps}, "structures")
        return network_measures.structural_diff(a, b, Scope.of(common))
    scope, (a, b) = Scope.of(common), _alike(a, b, label)
    rest = scope.number(eps, exact, confidence), scope.budget, under, scope.seed
    found = differences.diff(a, b, scope.given, *rest)
    found = replace(found, rules=tuple(map(in_bins, found.rules)))
    return with_left_out(found, disagreement(a, b), scope.given, found.under, scope.tables, scope.budget)


def _model_or_feature(context: Context, node: Node) -> Classifier | Feature:
    if expressions.is_binding(context, node):
        return expressions.expect(context, node, (Classifier,), "a model or a feature")
    return context.feature(node)


_RANGE = Kind(
    "MODEL|FEATURE",
    _model_or_feature,
    lambda session: [*MODEL.offers(session), *FEATURE_NAME.offers(session)],
    formula=True,  # a formula may declare the features, so this waits for it
    check=feature_check("a model, or what `feature` gives", Classifier),
)


@overload
def count(formula: Formula, **options: Any) -> Count: ...
@overload
def count(formula: Structures, **options: Any) -> Total: ...
@topic.function(  # type: ignore[misc]
    "count m == approve",
    "count sex == male --over m",
    "count threshold(3*x + 2*x*y - 5*z >= 1)",
    gives="number",
)
def count(
    formula: FormulaOrStructures,
    *,
    over: Sequence[Annotated[Any, _RANGE]] | None = None,
    eps: Eps = None,
    exact: Exact = False,
    method: Approximation = "additive",
    confidence: Confidence = None,
    **common: Unpack[Common],
) -> Count | Total:
    """How many inputs satisfy a formula, or the total weight of structures: exact, or within 1 + eps.

    over: range over a model's features, or these
    confidence: accept a sampled interval of this confidence; for structures, 0.99 by default

    >>> kc.count(kc.threshold({"x": 1, "y": 1}, 1)).lower
    3
    """
    scope = Scope.of(common)
    if isinstance(formula, Structures):
        refuse_for_structures(scope, over=over, method=method != "additive")
        return formula.count(*effort(scope, eps, exact, confidence))
    from kcshell.reasoning.queries import left_out, quantities

    span: Any = over or None
    if span and any(isinstance(each, Classifier) for each in span):
        if len(span) > 1:
            raise KcshellError("--over takes one model, or else features")
        span = span[0]
    found = quantities.count(
        formula, scope.given, scope.number(eps, exact, confidence, method), scope.budget, span, scope.seed
    )
    return left_out.with_uncounted(found, formula, scope.given, span, scope.tables, scope.budget)


@topic.function(
    "sat m == approve & age < 25",
    gives="verdict",
    reply=says("some input satisfies {0}", "no input satisfies {0}"),
)
def sat(formula: Formula, **common: Unpack[Common]) -> Verdict:
    """Whether some input satisfies a formula.

    >>> bool(kc.sat(approved & (kc.feature(m, "age") < 25)))
    True
    """
    from kcshell.reasoning.queries import verdicts

    scope = Scope.of(common)
    return verdicts.sat(formula, scope.given, scope.budget, scope.tables)


@topic.function(
    "valid housing == own => m == approve",
    gives="verdict",
    reply=says("every input satisfies {0}", "not every input satisfies {0}"),
)
def valid(formula: Formula, **common: Unpack[Common]) -> Verdict:
    """Whether every input satisfies a formula.

    >>> str(kc.valid(approved)).splitlines()[0]
    'fails: not every input satisfies the model == approve'
    """
    from kcshell.reasoning.queries import verdicts

    scope = Scope.of(common)
    return verdicts.valid(formula, scope.given, scope.budget, scope.tables)


@topic.function(
    "implies housing == own & age > 40, m == approve",
    arguments=2,
    gives="verdict",
    reply=says("{0} implies {1}", "{0} does not imply {1}"),
)
def implies(
    premise: Formula, conclusion: Annotated[Formula, FORMULA._replace(label="G")], **common: Unpack[Common]
) -> Verdict:
    """Whether every input that satisfies the first formula satisfies the second.

    >>> bool(kc.implies(kc.feature(m, "housing") == "own", approved))
    False
    """
    from kcshell.reasoning.queries import verdicts

    scope = Scope.of(common)
    return verdicts.implies(premise, conclusion, scope.given, scope.budget, scope.tables)


def _agreement(asked: Asked) -> Reply:
    unread = isinstance(asked.answer, Incomparable)
    denial = "do not know the same values" if unread else "do not agree on every input"
    return asked.reply("{0} and {1} agree on every input", "{0} and {1} " + denial)


@topic.function(
    "n = learn nb d --class decision; equiv m, n",
    "equiv m == approve, m != refuse",
    arguments=2,
    gives="verdict",
    reply=_agreement,
)
def equiv(a: KeptSubject, b: KeptSubject, *, label: _Meaning = None, **common: Unpack[Common]) -> Verdict:
    """Whether two models or formulas agree on every input.

    >>> bool(kc.equiv(approved, ~kc.decides(m, "refuse")))
    True
    """
    from kcshell.reasoning.queries import verdicts

    scope, (a, b) = Scope.of(common), _alike(a, b, label)
    return verdicts.equiv(a, b, scope.given, scope.budget, scope.tables)


_BOUND = checks.ValueCheck(
    "a number, a probability or a count", lambda x: isinstance(x, Quantity) or checks.number().accepts(x)
)


@topic.helper
def check(
    quantity: Annotated[Quantity, checks.instance_of("a probability or a count", Quantity)],
    symbol: Literal["<", "<=", ">", ">=", "==", "!="],
    bound: Annotated[float | Fraction | Quantity, _BOUND],
    *,
    confidence: Confidence = None,
    **settings: Unpack[Settings],
) -> Verdict:
    """The verdict on `quantity SYMBOL bound`, as `assert` gives it. Intervals are narrowed as needed.

    >>> print(kc.check(kc.prob(approved), ">=", 0.1))  # doctest: +ELLIPSIS
    holds: the probability of the model == approve is >= 0.1...
    """
    from kcshell.reasoning.queries import assertions

    if isinstance(bound, Quantity):
        right = Figure(f"that of {reply_of(bound).subject}", bound)
    else:
        right = Figure(str(bound), Fraction(str(bound)))
    nouns = {Count: "count", Probability: "probability"}
    noun = next((word for kind, word in nouns.items() if isinstance(quantity, kind)), "value")
    left = Figure(f"the {noun} of {reply_of(quantity).subject}", quantity)
    found, claim = assertions.decide(Relation(left, symbol, right), Scope.of(settings).budget, confidence)
    verdict, what = ComparisonVerdict(**vars(found), relation=claim), f"{left.text} is"
    worded(Reply(verdict, f"{what} {symbol} {right.text}", f"{what} not {symbol} {right.text}"))
    return verdict

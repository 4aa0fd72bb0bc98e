"""Building diagrams."""

from collections.abc import Sequence
from typing import Annotated, Any, Unpack, overload

from kcshell.api.checks import ValueCheck, instance_of
from kcshell.api.common import Limit, Scope, Settings
from kcshell.budget import Budget
from kcshell.diagrams.managers import Manager, is_dd
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.network import Network
from kcshell.reasoning.compiled import (
    Compiled,
    CompiledModel,
    DiagramFormula,
    GeneratorObdd,
    Placement,
    combination,
)
from kcshell.reasoning.formulas import Formula, bit
from kcshell.shell.commands.topics import Topic, says, seeded_unless
from kcshell.shell.evaluation import expressions
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Kind
from kcshell.shell.evaluation.kinds import Approximation, Eps, Exact, FeatureName, Subject, Under
from kcshell.shell.language.syntax import Node

topic = Topic("Diagrams")

_EXPECTED = "a compiled formula or model"


def _compiled_value(context: Context, node: Node) -> object:
    if not isinstance(value := expressions.evaluate(context, node), Formula | CompiledModel):
        raise node.mismatch(_EXPECTED)
    return value


_COMPILED = Kind(
    "C",
    _compiled_value,
    lambda session: session.names(Compiled, CompiledModel, DiagramFormula),
    formula=True,
    check=instance_of(_EXPECTED, Formula, CompiledModel),
)
_MANAGER = ValueCheck("a dd.cudd.BDD or a dd.autoref.BDD", lambda value: is_dd(value, "BDD"))
_FUNCTION = ValueCheck("a function of dd.cudd or dd.autoref", lambda value: is_dd(value, "Function"))


@overload
def compile(subject: Formula, **options: Any) -> Compiled: ...
@overload
def compile(subject: Classifier, **options: Any) -> CompiledModel: ...
@topic.function("granted = compile m == approve --eps 0.05", "c = compile m --exact", gives="number")  # type: ignore[misc]
def compile(
    subject: Subject,
    *,
    eps: Eps = None,
    exact: Exact = False,
    method: Approximation = "additive",
    under: Under = None,
    order: Sequence[FeatureName] = (),
    like: Annotated[Formula | CompiledModel, _COMPILED] | None = None,
    manager: Annotated[Any | None, _MANAGER] = None,
    **settings: Unpack[Settings],
) -> Compiled | CompiledModel:
    """Build a lower and an upper diagram around a formula, or around each label of a model.

    order: these features first, from the top; any others follow
    like: use this compiled value's order and dd manager
    manager: a dd manager of your own; the features that it has already keep its order

    >>> kc.compile(approved, eps=0.05).gap <= 0.05
    True
    """
    from kcshell.reasoning.queries.compilation import compile_formula, compile_model

    scope = Scope.of(settings)
    placement = None if manager is None else Placement(manager=Manager(manager))
    if like is not None:
        if order or placement:
            raise KcshellError("--like sets the order and the manager, so give neither beside it")
        placement = Placement(like=_side_of(like, scope.budget))
    rest = scope.precision(eps, exact, method), scope.budget, under, order, placement
    return (
        compile_model(subject, *rest) if isinstance(subject, Classifier) else compile_formula(subject, *rest)
    )


def _side_of(like: Formula | CompiledModel, budget: Budget) -> DiagramFormula:
    value = (
        next(iter(like.by_label.values())) if isinstance(like, CompiledModel) else combination(like, budget)
    )
    if not isinstance(value, Compiled | DiagramFormula):
        raise KcshellError(f"--like takes {_EXPECTED}; compile this one first")
    return value.upper if isinstance(value, Compiled) else value


@overload
def reorder(compiled: Formula, **settings: Any) -> Compiled: ...
@overload
def reorder(compiled: CompiledModel, **settings: Any) -> CompiledModel: ...
@topic.function("c = compile m == approve --order age; smaller = reorder c", gives="number")  # type: ignore[misc]
def reorder(
    compiled: Annotated[Formula | CompiledModel, _COMPILED], **settings: Unpack[Settings]
) -> Compiled | CompiledModel:
    """The same diagrams under the best order that sifting finds.

    >>> c = kc.compile(approved, order="age")
    >>> sum(kc.reorder(c).nodes) <= sum(c.nodes)
    True
    """
    from kcshell.reasoning.queries.algebra import reordered
    from kcshell.reasoning.queries.compilation import of_labels

    scope = Scope.of(settings)
    if isinstance(compiled, CompiledModel):
        return of_labels(compiled.model, reordered([*compiled.by_label.values()], scope.budget))
    return reordered([_compiled(compiled, scope)], scope.budget)[0]


@topic.helper
def from_dd(function: Annotated[Any, _FUNCTION], *, budget: Limit = None) -> DiagramFormula:
    """A dd function as an exact formula, over the features that it depends on.

    A variable that kcshell did not make is a 0/1 feature of that name.

    >>> bool(kc.equiv(kc.from_dd(kc.lower(approved).obdd.function), approved))
    True
    """
    from kcshell.diagrams.algebra import read

    return DiagramFormula(*read(function, bit, budget or Budget()))


@topic.function(
    "granted = compile m == approve --eps 0.05; surely = lower granted",
    gives="number",
    reply=says("the lower diagram of {0}"),
    shell=seeded_unless(Compiled),
)
def lower(formula: Formula, **settings: Unpack[Settings]) -> DiagramFormula:
    """A compiled formula's lower diagram, as an exact formula that implies it.

    >>> bool(kc.implies(kc.lower(approved), approved))
    True
    """
    return _compiled(formula, Scope.of(settings)).lower


@topic.function(
    "perhaps = upper m == approve",
    gives="number",
    reply=says("the upper diagram of {0}"),
    shell=seeded_unless(Compiled),
)
def upper(formula: Formula, **settings: Unpack[Settings]) -> DiagramFormula:
    """A compiled formula's upper diagram, as an exact formula that it implies.

    >>> bool(kc.implies(approved, kc.upper(approved)))
    True
    """
    return _compiled(formula, Scope.of(settings)).upper


@topic.function("g = distribution m --eps 0.1; prob m == approve --under g", gives="number")
def distribution(model: Classifier, *, eps: Eps = None, **settings: Unpack[Settings]) -> GeneratorObdd:
    """A generator OBDD within 1 ± eps of a model's input distribution at every input.

    eps: the largest relative error at any input; by default 0.01

    >>> kc.prob(approved, under=kc.distribution(m, eps=0.1)).upper < 1
    True
    """
    from kcshell.reasoning.encoding.distributions import input_generator

    scope = Scope.of(settings)
    return input_generator(model, scope.precision(eps).eps, scope.budget)


@topic.function("j = joint m; prob m == approve & decision == refuse --under j")
def joint(model: Classifier) -> Network:
    """A model's network, whose distribution has the class as well as the features.

    >>> len(kc.joint(m).features) - len(m.features)
    1
    """
    return model.network


def _compiled(formula: Formula, scope: Scope) -> Compiled:
    from kcshell.reasoning.queries.compilation import compile_formula

    return (
        formula
        if isinstance(formula, Compiled)
        else compile_formula(formula, scope.precision(None), scope.budget)
    )

"""The types of arguments, as the shell reads them and Python checks them, and annotations that use them."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from kcshell.api import checks, data
from kcshell.api.checks import ValueCheck
from kcshell.api.operands import Operand
from kcshell.errors import suggestion
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.network import Network
from kcshell.models.table import Table
from kcshell.reasoning.compiled import CompiledModel, GeneratorObdd
from kcshell.reasoning.formulas import Formula
from kcshell.reasoning.precision import Method, Precision
from kcshell.shell.evaluation import expressions
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Kind, Option
from kcshell.shell.language.numbers import real_number, whole_number
from kcshell.shell.language.syntax import Node, shorten
from kcshell.shell.language.tokens import quote
from kcshell.shell.session import Session, unwrapped
from kcshell.shell.views.base import view_of


def value_of(label: str, expected: str, *types: type) -> Kind:
    """An expression whose value has one of the `types`."""

    def offers(session: Session) -> list[str]:
        if Formula in types:
            return [*session.names(*types, Classifier, CompiledModel), *_feature_names(session)]
        return session.names(
            *types, *([CompiledModel] if Classifier in types else []), *([Table] if dict in types else [])
        )

    def convert(context: Context, node: Node) -> object:
        return expressions.expect(context, node, types, expected)

    return Kind(label, convert, offers, Formula in types, check=_value_check(expected, *types))


def _value_check(expected: str, *types: type) -> ValueCheck:
    """A frame stands for a table."""
    if Table not in types:
        return checks.instance_of(expected, *types)
    return ValueCheck(
        f"{expected} (a frame is a table)",
        lambda value: isinstance(value, types) or data.FRAME.accepts(value),
        lambda value: value if isinstance(value, types) else data.table(value),
    )


def keeping(kind: Kind) -> Kind:
    """The kind, but a compiled model is not reduced to its model."""

    def convert(context: Context, node: Node) -> object:
        bound = context.binding(node).value if expressions.is_binding(context, node) else None
        return bound if isinstance(bound, CompiledModel) else kind.convert(context, node)

    return kind._replace(convert=convert)


def choice(*words: str) -> Kind:
    def convert(_: Context, node: Node) -> str:
        if (word := node.literal(" or ".join(words))) not in words:
            raise node.error(f'"{shorten(word)}" is no choice here{suggestion(shorten(word), words)}')
        return word

    return Kind("|".join(words), convert, lambda _: words)


def word(label: str, expected: str, offers: Callable[[Session], list[str]] = lambda _: []) -> Kind:
    """A name or a quoted text that the handler interprets."""
    return Kind(label, lambda _, node: node.literal(expected), offers, check=_text(expected))


def _text(expected: str, convert: Callable[[Any], str] = str) -> ValueCheck:
    return ValueCheck(expected, lambda x: checks.CELL.accepts(x) and not isinstance(x, Operand), convert)


def whole(label: str = "N", least: int = 0) -> Kind:
    return Kind(label, lambda _, node: whole_number(node, least), check=checks.whole(least))


def real(label: str) -> Kind:
    return Kind(label, lambda _, node: real_number(node), check=checks.number()._replace(convert=float))


def _feature_names(session: Session) -> list[str]:
    return [quote(name, "`") for name in session.feature_names()]


def _labels(session: Session) -> list[str]:
    models = (unwrapped(reply.value) for reply in session.bindings.values())
    return [quote(label) for model in models if isinstance(model, Classifier) for label in model.labels]


def _column(context: Context, node: Node) -> str:
    name = node.literal("a column")
    return name if context.table is None else context.table.column(name).name


def _path(context: Context, node: Node) -> Path:
    text = node.literal("a path")
    if not text or "\0" in text:
        raise node.mismatch("a path")
    path = Path.home() / text[2:] if text.startswith("~/") else Path(text)
    if path.is_absolute():
        context.session.transcript.absolute[path] = text
    return context.folder / path


def _distribution(context: Context, node: Node) -> object:
    if node.text == "uniform":
        return "uniform"
    expected = "uniform, a model, a network, a table or a distribution"
    return expressions.expect(context, node, (Classifier, Network, Table, GeneratorObdd), expected)


def _eps(_: Context, node: Node) -> float:
    return Precision(real_number(node)).eps


def _confidence(_: Context, node: Node) -> float:
    if not 0 < (confidence := real_number(node)) < 1:
        raise node.mismatch("a confidence between 0 and 1, such as 0.99")
    return confidence


def feature_check(expected: str, *others: type) -> ValueCheck:
    check = checks.instance_of(expected, Operand, Feature, *others)
    return check._replace(convert=lambda value: value.feature if isinstance(value, Operand) else value)


FORMULA = value_of("F", "a formula", Formula)
MODEL = value_of("MODEL", "a model", Classifier)
TABLE = value_of("TABLE", "a table", Table)._replace(check=data.FRAME)
ROWS = value_of("TABLE|INSTANCE", "a table or an instance", Table, dict)._replace(check=data.ROWS)
_VIEWED = ValueCheck(
    "a value of kcshell, such as a model or an answer",
    lambda x: view_of.dispatch(type(x)) is not view_of.registry[object],
)
ANYTHING = Kind("X", expressions.evaluate, lambda session: session.named, check=_VIEWED)
_UNDER = _value_check(
    '"uniform", a model, a network, a distribution or a table', Classifier, Network, GeneratorObdd, Table, str
)
DISTRIBUTION = Kind(
    "DISTRIBUTION",
    _distribution,
    lambda s: ["uniform", *s.names(Classifier, CompiledModel, Network, Table, GeneratorObdd)],
    check=_UNDER._replace(accepts=lambda x: x == "uniform" if isinstance(x, str) else _UNDER.accepts(x)),
)
FEATURE_NAME = word("FEATURE", "a feature", _feature_names)
FEATURE = FEATURE_NAME._replace(
    convert=Context.feature,
    formula=True,  # a formula may declare the feature, so this waits for it
    check=feature_check("a feature or its name", str),
)
LABEL = word("LABEL", "a label", _labels)._replace(check=_text("a label", data.text))
FILE = Kind("FILE", _path, check=ValueCheck("a path", lambda path: isinstance(path, str | PathLike), Path))
TOLERANCE = Kind("E", _eps, check=checks.TOLERANCE)
CONFIDENCE = Kind("C", _confidence, check=checks.CONFIDENCE)

GIVEN = Option("given", FORMULA, "consider only the inputs that satisfy F, besides the assumptions")
"""Declares that assumptions restrict the command."""

Subject = Annotated[Classifier | Formula, value_of("MODEL|F", "a model or a formula", Classifier, Formula)]
KeptSubject = Annotated[
    Classifier | Formula | CompiledModel,
    keeping(value_of("MODEL|F", "a model or a formula", Classifier, Formula, CompiledModel)),
]
"""A model or a formula. A compiled model keeps its diagrams."""
NetworkOrModel = Annotated[
    Network | Classifier, value_of("NETWORK|MODEL", "a network or a model", Network, Classifier)
]
Frame = Annotated[Any, TABLE]
Rows = Annotated[Any, ROWS]
SeparateRows = Annotated[Any, ROWS._replace(lends_columns=False)]
"""Rows that each get the answer that they would get alone."""

ColumnName = Annotated[str, Kind("COLUMN", _column, _feature_names, check=_text("a column's name"))]
FeatureName = Annotated[str, FEATURE_NAME]
NamedFeature = Annotated[Any, FEATURE]
Label = Annotated[Any, LABEL]
File = Annotated[str | PathLike[str], FILE]
Whole = Annotated[int, whole()]
Positive = Annotated[int, whole(least=1)]
Under = Annotated[
    Any | None,
    DISTRIBUTION,
    "uniform, a model, network, table or distribution; by default the one that the features come from",
]
Eps = Annotated[float | None, TOLERANCE, "how wide the answer may be; by default exact if cheap, else 0.01"]
Exact = Annotated[bool, "insist on an exact answer"]
Approximation = Annotated[Method, "relative: Theorem 1.2, where eps bounds upper / lower - 1"]
Confidence = Annotated[float | None, CONFIDENCE, "accept a sampled interval of this confidence"]

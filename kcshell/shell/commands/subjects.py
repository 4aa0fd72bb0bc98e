"""The argument of a command that can answer from a compiled model's diagrams."""

from typing import Annotated

from kcshell.models.classifier import Classifier
from kcshell.reasoning.compiled import CompiledModel
from kcshell.reasoning.formulas import Formula
from kcshell.shell.evaluation import expressions
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Kind
from kcshell.shell.evaluation.kinds import value_of
from kcshell.shell.language.syntax import Node

_SUBJECT = value_of("MODEL|F", "a model or a formula", Classifier, Formula, CompiledModel)


def keeping(kind: Kind) -> Kind:
    """The kind, but a compiled model is not reduced to its model."""

    def convert(context: Context, node: Node) -> object:
        bound = context.binding(node).value if expressions.is_binding(context, node) else None
        return bound if isinstance(bound, CompiledModel) else kind.convert(context, node)

    return kind._replace(convert=convert)


KeptSubject = Annotated[Classifier | Formula | CompiledModel, keeping(_SUBJECT)]
"""A model or a formula. A compiled model keeps its diagrams."""

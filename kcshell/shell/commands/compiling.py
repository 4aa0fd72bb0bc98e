"""Building diagrams."""

from dataclasses import replace
from typing import Literal

from kcshell.models.classifier import Classifier
from kcshell.reasoning.compiled import Compiled
from kcshell.reasoning.formulas import Formula
from kcshell.shell.context import Context
from kcshell.shell.declarations import Option, Topic
from kcshell.shell.kinds import (
    EPS,
    EXACT,
    FEATURE_NAME,
    FORMULA,
    MODEL_OR_FORMULA,
    UNDER,
    Distribution,
    choice,
    precision,
)
from kcshell.shell.session import Reply

topic = Topic("Diagrams")


@topic.command(
    "compile",
    "build a lower and an upper diagram around a formula, or around each label of a model",
    MODEL_OR_FORMULA,
    options=[
        EPS,
        EXACT,
        Option(
            "method", choice("additive", "relative"), "whether E bounds upper - lower, or upper / lower - 1"
        ),
        UNDER,
        Option("order", FEATURE_NAME, "the order of the features, from the top", many=True),
    ],
    examples=["granted = compile m == yes --eps 0.05", "c = compile m --exact"],
    gives="number",
)
def compile_(
    context: Context,
    subject: Classifier | Formula,
    eps: float | None = None,
    exact: bool = False,
    method: Literal["additive", "relative"] = "additive",
    under: Distribution = None,
    order: tuple[str, ...] = (),
) -> Reply:
    from kcshell.reasoning.compilation import compile_formula, compile_model

    wanted = replace(precision(context, eps, exact), method=method)
    if isinstance(subject, Classifier):
        return Reply(compile_model(subject, wanted, context.budget, under, order), context.typed())
    return Reply(compile_formula(subject, wanted, context.budget, under, order), context.typed())


@topic.command(
    "lower",
    "a compiled formula's lower diagram, as an exact formula that implies it",
    FORMULA,
    examples=["granted = compile m == yes --eps 0.05; surely = lower granted"],
    gives="number",
)
def lower(context: Context, formula: Formula) -> Reply:
    return Reply(_compiled(context, formula).lower, f"the lower diagram of {context.typed()}")


@topic.command(
    "upper",
    "a compiled formula's upper diagram, as an exact formula that it implies",
    FORMULA,
    examples=["perhaps = upper m == yes"],
    gives="number",
)
def upper(context: Context, formula: Formula) -> Reply:
    return Reply(_compiled(context, formula).upper, f"the upper diagram of {context.typed()}")


def _compiled(context: Context, formula: Formula) -> Compiled:
    from kcshell.reasoning.compilation import compile_formula

    if isinstance(formula, Compiled):
        return formula
    return compile_formula(formula, precision(context), context.budget)

"""Building diagrams."""

from kcshell.models.classifier import Classifier
from kcshell.reasoning.compiled import Compiled
from kcshell.reasoning.formulas import Formula
from kcshell.reasoning.precision import Method
from kcshell.shell.context import Context
from kcshell.shell.declarations import Option, Topic
from kcshell.shell.kinds import (
    EPS,
    EXACT,
    FEATURE_NAME,
    FORMULA,
    METHOD,
    MODEL,
    MODEL_OR_FORMULA,
    TOLERANCE,
    UNDER,
    Distribution,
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
        METHOD,
        UNDER,
        Option("order", FEATURE_NAME, "these features first, from the top; any others follow", many=True),
    ],
    examples=["granted = compile m == yes --eps 0.05", "c = compile m --exact"],
    gives="number",
)
def compile_(
    context: Context,
    subject: Classifier | Formula,
    eps: float | None = None,
    exact: bool = False,
    method: Method = "additive",
    under: Distribution = None,
    order: tuple[str, ...] = (),
) -> Reply:
    from kcshell.reasoning.compilation import compile_formula, compile_model

    wanted = precision(context, eps, exact, method)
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


@topic.command(
    "distribution",
    "a generator OBDD within 1 ± E of a model's input distribution at every input, for --under",
    MODEL,
    options=[Option("eps", TOLERANCE, "the largest relative error at any input; by default 0.01")],
    examples=["g = distribution m --eps 0.1; prob m == yes --under g"],
    gives="number",
)
def distribution(context: Context, model: Classifier, eps: float | None = None) -> Reply:
    from kcshell.reasoning.distributions import input_generator

    return Reply(input_generator(model, precision(context, eps).eps, context.budget), context.typed())


@topic.command(
    "joint",
    "a model's network, whose distribution has the class as well as the features, for --under",
    MODEL,
    examples=["j = joint m; prob m == yes & repaid == no --under j"],
)
def joint(context: Context, model: Classifier) -> Reply:
    return Reply(model.network, context.typed())


def _compiled(context: Context, formula: Formula) -> Compiled:
    from kcshell.reasoning.compilation import compile_formula

    if isinstance(formula, Compiled):
        return formula
    return compile_formula(formula, precision(context), context.budget)

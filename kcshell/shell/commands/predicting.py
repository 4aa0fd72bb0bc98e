"""Running classifiers on rows, and judging how well they predict."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal, Unpack, overload

from kcshell.api import checks, data
from kcshell.api.common import Limit, Scope, Settings
from kcshell.arrays import Bools
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models import evaluation, prediction, splits
from kcshell.models.classifier import Classifier
from kcshell.models.evaluation import Criteria, Decided, Evaluation
from kcshell.models.features import Instance
from kcshell.models.likelihood import Likelihood
from kcshell.models.network import Network
from kcshell.models.prediction import Prediction
from kcshell.models.table import Table
from kcshell.reasoning.formulas import Formula
from kcshell.shell.commands.network_measures import Evaluated, held_out, refuse
from kcshell.shell.commands.topics import Topic, says
from kcshell.shell.evaluation import expressions
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Kind
from kcshell.shell.evaluation.kinds import CONFIDENCE, ColumnName, Frame, Label, Rows, Whole, value_of, whole
from kcshell.shell.language.numbers import real_number
from kcshell.shell.language.syntax import Node
from kcshell.shell.reports.cards import note_evaluation
from kcshell.shell.views.predictions import Truths
from kcshell.structures.optimum.learnt import Optimum
from kcshell.structures.posterior.averaging import Averaged, Drawn

topic = Topic("Predictions")


def _table(rows: Table | Instance, model: object) -> Table:
    if isinstance(rows, Table):
        if isinstance(model, Classifier):
            prediction.require_readable(model, rows)
        return rows
    omitted = {f.name: prediction.NO_VALUE for f in model.features} if isinstance(model, Classifier) else {}
    return Table.of_one({**omitted, **rows})


_PREDICTOR = value_of(
    "MODEL|F|DRAWS", "a model, a formula or draws of classifiers", Classifier, Formula, Drawn
)


@overload
def predict(model: Classifier, rows: Any, budget: Limit = None) -> Prediction: ...
@overload
def predict(model: Formula, rows: Any, budget: Limit = None) -> Truths: ...
@overload
def predict(model: Drawn, rows: Any, budget: Limit = None) -> Averaged: ...
@topic.function(
    "predict m, d[0:5]",
    "predict m, d[7] with {sex=female}",
    "predict m != approve & decision == approve, d",
    arguments=2,
)
def predict(
    model: Annotated[Classifier | Formula | Drawn, _PREDICTOR], rows: Rows, budget: Limit = None
) -> Any:
    """Decide each row, summing out unknown values; or test a formula on each row.

    A model gives a `Prediction`, draws give their `Averaged` one, and a formula gives `Truths`.

    >>> kc.predict(m, d).posteriors.shape == (len(d), 2)
    True
    """
    budget = budget or Budget()
    if isinstance(model, Drawn):
        return model.predict(_table(rows, model.model(0, budget)), budget)
    if isinstance(model, Classifier):
        return prediction.predict(model, _table(rows, model), budget)
    from kcshell.reasoning.solving.rows import rows_for

    found = rows_for(_table(rows, model), budget, model)
    return Truths(found.holds(model), found.outside)


@topic.helper
def holds(formula: Formula, rows: Rows, budget: Limit = None) -> Bools:
    """Whether each row satisfies a formula. `table.select(holds(f, table))` is the shell's `where`.

    >>> kc.holds(kc.feature(d, "age") > 30, {"age": [25, 35]}).tolist()
    [False, True]
    """
    return predict(formula, rows, budget).rows


def _typed_costs(_: Context, node: Node) -> dict[str, float]:
    return {label: real_number(cost) for label, cost in expressions.pairs(node).items()}


_COSTS = Kind(
    "{LABEL=C}",
    _typed_costs,
    check=checks.ValueCheck(
        "a dict from labels to numbers",
        lambda costs: isinstance(costs, Mapping) and all(map(checks.number().accepts, costs.values())),
        lambda costs: {data.text(label): float(cost) for label, cost in costs.items()},
    ),
)


def _evaluate_in_session(context: Context, call: "partial[object]") -> object:
    """Notes the measures for the report."""
    found = call(seed=context.session.seed, budget=context.budget)
    subject = "the model, relearnt for each fold," if call.keywords.get("folds") else "the model"
    if isinstance(found, Evaluation):
        note_evaluation(context.session, call.args[0], found, subject)
    return found


@overload
def evaluate(
    model: Classifier | Formula,
    frame: Any,
    folds: int | None = None,
    *,
    likelihood: Literal[False] = False,
    **options: Any,
) -> Evaluation: ...
@overload
def evaluate(model: Network | Drawn, frame: Any, **options: Any) -> Likelihood: ...
@overload
def evaluate(model: Any, frame: Any, folds: int | None = None, **options: Any) -> Any: ...
@topic.function(  # type: ignore[misc]
    "evaluate m, d[150:200]",
    "evaluate m, d --folds 5 --cost {refuse=5}",
    "evaluate m == approve & age >= 21, d --label approve",
    "net = learn vc d[:150] --k 2; evaluate net, d[150:]",
    arguments=2,
    gives="number",
    reply=lambda asked: asked.reply(
        "{0}, relearnt for each of {folds} folds," if asked.options.get("folds") else "{0}"
    ),
    shell=_evaluate_in_session,
)
def evaluate(
    model: Evaluated,
    frame: Frame,
    folds: Annotated[int, whole(least=2)] | None = None,
    *,
    cost: Annotated[Mapping[Any, float], _COSTS] | None = None,
    label: Label | None = None,
    target: ColumnName | None = None,
    confidence: Annotated[float, CONFIDENCE] = evaluation.CONFIDENCE,
    likelihood: bool = False,
    **settings: Unpack[Settings],
) -> Any:
    """Measure a model or a formula on a table, by accuracy, AUC and more; or a network, by log-likelihood.

    A model or a formula gives an `Evaluation`. A network gives a `Likelihood`, as do draws of structures.

    folds: cross-validate: relearn the model without each of this many folds
    cost: the price of getting a label wrong, by default 1; also finds the cheapest threshold
    label: the label of the threshold and the curves; for a formula, the one that true stands for
    target: the column that a formula predicts; by default its models' class
    confidence: that of the intervals; by default 0.95
    likelihood: for a model, the log-likelihood of its network instead

    >>> kc.evaluate(m, d, folds=5).auc > 0.6
    True
    """
    scope, criteria = Scope.of(settings), Criteria(label, cost, confidence)
    if isinstance(model, Optimum) and model.model is not None:
        model = model.model
    if likelihood or not isinstance(model, Classifier | Formula):
        refuse({"--folds": folds, "--cost": cost, "--label": label, "--class": target}, "a log-likelihood")
        return held_out(model, frame, confidence, scope.budget)
    if isinstance(model, Classifier):
        if target not in (None, model.target.name):
            raise KcshellError(f'the model predicts "{model.target.name}"; --class is for a formula')
        return evaluation.evaluate(model, frame, folds, scope.seed or 0, scope.budget, criteria)
    if folds is not None:
        raise KcshellError(
            "--folds relearns a model, and a formula is not learnt; evaluate it on held-out rows"
        )
    return _evaluate_formula(model, frame, target, criteria, scope.budget)


def _evaluate_formula(
    formula: Formula, table: Table, target: str | None, criteria: Criteria, budget: Budget
) -> Evaluation:
    from kcshell.reasoning.auditing import policies
    from kcshell.reasoning.solving.rows import rows_for

    if criteria.label is None:
        raise KcshellError("a formula needs --label LABEL: the label that true stands for")
    if (predicted := policies.class_of(formula, target, table)) is None:
        raise KcshellError("this formula needs --class COLUMN: the column that it predicts")
    policies.require_meaning(formula, criteria.label, predicted)

    def decide(labelled: Table) -> Decided:
        rows = rows_for(labelled, budget, formula)
        decisions = policies.outcomes_on(formula, rows)
        unknown = {name: n for found in rows.predictions.values() for name, n in found.unknown.items()}
        return Decided(decisions, unknown, rows.outside)

    return evaluation.evaluate_policy(decide, predicted, table, policies.training_of(formula), criteria)


@topic.function(
    "s = shuffle d --stratify decision; n = learn nb s[:150] --class decision; evaluate n, s[150:]",
    reply=says(""),
    shell=lambda context, call: call(**{"seed": context.session.seed or 0, **call.keywords}),
)
def shuffle(frame: Frame, stratify: ColumnName | None = None, seed: Whole = 0) -> Table:
    """The rows in a seeded order, for slicing into training and test rows.

    stratify: give every slice its share of each of this column's values
    seed: picks the order; by default the shell's --seed, or else 0

    >>> len(kc.shuffle(d, "decision")) == len(d)
    True
    """
    return splits.shuffled(frame, stratify, seed)

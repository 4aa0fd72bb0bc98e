"""Learning classifiers, and making them from networks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, TypedDict, Unpack

from kcshell.api import checks
from kcshell.api.checks import ValueCheck
from kcshell.api.common import Limit
from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models import derivation
from kcshell.models import repair as repairing
from kcshell.models.classifier import Classifier
from kcshell.models.learning import fitting
from kcshell.models.recipe import Recipe
from kcshell.models.repair import Repaired
from kcshell.shell.commands.data import Missing, Nominal
from kcshell.shell.commands.topics import Topic, says
from kcshell.shell.evaluation import expressions
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Kind
from kcshell.shell.evaluation.kinds import (
    LABEL,
    ColumnName,
    FeatureName,
    Frame,
    Label,
    NetworkOrModel,
    Positive,
    real,
)
from kcshell.shell.language.numbers import real_number
from kcshell.shell.language.syntax import Node
from kcshell.shell.session import Reply

topic = Topic("Classifiers")


def _lists(label: str, expected: str, read: Callable[[Node], object], check: ValueCheck) -> Kind:
    """A list for each of some columns. A list of one needs no brackets."""

    def typed(_: Context, node: Node) -> dict[str, tuple[object, ...]]:
        pairs = expressions.pairs(node).items()
        return {name: tuple(map(read, v.parts if v.rule == "list" else [v])) for name, v in pairs}

    def items(each: Any) -> tuple[Any, ...]:
        return (each,) if checks.is_single(each) else tuple(each)

    def accepts(lists: object) -> bool:
        return isinstance(lists, Mapping) and all(check.accepts(x) for v in lists.values() for x in items(v))

    def convert(lists: Mapping[object, Any]) -> dict[str, tuple[object, ...]]:
        return {str(name): tuple(map(check.convert, items(each))) for name, each in lists.items()}

    return Kind(label, typed, check=ValueCheck(f"a dict of lists of {expected}", accepts, convert))


_CUTS = _lists("{COLUMN=[CUT, ...]}", "numbers", real_number, real("CUT").check)
_CODES = _CUTS._replace(label="{COLUMN=[CODE, ...]}")
ORDERS = _lists("{COLUMN=[LOW, ..., HIGH]}", "values", lambda node: node.literal("a value"), LABEL.check)
_ORDERS_MEANING = "a nominal feature's values, from low to high"
_Favoured = Annotated[Label | None, "the label whose odds --increasing and --decreasing are about"]
_Increasing = Annotated[Sequence[FeatureName], "raising these never lowers the odds of --label"]
_Decreasing = Annotated[Sequence[FeatureName], "raising these never raises the odds of --label"]
_STRUCTURE = ValueCheck("'tan' or 'nb'", lambda name: name in ("tan", "nb"))


class Fitting(TypedDict, total=False):
    """The options of every learner, which are fields of `Recipe`."""

    features: Annotated[Sequence[ColumnName] | None, "the columns to use; by default all but identifiers"]
    drop: Annotated[Sequence[ColumnName], "columns to leave out"]
    alpha: Annotated[float, real("A"), "added to every count; 1 by default"]
    bins: Annotated[Positive | None, "this many quantile bins for each numeric column"]
    cuts: Annotated[Mapping[str, Sequence[float]], _CUTS, "the upper ends of a column's bins"]
    like: Annotated[Classifier | None, "use this model's bins"]
    nominal: Nominal
    missing: Missing
    fit: Annotated[Literal["joint", "conditional"] | None, "conditional: fit the tables to predict the class"]
    label: _Favoured
    increasing: _Increasing
    decreasing: _Decreasing
    orders: Annotated[Mapping[str, Sequence[Any]], ORDERS, _ORDERS_MEANING]
    special: Annotated[
        Mapping[str, Sequence[float]], _CODES, "numbers with values of their own, outside the order"
    ]
    weights: Annotated[ColumnName | None, "the column that says how many times each row counts"]
    max_features: Annotated[Positive | None, "use only this many features, which together predict best"]


@topic.function(
    "n = learn nb (d where age >= 25) --class decision --like m",
    name="learn nb",
    summary="learn a naive Bayes classifier",
    shell=lambda context, call: Reply(call(structure="nb", budget=context.budget)),
)
@topic.function(
    "t = learn tan d[0:150] --class decision --drop sex --cuts {age=[25, 40]}",
    "learn tan d --class decision --label approve --increasing age --max-features 4",
    name="learn tan",
    summary="learn a tree-augmented naive Bayes classifier",
    reply=says(""),
)
def learn(
    frame: Frame,
    target: ColumnName,
    structure: Annotated[Literal["tan", "nb"], _STRUCTURE] = "tan",
    budget: Limit = None,
    **options: Unpack[Fitting],
) -> Classifier:
    """Learn a tree-augmented naive Bayes classifier (TAN), or a naive Bayes classifier.

    target: the column to predict

    >>> kc.learn(d, "decision", "nb", drop=["sex"], cuts={"age": [25, 40]}).labels
    ('approve', 'refuse')
    """
    return fitting.learn(frame, Recipe(structure, target, **options), budget)  # type: ignore[arg-type]


@topic.function("r = repair m, d --label approve --increasing age --ignore sex", arguments=2, reply=says(""))
def repair(
    model: Classifier,
    frame: Frame,
    label: _Favoured = None,
    *,
    increasing: _Increasing = (),
    decreasing: _Decreasing = (),
    ignore: Sequence[FeatureName] = (),
    orders: Annotated[Mapping[str, Sequence[Any]] | None, ORDERS, _ORDERS_MEANING] = None,
    budget: Limit = None,
) -> Repaired:
    """Make the model nearest to this one, on these rows, that is monotone or ignores features.

    ignore: features that the model must not read

    >>> fixed = kc.repair(m, d, "approve", increasing="age")
    >>> bool(kc.monotone(fixed, "age", "approve")), fixed.changed < 0.2
    (True, True)
    """
    wanted = increasing, decreasing, ignore, orders or {}
    return repairing.repair(model, frame, label, *wanted, budget or Budget())


@topic.function(
    "strict = classifier m --label approve --threshold 0.8",
    "few = classifier m --features age, sex",
    reply=says(""),
)
def classifier(
    source: NetworkOrModel,
    target: FeatureName | None = None,
    features: Sequence[FeatureName] | None = None,
    label: Label | None = None,
    threshold: Annotated[float, real("T")] | None = None,
    budget: Limit = None,
) -> Classifier:
    """Make a classifier from a network, or change what a model observes or its threshold.

    target: the variable to predict; a network needs it
    features: the variables to observe; the rest are summed out
    label: of two labels, the one that --threshold is about
    threshold: decide --label where its posterior is at least this

    >>> strict = kc.classifier(m, label="approve", threshold=0.8)
    >>> bool(kc.implies(kc.decides(strict, "approve"), approved))
    True
    """
    budget = budget or Budget()
    if (label is None) != (threshold is None):
        raise KcshellError("--label and --threshold go together; give both or neither")
    if isinstance(source, Classifier) and target in (None, source.target.name):
        model = source
        if features is not None:  # a threshold stays with its class
            if not source.is_generative:
                raise KcshellError(
                    "this model's score is no joint probability, so features cannot be summed out of it; "
                    "use repair with --ignore"
                )
            other = derivation.classifier_from(source.network, source.target.name, features, budget)
            model = replace(other, threshold=source.threshold, training=source.training)
    elif target is None:
        raise KcshellError("a network needs --class, the variable to predict")
    else:
        network = source.network if isinstance(source, Classifier) else source
        model = derivation.classifier_from(network, target, features, budget)
    return model if threshold is None else derivation.with_threshold(model, str(label), threshold)

"""Keeps out of a file whatever a value holds of rows and columns that it does not have.

In memory, a selection shares its texts with the whole table, a formula shares its feature with a column
or a model, and an answer refers to the models and tables that it names.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from kcshell.arrays import Indices
from kcshell.budget import Budget
from kcshell.models.classifier import Classifier
from kcshell.models.columns import FEW_NUMBERS, Column, Numerals
from kcshell.models.evaluation import Evaluation
from kcshell.models.features import Feature
from kcshell.models.identities import RowIdentity
from kcshell.models.learning.training import Encoded, TrainingSet, training_set
from kcshell.models.network import Network, Variable
from kcshell.models.recipe import Recipe
from kcshell.models.spelling import WITHHELD, without_case
from kcshell.models.table import Table
from kcshell.reasoning.auditing.attributions import Attribution
from kcshell.reasoning.auditing.results import NearestRow
from kcshell.reasoning.compiled import Compilation, DiagramFormula, GeneratorObdd
from kcshell.reasoning.formulas import Member
from kcshell.reasoning.queries.arithmetic import Figure
from kcshell.reasoning.results import Answer, Condition, Flip, Quantity, Verdict, Witness
from kcshell.structures.scores.families import Families
from kcshell.structures.scores.local import Origin


class Redaction:
    """Called with each record under `root`, it gives the record to store.

    A value saved `alone` also loses its models' training rows, and what its answers only name.
    `titles` has names by `id`, and gains those of the stand-ins.
    """

    def __init__(self, root: object, titles: Mapping[Any, str], budget: Budget, *, alone: bool) -> None:
        self.titles = {id(value): name for value, name in titles.items()}
        self._alone, self._budget = alone, budget
        self._trimmed: dict[int, tuple[object, object]] = {}
        self._whole: dict[int, Column] = {}  # by the id of some texts, a stored column that uses them all
        self._needed: set[int] = set()  # the ids of models' own features, which are stored whole
        self._named: dict[Feature, set[str]] = defaultdict(set)
        self._texts_of = cache(_used_texts)
        for part in self._parts(root):
            self._note(part)

    def __call__(self, record: object) -> object:
        match record := self._trimmed.get(id(record), (record, record))[1]:
            case Column(declared=False):
                return _recoded(record, *self._texts_of(self._whole.get(id(record.texts), record)))
            case Feature() if id(record) not in self._needed:
                return replace(record, values=self._values(record), training=None, order=())
            case Verdict(domain=domain) | Quantity(domain=domain):
                features = (Feature.of_states(name, values) for name, values in domain.items() if values)
                return replace(record, domain={**domain, **{f.name: self._values(f) for f in features}})
        return record

    def _note(self, part: object) -> None:
        match part:
            case Column() if part.declared or part.counts.all():
                self._whole.setdefault(id(part.texts), part)
            case Member():
                self._named[part.feature].update(
                    part.texts if part.feature.catch_all is None else part.feature.values
                )
            case Condition():  # a wide one is spelt by the values that it leaves out
                wide = 2 * len(part.values) > part.feature.arity
                self._named[part.feature].update(part.feature.values if wide else part.values)
            case Variable(feature=feature) | Encoded(feature=feature):
                self._needed.add(id(feature))
                self._named[feature].update(feature.values)
            case Classifier() | GeneratorObdd() | DiagramFormula():
                for feature in part.features:
                    self._named[feature].update(feature.values)
                self._needed.update(() if isinstance(part, DiagramFormula) else map(id, part.features))

    def _values(self, feature: Feature) -> tuple[str, ...]:
        """Many words may identify people, so those that the file has no other use for are only counted."""
        if feature.numeric or feature.arity <= FEW_NUMBERS:
            return feature.values
        if any(c.name == feature.name and c.feature == feature for c in self._whole.values()):
            return feature.values
        named = self._named[feature]
        kept = [value for value in feature.values if value in named]
        return (*kept, *map(WITHHELD.format, range(1, feature.arity - len(kept) + 1)))

    def _parts(self, root: object) -> Iterator[object]:
        """Every object that will be stored, once, after trimming."""
        stack = [root]
        while stack:
            if isinstance(value := stack.pop(), str | int | float | None) or id(value) in self._trimmed:
                continue
            self._budget.check()
            self._trimmed[id(value)] = value, (part := self._trim(value))
            yield part
            if isinstance(part, tuple | list | Mapping):
                stack += part.values() if isinstance(part, Mapping) else part
            elif is_dataclass(part) and not isinstance(part, Column | Feature):
                stack += (getattr(part, field.name) for field in fields(part))

    def _trim(self, value: Any) -> Any:
        match value:
            case Classifier():
                names = {feature.name for feature in (*value.features, value.target)}
                if value.recipe and value.recipe.max_features:  # relearning chooses among them all again
                    names.update(value.recipe.features or ())
                recipe = value.recipe and _recipe_over(value.recipe, names)
                return replace(value, recipe=recipe, training=None if self._alone else value.training)
            case Verdict() | Quantity() | Evaluation() | Figure() if value.about:
                value = replace(value, about=None)
            case Origin():
                data, recipe = _counted(training_set(value.table, value.recipe, self._budget), value.recipe)
                return replace(value, table=data.table, recipe=recipe)
            case Families() if value.training:
                return replace(value, training=_counted(*value.training))
        return self._without_mentions(value) if self._alone else value

    def _without_mentions(self, value: Any) -> Any:
        match value:
            case Witness():
                decisions = tuple((self._stand_in(m), c) for m, c in value.decisions)
                return replace(value, instance=dict(value.instance), decisions=decisions)
            case NearestRow(identity=RowIdentity() as known):  # nobody asked about this person
                return replace(value, identity=replace(known, id=None))
            case Flip():
                changed = {name for change in value.changes for name in change}
                value = replace(value, instance={n: v for n, v in value.instance.items() if n in changed})
            case Attribution():
                value = replace(value, instance={name: value.instance[name] for name in value.values})
            case Quantity() if value.exact and value.lower == value.upper:
                value = replace(value, refine=None)
        under: Any = getattr(value, "under", None)
        if under is None or not isinstance(value, Answer | Table):
            return value
        if isinstance(value, Compilation) and not isinstance(under, Table):
            return value  # `plot --tradeoff` compiles again under it
        return replace(value, under=self._stand_in(under))  # type: ignore[call-arg]

    def _stand_in(self, named: object) -> object:
        """An empty table or distribution of the same name."""
        if isinstance(named, str):
            return named
        empty: object = Table(()) if isinstance(named, Table) else Network(())
        if isinstance(named, Classifier):
            empty = _bins_only(named, ())
        if id(named) in self.titles:
            self.titles[id(empty)] = self.titles[id(named)]
        return empty


def _used_texts(column: Column) -> tuple[tuple[str, ...] | Numerals, Indices]:
    """The texts of its rows, in an order that no other row has set, and the new code of each old one."""
    rows = len(column.codes)
    first = np.full(len(column.texts), rows)
    np.minimum.at(first, column.codes, np.arange(rows))
    used = np.flatnonzero(first < rows)
    texts: tuple[str, ...] | Numerals
    if isinstance(column.texts, Numerals):
        texts = Numerals(column.texts.numbers[used])
    else:
        used = used[np.argsort(first[used])]
        texts = tuple(column.texts[i] for i in used.tolist())
    codes = np.zeros(len(column.texts), np.int32)
    codes[used] = np.arange(len(used))
    return texts, codes


def _recoded(column: Column, texts: tuple[str, ...] | Numerals, codes: Indices) -> Column:
    """It stays numeric or nominal, whatever the remaining texts look like."""
    words = set(map(without_case, texts)) if column.joined else ()
    joined = tuple(word for word in column.joined if without_case(word[0]) in words)
    own = replace(column, texts=texts, codes=codes[column.codes], joined=joined)
    if len(texts) == len(column.texts) or (own.numbers is None) == (column.numbers is None):
        return own
    if column.numbers is None:
        return replace(own, nominal=True)
    return replace(own, texts=Numerals(np.array([np.nan])))  # only the missing value is left


def filled_in(feature: Feature, known: Iterable[Feature]) -> Feature:
    """If values were withheld, the first of the `known` features that has as many values, and the others."""
    if WITHHELD.format(1) not in feature.values:
        return feature
    named = set(feature.values[: feature.values.index(WITHHELD.format(1))])
    return next((f for f in known if f.arity == feature.arity and named <= set(f.values)), feature)


def _counted(data: TrainingSet, recipe: Recipe) -> tuple[TrainingSet, Recipe]:
    """With only the columns that were scored."""
    names = {column.feature.name for column in (*data.features, data.target) if column}
    table = Table(tuple(c for c in data.table.columns if c.name in names or c.name == recipe.weights))
    return replace(data, table=table), _recipe_over(recipe, names)


def _recipe_over(recipe: Recipe, names: Collection[str]) -> Recipe:
    """The recipe for a table that has only these features."""
    increasing, decreasing = (
        tuple(filter(names.__contains__, each)) for each in (recipe.increasing, recipe.decreasing)
    )
    return replace(
        recipe,
        fit="conditional" if recipe.is_conditional else recipe.fit,
        label=recipe.label if increasing or decreasing else None,
        increasing=increasing,
        decreasing=decreasing,
        orders={name: order for name, order in recipe.orders.items() if name in names},
        special={name: codes for name, codes in recipe.special.items() if name in names},
        features=recipe.features and tuple(name for name in recipe.features if name in names),
        drop=(),
        cuts={name: cuts for name, cuts in recipe.cuts.items() if name in names},
        nominal=tuple(name for name in recipe.nominal if name in names),
        like=recipe.like and _bins_only(recipe.like, names),
    )


def _bins_only(model: Classifier, names: Collection[str]) -> Classifier:
    """What `--like` reads of a model: which of these features are numeric, and their cuts."""

    def bare(feature: Feature) -> Feature:
        return Feature(feature.name, (), () if feature.numeric else None, feature.cuts)

    features = tuple(bare(feature) for feature in model.features if feature.name in names)
    return Classifier(bare(model.target), features, ())

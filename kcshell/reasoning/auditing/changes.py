"""Independence and monotonicity in one form: no change of certain kinds loses certain labels."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kcshell.arrays import Ints
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.spelling import MISSING, just_below
from kcshell.models.table import Table
from kcshell.reasoning.auditing.policies import features_of, outcome_of
from kcshell.reasoning.encoding.numbers import search_space
from kcshell.reasoning.encoding.space import Space, members, readers_in
from kcshell.reasoning.formulas import (
    Formula,
    Member,
    Subject,
    all_of,
    any_of,
    as_formula,
    exists,
    member,
    models_in,
    named_features,
    outcome_formulas,
)
from kcshell.reasoning.solving.rows import free_names

_MOST_GROUPS = 4

Step = tuple[Formula, Ints]
"""One place in an order, and the positions of its values."""


@dataclass(frozen=True, eq=False)
class Change:
    """From an input that satisfies `before` to another that satisfies `after`, by altering only `names`."""

    before: Formula
    after: Formula
    names: frozenset[str]


@dataclass(frozen=True, eq=False)
class Property:
    """Among the inputs that satisfy `given`, none of the changes loses one of the labels.

    `varied` holds the features that may change, with the values of the space. If the changes go from each
    of some `steps` of one feature to every later one, those are listed.
    """

    subject: Subject
    given: Formula
    space: Space
    varied: tuple[Feature, ...]
    changes: tuple[Change, ...]
    labels: tuple[int, ...]
    steps: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        classes = {model.target.name for model in models_in(as_formula(self.subject))} - self.read
        if varied := [feature.name for feature in self.varied if feature.name in classes]:
            raise KcshellError(f'"{varied[0]}" is the class of the model; name one of its features')

    @property
    def model(self) -> Classifier:
        """The subject, for the methods that read score tables and so leave formulas alone."""
        assert isinstance(self.subject, Classifier)
        return self.subject

    @cached_property
    def read(self) -> set[str]:
        return {feature.name for feature in features_of(self.subject)}

    @property
    def is_read(self) -> bool:
        """Whether the subject reads a varied feature."""
        return not self.read.isdisjoint(f.name for f in self.varied)

    @property
    def quoted_names(self) -> str:
        return ", ".join(f'"{feature.name}"' for feature in self.varied) or "the features"

    @cached_property
    def constrained(self) -> list[str]:
        """The varied features, and those that `given` or a change reads."""
        formulas = [self.given, *(side for change in self.changes for side in (change.before, change.after))]
        features = [*self.varied, *readers_in(*formulas), *named_features(*formulas)]
        return list(dict.fromkeys(feature.name for feature in features))

    @cached_property
    def stepwise(self) -> bool:
        """Whether every change is a chain of allowed changes, each from one step to the next."""
        return len(self.steps) > 1 and self.varied[0].name not in free_names(self.given)

    def between(self, firsts: Iterable[int]) -> "Property":
        """The claim about just the changes from these steps to the next."""
        names = self.changes[0].names
        changes = tuple(Change(self.steps[i][0], self.steps[i + 1][0], names) for i in firsts)
        return replace(self, changes=changes, steps=())

    @property
    def affected(self) -> Formula:
        """The inputs at which a change loses a label."""
        return affected_inputs(self.subject, self.labels, self.changes, self.varied, self.given)


def affected_inputs(
    subject: Subject,
    labels: Iterable[int],
    changes: Sequence[Change],
    varied: Sequence[Feature],
    given: Formula,
) -> Formula:
    """The inputs with one of the labels, from which a change leads to an allowed input without it."""
    return any_of(
        change.before
        & decision
        & exists((f for f in varied if f.name in change.names), change.after & given & ~decision)
        for decision in map(outcome_formulas(subject).__getitem__, labels)
        for change in changes
    )


def independence(
    model: Subject, subjects: Sequence[Feature | Formula], given: Formula, tables: Sequence[Table]
) -> Property:
    """A feature may change freely. A group's features change only to enter or leave it."""
    features = [subject for subject in subjects if isinstance(subject, Feature)]
    groups = [subject for subject in subjects if isinstance(subject, Formula)]
    if models_in(*groups):
        raise KcshellError("a group is a formula on features, and may not hold a model's decision")
    if len(groups) > _MOST_GROUPS:
        raise KcshellError(f"at most {_MOST_GROUPS} groups can change at once; name their features instead")
    changes = tuple(crossings(frozenset(feature.name for feature in features), groups))
    names = sorted({name for change in changes for name in change.names})
    space = _space(model, features, [given, *groups], names, tables)
    varied = tuple(space.features[name] for name in names)
    return Property(model, given, space, varied, changes, tuple(range(len(outcome_formulas(model)))))


def crossings(free: frozenset[str], groups: Sequence[Formula]) -> Iterator[Change]:
    """Each group is left, entered or not crossed."""
    for choice in itertools.product(*((group, ~group, None) for group in groups)):
        sides = [side for side in choice if side is not None]
        if names := free.union(*map(free_names, sides)):
            yield Change(all_of(sides), all_of(~side for side in sides), names)


def monotonicity(
    model: Subject,
    feature: Feature,
    label: str | None,
    order: Sequence[str],
    decreasing: bool,
    given: Formula,
    tables: Sequence[Table],
) -> Property:
    """A change goes from a value to any later one, for the assumptions may forbid those between."""
    if MISSING in order:
        raise KcshellError(f'"{MISSING}" is outside every order; leave it out of --order')
    steps: list[Formula] = [member(feature, [value]) for value in order]
    space = _space(model, [feature], [given, *steps], [feature.name], tables)
    feature = space.features[feature.name]
    placed = (_placed(feature, steps) if steps else _ascending(feature))[:: -1 if decreasing else 1]
    changes = tuple(_rises([step for step, _ in placed], frozenset([feature.name])))
    held = tuple((step, positions) for step, positions in placed if len(positions))
    return Property(model, given, space, (feature,), changes, (outcome_of(model, label),), held)


def _rises(steps: Sequence[Formula], names: frozenset[str]) -> Iterator[Change]:
    """From each step to every later one. Halving makes their total size n log n."""
    if half := len(steps) // 2:
        yield from _rises(steps[:half], names)
        yield Change(any_of(steps[:half]), any_of(steps[half:]), names)
        yield from _rises(steps[half:], names)


def _ascending(feature: Feature) -> list[Step]:
    if not feature.numeric:
        example = ", ".join([value for value in feature.values if value != MISSING][:3])
        raise KcshellError(
            f'"{feature.name}" is nominal, so it has no order; list its values from low to high, '
            f"as in --order {example}"
        )
    ranked = sorted(zip(feature.intervals, feature.values, itertools.count()))
    return [
        (Member(feature, frozenset([value]), (interval,)), np.array([i])) for interval, value, i in ranked
    ]


def _placed(feature: Feature, steps: Sequence[Formula]) -> list[Step]:
    marks = [members(step, feature.values) for step in steps if isinstance(step, Member)]
    if len(repeated := np.flatnonzero(np.sum(marks, axis=0) > 1)):
        raise KcshellError(f'--order lists "{feature.values[repeated[0]]}" twice; keep one')
    return [(step, np.flatnonzero(own)) for step, own in zip(steps, marks, strict=True)]


def _space(
    model: Subject,
    features: Sequence[Feature],
    formulas: Sequence[Formula],
    varied: Sequence[str],
    tables: Sequence[Table],
) -> Space:
    """Where the model has no cut in a varied number, its bins are halved, so that it has values to take."""
    formulas = [as_formula(model), *formulas]
    space = search_space(formulas, tables, varied, features)
    cut = {feature.name for feature in readers_in(formulas[0]) if len(feature.intervals) != 1}
    uncut = [space.features[feature.name] for feature in features if feature.name not in cut]
    halves = [
        Member(space.known.get(f.name, f), frozenset(), tuple(_lower_halves(f)))
        for f in uncut
        if f.cuts is not None or len(f.intervals) == 1
    ]
    return search_space([*formulas, *halves], tables, varied, features) if halves else space


def _lower_halves(feature: Feature) -> Iterator[tuple[float, float]]:
    for low, high in feature.intervals:
        low = -math.inf if feature.numbers else low
        inner = (low / 2 + high / 2, low + abs(low) + 1, high - abs(high) - 1, 0.0)
        if low != just_below(high):
            yield low, next(filter(math.isfinite, inner))

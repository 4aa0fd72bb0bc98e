"""The inputs of the survey: tables, models and constraints that come from a seed."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np

import kcshell as kc
from kcshell.models.columns import Column
from kcshell.models.features import Feature
from kcshell.models.network import Variable
from kcshell.shell.views.conditions import spell_condition
from scripts.benchmarks.common import random_pairs, read

PLANTED = 10
"""The first rows of a table, which the jobs explain. They satisfy every constraint."""

Clash = tuple[tuple[str, str], ...]
"""A constraint: these features never have these values all at once."""


@dataclass(frozen=True, eq=False)
class Workload:
    """A table with a class column, and what the jobs make of it before they are timed.

    `models` are the model and its rival, where these are not plain TANs of the table.
    """

    table: kc.Table
    target: str
    clashes: tuple[Clash, ...] = ()
    models: tuple[kc.Classifier, kc.Classifier] | None = None

    @cached_property
    def model(self) -> kc.Classifier:
        return self.models[0] if self.models else kc.learn(self.table, self.target)

    @cached_property
    def rival(self) -> kc.Classifier:
        """The model as it was when half of the rows were known."""
        return self.models[1] if self.models else kc.learn(_half(self.table), self.target, like=self.model)

    @property
    def under(self) -> kc.Classifier | str:
        return self.model if self.model.distribution else "uniform"

    @cached_property
    def row(self) -> dict[str, str]:
        return dict(self.table.row(0))

    @cached_property
    def half_row(self) -> dict[str, str]:
        """Every second feature of `row`."""
        return {feature.name: self.row[feature.name] for feature in self.model.features[::2]}

    @cached_property
    def reason(self) -> Any:
        """A sufficient reason for `label`, with no regard to the constraints."""
        return kc.why(self.model, self.row)

    @cached_property
    def label(self) -> str:
        """The decision on `row`, so that the constraints allow it."""
        return kc.as_json(kc.predict(self.model, self.row))["decisions"][0]

    @property
    def other_label(self) -> str:
        return next(label for label in self.model.labels if label != self.label)

    @cached_property
    def names(self) -> list[str]:
        """The nominal features that take several values in the planted rows. Jobs ask about the first two."""
        planted = self.table.select(slice(PLANTED))
        nominal = (feature.name for feature in self.model.features if feature.cuts is None)
        return [name for name in nominal if len(set(planted.column(name).codes)) > 1]

    @property
    def order(self) -> tuple[str, ...]:
        """The values of the first of `names`."""
        return tuple(v for v in kc.feature(self.model, self.names[0]).feature.values if v != "?")

    @property
    def decided(self) -> kc.Formula:
        return kc.decides(self.model, self.label)

    def as_in_row(self, position: int) -> kc.Formula:
        return kc.feature(self.model, self.names[position]) == self.row[self.names[position]]

    @cached_property
    def constraints(self) -> dict[str, kc.Formula]:
        """Each clash in the shell's language, and as a formula."""
        return {
            " | ".join(f"{name} != {value}" for name, value in clash): kc.any_of(
                kc.feature(self.model, name) != value for name, value in clash
            )
            for clash in self.clashes
        }

    @cached_property
    def words(self) -> dict[str, str]:
        """What the placeholders in the jobs' scripts stand for."""
        first, second = (f"`{name}` == {json.dumps(self.row[name])}" for name in self.names[:2])
        return {
            "target": f"`{self.target}`",
            "label": json.dumps(self.label),
            "other_label": json.dumps(self.other_label),
            "feature": f"`{self.names[0]}`",
            "features": ", ".join(f"`{name}`" for name in self.names[:3]),
            "other_feature": f"`{self.names[1]}`",
            "under": "" if self.model.distribution else "--under uniform",
            "partial": "{" + ", ".join(f"`{n}`={json.dumps(v)}" for n, v in self.half_row.items()) + "}",
            "reason": " & ".join(map(spell_condition, self.reason.rules[0].conditions)) or "true",
            "nominal": ", ".join(f"`{name}`" for name in self.names),
            "order": ", ".join(map(json.dumps, self.order)),
            "first": first,
            "second": second,
            "planted": f"d[0:{PLANTED}]",
            "assumptions": "\nassume ".join(self.constraints or [first]),
        }


@dataclass(frozen=True)
class Synthetic:
    """Rows drawn from a random TAN, each row of whose tables is Dirichlet with this `concentration`.

    A constraint ties two features that are at most three apart if `local`, and any three otherwise.
    """

    features: int
    values: int = 2
    labels: int = 2
    rows: int = 5000
    shape: Literal["random", "star", "path"] = "random"
    concentration: float = 2.0
    constraints: int = 0
    local: bool = True

    def __call__(self, random: np.random.Generator) -> Workload:
        labels = random.integers(self.labels, size=self.rows)
        codes: list[np.ndarray] = []
        for i in range(self.features):
            parent = {"random": random.integers(max(i, 1)), "star": 0, "path": i - 1}[self.shape]
            above = codes[parent] if i else np.zeros_like(labels)
            table = random.dirichlet([self.concentration] * self.values, (self.labels, self.values))
            bounds = table.cumsum(-1)[labels, above, :-1]
            codes.append((random.random((self.rows, 1)) > bounds).sum(1))
        columns = [_column(f"x{i}", "v", column) for i, column in enumerate(codes)]
        table = kc.Table((*columns, _column("y", "c", labels)))
        return Workload(table, "y", self._clashes(columns, random))

    def _clashes(self, columns: list[Column], random: np.random.Generator) -> tuple[Clash, ...]:
        clashes: dict[Clash, None] = {}
        while len(clashes) < self.constraints:
            if self.local:
                step = random.integers(1, 4)
                scope = random.integers(self.features - step) + np.array([0, step])
            else:
                scope = np.sort(random.choice(self.features, 3, replace=False))
            chosen = [(columns[i], random.integers(len(columns[i].texts))) for i in scope]
            if not np.all([column.codes[:PLANTED] == code for column, code in chosen], axis=0).any():
                clashes[tuple((column.name, column.texts[code]) for column, code in chosen)] = None
        return tuple(clashes)


def _column(name: str, prefix: str, codes: np.ndarray) -> Column:
    used, positions = np.unique(codes, return_inverse=True)
    return Column(name, tuple(f"{prefix}{code}" for code in used), positions.astype(np.int32))


@dataclass(frozen=True)
class Public:
    """A public table, shuffled, whose class is not the usual one but a random column of 2 to 8 values."""

    name: str

    def __call__(self, random: np.random.Generator) -> Workload:
        table, usual = read(self.name)
        targets = [
            column.name
            for column in table.columns
            if column.name != usual and 2 <= len(column.texts) <= 8 and not column.missing.any()
            if column.counts.max() < 0.9 * len(table)
        ]
        return Workload(table.select(random.permutation(len(table))), str(random.choice(targets)))


def _half(table: kc.Table) -> kc.Table:
    return table.select(slice(len(table) // 2))


def _remade(make: Callable[[kc.Table], kc.Classifier], random: np.random.Generator) -> Workload:
    table = Synthetic(25, values=4, concentration=5)(random).table
    return Workload(table, "y", models=(make(table), make(_half(table))))


def _conditional(table: kc.Table) -> kc.Classifier:
    return kc.learn(table, "y", fit="conditional")


def _scorecard(table: kc.Table) -> kc.Classifier:
    with TemporaryDirectory() as folder:
        kc.save(model := kc.learn(table, "y", "nb"), path := Path(folder) / "card.csv")
        return kc.load(path, "scorecard", cutoff=0, labels=model.labels, target="y")


def _pairs(random: np.random.Generator, rows: int = 5000) -> Workload:
    """Uniform rows, labelled by 20 features and 60 tables on pairs. The rival lacks the last six tables."""
    model = random_pairs(random)
    columns = [
        Column(f.name, f.values, random.integers(f.arity, size=rows, dtype=np.int32)) for f in model.features
    ]
    labels = random.random(rows) < kc.predict(model, kc.Table(tuple(columns))).posteriors[:, 1]
    table = kc.Table((*columns, Column(model.target.name, model.labels, labels.astype(np.int32))))
    return Workload(table, model.target.name, models=(model, replace(model, factors=model.factors[:-6])))


def _network(random: np.random.Generator, size: int = 45) -> Workload:
    """Each variable has up to three parents among the eight before it, and every third is summed out.

    The class is a parent of every second variable. The rival has the same graph, and nearby tables.
    """
    variables = [Variable(Feature("y", ("c0", "c1")), (), np.array([0.5, 0.5]))]
    for i in range(size):
        near = random.permutation(range(max(i - 8, 0), i))[: random.integers(1, 4)]
        parents = [variables[0]] * (i % 2) + [variables[j + 1] for j in near]
        table = random.dirichlet([2, 2], [parent.feature.arity for parent in parents])
        variables.append(Variable(Feature(f"x{i}", ("v0", "v1")), tuple(p.name for p in parents), table))
    nearby = [replace(v, table=0.9 * v.table + 0.05) for v in variables]
    seen = [f"x{i}" for i in range(size) if i % 3]
    model, rival = (kc.classifier(kc.Network(tuple(v)), "y", features=seen) for v in (variables, nearby))
    return Workload(
        kc.sample(model.network, 5000, seed=int(random.integers(2**31))), "y", models=(model, rival)
    )


Source = Callable[[np.random.Generator], Workload]

TINY = Synthetic(5, values=3, rows=200)
_CONSTRAINED = Synthetic(60, values=5, constraints=1000)

SOURCES: dict[str, Source] = {
    "small": Synthetic(10, values=3, rows=500),
    "star": Synthetic(60, shape="star"),
    "path": Synthetic(60, values=3, shape="path"),
    "near-uniform": Synthetic(40, concentration=200),
    "near-deterministic": Synthetic(40, values=3, concentration=0.1),
    "40-values": Synthetic(12, values=40, rows=20_000, concentration=0.5),
    "20-labels": Synthetic(20, values=3, labels=20),
    "conditional": partial(_remade, _conditional),
    "scorecard": partial(_remade, _scorecard),
    "pair-tables": _pairs,
    "general-network": _network,
    "local-constraints": _CONSTRAINED,
    "scattered-constraints": replace(_CONSTRAINED, local=False),
    "1000-features": Synthetic(1000, rows=2000, concentration=50),
    **{name: Public(name) for name in ("german-credit", "adult", "kr-vs-kp", "splice")},
}

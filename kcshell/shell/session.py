"""What lasts from one statement to the next: bindings, assumptions and settings."""

import math
import random
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from kcshell.budget import DEFAULT_MEMORY
from kcshell.models.classifier import Classifier
from kcshell.models.columns import Column
from kcshell.models.features import Feature
from kcshell.models.network import Network
from kcshell.models.table import Table
from kcshell.reasoning.compiled import CompiledModel, GeneratorObdd
from kcshell.reasoning.encoding.defaults import Bindings
from kcshell.reasoning.formulas import Formula, Source, models_in, named_features
from kcshell.shell.interrupts import whole
from kcshell.shell.transcript import Transcript
from kcshell.structures.optimum.learnt import Optimum

T = TypeVar("T")

SCRIPT_TIMEOUT = 60.0
LAST = "_"
"""The name of the last answer."""

_UNNAMED = {
    Classifier: "the model",
    Network: "the network",
    Table: "the table",
    GeneratorObdd: "the generator",
}


class Reply(NamedTuple):
    """A statement's value, with the user's words for it.

    `subject` is what was asked about, or what a verdict says when it holds; `denial` is what it says
    when it fails. `restrictions` spell the assumptions and `--given` that restricted the answer.
    `under` spells the distribution, where the statement named one. `detailed` asks for all there is.
    If `streamed`, the parts of the answer were shown as they were found. A model of `learn vc` comes
    with the `search` that found it.
    """

    value: object
    subject: str = ""
    denial: str = ""
    restrictions: tuple[str, ...] = ()
    under: str = ""
    detailed: bool = False
    streamed: bool = False
    search: Optimum | None = None


class Assumption(NamedTuple):
    text: str
    formula: Formula


class _Groups(Generic[T]):
    """Groups of named things, in the order of their adding. Finding a name is no slower among many groups."""

    def __init__(self) -> None:
        self.by_key: dict[object, Mapping[str, T]] = {}
        self._by_name: dict[str, dict[object, T]] = {}

    def add(self, key: object, group: Mapping[str, T]) -> None:
        self.remove(key)
        self.by_key[key] = group
        for name, thing in group.items():
            self._by_name.setdefault(name, {})[key] = thing

    def remove(self, key: object) -> None:
        for name in self.by_key.pop(key, ()):
            del self._by_name[name][key]
            if not self._by_name[name]:
                del self._by_name[name]

    def latest_first(self, name: str) -> Iterator[T]:
        return reversed(self._by_name.get(name, {}).values())


class Session:
    """`running` lists the scripts that are open, the outermost first."""

    def __init__(self, seed: int | None = None) -> None:
        # Folds use only the low bits, which a drawn seed leaves at 0: unseeded runs all have the same folds.
        self.full_seed = random.SystemRandom().getrandbits(31) << 32 if seed is None else seed
        self.seed = self.full_seed % 2**32
        self._seeds = random.Random(self.full_seed)
        self.seeds_used = 0
        self.transcript = Transcript()
        self.eps = 0.01
        self.confidence: float | None = None
        self.timeout: float | None = None
        self.memory = DEFAULT_MEMORY
        self.interactive = False
        self.finished = False
        self.assumptions: list[Assumption] = []
        self.bindings: dict[str, Reply] = {}
        self.running: tuple[Path, ...] = ()
        # A group's key is its binding, or for features that a statement declared, an object of its own.
        self._features = _Groups[Feature]()
        self._columns = _Groups[Column]()
        self._tables: dict[str, Table] = {}
        self.titles: WeakKeyDictionary[object, str] = WeakKeyDictionary()

    @property
    def seconds(self) -> float:
        """The time budget of one statement."""
        if self.timeout is not None:
            return self.timeout
        return math.inf if self.interactive else SCRIPT_TIMEOUT

    def fresh_seed(self) -> int:
        """Each statement that samples gets its own, so two alike are independent and a script repeats."""
        self.seeds_used += 1
        return self._seeds.getrandbits(64)

    @whole
    def return_seeds(self) -> None:
        """Take back the seeds of any statement that failed, so that a script without it samples alike."""
        if self.seeds_used > self.transcript.seeds:
            self.seeds_used = self.transcript.seeds
            self._seeds.seed(self.full_seed)
            self._seeds.getrandbits(64 * self.seeds_used)

    @whole
    def bind(self, name: str, reply: Reply) -> None:
        self._unbind(name)
        self.bindings[name] = reply
        value = unwrapped(reply.value)
        if isinstance(value, Table):
            self._columns.add(name, value.by_name)
            if type(value) is Table:  # the tables that are answers hold no data
                self._tables[name] = value
        elif isinstance(value, Classifier):
            self._features.add(name, {feature.name: feature for feature in (*value.features, value.target)})
        elif isinstance(value, Network):
            self._features.add(name, {feature.name: feature for feature in value.features})
        elif not isinstance(value, GeneratorObdd):
            return
        if not self._is_current(value):
            self.titles[value] = name

    def remember(self, reply: Reply) -> None:
        """Make this the last answer. Unlike a binding, it gives no title and changes no feature's meaning."""
        self.bindings[LAST] = reply

    @property
    def named(self) -> dict[str, Reply]:
        """The bindings that the user made."""
        return {name: reply for name, reply in self.bindings.items() if name != LAST}

    @whole
    def drop(self, name: str) -> None:
        """The last answer goes too if it is the same value, which it would keep in memory."""
        dropped, last = self.bindings.get(name), self.bindings.get(LAST)
        if dropped and last and dropped.value is last.value:
            self._unbind(LAST)
        self._unbind(name)

    def _unbind(self, name: str) -> None:
        self.bindings.pop(name, None)
        self._features.remove(name)
        self._columns.remove(name)
        self._tables.pop(name, None)

    def declare(self, features: Mapping[str, Feature]) -> None:
        if features:
            self._features.add(object(), features)

    @property
    def declared(self) -> dict[str, Feature]:
        groups = (group for key, group in self._features.by_key.items() if not isinstance(key, str))
        return {name: feature for group in groups for name, feature in group.items()}

    @property
    def tables(self) -> list[Table]:
        """The bound tables of data."""
        return list(self._tables.values())

    def sources(self) -> Bindings:
        """What may be the default distribution. The last answer counts if it has features of its own."""
        values = (unwrapped(reply.value) for reply in self.named.values())
        found: list[Source] = [*self.tables, *(v for v in values if isinstance(v, Classifier | Network))]
        last = unwrapped(self.bindings[LAST].value) if LAST in self.bindings else None
        if isinstance(last, Classifier | Network) and {f.name for f in last.features} - {
            *self.feature_names()
        }:
            found.append(last)
        return Bindings(found, self.declared, self.name_of)

    def names(self, *types: type) -> list[str]:
        """The names bound to values of these types."""
        return [name for name, reply in self.named.items() if isinstance(reply.value, types)]

    def name_of(self, value: object) -> str:
        """The name that a model, network or table was bound to, even if it no longer is."""
        if isinstance(value, str):
            return value
        if value in self.titles:
            return self.titles[value]
        for model in self.titles:
            if isinstance(model, Classifier) and model.training is value:
                return f"the training table of {self.title_of(model)}"
            if isinstance(model, Classifier) and model.distribution and model.network is value:
                return f"the network of {self.title_of(model)}"
        return _UNNAMED.get(type(value), "a value with no name")

    def title_of(self, value: object) -> str:
        """As `name_of`, but it cannot be mistaken for what the name means now."""
        stale = not isinstance(value, str) and value in self.titles and not self._is_current(value)
        return ("the earlier " if stale else "") + self.name_of(value)

    def _is_current(self, value: object) -> bool:
        reply = self.bindings.get(self.titles.get(value, ""))
        return reply is not None and unwrapped(reply.value) is value

    def features(self, name: str) -> Iterator[Feature]:
        """The features of this name: the latest model's or network's first, and tables' columns last."""
        yield from self._features.latest_first(name)
        yield from (column.feature for column in self._columns.latest_first(name))
        last = unwrapped(self.bindings[LAST].value) if LAST in self.bindings else None
        if isinstance(last, Classifier | Network):  # it may have no other name
            yield from (feature for feature in last.features if feature.name == name)

    def feature_names(self) -> list[str]:
        sources = [*map(list, self._features.by_key.values()), *map(list, self._columns.by_key.values())]
        return list(dict.fromkeys(name for source in reversed(sources) for name in source))

    def formula_features(self) -> list[Feature]:
        """The features inside bound formulas and assumptions, which outlive their models' bindings."""
        formulas = [reply.value for reply in self.named.values() if isinstance(reply.value, Formula)]
        formulas = [*reversed(formulas), *(assumption.formula for assumption in self.assumptions)]
        return [*(f for model in models_in(*formulas) for f in model.features), *named_features(*formulas)]


def unwrapped(value: object) -> object:
    """A compiled model stands for its model."""
    return value.model if isinstance(value, CompiledModel) else value

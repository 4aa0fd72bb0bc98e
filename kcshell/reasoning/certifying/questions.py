"""A verdict's question in a certificate's terms: a list of formulas, the assumptions, and the domain."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kcshell.models.features import Feature
from kcshell.models.spelling import MISSING, just_below
from kcshell.reasoning.asked import (
    AskedIndependence,
    AskedMonotonicity,
    AskedOfFormula,
    AskedRobustness,
)
from kcshell.reasoning.certifying.models import Json, Model, NoEvidenceError
from kcshell.reasoning.compiled import Compiled, DiagramFormula
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.encoding.space import Space, members
from kcshell.reasoning.formulas import (
    And,
    Decision,
    Exists,
    Formula,
    Member,
    Not,
    Threshold,
    Xor,
    exists,
    outcome_formulas,
)
from kcshell.reasoning.results import Verdict
from kcshell.reasoning.solving.rows import free_names

Namer = Callable[[Model], str]

_MOST_NODES = 50_000
_MOST_CHOICES = 256


@dataclass(frozen=True, eq=False)
class Posed:
    """`spec` is the question's JSON. The values of `space` are the checker's cells, in order."""

    spec: Json
    models: dict[str, Model]
    space: Space


def pose_formula(formula: Formula, given: Formula, space: Space, names: Namer, kind: str = "valid") -> Posed:
    poser = _Poser(space, names)
    return poser.posed(given, kind=kind, formula=poser.place(formula))


def pose_verdict(verdict: Verdict, names: Namer) -> Posed:
    if (asked := verdict.about) is None:
        raise NoEvidenceError("the verdict was saved or copied, which does not keep its question")
    given = _over_subject(asked) if isinstance(asked, AskedRobustness) else asked.given
    poser, fields = _Poser(asked.space, names), {"negated": True} if asked.negated else {}
    return poser.posed(given, **_terms(asked, poser), **fields)


def _terms(asked: object, poser: "_Poser") -> Json:
    match asked:
        case AskedOfFormula(formula=formula, premise=None):
            return {"kind": "valid" if asked.every else "sat", "formula": poser.place(formula)}
        case AskedOfFormula(formula=formula, premise=Formula() as premise):
            return {"kind": "valid", "formula": poser.joined("implies", [premise, formula])}
        case AskedIndependence():
            groups = [{"features": sorted(free_names(g)), "formula": poser.place(g)} for g in asked.groups]
            outcomes = [*map(poser.place, asked.outcomes)]
            return {
                "kind": "independent",
                "features": [*asked.features],
                "groups": groups,
                "outcomes": outcomes,
            }
        case AskedMonotonicity():
            terms = {"kind": "monotone", "feature": asked.feature, "outcomes": [poser.place(asked.outcome)]}
            if asked.steps is None:
                return terms | {"decreasing": asked.decreasing}
            return terms | {"order": _order(asked, asked.steps)}
    assert isinstance(asked, AskedRobustness)
    return {
        "kind": "robust",
        "outcomes": [*map(poser.place, outcome_formulas(asked.subject))],
        "radius": asked.radius,
        "instances": _instances(asked),
    }


def _order(asked: AskedMonotonicity, steps: Sequence[Sequence[int]]) -> Json:
    """A step may have several cells only if the model reads them as one, so that any order will do."""
    feature = asked.space.features[asked.feature]
    for step in (step for step in steps if len(step) > 1):
        if not isinstance(asked.outcome, Decision) or any(
            len({own.read(feature.values[i]) for i in step}) > 1
            for own in asked.outcome.model.features
            if own.name == feature.name
        ):
            raise NoEvidenceError("a place in the order has several values that the subject tells apart")
    cells = cells_of(feature)
    return [cells[position] for step in steps for position in step]


def _instances(asked: AskedRobustness) -> Json:
    """Each once, and sorted, so that nothing shows where in a table it stood."""
    rows = {tuple(asked.positions(instance).values()) for instance in asked.instances}
    return [dict(zip(asked.space.features, row, strict=True)) for row in sorted(rows)]


def _over_subject(asked: AskedRobustness) -> Formula:
    """The assumptions. Features that only they read may take any value, and that counts as no change."""
    if asked.mixed:
        raise NoEvidenceError("its rows differ in which values are unknown; assert each kind of row apart")
    others = [asked.space.features[name] for name in sorted(free_names(asked.given) - {*asked.read})]
    if math.prod(feature.arity for feature in others) > _MOST_CHOICES:
        raise NoEvidenceError("the assumptions read many features that the subject does not")
    return exists(others, asked.given) if others else asked.given


def cells_of(feature: Feature) -> list[Json]:
    """Its values as the checker reads them: intervals or numbers, and then texts."""
    return [*map(_interval, feature.intervals), *feature.values[len(feature.intervals) :]]


def _interval(interval: tuple[float, float]) -> Json:
    if math.isfinite(interval[1]) and interval[0] == just_below(interval[1]):
        return float(interval[1])
    return [float(end) if math.isfinite(end) else None for end in interval]


class _Poser:
    """Lists formulas, each after its parts and only once."""

    def __init__(self, space: Space, names: Namer) -> None:
        self._space, self._names = space, names
        self._formulas: list[Json] = []
        self._models: dict[str, Model] = {}
        self._places: dict[object, int] = {}
        self._stated: set[str] = set()

    def posed(self, given: Formula, **terms: Json) -> Posed:
        assumptions = [*map(self.place, conjuncts(given))]
        read = set()
        for model in self._models.values():
            for own in model.features:
                read.add(own.name)
                shared = self._space.features[own.name]
                if shared is not own and cells_of(shared) != cells_of(own):
                    _require_readable(own, shared)
                    self._stated.add(own.name)
        domain = {
            name: cells_of(feature)
            for name, feature in self._space.features.items()
            if name in self._stated or name not in read
        }
        spec = {**terms, "formulas": self._formulas, "assumptions": assumptions, "domain": domain}
        return Posed(spec, self._models, self._space)

    def place(self, formula: Formula) -> int:
        if formula not in self._places:
            self._places[formula] = self._translated(formula)
        return self._places[formula]

    def joined(self, connective: str, parts: Iterable[Formula]) -> int:
        return self._join(connective, [*map(self.place, parts)])

    def _join(self, connective: str, places: list[int]) -> int:
        if len(places) == 1 and connective != "not":
            return places[0]
        return self._node(connective, of=places)

    def _node(self, kind: str, **fields: Json) -> int:
        if (key := repr(spec := {"is": kind, **fields})) not in self._places:
            self._places[key] = len(self._formulas)
            self._formulas.append(spec)
        return self._places[key]

    def _translated(self, formula: Formula) -> int:
        match formula:
            case Compiled():
                return self.place(formula.body)
            case Not(body=And(parts=parts)) if not parts or any(isinstance(part, Not) for part in parts):
                # A formula keeps `|` and `=>` as negated conjunctions.
                premises = [part for part in parts if not isinstance(part, Not)]
                if not premises:
                    return self.joined("or", (~part for part in parts))
                premise = self.joined("and", premises)
                conclusion = self.joined("or", (part.body for part in parts if isinstance(part, Not)))
                return self._join("implies", [premise, conclusion])
            case Not(body=Xor() as body):
                return self.joined("iff", body.operands)
            case Not() | And() | Xor():
                return self.joined(type(formula).__name__.lower(), formula.operands)
            case Exists():
                names = list(dict.fromkeys(feature.name for feature in formula.features))
                return self._node("exists", features=names, of=[self.place(formula.body)])
            case Decision(model=model):
                self._models[name := self._names(model)] = model
                return self._node("decides", model=name, label=model.labels[formula.label])
            case Member():
                return self._node("in", feature=formula.feature.name, values=self._values(formula))
            case Threshold():
                return self._threshold(formula)
        assert isinstance(formula, DiagramFormula)
        return self._diagram(formula)

    def _values(self, atom: Member) -> list[Json]:
        """Numbers stay as the user compared them. Texts are spelt as in the domain."""
        feature = self._space.features[atom.feature.name]
        marked = np.flatnonzero(members(atom, feature.values)).tolist()
        if atom.feature.numeric and feature.numeric:
            texts = [feature.values[i] for i in marked if i >= len(feature.intervals)]
            return [*map(_interval, sorted(set(atom.intervals))), *texts]
        cells = cells_of(feature)
        lacking = [] if feature.numeric else sorted(t for t in atom.texts if not feature.covers(t))
        if lacking := lacking if feature.catch_all is None else []:
            self._stated.add(feature.name)
        return [*(cells[i] for i in marked), *lacking]

    def _threshold(self, formula: Threshold) -> int:
        """Differences along each axis turn a table over bits into the coefficients of its monomials."""
        cells = (cell for own in formula.features for cell in cells_of(self._space.features[own.name]))
        if any(cell not in (0, 1, "0", "1") for cell in cells):
            raise NoEvidenceError("a threshold reads a feature that has other values than 0 and 1")
        terms: list[Json] = [[formula.comparison.constant, []]]
        for term in formula.comparison.terms:
            weights = term.values
            for axis in range(len(term.scope)):
                weights = np.diff(weights, axis=axis, prepend=0)
            for bits in np.argwhere(weights):
                names = [name for name, bit in zip(term.scope, bits, strict=True) if bit]
                terms.append([int(weights[tuple(bits)]), names])
        return self._node("threshold", terms=terms)

    def _diagram(self, formula: DiagramFormula) -> int:
        if formula.diagram.size > _MOST_NODES:
            raise NoEvidenceError(f"the claim holds a diagram of over {_MOST_NODES:,} nodes")
        places: dict[int, int] = {}
        last = formula.diagram.root
        for last, level, edges in formula.diagram.tests():
            own = formula.features[level]
            cells, positions = cells_of(self._space.features[own.name]), self._space.positions(own)
            read = range(len(cells)) if positions is None else positions.tolist()
            branches = []
            for child, values in edges.items():
                if child:
                    chosen = [cell for cell, value in zip(cells, read, strict=True) if value in values]
                    test = self._node("in", feature=own.name, values=chosen)
                    branches.append(test if child == 1 else self._join("and", [test, places[child]]))
            places[last] = self._join("or", branches)
        return places[last] if places else self._join("and" if last else "or", [])


def _require_readable(own: Feature, shared: Feature) -> None:
    """The checker forgives no spelling, and takes no text for a number."""
    texts = own.values[len(own.intervals) :]
    if (shared.intervals and not own.intervals) or any(
        text not in texts and (own.catch_all is None or text == MISSING)
        for text in shared.values[len(shared.intervals) :]
    ):
        raise NoEvidenceError(f'the models spell the values of "{own.name}" differently')

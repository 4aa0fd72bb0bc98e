"""Rewrite formulas over one space, down to two kinds of atom: comparisons and exact diagrams."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from weakref import WeakKeyDictionary

import numpy as np

from kcshell.budget import Budget
from kcshell.compiler.diagram import Diagram, fixed, one_of, relabelled
from kcshell.models.features import Feature
from kcshell.models.sums import Comparison, Term, add
from kcshell.reasoning.compiled import Compiled, DiagramFormula
from kcshell.reasoning.encoding.space import Space, members
from kcshell.reasoning.formulas import (
    FALSE,
    TRUE,
    And,
    Decision,
    Exists,
    Formula,
    Member,
    Not,
    Threshold,
    Wrapper,
    Xor,
    all_of,
    any_of,
    subformulas,
)

_MOST_CASES = 64
"""A quantifier is replaced by its cases only up to this many."""

_LARGEST_TABLE = 2**18


@dataclass(frozen=True, eq=False)
class GroundComparison(Formula):
    comparison: Comparison


@dataclass(frozen=True, eq=False)
class GroundDiagram(Formula):
    """An exact diagram whose level i holds the feature `names[i]`."""

    names: tuple[str, ...]
    diagram: Diagram


@dataclass(frozen=True, eq=False)
class Renamed(Wrapper):
    """The body, reading `copies[name]` in place of each feature listed. The space holds both."""

    copies: Mapping[str, str]


def comparisons_in(*formulas: Formula) -> list[Comparison]:
    return list(
        dict.fromkeys(
            part.comparison for part in subformulas(*formulas) if isinstance(part, GroundComparison)
        )
    )


def names_in(formula: Formula) -> set[str]:
    """The features that a ground formula reads, bound or free."""
    names: set[str] = set()
    for part in subformulas(formula):
        if isinstance(part, GroundDiagram):
            names.update(part.names[level] for level in part.diagram.layers)
        elif isinstance(part, GroundComparison):
            names.update(name for term in part.comparison.terms for name in term.scope)
    return names


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.parts if isinstance(formula, And) else (formula,)


def has_few_cases(formula: Exists) -> bool:
    return math.prod(feature.arity for feature in formula.features) <= _MOST_CASES


def constraint_cases(formula: Exists, budget: Budget) -> Iterator[Formula]:
    """The body at each joint value of the quantifier. It must hold no comparison, and no other quantifier."""

    def rewrite(values: Mapping[str, int], part: Formula) -> Formula | None:
        if not isinstance(part, GroundDiagram):
            return None
        diagram = part.diagram
        for level, name in enumerate(part.names):
            diagram = fixed(diagram, level, values[name], budget) if name in values else diagram
        return part if diagram is part.diagram else GroundDiagram(part.names, diagram)

    for case in product(*([(f.name, value) for value in range(f.arity)] for f in formula.features)):
        yield _rewritten(formula.body, partial(rewrite, dict(case)), {})


def _rewritten(
    formula: Formula, rewrite: Callable[[Formula], Formula | None], done: dict[Formula, Formula]
) -> Formula:
    """Replace each subformula for which `rewrite` has an answer, and keep the connectives above."""
    if formula not in done:
        result = rewrite(formula)
        if result is None:
            parts = [_rewritten(part, rewrite, done) for part in formula.operands]
            match formula:
                case Not():
                    result = ~parts[0]
                case Xor():
                    result = Xor(*parts)
                case Exists():
                    result = Exists(parts[0], formula.features)
                case And() | Compiled():
                    result = all_of(parts)
                case _:
                    result = formula
        done[formula] = result
    return done[formula]


def uncompiled(formula: Formula) -> Formula:
    """With each compiled value replaced by its body."""
    return _rewritten(formula, lambda _: None, {})


_constraints: WeakKeyDictionary[Formula, tuple[dict[str, tuple[str, ...]], Formula]] = WeakKeyDictionary()
"""For a formula that only tests features: their values when it was last ground, and the result."""


class Grounder:
    """Equal comparisons become one object, so that a model and its copy are seen to be the same."""

    def __init__(self, space: Space, budget: Budget) -> None:
        self.space, self.budget = space, budget
        self._done: dict[Formula, Formula] = {}
        self._tests: dict[Hashable, Formula] = {}  # by the identity of a feature that `_done` keeps alive
        self._known: dict[Hashable, list[Comparison]] = {}

    def ground(self, formula: Formula) -> Formula:
        return _rewritten(formula, self._atom, self._done)

    def prepare(self, conjunct: Formula) -> None:
        """Ground it ahead of its formula. An assumption comes with every query, so its result is kept."""
        features = self.space.features
        if (kept := _constraints.get(conjunct)) and all(features[n].values == v for n, v in kept[0].items()):
            self._done.setdefault(conjunct, kept[1])
            return
        ground = self.ground(conjunct)
        atoms = [part for part in subformulas(conjunct) if not isinstance(part, (And, Not, Xor))]
        names = [atom.feature.name for atom in atoms if isinstance(atom, Member)]
        if len(names) == len(atoms):
            _constraints[conjunct] = {name: features[name].values for name in names}, ground

    def _atom(self, formula: Formula) -> Formula | None:
        match formula:
            case Not() | And():  # the commonest, and so the first
                return None
            case Member(feature=feature):
                if (key := (id(feature), formula.texts, formula.intervals)) not in self._tests:
                    marks = members(formula, self.space.features[feature.name].values)
                    self._tests[key] = GroundDiagram((feature.name,), one_of(0, marks))
                return self._tests[key]
            case Decision(model=model, label=label):
                rivals = [rival for rival in range(len(model.labels)) if rival != label]
                return all_of(self._regridded(model.beats(label, rival), model.features) for rival in rivals)
            case Threshold():
                return self._regridded(formula.comparison, formula.features)
            case DiagramFormula(features=features):
                found = {level: self.space.positions(feature) for level, feature in enumerate(features)}
                changed = {level: positions for level, positions in found.items() if positions is not None}
                return GroundDiagram(
                    tuple(f.name for f in features), relabelled(formula.diagram, changed, self.budget)
                )
            case Exists():
                return self._exists([feature.name for feature in formula.features], self.ground(formula.body))
            case Renamed():
                return self._renamed(self.ground(formula.body), formula.copies)
        return None

    def _renamed(self, formula: Formula, copies: Mapping[str, str]) -> Formula:
        def renamed(names: Sequence[str]) -> tuple[str, ...]:
            return tuple(copies.get(name, name) for name in names)

        def rewrite(part: Formula) -> Formula | None:
            match part:
                case Exists(features=features):
                    bound = (self.space.features[name] for name in renamed([f.name for f in features]))
                    return Exists(self._renamed(part.body, copies), tuple(bound))
                case GroundDiagram(names=names) if renamed(names) != names:
                    return GroundDiagram(renamed(names), part.diagram)
                case GroundComparison(comparison=comparison):
                    terms = tuple(Term(renamed(term.scope), term.values) for term in comparison.terms)
                    return self._literal(Comparison(comparison.constant, terms))
            return None

        return _rewritten(formula, rewrite, {})

    def _regridded(self, comparison: Comparison, features: Sequence[Feature]) -> Formula:
        if any(self.space.positions(feature) is not None for feature in features):
            own = {feature.name: feature for feature in features}
            terms = [
                Term(term.scope, self.space.regridded(term.values, [own[name] for name in term.scope]))
                for term in comparison.terms
            ]
            comparison = Comparison(comparison.constant, tuple(terms))
        return self._literal(comparison)

    def _literal(self, comparison: Comparison) -> Formula:
        if not any(term.scope for term in comparison.terms):
            return TRUE if comparison.holds({}, 1)[0] else FALSE
        alike = self._known.setdefault((abs(2 * comparison.constant + 1), len(comparison.terms)), [])
        for other in alike:
            other = other if other.constant == comparison.constant else other.negation
            pairs = zip(other.terms, comparison.terms, strict=True)
            if other is comparison or all(
                a.scope == b.scope and np.array_equal(a.values, b.values) for a, b in pairs
            ):
                return GroundComparison(other)
        alike.append(comparison)
        return GroundComparison(comparison)

    def _exists(self, names: Sequence[str], body: Formula) -> Formula:
        """Move the quantifier inward. Over one comparison it is a maximum; over a few values, their cases."""
        self.budget.check()
        read = names_in(body)
        names = [name for name in dict.fromkeys(names) if name in read]
        if not names:
            return body
        kept = Exists(body, tuple(self.space.features[name] for name in names))
        outside = [part for part in conjuncts(body) if names_in(part).isdisjoint(names)]
        if outside:
            moved = set(outside)
            inside = all_of(part for part in conjuncts(body) if part not in moved)
            return all_of([*outside, self._exists(names, inside)])
        if not comparisons_in(body):
            return kept
        match body:
            case Not(body=GroundComparison(comparison=comparison)):
                return self._exists(names, GroundComparison(comparison.negation))
            case Not(body=And(parts=parts)):
                return any_of(self._exists(names, ~part) for part in parts)
            case GroundComparison() if greatest := _maximised(body.comparison, names, self.space):
                return self._literal(greatest)
        if not has_few_cases(kept):
            return kept
        cases = (self._fixed(body, names[0], value) for value in range(kept.features[0].arity))
        return any_of(self._exists(names[1:], case) for case in cases)

    def _fixed(self, formula: Formula, name: str, value: int) -> Formula:
        def rewrite(part: Formula) -> Formula | None:
            match part:
                case Exists(features=features) if any(feature.name == name for feature in features):
                    return part
                case GroundDiagram(names=names) if name in names:
                    return GroundDiagram(names, fixed(part.diagram, names.index(name), value, self.budget))
                case GroundComparison(comparison=comparison):
                    terms = tuple(term.fixed(name, value) for term in comparison.terms)
                    return self._literal(Comparison(comparison.constant, terms))
            return None

        return _rewritten(formula, rewrite, {})


def _maximised(comparison: Comparison, names: Sequence[str], space: Space) -> Comparison | None:
    """The greatest sum over these features, if the tables that it needs are small."""
    terms, waiting = list(comparison.terms), set(names)
    while waiting:
        scopes: dict[str, dict[str, None]] = {name: {} for name in sorted(waiting)}
        for term in terms:
            for name in waiting.intersection(term.scope):
                scopes[name].update(dict.fromkeys(term.scope))
        name = min(scopes, key=lambda name: len(scopes[name]))
        scope = list(scopes[name])
        shape = [space.features[other].arity for other in scope]
        if math.prod(shape) > _LARGEST_TABLE or len(shape) > 30:
            return None
        total, grid = np.zeros(shape, np.int64), dict(zip(scope, np.indices(shape, sparse=True), strict=True))
        for term in terms:
            if name in term.scope:
                total = add(total, term.values[tuple(grid[other] for other in term.scope)])
        greatest = Term(
            tuple(other for other in scope if other != name), np.array(total.max(scope.index(name)))
        )
        terms = [term for term in terms if name not in term.scope] + [greatest]
        waiting.remove(name)
    return Comparison(comparison.constant, tuple(terms))

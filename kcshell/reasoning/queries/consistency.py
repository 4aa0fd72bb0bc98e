"""Whether any input satisfies what is assumed. Assumptions come one at a time, so each proof is kept."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.models.features import Instance
from kcshell.models.table import Table
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.encoding.numbers import search_space
from kcshell.reasoning.encoding.space import Space, readers_in
from kcshell.reasoning.formulas import Formula, Member, all_of, member, named_features
from kcshell.reasoning.solving.witnesses import find_input

CONTRADICTION = "what is assumed or given is contradictory: no input satisfies it"
UNKNOWN_ONLY = "what is assumed or given is contradictory here: no input of known values satisfies it"

Values = Mapping[str, Formula]
"""An input, as the atom that each feature's value satisfies."""


@dataclass(frozen=True)
class _ConsistencyProof:
    """The `values` satisfy a conjunct and those `before` it. They are left out if a model reads them."""

    before: tuple[Formula, ...]
    values: Values


_proofs: WeakKeyDictionary[Formula, _ConsistencyProof] = WeakKeyDictionary()
_names: WeakKeyDictionary[Formula, frozenset[str]] = WeakKeyDictionary()


def require_consistent(given: Formula, budget: Budget, space: Space | None = None) -> None:
    """Raise an error unless some input satisfies `given`, and one of a query's `space` if that is passed."""
    if not (parts := conjuncts(given)):
        return
    if space is not None and not search_space([given]).features.items() <= space.features.items():
        if find_input(given, space, budget) is None:
            require_consistent(given, budget)
            raise KcshellError(UNKNOWN_ONLY)
    elif _proof(parts) is None:
        earlier = _proof(parts[:-1])
        values = _repaired(earlier.values, parts, budget) if earlier else None
        _proofs[parts[-1]] = _ConsistencyProof(parts[:-1], values or _solution(given, budget))
        if earlier and len(parts) > 2:  # the proof just before stays, for another group under the same rules
            _proofs.pop(parts[-3], None)


def require_assumable(given: Formula, budget: Budget, tables: Sequence[Table]) -> None:
    """As `require_consistent`, but the numbers of the tables count too, as they do in a verdict."""
    try:
        require_consistent(given, budget)
    except KcshellError as error:
        if str(error) != CONTRADICTION or find_input(given, search_space([given], tables), budget) is None:
            raise


def _proof(parts: tuple[Formula, ...]) -> _ConsistencyProof | None:
    proof = _proofs.get(parts[-1]) if parts else None
    return proof if proof and proof.before == parts[:-1] else None


def _solution(given: Formula, budget: Budget) -> Values:
    if (instance := find_input(given, space := search_space([given]), budget)) is None:
        raise KcshellError(CONTRADICTION)
    return {} if readers_in(given) else _as_atoms(instance, space)


def _as_atoms(instance: Instance, space: Space) -> dict[str, Formula]:
    atoms = {name: member(space.features[name], [value]) for name, value in instance.items()}
    return {n: Member(space.known.get(n, a.feature), a.texts, a.intervals) for n, a in atoms.items()}


def _repaired(values: Values, parts: Sequence[Formula], budget: Budget) -> Values | None:
    """An input that satisfies the last conjunct too: the same one, or one changed only where that reads."""
    last, free = parts[-1], _mentioned(parts[-1])
    if not values or readers_in(last):
        return None

    def found(affected: Sequence[Formula], held: Collection[str]) -> Values | None:
        wanted = all_of([*affected, *(values[name] for name in sorted(held))])
        instance = find_input(wanted, space := search_space([wanted]), budget)
        return None if instance is None else {**values, **_as_atoms({n: instance[n] for n in free}, space)}

    if same := found([last], free & values.keys()):
        return same
    affected = [part for part in parts if part is last or not free.isdisjoint(_mentioned(part))]
    return found(affected, {name for part in affected for name in _mentioned(part)} - free)


def _mentioned(formula: Formula) -> frozenset[str]:
    if formula not in _names:
        _names[formula] = frozenset(feature.name for feature in named_features(formula))
    return _names[formula]

"""What `--under` can name, and the weights that it gives to a space."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from kcshell.arrays import Floats
from kcshell.budget import Budget
from kcshell.compiler.generator import mixture_generator
from kcshell.compiler.ordering.orders import PrimalGraph, narrow_layout
from kcshell.compiler.trellis import Measure, WeightedAutomaton, build_trellis
from kcshell.errors import KcshellError, suggestion
from kcshell.models.classifier import Classifier
from kcshell.models.factors import Factor
from kcshell.models.features import Feature
from kcshell.models.inference.elimination import elimination_order, sum_out
from kcshell.models.inference.marginals import ancestral, marginal, own_factor
from kcshell.models.network import Network
from kcshell.models.spelling import parse_interval
from kcshell.models.table import Table
from kcshell.reasoning.compiled import GeneratorObdd
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.encoding.numbers import with_numbers
from kcshell.reasoning.encoding.space import Space, build_space, members, readers_in
from kcshell.reasoning.formulas import TRUE, Formula, Member, Not, named_features

UNIFORM = "uniform"
_BYTES_PER_CELL = 40


@dataclass(frozen=True, eq=False)
class WeightedSpace:
    """A space, and a measure on it that need not total 1. `rows`, if any, stand in for the measure."""

    space: Space
    measure: Measure
    rows: Table | None = None


def features_of(under: object) -> Sequence[Feature]:
    """Those of a distribution that has values of its own."""
    return under.features if isinstance(under, Classifier | Network | GeneratorObdd) else ()


def names_in(formulas: Sequence[Formula]) -> list[str]:
    return list(dict.fromkeys(f.name for f in [*readers_in(*formulas), *named_features(*formulas)]))


def _weighed_features(formulas: Sequence[Formula], under: object) -> Sequence[Feature]:
    """A network sums out what the formulas do not read."""
    if isinstance(under, Network):
        return [under.variable(name).feature for name in names_in(formulas)]
    return features_of(under)


def space_under(formulas: Sequence[Formula], under: object) -> Space:
    """The space of the formulas under a distribution, which must have all of their features."""
    if under != UNIFORM:
        known = list(under.by_name) if isinstance(under, Table) else [f.name for f in features_of(under)]
        _require(names_in(formulas), known)
    features = _weighed_features(formulas, under)
    space = build_space(formulas, features)
    # Where the distribution has bins and a model has numbers, the bins hold others, which it reads too.
    binned = [f.name for f in features if f.cuts is not None and space.features[f.name].numbers]
    if binned:
        space = with_numbers(space, formulas, [*readers_in(*formulas), *features], binned, varied=binned)
    if under == UNIFORM:
        space.require_unsplit("the uniform distribution")
    return space


def resolve_distribution(
    formulas: Sequence[Formula], under: object, budget: Budget, given: Formula = TRUE
) -> WeightedSpace:
    """`space_under`, with the distribution's measure on it. Where `given` fails, the measure may be 0."""
    space, features = space_under(formulas, under), _weighed_features(formulas, under)
    match under:
        case Classifier():
            factors = under.require_distribution().factors
        case Network():
            names = [feature.name for feature in features]
            if observed := _observed(given, space, features):
                factors = _marginal_given(under, names, observed, budget)
            else:
                factors = marginal(under, names, _hub(under, names), budget)
        case GeneratorObdd(automaton=automaton):
            targets, logs = (
                {own.name: space.regridded(layers[own.name].T, [own]).T for own in features}
                for layers in (automaton.targets, automaton.logs)
            )
            return WeightedSpace(
                space, Measure(tuple(_shares(space, features)), WeightedAutomaton(targets, logs))
            )
        case _:
            return WeightedSpace(space, Measure(), under if isinstance(under, Table) else None)
    own = {feature.name: feature for feature in features}
    regridded = [Factor(f.scope, space.regridded(f.logs, [own[name] for name in f.scope])) for f in factors]
    return WeightedSpace(space, Measure((*regridded, *_shares(space, features))))


def _require(names: Sequence[str], known: Sequence[str]) -> None:
    for name in sorted(set(names).difference(known)):
        raise KcshellError(
            f'the distribution has no feature "{name}", which the query or an assumption names; '
            f"--under a table has all its columns{suggestion(name, known)}"
        )


def _hub(network: Network, observed: Sequence[str]) -> str | None:
    """The unobserved variable with the most observed children, which is cheapest kept as a mixture."""
    parents = Counter(parent for name in observed for parent in network.variable(name).parents)
    return max(sorted(parents.keys() - set(observed)), key=parents.__getitem__, default=None)


def _observed(given: Formula, space: Space, features: Sequence[Feature]) -> dict[str, int]:
    """The value of each feature that a conjunct leaves just one, if the space has the feature's own."""
    plain = {own.name: own for own in features if space.positions(own) is None}
    observed = {}
    for part in conjuncts(given):
        atom = part.body if isinstance(part, Not) else part
        if isinstance(atom, Member) and (name := atom.feature.name) in plain:
            allowed = members(atom, space.features[name].values) == (atom is part)
            if allowed.sum() == 1:
                observed[name] = int(allowed.argmax())
    return observed


def _marginal_given(
    network: Network, names: Sequence[str], observed: Mapping[str, int], budget: Budget
) -> tuple[Factor, ...]:
    """`marginal` times the indicators of the evidence, which is cut out of every table before summing."""
    free = [name for name in names if name not in observed]
    hub = _hub(network, free)
    hub = None if hub in observed else hub
    variables = ancestral(network, names)
    arities = {variable.name: variable.feature.arity for variable in variables}
    tables = [
        Factor(
            tuple(name for name in own.scope if name not in observed),
            own.logs[tuple(observed.get(name, slice(None)) for name in own.scope)],
        )
        for own in (own_factor(variable, hub) for variable in variables)
    ]
    hidden = [name for name in arities if name not in names and name != hub]
    steps = elimination_order([table.scope for table in tables], hidden, arities)
    size = _BYTES_PER_CELL * steps.cells * (arities[hub] if hub else 1)
    budget.reserve(size, f"summing out makes a table over {len(steps.widest)} variables, which")
    summed = sum_out(tables, steps.order, budget)
    constant = sum((factor.logs for factor in summed if not factor.scope), np.zeros(1))
    indicators = [
        Factor((name,), np.where(np.arange(arities[name])[:, None] == value, 0.0 if i else constant, -np.inf))
        for i, (name, value) in enumerate(observed.items())
    ]
    return (*(factor for factor in summed if factor.scope), *indicators)


def _shares(space: Space, features: Sequence[Feature]) -> list[Factor]:
    """For each feature to which the space gives other values, the part of its own that each gets."""
    factors = []
    for own in features:
        if (own.numeric or own.catch_all is not None) and space.positions(own) is not None:
            with np.errstate(divide="ignore"):
                factors.append(Factor((own.name,), np.log(bin_shares(own, space))[:, None]))
    return factors


def weightless(own: Feature, space: Space) -> tuple[str, ...]:
    """The values of the space that a distribution gives no weight, since its training had none of them."""
    if not (own.numeric or own.catch_all is not None) or space.positions(own) is None:
        return ()
    return tuple(compress(space.features[own.name].values, bin_shares(own, space) == 0))


def bin_shares(own: Feature, space: Space) -> Floats:
    """A bin is shared by its training values. One that has none counts as a single number inside it."""
    shared = space.features[own.name]
    if own.cuts is None:
        return np.array([own.find(value) is not None for value in shared.values], np.float64)
    shares = np.ones(shared.arity)
    for i, value in enumerate(shared.values):
        position = own.index(value)
        part = shared.intervals[i] if i < len(shared.intervals) else parse_interval(value)
        if position == len(own.intervals) or part in (None, own.intervals[position]):
            continue
        if own.training is None:
            raise KcshellError(
                f'the query splits the bin {own.values[position]} of "{own.name}", and the distribution '
                "has no training values to share it by; compare at its cuts, or use --under a table"
            )
        low, high = own.intervals[position]
        numbers, counts = own.training.numbers, own.training.counts
        if not (whole := counts[(low < numbers) & (numbers <= high)].sum()):
            numbers, counts, whole = (
                np.array([high if high < np.inf else low + 1 + abs(low) * 1e-9]),
                np.ones(1, np.int32),
                1,
            )
        assert part is not None
        shares[i] = counts[(part[0] < numbers) & (numbers <= part[1])].sum() / whole
    return shares


def input_generator(model: Classifier, eps: float, budget: Budget) -> GeneratorObdd:
    """Lemma 8.3 of Chubarian and Turán, for any number of labels and values."""
    factors = model.require_distribution("there is none to approximate").factors
    by_name = {feature.name: feature for feature in model.features}
    graph = PrimalGraph({name: f.arity for name, f in by_name.items()}, [factor.scope for factor in factors])
    layout = narrow_layout(graph, budget)
    trellis = build_trellis(layout, (), budget, Measure(factors))
    automaton = mixture_generator(trellis, layout.names, eps, budget)
    return GeneratorObdd(tuple(by_name[name] for name in layout.names), automaton, eps)

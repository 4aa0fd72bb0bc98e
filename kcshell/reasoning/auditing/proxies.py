"""`proxies`: how much each of a model's features reveals of another feature.

The strength of X as a proxy for A is the uncertainty coefficient I(A; X) / H(A) of Theil (1970): the share of
A's entropy that knowing X removes. On a table, many values reveal much by chance, and an identifier reveals
all. So the mean information over all shufflings of X is first subtracted (Vinh, Epps and Bailey, 2010).
"""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np
from scipy.special import entr, gammaln

from kcshell.arrays import Floats, Indices, Ints
from kcshell.budget import Budget
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.network import Network
from kcshell.models.table import Table
from kcshell.reasoning.auditing import shapley
from kcshell.reasoning.auditing.groups import Grouping, group_formulas, group_notes, rows_within
from kcshell.reasoning.auditing.results import Proxies, Proxy
from kcshell.reasoning.encoding.distributions import UNIFORM
from kcshell.reasoning.encoding.grounding import conjuncts
from kcshell.reasoning.formulas import TRUE, Formula, as_formula, member
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.inference import posteriors
from kcshell.reasoning.queries.quantities import probability


def proxies(model: Classifier, of: str | Formula, under: object, given: Formula, budget: Budget) -> Proxies:
    """The model's features, other than the one named, with the strongest proxy first."""
    grouping = Grouping.of([of], model, under)
    features = [feature for feature in model.features if feature.name not in grouping.features]
    if not features:
        raise KcshellError("the model has no other feature that could be a proxy")
    uses: Mapping[str, float] = {}
    if isinstance(under, Table):
        rows = rows_within(under, given, budget)
        names, groups = grouping.on_rows(rows)
        group_notes(names, [names[code] for code in np.unique(groups)])
        strengths = [_on_rows(groups, rows.table.column(f.name).read(f), budget) for f in features]
        size, (uses, notes) = len(rows.table), _uses(model, rows.table, budget)
    else:
        if under is UNIFORM:  # its values and bins are then the model's, whichever model named a feature
            given &= (decision := as_formula(model)) | ~decision
        joints = _eliminated(grouping, features, under, given, budget) or [
            _weighed(grouping, feature, under, given, budget) for feature in features
        ]
        strengths = [_on_joint(grouping, joint) for joint in joints]
        size, notes = None, ()
    found = (
        Proxy(f.name, min(max(0.0, s), 1.0), uses.get(f.name))
        for f, s in zip(features, strengths, strict=True)
    )
    ranked = tuple(sorted(found, key=lambda proxy: -proxy.strength))
    return Proxies(features=ranked, under=under, rows=size, notes=notes, method="rows" if size else "")


def _entropy(weights: Floats | Ints) -> float:
    return float(entr(weights / weights.sum()).sum())


def _on_rows(groups: Indices, values: Indices, budget: Budget) -> float:
    """The values that the model lacks have the code -1, and count as one."""
    pairs = (values.astype(np.int64) + 1) * (int(groups.max()) + 1) + groups
    first, second, joint = (np.unique(codes, return_counts=True)[1] for codes in (groups, values, pairs))
    return round((_shuffled_entropy(first, second, budget) - _entropy(joint)) / _entropy(first), 9)


def _shuffled_entropy(first: Ints, second: Ints, budget: Budget) -> float:
    """The mean joint entropy of the tables with these margins. Each cell's count is hypergeometric."""
    rows, mean = int(first.sum()), 0.0
    sizes = (zip(*np.unique(margin, return_counts=True), strict=True) for margin in (first, second))
    for (a, times_a), (b, times_b) in product(*sizes):
        budget.check()
        cell = np.arange(max(a + b - rows, 0), min(a, b) + 1)
        logs = -sum(gammaln(n + 1) for n in (cell, a - cell, b - cell, rows - a - b + cell))
        chances = np.exp(logs - np.max(logs))
        mean += float(times_a * times_b * (chances @ entr(cell / rows)) / chances.sum())
    return mean


def _eliminated(
    grouping: Grouping, features: Sequence[Feature], under: object, given: Formula, budget: Budget
) -> list[Floats] | None:
    """Every joint distribution [group, value] at once, if all are between variables of a network."""
    source = under.distribution.network if isinstance(under, Classifier) and under.distribution else under
    (by,) = grouping.parts
    if not (isinstance(source, Network) and isinstance(by, Feature)) or conjuncts(given):
        return None
    if not {by, *features} <= set(source.features):
        return None
    ask = partial(posteriors, source, precision=Precision(exact=True), budget=budget)
    joints = {feature.name: np.zeros((by.arity, feature.arity)) for feature in features}
    for group, (value, share) in enumerate(ask([by.name], TRUE).posteriors[by.name].items()):
        if share:
            for name, chances in ask([*joints], member(by, [value])).posteriors.items():
                joints[name][group] = np.array([*chances.values()], float) * np.array(share, float)
    return [*joints.values()]


def _weighed(grouping: Grouping, feature: Feature, under: object, given: Formula, budget: Budget) -> Floats:
    """One joint distribution [group, value], by a query for each cell."""

    def weight(event: Formula) -> float:
        found = probability(event, given, Precision(exact=True), budget, under)
        if not found.exact:
            raise BudgetError("the budget ran out before the exact probabilities; try a table with --under")
        return found.lower

    groups, values = grouping.formulas(), group_formulas(feature).values()
    return np.array([[weight(group & value) for value in values] for group in groups.values()])


def _on_joint(grouping: Grouping, joint: Floats) -> float:
    """In an exact joint distribution, nothing is due to chance."""
    groups = grouping.formulas()
    group_notes(groups, [name for name, row in zip(groups, joint, strict=True) if row.any()])
    own = _entropy(joint.sum(axis=1))
    return round((own + _entropy(joint.sum(axis=0)) - _entropy(joint)) / own, 9)


def _uses(model: Classifier, table: Table, budget: Budget) -> tuple[dict[str, float], tuple[str, ...]]:
    """Each feature's mean absolute Shapley value, over the rows whose values the model knows."""
    known = np.all([table.column(feature.name).read(feature) >= 0 for feature in model.features], axis=0)
    table = table.select(known)
    try:
        found = shapley.shap_table(model, table, table, shapley.Odds(None, None), TRUE, budget)
    except BudgetError:
        raise
    except KcshellError as error:
        return {}, (f"`use` has no value: {error}",)
    columns = (found.column(feature.name) for feature in model.features)
    sizes = {c.name: np.abs(c.numbers[c.codes]) for c in columns if c.numbers is not None}
    return {name: float(np.nanmean(size)) for name, size in sizes.items()}, ()

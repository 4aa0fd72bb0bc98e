"""The distribution of a query that names none.

It is that of the query's first model that has all the features, or else of such a model's whole network.
Otherwise it is that of the source which has them all and from which every other such source comes, as slices
and learnt models come from a table.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.columns import Column, Numerals
from kcshell.models.network import Network
from kcshell.models.table import Table
from kcshell.reasoning.formulas import Formula, Source, bit, models_in, named_features, sources_in


class Bindings(NamedTuple):
    """A shell's `sources`, the features that it `declared`, which are uniform, and its words for a source."""

    sources: Sequence[Source]
    declared: Collection[str]
    name_of: Callable[[object], str]


_bindings: ContextVar[Callable[[], Bindings] | None] = ContextVar("bindings", default=None)


@contextmanager
def among(bindings: Callable[[], Bindings]) -> Iterator[None]:
    """Within this, features are those of a shell's bindings. Outside, each knows its own source."""
    token = _bindings.set(bindings)
    try:
        yield
    finally:
        _bindings.reset(token)


def default_distribution(*formulas: Formula, also: Iterable[str] = ()) -> object:
    """The one that has the formulas' features and `also` these. It is an error if none has, or several do."""
    from kcshell.reasoning.encoding.distributions import UNIFORM, names_in  # it has kernels

    models, names = models_in(*formulas), {*names_in(formulas), *also}
    weighted = [model for model in models if model.distribution]
    owns: list[Source] = [*weighted, *(model.network for model in weighted)]
    for own in owns:
        if names <= _names(own):
            return own
    if not names:
        return UNIFORM
    shell = _bindings.get()
    bound = (
        shell() if shell else Bindings(sources_in(*formulas), (), lambda x: f"a {type(x).__name__.lower()}")
    )
    sources = [*bound.sources, *models, *(model.training for model in models if model.training)]
    offers = [*dict.fromkeys(offer for s in sources if (offer := _offer(s, names)) is not None)]
    offers.sort(key=lambda offer: isinstance(offer, Classifier))
    declared = names <= set(bound.declared)
    for offer in () if declared else offers:
        if all(_comes_from(other, offer, sources) for other in offers):
            return offer
    if offers:
        choices = [*dict.fromkeys(map(bound.name_of, [*offers, UNIFORM] if declared else offers))]
        raise KcshellError(
            f"several distributions have {_listed(names)} ({', '.join(choices)}); name one with --under"
        )
    had = {name for source in sources if _is_weighted(source) for name in _names(source)} & names
    if had:
        odd = names - had or names
        raise KcshellError(
            f"no one model, network or table has {_listed(odd)}{' and the other features' * (odd != names)} "
            "of the query and its assumptions; name a distribution with --under, such as uniform"
        )
    if models:
        models[0].require_distribution()
    scored = {name for source in sources for name in _names(source)}
    if shell and (lost := {f.name for f in named_features(*formulas) if f != bit(f.name)} - scored):
        raise KcshellError(
            f"no model, network or table of data that is bound has {_listed(lost)}; "
            "name a distribution with --under, such as uniform"
        )
    return UNIFORM


def _listed(names: Collection[str]) -> str:
    shown = ", ".join(f'"{name}"' for name in sorted(names)[:3])
    return shown + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _names(source: Source) -> set[str]:
    return set(source.by_name) if isinstance(source, Table) else {f.name for f in source.features}


def _is_weighted(source: Source) -> bool:
    return not isinstance(source, Classifier) or source.distribution is not None


def _offer(source: Source, names: set[str]) -> Source | None:
    """The source, if it weighs these features. A model's network has its class, and what it sums out."""
    if not _is_weighted(source):
        return None
    if names <= _names(source):
        return source
    return _offer(source.network, names) if isinstance(source, Classifier) else None


def _comes_from(part: Source, whole: Source, sources: Sequence[Source]) -> bool:
    """By their contents, since saving a workspace or reading a frame twice makes new objects."""
    if part is whole:
        return True
    if isinstance(part, Table):
        return isinstance(whole, Table) and _has_rows(whole, part)
    network = part.network if isinstance(part, Classifier) else part
    if not isinstance(whole, Table):
        return _has_tables(whole.network if isinstance(whole, Classifier) else whole, network)
    return any(
        model.training and _has_tables(model.network, network) and _has_rows(whole, model.training)
        for model in sources
        if isinstance(model, Classifier) and model.distribution
    )


def _has_tables(whole: Network, part: Network) -> bool:
    own = {variable.name: variable for variable in whole.variables}
    return all(
        (same := own.get(v.name)) is v
        or (
            same
            and (same.feature, same.parents) == (v.feature, v.parents)
            and np.array_equal(same.table, v.table)
        )
        for v in part.variables
    )


def _has_rows(whole: Table, part: Table) -> bool:
    """Whether each row of `part` is that of `whole` with the same number, in their common columns."""
    numbers, wanted = whole.identities.numbers, part.identities.numbers
    if len(part) > len(whole) or not np.isin(wanted, numbers).all():
        return False
    order = np.argsort(numbers)
    rows = (
        slice(None)
        if np.array_equal(numbers, wanted)
        else order[np.searchsorted(numbers, wanted, sorter=order)]
    )
    pairs = ((whole.by_name[c.name], c) for c in part.columns if c.name in whole.by_name)
    return all(_same_cells(a, b, rows) for a, b in pairs)


def _same_cells(whole: Column, part: Column, rows: slice | np.ndarray) -> bool:
    codes = whole.codes[rows]
    if whole.texts is part.texts:
        return np.array_equal(codes, part.codes)
    if isinstance(whole.texts, Numerals) and isinstance(part.texts, Numerals):
        return np.array_equal(whole.texts.numbers[codes], part.texts.numbers[part.codes], equal_nan=True)
    return np.array_equal(
        np.array([*whole.texts], object)[codes], np.array([*part.texts], object)[part.codes]
    )

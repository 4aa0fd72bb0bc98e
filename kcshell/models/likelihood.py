"""The log-likelihood of rows under a network, or under a mixture of networks over the same features.

A row's likelihood is the probability of the cells that it has: the others are summed out. A mixture's is
the weighted mean of its networks', which over posterior draws is Bayesian model averaging.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from kcshell.arrays import Floats, Indices
from kcshell.budget import Budget
from kcshell.display import Displayed
from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.inference.marginals import ancestral, marginal
from kcshell.models.inference.missing_values import log_joints
from kcshell.models.measures import Interval, mean_interval
from kcshell.models.network import Network
from kcshell.models.spelling import MISSING
from kcshell.models.splits import overlap
from kcshell.models.table import Table

_NO_CLASS = Feature("", ("",))


@dataclass(frozen=True, eq=False)
class Likelihood(Displayed):
    """`logs` has each row's log-likelihood in nats, averaged over so many `draws` if there are any.

    By variable, `missing` counts the cells that were summed out, and `unknown` those with a value that the
    network lacks. Their rows have probability 0. The `absent` variables have no column.
    """

    logs: Floats
    missing: Mapping[str, int]
    unknown: Mapping[str, int]
    absent: tuple[str, ...]
    confidence: float
    draws: int | None = None
    notes: tuple[str, ...] = ()

    @property
    def log_likelihood(self) -> float:
        """The mean over all rows: minus infinity if one is impossible."""
        return float(self.logs.mean())

    @property
    def impossible_rows(self) -> int:
        return int(np.isinf(self.logs).sum())

    @property
    def possible_log_likelihood(self) -> float | None:
        """The mean over the rows whose probability is not 0."""
        possible = self.logs[np.isfinite(self.logs)]
        return float(possible.mean()) if len(possible) else None

    @property
    def standard_error(self) -> float | None:
        """That of the mean, as the rows vary. It takes the network, or the draws, as given."""
        if self.impossible_rows or len(self.logs) < 2:
            return None
        return float(self.logs.std(ddof=1)) / math.sqrt(len(self.logs))

    @property
    def interval(self) -> Interval | None:
        ends = mean_interval(-self.logs, self.confidence)
        return None if ends is None else (-ends[1], 0 - ends[0])


def likelihood(
    network: Network,
    table: Table,
    confidence: float,
    budget: Budget,
    training: Table | None = None,
    draws: Iterable[tuple[Network, int]] | None = None,
) -> Likelihood:
    """Under the network, or else under the `draws`: networks with its features, and how often each occurs."""
    if not len(table):
        raise KcshellError("the table has no rows, so there is nothing to evaluate")
    budget.reserve(8 * len(table) * (len(network.variables) + 4), "the likelihood of the rows")
    present = [feature for feature in network.features if feature.name in table.by_name]
    codes, missing, unknown = {}, {}, {}
    foreign, observed = np.zeros((2, len(table)), np.bool_)
    for feature in present:
        column = table.column(feature.name)
        own = codes[feature.name] = column.encode(feature) if feature.numeric else column.read(feature)
        gaps = (own < 0) & column.missing
        lacked = (own < 0) & ~gaps
        missing[feature.name], unknown[feature.name] = int(gaps.sum()), int(lacked.sum())
        foreign |= lacked
        observed |= ~gaps
    if not observed.any():
        name = network.variables[0].name
        raise KcshellError(f'no row has a value for any variable of the network, such as "{name}"')
    logs, total = np.full(len(table), -np.inf), 0
    for drawn, count in [(network, 1)] if draws is None else draws:
        logs = np.logaddexp(logs, _row_logs(drawn, codes, len(table), budget) + math.log(count))
        total += count
    logs = np.where(foreign, -np.inf, np.minimum(logs - math.log(total), 0))
    notes = []
    if never := int(np.isinf(logs).sum()):
        notes.append(f"the log-likelihood is -inf: {never:,} of {len(table):,} rows have probability 0")
    if empty := int((~observed).sum()):
        notes.append(f"{empty:,} of {len(table):,} rows have no value at all, and so probability 1")
    if valued := [feature.name for feature in present if MISSING in feature.values]:
        notes.append(f'? is a value of "{valued[0]}" in this network, so it is scored, and not summed out')
    if binned := [feature.name for feature in present if feature.cuts is not None]:
        notes.append(f'"{binned[0]}" is scored by its bin, so compare only networks with the same bins')
    if training and (seen := overlap(table, training))[0]:
        notes.append(f"{seen[1]}, so the likelihood is optimistic; hold rows out")
    return Likelihood(
        logs,
        {name: count for name, count in missing.items() if count},
        {name: count for name, count in unknown.items() if count},
        tuple(name for name in network.by_name if name not in codes),
        confidence,
        None if draws is None else total,
        tuple(notes),
    )


def _row_logs(network: Network, codes: Mapping[str, Indices], count: int, budget: Budget) -> Floats:
    """A network is summed out as a classifier of one label. Rows that lack nothing go apart, for speed."""
    names = [variable.name for variable in ancestral(network, list(codes))]
    features = tuple(network.by_name[name].feature for name in names)
    model = Classifier(_NO_CLASS, features, marginal(network, names, None, budget))
    known = {name: codes.get(name, np.broadcast_to(np.int32(-1), count)) for name in names}
    whole, logs = np.logical_and.reduce([column >= 0 for column in codes.values()]), np.empty(count)
    for rows in filter(len, map(np.flatnonzero, (whole, ~whole))):
        budget.check()
        logs[rows] = log_joints(model, known, rows, budget)[:, 0]
    return logs

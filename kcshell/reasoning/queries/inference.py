"""`posterior`, `mpe` and `sample` of a network, given any formula.

Evidence that is a product of small tables joins the bucket tree. The rest, such as the decision of a model
with many features, goes to `prob`, to a search, or to rejection.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kcshell.arrays import Indices
from kcshell.budget import Budget
from kcshell.compiler.primitives import distinct_rows
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.columns import Column
from kcshell.models.factors import Factor
from kcshell.models.inference.conditioning import Conditioned, Findings
from kcshell.models.inference.elimination import elimination_order, sum_out
from kcshell.models.network import Network
from kcshell.reasoning.formulas import TRUE, Formula, all_of, member
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.inference_results import ELIMINATION, WHOLE_ROWS, Marginals, MostProbable
from kcshell.reasoning.queries.instances import sample_inputs
from kcshell.reasoning.queries.quantities import ProbabilityQuery, probability
from kcshell.reasoning.results import Instances, Probability, rounded, strictly_between
from kcshell.reasoning.solving.counting.task import method_names
from kcshell.reasoning.solving.findings import NetworkEvidence
from kcshell.reasoning.solving.heaviest import WeightSearch
from kcshell.reasoning.solving.rows import free_names

_BATCH_CELLS = 2**22
_RARE = 0.005
"""If a smaller share of the draws passes, rejection is given up."""


def _network(source: Network | Classifier) -> Network:
    return source if isinstance(source, Network) else source.network


def posteriors(
    source: Network | Classifier,
    names: Sequence[str],
    given: Formula,
    precision: Precision,
    budget: Budget,
    seed: int | None = None,
) -> Marginals:
    """The distribution of each of these variables, or else of all."""
    network = _network(source)
    names = [network.variable(name).name for name in dict.fromkeys(names)] or [*network.by_name]
    evidence = NetworkEvidence(network, given, budget)
    if evidence.complete:
        found = _eliminated(network, evidence.findings, names, budget)
        return Marginals(posteriors=found, under=source, ignored=evidence.space.ignored, method=ELIMINATION)
    features = [network.by_name[name].feature for name in names]
    atoms = [(f.name, value, member(f, [value])) for f in features for value in f.values]
    chances: dict[str, dict[str, float | Probability]] = {name: {} for name in names}
    answers = []
    for done, (name, value, atom) in enumerate(atoms):
        share = budget.share(min(2 / (len(atoms) - done), 1))
        if budget.remaining < 0:  # even posing each of thousands of queries would take minutes
            query = ProbabilityQuery(atom, given, network, seed)
            answer = Probability(lower=0.0, upper=1.0, exact=False, met=False, under=network, refine=query)
        else:
            answer = probability(atom, given, precision, share, network, seed)
        answers.append(answer)
        chances[name][value] = answer.lower if answer.exact else answer
    if not any(answer.lower for answer in answers):  # nothing has shown yet that the evidence is possible
        WeightSearch(network, evidence.findings, evidence.rest, budget).possible()
    return Marginals(
        posteriors=chances,
        under=source,
        ignored=evidence.space.ignored,
        notes=tuple(dict.fromkeys(note for answer in answers for note in answer.notes)),
        method=method_names(answer.method for answer in answers),
    )


def _eliminated(
    network: Network, findings: Findings, names: Sequence[str], budget: Budget
) -> dict[str, dict[str, float]]:
    """If one tree for all the variables is too large, those of fewer have fewer ancestors."""
    conditioned = Conditioned(network, findings, names)
    try:
        slots = conditioned.marginals(budget).tolist()
    except BudgetError:
        budget.check()
        if not (half := len(names) // 2):
            raise
        first, second = (
            _eliminated(network, findings, part, budget) for part in (names[:half], names[half:])
        )
        return first | second
    found = {}
    for name in names:
        chances = slots[conditioned.tree.slices[name]]
        certain = chances.count(0) == len(chances) - 1
        shown = [chance and (1.0 if certain else _uncertain(chance)) for chance in chances]
        found[name] = dict(zip(network.by_name[name].feature.values, shown, strict=True))
    return found


def _uncertain(chance: float) -> float:
    return shown if 0 < (shown := rounded(chance)) < 1 else strictly_between(shown)


def most_probable(
    source: Network | Classifier,
    given: Formula,
    precision: Precision,
    budget: Budget,
    seed: int | None = None,
) -> MostProbable:
    """Of equally probable joint values it is the first, by the order of the variables and of their values."""
    network = _network(source)
    evidence = NetworkEvidence(network, given, budget)
    if name := min(evidence.cut & free_names(evidence.rest), default=None):
        raise KcshellError(
            f'the evidence cuts the bins of "{name}", and reads too many variables for mpe to sum the parts; '
            "use a model with the network's bins"
        )
    findings = _whole_bins(evidence, budget) if evidence.cut else evidence.findings
    conditioned = Conditioned(network, findings, [*network.by_name])
    total = Conditioned(network, findings, []).summed(budget).log_total
    weight, best = conditioned.most_probable(conditioned.allowed, budget)
    if not evidence.complete:
        values = WeightSearch(network, findings, evidence.rest, budget).heaviest(weight)
        weight, best = conditioned.most_probable(
            conditioned.allowed & conditioned.tree.allowing(values), budget
        )
    marks, slices = best.tolist(), conditioned.tree.slices
    instance = {f.name: f.values[marks[slices[f.name]].index(True)] for f in network.features}
    log = min(weight - total, 0.0)
    chance: float | Probability = _uncertain(math.exp(log))
    if log > -1e-9 and np.count_nonzero(conditioned.marginals(budget)) == np.count_nonzero(best):
        chance, log = 1.0, 0.0
    answer = MostProbable(
        instance=instance,
        probability=chance,
        log_probability=log,
        under=source,
        ignored=evidence.space.ignored,
        method=ELIMINATION,
    )
    if evidence.complete:
        return answer
    joint = all_of(member(f, [instance[f.name]]) for f in network.features)
    query = ProbabilityQuery(joint, given, network, seed)
    found = _given_rest(log, evidence, query, precision, budget)
    return replace(
        answer,
        probability=found.lower if found.exact else found,
        log_probability=math.log(found.lower) if found.exact and found.lower > 1e-300 else None,
        notes=found.notes,
        method="bisection",
    )


def _given_rest(
    log: float, evidence: NetworkEvidence, query: ProbabilityQuery, precision: Precision, budget: Budget
) -> Probability:
    """Divide a joint value's probability given the findings, exp(`log`), by that of the rest given them."""
    asked = partial(probability, budget=budget, under=query.under, seed=query.seed)
    rest = asked(evidence.rest, evidence.taken, precision)
    if not rest.exact and rest.upper > rest.lower * (1 + precision.eps):
        rest = asked(evidence.rest, evidence.taken, replace(precision, method="relative"))
    lower, upper = (math.exp(min(log - math.log(end), 0)) if end else 1.0 for end in (rest.upper, rest.lower))
    if lower > 1 - 1e-9 or rest.upper < 1e-300:  # a quotient cannot tell certainty, or survive underflow
        return asked(query.formula, query.given, precision)
    if rest.exact:
        return replace(rest, lower=_uncertain(lower), upper=_uncertain(lower), fraction=None, refine=query)
    lower, upper = lower * (1 - 1e-9), min(upper * (1 + 1e-9) + 1e-300, 1)
    return replace(rest, lower=lower, upper=upper, estimate=None, refine=query)


def _whole_bins(evidence: NetworkEvidence, budget: Budget) -> Findings:
    """The findings with the parts of bins summed out, since it is whole bins that are maximised over."""
    tables = evidence.findings.tables
    arities = {name: arity for scope, logs in tables for name, arity in zip(scope, logs.shape, strict=True)}
    kept = {*evidence.names, *(new for name, new in evidence.names.items() if name not in evidence.cut)}
    hidden, allowed = [name for name in arities if name not in kept], dict(evidence.findings.allowed)
    marks = [((name,), np.where(allowed.pop(name), 0.0, -np.inf)) for name in hidden if name in allowed]
    steps = elimination_order([scope for scope, _ in tables], hidden, arities)
    budget.reserve(40 * steps.cells, "summing over the parts of bins")
    factors = sum_out((Factor.of(*table, None) for table in [*tables, *marks]), steps.order, budget)
    return Findings(allowed, [(factor.scope, factor.logs[..., 0]) for factor in factors])


def sample_rows(
    source: Network | Classifier, given: Formula, count: int, budget: Budget, seed: int | None = None
) -> Instances:
    """Exact, independent draws of all the variables."""
    network, random = _network(source), np.random.default_rng(seed)
    budget.reserve(12 * count * len(network.variables), "so many draws")
    evidence = NetworkEvidence(network, given, budget)
    read = {name: evidence.names[name] for name in sorted(free_names(evidence.rest))}
    conditioned = Conditioned(network, evidence.findings, [*read])
    done, batch = conditioned.summed(budget), max(_BATCH_CELLS // len(network.variables), 1)
    parts: list[Mapping[str, Indices]] = [dict.fromkeys(network.by_name, np.empty(0, np.int32))]
    drawn = kept = 0
    notes: tuple[str, ...] = ()
    try:
        while kept < count and (evidence.complete or drawn < 10 / _RARE or kept >= _RARE * drawn):
            budget.check()
            size = min(count - kept if evidence.complete else max(2 * count, drawn, 2000), batch)
            codes = conditioned.draw(done, size, random, budget)
            if not evidence.complete:
                passed = evidence.holds(evidence.rest, {name: codes[new] for name, new in read.items()})
                codes = {name: codes[name][passed] for name in network.by_name}
            parts.append(codes)
            drawn, kept = drawn + size, kept + len(codes[network.variables[0].name])
        if kept < count:
            another = int(random.integers(2**63))
            inputs = sample_inputs(TRUE, given, count - kept, budget.share(0.8), network, another)
            notes = inputs.notes
            columns = [inputs.column(name).read(evidence.space.features[name]) for name in read]
            distinct, numbers = distinct_rows(np.column_stack(columns))
            completed = {name: np.empty(len(inputs), np.int32) for name in network.by_name}
            for number, row in enumerate(distinct.tolist()):
                allowed, alike = conditioned.allowed.copy(), np.flatnonzero(numbers == number)
                for values, code in zip(
                    map(conditioned.tree.slices.__getitem__, read.values()), row, strict=True
                ):
                    allowed[values] = np.arange(len(allowed[values])) == code
                codes = conditioned.draw(conditioned.summed(budget, allowed), len(alike), random, budget)
                for name, column in completed.items():
                    column[alike] = codes[name]
            parts.append(completed)
    except BudgetError as error:
        notes = (str(error),)
    rows = {name: np.concatenate([part[name] for part in parts])[:count] for name in network.by_name}
    return Instances(
        tuple(Column(f.name, f.values, rows[f.name], not f.numeric, declared=True) for f in network.features),
        notes,
        met=not notes,
        under=source,
        ignored=evidence.space.ignored,
        method=WHOLE_ROWS[not evidence.complete],
    )

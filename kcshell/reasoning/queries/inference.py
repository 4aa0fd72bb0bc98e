"""`posterior`, `mpe` and `sample` of a network, given any formula.

Evidence that is a product of small tables joins the bucket tree. The rest, such as the decision of a model
with many features, goes to `prob`, to best-first search (Lawler, 1972), or to rejection.
"""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count as counter

import numpy as np

from kcshell.arrays import Bools, Indices
from kcshell.budget import Budget
from kcshell.compiler.primitives import distinct_rows
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.factors import Factor
from kcshell.models.inference.conditioning import IMPOSSIBLE_EVIDENCE, Conditioned, Findings
from kcshell.models.inference.elimination import elimination_order, sum_out
from kcshell.models.network import Network
from kcshell.models.table import Column
from kcshell.reasoning.encoding.ordering import encode_for_search
from kcshell.reasoning.formulas import TRUE, Formula, all_of, member
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.inference_results import ELIMINATION, WHOLE_ROWS, Marginals, MostProbable
from kcshell.reasoning.queries.instances import sample_inputs
from kcshell.reasoning.queries.quantities import probability
from kcshell.reasoning.results import Instances, Probability, rounded, strictly_between
from kcshell.reasoning.solving.findings import NetworkEvidence
from kcshell.reasoning.solving.rows import free_names
from kcshell.reasoning.solving.witness_search import Boxes, WitnessSearch

_BATCH_CELLS = 2**22
_RARE = 0.005
"""If a smaller share of the draws passes, rejection is given up."""

_Box = tuple[float, list[bool], int, float, Bools, Bools]
"""Three keys to rank it by, then the log weight and slots of its maximum, and its own slots."""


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
        answers.append(answer := probability(atom, given, precision, share, network, seed))
        chances[name][value] = answer.lower if answer.exact else answer
    if not any(answer.lower for answer in answers):  # nothing has shown yet that the evidence is possible
        _search(Conditioned(network, evidence.findings, [*network.by_name]), evidence, budget)
    return Marginals(
        posteriors=chances,
        under=source,
        ignored=evidence.space.ignored,
        notes=tuple(dict.fromkeys(note for answer in answers for note in answer.notes)),
        method=", ".join(dict.fromkeys(answer.method for answer in answers if answer.method)),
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
    for name in sorted(evidence.cut & free_names(evidence.rest)):
        raise KcshellError(
            f'the evidence cuts the bins of "{name}", and reads too many variables for mpe to sum the parts; '
            "use a model with the network's bins"
        )
    findings = _whole_bins(evidence, budget) if evidence.cut else evidence.findings
    conditioned = Conditioned(network, findings, [*network.by_name])
    total = conditioned.summed(budget)
    if evidence.complete:
        weight, best = conditioned.most_probable(conditioned.allowed, budget)
    else:
        weight, best = _search(conditioned, evidence, budget)
    marks, slices = best.tolist(), conditioned.tree.slices
    instance = {f.name: f.values[marks[slices[f.name]].index(True)] for f in network.features}
    log = min(weight - total.log_total, 0.0)
    chance: float | Probability = _uncertain(math.exp(log))
    if log > -1e-9 and np.count_nonzero(conditioned.tree.marginals(total, budget)) == np.count_nonzero(best):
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
    found = probability(joint, given, replace(precision, method="relative"), budget, network, seed)
    return replace(
        answer,
        probability=found.lower if found.exact else found,
        log_probability=math.log(found.lower) if found.exact and found.lower > 1e-300 else None,
        notes=found.notes,
        method="best-first",
    )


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


def _search(conditioned: Conditioned, evidence: NetworkEvidence, budget: Budget) -> tuple[float, Bools]:
    """The most probable joint value that satisfies the rest of the evidence.

    A box of values is ranked by its maximum under the findings. If that breaks the rest, the box is split
    by the first variable that differs from it. Boxes in which a search finds no witness are dropped.
    """
    problem = encode_for_search([evidence.rest], evidence.space, budget)
    finder, boxes = WitnessSearch(problem, problem.formulas[0], budget), Boxes(problem)
    slices, read, ticket = conditioned.tree.slices, free_names(evidence.rest), counter()
    own = {name: slices[evidence.names[name]] for name in boxes.names if name in read}
    heap: list[_Box] = []

    def satisfiable(allowed: Bools) -> bool:
        box = boxes.fixing({})
        for name, values in own.items():
            box[boxes.slices[name]] = allowed[values]
        return finder.find(box, budget) is not None

    def push(allowed: Bools) -> None:
        budget.reserve(16 * len(allowed) * len(heap), "the search for the most probable value")
        if satisfiable(allowed):
            weight, best = conditioned.most_probable(allowed, budget)
            if weight > -math.inf:
                rank = [
                    mark for name in conditioned.network.by_name for mark in (~best[slices[name]]).tolist()
                ]
                heapq.heappush(heap, (-weight, rank, next(ticket), weight, best, allowed))

    push(conditioned.allowed)
    found: list[_Box] = []
    while heap and (not found or heap[0][0] < found[0][0] + 1e-11):
        entry = heapq.heappop(heap)
        *_, best, allowed = entry
        if found and entry[1] > min(other[1] for other in found):
            continue
        if satisfiable(best):
            found.append(entry)
            continue
        allowed = allowed.copy()
        for values in own.values():
            other = allowed.copy()
            other[values] &= ~best[values]
            if other[values].any():
                push(other)
            allowed[values] = best[values]
    if not found:
        raise KcshellError(IMPOSSIBLE_EVIDENCE)
    return min(found, key=lambda entry: entry[1])[3:5]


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
        while kept < count and (drawn < 10 / _RARE or kept >= _RARE * drawn):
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
                allowed, rows = conditioned.allowed.copy(), np.flatnonzero(numbers == number)
                for values, code in zip(
                    map(conditioned.tree.slices.__getitem__, read.values()), row, strict=True
                ):
                    allowed[values] = np.arange(len(allowed[values])) == code
                codes = conditioned.draw(conditioned.summed(budget, allowed), len(rows), random, budget)
                for name, column in completed.items():
                    column[rows] = codes[name]
            parts.append(completed)
    except BudgetError as error:
        notes = (str(error),)
    return Instances(
        tuple(
            Column(f.name, f.values, np.concatenate([part[f.name] for part in parts])[:count], not f.numeric)
            for f in network.features
        ),
        notes,
        met=not notes,
        under=source,
        ignored=evidence.space.ignored,
        method=WHOLE_ROWS[not evidence.complete],
    )

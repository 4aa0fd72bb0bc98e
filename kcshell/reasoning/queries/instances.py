"""`enumerate` and `sample`: inputs that satisfy a formula, as a table."""

import sys
from collections.abc import Iterator
from itertools import islice

import numpy as np

from kcshell.arrays import Bools, Ints
from kcshell.budget import Budget
from kcshell.compiler import diagram as logic
from kcshell.compiler.variable_order import VariableOrder
from kcshell.errors import BudgetError, KcshellError
from kcshell.models.table import Table
from kcshell.reasoning.encoding.defaults import default_distribution
from kcshell.reasoning.encoding.distributions import WeightedSpace, resolve_distribution
from kcshell.reasoning.encoding.ordering import encode, encode_for_search
from kcshell.reasoning.encoding.space import Space, build_space
from kcshell.reasoning.formulas import TRUE, Formula
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.conditional import exact_form
from kcshell.reasoning.queries.consistency import require_consistent
from kcshell.reasoning.results import Instances
from kcshell.reasoning.solving.bounds import Bound, Bounder
from kcshell.reasoning.solving.compiled_cases import DD, CompiledCases, holds_compiled
from kcshell.reasoning.solving.counting.task import Task
from kcshell.reasoning.solving.draws import as_table
from kcshell.reasoning.solving.refinement import refine
from kcshell.reasoning.solving.rows import RowEvaluator, holds_in
from kcshell.reasoning.solving.sampling import Source, batch_size, plain_source, source_within
from kcshell.reasoning.solving.witness_search import Boxes, WitnessSearch

_RARE = 0.05
_PLAIN_BATCHES = 10
"""If fewer draws than `_RARE` pass, and this many batches would not do, they come from an upper diagram."""


def solutions(finder: WitnessSearch, boxes: Boxes, budget: Budget) -> Iterator[Ints]:
    """Every satisfying input once. The rest of its box is then split by the first level that differs."""

    def others(box: Bools, path: Ints, first: int) -> Iterator[tuple[Bools, int]]:
        narrowed = np.zeros_like(box)
        narrowed[boxes.starts + path] = True
        for level in reversed(range(first, len(path))):
            values = boxes.slices[boxes.names[level]]
            narrowed[values] = box[values]
            rest = narrowed.copy()
            rest[values.start + path[level]] = False
            if rest[values].any():
                yield rest, level

    pending: list[Iterator[tuple[Bools, int]]] = [iter([(boxes.fixing({}), 0)])]
    while pending:
        if (part := next(pending[-1], None)) is None:
            pending.pop()
        elif (path := finder.find(part[0], budget)) is not None:
            yield path
            pending.append(others(part[0], path, part[1]))


def _cases(
    formula: Formula, space: Space, budget: Budget, layout: VariableOrder | None = None
) -> CompiledCases | None:
    return CompiledCases.of(formula, space, budget, layout) if holds_compiled(budget, formula) else None


def enumerate_inputs(formula: Formula, given: Formula, limit: int, budget: Budget) -> Instances:
    """Up to `limit` inputs that satisfy both, sorted."""
    space = build_space([formula, given])
    _require_features(len(space.features))
    paths: list[Ints] = []
    names, notes, method = tuple(space.features), [], "repeated-search"
    try:
        require_consistent(given, budget, space)
        problem = encode_for_search([formula & given], space, budget)
        names = problem.layout.names
        compiled = _cases(formula & given, space, budget, problem.layout)
        finder = WitnessSearch(problem, problem.formulas[0], budget, compiled)
        for path in islice(solutions(finder, Boxes(problem), budget), min(limit, sys.maxsize - 1) + 1):
            budget.reserve(24 * (len(names) + 8) * len(paths), "the inputs")
            paths.append(path)
        if compiled and not compiled.left_open:
            method = DD
        else:
            method = "max-plus" if finder.only_paths(budget) else "repeated-search"
    except BudgetError as error:
        notes.append(str(error))
    table = as_table(space, names, np.array(paths[:limit], np.int32).reshape(-1, len(names)).T)
    table = table.select(np.lexsort([column.codes for column in reversed(table.columns)]))
    complete = not notes and len(paths) <= limit
    return Instances(
        table.columns,
        tuple(notes),
        complete,
        not notes or len(paths) == limit,
        ignored=space.ignored,
        method=method,
    )


def sample_inputs(
    formula: Formula,
    given: Formula,
    count: int,
    budget: Budget,
    under: object = None,
    seed: int | None = None,
) -> Instances:
    """Exact, independent draws given both formulas: the true classifiers accept or reject each."""
    under = default_distribution(formula, given) if under is None else under
    weighted = resolve_distribution([formula, given], under, budget)
    wanted, random = formula & given, np.random.default_rng(seed)
    _require_features(len(weighted.space.features))
    budget.reserve(12 * count * len(weighted.space.features), "so many draws")
    if weighted.rows is not None:
        if not len(kept := np.flatnonzero(holds_in(wanted, weighted.rows, budget))):
            raise _nothing()
        drawn = weighted.rows.select(random.choice(kept, count))
        return Instances(drawn.columns, identity=drawn.identity, under=under, method="table")
    names = tuple(weighted.space.features)
    found, notes, batch = [np.empty((len(names), 0), np.int32)], [], batch_size(weighted.space, budget)
    cases = _cases(wanted, weighted.space, budget)
    size, method = min(batch, 2 * count + 200), DD if cases else "rejection"
    try:
        require_consistent(given, budget)
        source, compiled = plain_source(weighted, given, random, budget), False
        while sum(part.shape[1] for part in found) < count:
            budget.check()
            table = source(size)
            accepted, band = _decided(cases, table)
            if band.any():
                accepted[band] = RowEvaluator(table.select(band), budget, weighted.space).holds(wanted)
                method = "rejection" if method == DD else method
            found.append(np.array([column.codes[accepted] for column in table.columns]))
            if not compiled and (rate := accepted.mean()) < _RARE and rate * _PLAIN_BATCHES * batch < count:
                compiled = True
                if cases and cases.exact and (better := _exact_source(wanted, weighted, random, budget)):
                    source = better
                elif better := _upper_diagram_source(wanted, weighted, random, budget):
                    source, method = better, "upper-diagram"
            size = min(4 * size, batch)
    except BudgetError as error:
        notes.append(str(error))
    columns = as_table(weighted.space, names, np.hstack(found)[:, :count]).columns
    return Instances(
        columns, tuple(notes), met=not notes, under=under, ignored=weighted.space.ignored, method=method
    )


def _decided(cases: CompiledCases | None, table: Table) -> tuple[Bools, Bools]:
    """The draws that compiled diagrams accept, and those that they leave to the classifiers."""
    if cases is None:
        return np.zeros(len(table), np.bool_), np.ones(len(table), np.bool_)
    codes = {column.name: column.codes for column in table.columns}
    accepted = cases.holds(codes, len(table), True)
    return accepted, (accepted if cases.exact else cases.holds(codes, len(table), False)) & ~accepted


def _exact_source(
    formula: Formula, weighted: WeightedSpace, random: np.random.Generator, budget: Budget
) -> Source | None:
    """Draws from the compiled diagrams themselves, if their product with the distribution fits."""
    share = budget.share(1 / 2)
    try:
        problem = encode([exact_form(formula, weighted.space)], weighted, share)
        source = source_within(problem, problem.guard(problem.formulas[0], share), random, share)
    except BudgetError:
        return None
    if not problem.is_constraint(problem.formulas[0]):
        return None
    if source is None:
        raise _nothing()
    return source


def _upper_diagram_source(
    formula: Formula, weighted: WeightedSpace, random: np.random.Generator, budget: Budget
) -> Source | None:
    """Draws from an upper diagram of which the formula is a tenth or more, if one is within the budget."""

    def shortfall(lower: float, upper: float) -> float:
        return min(upper / max(10 * lower, 1e-290), 4.0)

    share = budget.share(1 / 2)
    try:
        problem = encode([formula], weighted, share, 0.1)
        bounder = Bounder(problem, problem.formulas[0], TRUE, problem.log_mass(logic.TRUE, share), 200)
        task = refine(Task(shortfall, Precision(0.1, prefer_exact=False), share, lambda: [bounder]))
        source = source_within(problem, (task.bounds or [Bound()])[0].diagrams(budget)[1], random, budget)
    except BudgetError:
        return None
    if source is None:
        raise _nothing()
    return source


def _nothing() -> KcshellError:
    return KcshellError("there is nothing to draw: the formula has probability 0 under this distribution")


def _require_features(count: int) -> None:
    if not count:
        raise KcshellError("the formula names no feature, so it has no inputs to list")

"""`why --complete`: the complete reason of a decision, whose prime implicants are its sufficient reasons.

It holds of an input just if the values that it shares with the instance force the decision (Darwiche and
Hirth 2020). It is the decision with each of the instance's values quantified universally, which also
serves for features of many values (Darwiche and Ji 2022).
"""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from kcshell.budget import Budget
from kcshell.compiler import diagram as logic
from kcshell.compiler.diagram import Diagram
from kcshell.compiler.trellis import Measure
from kcshell.compiler.variable_order import VariableOrder
from kcshell.errors import BudgetError
from kcshell.models.features import Instance
from kcshell.reasoning.compiled import CompiledModel, DiagramFormula
from kcshell.reasoning.encoding.distributions import WeightedSpace
from kcshell.reasoning.encoding.grounding import GroundDiagram
from kcshell.reasoning.encoding.ordering import encode
from kcshell.reasoning.explaining.explainer import Case, Explainer, explainer_for
from kcshell.reasoning.explaining.neighbourhood import around
from kcshell.reasoning.explaining.relevance import necessary
from kcshell.reasoning.formulas import Formula, Subject, all_of
from kcshell.reasoning.queries.conditional import exact_form

_NODE_BYTES = 200
_QUICK_NODES = 2**20
_REASONS_PER_JOIN = 512


def complete_reason(
    subject: Subject | CompiledModel, instance: Instance, given: Formula, budget: Budget
) -> DiagramFormula:
    """Exact, among the inputs that satisfy `given`, or else a `BudgetError`.

    A decision whose diagram is large may still have few reasons, so listing them gets a turn.
    """
    plain = subject.model if isinstance(subject, CompiledModel) else subject
    explainer = explainer_for(plain, given, budget)
    case = explainer.case(instance, budget)
    decision = explainer.formula(case.outcome)
    if isinstance(subject, CompiledModel):
        decision = subject.by_label[subject.model.labels[case.outcome]]
    others = ~exact_form(decision, explainer.space) & given
    held = necessary(plain, instance, given, budget.share(1 / 4)).features
    most = budget.memory / _NODE_BYTES
    attempts: tuple[Callable[[], tuple[VariableOrder, Diagram]], ...] = (
        lambda: _by_quantifying(explainer, case, others, held, min(most, _QUICK_NODES), budget.share(1 / 3)),
        lambda: _by_listing(explainer, case, budget.share(1 / 2).within(0.5)),
        lambda: _by_quantifying(explainer, case, others, held, most, budget.share(2 / 3)),
        lambda: _by_listing(explainer, case, budget),
    )
    for attempt in attempts[3:] if "literal-quantification" in budget.without else attempts:
        try:
            layout, diagram = attempt()
        except BudgetError as error:
            cause = str(error)
            continue
        names = [name for name in layout.names if name in case.positions]
        levels = {layout.levels[name]: level for level, name in enumerate(names)}
        features = tuple(explainer.space.features[name] for name in names)
        return DiagramFormula(features, logic.moved(diagram, levels, budget.untimed))
    raise BudgetError(f"no complete reason, since {cause}; or list some reasons with --limit 10")


def _by_quantifying(
    explainer: Explainer, case: Case, others: Formula, held: Iterable[str], limit: float, budget: Budget
) -> tuple[VariableOrder, Diagram]:
    """From the diagram of the counterexamples, `others`. The `held` features are in every reason."""
    problem = encode([others], WeightedSpace(explainer.space, Measure()), budget, 0.0)
    layout = problem.layout
    fixed = _term(layout, held, case.positions)
    inputs = all_of([*problem.formulas, GroundDiagram(layout.names, fixed)])
    reason = problem.exact(inputs, limit, budget).negation
    for level in sorted(reason.layers, reverse=True):
        values = np.arange(layout.arities[level], dtype=np.int32)
        own = values == case.positions.get(layout.names[level], -1)
        # Where the feature differs from the instance, every value must do.
        readings = ({level: np.where(own, values, value)} for value in values)
        reason = logic.conjunction([logic.relabelled(reason, each, budget) for each in readings], budget)
    return layout, logic.conjunction([reason, fixed], budget)


def _by_listing(explainer: Explainer, case: Case, budget: Budget) -> tuple[VariableOrder, Diagram]:
    """The disjunction of all the sufficient reasons."""
    layout, terms = explainer.problem.layout, []
    for names in around(explainer, case, budget, explainer.irrelevant(case, budget)).axps(False):
        terms.append(_term(layout, names, case.positions))
        if len(terms) > _REASONS_PER_JOIN:
            terms = [logic.disjunction([terms[0], logic.disjunction(terms[1:], budget)], budget)]
    return layout, logic.disjunction(terms, budget)


def _term(layout: VariableOrder, names: Iterable[str], positions: Mapping[str, int]) -> Diagram:
    """True where these features have the values at `positions`."""
    layers = {}
    for level in sorted(layout.levels[name] for name in names):
        own = np.arange(layout.arities[level]) == positions[layout.names[level]]
        layers[level] = np.where(own, 2, 0).astype(np.int32)[None]
    return logic.reduced(layers, 2, [True])

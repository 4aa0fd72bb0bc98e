"""`rules`: prime implicants that cover much of a formula's probability, and short rules beside them."""

from contextlib import suppress
from fractions import Fraction

from kcshell.budget import Budget
from kcshell.errors import BudgetError
from kcshell.models.table import Table
from kcshell.reasoning.encoding.defaults import default_distribution
from kcshell.reasoning.encoding.space import Space
from kcshell.reasoning.explaining.explainer import explainer_for
from kcshell.reasoning.explaining.rules import covering_rules
from kcshell.reasoning.explaining.short_rules import membership, short_rules, weigh_within
from kcshell.reasoning.formulas import Formula, all_of, any_of
from kcshell.reasoning.precision import Precision
from kcshell.reasoning.queries.instances import sample_inputs
from kcshell.reasoning.queries.quantities import probability
from kcshell.reasoning.results import Condition, Rule, RuleCover
from kcshell.reasoning.solving.compiled_cases import DD
from kcshell.reasoning.solving.counting.task import method_names
from kcshell.reasoning.solving.witnesses import find_input

_SAMPLES = 2000
_SHORT_SECONDS, _GLANCE_SECONDS = 10.0, 1.0
_NEARLY_ALL, _MANY_FEATURES = 0.9, 100


def _union(space: Space, rules: list[Rule], widened: bool) -> Formula:
    def atom(rule: Rule, condition: Condition) -> Formula:
        name = condition.feature.name
        return membership(space, name, condition.values if widened else [rule.fixed[name]])

    return any_of(all_of(atom(rule, condition) for condition in rule.conditions) for rule in rules)


def cover_rules(
    formula: Formula,
    limit: int,
    given: Formula,
    budget: Budget,
    under: object = None,
    precision: Fraction | None = None,
    max_conditions: int | None = None,
) -> RuleCover:
    """Rules from draws of the formula, and then from whatever input they still miss.

    Short rules get only a glance where they add little or cost much, unless their shape was given.
    """
    under = default_distribution(formula, given) if under is None else under
    whole = probability(formula, given, Precision(), budget.share(1 / 4), under)
    explainer, search = explainer_for(formula, given, budget), budget.share(2 / 3)
    rules: list[Rule] = []
    complete = met = False
    with suppress(BudgetError):
        if whole.lower > 0 and explainer.names:
            samples = sample_inputs(formula, given, _SAMPLES, search.share(1 / 2), under, seed=0)
            rules = covering_rules(explainer, samples, limit, search)
        while len(rules) < limit or len(explainer.names) <= 20:
            search.check()
            missed = find_input(
                formula & given & ~_union(explainer.space, rules, True), explainer.space, search
            )
            if (complete := missed is None) or len(rules) == limit:
                break
            assert missed is not None
            rules += covering_rules(explainer, Table.of_one(missed), 1, search)
        met = True
    fixed, wide = (
        weigh_within(explainer.space, _union(explainer.space, rules, side), given, under, budget.share(1 / 2))
        for side in (False, True)
    )
    promising = wide.lower < _NEARLY_ALL * whole.lower and len(explainer.names) <= _MANY_FEATURES
    seconds = _SHORT_SECONDS if precision or max_conditions or promising else _GLANCE_SECONDS
    level, brief = precision or Fraction(95, 100), budget.share(3 / 4).within(seconds)
    short = short_rules(formula, given, whole, level, max_conditions or 4, limit, brief)
    by_diagrams = whole.method == DD and whole.exact and fixed.exact and wide.exact
    return RuleCover(
        rules=tuple(rules),
        lower=fixed.lower,
        covered=wide.lower,
        upper=max(whole.upper, wide.lower),
        under=under,
        complete=complete,
        short=short,
        met=met and wide.met,
        ignored=explainer.space.ignored,
        method=DD if by_diagrams else method_names(part.method for part in (whole, fixed, wide)),
    )

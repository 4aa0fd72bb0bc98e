import pytest
from hypothesis import given
from hypothesis import strategies as st

from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.reasoning.explanations import why
from tests import oracle
from tests.worlds import worlds


@given(worlds(most_inputs=150), st.booleans())
def test_a_reason_is_sufficient_and_minimal(route, world, of_model):
    model, condition, x = world.models[0], world.condition(), world.random.choice(world.inputs)
    formula = ("xor", world.decision(), world.formula(1))
    subject = world.classifiers[model] if of_model else world.build(formula)
    decide = model.decide if of_model else lambda y: world.holds(formula, y)
    if not world.holds(condition, x):
        with pytest.raises(KcshellError, match=r"breaks|contradictory"):
            why(subject, x, world.build(condition), Budget())
        return
    answer = why(subject, x, world.build(condition), Budget())
    assert answer.met
    assert answer.decision == decide(x)
    assert answer.reasons[0].items() <= x.items()
    assert frozenset(answer.reasons[0]) in oracle.reasons(decide, x, world.satisfying(condition))

import kcshell as kc
from kcshell.budget import Budget
from kcshell.models.features import Feature
from kcshell.reasoning.encoding.ordering import encode_for_search
from kcshell.reasoning.encoding.space import build_space
from kcshell.reasoning.formulas import member

LETTER = Feature("letter", ("a", "b", "c"))


def test_a_constraint_is_ground_again_just_where_its_values_differ():
    def ground(*values):
        space = build_space([rule], [Feature("letter", values)])
        return encode_for_search([rule], space, Budget()).formulas[0]

    rule = member(LETTER, ["a"]) | member(LETTER, ["b"])
    assert ground("a", "b", "c") is ground("a", "b", "c") is not ground("c", "b", "a")
    wider = member(Feature("letter", ("d", "c", "b", "a")), ["a", "d"])
    assert (kc.count(rule).lower, kc.count(rule & wider).lower, kc.count(rule | wider).lower) == (2, 1, 3)

"""What a session lets go of, and what it keeps."""

import gc
import sys
import tracemalloc
import weakref

import pytest

import kcshell as kc

SETUP = "d = load walks.csv; m = learn nb d --class go"


@pytest.fixture
def shell():
    shell = kc.Shell(seed=1)
    shell.run(SETUP)
    return shell


@pytest.mark.parametrize("ending", ["drop x", "x = true"])
@pytest.mark.parametrize(
    ("making", "use"),
    [
        ("load walks.csv", "show x; prob sky == sun --under x"),
        ("learn tan d --class go", "why x, d[0]; shap x, d[0]; plot x; assert sat x == yes"),
        ("compile m == yes", "count x; plot x"),
        ("compile m", "prob x == yes"),
    ],
)
def test_a_value_is_freed_with_its_name(shell, making, use, ending):
    shell.run(f"x = {making}; {use}; x = x")
    value = weakref.ref(shell["x"])
    shell.run(ending)
    gc.collect()
    assert value() is None


def test_a_dd_manager_is_freed_with_its_diagram(shell):
    manager = shell.run("c = compile m == yes").lower.obdd.manager
    assert sys.getrefcount(manager) > 2
    shell.run("drop c")
    assert sys.getrefcount(manager) == 2  # this name, and the argument


def test_dropping_another_name_leaves_the_last_answer(shell):
    assert shell.run("count m == yes; drop m, d; _").lower == 6


def test_a_dropped_table_uncovers_the_features_of_an_earlier_one(shell):
    shell["e"] = kc.table({"sky": ["fog", "snow", "hail"]})
    assert shell.run("drop m; count sky != fog").total == 3
    assert shell.run("drop e; count sky != sun").total == 2


def test_statements_leave_nothing_but_their_transcript(shell):
    script = """
        f = m == yes & hours < 3; p = prob f; assert p <= 1; assume wind == low; sat f; retract
        why m, d[1]; t = (d where hours > 1); k = learn nb t --class go; shap k, t[0]; c = compile k
        count threshold(x + y >= 1); drop k, c, t
    """

    def held_after(rounds):
        shell.run(script * rounds)
        shell.session.transcript.entries.clear()
        shell.session.transcript.cards.clear()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    held_after(3)
    tracemalloc.start()
    try:
        held = [held_after(rounds) for rounds in (3, 12, 12)]
    finally:
        tracemalloc.stop()
    # A leak grows in every stretch, unlike one of Python's own tables that happens to be resized.
    assert min(held[1] - held[0], held[2] - held[1]) < 12 * 1000

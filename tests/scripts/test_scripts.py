from collections import Counter

from tests.scripts.gates.generator import run_gate
from tests.scripts.generator import run_script

REACHED = {
    "interval": "prob count compile",
    "unmet": "prob count why flip",
    "unknown": "assert sat implies equiv",
    "refused": "prob count why flip",
}

ANSWERED = "recourse adverse fairness proxies sdp posterior mpe evaluate certify"

RARE_GATES = (2730130, 103, 123, 157, 200, 1084)
"""Models that know different numbers, and a lacking value in two spellings."""


def test_random_scripts_give_no_wrong_answer_and_reach_every_outcome(tmp_path):
    tally = sum((run_script(seed, tmp_path) for seed in range(20)), Counter())
    wanted = {(command, outcome) for outcome, commands in REACHED.items() for command in commands.split()}
    assert wanted <= tally.keys()
    assert {(command, "exact") for command in ANSWERED.split()} <= tally.keys()
    assert tally["prob", "interval"] + tally["prob", "unmet"] > tally["prob", "exact"]


def test_random_scripts_about_compiled_values_give_no_wrong_answer(tmp_path):
    tally = sum((run_script(seed, tmp_path, compiled=True) for seed in range(8)), Counter())
    assert {("compile", "interval"), ("prob", "interval"), ("why", "exact")} <= tally.keys()


def test_no_random_gate_passes_on_a_false_claim_or_refuses_one_that_can_be_decided(tmp_path):
    tally = sum((run_gate(seed, tmp_path) for seed in (*range(24), *RARE_GATES)), Counter())
    assert tally["assert", "exact"] > 5 * tally["assert", "refused"] > 0

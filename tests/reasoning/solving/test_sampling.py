"""The sampler and its intervals against enumeration, and when a number stops early."""

import math
from collections import Counter
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings

import kcshell as kc
from kcshell.budget import Budget, without_methods
from kcshell.models.estimates import Estimate
from kcshell.reasoning.encoding.distributions import resolve_distribution
from kcshell.reasoning.formulas import TRUE, bit, compare
from kcshell.reasoning.results import OUT_OF_REACH
from kcshell.reasoning.solving import refinement, sampling
from kcshell.reasoning.solving.counting.task import CountingMethod
from kcshell.reasoning.solving.draws import DrawEvaluator, as_table
from scripts.benchmarks.workloads import Synthetic
from tests import oracle
from tests.reasoning.solving.test_counting import LIGHT, PACKINGS, PROVING
from tests.worlds import worlds

SURE = 1 - 1e-9


@pytest.fixture
def unproved():
    with without_methods(*PROVING):
        yield


@settings(max_examples=40)
@given(worlds())
def test_draws_are_decided_as_the_oracle_decides(world):
    formula, model = world.formula(), world.classifiers[world.models[0]]
    space = resolve_distribution([built := world.build(formula)], model, Budget()).space
    names, random = list(space.features), np.random.default_rng(0)
    codes = np.array([random.integers(f.arity, size=30) for f in space.features.values()], np.int32)
    table = as_table(space, names, codes)
    expected = [oracle.holds(formula, dict(table.row(i)), world.values) for i in range(30)]
    assert DrawEvaluator(space, names).holds(built, codes, Budget()).tolist() == expected


def test_many_labels_are_decided_as_predict_decides():
    model = Synthetic(6, values=3, labels=11, rows=300)(np.random.default_rng(0)).model
    space = resolve_distribution([kc.decides(model, "c0")], model, Budget()).space
    names, codes = list(space.features), np.indices([3] * 6, np.int32).reshape(6, -1)
    decisions, evaluator = (
        kc.predict(model, as_table(space, names, codes)).decisions,
        DrawEvaluator(space, names),
    )
    for position, label in enumerate(model.labels):
        assert (evaluator.holds(kc.decides(model, label), codes, Budget()) == (decisions == position)).all()


@settings(max_examples=15)
@given(worlds())
def test_each_input_is_drawn_at_its_own_rate(world):
    model, draws = world.models[0], 20_000
    weighted = resolve_distribution([TRUE], world.classifiers[model], Budget())
    table = sampling.plain_source(weighted, TRUE, np.random.default_rng(0), Budget())(draws)
    seen = Counter(zip(*(np.array(c.texts)[c.codes].tolist() for c in table.columns), strict=True))
    expected = Counter()
    for x in oracle.inputs(world.values):
        expected[tuple(x[column.name] for column in table.columns)] += model.weight(x)
    for values, weight in expected.items():
        mean = float(draws * weight / expected.total())
        assert abs(seen[values] - mean) <= 7 * math.sqrt(mean) + 7 * (mean > 0)


@pytest.mark.parametrize("closed", [(), ("guards",)])
@settings(max_examples=15)
@given(worlds())
def test_a_sampled_interval_holds_the_true_value(closed, world):
    formula, condition, model = world.formula(), world.condition(), world.models[0]
    if (truth := oracle.conditional(formula, condition, world.values, model.weight)) is not None:
        options = {"given": world.build(condition), "under": world.classifiers[model], "seed": 0}
        with without_methods(*PROVING, *closed):
            found = kc.prob(world.build(formula), eps=0.1, confidence=SURE, patience=0.2, **options)
        assert not found.met or found.estimate.upper - found.estimate.lower <= 0.1
        assert found.estimate is None or found.estimate.lower <= truth <= found.estimate.upper


@pytest.mark.parametrize("rate", [0.03, 0.5])
def test_the_confidence_holds_wherever_drawing_stops(rate):
    """The chance of ever missing the rate, summed over all paths. One look's interval does not keep it."""

    def risk(sequential):
        alive = np.ones(1)
        for samples in range(1, 300):
            alive = np.convolve(alive, [1 - rate, rate])
            for step in (1, -1):
                for hits in np.flatnonzero(alive)[::step].tolist():
                    found = Estimate(hits=hits, samples=samples, confidence=0.8, sequential=sequential)
                    if found.lower <= rate <= found.upper:
                        break
                    alive[hits] = 0
        return 1 - alive.sum()

    assert risk(True) <= 0.2 < risk(False)


def test_a_seed_gives_one_answer_on_any_number_of_cores(unproved, monkeypatch):
    found = set()
    for cores in (1, 3):
        monkeypatch.setattr(sampling, "cores", lambda cores=cores: cores)
        found.add(kc.prob(LIGHT, confidence=0.99, seed=1).estimate)
    assert len(found) == 1 and kc.prob(LIGHT, confidence=0.99, seed=2).estimate not in found


def test_a_count_is_sampled_in_whole_numbers(unproved):
    found = kc.count(LIGHT, confidence=SURE, eps=0.05, seed=0)
    estimate = {name: int(number) for name, number in kc.as_json(found)["estimate"].items()}
    assert found.met and not found.exact and (found.lower, found.upper) == (0, 4096)
    assert estimate["lower"] <= PACKINGS <= estimate["upper"] <= 1.05 * estimate["lower"]
    assert "(sampled, with confidence 0.999999999)" in str(found).splitlines()[0]


def test_a_cheap_answer_stays_exact():
    found = kc.prob(LIGHT, confidence=0.9)
    assert found.fraction == Fraction(PACKINGS, 4096) and found.estimate is None


def test_an_assertion_draws_until_it_is_decided(unproved):
    coarse, truth = kc.prob(LIGHT, eps=0.2, confidence=SURE, seed=0), PACKINGS / 4096
    assert coarse.estimate.lower < truth + 0.003 < coarse.estimate.upper
    assert kc.check(coarse, "<", truth + 0.003) and not kc.check(coarse, "<", truth - 0.003)
    assert kc.check(kc.prob(LIGHT, seed=0), "<", truth + 0.1).outcome is kc.Outcome.UNKNOWN


def test_the_shell_samples_after_set_confidence(tmp_path):
    workload = Synthetic(6, rows=300)(np.random.default_rng(0))
    shell = kc.Shell(0, m=workload.model)
    truth = shell.run("fairness m, x0 --label c0 --under m --exact")
    with without_methods(*PROVING):
        shell.run("set confidence 0.999999; f = fairness m, x0 --label c0 --under m --eps 0.05")
        assert shell.run("prob m == c0 --confidence 0.9").estimate.confidence == 0.9
        shell.run(f'save "{tmp_path.as_posix()}/f.kcw"; drop f; load "{tmp_path.as_posix()}/f.kcw"')
        assert shell.run(f"assert f.difference < {truth.difference.upper + 0.005:.4f}").method == "sampling"
    for path, number in shell["f"].quantities.items():
        width = number.estimate.upper - number.estimate.lower
        assert number.met and (width <= 0.05 or path[-1] == "ratio")  # --eps bounds only differences
        assert number.estimate.lower <= truth.quantities[path].lower <= number.estimate.upper


class Slow(CountingMethod):
    name, seconds = "slow", 100.0

    def applies(self):
        return True

    def step(self):
        self.task.settle(self.name, PACKINGS / 4096)
        return False


def test_a_goal_out_of_reach_is_given_up_unless_a_time_limit_was_set(monkeypatch):
    monkeypatch.setattr(refinement, "METHODS", (Slow,))
    shell = kc.Shell(0, light=LIGHT)
    for found in (kc.prob(LIGHT), shell.run("prob light", check=False)):
        assert not found.met and found.estimate and not found.estimate.trusted
        assert all(words in found.notes[0] for words in (OUT_OF_REACH, "--confidence", "100 s"))
    assert kc.prob(LIGHT, budget=Budget(500)).exact and shell.run("set timeout 500; prob light").exact


def test_no_width_is_met_while_the_condition_is_unchecked():
    with without_methods(*PROVING, "sampling"):
        assert not kc.prob(LIGHT, given=LIGHT & ~LIGHT, eps=1).met


def test_draws_come_from_the_diagram_where_rejection_keeps_nothing(unproved, monkeypatch):
    monkeypatch.setattr(sampling, "has_small_guards", lambda *_: False)
    ones = [compare(bit(f"y{i}"), "==", "1") for i in range(30)]
    alternating = kc.all_of([ones[0], *(a ^ b for a, b in pairwise(ones))])
    found = kc.count(LIGHT, given=alternating, confidence=SURE, eps=0.1, seed=0)
    assert found.met and found.estimate.lower <= PACKINGS <= found.estimate.upper


def test_constraints_on_one_feature_are_never_left_to_rejection(unproved, monkeypatch):
    monkeypatch.setattr(sampling, "has_small_guards", lambda *_: False)
    ones = [compare(bit(f"y{i}"), "==", "1") for i in range(32)]
    found = kc.count(LIGHT, given=kc.all_of([*ones[2:], ones[0] ^ ones[1]]), seed=0).estimate.at(SURE)
    assert found.population == 4 * 4096 and found.lower <= 2 * PACKINGS <= found.upper

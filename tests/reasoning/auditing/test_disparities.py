"""Ratios, gaps and intervals, against enumeration, fairlearn and SciPy."""

from fractions import Fraction
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.stats import binomtest

import kcshell as kc
from kcshell.models.estimates import Estimate
from kcshell.models.table import Table
from kcshell.reasoning.auditing.disparities import RatioEstimate
from kcshell.reasoning.queries.assertions import check
from kcshell.reasoning.results import Outcome
from tests.reasoning.auditing.test_fairness import Audit
from tests.worlds import worlds


class Intersections(Audit):
    """The groups of a random audit, crossed with the values of a feature."""

    def __init__(self, world):
        super().__init__(world)
        self.other = world.random.choice(list(world.values))
        self.names = self.names | {self.other}

    def group(self, x):
        return f"{super().group(x)} & {x[self.other]}"

    def ask(self, under, **options):
        by = self.by if isinstance(self.by, str) else self.world.build(self.by)
        model, constraint = self.world.classifiers[self.model], self.world.build(self.constraint)
        return kc.fairness(model, [by, self.other], self.label, under=under, given=constraint, **options)


def assert_decided(quantity, truth):
    assert quantity.lower <= float(truth) <= quantity.upper
    for margin, outcome in ((Fraction(-1, 10**6), Outcome.HOLDS), (Fraction(1, 10**6), Outcome.FAILS)):
        assert check(quantity, ">=", truth + margin * max(truth, 1), kc.Budget())[0].outcome is outcome


@settings(max_examples=100)
@given(worlds(most_inputs=40))
def test_ratios_of_intersections(world):
    audit, source = Intersections(world), world.random.choice(["rows", "uniform", *world.models])
    if source == "rows":
        rows = world.random.choices(world.inputs, k=15)
        under, weighted = Table.of(rows, world.values), [(x, 1) for x in rows]
    else:
        under = "uniform" if source == "uniform" else world.classifiers[source]
        weighted = [(x, 1 if source == "uniform" else source.weight(x)) for x in world.inputs]
    if (expected := audit.expected(weighted)) is None:
        with pytest.raises(kc.KcshellError, match=r"two to compare|no row|contradictory"):
            audit.ask(under)
        return
    rates, difference, altered = expected
    reference = world.random.choice(sorted(rates))
    found = audit.ask(under, reference=reference.split(" & "))
    assert found.groups.keys() == rates.keys()
    assert_decided(found.difference, difference)
    assert (found.altered.lower if found.altered else 0) == pytest.approx(altered, abs=1e-10)
    if max(rates.values()):
        assert_decided(found.ratio, min(rates.values()) / max(rates.values()))
    else:
        assert found.ratio is None
    for name, group in found.groups.items():
        if rates[reference]:
            assert_decided(group.ratio, rates[name] / rates[reference])
        else:
            assert group.ratio is None


@pytest.fixture(scope="module")
def wide():
    random = Random(1)
    rows = [{f"x{i}": random.choice("ab") for i in range(27)} for _ in range(80)]
    return kc.learn(Table.of(rows, rows[0]), "x0", "nb")


def test_wide_ratios_are_refined(wide):
    exact, rough = (
        kc.fairness(wide, "x3", "a", under=wide, reference="a", **options)
        for options in ({"exact": True}, {"eps": 0.5})
    )
    a, b = (Fraction(exact.groups[name].rates["rate"].lower) for name in "ab")
    assert rough.ratio.upper - rough.ratio.lower > 1e-3
    assert_decided(rough.ratio, min(a, b) / max(a, b))
    assert_decided(rough.groups["b"].ratio, b / a)


def test_a_sampled_ratio_holds_the_true_one(wide):
    truth = kc.fairness(wide, "x3", "a", under=wide, exact=True).ratio.lower
    rates = (Estimate(hits=hits, samples=10_000) for hits in (3000, 6000))
    estimate = RatioEstimate(rates=tuple(rates), proved=((0.4, 0.41),), samples=20_000)
    assert 0.45 < estimate.lower < estimate.value == 0.5 < estimate.upper < 0.55
    found = kc.fairness(wide, "x3", "a", under=wide, eps=0.05, confidence=0.999999, seed=0).ratio
    assert all(each.lower <= truth <= each.upper for each in (found, found.estimate or found))


def recorded(seed, rows=1500):
    random = np.random.default_rng(seed)
    race, sex = random.choice([*"abc"], rows, p=[0.6, 0.3, 0.1]), random.choice([*"fm"], rows)
    truth = random.random(rows) < 0.4 + 0.2 * (race == "a")
    decision = random.random(rows) < 0.2 + 0.4 * truth + 0.15 * (sex == "m")
    return {"race": race, "sex": sex, "truth": truth.astype(int), "decision": decision.astype(int)}


def audit(columns, by, **options):
    table = kc.table({name: cells.tolist() for name, cells in columns.items()})
    return kc.fairness("decision", by, "1", under=table, target="truth", **options)


@pytest.mark.parametrize("by", [["race"], ["race", "sex"]])
def test_the_figures_are_fairlearns(by):
    metrics, pd = pytest.importorskip("fairlearn.metrics"), pytest.importorskip("pandas")
    from sklearn.metrics import precision_score, zero_one_loss

    columns = recorded(len(by))
    found, data = audit(columns, by), (columns["truth"], columns["decision"])
    groups = {"sensitive_features": pd.DataFrame(columns)[by]}
    kinds = {"rate": metrics.selection_rate, "precision": precision_score, "error_rate": zero_one_loss}
    kinds |= {kind: getattr(metrics, kind) for kind in found.groups.copy().popitem()[1].rates.keys() - kinds}
    frame = metrics.MetricFrame(metrics=kinds, y_true=data[0], y_pred=data[1], **groups)
    for key, rates in frame.by_group.iterrows():
        own = found.groups[key if len(by) == 1 else " & ".join(key)].rates
        assert {kind: rate.lower for kind, rate in own.items()} == pytest.approx(dict(rates))
    assert found.difference.lower == pytest.approx(metrics.demographic_parity_difference(*data, **groups))
    assert found.ratio.lower == pytest.approx(metrics.demographic_parity_ratio(*data, **groups))
    gaps = {kind: frame.difference()[kind] for kind in found.gaps.keys() & kinds}
    gaps["equalized_odds"] = metrics.equalized_odds_difference(*data, **groups)
    gaps["predictive_parity"] = frame.difference()["precision"]
    assert {kind: gap.lower for kind, gap in found.gaps.items()} == pytest.approx(gaps)


def test_a_rate_has_wilsons_interval():
    columns = recorded(0, 200)
    among = columns["decision"][(columns["sex"] == "f") & (columns["truth"] == 0)]
    expected = binomtest(among.sum(), len(among)).proportion_ci(0.9, "wilson")
    found = audit(columns, "sex", confidence=0.9).groups["f"].intervals["false_positive_rate"]
    assert found == pytest.approx(tuple(expected))


def test_the_intervals_of_disparities_cover_the_population():
    low, high = 0.2 + 0.4 * 0.52, 0.35 + 0.4 * 0.52
    truths = {"difference": high - low, "ratio": low / high, "equalized_odds": 0.15}
    found = [audit(recorded(seed, 600), "sex").intervals for seed in range(100)]
    for kind, truth in truths.items():
        assert sum(each[kind][0] <= truth <= each[kind][1] for each in found) >= 95
        assert np.mean([each[kind][1] - each[kind][0] for each in found]) < 0.4


def test_only_min_rows_sets_groups_aside():
    columns = recorded(3, 600)
    columns["decision"][columns["race"] == "c"] = 0
    everyone, large = audit(columns, "race"), audit(columns, "race", min_rows=100)
    a, b = sorted(
        Fraction(int((own := columns["decision"][columns["race"] == r]).sum()), len(own)) for r in "ab"
    )
    assert (everyone.ratio.fraction, everyone.difference.fraction, everyone.set_aside) == (0, b, ())
    for found in (large, everyone.large):
        assert (found.ratio.fraction, found.difference.fraction, found.set_aside) == (a / b, b - a, ("c",))
    assert everyone.gaps["predictive_parity"] is None
    assert large.gaps["predictive_parity"] is not None

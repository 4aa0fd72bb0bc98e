"""No assertion passes on a claim that `predict` contradicts, where rows have what training lacked."""

from xml.etree import ElementTree

import pytest

import kcshell as kc

LATE = "late,risk\n" + "".join(f"{n},{'high' if n >= 4 else 'low'}\n" * 5 for n in (0, 1, 2, 4, 6))


def loans(rare):
    """`history == default` comes only after row 60, in `rare` rows. It is the owners who are approved."""
    rows = [
        f"{history},{housing},{kids},{'approve' if housing == 'own' and history != 'late' else 'refuse'}"
        for history in ("clean", "clean", "late")
        for housing in ("own", "rent")
        for kids in range(5)
    ]
    return "\n".join(["history,housing,kids,decision", *rows * 2, *["default,own,7,approve"] * rare, ""])


@pytest.fixture
def ask(kcshell, folder):
    def run(*statements, rare=30, flags=("--json",)):
        (folder / "late.csv").write_text(LATE)
        (folder / "d.csv").write_text(loans(rare))
        setup = (
            "t = load late.csv; r = learn nb t --class risk; d = load d.csv; "
            "m = learn tan d[0:60] --class decision; n = learn tan d --class decision"
        )
        return kcshell(*flags, "-e", setup, "-e", "\n".join(statements))

    return run


@pytest.mark.parametrize(("late", "risk"), [(12, "high"), (-1, "low"), (3, "low"), (3.01, "high")])
def test_a_number_is_decided_as_its_nearest(ask, late, risk):
    found = ask(f"predict r, {{late={late}}}").last
    assert (found["decisions"], found["nearest"], found["outside"]) == ([risk], {"late": 1}, [False])
    assert ask(f"why r, {{late={late}}}").last["decision"] == risk


@pytest.mark.parametrize(
    ("claim", "witness"),
    [
        ("late > 6 => r == high", None),
        ("late > 6 => r == low", "7"),
        ("late > 2 => r == high", "3"),
        ("late > 1 => r == high", "2"),
        ("r == high => late in {4, 6}", None),
        ("monotone r, late --label high", None),
        ("independent r, late --given late > 2", "3"),
    ],
)
def test_claims_by_order_range_over_every_number(ask, claim, witness):
    found = ask(f"assert {claim}").last
    assert found["verdict"] == ("fails" if witness else "holds")
    assert not witness or witness in [instance["late"] for instance in found["witness"]]


def test_a_reason_covers_the_number_of_its_instance(ask):
    reason = ask("why r, {late=3.5}").last["widened"][0]["formula"]
    assert ask(f"predict {reason}, {{late=3.5}}").last["decisions"] == [True]
    assert ask(f"assert {reason} => r == high").status == 0


def test_counts_keep_to_known_numbers_and_say_so(ask):
    assert ask("count late > 2").last["lower"] == "2"
    for query in ("count", "prob"):
        found = ask(f"{query} late > 6 & r == high").last
        assert float(found["upper"]) == 0
        assert "training had no value" in found["notes"][0]
    assert "notes" not in ask("prob late > 6 & r == low").last


@pytest.mark.parametrize(
    "claim",
    [
        "m == approve => history == clean",
        "m == approve => history in {clean, late}",
        "implies m == approve, history != default",
        "not sat m == approve & history != clean",
        "valid m == refuse --given history != clean",
        "history in {clean, late}",
        "not sat exists(history: history == default & m == approve)",
        "prob m == approve & history == default <= 0.01",
        "not prob m == approve & history != clean > 0.01",
        "prob m == approve & history != clean --under uniform <= 0.01",
        "count m == approve & history == default <= 0",
        "prob m == approve & kids > 4 <= 0",
        "diff m, n <= 0.05",
    ],
)
def test_no_spelling_passes_by_leaving_a_value_out(ask, claim):
    assert ask(f"assert {claim}").status in (1, 2)
    assert ask("assume history != default; assume kids <= 4", f"assert {claim}").status == 0


def test_a_claim_that_says_nothing_of_the_value_holds(ask):
    assert ask("assert history == late => m == refuse").status == 0


def test_a_value_that_nothing_contradicts_is_named(ask):
    run = ask("assert history != clean & housing == rent => m == refuse")
    assert run.status == 2
    assert '"default" of "history"' in run.last["error"]


def test_a_rare_value_does_not_block_a_number(ask):
    run = ask("assert diff m, n <= 0.1; p = diff m, n", rare=1)
    assert run.status == 0
    assert 1 / 61 <= run.last["left_out"] < 0.1
    assert ask("p = prob m == approve & history != clean; assert p.upper <= 0.01").status == 1


def test_a_proof_says_what_it_ranges_over_and_predict_marks_the_rest(ask, folder):
    claim = "assert housing == rent => m == refuse"
    domain = {"history": ["clean", "late"], "housing": ["own", "rent"], "kids": ["(-inf, inf)"]}
    assert ask(claim).last["domain"] == domain
    line = "ranging over any number for kids; history in {clean, late}; housing in {own, rent}"
    assert line in ask(claim, flags=("--junit", "report.xml")).out
    assert line in ElementTree.parse(folder / "report.xml").findtext(".//system-out")
    for subject in ("m", "m == approve"):
        assert ask(f"predict {subject}, d").last["outside"] == [False] * 60 + [True] * 30


def test_python_takes_the_tables(folder):
    (folder / "d.csv").write_text(loans(30))
    d = kc.load("d.csv")
    m = kc.learn({c.name: [c.texts[code] for code in c.codes[:60]] for c in d.columns}, "decision")
    approved, late = kc.decides(m, "approve"), kc.feature(m, "history") != "clean"
    assert not kc.sat(approved & late)
    assert kc.sat(approved & late, tables=[d]).witnesses[0].instance["history"] == "default"
    assert not kc.check(kc.prob(approved & late, tables=[d]), "<=", 0.01)
    assert not kc.check(kc.prob(approved & (kc.feature(d, "history") != "clean")), "<=", 0.01)


def test_another_spelling_is_read_or_refused():
    risk = ["good", "bad"] * 6
    m = kc.learn({"housing": ["own", "rent"] * 6, "late": [False, True] * 6, "risk": risk}, "risk")
    for late in (["FALSE", "TRUE"], [0, 1]):
        found = kc.predict(m, {"housing": ["OWN", "Rent"] * 6, "late": late * 6})
        assert ([found.labels[i] for i in found.decisions], found.unknown) == (risk, {})
    with pytest.raises(kc.KcshellError, match='has "owner", "tenant", and the model knows "own", "rent"'):
        kc.predict(m, {"housing": ["owner", "tenant"] * 6, "late": [0, 1] * 6})


def test_knowing_different_values_is_neither_agreement_nor_disagreement(ask):
    setup = "a = learn nb (d where history != default) --class decision --features housing, history"
    other = "b = learn nb d --class decision --features housing, history"
    assert ask(setup, other, "equiv a, b --given housing == rent").last["verdict"] == "fails"
    assert ask(setup, other, "assert not equiv a, b --given housing == rent").status == 2


def test_the_largest_limit_is_no_fault(ask):
    assert ask("enumerate r == high --limit 9223372036854775807").last["rows"] == 2


def test_what_a_ratio_leaves_out_counts_against_it(ask):
    for model, verdict in (("m", "fails"), ("n", "holds")):
        run = ask(
            f"f = fairness {model}, housing --label approve --under n", "assert f.ratio <= 0.01", rare=3
        )
        assert (run.records[-2]["ratio"], run.last["verdict"]) == (0, verdict)


def test_a_fairness_number_says_what_it_leaves_out(ask):
    statement = "fairness m, housing --label approve --under n"
    assert ask(statement).last["left_out"]["difference"] > 0
    assert "the difference leaves out a share of" in ask(statement, flags=()).out
    assert "left_out" not in ask("fairness n, housing --label approve --under n").last

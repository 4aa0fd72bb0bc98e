import pytest

POLICY = "p = m == yes & wind == low"


def test_an_evaluation_is_asserted_plotted_and_saved(walks, folder):
    run = walks(
        "e = evaluate m, d --cost {no=5}; assert e.auc > 0.9; assert e.intervals.auc.lower < 0.9",
        'plot e, "e.svg"; save "w.kcw"; drop e; load "w.kcw"; show e',
    )
    first, last = (record for record in run.records if "brier" in record)
    assert (run.status, first["baseline"], first["seen_rows"], first["label"]) == (0, 5 / 8, 8, "no")
    assert all(first[key] == last[key] for key in ("auc", "intervals", "reliability", "best_threshold"))
    assert "ROC of no" in (folder / "e.svg").read_text()
    assert "true positive rate" in walks("e = evaluate m, d; plot e", text=True).out


def test_a_scorecard_is_ranked_by_its_points(walks, folder):
    (folder / "card.csv").write_text(
        "feature,bin,points\nsky,sun,9000\nsky,rain,0\nwind,low,4000.5\nwind,high,0\n"
    )
    card = "c = load card.csv --as scorecard --cutoff 5000 --labels no, yes --class go"
    found = walks(card, "evaluate c, d --cost {yes=2}").last
    assert (found["auc"], found["log_loss"], found["brier"]) == (pytest.approx(14.5 / 15), None, None)
    assert (found["cost"], found["best_cost"], found["best_threshold"]) == (2 / 8, 1 / 8, 4000.5)
    assert walks(card, "predict c, d[0]").last["points"] == [13000.5]


def test_the_seed_picks_a_shuffle(walks):
    def order(statement, *flags):
        return walks(f"s = {statement}; predict m, s", flags=flags).last["posteriors"]

    assert order("shuffle d") == order("shuffle d") != order("shuffle d --seed 3")
    assert order("shuffle d --seed 3") == order("shuffle d", "--seed", "3")


def test_a_policy_is_audited_in_the_shell(walks):
    run = walks(
        POLICY,
        "assert not independent p, wind; assert monotone p, wind --order high, low",
        "assert not robust p, d --radius 1; assert not equiv p, m --label yes",
        "assert evaluate p, d --label yes == 0.625; assert diff m, p --label yes --under d == 0.25",
        "assert monotone threshold(2*x - 3*z >= 1), z --decreasing",
        "assert fairness p, wind --label yes == 0.5",
        "assert evaluate sky == sun, d --class go --label yes == 0.875",
    )
    assert run.status == 0, run.out


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("evaluate p, d", "that true stands for"),
        ("evaluate p, d --label no", "only counts against"),
        ("monotone p, hours --label no", "only counts against"),
        ("evaluate p, d --label yes --folds 2", "not learnt"),
        ("evaluate sky == sun, d --label yes", "--class"),
        ("e = evaluate p, d --label yes; assert e.auc > 0", "only true or false"),
        ("e = evaluate p, d --label yes; plot e", "only true or false"),
        ("shap p, d[0]", "only true or false"),
        ("equiv p, m", "that true stands for"),
        ("diff m, m --label yes", "leave it out"),
        ("one = d[:5]; two = d[3:]; drop d; fairness sky == sun, wind", "--under"),
        ("fairness m, wind", "needs --label"),
    ],
)
def test_errors_say_why(walks, statement, message):
    run = walks(POLICY, statement, text=True)
    assert (run.status, message in " ".join(run.err.split())) == (2, True), run.err

"""`evaluate`, `diff` and `plot` of networks, and an ARFF's declared values, as a user meets them."""

import json
import math

import pytest

import kcshell as kc

CHAIN = "a = learn vc d --k 1 --features sky, go --require sky->go"
BACK = "b = learn vc d --k 1 --features sky, go --require go->sky"
EMPTY = "z = learn vc d --k 0 --features sky, go"
FILED = "s = scores d --features sky, go; save s, s.jkl; s = load s.jkl; v = learn vc s --k 0"
ARFF = """@relation r
@attribute size {small, medium, large, huge}
@attribute buy {yes, no, maybe}
@data
large,yes
small,no
large,yes
medium,no
?,no
"""


def test_equivalent_networks_do_not_differ(walks):
    run = walks(CHAIN, BACK, "assume sky == sun", "c = diff a, b", "assert c.shd <= 0", "show c", text=True)
    assert run.status == 0 and "Markov equivalent" in run.out and "  assuming" not in run.out


def test_a_difference_is_asserted_and_saved(walks, folder):
    run = walks(CHAIN, EMPTY, "c = diff a, z", "save c, c.csv", "save c, c.kcw", "load c.kcw")
    assert [run.last[key] for key in ("shd", "added", "removed", "reversed")] == [1, [], [["go", "sky"]], []]
    assert "notes" not in run.last
    assert "removed,go,sky,undirected,none" in (folder / "c.csv").read_text().replace('"', "")
    assert walks(CHAIN, EMPTY, "assert diff z, a <= 0").status == 1


def test_classifiers_are_compared_by_structure_only_if_asked(walks):
    assert "shd" not in walks("diff m, m").last
    assert walks("diff m, m --structure").last["shd"] == 0


def test_draws_and_dags_from_scores(walks):
    drawn = "g = structures d --k 1 --features sky, go --require sky->go; s = sample g --n 3"
    assert walks(EMPTY, drawn, "diff z, s[0]").last["added"] == [["go", "sky"]]
    assert walks(CHAIN, FILED, "diff a, v").last["shd"] == 1
    run = walks(drawn, "evaluate s, d", text=True)
    assert "mean likelihood over 3 draws" in run.out and "these are the training rows" in run.err


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("diff a, m", 'only the second has "hours"'),
        ("diff a, sky == sun", "a formula has no network"),
        ("diff a, a --eps 0.1", "--eps does not apply"),
        ("evaluate a, d --folds 2", "--folds does not apply"),
        ("evaluate a, d[0:0]", "no rows"),
        (f"{FILED}; evaluate v, d", "has no parameters"),
        ("e = evaluate a, d; f = evaluate m, d; plot {1=e, 2=f}", "one measure"),
        ("plot {1=a}", '"1" is a network'),
        ("plot a --axis K", "--axis is for several"),
    ],
)
def test_mistakes(walks, statement, message):
    run = walks(CHAIN, statement, text=True)
    assert run.status == 2 and message in run.err


def test_an_unknown_value_never_flatters(walks, folder):
    (folder / "new.csv").write_text("sky,go\nsun,yes\nfog,yes\n")
    setup = CHAIN, "t = load new.csv", "e = evaluate a, t", "save e, e.kcw", "save e, e.csv", "load e.kcw"
    found = walks(*setup).last
    json.dumps(found, allow_nan=False)
    assert (found["log_likelihood"], found["impossible_rows"], found["unknown"]) == (None, 1, {"sky": 1})
    assert found["possible_log_likelihood"] == walks(*setup, "evaluate a, t[:1]").last["log_likelihood"]
    assert walks(*setup, "assert e >= -1000").status == 2


def test_a_classifiers_network(walks):
    found = walks("evaluate m, d --likelihood").last["log_likelihood"]
    assert -10 < found < 0 and "log_likelihood" not in walks("evaluate m, d").last


def test_several_answers_are_plotted(walks, folder):
    setup = CHAIN, EMPTY, "e = evaluate z, d", "f = evaluate a, d"
    run = walks(*setup, "plot {0=e, 1=f, best=f}, k.svg --axis K")
    figures = [record["log_likelihood"] for record in run.records if "log_likelihood" in record]
    scores = run.last["chart"]["scores"]
    assert [(s["at"], s["value"]) for s in scores] == [(0, figures[0]), (1, figures[1]), (None, figures[1])]
    assert "log-likelihood per row against K" in (folder / "k.svg").read_text()


def test_from_python(tmp_path):
    table = kc.demo()
    learnt = {k: kc.learn_vc(table, k, features=["sex", "career_break"]) for k in (0, 1)}
    assert kc.diff(learnt[0], learnt[1]).added == [("career_break", "sex")]
    scores = {k: kc.evaluate(found, table) for k, found in learnt.items()}
    assert -math.log(4) < scores[0].log_likelihood < scores[1].log_likelihood
    assert [score.at for score in kc.plot(scores, tmp_path / "k.svg", axis="K").chart.scores] == [0, 1]


@pytest.mark.parametrize("options", [{}, {"fit": "conditional"}])
def test_declared_values_last_through_slicing_saving_and_learning(tmp_path, options):
    (tmp_path / "t.arff").write_text(ARFF)
    kc.save(kc.load(tmp_path / "t.arff").select(slice(3)), tmp_path / "t.kcw")
    model = kc.learn(kc.load(tmp_path / "t.kcw"), "buy", "nb", **options)
    assert model.features[0].values == ("small", "medium", "large", "huge")
    assert model.labels == ("maybe", "no", "yes")
    assert model.network.variable("size").table[2] == pytest.approx([1 / 6, 1 / 6, 3 / 6, 1 / 6])
    assert kc.predict(model, {"size": "huge"}).unknown == {}


def test_one_label_in_the_rows_is_still_too_few(tmp_path):
    (tmp_path / "t.arff").write_text(ARFF)
    with pytest.raises(kc.KcshellError, match='every training row has "buy" = "yes"'):
        kc.learn(kc.load(tmp_path / "t.arff").select(slice(1)), "buy", "nb")


def test_a_slice_does_not_save_the_declared_names_of_other_rows(tmp_path):
    names = [f"person{i}" for i in range(30)]
    (tmp_path / "t.arff").write_text(f"@attribute who {{{','.join(names)}}}\n@data\n" + "\n".join(names))
    kc.save(kc.load(tmp_path / "t.arff").select(slice(2)), tmp_path / "t.kcw")
    assert kc.load(tmp_path / "t.kcw").column("who").texts == ("person0", "person1")

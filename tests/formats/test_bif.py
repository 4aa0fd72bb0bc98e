from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kcshell.budget import Budget
from kcshell.errors import KcshellError
from kcshell.formats import bif
from kcshell.formats.files import load
from kcshell.models.elimination import classifier_from, with_threshold
from kcshell.models.features import Feature
from kcshell.models.learning import Recipe, learn
from kcshell.models.network import Network, Variable
from kcshell.models.prediction import predict
from tests.models import oracle

GARDEN = """network unknown {
}
variable rain {
  type discrete [ 2 ] { yes, no };
}
variable hose {
  type discrete [ 2 ] { 1, 0 };
}
variable wet {
  type discrete [ 2 ] { <5, >=5 };
}
probability ( rain ) {
  table 0.2, 0.8;
}
probability ( hose ) {
  table 0.5, 0.5;
}
probability ( wet | rain, hose ) {
  (yes, 1) 0.1, 0.9;
  (no, 1) 0.3, 0.7;
  (yes, 0) 0.4, 0.6;
  (no, 0) 1.0, 0.0;
}
"""
ROWS = GARDEN[GARDEN.index("  (yes, 1)") : -2]


def contents(network):
    return [(v.feature, v.parents, v.table.tolist()) for v in network.variables]


def test_reading_and_writing_as_bnlearn_does():
    network = bif.read(GARDEN.encode())
    assert network.variable("wet").table.tolist() == [[[0.1, 0.9], [0.4, 0.6]], [[0.3, 0.7], [1, 0]]]
    assert network.variable("hose").feature == Feature("hose", ("1", "0"), numbers=(1, 0))
    assert (bif.write(network).decode(), network.notes) == (GARDEN, ())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (ROWS, "".join(reversed(ROWS.splitlines(keepends=True)))),
        (ROWS, "table 0.1 0.4 0.3 1 // dry\n 0.9 0.6 0.7 0;"),
        ("(yes, 1)", "default"),
        ("\n", "\r\n"),
        ("\n", " // remark\n"),
        ("{\n", '{ /* remark */ property "position = (1; 2)" ;\n'),
        ("rain", '"rain"'),
        (",", " "),
    ],
)
def test_other_spellings_give_the_same_network(old, new):
    assert contents(bif.read(GARDEN.replace(old, new).encode())) == contents(bif.read(GARDEN.encode()))


def test_rows_near_one_are_normalised_and_reported():
    network = bif.read(GARDEN.replace("0.5, 0.5", "0.51, 0.51").encode())
    assert network.variable("hose").table.tolist() == [0.5, 0.5]
    assert "line 16, summed to 1.02" in network.notes[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.3, 0.7", "0.3, 0.3", "line 20: .* sums to 0.6"),
        ("0.3, 0.7", "-0.01, 1.01", "line 20: .* negative"),
        ("0.3, 0.7", "0.3, nan", 'line 20: "nan" is not a number'),
        ("0.3, 0.7", "0.3, 0.3, 0.4", "line 20: .* needs 2 numbers"),
        ("  (no, 1) 0.3, 0.7;\n", "", "line 18: .* no row for rain = no, hose = 1"),
        ("(no, 1)", "(yes, 1)", "line 20: .* given on line 19"),
        ("(no, 1)", "(noo, 1)", 'line 20: .* did you mean "no"'),
        ("(no, 1)", "(no)", "line 20: .* has 2 parents"),
        ("( rain ) {\n  table", "( rain | wet ) {\n  default", "line 18: .* cycle"),
        ("( rain ) {\n  table", "( rain | rain ) {\n  default", "line 12: .* cycle"),
        ("rain, hose", "rain, rain", "line 18: .* same parent twice"),
        ("rain, hose", "rain, house", 'line 18: no variable "house"'),
        ("( hose )", "( rain )", "line 15: .* second probability block"),
        ("probability ( hose ) {\n  table 0.5, 0.5;\n}", "", "line 6: .* no probability block"),
        ("variable hose", "variable rain", "line 6: .* declared twice"),
        ("{ 1, 0 }", "{ 1, 0, 2 }", "line 6: .* declares 2 states and lists 3"),
        ("{ 1, 0 }", "{ 1, 1 }", "line 6: .* a state twice"),
        ("{ 1, 0 };", '{ 1, 0 }; property cuts = "4";', "line 6: .* do not match its cuts"),
        ("{ 1, 0 };", "{ 1, 0 }", "line 8: .* not BIF"),
        ("0.0;\n}", "0.0;", "line 22: .* cut short"),
        (GARDEN, "", "no variables"),
    ],
)
def test_errors_name_the_line(old, new, message):
    with pytest.raises(KcshellError, match=message):
        bif.read(GARDEN.replace(old, new).encode())


@given(st.integers(0, len(GARDEN)), st.integers(0, 12), st.text('{}();,|"/*[]-1e? \n', max_size=3))
def test_a_damaged_file_is_read_or_refused(start, length, insert):
    with suppress(KcshellError):
        for variable in bif.read((GARDEN[:start] + insert + GARDEN[start + length :]).encode()).variables:
            np.testing.assert_allclose(variable.table.sum(axis=-1), 1)


@given(oracle.networks())
def test_networks_come_back_bit_for_bit(network):
    assert contents(bif.read(bif.write(network))) == contents(network)


@given(st.text("a1é ,;|(){}[]/*?'\\") | st.sampled_from(["table", "property", "variable", "default", "type"]))
def test_awkward_names_come_back(name):
    parent = Variable(Feature(name, (name, "other")), (), np.array([0.5, 0.5]))
    network = Network((parent, Variable(Feature("child", ("only",)), (name,), np.ones((2, 1)))))
    assert contents(bif.read(bif.write(network))) == contents(network)


def test_a_saved_classifier_decides_the_same_on_raw_numbers():
    rng = np.random.default_rng(0)
    data = oracle.table(
        size=["?", *rng.normal(size=199)],
        flat=rng.normal(size=200),
        kids=rng.choice(["0", "2", "10", "?"], 200),
        zip=rng.choice(["01", "20"], 200),
        y=rng.choice(["<=50K", "a, b", "3"], 200),
    )
    model = learn(data, Recipe("tan", "y", nominal=("zip",), cuts={"flat": ()}, alpha=0))
    again = classifier_from(bif.read(bif.write(model)), "y", None, Budget())
    assert contents(again.network) == contents(model.network)
    assert predict(again, data).decisions.tolist() == predict(model, data).decisions.tolist()


def test_what_bif_would_lose_is_refused():
    network = bif.read(GARDEN.encode())
    for value, message in (
        (with_threshold(classifier_from(network, "rain", None, Budget()), "yes", 0.3), "threshold"),
        (classifier_from(network, "rain", ["wet"], Budget()), "summed out"),
        (learn(oracle.table(x=['5"', "b"], y="pq"), Recipe("nb", "y")), "cannot spell"),
        (oracle.table(x="ab"), "only networks and classifiers"),
    ):
        with pytest.raises(KcshellError, match=message):
            bif.write(value)


def test_public_networks_open_and_come_back(shared):
    for path in (shared / "nets").glob("*.bif"):
        network = load(path)
        assert contents(bif.read(bif.write(network))) == contents(network)
    asia = shared / "nets" / "asia.bif"
    assert bif.write(load(asia)) == asia.read_bytes()

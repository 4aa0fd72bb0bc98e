"""`_` is the last answer."""


def test_it_is_any_value(walks):
    run = walks("learn nb d --class wind", "prob sky == sun --under d", "p = _", "assert _ == 0.5", "ls", "_")
    assert (run.status, run.last["lower"]) == (0, 0.5)
    assert list(run.records[-2]["bindings"]) == ["d", "m", "p"]


def test_it_needs_no_names_at_all(kcshell):
    run = kcshell("--json", "-e", "load walks.csv; learn nb _ --class go; equiv _ == yes, sky == sun")
    assert run.last["verdict"] == "holds"


def test_an_error_leaves_it(walks):
    run = walks("count m == yes", "count nonsense", "_", flags=["--keep-going"])
    assert run.last["lower"] == "6"


def test_it_cannot_be_bound_or_used_too_soon(kcshell):
    assert "no answer yet" in kcshell("-e", "show _").err
    assert "has a meaning of its own" in kcshell("-e", "_ = true").err

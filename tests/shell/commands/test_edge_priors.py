"""Priors on edges, as they are typed and saved."""

import pytest


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--prior {a->b=1.5}", "from 0 to 1"),
        ("--prior {a->b=high}", "expected a number"),
        ("--prior {a=0.5}", "an edge such as"),
        ("--prior a->b", "such as {a->b=0.9}"),
        ("--prior {a->b=0.1, a->b=0.2}", "twice"),
        ("--prior {a->z=0.1}", 'no variable "z"'),
        ("--prior {a->a=0.1}", "its own parent"),
        ("--prior {a->b=1, b->a=1}", "cycle"),
        ("--prior {a->b=0.9} --forbid a->b", "is forbidden and"),
        ("--prior {a->b=0.9} --class a", "parent of every feature"),
        ("--prior {a->b=0.9} --class b", "has no parents"),
        ("--edge-prior 1", "below 1"),
        ("--score k2 --ess 2", "belongs to BDeu"),
        ("--cuts {a->b=1}", "expected a feature"),
    ],
)
def test_mistakes_are_named(kcshell, folder, options, message):
    (folder / "t.csv").write_text("a,b\nx,x\ny,y\nx,y\n")
    assert (
        message in kcshell("--json", "-e", f"t = load t.csv; learn vc t --k 2 {options}").records[-1]["error"]
    )


def test_a_saved_model_is_relearnt_under_its_prior(kcshell, folder):
    """`c` is a xor b, which only an edge between those can show."""
    lines = [f"{a},{b},{'ny'[a != b]}\n" for a in "pq" for b in "pq"] * 10
    (folder / "t.csv").write_text("a,b,c\n" + "".join(lines))

    def accuracy(options):
        kcshell("-e", f"t = load t.csv; v = learn vc t --class c --k 2 --score k2 {options}; save v, v.kcw")
        script = "t = load t.csv; v = load v.kcw; evaluate v, t --folds 4"
        found = kcshell("--json", "-e", script).records[-1]["accuracy"]
        (folder / "v.kcw").unlink()
        return found

    assert accuracy("--edge-prior 1e-30") <= 0.5
    assert accuracy("--edge-prior 1e-30 --prior {a->b=0.4}") == 1

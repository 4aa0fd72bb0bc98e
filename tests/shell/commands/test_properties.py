import pytest

LOANS = "d = load loans.csv; m = learn tan d --class repaid"


def test_a_failure_shows_a_real_row_beside_its_change(walks):
    answer = walks("independent m, sky").last
    assert answer["verdict"] == "fails"
    assert answer["witness"] == [{"sky": sky, "wind": "low", "hours": "1"} for sky in ("sun", "rain")]
    assert answer["origin"] == {"row": 0, "distance": 0, "source_row": 0, "id": None}
    assert (answer["affected"]["lower"], answer["affected"]["under"]) == (1, "training rows")
    lines = [line.split() for line in walks("independent m, sky", text=True).out.splitlines()]
    assert ["sky", "sun", "rain"] in lines
    assert ["m", "decides", "yes", "no"] in lines


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("independent m, hours", 0),
        ("independent m, hours in {1, 2}", 0),
        ("independent m, hours, sky", 1),
        ("monotone m, sky --label yes --order rain, sun", 0),
        ("monotone m, sky --label yes --order rain, sun --decreasing", 1),
    ],
)
def test_properties_can_be_asserted(walks, claim, status):
    assert walks(f"assert {claim}").status == status


@pytest.mark.parametrize(
    "query",
    ["independent n, sex", "independent n, age --given age > 30", "monotone n, age --label yes"],
)
def test_a_dropped_feature_is_said_to_be_ignored(kcshell, query):
    answer = kcshell("--json", "-e", f"{LOANS}; n = learn nb d --class repaid --drop sex, age; {query}").last
    assert answer["verdict"] == "holds"
    assert "ignores" in answer["notes"][0]


def test_a_group_may_split_a_bin(kcshell):
    first, second = kcshell("--json", "-e", f"{LOANS}; independent m, age < 24").last["witness"]
    assert [name for name in first if first[name] != second[name]] == ["age"]


def test_a_missing_value_is_outside_the_order(kcshell, folder):
    (folder / "gaps.csv").write_text("x,c\n" + "1,no\n2,yes\n?,no\n" * 5)
    script = "d = load gaps.csv; m = learn nb d --class c; assert monotone m, x --label yes"
    assert kcshell("-e", script).status == 0


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("independent m, sky --given sky == sun", "no pair"),
        ("independent m, sky in {sun, rain}", "no pair"),
        ("independent m, go == yes", "is the class"),
        ("independent m, skyy", 'did you mean "sky"'),
        ("independent m, go", "is the class"),
        ("independent m, m == yes", "formula on features"),
        ("monotone m, sky --label yes", "--order"),
        ("monotone m, sky --label yes --order sun", "no pair"),
        ("monotone m, sky --label yes --order sun, rain, sun", "twice"),
        ("monotone m, hours --label yes --order 1, ?", "outside every order"),
        ("monotone m, hours --label maybe", "maybe"),
    ],
)
def test_errors(walks, query, message):
    run = walks(query)
    assert run.status == 2
    assert message in run.last["error"]

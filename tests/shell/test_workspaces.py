import io
import json
import random
import shutil
import zipfile
from dataclasses import make_dataclass
from fractions import Fraction
from pathlib import Path

import pytest

import kcshell as kc
from kcshell.budget import Budget
from kcshell.formats import kcw
from kcshell.reasoning.solving import refinement
from kcshell.shell.views.base import view_of
from kcshell.shell.workspaces.schema import SCHEMA

SAVED = Path(__file__).with_name("saved")

VALUES = (SAVED / "values.kc").read_text().partition("\n")[2]
QUERIES = "prob f --under g; why t, d[1]; count low; evaluate vc, d --folds 2; assert p > 0.01; assume"


def answers(run):
    return [{key: value for key, value in record.items() if key != "seconds"} for record in run.records]


def everything(kcshell, *before):
    names = [
        statement.split("=")[0].strip()
        for statement in VALUES.replace("\n", ";").split(";")
        if " = " in statement
    ]
    script = "; ".join([*(f"show {name}" for name in names), QUERIES])
    run = kcshell("--json", "--seed", "0", *(part for each in before for part in ("-e", each)), "-e", script)
    assert run.status in (0, 1), run.err
    return answers(run)[-script.count(";") - 1 :]


def test_a_workspace_reloads_with_identical_answers(kcshell):
    assert everything(kcshell, VALUES, "save all.kcw") == everything(kcshell, "load all.kcw")


def test_every_value_reloads_alone(kcshell):
    for name in ("d", "x", "q", "c", "cm", "p", "fm", "sc", "dr"):
        before = kcshell("--json", "-e", VALUES, "-e", f"save {name}, one.kcw; show {name}").last
        after = kcshell("--json", "-e", f"{name} = load one.kcw; show {name}").last
        assert {**before, "seconds": 0, "under": 0} == {**after, "seconds": 0, "under": 0}


def test_every_kind_of_value_has_a_record():
    assert {kind.__name__ for kind in view_of.registry.keys() - {r.cls for r in SCHEMA.values()}} == {
        "object",
        "Picture",  # it cannot be bound
        "dict",
        "Formula",
    }


def test_loading_compiles_nothing_and_an_interval_can_still_be_refined(kcshell, monkeypatch):
    setup = f"q = threshold({' + '.join(f'{1000 + i**3}*x{i}' for i in range(24))} >= 40000)"
    saved = kcshell(
        "--json", "-e", f"{setup}; c = compile q --eps 0.5; p = prob q --eps 0.5; save w.kcw"
    ).records[2]
    truth = kcshell("--json", "-e", f"{setup}; prob q --exact").last["lower"]
    assert saved["lower"] < truth - 1e-4
    assert kcshell("-e", f"load w.kcw; assert p > {truth - 1e-4}").status == 0
    monkeypatch.setattr(refinement, "race", pytest.fail)
    assert kcshell("-e", "load w.kcw; show c; lower c").status == 0


def rewritten(path, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
        new.writestr("values.json", json.dumps(change(json.loads(old.read("values.json")))))
        new.writestr("arrays.bin", old.read("arrays.bin"))
    return packed.getvalue()


def test_a_damaged_or_newer_file_changes_nothing(walks, folder):
    walks("assume sky == sun", "m = learn tan d --class wind", "save w.kcw")
    whole, shuffler = (folder / "w.kcw").read_bytes(), random.Random(0)
    cases = {whole[: shuffler.randrange(len(whole))]: "cut short" for _ in range(15)}
    cases[rewritten(folder / "w.kcw", lambda document: document | {"version": 3})] = "format version 3"
    for node, word in ({"os.system": {}}, "os.system"), ({"table": {"columns": None, "new": 1}}, "new"):
        alien = rewritten(folder / "w.kcw", lambda document, node=node: document | {"nodes": [node]})
        cases[alien] = f'it holds "{word}", so it is damaged or needs a newer kcshell'
    for data, message in cases.items():
        (folder / "bad.kcw").write_bytes(data)
        *_, failure, model, assumed = walks(
            "load bad.kcw", "show m", "assume", flags=["--keep-going"]
        ).records
        assert message in failure["error"]
        assert (model["class"], assumed["assumptions"]) == ("go", [])


def kept(now, then):
    """What a release printed, as it is printed now. Later releases may add fields."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(key in now and kept(now[key], then[key]) for key in then)
    if isinstance(then, list):
        return isinstance(now, list) and len(now) == len(then) and all(map(kept, now, then))
    return now == (pytest.approx(then, rel=1e-9) if isinstance(then, float) else then)


@pytest.mark.parametrize("release", ["release-1", "release-2"])
@pytest.mark.parametrize("saved_again", [False, True])
def test_what_a_release_saved_opens_whole_with_the_same_answers(kcshell, release, saved_again):
    released = [json.loads(line) for line in (SAVED / f"{release}.jsonl").read_text().splitlines()]
    shutil.copy(SAVED / f"{release}.kcw", "w.kcw")
    if saved_again:
        assert kcshell("-e", "load w.kcw; save w.kcw").status == 0
    shows = "; ".join(f"show {name}" for name in released[0]["bindings"])
    run = kcshell("--json", "--seed", "0", "-e", f"load w.kcw; {shows}", str(SAVED / "queries.kc"))
    assert run.status == 0, run.err
    assert [(now, then) for now, then in zip(run.records, released, strict=True) if not kept(now, then)] == []


def test_an_earlier_file_of_format_version_1_opens(kcshell):
    """Its edges are a plain list."""
    old, fresh = (
        kcshell("--json", "-e", start, "-e", "show ed; predict vc, d; count low").records[-3:]
        for start in (f'load "{SAVED / "version-1.kcw"}"', VALUES)
    )
    assert kept(fresh[0]["probabilities"][0], old[0]["probabilities"][0])
    assert (old[1]["decisions"], old[2]["lower"]) == (fresh[1]["decisions"], fresh[2]["lower"])


def records():
    pending = list(SCHEMA.values())
    while pending:
        yield (record := pending.pop())
        pending += record.parts.values()


def test_the_schema_stores_every_field_under_a_name_of_its_own():
    assert {record.cls: record.uncovered for record in records() if record.uncovered} == {}
    assert [record.cls for record in records() if len(set(record.names)) < len(record.names)] == []


def test_the_manual_names_every_kind_of_record():
    manual = (Path(__file__).parents[2] / "docs" / "saving.md").read_text()
    assert [kind for kind in SCHEMA if f"`{kind}`" not in manual] == []


def test_classes_can_be_renamed_split_and_extended_with_no_migration():
    old = make_dataclass("Old", ["score", "network"])
    part = make_dataclass("Part", ["graph"])
    new = make_dataclass("New", ["total", "part", ("method", str, "unknown")])

    def write(value, record):
        return kcw.write(value, {"model": record}, {}, lambda each: each, Budget())

    data = write(old(1, "n"), kcw.Record(old, "score network"))
    schema = {"model": kcw.Record(new, "score=total method", part=kcw.Record(part, "network=graph"))}
    assert kcw.read(data, schema, {}, lambda cls, values: cls(**values), Budget())[0] == new(1, part("n"))
    with pytest.raises(TypeError, match=r"lacks \['network'\] of Old"):
        write(old(1, "n"), kcw.Record(old, "score"))


def test_a_saved_cnf_speaks_of_the_same_features(kcshell):
    script = "f = threshold(x2 + x1 + y >= 2); save f, f.cnf; g = load f.cnf; assert implies g, f; count g"
    run = kcshell("--json", "-e", script)
    assert (run.status, run.last["lower"]) == (0, "4")


def test_a_spent_budget_is_heard_after_the_last_record():
    """Turning many records into JSON takes seconds, so it too must check the time."""
    budget = kc.Budget()

    def last(record):
        budget.stopped.append(True)
        return record

    with pytest.raises(kc.BudgetError):
        kcw.write(Fraction(1, 3), SCHEMA, {}, last, budget)

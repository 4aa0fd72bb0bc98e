"""How release-1.kcw and its answers were made: run with commit 4df337e of kcshell on the path.

They record what that release wrote, so they are never made again.
"""

import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent


def loans():
    people = product(range(19, 70, 3), ["female", "male"], ["own", "rent"], [0, 1, 2])
    yield "age,sex,housing,children,repaid\n"
    for i, (age, sex, housing, children) in enumerate(people):
        repaid = (age > 40) + (housing == "own") + (children == 0) + (i % 7 == 0) >= 2
        yield f"{age},{sex},{housing},{children},{'yes' if repaid else 'no'}\n"


def main():
    import numpy as np

    import kcshell as kc
    from kcshell.models.columns import Column, Numerals
    from kcshell.models.estimates import Estimate
    from kcshell.models.table import Table
    from kcshell.shell.workspaces import RECORDS

    shell, saved = kc.Shell(seed=0), HERE / "release-1.kcw"
    with TemporaryDirectory() as folder:
        Path(folder, "loans.csv").write_text("".join(loans()))
        shell.run((HERE / "values.kc").read_text(), Path(folder))
    # A script needs a huge table, a spent budget or many features for these.
    shell["long"] = Table((Column("z", Numerals(np.array([0.5, 2, np.nan])), np.array([2, 0, 1], np.int32)),))
    estimate = Estimate(hits=30, samples=100)
    shell["rough"] = replace(shell["p"], lower=0.0, upper=1.0, exact=False, estimate=estimate)
    shell["huge"] = replace(shell["k"], total=2**70)
    shell["listing"] = shell.run("ls")
    kc.save(shell, saved)
    nodes = json.loads(zipfile.ZipFile(saved).read("values.json"))["nodes"]
    assert RECORDS.keys() - {node.get("record") for node in nodes} == {"Renamed"}  # no value holds one

    record_answers(shell, saved)


def record_answers(shell, saved):
    shows = "; ".join(f"show {name}" for name in shell.session.named)
    command = [sys.executable, "-m", "kcshell", "--json", "--seed", "0", "-e", f"load {saved.name}; {shows}"]
    printed = subprocess.run([*command, "queries.kc"], cwd=HERE, capture_output=True, check=True).stdout
    answers = [{k: v for k, v in json.loads(line).items() if k != "seconds"} for line in printed.splitlines()]
    saved.with_suffix(".jsonl").write_text("".join(json.dumps(answer) + "\n" for answer in answers))


if __name__ == "__main__":
    main()

"""Real processes with little memory or a full disk, and one that is killed as it saves."""

import json
import os
import signal
from functools import partial
from pathlib import Path

import pytest

from kcshell.models import evaluation
from tests.shell.processes import process

resource = pytest.importorskip("resource")
MB = 2**20


def limited(kind, size, *arguments):
    limit = partial(resource.setrlimit, kind, (size, size))
    return process("-m", "kcshell", "--json", *arguments, preexec_fn=limit, text=True)


def test_a_memory_cap_lowers_the_budget_and_files_still_load(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # each thread takes address space
    done = limited(resource.RLIMIT_AS, 1500 * MB, "-e", "set; load walks.csv")
    settings, table = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, settings["memory"], table["rows"]) == (0, 300 * MB, 8)


def test_a_cap_that_the_libraries_cannot_load_in_is_refused():
    done = limited(resource.RLIMIT_AS, 100 * MB, "-e", "ls")
    assert (done.returncode, done.stderr) == (3, "error: kcshell needs 750 MB to start; raise its ulimit\n")


@pytest.mark.parametrize(
    "cause",
    [OSError("libx.so: failed to map segment from shared object"), RuntimeError("can't start new thread")],
)
def test_other_words_for_no_memory(walks, monkeypatch, cause):
    def failing(*_):
        raise ImportError("no library") from cause

    monkeypatch.setattr(evaluation, "evaluate", failing)
    run = walks("evaluate m, d")
    assert (run.status, "ran out of memory" in run.last["error"]) == (3, True)


def test_a_full_disk_leaves_every_file_as_it_was():
    writers = {
        "d.csv": "save d,",
        "d.csv.gz": "save d,",
        "m.bif": "save m,",
        "w.kcw": "save",
        "r.html": "report",
        "card.csv": "save m,",
        "v.opb": "v = independent m, sky; save v,",
        "plans.csv": "p = recourse m, d --to yes --free sky; save p,",
        "letters.csv": "p = adverse m, d --label yes; save p,",
        "drawn.csv": "p = sample m; save p,",
        "posteriors.csv": "p = posterior m; save p,",
    }
    for name in writers:
        Path(name).write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    script = "; ".join(f"{command} {name}" for name, command in writers.items())
    setup = "d = load walks.csv; m = learn nb d --class go"
    done = limited(resource.RLIMIT_FSIZE, 20, "--keep-going", "-e", setup, "-e", script, "-e", "show d")
    *records, last = map(json.loads, done.stdout.splitlines())
    assert [each["error"] for each in records if "error" in each] == [
        f'cannot save "{name}": file too large' for name in writers
    ]
    assert (done.returncode, last["rows"]) == (2, 8)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_certificate_that_does_not_fit_leaves_one_that_says_so():
    script = "d = load walks.csv; m = learn nb d --class go; assert sat m == yes"
    done = limited(resource.RLIMIT_FSIZE, 400, "--certify", "c.json", "-e", script)
    assert (done.returncode, done.stderr.count("too large")) == (2, 1)
    assert [claim["text"] for claim in json.loads(Path("c.json").read_text())["claims"]] == [
        "the run finishes"
    ]


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="there is no /dev/full")
def test_output_that_cannot_be_written_is_an_error():
    with Path("/dev/full").open("w") as full:
        done = process("-m", "kcshell", "-e", "ls; ls", stdout=full, text=True)
    assert (done.returncode, done.stderr) == (2, "error: cannot write the output: No space left on device\n")


def test_a_kill_in_the_middle_of_save_leaves_the_old_file():
    code = """
import os, signal
from kcshell.__main__ import main
os.fsync = lambda _: signal.raise_signal(signal.SIGKILL)
main()
"""
    Path("d.csv").write_text("old")
    done = process("-c", code, "-e", "d = load walks.csv; save d, d.csv")
    assert (done.returncode, Path("d.csv").read_text()) == (-signal.SIGKILL, "old")

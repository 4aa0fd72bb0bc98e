"""The background process that fills the kernel cache. A sleeper stands in for it where it must not end."""

import os
import sys
from pathlib import Path

import numba
import pytest
from numba.core import caching

from kcshell.shell.repl import rehearsal, warming

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows compiles on first use")


@pytest.fixture(autouse=True)
def _cold(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(warming, "working_memory", lambda: 2**32)


@pytest.fixture
def sleeper(tmp_path, monkeypatch):
    (tmp_path / "sleeper.py").write_text("input()")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(warming, "REHEARSAL", "sleeper")


def starts():
    with warming.warming() as process:
        return process is not None


def test_one_process_runs_at_a_time_and_ends_with_the_block(sleeper):
    with warming.warming() as process:
        assert os.getpriority(os.PRIO_PROCESS, process.pid) == 19
        assert os.getpgid(process.pid) != os.getpgrp()
        assert not starts()
    assert process.returncode is not None
    assert starts()


def test_it_ends_when_the_shell_is_killed():
    with warming.warming() as process:
        process.stdin.close()
        assert process.wait(250) == 1
    assert not warming.stamp()[0].exists()


def test_a_finished_rehearsal_is_repeated_only_after_an_upgrade(sleeper, monkeypatch):
    heard = []
    monkeypatch.setattr(rehearsal, "_end_with_parent", lambda: None)
    monkeypatch.setattr(rehearsal, "rehearse", heard.append)
    rehearsal.main()
    assert heard[0] == rehearsal.FIRST[0] and "proxies m, sex" in heard
    assert [path.name for path in warming.folder().iterdir()] == ["warm"]
    assert not starts()
    monkeypatch.setattr(numba, "__version__", "later")
    assert starts()


def test_none_starts_without_a_cache(sleeper, monkeypatch):
    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    assert not starts()


def test_none_starts_with_little_memory(sleeper, monkeypatch):
    monkeypatch.setattr(warming, "working_memory", lambda: 2**28)
    assert not starts()


@pytest.mark.parametrize("statements", rehearsal.FIRST)
def test_the_first_statements_run(statements, tmp_path, monkeypatch, capsys):
    monkeypatch.undo()
    monkeypatch.chdir(tmp_path)
    rehearsal.write_wide(Path("wide.csv"))
    rehearsal.rehearse(statements)
    assert "error:" not in capsys.readouterr().err

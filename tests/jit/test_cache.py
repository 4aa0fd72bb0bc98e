"""Each `start` stands for a new process: it runs the sources again, so its kernel knows only the disk."""

import sys
from pathlib import Path
from types import ModuleType

import numba
import numpy as np
import pytest
from numba.core import caching

from tests.shell.processes import process

PARTS = """
from typing import NamedTuple
from kcshell.jit import inlined, kernel

UNIT, OFFSET = 1, 0

class Pair(NamedTuple):
    first: int
    second: int

@inlined
def twice(x):
    return 2 * x

@kernel
def scaled(x):
    return UNIT * x
"""
USER = """
import parts
from parts import scaled, twice
from kcshell.jit import kernel

@kernel
def total(pair):
    return scaled(twice(pair.first)) + parts.OFFSET
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def run(parts=PARTS, first=10):
        """The answer, and whether its kernel came from the disk."""
        for name, source in (("parts", parts), ("user", USER)):
            if not (path := tmp_path / f"{name}.py").exists() or path.read_text() != source:
                path.write_text(source)  # numba's own check must find an unchanged file untouched
            monkeypatch.setitem(sys.modules, name, module := ModuleType(name))
            exec(compile(source, path, "exec"), vars(module))
        answer = module.total(sys.modules["parts"].Pair(first=first, second=7))
        return answer, bool(module.total.stats.cache_hits)

    return run


def test_each_signature_is_compiled_once(start):
    assert [start(first=x) for x in (10, np.float32(0.25), 10, np.float32(0.25))] == [
        (20, False),
        (0.5, False),
        (20, True),
        (0.5, True),
    ]


@pytest.mark.parametrize(
    ("old", "new", "answer"),
    [
        ("2 * x", "3 * x", 30),
        ("UNIT * x", "UNIT + x", 21),
        ("= 1, 0", "= 5, 0", 100),
        ("= 1, 0", "= 1, 3", 23),
        ("first: int\n    second: int", "second: int\n    first: int", 20),
    ],
)
def test_a_change_in_another_file_is_noticed(start, old, new, answer):
    assert start() == (20, False)
    assert start(PARTS.replace(old, new)) == (answer, False)


@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: data[:-50] + bytes(50)])
def test_a_damaged_file_is_replaced(start, tmp_path, damage):
    start()
    for path in tmp_path.glob("cache/*/*"):
        path.write_bytes(damage(path.read_bytes()))
    assert [start(), start()] == [(20, False), (20, True)]


def test_an_upgrade_on_a_full_disk_runs_the_new_code(start, monkeypatch):
    def full(*_):
        raise OSError("no space left on device")

    start()
    monkeypatch.setattr(Path, "write_bytes", full)
    assert [start(PARTS.replace("2 * x", "3 * x")) for _ in range(2)] == [(30, False)] * 2


def test_a_numba_that_keeps_its_files_elsewhere_caches_nothing(start, monkeypatch):
    original = caching.Cache.__init__

    def moved(self, function):
        original(self, function)
        self.files = vars(self).pop("_cache_file")

    monkeypatch.setattr(caching.Cache, "__init__", moved)
    assert [start(), start()] == [(20, False)] * 2


@pytest.mark.parametrize(
    ("expression", "answer", "needs_compiler"),
    [("np.searchsorted(np.sort(x), np.median(x))", "1", False), ("hash(str(x[0])) != 0", "True", True)],
)
def test_a_new_process_loads_a_kernel_without_the_compiler(tmp_path, expression, answer, needs_compiler):
    (script := tmp_path / "script.py").write_text(
        "import sys, numpy as np\nfrom kcshell.jit import kernel\n"
        f"@kernel\ndef f(x):\n    return {expression}\n"
        "print(f(np.array([3, 1, 2])), len(f.stats.cache_hits), 'numba.np.arraymath' in sys.modules)"
    )
    printed = [process(script, text=True).stdout.split() for _ in range(2)]
    assert printed == [[answer, "0", "True"], [answer, "1", str(needs_compiler)]]

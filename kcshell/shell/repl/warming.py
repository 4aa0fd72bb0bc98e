"""Compiling kernels in the background while someone types, so that a first session need not wait for them."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.codegen import get_host_cpu_features

from kcshell.machine import working_memory
from kcshell.sealed import read_sealed

REHEARSAL = "kcshell.shell.repl.rehearsal"

_LEAST_MEMORY = 2**30
"""With a smaller budget than this, the machine has no room for a second process."""

_LOWEST_PRIORITY = 19


@contextmanager
def warming() -> Iterator["subprocess.Popen[bytes] | None"]:
    """Runs the rehearsal during the block, unless it is done, under way elsewhere, or could keep nothing."""
    with ExitStack() as stack:
        process = None
        with suppress(OSError, RuntimeError):
            if not numba.config.DISABLE_JIT and working_memory() >= _LEAST_MEMORY and not _is_warm():
                process = _start(stack)
        yield process


def folder() -> Path:
    """A place in numba's cache. It raises RuntimeError if numba can write nowhere."""
    return Path(FunctionCache(folder).cache_path).absolute()


def stamp() -> tuple[Path, object]:
    """The file that says that the cache is warm, and all that would make it cold again."""
    sources = sorted(Path(__file__).parents[2].rglob("*.py"))
    edits = [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, sources)]
    return folder() / "warm", (sys.version, numba.__version__, np.__version__, get_host_cpu_features(), edits)


def _is_warm() -> bool:
    return read_sealed(*stamp()) is not None


def _start(stack: ExitStack) -> "subprocess.Popen[bytes] | None":
    if sys.platform == "win32":
        return None
    import fcntl

    environment = os.environ | {"PYTHONPATH": os.pathsep.join(str(Path(p).absolute()) for p in sys.path)}
    if numba.config.CACHE_DIR:
        environment["NUMBA_CACHE_DIR"] = str(Path(numba.config.CACHE_DIR).absolute())
    with (folder() / "warming.lock").open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # the new process keeps it for as long as it lives
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", REHEARSAL],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=environment,
            pass_fds=[lock.fileno()],
            process_group=0,  # out of reach of Ctrl-C; a new session would get its own share of the cores
        )
    stack.enter_context(process)
    stack.callback(process.kill)
    os.setpriority(os.PRIO_PROCESS, process.pid, _LOWEST_PRIORITY)
    return process

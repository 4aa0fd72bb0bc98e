"""How long people wait: for the main job as a process, and at the prompt of a fresh install.

python -m scripts.benchmarks.waiting [SECTION...]
"""

import os
import pty
import re
import select
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Sequence
from pathlib import Path

from scripts.benchmarks.common import TABLES, run_sections, timed

ROOT = Path(__file__).resolve().parents[2]
KCSHELL = [sys.executable, "-m", "kcshell"]
CHARACTERS_PER_SECOND = 5

MAIN_JOB = f"""
d = load "{TABLES / "kr-vs-kp.csv"}"; m = learn tan d --class class
wins = compile m == won --eps 0.01; prob wins; count wins; why m, d[7]
n = learn nb d --class class; equiv m, n
assume bkblk == t => bknwy == f; prob wins --given wknck == t; assert sat wins
"""

_PROMPTING = b"\x1b[?2004h"
"""The prompt turns bracketed paste on when it is ready for a statement."""


def fresh(folder: str) -> dict[str, str]:
    """An environment with no kernels and no font list. Python keeps its bytecode, as after pip."""
    places = {name: f"{folder}/{name}" for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR", "KCSHELL_HISTORY")}
    settings = {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "", "PROMPT_TOOLKIT_NO_CPR": "1"}
    return os.environ | places | settings | {"TERM": "xterm"}


def verdict(seconds: float, target: float) -> str:
    return f"{seconds:6.2f} s  {'within' if seconds <= target else 'MISSED'} {target} s"


def process() -> None:
    """The main job as a whole process: the very first run, then the median of five more."""
    with tempfile.TemporaryDirectory() as folder:

        def run() -> None:
            subprocess.run([*KCSHELL, "-e", MAIN_JOB], env=fresh(folder), check=True, capture_output=True)

        first, *later = (timed(run)[1] for _ in range(6))
    print(f"{'first run':24}{verdict(first, 20)}\n{'later runs':24}{verdict(sorted(later)[2], 0.6)}")


def _until_prompt(terminal: int) -> bytes:
    shown = b""
    while _PROMPTING not in shown:
        shown += os.read(terminal, 2**16)
    return shown


def _type(terminal: int, text: str) -> None:
    for character in text:
        os.write(terminal, character.encode())
        time.sleep(1 / CHARACTERS_PER_SECOND)
        while select.select([terminal], [], [], 0)[0]:
            os.read(terminal, 2**16)


def _cpu_seconds(shell: "subprocess.Popen[bytes]") -> float:
    """What a loaded machine does not inflate. It needs Linux."""
    fields = Path(f"/proc/{shell.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def pauses(statements: Sequence[str]) -> None:
    """Type the statements at a fresh install's prompt, and time each from Enter to the next prompt."""
    terminal, inner = pty.openpty()
    termios.tcsetwinsize(inner, (50, 200))
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "examples").symlink_to(ROOT / "examples")
        shell = subprocess.Popen(
            KCSHELL, stdin=inner, stdout=inner, stderr=inner, cwd=folder, env=fresh(folder)
        )
        os.close(inner)
        try:
            waits = [timed(lambda: _until_prompt(terminal))[1]]
            print(f"{waits[0]:6.2f} s {_cpu_seconds(shell):6.2f} s of CPU  the first prompt", flush=True)
            for statement in statements:
                _type(terminal, statement)
                before = _cpu_seconds(shell)
                os.write(terminal, b"\r")
                shown, seconds = timed(lambda: _until_prompt(terminal))
                assert b"error:" not in shown, shown
                waits.append(seconds)
                print(
                    f"{seconds:6.2f} s {_cpu_seconds(shell) - before:6.2f} s of CPU  {statement[:60]}",
                    flush=True,
                )
        finally:
            shell.kill()
            shell.wait()
            os.close(terminal)
    print(f"{'longest pause':24}{verdict(max(waits), 2)}")


def typing() -> None:
    """The tutorial at five characters a second, which takes six minutes."""
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    pauses("".join(re.findall(r"```kc\n(.*?)```", page, re.DOTALL)).splitlines())


def hurrying() -> None:
    """The three statements that the prompt suggests, and the main job, each in a fresh install."""
    pauses(["d = demo", "m = learn tan d --class decision", "why m, d[7]"])
    pauses(re.split(r"; |\n", MAIN_JOB.strip()))


def main(arguments: Sequence[str]) -> None:
    run_sections([process, typing, hurrying], arguments)


if __name__ == "__main__":
    main(sys.argv[1:])

"""Set kcshell up in .venv, then run the example or the tests. It needs only Python 3.11+ and pip."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

TASKS = {
    "example": (".", ["kcshell examples/loan_audit.kc"]),
    "test": (".[test]", ["ruff check", "ruff format --check", "mypy", "lint-imports", "pytest -n 2"]),
}
"""What each task installs, and the commands that it then runs."""


def run(command: str) -> int:
    """Run one of the environment's programs at the root of the checkout."""
    print(f"$ {command}", file=sys.stderr, flush=True)
    program, *arguments = command.split()
    return subprocess.call([PROGRAMS / program, *arguments], cwd=ROOT)


def install(requirement: str) -> int:
    """Install into the environment, unless that was done since pyproject.toml last changed."""
    project = (ROOT / "pyproject.toml").read_bytes()
    receipt = ENVIRONMENT / f"installed{requirement}.toml"
    if receipt.is_file() and receipt.read_bytes() == project:
        return 0
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    status = run(f"python -m pip install --quiet --disable-pip-version-check --editable {requirement}")
    if status == 0:
        receipt.write_bytes(project)
    return status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    requirement, commands = TASKS[parser.parse_args().task]
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before anything has checked the version
        parser.error(f"kcshell needs Python 3.11 or later, and this is {sys.version.split()[0]}")
    if status := install(requirement):
        return status
    failures = [(command, status) for command in commands if (status := run(command))]
    for command, status in failures:
        print(f"failed with status {status}: {command}", file=sys.stderr)
    return failures[0][1] if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)

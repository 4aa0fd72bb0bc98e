"""Writes docs/reference.md and docs/api.md from the declarations: `python -m scripts.references`."""

import inspect
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import kcshell as kc
from kcshell.api.common import Common
from kcshell.shell.commands import COMMANDS, manual
from kcshell.shell.evaluation.declarations import Command

_INTRODUCTION = """\
# Command reference

<!-- Generated from the command declarations: python -m scripts.references -->

[The language](language.md) explains formulas, tables and instances. The examples use a
synthetic table of loans, and follow these statements:
"""

PREAMBLE = """\
>>> import kcshell as kc
>>> d = kc.demo()
>>> m = kc.learn(d, "decision")
>>> approved = kc.decides(m, "approve")"""


def reference(commands: Sequence[Command]) -> str:
    """The reference page, in Markdown."""
    lines = [_INTRODUCTION, "```", *manual.PREAMBLE, "```"]
    for topic, group in groupby(commands, lambda command: command.topic):
        lines += ["", f"## {topic}", *(line for command in group for line in _section(command))]
    return "\n".join(lines) + "\n"


def _section(command: Command) -> Iterator[str]:
    yield from ("", f"### `{command.usage}`", "", manual.sentence(command.summary), "")
    if command.options:
        yield from ("| option | meaning |", "|---|---|")
        for option in command.options:
            yield "| `{}` | {} |".format(option.usage.replace("|", "\\|"), option.summary)
        yield ""
    yield from ("```", *command.examples, "```")


def _entry(name: str, function: object) -> Iterator[str]:
    """The keywords that queries share are explained once, in python.md."""
    assert callable(function)
    signature = inspect.signature(function)
    own = (each for each in signature.parameters.values() if not each.name.startswith("_"))
    bare = [
        p.replace(annotation=p.empty, default=... if inspect.isfunction(p.default) else p.default)
        for p in own
    ]
    call = str(inspect.Signature([each for each in bare if each.name != "self"])).replace("Ellipsis", "...")
    prose, prompt, example = (inspect.getdoc(function) or "").partition(">>>")
    shared = [key for key in Common.__annotations__ if f"- `{key}`" in prose]
    lines = [
        line
        for line in prose.strip().split("\n")
        if not line.startswith(tuple(f"- `{key}`" for key in shared))
    ]
    lines += (
        ["- " + ", ".join(f"`{key}`" for key in shared) + ": [shared keywords](python.md#shared-keywords)"]
        if shared
        else []
    )
    yield from (f"### `{name}{call}`", "\n".join(lines), f"```pycon\n{prompt}{example}\n\n```")


def api() -> str:
    """The API reference, in Markdown."""
    values = {name: getattr(kc, name) for name in sorted(kc.__all__)}
    functions = {name: value for name, value in values.items() if inspect.isfunction(value)}
    parts = [
        "# API reference",
        "<!-- Generated from the docstrings: python -m scripts.references -->",
        "[Python](python.md) is the guide. Bad input raises `KcshellError`. The examples follow these lines:",
        f"```pycon\n{PREAMBLE}\n\n```",
        "## Functions",
    ]
    for name, function in {**functions, "Shell": kc.Shell, "Shell.run": kc.Shell.run}.items():
        parts += _entry(name, function)
    types = ", ".join(f"`{name}`" for name, value in values.items() if inspect.isclass(value))
    return "\n\n".join([*parts, "## Types", f"`help` describes the fields of each: {types}.\n"])


if __name__ == "__main__":
    for page, text in {"reference.md": reference(list(COMMANDS.values())), "api.md": api()}.items():
        Path("docs", page).write_text(text, encoding="utf-8")

"""The lists `source_row` and `id` name the rows of `answers`, however many lines each answer takes."""

import json

import kcshell as kc
from kcshell.shell.cli import main

SCRIPT = "d = demo; m = learn nb d --class decision; adverse m, d[10:20] --label approve --id age"


def test_in_python():
    notices = kc.Shell().run(SCRIPT)
    assert notices.source_row == [*range(10, 20)]
    assert notices.id == [kc.demo().row(i)["age"] for i in range(10, 20)]


def test_in_json(capsys):
    main(["--json", "-e", SCRIPT])
    notices = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert notices["source_row"] == [*range(10, 20)]
    assert notices["id"] == [answer["id"] for answer in notices["answers"]]

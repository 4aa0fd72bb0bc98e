"""Values as Python shows them. An answer carries the words of the question that gave it."""

from typing import Any

import numpy as np

from kcshell.errors import in_python
from kcshell.models.classifier import Classifier
from kcshell.models.columns import Column
from kcshell.models.spelling import MISSING
from kcshell.models.table import Table
from kcshell.pictures.charts import Picture
from kcshell.reasoning.formulas import Formula
from kcshell.reasoning.results import Answer
from kcshell.shell import views
from kcshell.shell.output.blocks import Block, render
from kcshell.shell.output.markup import blocks_html, picture_html
from kcshell.shell.session import Reply, Session
from kcshell.shell.views.answers import NOT_MET
from kcshell.shell.views.wording import spell


def worded(reply: Reply) -> Any:
    """The reply's value. If that is an answer, it keeps the reply's words, for printing and saving."""
    value = reply.value
    shared = isinstance(value, Classifier | Formula) and not isinstance(value, Answer)
    if reply.subject and not shared and type(value) is not Table and hasattr(value, "__dict__"):
        vars(value)["_words"] = reply._replace(value=None, detailed=False, streamed=False)
    return value


def reply_of(value: object) -> Reply:
    """A value with the words that it keeps, or else with general ones."""
    words: Reply | None = getattr(value, "_words", None)
    if words is not None:
        return words._replace(value=value)
    if hasattr(value, "outcome"):
        return Reply(value, "the claim is true", "the claim is false")
    return Reply(value, spell(value) if isinstance(value, Formula) else "the model")


def blocks(value: object) -> list[Block]:
    reply = reply_of(value)
    found = [in_python(NOT_MET) if block is NOT_MET else block for block in views.describe(reply, Session())]
    return [*found, *(f"  note: {in_python(note)}" for note in views.notes(reply))]


def text(value: object) -> str:
    return render(blocks(value)).rstrip("\n")


def html(value: object) -> str:
    return picture_html(value) if isinstance(value, Picture) else blocks_html(blocks(value))


def frame(value: object) -> Any:
    import pandas

    table = views.as_table(value)
    known, cells = table.identities, {column.name: _cells(column) for column in table.columns}
    index = pandas.Index(known.numbers, int) if (known.numbers != np.arange(len(table))).any() else None
    if known.ids and known.indexed:
        index = pandas.Index(_cells(known.ids), name=None if known.answered else known.ids.name or None)
    elif known.ids and known.ids.name in cells and not known.answered:
        read = cells[known.ids.name]
        cells[known.ids.name] = read if [*map(str, read)] == known.id else known.id
    return pandas.DataFrame(cells, index)


def _cells(column: Column) -> Any:
    if column.numbers is None:
        if set(column.texts) <= {"true", "false"}:
            return [column.texts[code] == "true" for code in column.codes.tolist()]
        texts = [None if cell == MISSING else cell for cell in column.texts]
        return [texts[code] for code in column.codes.tolist()]
    numbers = column.numbers[column.codes]
    return numbers.astype(int) if ((abs(numbers) < 2**53) & (numbers == numbers.round())).all() else numbers

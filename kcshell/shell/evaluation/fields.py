"""The fields of results, such as `f.groups."Native American".rate`, and arithmetic on them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from kcshell.errors import KcshellError, suggestion
from kcshell.models.classifier import Classifier
from kcshell.models.table import Table
from kcshell.reasoning.formulas import Formula
from kcshell.reasoning.queries.arithmetic import Expression, Figure, Operation, meant_by
from kcshell.reasoning.results import Count, Quantity
from kcshell.shell import views
from kcshell.shell.language.numbers import parse_exact
from kcshell.shell.language.script import Statement
from kcshell.shell.language.syntax import Node, shorten
from kcshell.shell.session import Reply, Session, unwrapped
from kcshell.shell.views.base import listing, view_of
from kcshell.shell.views.calculations import outline
from kcshell.shell.views.changes import Recourses
from kcshell.structures.posterior.averaging import Drawn, Total
from kcshell.structures.posterior.edges import Edges

_PROGRESS = ("met", "exact", "complete", "optimal", "unsettled")
"""The fields that say how far a query got, and so are right even if it was cut short."""


class Field(NamedTuple):
    """`value` is a piece of JSON, or the quantity that it stands for. `doubt` says why it proves nothing.

    An end of a sampled interval has that interval's `confidence`.
    """

    result: Reply
    path: tuple[str, ...]
    value: object
    doubt: str = ""
    binding: str = ""
    confidence: float | None = None


def split_name(session: Session, word: str) -> tuple[str, list[str]] | None:
    """The binding that a word starts with, and the keys after it. Names may hold dots; the longest wins."""
    names = (name for name in session.bindings if f"{word}.".startswith(f"{name}."))
    name = max(names, key=len, default=None)
    return None if name is None else (name, word[len(name) :].split(".")[1:])


def is_calculation(session: Session, tokens: Statement, claimed: bool) -> bool:
    """Whether tokens are about results and numbers, as opposed to features. The first operand tells."""
    at = next((i for i, token in enumerate(tokens) if token.text not in ("not", "~", "(", "-", "+")), None)
    if at is None or tokens[at].type != "WORD" or any(session.features(word := tokens[at].text)):
        return False
    following = tokens[at + 1 : at + 2]
    computes = any(token.text in ("+", "-", "*", "/") for token in tokens)
    if (found := split_name(session, word)) is None:
        minuend = session.bindings.get(word.split("-")[0])
        if claimed and minuend and isinstance(minuend.value, Quantity):
            return True  # so that the error asks for spaces
        return parse_exact(word) is not None and (claimed or computes)
    value = unwrapped(session.bindings[found[0]].value)
    if found[1]:
        return True
    if isinstance(value, Classifier | Drawn):
        return False
    if isinstance(value, Formula | Table | dict):
        return any(token.text in "+-*/" or (claimed and token.type == "COMPARATOR") for token in following)
    return claimed or computes


def lookup(session: Session, node: Node) -> Field | None:
    """The field that a node names, unless it starts with no binding."""
    if node.rule != "field" or (found := split_name(session, node.first.text)) is None:
        return None
    name, keys = found
    for before, token in pairwise(node.tokens()):
        if not before.touches(token) and "[" not in (before.text, token.text) and token.text != "]":
            raise node.error(f"an operator is missing after {shorten(before.text)}; quote a key with spaces")
        if token.type in ("STRING", "QUOTED") or before.text == "[":
            keys[-1 if keys and before.text.endswith(".") else len(keys) :] = [token.value]
        elif token.type == "WORD":
            keys += token.text.removeprefix(".").split(".")
    with node.blamed():
        return read(session, session.bindings[name], keys)._replace(binding=name)


def read(session: Session, result: Reply, keys: Sequence[str]) -> Field:
    path, whole = tuple(keys), result.value
    if not path:
        return Field(result, path, whole)
    if isinstance(whole, Expression):
        raise KcshellError("a calculated value has no fields; use its name alone")
    value: object = views.fields(result, session)
    unfinished = not getattr(result.search or whole, "met", True)
    holder: Mapping[str, object] = {}
    confidence = None
    for key in path:
        if isinstance(value, Mapping):
            holder, confidence = value, value.get("confidence", confidence)
            unfinished |= value.get("met") is False or value.get("verdict") == "unknown"
        try:
            value = _member(value, key, views.noun(whole))
        except KcshellError:
            if path[-1] not in ("lower", "upper") or (exact := _quantities(whole).get(path[:-1])) is None:
                raise
            return Field(result, path, exact)  # JSON has an exact number in place of its interval
    for length in reversed(range(len(path) + 1)):
        quantity = _quantities(whole).get(path[:length])
        if quantity and (part := _part(quantity, path[length:], value)):
            return Field(result, path, part)
    doubt = ""
    if unfinished and path[-1] not in _PROGRESS:
        doubt = "comes from a query that was cut short; ask again with a larger budget"
        if isinstance(whole, Recourses) and whole.counts["unsettled"]:
            doubt = "comes from a query that left rows unsettled; their advice says why"
    elif "estimate" in path and path[-1] in ("value", "lower", "upper"):
        doubt = "is not proved; assert the number itself, with --confidence"
    elif path[0] == "regions" and isinstance(value, float) and not holder.get("exact"):
        doubt = "is only an estimate; assert a `prob` under the region's conditions"
    elif path[-1] == "share" and holder.get("exact") is False:
        doubt = "is only an estimate; assert a `prob` of the two decisions"
    end = path[-1].removeprefix("log_") in ("lower", "upper")
    sampled = end and (isinstance(whole, Edges | Total) or path[0] == "posterior")
    return Field(result, path, value, doubt, confidence=confidence if sampled else None)


def keys_of(session: Session, result: Reply, keys: Sequence[str]) -> list[str]:
    """The keys that may follow these, if any do."""
    value: object = {} if isinstance(result.value, Expression) else views.fields(result, session)
    try:
        for key in keys:
            value = _member(value, key, "")
    except KcshellError:
        return []
    return [*value] if isinstance(value, Mapping) else []


def _quantities(value: object) -> Mapping[tuple[str, ...], Quantity]:
    return {(): value} if isinstance(value, Quantity) else getattr(value, "quantities", {})


def _member(value: object, key: str, noun: str) -> object:
    if isinstance(value, list | tuple):
        if not (key.isdecimal() and len(key) < 19 and int(key) < len(value)):
            raise KcshellError(f'there is no position "{shorten(key)}" in a list of {len(value):,}, from 0')
        return value[int(key)]
    if value is None:
        raise KcshellError(f'the field before "{shorten(key)}" is null in this answer, so it has no fields')
    known = value if isinstance(value, Mapping) else {}
    if key not in known:
        hint = "; write a subtraction with spaces" if key.split("-")[0] in known else suggestion(key, known)
        raise KcshellError(f'{noun} has no field "{shorten(key)}"{hint}')
    return known[key]


def _part(quantity: Quantity, rest: tuple[str, ...], value: object) -> Quantity | None:
    """What a field within a quantity stands for. An end is one number only if the query was finished."""
    if rest in ((), ("value",), ("estimate", "value")):
        return quantity
    if rest == ("total",) and isinstance(quantity, Count) and not quantity.total_exact:
        return Count(lower=quantity.lower, upper=quantity.total, total=quantity.total, exact=False, met=False)
    trusted = rest[0] == "estimate" and quantity.estimate and quantity.estimate.trusted and quantity.met
    if rest[1 if trusted else 0 :] not in (("lower",), ("upper",)):
        return None
    end = replace(quantity, estimate=None, refine=None, about=None)
    if quantity.exact:
        return replace(end, about=quantity.about or quantity.refine)
    if not quantity.met:
        return end
    number = _number(value)
    assert number is not None
    whole = int(number) if isinstance(value, str) else float(number)
    return replace(end, lower=whole, upper=whole, fraction=number)


def _number(value: object) -> Fraction | None:
    if isinstance(value, str):
        return parse_exact(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return meant_by(value) if isinstance(value, int) or math.isfinite(value) else None


def measured(session: Session, field: Field) -> Field:
    """A result that is named alone stands for its measure."""
    measure = None if field.path else view_of(field.value).measure
    return read(session, field.result, [measure]) if measure else field


def figure(session: Session, field: Field, text: str) -> Expression:
    """The number or the text that a field holds."""
    field = measured(session, field)
    value = field.value
    if isinstance(value, Expression):
        return replace(value, text=text)
    if isinstance(value, Quantity):
        return Figure(text, value)
    if (number := _number(value)) is not None:
        about = getattr(field.result.value, "about", None) if field.path == ("accuracy",) else None
        return Figure(text, number, field.doubt, about)
    if isinstance(value, str | bool):
        return Figure(text, value if isinstance(value, str) else str(value).lower(), field.doubt)
    if value is None or isinstance(value, float):
        raise KcshellError("; ".join([f"{text} has no value to compare", *views.notes(field.result)]))
    inner = value if field.path else views.fields(field.result, session)
    hint = f"its fields are {listing([*inner], 40)}" if isinstance(inner, Mapping) else f"try {text}[0]"
    raise KcshellError(f"{text} is not a number, so it cannot be compared with one; {hint}")


def calculation(session: Session, node: Node, used: list[Field]) -> Expression:
    """The expression that a node spells. `used` gains the fields that it reads."""
    node = node.ungrouped
    text = shorten(node.text, 200)
    if node.rule in ("sum", "term"):
        operands = tuple(numeric(session, part, used) for part in node.parts[::2])
        return Operation(text, tuple(part.text for part in node.parts[1::2]), operands)
    if node.rule == "signed":
        sign = Fraction(-1) ** sum(part.text == "-" for part in node.parts[:-1])
        return Operation(text, ("*",), (Figure(str(sign), sign), numeric(session, node.parts[-1], used)))
    if node.rule == "field" and (number := parse_exact(node.text)) is not None:
        return Figure(text, number)
    if node.rule == "text":
        number = parse_exact(literal := node.literal("a value"))
        return Figure(text, literal if number is None else number)
    if field := lookup(session, node):
        used.append(field)
        with node.blamed():
            return figure(session, field, text)
    if node.rule != "field":
        raise node.error("a claim about results makes one comparison; assert each part by itself")
    name = shorten(node.first.text.split(".")[0])
    minuend = node.first.text.split("-")[0]
    spaced = split_name(session, minuend) or parse_exact(minuend) is not None
    hint = "; write a subtraction with spaces" if spaced else suggestion(name, session.named)
    raise node.error(f'expected a number or a result, but nothing is bound to "{name}"{hint}')


def numeric(session: Session, node: Node, used: list[Field]) -> Expression:
    found = calculation(session, node, used)
    if isinstance(found, Figure) and isinstance(found.value, str):
        raise node.error(f'{found.text} is "{shorten(found.value)}", which is not a number')
    return found


def shown(session: Session, node: Node) -> Reply:
    """The value of a field or of some arithmetic, with the restrictions of the results that it reads."""
    used: list[Field] = []
    text, field = shorten(node.text), lookup(session, node.ungrouped)
    if field and (field.value is None or isinstance(field.value, Mapping | list | tuple)):
        return Reply(outline(text, field.value), restrictions=field.result.restrictions)
    return Reply(calculation(session, node, used), text, restrictions=restrictions(used))


def restrictions(used: Sequence[Field]) -> tuple[str, ...]:
    """One that restricts only some of the results says which."""
    own = {field.binding: field.result.restrictions for field in used}
    names = {text: [name for name in own if text in own[name]] for texts in own.values() for text in texts}
    return tuple(
        text if len(some) == len(own) else f"{text} (for {', '.join(some)})" for text, some in names.items()
    )

"""The values of expressions: formulas, tables, instances and bindings."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from kcshell.errors import KcshellError
from kcshell.models.classifier import Classifier
from kcshell.models.features import Instance
from kcshell.models.table import Table
from kcshell.reasoning import formulas
from kcshell.reasoning.compiled import CompiledModel
from kcshell.reasoning.formulas import FALSE, TRUE, Formula
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.polynomials import threshold
from kcshell.shell.language.numbers import whole_number
from kcshell.shell.language.syntax import Node, shorten
from kcshell.shell.language.tokens import quote
from kcshell.shell.session import unwrapped
from kcshell.shell.views import noun
from kcshell.structures.posterior.averaging import Drawn

T = TypeVar("T")

CONSTANTS = {"true": TRUE, "false": FALSE}


def evaluate(context: Context, node: Node, expected: str = "a formula, a table or an instance") -> object:
    node = node.ungrouped
    if node.rule == "name":
        return _named(context, node)
    if node.rule not in _RULES:
        raise node.mismatch(expected)
    with node.blamed():
        return _RULES[node.rule](context, node)


def expect(context: Context, node: Node, types: tuple[type[T], ...], expected: str) -> T:
    """The value of `node`, which must have one of the `types`. A compiled model is its model."""
    value = unwrapped(evaluate(context, node, expected))
    if isinstance(value, types):
        return value
    text, hint = shorten(node.text), ""
    if isinstance(value, Classifier) and Formula in types:
        hint = f"; {text} == {quote(value.labels[-1])} is one"
    raise node.error(f"expected {expected}, but {text} is {noun(value)}{hint}")


def formula(context: Context, node: Node) -> Formula:
    return expect(context, node, (Formula,), "a formula")


def table(context: Context, node: Node) -> Table:
    return expect(context, node, (Table,), "a table")


def instance(context: Context, node: Node) -> dict[str, str]:
    return expect(context, node, (dict,), "an instance such as d[0] or {age=41}")


def pairs(node: Node) -> dict[str, Node]:
    """The entries of `{name=..., ...}`."""
    if node.rule != "mapping":
        raise node.mismatch("{feature=..., ...}")
    entries: dict[str, Node] = {}
    for key, value in (pair.parts for pair in node.parts):
        if (name := key.literal("a feature")) in entries:
            raise key.error(f'"{name}" is given twice; keep one')
        entries[name] = value
    return entries


def _named(context: Context, node: Node) -> object:
    if node.text in CONSTANTS:
        return CONSTANTS[node.text]
    name = node.literal("a name")
    if name not in context.session.bindings and context.is_feature(name):
        example = f"{node.text} == {quote(context.feature(node).values[-1])}"
        raise node.error(f'"{name}" is a feature; compare it with a value, as in {example}')
    return context.binding(node).value


def _operands(context: Context, node: Node) -> list[Formula]:
    return [formula(context, part) for part in node.parts]


def _balanced(join: Callable[[Formula, Formula], Formula], parts: Sequence[Formula]) -> Formula:
    """An associative chain as a tree of logarithmic depth."""
    half = len(parts) // 2
    return join(_balanced(join, parts[:half]), _balanced(join, parts[half:])) if half else parts[0]


def _implication(context: Context, node: Node) -> Formula:
    *premises, conclusion = _operands(context, node)
    return formulas.implication(formulas.all_of(premises), conclusion)


def _negation(context: Context, node: Node) -> Formula:
    *negators, operand = node.parts
    body = formula(context, operand)
    return ~body if len(negators) % 2 else body


def _quantifier(context: Context, node: Node) -> Formula:
    *names, operand = node.parts
    body = formula(context, operand)  # first, for it may declare the features
    quantify = formulas.exists if node.operator == "exists" else formulas.forall
    return quantify(map(context.feature, names), body)


def is_binding(context: Context, node: Node) -> bool:
    """Whether the left of a comparison is a binding, as opposed to a feature."""
    if node.first.type == "STRING":
        raise node.error(f"quotes make a value; name a feature with backticks: `{node.first.value}`")
    if not node.is_word or node.text not in context.session.bindings:
        return False
    if context.is_feature(node.text):
        raise node.error(
            f'"{node.text}" is both a binding and a feature; write `{node.text}` for the feature, '
            "or give the binding another name"
        )
    return True


def _decisions(context: Context, left: Node, labels: Sequence[Node]) -> Formula:
    bound = context.binding(left).value
    model = expect(context, left, (Classifier,), "a model or a feature")
    decisions: list[Formula] = []
    for node in labels:
        with node.blamed():
            label = node.literal("a label")
            decisions.append(
                bound.decides(label) if isinstance(bound, CompiledModel) else formulas.decides(model, label)
            )
    return formulas.any_of(decisions)


def _comparison(context: Context, node: Node) -> Formula:
    (left, right), operator = node.parts, node.operator
    if not is_binding(context, left):
        value = right.literal("a value")
        with right.blamed():
            return context.with_feature(left, lambda feature: formulas.compare(feature, operator, value))
    decision = _decisions(context, left, [right])
    if operator not in ("==", "!="):
        raise node.error(f"a model's labels have no order, so {operator} does not apply; use ==, != or in")
    return decision if operator == "==" else ~decision


def _membership(context: Context, node: Node) -> Formula:
    left, *members = node.parts
    if is_binding(context, left):
        return _decisions(context, left, members)
    values = [member.literal("a value") for member in members]

    def among(listed: list[str]) -> Formula:
        return context.with_feature(left, lambda feature: formulas.member(feature, listed))

    try:
        return among(values)
    except KcshellError:  # the values may come from different tables or models
        return formulas.any_of([among([value]) for value in values] or [among(values)])


def _filter(context: Context, node: Node) -> Table:
    from kcshell.reasoning.solving.rows import holds_in

    source, condition = node.parts
    rows = table(context, source)
    return rows.select(holds_in(formula(replace(context, table=rows), condition), rows, context.budget))


def _row(context: Context, node: Node) -> object:
    source, index = node.parts
    rows = expect(context, source, (Table, Drawn), "a table")
    with index.blamed():
        if isinstance(rows, Drawn):
            return rows.model(whole_number(index), context.budget)
        assert isinstance(rows, Table)
        return rows.row(whole_number(index))


def _slice(context: Context, node: Node) -> Table:
    source, *limits = node.parts
    rows = table(context, source)
    start, stop = (whole_number(limit.parts[0]) if limit.parts else None for limit in limits)
    if stop is not None and stop > len(rows):
        context.note(f"{shorten(node.text)} stops early: the table has {len(rows):,} rows")
    return rows.select(slice(start, stop))


def _mapping(context: Context, node: Node) -> dict[str, str]:
    return {name: value.literal("a value") for name, value in pairs(node).items()}


def _update(context: Context, node: Node) -> Instance:
    source, changes = node.parts
    original = instance(context, source)
    for key, _ in (pair.parts for pair in changes.parts):
        if key.literal("a feature") not in original:
            context.feature(key)  # a misspelt name would otherwise change nothing, unnoticed
    return original | _mapping(context, changes)


_RULES: dict[str, Callable[[Context, Node], object]] = {
    "equivalence": lambda context, node: _balanced(formulas.equivalence, _operands(context, node)),
    "implication": _implication,
    "disjunction": lambda context, node: formulas.any_of(_operands(context, node)),
    "parity": lambda context, node: _balanced(Formula.__xor__, _operands(context, node)),
    "conjunction": lambda context, node: formulas.all_of(_operands(context, node)),
    "negation": _negation,
    "quantifier": _quantifier,
    "threshold": threshold,
    "comparison": _comparison,
    "membership": _membership,
    "filter": _filter,
    "row": _row,
    "slice": _slice,
    "mapping": _mapping,
    "update": _update,
}

"""Words for the arguments of a Python call, where the shell would repeat what was typed."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

from kcshell.models.classifier import Classifier
from kcshell.models.features import Feature
from kcshell.models.table import Table
from kcshell.reasoning.compiled import CompiledModel
from kcshell.reasoning.formulas import And, Decision, Exists, Formula, Member, Not, Threshold, Wrapper, Xor
from kcshell.shell.language.syntax import shorten
from kcshell.shell.language.tokens import quote
from kcshell.shell.views.base import listing
from kcshell.shell.views.conditions import spell_range

_LONGEST = 200
_NOUNS = {Classifier: "the model", CompiledModel: "the model", Table: "these rows", dict: "this row"}


def spell(value: object) -> str:
    """A formula is spelt in the shell's language, and cut short if it is long."""
    if isinstance(value, Formula):
        return shorten("".join(islice(_pieces(value), _LONGEST + 1)), _LONGEST)
    if isinstance(value, Feature | str):
        return value if isinstance(value, str) else value.name
    return next((noun for kind, noun in _NOUNS.items() if isinstance(value, kind)), "the structures")


def _pieces(formula: Formula, nested: bool = False) -> Iterator[str]:
    match formula:
        case And(()) | Not(And(())):
            yield "true" if isinstance(formula, And) else "false"
        case Decision(model, label) | Not(Decision(model, label)):
            yield f"the model {'!=' if isinstance(formula, Not) else '=='} {quote(model.labels[label])}"
        case Member() as member:
            cases = _cases(member)
            yield f"({' | '.join(cases)})" if nested and len(cases) > 1 else " | ".join(cases) or "false"
        case Not(Member(feature, texts)) if len(texts) == 1 and not feature.numeric:
            yield f"{quote(feature.name, '`')} != {quote(*texts)}"
        case Not(And(parts)) if all(isinstance(part, Not) for part in parts):
            yield from _joined([~part for part in parts[:_LONGEST]], " | ", nested)
        case Not(body):
            yield from ("~(", *islice(_pieces(body), _LONGEST), ")")
        case And() | Xor():
            yield from _joined(formula.operands, " & " if isinstance(formula, And) else " ^ ", nested)
        case Exists(body, features):
            yield f"exists({', '.join(quote(feature.name, '`') for feature in features)}: "
            yield from (*islice(_pieces(body), _LONGEST), ")")
        case Wrapper(body):
            yield from _pieces(body, nested)
        case _:
            names = listing([feature.name for feature in getattr(formula, "features", ())])
            yield f"(a {'threshold' if isinstance(formula, Threshold) else 'diagram'} over {names})"


def _joined(parts: Sequence[Formula], operator: str, nested: bool) -> Iterator[str]:
    yield "(" if nested else ""
    for position, part in enumerate(parts):
        yield operator if position else ""
        yield from _pieces(part, nested=True)
    yield ")" if nested else ""


def _cases(member: Member) -> list[str]:
    """Conditions, one of which holds just where the formula does."""
    feature, name = member.feature, quote(member.feature.name, "`")
    spans = dict(zip(feature.values, feature.intervals, strict=False))
    words = [quote(text) for text in sorted(member.texts) if spans.get(text) not in member.intervals]
    cases = [spell_range(name, *span) or f"{name} > {-math.inf}" for span in member.intervals]
    if words:
        cases.append(f"{name} == {words[0]}" if len(words) == 1 else f"{name} in {{{', '.join(words)}}}")
    return cases

"""Checks a call against its command's declaration, and runs the handler."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from kcshell.errors import KcshellError, suggestion
from kcshell.models.classifier import Classifier
from kcshell.models.table import Table
from kcshell.reasoning.encoding.defaults import among, default_distribution
from kcshell.reasoning.formulas import Decision, Formula, named_features
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Command, Kind, Option
from kcshell.shell.evaluation.kinds import DISTRIBUTION, GIVEN
from kcshell.shell.language.syntax import Node, shorten
from kcshell.shell.language.tokens import SourceError
from kcshell.shell.language.vocabulary import CLAIMING
from kcshell.shell.session import Assumption, Reply
from kcshell.structures.equivalence import StructureDifference
from kcshell.structures.posterior.averaging import Structures


class _Slot(NamedTuple):
    kind: Kind
    node: Node


def invoke(context: Context, call: Node) -> Reply:
    command = context.commands[call.first.text]
    arguments, options = _arguments(command, call), _options(command, call)
    every = [*arguments, *(slot for slots in options.values() for slot in slots)]
    values = _convert(context, every)
    if _is_weighed_by_default(command, options) and (table := _default_table(context, command, values)):
        values |= _convert(
            replace(context, table=table), [s for s in every if isinstance(values[s.node], Formula)]
        )
    keywords: dict[str, object] = {}
    for option, slots in options.items():
        converted = tuple(values[slot.node] for slot in slots)
        keywords[option.name] = converted if option.many else converted[0] if converted else True
    context = replace(context, arguments=tuple(slot.node for slot in arguments), condition=None)
    if isinstance(given := keywords.pop(GIVEN.name, None), Formula):
        context = replace(context, condition=Assumption(options[GIVEN][0].node.text, given))
    with call.blamed(), among(context.session.sources):
        reply = command.handler(context, *(values[slot.node] for slot in arguments), **keywords)
    for option, slots in options.items():
        if option.name == "under":
            reply = reply._replace(under=slots[0].node.text)
    # A claim passes on the restrictions of its evidence, and none bear on structures.
    of_structures = any(isinstance(value, Structures) for value in values.values())
    of_structures |= isinstance(reply.value, StructureDifference)
    if GIVEN in command.options and command.name not in CLAIMING and not of_structures:
        reply = restricted(context, reply)
    return reply


def _is_weighed_by_default(command: Command, options: dict[Option, list[_Slot]]) -> bool:
    """`why` uses a distribution only with --at-least."""
    unset = [option for option in command.options if option not in options]
    return any(o.kind is DISTRIBUTION for o in unset) and all(o.name != "at_least" for o in unset)


def _default_table(context: Context, command: Command, values: dict[Node, object]) -> Table | None:
    """A table that is the default distribution lends its columns, as it does after --under."""
    formulas = [value for value in values.values() if isinstance(value, Formula)]
    if not named_features(*formulas):
        return None
    formulas += [Decision(value, 0) for value in values.values() if isinstance(value, Classifier)]
    formulas += [context.given] if GIVEN in command.options else []
    with suppress(KcshellError), among(context.session.sources):  # the command reports this, if it matters
        if isinstance(under := default_distribution(*formulas), Table):
            return under
    return None


def restricted(context: Context, reply: Reply) -> Reply:
    return reply._replace(restrictions=tuple(each.text for each in context.restrictions))


def _convert(context: Context, slots: list[_Slot]) -> dict[Node, object]:
    values: dict[Node, object] = {}
    for kind, node in sorted(slots, key=lambda slot: slot.kind.formula):
        with node.blamed():
            values[node] = value = kind.convert(context, node)
        if isinstance(value, Table) and kind.lends_columns:
            context = replace(context, table=value)
    return values


def _arguments(command: Command, call: Node) -> list[_Slot]:
    nodes = [part for part in call.parts if part.rule != "option"]
    declared = list(command.arguments)
    if declared and declared[-1].many:
        declared += declared[-1:] * (len(nodes) - len(declared))
    if len(nodes) > len(declared):
        raise nodes[len(declared)].error(f"too many arguments; write {command.usage}")
    if missing := [argument for argument in declared[len(nodes) :] if not argument.optional]:
        last = list(nodes[-1].tokens())[-1] if nodes else call.first
        place = nodes[-1].first if nodes and nodes[-1].rule == "phrase" else last.end
        raise SourceError(f"{missing[0].kind.label} is missing; write {command.usage}", place)
    return [_Slot(argument.kind, node) for argument, node in zip(declared, nodes, strict=False)]


def _options(command: Command, call: Node) -> dict[Option, list[_Slot]]:
    declared = {option.flag: option for option in command.options}
    found: dict[Option, list[_Slot]] = {}
    for node in call.parts:
        if node.rule == "option":
            flag = node.first.text
            if flag not in declared:
                hint = suggestion(shorten(flag), declared) or "; it takes none"
                raise node.error(f"{command.name} has no option {shorten(flag)}{hint}")
            option = declared[flag]
            if option in found and not option.many:
                raise node.error(f"{flag} is given twice; keep one")
            found.setdefault(option, []).extend(_option_values(option, node))
    for option in command.options:
        if option.required and option not in found:
            raise call.error(f"{command.name} needs {option.usage}: {option.summary}")
    return found


def _option_values(option: Option, node: Node) -> list[_Slot]:
    values = node.parts
    if option.kind is None:
        if values:
            raise values[0].error(f"{option.flag} takes no value; arguments go before the options")
        return []
    if not values:
        raise node.error(f"{option.flag} needs a value; write {option.usage}")
    if len(values) > 1 and not option.many:
        raise values[1].error(f"{option.flag} takes one value; arguments go before the options")
    return [_Slot(option.kind, value) for value in values]

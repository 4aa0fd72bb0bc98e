"""Completion, from the commands' declarations and the session's names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, pairwise

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from kcshell.models.classifier import Classifier
from kcshell.shell.evaluation import fields
from kcshell.shell.evaluation.declarations import Command, Kind
from kcshell.shell.evaluation.kinds import FEATURE_NAME, FILE, FORMULA, LABEL
from kcshell.shell.language.parser import mark_commands
from kcshell.shell.language.script import Statement, depth_after, split_lines
from kcshell.shell.language.tokens import Token, quote, tokenize
from kcshell.shell.output.blocks import printable
from kcshell.shell.session import Session, unwrapped
from kcshell.shell.views.calculations import spell_key

_MAX_VALUES = 10_000
_LONGEST_FIELD = 500
_KEY = re.compile(r"""[\w-]+|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`""")
_FIELD = re.compile(
    rf"""(?P<name>\w[\w-]*(?:\.[\w-]+)*)(?P<keys>(?:\.(?:{_KEY.pattern})|\[(?:{_KEY.pattern})\])*)"""
    r"""\.(?P<typed>[\w-]*|"[^"]*)$"""
)


class StatementCompleter(Completer):
    def __init__(self, session: Session, commands: Mapping[str, Command]) -> None:
        self._session = session
        self._commands = commands

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        before, prefix = _split(document.text_before_cursor)
        tokens = mark_commands(before, self._commands)
        if self._kind(tokens) is FILE and not prefix.startswith("--"):
            path = Document(prefix.lstrip("\"'"))
            yield from PathCompleter(expanduser=True).get_completions(path, complete_event)
            return
        yield from self._fields(document.text_before_cursor)
        for word in dict.fromkeys(self._words(tokens, prefix)):
            if word.lstrip('"`').startswith(prefix.lstrip('"`')) and printable(word) == word:
                yield Completion(word, -len(prefix))

    def _fields(self, text: str) -> Iterator[Completion]:
        """The keys that can follow a result's name and a dot."""
        match = _FIELD.search(text[-_LONGEST_FIELD:])
        if not match or (found := fields.split_name(self._session, match["name"])) is None:
            return
        name, keys = found
        keys += [
            Token("STRING", key, 1, 1, key).value if key[0] in "\"'`" else key
            for key in _KEY.findall(match["keys"])
        ]
        reply = self._session.bindings[name]
        for key in fields.keys_of(self._session, reply, keys):
            word = spell_key(key)
            if word.lstrip('"').startswith(match["typed"].lstrip('"')) and printable(word) == word:
                yield Completion(word, -len(match["typed"]))

    def _words(self, tokens: Statement, prefix: str) -> Iterable[str]:
        command, _ = self._call(tokens)
        if command and prefix.startswith("--"):
            return (option.flag for option in command.options)
        if len(tokens) > 1 and tokens[-1].type == "COMPARATOR":
            results = (
                command
                and command.name == "assert"
                and fields.is_calculation(self._session, tokens[1:], True)
            )
            return self._session.named if results else self._values(tokens[-2])
        if (brace := _open_brace(tokens)) is not None:
            return self._in_braces(tokens[:brace], tokens[brace:])
        if self._kind(tokens) is LABEL and (labels := [*chain(*map(self._labels, self._call(tokens)[1]))]):
            return labels
        words = [*self._command_words(tokens), *(self._session.named if prefix and not tokens else ())]
        if kind := self._kind(tokens):
            words.extend(kind.offers(self._session))
        return words

    def _in_braces(self, before: Statement, inside: Statement) -> Iterable[str]:
        """What goes on a set of values or an instance. Nothing is offered twice."""
        if len(before) > 1 and before[-1].text == "in":
            words, used = self._values(before[-2]), {quote(token.value) for token in inside}
        elif inside[-1].text == "=":
            return self._values(inside[-2])
        else:
            words = FEATURE_NAME.offers(self._session)
            used = {quote(key.value, "`") for key, sign in pairwise(inside) if sign.text == "="}
        return (word for word in words if word not in used) if inside[-1].text in ("{", ",") else ()

    def _command_words(self, tokens: Statement) -> Iterator[str]:
        """The next word of every command that can start or go on here."""
        typed = [token.text for token in tokens[2 if tokens and tokens[0].type == "TARGET" else 0 :]]
        if typed[:1] in (["assert"], ["help"]):
            typed = [word for word in typed[1:] if word != "not"]
        for words in map(str.split, self._commands):
            if len(words) > len(typed) and words[: len(typed)] == typed:
                yield words[len(typed)]

    def _call(self, tokens: Statement) -> tuple[Command | None, Statement]:
        """The innermost command, and what follows it."""
        for position in reversed(range(len(tokens))):
            if tokens[position].type == "COMMAND":
                return self._commands[tokens[position].text], tokens[position + 1 :]
        return None, tokens

    def _kind(self, tokens: Statement) -> Kind | None:
        """What the next word must be."""
        command, rest = self._call(tokens)
        if command is None:
            return FORMULA if tokens and tokens[0].type == "TARGET" else None
        if any(token.text == "where" for token in rest):
            return FORMULA
        if flags := [token.text for token in rest if token.type == "OPTION"]:
            return next((option.kind for option in command.options if option.flag == flags[-1]), None)
        depth = commas = 0
        for token in rest:
            depth = depth_after(token, depth)
            commas += token.text == "," and not depth
        return command.arguments[min(commas, len(command.arguments) - 1)].kind if command.arguments else None

    def _labels(self, name: Token) -> list[str]:
        reply = self._session.bindings.get(name.text)
        model = reply and unwrapped(reply.value)
        return [*map(quote, model.labels)] if isinstance(model, Classifier) else []

    def _values(self, left: Token) -> Iterable[str]:
        values = next((feature.values for feature in self._session.features(left.value)), ())
        return self._labels(left) or map(quote, islice(values, _MAX_VALUES))


def _open_brace(tokens: Statement) -> int | None:
    """The position of the innermost open bracket, if that is a brace."""
    opened: list[int] = []
    for position, token in enumerate(tokens):
        opened = [*opened, position][: depth_after(token, len(opened))]
    return opened[-1] if opened and tokens[opened[-1]].text == "{" else None


def _split(text: str) -> tuple[Statement, str]:
    """The last statement's finished tokens, and the word that is being typed."""
    tokens: Statement = []
    depth = 0
    for line in split_lines(text):
        tokens = tokens if depth else []
        for token in tokenize(line):
            depth = depth_after(token, depth)
            if token.text == ";":
                tokens = []
            else:
                tokens.append(token)
    if text.endswith("--"):
        return tokens[:-2], "--"
    if (
        tokens
        and tokens[-1].type in ("WORD", "OPTION", "PATH", "UNCLOSED")
        and text.endswith(tokens[-1].text)
    ):
        return tokens[:-1], tokens[-1].text
    return tokens, ""

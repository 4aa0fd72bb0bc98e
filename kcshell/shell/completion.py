"""Completion, from the commands' declarations and the session's names."""

from collections.abc import Iterable, Iterator, Mapping

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from kcshell.models.classifier import Classifier
from kcshell.shell.declarations import Command, Kind
from kcshell.shell.kinds import FILE, FORMULA
from kcshell.shell.parser import mark_commands
from kcshell.shell.script import Statement, depth_after, split_lines
from kcshell.shell.session import Session, unwrapped
from kcshell.shell.terminal import printable
from kcshell.shell.tokens import Token, quote, tokenize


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
        for word in dict.fromkeys(self._words(tokens, prefix)):
            if word.lstrip('"`').startswith(prefix.lstrip('"`')) and printable(word) == word:
                yield Completion(word, -len(prefix))

    def _words(self, tokens: Statement, prefix: str) -> Iterable[str]:
        command, _ = self._call(tokens)
        if command and prefix.startswith("--"):
            return (option.flag for option in command.options)
        if len(tokens) > 1 and tokens[-1].type == "COMPARATOR":
            return map(quote, self._values(tokens[-2]))
        words = [*self._command_words(tokens)]
        if kind := self._kind(tokens):
            words.extend(kind.offers(self._session))
        return words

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

    def _values(self, left: Token) -> Iterable[str]:
        reply = self._session.bindings.get(left.text)
        if reply and isinstance(model := unwrapped(reply.value), Classifier):
            return model.labels
        return next((feature.values for feature in self._session.features(left.value)), ())


def _split(text: str) -> tuple[Statement, str]:
    """The last statement's finished tokens, and the word that is being typed."""
    tokens: Statement = []
    depth = 0
    for line in split_lines(text):
        tokens = tokens if depth else []
        for token in tokenize(line):
            depth = depth_after(token, depth)
            tokens = [] if token.text == ";" else [*tokens, token]
    if text.endswith("--"):
        return tokens[:-2], "--"
    if (
        tokens
        and tokens[-1].type in ("WORD", "OPTION", "PATH", "UNCLOSED")
        and text.endswith(tokens[-1].text)
    ):
        return tokens[:-1], tokens[-1].text
    return tokens, ""

"""Declaring commands. Most are one typed function, which serves both Python and the shell.

Its signature gives the shell's arguments and options, and its docstring their help; `api.checks` says how
both are read. A parameter whose annotation has no `Kind` is for Python alone.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, ParamSpec, TypeVar, get_args, get_origin

from kcshell.api.checks import Parameter, checked, parameters
from kcshell.models.classifier import Classifier
from kcshell.reasoning.compiled import CompiledModel
from kcshell.reasoning.formulas import Formula
from kcshell.shell.commands.identifying import identifying
from kcshell.shell.evaluation.context import Context
from kcshell.shell.evaluation.declarations import Argument, Command, Handler, Kind, Option
from kcshell.shell.evaluation.kinds import FORMULA, GIVEN, MODEL, choice
from kcshell.shell.language.vocabulary import Gives
from kcshell.shell.session import Reply
from kcshell.shell.views.python import worded
from kcshell.shell.views.wording import spell
from kcshell.structures.posterior.averaging import Structures

P = ParamSpec("P")
T = TypeVar("T")


class Asked(NamedTuple):
    """A question and its answer. `words` spell the `values` of its arguments."""

    answer: Any
    words: Sequence[str]
    values: Sequence[Any]
    options: Mapping[str, Any]

    def reply(self, subject: str = "{0}", denial: str = "") -> Reply:
        """The templates name arguments by position, and options by name."""
        subject, denial = (each.format(*self.words, **self.options) for each in (subject, denial))
        return Reply(self.answer, subject, denial)

    def default_under(self) -> str:
        """Words for the answer's distribution, if that is the first argument's training table."""
        from kcshell.reasoning.auditing.policies import training_of

        model = self.values[0]
        if not isinstance(model, Classifier | Formula) or self.answer.under is not training_of(model):
            return ""
        return f"the training table of {'the model in ' if isinstance(model, Formula) else ''}{self.words[0]}"


def says(subject: str, denial: str = "") -> Callable[[Asked], Reply]:
    return lambda asked: asked.reply(subject, denial)


def seeded_unless(kind: type) -> Callable[[Context, "partial[object]"], object]:
    """For a function that needs no settings, and so uses up no seed, if its argument is of this kind."""
    return lambda context, call: call() if isinstance(call.args[0], kind) else call(**context.settings())


class Topic:
    """The commands of one module, under a heading of the help."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.commands: list[Command] = []
        self.functions: dict[str, Callable[..., object]] = {}

    def command(
        self,
        name: str,
        summary: str,
        *arguments: Kind | Argument,
        options: Sequence[Option] = (),
        examples: Sequence[str],
        gives: Gives = "value",
    ) -> Callable[[Handler], Handler]:
        """Declare `handler(context, *arguments, **options)`, a command that acts on the session."""
        declared = [Argument(each) if isinstance(each, Kind) else each for each in arguments]

        def register(handler: Handler) -> Handler:
            self.commands.append(
                Command(name, self.title, summary, declared, options, examples, gives, handler)
            )
            return handler

        return register

    def helper(self, function: Callable[P, T]) -> Callable[P, T]:
        """Declare a function of `kcshell` for which the shell has syntax of its own."""
        self.functions[function.__name__] = public = checked(function)
        return public

    def function(
        self,
        *examples: str,
        arguments: int = 1,
        gives: Gives = "value",
        reply: Callable[[Asked], Reply] = Asked.reply,
        name: str = "",
        summary: str = "",
        shell: Callable[[Context, "partial[Any]"], object] | None = None,
    ) -> Callable[[Callable[P, T]], Callable[P, T]]:
        """Declare a function of `kcshell` and its command. The `examples` run after `manual.PREAMBLE`.

        Its first `arguments` parameters are the command's arguments, and the rest its options. `reply` puts
        the question into words. `shell(context, call)` replaces the usual call with the session's settings.
        """

        def register(function: Callable[P, T]) -> Callable[P, T]:
            function = identifying(inspect.unwrap(function), arguments)
            declared = parameters(function)
            leading, names = declared[:arguments], {each.name for each in declared}

            def handler(context: Context, *values: object, **options: object) -> Reply:
                call = partial[Any](function, *values, **options)
                answer = (
                    shell(context, call) if shell else call(**_supplied(context, names - {*options}, values))
                )
                words = [*map(context.typed, range(len(values)))]
                return answer if isinstance(answer, Reply) else reply(Asked(answer, words, values, options))

            def finish(answer: object, bound: dict[str, Any]) -> object:
                if isinstance(answer, Reply):
                    return worded(answer)
                values = [
                    v for p in leading for v in (bound.get(p.name, ()) if p.many else [bound.get(p.name)])
                ]
                words = [*map(spell, values)]
                if sum(isinstance(value, Classifier | CompiledModel) for value in values) == 2:
                    words = ["the first model", "the second model"]
                condition = bound.get("common", {}).get("given")
                restrictions = () if condition is None else (spell(condition),)
                return worded(reply(Asked(answer, words, values, bound))._replace(restrictions=restrictions))

            first = (function.__doc__ or "").partition("\n")[0].removesuffix(".")
            self.command(
                name or function.__name__,
                summary or first[:1].lower() + first[1:],
                *(Argument(kind, not p.required, p.many) for p in leading if (kind := _kind(p))),
                options=[*filter(None, map(_option, declared[arguments:]))],
                examples=examples,
                gives=gives,
            )(handler)
            self.functions[function.__name__] = public = checked(function, finish)
            return public

        return register


def _supplied(context: Context, names: set[str], values: Sequence[object]) -> dict[str, object]:
    """The session's keywords for a function with these parameters. No assumption bears on structures."""
    keywords: dict[str, object] = {**context.settings()} if "seed" in names else {"budget": context.budget}
    if confidence := context.confidence or context.session.confidence:
        keywords["confidence"] = confidence
    if context.condition or not any(isinstance(value, Structures) for value in values):
        keywords["given"] = context.given
    return {name: value for name, value in keywords.items() if name in names}


def _kind(parameter: Parameter) -> Kind | None:
    *tags, base = parameter.tags
    if tagged := [tag for tag in tags if not isinstance(tag, str)]:
        return tagged[0] if isinstance(tagged[0], Kind) else None
    return (
        choice(*get_args(base))
        if get_origin(base) is Literal
        else {Formula: FORMULA, Classifier: MODEL}.get(base)
    )


def _option(parameter: Parameter) -> Option | None:
    if parameter.name == GIVEN.name:
        return GIVEN
    if (kind := _kind(parameter)) is None and parameter.tags[-1] is not bool:
        return None
    return Option(parameter.name, kind, parameter.meaning, parameter.many, parameter.required)

"""Checks the arguments of a public function against its annotations, and lists them in its docstring.

An annotation is a class in `_PLAIN`, a `Literal`, or `Annotated[T, check, "meaning"]`. It may be optional,
and a `Sequence` of any of these also takes one item alone. `**options` is an `Unpack` of a `TypedDict`.
"""

import inspect
import math
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache, wraps
from numbers import Real
from typing import Annotated, Any, Literal, NamedTuple, ParamSpec, TypeVar, get_args, get_origin

from kcshell.budget import Budget
from kcshell.display import Displayed
from kcshell.errors import KcshellError, in_python, suggestion
from kcshell.models.classifier import Classifier
from kcshell.reasoning.compiled import CompiledModel
from kcshell.reasoning.formulas import Formula

P = ParamSpec("P")
T = TypeVar("T")

_MEANING = re.compile(r"^(\w+): (.*)\n", re.MULTILINE)


class ValueCheck(NamedTuple):
    """A value that it `accepts` reaches the function as `convert` gives it."""

    expected: str
    accepts: Callable[[Any], object] = lambda _: True
    convert: Callable[[Any], object] = lambda value: value


def instance_of(expected: str, *types: type) -> ValueCheck:
    return ValueCheck(expected, lambda value: isinstance(value, types))


def number(expected: str = "a finite number", allows: Callable[[Any], bool] = lambda _: True) -> ValueCheck:
    def accepts(value: Any) -> bool:
        numeric = isinstance(value, Real | Decimal) and not isinstance(value, bool)
        return numeric and abs(value) < math.inf and allows(value)

    return ValueCheck(expected, accepts)


def whole(least: int = 0) -> ValueCheck:
    return number(f"a whole number, {least} or more", lambda n: n >= least and n % 1 == 0)._replace(
        convert=int
    )


def is_single(value: object) -> bool:
    return isinstance(value, str) or not isinstance(value, Iterable)


CELL = ValueCheck("one value", lambda value: is_single(value) and not isinstance(value, Displayed))
TOLERANCE = number("a number above 0 and at most 1", lambda eps: 0 < eps <= 1)._replace(convert=float)
SECONDS = ValueCheck(
    "a number of seconds above 0",
    lambda x: isinstance(x, Real) and not isinstance(x, bool) and float(x) > 0,
    float,
)
CONFIDENCE = number("a number between 0 and 1", lambda level: 0 < level < 1)._replace(convert=float)
_PLAIN = {
    bool: ValueCheck("True or False", lambda value: is_single(value) and value in (True, False), bool),
    str: instance_of("a name", str),
    Budget: ValueCheck(
        "a Budget of numbers, such as Budget(seconds=10)",
        lambda b: (
            isinstance(b, Budget) and all(isinstance(n, Real) and n == n for n in (b.seconds, b.memory))
        ),
    ),
    Classifier: instance_of("a model", Classifier),
    Formula: instance_of("a formula", Formula),
}


class Parameter(NamedTuple):
    """`tags` are the metadata of its annotation, and last its type. With `many` it is a sequence."""

    name: str
    tags: tuple[Any, ...]
    meaning: str
    many: bool
    nullable: bool
    required: bool

    @property
    def check(self) -> ValueCheck:
        for tag in self.tags:
            if isinstance(check := getattr(tag, "check", tag), ValueCheck):
                return check
        if get_origin(kind := self.tags[-1]) is Literal:
            words = get_args(kind)
            return ValueCheck(
                " or ".join(map(repr, words)), lambda word: isinstance(word, str) and word in words
            )
        return _PLAIN.get(kind, ValueCheck("any value"))

    @property
    def documentation(self) -> str:
        meaning = in_python(self.meaning) or self.check.expected
        return f"- `{self.name}`{' (one or more)' if self.many else ''}: {meaning}"

    def accept(self, value: Any) -> object:
        if value is None and self.nullable:
            return None
        if self.many:
            return tuple(map(self._one, [value] if is_single(value) or hasattr(value, "columns") else value))
        return self._one(value)

    def _one(self, value: object) -> object:
        check = self.check
        if isinstance(value, CompiledModel) and not check.accepts(value):
            value = value.model
        if value is not None and check.accepts(value):
            return check.convert(value)
        found = f"a {type(value).__name__}" if isinstance(value, Displayed) else reprlib.repr(value)
        message = f"{'each of ' if self.many else ''}`{self.name}` must be {check.expected}, not {found}"
        if "formula" in check.expected and isinstance(value, bool | Classifier):
            message += "; decides(model, label) is the formula of a decision"
        raise KcshellError(message)


@cache
def _parameter(name: str, annotation: Any, meaning: str, required: bool) -> Parameter:
    tags: list[Any] = []
    many = nullable = False
    while True:
        origin, parts = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            tags += parts[1:]
        elif origin in (Sequence, Iterable):
            many = True
        elif type(None) in parts and len(parts) == 2:
            nullable = True
        else:
            meaning = meaning or next((tag for tag in tags if isinstance(tag, str)), "")
            return Parameter(name, (*tags, annotation), meaning, many, nullable, required)
        annotation = parts[0]


@cache
def parameters(function: Callable[..., object]) -> tuple[Parameter, ...]:
    return tuple(_parameters(function))


def _parameters(function: Callable[..., object]) -> Iterator[Parameter]:
    """A line `name: meaning` in the docstring explains one. Those that start with _ are the shell's own."""
    meanings = dict(_MEANING.findall(inspect.getdoc(function) or ""))
    for name, each in inspect.signature(function).parameters.items():
        if each.kind is each.VAR_KEYWORD:
            for key, annotation in get_args(each.annotation)[0].__annotations__.items():
                yield _parameter(key, annotation, meanings.get(key, ""), False)
        elif not name.startswith("_"):
            found = _parameter(name, each.annotation, meanings.get(name, ""), each.default is each.empty)
            yield found._replace(many=True, required=False) if each.kind is each.VAR_POSITIONAL else found


def checked(
    function: Callable[P, T], finish: Callable[[Any, dict[str, Any]], Any] = lambda answer, _: answer
) -> Callable[P, T]:
    """The function with its arguments checked, and its errors in Python's words.

    `finish` gets its answer and the checked arguments, and gives the result.
    """
    signature, declared = inspect.signature(function), {each.name: each for each in parameters(function)}

    @wraps(function)
    def public(*args: Any, **keywords: Any) -> Any:
        try:
            for name in keywords.keys() - declared.keys():
                raise KcshellError(f"{function.__name__} takes no `{name}`{suggestion(name, declared)}")
            bound = signature.bind(*args, **keywords)
            for name, value in bound.arguments.items():
                if name in declared:
                    bound.arguments[name] = declared[name].accept(value)
                else:
                    options = ((key, declared[key].accept(each)) for key, each in value.items())
                    bound.arguments[name] = {key: each for key, each in options if each is not None}
            return finish(function(*bound.args, **bound.kwargs), bound.arguments)
        except KcshellError as error:
            error.args = (in_python(str(error)),)
            raise

    prose, prompt, example = _MEANING.sub("", inspect.getdoc(function) or "").partition(">>>")
    listed = "\n".join(each.documentation for each in declared.values())
    public.__doc__ = re.sub(r"\n{3,}", "\n\n", f"{prose}\n\n{listed}\n\n{prompt}{example}")
    return public

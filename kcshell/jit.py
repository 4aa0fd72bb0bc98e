"""How numba kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from kcshell.budget import on_first_compilation

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, keep the machine code on disk, and run without the GIL."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A few lines for inner loops, where a call that passes arrays would cost more than they do."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("kcshell."):
            while on_first_compilation:
                on_first_compilation.pop()()

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())

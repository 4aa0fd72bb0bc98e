"""Compiled kernels on disk, which are used only if they are whole and were made from the code in memory.

numba's own cache watches one source file, though machine code holds the helpers and constants of
others. Its index also names a numbered file before that is written, so after a full disk, or a race of
two processes, it can name old code or that for other types. Here each signature has a file of its own.
"""

import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, environment, serialize
from numba.core.runtime import rtsys
from numba.extending import is_jitted

from kcshell.sealed import read_sealed, write_sealed


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """numba chooses the folder, and converts machine code to data and back."""

    def __init__(self, kernel: Any) -> None:
        super().__init__(kernel.py_func)
        if not isinstance(getattr(self, "_cache_file", None), caching.IndexDataCacheFile):
            raise RuntimeError("this numba would keep its own files, which may be stale")
        self._cache_file = _SealedFiles(kernel, Path(self.cache_path))

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import its whole compiler, and SciPy. Machine code needs only the runtime."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # on a full disk, the kernel still runs
            super().save_overload(signature, compiled)


class _SealedFiles:
    """One kernel's files, in place of numba's index."""

    def __init__(self, kernel: Any, folder: Path) -> None:
        self.kernel, self.folder = kernel, folder

    def load(self, key: Any) -> Any:
        payload = read_sealed(self._path(key), self._sources())
        if payload is None:
            return None
        if b"_numba_hashsecret" in payload:  # the only symbols that numba defines with its compiler
            self.kernel.targetctx.refresh()
        return _Unpickler(io.BytesIO(payload)).load()

    def save(self, key: Any, compiled: Any) -> None:
        write_sealed(self._path(key), self._sources(), serialize.dumps(compiled))

    def _path(self, key: Any) -> Path:
        signature, processor, *_ = key
        function = self.kernel.py_func
        variant = repr((_described(signature), processor, sys.implementation.cache_tag))
        tag = sha256(variant.encode()).hexdigest()[:16]
        return self.folder / f"{function.__module__}.{function.__name__}-{tag}.nbc"

    def _sources(self) -> object:
        tools = numba.__version__, np.__version__, numba.config.BOUNDSCHECK
        return tools, *_ingredients(self.kernel, set())


class _Unpickler(pickle.Unpickler):
    """numba would import the module of each function that a kernel calls, for globals that it never reads."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return _environment if found is getattr(environment, "_rebuild_env", None) else found


def _environment(module: str, constants: list[Any], name: str) -> Any:
    made = environment.Environment({"__name__": module})
    made.consts[:], made.env_name = constants, name
    return environment.Environment._memo.setdefault(name, made)


def _described(kinds: Any) -> list[Any]:
    """numba's name for a named tuple leaves out the fields, whose order the machine code relies on."""
    return [(str(k), getattr(k, "fields", ()), _described(getattr(k, "types", ()))) for k in kinds]


def _ingredients(kernel: Any, seen: set[Any]) -> Iterator[object]:
    """Its options and bytecode, and the helpers, named tuples and constants that it names."""
    function = kernel.py_func
    seen.add(kernel)
    yield sorted(kernel.targetoptions.items()), function.__defaults__
    names: list[str] = []
    for code in _nested(function.__code__):
        constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
        yield code.co_code, code.co_names, code.co_varnames, constants
        names += code.co_names
    modules = [value for name in names if isinstance(value := function.__globals__.get(name), ModuleType)]
    for scope in (function.__globals__, *map(vars, modules)):
        for value in (scope[name] for name in names if name in scope):
            if is_jitted(value):
                yield value.py_func.__module__, value.py_func.__name__
                if value not in seen:
                    yield from _ingredients(value, seen)
            elif callable(value) or isinstance(value, ModuleType):
                yield getattr(value, "__name__", None), getattr(value, "_fields", None)
            else:
                yield (value.dtype, value.tolist()) if isinstance(value, np.ndarray) else value


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)

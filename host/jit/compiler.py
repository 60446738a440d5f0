"""Compiles plain functions and their callees with numba, and caches the result."""

import gc
import hashlib
import linecache
import os
import sys
import threading
from array import array
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from numba.extending import register_jitable
from platformdirs import user_cache_path

from .numba_internals import LinkOnlyCompiler, verify_cache
from .vectorised import UNCHECKED_OVERRIDES

# Bounds checks stay on. Nothing here allocates, so reference counting is disabled.
_OPTIONS: dict[str, Any] = {"boundscheck": True, "_nrt": False}
_compile_lock = threading.Lock()


def rebind_globals[Function: Callable[..., Any]](
    function: Function, convert: Callable[[Any], Any]
) -> Function:
    """Return a copy of `function` with `convert` applied to each global that it uses."""
    assert isinstance(function, FunctionType)
    scope = function.__globals__
    used = {name: convert(scope[name]) for name in function.__code__.co_names if name in scope}
    return FunctionType(function.__code__, {"__name__": function.__module__, **used})  # type: ignore[return-value]


class Compiler:
    """Compiles a function and all that it calls, replacing the keys of `overrides`."""

    def __init__(self, overrides: Mapping[Any, Any], description: str = "the simulator") -> None:
        self._overrides, self._description = {**UNCHECKED_OVERRIDES, **overrides}, description
        self._compiled: dict[FunctionType, Any] = {}
        # The cache is keyed on these, because numba does not detect a change in a callee's file.
        self._sources: set[str] = set()
        self._constants = [sys.version, numba.__version__]

    def _rebind_globals[Function: Callable[..., Any]](self, function: Function) -> Function:
        self._sources.add(function.__code__.co_filename)
        return rebind_globals(function, self._convert_global)

    def _get_cache_directory(self) -> Path:
        digest = hashlib.sha256(repr(self._constants).encode())
        for source in sorted(self._sources):
            digest.update("".join(linecache.getlines(source)).encode())
        return (
            Path(os.environ.get("FIELDSIDE_CACHE") or user_cache_path("fieldside"))
            / digest.hexdigest()[:16]
        )

    def _convert_global(self, value: Any) -> Any:
        if isinstance(value, int | float | tuple | array | bytes | bytearray):
            self._constants.append(repr(value))
        if isinstance(value, array | bytes | bytearray):
            return np.array(list(value), np.int32)  # signed: in numba, uint8 - uint8 wraps
        if not isinstance(value, FunctionType):
            return value
        if value not in self._compiled:
            clone = self._rebind_globals(self._overrides.get(value, value))
            options = _OPTIONS | {"boundscheck": value not in UNCHECKED_OVERRIDES}
            self._compiled[value] = register_jitable(pipeline_class=LinkOnlyCompiler, **options)(
                clone
            )
        return self._compiled[value]

    def _compile_cached(self, function: Any, decorator: Callable[..., Any]) -> Any:
        clone = self._rebind_globals(function)
        directory = self._get_cache_directory()
        # numba caches beside a function's file, and until that file is touched. With a placeholder,
        # the cache serves any copy of these sources, and a read-only one too.
        placeholder_path, checksum_path = (
            directory / "entry.py",
            directory / f"{function.__name__}.done",
        )
        clone.__code__ = clone.__code__.replace(co_filename=str(placeholder_path))
        with _compile_lock, FileLock(directory / "lock"), ExitStack() as stack:
            placeholder_path.open("a").close()
            if not stack.enter_context(verify_cache(clone, checksum_path)):
                print(f"Compiling {self._description}; later runs start at once.", file=sys.stderr)
            if gc.isenabled():  # numba allocates millions of long-lived objects
                stack.callback(gc.enable)
                gc.disable()
            return decorator(cache=True, **_OPTIONS)(clone)

    def compile_entry_point[Function: Callable[..., Any]](
        self, function: Function, *example_arguments: Any
    ) -> Function:
        """Compile `function`, or load it from the cache, for the types of `example_arguments`."""
        return self.compile_for_types(function, tuple(map(numba.typeof, example_arguments)))

    def compile_for_types[Function: Callable[..., Any]](
        self, function: Function, argument_types: tuple[Any, ...]
    ) -> Function:
        """Compile `function`, or load it from the cache, for these numba types."""
        decorator = partial(numba.njit, argument_types, nogil=True)
        compiled: Function = self._compile_cached(function, decorator)
        return compiled

    def compile_callback(self, function: Callable[..., int], *example_arguments: Any) -> Any:
        """Compile `function` as a C function, which compiled code calls at its `address`."""
        signature = numba.int64(*map(numba.typeof, example_arguments))
        return self._compile_cached(function, partial(numba.cfunc, signature))

"""Compilation of the few loops that run once per character or term."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

import numba
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, inline: Literal["never", "always"] = "never") -> Function:
    """Compile on first call, and keep the result on disk for the next process."""
    # numba notices a change to the function's own file alone, so the name in its cache tells the rest.
    if others := _files_called(function) - {function.__code__.co_filename}:
        function.__qualname__ += f"_{sum(map(_checksum, others)):x}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, inline=inline)(function))
    except RuntimeError:
        # A service account may have no folder to write to.
        return cast(Function, numba.njit(nogil=True, inline=inline)(function))


def inlined(function: Function) -> Function:
    """For helpers of a compiled loop: a real call would count references on every array passed."""
    return compiled(function, inline="always")


def _files_called(function: Callable[..., Any]) -> set[str]:
    """The files of a function and of the compiled functions that it reaches by their bare names."""
    named = map(function.__globals__.get, function.__code__.co_names)
    callees = [callee.py_func for callee in named if callee is not None and is_jitted(callee)]
    return {function.__code__.co_filename}.union(*map(_files_called, callees))


@cache
def _checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())

"""Compilation of the few loops that run once per character or term.

Never use `fastmath`: fresh and cached code then round differently, and two workers can disagree on a risk.
Compiled code is cached in `__pycache__` or `NUMBA_CACHE_DIR`. Several loops avoid branches on purpose, since
a wrong guess by the processor costs more than their work.
"""

import zlib
from collections.abc import Callable
from inspect import ismodule
from typing import Any, Literal, TypeVar, cast

import numba
import numpy as np
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

_CONSTANT = (int, float, tuple, np.generic, np.ndarray)


def compiled(function: Function, inline: Literal["never", "always"] = "never") -> Function:
    """Compile on first call, and keep the result on disk for the next process."""
    # numba notices a change to the function's own file alone. The name in its cache tells it of others.
    function.__qualname__ += f"_{_fingerprint(function):x}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, inline=inline)(function))
    except RuntimeError:
        # A service account may have no folder to write to.
        return cast(Function, numba.njit(nogil=True, inline=inline)(function))


def inlined(function: Function) -> Function:
    """For helpers of a compiled loop: a real call would count references on every array passed."""
    return compiled(function, inline="always")


def _fingerprint(function: Callable[..., Any]) -> int:
    """Of a function's code, and of the constants and the compiled functions that it names."""
    code, scope = function.__code__, function.__globals__
    modules = [own for own in map(scope.get, code.co_names) if ismodule(own)]
    scopes = [scope, *(vars(own) for own in modules if own.__name__.startswith(f"{__package__}."))]
    named = [own[name] for name in code.co_names for own in scopes if name in own]
    constants = [own for own in (*code.co_consts, *named) if isinstance(own, _CONSTANT)]
    callees = [_fingerprint(own.py_func) for own in named if is_jitted(own)]
    return zlib.crc32(repr((code.co_code, code.co_names, constants, callees)).encode())

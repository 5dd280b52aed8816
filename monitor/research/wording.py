"""Messages name the commands' options. A Python program is told the arguments that stand for them."""

import functools
import logging
import re
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from monitor.arguments import require
from monitor.errors import MonitorError, file_faults

P = ParamSpec("P")
T = TypeVar("T")
Note = Callable[[str], None]

log = logging.getLogger("monitor")

_FIELDS = re.compile(r'(?: ?--field "?\w+=[\w.]*(?<!\.)"?)+')
_OPTION = re.compile(r"(?<!\S)--([a-z][a-z-]+)(?: ([A-Z]+|chunk)\b)?")
_PLURALS = {"field": "fields", "policy": "policies"}


def in_python_words(text: str) -> str:
    """
    >>> in_python_words("Give --truth FILE, --protocol chunk or --field user=a.b --field text=c.")
    "Give truth=FILE, protocol='chunk' or fields={'user': 'a.b', 'text': 'c'}."
    """

    def fields(found: re.Match[str]) -> str:
        return " fields=" + str(dict(re.findall(r"(\w+)=([\w.]*)", found[0])))

    def argument(found: re.Match[str]) -> str:
        name = _PLURALS.get(found[1], found[1].replace("-", "_"))
        value = found[2]
        return f"{name}={value!r}" if value == "chunk" else f"{name}={value}" if value else name

    return _OPTION.sub(argument, _FIELDS.sub(fields, text))


def warn(text: str) -> None:
    """Where notes go by default. Python prints them on standard error, unless logging is set up otherwise."""
    log.warning(in_python_words(text))


def for_python(function: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(function)
    def reworded(*arguments: P.args, **named: P.kwargs) -> T:
        for name in named.keys() & {"progress", "note"}:
            require(named[name], Callable, name, "a function, or leave it out")
        try:
            with file_faults():
                return function(*arguments, **named)
        except MonitorError as error:
            raise MonitorError(in_python_words(str(error))) from error.__cause__

    return reworded

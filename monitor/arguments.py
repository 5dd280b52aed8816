"""Checks on what Python programs pass, so that a wrong type is refused by name and not far inside."""

import os
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

from monitor.errors import MonitorError

PathLike = str | os.PathLike[str]


def wrong(name: str, value: object, wanted: str) -> MonitorError:
    """Only a number or a short text is quoted back, since anything else may hold people's writings."""
    is_short = value is None or (isinstance(value, str | int | float) and len(str(value)) <= 40)
    what = repr(value) if is_short else f"of type {type(value).__name__}"
    return MonitorError(f"{name} is {what}. Give {wanted}.")


def as_path(value: object, name: str = "path") -> Path:
    """
    >>> as_path("a/b.csv").name
    'b.csv'
    >>> as_path(3)
    Traceback (most recent call last):
    monitor.errors.MonitorError: path is 3. Give a path, as a str or a Path.
    """
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise wrong(name, value, "a path, as a str or a Path")
    return Path(value)


def require(value: object, kinds: Any, name: str, wanted: str) -> None:
    if not isinstance(value, kinds):
        raise wrong(name, value, wanted)


def as_whole(value: object, name: str, least: int = 0, most: int = 10**9) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise wrong(name, value, f"a whole number from {least} to {most:,}")
    return int(value)


def as_list(value: Any, kinds: Any, name: str, wanted: str) -> list[Any]:
    """None is no item, and a lone item is a list of one.

    >>> as_list("erde@5", str, "policies", "names"), as_list(None, str, "policies", "names")
    (['erde@5'], [])
    """
    if value is None:
        return []
    is_many = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    items = list(value) if is_many and not isinstance(value, kinds) else [value]
    for item in items:
        if not isinstance(item, kinds):
            raise wrong(f"An item of {name}" if is_many else name, item, wanted)
    return items

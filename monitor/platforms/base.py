"""What a platform's module declares, and what all of them need to find their way in a record."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from monitor.errors import MonitorError
from monitor.messages import NoOneError, user_id

Record = dict[str, Any]

Found = list[Record] | None
"""For each writing in a record, its values under the names of `Writing`'s fields. Empty for a record that
is to be ignored, and None for one that is not this platform's."""

NO_ONE = "[deleted]"
"""The user to give for a deleted account's placeholder, which would pool many people."""


class Reader(NamedTuple):
    read: Callable[[Record], Found]
    """Gets the record's own keys in snake case. An error in looking a value up counts as None."""
    shapes: tuple[str, ...]
    """It is tried on a record that has all the keys of any one of these. Spaces part the keys."""


class Platform(NamedTuple):
    name: str
    title: str
    post: Reader
    """For a record that is itself one post."""
    envelope: Reader | None = None
    """For an event, a page or an export, which has its posts inside it."""
    deletions_name_no_author: bool = False
    takes_usual_names: bool = True
    """Whether a post's fields under the usual names, such as `author`, are its writer's."""


def at(value: Any, path: str) -> Any:
    """What lies at a dotted path, or None. A flattened record has the whole path as a key.

    >>> at({"a": [{"b": 1}]}, "a.0.b"), at({"a.b": 2}, "a.b"), at({"a": 3}, "a.b")
    (1, 2, None)
    """
    if isinstance(value, dict) and path in value:
        return value[path]
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def first(record: Any, *paths: str) -> Any:
    """The first value at any of these paths that is not null, NaN or empty."""
    for path in paths:
        value = at(record, path) if "." in path else record.get(path)
        if value is not None and value != "" and value == value:
            return value
    return None


def keyword(record: Record, key: str) -> str | None:
    """A field that holds one of a few fixed words, or None for a table's mark of a gap.

    >>> keyword({"type": "message "}, "type"), keyword({"type": "NA"}, "type")
    ('message', None)
    """
    return record[key].strip() if is_set(record.get(key)) else None


def is_set(value: Any) -> bool:
    """Whether a flag or a mark is there, in JSON or as a table spells it.

    >>> is_set("True"), is_set("1709632800"), is_set("FALSE"), is_set("NA"), is_set(0)
    (True, True, False, False, False)
    """
    if isinstance(value, str):
        return value.strip().lower() not in ("", "0", "0.0", "f", "false", "no", "na", "nan", "none", "null")
    return bool(value) and value == value


def named(platform: str, user: Any) -> str | None:
    """A user's id that no other platform's user has.

    >>> named("discord", 7.0), named("x", " wren"), named("x", None)
    ('discord:7', 'x:wren', None)
    """
    try:
        return f"{platform}:{user_id(user)}"
    except NoOneError:
        return NO_ONE
    except MonitorError:
        return None


def lines(*texts: str | None) -> str:
    return "\n".join(filter(None, texts))


def each(read: Callable[[Record], Found], items: Iterable[Any]) -> list[Record]:
    """The writings of a page or an export. An item that cannot be read is rejected, and costs no other."""
    found: list[Record] = []
    for item in items:
        values = attempt(read, item)
        found += [{}] if values is None else values
    return found


def attempt(read: Callable[[Record], Found], record: Any) -> Found:
    """A record that only looks like a platform's is left to the usual names, or to be rejected."""
    try:
        return read(record)
    except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, RecursionError):
        return None

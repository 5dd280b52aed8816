"""Finding a writing's values in a record, by the usual names or by a mapping."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from functools import lru_cache
from typing import Any, TypeVar

from monitor.errors import MonitorError
from monitor.messages import SPACES
from monitor.platforms.base import Record, at
from monitor.platforms.markup import html_text

# In order of preference. `post_id` is no id: in a table of comments it names the thread, and repeats.
# There, too, `post` is someone else's words or a number, so `comment` comes first.
USUAL_NAMES = {
    "user": ("user", "user_id", "author", "author_id", "username", "screen_name", "subject_id", "nick"),
    "text": ("text", "body", "selftext", "content", "full_text", "message", "comment", "post", "tweet"),
    "id": ("id", "writing_id", "comment_id", "message_id", "tweet_id"),
    "time": (
        *("time", "created_utc", "created_at", "timestamp", "datetime", "date"),
        *("ts", "created", "published_at", "posted_at", "sent_at"),
    ),
    "title": ("title",),
    "url": ("permalink", "url"),
    "action": ("action",),
    "score": ("score",),
    "label": ("label",),
}
MAPPABLE = (*USUAL_NAMES, "html")

T = TypeVar("T")
Keys = tuple[str, ...]
Sources = dict[str, list[str]]
"""For each field, the dotted paths that may hold it, best first."""

_REDDIT_TEXTS = ("body", "selftext")
# A record can have 60,000 fields, and the names of 256 such would fill a gigabyte.
_WIDE = 500
_SEPARATORS = re.compile(r"[\s_-]+")
_CLOCK = re.compile(r"\d\d?:\d\d")
_CLOCK_WITHOUT_COLON = re.compile(r"(\d{1,6})(?:\.0)?")
# As a spreadsheet holds a clock time.
_SHARE_OF_DAY = re.compile(r"0[.,]\d+")


def cached_by_keys(function: Callable[[Keys], T]) -> Callable[[Keys], T]:
    """A feed has few shapes, so what follows from a record's keys is worked out once."""
    usual, wide = lru_cache(maxsize=256)(function), lru_cache(maxsize=2)(function)
    return lambda keys: usual(keys) if len(keys) < _WIDE else wide(keys)


class Fields:
    """`paths` maps any of `MAPPABLE` to a dotted path, or to "" to ignore that field."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        self.paths = dict(paths)
        for name in self.paths:
            if name not in MAPPABLE:
                raise MonitorError(f'A writing has no field "{name}". Map any of {", ".join(MAPPABLE)}.')
        self._is_html = "html" in self.paths
        if self._is_html:
            if "text" in self.paths:
                raise MonitorError('"text" and "html" both give a writing\'s text. Map only one of them.')
            self.paths["text"] = self.paths.pop("html")
        self.sources = cached_by_keys(self._sources)

    def values(self, record: Record, sources: Sources) -> Record:
        """Each field's value as it was written. That of `time` is a list of the spellings to try."""
        values: Record = {}
        for name, paths in sources.items():
            if paths and name != "time":
                value = record.get(paths[0])
                # Most values are strings that begin with no space, and need no closer look.
                is_plain = type(value) is str and value[:1] not in SPACES
                values[name] = value if is_plain else first_filled(record, paths, name in ("text", "title"))
        if self._is_html and isinstance(values.get("text"), str):
            values["text"] = html_text(values["text"])
        times = [time for path in sources["time"] if (time := first_filled(record, [path])) is not None]
        values["time"] = _with_clock_joined(times) if len(times) > 1 else times
        return values

    def _sources(self, keys: Keys) -> Sources:
        by_name: dict[str, list[str]] = {}
        for key in keys:
            by_name.setdefault(plain_name(str(key)), []).append(key)

        def matching(names: Iterable[str]) -> list[str]:
            """The keys that spell any of `names`, in the order of the names, exact spellings first."""
            return [
                key for name in names for key in sorted(by_name.get(plain_name(name), ()), key=name.__ne__)
            ]

        sources = {}
        for name, usual in USUAL_NAMES.items():
            path = self.paths.get(name)
            if not path:
                sources[name] = matching(usual if path is None else ())
            else:
                first, dot, rest = path.partition(".")
                sources[name] = (matching([path]) or [key + dot + rest for key in matching([first])])[:1]
        # Falling back from one column to another could give one person two names, or take another's words.
        # Tables that mix Reddit's posts and comments need it, though: each row fills one of two columns.
        texts = sources["text"][:1] + [key for key in sources["text"][1:] if plain_name(key) in _REDDIT_TEXTS]
        return sources | {"user": sources["user"][:1], "id": sources["id"][:1], "text": texts}


def plain_name(name: str) -> str:
    """A column's name without its case and separators.

    >>> plain_name(" User ID") == plain_name("user_id") == plain_name("userId")
    True
    """
    return _SEPARATORS.sub("", name).casefold()


def first_filled(record: Record, paths: list[str], blank: bool = False) -> Any:
    """The first value that is not null, NaN or blank. With `blank`, a blank string is the last resort."""
    found = None
    for path in paths:
        value = record[path] if path in record else at(record, path)
        if type(value) is str:
            if value.strip(SPACES):
                return value
            if blank:
                found = value
        elif value is not None and value == value:
            return value
    return found


def _with_clock_joined(times: list[Any]) -> list[Any]:
    """A clock time means something only beside a date, and a whole time in another column is better."""
    clock, *others = times
    clock = str(clock).strip()
    if digits := _CLOCK_WITHOUT_COLON.fullmatch(clock):
        # Beside a date, 0900 and 090000 are nine o'clock, and not moments in 1970.
        clock = digits[1].zfill(6) if len(digits[1]) > 4 else f"{digits[1]:0>4}00"
        clock = f"{clock[:2]}:{clock[2:4]}:{clock[4:]}"
    elif _SHARE_OF_DAY.fullmatch(clock):
        clock = str(timedelta(seconds=min(round(float(clock.replace(",", ".")) * 86_400), 86_399))).zfill(8)
    elif not _CLOCK.match(clock):
        return times
    joined = [f"{str(date).removesuffix('.0')} {clock}" for date in others if _is_date(date)]
    return [own for own in others if not _is_date(own)] + joined


def _is_date(time: Any) -> bool:
    """Whether it is a date with no clock time."""
    if (digits := str(time).removesuffix(".0")).isdecimal():
        return len(digits) == len("YYYYMMDD")
    return isinstance(time, str) and not _CLOCK.search(time)

"""What every format's reader hands over, and the notes on what it could not use."""

from collections.abc import Collection
from itertools import islice
from pathlib import Path

from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.records import BadRecord, Record

Entry = tuple[int, Record | Writing | BadRecord]
"""A record, or why there is none, and its place: a line, or its number in a JSON list."""

MOST_NAMED = 10


class NoWritings(MonitorError):  # noqa: N818
    """The file is of another kind. That is a fault if it was named, and a note if it lay in a folder."""

    def __init__(self, path: Path, cause: str, way_out: str) -> None:
        super().__init__(f"{path}: {cause}. {way_out}")
        self.cause = cause


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "user"), counted(1200, "user")
    ('1 user', '1,200 users')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Collection[object], total: int | None = None) -> str:
    """The first few names, and how many more there are.

    >>> some_of(range(12))
    '0, 1, 2, 3, 4, 5, 6, 7, 8, 9 and 2 more'
    """
    more = (total or len(names)) - MOST_NAMED
    return ", ".join(map(str, islice(names, MOST_NAMED))) + (f" and {more:,} more" if more > 0 else "")

"""What every format's reader hands over, and the notes on what it could not use."""

from collections import Counter
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.records import BadRecord, Record

Entry = tuple[int, Record | Writing | BadRecord | None]
"""A line number or a position in a JSON list, and the record there. None stands for an ignored record."""

MOST_NAMED = 10


class NoWritings(MonitorError):  # noqa: N818
    """The file is of another kind. That is a fault if it was named, and a note if it lay in a folder."""

    def __init__(self, path: Path, cause: str, way_out: str) -> None:
        super().__init__(f"{path}: {cause}. {way_out}")
        self.cause = cause


class Incidents:
    """The records that were skipped, or kept with a blemish, and their first few places."""

    def __init__(self) -> None:
        self.reasons: Counter[str] = Counter()
        """Those of the present file."""
        self.first: dict[str, str] = {}
        """The place and the cause of each reason's first record in the present file."""
        self._counts: Counter[tuple[str, str]] = Counter()
        self._places: dict[tuple[str, str], list[str]] = {}
        self._name = self._unit = ""

    def enter(self, path: Path, unit: str) -> None:
        self.reasons, self.first, self._name, self._unit = Counter(), {}, path.name, unit

    def add(self, outcome: str, reason: str, cause: str, place: int) -> None:
        self.reasons[reason] += 1
        self.first.setdefault(reason, f"{self._unit} {place}: {cause}")
        self._counts[outcome, cause] += 1
        if len(places := self._places.setdefault((outcome, cause), [])) < MOST_NAMED:
            places.append(f"{self._name} {self._unit} {place}")

    def notes(self) -> list[str]:
        return [
            f"{outcome} {counted(count, 'record')} where {cause}: {some_of(places, count)}."
            for ((outcome, cause), count), places in zip(
                self._counts.items(), self._places.values(), strict=True
            )
        ]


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

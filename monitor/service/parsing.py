"""One partition's records as writings and rejects, each with its offset."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from monitor.messages import Writing
from monitor.records import BadRecord, RecordParser
from monitor.service.sources.base import NO_VALUE, Stretch


class Parsed(NamedTuple):
    stretch: Stretch
    offsets: Sequence[int]
    arrivals: Sequence[float]
    writings: list[Writing]
    bad: list[tuple[int, str]]

    @property
    def partition(self) -> int:
        """Its row in the store's table of progress."""
        return self.stretch.end.id

    def since(self, counted: int) -> "Parsed":
        """Another worker may have counted some, or this one in a commit whose answer was lost."""
        if counted <= self.stretch.start:
            return self
        first = bisect_left(self.offsets, counted)
        bad = [(offset, reason) for offset, reason in self.bad if offset >= counted]
        return Parsed(self.stretch, self.offsets[first:], self.arrivals[first:], self.writings[first:], bad)


def parse(stretch: Stretch, parser: RecordParser) -> Parsed:
    writings, bad = [], []
    taken = parser.take_plain([None if isinstance(value, str) else value for value in stretch.values])
    for offset, given, value in zip(stretch.offsets, stretch.values, taken, strict=True):
        if type(value) is Writing:
            writings.append(value)
        elif isinstance(value, bytes):
            try:
                writings.append(parser.parse(value))
            except BadRecord as error:
                bad.append((offset, error.reason))
        else:
            bad.append((offset, given if isinstance(given, str) else NO_VALUE))
    offsets, arrivals = stretch.offsets, stretch.arrivals
    if bad:
        skipped = {offset for offset, _ in bad}
        arrivals = [at for offset, at in zip(offsets, arrivals, strict=True) if offset not in skipped]
        offsets = [offset for offset in offsets if offset not in skipped]
    return Parsed(stretch, offsets, arrivals, writings, bad)

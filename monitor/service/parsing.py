"""One partition's records as writings and rejects, each with its offset."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from monitor.messages import Writing
from monitor.records import BadRecord, RecordParser
from monitor.service.sources.base import NO_VALUE, RecordRange


class Parsed(NamedTuple):
    record_range: RecordRange
    offsets: Sequence[int]
    arrivals: Sequence[float]
    writings: list[Writing]
    bad: list[tuple[int, str]]
    ignored: list[int]
    """The offsets of likes, reposts and the like."""

    @property
    def partition(self) -> int:
        """Its row in the store's table of progress."""
        return self.record_range.end.id

    def since(self, counted: int) -> "Parsed":
        """Another worker may have counted some, or this one in a commit whose answer was lost."""
        if counted <= self.record_range.start:
            return self
        first = bisect_left(self.offsets, counted)
        bad = [(offset, reason) for offset, reason in self.bad if offset >= counted]
        ignored = self.ignored[bisect_left(self.ignored, counted) :]
        return Parsed(
            self.record_range,
            self.offsets[first:],
            self.arrivals[first:],
            self.writings[first:],
            bad,
            ignored,
        )


def parse(record_range: RecordRange, parser: RecordParser) -> Parsed:
    """A record may hold several writings, which then share its offset."""
    taken = parser.take_plain([None if isinstance(value, str) else value for value in record_range.values])
    if len(writings := [value for value in taken if type(value) is Writing]) == len(taken):
        return Parsed(record_range, record_range.offsets, record_range.arrivals, writings, [], [])
    offsets, arrivals, writings, bad, ignored = [], [], [], [], []
    for offset, arrival, given, value in zip(
        record_range.offsets, record_range.arrivals, record_range.values, taken, strict=True
    ):
        if value is None:
            bad.append((offset, given if isinstance(given, str) else NO_VALUE))
            continue
        found = parser.read_raw(value) if isinstance(value, bytes) else [value]
        if not found:
            ignored.append(offset)
        for own in found:
            if isinstance(own, BadRecord):
                bad.append((offset, own.reason))
            else:
                offsets.append(offset)
                arrivals.append(arrival)
                writings.append(own)
    return Parsed(record_range, offsets, arrivals, writings, bad, ignored)

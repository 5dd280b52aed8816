"""How far a worker is behind the ends of its partitions."""

import math
import time

from kafka import OffsetAndMetadata, TopicPartition

from monitor.service.kafka.reader import STALE_SECONDS, Reader
from monitor.service.kafka.topics import Topics
from monitor.service.store.progress import Position

ENDS_SECONDS = 10

Positions = dict[TopicPartition, Position]


class Lag:
    def __init__(self, reader: Reader, topics: Topics) -> None:
        self._reader, self._topics = reader, topics
        self._ends: dict[TopicPartition, int] = {}
        self._reported: Positions = {}
        self._records = 0
        self._fresh_until = self._ends_at = self._report_at = 0.0

    def records(self) -> float:
        """An outdated figure above 0 is still a lower bound. An outdated 0 says nothing, so it gives NaN."""
        return self._records if self._records or time.monotonic() < self._fresh_until else math.nan

    def end(self, place: TopicPartition) -> int:
        """The partition's end, as the broker last gave it."""
        return max(self._reader.consumer.highwater(place) or 0, self._ends.get(place, 0))

    def caught_up(self, positions: Positions) -> bool:
        """A busy feed always has new records, so it is enough to reach the ends that `report` last saw."""
        places = positions.items()
        return bool(places) and all(at.offset >= self._ends.get(place, math.inf) for place, at in places)

    def expire_ends(self) -> None:
        """Have the next report ask the broker for the ends."""
        self._ends_at = 0.0

    def report(self, positions: Positions) -> None:
        """Measure the lag, and tell Kafka the offsets. Kafka's copy is only for other tools to watch."""
        if time.monotonic() >= self._ends_at:
            # Asked apart from fetching, so that a partition that is not being fetched shows as lag.
            self._ends |= self._topics.ends_if_quick(positions)
            self._ends_at = time.monotonic() + ENDS_SECONDS
        self._records = sum(max(0, self.end(place) - at.offset) for place, at in positions.items())
        self._fresh_until = time.monotonic() + STALE_SECONDS if self._reader.in_touch else 0
        if positions != self._reported and time.monotonic() >= self._report_at:
            self._reported, self._report_at = dict(positions), time.monotonic() + 1
            offsets = {place: OffsetAndMetadata(at.offset, "", -1) for place, at in positions.items()}
            self._reader.consumer.commit_async(offsets)

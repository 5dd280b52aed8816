"""The one hook into kafka-python's private fetching and decoding. Tests hold it to what kcat reads.

Left alone, the client unpacks any amount in one poll, stops a partition for good at a damaged batch or an
empty control batch, and does not tell a quiet partition from a broker that never answers.
"""

import logging
import struct
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any

from kafka import TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError

from monitor.records import BadRecord
from monitor.service.kafka.batches import Record, RecordSlice, record_slices, warm_up
from monitor.service.kafka.unpacking import MOST_UNPACKED_BYTES
from monitor.service.sources.base import BAD_BATCH, BATCH_TOO_LARGE

log = logging.getLogger(__name__)

POLL_BYTES = 4 << 20
# Damage on the way differs from fetch to fetch. The same damage this many times is on the broker's disk.
MOST_TRIES = 3
CAUSES = {
    BATCH_TOO_LARGE: f"unpacks to over {MOST_UNPACKED_BYTES >> 20} MiB. Send them again in smaller batches",
    BAD_BATCH: "is damaged. Check the broker's disk, and send them again",
}


class BoundedFetcher(Fetcher):  # type: ignore[misc]
    """Makes a `read_committed` consumer's polls return `Record`s, about `POLL_BYTES` of them at most."""

    header: bytes
    room: int
    """The bytes that this poll may still take."""
    damage: dict[TopicPartition, tuple[int, int]]
    """A hash of each partition's last batch that failed its checksum, and how often it came."""
    heard: deque[TopicPartition]
    """The partitions that a broker has answered for, with records or without. The reader empties it."""

    @classmethod
    def install(cls, consumer: Any, header: str = "") -> "BoundedFetcher":
        warm_up()
        fetcher: BoundedFetcher = consumer._fetcher
        fetcher.__class__ = cls
        fetcher.PartitionRecords = partial(_Fetched, fetcher)
        fetcher.header, fetcher.damage, fetcher.heard = header.encode(), {}, deque()
        return fetcher

    @property
    def backed_up(self) -> bool:
        """Whether answers wait to be read. The client asks for nothing more until they are."""
        return bool(self._completed_fetches)

    def fetched_records(self, *arguments: Any, **options: Any) -> Any:
        self.room = POLL_BYTES
        return super().fetched_records(*arguments, **options)

    def _append(self, drained: Any, part: Any, most: int, update_offsets: bool) -> int:
        taken: int = super()._append(drained, part, most, update_offsets)
        # The client ends a poll only when it has counted enough records.
        return taken if self.room > 0 else most

    def _handle_fetch_response(self, node: Any, asked: Any, sent_at: float, response: Any) -> None:
        super()._handle_fetch_response(node, asked, sent_at, response)
        if not response.error_code:
            # An answer leaves out the partitions that have no news.
            failed = {
                TopicPartition(topic.topic, each.partition_index)
                for topic in response.responses
                for each in topic.partitions
                if each.error_code
            }
            self.heard.extend(asked.keys() - failed)


class _Fetched(Fetcher.PartitionRecords):  # type: ignore[misc]
    """One partition's share of one answer."""

    next_fetch_offset: int

    def __init__(
        self, fetcher: BoundedFetcher, offset: int, place: Any, batches: Any, **options: Any
    ) -> None:
        super().__init__(offset, place, batches, **options)
        self._fetcher, self._slices = fetcher, self._read(batches)
        self._ready: list[Record] = []

    def drain(self) -> None:
        super().drain()
        # The generator refers back to this object, and would keep its batch until the next collection.
        self._slices = iter(())

    def take(self, n: int) -> list[Record]:
        self._fetcher.heard.append(self.topic_partition)
        records: list[Record] = []
        while len(records) < n and self._fetcher.room > 0:
            if not self._ready:
                if (part := next(self._slices, None)) is None:
                    self.drain()
                    break
                self._fetcher.room -= part.size
                self._ready = part.records
                # A fetch starts with the whole batch that holds its offset.
                if self._ready[0][0] < self.next_fetch_offset:
                    self._ready = [each for each in self._ready if each[0] >= self.next_fetch_offset]
                    continue
            wanted = n - len(records)
            records += self._ready[:wanted]
            del self._ready[:wanted]
            self.next_fetch_offset = records[-1][0] + 1
        return records

    def _read(self, batches: Any) -> Iterator[RecordSlice]:
        for batch in batches:
            if not batch.validate_crc():
                last = _last_offset_at_least(batch)
                if last < self.next_fetch_offset and batches.has_next():
                    continue
                if self._is_damaged_on_disk(batch):
                    yield self._refuse(batch, last, BAD_BATCH)
                # It may have been a marker, so only a new fetch can tell which transactions are aborted.
                return
            last = batch.base_offset
            if batch.magic >= 2:
                last, self.leader_epoch = batch.last_offset, batch.leader_epoch
            try:
                if (batch.magic < 2 or self._is_committed_data(batch)) and last >= self.next_fetch_offset:
                    yield from record_slices(batch, memoryview(batch._buffer), self._fetcher.header)
            except BadRecord as error:
                yield self._refuse(batch, last, error.reason)
            except (CorruptRecordError, struct.error):
                yield self._refuse(batch, last, BAD_BATCH)
            # Compaction can leave a batch that ends after its last record.
            self.next_fetch_offset = max(self.next_fetch_offset, last + 1)

    def _is_committed_data(self, batch: Any) -> bool:
        if batch.has_producer_id():
            self._consume_aborted_transactions_up_to(batch.last_offset)
            # The cleaner takes the marker out of a control batch, and can leave the batch.
            if batch.records_count and self._contains_abort_marker(batch):
                self.aborted_producer_ids.discard(batch.producer_id)
            elif self._is_batch_aborted(batch):
                return False
        return not batch.is_control_batch

    def _is_damaged_on_disk(self, batch: Any) -> bool:
        damage = hash(bytes(batch._buffer))
        before, tries = self._fetcher.damage.get(self.topic_partition, (None, 0))
        tries = tries + 1 if before == damage else 1
        self._fetcher.damage[self.topic_partition] = damage, tries
        return tries >= MOST_TRIES

    def _refuse(self, batch: Any, last: int, reason: str) -> RecordSlice:
        """One reject stands for the batch. It is at the last offset, so that storing it passes them all."""
        first = max(batch.base_offset, self.next_fetch_offset) if batch.magic >= 2 else self.next_fetch_offset
        last = max(first, last)
        message = "Offsets %d to %d of %s, partition %d, are rejected: their batch %s."
        log.error(message, first, last, *self.topic_partition, CAUSES[reason])
        # Refusing can take as long as unpacking, so it ends the poll.
        return RecordSlice([(last, -1, reason)], POLL_BYTES)


def _last_offset_at_least(damaged: Any) -> int:
    """Two fields tell a batch's length. If one is damaged, the smaller passes over no other batch."""
    more = min(damaged.last_offset_delta, damaged.records_count - 1) if damaged.magic >= 2 else 0
    return int(damaged.base_offset + max(more, 0))

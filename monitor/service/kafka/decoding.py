"""Takes from fetched batches only what a worker needs: each record's offset, timestamp and value.

kafka-python decodes headers too, and one whose name is not UTF-8 stops its partition for good. Skipping them
and the key also halves the cost of consuming. This leans on the client's internals, which tests pin down.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError

from monitor.arrays import Flags, Ints
from monitor.compiled import compiled, inlined

Record = tuple[int, int, bytes | None]
"""An offset, a timestamp in milliseconds or -1, and a value."""


def decode_values_only(consumer: Any) -> None:
    """Make a `read_committed` consumer's polls return `Record`s."""
    # Compiled now, and not on the client's I/O thread, where it would hold up heartbeats.
    _locate(np.frombuffer(b"", np.uint8), 0, 0)
    consumer._fetcher.PartitionRecords = _PartitionRecords


class _PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    def take(self, n: int | None = None) -> list[Record]:
        records: list[Record] = super().take(n)
        if records:
            self.next_fetch_offset: int = max(self.next_fetch_offset, records[-1][0] + 1)
        return records

    def _maybe_skip_record(self, record: Record) -> bool:
        return bool(record[0] < self.fetch_offset)

    def _unpack_records(self, place: Any, batches: Any, *deserializers: Any) -> Iterator[Record]:
        return chain.from_iterable(self._by_batch(batches))

    def _by_batch(self, batches: Any) -> Iterator[Iterable[Record]]:
        while (batch := batches.next_batch()) is not None:
            if not batch.validate_crc():
                raise CorruptRecordError
            if batch.magic < 2:
                yield [(old.offset, old.timestamp or -1, old.value) for old in batch]
                continue
            self.leader_epoch = batch.leader_epoch
            if self._is_committed_data(batch):
                yield _records(batch)
            # Compaction can leave a batch that ends after its last record.
            self.next_fetch_offset = batch.next_offset
        self.drain()

    def _is_committed_data(self, batch: Any) -> bool:
        if batch.has_producer_id():
            self._consume_aborted_transactions_up_to(batch.last_offset)
            if self._contains_abort_marker(batch):
                self.aborted_producer_ids.discard(batch.producer_id)
            elif self._is_batch_aborted(batch):
                return False
        return not batch.is_control_batch


def _records(batch: Any) -> Iterable[Record]:
    batch._maybe_uncompress()
    data = bytes(batch._buffer)
    if not 0 <= batch._num_records <= len(data):
        raise CorruptRecordError
    whole, fields = _locate(np.frombuffer(data, np.uint8), batch._pos, batch._num_records)
    if not whole:
        raise CorruptRecordError
    fields[0] += batch.base_offset
    appended = batch.timestamp_type == batch.LOG_APPEND_TIME
    fields[1] = batch.max_timestamp if appended else fields[1] + batch.first_timestamp
    offsets, timestamps, starts, ends = fields.tolist()
    values = [data[start:end] if end >= start else None for start, end in zip(starts, ends, strict=True)]
    return zip(offsets, timestamps, values, strict=True)


@inlined
def _varint(data: Flags, at: int) -> tuple[int, int]:
    """A zigzag number and the position after it, which is past the data's end if the number is cut off."""
    value = shift = 0
    while 0 <= at < len(data) and shift < 64:
        value |= (data[at] & 0x7F) << shift
        if data[at] < 0x80:
            return (value >> 1) ^ -(value & 1), at + 1
        at, shift = at + 1, shift + 7
    return 0, len(data) + 1


@compiled
def _locate(data: Flags, start: int, count: int) -> tuple[bool, Ints]:
    """Whether the batch is whole, and in four rows its records' offset and time deltas and value bounds.

    A record is its length, an unused byte, two deltas, its key, its value and then its headers.
    """
    fields = np.empty((4, count), np.int64)
    for record in range(count):
        length, start = _varint(data, start)
        fields[1, record], at = _varint(data, start + 1)
        fields[0, record], at = _varint(data, at)
        key_size, at = _varint(data, at)
        size, at = _varint(data, at + max(key_size, 0))
        fields[2, record], fields[3, record] = at, at + size
        start += length
        if not at + max(size, 0) <= start <= len(data):
            return False, fields
    return True, fields

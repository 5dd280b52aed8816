"""Reads records out of one Kafka batch, some at a time: each one's offset, timestamp and value.

kafka-python decodes every header too, and stops for good at one whose name is not UTF-8. Skipping them and
the key also halves the cost of consuming.
"""

import struct
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from kafka.record import MemoryRecords

from monitor.arrays import Flags, Ints
from monitor.compiled import compiled, inlined
from monitor.records import MAX_RECORD_BYTES, BadRecord
from monitor.service.kafka.unpacking import unpack
from monitor.service.sources.base import BAD_BATCH

Record = tuple[int, int, bytes | str | None]
"""An offset, a timestamp in milliseconds or -1, and a value. A `str` is the reason that it was not read."""

SLICE_RECORDS, SLICE_BYTES = 1000, 1 << 20
_NULL, _TOO_LARGE = -1, -2
_UNREAD = {_NULL: None, _TOO_LARGE: "too_large"}


class RecordSlice(NamedTuple):
    records: list[Record]
    size: int
    """The unpacked bytes that they took, with their keys and headers."""


def warm_up() -> None:
    """Compile now, since doing it in a poll would hold up the consumer's heartbeats."""
    _locate(b"", 0, 0, b"", 0, 0, 0)


def record_slices(batch: Any, raw: memoryview, header: bytes) -> Iterator[RecordSlice]:
    """The records in `raw`, the bytes of `batch`. Raises `BadRecord` for a bad batch.

    With a `header`, its value stands in for each record's own.
    """
    if batch.magic < 2:
        yield from () if header else _old_format(batch, raw)
        return
    data = unpack(batch.compression_type, bytes(raw[batch.HEADER_STRUCT.size :]))
    appended = batch.timestamp_type == batch.LOG_APPEND_TIME
    bases = batch.base_offset, batch.max_timestamp if appended else batch.first_timestamp, int(not appended)
    start, left = 0, batch.records_count
    while left > 0:
        after, fields = _locate(data, start, min(left, SLICE_RECORDS), header, *bases)
        if after < 0:
            raise BadRecord(BAD_BATCH)
        records: list[Record] = [
            (offset, timestamp, data[at:end] if end >= 0 else _UNREAD[end])
            for offset, timestamp, at, end in zip(*fields.tolist(), strict=False)
        ]
        yield RecordSlice(records, after - start)
        start, left = after, left - fields.shape[1]


def _old_format(batch: Any, raw: memoryview) -> Iterator[RecordSlice]:
    """Brokers before 4.0 can hold these. A packed one is a message whose value is more messages."""
    messages, shift = bytes(raw), 0
    if batch.compression_type:
        # The key and then the value end a message, each after its size in four bytes.
        key_at = batch.KEY_OFFSET_V1 if batch.magic else batch.KEY_OFFSET_V0
        (key_size,) = struct.unpack_from(">i", raw, key_at)
        messages = unpack(batch.compression_type, messages[key_at + 4 + max(key_size, 0) + 4 :])
        # The outer message has the offset of the last inner one.
        shift = sum(batch.base_offset - last.base_offset for last in deque(MemoryRecords(messages), 1))
    # The time at which the broker appended it, if it has one, is the field before the key.
    appended = struct.unpack_from(">q", raw, batch.KEY_OFFSET_V0)[0] if batch.timestamp_type else None
    for message in MemoryRecords(messages):
        for old in message:
            yield RecordSlice(
                [(old.offset + shift, appended or old.timestamp or -1, old.value)], message.size_in_bytes
            )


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


@inlined
def _field(data: Flags, at: int) -> tuple[int, int, int]:
    """Where a field's bytes start, their number or -1 for null, and the position after them."""
    size, at = _varint(data, at)
    return at, size, at + min(max(size, 0), len(data))


@compiled
def _locate(
    records: bytes, start: int, count: int, header: bytes, first_offset: int, first_time: int, timed: int
) -> tuple[int, Ints]:
    """The position after some records, or -1 if one is broken, and four rows with a column for each.

    The rows are the offset, the time, and the value's start and end. A record is its length, an unused byte,
    the deltas of its time and its offset, its key, its value and then its headers. Unless `timed`, every
    record has the first one's time.
    """
    data, sought = np.frombuffer(records, np.uint8), np.frombuffer(header, np.uint8)
    fields = np.empty((4, count), np.int64)
    full = start + SLICE_BYTES
    for record in range(count):
        if start >= full:
            return start, fields[:, :record].copy()
        length, start = _varint(data, start)
        time, at = _varint(data, start + 1)
        offset, at = _varint(data, at)
        _, _, at = _field(data, at)
        value, size, at = _field(data, at)
        start += length
        if len(sought):
            size = -1
            _, at = _varint(data, at)
            while at < min(start, len(data)):
                name, name_size, at = _field(data, at)
                other, other_size, at = _field(data, at)
                if name_size == len(sought) and np.array_equal(data[name : name + name_size], sought):
                    value, size = other, other_size
        if not at <= start <= len(data):
            return -1, fields
        end = _NULL if size < 0 else _TOO_LARGE if size > MAX_RECORD_BYTES else value + size
        fields[0, record], fields[1, record] = first_offset + offset, first_time + time * timed
        fields[2, record], fields[3, record] = value, end
    return start, fields

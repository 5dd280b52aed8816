"""Reads the headers of the alerts topic, on which other programs may have left records of any kind."""

import time
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from kafka import TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecordBatch
from kafka.record.util import decode_varint

from monitor.service.kafka.clients import REQUEST_SECONDS, Cluster, discard
from monitor.service.outage import OutageError


def header_values(
    cluster: Cluster,
    name: str,
    starts: Mapping[TopicPartition, int],
    ends: Mapping[TopicPartition, int] | None = None,
    may_go_on: Callable[[], bool] = lambda: True,
) -> set[bytes]:
    """The values of one header in committed records, by default up to the first open transaction."""
    values: set[bytes] = set()
    if not starts:
        return values
    consumer = cluster.consumer(fetch_max_wait_ms=100)
    try:
        consumer._fetcher.PartitionRecords = _PartitionRecords
        consumer.assign(list(starts))
        for place, start in starts.items():
            consumer.seek(place, start)
        ends = ends or consumer.end_offsets(list(starts))
        for _ in _until_read(cluster, consumer, ends, may_go_on):
            for records in consumer.poll(100, max_records=5000).values():
                values.update(
                    value for each in records for key, value in each.headers if key == name and value
                )
    finally:
        discard(consumer)
    return values


def _until_read(
    cluster: Cluster, consumer: Any, ends: Mapping[TopicPartition, int], may_go_on: Callable[[], bool]
) -> Iterator[None]:
    """Yields while a position is short of its end. Records that are skipped are progress too."""
    before, deadline = None, 0.0
    while True:
        positions = {place: consumer.position(place, 1000) or 0 for place in ends}
        unread = {place: position for place, position in positions.items() if position < ends[place]}
        if not unread:
            return
        if unread != before:
            before, deadline = unread, time.monotonic() + REQUEST_SECONDS
        if time.monotonic() > deadline or not may_go_on():
            raise OutageError("kafka", f"{cluster.name}: {min(unread).topic} cannot be read to its end.")
        yield


class _Batch(DefaultRecordBatch):  # type: ignore[misc]
    """Skips a record whose header name is not UTF-8. No store writes one, and the client stops at it."""

    _pos: int

    def __next__(self) -> Any:
        while True:
            try:
                return super().__next__()
            except CorruptRecordError as error:
                if not isinstance(error.__context__, UnicodeDecodeError):
                    raise
            length, start = decode_varint(self._buffer, self._pos)
            self._pos = start + length
            self._next_record_index += 1


class _PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _unpack_records(self, place: Any, batches: Any, *deserializers: Any) -> Any:
        def next_batch() -> Any:
            batch = batches.next_batch()
            return _Batch(batch._buffer) if isinstance(batch, DefaultRecordBatch) else batch

        return super()._unpack_records(place, SimpleNamespace(next_batch=next_batch), *deserializers)

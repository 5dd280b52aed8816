"""Reads the headers of the alerts topic, on which other programs may have left records of any kind."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from typing import Any

from kafka import TopicPartition

from monitor.service.kafka.clients import REQUEST_SECONDS, SILENCE_SECONDS, Cluster
from monitor.service.kafka.reader import Reader
from monitor.service.outage import OutageError


def header_values(
    cluster: Cluster,
    name: str,
    starts: Mapping[TopicPartition, int],
    ends: Mapping[TopicPartition, int] | None = None,
    may_go_on: Callable[[], bool] = lambda: True,
) -> Iterator[bytes]:
    """The values of one header in committed records, by default up to the first open transaction."""
    if not starts:
        return
    with closing(Reader(cluster, name, fetch_max_wait_ms=100)) as reader:
        reader.consumer.assign(list(starts))
        for place, start in starts.items():
            reader.consumer.seek(place, start)
        ends = ends or reader.consumer.end_offsets(list(starts), timeout_ms=REQUEST_SECONDS * 1000)
        for _ in _until_read(cluster, reader.consumer, ends, may_go_on):
            for records in reader.poll(100, 5000).values():
                yield from (value for _, _, value in records if value and isinstance(value, bytes))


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
            before, deadline = unread, time.monotonic() + SILENCE_SECONDS
        if time.monotonic() > deadline or not may_go_on():
            raise OutageError("kafka", f"{cluster.name}: {min(unread).topic} cannot be read to its end.")
        yield

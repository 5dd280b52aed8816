"""Reads a partition's records again, with no consumer group."""

from collections.abc import Iterator
from contextlib import closing
from threading import Event

from kafka import TopicPartition

from monitor.service.health import Health
from monitor.service.kafka.clients import Cluster
from monitor.service.kafka.reader import Reader
from monitor.service.kafka.topics import Topics
from monitor.service.sources.base import StoppedError


def reread(
    cluster: Cluster, health: Health, stop: Event, place: TopicPartition, start: int, end: int
) -> Iterator[bytes]:
    """The values that the broker still has between two offsets. An outage is waited out."""
    while start < end:
        if stop.is_set():
            raise StoppedError
        with (
            health.attempt("reader"),
            cluster.plain_errors(),
            closing(Topics(cluster, stop)) as topics,
            closing(Reader(cluster)) as reader,
        ):
            first, last = topics.extents(place.topic, [place.partition])[place.partition]
            start, end = max(start, first), min(end, last)
            reader.consumer.assign([place])
            reader.consumer.seek(place, start)
            while start < end and not stop.is_set():
                health.beat()
                records = reader.poll(100, 1000).get(place, ())
                yield from (value for at, _, value in records if at < end and isinstance(value, bytes))
                start = reader.consumer.position(place, 1000) or start
                if reader.silent:
                    raise reader.no_answer(place)

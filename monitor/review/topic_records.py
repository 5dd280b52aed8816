"""Reads records again from the writings topic, by their offsets and with no consumer group."""

import threading
import time
from collections.abc import Collection
from contextlib import ExitStack, closing

from kafka import TopicPartition

from monitor.errors import MonitorError
from monitor.service.kafka.clients import Cluster
from monitor.service.kafka.reader import Reader
from monitor.service.kafka.topics import Topics
from monitor.service.settings import Settings
from monitor.service.store.feeds import Feed
from monitor.service.store.trails import Place

CONNECT_SECONDS, READ_SECONDS = 2, 10
# A broker sends the batch that holds an offset however large it is, and the rest would go to waste.
FETCH_BYTES = 16 << 10
MOST_CONNECTIONS = 4


class _Connection:
    def __init__(self, cluster: Cluster) -> None:
        with ExitStack() as cleanup:
            self._topics = cleanup.enter_context(closing(Topics(cluster)))
            self._reader = Reader(cluster, max_partition_fetch_bytes=FETCH_BYTES, fetch_max_wait_ms=1)
            cleanup.callback(self._reader.close)
            self.close = cleanup.pop_all().close

    def read(self, source: str, partition: int, offsets: Collection[int]) -> dict[int, bytes]:
        _, name, topic_id = source.split(":", 2)
        # In a topic that was deleted and made again, the offsets mean something else.
        if not (topic := self._topics.find(name)) or topic.id != topic_id:
            return {}
        first, end = self._topics.extents(name, [partition])[partition]
        wanted = sorted(offset for offset in offsets if first <= offset < end)
        consumer, place, found = self._reader.consumer, TopicPartition(name, partition), {}
        deadline = time.monotonic() + READ_SECONDS
        consumer.assign([place])
        while wanted:
            consumer.seek(place, wanted[0])
            # Compaction can have removed the record, and the position then moves past it.
            while (position := consumer.position(place, 1000) or 0) <= wanted[0]:
                if time.monotonic() > deadline:
                    raise TimeoutError
                for offset, _, value in self._reader.poll(100, 10_000).get(place, ()):
                    if offset in offsets and isinstance(value, bytes):
                        found[offset] = value
            wanted = [offset for offset in wanted if offset >= position]
        # Or it would go on fetching while it is idle.
        consumer.unsubscribe()
        return found


class TopicRecords:
    """Keeps a few connections open between calls. The login is the desk's own, since the store has none."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._idle: dict[str, list[_Connection]] = {}
        self._lock = threading.Lock()
        self._turn = threading.Semaphore(MOST_CONNECTIONS)

    def read(self, feed: Feed, source: str, partition: int, places: Collection[Place]) -> dict[Place, bytes]:
        """The values that are still there. `feed` has the brokers that were last served."""
        cluster = self._cluster(feed)
        with self._turn, cluster.plain_errors(), ExitStack() as cleanup:
            with self._lock:
                idle = self._idle.setdefault(cluster.name, [])
                connection = idle.pop() if idle else None
            connection = connection or _Connection(cluster)
            cleanup.callback(connection.close)
            values = connection.read(source, partition, {place.offset for place in places})
            with self._lock:
                if cluster.name in self._idle:
                    idle.append(connection)
                    cleanup.pop_all()
        return {place: values[place.offset] for place in places if place.offset in values}

    def close(self) -> None:
        with self._lock:
            connections, self._idle = [own for idle in self._idle.values() for own in idle], {}
        for connection in connections:
            connection.close()

    def _cluster(self, feed: Feed) -> Cluster:
        own = self._settings
        changes = {"kafka": own.kafka or feed.kafka, "connect_timeout": CONNECT_SECONDS}
        if not own.kafka and own.security_protocol == "PLAINTEXT":
            if "SASL" in feed.security_protocol:
                raise MonitorError("Kafka needs a login. Give the desk the service's sasl_* settings.")
            changes["security_protocol"] = feed.security_protocol
        return Cluster(own.model_copy(update=changes))

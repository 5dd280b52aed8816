"""The service's writings topic, as an output."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from monitor.collectors.base import UNKNOWN_AUTHOR, Record
from monitor.service.kafka.clients import REQUEST_SECONDS, Cluster, discard
from monitor.service.kafka.topics import Topics
from monitor.service.settings import Settings

DELIVERY_SECONDS = REQUEST_SECONDS + 3


class TopicOutput:
    """Keys each record by its user, so that a user's writings stay in order."""

    def __init__(self, settings: Settings) -> None:
        self._cluster, self._settings = Cluster(settings), settings
        with self._cluster.plain_errors():
            self._producer = self._connect()

    def write(self, records: Sequence[Record]) -> None:
        topic = self._settings.writings_topic
        with self._cluster.plain_errors():
            producer, self._producer = self._producer or self._connect(), None
            try:
                sent = [
                    producer.send(topic, value, user and user.encode(), partition=partition)
                    for user, value in records
                    # Only the worker that has read the deleted writing can tell its author.
                    for partition in (producer.partitions_for(topic) if user == UNKNOWN_AUTHOR else [None])
                ]
                producer.flush(DELIVERY_SECONDS + 1)
                for each in sent:
                    each.get(1)
            except BaseException:
                # It could still send some of these later, after records that must follow them.
                discard(producer)
                raise
            self._producer = producer

    def close(self) -> None:
        if self._producer:
            discard(self._producer)

    def _connect(self) -> Any:
        with closing(Topics(self._cluster)) as topics:
            topics.ensure(self._settings.writings_topic, self._settings.partitions)
        return self._cluster.producer("lz4", linger_ms=50, delivery_timeout_ms=DELIVERY_SECONDS * 1000)

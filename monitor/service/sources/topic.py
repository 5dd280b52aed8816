"""The writings topic, shared among workers by a consumer group. The store, not Kafka, has the offsets."""

import math
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from threading import Event

from kafka import TopicPartition

from monitor.capacity.partitions import Partition
from monitor.records.authors import REMEMBERED, Authors
from monitor.service.health import Health
from monitor.service.kafka.clients import Cluster
from monitor.service.kafka.rereading import reread
from monitor.service.kafka.topics import Topics
from monitor.service.metrics import Metrics
from monitor.service.outage import OutageError
from monitor.service.settings import Settings
from monitor.service.sources.base import RecordRange
from monitor.service.sources.topic_session import Session
from monitor.service.store.store import Store


class TopicSource:
    """A failure of Kafka ends the session, and the next read starts one from the stored offsets.

    A silent partition is an outage too, but the others are read meanwhile. Either kind lasts until a broker
    has answered for every partition that the worker holds.
    """

    def __init__(
        self,
        settings: Settings,
        cluster: Cluster,
        store: Store,
        metrics: Metrics,
        health: Health,
        stop: Event,
        authors: Authors,
    ) -> None:
        self._authors, self._shared_by = authors, 1
        self._cluster, self._metrics, self._health, self._stop = cluster, metrics, health, stop
        self._connect = partial(Session, settings, cluster, store, metrics, stop, self._note_skipped)
        with cluster.plain_errors():
            # Topics are created only at the start. One that is deleted later is left for its admin to remake.
            with closing(Topics(cluster)) as topics:
                topics.ensure(settings.writings_topic, settings.partitions)
                topics.ensure(settings.alerts_topic, partitions=1)
                topics.ensure(settings.verdicts_topic, partitions=1)
            self._session: Session | None = self._connect()
        metrics.lag.set_function(lambda: session.lag.records() if (session := self._session) else math.nan)

    @property
    def caught_up(self) -> bool:
        return self._session is not None and self._session.caught_up

    def read(self, enough: int) -> list[RecordRange]:
        try:
            with self._cluster.plain_errors():
                self._session = self._session or self._connect()
                ranges = self._session.read(enough)
        except OutageError as outage:
            if outage.dependency != "kafka":
                raise
            pause = self._health.failed("consumer", outage)
            self.close()
            self._stop.wait(pause)
            return []
        if silence := self._session.silence:
            self._health.failed("consumer", silence)
        elif self._session.in_touch:
            self._health.working("consumer")
        return ranges

    def _note_skipped(self, place: TopicPartition, end: int, shared_by: int) -> None:
        self._shared_by = shared_by
        self._authors.note_skipped(str(place), partial(self._reread, place, end))

    def _reread(self, place: TopicPartition, end: int) -> Iterable[bytes]:
        """A partition's share is worked out only now, since the worker may have gained others."""
        start = max(0, end - REMEMBERED // self._shared_by)
        return reread(self._cluster, self._health, self._stop, place, start, end)

    def partitions(self) -> dict[int, Partition]:
        """Every partition by its number, whichever worker reads it. Call after a read that gave records."""
        assert self._session
        return self._session.partitions()

    def rewind(self) -> None:
        if self._session:
            self._session.unplace()

    def close(self) -> None:
        if self._session:
            self._session.close()
            self._session = None
            self._metrics.partitions.set(0)

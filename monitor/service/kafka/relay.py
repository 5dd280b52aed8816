"""Moves alerts from the outbox to the alerts topic, each once for a `read_committed` reader.

A relay can die after Kafka has committed and before the store has heard of it. So every relay starts by
fencing all earlier ones, through their shared transactional id, and then reads the end of the topic to
learn what they got through. The lease only keeps relays from fencing each other all the time.
"""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from typing import Any

import numpy as np
from kafka import TopicPartition
from kafka.errors import KafkaTimeoutError

from monitor.service.health import Health
from monitor.service.kafka.clients import REQUEST_SECONDS, SILENCE_SECONDS, Cluster, discard, within
from monitor.service.kafka.erasures import ErasurePublisher
from monitor.service.kafka.headers import header_values
from monitor.service.kafka.ownership import STORE_HEADER, cursor_source, transactional_id
from monitor.service.kafka.topics import Topics
from monitor.service.metrics import Metrics
from monitor.service.outage import OutageError
from monitor.service.settings import Settings
from monitor.service.store import alerts, progress
from monitor.service.store.alerts import StoredAlert
from monitor.service.store.leases import Lease
from monitor.service.store.progress import Position
from monitor.service.store.store import Store

log = logging.getLogger(__name__)

ID_HEADER = "alert-id"
WAKE_SECONDS = 0.25
# In case an announcement is lost, as behind a connection pooler.
LOOK_ANYWAY_SECONDS = 5
DRAIN_SECONDS = 8


class Relay:
    def __init__(self, settings: Settings, cluster: Cluster, store: Store, metrics: Metrics) -> None:
        self._topic = settings.alerts_topic
        self._cluster, self._store, self._metrics = cluster, store, metrics
        self._lease = Lease(store, "relay", settings.session_timeout)
        self._transactional_id = transactional_id(settings, store)
        self._erasures = ErasurePublisher(settings.alerts_topic, cluster, store)
        self._was_working = False

    def run(self, health: Health, stop: threading.Event) -> None:
        """On a stop it empties the outbox first, if it can."""
        while not stop.is_set():
            with health.attempt("relay"):
                if self._lease.held():
                    self._lead_or_restart(health, stop)
                else:
                    stop.wait(WAKE_SECONDS)
        with suppress(OutageError):
            self._drain(health, stop)
        with suppress(OutageError):
            self._lease.release()

    def _drain(self, health: Health, stop: threading.Event) -> None:
        """The worker that had the lease may have left before this one's last commit."""
        deadline = time.monotonic() + DRAIN_SECONDS
        while alerts.backlog(self._store)[0] and time.monotonic() < deadline:
            if self._lease.held():
                self._lead(health, stop)
            else:
                time.sleep(WAKE_SECONDS)

    def _lead_or_restart(self, health: Health, stop: threading.Event) -> None:
        """The death of one broker of several can end a producer. It is an outage if the next fails too."""
        self._was_working = False
        try:
            self._lead(health, stop)
        except OutageError as outage:
            if outage.dependency != "kafka" or not self._was_working:
                raise
            log.info("The relay starts again. %s", outage)

    def _lead(self, health: Health, stop: threading.Event) -> None:
        # A transaction that failed or timed out may have committed all the same, so any failure ends this
        # producer, and the next starts by finding out.
        with ExitStack() as cleanup, self._cluster.plain_errors():
            producer = self._cluster.producer(
                transactional_id=self._transactional_id,
                transaction_timeout_ms=2000 * REQUEST_SECONDS,
                retry_backoff_ms=20,
            )
            cleanup.callback(discard, producer)
            cleanup.callback(self._store.database.stop_listening)
            cleanup.callback(self._metrics.relay_active.set, 0)
            with closing(Topics(self._cluster)) as topics:
                try:
                    within(SILENCE_SECONDS, producer.init_transactions)
                except (TimeoutError, KafkaTimeoutError):
                    raise topics.no_coordinator("transactions") from None
                source = self._reconcile(topics)
            self._metrics.relay_active.set(1)
            look_at = 0.0
            while self._lease.held():
                stopping = stop.is_set()
                announced = self._store.database.wait_for_alerts(WAKE_SECONDS if look_at else 0)
                if announced or stopping or time.monotonic() >= look_at:
                    look_at = time.monotonic() + LOOK_ANYWAY_SECONDS
                    for page in alerts.outbox(self._store):
                        if not self._lease.held():
                            return
                        self._publish(producer, source, page)
                    self._erasures.publish()
                health.working("relay")
                self._was_working = True
                if stopping:
                    return

    def _publish(self, producer: Any, source: str, page: list[StoredAlert]) -> None:
        def transact() -> dict[int, int]:
            producer.begin_transaction()
            sent = []
            for stored in page:
                alert = stored.alert
                headers = [(ID_HEADER, alert.id.encode()), (STORE_HEADER, self._store.id.encode())]
                sent.append(producer.send(self._topic, stored.payload, alert.user.encode(), headers))
            places = [future.get(REQUEST_SECONDS) for future in sent]
            producer.commit_transaction()
            return {place.partition: place.offset + 1 for place in places}

        ends = within(REQUEST_SECONDS, transact)
        arrived = np.array([stored.arrived_at for stored in page])
        self._metrics.alert_latency.observe_many((time.time() - arrived).clip(0))
        self._metrics.relayed.inc(len(page))
        self._record(source, [stored.number for stored in page], ends)

    def _reconcile(self, topics: Topics) -> str:
        """Mark the alerts that an earlier relay published. Returns the topic's name in the store."""
        topic = topics.ensure(self._topic, partitions=1)
        extents = topics.extents(topic.name, range(topic.partitions))
        source = cursor_source(topic)
        cursors = progress.positions(self._store, source, dict.fromkeys(extents, 0))
        # Read after the extents, so that whatever lies within them is either marked already or listed here.
        waiting = {
            stored.alert.id.encode(): stored.number for page in alerts.outbox(self._store) for stored in page
        }
        starts, ends = {}, {}
        for partition, (first, end) in extents.items():
            cursor = cursors[partition].offset
            start = cursor if first <= cursor <= end else first
            if waiting and start < end:
                place = TopicPartition(topic.name, partition)
                starts[place], ends[place] = start, end
        # An open transaction before an end holds the reading back until it is decided, which is what we need.
        published = header_values(self._cluster, ID_HEADER, starts, ends, self._lease.held)
        found = [waiting.pop(alert_id) for alert_id in published if alert_id in waiting]
        if found:
            log.info("%d alerts in the outbox were on the topic already.", len(found))
        self._record(source, found, {partition: end for partition, (_, end) in extents.items()})
        return source

    def _record(self, source: str, numbers: list[int], ends: Mapping[int, int]) -> None:
        """The cursors commit with the last of the marks, so every alert before a cursor is marked."""
        cursors = progress.positions(self._store, source, dict.fromkeys(ends, 0))
        moved = [Position(cursors[part].id, end) for part, end in sorted(ends.items())]
        alerts.mark_relayed(self._store, numbers, lambda transaction: progress.move(transaction, moved))

"""Publishes notices of erasure, on a topic of their own so that no reader takes one for an alert."""

import logging
import time
from contextlib import ExitStack, closing

from monitor.errors import MonitorError
from monitor.service.kafka.clients import REQUEST_SECONDS, Cluster, discard
from monitor.service.kafka.ownership import STORE_HEADER
from monitor.service.kafka.topics import Topics
from monitor.service.store import notices
from monitor.service.store.store import Store

log = logging.getLogger(__name__)

RETRY_SECONDS = 300


class ErasurePublisher:
    """A notice can be sent twice, since erasing twice does no harm."""

    def __init__(self, alerts_topic: str, cluster: Cluster, store: Store) -> None:
        self._topic, self._cluster, self._store = f"{alerts_topic}-erasures", cluster, store
        self._retry_at = 0.0

    def publish(self) -> None:
        """A fault of this topic's, such as a lack of rights to it, must not stop the alerts."""
        for page in notices.waiting(self._store) if time.monotonic() >= self._retry_at else ():
            try:
                self._send(list(page.values()))
            except MonitorError as error:
                log.error("Notices of erasure wait in the store for the topic %s. %s", self._topic, error)
                self._retry_at = time.monotonic() + RETRY_SECONDS
                return
            notices.remove(self._store, list(page))

    def _send(self, payloads: list[bytes]) -> None:
        with ExitStack() as cleanup, self._cluster.plain_errors():
            with closing(Topics(self._cluster)) as topics:
                topics.ensure(self._topic, partitions=1)
            producer = self._cluster.producer()
            cleanup.callback(discard, producer)
            headers = [(STORE_HEADER, self._store.id.encode())]
            for future in [producer.send(self._topic, payload, headers=headers) for payload in payloads]:
                future.get(REQUEST_SECONDS)

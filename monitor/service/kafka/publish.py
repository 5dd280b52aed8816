"""Sends writings to the writings topic, keyed by user so that each user's stay in order."""

import time
from collections import deque
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.progress import Progress, silent
from monitor.records import to_record
from monitor.service.kafka.clients import Cluster, discard
from monitor.service.kafka.topics import Topics
from monitor.service.settings import Settings

DELIVERY_SECONDS = 60
# kafka-python's buffer has no bound of its own.
MOST_UNCONFIRMED, MOST_UNCONFIRMED_BYTES = 20_000, 32 << 20


def publish(
    writings: Iterable[Writing], settings: Settings, rate: float | None = None, progress: Progress = silent
) -> int:
    """Returns how many were sent, once the broker has confirmed them all. `rate` is in writings a second."""
    cluster = Cluster(settings)
    with cluster.plain_errors():
        with closing(Topics(cluster)) as topics:
            topics.ensure(settings.writings_topic, settings.partitions)
        producer = cluster.producer(
            linger_ms=5 if rate else 50, usual_codec="lz4", delivery_timeout_ms=DELIVERY_SECONDS * 1000
        )
    unconfirmed: deque[tuple[Any, int]] = deque()
    sent = held_bytes = 0

    def confirm(most_left: int) -> None:
        nonlocal held_bytes
        with cluster.plain_errors():
            while len(unconfirmed) > most_left:
                unconfirmed[0][0].get(DELIVERY_SECONDS + 5)
                held_bytes -= unconfirmed.popleft()[1]

    try:
        started = time.monotonic()
        try:
            for writing in writings:
                if rate and (early := started + sent / rate - time.monotonic()) > 0.001:
                    time.sleep(early)
                record = to_record(writing)
                with cluster.plain_errors():
                    future = producer.send(settings.writings_topic, record, writing.user.encode())
                unconfirmed.append((future, len(record)))
                sent += 1
                held_bytes += len(record)
                if len(unconfirmed) > MOST_UNCONFIRMED or held_bytes > MOST_UNCONFIRMED_BYTES:
                    confirm(len(unconfirmed) // 2)
                elif rate and unconfirmed[0][0].is_done:
                    confirm(len(unconfirmed) - 1)
                if rate or sent % 1000 == 0:
                    progress("Publishing", sent, None)
            confirm(0)
        except MonitorError as error:
            if not sent:
                raise
            raise MonitorError(f"{error} Up to {sent:,} writings were sent before this.") from None
    finally:
        discard(producer)
    return sent

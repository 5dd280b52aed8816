"""A consumer whose polls are bounded in size, and which notices a broker that has stopped answering."""

import time
from typing import Any

from kafka import TopicPartition

from monitor.service.kafka.batches import Record
from monitor.service.kafka.clients import SILENCE_SECONDS, Cluster, discard
from monitor.service.kafka.decoding import BoundedFetcher
from monitor.service.outage import OutageError
from monitor.service.sources.base import MOST_BATCH_BYTES

# A broker answers a fetch within a second, even with no records.
STALE_SECONDS = 5
# Nothing is asked between polls, so a long pause there is not the broker's silence.
LONGEST_STEP_SECONDS = 2


class Reader:
    """With a `header`, records come with that header's value in place of their own."""

    def __init__(self, cluster: Cluster, header: str = "", **config: Any) -> None:
        self._name = cluster.name
        self.consumer = cluster.consumer(fetch_max_bytes=MOST_BATCH_BYTES, **config)
        self._fetcher = BoundedFetcher.install(self.consumer, header)
        self._silence: dict[TopicPartition, float] = {}
        self._answered: set[TopicPartition] = set()
        self._polled_at = time.monotonic()

    def poll(self, timeout_ms: int, most: int) -> dict[TopicPartition, list[Record]]:
        polled: dict[TopicPartition, list[Record]] = self.consumer.poll(timeout_ms, max_records=most)
        before, self._polled_at = self._polled_at, time.monotonic()
        step = 0 if self._fetcher.backed_up else min(self._polled_at - before, LONGEST_STEP_SECONDS)
        heard = {self._fetcher.heard.popleft() for _ in range(len(self._fetcher.heard))}
        self._answered |= heard
        self._silence = {
            place: 0 if place in heard else self._silence.get(place, 0) + step
            for place in self.consumer.assignment()
        }
        return polled

    @property
    def in_touch(self) -> bool:
        """Whether a broker has lately answered for every partition."""
        return all(
            place in self._answered and self._silence.get(place, 0) < STALE_SECONDS
            for place in self.consumer.assignment()
        )

    @property
    def silent(self) -> list[TopicPartition]:
        """The partitions that no broker has answered for in so long that it is an outage."""
        return sorted(place for place, seconds in self._silence.items() if seconds > SILENCE_SECONDS)

    def no_answer(self, place: TopicPartition) -> OutageError:
        return OutageError(
            "kafka",
            f"{self._name}: no broker answers for {place.topic}, partition {place.partition}. "
            "Check its leader, and the network to it.",
        )

    def restart_silence_timers(self) -> None:
        """For a rebalance, during which nothing is fetched."""
        self._silence, self._answered = {}, set()

    def rebalance(self) -> None:
        """Make the group that this consumer leads share out the partitions again. No public call does."""
        self.consumer._cluster.request_update()
        self.consumer._coordinator.request_rejoin()

    def close(self) -> None:
        discard(self.consumer)

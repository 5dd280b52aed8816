"""The partitions that the consumer group has given to this worker."""

from collections.abc import Collection
from typing import Any

from kafka import ConsumerRebalanceListener, TopicPartition


class Assignment(ConsumerRebalanceListener):  # type: ignore[misc]
    """Runs on the client's I/O thread, which must not wait for the store. So it only pauses partitions."""

    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self.places: list[TopicPartition] | None = None
        """None during a rebalance."""
        self.placed = False
        """Whether the consumer has been moved to the stored offsets since the last rebalance."""

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self.places, self.placed = None, False

    on_partitions_lost = on_partitions_revoked

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        for place in assigned:
            self._consumer.seek(place, 0)
        self.places, self.placed = sorted(assigned), False

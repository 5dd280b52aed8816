"""Finding and creating topics."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from kafka import TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType, OffsetSpec
from kafka.errors import (
    KafkaError,
    RetriableError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)

from monitor.errors import MonitorError
from monitor.service.kafka.clients import (
    REQUEST_SECONDS,
    SILENCE_SECONDS,
    TRY_SECONDS,
    Cluster,
    discard,
    within,
)
from monitor.service.outage import OutageError

log = logging.getLogger(__name__)

# Each asks by default for more brokers than one, and Kafka then waits for them without saying so.
REPLICA_SETTINGS = (
    "offsets.topic.replication.factor",
    "transaction.state.log.replication.factor",
    "transaction.state.log.min.isr",
)


class Topic(NamedTuple):
    name: str
    id: str
    """A topic that is deleted and made again has a new id, and offsets that mean something else."""
    partitions: int


class Topics:
    def __init__(self, cluster: Cluster, stop: threading.Event | None = None) -> None:
        self._cluster, self._stop = cluster, stop
        self._admin = cluster.admin()

    def find(self, name: str) -> Topic | None:
        (found,) = self._ask(lambda: self._admin.describe_topics([name]))
        if found["error_code"] == UnknownTopicOrPartitionError.errno:
            return None
        if found["error_code"]:
            raise for_code(found["error_code"])()
        if not found.get("topic_id"):
            raise MonitorError(f"{self._cluster.name}: topics have no ids there. Use Kafka 2.8 or newer.")
        return Topic(name, str(found["topic_id"]), len(found["partitions"]))

    def ensure(self, name: str, partitions: int) -> Topic:
        """Find a topic, or create it with the broker's own replication factor."""
        if topic := self.find(name):
            return topic
        try:
            wanted = {name: {"num_partitions": partitions}}
            within(REQUEST_SECONDS, lambda: self._admin.create_topics(wanted))
            log.info("Created the topic %s.", name)
        except TopicAlreadyExistsError:
            pass
        deadline = time.monotonic() + REQUEST_SECONDS
        while not (topic := self.find(name)):
            if time.monotonic() > deadline:
                raise TimeoutError
            time.sleep(0.05)
        return topic

    def extents(self, name: str, partitions: Iterable[int]) -> dict[int, tuple[int, int]]:
        """Each partition's first offset, and the one after its last, open transactions included."""
        asked = {TopicPartition(name, partition): OffsetSpec.EARLIEST for partition in partitions}
        if not asked:
            return {}
        # Only a partition's leader can answer, and electing a new one takes a while.
        firsts, ends = (
            self._ask(partial(self._admin.list_partition_offsets, specs), SILENCE_SECONDS)
            for specs in (asked, dict.fromkeys(asked, OffsetSpec.LATEST))
        )
        return {place.partition: (firsts[place].offset, ends[place].offset) for place in asked}

    def ends_if_quick(self, places: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
        """For the lag gauge, which is not worth holding up every partition for one that has no leader."""
        asked = dict.fromkeys(places, OffsetSpec.LATEST)
        try:
            found = within(1, lambda: self._admin.list_partition_offsets(asked, timeout_ms=1000))
        except (KafkaError, TimeoutError):
            return {}
        return {place: each.offset for place, each in found.items()}

    def no_coordinator(self, of: str) -> OutageError:
        """The error for a coordinator that does not answer, with the cause if the broker shows it."""
        cause = "Check the brokers, and the network to them."
        with suppress(KafkaError, TimeoutError):
            brokers, values = within(TRY_SECONDS, self._replica_settings)
            if changes := [f"{name}={brokers}" for name, value in values.items() if value > brokers]:
                cause = (
                    f"Its settings ask for more brokers than the {brokers} that it has. "
                    f"Start the others, or set {', '.join(changes)} and restart it."
                )
        return OutageError("kafka", f"{self._cluster.name}: no broker coordinates {of}. {cause}")

    def _replica_settings(self) -> tuple[int, dict[str, int]]:
        brokers = self._admin.describe_cluster()["brokers"]
        name = str(brokers[0]["broker_id"])
        resource = ConfigResource(ConfigResourceType.BROKER, name, list(REPLICA_SETTINGS))
        found = self._admin.describe_configs([resource], config_filter="all").get("broker", {}).get(name, {})
        return len(brokers), {key: int(found[key]["value"]) for key in REPLICA_SETTINGS if key in found}

    def close(self) -> None:
        discard(self._admin)

    def _ask(self, question: Callable[[], Any], patience: float = 2) -> Any:
        """One broker of several may be down or silent, which is no outage: the next try goes to another."""
        started = time.monotonic()
        while True:
            try:
                return within(TRY_SECONDS, question, self._stop)
            except (RetriableError, TimeoutError) as error:
                if isinstance(error, TimeoutError):
                    patience = max(patience, REQUEST_SECONDS)
                if time.monotonic() - started > patience or (self._stop and self._stop.is_set()):
                    raise
            time.sleep(0.1)

"""Reads the verdicts topic. As for writings, the offsets are in the store, and move with what they cover."""

import logging
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress

from kafka import TopicPartition
from kafka.errors import LogTruncationError, OffsetOutOfRangeError

from monitor.messages import Alert, Verdict
from monitor.records import BadRecord
from monitor.service.health import Health
from monitor.service.kafka.batches import Record
from monitor.service.kafka.clients import Cluster
from monitor.service.kafka.reader import Reader
from monitor.service.kafka.topics import Topic, Topics
from monitor.service.metrics import Metrics
from monitor.service.outage import OutageError
from monitor.service.settings import Settings
from monitor.service.sources.base import NO_VALUE
from monitor.service.store import progress, rejects, verdicts
from monitor.service.store.database import ConflictError
from monitor.service.store.leases import Lease
from monitor.service.store.progress import Position
from monitor.service.store.store import Store
from monitor.service.verdict_records import parse_verdict

log = logging.getLogger(__name__)

POLL_MS = 500
CHECK_SECONDS = 5
# The users of one transaction are locked against the workers until it ends.
MOST_AT_ONCE = 100


class VerdictReader:
    """One worker at a time reads every partition. The lease only saves work: the offsets keep it exact."""

    def __init__(self, settings: Settings, cluster: Cluster, store: Store, metrics: Metrics) -> None:
        self._topic, self._cluster, self._store, self._metrics = (
            settings.verdicts_topic,
            cluster,
            store,
            metrics,
        )
        self._lease = Lease(store, "verdicts", settings.session_timeout)

    def run(self, health: Health, stop: threading.Event) -> None:
        while not stop.is_set():
            with health.attempt("verdict reader"):
                if self._lease.held():
                    # Reading starts again from the stored offsets.
                    with suppress(ConflictError):
                        self._lead(health, stop)
                else:
                    stop.wait(POLL_MS / 1000)
        with suppress(OutageError):
            self._lease.release()

    def _lead(self, health: Health, stop: threading.Event) -> None:
        """Until the lease is lost, the topic changes, or another reader moves the offsets."""
        with ExitStack() as cleanup, self._cluster.plain_errors():
            topics = cleanup.enter_context(closing(Topics(self._cluster, stop)))
            topic = topics.ensure(self._topic, partitions=1)
            positions = self._positions(topics, topic)
            reader = cleanup.enter_context(closing(Reader(self._cluster, fetch_max_wait_ms=POLL_MS)))
            reader.consumer.assign([TopicPartition(topic.name, partition) for partition in positions])
            for partition, position in positions.items():
                reader.consumer.seek(TopicPartition(topic.name, partition), position.offset)

            check_at = 0.0
            while not stop.is_set() and self._lease.held():
                try:
                    polled = reader.poll(POLL_MS, MOST_AT_ONCE)
                except (OffsetOutOfRangeError, LogTruncationError):
                    return
                if polled or time.monotonic() >= check_at:
                    if topics.find(topic.name) != topic:
                        return
                    check_at = time.monotonic() + CHECK_SECONDS
                for place, records in polled.items():
                    positions[place.partition] = self._store_all(positions[place.partition], records)
                if silent := reader.silent:
                    raise reader.no_answer(silent[0])
                if reader.in_touch:
                    health.working("verdict reader")

    def _positions(self, topics: Topics, topic: Topic) -> dict[int, Position]:
        """The stored offsets, each moved to the nearest that the broker still has."""
        source = f"verdicts:{topic.name}:{topic.id}"
        extents = topics.extents(topic.name, range(topic.partitions))
        positions = progress.positions(
            self._store, source, {part: first for part, (first, _) in extents.items()}
        )
        # Asked again, or another reader's progress could look like a shortened log.
        for partition, (first, end) in topics.extents(topic.name, positions).items():
            stored = positions[partition]
            if not first <= stored.offset <= end:
                positions[partition] = self._store_all(stored, [], max(first, min(stored.offset, end)))
                self._metrics.lost_offsets.inc(abs(positions[partition].offset - stored.offset))
                log.error(
                    "Offsets of %s, partition %d, are gone. Send its verdicts again.", topic.name, partition
                )
        return positions

    def _store_all(self, start: Position, records: list[Record], offset: int | None = None) -> Position:
        end = Position(start.id, records[-1][0] + 1 if offset is None else offset)
        parsed: dict[tuple[int, int], Verdict] = {}
        bad = []
        for at, timestamp, value in records:
            try:
                if not isinstance(value, bytes):
                    raise BadRecord(value or NO_VALUE)
                parsed[at, timestamp] = parse_verdict(value)
            except BadRecord as error:
                bad.append((start.id, at, error.reason))

        counted: Counter[str] = Counter()
        raised: list[Alert] = []
        with self._store.writing() as transaction:
            if progress.lock(transaction, [start.id]) != {start.id: start.offset}:
                raise ConflictError(self._store.name)
            verdicts.lock_users(self._store, transaction, list(parsed.values()))
            for (at, timestamp), verdict in parsed.items():
                # The end of its millisecond, so that it follows whatever the store did within it.
                sent_at = (timestamp + 1) / 1000 if timestamp > 0 else None
                try:
                    effect, waiting = verdicts.apply(self._store, transaction, verdict, sent_at)
                    raised += [waiting] if waiting and effect != "superseded" else []
                    counted[verdict.verdict] += 1
                except BadRecord as error:
                    bad.append((start.id, at, error.reason))
            rejects.add(transaction, sorted(bad), time.time())
            progress.move(transaction, [end])
        self._metrics.count_alerts(raised)
        for name, count in counted.items():
            self._metrics.verdicts.labels(name).inc(count)
        for _, _, reason in bad:
            self._metrics.rejects.labels(reason).inc()
        return end

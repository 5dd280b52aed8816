"""The writings topic, shared among workers by a consumer group. The store, not Kafka, has the offsets."""

import logging
import math
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from functools import partial
from operator import itemgetter
from threading import Event
from typing import Any

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition
from kafka.errors import LogTruncationError, OffsetOutOfRangeError

from monitor.capacity.partitions import Partition
from monitor.records.authors import REMEMBERED, Authors
from monitor.service.health import Health
from monitor.service.kafka.batches import Record
from monitor.service.kafka.clients import REQUEST_SECONDS, SILENCE_SECONDS, Cluster
from monitor.service.kafka.ownership import group_id
from monitor.service.kafka.reader import STALE_SECONDS, Reader
from monitor.service.kafka.rereading import reread
from monitor.service.kafka.topics import Topics
from monitor.service.metrics import Metrics
from monitor.service.outage import OutageError
from monitor.service.settings import Settings
from monitor.service.sources.base import MOST_BATCH_BYTES, RecordRange
from monitor.service.store import progress, retries
from monitor.service.store.progress import Position
from monitor.service.store.store import Store

log = logging.getLogger(__name__)

IDLE_POLL_MS = 500
# Each fetch costs as much as scoring dozens of writings. So the broker is asked to gather records for one
# commit interval, or until it has this many bytes.
FETCH_BYTES = 256 << 10
SHORTEST_GATHERING_MS = 10
LONGEST_GATHERING_SECONDS = 1
CHECK_SECONDS = 2
ENDS_SECONDS = 10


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
        self._authors = authors
        self._cluster, self._metrics, self._health, self._stop = cluster, metrics, health, stop
        self._connect = partial(_Session, settings, cluster, store, metrics, stop, self._note_skipped)
        with cluster.plain_errors():
            # Only now: later, making a deleted topic again would race whoever deleted it to reshape it.
            with closing(Topics(cluster)) as topics:
                topics.ensure(settings.writings_topic, settings.partitions)
                topics.ensure(settings.alerts_topic, partitions=1)
                topics.ensure(settings.verdicts_topic, partitions=1)
            self._session: _Session | None = self._connect()
        metrics.lag.set_function(lambda: session.lag() if (session := self._session) else math.nan)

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
        start = max(0, end - REMEMBERED // shared_by)
        again = partial(reread, self._cluster, self._health, self._stop, place, start, end)
        self._authors.note_skipped(str(place), end - start, again)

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


class _Assignment(ConsumerRebalanceListener):  # type: ignore[misc]
    """Runs on the client's I/O thread, which must not wait for the store. It only holds the partitions."""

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


class _Session:
    def __init__(
        self,
        settings: Settings,
        cluster: Cluster,
        store: Store,
        metrics: Metrics,
        stop: Event,
        note_skipped: Callable[[TopicPartition, int, int], None],
    ) -> None:
        self._note_skipped = note_skipped
        self._cluster, self._store, self._metrics = cluster, store, metrics
        self._commit_interval, self._mapping = settings.commit_interval, settings.mapping
        with ExitStack() as cleanup:
            self._topics = cleanup.enter_context(closing(Topics(cluster, stop)))
            topic = self._topics.find(settings.writings_topic)
            if topic is None:
                message = f"{cluster.name}: the topic {settings.writings_topic} is gone. Create it again."
                raise OutageError("kafka", message)
            session_ms = round(settings.session_timeout * 1000)
            gathering_ms = settings.commit_interval and max(
                round(settings.commit_interval * 1000), SHORTEST_GATHERING_MS
            )
            self._reader = Reader(
                cluster,
                group_id=group_id(settings, store),
                # A store's only worker takes its own place after a crash, with no session to wait out.
                group_instance_id=None if store.database.shared else store.id,
                session_timeout_ms=session_ms,
                heartbeat_interval_ms=min(1000, session_ms // 4),
                max_poll_interval_ms=6 * session_ms,
                fetch_max_wait_ms=int(min(gathering_ms or IDLE_POLL_MS, IDLE_POLL_MS)),
                fetch_min_bytes=FETCH_BYTES if gathering_ms else 1,
            )
            cleanup.callback(self._reader.close)
            self._consumer = self._reader.consumer
            self._assignment = _Assignment(self._consumer)
            self._consumer.subscribe([topic.name], listener=self._assignment)
            self._cleanup = cleanup.pop_all()
        self._topic = topic
        self._source = f"kafka:{topic.name}:{topic.id}"
        self._positions: dict[TopicPartition, Position] = {}
        self._ends: dict[TopicPartition, int] = {}
        self._all_ends: dict[TopicPartition, int] = {}
        self._reported: dict[TopicPartition, Position] = {}
        self._unreadable: dict[TopicPartition, OffsetAndMetadata | None] = {}
        self._check_at = self._report_at = self._ends_at = self._stranded_check_at = self._gathered_at = 0.0
        # A group waits out a dead member's session before it shares out the partitions.
        self._join_seconds = REQUEST_SECONDS + settings.session_timeout
        self._join_by: float | None = None
        self._lag, self._lag_fresh_until = 0, 0.0

    @property
    def in_touch(self) -> bool:
        return self._assignment.placed and self._reader.in_touch

    @property
    def silence(self) -> OutageError | None:
        return next(map(self._reader.no_answer, self._reader.silent), None)

    def lag(self) -> float:
        """An old figure above 0 is still the least that waits. An old 0 says nothing, and is shown as NaN."""
        return self._lag if self._lag or time.monotonic() < self._lag_fresh_until else math.nan

    def close(self) -> None:
        self._cleanup.close()

    @property
    def caught_up(self) -> bool:
        """On a busy feed some records are always new, so it is enough to have read all that was there."""
        places = self._positions.items() if self._assignment.placed else ()
        return bool(places) and all(at.offset >= self._ends.get(place, math.inf) for place, at in places)

    def partitions(self) -> dict[int, Partition]:
        stored = progress.known_positions(self._store, self._source)
        places = [TopicPartition(self._topic.name, own) for own in {*stored, *range(self._topic.partitions)}]
        self._all_ends |= self._topics.ends_if_quick(places)
        found = {}
        for place in places:
            row, offset, _ = stored.get(place.partition, (None, 0, None))
            end = self._all_ends.get(place, offset)
            found[place.partition] = Partition(end, end > offset, row)
        return found

    def unplace(self) -> None:
        self._assignment.placed = False

    def read(self, enough: int) -> list[RecordRange]:
        self._check_stranded()
        assignment = self._assignment
        if assignment.places is not None and not assignment.placed:
            self._place(assignment.places)
        self._report()
        gathered = self._gather(enough)
        self._check_joined()
        if not assignment.placed:
            # A join that completes between two polls is thrown away, so no slow work may follow. What was
            # gathered will be read again from the stored offsets.
            gathered = {}
        # Fetches go by name, so only a look afterwards shows that the records came from the same topic.
        if gathered or time.monotonic() >= self._check_at:
            self._check_topic()
        if not assignment.placed:
            return []
        ranges = [self._advance(place, gathered.get(place, [])) for place in self._positions]
        if self._unreadable:
            self.unplace()
        return [record_range for record_range in ranges if record_range.end.offset > record_range.start]

    def _check_stranded(self) -> None:
        """A new session rebalances the group, and helps only if the silent leaders answer another client."""
        if (silent := self._reader.silent) and time.monotonic() >= self._stranded_check_at:
            self._stranded_check_at = time.monotonic() + SILENCE_SECONDS
            if self._topics.ends_if_quick(silent):
                raise self._reader.no_answer(silent[0])

    def _check_joined(self) -> None:
        if self._assignment.places is not None:
            self._join_by = None
            return
        self._reader.restart_silence_timers()
        self._join_by = self._join_by or time.monotonic() + self._join_seconds
        if time.monotonic() > self._join_by:
            raise self._topics.no_coordinator("the consumer group")

    def _gather(self, enough: int) -> dict[TopicPartition, list[Record]]:
        """Poll until a commit interval after the last batch, or while behind until this one is full."""
        gathered: dict[TopicPartition, list[Record]] = {}
        count = size = 0
        is_last = False
        polled = self._poll(IDLE_POLL_MS, enough)
        started = time.monotonic()
        while polled or gathered:
            for place, records in polled.items():
                gathered.setdefault(place, []).extend(records)
                count += len(records)
                size += sum(map(len, filter(None, map(itemgetter(2), records))))
            if count >= enough or size >= MOST_BATCH_BYTES or self._unreadable or not self._assignment.placed:
                break
            if is_last:
                break
            # One offset is the marker that ends a transaction.
            behind = any(self._end(place) > records[-1][0] + 2 for place, records in polled.items())
            ends_at = (
                started + LONGEST_GATHERING_SECONDS if behind else self._gathered_at + self._commit_interval
            )
            # The last poll does not wait. It asks for the next batch, which the broker gathers meanwhile.
            left_ms = max(math.ceil((ends_at - time.monotonic()) * 1000), 0)
            is_last = not left_ms
            polled = self._poll(min(left_ms, 50 if behind else IDLE_POLL_MS), enough - count)
        if gathered:
            self._gathered_at = time.monotonic()
        return gathered

    def _poll(self, timeout_ms: int, most: int) -> dict[TopicPartition, list[Record]]:
        try:
            return self._reader.poll(timeout_ms, most)
        except LogTruncationError as error:
            self._unreadable |= error.divergent_offsets
        except OffsetOutOfRangeError as error:
            self._unreadable |= dict.fromkeys(error.args[0])
        return {}

    def _end(self, place: TopicPartition) -> int:
        """The partition's end as last heard."""
        return max(self._consumer.highwater(place) or 0, self._ends.get(place, 0))

    def _advance(self, place: TopicPartition, records: list[Record]) -> RecordRange:
        start = self._positions[place]
        end = records[-1][0] + 1 if records else start.offset
        if end < self._end(place) and not self._unreadable:
            # Markers and aborted records take offsets too. Left behind, they would be lag for ever.
            end = max(end, self._consumer.position(place, 0) or 0)
        self._positions[place] = Position(start.id, end)
        offsets, timestamps, values = zip(*records, strict=True) if records else ((), (), ())
        now = time.time()
        arrivals = [timestamp / 1000 if timestamp > 0 else now for timestamp in timestamps]
        return RecordRange(start.offset, self._positions[place], offsets, values, arrivals)

    def _check_topic(self) -> None:
        found = self._topics.find(self._topic.name)
        if found is None or found.id != self._topic.id:
            message = f"the topic {self._topic.name} was deleted. A new one is read from its start."
            raise OutageError("kafka", f"{self._cluster.name}: {message}")
        places = self._assignment.places
        if not self._store.database.shared and places is not None and len(places) < found.partitions:
            # A worker that takes its own place gets its old partitions back, and is not told of new ones.
            self._reader.rebalance()
        self._check_at = time.monotonic() + CHECK_SECONDS

    def _place(self, places: list[TopicPartition]) -> None:
        """Seek to the stored offsets. A rebalance does not rewind even the partitions that a worker keeps."""
        stored = progress.known_positions(self._store, self._source)
        extents = self._topics.extents(self._topic.name, {place.partition for place in places} - set(stored))
        self._check_topic()
        firsts = {partition: first for partition, (first, _) in extents.items()}
        stored |= progress.positions(self._store, self._source, firsts)
        before = self._positions
        self._positions = {
            place: retries.resume(self._store, stored[place.partition], self._mapping) for place in places
        }
        self._ends_at = 0.0
        for place in self._unreadable.keys() & self._positions.keys():
            self._positions[place] = self._pass_gap(place, self._unreadable[place])
        self._unreadable = {}
        for place, position in self._positions.items():
            self._consumer.seek(place, position.offset)
            if place not in before or before[place].offset < position.offset:
                self._note_skipped(place, position.offset, len(places))
        self._consumer.resume(*places)
        self._assignment.placed = True
        self._metrics.partitions.set(len(places))
        log.info("Reading %d partitions of %s.", len(places), self._topic.name)

    def _pass_gap(self, place: TopicPartition, diverged: OffsetAndMetadata | None) -> Position:
        """Move a stored offset that the broker no longer has to the nearest that it has, and say so."""
        stored = self._positions[place]
        # Asked after the offset was read, or another worker's progress could look like a shortened log.
        first, end = self._topics.extents(place.topic, [place.partition])[place.partition]
        self._check_topic()
        nearest = Position(stored.id, max(first, min(stored.offset, diverged.offset if diverged else end)))
        with self._store.writing() as transaction:
            if nearest == stored or progress.lock(transaction, [stored.id]) != {stored.id: stored.offset}:
                return stored
            progress.move(transaction, [nearest])
        self._metrics.lost_offsets.inc(abs(nearest.offset - stored.offset))
        cause = (
            "retention removed them unread" if nearest > stored else "the broker has lost its newest records"
        )
        low, high = sorted((stored.offset, nearest.offset))
        log.error("Offsets %d to %d of %s, partition %d, are gone: %s.", low, high - 1, *place, cause)
        return nearest

    def _report(self) -> None:
        """Tell Prometheus the lag, and Kafka the offsets. Kafka's copy is only for other tools to watch."""
        if not self._assignment.placed:
            return
        if time.monotonic() >= self._ends_at:
            # Asked apart from fetching, so that a partition that is not being fetched shows as lag.
            self._ends |= self._topics.ends_if_quick(self._positions)
            self._ends_at = time.monotonic() + ENDS_SECONDS
        self._lag = sum(max(0, self._end(place) - at.offset) for place, at in self._positions.items())
        self._lag_fresh_until = time.monotonic() + STALE_SECONDS if self._reader.in_touch else 0
        if self._positions != self._reported and time.monotonic() >= self._report_at:
            self._reported, self._report_at = dict(self._positions), time.monotonic() + 1
            offsets = {place: OffsetAndMetadata(at.offset, "", -1) for place, at in self._reported.items()}
            self._consumer.commit_async(offsets)

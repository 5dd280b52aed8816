"""One membership of the consumer group, which reads its partitions from the offsets in the store."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from operator import itemgetter
from threading import Event

from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import LogTruncationError, OffsetOutOfRangeError

from monitor.capacity.partitions import Partition
from monitor.service.kafka.assignment import Assignment
from monitor.service.kafka.batches import Record
from monitor.service.kafka.clients import REQUEST_SECONDS, SILENCE_SECONDS, Cluster
from monitor.service.kafka.ownership import group_id
from monitor.service.kafka.reader import Reader
from monitor.service.kafka.topics import Topics
from monitor.service.metrics import Metrics
from monitor.service.outage import OutageError
from monitor.service.settings import Settings
from monitor.service.sources.base import MOST_BATCH_BYTES, RecordRange
from monitor.service.sources.topic_lag import Lag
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


class Session:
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
                # A fixed id lets a store's only worker rejoin after a crash, with no session to wait out.
                group_instance_id=None if store.database.shared else store.id,
                session_timeout_ms=session_ms,
                heartbeat_interval_ms=min(1000, session_ms // 4),
                max_poll_interval_ms=6 * session_ms,
                fetch_max_wait_ms=int(min(gathering_ms or IDLE_POLL_MS, IDLE_POLL_MS)),
                fetch_min_bytes=FETCH_BYTES if gathering_ms else 1,
            )
            cleanup.callback(self._reader.close)
            self._consumer = self._reader.consumer
            self._assignment = Assignment(self._consumer)
            self._consumer.subscribe([topic.name], listener=self._assignment)
            self._cleanup = cleanup.pop_all()
        self._topic = topic
        self._source = f"kafka:{topic.name}:{topic.id}"
        self._positions: dict[TopicPartition, Position] = {}
        self.lag = Lag(self._reader, self._topics)
        self._all_ends: dict[TopicPartition, int] = {}
        self._unreadable: dict[TopicPartition, OffsetAndMetadata | None] = {}
        self._check_at = self._stranded_check_at = self._gathered_at = 0.0
        # A group waits out a dead member's session before it shares out the partitions.
        self._join_seconds = REQUEST_SECONDS + settings.session_timeout
        self._join_by: float | None = None

    @property
    def in_touch(self) -> bool:
        return self._assignment.placed and self._reader.in_touch

    @property
    def silence(self) -> OutageError | None:
        return next(map(self._reader.no_answer, self._reader.silent), None)

    def close(self) -> None:
        self._cleanup.close()

    @property
    def caught_up(self) -> bool:
        return self._assignment.placed and self.lag.caught_up(self._positions)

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
        if assignment.placed:
            self.lag.report(self._positions)
        gathered = self._gather(enough)
        self._check_joined()
        if not assignment.placed:
            # A join that completes between two polls is thrown away, so no slow work may follow. What was
            # gathered will be read again from the stored offsets.
            gathered = {}
        # Fetches name the topic and not its id, so check afterwards that it has not been replaced.
        if gathered or time.monotonic() >= self._check_at:
            self._check_topic()
        if not assignment.placed:
            return []
        ranges = [self._advance(place, gathered.get(place, [])) for place in self._positions]
        if self._unreadable:
            self.unplace()
        return [record_range for record_range in ranges if record_range.end.offset > record_range.start]

    def _check_stranded(self) -> None:
        """End the session if its silent brokers answer another client. Only then is a rebalance of use."""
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
            is_full = count >= enough or size >= MOST_BATCH_BYTES
            if is_full or is_last or self._unreadable or not self._assignment.placed:
                break
            # One offset is the marker that ends a transaction.
            behind = any(self.lag.end(place) > records[-1][0] + 2 for place, records in polled.items())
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

    def _advance(self, place: TopicPartition, records: list[Record]) -> RecordRange:
        start = self._positions[place]
        end = records[-1][0] + 1 if records else start.offset
        if end < self.lag.end(place) and not self._unreadable:
            # Transaction markers and aborted records take offsets too. Pass them, or they count as lag.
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
            # A worker that rejoins by a fixed id gets its old partitions, and is not told of new ones.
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
        self.lag.expire_ends()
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

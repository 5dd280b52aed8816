"""Reads writings from their places in topics and files, within a time limit."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future, wait
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from monitor.errors import MonitorError
from monitor.messages import DELETIONS, Writing
from monitor.records import RecordParser
from monitor.review.file_records import FileRecords
from monitor.review.shown import Availability
from monitor.service.settings import Settings
from monitor.service.store import feeds, progress
from monitor.service.store.store import Store
from monitor.service.store.trails import Place
from monitor.service.threads import in_thread

if TYPE_CHECKING:
    from monitor.review.topic_records import TopicRecords

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 4
MOST_LATE_READS = 64
LATE_SECONDS = 300
"""A late read is kept this long, so that no text of an erased user stays in memory."""


class Missing(NamedTuple):
    status: Availability
    note: str


FROM_PIPE = Missing("not-kept", "It came through a pipe, which cannot be read again.")
EXPIRED = Missing("expired", "It has expired: the topic or file no longer has it.")
SLOW = Missing("unreachable", "The feed has not answered in time. Try again in a moment.")
FAULT = Missing("unreachable", "The desk failed to read it. Try again, or tell its operator.")

Found = dict[Place, Writing | Missing]


class FeedReader:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._files = FileRecords(store)
        self._late: dict[frozenset[Place], Future[Found]] = {}
        """Reads that were not waited for. A large packed file takes long, and the next look finds it done."""
        self._lock = threading.Lock()

    def read(self, places: Iterable[Place]) -> Found:
        by_partition = defaultdict(set)
        for place in places:
            by_partition[place.feed, place.partition].add(place)
        reads = {own: self._begin(own) for own in map(frozenset, by_partition.values())}
        done, _ = wait(filter(None, reads.values()), PATIENCE_SECONDS)
        found: Found = {}
        for own, read in reads.items():
            try:
                found |= read.result() if read and read in done else dict.fromkeys(own, SLOW)
            except MonitorError as error:
                found |= dict.fromkeys(own, Missing("unreachable", f"The feed cannot be reached. {error}"))
            except Exception as error:
                # The case must open all the same. The error's own message could quote a writing.
                log.error("Reading writings back failed with %s.", type(error).__name__)
                found |= dict.fromkeys(own, FAULT)
        for own, read in reads.items():
            if read and read not in done:
                self._keep(own, read)
        return found

    def _keep(self, places: frozenset[Place], read: Future[Found]) -> None:
        def forget() -> None:
            wait([read])
            time.sleep(LATE_SECONDS)
            with self._lock:
                self._late.pop(places, None)

        with self._lock:
            if self._late.get(places) is not read:
                self._late[places] = read
                in_thread(forget, "late-read")

    def warm_up_kafka(self) -> None:
        # kafka-python's modules import each other, which fails if two threads begin at different ones.
        _ = self._topics
        from monitor.service.kafka.batches import warm_up

        warm_up()

    def close(self) -> None:
        if "_topics" in vars(self):
            self._topics.close()

    def _begin(self, places: frozenset[Place]) -> Future[Found] | None:
        with self._lock:
            late = self._late.get(places)
            if late and not (late.done() and late.exception()):
                return late
            if len(self._late) >= MOST_LATE_READS:
                self._late = {own: read for own, read in self._late.items() if not read.done()}
            if len(self._late) >= MOST_LATE_READS:
                return None
        return in_thread(partial(self._read_partition, places), "feed-reader")

    def _read_partition(self, places: frozenset[Place]) -> Found:
        some = next(iter(places))
        with self._store.reading() as transaction:
            served, source = feeds.listed(transaction), progress.source_of(transaction, some.partition)
        if not (feed := served.get(some.feed)):
            return dict.fromkeys(places, FROM_PIPE)
        if not source:
            records = {}
        elif feed.kafka:
            records = self._topics.read(next(own for own in served.values() if own.kafka), *source, places)
        else:
            records = self._files.read(feed, source[0], places, self._folders(served.values()))
        found: Found = dict.fromkeys(places, EXPIRED)
        parser = RecordParser(feed.fields, feed.platform, notes=[])
        for place, record in records.items():
            held = [own for own in parser.read_raw(record) if isinstance(own, Writing)]
            held = [own for own in held if own.action not in DELETIONS]
            if place.number < len(held):
                found[place] = held[place.number]
        return found

    def _folders(self, served: Iterable[feeds.Feed]) -> list[Path]:
        """Where a file may have been moved to."""
        given = [feeds.folder_of(self._settings.input)] if self._settings.input else []
        beside_store = [] if self._store.database.shared else [Path(self._store.name).parent]
        return [*given, *(own.folder for own in served if own.folder), *beside_store]

    @cached_property
    def _topics(self) -> "TopicRecords":
        from monitor.review.topic_records import TopicRecords

        return TopicRecords(self._settings)

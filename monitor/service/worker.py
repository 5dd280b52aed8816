"""Reads batches and commits each in one transaction: states, alerts, rejects and offsets, or nothing.

The transaction locks the batch's offsets and drops the records below them. So Kafka's consumer group only
shares out the work, and nothing rests on a worker being the only one that holds a partition.
"""

import logging
import threading
import time
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from monitor.engine import Engine
from monitor.messages import Writing
from monitor.records import REASONS, RecordParser
from monitor.service import trailing, verdict_records
from monitor.service.batch_size import SCORING_SECONDS, BatchSize
from monitor.service.capacity import Capacity
from monitor.service.following import Following
from monitor.service.health import Health
from monitor.service.metrics import Metrics
from monitor.service.parsing import Parsed, parse
from monitor.service.sources.base import SOURCE_REASONS, RecordRange, Source, StoppedError, halves
from monitor.service.store import (
    alerts,
    batch_start,
    cases,
    counted_lines,
    deletions,
    edits,
    progress,
    rejects,
    retries,
    trails,
    versions,
)
from monitor.service.store.database import ConflictError, Transaction
from monitor.service.store.progress import Position
from monitor.service.store.store import Store
from monitor.service.store.users import Users
from monitor.service.totals import Outcome, Totals, count
from monitor.state import UserState
from monitor.steps import Scored, Step

log = logging.getLogger(__name__)

# Listed at the place of the writing that met the damage. That writing counts.
DAMAGED_STATE = "damaged_state"
REJECT_REASONS = (*REASONS, *SOURCE_REASONS, *verdict_records.CAUSES)


class _StoreIsBehindError(Exception):
    """The store has lost commits, as after a restore or a failover. Going on would leave a gap."""


@dataclass
class Worker:
    following: Following
    parser: RecordParser
    store: Store
    users: Users
    metrics: Metrics
    health: Health
    stop: threading.Event
    caught_up: threading.Event
    size: BatchSize
    relayed: bool
    """Whether a relay takes the alerts on, and measures their latency."""
    mapping: str
    capacity: Capacity | None = None
    """None under any policy but `capacity@N`."""
    feed: int = 0
    """The number under which the store knows where the input is, or 0 if it cannot be read again."""
    totals: Totals = field(default_factory=Totals)
    unstored: int = 0
    """The records that were read but not stored when a stop came during an outage."""
    _scored: tuple[tuple[Engine, Mapping[str, UserState], Sequence[Writing], object], Step] | None = None
    _scoring_seconds: float = 0

    def run(self, source: Source) -> None:
        """Until the source ends or a stop is asked for."""
        while not self.stop.is_set():
            self.health.beat()
            batch: list[RecordRange] | None = []
            with self.health.attempt("reader"):
                batch = source.read(self.size.enough)
            if batch is None:
                self.caught_up.set()
                return
            if batch:
                try:
                    self.store_patiently(batch)
                except StoppedError:
                    return
                except _StoreIsBehindError:
                    log.warning("The store is behind what this worker had committed. Going back to it.")
                    source.rewind()
                    continue
            if source.caught_up:
                self.caught_up.set()

    def store_patiently(self, ranges: list[RecordRange]) -> None:
        """Commit a batch, however long an outage lasts."""
        read_at = time.monotonic()
        batch = [parse(record_range, self.parser) for record_range in ranges]
        records = sum(len(record_range.offsets) for record_range in ranges)
        self._scoring_seconds = 0
        while True:
            self.health.beat()
            started = time.monotonic()
            with self.health.attempt("worker"):
                if self.capacity:
                    self.capacity.look_at_feed()
                try:
                    with self.store.writing() as transaction:
                        outcome = self._apply(transaction, batch)
                except ConflictError:
                    self.metrics.conflicts.inc()
                    continue
                seconds, self._scored = time.monotonic() - started, None
                others_wait = self.store.database.keeps_others_waiting()
                self.size.fit(records, seconds, self._scoring_seconds, others_wait)
                self._count(outcome, seconds, time.monotonic() - read_at)
                return
            if self.stop.is_set():
                self.unstored += records
                return
            # A worker that scores for long is taken for frozen by others, who end its session.
            if self._scoring_seconds > SCORING_SECONDS and records > 1:
                first, second = halves(ranges)
                self.store_patiently(first)
                if self.unstored:
                    self.unstored += sum(len(record_range.offsets) for record_range in second)
                else:
                    self.store_patiently(second)
                return

    def _apply(self, transaction: Transaction, batch: list[Parsed]) -> Outcome:
        found = batch_start.lock(transaction, (own.partition for own in batch), self.following.base_number)
        if not found or any(found.positions[own.partition].offset < own.record_range.start for own in batch):
            raise _StoreIsBehindError
        self.users.check_space(found.space)
        batch = [own.since(found.positions[own.partition].offset) for own in batch]
        writings = [writing for own in batch for writing in own.writings]
        arrivals = [arrival for own in batch for arrival in own.arrivals]
        bad = [(own.partition, *record) for own in batch for record in own.bad]

        engine = self.following.catch_up(transaction, found.serving)
        version = self.following.number
        locked = self.users.lock(transaction, {writing.user for writing in writings})
        given, places = len(writings), trailing.places_of(batch, self.feed)
        if locked.forgotten_at:
            kept = _since_erasure(writings, arrivals, locked.forgotten_at)
            writings, arrivals, places = (
                [writings[at] for at in kept],
                [arrivals[at] for at in kept],
                places[kept],
            )
        if self.capacity:
            self.capacity.load(transaction, engine.policy)
            step = self.capacity.step(partial(self._step, engine), locked.states, writings, arrivals, batch)
        else:
            step = self._step(engine, locked.states, writings)
        now = time.time()
        damaged = locked.damaged & step.states.keys()
        whole = trailing.extended(locked.trails, step, writings, places)
        thinned = trailing.thinned(whole, step.states)

        moved = [own for own in batch if own.record_range.end.offset > found.positions[own.partition].offset]
        starts = [found.positions[own.partition] for own in moved]
        with transaction.pipelined(then_commit=True):
            self.users.save(transaction, locked, step, now, found.watched, thinned)
            self.following.keep(transaction, locked, step, writings)
            deletions.erase_accounts(transaction, locked, step, writings, now)
            deletions.erase_writings(transaction, locked, step, writings)
            raised = step.standing(writings)
            alerts.add(transaction, ((locked.keys[own.user], arrivals[at], own) for at, own in raised), now)
            trails.keep_cited(
                transaction, ((locked.keys[own.user], own, whole[own.user]) for _, own in raised)
            )
            edits.keep_places(transaction, locked.keys, whole, step, writings)
            cases.follow_risks(transaction, locked, step.states)
            rejects.add(transaction, bad + _places_of(damaged, batch), now)
            for own in moved:
                _remember_lines(transaction, own, found.positions[own.partition].offset)
            versions.note_scoring(
                transaction, [at for at in starts if found.scored_by[at.id] != version], version
            )
            progress.move(transaction, map(self._end, moved, starts))
            if self.capacity:
                self.capacity.save(transaction)
        repeats = len(writings) - len(step.positions) - len(step.deletions)
        repeats += sum(own.record_range.repeats for own in moved)
        return Outcome(
            step, repeats, given - len(writings), bad, len(damaged), sum(len(own.ignored) for own in batch)
        )

    def _step(
        self,
        engine: Engine,
        states: Mapping[str, UserState],
        writings: Sequence[Writing],
        thresholds: Sequence[float] | None = None,
        scored: Scored | None = None,
    ) -> Step:
        """A retry reuses what it can, or two workers with one slow record would stop each other for ever."""
        inputs = engine, states, writings, thresholds
        if self._scored is None or self._scored[0][0] is not engine or self._scored[0][1:] != inputs[1:]:
            # A step that reuses scores goes on from the one that made them.
            started = time.monotonic() - (self._scoring_seconds if scored else 0)
            self._scored = inputs, engine.step(states, writings, thresholds, scored)
            self._scoring_seconds = time.monotonic() - started
        return self._scored[1]

    def _end(self, parsed: Parsed, stored: Position) -> Position:
        end = parsed.record_range.end
        # A file has a checkpoint of its own.
        return end if parsed.writings or end.checkpoint else retries.extend_run(stored, end, self.mapping)

    def _count(self, outcome: Outcome, seconds: float, waited: float) -> None:
        self.metrics.commit_duration.observe_many([seconds])
        self.metrics.cache_bytes.set(self.users.cache.bytes)
        if not self.relayed and (raised := outcome.step.raised()):
            self.metrics.alert_latency.observe_many([waited] * len(raised))
        if self.capacity:
            self.capacity.report()
        count(outcome, self.totals, self.metrics)


def _remember_lines(transaction: Transaction, parsed: Parsed, counted: int) -> None:
    record_range = parsed.record_range
    if record_range.digests is not None:
        new = slice(
            bisect_left(record_range.offsets, counted),
            bisect_left(record_range.offsets, record_range.end.offset),
        )
        counted_lines.add(
            transaction,
            parsed.partition,
            record_range.digests[new],
            np.isin(record_range.offsets[new], parsed.offsets),
        )


def _places_of(damaged: set[str], batch: list[Parsed]) -> list[tuple[int, int, str]]:
    """Where a writing by each of these users is, which tells an operator who they are."""
    places = {
        writing.user: (own.partition, offset, DAMAGED_STATE)
        for own in (batch if damaged else ())
        for offset, writing in zip(own.offsets, own.writings, strict=True)
        if writing.user in damaged
    }
    return list(places.values())


def _since_erasure(
    writings: list[Writing], arrivals: list[float], forgotten_at: Mapping[str, float]
) -> list[int]:
    """The writings' indices, less those of what a forgotten user wrote or sent before they were forgotten."""
    return [
        index
        for index, writing in enumerate(writings)
        if writing.user not in forgotten_at
        or _earliest(writing, arrivals[index]) > forgotten_at[writing.user]
    ]


def _earliest(writing: Writing, arrival: float) -> float:
    if writing.time is None:
        return arrival
    return min(arrival, writing.time.timestamp())

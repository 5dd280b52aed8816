"""Reads batches and commits each in one transaction: states, alerts, rejects and offsets, or nothing."""

import logging
import math
import threading
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from monitor.engine import Step
from monitor.messages import Writing
from monitor.records import REASONS, BadRecord, RecordParser
from monitor.service import verdict_records
from monitor.service.following import Following
from monitor.service.health import Health
from monitor.service.metrics import Metrics
from monitor.service.sources.base import NO_VALUE, SOURCE_REASONS, Source, Stretch
from monitor.service.store import alerts, progress, rejects, retries, versions
from monitor.service.store.database import ConflictError, Transaction
from monitor.service.store.store import Store
from monitor.service.store.users import Users

log = logging.getLogger(__name__)

REJECT_REASONS = (*REASONS, *SOURCE_REASONS, *verdict_records.CAUSES)

FIRST_BATCH = 500
# Batches shrink to fit this, so that a slow model is never taken for a frozen worker.
BATCH_SECONDS = 1.0


class Parsed(NamedTuple):
    stretch: Stretch
    offsets: Sequence[int]
    arrivals: Sequence[float]
    writings: list[Writing]
    bad: list[tuple[int, str]]


class Outcome(NamedTuple):
    """What one transaction did."""

    step: Step
    duplicates: int
    forgotten: int
    bad: list[tuple[int, int, str]]


@dataclass
class Totals:
    """What one run has committed."""

    writings: int = 0
    alerts: int = 0
    duplicates: int = 0
    forgotten: int = 0
    rejects: Counter[str] = field(default_factory=Counter)

    @property
    def look_unmapped(self) -> bool:
        """Whether the field mapping is more likely at fault than the records."""
        lacking = self.rejects["no_user"] + self.rejects["no_text"]
        return lacking >= max(200, 10 * (self.writings + self.duplicates))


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
    batch_size: int
    relayed: bool
    """Whether a relay takes the alerts on, and measures their latency."""
    mapping: str
    totals: Totals = field(default_factory=Totals)
    unstored: int = 0
    """The records that were read but not stored when a stop came during an outage."""

    def run(self, source: Source) -> None:
        """Until the source ends or a stop is asked for."""
        enough = min(FIRST_BATCH, self.batch_size)
        while not self.stop.is_set():
            self.health.beat()
            batch: list[Stretch] | None = []
            with self.health.attempt("reader"):
                batch = source.read(enough)
            if batch is None:
                return
            if batch:
                try:
                    seconds = self._store_patiently(batch)
                except _StoreIsBehindError:
                    log.warning("The store is behind what this worker had committed. Going back to it.")
                    source.rewind()
                    continue
                records = sum(len(stretch.offsets) for stretch in batch)
                if records >= enough or seconds > BATCH_SECONDS:
                    fitting = math.ceil(records * BATCH_SECONDS / max(seconds, 1e-6))
                    enough = max(1, min(fitting, 4 * enough, self.batch_size))

    def _parse(self, stretch: Stretch) -> Parsed:
        writings, bad = [], []
        raws = [None if isinstance(value, str) else value for value in stretch.values]
        taken = self.parser.take_plain(raws)
        for offset, given, value in zip(stretch.offsets, stretch.values, taken, strict=True):
            if type(value) is Writing:
                writings.append(value)
            elif isinstance(value, bytes):
                try:
                    writings.append(self.parser.parse(value))
                except BadRecord as error:
                    bad.append((offset, error.reason))
            else:
                bad.append((offset, given if isinstance(given, str) else NO_VALUE))
        offsets, arrivals = stretch.offsets, stretch.arrivals
        if bad:
            skipped = {offset for offset, _ in bad}
            arrivals = [at for offset, at in zip(offsets, arrivals, strict=True) if offset not in skipped]
            offsets = [offset for offset in offsets if offset not in skipped]
        return Parsed(stretch, offsets, arrivals, writings, bad)

    def _store_patiently(self, stretches: list[Stretch]) -> float:
        """Commit a batch, however long an outage lasts, and return the seconds that the last try took."""
        read_at = time.monotonic()
        batch = [self._parse(stretch) for stretch in stretches]
        while True:
            self.health.beat()
            started = time.monotonic()
            with self.health.attempt("worker"):
                try:
                    with self.store.writing() as transaction:
                        outcome = self._apply(transaction, batch)
                except ConflictError:
                    self.metrics.conflicts.inc()
                    continue
                seconds = time.monotonic() - started
                self._count(outcome, seconds, time.monotonic() - read_at)
                return seconds
            if self.stop.is_set():
                self.unstored = sum(len(parsed.stretch.offsets) for parsed in batch)
                return 0

    def _apply(self, transaction: Transaction, batch: list[Parsed]) -> Outcome:
        stored = progress.lock(transaction, (parsed.stretch.end.id for parsed in batch))
        writings: list[Writing] = []
        arrivals: list[float] = []
        bad, moved = [], []
        for parsed in batch:
            end = parsed.stretch.end
            counted = stored.get(end.id, -1)
            if counted < parsed.stretch.start:
                raise _StoreIsBehindError
            # Another worker may have counted these, or this one in a commit whose answer was lost.
            first = bisect_left(parsed.offsets, counted)
            writings += parsed.writings[first:]
            arrivals += parsed.arrivals[first:]
            bad += [(end.id, offset, reason) for offset, reason in parsed.bad if offset >= counted]
            if end.offset > counted:
                # A file has a checkpoint of its own.
                if first == len(parsed.writings) and end.checkpoint is None:
                    end = retries.extend_run(transaction, end, counted, self.mapping)
                moved.append(end)

        locked = self.users.lock(transaction, {writing.user for writing in writings})
        given = len(writings)
        if locked.forgotten_at:
            writings, arrivals = _since_erasure(writings, arrivals, locked.forgotten_at)
        step = self.following.catch_up(transaction).step(locked.states, writings)
        self.users.model = self.following.number

        now = time.time()
        self.users.save(transaction, locked, step.states, now)
        self.following.keep(transaction, locked, step, writings)
        raised = ((locked.keys[alert.user], arrivals[index], alert) for index, alert in step.alerts.items())
        alerts.add(transaction, raised, now)
        rejects.add(transaction, bad, now)
        versions.note_scoring(transaction, (end.id for end in moved), self.following.number)
        progress.move(transaction, moved)
        return Outcome(step, len(writings) - len(step.positions), given - len(writings), bad)

    def _count(self, outcome: Outcome, seconds: float, waited: float) -> None:
        metrics, totals, step = self.metrics, self.totals, outcome.step
        counted = len(step.positions)
        totals.writings += counted
        totals.alerts += len(step.alerts)
        totals.duplicates += outcome.duplicates
        totals.forgotten += outcome.forgotten

        metrics.commit_duration.observe_many([seconds])
        metrics.cache_bytes.set(self.users.cache.bytes)
        metrics.duplicates.inc(outcome.duplicates)
        metrics.forgotten.inc(outcome.forgotten)
        looked_unmapped = totals.look_unmapped
        for reason, count in Counter(reason for _, _, reason in outcome.bad).items():
            if reason not in totals.rejects:
                log.warning("Rejected a record as %s. `monitor rejects` lists each by its place.", reason)
            totals.rejects[reason] += count
            metrics.rejects.labels(reason).inc(count)
        if totals.look_unmapped and not looked_unmapped:
            log.error("Nearly every record lacks a user or a text. Check --field against the records.")
        if step.alerts:
            metrics.alerts.inc(len(step.alerts))
            metrics.alert_delay.observe_many([alert.k for alert in step.alerts.values()])
            if not self.relayed:
                metrics.alert_latency.observe_many([waited] * len(step.alerts))
        if counted:
            metrics.risk.observe_many(step.scores.risk)
            metrics.uninformative.inc(counted - int(np.count_nonzero(step.scores.informative)))
            metrics.last_writing.set_to_current_time()
            metrics.writings.inc(counted)


def _since_erasure(
    writings: list[Writing], arrivals: list[float], forgotten_at: Mapping[str, float]
) -> tuple[list[Writing], list[float]]:
    """Leave out what a forgotten user wrote or sent before they were forgotten."""
    kept = [
        index
        for index, writing in enumerate(writings)
        if writing.user not in forgotten_at
        or _earliest(writing, arrivals[index]) > forgotten_at[writing.user]
    ]
    return [writings[index] for index in kept], [arrivals[index] for index in kept]


def _earliest(writing: Writing, arrival: float) -> float:
    if writing.time is None:
        return arrival
    return min(arrival, writing.time.timestamp())

"""Slow chores on the store, kept off the worker's thread: the store-wide gauges, and retention."""

import logging
import threading
import time

from monitor.service.health import Health
from monitor.service.metrics import Metrics
from monitor.service.store import alerts, deliveries, erasure, verdicts
from monitor.service.store.inspection import count_users
from monitor.service.store.store import Store
from monitor.service.store.watch_clock import DAY, LONGEST_GAP, WatchClock
from monitor.service.store.workload import is_reviewed_elsewhere, workload

log = logging.getLogger(__name__)

ROUND_SECONDS = 2
TICK_SECONDS = 60
SWEEP_SECONDS = 3600
# Counting reads every user, so it rests a second for each so many. How long it took says more about the load.
USERS_PER_REST_SECOND = 5000


class Upkeep:
    def __init__(self, store: Store, metrics: Metrics, relayed: bool) -> None:
        self._store, self._metrics, self._relayed = store, metrics, relayed
        self._clock = WatchClock(store)
        self._receivers: set[str] = set()
        self.caught_up = threading.Event()
        """The worker sets this whenever it has counted all that the feed holds."""
        self._count_at = self._cases_at = self._tick_at = self._sweep_at = 0.0

    def run(self, health: Health, stop: threading.Event) -> None:
        while not stop.is_set():
            with health.attempt("upkeep"):
                self._measure_outbox()
                self._measure_webhooks()
                if time.monotonic() >= self._tick_at:
                    self.keep_time(stop)
                if time.monotonic() >= self._count_at:
                    self._count_users()
                if time.monotonic() >= self._cases_at:
                    self.measure_cases()
            stop.wait(max(0.01, min(ROUND_SECONDS, self._tick_at - time.monotonic())))

    def keep_time(self, stop: threading.Event) -> None:
        """If the worker has caught up since the last call, move the watch clock on and expire users by it."""
        days = erasure.retention_days(self._store)
        # Often enough that no gap between ticks is too long to count.
        pause = LONGEST_GAP * days * DAY / 4
        if not self.caught_up.is_set():
            self._tick_at = time.monotonic() + min(ROUND_SECONDS, pause)
            return
        self.caught_up.clear()
        watched = self._clock.tick()
        self._tick_at = time.monotonic() + min(TICK_SECONDS, pause)
        if time.monotonic() >= self._sweep_at:
            self._sweep(days, watched, stop)

    def _sweep(self, days: float, watched: float, stop: threading.Event) -> None:
        verdicts.stop_following_stale(self._store, time.time())
        idle, unseen = erasure.idle_while_watched(days, watched), erasure.has_unseen_alert(self._store)
        total, undecided = 0, erasure.open_cases(self._store, idle, ~unseen)
        for expired in erasure.expire(self._store, idle, ~unseen):
            self._metrics.expired_users.inc(expired)
            total += expired
            if stop.is_set():
                break
        if total:
            log.info("Expiry erased %d users who had been idle for %g days.", total, days)
        if undecided:
            log.warning(
                "%d of those users had a case that was seen or published, and never decided.", undecided
            )
        spared = erasure.count(self._store, idle, unseen)
        self._metrics.spared_users.set(spared)
        if spared:
            log.warning(
                "Expiry kept %d idle users whose alerts no one has seen. Review the alerts, or run "
                "`monitor expire --unseen`.",
                spared,
            )
        self._sweep_at = time.monotonic() + min(SWEEP_SECONDS, days * DAY / 10)

    def _measure_outbox(self) -> None:
        # With no broker nothing is meant to drain the outbox, and a backlog would raise a false alarm.
        if self._relayed:
            waiting, since = alerts.backlog(self._store)
            self._metrics.backlog.set(waiting)
            self._metrics.backlog_age.set(max(0, time.time() - since) if since else 0)

    def _measure_webhooks(self) -> None:
        backlogs = deliveries.backlogs(self._store)
        for name in self._receivers - backlogs.keys():
            self._metrics.webhook_backlog.remove(name)
            self._metrics.webhook_age.remove(name)
        self._receivers = set(backlogs)
        for name, (waiting, since) in backlogs.items():
            self._metrics.webhook_backlog.labels(name).set(waiting)
            self._metrics.webhook_age.labels(name).set(max(0, time.time() - since) if since else 0)

    def measure_cases(self) -> None:
        with self._store.reading() as transaction:
            load = workload(transaction)
        metrics, now = self._metrics, time.time()
        metrics.open_cases.labels("acute").set(load.acute)
        metrics.open_cases.labels("other").set(load.open - load.acute)
        # Another tool's reviewers leave no trace here, and the waits would raise false alarms.
        known = not is_reviewed_elsewhere(self._store)
        metrics.unseen_cases.set(load.unseen if known else 0)
        for gauge, since in (
            (metrics.case_wait, load.waiting_since),
            (metrics.acute_wait, load.acute_unseen_since),
        ):
            gauge.set(max(0, now - since) if known and since else 0)
        self._cases_at = time.monotonic() + min(load.cases / USERS_PER_REST_SECOND, TICK_SECONDS)

    def _count_users(self) -> None:
        stored, active = count_users(self._store, time.time() - DAY)
        self._metrics.stored_users.set(stored)
        self._metrics.active_users.set(active)
        self._count_at = time.monotonic() + min(stored / USERS_PER_REST_SECOND, SWEEP_SECONDS)

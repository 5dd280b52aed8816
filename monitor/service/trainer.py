"""Makes new versions from the store's verdicts. It keeps nothing of its own, so it can die at any point."""

import logging
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from monitor.model_file import ModelFile
from monitor.service.health import Health
from monitor.service.metrics import Metrics
from monitor.service.outage import OutageError
from monitor.service.settings import Settings
from monitor.service.store import models, subjects, versions
from monitor.service.store.leases import Lease
from monitor.service.store.store import Store

log = logging.getLogger(__name__)

LOOK_SECONDS = 2
# Learning shares its process with a worker, so it rests this many times as long as it last took.
REST = 10
BACK_TO_BASE = "Verdicts that the last version learned from are withdrawn, so the base serves again."


class _Outcome(NamedTuple):
    version: str | None
    """The one that was put in use, if any."""
    remark: str
    learned: bool = False


def learn_now(store: Store) -> tuple[str | None, str]:
    """One round, which also ends a pause. Returns the version that it put in use, if any, and a remark."""
    with store.reading() as transaction:
        line = versions.line(transaction)
    return _round(store, line)[:2]


def _round(store: Store, line: versions.Line) -> _Outcome:
    # river and scipy take seconds to import, which a service with no verdicts never spends.
    from monitor.learning.versions import learn

    with store.reading() as transaction:
        stock, base = subjects.stock(transaction), models.load(transaction, line.base)
    known = subjects.load(store, base.trained.space)
    try:
        version, remark = learn(base, known)
        # Workers must never be handed a version that they cannot open.
        version = version and ModelFile.from_bytes(version.to_bytes())
    except Exception as error:
        # Alerts matter more than learning. Only the kind is named, since a message could quote evidence.
        version, remark = None, f"Learning failed with {type(error).__name__}. Please report it."
        log.error("%s", remark)
    learned = version is not None
    # New verdicts that teach nothing are no reason to drop what sound ones taught.
    if not learned and versions.rests_on_withdrawn_verdicts(store, line):
        version, remark = base, f"{remark} {BACK_TO_BASE}"
    if not versions.publish(store, line, stock, version, remark):
        return _Outcome(None, "A rollback or another round came first, so this one was dropped.")
    return _Outcome(version.version if version else None, remark, learned)


class Trainer:
    def __init__(self, store: Store, base: int, settings: Settings, metrics: Metrics) -> None:
        self._store, self._base, self._metrics = store, base, metrics
        self._interval = settings.learn_interval
        # If a round outlasts this, two trainers may learn at once, and only the first is heard.
        self._lease = Lease(store, f"trainer-{base}", 3 * settings.session_timeout)

    def run(self, health: Health, stop: threading.Event) -> None:
        pause = 0.0
        while not stop.wait(pause):
            pause = LOOK_SECONDS
            with health.attempt("trainer"):
                started = time.monotonic()
                self._learn_if_due()
                pause = max(pause, REST * (time.monotonic() - started))
        with suppress(OutageError):
            self._lease.release()

    def catch_up(self, with_writings: bool) -> None:
        """Learn if any verdict has changed since the last round, or `with_writings` if anything has."""
        with self._store.reading() as transaction:
            line, stock = versions.line(transaction, self._base), subjects.stock(transaction)
        changed = stock != line.learned_from if with_writings else stock.stamp != line.learned_from.stamp
        if changed and not line.paused:
            self._learn(line)

    def _learn_if_due(self) -> None:
        with self._store.reading() as transaction:
            line, stock = versions.line(transaction, self._base), subjects.stock(transaction)
        waited = stock.stamp != line.learned_from.stamp and time.time() - line.tried_at >= self._interval
        if not line.paused and (waited or stock.has_grown_from(line.learned_from)) and self._lease.held():
            self._learn(line)
            self._lease.release()

    def _learn(self, line: versions.Line) -> None:
        version, remark, learned = _round(self._store, line)
        self._metrics.rounds.labels("version" if learned else "withheld").inc()
        log.info("%s %s", f"Version {version} is ready." if learned else "No new version.", remark)

"""Whether a worker is alive and ready, and how its parts wait out an outage."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from prometheus_client.core import Metric

from monitor.service.metrics import Metrics
from monitor.service.outage import Dependency, OutageError
from monitor.service.pulse import Pulse, beat, own_pulse

log = logging.getLogger(__name__)

HELD_UP_SECONDS = 10
STUCK_SECONDS = 180
# A round of learning is one long computation, which no alert waits for.
LEARNER, LONGEST_LEARNING_SECONDS = "trainer", 3600
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 3.0
REMINDER_SECONDS = 60


class Status(NamedTuple):
    """What the HTTP endpoints show."""

    metrics: Sequence[Metric]
    alive: bool
    problems: Sequence[str]
    """Why the service is not ready, if it is not."""


class _Down(NamedTuple):
    dependency: Dependency
    pause: float
    logged_at: float


class Health:
    def __init__(self, metrics: Metrics, dependencies: Sequence[Dependency], stop: threading.Event) -> None:
        self._metrics, self._dependencies, self._stop = metrics, dependencies, stop
        self._down: dict[str, _Down] = {}
        self._lock = threading.Lock()
        self._busy: dict[str, Pulse] = {}
        self._started = False
        for dependency in dependencies:
            metrics.outages.labels(dependency)
        self._publish()

    def beat(self) -> None:
        """The worker's loop is turning, if only to wait."""
        beat()
        with self._lock:
            self._busy["worker"], self._started = own_pulse(), True

    def status(self) -> Status:
        with self._lock:
            problems = [f"waiting for {dependency}" for dependency in sorted(self._publish())]
            quiet = {part: _quiet(pulse) for part, pulse in self._busy.items() if not pulse.awaits_store}
        learning = quiet.pop(LEARNER, 0)
        problems += [f"the {part} is held up" for part in quiet if quiet[part] > HELD_UP_SECONDS]
        if not self._started:
            problems.append("starting")
        if self._stop.is_set():
            problems.append("stopping")
        alive = max(quiet.values(), default=0) < STUCK_SECONDS and learning < LONGEST_LEARNING_SECONDS
        return Status(list(self._metrics.registry.collect()), alive, problems if alive else ["stuck"])

    @contextmanager
    def attempt(self, part: str) -> Iterator[None]:
        """For the body of a loop: an outage is noted, and ends the body with a pause that grows."""
        try:
            with self._watching(part):
                yield
        except OutageError as outage:
            self._stop.wait(self.failed(part, outage))
        else:
            self.working(part)

    @contextmanager
    def _watching(self, part: str) -> Iterator[None]:
        """Helpers rest between their attempts. The worker is watched from its first beat on."""
        beat()
        with self._lock:
            watched = own_pulse() in self._busy.values()
            if not watched:
                self._busy[part] = own_pulse()
        try:
            yield
        finally:
            beat()
            if not watched:
                with self._lock:
                    del self._busy[part]

    def working(self, part: str) -> None:
        beat()
        if part in self._down:
            with self._lock:
                del self._down[part]
                self._publish()
            log.info("The %s is working again.", part)

    def failed(self, part: str, outage: OutageError) -> float:
        """The part is down until it says that it is `working`. Returns the pause before its next try."""
        now = time.monotonic()
        with self._lock:
            if all(down.dependency != outage.dependency for down in self._down.values()):
                self._metrics.outages.labels(outage.dependency).inc()
            _, pause, logged_at = self._down.get(part, (None, FIRST_PAUSE, now - 2 * REMINDER_SECONDS))
            if now - logged_at > REMINDER_SECONDS:
                log.warning("The %s is waiting. %s", part, outage)
                logged_at = now
            self._down[part] = _Down(outage.dependency, min(2 * pause, LONGEST_PAUSE), logged_at)
            self._publish()
        return pause

    def _publish(self) -> set[Dependency]:
        """Returns the dependencies that are failing."""
        failing = {down.dependency for down in self._down.values()}
        if any(pulse.awaits_store and _quiet(pulse) > HELD_UP_SECONDS for pulse in self._busy.values()):
            failing.add("store")
        for dependency in self._dependencies:
            self._metrics.up.labels(dependency).set(dependency not in failing)
        return failing


def _quiet(pulse: Pulse) -> float:
    return time.monotonic() - pulse.at

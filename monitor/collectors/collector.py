"""What all collectors share: an output, a state, metrics, and the loop that keeps a feed connected."""

import logging
import math
import random
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Literal, Protocol

from monitor.collectors.base import UNKNOWN_AUTHOR, Batches, InterruptionError, Output, Record, RefusalError
from monitor.collectors.daily_files import DailyFiles
from monitor.collectors.metrics import CollectorMetrics
from monitor.collectors.state import State
from monitor.messages import Writing
from monitor.records import MAX_RECORD_BYTES, BadRecord
from monitor.service.health import REMINDER_SECONDS, Status
from monitor.service.outage import OutageError
from monitor.service.settings import Settings

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE, LONGEST_ASKED_WAIT = 0.5, 60, 3600


class Feed(Protocol):
    def batches(self, collector: "Collector") -> Batches:
        """What one connection brings, with an empty batch now and then while all is well.

        The feed notes its progress in the state before it yields. That is committed once the batch is safe.
        """


class Collector:
    def __init__(self, output: Output, state: State, stop: threading.Event) -> None:
        self._output, self.state, self.stop = output, state, stop
        self.metrics = CollectorMetrics()
        self.written = 0
        self._problem: str | None = "starting"
        self._logged_at = -math.inf

    def status(self) -> Status:
        return Status(list(self.metrics.registry.collect()), True, [self._problem] if self._problem else [])

    def keep(self, value: bytes, found: Sequence[Writing | BadRecord]) -> list[Record]:
        """The record for `value`, in which the parser found these, or nothing if it is not worth keeping."""
        users = (own.user for own in found if isinstance(own, Writing))
        # The first real one, or a page of writings with one untraced deletion would go to every partition.
        user = min(users, key=lambda name: name == UNKNOWN_AUTHOR, default=None)
        is_too_large = len(value) > MAX_RECORD_BYTES
        if not found:
            self.metrics.ignored.inc()
        elif user is None or is_too_large:
            self.metrics.rejected.inc()
        # JSON has line breaks only between its values.
        return [Record(user, value.translate(None, b"\r\n"))] if found and not is_too_large else []

    def write(self, records: Sequence[Record]) -> bool:
        """Whether they are safe now."""
        try:
            if records:
                self._output.write(records)
        except OutageError as outage:
            self.failed("output", str(outage))
            return False
        if records:
            self.written += len(records)
            self.metrics.written.inc(len(records))
            self.metrics.last_record.set_to_current_time()
        return True

    def working(self) -> None:
        if self._problem:
            log.info("Collecting.")
            self._problem = None
            self.metrics.up.set(1)

    def failed(self, side: Literal["platform", "output"], message: str) -> None:
        self.metrics.interruptions.labels(side).inc()
        self.metrics.up.set(0)
        if not self._problem or time.monotonic() > self._logged_at + REMINDER_SECONDS:
            log.warning("%s Waiting for it to work again.", message)
            self._logged_at = time.monotonic()
        self._problem = f"waiting for the {side}"

    def follow(self, feed: Feed) -> None:
        """Until a stop. Progress is committed after its records are safe, so a crash can only repeat some."""
        pauses, has_worked = _pauses(), False
        while not self.stop.is_set():
            began, written = time.monotonic(), self.written
            wait = 0.0
            try:
                with closing(feed.batches(self)) as batches:
                    for batch in batches:
                        if not self._write_patiently(batch):
                            return
                        self.state.database.commit()
                        self.working()
                        has_worked = True
                        if self.stop.is_set():
                            return
            except InterruptionError as interruption:
                if isinstance(interruption, RefusalError) and not has_worked:
                    raise
                self.failed("platform", str(interruption))
                wait = min(interruption.wait, LONGEST_ASKED_WAIT)
            except sqlite3.OperationalError as error:
                self.failed("output", f"{self.state.name}: {error}.")
                written = self.written
            finally:
                self.state.database.rollback()
            if self.written > written or time.monotonic() - began > LONGEST_PAUSE:
                pauses = _pauses()
            self.stop.wait(max(wait, next(pauses)))

    def _write_patiently(self, batch: Sequence[Record]) -> bool:
        """The batch is held, since a platform may never send an edit or a deletion again."""
        pauses = _pauses()
        while not self.write(batch):
            if self.stop.wait(next(pauses)):
                return False
        return True


def _pauses() -> Iterator[float]:
    """They double, and vary so that a server's clients do not all come back at once."""
    pause = FIRST_PAUSE
    while True:
        yield pause * random.uniform(0.5, 1)
        pause = min(2 * pause, LONGEST_PAUSE)


@contextmanager
def open_collector(
    settings: Settings, folder: Path | None, keep_days: int, state_file: Path | None, stop: threading.Event
) -> Iterator[Collector]:
    """One that writes to `folder`, which then holds the state, or else to the topic that `settings` name."""
    with ExitStack() as stack:
        output: Output
        if folder:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            # Holding the state is what makes it the folder's only writer.
            state = stack.enter_context(closing(State(folder / ".collector.db")))
            output = DailyFiles(folder, keep_days)
        else:
            from monitor.collectors.topic import TopicOutput

            state = stack.enter_context(closing(State(state_file)))
            output = TopicOutput(settings)
        stack.enter_context(closing(output))
        yield Collector(output, state, stop)

"""Several workers on one machine, each a process, behind one port."""

import copy
import logging
import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import cast

from prometheus_client.core import Metric

from monitor.errors import MonitorError
from monitor.model_file import ModelFile
from monitor.service.health import HELD_UP_SECONDS, STUCK_SECONDS, Status
from monitor.service.outage import OutageError
from monitor.service.process import STOP_SECONDS, work
from monitor.service.settings import Settings
from monitor.service.startup import start_logging, stop_on_signals

log = logging.getLogger(__name__)

REPORT_SECONDS = 1


class _Child:
    def __init__(self, index: int, settings: Settings, model: bytes, replacement: bool) -> None:
        self.index = index
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe(duplex=False)
        self.process = context.Process(target=_work, args=(index, settings, model, replacement, theirs))
        self.process.start()
        theirs.close()
        self.status = Status([], True, ["starting"])
        self.heard_at = time.monotonic()
        """When it last reported, or else when it was started."""


class Supervisor:
    """Replaces a worker that is killed. One that stops with an error stops them all."""

    def __init__(self, settings: Settings, model_file: ModelFile) -> None:
        # As bytes, so that a replacement serves this model even if the file has changed since.
        self._settings, self._model = settings, model_file.to_bytes()
        self._children: list[_Child] = []

    def run(self, stop: threading.Event, on_start: Callable[[], None]) -> None:
        started = False
        try:
            for index in range(self._settings.workers):
                self._children.append(_Child(index, self._settings, self._model, replacement=False))
            while not stop.is_set():
                ready = wait([child.pipe for child in self._children], timeout=0.25)
                for child in self._children:
                    if child.pipe in ready:
                        self._hear(child, stop)
                if not started and any("starting" not in child.status.problems for child in self._children):
                    started = True
                    on_start()
        finally:
            clean = self._stop_children()
        if not clean:
            raise MonitorError("a worker did not stop cleanly. The next start goes on from its last commit.")

    def status(self) -> Status:
        families: dict[str, Metric] = {}
        problems = [] if self._children else ["starting"]
        alive = True
        for child in list(self._children):
            status, silence = child.status, time.monotonic() - child.heard_at
            alive = alive and status.alive and silence < STUCK_SECONDS
            own = status.problems if silence < HELD_UP_SECONDS else ["silent"]
            problems += [f"worker {child.index}: {problem}" for problem in own]
            for family in status.metrics:
                if family.name not in families:
                    families[family.name] = copy.copy(family)
                    families[family.name].samples = []
                families[family.name].samples += [
                    sample._replace(labels=sample.labels | {"worker": str(child.index)})
                    for sample in family.samples
                ]
        return Status(list(families.values()), alive, problems)

    def _hear(self, child: _Child, stop: threading.Event) -> None:
        try:
            message = child.pipe.recv()
        except (EOFError, OSError):
            child.status = child.status._replace(problems=["starting"])
            child.pipe.close()
            child.process.join()
            if cast(int, child.process.exitcode) > 0:
                raise MonitorError(f"worker {child.index} failed. The log above has the cause.") from None
            if not stop.wait(1):
                log.warning("Worker %d has gone. Starting another.", child.index)
                # A reset was for the start alone. Later, it could undo a newer deployment's.
                settings = self._settings.model_copy(update={"reset_evidence": False})
                self._children[child.index] = _Child(child.index, settings, self._model, replacement=True)
            return
        if isinstance(message, str):
            raise MonitorError(message)
        child.status, child.heard_at = message, time.monotonic()

    def _stop_children(self) -> bool:
        for child in self._children:
            # On Windows this would kill it. The closed pipe stops it too, a second later.
            if sys.platform != "win32":
                child.process.terminate()
            child.pipe.close()
        # A little longer than a worker gives itself.
        deadline = time.monotonic() + STOP_SECONDS + 2
        clean = True
        for child in self._children:
            child.process.join(max(0, deadline - time.monotonic()))
            clean = clean and child.process.exitcode is not None and child.process.exitcode <= 0
            child.process.kill()
        return clean


def _work(index: int, settings: Settings, model: bytes, replacement: bool, pipe: Connection) -> None:
    start_logging(f"worker {index}: ")
    stop = stop_on_signals()
    # Ctrl-C reaches the whole process group, and is the supervisor's to pass on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    @contextmanager
    def report(status: Callable[[], Status]) -> Iterator[None]:
        done = threading.Event()

        def keep_reporting() -> None:
            try:
                pipe.send(status())
                while not done.wait(REPORT_SECONDS):
                    pipe.send(status())
            except OSError:
                # The supervisor is gone, and no one else would ever stop this process.
                stop.set()

        reporter = threading.Thread(target=keep_reporting, name="report", daemon=True)
        reporter.start()
        try:
            yield
        finally:
            done.set()
            reporter.join()

    try:
        work(
            settings,
            ModelFile.from_bytes(model, settings.costs, trust_code=settings.trust_code),
            stop,
            report,
        )
    except MonitorError as error:
        if replacement and isinstance(error, OutageError):
            log.warning("%s", error)
        else:
            with suppress(OSError):
                pipe.send(str(error))

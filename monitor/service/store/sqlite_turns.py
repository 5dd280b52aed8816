"""Gives the desk and the commands their turn at an SQLite store while its worker is busy.

SQLite keeps no queue of writers. One that finds the store locked naps and tries again, and a worker with a
backlog has always locked it anew by then. So the others hold a shared lock on a second file while they wait
and write, and the worker lets them finish first. That file is an empty database, which serves as a lock that
is portable and ends with its process.
"""

import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

GIVE_WAY_SECONDS = 1
"""The worker waits no longer, so that the others cannot starve it in turn."""
WANTED_SECONDS = 300
"""After someone has waited, they are expected back for this long."""
PAUSE_SECONDS = 0.12
"""Longer than the longest nap of a writer who waits for SQLite."""
LONGEST_SCRUB_SECONDS = 3600
"""One scrub waits this long for another."""
_RESERVE = "PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE"


class Turns:
    def __init__(self, store: Path) -> None:
        self.path = store.with_name(f"{store.name}.turn")
        self._worker: sqlite3.Connection | None = None
        self._wanted_until = self._run_began = self._wrote_at = -math.inf

    @property
    def wanted(self) -> bool:
        return time.monotonic() < self._wanted_until

    def become_worker(self) -> None:
        self._worker = sqlite3.connect(self.path, check_same_thread=False)
        self._worker.execute("PRAGMA journal_mode = MEMORY")

    @contextmanager
    def in_line(self) -> Iterator[None]:
        """Around a write by any process but the worker. With no such file, no worker has ever run."""
        with ExitStack() as stack:
            if not self._worker:
                self._break_long_run()
                with suppress(sqlite3.OperationalError):
                    line = self._connect("ro", 2 * GIVE_WAY_SECONDS)
                    stack.enter_context(closing(line)).executescript("BEGIN; SELECT 1 FROM sqlite_master")
            yield
        self._wrote_at = time.monotonic()

    def _break_long_run(self) -> None:
        """A command that erases many users writes with no gap, and would starve the desk as a worker can."""
        if time.monotonic() > self._wrote_at + PAUSE_SECONDS:
            self._run_began = time.monotonic()
        elif time.monotonic() > self._run_began + GIVE_WAY_SECONDS:
            time.sleep(PAUSE_SECONDS)
            self._run_began = time.monotonic()

    def give_way(self) -> None:
        """Before a write by the worker, from one thread at a time."""
        if self._worker and not _is_free(self._worker, seconds=0):
            self._wanted_until = time.monotonic() + WANTED_SECONDS
            _is_free(self._worker, GIVE_WAY_SECONDS)

    @contextmanager
    def scrubbing(self) -> Iterator[None]:
        """Tells the others that their wait may be long, but will end. They can still get in line."""
        with closing(sqlite3.connect(self.path, LONGEST_SCRUB_SECONDS)) as lock:
            lock.executescript(_RESERVE)
            yield

    def is_scrubbing(self) -> bool:
        try:
            # A worker that is giving way holds the lock too, which costs only one more wait.
            with closing(self._connect("rw", seconds=0)) as lock:
                lock.executescript(_RESERVE)
        except sqlite3.OperationalError as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        return False

    def _connect(self, mode: str, seconds: float) -> sqlite3.Connection:
        return sqlite3.connect(f"{self.path.as_uri()}?mode={mode}", seconds, uri=True)

    def close(self) -> None:
        if self._worker:
            self._worker.close()


def _is_free(lock: sqlite3.Connection, seconds: float) -> bool:
    with suppress(sqlite3.OperationalError):
        lock.executescript(f"PRAGMA busy_timeout = {round(1000 * seconds)}; BEGIN EXCLUSIVE; ROLLBACK")
        return True
    return False

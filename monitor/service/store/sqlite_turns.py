"""Gives the desk and the commands their turn at an SQLite store while its worker is busy.

SQLite keeps no queue of writers. One that finds the store locked naps and tries again, and a worker with a
backlog has always locked it anew by then. So the others hold a shared lock on a second file while they wait
and write, and the worker lets them finish first. That file is an empty database, which serves as a lock that
is portable and ends with its process.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

GIVE_WAY_SECONDS = 1
"""The worker waits no longer, so that the others cannot starve it in turn."""


class Turns:
    def __init__(self, store: Path) -> None:
        self.path = store.with_name(f"{store.name}.turn")
        self._worker: sqlite3.Connection | None = None

    def become_worker(self) -> None:
        self._worker = sqlite3.connect(self.path, GIVE_WAY_SECONDS, check_same_thread=False)
        self._worker.execute("PRAGMA journal_mode = MEMORY")

    @contextmanager
    def in_line(self) -> Iterator[None]:
        """Around a write by any process but the worker. With no such file, no worker has ever run."""
        with ExitStack() as stack:
            if not self._worker:
                with suppress(sqlite3.OperationalError):
                    line = sqlite3.connect(f"{self.path.as_uri()}?mode=ro", 2 * GIVE_WAY_SECONDS, uri=True)
                    stack.enter_context(closing(line)).executescript("BEGIN; SELECT 1 FROM sqlite_master")
            yield

    def give_way(self) -> None:
        """Before a write by the worker, from one thread at a time."""
        if self._worker:
            with suppress(sqlite3.OperationalError):
                self._worker.executescript("BEGIN EXCLUSIVE; ROLLBACK")

    def close(self) -> None:
        if self._worker:
            self._worker.close()

"""JSON Lines that arrive over time."""

import os
import secrets
import sys
import time
from collections.abc import Callable
from concurrent import futures
from io import FileIO
from pathlib import Path

from monitor.records import MAX_RECORD_BYTES, RecordParser
from monitor.service.sources.base import RecordRange
from monitor.service.sources.lines import CHUNK, FIRST_LINE, Lines
from monitor.service.store import progress
from monitor.service.store.store import Store
from monitor.service.threads import in_thread

IDLE_SECONDS = 0.25
POLL_SECONDS = 0.005


class _Pipe(FileIO):
    """Waits for data even if the descriptor is non-blocking, a mode that it shares with other processes."""

    def read(self, size: int | None = -1, /) -> bytes:
        while (data := super().read(size)) is None:
            time.sleep(POLL_SECONDS)
        return data


class PipeSource(Lines):
    """Standard input or a named pipe. It cannot be read twice, so each run is a source of its own.

    Windows cannot wait on a pipe with a timeout, so each call that may block runs in a thread. Nothing is
    read ahead: at most one read is under way, and `finish` hands over what it brings.
    """

    def __init__(self, path: Path | None, parser: RecordParser, store: Store, commit_interval: float) -> None:
        position = progress.positions(store, f"pipe:{secrets.token_hex(6)}", {0: FIRST_LINE})[0]
        super().__init__(str(path or "standard input"), parser, position)
        # Opening a named pipe waits for a writer. A refusal comes at once, and should fail the start.
        self._pipe = in_thread(lambda: _Pipe(path or _take_standard_input()), "pipe")
        if futures.wait([self._pipe], IDLE_SECONDS).done:
            self._pipe.result()
        self._reading: futures.Future[bytes] | None = None
        self._within_line = False
        self._commit_interval = commit_interval
        self._commit_at = 0.0

    def read(self, enough: int) -> list[RecordRange] | None:
        return self._batch(enough, self._chunk, time.time)

    def finish(self) -> list[RecordRange]:
        """After a stop: what has left the pipe since the last batch, read on to the end of its line."""
        return self._batch(sys.maxsize, self._last_chunk, time.time) or []

    def close(self) -> None:
        # On some systems, closing waits for a read that is under way.
        (self._reading or self._pipe).add_done_callback(lambda _: self._pipe.result().close())

    def _chunk(self, begun: bool) -> bytes | None:
        wait = self._commit_at - time.monotonic() if begun else IDLE_SECONDS
        data = self._take(lambda pipe: pipe.read(CHUNK), wait) if wait > 0 else None
        if not begun:
            self._commit_at = time.monotonic() + self._commit_interval
        return data

    def _last_chunk(self, _: bool) -> bytes | None:
        if not self._reading and not self._within_line:
            return None
        # With no buffer, `readline` takes no byte of the next line.
        return self._take(lambda pipe: pipe.readline(MAX_RECORD_BYTES), IDLE_SECONDS)

    def _take(self, read: Callable[[FileIO], bytes], wait: float) -> bytes | None:
        """What the read under way brings, or else a new one. None if it takes longer than `wait`."""
        self._reading = self._reading or in_thread(lambda: read(self._pipe.result()), "pipe")
        if not futures.wait([self._reading], wait).done:
            return None
        data, self._reading = self._reading.result(), None
        self._within_line = not data.endswith(b"\n")
        return data


def _take_standard_input() -> int:
    """On Windows, a library that looks at standard input as it loads would wait for our read to end."""
    descriptor = os.dup(0)
    with FileIO(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return descriptor

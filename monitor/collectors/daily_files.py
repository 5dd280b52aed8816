"""A folder with one JSON Lines file a day, which only its owner can read, and whose old files expire."""

import logging
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from monitor.collectors.base import Record
from monitor.records import MAX_RECORD_BYTES
from monitor.service.outage import OutageError
from monitor.service.sources.expired_files import Expired, expired_files

log = logging.getLogger(__name__)

EXPIRY_SECONDS = 600
MARK_KEPT = timedelta(90)
_NAMES = "collected-????-??-??.jsonl"


def today() -> date:
    return datetime.now(UTC).date()


def private(path: str | Path, flags: int) -> int:
    """An opener for `open` that makes files which only their owner can read."""
    return os.open(path, flags, 0o600)


class DailyFiles:
    """The caller must be the folder's only writer."""

    def __init__(self, folder: Path, keep_days: int) -> None:
        self._folder, self._keep = folder, timedelta(keep_days)
        self._may_be_torn = set(folder.glob(_NAMES))
        self._current: Path | None = None
        self._closed = threading.Event()
        self._expire()
        threading.Thread(target=self._keep_expiring, name="expiry", daemon=True).start()

    def write(self, records: Sequence[Record]) -> None:
        path = self._path(today())
        try:
            for torn in list(self._may_be_torn):
                _cut_half_line(torn)
            self._may_be_torn = {path}
            with open(path, "ab", opener=private) as file:
                file.write(b"".join(record.value + b"\n" for record in records))
                file.flush()
                os.fsync(file.fileno())
            if path != self._current:
                _sync_folder(self._folder)
            self._current, self._may_be_torn = path, set()
        except OSError as error:
            raise OutageError(
                "store", f"{path}: {error.strerror}. Check the disk and its free space."
            ) from None

    def close(self) -> None:
        self._closed.set()

    def _path(self, day: date) -> Path:
        return self._folder / f"collected-{day}.jsonl"

    def _keep_expiring(self) -> None:
        while not self._closed.wait(EXPIRY_SECONDS):
            self._expire()

    def _expire(self) -> None:
        oldest_kept = self._path(today() - self._keep)
        try:
            for path in self._folder.glob(_NAMES):
                if path < oldest_kept:
                    _leave_mark(path)
                    path.unlink()
                    log.info("Deleted %s, which had expired.", path)
            for expired in expired_files(self._folder):
                if expired.day < today() - self._keep - MARK_KEPT and expired.file.parent == self._folder:
                    expired.mark.unlink()
        except OSError as error:
            log.warning("%s has expired, but cannot be deleted: %s.", error.filename, error.strerror)


def _leave_mark(path: Path) -> None:
    """Nothing may hold up the deletion, which can be what frees a full disk."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        lines = sum(line.endswith(b"\n") for line in file)
        Expired(path, date.fromisoformat(path.stem.removeprefix("collected-")), lines).mark.touch(0o600)


def _cut_half_line(path: Path) -> None:
    """What a crash or a full disk left of a record. It was never confirmed, so it will come again."""
    if path.exists():
        with path.open("r+b") as file:
            start = file.seek(max(0, path.stat().st_size - MAX_RECORD_BYTES - 1))
            tail = file.read()
            if tail and not tail.endswith(b"\n"):
                file.truncate(start + tail.rfind(b"\n") + 1)
                # A power cut can leave more zeros than a record is long.
                if start and b"\n" not in tail:
                    _cut_half_line(path)


def _sync_folder(folder: Path) -> None:
    """A new file's name is safe only once its folder is. Windows cannot open a folder, and has no need to."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

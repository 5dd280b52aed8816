"""The JSON Lines files of a folder, or one file with its rotated copies, read in order and each line once."""

import logging
import math
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from monitor.corpora.files import plain_path
from monitor.errors import MonitorError
from monitor.records import RecordParser
from monitor.service.metrics import Metrics
from monitor.service.sources.base import RecordRange
from monitor.service.sources.expired_files import report_unread
from monitor.service.sources.file import FileSource, digest_file, group_of
from monitor.service.sources.growing_file import GrowingFile
from monitor.service.sources.listing import Version, is_ready, list_files
from monitor.service.store import vanished_files
from monitor.service.store.store import Store

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
MOST_OPEN = 16
LIVE_SECONDS = 60
# Long enough after a file has gone for one that is only being rewritten to be back.
TIDY_SECONDS = 600


class FolderSource:
    """Reads in rounds. Each takes the files that have changed, one after another, to their present ends."""

    def __init__(
        self, path: Path, parser: RecordParser, store: Store, mapping: str, follow: bool, metrics: Metrics
    ) -> None:
        self.name, self._path, self._follow = str(path), path, follow
        self._store, self._group = store, group_of(store, path)
        self._arguments = parser, store, mapping, self._group
        self._mapping, self._metrics, self._may_have_expired = mapping, metrics, True
        self.has_writing = self.caught_up = False
        self._open: dict[Path, FileSource] = {}
        self._rows: dict[Path, int] = {}
        """Each file's row in the store's table of progress."""
        self._opened_as: dict[Path, Version] = {}
        self._done: dict[Path, Version] = {}
        self._listed = list_files(path)
        self._round = deque(self._listed)
        self._tidy_at = 0.0
        if not self._listed:
            if not follow:
                raise MonitorError(f"{path}: this folder has no .jsonl file. Add --follow to wait for one.")
            log.warning("%s: there is no JSON Lines file yet. Waiting for one.", path)

    def read(self, enough: int) -> list[RecordRange] | None:
        self.caught_up = not self._round
        if self._round:
            return self._read_file(self._round[0], enough)
        if self._may_have_expired:
            self._metrics.lost_offsets.inc(report_unread(self._path, self._store, self._mapping, self._group))
            self._may_have_expired = False
        if self._listed and time.monotonic() >= self._tidy_at:
            digests = (digest_file(path, self._store) for path in self._listed)
            with suppress(FileNotFoundError):
                vanished_files.tidy(self._store, self._group, self._rows.values(), digests)
                self._tidy_at = math.inf
        if not self._follow:
            return None
        time.sleep(POLL_SECONDS)
        self._begin_round()
        return []

    def rewind(self) -> None:
        self.close()
        self._done.clear()
        self._begin_round()

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _begin_round(self) -> None:
        before, self._listed = self._listed, list_files(self._path)
        for path in before.keys() - self._listed.keys():
            for known in self._rows, self._opened_as, self._done:
                known.pop(path, None)
            self._may_have_expired = True
            self._plan_tidying()
        changed = [path for path, version in self._listed.items() if self._done.get(path) != version]
        # A file that was renamed or deleted while it was open may have lines left.
        self._round = deque([*filter(self._has_moved, self._open), *changed])

    def _read_file(self, path: Path, enough: int) -> list[RecordRange]:
        file = self._open.get(path)
        if file is None:
            file = self._open_file(path)
            if file is None:
                self._done[self._round.popleft()] = self._listed[path]
                return []
            if self._was_just_rotated(path, file):
                # The lines that it had must be read first, under their new name.
                self._open.pop(path).close()
                self._begin_round()
                return []
        batch = file.read(enough)
        self.has_writing |= file.has_writing
        if file.caught_up:
            self._round.popleft()
            if not (file.ended or self._has_moved(path)):
                self._done[path] = self._listed[path]
            else:
                self._open.pop(path).close()
                # If it has changed since it was opened, the next round opens it again.
                if path in self._opened_as:
                    self._done[path] = self._opened_as[path]
        return batch or []

    def _open_file(self, path: Path) -> FileSource | None:
        try:
            if self._follow and not is_ready(path):
                return None
            kind = GrowingFile if self._follow and plain_path(path) == path else FileSource
            file = kind(path, *self._arguments)
        except FileNotFoundError:
            return None
        # Two files that begin alike may go on alike, and an open one does not notice what the other counts.
        for other in [other for other, its in self._open.items() if its.family == file.family]:
            self._open.pop(other).close()
        if len(self._open) >= MOST_OPEN:
            self._open.pop(next(iter(self._open))).close()
        if self._rows.get(path) != file.row:
            log.info("Reading %s, which `monitor rejects` calls %s.", path, file.stored_name)
            self._plan_tidying()
        self._open[path], self._rows[path], self._opened_as[path] = file, file.row, self._listed[path]
        return file

    def _was_just_rotated(self, path: Path, file: FileSource) -> bool:
        is_live = isinstance(file, GrowingFile) and file.status().st_mtime > time.time() - LIVE_SECONDS
        return is_live and any(
            other != path and str(other).startswith(str(path)) and self._listed.get(other) != version
            for other, version in list_files(self._path).items()
        )

    def _has_moved(self, path: Path) -> bool:
        file, listed = self._open[path], self._listed.get(path)
        return not listed or (isinstance(file, GrowingFile) and file.status().st_ino != listed.inode)

    def _plan_tidying(self) -> None:
        self._tidy_at = min(self._tidy_at, time.monotonic() + TIDY_SECONDS)

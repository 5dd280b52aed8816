"""A file that another program may still be writing, copying or emptying."""

import os
import time
from pathlib import Path

from monitor.records import RecordParser
from monitor.service.sources.file import FileSource
from monitor.service.sources.known_lines import BLANK
from monitor.service.sources.lines import CHUNK
from monitor.service.sources.listing import is_finished
from monitor.service.store.store import Store

_WITNESS_BYTES = 4096


class GrowingFile(FileSource):
    """Waits at the end of the file for more. It ends where the file has to be opened and compared afresh."""

    def __init__(self, path: Path, parser: RecordParser, store: Store, mapping: str, group: str) -> None:
        self._raw = path.open("rb", buffering=0)
        try:
            # The last bytes that were read, and their place. A file that no longer has them was rewritten.
            self._witness = 0, self._raw.read(_WITNESS_BYTES)
            self._last_read = b""
            size = self.status().st_size
            super().__init__(path, parser, store, mapping, group)
        except BaseException:
            self._raw.close()
            raise
        last_is_whole = self.status().st_size == size and self._holds(max(0, size - 1), b"\n")
        last_lines = self._counted[self._expected != BLANK][-1 if last_is_whole else -2 :]
        # A file that ends in counted lines may be a copy in the making, whose next lines have counted too.
        self._limit = size if last_lines.any() else None

    def status(self) -> os.stat_result:
        """Of the file that was opened, whatever its name is now."""
        return os.fstat(self._raw.fileno())

    def close(self) -> None:
        self._raw.close()
        super().close()

    def _latest_arrival(self) -> float:
        return min(self.status().st_mtime, time.time())

    def _chunk(self, begun: bool) -> bytes | None:
        data = super()._chunk(begun)
        if self._holds(*self._witness):
            if data:
                self._last_read = (self._last_read + data)[-_WITNESS_BYTES:]
                self._witness = self._file.tell() - len(self._last_read), self._last_read
                return data
            if is_finished(self._unfinished):
                return b""
            if self._limit is None:
                return None
        self._unfinished = b""
        return b""

    def _read(self, size: int = CHUNK) -> bytes:
        return super()._read(size if self._limit is None else min(size, self._limit - self._file.tell()))

    def _holds(self, place: int, expected: bytes) -> bool:
        self._raw.seek(place)
        return self._raw.read(len(expected)) == expected

"""A JSON Lines file, plain or packed, that a later run resumes."""

import logging
import time
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from monitor.corpora.files import line_blocks, open_bytes
from monitor.errors import MonitorError
from monitor.records import RecordParser
from monitor.service.sources.base import Stretch
from monitor.service.sources.lines import CHUNK, FIRST_LINE, Checkpoint, Digest, Lines
from monitor.service.store import progress
from monitor.service.store.progress import Position
from monitor.service.store.store import Store

log = logging.getLogger(__name__)


class FileSource(Lines):
    """A file is known by its content: one that begins with all that was counted of another resumes there."""

    def __init__(self, path: Path, parser: RecordParser, store: Store, mapping: str) -> None:
        # A line has no time of arrival of its own, but none came later than this.
        self._arrival = min(path.stat().st_mtime, time.time())
        position = _resume(path, store, mapping)
        super().__init__(str(path), parser, position)
        self._cleanup = ExitStack()
        self._file = self._cleanup.enter_context(open_bytes(path))
        self._resumed_at = position.offset if position.checkpoint else None
        if position.checkpoint:
            self._skip(Checkpoint.read(position.checkpoint))

    def read(self, enough: int) -> list[Stretch] | None:
        if self._resumed_at:
            log.info("Resuming %s at line %d.", self.name, self._resumed_at)
            self._resumed_at = None
        return self._batch(enough, lambda _: self._read(CHUNK), self._arrival)

    def close(self) -> None:
        self._cleanup.close()

    def _read(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        except Exception:
            # Leaving `open_bytes` with the error turns it into one that names the file.
            with self._cleanup:
                raise

    def _skip(self, counted: Checkpoint) -> None:
        digest = self._digest
        while digest.size < counted.size and (data := self._read(min(CHUNK, counted.size - digest.size))):
            digest.update(data)
            self._mid_line = not data.endswith(b"\n")
        self._counted, self.has_writing = digest.so_far(), counted.has_writing
        if self._counted != (counted.size, counted.checksum, counted.marks):
            raise MonitorError(f"{self.name}: the file changed while it was being opened. Try again.")


def _resume(path: Path, store: Store, mapping: str) -> Position:
    """This file's progress, moved up to the longest beginning of it that was counted under any name."""
    with open_bytes(path) as file:
        lines = chain.from_iterable(line_blocks(file))
        first_line = next((line.strip() for line in lines if line.strip()), b"")
    # Names and lines are hashed, since either can hold a user's id.
    family = f"file:{store.key(first_line).hex()[:12]}-"
    own_name = family + store.key(f"{path.resolve()}\0{mapping}").hex()[:12]
    own = progress.positions(store, own_name, {0: FIRST_LINE})[0]
    counted = {
        position: checkpoint
        for position in progress.starting_with(store, family).values()
        if position.checkpoint
        # A file that gave no writing at all gets another try under another field mapping.
        if (checkpoint := Checkpoint.read(position.checkpoint)).has_writing
    }
    checksums, read = _checksums(path, {checkpoint.size for checkpoint in counted.values()})
    matching = [position for position, part in counted.items() if checksums[part.size] == part.checksum]
    if own in counted and own not in matching:
        raise MonitorError(
            f"{path}: lines that this store has counted were since changed or cut off. Serve its new "
            "lines alone, or all of it under a new name, when only writings that have an id count once."
        )
    has_more = all(counted[position].size < read.size for position in matching)
    if has_more and any(
        part.size > read.size and part.marks.startswith(read.marks) for part in counted.values()
    ):
        # The marks vouch for over half of it. Its end cannot be compared, so it is not skipped in silence.
        raise MonitorError(
            f"{path}: this looks like an earlier copy of a longer file that the store has counted, so it is "
            "not read. If it has lines of its own, serve those alone."
        )
    best = max(matching, key=lambda position: position.offset, default=Position(own.id, FIRST_LINE))
    resumed = best._replace(id=own.id)
    with store.writing() as transaction:
        if resumed != own and progress.lock(transaction, [own.id]) == {own.id: own.offset}:
            progress.move(transaction, [resumed])
    return resumed


def _checksums(path: Path, sizes: set[int]) -> tuple[dict[int, str], Digest]:
    """The checksum of the file's first so many bytes, for each size, and the digest of all that was read."""
    checksums, read = {}, Digest()
    with open_bytes(path) as file:
        for size in sorted(sizes):
            while read.size < size and (data := file.read(min(CHUNK, size - read.size))):
                read.update(data)
            checksums[size] = read.checksum()
    return checksums, read

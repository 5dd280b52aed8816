"""A JSON Lines file, plain or packed, whose lines count once however often it is served or edited."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128

from monitor.arrays import Bools, Hashes, Ints
from monitor.corpora.files import line_blocks, open_bytes
from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.records import MAX_RECORD_BYTES, RecordParser
from monitor.records.authors import REMEMBERED
from monitor.service.pulse import beat
from monitor.service.sources import byte_checkpoints
from monitor.service.sources.base import RecordRange
from monitor.service.sources.known_lines import BLANK, known_lines
from monitor.service.sources.lines import CHUNK, FIRST_LINE, Lines
from monitor.service.store import counted_lines, progress
from monitor.service.store.progress import Position
from monitor.service.store.store import Store
from monitor.state import ID_DIGEST

log = logging.getLogger(__name__)

_PADDING = b" \t\r\n\v\f\xef\xbb\xbf"


class FileSource(Lines):
    """Reads on after the longest beginning that was read before, and leaves out the lines that were counted.

    A checkpoint is the checksum of the field mapping and of the lines' digests up to its offset.
    `group` ends the file's name in the store, and tells which folder it belongs to.
    """

    def __init__(self, path: Path, parser: RecordParser, store: Store, mapping: str, group: str = "") -> None:
        self._store = store
        self._checksum = xxh3_128(mapping.encode(errors="surrogateescape"))
        # A line has no time of arrival of its own, but none came later than this.
        self._arrival = min(path.stat().st_mtime, time.time())
        digests = (
            digest_file(path, store) if counted_lines.any_file_was_read(store) else np.empty(0, ID_DIGEST)
        )
        super().__init__(str(path), parser, self._resume(path, mapping, group, digests))
        self.row = self._position.id

        self._resumed_after = done = self._position.offset - FIRST_LINE
        self._checksum.update(digests[:done].data)
        self._expected = digests
        stored = counted_lines.stored(store) if done < len(digests) else ()
        self._counted, self._copied = known_lines(digests, done, stored)
        self._counted[:done] = True
        self.has_writing = bool(self._counted.any())
        if self.has_writing:
            parser.authors.note_skipped(str(path), partial(_reread, path, self._counted))
        self._to_skip = done
        self._bytes_read = 0
        self._line_starts: list[Ints] = []
        """Of the lines that have been read and are in no batch yet."""
        self._cleanup = ExitStack()
        self._file = self._cleanup.enter_context(open_bytes(path))

    def read(self, enough: int) -> list[RecordRange] | None:
        if self._resumed_after:
            log.info("Resuming %s at line %d.", self.name, self._position.offset)
            self._resumed_after = 0
        return self._batch(enough, self._chunk, self._latest_arrival)

    def close(self) -> None:
        self._cleanup.close()

    def _latest_arrival(self) -> float:
        return self._arrival

    def _record_range(self, lines: list[bytes], cut_short: bool, arrival: float) -> RecordRange:
        record_range, digests = (
            super()._record_range(lines, cut_short, arrival),
            digest_lines(lines, self._store),
        )
        self._checksum.update(digests[: len(lines) - cut_short].data)
        window = slice(record_range.start - FIRST_LINE, record_range.start - FIRST_LINE + len(lines))
        expected = self._expected[window]
        # The file may have changed since it was compared.
        repeated = np.zeros(len(lines), np.bool_)
        repeated[: len(expected)] = self._counted[window] & (expected == digests[: len(expected)])
        for at in (repeated[: len(expected)] & ~self._copied[window]).nonzero()[0].tolist():
            repeated[at] = self._is_one_of_a_kind(lines[at])
        filled = digests != BLANK
        kept = (~repeated[filled]).tolist()
        starts = np.concatenate(self._line_starts)
        self._line_starts = [starts[len(lines) :]]
        # A file that has given no writing is read from its start again, and so fails again.
        checkpoint = self._checksum.hexdigest() if self.has_writing else "no writing"
        return RecordRange(
            record_range.start,
            record_range.end._replace(checkpoint=checkpoint),
            list(compress(record_range.offsets, kept)),
            list(compress(record_range.values, kept)),
            list(compress(record_range.arrivals, kept)),
            digests[filled & ~repeated],
            int(repeated.sum()),
            starts[: len(lines)][filled & ~repeated],
        )

    def _is_one_of_a_kind(self, line: bytes) -> bool:
        """With no id and no time, a known line that was not copied is someone saying the same again."""
        return any(isinstance(own, Writing) and (own.id or own.time) for own in self._parser.read_raw(line))

    def _resume(self, path: Path, mapping: str, group: str, digests: Hashes) -> Position:
        """This file's progress, moved to the end of its longest beginning that was read under any name."""
        store = self._store
        self.family = family_of(store, path)
        self.stored_name = self.family + path_key(store, path, mapping) + group
        own = progress.positions(store, self.stored_name, {0: FIRST_LINE})[0]
        relatives = progress.starting_with(store, self.family).values()

        def at(offset: int) -> Position:
            checksum = self._checksum.copy()
            checksum.update(digests[: offset - FIRST_LINE].data)
            return Position(own.id, offset, checksum.hexdigest())

        matching = [each.offset for each in relatives if at(each.offset).checkpoint == each.checkpoint]
        by_bytes = byte_checkpoints.matching(path, own, relatives)
        digested = max(matching, default=FIRST_LINE)
        resumed = at(max([digested, *(each.offset for each in by_bytes)]))
        with store.writing() as transaction:
            if progress.lock(transaction, [own.id]) == {own.id: own.offset}:
                undigested = digests[digested - FIRST_LINE : resumed.offset - FIRST_LINE]
                counted_lines.add(transaction, own.id, undigested, undigested != BLANK)
                progress.move(transaction, [*(each._replace(checkpoint=None) for each in by_bytes), resumed])
        return resumed

    def _skip(self, lines: int) -> bytes:
        """Pass over so many lines, and return what was read beyond them."""
        while lines and (data := self._read()):
            if data.count(b"\n") >= lines:
                return data.split(b"\n", lines)[-1]
            lines -= data.count(b"\n")
        return b""

    def _chunk(self, _begun: bool) -> bytes | None:
        lines, self._to_skip = self._to_skip, 0
        data = self._skip(lines) or self._read()
        start = self._bytes_read - len(data)
        self._line_starts = self._line_starts or [np.array([start])]
        self._line_starts.append((np.frombuffer(data, np.uint8) == ord("\n")).nonzero()[0] + (start + 1))
        return data

    def _read(self, size: int = CHUNK) -> bytes:
        try:
            data = self._file.read(size)
        except Exception:
            # Leaving `open_bytes` with the error turns it into one that names the file.
            with self._cleanup:
                raise
        self._bytes_read += len(data)
        return data


def _reread(path: Path, wanted: Bools) -> Iterator[bytes]:
    """The last of the wanted lines. The file may have expired since."""
    with suppress(MonitorError, FileNotFoundError), open_bytes(path) as file:
        lines = compress(chain.from_iterable(line_blocks(file)), wanted)
        for line in islice(lines, max(0, int(wanted.sum()) - REMEMBERED), None):
            beat()
            yield line


def family_of(store: Store, path: Path) -> str:
    """How a file's name in the store begins. Names and lines are hashed, as either can hold a user's id."""
    with open_bytes(path) as file:
        lines = chain.from_iterable(line_blocks(file))
        first_line = next((line.strip() for line in lines if line.strip()), b"")
    return f"file:{store.key(first_line).hex()[:12]}-"


def group_of(store: Store, path: Path) -> str:
    """How the names of the files of a folder, or of a followed file, end in the store."""
    return "@" + store.key(str(path.resolve())).hex()[:8]


def path_key(store: Store, path: Path, mapping: str) -> str:
    return store.key(f"{path.resolve()}\0{mapping}").hex()[:12]


def digest_file(path: Path, store: Store) -> Hashes:
    """The digest of each of its lines."""
    parts = [np.empty(0, ID_DIGEST)]
    # Damage is reported when reading gets there, so that the lines before it still count.
    with suppress(MonitorError), open_bytes(path) as file:
        for lines in line_blocks(file):
            parts.append(digest_lines(lines, store))
    return np.concatenate(parts)


def digest_lines(lines: Sequence[bytes], store: Store) -> Hashes:
    seed = int.from_bytes(store.key("\0lines")[:8])
    hashes = [
        xxh3_64_intdigest(line[:MAX_RECORD_BYTES].strip(_PADDING), seed)
        if line and not line.isspace()
        else BLANK
        for line in lines
    ]
    return np.array(hashes, ID_DIGEST) & ~counted_lines.WAS_WRITING

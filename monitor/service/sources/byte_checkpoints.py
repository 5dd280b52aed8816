"""Checkpoints of store revision 0001, which knew a file by the checksum of its counted bytes.

A migration cannot turn them into digests of lines, since it does not have the files.
"""

from collections.abc import Iterable
from pathlib import Path

from xxhash import xxh3_128

from monitor.corpora.files import open_bytes
from monitor.errors import MonitorError
from monitor.service.sources.lines import CHUNK
from monitor.service.store.progress import Position

_MARK = 8


def matching(path: Path, own: Position, relatives: Iterable[Position]) -> list[Position]:
    """Those that the file begins with. One that it is an edited or earlier copy of is an error."""
    found, changed = [], False
    for position in relatives:
        # A mark begins the checksum of the first 1, 2, 4... bytes. "1" says that the file gave a writing.
        match (position.checkpoint or "").split(":"):
            case [size, checksum, marks, "1"]:
                length, actual = _checksum(path, int(size))
                if actual == checksum:
                    found.append(position)
                elif position.id == own.id:
                    changed = True
                elif 0 < length < int(size):
                    power = length.bit_length() - 1
                    changed |= _checksum(path, 1 << power)[1][:_MARK] == marks[power * _MARK :][:_MARK]
    if changed:
        raise MonitorError(
            f"{path}: an earlier release counted this file in another state, and kept too little to tell "
            "which lines are new. Serve the file as it was and then this one, or serve the new lines alone."
        )
    return found


def _checksum(path: Path, size: int) -> tuple[int, str]:
    checksum, length = xxh3_128(), 0
    with open_bytes(path) as file:
        while data := file.read(min(CHUNK, size - length)):
            checksum.update(data)
            length += len(data)
    return length, checksum.hexdigest()

"""Opening a corpus's files, compressed or not."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import zstandard

from monitor.errors import MonitorError
from monitor.records import MAX_RECORD_BYTES

COMPRESSIONS = (".gz", ".zst", ".zstd")
# Reddit's dumps are packed with a 2 GiB window, which a decoder refuses by default.
_ZSTD_WINDOW = 2**31
_BUFFER = 1 << 16
# Small, because zstd can unpack a byte into tens of thousands.
_ZSTD_STEP = 1 << 12


def plain_path(path: Path) -> Path:
    """The path without its compression's suffix."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's unpacked content. Damage that shows while it is read becomes a `MonitorError`."""
    suffix = path.suffix.lower()
    try:
        with path.open("rb", buffering=_BUFFER) as file:
            if suffix not in COMPRESSIONS:
                yield file
            else:
                unpacked = gzip.GzipFile(fileobj=file) if suffix == ".gz" else _Zstd(file)
                yield io.BufferedReader(unpacked, _BUFFER)
    except (EOFError, zlib.error, gzip.BadGzipFile, zstandard.ZstdError):
        raise MonitorError(f"{path}: not a whole {suffix} file. Fetch or pack it again.") from None


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    try:
        with open_bytes(path) as file:
            yield io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    except UnicodeDecodeError:
        raise MonitorError(
            f'{path}: the text is not UTF-8. Save it as UTF-8 (in a spreadsheet, as "CSV UTF-8").'
        ) from None


def line_blocks(file: IO[bytes]) -> Iterator[list[bytes]]:
    """The file's lines, some at a time. One that is too long for a record is cut, but is still too long."""
    limit = MAX_RECORD_BYTES + len(b"\r\n") + 1
    while block := file.read(_BUFFER):
        rest = file.readline(limit)
        lines = (block + rest).removesuffix(b"\n").split(b"\n")
        while len(rest) == limit and not rest.endswith(b"\n"):
            rest = file.readline(limit)
        yield lines


class _Zstd(io.RawIOBase):
    """zstandard's own reader takes a file that was cut short for a whole one, and so loses its end unseen."""

    def __init__(self, file: IO[bytes]) -> None:
        self._pieces = self._unpack(file)
        self._piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._piece = self._piece or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._piece))
        buffer[:size], self._piece = self._piece[:size], self._piece[size:]
        return size

    @staticmethod
    def _unpack(file: IO[bytes]) -> Iterator[bytes]:
        decoder = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW)
        frame = decoder.decompressobj()
        while packed := (frame.unused_data or file.read(_ZSTD_STEP)):
            if frame.eof:
                frame = decoder.decompressobj()
            if piece := frame.decompress(packed):
                yield piece
        if not frame.eof:
            raise EOFError

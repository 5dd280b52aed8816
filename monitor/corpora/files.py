"""Opening a corpus's files, compressed or not."""

import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import IO, Any

import zstandard

from monitor.errors import MonitorError
from monitor.records import MAX_RECORD_BYTES
from monitor.unpacking import ALLOWANCE, TOO_MUCH, most_unpacked

COMPRESSIONS = (".gz", ".zst", ".zstd")
# An oversize cell has to be read to be skipped, so this is well above a record's limit.
LONGEST_LINE = 64 * MAX_RECORD_BYTES
# Reddit's dumps are packed with a 2 GiB window, which a decoder refuses by default.
_ZSTD_WINDOW = 2**31
_BUFFER = 1 << 16
# Small, because zstd can unpack a byte into tens of thousands.
_STEP = 1 << 10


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
                yield io.BufferedReader(_Pieces(_within_limit(path, _unpack(path, file))), _BUFFER)
    except (EOFError, zlib.error, zstandard.ZstdError):
        raise MonitorError(f"{path}: not a whole {suffix} file. Fetch or pack it again.") from None


@contextmanager
def open_lines(path: Path) -> Iterator[Iterator[str]]:
    """The text's lines, each with its line break."""

    def lines(text: IO[str]) -> Iterator[str]:
        while line := text.readline(LONGEST_LINE + 1):
            if len(line) > LONGEST_LINE:
                raise MonitorError(
                    f"{path}: a line is over {LONGEST_LINE:,} characters. Check that this is the right file."
                )
            yield line

    try:
        with open_bytes(path) as file:
            yield lines(io.TextIOWrapper(file, encoding="utf-8-sig", newline=""))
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


def _gzip_frame() -> Any:
    return zlib.decompressobj(16 + zlib.MAX_WBITS)


def _zstd_frames() -> Callable[[], Any]:
    return zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW).decompressobj


def _unpack(path: Path, file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each piece, with the count of packed bytes so far.

    zstandard's own reader takes a file that was cut short for a whole one, and so loses its end unseen.
    """
    new_frame = _gzip_frame if path.suffix.lower() == ".gz" else _zstd_frames()
    frame, read = new_frame(), 0
    while packed := file.read(_STEP):
        read += len(packed)
        # Zeros may pad a file after a frame.
        while packed := packed.lstrip(b"\0") if frame.eof else packed:
            if frame.eof:
                frame = new_frame()
            if piece := frame.decompress(packed):
                yield read, piece
            packed = frame.unused_data
    if not frame.eof:
        raise EOFError


def _within_limit(path: Path, steps: Iterator[tuple[int, bytes]]) -> Iterator[bytes]:
    held: list[bytes] = []
    size = 0
    for packed, piece in steps:
        size += len(piece)
        held.append(piece)
        room = most_unpacked(packed) - size
        if room < 0:
            if path.is_file() and _fits_as_a_whole(path):
                break
            raise MonitorError(
                f"{path}: {TOO_MUCH}, which real writings do not. If you trust it, unpack it first."
            )
        # A start that eats into the allowance is held back, so that a refusal does not wait for its parsing.
        if room >= ALLOWANCE or size > 2 * ALLOWANCE:
            yield from held
            held.clear()
    yield from held
    yield from (piece for _, piece in steps)


def _fits_as_a_whole(path: Path) -> bool:
    """A pass that keeps nothing, so that a file which is refused has not filled the memory first."""
    most = most_unpacked(path.stat().st_size)
    with path.open("rb") as file:
        return all(size <= most for size in accumulate(len(piece) for _, piece in _unpack(path, file)))


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self._piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._piece = self._piece or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._piece))
        buffer[:size], self._piece = self._piece[:size], self._piece[size:]
        return size

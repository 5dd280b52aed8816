"""What files and pipes have in common. An offset is a line number."""

from collections.abc import Callable

from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.records import MAX_RECORD_BYTES, BadRecord, RecordParser, decode
from monitor.service.sources.base import MOST_BATCH_BYTES, RecordRange
from monitor.service.store.progress import Position

CHUNK = 1 << 16
FIRST_LINE = 1


class Lines:
    """Cuts chunks into batches of numbered lines."""

    def __init__(self, name: str, parser: RecordParser, position: Position) -> None:
        self.name, self._parser, self._position = name, parser, position
        self.has_writing = self.caught_up = False
        self._unfinished = b""
        self.ended = False

    def _batch(
        self, enough: int, chunk: Callable[[bool], bytes | None], arrival: Callable[[], float]
    ) -> list[RecordRange] | None:
        """`chunk` is told whether the batch has begun. It returns None to end it, and b"" at the end."""
        if self.ended:
            return None
        lines: list[bytes] = []
        size, cut_short = 0, False
        data: bytes | None = None
        while len(lines) < enough and size < MOST_BATCH_BYTES and (data := chunk(size > 0)):
            size += len(data)
            *whole, rest = (self._unfinished + data).split(b"\n")
            lines += whole
            # Enough of an endless line to have it refused.
            self._unfinished = rest[: MAX_RECORD_BYTES + 2]
        self.caught_up, self.ended = not data, data == b""
        if self.ended and self._unfinished.strip():
            lines.append(self._unfinished)
            cut_short = not is_whole(self._unfinished)
        return [self._record_range(lines, cut_short, arrival())] if lines else []

    def _record_range(self, lines: list[bytes], cut_short: bool, arrival: float) -> RecordRange:
        start = self._position.offset
        offsets = [number for number, line in enumerate(lines, start) if line and not line.isspace()]
        values = [lines[number - start].removesuffix(b"\r") for number in offsets]
        self.has_writing = self.has_writing or any(map(self._is_writing, values))
        # A last line that may still be growing is rejected for now, but the next run reads it again.
        self._position = Position(self._position.id, start + len(lines) - cut_short)
        return RecordRange(start, self._position, offsets, values, [arrival] * len(values))

    def _is_writing(self, line: bytes) -> bool:
        return any(isinstance(own, Writing) for own in self._parser.read_raw(line))

    def rewind(self) -> None:
        raise MonitorError(f"{self.name}: the store has lost lines that it had counted. Serve them again.")


def is_whole(line: bytes) -> bool:
    try:
        decode(line)
    except BadRecord as error:
        return error.reason == "not_object"
    return True

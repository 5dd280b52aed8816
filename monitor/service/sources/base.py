"""What a worker asks of a source of records."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from monitor.arrays import Hashes, Ints
from monitor.service.store.progress import Position

MOST_BATCH_BYTES = 16 << 20

# Kafka's own tombstone, a record with a null value. It is no request to forget anyone.
NO_VALUE = "no_value"
BATCH_TOO_LARGE, BAD_BATCH = "batch_too_large", "bad_batch"
SOURCE_REASONS = {
    NO_VALUE: "the Kafka record has a null value",
    BATCH_TOO_LARGE: "a whole Kafka batch unpacks to over 64 MiB. It is listed once, at its last offset",
    BAD_BATCH: "a whole Kafka batch arrived damaged three times. It is listed once, at its last offset",
}


class StoppedError(Exception):
    """A stop came before a batch could be parsed. It is not stored, so the next run reads it again."""


class RecordRange(NamedTuple):
    """All the records of one partition from `start` up to `end`. Offsets ascend, and may have gaps."""

    start: int
    end: Position
    offsets: Sequence[int]
    values: Sequence[bytes | str | None]
    """A `str` stands for a record that could not be read, and is the reason."""
    arrivals: Sequence[float]
    """When each record entered the feed, in Unix seconds."""
    digests: Hashes | None = None
    """Of each record, where the source knows records by their content."""
    repeats: int = 0
    """How many records it left out as counted before."""
    line_starts: Ints | None = None
    """In a file, how many unpacked bytes come before each record."""


def halves(batch: list[RecordRange]) -> tuple[list[RecordRange], list[RecordRange]]:
    """Of a batch with at least two records."""
    if len(batch) > 1:
        return batch[: len(batch) // 2], batch[len(batch) // 2 :]
    (whole,) = batch
    middle = len(whole.offsets) // 2
    cut = whole.offsets[middle]

    def part(these: slice) -> RecordRange:
        digests = None if whole.digests is None else whole.digests[these]
        starts = None if whole.line_starts is None else whole.line_starts[these]
        columns = whole.offsets[these], whole.values[these], whole.arrivals[these]
        return RecordRange(whole.start, whole.end, *columns, digests, line_starts=starts)

    # A file's checkpoint holds only at the end. One that matches nothing leaves it to the lines' digests.
    first = part(slice(middle))._replace(end=Position(whole.end.id, cut, whole.end.checkpoint and "part"))
    return [first], [part(slice(middle, None))._replace(start=cut, repeats=whole.repeats)]


class Source(Protocol):
    @property
    def caught_up(self) -> bool:
        """Whether the last read reached the end of what the feed held."""

    def read(self, enough: int) -> list[RecordRange] | None:
        """The next batch, of about `enough` records at most. It is empty after a short wait, None at the end.

        A call means that the batch before is stored.
        """

    def rewind(self) -> None:
        """Go back to the stored offsets, which are behind what was read."""

    def close(self) -> None: ...

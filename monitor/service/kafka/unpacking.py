"""Unpacks a batch of Kafka records, up to a limit. Kafka's own limits count only packed bytes."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cramjam
import lz4.frame  # type: ignore[import-untyped]
import zstandard

from monitor.records import BadRecord
from monitor.service.sources.base import BAD_BATCH, BATCH_TOO_LARGE

# Producers close a batch at 1 MB or less unless told otherwise.
MOST_UNPACKED_BYTES = 64 << 20
CHUNK_BYTES = 64 << 10
# Java's producer cuts snappy into blocks under this header, and librdkafka sends one bare block.
XERIAL_MAGIC, XERIAL_HEADER_BYTES = b"\x82SNAPPY\0", 16
_CODEC_ERRORS = (OSError, EOFError, RuntimeError, zlib.error, zstandard.ZstdError, cramjam.DecompressionError)


def unpack(codec: int, packed: bytes) -> bytes:
    """Raises `BadRecord` as soon as the limit is passed, or if the bytes are not of that codec."""
    if not codec:
        return packed
    if codec not in _CODECS:
        raise BadRecord(BAD_BATCH)
    unpacked = io.BytesIO()
    try:
        for chunk in _CODECS[codec](packed):
            _check_size(unpacked.tell() + len(chunk))
            unpacked.write(chunk)
    except _CODEC_ERRORS:
        raise BadRecord(BAD_BATCH) from None
    return unpacked.getvalue()


def _check_size(size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise BadRecord(BATCH_TOO_LARGE)


def _streamed(opener: Callable[[io.BytesIO], Any], packed: bytes) -> Iterator[bytes]:
    with opener(io.BytesIO(packed)) as stream:
        yield from iter(partial(stream.read, CHUNK_BYTES), b"")


def _lz4(packed: bytes) -> Iterator[bytes]:
    """Opening it as a file would cost several times as much as unpacking a small batch."""
    context, rest, ended = lz4.frame.create_decompression_context(), memoryview(packed), False
    while not ended:
        chunk, used, ended = lz4.frame.decompress_chunk(context, rest, max_length=CHUNK_BYTES)
        if not (chunk or used):
            raise EOFError
        rest = rest[used:]
        yield chunk


def _snappy(packed: bytes) -> Iterator[Any]:
    for block in _xerial_blocks(packed) if packed.startswith(XERIAL_MAGIC) else [packed]:
        _check_size(cramjam.snappy.decompress_raw_len(block))
        yield cramjam.snappy.decompress_raw(block)


def _xerial_blocks(packed: bytes) -> Iterator[bytes]:
    stream = io.BytesIO(packed)
    stream.seek(XERIAL_HEADER_BYTES)
    while size := stream.read(4):
        yield stream.read(int.from_bytes(size))


# By their numbers in a batch's attributes.
_CODECS: dict[int, Callable[[bytes], Iterator[bytes]]] = {
    1: partial(_streamed, gzip.open),
    2: _snappy,
    3: _lz4,
    4: partial(
        _streamed, lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    ),
}

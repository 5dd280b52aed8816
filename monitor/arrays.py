"""The arrays that the layers hand to each other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Hashes = NDArray[np.uint64]
Words = NDArray[np.uint32]
Indices = NDArray[np.int32]
Singles = NDArray[np.float32]
Flags = NDArray[np.uint8]
Parts = dict[str, NDArray[Any]]
"""A model as a model file holds it: named arrays of numbers."""


def pack_texts(texts: Sequence[str]) -> Flags:
    """A numpy array of strings would pad each to the longest."""
    return np.frombuffer(orjson.dumps(list(texts)), np.uint8)


def unpack_texts(packed: Flags) -> list[str]:
    return [str(text) for text in orjson.loads(packed.tobytes())]


def ordinals(bounds: Ints) -> Ints:
    """Each row's place among its owner's rows, counted from 1 as k is.

    >>> ordinals(np.array([0, 2, 5])).tolist()
    [1, 2, 1, 2, 3]
    """
    return np.arange(1, bounds[-1] + 1) - np.repeat(bounds[:-1], np.diff(bounds))


def as_rows(evidence: Sequence[bytes], width: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Evidence of a fixed size as an array to write to: a row for each user, of zeros for a new one."""
    blank = bytes(width * np.dtype(dtype).itemsize)
    joined = bytearray().join([own or blank for own in evidence])
    return np.frombuffer(joined, dtype).reshape(len(evidence), width)

"""Telling the writings whose id their user has sent before."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from xxhash import xxh3_64_intdigest

from monitor.arrays import Bools, Hashes, Ints
from monitor.compiled import compiled
from monitor.messages import Writing
from monitor.state import ID_DIGEST_SIZE, ID_WINDOW

_NO_ID = 0
_DIGEST = np.dtype("<u8")


def sift(seen_ids: Sequence[bytes], writings: Sequence[Writing], bounds: Ints) -> tuple[Bools, list[bytes]]:
    """Which writings count, and the digests that they add to each user's window.

    The i-th user has the window `seen_ids[i]`, and wrote `writings[bounds[i]:bounds[i + 1]]`.
    """
    digests = [xxh3_64_intdigest(name.encode()) if (name := own.id) else _NO_ID for own in writings]
    seen_bounds = np.array([0, *accumulate(map(len, seen_ids))])
    seen = np.frombuffer(b"".join(seen_ids), _DIGEST)
    counts, added, added_bounds = _sift(seen, seen_bounds, np.array(digests, _DIGEST), bounds)
    data = added.tobytes()
    return counts, [data[start:end] for start, end in pairwise(added_bounds.tolist())]


def sift_one(seen_ids: bytes, writing: Writing) -> bytes | None:
    """What a writing adds to its user's window, or None if it does not count."""
    if not (name := writing.id):
        return b""
    digest = xxh3_64_intdigest(name.encode()).to_bytes(ID_DIGEST_SIZE, "little")
    return None if _window_holds(seen_ids, digest) else digest


def without_repeats(history: Sequence[Writing]) -> list[Writing]:
    """The writings of one user's whole history that count."""
    counts, _ = sift([b""], history, np.array([0, len(history)]))
    return [history[position] for position in counts.nonzero()[0].tolist()]


@compiled
def _holds(digests: Hashes, digest: np.uint64) -> bool:
    # With no early exit, the loop can use SIMD.
    matches = 0
    for at in range(len(digests)):
        matches += digests[at] == digest
    return matches > 0


@compiled
def _window_holds(seen_ids: bytes, digest: bytes) -> bool:
    return _holds(np.frombuffer(seen_ids, np.uint64), np.frombuffer(digest, np.uint64)[0])


@compiled
def _sift(seen: Hashes, seen_bounds: Ints, digests: Hashes, bounds: Ints) -> tuple[Bools, Hashes, Ints]:
    """The bounds of `seen`, and those returned, are in bytes."""
    counts = np.ones(len(digests), np.bool_)
    added, added_bounds = np.empty(len(digests), np.uint64), np.zeros(len(bounds), np.int64)
    total = 0
    for user in range(len(bounds) - 1):
        oldest, newest = seen_bounds[user] // ID_DIGEST_SIZE, seen_bounds[user + 1] // ID_DIGEST_SIZE
        first = total
        for at in range(bounds[user], bounds[user + 1]):
            if digests[at] == _NO_ID:
                continue
            old = seen[max(oldest, newest - ID_WINDOW + total - first) : newest]
            new = added[max(first, total - ID_WINDOW) : total]
            counts[at] = not (_holds(old, digests[at]) or _holds(new, digests[at]))
            if counts[at]:
                added[total] = digests[at]
                total += 1
        added_bounds[user + 1] = total * ID_DIGEST_SIZE
    return counts, added[:total], added_bounds

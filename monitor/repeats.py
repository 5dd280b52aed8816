"""Telling the writings whose id their user has sent before."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import numpy as np
from xxhash import xxh3_64_intdigest

from monitor.arrays import Bools, Hashes, Ints
from monitor.compiled import compiled, inlined
from monitor.messages import Writing
from monitor.state import ID_DIGEST, UserState

_NO_ID = 0
_DIGEST_SIZE = ID_DIGEST.itemsize


def sift(states: Sequence[UserState], writings: Sequence[Writing], bounds: Ints) -> tuple[Bools, list[bytes]]:
    """Which writings count, and the digests that they add to each user's seen ids.

    The i-th user has the state `states[i]`, and wrote `writings[bounds[i]:bounds[i + 1]]`.
    """
    digests = [xxh3_64_intdigest(name.encode()) if (name := own.id) else _NO_ID for own in writings]
    recent, older = _joined(own.recent_ids for own in states), _joined(own.older_ids for own in states)
    counts, added, added_bounds = _sift(*recent, *older, np.array(digests, ID_DIGEST), bounds)
    data = added.tobytes()
    return counts, [data[start:end] for start, end in pairwise(added_bounds.tolist())]


def sift_one(state: UserState, writing: Writing) -> bytes | None:
    """What a writing adds to its user's seen ids, or None if it does not count."""
    if not (name := writing.id):
        return b""
    digest = xxh3_64_intdigest(name.encode()).to_bytes(_DIGEST_SIZE, "little")
    return None if _bytes_hold(state.recent_ids, state.older_ids, digest) else digest


def without_repeats(history: Sequence[Writing]) -> list[Writing]:
    """The writings of one user's whole history that count."""
    counts, _ = sift([UserState()], history, np.array([0, len(history)]))
    return [history[position] for position in counts.nonzero()[0].tolist()]


def _joined(digests: Iterable[bytes]) -> tuple[Hashes, Ints]:
    parts = list(digests)
    bounds = np.array([0, *accumulate(map(len, parts))]) // _DIGEST_SIZE
    return np.frombuffer(b"".join(parts), ID_DIGEST), bounds


@inlined
def _holds(recent: Hashes, older: Hashes, digest: np.uint64) -> bool:
    # With no early exit, the loop can use SIMD.
    matches = 0
    for at in range(len(recent)):
        matches += recent[at] == digest
    at = int(np.searchsorted(older, digest))
    return matches > 0 or (at < len(older) and older[at] == digest)


@compiled
def _bytes_hold(recent: bytes, older: bytes, digest: bytes) -> bool:
    sought = np.frombuffer(digest, np.uint64)[0]
    return _holds(np.frombuffer(recent, np.uint64), np.frombuffer(older, np.uint64), sought)


@compiled
def _sift(
    recent: Hashes, recent_bounds: Ints, older: Hashes, older_bounds: Ints, digests: Hashes, bounds: Ints
) -> tuple[Bools, Hashes, Ints]:
    """The bounds returned are in bytes."""
    counts = np.ones(len(digests), np.bool_)
    added, added_bounds = np.empty(len(digests), np.uint64), np.zeros(len(bounds), np.int64)
    # A hash table of this batch's digests, in which each user has twice as many cells as writings.
    cells = np.zeros(2 * len(digests), np.uint64)
    total = 0
    for user in range(len(bounds) - 1):
        own_recent = recent[recent_bounds[user] : recent_bounds[user + 1]]
        own_older = older[older_bounds[user] : older_bounds[user + 1]]
        own_cells = cells[2 * bounds[user] : 2 * bounds[user + 1]]
        for at in range(bounds[user], bounds[user + 1]):
            digest = digests[at]
            if digest == _NO_ID:
                continue
            cell = np.int64(digest >> np.uint64(1)) % len(own_cells)
            while own_cells[cell] != _NO_ID and own_cells[cell] != digest:
                cell = (cell + 1) % len(own_cells)
            counts[at] = own_cells[cell] != digest and not _holds(own_recent, own_older, digest)
            if counts[at]:
                own_cells[cell] = added[total] = digest
                total += 1
        added_bounds[user + 1] = total * _DIGEST_SIZE
    return counts, added[:total], added_bounds

"""Telling new writings from repeats, and from other versions of a writing that was seen.

A user's seen ids are digests of three kinds: of an id with its text, of a deleted id, and of an id alone.
Only stores of the first release hold the last kind, which makes any text with that id a repeat.

A *fingerprint* of each recent writing lets an edit be compared with it, though no text is kept. From its top,
it has 24 bits of a hash of the id, 12 each of a hash of the text's first and last bytes, and 16 of weight.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from struct import Struct
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from monitor.arrays import Bools, Flags, Floats, Hashes, Ints
from monitor.compiled import compiled, inlined
from monitor.messages import Writing
from monitor.state import ID_DIGEST, UserState

ID_BITS, HEAD_BITS, TAIL_BITS, WEIGHT_BITS = 0xFFFFFF << 40, 0xFFF << 28, 0xFFF << 16, 0xFFFF
_NO_ID, _DELETED = 0, 1
_END_BYTES = 8
_NO_WEIGHT, _STEPS_PER_WEIGHT = 0x8000, 256
_DIGEST_SIZE = ID_DIGEST.itemsize
_ONE, _TWO = Struct("<Q"), Struct("<QQ")


class Checked(NamedTuple):
    """A row for each writing."""

    counts: Bools
    """False for a repeat, and for a writing that has been deleted."""
    id_is_recent: Bools
    """Whether a recent writing may have had its id, so that it may be an edit."""
    digests: Hashes
    fingerprints: Hashes
    """With no weight yet. This and the digest are 0 for a writing with no id."""


def check(states: Sequence[UserState], writings: Sequence[Writing], bounds: Ints) -> Checked:
    """The i-th user has the state `states[i]`, and wrote `writings[bounds[i]:bounds[i + 1]]`."""
    ids = [xxh3_64_intdigest(name.encode()) if (name := own.id) else _NO_ID for own in writings]
    texts = [_whole_text(own) if own.id else b"" for own in writings]
    digests = np.fromiter(map(xxh3_64_intdigest, texts, ids), ID_DIGEST, len(ids))
    counts, id_is_recent, fingerprints = _check(
        *_joined(own.recent_ids for own in states),
        *_joined(own.older_ids for own in states),
        *_joined(own.fingerprints for own in states),
        np.frombuffer(b"".join(texts), np.uint8),
        np.fromiter(map(len, texts), np.int64, len(texts)),
        np.array(ids, ID_DIGEST),
        digests,
        bounds,
    )
    return Checked(counts, id_is_recent, digests, fingerprints)


def check_one(state: UserState, writing: Writing) -> tuple[bool, bool, int, int]:
    """One row of `check`. An edit that says so also counts where only its id is on record."""
    if not writing.id:
        return True, False, 0, 0
    name, text = xxh3_64_intdigest(writing.id.encode()), _whole_text(writing)
    digest = xxh3_64_intdigest(text, name)
    counts, id_is_recent, fingerprint = _check_one(
        state.recent_ids,
        state.older_ids,
        state.fingerprints,
        text,
        _TWO.pack(name, digest),
        bool(writing.action),
    )
    return counts, id_is_recent, digest, fingerprint


def deletion_digest(state: UserState, writing_id: str) -> bytes:
    """What the deletion of a writing adds to its user's seen ids: nothing, if it has come before."""
    digest = _ONE.pack(xxh3_64_intdigest(writing_id.encode()) ^ _DELETED)
    return b"" if _bytes_hold(state.recent_ids, state.older_ids, digest) else digest


def to_keep(
    digests: Hashes, fingerprints: Hashes, weights: Floats, bounds: Ints
) -> list[tuple[bytes, bytes]]:
    """For each user, the digests and the fingerprints that these rows add to their state."""
    kept_digests, kept_fingerprints, ends = _to_keep(digests, fingerprints, weights, bounds)
    first, second = kept_digests.tobytes(), kept_fingerprints.tobytes()
    return [(first[start:end], second[start:end]) for start, end in pairwise(ends.tolist())]


def to_keep_one(digest: int, fingerprint: int, weight: float) -> tuple[bytes, bytes]:
    if not digest:
        return b"", b""
    return _ONE.pack(digest), _ONE.pack(
        fingerprint if fingerprint & WEIGHT_BITS else fingerprint | as_bits(weight)
    )


@inlined
def as_bits(weight: float) -> int:
    """A weight as a fingerprint holds it. It is never 0, which means that there is none yet."""
    return int(min(max(weight * _STEPS_PER_WEIGHT + _NO_WEIGHT, 1.0), float(WEIGHT_BITS)))


def weight_in(fingerprint: int) -> float:
    return ((fingerprint & WEIGHT_BITS) - _NO_WEIGHT) / _STEPS_PER_WEIGHT


def _whole_text(writing: Writing) -> bytes:
    text = f"{writing.title}\0{writing.text}" if writing.title else writing.text
    return text.encode("utf-8", "surrogatepass")


def _joined(digests: Iterable[bytes]) -> tuple[Hashes, Ints]:
    parts = list(digests)
    bounds = np.array([0, *accumulate(map(len, parts))]) // _DIGEST_SIZE
    return np.frombuffer(b"".join(parts), ID_DIGEST), bounds


@inlined
def _any_is(values: Hashes, bits: np.uint64, sought: np.uint64) -> bool:
    # With no early exit, the loop can use SIMD.
    matches = 0
    for at in range(len(values)):
        matches += values[at] & bits == sought & bits
    return matches > 0


@compiled
def _holds(recent: Hashes, older: Hashes, digest: np.uint64) -> bool:
    at = int(np.searchsorted(older, digest))
    return _any_is(recent, ~np.uint64(0), digest) or (at < len(older) and older[at] == digest)


@compiled
def _bytes_hold(recent: bytes, older: bytes, digest: bytes) -> bool:
    sought = np.frombuffer(digest, np.uint64)[0]
    return _holds(np.frombuffer(recent, np.uint64), np.frombuffer(older, np.uint64), sought)


@inlined
def _is_new(recent: Hashes, older: Hashes, name: np.uint64, digest: np.uint64, is_edit: bool) -> bool:
    if _holds(recent, older, digest) or _holds(recent, older, name ^ np.uint64(_DELETED)):
        return False
    return is_edit or not _holds(recent, older, name)


@inlined
def _fingerprint(name: np.uint64, text: Flags) -> np.uint64:
    head = tail = np.uint64(1)
    for at in range(min(_END_BYTES, len(text))):
        head = (head ^ np.uint64(text[at])) * np.uint64(0x9E3779B97F4A7C15)
        tail = (tail ^ np.uint64(text[len(text) - 1 - at])) * np.uint64(0x9E3779B97F4A7C15)
    ends = (head >> np.uint64(24)) & np.uint64(HEAD_BITS) | (tail >> np.uint64(36)) & np.uint64(TAIL_BITS)
    return name & np.uint64(ID_BITS) | ends


@compiled
def _check_one(
    recent: bytes, older: bytes, earlier: bytes, text: bytes, digests: bytes, is_edit: bool
) -> tuple[bool, bool, int]:
    name, digest = np.frombuffer(digests, np.uint64)
    return (  # type: ignore[return-value]
        _is_new(np.frombuffer(recent, np.uint64), np.frombuffer(older, np.uint64), name, digest, is_edit),
        _any_is(np.frombuffer(earlier, np.uint64), np.uint64(ID_BITS), name),
        _fingerprint(name, np.frombuffer(text, np.uint8)),
    )


@compiled
def _check(
    recent: Hashes,
    recent_bounds: Ints,
    older: Hashes,
    older_bounds: Ints,
    earlier: Hashes,
    earlier_bounds: Ints,
    texts: Flags,
    lengths: Ints,
    ids: Hashes,
    digests: Hashes,
    bounds: Ints,
) -> tuple[Bools, Bools, Hashes]:
    counts, id_is_recent = np.ones(len(ids), np.bool_), np.zeros(len(ids), np.bool_)
    fingerprints = np.zeros(len(ids), np.uint64)
    # A hash table of each id's first row in this batch. Each user has twice as many cells as writings.
    cells = np.full(2 * len(ids), -1)
    text_at = 0
    for user in range(len(bounds) - 1):
        own_recent = recent[recent_bounds[user] : recent_bounds[user + 1]]
        own_older = older[older_bounds[user] : older_bounds[user + 1]]
        own_earlier = earlier[earlier_bounds[user] : earlier_bounds[user + 1]]
        own_cells = cells[2 * bounds[user] : 2 * bounds[user + 1]]
        for row in range(bounds[user], bounds[user + 1]):
            name = ids[row]
            if name == _NO_ID:
                digests[row] = 0
                continue
            fingerprints[row] = _fingerprint(name, texts[text_at : text_at + lengths[row]])
            text_at += lengths[row]
            cell = np.int64(name >> np.uint64(40)) % len(own_cells)
            while own_cells[cell] >= 0 and (ids[own_cells[cell]] ^ name) & np.uint64(ID_BITS):
                cell = (cell + 1) % len(own_cells)
            first = own_cells[cell]
            if first < 0:
                own_cells[cell] = row
            is_copy = first >= 0 and digests[first] == digests[row]
            counts[row] = not is_copy and _is_new(own_recent, own_older, name, digests[row], False)
            id_is_recent[row] = first >= 0 or _any_is(own_earlier, np.uint64(ID_BITS), name)
    return counts, id_is_recent, fingerprints


@compiled
def _to_keep(
    digests: Hashes, fingerprints: Hashes, weights: Floats, bounds: Ints
) -> tuple[Hashes, Hashes, Ints]:
    """The bounds returned are in bytes."""
    kept, weighed, ends = np.empty_like(digests), np.empty_like(digests), np.zeros(len(bounds), np.int64)
    total = 0
    for user in range(len(bounds) - 1):
        for row in range(bounds[user], bounds[user + 1]):
            if digests[row]:
                kept[total], weighed[total] = digests[row], fingerprints[row]
                if not fingerprints[row] & np.uint64(WEIGHT_BITS):
                    weighed[total] |= np.uint64(as_bits(weights[row]))
                total += 1
        ends[user + 1] = total * _DIGEST_SIZE
    return kept[:total], weighed[:total], ends

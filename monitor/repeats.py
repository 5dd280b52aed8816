"""Telling new writings from repeats, and from other versions of a writing that was seen.

A user's seen ids are digests of three kinds: of a writing, of a deleted id, and of an id alone.
Only stores of the first release hold the last kind, which makes any text with that id a repeat.

No text is kept. From its top, a writing's digest has 26 bits of a hash of the id, 28 of a hash of the text,
and 10 of weight, so that an edit finds what its earlier versions weighed. Each recent writing also has a
*fingerprint*, for edits that do not say so. In place of the text's hash, it has 14 bits each of a hash of the
text's first and last bytes.
"""

from collections.abc import Sequence
from itertools import chain, pairwise
from struct import Struct
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from monitor.arrays import Bools, Flags, Floats, Hashes, Ints
from monitor.compiled import compiled, inlined
from monitor.messages import Writing
from monitor.state import ID_DIGEST, UserState

ID_BITS, HEAD_BITS, TAIL_BITS, WEIGHT_BITS = 0x3FFFFFF << 38, 0x3FFF << 24, 0x3FFF << 10, 0x3FF
_TEXT_BITS = HEAD_BITS | TAIL_BITS
_TELLING_BITS = ID_BITS | _TEXT_BITS
_NO_ID, _DELETED = 0, WEIGHT_BITS + 1
_END_BYTES = 8
_NO_WEIGHT, _STEPS_PER_WEIGHT = 32, 16
_DIGEST_SIZE = ID_DIGEST.itemsize
_ONE, _TWO = Struct("<Q"), Struct("<QQ")


class Checked(NamedTuple):
    """A row for each writing."""

    counts: Bools
    """False for a repeat, and for a writing that has been deleted."""
    id_is_known: Bools
    """Whether an earlier writing may have had its id, so that it may be an edit."""
    digests: Hashes
    fingerprints: Hashes
    """Like the digests, they have no weight yet, and are 0 for a writing with no id."""

    def take(self, rows: list[int]) -> "Checked":
        return Checked(*(column[rows] for column in self))  # type: ignore[arg-type]


def check(states: Sequence[UserState], writings: Sequence[Writing], bounds: Ints) -> Checked:
    """The i-th user has the state `states[i]`, and wrote `writings[bounds[i]:bounds[i + 1]]`."""
    ids = [xxh3_64_intdigest(name.encode()) if (name := own.id) else _NO_ID for own in writings]
    texts = _whole_texts(writings)
    return Checked(
        *_check(
            *_joined([own.recent_ids for own in states]),
            *_joined([own.older_ids for own in states]),
            np.frombuffer(b"".join(texts), np.uint8),
            np.fromiter(map(len, texts), np.int64, len(texts)),
            np.array(ids, ID_DIGEST),
            np.fromiter(map(xxh3_64_intdigest, texts), ID_DIGEST, len(texts)),
            bounds,
        )
    )


def check_one(state: UserState, writing: Writing) -> tuple[bool, bool, int, int]:
    """One row of `check`. An edit that says so also counts where only its id is on record."""
    if not writing.id:
        return True, False, 0, 0
    (text,) = _whole_texts((writing,))
    hashes = _TWO.pack(xxh3_64_intdigest(writing.id.encode()), xxh3_64_intdigest(text))
    return _check_one(state.recent_ids, state.older_ids, hashes + text, writing.action is not None)


def versions_of(state: UserState, writing_id: str) -> list[int]:
    """The digests of all that has counted under this id. The first release's have no weight."""
    name = xxh3_64_intdigest(writing_id.encode())
    recent, older = np.frombuffer(state.recent_ids, ID_DIGEST), np.frombuffer(state.older_ids, ID_DIGEST)
    first = older.searchsorted(np.uint64(name & ID_BITS))
    last = older.searchsorted(np.uint64(name | _TEXT_BITS | WEIGHT_BITS), "right")
    return [
        own & _TELLING_BITS if own == name else own
        for own in recent.tolist() + older[first:last].tolist()
        if not (own ^ name) & ID_BITS and (own ^ name) & _TELLING_BITS != _DELETED
    ]


def without_weights(digests: Hashes) -> Hashes:
    """They still tell repeats, and say nothing of anyone's risk."""
    return digests & np.uint64(_TELLING_BITS)


def deletion_digest(state: UserState, deleted_id: str) -> bytes:
    """What a deletion adds to its user's seen ids: nothing, if it has come before."""
    digest = _ONE.pack(xxh3_64_intdigest(deleted_id.encode()) ^ _DELETED)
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
    bits = fingerprint & WEIGHT_BITS or as_bits(weight)
    return _ONE.pack(digest | bits), _ONE.pack(fingerprint | bits)


@inlined
def as_bits(weight: float) -> int:
    """A weight as digests and fingerprints hold it. It is never 0, which means that there is none yet."""
    return int(min(max(weight * _STEPS_PER_WEIGHT + _NO_WEIGHT, 1.0), float(WEIGHT_BITS)))


def weight_in(digest: int) -> float:
    return ((digest & WEIGHT_BITS) - _NO_WEIGHT) / _STEPS_PER_WEIGHT


def _whole_texts(writings: Sequence[Writing]) -> list[bytes]:
    """Empty for a writing with no id, which cannot be a repeat."""
    return [
        (f"{own.title}\0{own.text}" if own.title else own.text).encode("utf-8", "surrogatepass")
        if own.id
        else b""
        for own in writings
    ]


def _joined(digests: list[bytes]) -> tuple[Hashes, Ints]:
    bounds = np.fromiter(chain([0], map(len, digests)), np.int64).cumsum() // _DIGEST_SIZE
    return np.frombuffer(b"".join(digests), ID_DIGEST), bounds


@inlined
def _any_is(values: Hashes, bits: np.uint64, sought: np.uint64) -> bool:
    # With no early exit, the loop can use SIMD.
    matches = 0
    for at in range(len(values)):
        matches += values[at] & bits == sought & bits
    return matches > 0


@compiled
def _holds(recent: Hashes, older: Hashes, bits: np.uint64, sought: np.uint64) -> bool:
    """Whether any digest has the sought one's `bits`, which are its highest."""
    at = int(np.searchsorted(older, sought & bits))
    return _any_is(recent, bits, sought) or (at < len(older) and older[at] & bits == sought & bits)


@compiled
def _bytes_hold(recent: bytes, older: bytes, digest: bytes) -> bool:
    sought = np.frombuffer(digest, np.uint64)[0]
    bits = np.uint64(_TELLING_BITS)
    return _holds(np.frombuffer(recent, np.uint64), np.frombuffer(older, np.uint64), bits, sought)


@inlined
def _check_row(
    recent: Hashes, older: Hashes, name: np.uint64, text_hash: np.uint64, text: Flags, is_edit: bool
) -> tuple[bool, bool, np.uint64, np.uint64]:
    head = tail = np.uint64(1)
    for at in range(min(_END_BYTES, len(text))):
        head = (head ^ np.uint64(text[at])) * np.uint64(0x9E3779B97F4A7C15)
        tail = (tail ^ np.uint64(text[len(text) - 1 - at])) * np.uint64(0x9E3779B97F4A7C15)
    ends = (head >> np.uint64(26)) & np.uint64(HEAD_BITS) | (tail >> np.uint64(40)) & np.uint64(TAIL_BITS)
    top, bits = name & np.uint64(ID_BITS), np.uint64(_TELLING_BITS)
    digest = top | text_hash & np.uint64(_TEXT_BITS)
    is_known = _holds(recent, older, np.uint64(ID_BITS), name)
    is_repeat = is_known and (
        _holds(recent, older, bits, digest)
        or _holds(recent, older, bits, name ^ np.uint64(_DELETED))
        or (not is_edit and _holds(recent, older, bits, name))
    )
    return not is_repeat, is_known, digest, top | ends


@compiled
def _check_one(recent: bytes, older: bytes, record: bytes, is_edit: bool) -> tuple[bool, bool, int, int]:
    """`record` has the hashes of the id and of the text, and then the text. Each argument costs time."""
    parts = np.frombuffer(record, np.uint8)
    hashes, text = parts[: 2 * _DIGEST_SIZE].view(np.uint64), parts[2 * _DIGEST_SIZE :]
    return _check_row(  # type: ignore[return-value]
        np.frombuffer(recent, np.uint64), np.frombuffer(older, np.uint64), hashes[0], hashes[1], text, is_edit
    )


@compiled
def _check(
    recent: Hashes,
    recent_bounds: Ints,
    older: Hashes,
    older_bounds: Ints,
    texts: Flags,
    lengths: Ints,
    ids: Hashes,
    text_hashes: Hashes,
    bounds: Ints,
) -> tuple[Bools, Bools, Hashes, Hashes]:
    counts, id_is_known = np.ones(len(ids), np.bool_), np.zeros(len(ids), np.bool_)
    digests, fingerprints = np.zeros(len(ids), np.uint64), np.zeros(len(ids), np.uint64)
    # A hash table of each id's first row in this batch. Each user has twice as many cells as writings.
    cells = np.full(2 * len(ids), -1)
    text_at = 0
    for user in range(len(bounds) - 1):
        own_recent = recent[recent_bounds[user] : recent_bounds[user + 1]]
        own_older = older[older_bounds[user] : older_bounds[user + 1]]
        own_cells = cells[2 * bounds[user] : 2 * bounds[user + 1]]
        for row in range(bounds[user], bounds[user + 1]):
            name = ids[row]
            if name == _NO_ID:
                continue
            text = texts[text_at : text_at + lengths[row]]
            text_at += lengths[row]
            is_new, is_known, digests[row], fingerprints[row] = _check_row(
                own_recent, own_older, name, text_hashes[row], text, False
            )
            cell = np.int64(name >> np.uint64(40)) % len(own_cells)
            while own_cells[cell] >= 0 and (ids[own_cells[cell]] ^ name) & np.uint64(ID_BITS):
                cell = (cell + 1) % len(own_cells)
            first = own_cells[cell]
            if first < 0:
                own_cells[cell] = row
            counts[row] = is_new and not (first >= 0 and digests[first] == digests[row])
            id_is_known[row] = is_known or first >= 0
    return counts, id_is_known, digests, fingerprints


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
                bits = fingerprints[row] & np.uint64(WEIGHT_BITS) or np.uint64(as_bits(weights[row]))
                kept[total], weighed[total] = digests[row] | bits, fingerprints[row] | bits
                total += 1
        ends[user + 1] = total * _DIGEST_SIZE
    return kept[:total], weighed[:total], ends

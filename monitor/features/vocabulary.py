"""The terms that a model knows."""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import Bools, Hashes, Indices, Ints, Parts, Words, pack_texts, unpack_texts
from monitor.compiled import compiled, inlined
from monitor.features.batches import blocks
from monitor.features.characters import TABLE, code_points
from monitor.features.terms import combine
from monitor.features.tokenizer import full_texts, scan
from monitor.messages import Writing

UNKNOWN = -1


class Vocabulary:
    """Finds a term by its whole 64-bit hash, so that an unseen term is not taken for a known one.

    Stored evidence names a term by its key, the hash's lower half. No two terms here share a key.
    """

    def __init__(self, hashes: Hashes, spellings: Sequence[str], has_content: Bools) -> None:
        self.hashes = hashes
        self.spellings = spellings
        self.has_content = has_content
        self.keys = hashes.astype(np.uint32)
        self.lookup = _fill_lookup(self.keys)

    def __len__(self) -> int:
        return len(self.hashes)

    def find(self, hashes: Hashes) -> Indices:
        """Each term's index, or `UNKNOWN`."""
        return _find(self.lookup, self.hashes, hashes)

    def encode(self, writings: Sequence[Writing]) -> tuple[Indices, Ints]:
        """The known terms of each writing end to end, and the bounds of each writing's."""
        if len(writings) <= 1:
            return self._encode_block(writings)
        parts = [self._encode_block(block) for block in blocks(writings)]
        lengths = np.concatenate([[0], *(np.diff(bounds) for _, bounds in parts)])
        return np.concatenate([terms for terms, _ in parts]), lengths.cumsum()

    def _encode_block(self, writings: Sequence[Writing]) -> tuple[Indices, Ints]:
        return known_terms(*code_points(full_texts(writings)), TABLE, self.lookup, self.hashes)

    def find_keys(self, keys: Words) -> Indices:
        return find_keys(self.lookup, keys)

    def subset(self, indices: Ints) -> "Vocabulary":
        return Vocabulary(
            self.hashes[indices], [self.spellings[i] for i in indices], self.has_content[indices]
        )

    def to_parts(self) -> Parts:
        return {
            "hashes": self.hashes,
            "spellings": pack_texts(self.spellings),
            "has_content": self.has_content,
        }

    @classmethod
    def from_parts(cls, parts: Parts) -> "Vocabulary":
        spellings = unpack_texts(parts["spellings"])
        hashes = parts["hashes"].astype(np.uint64).reshape(len(spellings))
        return cls(hashes, spellings, parts["has_content"].astype(np.bool_).reshape(len(spellings)))


@inlined
def _is_anothers(entry: int, key: np.uint32) -> bool:
    """A slot's entry holds its term's key in the lower half and its index in the upper."""
    return min(entry - UNKNOWN, entry & 0xFFFFFFFF ^ key) != 0


@inlined
def _slot_of(lookup: Ints, key: np.uint32) -> np.uint64:
    """Linear probing. The first step has no branch, which the processor would often guess wrongly."""
    last = np.uint64(len(lookup) - 1)
    slot = (key + np.uint64(_is_anothers(lookup[key & last], key))) & last
    while _is_anothers(lookup[slot], key):
        slot = (slot + np.uint64(1)) & last
    return slot


@compiled
def _fill_lookup(keys: Words) -> Ints:
    size = 1
    while size <= 3 * len(keys):
        size *= 2
    lookup = np.full(size, UNKNOWN, np.int64)
    for index in range(len(keys)):
        lookup[_slot_of(lookup, keys[index])] = index << 32 | np.int64(keys[index])
    return lookup


@compiled
def find_keys(lookup: Ints, keys: Words) -> Indices:
    found = np.empty(len(keys), np.int32)
    for at in range(len(keys)):
        found[at] = lookup[_slot_of(lookup, keys[at])] >> 32
    return found


@compiled
def _find(lookup: Ints, known: Hashes, hashes: Hashes) -> Indices:
    found = find_keys(lookup, hashes.astype(np.uint32))
    if len(known):
        for at in range(len(hashes)):
            found[at] |= UNKNOWN * (known[max(found[at], 0)] != hashes[at])
    return found


@compiled
def known_terms(
    codes: Words, bounds: Ints, table: Words, lookup: Ints, known: Hashes
) -> tuple[Indices, Ints]:
    """`Vocabulary.encode` for compiled callers, from what `code_points` gives."""
    tokens, kinds, _, token_bounds = scan(codes, bounds, table)
    hashes, _, term_bounds = combine(tokens, kinds, token_bounds)
    found = _find(lookup, known, hashes)
    kept_bounds = np.zeros(len(bounds), np.int64)
    kept = 0
    for writing in range(len(bounds) - 1):
        for term in found[term_bounds[writing] : term_bounds[writing + 1]]:
            found[np.uint64(kept)] = term
            kept += term != UNKNOWN
        kept_bounds[writing + 1] = kept
    return found[:kept], kept_bounds

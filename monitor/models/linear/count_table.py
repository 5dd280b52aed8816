"""One user's tally opened out for work, in compiled code.

Each slot has a key, a count, and a column of `table`: its term's weight in each view, then its scale. A term
has one row of slots, chosen by its key. In a full row it displaces the term that matters least, or is
left out.
"""

from typing import Any

import numpy as np

from monitor.arrays import Indices, Ints, Singles, Words
from monitor.compiled import compiled, inlined

ROWS, WAYS = 64, 8
SLOTS = ROWS * WAYS
# Three learners read each tally.
VIEWS = 3

_SCALE = VIEWS
_LANES = 64
_EMPTY = -1
# A term that finds no place is written to a spare slot, which is never read.
_SPARE = SLOTS
_WIDTH = SLOTS + 16


@inlined
def feature(count: Any, scale: Any) -> Any:
    """For one term or an array of them. The root keeps an often repeated word from outweighing the rest."""
    return np.sqrt(count) * scale


@inlined
def as_bits(number: Any) -> int:
    """A float as it is stored. Floats that are not negative rank as their bits do."""
    return int(np.float32(number).view(np.uint32))


@inlined
def from_bits(bits: Any) -> np.float32:
    return np.uint32(bits).view(np.float32)


@inlined
def new_slots() -> tuple[Ints, Singles, Singles]:
    """Keys, counts and the table."""
    return np.empty(_WIDTH, np.int64), np.empty(_WIDTH, np.float32), np.zeros((VIEWS + 1, _WIDTH), np.float32)


@compiled
def load(
    keys: Ints,
    counts: Singles,
    table: Singles,
    entries: Words,
    terms: Indices,
    scales: Singles,
    weights: Singles,
) -> None:
    """Fill the slots from stored entries, whose terms are `terms`."""
    for slot in range(_WIDTH):
        keys[slot], counts[slot] = _EMPTY, 0
    slot = -1
    for entry in range(len(terms)):
        key, term = entries[2 * entry], terms[entry]
        slot = min(max(slot + 1, key % ROWS * WAYS), _SPARE)
        keys[slot], counts[slot] = key, from_bits(entries[2 * entry + 1])
        if term < 0:
            table[_SCALE, slot] = 0
        else:
            _place(table, slot, term, scales, weights)


@compiled
def store(keys: Ints, counts: Singles, entries: Words) -> int:
    """Write the filled slots, and say how many they are. `entries` needs room for one more."""
    stored = 0
    for slot in range(SLOTS):
        entries[np.uint64(2 * stored)], entries[np.uint64(2 * stored + 1)] = keys[slot], as_bits(counts[slot])
        stored += keys[slot] != _EMPTY
    return stored


@compiled
def count(
    keys: Ints,
    counts: Singles,
    table: Singles,
    terms: Indices,
    term_keys: Words,
    scales: Singles,
    weights: Singles,
    fade: np.float32,
) -> None:
    """Fade every count, and then add one writing's terms."""
    for slot in range(SLOTS):
        counts[slot] *= fade
    for term in terms:
        if term < 0 or scales[term] == 0:
            continue
        key = term_keys[term]
        first = key % ROWS * WAYS
        # The slots are ranked without a branch: the term's own, an empty one, then by how little they matter.
        least = 1 << 40
        for way in range(WAYS):
            slot = first + way
            matters = as_bits(counts[slot] * table[_SCALE, slot] * table[_SCALE, slot])
            rank = (matters + 2 + (keys[slot] >> 63)) * (keys[slot] != key)
            least = min(least, rank * WAYS + way)
        finds_place = least // WAYS < as_bits(scales[term] * scales[term]) + 2
        slot = first + least % WAYS if finds_place else _SPARE
        keys[slot], counts[slot] = key, counts[slot] * np.float32(least < WAYS) + np.float32(1)
        _place(table, slot, term, scales, weights)


@compiled
def read(counts: Singles, table: Singles) -> tuple[float, float, float]:
    """Each view's product with the features, scaled to unit length.

    Sums run in lanes, in a fixed order. A compiler that is free to reorder them rounds differently from
    one process to the next.
    """
    sums = np.empty((VIEWS + 1, _LANES), np.float32)
    for lane in range(_LANES):
        first = second = third = square = np.float32(0)
        for block in range(SLOTS // _LANES):
            slot = block * _LANES + lane
            value = feature(counts[slot], table[_SCALE, slot])
            first += value * table[0, slot]
            second += value * table[1, slot]
            third += value * table[2, slot]
            square += value * value
        sums[0, lane], sums[1, lane], sums[2, lane], sums[_SCALE, lane] = first, second, third, square
    first = second = third = square = np.float32(0)
    for lane in range(_LANES):
        first, second, third = first + sums[0, lane], second + sums[1, lane], third + sums[2, lane]
        square += sums[_SCALE, lane]
    length = np.sqrt(square) if square > 0 else np.float32(1)
    return float(first / length), float(second / length), float(third / length)


@inlined
def _place(table: Singles, slot: int, term: int, scales: Singles, weights: Singles) -> None:
    table[_SCALE, slot] = scales[term]
    table[0, slot], table[1, slot], table[2, slot] = weights[term, 0], weights[term, 1], weights[term, 2]

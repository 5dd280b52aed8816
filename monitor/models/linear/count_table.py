"""A hash table of fixed size that holds one user's term counts while a batch is scored, in compiled code.

It is set-associative, like a processor's cache. A term's key chooses one row, and the term may take any of
that row's cells. In a full row it displaces the term that matters least, or is left out. A cell has a key, a
count, and a column of `table`, which copies the term's weight in each view and then its scale.
"""

from typing import Any

import numpy as np

from monitor.arrays import Indices, Ints, Singles, Words
from monitor.compiled import compiled, inlined

ROWS, WAYS = 64, 8
CELLS = ROWS * WAYS
VIEWS = 3
"""How many logistic regressions score each tally. The loops here are unrolled for three, for speed."""

_SCALE = VIEWS
_LANES = 64
_EMPTY = -1
# A term that finds no place is written to a spare cell, which is never read.
_SPARE = CELLS
_WIDTH = CELLS + 16


@inlined
def feature(count: Any, scale: Any) -> Any:
    """The root keeps an often repeated word from outweighing the rest."""
    return np.sqrt(count) * scale


@inlined
def as_bits(number: Any) -> int:
    """A float as it is stored. Floats that are not negative rank as their bits do."""
    return int(np.float32(number).view(np.uint32))


@inlined
def from_bits(bits: Any) -> np.float32:
    return np.uint32(bits).view(np.float32)


@inlined
def new_table() -> tuple[Ints, Singles, Singles]:
    """Room for the cells' keys, counts and columns. `load` fills it."""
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
    """Fill the cells from stored entries, whose terms are `terms`."""
    for cell in range(_WIDTH):
        keys[cell], counts[cell] = _EMPTY, 0
    cell = -1
    for entry in range(len(terms)):
        key, term = entries[2 * entry], terms[entry]
        cell = min(max(cell + 1, key % ROWS * WAYS), _SPARE)
        keys[cell], counts[cell] = key, from_bits(entries[2 * entry + 1])
        if term < 0:
            table[_SCALE, cell] = 0
        else:
            _place(table, cell, term, scales, weights)


@compiled
def store(keys: Ints, counts: Singles, entries: Words) -> int:
    """Write the filled cells, and say how many they are. `entries` needs room for one more."""
    stored = 0
    for cell in range(CELLS):
        entries[np.uint64(2 * stored)], entries[np.uint64(2 * stored + 1)] = keys[cell], as_bits(counts[cell])
        stored += keys[cell] != _EMPTY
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
    for cell in range(CELLS):
        counts[cell] *= fade
    for term in terms:
        if term < 0 or scales[term] == 0:
            continue
        key = term_keys[term]
        first = key % ROWS * WAYS
        # The cells are ranked without a branch: the term's own, an empty one, then by how little they matter.
        least = 1 << 40
        for way in range(WAYS):
            cell = first + way
            matters = as_bits(counts[cell] * table[_SCALE, cell] * table[_SCALE, cell])
            rank = (matters + 2 + (keys[cell] >> 63)) * (keys[cell] != key)
            least = min(least, rank * WAYS + way)
        finds_place = least // WAYS < as_bits(scales[term] * scales[term]) + 2
        cell = first + least % WAYS if finds_place else _SPARE
        keys[cell], counts[cell] = key, counts[cell] * np.float32(least < WAYS) + np.float32(1)
        _place(table, cell, term, scales, weights)


@compiled
def read(counts: Singles, table: Singles) -> tuple[float, float, float]:
    """Each view's product with the features, scaled to unit length.

    Sums run in lanes, in a fixed order. A compiler that is free to reorder them rounds differently from
    one process to the next.
    """
    sums = np.empty((VIEWS + 1, _LANES), np.float32)
    for lane in range(_LANES):
        first = second = third = square = np.float32(0)
        for block in range(CELLS // _LANES):
            cell = block * _LANES + lane
            value = feature(counts[cell], table[_SCALE, cell])
            first += value * table[0, cell]
            second += value * table[1, cell]
            third += value * table[2, cell]
            square += value * value
        sums[0, lane], sums[1, lane], sums[2, lane], sums[_SCALE, lane] = first, second, third, square
    first = second = third = square = np.float32(0)
    for lane in range(_LANES):
        first, second, third = first + sums[0, lane], second + sums[1, lane], third + sums[2, lane]
        square += sums[_SCALE, lane]
    length = np.sqrt(square) if square > 0 else np.float32(1)
    return float(first / length), float(second / length), float(third / length)


@inlined
def _place(table: Singles, cell: int, term: int, scales: Singles, weights: Singles) -> None:
    table[_SCALE, cell] = scales[term]
    table[0, cell], table[1, cell], table[2, cell] = weights[term, 0], weights[term, 1], weights[term, 2]

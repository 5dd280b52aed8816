"""Compares a file's lines with all that a store has read from files, by their digests."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Hashes, Ints
from monitor.service.store.counted_lines import WAS_WRITING

BLANK = 0
"""The digest of a line with nothing on it."""


class KnownLines(NamedTuple):
    counted: Bools
    """Whether each line has counted before. A line that counted twice makes its first two copies so."""
    alone: Bools
    """Whether the lines before and after it are both new to the store."""
    has_writing: bool
    """Whether any line of the file ever counted."""


def known_lines(digests: Hashes, done: int, stored: Iterable[Hashes]) -> KnownLines:
    """The first `done` lines will not be read again, and are no one's neighbours.

    >>> counted, alone, _ = known_lines(np.uint64([2, 4, 2, 8, 6, 10]), 0, [np.uint64([3, 5, 7])])
    >>> counted.tolist(), alone[4].item()
    ([True, True, False, False, True, False], True)
    """
    filled = (digests != BLANK).nonzero()[0]
    order = filled[np.argsort(digests[filled], kind="stable")]
    ranked = digests[order]
    # Each count stands at the first of the equal digests.
    as_writing, as_any = np.zeros(len(ranked), np.int64), np.zeros(len(ranked), np.bool_)
    for some in stored if len(ranked) else ():
        as_any[_places(ranked, some & ~WAS_WRITING)] = True
        np.add.at(as_writing, _places(ranked, some ^ WAS_WRITING), 1)
    first = ranked.searchsorted(ranked)
    counted, familiar, alone = np.zeros((3, len(digests)), np.bool_)
    counted[order], familiar[order] = np.arange(len(ranked)) - first < as_writing[first], as_any[first]

    unread = filled[filled >= done]
    # What is left of a file that was cut at its start may be a single line.
    sides = np.concatenate([[not done], familiar[unread], [False]])
    alone[unread] = ~(sides[:-2] | sides[2:])
    return KnownLines(counted, alone, bool(counted.any()))


def _places(ranked: Hashes, sought: Hashes) -> Ints:
    """Of those that are there."""
    sought = np.sort(sought)
    places: Ints = ranked.searchsorted(sought).clip(max=len(ranked) - 1)
    return places.compress(ranked[places] == sought)

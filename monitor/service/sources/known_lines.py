"""Compares a file's lines with all that a store has read from files, by their digests.

Two equal lines may also be a person saying the same thing twice. So a file's third copy of a line counts if
only two have counted. A known line with no id and no time counts too, unless it came with its old file: the
unread lines hold over half of an earlier file, or it is in a run of ten known lines, or in a run that begins
the file.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Hashes, Ints
from monitor.service.store.counted_lines import WAS_WRITING

BLANK = 0
"""The digest of a line with nothing on it."""
LONG_RUN = 10


class KnownLines(NamedTuple):
    counted: Bools
    """Whether each line has counted before. A line that counted twice makes its first two copies so."""
    copied: Bools
    """Whether it came here with other lines of an earlier file, and so is not the same by chance."""


def known_lines(digests: Hashes, done: int, stored: Iterable[tuple[int, Hashes]]) -> KnownLines:
    """`stored` has pieces of earlier files, each with its file's number. The first `done` lines are read.

    >>> earlier = [(1, np.uint64([3, 5, 7, 21, 23, 25]))]
    >>> counted, copied = known_lines(np.uint64([2, 4, 2, 8, 6, 10]), 0, earlier)
    >>> counted.tolist(), copied[4].item()
    ([True, True, False, False, True, False], False)
    """
    filled = (digests != BLANK).nonzero()[0]
    order = filled[np.argsort(digests[filled], kind="stable")]
    ranked = digests[order]
    # What is found of equal digests is noted at the first of them.
    first, times_counted = ranked.searchsorted(ranked), np.zeros(len(ranked), np.int64)
    was_read, is_unread = np.zeros((2, len(ranked)), np.bool_)
    is_unread[first[order >= done]] = True
    sizes: Counter[int] = Counter()
    shared: defaultdict[int, list[Ints]] = defaultdict(list)
    for file, some in stored if len(ranked) else ():
        found = _places(ranked, some & ~WAS_WRITING)
        was_read[found] = True
        np.add.at(times_counted, _places(ranked, some ^ WAS_WRITING), 1)
        sizes[file] += len(some)
        shared[file].append(found[is_unread[found]])
    counted, familiar = np.zeros((2, len(digests)), np.bool_)
    counted[order], familiar[order] = np.arange(len(ranked)) - first < times_counted[first], was_read[first]

    if any(len(np.unique(np.concatenate(shared[file]))) > max(1, sizes[file] / 2) for file in shared):
        return KnownLines(counted, familiar)
    # Otherwise only runs of known lines are copies: a long one, or one that a cut has left at the start.
    unread, copied = filled[filled >= done], np.zeros(len(digests), np.bool_)
    run = np.cumsum(~familiar[unread])
    copied[unread] = (np.bincount(run, familiar[unread])[run] >= LONG_RUN) | (run == 0) & (not done)
    return KnownLines(counted, copied)


def _places(ranked: Hashes, sought: Hashes) -> Ints:
    """Of those that are there."""
    sought = np.sort(sought)
    places: Ints = ranked.searchsorted(sought).clip(max=len(ranked) - 1)
    return places.compress(ranked[places] == sought)

"""Training examples are windows: runs of consecutive writings from one user's history."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.arrays import Ints


class Windows(NamedTuple):
    """The i-th is writings `starts[i]:ends[i]`, by user `owners[i]`. They are at most `sizes[i]`."""

    owners: Ints
    sizes: Ints
    starts: Ints
    ends: Ints


def draw_windows(
    bounds: Ints, users: Ints, lengths: Sequence[int], earliness: float, random: np.random.Generator
) -> Windows:
    """One epoch, shuffled: from each of these users, a fresh window of each length."""
    order = random.permutation(len(users) * len(lengths))
    owners, sizes = users[order % len(users)], np.array(lengths)[order // len(users)]
    first, last = bounds[owners], bounds[owners + 1]
    choices = np.maximum(last - first - sizes, 0) + 1
    starts = first + (random.random(len(order)) ** earliness * choices).astype(np.int64)
    return Windows(owners, sizes, starts, np.minimum(starts + sizes, last))

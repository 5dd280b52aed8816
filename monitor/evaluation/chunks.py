"""The chunk protocol of eRisk 2017 and 2018: a history is released in ten parts."""

from collections.abc import Iterable, Sequence

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.corpora.corpus import Outline
from monitor.corpora.entries import counted
from monitor.policies.base import CHUNKS, Scores
from monitor.policies.rules import NEVER

_NUMBERS = np.arange(1, CHUNKS + 1)


def cut(counts: Ints) -> Ints:
    """For histories of these lengths, the writings seen by the end of each chunk: one row a user.

    The cut follows the official k, so that no one is charged for fewer writings than were seen.
    That k is 0 under ten writings, and such a history is spread evenly instead.

    >>> cut(np.array([25, 3])).tolist()
    [[2, 4, 6, 8, 10, 12, 14, 16, 18, 25], [1, 1, 1, 2, 2, 2, 3, 3, 3, 3]]
    """
    n = counts[:, None]
    ends = np.where(n < CHUNKS, -(-n * _NUMBERS // CHUNKS), n // CHUNKS * _NUMBERS)
    ends[:, -1] = counts
    return ends


def chunk_ends(corpus: Outline, users: Sequence[str], counts: Ints) -> Ints:
    """As `cut`, except that users who came in chunk files keep those files' boundaries."""
    ends = cut(counts)
    for row, user in enumerate(users):
        if user in corpus.chunk_ends:
            ends[row] = corpus.chunk_ends[user]
    return ends


def official_k(ends: Ints) -> Ints:
    """The delay that the lab charges for a decision at each chunk end, whatever the chunks' real sizes.

    >>> official_k(np.array([[3, 6, 9, 12, 15, 17, 19, 21, 23, 25]])).tolist()
    [[2, 4, 6, 8, 10, 12, 14, 16, 18, 25]]
    """
    return np.where(ends[:, -1:] < CHUNKS, ends, cut(ends[:, -1]))


def at_chunk_ends(scores: Scores, bounds: Ints, ends: Ints) -> Scores:
    """Whole histories' scores as a chunk policy sees them: ten rows for each user, in order.

    The i-th user owns rows `bounds[i]:bounds[i + 1]` of `scores`, at least one, and row i of `ends`.
    """
    starts = bounds[:-1, None]
    informative_so_far = np.concatenate([[0], np.cumsum(scores.informative)])
    # A chunk with no new writing still tells that the end is nearer, and a policy may have waited for it.
    informative = informative_so_far[starts + ends] > informative_so_far[starts]
    risk = np.where(ends > 0, scores.risk[starts + ends - 1], 0.0)
    signals = scores.signals
    if signals is not None:
        signals = np.where(ends.reshape(-1, 1) > 0, signals[(starts + ends - 1).ravel()], 0.0)
    return Scores(ends.ravel(), risk.ravel(), informative.ravel(), np.tile(_NUMBERS, len(ends)), signals)


def with_final_no_risk(thresholds: Floats) -> Floats:
    """From ten thresholds for each user. After a decision of "no risk", no later chunk can alert.

    >>> with_final_no_risk(np.array([1, 1, NEVER, 1, 0, 0, 1, 1, 1, 0])).tolist()
    [1.0, 1.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0]
    """
    cleared = np.logical_or.accumulate(thresholds.reshape(-1, CHUNKS) == NEVER, axis=1)
    return np.where(cleared.ravel(), NEVER, thresholds)


def short_history_note(counts: Iterable[int]) -> list[str]:
    short = sum(count < CHUNKS for count in counts)
    text = f"{counted(short, 'user')} with under ten writings: the official k would be 0, so k is those seen."
    return [text] if short else []

"""Batches that are bounded in characters too, since working memory follows the text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from monitor.arrays import Ints
from monitor.messages import Writing

MOST_CHARACTERS = 1 << 21
# A block's characters, tokens and terms fit in the processor's cache.
BLOCK_WRITINGS, BLOCK_CHARACTERS = 256, 1 << 17


class Batch(NamedTuple):
    """New writings, grouped by user: the i-th user wrote `writings[bounds[i]:bounds[i + 1]]`, in order."""

    writings: Sequence[Writing]
    bounds: Ints


def batches(
    writings: Sequence[Writing], most: int, most_characters: int = MOST_CHARACTERS
) -> Iterator[Sequence[Writing]]:
    """The writings in order. Only a batch of one can have more than `most_characters`.

    >>> writings = [Writing(user="u1", text="a" * length) for length in (1, 1, 1, 50, 1)]
    >>> [len(batch) for batch in batches(writings, most=4, most_characters=10)]
    [2, 1, 1, 1]
    """
    for start in range(0, len(writings), most):
        batch = writings[start : start + most]
        if len(batch) > 1 and characters(batch) > most_characters:
            yield from batches(batch, (len(batch) + 1) // 2, most_characters)
        else:
            yield batch


def blocks(writings: Sequence[Writing]) -> Iterator[Sequence[Writing]]:
    """The batches in which terms are quickest to extract."""
    return batches(writings, BLOCK_WRITINGS, BLOCK_CHARACTERS)


def characters(writings: Sequence[Writing]) -> int:
    return sum([len(writing.text) + len(writing.title or "") for writing in writings])

"""Building a vocabulary that points to no single user, and encoding the training writings with it."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from monitor.arrays import Hashes, Indices, Ints
from monitor.features.batches import blocks
from monitor.features.terms import Terms, extract_terms
from monitor.features.vocabulary import UNKNOWN, Vocabulary
from monitor.progress import Progress
from monitor.training.examples import Examples

# A term that fewer users wrote could point to one of them.
FEWEST_USERS = 5
# Longer than any word, and short of a sentence that was written without spaces.
LONGEST_TERM = 60


class TermBlock(Protocol):
    """Some writings' terms. The i-th writing's are `hashes[bounds[i]:bounds[i + 1]]`."""

    @property
    def hashes(self) -> Hashes: ...

    @property
    def bounds(self) -> Ints: ...

    def describe(self, term: int) -> tuple[str, bool]:
        """The spelling of the term at this position, and whether it is text rather than form."""


class Encoded(NamedTuple):
    """The i-th writing's known terms are `terms[bounds[i]:bounds[i + 1]]`."""

    vocabulary: Vocabulary
    terms: Indices
    bounds: Ints
    counts: csr_array
    """How often each user wrote each term."""


def encode(examples: Examples, progress: Progress) -> Encoded:
    """The words, pairs of words and marks of style that the default recipe reads."""

    def histories(task: str) -> Iterator[Iterator[Terms]]:
        for user in range(len(examples.users)):
            yield map(extract_terms, blocks(examples.history(user)))
            progress(task, user + 1, len(examples.users))

    by_user = (
        np.concatenate([_distinct(terms.hashes) for terms in own]) for own in histories("Finding terms")
    )
    vocabulary, flat, bounds = index_terms(
        shared_terms(by_user), chain.from_iterable(histories("Encoding writings"))
    )
    counts = csr_array(
        (np.ones(len(flat), np.float32), flat.copy(), bounds[examples.bounds]),
        shape=(len(examples.users), len(vocabulary)),
    )
    counts.sum_duplicates()
    return Encoded(vocabulary, flat, bounds, counts)


def shared_terms(by_user: Iterable[Hashes], most: int | None = None) -> Hashes:
    """The terms that `FEWEST_USERS` or more wrote. With `most`, that many at most, the commonest first.

    >>> shared_terms(np.array(own, np.uint64) for own in [[7]] * 5 + [[8] * 9] * 4).tolist()
    [7]
    """
    hashes, writers = np.unique(np.concatenate([_distinct(own) for own in by_user]), return_counts=True)
    hashes, writers = hashes[writers >= FEWEST_USERS], writers[writers >= FEWEST_USERS]
    if most:
        hashes = hashes[np.argsort(-writers, kind="stable")[:most]]
    # No two terms of a vocabulary may share the lower half of their hash.
    kept = np.unique(hashes.astype(np.uint32), return_index=True)[1]
    return hashes[np.sort(kept) if most else kept]


def index_terms(hashes: Hashes, written: Iterable[TermBlock]) -> tuple[Vocabulary, Indices, Ints]:
    """The vocabulary of these hashes, each writing's known terms end to end, and the writings' bounds."""
    spellings, has_content = [""] * len(hashes), np.zeros(len(hashes), np.bool_)
    vocabulary = Vocabulary(hashes, spellings, has_content)
    described = np.zeros(len(hashes), np.bool_)
    indices, lengths = [], []
    for terms in written:
        found = vocabulary.find(terms.hashes)
        known = (found != UNKNOWN).nonzero()[0]
        new = known[~described[found[known]]]
        for at in new[np.unique(found[new], return_index=True)[1]].tolist():
            spelling, has_content[found[at]] = terms.describe(at)
            spellings[found[at]] = spelling[:LONGEST_TERM]
        described[found[new]] = True
        indices.append(found[known])
        lengths.append(np.diff(known.searchsorted(terms.bounds)))
    return vocabulary, np.concatenate(indices), np.concatenate([[0], *lengths]).cumsum()


def _distinct(hashes: Hashes) -> Hashes:
    # Asking for counts makes numpy sort, which is several times quicker here than its hash table.
    return np.unique(hashes, return_counts=True)[0]

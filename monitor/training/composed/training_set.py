"""The training writings, tokenized and counted once for all the folds and parts of a recipe."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from monitor.arrays import Ints
from monitor.features.batches import Batch
from monitor.features.vocabulary import Vocabulary
from monitor.models.composed.features.tokenized import BLOCK_WRITINGS, TokenizedBatch
from monitor.models.composed.features.units import Unit, terms_of
from monitor.progress import Progress
from monitor.training.encoding import index_terms, shared_terms
from monitor.training.examples import FOLDS, Examples

MOST_TERMS = 60_000


class Encoding(NamedTuple):
    vocabulary: Vocabulary
    by_writing: csr_array
    """How often each writing has each term, in the order of the examples."""


class TrainingSet:
    """Each batch holds whole histories from one fold, so that any set of folds can be read by itself."""

    def __init__(self, examples: Examples, seed: int, progress: Progress) -> None:
        self.examples, self.seed = examples, seed
        self.folds = examples.folds(seed)
        self._encodings: dict[Unit, Encoding] = {}
        self.batches: list[tuple[Ints, TokenizedBatch]] = []
        lengths = np.diff(examples.bounds)
        for fold in range(FOLDS):
            members = (self.folds == fold).nonzero()[0]
            batch_numbers = lengths[members].cumsum() // BLOCK_WRITINGS
            for users in np.split(members, np.diff(batch_numbers).nonzero()[0] + 1):
                writings = [writing for user in users for writing in examples.history(user)]
                self.batches.append((users, TokenizedBatch(Batch(writings, np.cumsum([0, *lengths[users]])))))
            progress("Reading writings", fold + 1, FOLDS)

    def rows(self, users: Ints) -> Ints:
        """Where these users' writings are among the examples'."""
        bounds = self.examples.bounds
        return np.concatenate([np.arange(bounds[user], bounds[user + 1]) for user in users])

    def encoding(self, unit: Unit) -> Encoding:
        if unit not in self._encodings:
            self._encodings[unit] = self._encode(unit)
        return self._encodings[unit]

    def _encode(self, unit: Unit) -> Encoding:
        blocks = [terms_of(batch, unit) for _, batch in self.batches]
        by_user = (
            own
            for terms, (_, batch) in zip(blocks, self.batches, strict=True)
            for own in np.split(terms.hashes, terms.bounds[batch.bounds[1:-1]])
        )
        vocabulary, indices, bounds = index_terms(shared_terms(by_user, MOST_TERMS), blocks)
        ones, shape = np.ones(len(indices), np.float32), (len(bounds) - 1, len(vocabulary))
        order = self.rows(np.concatenate([users for users, _ in self.batches])).argsort()
        return Encoding(vocabulary, csr_array((ones, indices, bounds), shape=shape)[order])

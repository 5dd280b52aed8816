"""The labelled histories that a recipe learns from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats, Ints, ordinals
from monitor.changes import as_it_stands
from monitor.corpora.corpus import Corpus
from monitor.errors import MonitorError
from monitor.evaluation.chunks import chunk_ends
from monitor.evaluation.folds import deal
from monitor.messages import Writing
from monitor.models.base import Model

FOLDS = 5


@dataclass(frozen=True)
class Examples:
    """The i-th user wrote `writings[bounds[i]:bounds[i + 1]]`."""

    users: list[str]
    labels: Bools
    writings: list[Writing]
    bounds: Ints
    chunk_ends: Ints

    @classmethod
    def of(cls, corpus: Corpus) -> "Examples":
        """Sorted by user, so that the order in which a file interleaves them changes nothing."""
        histories = {
            user: as_it_stands(own) for user, own in corpus.histories().items() if user in corpus.labels
        }
        users = sorted(filter(histories.get, histories))
        labels = np.array([corpus.labels[user] for user in users], np.bool_)
        if not corpus.labels:
            raise MonitorError("The corpus has no labels. Put a truth file beside it, or give --truth FILE.")
        if min(labels.sum(), (~labels).sum()) < FOLDS:
            raise MonitorError(
                f"Training needs {FOLDS} users at risk and {FOLDS} controls who have writings, "
                f"and the corpus has {labels.sum()} and {(~labels).sum()}. Label more users."
            )
        counted = [histories[user] for user in users]
        bounds = np.cumsum([0, *map(len, counted)])
        writings = [writing for history in counted for writing in history]
        return cls(users, labels, writings, bounds, chunk_ends(corpus, users, np.diff(bounds)))

    @property
    def k(self) -> Ints:
        """Each writing's place in its history."""
        return ordinals(self.bounds)

    def history(self, user: int) -> list[Writing]:
        return self.writings[self.bounds[user] : self.bounds[user + 1]]

    def per_writing(self, per_user: Ints | Bools) -> Ints:
        return np.repeat(per_user, np.diff(self.bounds)).astype(np.int64)

    def folds(self, seed: int) -> Ints:
        """Each user's fold."""
        return deal(self.labels, FOLDS, seed)

    def splits(self, seed: int) -> Iterator[tuple[Ints, Ints]]:
        """For each fold, the users to learn from and the users held out."""
        folds = self.folds(seed)
        return (((folds != fold).nonzero()[0], (folds == fold).nonzero()[0]) for fold in range(FOLDS))

    def rows(self, users: Ints) -> Ints:
        """Where these users' writings are in `writings`."""
        return np.concatenate([np.arange(self.bounds[user], self.bounds[user + 1]) for user in users])


class Fitted(NamedTuple):
    """What a recipe returns. The policies are fitted on `risk`, which has an entry for each training writing.

    That risk must come from a model that never saw the writing's user, as `Examples.splits` allows.
    """

    model: Model
    risk: Floats
    informative: Bools

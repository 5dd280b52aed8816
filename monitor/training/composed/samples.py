"""What a part of a recipe is fitted on: the users of some folds, as documents or as writings."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from monitor.arrays import Bools, Floats, Ints
from monitor.errors import MonitorError
from monitor.features.vocabulary import Vocabulary
from monitor.models.composed.combining import Joined
from monitor.models.composed.features.tokenized import TokenizedBatch
from monitor.models.composed.features.units import Unit
from monitor.models.composed.reader import Reader
from monitor.models.composed.term_sums import TermSums
from monitor.policies.base import CHUNKS
from monitor.training.composed.training_set import TrainingSet
from monitor.training.encoding import FEWEST_USERS
from monitor.training.examples import FOLDS

NO_EVIDENCE = (
    f"This recipe found no evidence: no word of its lists, or none by {FEWEST_USERS} or more "
    "labelled users. Give more writings, or use another recipe."
)


class Part(Protocol):
    """A feature or a classifier, not yet fitted. Equal parts are fitted once: use frozen dataclasses."""

    def fit(self, sample: "Sample") -> Reader: ...


class Documents(NamedTuple):
    """A row for each user of a sample, and a column for each term that enough of them wrote."""

    unit: Unit
    vocabulary: Vocabulary
    counts: csr_array

    @property
    def written(self) -> csr_array:
        """1 where the user wrote the term."""
        return self.counts.sign()

    def reader(self, table: Floats, leanings: Floats, once: bool = False, mean: bool = False) -> TermSums:
        """A reader that sums the rows of `table`, one for each term. See `TermSums` for the arguments."""
        order = np.argsort(-leanings, kind="stable")
        return TermSums(
            unit=self.unit,
            vocabulary=self.vocabulary.subset(order),
            leanings=leanings[order],
            table=table[order],
            once=once,
            mean=mean,
        )

    def only(self, terms: Ints) -> "Documents":
        return Documents(self.unit, self.vocabulary.subset(terms), self.counts[:, terms])

    def widest(self, most: int) -> "Documents":
        """With only the terms that the most users wrote."""
        return self.only(np.argsort(-self.written.sum(axis=0), kind="stable")[:most])

    def with_words(self) -> "Documents":
        """These documents, for a library that cannot learn from fewer than two terms."""
        if len(self.vocabulary) < 2:
            raise MonitorError(NO_EVIDENCE)
        return self


@dataclass(frozen=True)
class Sample:
    """The users of some folds: all that a part may learn from."""

    training_set: TrainingSet
    folds: frozenset[int] = frozenset(range(FOLDS))
    _fitted: dict[tuple[Part, frozenset[int]], Reader] = field(default_factory=dict, compare=False)

    @cached_property
    def users(self) -> Ints:
        return np.isin(self.training_set.folds, list(self.folds)).nonzero()[0]

    @property
    def labels(self) -> Bools:
        return self.training_set.examples.labels[self.users]

    @property
    def random(self) -> np.random.Generator:
        return np.random.default_rng([self.training_set.seed, *sorted(self.folds)])

    def fit(self, part: Part) -> Reader:
        """Fit a part on these users, or reuse the fit of an equal part."""
        key = (part, self.folds)
        if key not in self._fitted:
            self._fitted[key] = part.fit(self)
        return self._fitted[key]

    def joined(self, parts: tuple[Part, ...]) -> Reader:
        """These parts, fitted, with their columns side by side."""
        readers = tuple(map(self.fit, parts))
        return readers[0] if len(readers) == 1 else Joined(members=readers)

    def splits(self) -> Iterator[tuple["Sample", "Sample"]]:
        """For each fold, the other folds and that one."""
        for fold in sorted(self.folds):
            yield replace(self, folds=self.folds - {fold}), replace(self, folds=frozenset([fold]))

    def batches(self) -> Iterator[tuple[Ints, TokenizedBatch]]:
        """The users' whole histories, in batches, each with its users' numbers."""
        return (
            entry for entry in self.training_set.batches if self.training_set.folds[entry[0][0]] in self.folds
        )

    def documents(self, unit: Unit, chunks: int = CHUNKS) -> Documents:
        """Each user's first chunks as one document. The terms are the same for any number of chunks."""
        whole = self._counts(unit, CHUNKS)
        terms = (np.bincount(whole.indices, minlength=whole.shape[1]) >= FEWEST_USERS).nonzero()[0]
        counts = whole if chunks == CHUNKS else self._counts(unit, chunks)
        vocabulary = self.training_set.encoding(unit).vocabulary.subset(terms)
        return Documents(unit, vocabulary, counts[:, terms].astype(np.float64))

    def _counts(self, unit: Unit, chunks: int) -> csr_array:
        examples, by_writing = self.training_set.examples, self.training_set.encoding(unit).by_writing
        lengths = examples.chunk_ends[self.users, chunks - 1]
        bounds = np.cumsum([0, *lengths])
        rows = np.arange(bounds[-1]) + np.repeat(examples.bounds[self.users] - bounds[:-1], lengths)
        layout = (np.ones(len(rows), np.float32), rows, bounds)
        return csr_array(layout, shape=(len(lengths), by_writing.shape[0])) @ by_writing

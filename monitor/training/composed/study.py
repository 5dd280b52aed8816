"""The training users as pages and counts of terms, worked out once for all folds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array, vstack

from monitor.arrays import Bools, Floats, Hashes, Ints
from monitor.features.batches import Batch
from monitor.features.vocabulary import UNKNOWN, Vocabulary
from monitor.models.composed.features.page import PAGE_WRITINGS, Page
from monitor.models.composed.features.units import Unit, cut
from monitor.models.composed.reader import Reader
from monitor.models.composed.term_sums import TermSums
from monitor.policies.base import CHUNKS
from monitor.progress import Progress
from monitor.training.encoding import FEWEST_USERS, LONGEST_TERM
from monitor.training.examples import FOLDS, Examples

MOST_TERMS = 60_000


class Part(Protocol):
    """A feature or a classifier, not yet fitted. Equal parts are fitted once: use frozen dataclasses."""

    def fit(self, sample: "Sample") -> Reader: ...


class Encoding(NamedTuple):
    vocabulary: Vocabulary
    by_writing: csr_array
    """How often each writing has each term, in the order of the examples."""


class Study:
    """A page holds whole histories from one fold, so that any set of folds can be read by itself."""

    def __init__(self, examples: Examples, seed: int, progress: Progress) -> None:
        self.examples, self.seed = examples, seed
        self.folds = examples.folds(seed)
        self.fitted: dict[tuple[Part, frozenset[int]], Reader] = {}
        self._encodings: dict[Unit, Encoding] = {}
        self.pages: list[tuple[Ints, Page]] = []
        lengths = np.diff(examples.bounds)
        for fold in range(FOLDS):
            members = (self.folds == fold).nonzero()[0]
            page_numbers = lengths[members].cumsum() // PAGE_WRITINGS
            for users in np.split(members, np.diff(page_numbers).nonzero()[0] + 1):
                writings = [writing for user in users for writing in examples.history(user)]
                self.pages.append((users, Page(Batch(writings, np.cumsum([0, *lengths[users]])))))
            progress("Reading writings", fold + 1, FOLDS)

    @property
    def everyone(self) -> "Sample":
        return Sample(self, frozenset(range(FOLDS)))

    def rows(self, users: Ints) -> Ints:
        """Where these users' writings are among the examples'."""
        bounds = self.examples.bounds
        return np.concatenate([np.arange(bounds[user], bounds[user + 1]) for user in users])

    def encoding(self, unit: Unit) -> Encoding:
        if unit not in self._encodings:
            self._encodings[unit] = self._encode(unit)
        return self._encodings[unit]

    def _encode(self, unit: Unit) -> Encoding:
        hashes = self._shared_hashes(unit)
        spellings, has_content = [""] * len(hashes), np.zeros(len(hashes), np.bool_)
        vocabulary = Vocabulary(hashes, spellings, has_content)
        spelled, blocks = np.zeros(len(hashes), np.bool_), []
        for _, page in self.pages:
            terms = cut(page, unit)
            found = vocabulary.find(terms.hashes)
            known = (found != UNKNOWN).nonzero()[0]
            example = np.full(len(hashes), -1)
            example[found[known]] = known
            for term in ((example >= 0) & ~spelled).nonzero()[0].tolist():
                spellings[term] = terms.spell(example[term])[:LONGEST_TERM]
                spelled[term], has_content[term] = True, not spellings[term].startswith("<")
            layout = (np.ones(len(known), np.float32), found[known], known.searchsorted(terms.bounds))
            blocks.append(csr_array(layout, shape=(len(page.writings), len(hashes))))
        order = self.rows(np.concatenate([users for users, _ in self.pages])).argsort()
        return Encoding(vocabulary, vstack(blocks, format="csr")[order])

    def _shared_hashes(self, unit: Unit) -> Hashes:
        by_user = []
        for _, page in self.pages:
            terms = cut(page, unit)
            for own in np.split(terms.hashes, terms.bounds[page.bounds[1:-1]]):
                # Asking for counts makes numpy sort, which is quicker here than its hash table.
                by_user.append(np.unique(own, return_counts=True)[0])
        hashes, writers = np.unique(np.concatenate(by_user), return_counts=True)
        hashes, writers = hashes[writers >= FEWEST_USERS], writers[writers >= FEWEST_USERS]
        hashes = hashes[np.argsort(-writers, kind="stable")[:MOST_TERMS]]
        return hashes[np.sort(np.unique(hashes.astype(np.uint32), return_index=True)[1])]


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
        """Sums the rows of `table`, which has one for each term."""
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


@dataclass(frozen=True)
class Sample:
    """The users of some folds: all that a part may learn from."""

    study: Study
    folds: frozenset[int]

    @cached_property
    def users(self) -> Ints:
        return np.isin(self.study.folds, list(self.folds)).nonzero()[0]

    @property
    def labels(self) -> Bools:
        return self.study.examples.labels[self.users]

    @property
    def random(self) -> np.random.Generator:
        return np.random.default_rng([self.study.seed, *sorted(self.folds)])

    def fit(self, part: Part) -> Reader:
        key = (part, self.folds)
        if key not in self.study.fitted:
            self.study.fitted[key] = part.fit(self)
        return self.study.fitted[key]

    def splits(self) -> Iterator[tuple["Sample", "Sample"]]:
        """For each fold, the other folds and that one."""
        for fold in sorted(self.folds):
            yield Sample(self.study, self.folds - {fold}), Sample(self.study, frozenset([fold]))

    def pages(self) -> Iterator[tuple[Ints, Page]]:
        return (entry for entry in self.study.pages if self.study.folds[entry[0][0]] in self.folds)

    def documents(self, unit: Unit, chunks: int = CHUNKS) -> Documents:
        """Each user's first chunks as one document. The terms are the same for any number of chunks."""
        whole = self._counts(unit, CHUNKS)
        terms = (np.bincount(whole.indices, minlength=whole.shape[1]) >= FEWEST_USERS).nonzero()[0]
        counts = whole if chunks == CHUNKS else self._counts(unit, chunks)
        vocabulary = self.study.encoding(unit).vocabulary.subset(terms)
        return Documents(unit, vocabulary, counts[:, terms].astype(np.float64))

    def _counts(self, unit: Unit, chunks: int) -> csr_array:
        examples, by_writing = self.study.examples, self.study.encoding(unit).by_writing
        lengths = examples.chunk_ends[self.users, chunks - 1]
        bounds = np.cumsum([0, *lengths])
        rows = np.arange(bounds[-1]) + np.repeat(examples.bounds[self.users] - bounds[:-1], lengths)
        layout = (np.ones(len(rows), np.float32), rows, bounds)
        return csr_array(layout, shape=(len(lengths), by_writing.shape[0])) @ by_writing

"""A learner on features, and the mean of several."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.models.composed.combining import Averaged, Classified
from monitor.models.composed.model import running_counts
from monitor.models.composed.reader import Reader
from monitor.policies.base import CHUNKS
from monitor.training.composed.learners import Learner
from monitor.training.composed.samples import Part, Sample


@dataclass(frozen=True)
class Classifier:
    """Log-odds from a learner that was shown the features of each whole history."""

    features: tuple[Part, ...]
    learner: Learner
    prefixes: tuple[int, ...] = ()
    """It is also shown each history up to the end of these chunks."""
    prefixes_of_controls: bool = True
    held_out: bool = False
    """Whether a user's features come from a fit that left them out, as those that use labels need."""

    def fit(self, sample: Sample) -> Reader:
        features = sample.joined(self.features)
        sources = (
            [(others.joined(self.features), held) for others, held in sample.splits()]
            if self.held_out
            else [(features, sample)]
        )
        taught = _taught_whole(sample)
        blocks = [block for reader, users in sources for block in self._rows(reader, users, taught)]
        rows, labels = map(np.concatenate, zip(*blocks, strict=True))
        head = self.learner.fit(rows, labels, sample.random)
        return Classified(features=features, head=head, usual=rows[~labels].mean(axis=0))

    def _rows(self, reader: Reader, sample: Sample, taught: Bools) -> Iterator[tuple[Floats, Bools]]:
        examples = sample.training_set.examples
        chunks = np.array([*self.prefixes, CHUNKS])
        for users, batch in sample.batches():
            _, values, informative = reader.read([b""] * len(users), batch)
            ends = examples.chunk_ends[users][:, chunks - 1]
            rows = batch.bounds[:-1, None] + ends - 1
            labels = np.broadcast_to(examples.labels[users, None], rows.shape)
            wanted = (ends > 0) & (labels | self.prefixes_of_controls | (chunks == CHUNKS))
            # No decision falls before the first evidence, so such a prefix has nothing to teach.
            has_evidence = running_counts(informative, batch.bounds)[rows] > 0
            wanted &= has_evidence | (chunks == CHUNKS) & taught[users, None]
            yield values[rows[wanted]], labels[wanted]


def _taught_whole(sample: Sample) -> Bools:
    """Whether to learn from each user's whole history even if it gives no evidence.

    Not if they share no word with others, as with empty or foreign writings: their row of zeros would be an
    outlier that swamps the spread of a feature. A class that has only such users must keep them.
    """
    examples = sample.training_set.examples
    has_words: Bools = np.diff(sample.training_set.encoding("words").by_writing.indptr[examples.bounds]) > 0
    return has_words | ~np.isin(examples.labels, sample.labels[has_words[sample.users]])


@dataclass(frozen=True)
class Average:
    """The mean of several classifiers' probabilities."""

    members: tuple[Part, ...]

    def fit(self, sample: Sample) -> Reader:
        return Averaged(members=tuple(map(sample.fit, self.members)))

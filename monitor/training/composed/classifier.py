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
        blocks = [block for reader, users in sources for block in self._rows(reader, users)]
        rows, labels = map(np.concatenate, zip(*blocks, strict=True))
        head = self.learner.fit(rows, labels, sample.random)
        return Classified(features=features, head=head, usual=rows[~labels].mean(axis=0))

    def _rows(self, reader: Reader, sample: Sample) -> Iterator[tuple[Floats, Bools]]:
        examples = sample.training_set.examples
        chunks = np.array([*self.prefixes, CHUNKS])
        for users, batch in sample.batches():
            _, values, informative = reader.read([b""] * len(users), batch)
            ends = examples.chunk_ends[users][:, chunks - 1]
            rows = batch.bounds[:-1, None] + ends - 1
            labels = np.broadcast_to(examples.labels[users, None], rows.shape)
            wanted = (ends > 0) & (labels | self.prefixes_of_controls | (chunks == CHUNKS))
            # No decision falls before the first evidence, so such a prefix has nothing to teach.
            wanted &= (running_counts(informative, batch.bounds)[rows] > 0) | (chunks == CHUNKS)
            yield values[rows[wanted]], labels[wanted]


@dataclass(frozen=True)
class Average:
    """The mean of several classifiers' probabilities."""

    members: tuple[Part, ...]

    def fit(self, sample: Sample) -> Reader:
        return Averaged(members=tuple(map(sample.fit, self.members)))

"""Paragraph vectors (Le and Mikolov, 2014), in the form of a distributed bag of words."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from monitor.arrays import Floats, Indices, Ints, as_rows
from monitor.compiled import compiled
from monitor.features.vocabulary import UNKNOWN, Vocabulary
from monitor.models.composed.components import Integers, Numbers, require
from monitor.models.composed.features.tokenized import TokenizedBatch
from monitor.models.composed.features.units import terms_of
from monitor.models.composed.heads import sigmoid
from monitor.models.composed.rates import running_totals
from monitor.models.composed.reader import Reader, Reading, as_evidence

# As in gensim, a node whose log-odds are this far from 0 teaches nothing.
_SATURATED = 6.0


class MeanParagraphVector(Reader):
    """The mean of the writings' vectors. Each is fitted by gradient descent to predict its writing's words.

    A word is predicted by a hierarchical softmax: a path of yes-or-no choices down a tree of nodes. That
    needs no random sampling, and the descent starts from zero, so a text always gets the same vector.
    """

    vocabulary: Vocabulary
    nodes: Numbers
    """A row of weights for each node."""
    paths: Integers
    """The words' paths, end to end. A step is twice its node, plus the branch taken there."""
    path_bounds: Integers
    passes: int = Field(gt=0, le=1000)
    rate: float = Field(gt=0, le=1)
    """The learning rate of the first pass over a writing. It falls by an equal step with each."""

    @model_validator(mode="after")
    def _every_word_has_a_path(self) -> Self:
        require(self.nodes.ndim == 2 and self.nodes.shape[1], "the nodes have no weights")
        require(len(self.nodes) == len(self.vocabulary) - 1, "the tree does not fit the words")
        require(self.paths.ndim == 1 and self.path_bounds.shape == (len(self.vocabulary) + 1,), "no paths")
        require(((self.paths >= 0) & (self.paths < 2 * len(self.nodes))).all(), "a node is missing")
        require((np.diff(self.path_bounds, prepend=0, append=len(self.paths)) >= 0).all(), "a path is cut")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return ("",) * int(self.nodes.shape[1])

    def read(self, evidence: Sequence[bytes], batch: TokenizedBatch) -> Reading:
        words = terms_of(batch, "words")
        known = self.vocabulary.find(words.hashes)
        informative = np.diff(np.flatnonzero(known != UNKNOWN).searchsorted(words.bounds)) > 0
        rates = self.rate * np.arange(self.passes, 0, -1) / self.passes
        vectors = _infer(known, words.bounds, self.nodes, self.paths, self.path_bounds, rates)
        totals = as_rows(evidence, self.nodes.shape[1] + 1)
        so_far = running_totals(np.column_stack([vectors, informative]), batch.bounds, 0, totals)
        return Reading(as_evidence(totals), so_far[:, :-1] / np.maximum(so_far[:, -1:], 1), informative)


@compiled
def _infer(
    words: Indices, bounds: Ints, nodes: Floats, paths: Ints, path_bounds: Ints, rates: Floats
) -> Floats:
    width = nodes.shape[1]
    vectors, change = np.zeros((len(bounds) - 1, width)), np.zeros(width)
    for writing in range(len(vectors)):
        for rate in rates:
            for word in words[bounds[writing] : bounds[writing + 1]]:
                if word == UNKNOWN:
                    continue
                for at in range(path_bounds[word], path_bounds[word + 1]):
                    node, branch = paths[at] >> 1, paths[at] & 1
                    log_odds = 0.0
                    for column in range(width):
                        log_odds += vectors[writing, column] * nodes[node, column]
                    if abs(log_odds) < _SATURATED:
                        step = rate * (1 - branch - sigmoid(log_odds))
                        for column in range(width):
                            change[column] += step * nodes[node, column]
                for column in range(width):
                    vectors[writing, column] += change[column]
                    change[column] = 0.0
    return vectors

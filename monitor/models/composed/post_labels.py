"""A label for each writing by itself, and statistics of the sequence of labels."""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import Bools, Floats, Ints, as_rows
from monitor.compiled import compiled
from monitor.models.composed.features.tokenized import TokenizedBatch
from monitor.models.composed.reader import (
    Reader,
    Reading,
    as_evidence,
    join_evidence,
    split_evidence,
)
from monitor.models.composed.term_sums import TermSums

_NAMES = ("positive writings", "positive writings in a row", "changes of label")
_LABELLED, _LAST, _POSITIVE, _IN_A_ROW, _CHANGES = range(5)


class LabelSequence(Reader):
    """The shares of positive labels, of neighbours that are both positive, and of neighbours that differ."""

    labeller: TermSums
    """A writing is positive where its own sum in the first column is. One with no known word has no label."""

    @property
    def names(self) -> tuple[str, ...]:
        return _NAMES

    def read(self, evidence: Sequence[bytes], batch: TokenizedBatch) -> Reading:
        inner, packed = split_evidence(evidence, 2)
        inner, scores, informative = self.labeller.add(inner, batch, restart=True)
        counts = as_rows(packed, _CHANGES + 1)
        values = _follow(scores[:, 0] > 0, informative, batch.bounds, counts)
        return Reading(join_evidence(inner, as_evidence(counts)), values, informative)

    def term_weights(self, evidence: bytes) -> dict[str, float]:
        return self.labeller.term_weights(split_evidence([evidence], 2)[0][0])


@compiled
def _follow(positive: Bools, labelled: Bools, bounds: Ints, counts: Floats) -> Floats:
    values = np.empty((len(positive), 3))
    for user in range(len(bounds) - 1):
        own = counts[user]
        for row in range(bounds[user], bounds[user + 1]):
            if labelled[row]:
                label = 1.0 if positive[row] else 0.0
                if own[_LABELLED]:
                    own[_IN_A_ROW] += label * own[_LAST]
                    own[_CHANGES] += abs(label - own[_LAST])
                own[_LABELLED] += 1
                own[_POSITIVE] += label
                own[_LAST] = label
            values[row, 0] = own[_POSITIVE] / max(own[_LABELLED], 1)
            values[row, 1] = own[_IN_A_ROW] / max(own[_LABELLED] - 1, 1)
            values[row, 2] = own[_CHANGES] / max(own[_LABELLED] - 1, 1)
    return values

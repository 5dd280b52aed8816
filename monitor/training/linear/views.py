"""river's learners over tallies, and their weights as the arrays that scoring reads."""

from collections.abc import Hashable

import numpy as np
from river import linear_model, optim

from monitor.arrays import Floats, Indices, Singles


class View:
    """One logistic regression. It sees each term's feature times that term's emphasis."""

    def __init__(self, learning_rate: float, emphasis: Floats) -> None:
        self.learner = linear_model.LogisticRegression(
            optim.SGD(learning_rate), intercept_lr=learning_rate / 10
        )
        self._emphasis = emphasis

    def features(self, terms: Indices, values: Floats) -> dict[Hashable, float]:
        seen = values * self._emphasis[terms]
        kept = seen.nonzero()[0]
        return dict(zip(terms[kept].tolist(), seen[kept].tolist(), strict=True))

    @property
    def weights(self) -> Singles:
        """A weight for each term of the vocabulary, on the tally's own features."""
        learned = self.learner.weights
        weights = np.zeros(len(self._emphasis))
        weights[np.fromiter(learned, np.int64)] = list(learned.values())
        return (weights * self._emphasis).astype(np.float32)

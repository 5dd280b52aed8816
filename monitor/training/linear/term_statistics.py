"""How a set of users, and each class among them, use every term."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from monitor.arrays import Bools, Floats, Ints


class TermStatistics(NamedTuple):
    writers: Ints
    occurrences: Floats
    rarity: Floats
    """Inverse document frequency, a user being a document."""
    contrast: Floats
    """The size of naive Bayes' log ratio between the classes."""
    significance: Floats
    """The gap between the classes' mean use, in standard errors."""

    @classmethod
    def of(cls, counts: csr_array, labels: Bools, smoothing: float) -> "TermStatistics":
        """`counts` has a row for each user. `smoothing` is in users who wrote a term."""
        writers = np.bincount(counts.indices, minlength=counts.shape[1])
        # Each user's terms at unit length, so that the prolific do not speak for their class.
        unit = 1 / np.sqrt(counts.sum(axis=1, dtype=np.float64) + 1)
        sizes = np.array([[labels.sum()], [(~labels).sum()]])
        usage = np.array([unit * labels, unit * ~labels]) @ counts.sqrt()
        log_rates = np.log(usage / (usage.sum(axis=1, keepdims=True) + 1e-9) * writers.sum() + smoothing)

        variance = unit**2 @ counts / len(labels) - (usage.sum(axis=0) / len(labels)) ** 2
        error = np.sqrt((np.maximum(variance, 0) + 1e-12) * (1 / sizes).sum())
        return cls(
            writers=writers,
            occurrences=counts.sum(axis=0, dtype=np.float64),
            rarity=1 + np.log((1 + len(labels)) / (1 + writers)),
            contrast=np.abs(np.subtract(*log_rates)),
            significance=np.abs(np.subtract(*(usage / sizes))) / error,
        )

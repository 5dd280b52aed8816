"""What every per-writing model shares."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import regex

from monitor.arrays import Floats, Parts
from monitor.features.batches import Batch
from monitor.messages import Writing
from monitor.models.base import Accumulated, Model
from monitor.models.calibration import Calibration
from monitor.models.per_writing.pooling import Pooling
from monitor.odds import log_odds

log = logging.getLogger(__name__)

# A probability of exactly 0 or 1 would outweigh every other writing for ever.
MOST_SCORE = 12.0

_LETTER_OR_EMOJI = regex.compile(r"[\p{L}\p{So}]")


@dataclass(frozen=True)
class PerWritingModel(Model):
    """A classifier of single writings, made into a model of users. A subclass writes `scores`."""

    pooling: Pooling
    calibration: Calibration

    @abstractmethod
    def scores(self, writings: Sequence[Writing]) -> Floats:
        """Each writing's log-odds, from that writing alone, and NaN for one that gives no evidence."""

    def accumulate(self, evidence: Sequence[bytes], batch: Batch) -> Accumulated:
        scores = self.scores(batch.writings)
        informative = ~np.isnan(scores)
        after, readings = self.pooling.add(evidence, scores, batch.bounds)
        alone = np.where(informative, scores - self.pooling.neutral, 0)[:, None]
        risks, weights = self.calibration.risks_and_weights(
            readings, alone.repeat(self.pooling.width, axis=1)
        )
        return Accumulated(after, risks, informative, weights)

    def to_parts(self) -> Parts:
        return self.pooling.to_parts() | self.calibration.to_parts()

    @staticmethod
    def shared_fields(parts: Parts) -> tuple[Pooling, Calibration]:
        """The inverse of this class's `to_parts`, for a subclass's `from_parts`."""
        pooling = Pooling.from_parts(parts)
        return pooling, Calibration.from_parts(parts, pooling.width)


def as_scores(probabilities: Floats) -> Floats:
    return log_odds(probabilities).clip(-MOST_SCORE, MOST_SCORE)


def says_something(text: str) -> bool:
    """
    >>> says_something("ok"), says_something("😞"), says_something("12 ...")
    (True, True, False)
    """
    return _LETTER_OR_EMOJI.search(text) is not None


@cache
def warn_unscored(cause: str) -> None:
    """Once for each cause. The service's metrics count every writing that gave no evidence."""
    log.warning("%s. Such writings give no evidence, and raise no alert.", cause)

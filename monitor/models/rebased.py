"""A model moved to a feed where the risk is rarer or more common than in training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from monitor.arrays import Floats
from monitor.features.batches import Batch
from monitor.messages import WeightyTerm, Writing
from monitor.models.base import Accumulated, AccumulatedOne, Model

Risk = TypeVar("Risk", float, Floats)


@dataclass(frozen=True)
class Rebased(Model):
    """By Bayes' rule a new base rate multiplies every user's odds by one factor."""

    model: Model
    shift: float
    """The log of that factor."""

    @property
    def space(self) -> str:
        return self.model.space

    def accumulate(self, evidence: Sequence[bytes], batch: Batch) -> Accumulated:
        result = self.model.accumulate(evidence, batch)
        return result._replace(risk=self._moved(result.risk))

    def accumulate_one(self, evidence: bytes, writing: Writing) -> AccumulatedOne:
        after, risk, informative, weight, signals = self.model.accumulate_one(evidence, writing)
        return after, self._moved(risk), informative, weight, signals

    def weightiest_terms(self, evidence: bytes, most: int) -> list[WeightyTerm]:
        return self.model.weightiest_terms(evidence, most)

    def concern(self, evidence: bytes) -> str | None:
        return self.model.concern(evidence)

    def _moved(self, risk: Risk) -> Risk:
        scaled = risk * math.exp(self.shift)
        return scaled / (scaled + (1 - risk))

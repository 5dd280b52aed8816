"""A model of the `score` that another system gave each writing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Parts
from monitor.messages import Writing
from monitor.models.per_writing.model import PerWritingModel, as_scores, warn_unscored


@dataclass(frozen=True)
class GivenScoresModel(PerWritingModel):
    low: float
    high: float
    """The ends of the other system's scale."""

    kind = "scores"

    @property
    def space(self) -> str:
        return "pooled-1/scores"

    def scores(self, writings: Sequence[Writing]) -> Floats:
        return read_scores(writings, self.low, self.high)

    def to_parts(self) -> Parts:
        return super().to_parts() | {"scale": np.array([self.low, self.high])}

    @classmethod
    def from_parts(cls, parts: Parts) -> "GivenScoresModel":
        low, high = parts["scale"].astype(float).tolist()
        if low >= high:
            raise ValueError("the scale is empty")
        return cls(*cls.shared_fields(parts), low, high)


def read_scores(writings: Sequence[Writing], low: float, high: float) -> Floats:
    """The given scores as log-odds, and NaN for one that is missing or off the scale."""
    given = np.array([writing.score for writing in writings], float)
    if np.isnan(given).any():
        warn_unscored('A writing has no "score", which is all that this model reads')
    if (outside := (given < low) | (given > high)).any():
        warn_unscored(f"A writing's score is outside this model's scale, {low:g} to {high:g}")
        given[outside] = np.nan
    return as_scores((given - low) / (high - low))

"""From a model's scores to the log-odds of risk.

A *reading* is a row of any number of scores, followed by the count of the user's informative writings.
"""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Parts
from monitor.compiled import compiled

# Short of the point where a risk would round to 0 or 1.
MOST_LOG_ODDS = 25.0
STAGES = 3
"""The points in a history that have coefficients of their own: the first writing, halfway and maturity."""


class Calibration(NamedTuple):
    """A weighted sum of the scores, whose weights move with the log of the informative writings."""

    coefficients: Floats
    """A row for each stage: a slope for each score, then an offset."""
    maturity: float
    """The count of writings past which training had too few histories to go by."""
    prior: float
    """The log-odds of a user with no evidence."""

    def log_odds(self, readings: Floats) -> Floats:
        return _log_odds(readings, *self)

    def slopes(self, writings: float) -> Floats:
        """How much each score counts after this many informative writings."""
        return np.asarray(np.dot(_stage_shares(writings, self.maturity), self.coefficients[:, :-1]))

    def risks_and_weights(self, readings: Floats, alone: Floats) -> tuple[Floats, Floats]:
        """The risk after each writing, and that writing's own score on the scale of a mature history."""
        return risks_and_weights(readings, alone, *self)

    def to_parts(self) -> Parts:
        return {
            "calibration": self.coefficients,
            "maturity": np.array(self.maturity),
            "prior": np.array(self.prior),
        }

    @classmethod
    def from_parts(cls, parts: Parts, scores: int) -> "Calibration":
        # Compiled loops check no bounds: `reshape` refuses an array of the wrong size.
        coefficients = parts["calibration"].astype(np.float64, order="C").reshape(STAGES, scores + 1)
        if not parts["maturity"] > 1:
            raise ValueError("the maturity is out of range")
        return cls(coefficients, float(parts["maturity"]), float(parts["prior"]))


@compiled
def _stage_shares(writings: float, maturity: float) -> tuple[float, float, float]:
    """A quadratic blend. No share is negative, so positive slopes at the stages are positive everywhere."""
    mature = min(np.log(writings) / np.log(maturity), 1.0)
    return (1 - mature) ** 2, 2 * mature * (1 - mature), mature**2


@compiled
def _log_odds(readings: Floats, coefficients: Floats, maturity: float, prior: float) -> Floats:
    log_odds, scores = np.full(len(readings), prior), coefficients.shape[1] - 1
    for row in range(len(readings)):
        if readings[row, scores] > 0:
            total = 0.0
            for stage, share in enumerate(_stage_shares(readings[row, scores], maturity)):
                total += share * coefficients[stage, scores]
                for score in range(scores):
                    total += share * coefficients[stage, score] * readings[row, score]
            log_odds[row] = min(max(total, -MOST_LOG_ODDS), MOST_LOG_ODDS)
    return log_odds


@compiled
def risks_and_weights(
    readings: Floats, alone: Floats, coefficients: Floats, maturity: float, prior: float
) -> tuple[Floats, Floats]:
    risks, weights = _log_odds(readings, coefficients, maturity, prior), np.zeros(len(readings))
    for row in range(len(readings)):
        risks[row] = 1 / (1 + np.exp(-risks[row]))
        for score in range(alone.shape[1]):
            weights[row] += coefficients[-1, score] * alone[row, score]
    return risks, weights

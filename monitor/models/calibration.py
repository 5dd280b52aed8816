"""From a tally's reading to the log-odds of risk."""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats
from monitor.compiled import compiled
from monitor.models.linear.count_table import VIEWS
from monitor.models.linear.tally import WRITINGS

# Short of the point where a risk would round to 0 or 1.
MOST_LOG_ODDS = 25.0
STAGES = 3


class Calibration(NamedTuple):
    """A mix of the views' scores, which moves with the log of the informative writings."""

    coefficients: Floats
    """For the first writing, halfway and maturity: a slope for each view, then an offset."""
    maturity: float
    """The count of writings past which training had too few histories to go by."""
    prior: float
    """The log-odds of a user with no evidence."""

    def log_odds(self, readings: Floats) -> Floats:
        return _log_odds(readings, *self)

    def slopes(self, writings: float) -> Floats:
        """How much each view's score counts after this many informative writings."""
        return np.asarray(np.dot(_stage_shares(writings, self.maturity), self.coefficients[:, :VIEWS]))

    def risks_and_weights(self, readings: Floats, alone: Floats) -> tuple[Floats, Floats]:
        """The risk after each writing, and that writing's own score on the scale of a mature history."""
        return risks_and_weights(readings, alone, *self)


@compiled
def _stage_shares(writings: float, maturity: float) -> tuple[float, float, float]:
    """A quadratic blend. No share is negative, so positive slopes at the stages are positive everywhere."""
    mature = min(np.log(writings) / np.log(maturity), 1.0)
    return (1 - mature) ** 2, 2 * mature * (1 - mature), mature**2


@compiled
def _log_odds(readings: Floats, coefficients: Floats, maturity: float, prior: float) -> Floats:
    log_odds = np.full(len(readings), prior)
    for row in range(len(readings)):
        if readings[row, WRITINGS] > 0:
            total = 0.0
            for stage, share in enumerate(_stage_shares(readings[row, WRITINGS], maturity)):
                total += share * coefficients[stage, VIEWS]
                for view in range(VIEWS):
                    total += share * coefficients[stage, view] * readings[row, view]
            log_odds[row] = min(max(total, -MOST_LOG_ODDS), MOST_LOG_ODDS)
    return log_odds


@compiled
def risks_and_weights(
    readings: Floats, alone: Floats, coefficients: Floats, maturity: float, prior: float
) -> tuple[Floats, Floats]:
    risks, weights = _log_odds(readings, coefficients, maturity, prior), np.zeros(len(readings))
    for row in range(len(readings)):
        risks[row] = 1 / (1 + np.exp(-risks[row]))
        for view in range(VIEWS):
            weights[row] += coefficients[-1, view] * alone[row, view]
    return risks, weights

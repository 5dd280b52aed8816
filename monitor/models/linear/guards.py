"""How far a learned correction may move users' scores, given that verdicts can be careless or one-sided."""

from typing import TYPE_CHECKING

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.odds import probability

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FREE_SPREAD = 0.3
"""Unproven labels may spread users' log-odds by this share of the model's own spread."""
LEAST_SPREAD, MOST_SPREAD = 0.5, 1.2
"""In log-odds. Each user gives many like examples, so a wider correction would be too sure of itself."""
LEAST_AGREEMENT = -0.2
"""Labels that correlate with the model less than this may have been given the wrong way round."""


def apart_from(usual: Floats | None, correction: Floats) -> Floats:
    """The part of a correction that does not change the score of these features."""
    if usual is None:
        return correction
    return np.asarray(correction - usual * float(correction @ usual) / max(float(usual @ usual), 1e-9))


def keeping_mean_risk(before: Floats, after: Floats) -> float:
    """The shift of a sample's new log-odds at which its mean risk is as it was.

    Verdicts fall on alerted users, so their share of `risk` says nothing of how common the risk is.
    """
    from scipy.optimize import brentq

    return float(brentq(lambda shift: (probability(after + shift) - probability(before)).mean(), -99, 99))


def allowed_spread(sample: "csr_array", log_odds: Floats, labelled: "csr_array", labels: Bools) -> float:
    """How widely a correction may spread a sample's log-odds. It grows as the labels prove consistent."""
    proof, direction = _consistency(labelled, labels)
    along, apart = sample @ direction, log_odds - log_odds.mean()
    if apart @ along < LEAST_AGREEMENT * np.linalg.norm(apart) * np.linalg.norm(along - along.mean()):
        proof = 0
    room = FREE_SPREAD + max(proof - 2, 0) / 2
    return min(room * max(float(log_odds.std()), LEAST_SPREAD), MOST_SPREAD)


def _consistency(tallies: "csr_array", labels: Bools) -> tuple[float, Floats]:
    """Whether users with the same label write alike, in standard errors, and the terms that part them.

    Each user is scored by the difference between the two labels' mean tallies, worked out without them.
    """
    if labels.all() or not labels.any():
        return 0.0, np.zeros(tallies.shape[1])
    mean, sides = tallies.mean(axis=0), labels - labels.mean()
    direction, to_mean = sides @ tallies, tallies @ mean
    own = tallies.power(2).sum(axis=1) - 2 * to_mean + mean @ mean
    scores = tallies @ direction - mean @ direction - sides * own
    return float(scores @ sides / max(np.linalg.norm(scores) * sides.std(), 1e-9)), direction

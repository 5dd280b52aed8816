"""Fitting the map from out-of-fold scores to risk."""

import numpy as np
from scipy.optimize import minimize

from monitor.arrays import Bools, Floats
from monitor.models.calibration import STAGES, Calibration
from monitor.odds import log_odds, probability
from monitor.training.examples import Examples

# A higher score never means a lower risk, even where training found no signal.
_LEAST_SLOPE = 0.003
# Pulls the scores' slopes together, as strongly as one user's label could push them apart.
_PULL = 1.0
_PROBE = 1e-6


def calibrate(examples: Examples, readings: Floats, informative: Bools) -> Calibration:
    """Stack any number of scores by Platt scaling, from an out-of-fold reading for each training writing."""
    users, scores = len(examples.users), readings.shape[1] - 1
    prior = float(log_odds(examples.labels.mean()))
    start = np.tile([*[_LEAST_SLOPE] * scores, prior], (STAGES, 1))
    if not informative.any():
        return Calibration(start, 2.0, prior)
    readings = readings[informative]
    # Each doubling of k counts the same, so that long histories do not drown the first writings.
    weights = 1 / examples.k[informative]
    weights /= weights.sum()
    longest = np.quantile(readings[:, -1], 0.98, weights=weights, method="inverted_cdf")
    maturity = max(float(longest), 2.0)

    # Targets just short of 0 and 1 keep a small, separable corpus from claiming certainty.
    at_risk = examples.labels.sum()
    labels = examples.per_writing(examples.labels)[informative]
    targets = np.where(labels, 1 - 1 / (at_risk + 2), 1 / (users - at_risk + 2))

    # The log-odds are linear in the coefficients, so a small step in each gives its column.
    spreads = readings[:, :scores].std(axis=0)
    units = np.tile([*(1 / np.maximum(spreads, 0.01)), 1], STAGES)
    probes = (Calibration(step.reshape(start.shape), maturity, prior) for step in np.diag(units) * _PROBE)
    design = np.array([probe.log_odds(readings) / _PROBE for probe in probes])

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        fitted = coefficients @ design
        slopes = coefficients.reshape(start.shape)[:, :scores]
        apart = np.pad(slopes - slopes.mean(axis=1, keepdims=True), ((0, 0), (0, 1))).ravel()
        value = users * weights @ (np.logaddexp(0, fitted) - targets * fitted) + _PULL * apart @ apart / 2
        return float(value), users * design @ (weights * (probability(fitted) - targets)) + _PULL * apart

    bounds = ([(_LEAST_SLOPE, None)] * scores + [(None, None)]) * STAGES
    best = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7})
    return Calibration((best.x * units).reshape(start.shape), maturity, prior)

"""How much a version goes by its base and by what was learned, and where its risks then lie."""

import numpy as np
from scipy.optimize import minimize

from monitor.arrays import Bools, Floats, ordinals
from monitor.learning.pupil import Rows
from monitor.models.calibration import STAGES
from monitor.odds import probability

# Lets a stage with no young or no old users borrow from the others.
_BORROWED = 0.01
_FEWEST_IN_TAIL = 4


def held_mix(reference: Rows, share: float, alerting: int) -> Floats:
    """Gives the learned score its `share`, and keeps the base's distribution on the reference sample.

    No verdict enters here, so verdicts can change who ranks high, but not how many do.
    `alerting` is how many of the sample stand above the base's threshold.
    """
    means, spreads = _moments(np.column_stack([reference.base, reference.learned]), reference.stages)
    # The starter's score is the same for nearly everyone, and would leave a learned one no room.
    spreads[:, 0] = np.maximum(spreads[:, 0], 0.5 * (spreads[:, 0] < 1e-3))
    agreement = max(correlation(reference), 0)
    length = np.sqrt(share**2 + (1 - share) ** 2 + 2 * share * (1 - share) * agreement)
    trust, slopes = (1 - share) / length, share / length * spreads[:, 0] / np.maximum(spreads[:, 1], 1e-6)
    mix = np.array([trust, *slopes, *((1 - trust) * means[:, 0] - slopes * means[:, 1])])

    # Alerts come from the upper tail, whose shape the moments do not fix.
    rank = min(max(alerting, _FEWEST_IN_TAIL), len(reference.base) // 2)
    before, after = (
        np.sort(each)[::-1][rank // 2 : rank + rank // 2]
        for each in (reference.base, reference.log_odds(mix))
    )
    mix[1 + STAGES :] += before.mean() - after.mean()
    return mix


def with_held_peaks(mix: Floats, histories: Rows) -> Floats:
    """Alerts come at a history's peak. A steadier score peaks less far above where it ends, so lift it."""

    def swing(odds: Floats) -> float:
        return float(
            (np.maximum.reduceat(odds, histories.bounds[:-1]) - odds[histories.bounds[1:] - 1]).mean()
        )

    lift = swing(histories.base) - swing(histories.log_odds(mix))
    return np.concatenate([mix[: 1 + STAGES], mix[1 + STAGES :] + lift])


def calibrated_mix(audited: Rows, labels: Bools, base_rate: float, held: Floats, doubt: float) -> Floats:
    """Platt's scaling on the audited users, pulled towards `held` as if by `doubt` more of them.

    The classes are weighted to `base_rate`, so that a lopsided run of verdicts cannot move every risk.
    """
    counts = np.diff(audited.bounds)
    k = ordinals(audited.bounds)
    at_risk = np.repeat(labels, counts)
    # As in training, each doubling of k counts the same.
    weights = audited.informative / k
    for side, rate in ((at_risk, base_rate), (~at_risk, 1 - base_rate)):
        weights[side] *= rate / max(weights[side].sum(), 1e-9)
    belief = len(labels) / (len(labels) + doubt)
    targets = belief * at_risk + (1 - belief) * probability(audited.log_odds(held))

    columns = audited.columns()
    units = np.array([1, *[1 / max(audited.learned.std(), 1e-6)] * STAGES, *[1] * STAGES])

    def loss(scaled: Floats) -> tuple[float, Floats]:
        fitted = columns @ (scaled * units)
        # A slight pull settles the stages that no audited history has reached.
        apart = (scaled - held / units) * 0.05 / len(labels)
        value = weights @ (np.logaddexp(0, fitted) - targets * fitted) + apart @ (scaled - held / units) / 2
        return float(value), units * ((weights * (probability(fitted) - targets)) @ columns) + apart

    # A higher score never means a lower risk, and the base always keeps a say.
    bounds = [(held[0] / 2, None)] + [(0, None)] * STAGES + [(None, None)] * STAGES
    return np.asarray(minimize(loss, held / units, jac=True, method="L-BFGS-B", bounds=bounds).x * units)


def correlation(rows: Rows) -> float:
    """Between the base's score and the learned one. It is 0 where either is constant."""
    base, learned = rows.base - rows.base.mean(), rows.learned - rows.learned.mean()
    return float(base @ learned / max(np.linalg.norm(base) * np.linalg.norm(learned), 1e-9))


def _moments(scores: Floats, stages: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, a row for each stage."""
    weights = (stages + _BORROWED) / (stages + _BORROWED).sum(axis=0)
    means = weights.T @ scores
    return means, np.sqrt(np.maximum(weights.T @ scores**2 - means**2, 0))

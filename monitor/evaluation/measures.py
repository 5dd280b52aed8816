"""eRisk's measures.

`labels` says who is at risk. `delays` holds the k of each user's first alert, and 0 where there was none.
Users lie along the last axis, so one call can measure a stack of runs or of resamples.
"""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.odds import probability

DEADLINES = (5, 50)
# The lab chose this rate so that the penalty is a half at its collection's median history.
PENALTY_RATE = 0.0078


def latency_cost(k: Ints | int, o: float) -> Floats:
    """The share of a miss that a true alert costs after `k` writings.

    >>> float(latency_cost(5, o=5))
    0.5
    """
    return probability(np.subtract(k, o, dtype=float))


def latency_penalty(k: Ints | Floats | int) -> Floats:
    """What F_latency takes off for a true alert after `k` writings: 2 / (1 + exp(-rate (k - 1))) - 1.

    >>> float(latency_penalty(1))
    0.0
    """
    return np.asarray(np.tanh(PENALTY_RATE * (k - 1) / 2))


def erde_costs(labels: Bools, delays: Ints, o: float, false_alert_cost: float | None = None) -> Floats:
    """Each user's part in ERDE. By default a false alert costs the share of users who are at risk."""
    cost = labels.mean(axis=-1, keepdims=True) if false_alert_cost is None else false_alert_cost
    return np.where(delays > 0, np.where(labels, latency_cost(delays, o), cost), labels)


def erde(labels: Bools, delays: Ints, o: float) -> Floats:
    """The early risk detection error, as a fraction.

    >>> float(erde(np.array([True, True, False, False]), np.array([5, 0, 1, 0]), o=5))
    0.5
    """
    return np.asarray(erde_costs(labels, delays, o).mean(axis=-1))


def precision(labels: Bools, delays: Ints) -> Floats:
    return _share(labels, among=delays > 0)


def recall(labels: Bools, delays: Ints) -> Floats:
    return _share(delays > 0, among=labels)


def false_alert_rate(labels: Bools, delays: Ints) -> Floats:
    """The share of controls who were alerted."""
    return _share(delays > 0, among=~labels)


def f1(labels: Bools, delays: Ints) -> Floats:
    alerted = delays > 0
    both = alerted.sum(axis=-1) + labels.sum(axis=-1)
    return np.asarray(2 * (alerted & labels).sum(axis=-1) / np.maximum(both, 1))


def latency(labels: Bools, delays: Ints) -> Floats:
    """The median k of true alerts, and NaN with none."""
    return np.asarray(_middle_delays(labels, delays).mean(axis=-1))


def speed(labels: Bools, delays: Ints) -> Floats:
    """1 minus the median penalty of true alerts, and NaN with none."""
    return np.asarray(1 - latency_penalty(_middle_delays(labels, delays)).mean(axis=-1))


def f_latency(labels: Bools, delays: Ints) -> Floats:
    """F1 times speed, and 0 with no true alert."""
    return np.asarray(f1(labels, delays) * np.nan_to_num(speed(labels, delays)))


def measure(labels: Bools, delays: Ints, deadlines: Sequence[int] = DEADLINES) -> dict[str, Floats]:
    """Every measure of a run's decisions, under its public name."""
    return {f"ERDE@{o}": erde(labels, delays, o) for o in deadlines} | {
        "precision": precision(labels, delays),
        "recall": recall(labels, delays),
        "F1": f1(labels, delays),
        "latency": latency(labels, delays),
        "speed": speed(labels, delays),
        "F_latency": f_latency(labels, delays),
    }


def measure_by_k(
    labels: Bools, delays: Ints, last: int, deadlines: Sequence[int] = DEADLINES
) -> dict[str, Floats]:
    """What `measure` gives for one run that is stopped at each k from 1 to `last`, and its false alert rate.

    Running counts make the cost that of the users plus that of the steps, and not their product.

    >>> measure_by_k(np.array([True, True, False]), np.array([1, 3, 2]), last=3)["latency"].tolist()
    [1.0, 1.0, 2.0]
    """
    true_at, false_at = (
        np.bincount(delays[own], minlength=last + 1)[1 : last + 1] for own in (labels, ~labels)
    )
    true, false, at_risk = true_at.cumsum(), false_at.cumsum(), labels.sum()
    steps, errors = np.arange(1, last + 1), at_risk - true + false * labels.mean()
    # The NaN at the end is what a count of no true alerts picks.
    ordered = np.append(np.sort(delays[labels & (delays > 0)]), np.nan)
    middle = ordered[np.where(true, [(true - 1) // 2, true // 2], -1)]
    f1, speed = 2 * true / np.maximum(true + false + at_risk, 1), 1 - latency_penalty(middle).mean(axis=0)
    return {
        **{
            f"ERDE@{o}": (errors + (true_at * latency_cost(steps, o)).cumsum()) / len(labels)
            for o in deadlines
        },
        "precision": true / np.maximum(true + false, 1),
        "recall": true / max(at_risk, 1),
        "F1": f1,
        "latency": middle.mean(axis=0),
        "speed": speed,
        "F_latency": f1 * np.nan_to_num(speed),
        "controls_alerted": false / max((~labels).sum(), 1),
    }


def _share(chosen: Bools, among: Bools) -> Floats:
    return np.asarray((chosen & among).sum(axis=-1) / np.maximum(among.sum(axis=-1), 1))


def _middle_delays(labels: Bools, delays: Ints) -> Floats:
    """The two delays of true alerts whose mean is the median. NaN sorts last."""
    true_alerts = labels & (delays > 0)
    ordered = np.sort(np.where(true_alerts, delays, np.nan), axis=-1)
    count = true_alerts.sum(axis=-1, keepdims=True)
    return np.take_along_axis(ordered, np.concatenate([(count - 1) // 2, count // 2], axis=-1), axis=-1)

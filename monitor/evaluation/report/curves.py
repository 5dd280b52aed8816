"""The numbers behind the report's charts."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.evaluation.replay import Replayed
from monitor.evaluation.results import Results
from monitor.evaluation.runs import Decided, Run
from monitor.evaluation.trajectories import Trajectories

POINTS = 70
CALIBRATION_BINS = 8
FEWEST_IN_A_BIN = 15


class Reliability(NamedTuple):
    """For groups of users with similar risk, their mean risk and the share who are at risk."""

    predicted: Floats
    observed: Floats


def log_steps(last: int) -> Ints:
    """Whole numbers from 1 to `last`, evenly spread on a log axis.

    >>> log_steps(4).tolist()
    [1, 2, 3, 4]
    """
    return np.unique(np.geomspace(1, last, POINTS).round().astype(np.int64))


def stopped_at(delays: Ints, steps: Ints) -> Ints:
    """The run's delays, had it been stopped after each of these counts of writings: a row for each.

    >>> stopped_at(np.array([0, 2, 9]), np.array([1, 5])).tolist()
    [[0, 0, 0], [0, 2, 0]]
    """
    return np.where(delays <= steps[:, None], delays, 0)


def decisions_of(run: Run) -> Mapping[str, Decided]:
    if not isinstance(run, Replayed):
        return run.decided or {user: Decided(k) for user, k in run.delays.items() if k}
    paths = run.trajectories
    rows = paths.decision_rows(run.thresholds)
    chunks = np.zeros_like(rows) if paths.scores.chunk is None else paths.scores.chunk[rows]
    return dict(zip(paths.users, map(Decided, paths.charged[rows].tolist(), chunks.tolist()), strict=True))


def runs_right(results: Results) -> Ints:
    """For each user, how many runs decided rightly, however late. The trivial runs do not count."""
    return np.asarray(np.sum([(row.delays > 0) == results.labels for row in results.rows[:-2]], axis=0))


def threshold_curves(trajectories: Trajectories, thresholds: Floats, steps: Ints) -> Floats:
    """The lowest, the median and the highest threshold of the users who get to each step.

    They differ between folds, and between users whose chunk ends at another k. Above 1 is out of reach.
    """
    starts, lengths = trajectories.bounds[:-1], np.diff(trajectories.bounds)
    at_steps = (thresholds[starts[lengths >= step] + step - 1] for step in steps)
    return np.array([np.quantile(values, (0, 0.5, 1), method="lower") for values in at_steps]).T


def reliability(risk: Floats, labels: Bools) -> Reliability:
    """Groups are of about equal size, and equal risks stay together."""
    bins = int(np.clip(len(risk) // FEWEST_IN_A_BIN, 1, CALIBRATION_BINS))
    edges = np.quantile(risk, np.arange(1, bins) / bins)
    _, group, sizes = np.unique(edges.searchsorted(risk, "right"), return_inverse=True, return_counts=True)
    return Reliability(np.bincount(group, risk) / sizes, np.bincount(group, labels) / sizes)

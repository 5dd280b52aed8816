"""The workload to expect from a policy, going by a feed that needs no labels."""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats
from monitor.evaluation.calendar import days_covered, plausible
from monitor.evaluation.trajectories import Trajectories

# Less than this misses part of the daily rhythm.
FEWEST_DAYS = 0.9
FEW_CASES = 30
NO_DAYS = "at least half of the writings need a time, and those times must cover a day"


class Forecast(NamedTuple):
    """Counts each user's first alert, which opens their case."""

    cases: int
    share_of_users: float
    per_1000_writings: float
    per_day: float | None
    per_day_at_end: float | None
    """Over the last quarter of the feed's days. At first every user is new, so the mean can be higher."""


def feed_days(paths: Trajectories) -> float | None:
    """How long the feed ran, if its times can say."""
    if paths.scores.time is None:
        return None
    times = plausible(paths.scores.time)
    days = days_covered(times)
    return days if days >= FEWEST_DAYS and np.isnan(times).mean() <= 0.5 else None


def forecast(paths: Trajectories, thresholds: Floats) -> Forecast:
    rows = paths.alert_rows(thresholds)
    rows = rows[rows >= 0]
    per_day = at_end = None
    if (days := feed_days(paths)) and paths.scores.time is not None:
        per_day, times = len(rows) / days, plausible(paths.scores.time)
        last = times > np.nanmax(times) - (np.nanmax(times) - np.nanmin(times)) / 4
        if (last_days := days_covered(times[last])) >= FEWEST_DAYS:
            at_end = float(last[rows].sum() / last_days / (~np.isnan(times)).mean())
    users, writings = max(len(paths.users), 1), max(int(paths.counts.sum()), 1)
    return Forecast(len(rows), len(rows) / users, 1000 * len(rows) / writings, per_day, at_end)
